"""`inspect`: how a table was read, and stationarity tests of its variables."""

__lazy_modules__ = ["statsmodels.tsa.stattools"]

import shutil
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tsa.stattools import adfuller, kpss

from tscausalnn.core.panel import Panel
from tscausalnn.graph.printing import table_text
from tscausalnn.input import ReadOptions, read_panel
from tscausalnn.methods.plus.basis.channels import knots_of
from tscausalnn.methods.plus.basis.description import describe_preprocessing
from tscausalnn.methods.plus.basis.series import select_scales
from tscausalnn.methods.plus.basis.standard_form import mask_outliers, standard_form
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.stats.calendar import calendar_frequencies
from tscausalnn.stats.periods import find_periods
from tscausalnn.stats.repeats import mask_repeated_rows
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import wrapped

_ALPHA = 0.05
_MIN_TEST_ROWS = 12
# ADF tries more lags on more rows, so its cost grows faster than the rows.
_MAX_TEST_ROWS = 5000
_MAX_TEST_CELLS = 250_000
_OUTLIER_LAG = 3  # how far from a spike another variable may explain it
_MAX_SPECTRUM_ROWS = 200_000
_STATIONARITY = {(True, True): "yes", (False, False): "no", (True, False): "unclear", (False, True): "unclear"}


