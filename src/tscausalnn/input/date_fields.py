"""Dates written as numbers: in separate columns such as year, month and day, or packed as in 20240131."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.dates import MONTHS, expand_years
from tscausalnn.input.spacing import SECONDS
from tscausalnn.input.table import PREVIEW_ROWS, format_row, is_numeric, normalize_name
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed

# Each field's column names, minimum and maximum.
_FIELDS = {
    "year": (("year", "yr", "yyyy", "yy", "jahr", "iso_year"), 0, 9999),
    "quarter": (("quarter", "qtr"), 1, 4),
    "month": (("month", "mon", "mo", "mm", "monat"), 1, 12),
    "week": (("week", "wk", "ww", "woche", "kw", "iso_week", "epiweek"), 1, 53),
    "day_of_year": (("doy", "day_of_year", "dayofyear", "yday", "jday", "julian_day"), 1, 366),
    "day": (("day", "dy", "dd", "tag"), 1, 31),
    "hour": (("hour", "hr", "hh", "stunde", "hhmm", "time"), 0, 24),
    "minute": (("minute", "min", "mn"), 0, 59),
    "second": (("second", "sec", "ss"), 0, 59),
}
_FIELD_BY_NAME = {name: field for field, (names, _, _) in _FIELDS.items() for name in names}
_TIME_FIELDS = ("hour", "minute", "second")
_CHAINS = (("month", "day", *_TIME_FIELDS), ("day_of_year", *_TIME_FIELDS), ("week",), ("quarter",))
_INITIALS = "djfmamjjasondj"
# Labels that imply their field. A season such as DJF maps to its middle month.
_LABELS = {word: ("month", k) for k, month in enumerate(MONTHS, 1) for word in (month, _INITIALS[k - 1 : k + 2])}
_LABELS |= {
    f"{field[0]}{k:0{width}}": (field, k)
    for field in ("quarter", "month", "week")
    for k in range(1, _FIELDS[field][2] + 1)
    for width in (1, 2)
}

Fields = dict[str, tuple[str, np.ndarray]]
"""For each calendar field, the name and the values of its column."""


def find_fields(columns: dict[str, np.ndarray]) -> Fields:
    """Return the columns whose name, or position in a table without a header, and values match a calendar field."""
    fields: Fields = {}
    by_position = _find_unnamed_fields(columns)
    # An explicit name takes precedence over values alone, and over "mm", which is a month, a minute and a unit.
    explicit = _FIELD_BY_NAME.keys() - {"mm"}
    for name in sorted(columns, key=lambda name: (normalize_name(name) not in explicit, name)):
        column = columns[name]
        key = normalize_name(name)
        field = by_position.get(name) or _FIELD_BY_NAME.get(key)
        if key in ("mm", "mm_2") and ((name == "mm" and "MM" in columns) or _has_cycle(column, 60)):
            field = "minute"
        elif field is None and column.dtype.kind == "O" and name in hints.PART_OF_YEAR:
            field = _LABELS.get(str(column[0]).strip().lower()[:3], (None,))[0]
        elif field is None and is_time_of_day(column):
            field = "hour"
        if field and (match := _parse_field(field, column)):
            fields.setdefault(match[0], (name, match[1]))
    return fields


def _parse_field(field: str, column: np.ndarray) -> tuple[str, np.ndarray] | None:
    """Return the field, which the values may refine, and the values as floats; None if they are out of its range."""
    if column.dtype.kind in "Mm" or (field == "hour" and column.dtype.kind == "O"):
        return None
    if is_numeric(column):
        values = column.astype(float)
    else:
        codes, labels = pd.factorize(column)
        values = np.r_[[_LABELS.get(str(label).strip().lower()[:3], (0, np.nan))[1] for label in labels], np.nan][codes]
    if field == "hour" and (seconds := parse_packed_times(values)) is not None:
        values = seconds / 3600
    if 2 * len(observed := values[~np.isnan(values)]) <= len(values):
        return None
    field = "day_of_year" if field == "day" and observed.max() > 31 else field
    is_in_range = _FIELDS[field][1] <= observed.min() and observed.max() <= _FIELDS[field][2]
    return (field, values) if is_in_range and (field == "hour" or not (observed % 1).any()) else None


def is_time_of_day(values: np.ndarray) -> bool:
    """Return whether the first values advance regularly as hhmm or hhmmss times."""
    return (seconds := parse_packed_times(values[:PREVIEW_ROWS])) is not None and _has_cycle(seconds, 86400)


def parse_packed_times(values: np.ndarray) -> np.ndarray | None:
    """Return the seconds since midnight of times such as 1830 or 183000, or None if they are invalid or all hours."""
    if values.dtype.kind not in "fiu" or not 100 <= (maximum := np.fmax.reduce(values)) <= 240000:
        return None
    hours, remainder = np.divmod(values * (100.0 if maximum <= 2400 else 1.0), 10000)
    minutes, seconds = np.divmod(remainder, 100)
    is_invalid = (values < 0) | (values % 1 > 0) | (minutes >= 60) | (seconds >= 60)
    return None if is_invalid.any() else 3600 * hours + 60 * minutes + seconds


def _has_cycle(values: np.ndarray, period: int) -> bool:
    """Return whether the first values advance, modulo `period`, by one step that divides it. Months do not count."""
    if not is_numeric(values) or 1 <= (head := values[:PREVIEW_ROWS].astype(float)).min() <= head.max() <= 12:
        return False
    steps, counts = np.unique((steps := np.diff(head) % period)[steps > 0], return_counts=True)
    if counts.sum() < 8 or counts.max() < 0.85 * counts.sum():
        return False
    return bool(period % min(steps[counts.argmax()], period - steps[counts.argmax()]) == 0)


def _find_unnamed_fields(columns: dict[str, np.ndarray]) -> dict[str, str]:
    """Return the fields of numbered columns: a year that repeats, and the chain after it with the most equal steps."""
    heads = {name: columns[name][:5000] for name in map(str, range(10)) if name in columns}
    years = (k for k in "012" if k in heads and is_numeric(heads[k]) and 1500 <= heads[k][0] <= 2200)
    if (year := next(years, None)) is None or len(heads[year]) < max(13, 2 * len(np.unique(heads[year]))):
        return {}
    candidates = []
    for chain in (*_CHAINS[:1], ("day_of_year", *_CHAINS[0]), *_CHAINS[:0:-1]):
        fields: Fields = {}
        for index, field in enumerate(("year", *chain), int(year)):
            if not (match := str(index) in heads and _parse_field(field, heads[str(index)])) or match[0] != field:
                break
            fields[field] = str(index), match[1]
            with suppress(InputError):
                steps = np.abs(np.diff(joined[1]).astype(float)) if (joined := join_fields(fields)) else np.zeros(1)
                if (step := np.median(steps)) > 0:
                    candidates.append((np.mean(np.abs(steps - step) < 0.15 * step), dict(fields)))
    share, fields = max(candidates, key=lambda candidate: candidate[0], default=(0, {}))
    return {name: field for field, (name, _) in fields.items()} if share > 0.6 else {}


def join_fields(fields: Fields) -> tuple[tuple[str, ...], np.ndarray] | None:
    """Combine the year with the finest unbroken chain of fields. Return the column names and the dates."""
    prefixes = [chain[:length] for chain in _CHAINS for length in range(1, len(chain) + 1)]
    prefixes = [prefix for prefix in prefixes if {"year", *prefix} <= set(fields)]
    if not prefixes:
        return None
    chain = ("year", *min(prefixes, key=lambda prefix: SECONDS.get(prefix[-1], SECONDS["day"])))
    names = tuple(fields[field][0] for field in chain)
    parts = {field: fields[field][1] for field in chain}
    if np.nanmax(year := parts["year"]) < 100 and np.nanmin(year) != 1:  # Simulations count their years from 1.
        parts["year"] = expand_years(year)
    if "week" in parts:
        return names, _compute_week_starts(parts["year"], parts["week"])
    dates, is_invalid = _compute_dates(parts)
    if (
        "day" in parts and fields.get("day_of_year", " ")[0].isdigit()
    ):  # Without a header, no name marks it as redundant.
        names += fields["day_of_year"][:1]
    for row in np.flatnonzero(is_invalid):
        raise InputError(f"{listed(names)} give a day that does not exist in {format_row(row)}; correct that row.")
    return names, dates


def join_time_fields(fields: Fields) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the names of the hour, minute and second columns, and the time since midnight."""
    present = [field for field in _TIME_FIELDS if field in fields]
    return tuple(fields[item][0] for item in present), _compute_time_of_day({item: fields[item][1] for item in present})


