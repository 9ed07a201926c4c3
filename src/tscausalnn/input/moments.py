"""Conversion of a user's timestamp, such as the start of an incident, to a value or row of a panel's time index."""

from contextlib import suppress
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.input.dates import contains_times, parse_times
from tscausalnn.input.grid import reading
from tscausalnn.input.sources import parse_utc_offset
from tscausalnn.input.time_index import build_numeric_index, convert_decimal_years
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import quoted

_MAX_YEAR = 9999


def find_start_row(
    panel: Panel, timestamp: Any, keyword: str, day_first: bool | None, notes: list[str], offset: Any = None
) -> int:
    """Return the first row at or after `timestamp` in a panel whose times increase and have this UTC `offset`.

    An integer outside the range of the times, or for a panel without any, is a row index.
    """
    times = panel.times
    number = _parse_number(timestamp)
    if times is not None:
        time = on_clock(times, timestamp, keyword, day_first)
        if time is not None and offset and (number is not None or parse_utc_offset(timestamp) is not None):
            time += offset
        if time is not None and times[0] <= time <= times[-1]:
            return int(times.searchsorted(time))
    if number is not None and number.is_integer() and 0 <= number < len(panel.step):
        if times is not None:
            notes.append(f"No time is {number:.0f}, so `{keyword}` is that row, at {reading(times[int(number)])}.")
        return int(number)
    if times is None:
        expected = f"the table has no time index, so give a row from 0 to {len(panel.step) - 1}, or set `time`"
    else:
        expected = f"give a time from {reading(times[0])} to {reading(times[-1])}"
    raise InputError(f"Cannot use {quoted(timestamp)} for `{keyword}`; {expected}.")


def on_clock(times: np.ndarray, timestamp: Any, keyword: str, day_first: bool | None = None) -> Any:
    """Convert `timestamp` to the type of `times`, or return None if it is not a time."""
    time = _convert_to_date(timestamp, times, keyword, day_first) if times.dtype.kind == "M" else _to_elapsed(timestamp)
    return None if pd.isna(time) else time


def _parse_number(timestamp: Any) -> float | None:
    with suppress(ValueError, OverflowError):
        if isinstance(timestamp, Real | str) and not isinstance(timestamp, bool) and np.isfinite(float(timestamp)):
            return float(timestamp)
    return None


def _to_elapsed(timestamp: Any) -> float | None:
    """Convert for a numeric index. One that was parsed from times of day counts seconds."""
    if (number := _parse_number(timestamp)) is not None or not isinstance(timestamp, str):
        return number
    time = _parse_text(timestamp, "", None)
    return time / np.timedelta64(1, "s") if isinstance(time, np.timedelta64) else None


def _convert_to_date(timestamp: Any, times: np.ndarray, keyword: str, day_first: bool | None) -> Any:
    """Convert to UTC if zoned or Unix time. A small number is a year; a time of day is its last occurrence."""
    if isinstance(timestamp, date | np.datetime64 | pd.Period):
        return pd.Timestamp(timestamp.start_time if isinstance(timestamp, pd.Period) else timestamp).to_datetime64()
    if (number := _parse_number(timestamp)) is not None:
        if (index := build_numeric_index(keyword, np.array([number]), [])).is_dated:
            return index.values[0]
        return convert_decimal_years(np.array([number]))[0] if 0 < number <= _MAX_YEAR else None
    time = _parse_text(str(timestamp), keyword, day_first)
    if isinstance(time, np.timedelta64):
        time = times[-1].astype("datetime64[D]") + time
        return time if time <= times[-1] else time - np.timedelta64(1, "D")
    return time


def _parse_text(text: str, keyword: str, day_first: bool | None) -> Any:
    cells = np.array([text], dtype=object)
    return parse_times(keyword, cells, day_first, [])[0] if contains_times(cells) else None
