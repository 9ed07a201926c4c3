"""Sides that the clock gives: periods, and parts of the calendar."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.input.grid import reading
from tscausalnn.input.keywords import as_list
from tscausalnn.input.moments import on_clock
from tscausalnn.stats.levels import run_lengths
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import quoted

CALENDAR = ("season", "month", "weekend", "year")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def calendar_sides(panel: Panel, part: str) -> tuple[np.ndarray, list[Hashable]]:
    """[row] codes and their labels, for one of `CALENDAR`. Seasons go by their months, which suits both hemispheres."""
    if panel.times is None or panel.times.dtype.kind != "M":
        raise InputError(f"There is no column {quoted(part)} for `by`, and no dates to take it from; add that column.")
    dates = pd.DatetimeIndex(panel.times)
    month = dates.month.to_numpy(np.int64)
    if part == "season":
        return month % 12 // 3, ["DJF", "MAM", "JJA", "SON"]
    if part == "month":
        return month - 1, list(_MONTHS)
    if part == "weekend":
        return (dates.dayofweek >= 5).astype(np.int64), ["weekday", "weekend"]
    years, codes = np.unique(dates.year, return_inverse=True)
    return codes, years.tolist()


def periods(
    panel: Panel, at: Any, origin: np.ndarray, day_first: bool | None, notes: list[str]
) -> tuple[np.ndarray, list[Hashable]]:
    """[row] codes and their labels, for periods that start at one time or several. `origin` [row] counts as given."""
    if not (given := as_list(at)):
        raise InputError("`at` is empty; give the time at which the new period starts.")
    starts = np.unique([_moment(time, panel, day_first) for time in given])
    clock = origin if panel.times is None else panel.times
    if panel.times is None and panel.run[-1] and starts[-1] < np.median(run_lengths(panel)):
        clock = panel.step
        notes.append("With no clock, `at` counts the rows of each run from 0.")
    for start in starts[(starts <= clock.min()) | (starts > clock.max())]:
        raise InputError(
            f"`at` is {reading(start)}, which leaves one period empty; the {'rows' if panel.times is None else 'times'}"
            f" run from {reading(clock.min())} to {reading(clock.max())}."
        )
    later = ["after"] if len(starts) == 1 else [f"from {reading(start)}" for start in starts]
    return starts.searchsorted(clock, "right"), ["before", *later]


def _moment(time: Any, panel: Panel, day_first: bool | None) -> np.generic:
    """A user's time as the clock would read it."""
    times = panel.step if panel.times is None else panel.times
    moment, is_dated = on_clock(times, time, "at", day_first), times.dtype.kind == "M"
    if moment is not None and (panel.times is not None or moment % 1 == 0):
        return np.datetime64(moment, "us") if is_dated else np.float64(moment)
    if panel.times is None:
        wanted = "a row counted from 0, since the table has no clock"
    else:
        wanted = (
            f"a date like those of the clock, such as {reading(times[-1])!r}"
            if is_dated
            else "a number, as the clock is"
        )
    raise InputError(f"`at` is {quoted(time)}; give {wanted}.")