def parse_packed_dates(values: np.ndarray) -> np.ndarray | None:
    """Parse dates written as one number, from 202401 to 20240131120000."""
    for sample in (values[:100], values):
        low, high = np.fmin.reduce(sample).astype(float), np.fmax.reduce(sample).astype(float)
        field_count = next((n for n in range(1, 6) if 1500 * 100**n <= low and high <= 2200 * 100**n), None)
        if field_count is None or (sample % 1 > 0).any():
            return None
        parts = {"year": np.where(np.isnan(sample), low, sample).astype(np.int64)}
        for field in reversed(_CHAINS[0][:field_count]):
            parts["year"], parts[field] = np.divmod(parts["year"], 100)
            if parts[field].min() < _FIELDS[field][1] or parts[field].max() > _FIELDS[field][2]:
                return None
    dates, is_invalid = _compute_dates(parts)
    return None if is_invalid.any() else np.where(np.isnan(values), np.datetime64("NaT", "s"), dates)


def parse_packed_weeks(values: np.ndarray) -> np.ndarray | None:
    """Parse weeks written as 202405 or 2024-05."""
    if not re.fullmatch(r"(?:19|20)\d\d-?\d\d(?:\.0)?", str(values[0])):
        return None
    numbers = pd.to_numeric(pd.Series(values).astype(str).str.replace("-", ""), "coerce").to_numpy(float)
    year, week = np.divmod(numbers, 100)
    return _compute_week_starts(year, week) if ((week >= 1) & (week <= 53) & (year < 2100)).all() else None


