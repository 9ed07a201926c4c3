import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.stattools import adfuller

from tscausalnn import discover, inspect
from tscausalnn.utils.errors import InputError

# (ADF, KPSS) p-values from Tables 11 and 12 of the paper.
TKE = {"SH": (0.32, 0.01), "BU": (0.72, 0.01), "TEND": (0.66, 0.01), "TKE": (0.58, 0.01)}
ARCTIC = {"HFLX": (0.10, 0.07), "CC": (0, 0.02), "SW": (0, 0.1), "U10m": (0, 0.1), "SLP": (0, 0.1), "PRE": (0, 0.09)}
ARCTIC |= {
    "ICE": (0.75, 0.01),
    "LW": (0.28, 0.1),
    "V10m": (0, 0.1),
    "CW": (0, 0.1),
    "GH": (0.01, 0.1),
    "RH": (0.11, 0.01),
}


@pytest.mark.parametrize(("case", "regression", "published"), [("tke", "ct", TKE), ("arctic", "c", ARCTIC)])
def test_published_tables(shared, case, regression, published):
    table = inspect(shared / "cases" / "paper" / case / "data.csv", kpss_regression=regression).table
    found = table.set_index("variable").loc[list(published), ["adf_p", "kpss_p"]]
    np.testing.assert_allclose(found, list(published.values()), atol=0.01)  # Printed to two decimals.


def test_gaps_trend_and_periods(rng):
    t, noise = np.arange(600), rng.normal(size=(3, 600))
    frame = pd.DataFrame(
        {"noise": noise[0], "ramp\x1b": noise[1] - 0.02 * t, "season": noise[2] + 2 * np.sin(t * np.pi / 6)}
    )
    frame.loc[[5, 6, 7, 599], "noise"] = np.nan
    result = inspect(frame.set_index(pd.date_range("1970", periods=600, freq="MS")).drop(pd.Timestamp("1990")))
    table = result.table
    assert table.missing.tolist() == [5, 1, 1] and table.longest_gap.tolist() == [3, 1, 1]
    assert table.stationary[:2].tolist() == ["yes", "no"]
    assert table.trend[1] == pytest.approx(-0.02, rel=0.05)
    assert table.periods[2][0] == pytest.approx(12, abs=0.05) and not table.periods[0]
    assert all(part in str(result) for part in ("Read 599 rows", "12 months", "falling", "ramp\\x1b"))


def test_short_and_long_tables(rng):
    assert set(inspect(rng.normal(size=(6, 2))).table.stationary) == {"untested"}
    assert "the last 5,000 values" in inspect(rng.normal(size=20_000)).notes[-1]
    with pytest.raises(InputError, match="kpss_regression"):
        inspect(rng.normal(size=50), kpss_regression="n")


@pytest.mark.parametrize(
    ("rows", "coefficients"), [(14, [0.5]), (60, [1.0]), (400, [0.5, -0.3, 0.4]), (2000, [1.2, -0.2])]
)
def test_adf_matches_statsmodels_with_aic(rng, rows, coefficients):
    x = lfilter([1], [1, *-np.array(coefficients)], rng.standard_normal((rows, 3)), axis=0)
    with warnings.catch_warnings(action="ignore"):
        expected = [adfuller(column, autolag="AIC")[1] for column in x.T]
    np.testing.assert_allclose(inspect(x, counters=[]).table.adf_p, expected, atol=1e-8)


def test_filled_values_are_reported(rng):
    sparse = pd.Series(rng.normal(size=401)).where(np.arange(401) % 4 == 0)
    notes = inspect({"a": sparse.interpolate(), "b": sparse.ffill(), "c": rng.normal(size=401)}).notes
    assert [note.partition(";")[0] for note in notes[1:-1]] == [
        "Found 300 interpolated values in 'a'",
        "Found 300 forward-filled values in 'b'",
    ]


def test_first_call_prints_no_warning():
    script = "import numpy, tscausalnn; tscausalnn.inspect(numpy.random.default_rng(0).normal(size=(200, 2)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize(("offset", "is_logarithmic"), [(0, True), (-1, False)])
def test_only_a_variable_of_one_sign_is_put_on_a_logarithmic_scale(offset, is_logarithmic):
    flow = np.exp(np.convolve(np.random.default_rng(0).standard_normal(1000), 0.5 * 0.8 ** np.arange(30), "valid"))
    table = pd.DataFrame({"flow": flow + offset})
    for result in (inspect(table), discover(table, 1)):
        assert any("logarithmic scale" in note for note in result.notes) == is_logarithmic
