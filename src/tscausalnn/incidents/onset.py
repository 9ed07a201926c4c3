"""Finding an incident in a table that may have none.

A change is the median of some rows less that of the rows before them, so a spike is none and a drift has ordinary ones.
Each is judged by the changes that came before it. Real metrics have heavy tails, so a change is an incident only if it
is also far beyond all that any metric did earlier.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.incidents.constants import Constants
from tscausalnn.incidents.cycle import without_cycle
from tscausalnn.incidents.series import changes, root_mean_square, stillness, window_medians
from tscausalnn.incidents.surprise import ceiling, surprise

_NARROW, _WIDE = 3, (12, 48)
_TOGETHER = 5  # Stray events come alone, so the mean of this many variables' surprises has a lower bar.
_FEWEST_BEFORE = 6
_FEWEST_WINDOWS = 6  # Of a width, side by side, before any is judged.
_GROWTH = 1.4  # Of the rows that count as the past, each time that they are brought up to date.


class _Change(NamedTuple):
    """One that passes its bar by `excess`, somewhere in the `width` rows from `row`."""

    excess: float
    row: int
    width: int


def find_onset(panel: Panel, target: int | None, constants: Constants) -> int | None:
    """A row at or a little before the clearest incident, or None. One that moves the target comes first."""
    anywhere, at_target = [], []
    for series, width in _views(panel):
        rows, surprises = _surprises(series, width)
        greatest = -np.sort(-surprises, axis=1)[:, :_TOGETHER]
        for peaks in greatest[:, 0], greatest.mean(axis=1):
            anywhere += _clearest(rows, peaks, width, constants)
        if target is not None:
            at_target += _clearest(rows, surprises[:, target], width, constants)
    if not (at_target or anywhere):
        return None
    # Another view or variable may have seen it begin. The window that ends first bounds the onset best.
    best = max(at_target or anywhere)
    near = [own for own in anywhere + at_target if own.row + own.width > best.row - _WIDE[-1]]
    return min(near, key=lambda own: own.row + own.width).row - _FEWEST_BEFORE


def _views(panel: Panel) -> Iterator[tuple[np.ndarray, int]]:
    """Series in which a fault shows as a change of level, each with the width of a window."""
    values, calm = panel.values, without_cycle(panel, len(panel.values))
    for series in (values,) if calm is values else (values, calm):
        yield from ((series, width) for width in (_NARROW, *_WIDE))
    yield stillness(values), _NARROW
    roughness = changes(values)
    yield from ((roughness, width) for width in _WIDE)


def _surprises(series: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which windows start, and [window, variable] the surprise of the change there."""
    stride, before = max(width // 6, 1), max(width, _FEWEST_BEFORE)
    if len(series) < before + (_FEWEST_WINDOWS + 2) * width:
        return np.empty(0, int), np.empty((0, series.shape[1]))
    # The windows are laid from the end, where an incident is likeliest.
    offset = (len(series) - width - before) % stride
    after = window_medians(series[offset + before :], width, stride)
    steps = after - window_medians(series[offset:-width], before, stride)
    rows, sizes = offset + before + stride * np.arange(len(steps)), changes(series)
    result, past = np.full(steps.shape, np.nan), _FEWEST_WINDOWS * width // stride
    fewest = past - width // stride
    while past < len(steps):
        end, earlier, moved = int(_GROWTH * past), steps[: past - width // stride], np.nan_to_num(sizes[: rows[past]])
        # Medians of a signal that is mostly level hide how far it jumps.
        error = root_mean_square(moved) / width
        own = np.minimum(
            surprise(steps[past:end], earlier, error), ceiling(len(moved), np.count_nonzero(moved, axis=0))
        )
        result[past:end] = np.where(np.count_nonzero(~np.isnan(earlier), axis=0) >= fewest, own, np.nan)
        past = end
    return rows, result


def _clearest(rows: np.ndarray, peaks: np.ndarray, width: int, constants: Constants) -> list[_Change]:
    """The change that passes its bar by the most, if any does."""
    if np.isnan(peaks).all():
        return []
    past, judged = rows.searchsorted(rows - width), np.r_[0, np.cumsum(~np.isnan(peaks))]
    low, high = np.nanquantile(peaks, [0.25, 0.75])
    # The more the peaks vary, and the shorter the past, the further the rest of a quiet table outdoes that past.
    bar = np.fmax(np.r_[0, np.fmax.accumulate(peaks)][past], high) + constants.margin + high - low
    bar = np.maximum(bar, constants.alarming) + constants.haste * np.log((1 + judged[-1]) / (1 + judged[past]))
    excess = np.where(judged[past] >= _FEWEST_WINDOWS, peaks - bar, 0)
    if not (excess > 0).any():
        return []
    best = np.nanargmax(excess)
    return [_Change(excess[best], int(rows[(excess > 0) & (rows >= rows[best] - width)][0]), width)]
