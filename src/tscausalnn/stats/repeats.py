"""Find blocks of rows that repeat earlier ones exactly, as when a file was appended twice."""

from dataclasses import replace

import numpy as np

from tscausalnn.core.panel import Panel

_BLOCK_LENGTH = 8
_MIN_SURPRISAL = 10.0  # in nats, beyond the logarithm of the number of pairs of blocks
_MIN_REMAINING_ROWS = 30
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def mask_repeated_rows(panel: Panel) -> Panel:
    """Return the panel with repeated rows masked, so that they count as evidence once, and with a note on them."""
    is_repeated = find_repeated_rows(panel.values) & panel.is_target
    if not is_repeated.any() or np.count_nonzero(panel.is_target & ~is_repeated) < _MIN_REMAINING_ROWS:
        return panel
    first = int(is_repeated.argmax())
    where = f"{panel.format_row(first)} of run {panel.run[first] + 1}" if panel.run[-1] else panel.format_row(first)
    note = f"Used once: {is_repeated.sum():,} rows, the first at {where}, repeat earlier blocks of rows exactly."
    return replace(panel, is_target=panel.is_target & ~is_repeated, notes=(*panel.notes, note))


def find_repeated_rows(values: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `values` [row, variable] in blocks that are too improbable to recur by chance."""
    row_count = len(values)
    is_repeated = np.zeros(row_count, bool)
    if row_count < 2 * _BLOCK_LENGTH:
        return is_repeated
    row_hashes = _hash_columns(np.nan_to_num(values + 0.0, nan=np.inf).view(np.uint64).T)
    if np.diff(np.sort(row_hashes)).all():
        return is_repeated
    _, groups, counts = np.unique(row_hashes, return_inverse=True, return_counts=True)
    # A row that equals its predecessor is no surprise, however rare its values.
    surprisals = np.log(row_count / counts[groups]) * np.append(True, groups[1:] != groups[:-1])
    block_hashes = _hash_columns(np.lib.stride_tricks.sliding_window_view(row_hashes, _BLOCK_LENGTH).T)
    _, first, blocks = np.unique(block_hashes, return_index=True, return_inverse=True)
    window = np.ones(_BLOCK_LENGTH)
    is_improbable = np.convolve(surprisals, window, "valid") > 2 * np.log(row_count) + _MIN_SURPRISAL
    return np.convolve(is_improbable & (first[blocks] <= np.arange(len(blocks)) - _BLOCK_LENGTH), window) > 0


def _hash_columns(words: np.ndarray) -> np.ndarray:
    hashes = np.zeros(words.shape[1], np.uint64)
    for word in words:
        hashes = (hashes ^ word) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return hashes
