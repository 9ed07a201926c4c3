import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pooch
import pytest

from tscausalnn import InputError, datasets
from tscausalnn.datasets import real

STAND_IN = ("a,b,c,d\n" + "".join(f"{t},{t + 1},{t + 2},{t + 3}\n" for t in range(320))).encode()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder behind a loopback server that stands in for the authors' repository."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(real, "SOURCE", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setitem(real._SHA256, "TKE_data.csv", hashlib.sha256(STAND_IN).hexdigest())
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    yield folder
    server.shutdown()
    server.server_close()


def pairs(truth):
    return set(zip(truth.cause, truth.effect, strict=True))


@pytest.mark.parametrize("name", ["tke", "arctic"])
def test_folder_gives_the_papers_data_and_graph(shared, name):
    dataset, case = getattr(datasets, name)(shared / "files"), shared / "cases" / "paper" / name
    expected = pd.read_csv(case / "data.csv")
    np.testing.assert_allclose(dataset.data[expected.columns], expected, rtol=1e-9)
    assert pairs(dataset.truth) == pairs(pd.read_csv(case / "truth.csv"))
    assert dataset.truth.lag.isna().all()


def test_all_links_of_huang(shared):
    expected = pd.read_csv(shared / "cases/paper/arctic/truth_huang2021.csv")
    assert pairs(datasets.arctic(shared / "files", all_links=True).truth) == pairs(expected)


def test_download_is_cached(served):
    (served / "TKE_data.csv").write_bytes(STAND_IN)
    first = datasets.tke()
    (served / "TKE_data.csv").unlink()
    assert first.data.iloc[0].to_dict() == {"SH": 300, "BU": 301, "TKE": 302, "TEND": 303}
    pd.testing.assert_frame_equal(datasets.tke().data, first.data)


def test_changed_download_is_refused_and_not_kept(served, tmp_path):
    (served / "TKE_data.csv").write_bytes(STAND_IN + b"1,2,3,4\n")
    with pytest.raises(InputError, match="checksum differs"):
        datasets.tke()
    assert not list((tmp_path / "cache").iterdir())


def test_failed_download_names_the_other_way(served):
    with pytest.raises(InputError, match=r"Cannot download.*name the folder"):
        datasets.arctic()


def test_folder_without_the_file_or_with_another(tmp_path):
    with pytest.raises(InputError, match="name the folder that holds TKE_data"):
        datasets.tke(tmp_path)
    (tmp_path / "TKE_data.csv").write_bytes(STAND_IN)
    with pytest.raises(InputError, match="not the paper's file"):
        datasets.tke(tmp_path)
