"""A fitted model's residuals, on its own rows and on other tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from tscausalnn import InputError, discover
from tscausalnn.input import read_panel
from tscausalnn.model.columns import evaluate


def seasonal(index):
    """A table, and the noise of its flow."""
    rng, season = np.random.default_rng(0), np.sin(2 * np.pi * np.arange(len(index)) / 12)
    rain, noise = rng.standard_normal((2, len(index)))
    flow = 50 + 10 * lfilter([1], [1, -0.5], 3 * season + np.roll(rain, 2) + noise)
    return pd.DataFrame({"rain": rain, "flow": flow}, index).rename_axis("time"), 10 * noise


def flow_of(equations, *arguments):
    return equations.residuals(*arguments)[:, equations.variable("flow")]


@given(st.integers(0, 1000), st.sampled_from([[5, 6, 7, 8], [3, 9, 4, 6], [7], []]))
def test_a_column_is_a_product_of_lagged_series(seed, rows):
    rng = np.random.default_rng(seed)
    series = np.vstack([np.ones(10), rng.standard_normal((3, 10))])
    columns = rng.integers(0, 4, (6, 4))
    expected = [[series[a, t - j] * series[b, t - k] for t in rows] for a, j, b, k in columns]
    np.testing.assert_allclose(evaluate(series, columns, np.array(rows, int)), expected)


def test_residuals_are_the_noise_in_the_datas_units():
    data, noise = seasonal(pd.RangeIndex(1500))
    data.iloc[700, 1] = np.nan
    residuals = flow_of(discover(data, 2).equations)
    assert np.flatnonzero(np.isnan(residuals)).tolist() == [0, 1, 700]
    assert np.nanmedian(np.abs(residuals - noise)) < 0.8


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("1900", periods=1500, freq="MS"),
        pd.date_range("2020", periods=1500, freq="B"),
        pd.date_range("2020", periods=1500, freq="5min"),
        pd.Index(1900 + np.arange(1500) / 12),
    ],
    ids=["months", "working days", "minutes", "decimal years"],
)
@pytest.mark.parametrize("start", [0, 705, 1305], ids=["before", "within", "after"])
def test_another_table_is_placed_by_its_clock(index, start):
    data, noise = seasonal(index)
    equations = discover(data.iloc[200:1200], 2).equations
    other = read_panel(data.iloc[start : start + 100, ::-1].assign(extra=noise[:100]))
    assert np.abs(flow_of(equations, other) - noise[start : start + 100])[2:].mean() < 4  # out of phase it is 20
    np.testing.assert_allclose(flow_of(equations, other, [40, 7]), flow_of(equations, other)[[40, 7]], atol=1e-4)


def test_shocks_are_made_again_for_another_table():
    surprises = np.random.default_rng(0).standard_normal((6000, 2))
    x = np.column_stack([lfilter([1], [1, -0.95], surprises[:, 0]), surprises[:, 1] + np.roll(surprises[:, 0], 3)])
    equations = discover(x[:5000], 3, require=[("0", "1", 3)]).equations
    assert equations.model.shocks.size
    assert (
        np.abs(equations.residuals(read_panel(x[5000:])) - surprises[5000:, equations.model.variables])[20:].mean()
        < 0.2
    )


def test_a_table_that_does_not_match_is_refused():
    data, _ = seasonal(pd.date_range("2020", periods=300))
    equations = discover(data, 2).equations
    with pytest.raises(InputError, match="lacks 'rain'"):
        equations.residuals(read_panel(data[["flow"]]))
    with pytest.raises(InputError, match="steps of 2 days and the model of 1 day"):
        equations.residuals(read_panel(data[::2]))
