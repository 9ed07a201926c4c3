"""Assignment of the columns that are not variables: the mask, the run labels, the time index and quality flags."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.grid import reading
from tscausalnn.input.keywords import ROW_ORDER, ReadOptions, as_list, read_mask
from tscausalnn.input.long_tables import align_timestamps, pivot_long_table
from tscausalnn.input.rows import Rows
from tscausalnn.input.runs import find_runs
from tscausalnn.input.spacing import MAX_SHORT_GAP, estimate_step
from tscausalnn.input.table import Table, find_column, format_row, named_column, normalize_name, stack
from tscausalnn.input.time_index import TimeIndex, check_direction, find_redundant_times, find_time_index, orient_index
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed, quoted

_MAX_OUTLIERS = 3  # Distinct timestamps at each end. A larger group may be a separate measurement campaign.


def arrange(tables: list[Table], masks: list[np.ndarray], options: ReadOptions, notes: list[str]) -> Rows:
    """Stack tables with the same columns as runs. Assign the roles that `options` name, then infer the others."""
    table = stack(tables)
    source = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    time, sign = _parse_time_keyword(options.get("time"), table)
    series = [find_column(name, table.columns, "series") for name in as_list(options.get("series"))]
    mask = [find_column(name, table.columns, "mask")] if isinstance(name := options.get("mask"), str) else []
    if len({time, *series, *mask}) < 1 + len(series) + len(mask):
        raise InputError("`time`, `series` and `mask` name the same column; give each its own.")
    if mask:
        masks = [read_mask(table.columns[mask[0]], len(table), f"The mask column {quoted(mask[0])}")]
    rows = reduce(Rows.split, series, Rows(table.without(mask), np.arange(len(table)), source, np.concatenate(masks)))

    named = get_named_variables(options, rows.table.columns) - {time}
    if flags := [name for name in rows.table.without({*named, time}).columns if _is_quality_flag(name, table)]:
        notes.append(f"Left out {listed(flags)}: quality flags.")
        rows = rows.drop_columns(flags)
    uses_row_order = time is None and options.get("time") == ROW_ORDER
    day_first = options.get("day_first")
    if not uses_row_order and (index := find_time_index(rows.table, rows.run, time, named, day_first, notes)):
        rows = rows.drop_columns([name for name in index.columns if name not in named or index.is_dated])
        rows = _drop_invalid_times(rows, orient_index(index, sign, notes), notes)
        rows = align_timestamps(rows, notes)
    titles = [table.title for table in tables]
    rows = pivot_long_table(rows, source[rows.origin], titles, options.get("resample") is not None, notes)
    named = get_named_variables(options, rows.table.columns)
    rows = find_runs(rows, named, options, notes)
    if rows.clock:
        check_direction(rows.clock, rows.run)
    if rows.clock or uses_row_order:
        index = rows.clock or TimeIndex((), rows.origin.astype(float))
        redundant = find_redundant_times(rows.table.without(named), index, rows.run)
        if (reported := [name for name in redundant if name not in table.index]) and options.get("columns") is None:
            notes.append(f"Left out {listed(reported)}: redundant with the time index.")
        rows = rows.drop_columns(redundant)
    return rows


def _parse_time_keyword(time: str | None, table: Table) -> tuple[str | None, str]:
    """Return the column that `time` names, and its sign prefix."""
    if (name := time and named_column(time, table.columns)) or time in (None, ROW_ORDER):
        return name or None, ""
    sign = str(time)[:1] if str(time).startswith(("-", "+")) else ""
    return find_column(str(time).removeprefix(sign), table.columns, "time"), sign


def get_named_variables(options: ReadOptions, known: Collection[str]) -> set[str]:
    """Return the columns that a keyword names in full, which makes them variables. A pattern only filters."""
    names = [name for keyword in ("columns", "counters", "smoothed") for name in as_list(options.get(keyword))]
    return {column for name in names if (column := named_column(name, known))}


def _is_quality_flag(name: str, table: Table) -> bool:
    """Return whether a column of codes is named as a quality flag, alone or by a suffix to another column's name."""
    values = table.columns[name]
    if name not in hints.QUALITY_FLAG:
        # "promo_flag" is a variable unless there is a column "promo", and a numeric "sleep_quality" always is.
        suffixes = "flags?|cd|q" + "|quality|code" * (values.dtype.kind == "O")
        if not (match := re.fullmatch(rf"(\w+?)_?(?:_(?:{suffixes})|flag)", normalize_name(name))):
            return values.dtype.kind == "O" and normalize_name(name) in ("flag", "flags")
        parents = [other for other in table.columns if f"{normalize_name(other)}_".startswith(f"{match[1]}_")]
        if not any(other != name and table.columns[other].dtype.kind in "fiu" for other in parents):
            return False
    return values.dtype.kind not in "fiu" or (len(codes := pd.unique(values)) <= 12 and not (codes % 1 > 0).any())


def _drop_invalid_times(rows: Rows, index: TimeIndex, notes: list[str]) -> Rows:
    """Attach the time index. Drop the rows without a time, and a few that lie far before or after all others."""
    rows = replace(rows, clock=index)
    if (is_missing := pd.isna(index.values)).all():
        raise InputError(f"There are no times in {index.title}; name another column with `time`.")
    if is_missing.any():
        notes.append(f"Left out {counted(int(is_missing.sum()), 'row')} with no time in {index.title}.")
        return _drop_invalid_times(rows.take(~is_missing), replace(index, values=index.values[~is_missing]), notes)
    intervals = np.diff(times := index.distinct.numbers)
    if len(intervals) < 6 * _MAX_OUTLIERS or intervals.max() < MAX_SHORT_GAP * intervals.min():
        return rows
    inner = intervals[_MAX_OUTLIERS:-_MAX_OUTLIERS]
    gaps = np.flatnonzero(intervals > max(2 * MAX_SHORT_GAP * estimate_step(inner), 5 * np.quantile(inner, 0.99)))
    first = times[gaps[gaps < _MAX_OUTLIERS].max(initial=-1) + 1]
    last = times[gaps[gaps >= len(intervals) - _MAX_OUTLIERS].min(initial=len(intervals))]
    if not len(outliers := np.flatnonzero(is_outlier := (index.numbers < first) | (index.numbers > last))):
        return rows
    examples = ", ".join(f"{reading(index.values[row])} in {format_row(rows.origin[row])}" for row in outliers[:6])
    note = f"Left out {counted(len(outliers), 'row')} whose time in {index.title} is far from all others: {examples}."
    notes.append(to_check(note))
    return rows.take(~is_outlier)
