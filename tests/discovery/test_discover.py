from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from tscausalnn import InputError, discover
from tscausalnn.utils.memory import check_memory


def test_finds_the_planted_links_and_says_which_rows(chain):
    graph = discover(chain, 2)
    assert graph.metrics([("rain", "flow [m3/s]", 2), ("flow [m3/s]", "level", 1)]).recall == 1
    assert any("Rows used: 398" in note for note in graph.notes)


def test_a_chosen_lag_is_noted_and_the_settings_repeat_the_run(chain):
    graph = discover(chain, method="var", columns=("rain", "flow [m3/s]"), fdr=np.float32(0.25))
    assert any(f"chose {graph.max_lag}" in note for note in graph.notes)
    assert graph.versions["numpy"] == np.__version__
    pd.testing.assert_frame_equal(discover(chain, **graph.settings).edges, graph.edges)


def test_lag_zero_is_legal(chain):
    assert discover(chain, 0).weights.shape == (4, 4, 1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "pcmci_plus"}, r"no method 'pcmci_plus'.*pcmci\+"),
        ({"max_lag": -1}, "max_lag must be a whole number"),
        ({"max_lag": 2.5}, "max_lag must be a whole number"),
        ({"max_lag": True}, "max_lag must be a whole number"),
        ({"max_lag": 10**6}, "from 0 to 1,000"),
        ({"max_lag": 395}, "Too few rows: 5 can be.*Lower max_lag to 390"),
        ({"mask": np.arange(400) < 5}, "mask that keeps more"),
        ({"fdr": 5}, "fdr is a share"),
        ({"fdr": float("nan")}, "fdr is a share"),
        ({"seed": -1}, "seed must be"),
        ({"device": "gpu"}, "no device 'gpu'"),
        ({"bootstrap": True}, "bootstrap must be"),
        ({"bootstrap": 5, "workers": 0}, "workers must be"),
        ({"workers": 2, "scheduler": "unused"}, "one or the other"),
        ({"epochs": 3}, "has no option 'epochs'"),
        ({"method": "dynotears", "treshold": 0.1}, "Did you mean 'threshold'"),
        ({"method": "dynotears", "threshold": "high"}, "threshold must be a number, 0 or more, not 'high'"),
        ({"method": "dag-gnn", "targets": ["rain"]}, "cannot honour targets"),
        ({"targets": []}, "targets is empty"),
    ],
)
def test_bad_settings_get_one_line(chain, keywords, message):
    with pytest.raises(InputError, match=message) as caught:
        discover(chain, **{"max_lag": 2, **keywords})
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("setting", [{"fdr": 0.2}, {"workers": 2}])
def test_a_setting_that_has_no_use_gets_a_note(chain, setting):
    notes = discover(chain, 1, method="dynotears", **setting).notes
    assert any(note.startswith(f"Check: {next(iter(setting))}") and "no effect" in note for note in notes)


def test_work_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2e9))
    check_memory(1e9, "use less")
    with pytest.raises(InputError, match=r"about 3\.0 GB of memory and 2\.0 GB is free: use less\."):
        check_memory(3e9, "use less")
    with pytest.raises(InputError, match="lower max_lag"):
        discover(np.random.default_rng(0).normal(size=(1100, 600)), 1000)
