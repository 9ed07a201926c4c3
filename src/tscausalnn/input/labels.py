"""Label columns, identified by how they partition the rows rather than by their names."""

from functools import cache

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.table import PREVIEW_ROWS, Table, count_distinct, is_numeric, normalize_name

MIN_RUN_LENGTH = 3


def find_key_columns(table: Table, time_codes: np.ndarray) -> list[str]:
    """Return the fewest columns that distinguish rows with equal `time_codes`, the likeliest variable name first.

    Return none if few rows share a time, or if the labels leave many duplicates.
    """
    codes = {name: encoded for name in table.columns if (encoded := encode_labels(table, name)) is not None}
    likely = sorted(
        (name for name in codes if not is_numeric(table.columns[name]) or has_label_name(name)),
        key=lambda name: (name not in hints.VARIABLE, "name" not in name.lower(), "code" in normalize_name(name), name),
    )
    group_sizes = np.bincount(time_codes)

    @cache
    def count_keys(*names: str) -> int:
        return count_distinct(time_codes, *(codes[name] for name in names)) if names else len(group_sizes)

    duplicate_count = len(time_codes) - count_keys()
    min_key_count = len(time_codes) - 0.1 * duplicate_count
    # Measurements also distinguish rows, but have far more levels than a time has rows.
    max_levels = 2 * group_sizes.max()
    keys = list(likely)
    if count_keys(*keys) < min_key_count:
        numeric = (name for name in sorted(codes) if name not in likely and codes[name].max() < max_levels)
        keys += next(([name] for name in numeric if count_keys(*keys, name) >= min_key_count), [])
    key_count = count_keys(*keys)
    for name in reversed(likely):
        if count_keys(*(remaining := [other for other in keys if other != name])) > key_count - MIN_RUN_LENGTH:
            keys = remaining
    if key_count < min_key_count - MIN_RUN_LENGTH:
        return []
    if all(name in hints.VARIABLE or name in hints.PERSON for name in keys):
        return keys
    has_few_levels = count_distinct(*(codes[name] for name in keys)) <= max_levels
    return keys if has_few_levels and duplicate_count > 0.1 * len(time_codes) else []


def encode_labels(table: Table, name: str) -> np.ndarray | None:
    """Return a column as codes if it has several labels or integers that recur, else None."""
    values = table.columns[name]
    is_fractional = values.dtype.kind == "f" and (values[:PREVIEW_ROWS] % 1).any()
    if values.dtype.kind in "Mm" or (is_fractional and not has_label_name(name)):
        return None
    codes = table.labels(name).codes if not is_numeric(values) or has_label_name(name) else pd.factorize(values)[0]
    return codes if codes.min() < codes.max() < len(codes) / 2 else None


def has_label_name(name: str) -> bool:
    """Return whether numbers under this name may be labels."""
    return any(name in names for names in (hints.VARIABLE, hints.PERSON, hints.IDENTIFIER, hints.OCCASION))


def are_blocks(groups: np.ndarray, min_length: int = MIN_RUN_LENGTH) -> bool:
    """Return whether groups, numbered in order of appearance, are contiguous and mostly of `min_length` or more."""
    return bool((np.diff(groups) >= 0).all() and np.quantile(np.bincount(groups), 0.2) >= min_length)


def find_block_columns(table: Table) -> list[str]:
    """Return the columns that mostly keep their value from one row to the next."""
    heads = {name: pd.factorize(values[:PREVIEW_ROWS])[0] for name, values in table.columns.items()}
    return sorted(name for name, head in heads.items() if 2 * np.count_nonzero(head[1:] != head[:-1]) <= len(head))


def compare_autocorrelation(grid: pd.DataFrame) -> float:
    """Return the lag-1 autocorrelation along a doubly centred grid's rows minus that along its columns.

    Time series are autocorrelated, whereas subjects and variables are unordered.
    """
    centred = (grid - grid.mean()).T
    cells = (centred - centred.mean()).T.fillna(0).to_numpy()
    if min(cells.shape) < 2 or not np.abs(cells).max() > 1e-9 * grid.abs().max(axis=None):
        return 0.0
    # Centring biases the autocorrelation by -1 / (n - 1).
    by_axis = [np.mean(it[:, 1:] * it[:, :-1]) / np.mean(it**2) + 1 / (it.shape[1] - 1) for it in (cells, cells.T)]
    return float(by_axis[0] - by_axis[1])
