"""Detection of forward-filled and interpolated values, and its false positives on quantized measurements."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from tscausalnn.input import read_panel
from tscausalnn.stats.gaps import carry_forward, find_held, find_interpolated

ROWS = 1200
STEP = np.arange(ROWS)


def simulate_ar1(rng, autocorrelation):
    return lfilter([1], [1, -autocorrelation], rng.standard_normal(ROWS))


def simulate_price_index(rng):
    return 30 * np.exp(np.cumsum(0.003 + 0.001 * simulate_ar1(rng, 0.7)))


MEASURED = {
    "logarithm of a rounded index": lambda rng: np.log(simulate_price_index(rng).round(1)).round(6),
    "changing precision": lambda rng: np.where(STEP < 700, (x := simulate_price_index(rng)).round(1), x.round(3)),
    "three significant digits": lambda rng: np.array(
        [float(f"{x:.3g}") for x in np.exp(2.5 + 0.05 * simulate_ar1(rng, 0.99))]
    ),
    "quantized with offsets": lambda rng: (0.488 * simulate_ar1(rng, 0.95).round() + rng.random(6).repeat(200)).round(
        3
    ),
    "rounded and slow": lambda rng: (0.2 * simulate_ar1(rng, 0.99)).round(),
    "rounded with jumps": lambda rng: (rng.standard_t(2, ROWS) * 0.3).cumsum().round(),
    "counts": lambda rng: rng.poisson(2, ROWS),
    "rain": lambda rng: (rng.random(ROWS) < 0.2) * rng.exponential(5, ROWS),
    "saturating": lambda rng: simulate_ar1(rng, 0.9).clip(-1, 1),
    "a switch": lambda rng: simulate_ar1(rng, 0.95) > 0,
    "a timer": lambda rng: 0.37 * (STEP % 41),
    "smooth": lambda rng: np.sin(STEP / 50) + np.sin(STEP / 77 + rng.random()),
    "huge spikes": lambda rng: simulate_ar1(rng, 0.5) + 1e6 * (rng.random(ROWS) < 0.02),
}


@pytest.mark.parametrize("name", MEASURED)
@given(seed=st.integers(0, 1000))
def test_measured_values_are_not_flagged(name, seed):
    values = MEASURED[name](np.random.default_rng(seed)).astype(float)[None]
    assert not find_held(values, STEP).any() and not find_interpolated(values, STEP).any()


@given(st.integers(0, 1000), st.sampled_from([0.1, 0.5, 0.85]), st.sampled_from([np.float32, np.float64]))
def test_filled_values_are_detected(seed, share, saved_as):
    rng = np.random.default_rng(seed)
    is_observed = (rng.random(ROWS) < share) | (STEP == 0) | (STEP == ROWS - 1)
    series = pd.Series(np.where(is_observed, 20 + simulate_ar1(rng, 0.7), np.nan))
    forward_filled, interpolated = (
        filled.to_numpy(saved_as).astype(float)[None] for filled in (series.ffill(), series.interpolate())
    )
    assert (find_held(forward_filled, STEP)[0] != ~is_observed).mean() < 0.005
    assert (find_interpolated(interpolated, STEP)[0] != ~is_observed).mean() < 0.01


@given(st.integers(0, 1000))
def test_imputation_has_no_look_ahead_and_stays_within_runs(seed):
    values = simulate_ar1(np.random.default_rng(seed), 0.8)
    values[500:510] = values[600:605] = np.nan
    filled, mean = carry_forward(values, STEP // 600), np.nanmean(values)
    decay = (filled[500:510] - mean) / (filled[499:509] - mean)
    np.testing.assert_allclose(decay, 0.8, atol=0.08)
    np.testing.assert_allclose(filled[600:605], mean)


@pytest.mark.parametrize(
    "name",
    [
        "files/data_kempten.csv",
        "inputs/exports/index_changing_precision.csv",
        "published/eeg.csv.gz",
        "published/gertler_karadi_2015.csv",
        "published/santa_fe_b.csv",
    ],
)
def test_published_measurements_are_not_flagged(shared, name):
    panel = read_panel(shared / name)
    assert not find_interpolated(panel.values.T, panel.history, panel.times).any()
    assert not find_held(panel.values.T, panel.history).any()
