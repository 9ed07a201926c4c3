import io
import json
from dataclasses import fields, is_dataclass, replace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, discover, discover_many
from tscausalnn.graph.result import OUTPUTS, load


def assert_same(one, other):
    if is_dataclass(one):
        assert type(one) is type(other)
        for field in fields(one):
            if field.compare:
                assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other, strict=True)
    else:
        assert one == other


def rewrite(path, member, change):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, change(data) if name == member else data)


def as_npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


@pytest.fixture
def saved(graph, tmp_path):
    graph.save(tmp_path / "graph")
    return tmp_path / "graph"


def test_a_fitted_graph_round_trips_with_its_model(tmp_path):
    values = np.random.default_rng(0).normal(size=(300, 3))
    values[1:, 1] += values[:-1, 0]
    data = pd.DataFrame(values, columns=list("abc"), index=pd.date_range("2020-01-01", periods=300))
    graph = discover(data, 2, forbid=[("c", None, None)], mask=np.arange(300) > 9, bootstrap=2, workers=1)
    graph.save(tmp_path / "graph.npz")
    again = load(tmp_path / "graph.npz")
    assert_same(graph, again)
    pd.testing.assert_frame_equal(graph.edges, again.edges)
    pd.testing.assert_frame_equal(graph.candidates, again.candidates)


def test_awkward_names_round_trip_under_the_name_given(awkward, tmp_path):
    awkward.save(tmp_path / "result")
    assert [path.name for path in tmp_path.iterdir()] == ["result"]
    assert_same(awkward, load(tmp_path / "result"))


def test_numpy_reads_the_file_without_pickle(graph, saved):
    with np.load(saved, allow_pickle=False) as archive:
        np.testing.assert_array_equal(archive["fit/kinds"], graph.fit.kinds)


def test_a_newer_format_says_to_upgrade(saved):
    rewrite(saved, "header.json", lambda data: json.dumps({**json.loads(data), "format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load(saved)


def test_any_cut_or_changed_byte_is_caught_or_harmless(graph, saved):
    whole = saved.read_bytes()
    for at in range(0, len(whole), 61):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x15]) + whole[at + 1 :]:
            saved.write_bytes(damaged)
            try:
                assert_same(graph, load(saved))
            except InputError as error:
                assert "damaged" in str(error) or "memory" in str(error)


@pytest.mark.parametrize("array", [np.array([{}], dtype=object), np.zeros((2, 2, 3), dtype=np.int8)])
def test_pickled_or_misshapen_arrays_are_refused(saved, array):
    rewrite(saved, "fit/kinds.npy", lambda _: as_npy(array))
    with pytest.raises(InputError, match="damaged"):
        load(saved)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent.*No such file"):
        load(tmp_path / "absent")


def test_an_interrupted_save_keeps_the_old_file(graph, saved, monkeypatch):
    before = saved.read_bytes()

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        replace(graph, notes=["changed"]).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_again_keeps_a_private_file_private(graph, saved):
    saved.chmod(0o600)
    mode = saved.stat().st_mode
    graph.save(saved)
    assert saved.stat().st_mode == mode


def test_a_folder_gets_all_its_files_or_none(graph, tmp_path):
    (tmp_path / "graph.npz").mkdir()
    with pytest.raises(InputError, match="folder"):
        graph.write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["graph.npz"]
    graph.write(tmp_path / "new" / "deep")
    assert {path.name for path in (tmp_path / "new" / "deep").iterdir()} == set(OUTPUTS)


@pytest.mark.parametrize("writer", ["save", "to_csv", "to_json", "to_dot", "to_graphml"])
def test_no_output_overwrites_an_input_even_through_a_link(graph, tmp_path, writer):
    (tmp_path / "data.csv").write_text("precious")
    (tmp_path / "alias").symlink_to("data.csv")
    with pytest.raises(InputError, match="overwrite an input"):
        getattr(replace(graph, sources=(tmp_path / "data.csv",)), writer)(tmp_path / "alias")
    assert (tmp_path / "data.csv").read_text() == "precious"


@pytest.fixture
def source(tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 2))
    pd.DataFrame(values, columns=["a", "b"]).assign(site=np.repeat(["north", "south"], 60)).to_csv(
        tmp_path / "edges.csv", index=False
    )
    return tmp_path / "edges.csv"


def assert_refused(write, argument, protected):
    contents = protected.read_bytes()
    with pytest.raises(InputError, match="overwrite an input"):
        write(argument)
    assert protected.read_bytes() == contents


@pytest.mark.parametrize("writer", ["to_csv", "to_json", "to_dot", "to_graphml", "report"])
def test_a_loaded_graph_overwrites_neither_its_source_nor_its_archive(source, tmp_path, writer):
    discover(source, 1, method="var").save(archive := tmp_path / "graph.npz")
    write = getattr(load(archive), writer)
    for path in source, archive:
        assert_refused(write, path, path)
    (other := tmp_path / "other").write_text("replaceable")
    write(other)
    assert other.read_text(encoding="utf-8") != "replaceable"


def test_a_source_stays_protected_after_a_second_save_an_edit_or_a_move(source, tmp_path):
    discover(source, 1, method="var").save(archive := tmp_path / "graph.npz")
    load(archive).save(archive)
    graph, text = load(archive), source.read_text()
    assert_refused(graph.save, source, source)
    assert_refused(graph.write, tmp_path, source)
    source.write_text(text.replace("north", "east"))
    assert_refused(graph.to_csv, source, source)
    (moved := tmp_path / "moved.csv").write_text(text + "1,2,south\n")
    assert_refused(graph.to_csv, moved, moved)
    assert tmp_path.name.encode() not in archive.read_bytes()


def test_a_loaded_graph_rewrites_its_own_output_directory(source, tmp_path):
    discover(source, 1, method="var").write(output_directory := tmp_path / "results")
    (output_directory / "report.html").unlink()
    load(output_directory).write(output_directory)
    assert {path.name for path in output_directory.iterdir()} == set(OUTPUTS)


def test_an_open_file_and_the_source_of_a_group_are_protected(source, tmp_path):
    with source.open() as file:
        assert_refused(discover(file, 1, method="var").to_csv, source, source)
    groups = discover_many(source, 1, by="site", method="var", workers=1, out=tmp_path / "results").groups
    assert_refused(load(tmp_path / "results/groups" / groups.file[0]).to_csv, source, source)
