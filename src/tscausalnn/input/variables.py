"""Selection, encoding and validation of the variables. Arrays here are [variable, row]."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from tscausalnn.input.cells import MISSING, check_unmixed
from tscausalnn.input.dates import MONTHS, parse_times
from tscausalnn.input.keywords import ReadOptions, get_missing_values
from tscausalnn.input.rows import Rows
from tscausalnn.input.sentinels import mask_sentinels
from tscausalnn.input.table import UNNAMED_INDEX, check_size, first_rows, fold_label, format_row, is_numeric
from tscausalnn.input.time_index import is_duration
from tscausalnn.stats.identities import find_identities
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed, quoted

MAX_CATEGORIES = 12
_MISSING_CATEGORIES = {*map(fold_label, MISSING)} - {"none", "nil"}  # "None" is a category beside "rain" and "snow".
_CALENDAR_WORD = re.compile(
    rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
)


def extract_variables(
    rows: Rows,
    order: np.ndarray | slice,
    named: Collection[str],
    options: ReadOptions,
    notes: list[str],
    has_fault: bool,
) -> tuple[list[str], np.ndarray, list[str]]:
    """Return the names, a copy of the values in `order` with sentinels as NaN, and the categorical names."""
    table = rows.table
    columns = {}
    categorical, row_labels, texts = [], [], []
    for name, values in table.columns.items():
        if name not in named and (name in table.index or (name == UNNAMED_INDEX and values.dtype.kind in "iu")):
            row_labels.append(name)
        elif is_numeric(values):
            columns[name] = values[order]
        elif is_duration(name, values):
            durations = values if values.dtype.kind == "m" else parse_times(name, values, None, notes)
            columns[name] = durations[order] / np.timedelta64(1, "h")
            notes.append(f"Read {quoted(name)} as a duration, in hours.")
        else:
            check_unmixed(name, values)
            labels = table.labels(name)[order]
            labels = labels.set_categories(labels.categories.difference(get_missing_values(options, name)[1], False))
            if (encoded := _encode_categories(labels, rows.run[order], name in named, has_fault)) is None:
                texts.append(name)
                continue
            columns[name] = encoded[0]
            categorical.append(name)
            notes.append(f"Read {quoted(name)} as a categorical variable, numbering {listed(encoded[1])} from 0.")
    if unused := [name for name in texts if name in named]:
        raise InputError(f"There are no numbers in {listed(unused)}, nor 2 to {MAX_CATEGORIES} categories; omit it.")
    if not columns:
        others = f", only {listed(table.columns)}" if table.columns else ""
        raise InputError(f"The table has no column of numbers to analyse{others}; it needs one for each variable.")
    for reason, names in ("row labels that are not a regular time index", row_labels), ("text", texts):
        notes += [f"Left out {listed(names)}: {reason}."] if names else []
    if booleans := [name for name in columns if table.columns[name].dtype.kind == "b"]:
        notes.append(f"Read true and false in {listed(booleans)} as 1 and 0.")

    check_size(len(rows.run), len(columns))
    names = list(columns)
    values = np.array(list(columns.values()), dtype=float)
    extremes = np.c_[np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)]
    mask_sentinels(names, values, extremes, options, notes, has_fault)
    for index in (index for index in np.flatnonzero(np.isinf(extremes).any(axis=1)) if np.isinf(values[index]).any()):
        row = format_row(rows.origin[order][np.isinf(values[index])].min())
        advice = f"correct that value, or set `missing` to {listed(np.unique(values[np.isinf(values)]))}"
        raise InputError(f"Column {quoted(names[index])} is infinite in {row}; {advice}.")
    return names, values, categorical


def _encode_categories(
    labels: pd.Categorical, run: np.ndarray, is_named: bool, has_fault: bool
) -> tuple[np.ndarray, list[str]] | None:
    """Return each sorted row's code and the categories, or None if the text is not a variable.

    Text in one block per value, or in a fixed cycle, labels the rows instead. With a fault, one change suffices.
    """
    words = [None if (word := fold_label(label)) in _MISSING_CATEGORIES else word for label in labels.categories]
    merged, categories = pd.factorize(np.array(words, dtype=object))
    if not 2 <= (size := len(categories)) <= MAX_CATEGORIES:
        return None
    codes = np.r_[merged, -1][labels.codes]
    observed = codes[codes >= 0]
    pairs = (observed[:-1] * size + observed[1:])[np.diff(run[codes >= 0]) == 0]
    transitions = np.bincount(pairs, minlength=size**2).reshape(size, size)
    recurs = has_fault or transitions.sum() - np.trace(transitions) >= 2 * size
    is_cycle = np.count_nonzero(transitions) <= size or all(map(_CALENDAR_WORD.fullmatch, categories))
    if not is_named and (is_cycle or not recurs):
        return None
    # The Fiedler vector of the transitions orders categories such as low, medium and high, whatever their spelling.
    by_appearance = pd.unique(observed)
    weights = (transitions + transitions.T + 1e-3)[np.ix_(by_appearance, by_appearance)]
    scale = np.sqrt(weights.sum(axis=1))
    ranks = np.argsort(np.linalg.eigh(weights / scale / scale[:, None])[1][:, -2] / scale, kind="stable")
    skew = np.bincount(observed)[order := by_appearance[ranks]] @ np.linspace(-1, 1, len(ranks))
    if skew > 1e-9 or (abs(skew) <= 1e-9 and ranks[0] > ranks[-1]):  # The more frequent end comes first.
        order = order[::-1]
    spellings = pd.Series(labels.categories).groupby(merged).min()
    return np.r_[np.argsort(order), np.nan][codes], [spellings[code] for code in order]


def find_varying(names: list[str], values: np.ndarray, run: np.ndarray, notes: list[str], keep: bool) -> np.ndarray:
    """Return which variables change within a sorted run, or with `keep` which are non-empty. Note the others."""
    starts = first_rows(run)
    low, high = np.fmin.reduceat(values, starts, axis=1), np.fmax.reduceat(values, starts, axis=1)
    if (is_empty := np.isnan(low).all(axis=1)).all():
        raise InputError(f"There are no numbers in {listed(names)}; the table needs a numeric column per variable.")
    # A computed constant may differ in its last digits.
    if not (varies := ~is_empty if keep else (high - low > 1e-14 * np.abs(high)).any(axis=1)).any():
        raise InputError(f"Nothing changes over time in {listed(names)} ({counted(len(run), 'row')}); give more rows.")
    reasons = {"empty": is_empty, "constant" if len(starts) == 1 else "constant in each run": ~varies & ~is_empty}
    for reason, applies in reasons.items():
        if applies.any():
            notes.append(f"Left out {listed(names[index] for index in np.flatnonzero(applies))}: {reason}.")
    return varies


def describe_missing(names: list[str], counts: np.ndarray, row_count: int) -> list[str]:
    """Return notes on the variables with missing values, in descending order of `counts`."""
    if not (order := sorted(np.flatnonzero(counts), key=lambda index: (-counts[index], names[index]))):
        return []
    notes = [f"Found {counted(counts.sum(), 'missing value')}, in {listed((names[index] for index in order), 5)}."]
    if sparse := [names[index] for index in order if 2 * counts[index] > row_count]:
        notes.append(to_check(f"More than half of the values are missing in {listed(sparse)}, which leaves few rows."))
    return notes


def describe_identities(names: list[str], values: np.ndarray) -> list[str]:
    """Return notes on the variables that are duplicates, or exact linear functions of others."""
    identities = find_identities(values, names)
    notes = []
    for group in identities.duplicates:
        note = f"{listed(sorted(names[index] for index in group))} are duplicates, but for units at most. All are kept"
        notes.append(to_check(f"{note}, though the data cannot tell their links apart; keep one with `columns`."))
    for group, total in zip(identities.sums, identities.totals, strict=True):
        note = f"{listed(sorted(names[index] for index in group))} form an exact linear identity. All are kept"
        if total is None:
            notes.append(to_check(f"{note}, but fit alone cannot tell which of them is the effect."))
        else:
            note += f". {quoted(names[total])} varies like the total of the others"
            notes.append(f"{note}, so the default method takes it as their effect.")
    return sorted(notes)