def find_redundant_fields(times: np.ndarray, fields: Fields) -> list[str]:
    """Return the columns that repeat a field of `times`, in any time zone."""
    dates = pd.DatetimeIndex(times)
    redundant = []
    for field, (name, values) in fields.items():
        expected = dates.isocalendar().week.to_numpy(float) if field == "week" else getattr(dates, field).to_numpy()
        offset = (values - expected) % 24
        if np.mean(offset == 0) > 0.9 or (field == "hour" and len(pd.unique(offset)) <= 2 < dates.hour.nunique()):
            redundant.append(name)
    return redundant


def _compute_dates(parts: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the dates, and where the day exceeds the length of its month."""
    one = np.ones(1, dtype=np.int64)
    month = parts.get("month", 3 * parts.get("quarter", one) - 2)
    months = np.datetime64("1970-01") + (12 * (parts["year"] - 1970) + month - 1).astype("timedelta64[M]")
    days = months.astype("datetime64[D]") + (parts.get("day", parts.get("day_of_year", one)) - 1).astype("m8[D]")
    is_invalid = np.zeros(len(days), dtype=bool)
    late = np.flatnonzero(parts.get("day", one) > 28)
    is_invalid[late] = days[late].astype("datetime64[M]") > months[late]
    return days + _compute_time_of_day(parts), is_invalid


def _compute_time_of_day(parts: dict[str, np.ndarray]) -> np.ndarray:
    return np.rint(sum(parts.get(field, np.zeros(1)) * SECONDS[field] for field in _TIME_FIELDS)).astype("m8[s]")


def _compute_week_starts(year: np.ndarray, week: np.ndarray) -> np.ndarray:
    """Return the Mondays of ISO weeks. Other weeks, such as epidemiological ones, count on from the first year."""

    def find_first_monday(year: np.ndarray) -> np.ndarray:
        fourth = _compute_dates({"year": year, "day": np.full(1, 4)})[0].astype("datetime64[D]")
        return np.busday_offset(fourth, 0, "backward", "Mon")

    mondays = find_first_monday(year) + (7 * (week - 1)).astype("timedelta64[D]")
    if (mondays >= find_first_monday(year + 1)).any():
        first = np.nanmin(year, keepdims=True)
        weeks = 52 * (year - first) + np.searchsorted(np.unique(year[week == 53]), year) + week - 1
        mondays = find_first_monday(first) + (7 * weeks).astype("timedelta64[D]")
    return mondays.astype("datetime64[s]")
