"""The stages from a source to a panel.

1. `sources` converts each source to a table, and `layouts` reshapes it to one row per time.
2. `roles` finds the mask, the time index and the runs, and `joining` joins tables that have different columns.
3. The remaining columns are the variables, which `measure` validates and places on the time grid.
"""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.input.counters import difference_counter, find_counter_directions
from tscausalnn.input.grid import Grid, build_bin_grid, build_row_grid, build_time_grid, fill_short_gaps, reading
from tscausalnn.input.joining import join, need_joining
from tscausalnn.input.keywords import ReadOptions, as_list, check_keywords, split_mask
from tscausalnn.input.roles import arrange, get_named_variables
from tscausalnn.input.rows import Rows
from tscausalnn.input.smoothing import find_look_ahead
from tscausalnn.input.sources import read_tables
from tscausalnn.input.table import check_size, combine, first_rows, select_columns
from tscausalnn.input.time_index import TimeIndex
from tscausalnn.input.variables import describe_identities, describe_missing, extract_variables, find_varying
from tscausalnn.stats.calendar import days_a_step
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed

_UTC = np.timedelta64(0, "m")


def read_panel(data: Any, **options: Unpack[ReadOptions]) -> Panel:
    """Read and validate a table of time series. Raise `InputError` if it is invalid or ambiguous.

    Args:
        data: A path, "-" for standard input, an open file, a data frame, an array whose rows are time, an xarray
            object, or a list of these: independent runs if they have the same columns, and otherwise joined on time.
            A `Panel` is returned unchanged.
        options: See `ReadOptions`.
    """
    return _read(data, options, has_fault=False)[0]


def read_incident(data: Any, **options: Unpack[ReadOptions]) -> tuple[Panel, np.timedelta64]:
    """Read a table whose later rows may contain a fault. Times are in the last row's zone, whose offset is returned.

    Sentinels and counters are inferred from the first half alone, and ambiguous values count as measured. Constant
    columns are kept, and so are categories that change only once.
    """
    panel, offset = _read(data, options, has_fault=True)
    if not offset or panel.times is None or (days_a_step(panel) or 1) >= 1:
        return panel, _UTC
    note = f"The answer's times are the table's own, {offset / np.timedelta64(1, 'h'):+g} hours from UTC."
    return replace(panel, times=panel.times + offset, notes=(*panel.notes, note)), offset


def _read(data: Any, options: ReadOptions, has_fault: bool) -> tuple[Panel, np.timedelta64]:
    check_keywords(options)
    if isinstance(data, Panel):
        return data, _UTC
    notes: list[str] = []
    # Infinite values are rejected only in variables, so they first reach the tests for the other roles.
    with np.errstate(invalid="ignore"):
        tables = read_tables(data, options, notes)
        masks = split_mask(options.get("mask"), [len(table) for table in tables])
        rows = (join if need_joining(tables, options) else arrange)(tables, masks, options, notes)
    offsets = [tables[-1].utc_offsets.get(name, _UTC) for name in (rows.clock.columns if rows.clock else ())]
    return measure(rows, options, notes, has_fault), max(offsets, key=abs, default=_UTC)


def measure(rows: Rows, options: ReadOptions, notes: list[str], has_fault: bool = False) -> Panel:
    """Extract the variables, and place them on the time grid."""
    rows = _select_variables(rows, options)
    order = row_order(rows, notes)
    named = get_named_variables(options, rows.table.columns)
    names, values, categorical = extract_variables(rows, order, named, options, notes, has_fault)
    run = combine(rows.run[order])
    is_target = rows.is_target[order]
    index = rows.clock and replace(rows.clock, values=rows.clock.values[order])
    counters, smoothed = (
        None if options.get(keyword) is None else select_columns(as_list(options.get(keyword)), names, keyword)
        for keyword in ("counters", "smoothed")
    )
    is_categorical = np.isin(names, categorical)
    directions = find_counter_directions(names, values, run, counters, has_fault) * ~is_categorical

    if (resample := options.get("resample")) is not None:
        grid, first = build_bin_grid(index or TimeIndex((), build_row_grid(run).step.astype(float)), run, resample)
        notes.append(f"Resampled {counted(len(run), 'row')} to {counted(len(first), 'step')} by averaging.")
        values = _aggregate_bins(values, first, (directions != 0) | is_categorical)
        is_target = np.logical_and.reduceat(is_target, first)
    else:
        grid = build_time_grid(index, run, notes) if index else build_row_grid(run)
    missing_counts = np.array([np.count_nonzero(np.isnan(row)) for row in values])

    for k in np.flatnonzero(directions):
        is_consecutive = (np.diff(grid.step, prepend=-2) == 1) & (np.diff(grid.run, prepend=-1) == 0)
        values[k] = difference_counter(values[k], directions[k], is_consecutive, has_fault)
    varies = find_varying(names, values, grid.run, notes, keep=has_fault)
    if differenced := [names[k] for k in np.flatnonzero(varies & (directions != 0))]:
        notes.append(f"Took {listed(differenced)} for cumulative counters, and used the increase per step.")
    if not varies.all():
        names, values = [names[k] for k in np.flatnonzero(varies)], values[varies]
    notes += describe_missing(names, missing_counts[varies], len(is_target))
    if has_fault:  # Duplicates and wide tables are usual there, and a level shift would mimic a window's spectrum.
        smoothed = smoothed or []
    else:
        notes += describe_identities(names, values)
        if len(names) > len(is_target):
            notes.append(to_check("The table has more variables than rows; make sure that its rows are time."))

    panel = _build_panel(names, values, is_target, grid, notes)
    subject = None if rows.subject is None else combine(rows.subject[order][first_rows(run)])
    return replace(
        panel,
        counters=tuple(differenced),
        categorical=tuple(name for name in names if name in categorical),
        foresight=find_look_ahead(names, panel.values, panel.run, smoothed, notes),
        subject=None if subject is None or subject.max() + 1 == len(subject) else subject,
        notes=(_summarize_panel(panel, len(is_target), index), *dict.fromkeys(notes)),
    )


