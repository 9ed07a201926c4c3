"""The outer join, on time, of tables that have different columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tscausalnn.input.keywords import ReadOptions, as_list
from tscausalnn.input.long_tables import merge_close_times
from tscausalnn.input.roles import arrange
from tscausalnn.input.rows import Rows
from tscausalnn.input.sources import prefix_errors
from tscausalnn.input.spacing import SECONDS, estimate_step
from tscausalnn.input.table import Table, check_size, combine, find_shared, is_numeric, match_columns, named_column
from tscausalnn.input.time_index import TimeIndex, convert_decimal_years
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted


def need_joining(tables: list[Table], options: ReadOptions) -> bool:
    """Return whether the tables differ in their columns, and `columns` does not select only shared ones."""
    shared = find_shared(tables)
    selected = as_list(options.get("columns"))
    others = [name for table in tables for name in table.columns if name not in shared and name not in table.index]
    return bool(others and (match_columns(selected, others) or not match_columns(selected, shared)))


def join(tables: list[Table], masks: list[np.ndarray], options: ReadOptions, notes: list[str]) -> Rows:
    """Return one row for each time in any table. A column in several tables must agree where they overlap."""
    titles = [quoted(table.title) if table.title else f"table {number}" for number, table in enumerate(tables, 1)]
    parts = []
    for table, mask, title in zip(tables, masks, titles, strict=True):
        with prefix_errors(title):
            parts.append(_arrange_table(table, mask, tables, options, notes))
    if not all(part.clock for part in parts) or len({tuple(part.keys) for part in parts}) > 1:
        raise _build_mismatch_error(parts, titles)
    indices = _align_calendars([part.clock for part in parts if part.clock])
    if len({(index.is_dated, index.unit) for index in indices}) > 1:
        raise InputError(f"The times of {', '.join(titles)} are in different units; write them alike to join them.")
    source = np.repeat(np.arange(len(parts)), [len(part.run) for part in parts])
    joined, positions = _concatenate_rows(parts, indices, source, notes).group_by_timestamp(source)

    columns: dict[str, np.ndarray] = {}
    check_size(len(joined.run), len({name for part in parts for name in part.table.columns}))
    for number, part in enumerate(parts):
        for name, values in part.table.without(part.table.index).columns.items():
            new = np.full(len(joined.run), np.nan, dtype=float if is_numeric(values) else object)
            cells = values if is_numeric(values) else pd.Series(part.table.get_raw_column(name)).astype(object)
            new[positions[source == number]] = cells
            old = columns.get(name, new)
            # Constants and text, such as a station's number and flags, may differ.
            if is_numeric(values) and len(pd.unique(values)) > 1 and (old != new)[pd.notna(old) & pd.notna(new)].any():
                raise _build_mismatch_error(parts, titles)
            columns[name] = np.where(pd.isna(old), new, old)
    if len(joined.run) == len(source) and not find_shared([part.table for part in parts]):
        raise InputError(f"The tables {', '.join(titles)} share no time and no column; give them one or the other.")
    notes.append(f"Joined {', '.join(titles)} on their time index, since they have different columns.")
    return replace(joined, table=Table(columns))


def _arrange_table(table: Table, mask: np.ndarray, tables: list[Table], options: ReadOptions, notes: list[str]) -> Rows:
    """Arrange one table with its selected columns. Ignore a `time` or `mask` that only other tables have."""
    options = options.copy()
    for keyword in ("time", "mask"):
        if isinstance(name := options.get(keyword), str) and not named_column(name, table.columns):
            options[keyword] = None if any(named_column(name, other.columns) for other in tables) else name
    rows = arrange([table], [mask], options, notes)
    selected = match_columns(as_list(options.get("columns")) or ["*"], rows.table.columns)
    return rows.drop_columns(rows.table.columns.keys() - set(selected))


def _concatenate_rows(parts: list[Rows], indices: list[TimeIndex], source: np.ndarray, notes: list[str]) -> Rows:
    """Concatenate the rows without their columns. Runs are matched by their labels, or else by their order."""
    keys = {name: pd.Categorical(np.concatenate([part.keys[name] for part in parts])) for name in parts[0].keys}
    codes = [labels.codes for labels in keys.values()]
    run = combine(*codes or [np.concatenate([part.run for part in parts])])
    origin, is_target = (np.concatenate([getattr(part, name) for part in parts]) for name in ("origin", "is_target"))
    index = replace(indices[0], values=np.concatenate([index.values for index in indices]))
    index = merge_close_times(index, combine(source, run), notes)
    return Rows(Table({}), origin, run, is_target, index, keys, codes[0] if codes else None)


def _align_calendars(indices: list[TimeIndex]) -> list[TimeIndex]:
    """Date each month, quarter or year by its first day. Publishers also use its middle, its end or a number."""
    if not all(index.is_calendar for index in indices) or not any(index.is_dated for index in indices):
        return indices
    indices = [it if it.is_dated else TimeIndex(it.columns, convert_decimal_years(it.values)) for it in indices]
    step = min(estimate_step(np.diff(index.distinct.numbers)) for index in indices)
    if months := next((count for count in (12, 3, 1) if step > 0.9 * count * SECONDS["month"]), 0):
        return [replace(item, values=item.values.astype(f"M8[{months}M]").astype("M8[s]")) for item in indices]
    return indices


def _build_mismatch_error(parts: list[Rows], titles: list[str]) -> InputError:
    shared = find_shared([part.table for part in parts])
    cause = "The tables' time indices or labels differ"
    for part, title in zip(parts, titles, strict=True):
        if extra := list(part.table.without(shared).columns):
            cause = f"Not every run has {listed(extra)}, as {title} does"
    advice = f"choose the shared ones with `columns`, such as {listed(shared[:3])}" if shared else "one time index"
    return InputError(f"{cause}; give all the same columns, or {advice}.")
