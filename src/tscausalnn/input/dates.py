"""Parsing of dates and times of day written as text."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from tscausalnn.input.table import Table, find_column, format_row, named_column
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_HOURS = r"\d{1,3}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
_DOTTED_HOURS = r"(?:[01]?\d|2[0-4])\.[0-5]\d(?:\.[0-5]\d)?"
_ZONE_NAME = r"(?-i:[A-Z]{2,4}T|MES?Z|MSK)"
_ZONE = rf"(?: ?(?:z|utc|gmt))?(?: ?[+-]\d\d?(?::?\d\d)?)?(?: (?:utc|{_ZONE_NAME}))?"
_TIME = rf"(?:(?:t|,? +)(?:{_HOURS}|{_DOTTED_HOURS}|\d\d){_ZONE})?"
_SUMMER_ZONE = re.compile(r"[A-Z]+DT|[CEW]EST|BST|MESZ")
_TIME_OF_DAY = re.compile(rf"{_HOURS}(?: (?:utc|{_ZONE_NAME}))?", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d),?{_TIME}", re.IGNORECASE)
_UNAMBIGUOUS = re.compile(
    rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}|\d{{8}}t\d{{4,6}}z?|\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}"
    rf"|\d{{4}}[-: ]?(?:q[1-4]|m\d\d?|w\d\d?(?:-[1-7])?)|q[1-4][- ]?\d{{4}}"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?[-/. ]*{_MONTH}|{_MONTH}(?: \d\d?,?)?)[-/ ]*(?:\d{{4}}|\d\d){_TIME}"
    rf"|\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?{_TIME})?",
    re.IGNORECASE,
)
# Formats that a general parser would misread or reject.
_SPECIAL_FORMATS = ("%b-%y", "%b %y", "%d-%b-%y", "%YM%m", "%Y-M%m", "%Y M%m")


def looks_like_time(text: str) -> bool:
    """Return whether a cell matches a date, a time of day, or an interval between two."""
    text = text.partition(" - ")[0]
    return bool(_UNAMBIGUOUS.fullmatch(text) or _YEAR_LAST.fullmatch(text) or _TIME_OF_DAY.fullmatch(text))


def sample_cells(cells: np.ndarray) -> np.ndarray:
    """Return about a hundred evenly spaced non-empty cells."""
    sample = np.fromiter((cells[row] for row in range(0, len(cells), len(cells) // 101 + 1)), dtype=object)
    is_empty = pd.isna(sample)
    return sample_cells(cells[pd.notna(cells)]) if is_empty.all() and pd.notna(cells).any() else sample[~is_empty]


def contains_times(cells: np.ndarray) -> bool:
    """Return whether most cells of a text column are dates or times of day."""
    sample = _sample_texts(cells)
    return 2 * sum(map(looks_like_time, sample)) > len(sample)


def contains_durations(cells: np.ndarray) -> bool:
    """Return whether a column of times has no dates. 18.00.00 is a time of day where it cannot be a date."""
    sample = [text for text in _sample_texts(cells) if looks_like_time(text)]
    if sample and all(re.fullmatch(_DOTTED_HOURS, text) for text in sample):
        return any(not 1 <= int(text.split(".")[1]) <= 12 for text in sample)
    return bool(sample) and all(_TIME_OF_DAY.fullmatch(text) for text in sample)


def parse_times(name: str, cells: np.ndarray, day_first: bool | None, notes: list[str]) -> np.ndarray:
    """Parse text as datetime64, in UTC where it has offsets, or as timedelta64 if it has no dates."""
    sample = [text for text in _sample_texts(cells) if looks_like_time(text)]
    texts = pd.Series(cells, copy=False).astype("string")
    if any(" - " in text for text in sample):  # An interval is read as its start.
        texts = texts.str.partition(" - ")[0]
        sample = [text.partition(" - ")[0] for text in sample]
    texts, is_summer = _strip_zone_abbreviations(name, texts, sample)
    if contains_durations(cells):
        times = _parse_durations(texts)
    elif any(_YEAR_LAST.fullmatch(text) for text in sample):
        times = _parse_year_last(name, texts, day_first, notes)
    else:
        times = _parse_unambiguous(texts.to_numpy(dtype=object, na_value=""))
    _check_parsed(name, cells, times, "the other rows")
    if times.dtype.kind == "M" and not any(re.search(r"(?<![+\d])\d{4}", text) for text in sample):
        months = times.astype("datetime64[M]")
        years = np.where(np.isnat(times), np.nan, months.astype(np.int64) // 12 + 1970)
        times = months + (12 * (expand_years(years % 100) - years)).astype("timedelta64[M]") + (times - months)
    # Daily observations keep their date.
    if is_summer.any() and (times.dtype.kind == "m" or len(pd.unique(times - times.astype("datetime64[D]"))) > 2):
        times = times - is_summer * np.timedelta64(1, "h")
    return times


def apply_date_format(table: Table, date_format: str | Mapping[str, str] | None, time: str | None) -> Table:
    """Parse the columns that `date_format` maps. A single format applies to `time`, or to the first that matches."""
    if date_format is None:
        return table
    if not isinstance(date_format, Mapping):
        dated = [name for name, values in table.columns.items() if values.dtype.kind == "M"]  # Already parsed.
        matches = chain((name for name in table.columns if _matches_format(table, name, date_format)), dated)
        if (name := named_column(time, table.columns) or next(matches, None)) is None:
            raise InputError(f"No column matches the `date_format` {quoted(date_format)}; correct it, or set `time`.")
        date_format = {name: date_format}
    for key, pattern in date_format.items():
        name = find_column(key, table.columns, "date_format")
        if (cells := table.get_raw_column(name)).dtype.kind not in "Mm":
            times = _parse_format(cells, pattern)
            _check_parsed(name, cells, times, f"the `date_format` {quoted(pattern)}")
            table = replace(table, columns=table.columns | {name: times})
    return table


def _matches_format(table: Table, name: str, pattern: str) -> bool:
    times = _parse_format(sample_cells(table.get_raw_column(name)), pattern)
    return bool(2 * np.count_nonzero(~np.isnat(times)) > len(times))


def _parse_format(cells: np.ndarray, pattern: str) -> np.ndarray:
    """Parse with a strptime format. A format without a date gives the time since midnight."""
    texts = pd.Series(cells, copy=False).convert_dtypes().astype("string").str.strip()
    if texts.str.isdigit().all() and texts.notna().any():  # Integers lose their leading zeros.
        texts = texts.str.zfill(int(texts.str.len().max()))
    try:
        times = _parse_pattern(texts.to_numpy(dtype=object, na_value=""), pattern)
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f"The `date_format` {quoted(pattern)} is invalid ({error}).") from None
    return times - np.datetime64("1900") if re.fullmatch(r"(?:%[HIMSfp]|[^%])*%[HIMSfp][^%]*", pattern) else times


def _check_parsed(name: str, cells: np.ndarray, times: np.ndarray, expected: str) -> None:
    for row in np.flatnonzero(np.isnat(times)):
        if not pd.isna(cells[row]) and any(character.isalnum() for character in str(cells[row])):
            raise InputError(
                f"Column {quoted(name)} has {quoted(cells[row])} in {format_row(row)}, which is not a valid time in "
                f"the format of {expected}; correct or remove that row."
            )


def expand_years(years: np.ndarray) -> np.ndarray:
    """Expand two-digit years to one contiguous range that ends between 1950 and 2049."""
    is_observed = ~np.isnan(years)
    distinct = np.unique(years[is_observed])
    if len(distinct) == 100:  # Only the row order distinguishes the centuries.
        years = years.copy()
        years[is_observed] = np.unwrap(years[is_observed], period=100)
    else:
        first = distinct[np.diff(distinct, prepend=distinct[-1] - 100).argmax()]
        years = np.where(years < first, years + 100, years)
    last = np.sort(years[is_observed])[-2:][0]  # One wrong year must not shift the others by a century.
    return years + 100 * ((2049 - last) // 100)


def _sample_texts(cells: np.ndarray) -> list[str]:
    return [str(cell).strip() for cell in sample_cells(cells)]


def _strip_zone_abbreviations(name: str, texts: pd.Series, sample: list[str]) -> tuple[pd.Series, np.ndarray]:
    """Return the times and which are in summer time. An abbreviation such as CST is ambiguous, so gives no offset."""
    if not any(re.match(rf"(?!.*[+-]\d{{4}} ).*\d\d(?: ?[AP]M)? {_ZONE_NAME}$", text) for text in sample):
        return texts, np.zeros(1, dtype=bool)
    parts = texts.str.strip().str.extract(rf"^(.*?)(?: ({_ZONE_NAME}))?$")
    zones = sorted(parts[1].dropna().unique())
    summer = list(filter(_SUMMER_ZONE.fullmatch, zones))
    if len(summer) > 1 or len(zones) - len(summer) > 1:
        raise InputError(f"Column {quoted(name)} mixes the zones {listed(zones)}; write offsets such as +01:00.")
    return parts[0], parts[1].isin(summer if len(zones) > 1 else []).to_numpy()


def _parse_pattern(cells: np.ndarray, pattern: str) -> np.ndarray:
    times = pd.to_datetime(pd.Index(cells, dtype=object), format=pattern, utc=True, errors="coerce", cache=False)
    return times.tz_localize(None).to_numpy().astype("datetime64[us]")


def _parse_unambiguous(texts: np.ndarray) -> np.ndarray:
    times = _parse_pattern(texts, "ISO8601")
    for pattern in (*_SPECIAL_FORMATS, "%G-W%V-%u", "mixed"):
        if not len(rows := np.flatnonzero(np.isnat(times))):
            break
        rewrite = {"mixed": _rewrite_for_dateutil, "%G-W%V-%u": _add_weekday}.get(pattern, str)
        times[rows] = _parse_pattern(np.array([rewrite(text.strip()) for text in texts[rows]], dtype=object), pattern)
    return times


def _add_weekday(text: str) -> str:
    """Complete an ISO week with its Monday."""
    return re.sub(r"[- ]?[wW]", "-W", text) + ("" if re.search(r"\d-\d$", text) else "-1")


def _rewrite_for_dateutil(text: str) -> str:
    """Rewrite 2024Q2 as 2024-04 and 18.00 as 18:00. Blank other text, since dateutil accepts almost anything."""
    if not _UNAMBIGUOUS.fullmatch(text):
        return ""
    if quarter := re.search(r"[-: ]?[qQ]([1-4])[- ]?", text):
        return f"{text.replace(quarter[0], '')}-{3 * int(quarter[1]) - 2:02}"
    text = re.sub(rf"(?<=[ T]){_DOTTED_HOURS}(?![\d.])", lambda hours: hours[0].replace(".", ":"), text)
    # dateutil reads GMT+1 as POSIX does, with the sign reversed.
    return re.sub(r"(?i) ?(?:utc|gmt)(?=[+-])", " ", re.sub(r"(?<=[+-]\d{4}) [A-Z]+$", "", text))


def _parse_durations(texts: pd.Series) -> np.ndarray:
    """Parse times of day or elapsed hours as the time since 0:00."""
    codes, uniques = pd.factorize(texts)
    distinct = np.array([text.strip() for text in uniques.tolist()], dtype=object)
    # The extra last element is for the code -1 of an empty cell.
    durations = np.full(len(distinct) + 1, np.timedelta64("NaT", "us"))
    unparsed = []
    for index, text in enumerate(distinct):
        if match := re.fullmatch(r"(?:(\d+)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?)?", text):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
            durations[index] = np.timedelta64(round(1e6 * (3600 * hours + 60 * minutes + seconds)), "us")
        else:
            unparsed.append(index)
    durations[unparsed] = _parse_unambiguous("2000-01-01 " + distinct[unparsed]) - np.datetime64("2000-01-01")
    return durations[codes]


def _parse_year_last(name: str, texts: pd.Series, day_first: bool | None, notes: list[str]) -> np.ndarray:
    # Days and times of day repeat, so each distinct one is parsed once.
    days, hours = _split_at_space(texts)
    codes, uniques = pd.factorize(days)
    distinct = [*(day.strip() for day in uniques.tolist()), ""]
    matches = [_YEAR_LAST.fullmatch(day) for day in distinct]
    pattern = "%Y-%m-%d" if any(match and len(match[4]) == 4 for match in matches) else "%y-%m-%d"
    as_day_first, as_month_first = (
        _parse_pattern(np.array([match and "-".join(match.group(*order)) for match in matches], dtype=object), pattern)
        for order in ((4, 3, 1), (4, 1, 3))
    )
    if day_first is None:
        vote = np.isnat(as_month_first).sum() - np.isnat(as_day_first).sum()
        vote = vote or _is_monthly(as_day_first) - _is_monthly(as_month_first)
        differs = ~np.isnat(as_day_first) & (as_day_first != as_month_first)
        # No country writes the month first with dots.
        if vote == 0 and differs.any() and "." not in distinct[differs.argmax()]:
            raise InputError(
                f"The dates in column {quoted(name)}, such as {quoted(distinct[differs.argmax()])}, could be "
                "day-first or month-first; say which with `day_first`, or give their `date_format`."
            )
        day_first = bool(vote >= 0)
    notes.append(f"Read the dates in {quoted(name)} as {'day' if day_first else 'month'}-first.")
    return (as_day_first if day_first else as_month_first)[codes] + _parse_durations(hours)


def _split_at_space(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Split into date and time of day. Fixed-width text is sliced without creating Python strings."""
    lengths = texts.str.len()
    if lengths.min() == lengths.max() and len(widths := {text.find(" ") for text in sample_cells(texts.array)}) == 1:
        width = position if (position := widths.pop()) > 0 else int(lengths.max())
        return texts.str.slice(0, width), texts.str.slice(width)
    parts = texts.str.strip().str.partition(" ")
    return parts[0], parts[2]


def _is_monthly(days: np.ndarray) -> int:
    """Return 1 if the dates share their day of the month over several years, else 0."""
    dates = pd.DatetimeIndex(days).dropna()
    return int(dates.day.nunique() == 1 and dates.year.nunique() > 1 and dates.month.nunique() > 1)
