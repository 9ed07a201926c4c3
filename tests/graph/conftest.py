import numpy as np
import pytest

from tscausalnn.core.fit import Fit, Kind
from tscausalnn.core.panel import Panel
from tscausalnn.graph.result import CausalGraph

# cause, effect, lag, kind, signed strength
LINKS = [
    (0, 0, 1, Kind.DIRECTED, 0.5),
    (0, 1, 1, Kind.DIRECTED, 0.2),
    (0, 1, 2, Kind.DIRECTED, -0.4),
    (2, 1, 0, Kind.DIRECTED, -0.3),
    (2, 3, 0, Kind.UNDIRECTED, 0.6),
    (3, 4, 0, Kind.CONFOUNDED, 0.1),
]


@pytest.fixture
def make_graph():
    """A graph with every kind of link, set by hand so that these tests do not depend on a method."""

    def make(names="abcde", links=LINKS, values=None, step=None, **fit_fields):
        rng = np.random.default_rng(0)
        values = rng.normal(size=(40, len(names))) if values is None else values
        step = np.arange(len(values)) if step is None else step
        times = np.datetime64("2000-01", "M") + step.astype("timedelta64[M]")
        run, is_target = np.zeros_like(step), np.ones(len(step), dtype=bool)
        panel = Panel(values, tuple(names), run, step, is_target, times.astype("M8[s]"), 1.0, "month", (), ("read",))
        kinds, weights = np.zeros((2, len(names), len(names), 3))
        for cause, effect, lag, kind, weight in links:
            for i, j in [(cause, effect)] if kind == Kind.DIRECTED or lag else [(cause, effect), (effect, cause)]:
                kinds[i, j, lag], weights[i, j, lag] = kind, weight
        scores = np.abs(weights) + rng.uniform(0, 0.01, kinds.shape)
        fit = Fit(kinds.astype(np.int8), np.abs(weights), np.sign(weights).astype(np.int8), scores, **fit_fields)
        return CausalGraph(panel, fit, {"method": "var", "max_lag": 2, "forbid": []}, ["a note"])

    return make


@pytest.fixture
def graph(make_graph):
    return make_graph()


@pytest.fixture
def awkward(make_graph):
    """The same links, between names that other programs would obey."""
    return make_graph(["=SUM(A1)", '<b a="1">&amp;: x', "back\\N, slash\\", "\x1b[31mred\r\n", "-温度"])
