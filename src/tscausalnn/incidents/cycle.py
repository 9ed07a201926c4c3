"""Taking out a daily cycle, or any other, so that the morning's rise and the nightly batch are no news."""

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.incidents.series import median, root_mean_square, unit_of
from tscausalnn.stats.calendar import calendar_frequencies
from tscausalnn.stats.periods import find_frequencies

_CYCLES_KEPT = 4
_SHORTEST = 6
# Of a variable's spread, what the cycle must leave at most.
_WORTHWHILE = 0.75


def without_cycle(panel: Panel, normal: int) -> np.ndarray:
    """The values less their median at the same phase of earlier cycles, for the variables that this explains.

    The period and the cycles come from the first `normal` rows. The first cycle has none before it, and is missing.
    """
    values, natural = panel.values, calendar_frequencies(panel)
    scaled = values[:normal] / unit_of(values[:normal])
    lines = find_frequencies(scaled.T, panel.step[:normal], panel.run[:normal], natural, most=3)
    periods = {round(1 / frequency) for frequency in (*natural, *lines)}
    best, result = 0.0, values
    for period in sorted(period for period in periods if _SHORTEST <= period <= normal / 1.5):
        rest = values - _earlier(values, panel.step, period, normal)
        gain = _gain(values[:normal], rest[:normal], period)
        if (total := gain[gain > -np.log(_WORTHWHILE)].sum()) > best:
            best, result = total, np.where(gain > -np.log(_WORTHWHILE), rest, values)
    return result


def _earlier(values: np.ndarray, step: np.ndarray, period: int, normal: int) -> np.ndarray:
    skipped = (step - step[normal - 1] - 1).clip(0) // period
    steps = step - period * (skipped + np.arange(1, _CYCLES_KEPT + 1)[:, None])
    rows = step.searchsorted(steps)
    return median(np.where((step[rows] == steps)[..., None], values[rows], np.nan))


def _gain(values: np.ndarray, rest: np.ndarray, period: int) -> np.ndarray:
    """[variable] the log of how much smaller the changes over half a period become."""
    half = period // 2
    before, after = (series[half:] - series[:-half] for series in (values, rest))
    is_known = ~np.isnan(after)
    before, after = root_mean_square(np.where(is_known, before, np.nan)), root_mean_square(after)
    left = np.divide(after, before, out=np.ones_like(after), where=(before > 0) & (is_known.sum(axis=0) >= 10))
    return -np.log(left + 1e-6)
