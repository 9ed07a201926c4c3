import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def red(rng):
    """Makes first-order autoregressions, of fresh noise plus any drive."""

    def make(rows=1000, drive=0.0, memory=0.5):
        return lfilter([1], [1, -memory], rng.standard_normal(rows) + drive)

    return make


@pytest.fixture
def links():
    """The links between different variables, as {(cause, effect, lag): row of the edge table}."""

    def of(graph):
        edges: pd.DataFrame = graph.edges
        return {(row.cause, row.effect, row.lag): row for row in edges.itertuples() if row.cause != row.effect}

    return of
