"""Wide layouts, whose column names are times, and their conversion to one row per time."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.dates import MONTHS, contains_durations, contains_times, looks_like_time
from tscausalnn.input.keywords import ROW_ORDER, ReadOptions, as_list
from tscausalnn.input.labels import compare_autocorrelation, has_label_name
from tscausalnn.input.table import PREVIEW_ROWS, Table, check_size, count_distinct, format_name, is_numeric, stack
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import counted, listed, quoted

_MIN_TIMES = 5
_YEAR = re.compile(r"(?:x|y|yr|f)?_?(1[5-9]\d\d|2[01]\d\d)(?:\.0| \[.*\])?", re.IGNORECASE)
_STEP = re.compile(r"(?:(?:t|time|day|week|step)[ _]?)?(-?\d+(?:\.\d+)?)", re.IGNORECASE)


def melt_time_columns(table: Table, options: ReadOptions, notes: list[str]) -> Table:
    """Melt a table whose column names are times, unless `columns` names one of them as a variable."""
    if options.get("time") == ROW_ORDER:
        return table
    named = set(map(format_name, as_list(options.get("columns"))))
    for match_layout in (_match_year_by_month, _match_day_by_hour, _match_series_by_time):
        if (layout := match_layout(table, options.get("time"))) and not named & layout[0].keys():
            return _melt_table(table, *layout, notes)
    _check_not_transposed(table)
    return table


Layout = tuple[dict[str, float | str], str, list[str]]
"""The time of each value column, the name of the resulting time column, and the columns that label the rows."""


def _match_year_by_month(table: Table, time: str | None) -> Layout | None:
    """Match one row per year with twelve month columns, and optionally annual and seasonal means."""
    year = next((name for name, values in table.columns.items() if _contains_years(values)), None)
    if year is None:
        return None
    keys = {name.lower().strip(" ._#"): name for name in table.columns if name != year}
    months = [name for month in MONTHS for key, name in keys.items() if key[:3] == month and key.isalpha()]
    if len(months) != 12:
        numbered = {int(match[1]): name for key, name in keys.items() if (match := re.fullmatch(r"m?(\d\d?)", key))}
        months = [numbered[number] for number in range(1, 13) if number in numbered]
        # Numbered columns may be twelve variables, and always are in an in-memory array.
        if len(months) < 12 or 14 in numbered or time is not None or (year == "0" and table.title is None):
            return None
        means = _convert_to_numbers(table, months).mean(axis=1)
        if 13 in numbered and not _convert_to_numbers(table, [numbered[13]])[0].corr(means, "spearman") > 0.9:
            return None
    labels = [year, *_find_row_labels(table.without([year, *months]))]
    return (dict(zip(months, range(1, 13), strict=True)), "month", labels) if _are_unique_keys(table, labels) else None


def _match_day_by_hour(table: Table, time: str | None) -> Layout | None:
    """Match one row per date with a column per time of day."""
    hours = [name for name in table.columns if ":" in name and contains_durations(np.array([name], dtype=object))]
    labels = [name for name, values in table.columns.items() if name not in hours and not is_numeric(values)]
    if len(hours) < _MIN_TIMES or not any(_contains_dates(table.columns[name]) for name in labels):
        return None
    return {name: name for name in hours}, "time of day", labels


def _match_series_by_time(table: Table, time: str | None) -> Layout | None:
    """Match one labelled row per series with a column per date, year or step."""
    dates = {name: text for name in table.columns if looks_like_time(text := re.sub(r" \[.*\]$", "", name))}
    years = {name: float(match[1]) for name in table.columns if (match := _YEAR.fullmatch(name))}
    numeric = [name for name, values in table.columns.items() if is_numeric(values)]
    steps = {name: float(match[1]) for name in numeric if (match := _STEP.fullmatch(name))}
    times: dict[str, float | str]
    if len(dates) >= _MIN_TIMES:
        times, field = {**dates}, "time"
    elif len(years) >= max(_MIN_TIMES, len(steps)) and np.median(np.abs(np.diff([*years.values()]))) <= 10:
        times, field = {**years}, "year"
    elif len(steps) > max(len(table), 2 * _MIN_TIMES):
        times, field = {**steps}, "time"
    else:
        return None
    others = table.without(times)
    if time in others.columns or any(_is_time_column(name, values) for name, values in others.columns.items()):
        return None
    # A measurement is unique per row too, so it is not a label beside sensors that are numbered like years.
    labels = list(others.columns)
    return (times, field, labels) if _are_unique_keys(table, labels if dates else _find_row_labels(others)) else None


def _find_row_labels(table: Table) -> list[str]:
    """Return the columns that may identify a row's series."""
    texts = {name for name, values in table.columns.items() if not (is_numeric(values) or _contains_dates(values))}
    return [name for name in table.columns if name not in hints.OCCASION and (has_label_name(name) or name in texts)]


