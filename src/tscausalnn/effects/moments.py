"""Places in time: the row that a user names, the clock's readings after the table, and where a mask goes on."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.input.grid import reading
from tscausalnn.input.moments import on_clock
from tscausalnn.stats.calendar import (
    Cycle,
    Division,
    Moments,
    calendar_divisions,
    cells_of,
    days_a_step,
    moments_of,
    to_month_end,
)
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import quoted

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_MASK_ERRORS = 0.1  # of the rows on the rarer side of the mask
_ROWS_PER_CELL = 2.5


def last_row(panel: Panel) -> int:
    """The last that holds a value."""
    return int(np.flatnonzero(~np.isnan(panel.values).all(axis=1))[-1])


def row_of(panel: Panel, start: Any) -> int:
    """The first row of the last run at or after a time on the clock or, with no clock, a row counted from 0."""
    if panel.times is None:
        with suppress(ValueError, TypeError):
            if float(start).is_integer() and 0 <= float(start) < len(panel.step):
                return int(float(start))
        raise InputError(
            f"The table has no clock, so start is a row from 0 to {len(panel.step) - 1}, not {quoted(start)}."
        )
    first = int(panel.run_starts[-1])
    times = panel.times[first:]
    if (time := on_clock(times, start, "start")) is not None and times[0] <= time <= times[-1]:
        return first + int(times.searchsorted(time))
    raise InputError(f"start is a time from {reading(times[0])} to {reading(times[-1])}, not {quoted(start)}.")


def times_after(panel: Panel, row: int, steps: int) -> np.ndarray | None:
    """What the clock would read in the steps after a row; None if there is no clock."""
    if panel.times is None:
        return None
    last, ahead = panel.times[row], np.arange(1, steps + 1)
    if panel.step_unit == "working day":
        day = last.astype("datetime64[D]")
        return np.asarray(np.busday_offset(day, ahead, roll="forward") + (last - day))
    if panel.times.dtype.kind != "M":
        return np.asarray(last + ahead * np.diff(panel.times)[panel.history[1:] > 0].mean())
    if (months := _MONTHS.get(panel.step_unit, 0) * panel.step_size) >= 1:
        month, day = last.astype("datetime64[M]"), last.astype("datetime64[D]")
        later = month + np.timedelta64(round(months), "M") * ahead
        ends = to_month_end(later)
        is_end = pd.DatetimeIndex(panel.times[max(row - 3, 0) : row + 1]).is_month_end.all()
        days = ends if is_end else np.minimum(later + (day - month), ends)
        return np.asarray(days + (last - day))
    return np.asarray(last + np.rint(ahead * (days_a_step(panel) or 0) * 86400e6).astype("timedelta64[us]"))


def moments_after(panel: Panel, row: int, steps: int) -> Moments:
    """Those of the steps after a row."""
    run, step, times = zip(*(moments_of(panel, np.array([row]), ahead + 1) for ahead in range(steps)), strict=True)
    return Moments(np.concatenate(run), np.concatenate(step), None if times[0] is None else np.concatenate(times))


def mask_after(panel: Panel, row: int, steps: int) -> np.ndarray:
    """bool [step]: whether the mask would keep each step after a row. One that follows no cycle keeps them all."""
    mask, result = panel.is_target, np.ones(steps, bool)
    is_onset = (np.diff(mask.astype(int), prepend=1) > 0) & (panel.history > 0)
    if is_onset.sum() < 2:
        return result
    apart = np.diff(panel.step[is_onset])[np.diff(panel.run[is_onset]) == 0]
    periods = [Division(Cycle.STEP, round(np.median(apart)))] if len(apart) else []
    fewest, moments, later = (
        _MOST_MASK_ERRORS * min(mask.sum(), (~mask).sum()),
        moments_of(panel),
        moments_after(panel, row, steps),
    )
    for division in calendar_divisions(panel) + periods:
        cells, coming = cells_of(moments, division), cells_of(later, division)
        kept, dropped = (np.bincount(cells, side, coming.max() + 1) for side in (mask, ~mask))
        errors = np.minimum(kept, dropped).sum()
        if errors < fewest and len(cells) >= _ROWS_PER_CELL * np.count_nonzero(kept + dropped):
            fewest, result = errors, (kept >= dropped)[coming]
    return result
