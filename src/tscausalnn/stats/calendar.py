"""The calendar: where a row lies in its day, week, month and year."""

from datetime import datetime, time
from enum import IntEnum
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from tscausalnn.core.panel import Panel

_DAYS = {"year": 365.2425, "quarter": 365.2425 / 4, "month": 365.2425 / 12, "week": 7.0, "day": 1.0}
_DAYS |= {"working day": 7 / 5, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_DAYS |= {"millisecond": 1e-3 / 86400, "microsecond": 1e-6 / 86400}


SUMMER_TIMES = (None, "Europe/Berlin", "America/New_York", "Australia/Sydney", "Pacific/Auckland")
"""People keep local hours, whatever a logger's clock does. Saved models hold places in this list."""


_YEARS_OF_ZONES = np.array(["1900", "9000"], "datetime64[D]")
_ONE_DAY = np.timedelta64(1, "D")


class Cycle(IntEnum):
    """Ways to sort rows into cells that come round again. Saved models hold these numbers."""

    DAY = 0  # one cell, since all days are alike
    WEEKEND = 1
    WEEKDAY = 2
    MONTH = 3
    WEEK_OF_YEAR = 4
    DAY_OF_MONTH = 5
    DAYS_LEFT_IN_MONTH = 6
    WORKING_DAY_OF_MONTH = 7
    DATE = 8
    STEP = 9  # on any clock
    RUN = 10


_CELLS = {Cycle.WEEKEND: 2, Cycle.WEEKDAY: 7, Cycle.MONTH: 12, Cycle.WEEK_OF_YEAR: 53, Cycle.DATE: 12 * 31}
_CELLS |= {Cycle.DAY_OF_MONTH: 31, Cycle.DAYS_LEFT_IN_MONTH: 31, Cycle.WORKING_DAY_OF_MONTH: 24}


class Moments(NamedTuple):
    """Some rows' places in time. `times` is None without dates."""

    run: np.ndarray
    step: np.ndarray
    times: np.ndarray | None


def moments_of(panel: Panel, rows: np.ndarray | slice = slice(None), ahead: int = 0) -> Moments:
    """Those of some rows, or of the steps that lie `ahead` of them."""
    run, step, days = panel.run[rows], panel.step[rows] + ahead, days_a_step(panel)
    if days is None or panel.times is None:
        return Moments(run, step, None)
    times = panel.times[rows]
    if panel.step_unit == "working day":
        times = np.busday_offset(times.astype("datetime64[D]"), ahead, roll="forward") if ahead else times
    elif days > 7 and _DAYS[panel.step_unit] > 7:
        times = times.astype("datetime64[M]") + np.timedelta64(round(ahead * days / _DAYS["month"]), "M")
    else:
        # A reading that comes a little early still belongs to its own slot.
        times = times + np.timedelta64(round((ahead + 0.25 * (days < 1)) * days * 86400e6), "us")
    return Moments(run, step, times)


class Division(NamedTuple):
    """A cycle, with each day divided into `parts`, on a clock that follows one of `SUMMER_TIMES`.

    For `STEP`, `parts` is the period, and for `RUN` the number of runs.
    """

    cycle: int
    parts: int = 1
    summer_time: int = 0


def cell_count(division: Division) -> int:
    return _CELLS.get(Cycle(division.cycle), 1) * division.parts


def cells_of(moments: Moments, division: Division) -> np.ndarray:
    """[row] each one's cell, or -1."""
    cycle, parts = Cycle(division.cycle), division.parts
    if cycle == Cycle.STEP:
        return moments.step % parts
    if cycle == Cycle.RUN or moments.times is None:
        return np.where((cycle == Cycle.RUN) & (moments.run < parts), moments.run, -1)
    times = moments.times + _summer_shift(moments.times, division.summer_time)
    day = times.astype("datetime64[D]")
    part = ((times - day) / _ONE_DAY * parts).astype(np.int64) if parts > 1 else 0
    # Dates are slow to take apart, and many rows share one.
    days, day_of = np.unique(day, return_inverse=True)
    month, weekday = days.astype("datetime64[M]"), (days.astype(np.int64) + 3) % 7
    first, month_of_year = month.astype("datetime64[D]"), month.astype(np.int64) % 12
    cell = {
        Cycle.DAY: lambda: 0 * weekday,
        Cycle.WEEKEND: lambda: weekday >= 5,
        Cycle.WEEKDAY: lambda: weekday,
        Cycle.MONTH: lambda: month_of_year,
        Cycle.WEEK_OF_YEAR: lambda: (days - days.astype("datetime64[Y]")).astype(np.int64) // 7,
        Cycle.DAY_OF_MONTH: lambda: days - first,
        Cycle.DAYS_LEFT_IN_MONTH: lambda: to_month_end(month) - days,
        Cycle.WORKING_DAY_OF_MONTH: lambda: np.busday_count(first, days + _ONE_DAY) * (weekday < 5),
        Cycle.DATE: lambda: 31 * month_of_year + (days - first).astype(np.int64),
    }[cycle]()
    return cell.astype(np.int64)[day_of] * parts + part


def to_month_end(months: np.ndarray) -> np.ndarray:
    """Return the last day of each `datetime64[M]` value, as `datetime64[D]`."""
    return (months + np.timedelta64(1, "M")).astype("datetime64[D]") - _ONE_DAY


def _summer_shift(times: np.ndarray, summer_time: int) -> np.ndarray:
    if (zone := SUMMER_TIMES[summer_time]) is None:
        return np.zeros(1, "timedelta64[h]")
    days, day_of = np.unique(times.astype("datetime64[D]").clip(*_YEARS_OF_ZONES), return_inverse=True)
    noon = time(12, tzinfo=ZoneInfo(zone))
    return np.array([datetime.combine(day, noon).dst() for day in days.tolist()], "timedelta64[m]")[day_of]


def calendar_divisions(panel: Panel) -> list[Division]:
    """Those that a dated clock with this step can show."""
    if (days := days_a_step(panel)) is None or panel.times is None:
        return []
    cycles = [Cycle.MONTH]
    if days < _DAYS["month"] / 1.5:
        cycles += [Cycle.WEEK_OF_YEAR, Cycle.DAY_OF_MONTH, Cycle.DAYS_LEFT_IN_MONTH]
    if days < 7:
        cycles += [Cycle.WEEKDAY, Cycle.WORKING_DAY_OF_MONTH, Cycle.DATE]
    divisions = [Division(cycle) for cycle in cycles]
    if days < 1:
        finest, sample = round(1 / max(days, _DAYS["minute"])), panel.times[:: 1 + len(panel.times) // 500]
        clocks = [0] + [at for at in range(len(SUMMER_TIMES)) if np.ptp(_summer_shift(sample, at))]
        for parts in sorted({finest, min(finest, 96), min(finest, 24)}):
            divisions.append(Division(Cycle.MONTH, parts))
            divisions += [
                Division(cycle, parts, at) for cycle in (Cycle.DAY, Cycle.WEEKEND, Cycle.WEEKDAY) for at in clocks
            ]
    return divisions


def calendar_frequencies(panel: Panel) -> list[float]:
    """Cycles per step of the year, the month, the week, the day and the hour."""
    days = days_a_step(panel)
    if days is None and panel.step_unit in _DAYS:
        days = panel.step_size * _DAYS[panel.step_unit]
    return [days / _DAYS[unit] for unit in ("year", "month", "week", "day", "hour")] if days else []


def days_a_step(panel: Panel) -> float | None:
    """The mean length of a step; None unless the clock is dated."""
    if panel.times is None or panel.times.dtype.kind != "M" or panel.step_unit not in _DAYS:
        return None
    return panel.step_size * _DAYS[panel.step_unit]


def steps_to(panel: Panel, runs: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The step at which each of `times` would lie in the corresponding one of the panel's `runs`."""
    assert panel.times is not None
    # From the nearest row, since a logger that drifts or restarts keeps no exact beat.
    ends = np.append(panel.run_starts, len(panel.run))
    near = [
        ends[r] + np.abs(panel.times[ends[r] : ends[r + 1]] - at).argmin() for r, at in zip(runs, times, strict=True)
    ]
    since = panel.times[near]
    if panel.step_unit == "working day":
        return panel.step[near] + np.busday_count(since.astype("datetime64[D]"), times.astype("datetime64[D]"))
    days = days_a_step(panel)
    steps = (times - since) / _ONE_DAY / days if days else (times - since) / _numeric_step(panel)
    return panel.step[near] + np.rint(steps).astype(np.int64)


def _numeric_step(panel: Panel) -> float:
    """In the clock's own numbers, which may be years where the step is a month."""
    assert panel.times is not None
    return float(np.diff(panel.times)[panel.history[1:] > 0].mean())
