"""Panels and diaries with nested counters: sessions within subjects, prompts within days."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.keywords import ReadOptions
from tscausalnn.input.labels import are_blocks, compare_autocorrelation, find_block_columns, has_label_name
from tscausalnn.input.rows import Rows
from tscausalnn.input.spacing import MIN_UNIT_SHARE, SECONDS, count_steps, estimate_step
from tscausalnn.input.table import PREVIEW_ROWS, Table, combine, is_numeric
from tscausalnn.input.time_index import TimeIndex, build_numeric_index
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted

_PERIODS_PER_DAY = (24, 48, 96, 144, 288)  # These counts fill a day, so the next date continues the run.
_MIN_Z_SCORE = 3


def resolve_nesting(rows: Rows, named: Collection[str], options: ReadOptions, notes: list[str]) -> Rows:
    """Where a counter restarts with some labels, make the labels the runs and the counter the time index."""
    index = rows.clock
    # The current index may be the counter, one of the labels, or neither.
    current = {" ".join(index.columns): index.values} if index else {}
    table = replace(rows.table, columns=rows.table.without(named).columns | current)
    if (nesting := _find_nesting(table, rows.run, current)) is None:
        return rows
    labels, counter = nesting
    if index and not current.keys() & {*labels, counter} and _prefers_index(index, rows, labels, options):
        notes.append(f"Left out {listed([*labels, counter])}: redundant with the time index.")
        return rows.drop_columns([*labels, counter])

    if len(labels) == 1 and not rows.keys and not (counter in current and options.get("time")):
        if (time := _choose_time(table, labels[0], counter)) != counter and labels[0] in current:
            return rows
        if time is None:
            raise InputError(
                f"{listed([*labels, counter])} number the rows, and either could be time; set `series` to "
                f"{quoted(labels[0])} and `time` to {quoted(counter)}, or the other way round."
            )
        labels, counter = ([counter], time) if time != counter else nesting
    period = table.columns[counter] - table.columns[counter].min()
    if index and index.is_dated and labels == list(current) and period.max() + 1 in _PERIODS_PER_DAY:
        times = index.values + np.rint(period * SECONDS["day"] / (period.max() + 1)).astype("timedelta64[s]")
        return replace(rows.drop_columns([counter]), clock=TimeIndex((*index.columns, counter), times))

    if labels:
        rows = replace(rows, table=replace(table, columns=current | rows.table.columns)).split_inferred(labels, notes)
    if counter in current:
        return rows.drop_columns(current.keys() - set(named))
    if index and not current.keys() & set(labels):
        notes.append(f"Left out {index.title}, since {quoted(counter)} counts the steps.")
    index = build_numeric_index(counter, table.columns[counter], notes)
    return replace(rows.drop_columns([counter, *current]), clock=index)


def _prefers_index(index: TimeIndex, rows: Rows, labels: list[str], options: ReadOptions) -> bool:
    """Return whether `index` is better than the counter. Row numbers and randomly timed prompts are not."""
    if options.get("time") is not None or options.get("resample") is not None:
        return True
    intervals = np.diff(index.numbers)[np.diff(rows.run) == 0]
    if not (index.is_certain or not (labels or rows.keys)) or np.sum(intervals > 0) <= 0.9 * len(intervals):
        return False
    counts, is_off_grid = count_steps(intervals[intervals > 0], estimate_step(intervals))
    return bool(is_off_grid.mean() < 0.05 and np.mean(counts == 1) >= MIN_UNIT_SHARE)


def _find_nesting(table: Table, run: np.ndarray, current: Collection[str]) -> tuple[list[str], str] | None:
    """Return labels, outermost first, and a counter that restarts wherever they change."""
    counters = [name for name, values in table.columns.items() if _is_counter(values[:PREVIEW_ROWS])]
    is_within = np.diff(run) == 0
    for counter in sorted(counters, key=lambda name: (name not in current, name not in hints.OCCASION, name)):
        steps = np.diff(table.columns[counter].astype(float))
        if not 0 < np.mean(is_restart := ~(steps > 0)) <= 0.45 or not _is_counter(table.columns[counter]):
            continue
        if not (is_restart & is_within).any():
            return [], counter
        codes = {name: pd.factorize(table.columns[name])[0] for name in find_block_columns(table)}
        changes = {name: (np.diff(codes[name]) != 0) & is_within for name in codes}
        aligned = [name for name in codes if changes[name].any() and np.mean(is_restart[changes[name]]) > 0.7]
        aligned.sort(key=lambda name: (not has_label_name(name), -np.count_nonzero(changes[name]), name))
        outer = [name for name in aligned if are_blocks(combine(run, codes[name]), 2)]
        for labels in (*([name] for name in outer), *([name, inner] for name in outer for inner in aligned)):
            is_inside = np.diff(groups := combine(run, *(codes[name] for name in labels))) == 0
            # A prompt may be logged twice, which is reported later.
            if are_blocks(groups, 2) and not (steps[is_inside] < 0).any() and np.mean(is_restart[is_inside]) < 0.02:
                return labels, counter
    return None


def _choose_time(table: Table, outer: str, inner: str) -> str | None:
    """Return which counter of a panel is time, by name or else by autocorrelation. None if neither shows it."""
    if inner in hints.PERSON and outer not in hints.PERSON:
        return outer
    is_subject = outer in hints.PERSON or outer in hints.IDENTIFIER or table.columns[outer].dtype.kind == "O"
    if is_subject or inner in hints.TIME or inner in hints.OCCASION:
        return inner
    cells = pd.MultiIndex.from_arrays([pd.factorize(table.columns[outer])[0], table.columns[inner]])
    variables = sorted(name for name, values in table.without([outer, inner]).columns.items() if is_numeric(values))
    if not variables or np.prod(cells.levshape) > 10 * len(table):
        return None
    ranks = (pd.Series(table.columns[name], cells).rank()[~cells.duplicated()] for name in variables[:20])
    differences = [compare_autocorrelation(column.unstack()) for column in ranks]
    z_score = np.mean(differences) * np.sqrt(len(differences) * len(table) / 2)
    return None if abs(z_score) < _MIN_Z_SCORE else inner if z_score > 0 else outer


def _is_counter(values: np.ndarray) -> bool:
    """Return whether numbers mostly increase, and mostly by one amount."""
    if values.dtype.kind not in "fiu" or len(values) < 6:
        return False
    increments = (steps := np.diff(values.astype(float)))[steps > 0]
    return len(increments) > len(steps) / 2 and bool(np.mean(increments < 1.001 * increments.min()) > 0.5)
