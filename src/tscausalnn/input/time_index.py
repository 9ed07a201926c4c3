"""Inference of the columns that form the time index, and of its direction."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from tscausalnn.input import date_fields, hints
from tscausalnn.input.date_fields import Fields, find_fields, join_fields, join_time_fields
from tscausalnn.input.dates import contains_durations, contains_times, parse_times, sample_cells
from tscausalnn.input.keywords import ROW_ORDER
from tscausalnn.input.labels import find_key_columns
from tscausalnn.input.spacing import SECONDS, UNITS, estimate_step, is_regular
from tscausalnn.input.table import UNNAMED_INDEX, Table, combine, first_rows, normalize_name
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted

# The maxima at which a calendar field wraps around without starting a new run.
_WRAP_VALUES = {"quarter": (4,), "month": (11, 12), "week": (52, 53), "day": (4, 5, 6, 7, 30, 31, 365, 366)}
_WRAP_VALUES |= {"doy": (365, 366), "hour": (23, 24), "minute": (59,), "second": (59,)}
_MIN_RAMP_LENGTH = 8
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class TimeIndex:
    """One time per row: datetime64, or floats in `unit`. `is_certain` is False if the floats may decrease with time."""

    columns: tuple[str, ...]
    values: np.ndarray
    unit: str = "step"
    is_certain: bool = True

    @property
    def title(self) -> str:
        return listed(self.columns)

    @property
    def is_dated(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def is_calendar(self) -> bool:
        """Whether an equal value in another table is the same instant."""
        return self.is_dated or (self.unit == "year" and _are_years(self.values))

    @property
    def number_unit(self) -> str:
        return "second" if self.is_dated else self.unit

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values as floats in `number_unit`."""
        return (self.values - np.datetime64(0, "s")) / np.timedelta64(1, "s") if self.is_dated else self.values

    @cached_property
    def codes(self) -> np.ndarray:
        """The values numbered in order of first appearance. None may be missing."""
        if not self.is_dated:
            return pd.factorize(self.values)[0]
        # Multiples of a large step collide in pandas' hash table, but are dense once divided by it.
        ticks = self.values.view(np.int64)
        step = max(np.gcd.reduce(np.r_[ticks[:5000], ticks[::997]] - ticks[0]), 1)
        return combine(steps if ((steps := ticks // step) * step + ticks[0] % step == ticks).all() else ticks)

    @cached_property
    def distinct(self) -> "TimeIndex":
        """The sorted distinct values."""
        is_increasing = (self.values[1:] > self.values[:-1]).all()
        return replace(self, values=self.values if is_increasing else np.sort(self.values[first_rows(self.codes)]))


def find_time_index(
    table: Table, run: np.ndarray, time: str | None, named: Collection[str], day_first: bool | None, notes: list[str]
) -> TimeIndex | None:
    """Return the column `time`, or else the first of: dates, calendar fields, and numbers that count time.

    The `named` columns are variables. They also serve as the index only if that reorders no row.
    """
    columns = {name: _unpack_dates(name, values, name == time) for name, values in table.columns.items()}
    dated = _rank_dated_columns(columns)
    fields = find_fields({name: values for name, values in columns.items() if name not in named})
    if time in dated or (time is None and dated):
        return _build_dated_index(time or dated[0], columns, dated, fields, day_first, notes)
    if time is None or time in (name for name, _ in fields.values()):
        if joined := join_fields(fields):
            return TimeIndex(*joined)
        if index := _join_days_and_hours(fields):
            return index
    if time is not None:
        if columns[time].dtype.kind not in "fiu":
            raise InputError(f"Column {quoted(time)} has no times, but {quoted(columns[time][0])}; set `date_format`.")
        return replace(build_numeric_index(time, columns[time], notes), is_certain=True)

    longest = _find_longest_run(run)
    numeric = {name: values[longest] for name, values in columns.items() if values.dtype.kind in "fiu"}
    names = [key for key, it in numeric.items() if (_is_ramp(it) if key in named else _is_time(key, table, run, it))]
    names = names or [name for name in numeric if name not in named and _is_thinned(name, table, numeric[name])]
    if not names:
        _check_unparsed_dates(columns)
        return None

    def rank(name: str) -> tuple[bool, int, bool, bool, str]:
        is_fallback = name in named or name in table.index or name == UNNAMED_INDEX
        return is_fallback, -_score_name(name), name not in hints.WITHIN_DAY, name not in hints.OCCASION, name

    return build_numeric_index(best := min(names, key=rank), columns[best], notes)


def build_numeric_index(name: str, values: np.ndarray, notes: list[str]) -> TimeIndex:
    """Index by numbers, converted to dates if they are Unix times, spreadsheet serials or months in decimal years."""
    if not np.isfinite(values).any() or np.isinf(values).any():
        raise InputError(f"The time column {quoted(name)} is empty or infinite; name another with `time`.")
    values = values.astype(float)
    key = normalize_name(name)
    words = [word for word in key.split("_") if word not in ("bp", "b2k", "ago")]
    unit = UNITS.get(words[-1], "year" if "year" in words else None) if words and len(key) > 1 else None
    if name in hints.BACKWARDS:
        return TimeIndex((name,), values, unit or "step")
    seconds = date_fields.parse_packed_times(values) if date_fields.is_time_of_day(values) else None
    if seconds is not None and not np.isnan(seconds).any() and _has_carry(values, seconds):
        notes.append(f"Read {quoted(name)} as times of day without colons.")
        return TimeIndex((name,), np.unwrap(seconds, period=SECONDS["day"]), "second")
    if ticks := _infer_unix_ticks(values):
        notes.append(f"Read {quoted(name)} as Unix time.")
        return TimeIndex((name,), np.round(values * (1e6 / ticks)).astype("datetime64[us]"))
    if key in ("date", "datum", "datetime", "date_time") and 1e4 < np.nanmin(values) <= np.nanmax(values) < 8e4:
        notes.append(f"Read {quoted(name)} as a spreadsheet's serial dates.")
        return TimeIndex((name,), np.datetime64("1899-12-30", "us") + np.round(values * 86400).astype("timedelta64[s]"))
    are_years = _are_years(values) and name not in hints.NUMBERING and name not in hints.AGE
    if unit in (None, "year") and are_years and (unit or np.nanmax(values % 1) > 0 or "date" in key or key == "0"):
        if abs(12 * estimate_step(np.diff(np.unique(values))) - 1) < 0.05:
            return TimeIndex((name,), convert_decimal_years(values))
        unit = "year"
    return TimeIndex((name,), values, unit or "step", name in hints.TIME or (are_years and unit == "year"))


def _has_carry(values: np.ndarray, seconds: np.ndarray) -> bool:
    """Return whether the steps are more uniform as packed times than as plain numbers, as from 0959 to 1000."""
    return len(np.unique(np.diff(seconds) % SECONDS["day"])) < len(np.unique(np.diff(values)))


def convert_decimal_years(years: np.ndarray) -> np.ndarray:
    """Return the first day of the month of each decimal year, which may have been rounded down."""
    return np.floor(12 * (years - 1970) + 0.25).astype("datetime64[M]").astype("datetime64[s]")


def orient_index(index: TimeIndex, sign: str, notes: list[str]) -> TimeIndex:
    """Negate an index that decreases with time, according to its name or to the user's `sign`."""
    name = index.columns[0]
    if index.is_dated and sign == "-":
        raise InputError(f"{index.title} has dates, which increase with time; set `time` to {quoted(name)}.")
    if sign == "-" or (not sign and not index.is_dated and name in hints.BACKWARDS and np.nanmax(index.values) > 0):
        notes.append(f"{index.title} decreases with time, so the time index is its negative.")
        return replace(index, values=0 - index.values, is_certain=True)
    return index


def check_direction(index: TimeIndex, run: np.ndarray) -> None:
    """Raise if the direction is ambiguous: a countdown or newest-first rows, a person's age or a fossil's."""
    if index.is_certain:
        return
    name = index.columns[0]
    steps = np.diff(index.values)[np.diff(run) == 0]
    if (is_decreasing := np.count_nonzero(steps < 0) > 0.9 * len(steps)) or name in hints.AGE or name in hints.DEPTH:
        raise InputError(
            f"{index.title} could increase or decrease with time; set `time` to {quoted(name)} if the "
            f"{'newest' if is_decreasing else 'oldest'} row comes first, or to {quoted('-' + name)} if "
            f"{'it counts down' if is_decreasing else 'it counts back from the present'}."
        )


def find_redundant_times(table: Table, index: TimeIndex, run: np.ndarray) -> list[str]:
    """Return the columns that only repeat the time: dates, row numbers, date fields, or the index in other units."""
    longest = np.arange(len(run))[_find_longest_run(run)]
    rows = longest[np.unique(np.linspace(0, len(longest) - 1, _SAMPLE_ROWS).astype(int))]
    sample = replace(index, values=index.values[rows])
    step = estimate_step(np.diff(replace(index, values=index.values[longest[:5000]]).distinct.numbers))
    # The time since the start, since New Year and since midnight.
    starts = [sample.values.astype(f"datetime64[{unit}]") for unit in "YD"] if index.is_dated else []
    scales = [sample.numbers, *((sample.values - start) / np.timedelta64(1, "s") for start in starts)]
    scales = [scale - scale.mean() for scale in scales if len(np.unique(scale)) >= _MIN_RAMP_LENGTH]
    fields = find_fields({name: values[rows] for name, values in table.columns.items()})
    redundant = date_fields.find_redundant_fields(sample.values, fields) if index.is_dated else []
    with suppress(InputError):
        if not index.columns and (joined := join_fields(find_fields(table.columns))):
            redundant = list(joined[0])

    def is_redundant(name: str, values: np.ndarray) -> bool:
        if values.dtype.kind not in "fiu":
            return _is_dated(name, values)
        is_hinted = _score_name(name) > 0 or name in (name for name, _ in fields.values())
        centred = values[rows] - values[rows].mean()
        for scale in scales:
            slope = (centred @ scale) / (scale @ scale)
            if np.abs(centred - slope * scale).max() < step * (0.3 if is_hinted else 0.05) * abs(slope):
                return True
        if _is_ramp(values[longest[:_MIN_RAMP_LENGTH]]) and _is_ramp(values[longest]):
            return True
        if _unpack_dates(name, values[rows], False).dtype.kind == "M" or date_fields.is_time_of_day(values):
            return True
        if not (is_hinted and index.columns):
            return False
        # Such as the number of the day beside timestamps.
        is_counter = np.isin(np.diff(values[longest][np.argsort(index.values[longest], kind="stable")]), (0, 1)).all()
        return bool(is_counter or pd.Index(values[rows]).is_unique) and _is_time(name, table, run, values[longest])

    return [name for name, values in table.columns.items() if name in redundant or is_redundant(name, values)]


def is_duration(name: str, values: np.ndarray) -> bool:
    """Return whether unordered h:mm values without a time-like name are a measurement, such as lap times."""
    if name in hints.TIME or not _is_undated(values):
        return False
    sample = values[:100] if values.dtype.kind == "m" else np.array([str(cell).zfill(12) for cell in values[:100]])
    if normalize_name(name) in ("hour", "index") or not 0.25 < np.sum(sample[1:] < sample[:-1]) / len(sample) < 0.75:
        return False
    counts = pd.Series(values).value_counts()  # Each time of day occurs about once a day, in shuffled rows too.
    return not 2 <= counts.median() >= counts.max() / 1.5


def _find_longest_run(run: np.ndarray) -> np.ndarray | slice:
    return np.flatnonzero(run == np.bincount(run).argmax()) if run.any() else slice(None)


def _score_name(name: str) -> int:
    return 2 if name in hints.TIME or name in hints.BACKWARDS else int(name in hints.MAYBE_TIME)


def _unpack_dates(name: str, values: np.ndarray, is_time: bool) -> np.ndarray:
    """Convert numbers such as 20240131 to dates. Without a time-like name, they must be ordered, and many or daily."""
    if "week" in normalize_name(name) and (weeks := date_fields.parse_packed_weeks(values)) is not None:
        return weeks
    may_be_packed = values.dtype.kind in "fiu" and not values[0] < 150_000
    if not may_be_packed or (dates := date_fields.parse_packed_dates(values)) is None:
        return values
    is_time = is_time or (_score_name(name) > 0 and name not in hints.NUMBERING)
    intervals = np.abs(np.diff(pd.unique(dates[:100_000])))
    is_sequence = len(intervals) >= 12 or set(intervals) == {np.timedelta64(1, "D")}
    return dates if is_time or (is_sequence and _is_ordered(values.astype(float))) else values


def _is_ordered(values: np.ndarray) -> bool:
    counts = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    return bool(min(counts) <= 0.1 * max(counts))


def _is_dated(name: str, values: np.ndarray) -> bool:
    is_time = values.dtype.kind in "Mm" or (values.dtype.kind == "O" and contains_times(values))
    return is_time and not is_duration(name, values)


def _is_undated(values: np.ndarray) -> bool:
    return values.dtype.kind == "m" or (values.dtype.kind == "O" and contains_durations(values))


def _rank_dated_columns(columns: dict[str, np.ndarray]) -> list[str]:
    """Return the non-constant columns of dates or times of day, the likeliest time index first."""
    dated = {name: values for name, values in columns.items() if _is_dated(name, values)}
    ranks = {}
    for name, values in dated.items():
        level_count = len(pd.unique(values[:: len(values) // 5000 + 1]))
        if level_count > 1 or (not _is_undated(values) and len(dated) > 1):
            is_end = "end" in normalize_name(name).split("_")
            ranks[name] = _is_undated(values), name not in hints.TIME, -level_count, is_end, name
    return sorted(ranks, key=ranks.__getitem__)


def _build_dated_index(
    name: str,
    columns: dict[str, np.ndarray],
    dated: list[str],
    fields: Fields,
    day_first: bool | None,
    notes: list[str],
) -> TimeIndex:
    def parse(key: str) -> np.ndarray:
        return parse_times(key, columns[key], day_first, notes) if columns[key].dtype.kind == "O" else columns[key]

    times = parse(name)
    undated = [other for other in dated if _is_undated(columns[other])]
    if times.dtype.kind == "m":
        if dates := [other for other in dated if other not in undated]:
            return TimeIndex((dates[0], name), parse(dates[0]).astype("datetime64[D]") + times)
        if joined := join_fields({field: fields[field] for field in fields.keys() - {"hour", "minute", "second"}}):
            return TimeIndex((*joined[0], name), joined[1] + times)
        seconds = times / np.timedelta64(1, "s")
        steps = np.diff(seconds, prepend=seconds[0])
        if columns[name].dtype.kind == "O" and np.nanmax(seconds) <= SECONDS["day"] and (steps < 0).mean() < 0.1:
            seconds = seconds + SECONDS["day"] * np.cumsum(steps < -SECONDS["day"] / 2)  # Unwrap at midnight.
        return TimeIndex((name,), seconds, "second")
    for first, second in pairwise(columns):  # Of several pairs, such as UTC and local, a date's time follows it.
        if first == name and date_fields.is_time_of_day(columns[second]):
            fields = find_fields({second: columns[second]})
    if (undated or "hour" in fields) and not (times > times.astype("M8[D]")).any() and not pd.Index(times).is_unique:
        names, time_of_day = ((undated[0],), parse(undated[0])) if undated else join_time_fields(fields)
        return TimeIndex((name, *names), times + time_of_day)
    return TimeIndex((name,), times)


def _join_days_and_hours(fields: Fields) -> TimeIndex | None:
    """Return an index of numbered days, each with increasing hours."""
    days = fields.get("day") or fields.get("day_of_year")
    if days is None or "hour" not in fields or "month" in fields or len(days[1]) < 2:
        return None
    names, time_of_day = join_time_fields(fields)
    hours = 24 * days[1] + time_of_day / np.timedelta64(1, "h")
    is_index = np.mean(np.diff(days[1]) == 0) >= 0.5 and np.mean(np.diff(hours) > 0) > 0.9
    return TimeIndex((days[0], *names), hours, "hour") if is_index else None


def _check_unparsed_dates(columns: dict[str, np.ndarray]) -> None:
    """Raise for times in an unknown format, since their rows may not be consecutive steps."""
    for name, values in ((name, values) for name, values in columns.items() if values.dtype.kind == "O"):
        pattern = r"\d{4}" if name in hints.TIME or name in hints.OCCASION else r"(?=.*\d\d:\d\d).*(?:19|20)\d\d"
        is_label = name not in hints.TIME and 2 * len(pd.unique(values[:100])) <= len(values[:100])
        if not is_label and all(re.search(pattern, str(cell)) for cell in values[:3]):
            raise InputError(
                f"Cannot parse the times in column {quoted(name)}, such as {quoted(values[0])}; give their "
                f"`date_format`, or set `time` to {ROW_ORDER!r} if the rows are consecutive steps."
            )


def _is_time(name: str, table: Table, run: np.ndarray, values: np.ndarray) -> bool:
    """Return whether the numbers of one run behave as a time index. A weaker name needs stronger evidence."""
    score = max(_score_name(name), name in table.index)
    key = normalize_name(name)
    is_age = name in hints.AGE and len(values) > _MIN_RAMP_LENGTH
    if (is_age and abs(np.sign(np.diff(values)).mean()) == 1) or (not score and _is_ramp(values)):
        return True
    if not score and (values.dtype.kind == "f" or not _infer_unix_ticks(values[:1])):
        return False
    values = values[np.isfinite(values)].astype(float)
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < (3 if score else _MIN_RAMP_LENGTH):
        return False
    steps = np.diff(values)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    is_cyclic = distinct[-1] in _WRAP_VALUES.get(key.rstrip("s"), ()) and rises and falls and not run.any()
    if counts.max() > 1 and (name in hints.PERSON or is_cyclic):
        return False
    is_ordered = _is_ordered(values) or (falls <= 0.5 * rises and np.mean(values[1:][steps < 0] == distinct[0]) > 0.5)
    if score == 2 and (_infer_unix_ticks(values) or (is_ordered and (key != "t" or not falls))):
        return True
    if key == "0":  # The first column of an array has no informative name.
        return _is_ramp(values) or (not falls and _infer_unix_ticks(values) is not None)
    if not is_regular(np.diff(distinct), tolerance=0.1 if _are_years(values) else 0.02):
        return False
    if counts.max() == 1 or (is_ordered and (steps == 0).mean() < 0.05):
        return True
    # Doses and rounded measurements are evenly spaced too. A time that repeats does so once per label.
    if np.mean(counts == np.median(counts)) >= 0.8 and (np.median(counts) == 1 or not (rises and falls)):
        return True
    return bool(find_key_columns(table.without([name]), combine(run, pd.factorize(table.columns[name])[0])))


def _is_thinned(name: str, table: Table, values: np.ndarray) -> bool:
    """Return whether day or row numbers increase unevenly, which makes them an irregular index of last resort."""
    is_hinted = name in table.index or normalize_name(name) in ("unnamed_0", "step", *SECONDS)
    return values.dtype.kind in "iu" and is_hinted and len(values) > 2 and bool((values[1:] > values[:-1]).all())


def _is_ramp(values: np.ndarray) -> bool:
    """Return whether the values are an arithmetic sequence, except for a few gaps."""
    for sample in (values[:_MIN_RAMP_LENGTH], values):
        steps = np.diff(sample.astype(float))
        if len(sample) < _MIN_RAMP_LENGTH or not ((steps > 0).all() or (steps < 0).all()):
            return False
    is_unix = values.dtype.kind != "f" and _infer_unix_ticks(values)
    has_jitter = is_unix or (_are_years(values) and np.abs(steps).max() < 0.1)  # Decimal years are rounded.
    return is_regular(np.abs(steps), 0.1 if has_jitter else 2e-3, min_unit_share=0.9)


def _infer_unix_ticks(values: np.ndarray) -> float | None:
    """Return the ticks per second of Unix times from 1980 to 2100. Quantiles tolerate a few wrong values, such as 0."""
    sample = np.sort(sample_cells(values).astype(float))
    low, high = sample[[len(sample) // 20, -1 - len(sample) // 20]] if len(sample) else (0, 0)
    return next((ticks for ticks in (1, 1e3, 1e6, 1e9) if low >= 3.15e8 * ticks and high <= 4.1e9 * ticks), None)


def _are_years(values: np.ndarray) -> bool:
    return bool(np.nanmin(values) >= 1500 and np.nanmax(values) <= 2200)
