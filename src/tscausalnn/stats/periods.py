"""Cycles in a series, found as lines that stand above its local spectrum, and samples that avoid them."""

from collections.abc import Sequence
from itertools import product

import numpy as np

RESOLUTION = 0.7
"""Lines that are closer than this many cycles over the whole series are one."""

_CELLS_AT_A_TIME = 2**16
_FEWEST_STEPS = 24
_FEWEST_CYCLES = 3
_BINS_PER_BLOCK = 24
_FALSE_LINE_RATE, _USUAL_VARIABLES = 0.002, 10  # for each variable, and no more in all than for that many
_MOST_OVERTONES, _MOST_RUNS = 12, 32


def find_periods(series: np.ndarray, step: np.ndarray, run: np.ndarray, natural: Sequence[float] = ()) -> list[float]:
    """The periods of one series in steps, strongest first. NaN is missing."""
    return [float(1 / frequency) for frequency in find_frequencies(series[None], step, run, natural)]


def find_frequencies(
    series: np.ndarray, step: np.ndarray, run: np.ndarray, natural: Sequence[float] = (), most: int = 8
) -> np.ndarray:
    """Cycles per step of the lines in any of `series` [variable, row], strongest first, read from the longest runs.

    A line that cannot be told from one of the `natural` frequencies, or from an overtone of one, is put there.
    """
    starts = np.flatnonzero(np.diff(run, prepend=-1))
    sizes = np.diff(starts, append=len(run))
    if sizes.max() < _FEWEST_STEPS:
        return np.empty(0)
    runs = [start + np.arange(size) for start, size in zip(starts, sizes, strict=True) if size >= 0.9 * sizes.max()]
    # A clock that is mostly gaps would make the grid huge, and its spectrum meaningless.
    runs = [rows[step[rows] - step[rows[0]] < 4 * len(rows)] for rows in runs[:_MOST_RUNS]]
    length = int(max(step[rows[-1]] - step[rows[0]] for rows in runs)) + 1
    if length < _FEWEST_STEPS:
        return np.empty(0)
    power, taper = np.zeros((len(series), length // 2 + 1)), np.sin(np.pi * np.arange(length) / length) ** 2
    together = 1 + _CELLS_AT_A_TIME // length
    for rows, some in product(runs, [slice(at, at + together) for at in range(0, len(series), together)]):
        grid = np.full((len(series[some]), length), np.nan)
        grid[:, step[rows] - step[rows[0]]] = series[some, rows]
        power[some] += np.abs(np.fft.rfft(_whiten(grid) * taper)) ** 2
    # The median of a sum of that many exponentials falls short of its mean by about a third of one.
    amplitude, ratio = np.sqrt(power), power / _background(power) * (1 - (1 - np.log(2)) / len(runs))
    ratio[:, :_FEWEST_CYCLES] = 0
    # The ratio is exponential where the background is known; the factor allows for its being estimated.
    which, peak = np.nonzero(
        ratio > 1.35 * np.log(ratio.shape[1] * max(len(series) / _USUAL_VARIABLES, 1) / _FALSE_LINE_RATE)
    )
    left, top = amplitude[which, peak - 1], amplitude[which, peak]
    right = amplitude[which, np.minimum(peak + 1, ratio.shape[1] - 1)]
    # Under a Hann taper three bins place a line far more finely than one bin, which keeps it in phase to the end.
    position = peak + 2 * (right - left) / (left + 2 * top + right)
    position[peak == length / 2] = length / 2
    exact = np.outer(natural, np.arange(1, _MOST_OVERTONES + 1)) * length
    if len(exact := exact[exact[:, 0] >= _FEWEST_CYCLES - 1].ravel()):
        nearest = exact[np.abs(position[:, None] - exact).argmin(axis=1)]
        position = np.where(np.abs(position - nearest) < RESOLUTION / 2, nearest, position)
    found: list[float] = []
    for index in np.argsort(-ratio[which, peak]):
        is_peak = top[index] >= max(left[index], right[index])
        if is_peak and len(found) < most and all(abs(position[index] - other) > RESOLUTION for other in found):
            found.append(position[index])
    return np.array(found) / length


def _whiten(grid: np.ndarray) -> np.ndarray:
    """Remove first-order memory, so that a trend or a random walk leaves a level spectrum. Gaps become zero."""
    seen = ~np.isnan(grid)
    centred = np.where(seen, grid, 0)
    centred -= seen * centred.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    paired = seen[:, 1:] & seen[:, :-1]
    now, before = centred[:, 1:] * paired, centred[:, :-1] * paired
    memory = (now * before).sum(axis=1) / np.maximum((before * before).sum(axis=1), 1e-300)
    white = np.zeros_like(grid)
    white[:, 1:] = now - memory[:, None] * before
    return white


def _background(power: np.ndarray) -> np.ndarray:
    """The median power near each bin, by blocks, so that a line does not raise its own bar."""
    bins = power.shape[1]
    width = min(bins, max(_BINS_PER_BLOCK, bins // 64))
    starts = np.linspace(0, bins - width, max(2, 2 * bins // width)).astype(int)
    medians = np.sort(power[:, starts[:, None] + np.arange(width)], axis=2)[:, :, width // 2]
    # The larger of the two blocks that cover a bin: a sloping spectrum then gives no false lines.
    after = np.searchsorted(starts + width // 2, np.arange(bins))
    level = np.maximum(medians[:, np.maximum(after - 1, 0)], medians[:, np.minimum(after, len(starts) - 1)])
    return level + 1e-12 * power.max(axis=1, keepdims=True) + 1e-300


def thin(rows: np.ndarray, most: int) -> np.ndarray:
    """At most that many of `rows`, evenly spread. A stride of the golden ratio falls in step with no cycle."""
    return rows if len(rows) <= most else rows[np.unique((np.arange(most) * 0.6180339887 % 1 * len(rows)).astype(int))]


def stretches(rows: np.ndarray, most: int, count: int, lead: int) -> tuple[np.ndarray, np.ndarray]:
    """At most that many of `rows`, in `count` stretches, evenly spread; and those with the `lead` rows above."""
    if len(rows) > most:
        starts = np.linspace(0, len(rows) - most // count, count).astype(int)
        rows = rows[starts[:, None] + np.arange(most // count)].ravel()
    is_read = np.zeros(rows[-1] + 1, bool)
    is_read[np.maximum(rows - np.arange(lead + 1)[:, None], 0)] = True
    return rows, np.flatnonzero(is_read)