def _are_unique_keys(table: Table, labels: list[str]) -> bool:
    return bool(labels) and count_distinct(*(table.labels(name).codes for name in labels)) == len(table)


def _is_time_column(name: str, values: np.ndarray) -> bool:
    is_time = _contains_dates(values) or (is_numeric(values) and (name in hints.TIME or name in hints.OCCASION))
    return is_time and 2 * len(pd.unique(values)) > len(values) > 1


def _melt_table(table: Table, times: dict[str, float | str], field: str, labels: list[str], notes: list[str]) -> Table:
    """Return one row per cell of the columns `times`, with its row's labels and its column's time."""
    check_size(len(table) * len(times), 1)
    rows = np.repeat(np.arange(len(table)), len(times))
    positions = np.tile(np.arange(len(times)), len(table))
    melted = table.without(table.columns.keys() - set(labels)).take(rows)
    values = stack([Table({"value": table.columns[name]}) for name in times]).columns["value"]
    is_period = field == "month"
    value = table.title if table.title and field not in ("time", "year") else "value"
    if value in (field, "year", *labels):
        value = "value"
    names = {name: f"{name} label" if name in (field, value) else name for name in sorted(labels)}
    names |= {labels[0]: "year"} if is_period else {}
    columns = {names[name]: melted.columns[name] for name in names}
    if len(labels) == 1 and not is_period and is_numeric(table.columns[labels[0]]):  # Numbers that name the series.
        columns[names[labels[0]]] = np.asarray(melted.labels(labels[0]), dtype=object)
    columns[field] = pd.Series(list(times.values())).to_numpy()[positions]
    columns[value] = values[positions * len(table) + rows]
    first, *_, last = times
    notes.append(f"Read the columns from {quoted(first)} to {quoted(last)} as times.")
    if others := [name for name in table.columns if name not in times and name not in labels]:
        notes.append(f"Left out {listed(others)}: no {field}.")
    raw_loaders = {names[name]: loader for name, loader in melted.raw_loaders.items() if name in names}
    return replace(melted, columns=columns, index=frozenset(), raw_loaders=raw_loaders)


def _check_not_transposed(table: Table) -> None:
    """Raise if unnamed columns outnumber the rows, and the rows are few or autocorrelated along their length."""
    names = [name for name, values in table.columns.items() if is_numeric(values)]
    if len(names) <= 2 * max(len(table), _MIN_TIMES) or not all(map(_STEP.fullmatch, names[1:])):
        return
    if len(table) >= 2 * _MIN_TIMES and compare_autocorrelation(_convert_to_numbers(table, names[:PREVIEW_ROWS])) < 0.2:
        return
    raise InputError(
        f"The table has {counted(len(table), 'row')} of {len(names):,} numbers, so its rows seem to be variables; "
        f"transpose it, start each row with a name, or set `time` to {ROW_ORDER!r} if the rows are time."
    )


def _convert_to_numbers(table: Table, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({k: pd.to_numeric(table.columns[name], errors="coerce") for k, name in enumerate(names)})


def _contains_years(values: np.ndarray) -> bool:
    if values.dtype.kind not in "fiu" or not 1000 <= values[0] <= 2200:
        return False
    return bool(values.min() >= 1000 and values.max() <= 2200 and not (values % 1).any())


def _contains_dates(values: np.ndarray) -> bool:
    return values.dtype.kind == "M" or (values.dtype.kind == "O" and contains_times(values))
