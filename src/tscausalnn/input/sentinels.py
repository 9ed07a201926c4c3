"""Sentinels: numbers that denote a missing value. They are detected by their distance from all other values."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tscausalnn.input.keywords import ReadOptions, as_list, get_missing_values
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed, quoted

# Nines, other repeated or consecutive digits, the limits of the numeric types, and huge powers of ten.
_FILL_VALUE = re.compile(
    r"99+(?:\.9+|0*)|999+8|[67]999|7777+|888+|3276[78]|65535|2\.147484e\+09|4\.294967e\+09|3\.402823e\+38|9\.96921e\+36"
    r"|9\.99+e\+\d+|1e\+[23]\d|12345(?:67?)?|(?:1\.23456|9\.87654)\de\+\d+"
)
_MIN_LEVELS = 5  # With fewer distinct values, a distant one may be an ordinary level.
_MIN_CONTINUOUS_LEVELS = 20


def mask_sentinels(
    names: list[str], values: np.ndarray, extremes: np.ndarray, options: ReadOptions, notes: list[str], has_fault: bool
) -> None:
    """Set the numbers in `missing`, or else the detected sentinels, to NaN in `values`, [variable, row].

    `extremes` has each variable's minimum and maximum. With a fault, a sentinel must be certain in the first half.
    """
    if options.get("missing") is not None:
        sentinels = [get_missing_values(options, name)[0] for name in names]
        for item in as_list(options["missing"]):
            if (match := re.fullmatch(r"(\w.*)=-?[\d.]+", str(item))) and match[1] not in names:
                notes.append(to_check(f"{quoted(item)} in `missing` had no effect: no variable is {quoted(match[1])}."))
    elif has_fault:
        candidates = map(_find_candidates, values[:, : (values.shape[1] + 1) // 2], extremes)
        sentinels = [[value for value, is_certain in column.items() if is_certain] for column in candidates]
    else:
        sentinels = _resolve_candidates(names, values, list(map(_find_candidates, values, extremes)))
    for name, row, column_sentinels in zip(names, values, sentinels, strict=True):
        for value in sorted(column_sentinels):
            # float32 represents -99.9 only approximately.
            is_sentinel = np.isin(row, [value, float(np.float32(value)) if abs(value) < 3.403e38 else value])
            if count := is_sentinel.sum():
                row[is_sentinel] = np.nan
                notes.append(f"Read {value:.9g} in {quoted(name)} as missing ({counted(int(count), 'cell')}).")


def _resolve_candidates(names: list[str], values: np.ndarray, found: list[dict[float, bool]]) -> list[list[float]]:
    """Return each column's sentinels. A candidate must be certain in at least one column of the table."""
    certain = {value for candidates in found for value, is_certain in candidates.items() if is_certain}

    def format_missing(sentinels: Iterable[float]) -> str:
        """Format a value for `missing`. A number that is measured elsewhere gets the names of its columns."""
        items = []
        for value in sorted(sentinels):
            columns = [name for name, candidates in zip(names, found, strict=True) if value in candidates]
            prefixes = [f"{name}=" for name in columns] if (values == value).any(axis=1).sum() > len(columns) else [""]
            items += [prefix + repr(value).removesuffix(".0") for prefix in prefixes]
        return listed(items or [""], len(items) + 1)

    for name, row, candidates in zip(names, values, found, strict=True):
        for value in candidates.keys() - certain:
            raise InputError(
                f"Column {quoted(name)} has {value:.9g} in {counted(int(np.sum(row == value)), 'cell')}, far from its "
                f"other values; set `missing` to {format_missing(set().union(*found))} if that means no value, or to "
                f"{format_missing(certain)} if it was measured."
            )
    return [list(candidates) for candidates in found]


def _find_candidates(values: np.ndarray, extremes: np.ndarray) -> dict[float, bool]:
    """Return the candidate sentinels at either end of a column, and whether each is certain."""
    if not any(_is_fill_value(item) or _is_round(item) or _is_extreme(item, values) for item in extremes):
        return {}
    if not len(distinct := np.sort(pd.unique(values[~np.isnan(values)]))):
        return {}
    # Several sentinels may share a column, and must not count as each other's neighbours.
    low = next((k for k, value in enumerate(distinct) if not _is_fill_value(value)), len(distinct) - 1)
    high = next((k for k in range(len(distinct) - 1, low, -1) if not _is_fill_value(distinct[k])), low)
    inner = distinct[low : high + 1]
    results = {value: _classify_sentinel(value, values, inner) for value in (*distinct[:low], *distinct[high + 1 :])}
    for value, others in ((inner[0], inner[1:]), (inner[-1], inner[:-1])) if len(inner) > _MIN_LEVELS else ():
        if _is_round(value):
            results[value] = _classify_sentinel(value, values, others)
        elif len(others) >= _MIN_CONTINUOUS_LEVELS and _is_extreme(value, values):
            results[value] = abs(value) > 1e6 * np.abs(others).max()
    return {float(value): is_certain for value, is_certain in results.items() if is_certain is not None}


def _classify_sentinel(value: float, values: np.ndarray, others: np.ndarray) -> bool | None:
    """Return True for a sentinel, False for an ambiguous value, and None for a measurement."""
    span, magnitude = others[-1] - others[0], np.abs(others).max()
    distance = max(others[0] - value, value - others[-1])
    is_continuous = len(others) >= _MIN_CONTINUOUS_LEVELS
    cell_count = np.count_nonzero(is_equal := values == value)
    block_count = np.count_nonzero(np.diff(is_equal, prepend=False) & is_equal)
    is_large = abs(value) > 1.5 * magnitude
    has_wrong_sign = value < 0 <= others[0]
    is_far = (has_wrong_sign and distance > span > 0) or (is_continuous and distance > 3 * span)
    if _is_fill_value(value) and value < 0:
        is_certain = has_wrong_sign or distance > span > 0
    elif _is_fill_value(value):  # A percentage can be 99, a price 999, and a sensor can saturate.
        is_separated = is_large and distance > (3 if value < 100 else 1 if is_continuous else 2) * span > 0
        is_certain = (is_separated and (is_continuous or value > 5 * magnitude)) or value > 1e6 * magnitude > 0
        is_far |= is_separated
    elif has_wrong_sign:  # A non-negative quantity is dense down to its lower bound.
        is_certain = is_continuous and cell_count > 2 and distance > 2 * (others[5] - others[0])
    else:
        recurs = block_count > 2 or cell_count > 10
        is_certain = is_continuous and value < 0 and is_large and distance > 2 * span and recurs
    return True if is_certain else False if is_far and block_count > 2 else None


def _is_extreme(value: float, values: np.ndarray) -> bool:
    """Return whether a finite value recurs, and its magnitude is over 1,000 times that of every other."""
    recurs = np.isfinite(value) and np.count_nonzero(values == value) > 2
    return bool(recurs and abs(value) > 1e3 * np.fmax.reduce(np.abs(values[values != value]), initial=0))


def _is_fill_value(value: float) -> bool:
    return bool(_FILL_VALUE.fullmatch(f"{abs(value):.7g}"))


def _is_round(value: float) -> bool:
    """Return True for numbers such as 5000, -200, -9.99 or -999.25, but not for 0."""
    return bool(re.fullmatch(r"-?[1-9]\d?0*|-99+\.\d+|-[09]\.9+", f"{value:.7g}"))
