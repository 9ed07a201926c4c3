"""Cumulative counters, such as bytes written since the last restart.

A counter decreases only at a reset. Some measurements are monotonic too, so one more sign is required: increments so
variable that a noisy measurement would have decreased, increments that are Poisson counts, a reset, or a name. A
series that resets often is a level, such as a stock that is refilled, unless it restarts from zero each time.
"""

import math

import numpy as np

from tscausalnn.input import hints
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted

_MIN_INCREMENTS = 10
_MAX_RESET_RATE = 0.005
_PREVIEW_ROWS = 64


def find_counter_directions(
    names: list[str], values: np.ndarray, run: np.ndarray, counters: list[str] | None, has_fault: bool
) -> np.ndarray:
    """Return, for each of the sorted [variable, row], +1 for a counter, -1 for one that counts down, or else 0.

    With a fault only the first half is tested, since a leak increases as a counter does; an ambiguous one is a level.
    """
    variables = list(zip(names, values, strict=True))
    if counters is not None:
        is_decreasing = [name in counters and np.nansum(np.sign(np.diff(row))) < 0 for name, row in variables]
        return np.isin(names, counters) * np.where(is_decreasing, -1, 1)
    rows = slice((len(run) + 1) // 2 if has_fault else None)
    directions = {name: _infer_direction(name, row[rows], run[rows]) for name, row in variables}
    if not has_fault and (ambiguous := [name for name in names if directions[name] is None]):
        certain = [name for name in names if directions[name]]
        raise InputError(
            f"{quoted(ambiguous[0])} repeatedly increases and resets to zero; set `counters` to "
            f"{listed([*certain, *ambiguous])} if it counts events, or to {listed(certain or [''])} if it is a level."
        )
    return np.array([direction or 0 for direction in directions.values()])


def _infer_direction(name: str, values: np.ndarray, run: np.ndarray) -> int | None:
    """Return None if the series could be a counter or a level."""
    preview = np.diff(values[:_PREVIEW_ROWS])
    if min(np.count_nonzero(preview > 0), np.count_nonzero(preview < 0)) > _PREVIEW_ROWS // 4:
        return 0
    is_within = np.diff(run[~np.isnan(values)]) == 0
    values = values[~np.isnan(values)]
    direction = 1 if np.sign(np.diff(values)[is_within]).sum() >= 0 else -1
    values = direction * values
    steps = np.diff(values)[is_within]
    rises, resets = np.flatnonzero(steps > 0), np.flatnonzero(steps < 0)
    if len(rises) < max(_MIN_INCREMENTS, 3 * len(resets)) or len(resets) > 0.1 * len(steps):
        return 0
    before, after = values[:-1][is_within][resets], values[1:][is_within][resets]
    if len(resets):
        if (after - values.min() > 0.5 * (before - values.min())).any() or resets[0] < rises[0]:
            return 0
        # A timer, such as the days since rain, has a constant increment.
        is_timer = np.mean(np.isclose(steps[rises], np.median(steps[rises]), rtol=0.05, atol=0)) > 0.9
        if is_timer or np.median(before - after) < 3 * np.median(steps[rises]):
            return 0
    if not _is_random_sum(name, steps, rises, has_reset=len(resets) > 0):
        return 0
    if len(resets) <= run[-1] + 1 and (direction > 0 or len(resets) <= 1):
        return direction
    if direction < 0 or np.median(np.abs(after) - 0.2 * before) > 0:
        return 0
    return 1 if name in hints.COUNTER or len(resets) <= _MAX_RESET_RATE * len(steps) else None


def _is_random_sum(name: str, steps: np.ndarray, rises: np.ndarray, has_reset: bool) -> bool:
    """Return whether a monotonic series is a sum of random increments, rather than a precisely measured trend."""
    # A forward-filled trend increases at equal intervals.
    waits = np.diff(rises)
    is_filled = np.median(waits) > 1 and np.mean(np.abs(np.diff(waits)) <= np.maximum(1, 0.25 * waits[1:])) > 0.9
    increments = steps[rises] if is_filled else steps[steps >= 0]
    variation = _estimate_variation(increments, 1)
    # Rounding and noise around a trend cancel over a few steps, whereas random increments accumulate.
    if (block_variation := _estimate_variation(increments, 4)) < 0.65 * variation:
        variation = block_variation
    # In a smooth curve, the difference between increments grows with their distance.
    if variation < 1e-3 or (block_variation > 5 * variation and name not in hints.COUNTER):
        return False
    expected_decreases = len(steps) * 0.5 * math.erfc(1 / variation / math.sqrt(2))
    return expected_decreases > 5 or has_reset or name in hints.COUNTER or _are_poisson_counts(increments, variation)


def difference_counter(values: np.ndarray, direction: int, is_consecutive: np.ndarray, has_fault: bool) -> np.ndarray:
    """Return the first difference, with NaN after a gap and at a reset. A fault may cause sustained decreases."""
    change = np.diff(values, prepend=np.nan)
    is_reset = direction * change < 0
    if has_fault:
        is_reset &= ~(np.roll(is_reset, 1) | np.roll(is_reset, -1))
    return np.where(is_consecutive & ~is_reset, change, np.nan)


def _estimate_variation(increments: np.ndarray, block: int) -> float:
    """Return one step's coefficient of variation from adjacent blocks, so that a drifting rate does not inflate it."""
    sums = np.convolve(increments, np.ones(block), "valid")
    total, difference = sums[block:] + sums[:-block], np.abs(sums[block:] - sums[:-block])
    return math.sqrt(math.pi * block) * float(np.mean(difference[total > 0] / total[total > 0]))


def _are_poisson_counts(increments: np.ndarray, variation: float) -> bool:
    """Return whether the increments are integer multiples of one quantum, with about Poisson dispersion."""
    gaps = np.diff(np.unique(increments))
    if len(gaps := gaps[gaps > 1e-6 * increments.mean()]) < 4 or len(increments) < 50:
        return False
    counts = increments / gaps.min()
    return bool(np.abs(counts - np.rint(counts)).max() < 0.01 and 0.7 < variation**2 * counts.mean() < 1.5)
