"""The step of a time index, and the number of steps between its values."""

import numpy as np
import pandas as pd

_YEAR = 365.2425 * 86400
SECONDS = {"year": _YEAR, "quarter": _YEAR / 4, "month": _YEAR / 12, "week": 7 * 86400.0, "day": 86400.0}
SECONDS |= {"hour": 3600.0, "minute": 60.0, "second": 1.0, "millisecond": 1e-3, "microsecond": 1e-6}
UNITS = {name + plural: name for name in SECONDS for plural in ("", "s")}
UNITS |= {"y": "year", "yr": "year", "jahr": "year", "q": "quarter", "mo": "month", "w": "week", "d": "day"}
UNITS |= {"h": "hour", "hr": "hour", "min": "minute", "s": "second", "sec": "second", "ms": "millisecond"}
UNITS |= {"us": "microsecond"}

MAX_SHORT_GAP = 10  # Up to this many skipped steps become rows of NaN. After more, the index may resume at any phase.
JITTER = 0.2  # The relative tolerance of an interval. It covers months, and days with a daylight-saving transition.
MIN_UNIT_SHARE = 0.4  # Of the intervals of a regular index that are one step long.

# Zones with the same transition instants differ by a constant, so one represents them all.
_ZONES = ["Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York"]
_ZONES += ["Australia/Sydney", "Pacific/Auckland"]


def compute_intervals(times: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Return the intervals between the sorted times of each run, in seconds for dates."""
    order = np.lexsort((times, run))
    intervals = np.diff(times[order])[np.diff(run[order]) == 0]
    return intervals / np.timedelta64(1, "s") if times.dtype.kind == "M" else intervals


def estimate_step(intervals: np.ndarray) -> float:
    """Return the typical length of one step, or 0 if no interval is positive. Some intervals span several steps."""
    if not len(intervals := intervals[intervals > 0]):
        return 0.0
    quartile = np.quantile(intervals, 0.25, method="lower")
    return float(intervals[(intervals > 0.7 * quartile) & (intervals < 1.5 * quartile)].mean())


def count_steps(intervals: np.ndarray, step: float, tolerance: float = JITTER) -> tuple[np.ndarray, np.ndarray]:
    """Return the rounded number of steps in each interval, and whether the interval is off the grid."""
    ratio = np.minimum(intervals / (step or 1), 2.0**40)
    counts = np.rint(ratio)
    is_off_grid = (counts == 0) | ((np.abs(ratio - counts) > tolerance) & (counts <= MAX_SHORT_GAP + 1))
    return counts.astype(np.int64), is_off_grid


def count_irregular(times: np.ndarray, run: np.ndarray) -> int:
    """Return the number of intervals within runs that are zero or off the grid."""
    return int(count_steps(intervals := compute_intervals(times, run), estimate_step(intervals))[1].sum())


def is_regular(intervals: np.ndarray, tolerance: float, min_unit_share: float = MIN_UNIT_SHARE) -> bool:
    """Return whether all intervals are whole steps, and enough of them are one step."""
    counts, is_off_grid = count_steps(intervals, estimate_step(intervals), tolerance)
    return not is_off_grid.any() and np.mean(counts == 1) >= min_unit_share


def is_uniform(times: np.ndarray, run: np.ndarray) -> bool:
    """Return whether the runs are sorted and all their intervals equal. This common case needs no further work."""
    intervals = np.diff(times.view(np.int64) if times.dtype.kind == "M" else times)
    intervals = intervals[run[1:] == run[:-1]] if run.any() else intervals
    return bool(len(intervals) and 0 < intervals.min() == intervals.max() and (run[1:] >= run[:-1]).all())


def describe_step(step: float, unit: str, is_variable: bool) -> tuple[float, str]:
    """Convert `step` from `unit` to its most natural unit: 300 seconds are (5, "minute")."""
    if unit == "step":
        return float(f"{step:.4g}"), unit
    seconds = step * SECONDS[unit]
    for name, size in SECONDS.items():
        count = round(seconds / size)
        # Months differ in length, so an exact 30 days is not a month.
        is_approximate = is_variable or (size > SECONDS["week"] and count * size > 360 * 86400)
        tolerance = (0.03 if size > SECONDS["week"] else 0.01) if is_approximate else 1e-4
        if name != "quarter" and count >= 1 and abs(seconds / size - count) <= tolerance * min(count, 3):
            return float(count), name
    name = next((name for name, size in SECONDS.items() if size <= min(seconds, SECONDS["day"])), "microsecond")
    return float(f"{seconds / SECONDS[name]:.4g}"), name


def count_business_days(times: np.ndarray, run: np.ndarray) -> np.ndarray | None:
    """Return the business-day number of each sorted daily time, or None if the weekends have rows too."""
    # Counting from the first time's hour prevents daylight saving from moving a time across midnight.
    days = times[0].astype("datetime64[D]") + np.rint((times - times[0]) / np.timedelta64(1, "D")).astype("m8[D]")
    weekmask = np.bincount((days.astype(np.int64) + 3) % 7, minlength=7) > 0  # Monday first.
    weekend_count = ((np.diff(days).astype(np.int64) > 1) & (np.diff(run) == 0)).sum()
    if weekmask.all() or weekmask.sum() < 5 or not weekmask[1:4].all() or weekend_count < 2:
        return None
    return np.busday_count(days[0], days, weekmask=weekmask.tolist())


def remove_leap_days(ends: np.ndarray, intervals: np.ndarray, step: float) -> np.ndarray | None:
    """Return the intervals in a 365-day calendar, or None unless 29 February is the only gap."""
    is_gap = intervals > (1 + JITTER) * step
    if not is_gap.any() or step > SECONDS["day"] or (np.abs(intervals[is_gap] - step - SECONDS["day"]) > 1).any():
        return None
    after = pd.DatetimeIndex(ends[is_gap])
    return intervals - SECONDS["day"] * is_gap if (after.is_leap_year & (after.day_of_year == 61)).all() else None


def remove_daylight_saving(times: np.ndarray, run: np.ndarray) -> np.ndarray | None:
    """Return local times as standard time, or None unless they skip or repeat the hours that some zone does."""
    if times.dtype.kind != "M" or is_uniform(times, run):
        return None
    step = estimate_step(intervals := compute_intervals(times, run))
    is_transition = (intervals == 0) | (np.abs(np.abs(intervals - step) - 3600) < JITTER * min(step, 3600))
    if not 0 < step <= SECONDS["day"] / 2 or not is_transition.any():
        return None
    # The earlier of two equal times is summer time.
    is_summer = ~pd.DataFrame({"run": run, "time": times}).duplicated(keep="first" if times[0] <= times[-1] else "last")
    best, min_count = None, (np.abs(intervals / step - 1) > 0.05).sum()
    for zone in _ZONES:
        local = pd.DatetimeIndex(times).tz_localize(zone, ambiguous=is_summer.to_numpy(), nonexistent="NaT")
        utc = local.tz_convert(None).to_numpy()
        if not local.hasnans and (count := (np.abs(compute_intervals(utc, run) / step - 1) > 0.05).sum()) < min_count:
            best, min_count = utc + (times - utc).min(), count
    return best
