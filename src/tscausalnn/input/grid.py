"""Placement of sorted rows on a regular time grid."""

import re
from dataclasses import dataclass

import numpy as np

from tscausalnn.input import spacing
from tscausalnn.input.keywords import ROW_ORDER
from tscausalnn.input.spacing import JITTER, MAX_SHORT_GAP, MIN_UNIT_SHARE, SECONDS, UNITS
from tscausalnn.input.table import first_rows
from tscausalnn.input.time_index import TimeIndex
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import counted, quoted

_MAX_RESTART_SHARE = 0.02  # Of the intervals, at which a logger may resume with another phase.
_PANDAS_UNITS = {"M": "month", "MS": "month", "ME": "month", "QS": "quarter", "QE": "quarter", "T": "minute"}
_PANDAS_UNITS |= {"YS": "year", "YE": "year"}


@dataclass(frozen=True)
class Grid:
    """Rows sorted by run and time, each with its number of steps since the start of the run, and its time."""

    run: np.ndarray
    step: np.ndarray
    times: np.ndarray | None = None
    step_size: float = 1.0
    step_unit: str = "step"


def build_row_grid(run: np.ndarray) -> Grid:
    """Treat the rows as consecutive steps."""
    return Grid(run, _subtract_run_start(np.arange(len(run)), run))


def build_time_grid(index: TimeIndex, run: np.ndarray, notes: list[str]) -> Grid:
    """Count the steps between sorted, distinct times. Raise if they have no regular step."""
    times = index.values
    second = np.timedelta64(1, "s") if index.is_dated else 1
    if spacing.is_uniform(times, run):
        row = (run[1:] == run[:-1]).argmax()
        step = float((times[row + 1] - times[row]) / second)
        return Grid(run, build_row_grid(run).step, times, *spacing.describe_step(step, index.number_unit, False))
    if not len(within := np.flatnonzero(np.diff(run) == 0)):
        return build_row_grid(run)
    step = spacing.estimate_step(intervals := np.diff(times)[within] / second)
    if index.is_dated and (shortened := spacing.remove_leap_days(times[within + 1], intervals, step)) is not None:
        notes.append("The calendar has no leap days, so 1 March follows 28 February.")
        intervals = shortened
    counts, is_off_grid = spacing.count_steps(intervals, step)
    jitter = np.abs(intervals[counts == 1] / step - 1).max(initial=0)
    size, unit = spacing.describe_step(step, index.number_unit, is_variable=jitter > 1e-6)
    if (size, unit) == (1, "day") and index.is_dated and (days := spacing.count_business_days(times, run)) is not None:
        counts, unit = np.diff(days)[within], "working day"

    is_early = intervals < (1 - JITTER) * step
    if is_early.any() or is_off_grid.mean() > _MAX_RESTART_SHARE or np.mean(counts == 1) < MIN_UNIT_SHARE:
        row = within[(is_early if is_early.any() else is_off_grid | (counts != 1)).argmax()]
        raise InputError(
            f"The times in {index.title} are irregular, as from {reading(times[row])} to {reading(times[row + 1])}; "
            f"average them onto a regular step with `resample`, such as {suggest_step(intervals, index, 0.75)!r}, "
            f"or set `time` to {ROW_ORDER!r} if the rows are consecutive steps."
        )
    if (is_coarser := (np.bincount(run[within], counts == 1) == 0) & (np.bincount(run[within]) >= 5)).any():
        raise InputError(
            f"Run {is_coarser.argmax() + 1} has longer steps in {index.title} than the others; bring all runs to one "
            f"step with `resample`, such as {suggest_step(intervals[is_coarser[run[within]]], index, 0.5)!r}."
        )
    counts[is_off_grid] = np.maximum(np.ceil(intervals[is_off_grid] / step), 2)
    if jitter > 0.01 and SECONDS.get(unit, 0) * size < SECONDS["day"] and unit != "working day":
        notes.append(f"Rounded intervals with a jitter of up to {jitter:.0%} to whole steps.")
    increments = np.zeros(len(run), dtype=np.int64)
    increments[within + 1] = counts
    return Grid(run, _subtract_run_start(np.cumsum(increments), run), times, size, unit)


