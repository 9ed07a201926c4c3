from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tscausalnn import discover


def exactly(data, links, max_lag=2, **keywords):
    """The graph with just these links between variables, so that a test hangs on no probability."""
    pairs = [(a, b, lag) for a in data for b in data if a != b for lag in range(max_lag + 1)]
    return discover(data, max_lag, require=links, forbid=[link for link in pairs if link not in links], **keywords)


@pytest.fixture(scope="session", name="exactly")
def _exactly():
    return exactly


@pytest.fixture(scope="session")
def system():
    """[lag, cause, effect] among a, b, c and d, in standard units. a reaches c directly and by b, and c feeds back."""
    slopes = np.zeros((3, 4, 4))
    slopes[1] = np.diag([0.5, 0.3, 0.4, 0.6])
    slopes[2, 0, 1], slopes[0, 1, 2], slopes[1, 0, 2], slopes[1, 2, 1] = 0.8, -0.6, 0.3, 0.25
    return slopes


@pytest.fixture(scope="session")
def respond(system):
    """The system's [step, variable] response to `pushes` [step, variable], with some variables `fixed` at a value."""

    def respond(pushes, fixed=()):
        values = np.zeros((len(pushes) + 2, 4))
        for step, push in enumerate(pushes, start=2):
            values[step] = values[step - 1] @ system[1] + values[step - 2] @ system[2] + push
            for variable in range(4):
                values[step, variable] += values[step] @ system[0, :, variable]
                values[step, variable] = dict(fixed).get(variable, values[step, variable])
        return values[2:]

    return respond


@pytest.fixture(scope="session")
def units():
    return np.array([2.0, -10, 100, 1])


@pytest.fixture(scope="session")
def table(respond, units):
    values = respond(np.random.default_rng(0).standard_normal((6000, 4))) * units + [0, 300, 7, 0]
    return pd.DataFrame(values, pd.date_range("2000", periods=len(values)), list("abcd"))


@pytest.fixture(scope="session")
def graph(table):
    return exactly(table, [("a", "b", 2), ("b", "c", 0), ("a", "c", 1), ("c", "b", 1)])


@pytest.fixture(scope="session")
def pair():
    """x drives y within the step, with a slope of 0.8."""
    x, noise = np.random.default_rng(1).standard_normal((2, 1500))
    return pd.DataFrame({"x": x, "y": 0.8 * x + noise, "z": lfilter([0, 0.5], [1], 0.8 * x + noise) + noise[::-1]})


@pytest.fixture(scope="session")
def doubted():
    """Gives a graph's pair the probabilities of its two directions."""

    def doubt(graph, cause, effect, forward, backward=0.0):
        a, b = graph.names.index(cause), graph.names.index(effect)
        probabilities = graph.probabilities
        probabilities[a, b], probabilities[b, a] = forward, backward
        return replace(
            graph, fit=replace(graph.fit, probabilities=probabilities), settings={**graph.settings, "forbid": []}
        )

    return doubt
