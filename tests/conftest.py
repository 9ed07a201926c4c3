import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tscausalnn.core.fit import Fit, Kind
from tscausalnn.core.panel import Panel
from tscausalnn.graph.result import CausalGraph
from tscausalnn.utils.notes import to_check

DOWHY_PYTHON = Path(__file__).resolve().parents[1] / "build/dowhy/bin/python"

settings.register_profile("seeded", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, which states no licence and so is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "files").is_dir():
        pytest.skip("the outside data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def run_with_dowhy():
    """Runs a script in DoWhy's own interpreter, and returns what it printed."""

    def run_with_dowhy(script):
        if not DOWHY_PYTHON.exists():
            pytest.skip("build/dowhy is absent: `make test` creates it if a Python from 3.11 to 3.13 is on PATH")
        result = subprocess.run([DOWHY_PYTHON, "-I", "-"], input=script, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run_with_dowhy


@pytest.fixture(scope="session")
def relabelled():
    """Gives a fitted graph's link another kind, so that a test need not wait for a method to choose it."""

    def relabel(graph, cause, effect, lag, kind, weight=None):
        a, b = graph.names.index(cause), graph.names.index(effect)
        arrays = {name: getattr(graph.fit, name).copy() for name in ("kinds", "strengths", "signs")}
        arrays["kinds"][a, b, lag] = kind
        if weight is not None:
            arrays["strengths"][a, b, lag], arrays["signs"][a, b, lag] = abs(weight), np.sign(weight)
        for array in arrays.values() if lag == 0 else ():
            array[b, a, 0] = array[a, b, 0]
        return replace(graph, fit=replace(graph.fit, **arrays))

    return relabel


@pytest.fixture
def weighed():
    """Every kind of link, with probabilities, set by hand. f -> a and e -> a fell short."""
    # cause, effect, lags, kind, signed strength, probability
    links = [
        ("a", "a", [1], Kind.DIRECTED, 0.5, 0.999),
        ("a", "b", [1, 2], Kind.DIRECTED, 0.3, 0.995),
        ("c", "b", [0], Kind.DIRECTED, -0.4, 0.897),
        ("c", "d", [0], Kind.MUTUAL, 0.6, 0.95),
        ("e", "d", [0, 2], Kind.UNDIRECTED, -0.2, 0.7),
        ("e", "f", [0], Kind.CONFOUNDED, 0.1, 0.6),
        ("f", "a", [2], Kind.NONE, 0, 0.45),
        ("e", "a", [1], Kind.NONE, 0, 0.15),
    ]
    names, step = tuple("abcdef"), np.arange(40)
    kinds, weights, scores, claims = np.zeros((4, 6, 6, 3))
    probabilities = np.full((6, 6), 0.01)
    for cause, effect, lags, kind, weight, probability in links:
        a, b = names.index(cause), names.index(effect)
        for at in [(a, b, lag) for lag in lags] + [(b, a, 0)] * (kind > Kind.DIRECTED):
            kinds[at], weights[at], scores[at], claims[at] = kind, weight, probability, probability
        if kind != Kind.CONFOUNDED:
            both = kind > Kind.DIRECTED
            probabilities[[a, b][: 1 + both], [b, a][: 1 + both]] = probability / (1 + (kind == Kind.UNDIRECTED))
    q = np.where(kinds, 1e-4, 0.3)
    fit = Fit(kinds.astype(np.int8), abs(weights), np.sign(weights).astype(np.int8), scores, q / 10, q)
    fit = replace(
        fit, probabilities=probabilities, link_probabilities=np.where(kinds, claims, probabilities[..., None])
    )
    values = np.random.default_rng(0).normal(size=(40, 6))
    panel = Panel(values, names, np.zeros_like(step), step, np.ones(40, bool))
    settings = {"method": "tscausalnn+", "max_lag": 2, "fdr": 0.05}
    return CausalGraph(panel, fit, settings, [to_check("Act on this."), "A routine note."])
