import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def chain():
    """rain drives "flow [m3/s]" at lag 2, which drives level at lag 1; noise is unrelated."""
    x = np.random.default_rng(0).normal(size=(400, 4))
    x[2:, 1] += 0.8 * x[:-2, 0]
    x[1:, 2] -= 0.8 * x[:-1, 1]
    return pd.DataFrame(x, columns=["rain", "flow [m3/s]", "level", "noise"])