def build_bin_grid(index: TimeIndex, run: np.ndarray, resample: str) -> tuple[Grid, np.ndarray]:
    """Group sorted times into bins of length `resample`. Also return the first row of each bin."""
    size, unit = _parse_step(resample, index)
    if index.is_dated and SECONDS[unit] > SECONDS["week"]:
        months = size * SECONDS[unit] / SECONDS["month"]
        if abs(months - round(months)) > 1e-9 or round(months) < 1:
            raise InputError(f"`resample` is {quoted(resample)}; give whole months, or a step in days.")
        bins = index.values.astype("datetime64[M]").astype(np.int64) // round(months)
        starts = (bins * round(months)).astype("datetime64[M]").astype("datetime64[s]")
    elif index.is_dated:
        monday = np.datetime64("1970-01-05", "us")
        width = np.timedelta64(max(1, round(size * SECONDS[unit] * 1e6)), "us")
        bins = (index.values - monday) // width
        starts = monday + bins * width
    else:
        step = size * SECONDS.get(unit, 1) / SECONDS.get(index.unit, 1)
        bins = np.floor(index.values / step + 1e-3).astype(np.int64)  # A time on an edge may have been rounded down.
        starts = bins * step
    first = np.flatnonzero(np.r_[True, (np.diff(bins) != 0) | (np.diff(run) != 0)])
    if len(counts := np.diff(bins[first])[np.diff(run[first]) == 0]) and np.mean(counts == 1) < MIN_UNIT_SHARE:
        raise InputError(f"With `resample` at {quoted(resample)} most steps have no row; choose a longer step.")
    return Grid(run[first], _subtract_run_start(bins[first], run[first]), starts[first], size, unit), first


def fill_short_gaps(grid: Grid, notes: list[str]) -> tuple[Grid, np.ndarray | None]:
    """Insert a row for each step of a short gap. Also return the new indices of the old rows, or None if unchanged."""
    if grid.times is None or (not grid.run[-1] and grid.step[-1] == len(grid.step) - 1):
        return grid, None
    if not (skipped := np.where(np.diff(grid.run) == 0, np.diff(grid.step) - 1, 0)).any():
        return grid, None
    notes.append(
        f"The time index skips {counted(skipped.sum(), 'step')} in {counted(int((skipped > 0).sum()), 'gap')}, first "
        f"after {reading(grid.times[(skipped > 0).argmax()])}; they count as missing."
    )
    repeats = 1 + np.r_[np.where(skipped <= MAX_SHORT_GAP, skipped, 0), 0]
    indices = np.cumsum(repeats) - repeats
    source = np.repeat(np.arange(len(repeats)), repeats)
    offset = np.arange(len(source)) - indices[source]
    times = grid.times[source] + np.diff(grid.times, append=grid.times[-1:])[source] * (offset / repeats[source])
    return Grid(grid.run[source], grid.step[source] + offset, times, grid.step_size, grid.step_unit), indices


def reading(time: np.generic) -> str:
    """Format a value of a time index."""
    if isinstance(time, np.datetime64):
        return str(time.astype("datetime64[us]")).replace("T", " ").removesuffix(".000000").removesuffix(" 00:00:00")
    return f"{time:.12g}"


def suggest_step(intervals: np.ndarray, index: TimeIndex, quantile: float) -> str:
    """Return a round value for `resample` that is at least this quantile of the positive intervals."""
    step = float(np.quantile(intervals[intervals > 0], quantile, method="lower")) * SECONDS.get(index.number_unit, 1)
    if index.number_unit == "step":
        return f"{step:.2g}"
    name = next((name for name, size in SECONDS.items() if 0.97 * size <= step and name != "quarter"), "microsecond")
    return counted(int(np.ceil(step / SECONDS[name] - 0.05)), name)


def _subtract_run_start(steps: np.ndarray, run: np.ndarray) -> np.ndarray:
    return steps - (steps[0] if run[0] == run[-1] else steps[first_rows(run)][run])


def _parse_step(resample: str, index: TimeIndex) -> tuple[float, str]:
    match = re.fullmatch(r"\s*(\d*\.?\d+(?:e[+-]?\d+)?)?\s*([A-Za-z]*)\s*", str(resample))
    if match and (size := float(match[1] or 1)) > 0:
        if (unit := _PANDAS_UNITS.get(match[2]) or UNITS.get(match[2].lower())) and index.number_unit != "step":
            return size, unit
        if match[1] and not match[2] and not index.is_dated:
            return size, index.unit
    expected = "a plain number, since the times have no unit" if index.number_unit == "step" else "'5min' or the like"
    raise InputError(f"Cannot use {quoted(resample)} for `resample`; give {expected}.")
