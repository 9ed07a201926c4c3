"""The same known problems, for the paper's method and each baseline."""

import subprocess
import sys
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from tscausalnn import InputError, discover
from tscausalnn.methods import DEFAULT_METHOD, METHODS, method_options

ALL = [name for name in METHODS if name != DEFAULT_METHOD]
CONSTRAINED = [name for name in ALL if METHODS[name].takes_constraints]
# One of each way of reading the windows: batches, all at once, the covariance, and tigramite's frame.
READERS = ["tscausalnn", "nts-notears", "dynotears", "var", "pcmci+"]
QUICK = {
    "tscausalnn": {"steps": 10},
    "tscausalnn-1d": {"steps": 10},
    "notears-mlp": {"hidden": 3},
    "dag-gnn": {"epochs": 2, "max_rounds": 1},
}


def quickly(data, method, max_lag=2, **keywords):
    return discover(data, max_lag, method=method, **QUICK.get(method, {}), **keywords)


@pytest.mark.parametrize("method", ["tscausalnn", "tscausalnn-1d", "pcmci+", "dynotears", "nts-notears"])
def test_planted_links_are_not_transposed(chain, links, method):
    graph = discover(chain()[list("cdba")], 2, method=method)
    assert links(graph, "directed") >= {("a", "b", 2), ("b", "c", 0)}
    assert not any("d" in link or link[1] == "a" for link in links(graph))


@pytest.mark.parametrize("method", ["pcmci", "var", "notears-mlp"])
def test_planted_lag_in_methods_that_do_not_orient_the_present(chain, links, method):
    found = links(discover(chain()[list("cdba")], 2, method=method), "directed")
    assert ("a", "b", 2) in found and ("b", "a", 2) not in found


def test_time_blind_methods_can_run_as_in_the_paper(chain, links):
    data = chain(500)[["a", "b"]] * [3, 1]  # the larger variable is taken for the effect
    turned, dropped = (quickly(data, "notears-mlp", scaling="none", backward=way) for way in ("turn", "drop"))
    assert ("a", "b", 2) in links(turned) - links(dropped)


def test_dag_gnn_reads_the_links_into_the_present(chain, links):
    graph = discover(chain(300), 2, method="dag-gnn", epochs=10, max_rounds=4, threshold=0.2)
    assert ("a", "b", 2) in links(graph) and ("b", "a", 2) not in links(graph)


@pytest.mark.parametrize("method", ["tscausalnn", "nts-notears"])
def test_networks_tell_rising_falling_and_mixed_links_apart(method):
    x = np.random.default_rng(0).standard_normal((1000, 4))
    x[1:, 1:] += np.c_[x[:-1, 0], -x[:-1, 0], 3 * np.abs(x[:-1, 0] - 0.4)]
    edges = quickly(pd.DataFrame(x, columns=list("abcd")), method, 1).edges.query("cause == 'a' and lag == 1")
    assert dict(zip(edges.effect, edges.sign, strict=True)) == {"b": "+", "c": "-", "d": "mixed"}


@pytest.mark.parametrize("method", CONSTRAINED)
def test_constraints_hold(chain, links, method):
    require = [("d", "a", 1), ("d", "b", None)] + ([] if method == "var" else [("c", "b", 0)])
    graph = quickly(chain(300), method, forbid=[("a", None, 2)], require=require, targets=["a", "b"])
    assert links(graph, "directed") >= {link for link in require if link[2] is not None}
    assert ("d", "b") in {link[:2] for link in links(graph, "directed")}
    assert not {("a", "b", 2), ("b", "c", 0)} & links(graph)
    assert set(graph.edges.query("kind == 'directed'").effect) <= {"a", "b"}


@pytest.mark.parametrize("method", ["pcmci", "pcmci+", "dynotears"])
def test_forbidding_one_direction_leaves_the_other(chain, links, method):
    assert ("c", "b", 0) in links(discover(chain(), 2, method=method, forbid=[("b", "c", 0)]), "directed")


@pytest.mark.parametrize("method", ALL)
def test_identities_duplicates_and_disjoint_columns(chain, method):
    data, reports = chain(150), []
    data = data.assign(total=data.a + data.b, copy=data.c, early=data.d[:40], d=data.d[60:])
    graph = quickly(data, method, 1, progress=lambda *report: reports.append(report))
    assert np.isfinite(graph.edges.strength).all()
    assert reports[-1][1] == reports[-1][2] and all(done <= total for _, done, total in reports)


