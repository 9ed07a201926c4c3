import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def reference(rng):
    """Sixty rows of three variables, rounded so that every format preserves them."""
    return pd.DataFrame(rng.normal([0, 3000, -20], [1, 900, 30], (60, 3)).round(2), columns=["rain", "flow", "wärme"])


@pytest.fixture
def write_file(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
