"""Long tables, which have one value per row and labels that identify its series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.cells import check_unmixed
from tscausalnn.input.grid import suggest_step
from tscausalnn.input.labels import are_blocks, encode_labels, find_key_columns, has_label_name
from tscausalnn.input.rows import Rows
from tscausalnn.input.spacing import JITTER, compute_intervals, count_irregular, estimate_step
from tscausalnn.input.table import Table, check_size, combine, count_distinct, first_rows, format_row, is_numeric
from tscausalnn.input.time_index import TimeIndex, find_redundant_times
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted


def align_timestamps(rows: Rows, notes: list[str]) -> Rows:
    """Give one timestamp to the rows of different entities that were logged almost simultaneously."""
    names = [name for name, values in rows.table.columns.items() if not is_numeric(values) or has_label_name(name)]
    has_subjects = any(name in hints.PERSON for name in names)
    if has_subjects or not names or not rows.clock or not np.diff(rows.clock.distinct.numbers, 2).any():
        return rows
    codes = [item for name in names if (item := encode_labels(rows.table, name)) is not None]
    for group in [*([item] for item in codes), *[codes] * (len(codes) > 1)]:
        if (index := merge_close_times(rows.clock, combine(rows.run, *group), notes)) is not rows.clock:
            return replace(rows, clock=index)
    return rows


def merge_close_times(index: TimeIndex, entity: np.ndarray, notes: list[str]) -> TimeIndex:
    """Replace each cluster of times by its first, if the clusters are narrow, a step apart and repeat no `entity`."""
    step = estimate_step(compute_intervals(index.values[:10_000], entity[:10_000]))
    is_start = np.diff(index.distinct.numbers, prepend=-np.inf) > JITTER / 2 * step
    if is_start.all() or np.diff(starts := index.distinct.numbers[is_start]).min(initial=step) < (1 - JITTER) * step:
        return index
    cluster = np.searchsorted(starts, index.numbers, side="right") - 1
    shift = np.max(index.numbers - starts[cluster]) / step
    if shift > JITTER or count_distinct(cluster, entity) < 0.99 * count_distinct(index.codes, entity):
        return index
    notes.append(f"Aligned the times in {index.title}, which differ between series by up to {shift:.1%} of a step.")
    return replace(index, values=index.distinct.values[is_start][cluster])


def pivot_long_table(
    rows: Rows, source: np.ndarray, titles: Sequence[str | None], is_resampled: bool, notes: list[str]
) -> Rows:
    """Pivot a long table to one column per combination of its labels. Return any other table unchanged.

    `source` is the index of each row's table, and `titles` are the names of those that are files.
    """
    is_hinted = any(name in hints.VARIABLE or name in hints.IDENTIFIER for name in rows.table.columns)
    if not is_hinted and len(titles) == 1 and rows.is_sorted:
        return rows
    table = rows.table.without(find_redundant_times(rows.table, rows.clock, rows.run)) if rows.clock else rows.table
    if (value := _find_value_column(table)) is None:
        return rows
    labels = _find_series_labels(table.without([value]), rows, value)
    runs = [name for name in labels if name in hints.PERSON or name in hints.OCCASION]
    if runs == labels and len(labels) == 1 and (value in hints.VALUE or labels[0].lower() == "series"):
        runs = runs if is_numeric(table.columns[labels[0]]) else []
    if labels := [name for name in labels if name not in runs]:
        variable, names = _name_variables(table, labels, rows.origin)
        notes.append(f"Read a long table: the variables are named by {listed(labels)}, with values in {quoted(value)}.")
    elif _are_files_variables(rows, source, titles):
        variable, names = source, list(map(str, titles))
        notes.append("Each file has one series over the same dates, so it is a variable under the file's name.")
    else:
        return rows
    if others := [name for name in table.columns if name not in (value, *labels, *runs)]:
        notes.append(f"Left out {listed(others)} of the long table.")
    if len(titles) > 1 and count_distinct(variable, source) == len(names):  # Each table has its own variables.
        rows = replace(rows, run=combine(np.zeros_like(source), *(keys.codes for keys in rows.keys.values())))
    rows = rows.split_inferred(runs, notes) if runs else rows

    wide, indices = rows.group_by_timestamp(variable)
    if rows.clock and not is_resampled and len(wide.run) > 1.5 * np.bincount(variable).max():
        intervals = compute_intervals(rows.clock.values, combine(rows.run, variable))
        if estimate_step(compute_intervals(rows.clock.values, rows.run)) < 0.7 * estimate_step(intervals):
            raise InputError(
                f"The series of the long table share few times in {rows.clock.title}; average them onto a common "
                f"step with `resample`, such as {suggest_step(intervals, rows.clock, 0.75)!r}."
            )
    check_size(len(wide.run), len(names))
    values = np.full((len(names), len(wide.run)), np.nan)
    values[variable, indices] = table.columns[value]
    return replace(wide, table=Table(dict(zip(names, values, strict=True))))


def _find_value_column(table: Table) -> str | None:
    """Return the only column of values. The others are labels, or attributes of them such as a station's height."""
    hinted = [name for name in table.columns if name in hints.VALUE]
    if len(hinted) == 1 and any(name in hints.VARIABLE for name in table.columns):
        check_unmixed(hinted[0], table.columns[hinted[0]])
        return hinted[0] if is_numeric(table.columns[hinted[0]]) else None
    numeric = {name: item for name, item in table.without(table.index).columns.items() if is_numeric(item)}
    names = [name for name in numeric if not has_label_name(name)]
    if sum(2 * len(pd.unique(numeric[name][:1000])) > min(len(table), 1000) for name in names) > 1:
        return None
    labels = [item for name in table.columns if name not in names and (item := encode_labels(table, name)) is not None]
    if len(names) > 1:
        series = combine(np.zeros(len(table), dtype=np.int64), *labels)
        names = [name for name in names if count_distinct(series, pd.factorize(numeric[name])[0]) > series.max() + 1]
    if len(names) == 2 and hinted and hinted[0] in names:  # The other column may number the series.
        return hinted[0] if numeric[min(set(names) - set(hinted))].dtype.kind in "iu" and not labels else None
    return names[0] if len(names) == 1 else None


