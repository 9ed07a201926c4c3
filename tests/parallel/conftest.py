import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def stations():
    """In each of 12 stations x drives y, at lag 1 in the even ones and lag 2 in the odd ones."""
    rng = np.random.default_rng(0)
    tables = []
    for number in range(12):
        x, y, z = rng.normal(size=(3, 200))
        tables.append(pd.DataFrame({"station": f"s{number}", "x": x, "y": y + np.roll(x, 1 + number % 2), "z": z}))
    return pd.concat(tables, ignore_index=True)
