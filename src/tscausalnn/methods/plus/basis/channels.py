"""The pointwise encoder: each variable becomes a few channels, the same at every lag.

    φ₀(x) = x, or log(x + offset);    φₖ(x) = cos(π k u(x)),    with u(x) in [0, 1] halfway between rank and value,

made orthonormal under the variable's own distribution. They stand for the learned encoder of the paper's Figure 2.
"""

import numpy as np
from scipy.special import ndtr

from tscausalnn.methods.plus.constants import Channels

# Quantiles that crowd towards both tails, where a bent scale changes fastest.
_LEVELS = np.r_[0, ndtr(np.linspace(-3.1, 3.1, 63)), 1]
_MASS = np.gradient(_LEVELS) / np.gradient(_LEVELS).sum()
_TAIL, _SHOULDER, _MEDIAN = 8, 12, 32  # the knots at 0.8%, 2.3% and 50%


def knots_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[variable, knot] observed values that span each row of `values`, and their ranks between 0 and 1."""
    ordered = np.sort(values, axis=1)
    count = np.count_nonzero(~np.isnan(values), axis=1)[:, None]
    knots = np.take_along_axis(ordered, np.rint(_LEVELS * (count - 1)).astype(int), axis=1)
    sides = [row.searchsorted(at) + row.searchsorted(at, "right") for row, at in zip(ordered, knots, strict=True)]
    return knots, np.array(sides) / (2 * count)


def log_scale(values: np.ndarray, knots: np.ndarray, rows: np.ndarray, constants: Channels) -> np.ndarray | None:
    """The knots on a logarithmic scale, if one variable's changes grow with its level, as a river's do.

    Skew alone is no reason: a skewed variable may well be a sum of its causes. The skew must be to the right.
    """
    lowest, reach = knots[0], knots[_MEDIAN] - knots[0]
    if reach == 0 or knots[-1 - _SHOULDER] - knots[_MEDIAN] < constants.log_skew * (knots[_MEDIAN] - knots[_SHOULDER]):
        return None
    now, before = values[rows] - lowest, values[rows - 1] - lowest
    both = ~np.isnan(now + before)
    if both.sum() < constants.log_fewest_rows or np.ptp(before[both]) == 0 or np.ptp(now[both]) == 0:
        return None
    offsets = reach * np.array(constants.log_offsets)[:, None]
    now, before = (np.log(x[both] + offsets) for x in (now, before))
    now, before = (x - x.mean(axis=1, keepdims=True) for x in (now, before))
    spread = np.abs(now - before * ((now * before).sum(axis=1) / (before * before).sum(axis=1))[:, None])
    growth = (spread * before[1]).mean(axis=1) / before[1].std() / (spread.mean(axis=1) + 1e-300)
    if growth[-1] < constants.log_growth:
        return None
    return np.log(knots - lowest + offsets[np.argmin(np.abs(growth))])


def channel_tables(scale: np.ndarray, rank: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """[variable, channel, knot]: the value on `scale`, then waves over its range, orthonormal and simplest first.

    A variable with few distinct values has few channels; the rest are zero. Also returns each knot's place in the
    range, from 0 to 1.
    """
    centred = scale - (scale @ _MASS)[:, None]
    standard = centred / np.sqrt(centred**2 @ _MASS)[:, None]
    # Halfway between rank and value: ranks waste no wave on outliers, but cannot follow a curve into the tails.
    inner = np.clip(standard, standard[:, [_TAIL]], standard[:, [-1 - _TAIL]])
    inner = np.where(inner[:, :1] == inner[:, -1:], rank, inner)
    place = (rank + (inner - inner[:, :1]) / (inner[:, -1:] - inner[:, :1])) / 2
    # The even wave comes first, since the line already stands for most of the first odd one.
    waves = np.array([2, 1, *range(3, channels)])[: channels - 1]
    tables = np.concatenate([standard[:, None], np.cos(np.pi * waves[:, None] * place[:, None])], axis=1)
    tables -= (tables @ _MASS)[..., None]
    for channel in range(1, channels):
        table, earlier = tables[:, channel], tables[:, :channel]
        table -= ((earlier @ (table * _MASS)[..., None]) * earlier).sum(axis=1)
        norm = np.sqrt(table**2 @ _MASS)[:, None]
        table *= (norm > 1e-4) / np.maximum(norm, 1e-4)
    return tables, place
