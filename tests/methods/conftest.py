import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def chain():
    """Makes a → b at lag 2 and b → c at lag 0, beside an unrelated d. Each has some memory."""

    def make(rows=1000, seed=0):
        x = np.random.default_rng(seed).standard_normal((rows, 4))
        for t in range(2, rows):
            x[t] += 0.4 * x[t - 1]
            x[t, 1] += 0.7 * x[t - 2, 0]
            x[t, 2] += 0.7 * x[t, 1]
        return pd.DataFrame(x, columns=list("abcd"))

    return make


@pytest.fixture(scope="session")
def links():
    """The (cause, effect, lag) links between different variables, of one kind or of any."""

    def read(graph, kind=None):
        rows = graph.edges.itertuples()
        return {
            (row.cause, row.effect, row.lag) for row in rows if row.cause != row.effect and kind in (None, row.kind)
        }

    return read
