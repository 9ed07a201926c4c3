"""Inference of the independent runs, and of the time index within each."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.grid import reading, suggest_step
from tscausalnn.input.keywords import ROW_ORDER, ReadOptions
from tscausalnn.input.labels import MIN_RUN_LENGTH, are_blocks, find_block_columns, find_key_columns
from tscausalnn.input.nesting import resolve_nesting
from tscausalnn.input.rows import Rows
from tscausalnn.input.spacing import count_irregular, remove_daylight_saving
from tscausalnn.input.table import combine, is_numeric
from tscausalnn.input.time_index import TimeIndex
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed, quoted


def find_runs(rows: Rows, named: Collection[str], options: ReadOptions, notes: list[str]) -> Rows:
    """Infer the runs that `series` does not name, and raise for times that still repeat. `named` are variables."""
    is_resampled = options.get("resample") is not None
    may_infer = options.get("series") is None or bool(rows.keys)
    while may_infer and (name := _find_run_label(rows, named)):
        rows = rows.split_inferred([name], notes)
    if may_infer and (rows.clock or options.get("time") is None):
        rows = resolve_nesting(rows, named, options, notes)
    if rows.clock and rows.has_duplicates:
        rows = _split_at_restarts(rows, rows.clock, notes)
    labels = find_key_columns(rows.table.without(named), rows.moments) if rows.has_duplicates else []
    if may_infer and any(name in hints.PERSON for name in labels):
        rows = rows.split_inferred(labels, notes)
    elif is_resampled and labels:
        note = f"Averaged the rows of each step over {listed(labels)}; name it in `series` to keep them apart."
        notes.append(to_check(note))
        rows = rows.drop_columns(labels)
    if rows.clock is None or is_resampled:
        return rows
    rows = _regularize_rows(rows, notes)
    if rows.clock and rows.has_duplicates:
        raise _build_duplicate_error(rows, rows.clock, [name for name in labels if name in rows.table.columns])
    return rows


def _find_run_label(rows: Rows, named: Collection[str]) -> str | None:
    """Return a column in blocks that is named as a subject or run, or at each of whose blocks the time restarts."""
    table = rows.table.without(named)
    hinted = [name for name in table.columns if name in hints.PERSON or (name in hints.IDENTIFIER and not rows.keys)]
    for name in sorted(hinted, key=lambda name: (name not in hints.PERSON, len(pd.unique(table.columns[name])), name)):
        codes = pd.Series(table.labels(name)).ffill().array.codes
        groups = combine(rows.run, codes)
        is_text = name in hints.PERSON and not is_numeric(table.columns[name]) and not rows.has_duplicates
        is_reused = codes.min() == 0 and rows.run.max() < groups.max() < len(groups) / 2 + 1
        if is_reused and (are_blocks(groups, 2) or is_text) and (name in hints.PERSON or rows.overlap_in_time(groups)):
            return name
    if rows.keys or rows.clock is None or rows.is_sorted:
        return None
    ranks = {}
    for name in find_block_columns(table):
        groups = combine(rows.run, pd.factorize(table.columns[name])[0])
        if groups.max() > rows.run.max() and are_blocks(groups) and rows.overlap_in_time(groups):
            steps = np.diff(rows.clock.numbers)[np.diff(groups) == 0]
            if ((steps >= 0).all() or (steps <= 0).all()) and np.mean(steps == 0) < 0.02:
                ranks[name] = is_numeric(table.columns[name]), -groups.max(), name
    return min(ranks, key=ranks.__getitem__, default=None)


def _regularize_rows(rows: Rows, notes: list[str]) -> Rows:
    """Remove daylight saving, and drop the rows without values if the time index is more regular without them.

    Such rows are logged events, prompts sent twice, or placeholders for the hour that is skipped in spring.
    """
    is_empty = np.full(len(rows.run), any(values.dtype.kind == "f" for values in rows.table.columns.values()))
    for values in rows.table.columns.values():
        if values.dtype.kind == "f" and is_empty.any():
            is_empty &= np.isnan(values)
        elif is_numeric(values) and is_empty.any() and not (values[1:] > values[:-1]).all():  # Not a record number.
            is_empty &= (values == np.roll(values, 1)) | (values == np.roll(values, -1))
    candidates = []
    for kept in [rows, rows.take(~is_empty)] if 0 < is_empty.sum() < len(is_empty) else [rows]:
        assert kept.clock is not None
        times = remove_daylight_saving(kept.clock.values, kept.run)
        candidates.append((kept if times is None else replace(kept, clock=replace(kept.clock, values=times)), times))
    if len(candidates) > 1:
        candidates.sort(key=lambda it: (it[0].clock and count_irregular(it[0].clock.numbers, it[0].run), it[1] is None))
    best, times = candidates[0]
    if len(best.run) < len(rows.run):
        notes.append(f"Left out {counted(int(is_empty.sum()), 'row')} without values, as some are off the time grid.")
    if times is not None:
        notes.append("The times follow daylight saving, so its transitions count as ordinary steps.")
    return best


def _split_at_restarts(rows: Rows, index: TimeIndex, notes: list[str]) -> Rows:
    """Start a run wherever the time decreases, if it mostly returns to its first value."""
    times = index.numbers if np.median(np.diff(index.numbers)) >= 0 else -index.numbers
    steps = np.diff(times)
    is_within = np.diff(rows.run) == 0
    is_restart = is_within & (steps <= 0)
    runs = np.r_[0, np.cumsum(is_restart | ~is_within)]
    is_first = (times == pd.Series(times).groupby(rows.run).transform("min").to_numpy())[1:][is_restart]
    if 2 * is_first.sum() <= len(is_first) or np.mean(steps[is_restart] == 0) > 0.1:
        return rows
    # Identical runs are one table pasted again.
    if np.median(np.bincount(runs)) < MIN_RUN_LENGTH or (~_find_copies(rows)).sum() <= np.bincount(runs).max():
        return rows
    notes.append(f"The time in {index.title} restarts, so each restart begins an independent run.")
    return replace(rows, run=runs)


def _find_copies(rows: Rows) -> np.ndarray:
    return pd.DataFrame(dict(enumerate([rows.moments, *rows.table.columns.values()]))).duplicated().to_numpy()


def _build_duplicate_error(rows: Rows, index: TimeIndex, labels: list[str]) -> InputError:
    """Name two rows with the same time, and only the remedies that lose no measurement."""
    is_repeat = pd.Index(rows.moments).duplicated()
    second = is_repeat.argmax()
    first = (rows.moments == rows.moments[second]).argmax()
    run_label = "".join(f" for {quoted(name)} {quoted(keys[second])}" for name, keys in rows.keys.items())
    intervals = np.diff(np.unique(index.numbers[rows.run == rows.run[second]]))
    are_copies = not (is_repeat & ~_find_copies(rows)).any()
    if labels:
        advice = [f"if they belong to independent runs, set `series` to {listed([*rows.keys, *labels])}"]
    elif are_copies or is_repeat.mean() < 0.1:
        advice = ["remove the identical rows" if are_copies else "correct the time of one"]
    else:
        advice = [f"{is_repeat.mean():.0%} of the rows repeat a time with other values, so add a finer time column"]
    if len(labels) == 1 and is_numeric(rows.table.columns[labels[0]]) and not rows.keys:
        series = f"`series` to {listed(index.columns)} and `time` to {listed(labels)}"
        advice.append(f"if {listed(labels)} counts the steps within each time, set {series}")
    if not labels and len(intervals):
        advice.append(f"average them with `resample`, such as {suggest_step(intervals, index, 0.5)!r}")
    is_coarse = is_repeat.mean() >= 0.1 and (np.diff(index.numbers)[np.diff(rows.run) == 0] >= 0).all()
    if not labels and (not index.is_certain or (is_coarse and not are_copies)):
        advice.append(f"if the rows are consecutive steps, set `time` to {ROW_ORDER!r}")
    return InputError(
        f"The time {reading(index.values[second])} is repeated in {index.title}{run_label}, in data rows "
        f"{rows.origin[first] + 1} and {rows.origin[second] + 1}; {'; or '.join(advice)}."
    )