def _find_series_labels(table: Table, rows: Rows, value: str) -> list[str]:
    """Return the columns that identify the series. One named like "variable" does so even without duplicate times."""
    labels = find_key_columns(table, rows.moments) if rows.has_duplicates else []
    for name in (name for name, values in table.columns.items() if not labels and not is_numeric(values)):
        # Series without common times are blocks that cover one period, or named entities that report irregularly.
        if rows.clock and name not in hints.PERSON and (codes := encode_labels(table, name)) is not None:
            is_entity = name in hints.VARIABLE or name in hints.IDENTIFIER
            is_irregular = is_entity and count_irregular(rows.clock.values, rows.run) > len(codes) / 10
            labels = [name] if (is_irregular or are_blocks(combine(codes))) and rows.overlap_in_time(codes) else []
    if value not in hints.VALUE and not labels:
        return []
    hinted = [name for name in table.columns if name in hints.VARIABLE and name not in labels]
    for name in sorted(hinted, key=lambda name: ("name" not in name.lower(), name)):
        keys = [np.zeros_like(rows.run), *(table.labels(label).codes for label in labels if label in hints.VARIABLE)]
        if (codes := encode_labels(table, name)) is not None and count_distinct(*keys, codes) > count_distinct(*keys):
            labels = [name, *labels]
    return labels


def _name_variables(table: Table, labels: list[str], origin: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return the index of each row's variable, and the variables' names."""
    columns = [table.labels(name) for name in labels]
    first = first_rows(variable := combine(*(column.codes for column in columns)))
    names = [" ".join(filter(pd.notna, row)) for row in zip(*(column[first] for column in columns), strict=True)]
    if "" in names:
        row = origin[first[names.index("")]]
        raise InputError(f"{listed(labels)} is empty in {format_row(row)}; give every row a label.")
    if len(set(names)) < len(names):
        names = [", ".join(f"{name}={item[row]}" for name, item in zip(labels, columns, strict=True)) for row in first]
    return variable, names


def _are_files_variables(rows: Rows, source: np.ndarray, titles: Sequence[str | None]) -> bool:
    """Return whether files of one series each cover the same dates. As runs of one variable they would show no link."""
    if rows.keys or rows.clock is None or not rows.clock.is_calendar or len({*titles} - {None}) < max(len(titles), 2):
        return False
    return count_distinct(source, rows.clock.codes) > count_distinct(rows.clock.codes)