@pytest.mark.parametrize("method", READERS)
def test_gaps_levels_and_a_mostly_empty_column_add_no_link(chain, links, method):
    random, clean = np.random.default_rng(1), [chain(1500, seed) for seed in (1, 2)]
    rough = [run.mask(random.random(run.shape) < [0.1, 0.1, 0.1, 0.9]) + 30 * level for level, run in enumerate(clean)]
    before, after = (links(discover(runs, 2, method=method)) for runs in (clean, rough))
    assert ("a", "b", 2) in after and after <= before


@pytest.mark.parametrize("method", READERS)
def test_mask_and_run_borders(links, method):
    x, y, z = np.random.default_rng(0).standard_normal((3, 2400))
    row = np.arange(2400)
    y[1:] += np.where(row % 2 == 0, 0, 2 * np.roll(x, 1))[1:]  # only in the rows masked out
    z += np.where(row % 12 == 0, 6 * np.roll(x, 1), 0)  # only across the border of two runs
    data = pd.DataFrame({"x": x, "y": y, "z": z, "run": row // 12})
    assert not links(quickly(data, method, 1, series="run", mask=row % 2 == 0))
    assert links(quickly(data.drop(columns="run"), method, 1)) >= {("x", "y", 1), ("x", "z", 1)}


@pytest.mark.parametrize("method", ["dynotears", "var"])
@pytest.mark.parametrize("level", [0, 20])
def test_many_short_runs_at_any_levels_add_no_link(chain, links, method, level):
    whole, run = chain(6000, seed=1)[["a", "b", "d"]], np.arange(6000) // 20
    levels = level * np.random.default_rng(0).standard_normal((300, 1))[run]
    assert links(discover((whole + levels).assign(run=run), 2, method=method, series="run")) == {("a", "b", 2)}


@pytest.mark.parametrize("method", ALL)
def test_refuses_what_memory_cannot_hold(monkeypatch, method):
    data = np.random.default_rng(0).standard_normal((400, 60))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**25))
    with pytest.raises(InputError, match=r"GB of memory.*fewer .*max_lag"):
        discover(data, 60, method=method)


@pytest.mark.parametrize("method", ALL)
def test_every_option_checks_its_range(method):
    options = METHODS[method].options
    assert [option.name for option in method_options(method) if option.help] == [f.name for f in fields(options)]
    for option in method_options(method):
        for bad in (-1, float("nan"), float("inf"), "nonsense", True, None):
            with pytest.raises(InputError, match=f"option {option.name} must be .*, not"):
                options(**{option.name: bad})


@pytest.mark.parametrize(("method", "package"), [("pcmci", "tigramite"), ("dag-gnn", "castle")])
def test_missing_extra_says_what_to_install(chain, monkeypatch, method, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf'(?i)needs g?{package}: run `pip install ".\[baselines\]"'):
        discover(chain(100), 1, method=method)


def test_nothing_leaks_to_the_caller():
    """In a new process, since the libraries do most of their harm on import."""
    code = """
import logging, os, random, warnings
import numpy as np, torch, tscausalnn
data = np.random.default_rng(0).standard_normal((60, 2))
tscausalnn.discover(data, 1, method="dynotears")

def state():
    root = logging.getLogger()
    return [
        root.level, list(root.handlers), root.manager.disable, list(warnings.filters), os.getenv("PYTHONHASHSEED"),
        np.get_printoptions(), np.geterr(), np.random.get_state()[1].tolist(), random.getstate(),
        torch.get_default_dtype(), torch.get_rng_state().tolist(), torch.is_grad_enabled(), torch.get_num_threads(),
    ]

torch.set_grad_enabled(False)
before = state()
for method, options in [("dag-gnn", {"epochs": 1, "max_rounds": 1}), ("pcmci", {}), ("tscausalnn", {"steps": 1})]:
    tscausalnn.discover(data, 1, method=method, **options)
    assert state() == before, (method, [new for new, old in zip(state(), before) if new != old])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", "")