@dataclass(frozen=True, eq=False)
class Inspection:
    """What `inspect` found. Printing it shows the notes and the table.

    Attributes:
        table: One row a variable, with the columns
            `variable`; `missing` and `longest_gap`, in steps;
            `adf_p` (small: no unit root) and `kpss_p` (small: not stationary; held between 0.01 and 0.1);
            `stationary`: "yes" or "no" where both tests agree at 5%, else "unclear", or "untested";
            `trend`, the slope per step in the data's units, and `trend_share`, the share of variance that it explains;
            `periods`, a tuple of steps, strongest first.
        notes: How the table was read and tested.
        panel: The table as every method sees it.
    """

    table: pd.DataFrame
    notes: list[str]
    panel: Panel

    def to_text(self, width: int | None = None) -> str:
        """Format the notes and the table."""
        table = self.table
        gaps = ["missing", "longest_gap"] if table.missing.any() else []
        shown = table[["variable", *gaps, "adf_p", "kpss_p", "stationary"]].assign(
            trend=list(map(_format_trend, table.trend, table.trend_share)),
            periods=table.periods.map(self._format_periods),
        )
        lines = [wrapped(note, width) for note in self.notes]
        lines += ["", table_text(shown.rename(columns={"longest_gap": "longest"}), width)]
        if (shown.trend != "-").any():
            lines.append("A trend's % is the share of variance that it explains.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.to_text(shutil.get_terminal_size((120, 0)).columns)

    def _format_periods(self, periods: tuple[float, ...]) -> str:
        amounts = [steps * self.panel.step_size for steps in periods[:3]]
        numbers = ", ".join(f"{round(amount, 0 if amount >= 100 else 1):g}" for amount in amounts)
        return f"{numbers} {self.panel.unit}s" if periods else "-"


def inspect(data: Any, *, kpss_regression: str = "c", **options: Unpack[ReadOptions]) -> Inspection:
    """Read a table as `discover` would, and describe each variable.

    The ADF test has a constant and lags chosen by AIC. Both tests see the observed values of the longest run.

    Args:
        data, options: As for `discover`.
        kpss_regression: KPSS tests for stationarity around a constant ("c") or around a straight line ("ct").
    """
    if kpss_regression not in ("c", "ct"):
        raise InputError(f"`kpss_regression` is {kpss_regression!r}; use 'c' for a constant, or 'ct' to add a trend.")
    panel = mask_repeated_rows(read_panel(data, **options))
    longest = np.flatnonzero(panel.run == np.bincount(panel.run).argmax())
    scanned = longest[-_MAX_SPECTRUM_ROWS:]
    max_test_rows = int(np.clip(_MAX_TEST_CELLS // len(panel.names), 1000, _MAX_TEST_ROWS))
    rows = []
    for name, column in zip(panel.names, panel.values.T, strict=True):
        series = np.ascontiguousarray(column)
        observed = series[longest][~np.isnan(series[longest])]
        adf_p, kpss_p = _test_stationarity(observed[-max_test_rows:], kpss_regression)
        stationary = "untested" if np.isnan(adf_p + kpss_p) else _STATIONARITY[adf_p < _ALPHA, kpss_p >= _ALPHA]
        periods = tuple(
            find_periods(series[scanned], panel.step[scanned], panel.run[scanned], calendar_frequencies(panel))
        )
        rows.append((name, *_count_gaps(series, panel), adf_p, kpss_p, stationary, *_fit_trend(series, panel), periods))
    columns = ["variable", "missing", "longest_gap", "adf_p", "kpss_p", "stationary", "trend", "trend_share", "periods"]

    scope = "the longest run" if panel.run[-1] else "all rows"
    if len(longest) > max_test_rows:
        scope = f"the last {max_test_rows:,} values" + (" of the longest run" if panel.run[-1] else "")
    around = "a constant" if kpss_regression == "c" else "a straight line"
    gaps = ", leaving out missing ones" if np.isnan(panel.values).any() else ""
    note = f"ADF and KPSS (around {around}) tested {scope}{gaps}; 'stationary' says whether both agree at {_ALPHA:.0%}."
    variables = mask_outliers(standard_form(panel), panel, _OUTLIER_LAG, CONSTANTS.glitches)
    _, is_logarithmic = select_scales(variables, knots_of(variables.values)[0], panel, CONSTANTS.channels)
    changes = describe_preprocessing(variables, is_logarithmic, panel)
    return Inspection(pd.DataFrame(rows, columns=columns), [*panel.notes, *changes, note], panel)


def _test_stationarity(values: np.ndarray, kpss_regression: str) -> tuple[float, float]:
    if len(values) < _MIN_TEST_ROWS or np.ptp(values) == 0:
        return np.nan, np.nan
    # Neither test depends on units, but their least squares lose precision in extreme ones.
    values = (values - values.mean()) / np.ptp(values)
    # Importing statsmodels installs warning filters, so the lazy import must resolve before ours is set.
    test_unit_root = partial(adfuller, regression="c", autolag=None)
    # KPSS warns whenever its p-value is at the end of its table, and both do on series that repeat exactly.
    with warnings.catch_warnings(action="ignore"):
        try:
            unit_root = test_unit_root(values, _select_adf_lags(values))
            return float(unit_root[1]), float(kpss(values, kpss_regression)[1])
        except (ValueError, OverflowError):  # No noise is left to test.
            return np.nan, np.nan


def _select_adf_lags(values: np.ndarray) -> int:
    """Return the lag order that statsmodels selects by AIC, from one QR factorization instead of a fit per order."""
    max_lag = min(int(np.ceil(12 * (len(values) / 100) ** 0.25)), len(values) // 2 - 2)  # Schwert (1989)
    changes = sliding_window_view(np.diff(values), max_lag + 1)[:, ::-1]
    columns = np.column_stack([np.ones(len(changes)), values[max_lag:-1], changes[:, 1:], changes[:, 0]])
    rss = np.cumsum(np.asarray(np.linalg.qr(columns, mode="r"))[::-1, -1] ** 2)[::-1][2:]
    return int(np.argmin(len(changes) * np.log(rss + 1e-300) + 2 * np.arange(len(rss))))


def _count_gaps(series: np.ndarray, panel: Panel) -> tuple[int, int]:
    """Return the number of steps without a value, including skipped ones, and the longest sequence of them."""
    ends = np.flatnonzero(np.diff(panel.run, append=-1))
    # Concatenate the runs' steps, with a virtual observation between them.
    boundaries = np.r_[0, np.cumsum(panel.step[ends] + 2)]
    observed = (boundaries[panel.run] + 1 + panel.step)[~np.isnan(series)]
    gaps = np.diff(np.sort(np.r_[boundaries, observed], kind="stable")) - 1
    return int(gaps.sum()), int(gaps.max())


def _fit_trend(series: np.ndarray, panel: Panel) -> tuple[float, float]:
    """Return the least-squares slope within runs, and the share of variance that it explains."""
    is_observed = ~np.isnan(series)
    run = panel.run[is_observed]
    sizes = np.maximum(np.bincount(run), 1)
    x, y = (part - (np.bincount(run, part) / sizes)[run] for part in (panel.step[is_observed], series[is_observed]))
    scale = np.ptp(y)
    y /= scale
    return float(scale * (x @ y) / (x @ x)), float((x @ y) ** 2 / (x @ x) / (y @ y))


def _format_trend(slope: float, share: float) -> str:
    return "-" if share < 0.05 else f"{'rising' if slope > 0 else 'falling'} {share:.0%}"