def _select_variables(rows: Rows, options: ReadOptions) -> Rows:
    """Keep only `columns`, in their order. They may also name the time index, the run labels or the mask."""
    if options.get("columns") is None:
        return rows
    mask = options.get("mask")
    columns = rows.table.columns
    roles = [*rows.keys, *(rows.clock.columns if rows.clock else ()), *([mask] if isinstance(mask, str) else [])]
    names = select_columns(as_list(options["columns"]), dict.fromkeys([*columns, *roles]), "columns")
    return replace(rows, table=replace(rows.table, columns={name: columns[name] for name in names if name in columns}))


def row_order(rows: Rows, notes: list[str]) -> np.ndarray | slice:
    """Return the indexer that sorts the rows by run and then by time."""
    if rows.is_sorted:
        return slice(None)
    order = np.lexsort((rows.origin if rows.clock is None else rows.clock.values, rows.run))
    if (np.diff(order)[np.diff(rows.run[order]) == 0] < 0).any():
        notes.append("Sorted the rows by time.")
    return order


def _aggregate_bins(values: np.ndarray, first: np.ndarray, uses_last: np.ndarray) -> np.ndarray:
    """Return the mean of the observed values in each bin, or the last one for the variables in `uses_last`."""
    is_observed = ~np.isnan(values)
    counts = np.add.reduceat(is_observed, first, axis=1, dtype=np.int64)
    result = np.add.reduceat(np.where(is_observed, values, 0), first, axis=1) / np.maximum(counts, 1)
    for k in np.flatnonzero(uses_last):
        result[k] = values[k, np.maximum.reduceat(is_observed[k] * np.arange(values.shape[1]), first)]
    return np.where(counts > 0, result, np.nan)


def _build_panel(names: list[str], values: np.ndarray, is_target: np.ndarray, grid: Grid, notes: list[str]) -> Panel:
    if not is_target.all():
        notes.append(f"The mask keeps {is_target.sum():,} of {counted(len(is_target), 'row')} as targets.")
    grid, indices = fill_short_gaps(grid, notes)
    by_row = values.T
    if indices is not None:
        check_size(len(grid.run), len(names))
        by_row = np.full((len(grid.run), len(names)), np.nan)
        by_row[indices] = values.T
        is_target = np.repeat(is_target, np.diff(indices, append=len(grid.run)))  # Forward-filled over the gaps.
    return Panel(by_row, tuple(names), grid.run, grid.step, is_target, grid.times, grid.step_size, grid.step_unit)


def _summarize_panel(panel: Panel, row_count: int, index: TimeIndex | None) -> str:
    text = f"Read {counted(row_count, 'row')} of {counted(len(panel.names), 'variable')}"
    text += f" in {panel.run[-1] + 1:,} independent runs" if panel.run[-1] else ""
    if index is None or panel.times is None:
        return f"{text}; with no time index, the rows count as consecutive steps."
    step = f"{panel.step_size:g}" if panel.step_unit == "step" else panel.lag_label(1)
    span = f"from {reading(panel.times.min())} to {reading(panel.times.max())}"
    return f"{text}; the time index is {index.title}, {span} in steps of {step}."
