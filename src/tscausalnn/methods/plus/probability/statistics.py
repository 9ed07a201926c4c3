"""An excerpt seen in the ways that tell a link from what mimics one."""

import numpy as np
from scipy.special import ndtri

from tscausalnn.methods.plus.constants import Probability
from tscausalnn.methods.plus.probability.excerpt import Excerpt
from tscausalnn.methods.plus.probability.linear import as_t, autoregress, correlation, own_fit, peculiar, standardised
from tscausalnn.methods.plus.probability.rates import rate_tests

NAMED_LAGS = 3
"""A pair's evidence holds this many lags one by one."""

_CLIP = 6.0  # in standard deviations


class Statistics:
    """Autoregressions, correlations and residuals of one excerpt.

    Args:
        promise: See `rate_tests`.

    Attributes:
        windows: [lag, variable, row] of the anomalies, with `moments` their correlations. `of_ranks` are those of the
            values' normal scores, which keep their trends and lose their outliers.
        deep, shallow: At `depth` lags, and at one. In reversed time a true lead turns round, while the false one of
            a noisy sensor stays (Haufe et al. 2013).
        surprises: [variable, row], what a variable's own past leaves of it, and `sizes` the root of their size.
        crossed, crossed_alone, crossed_sizes: t-statistics [lag, cause, effect] between the surprises, between what
            is peculiar to each, and between their sizes.
    """

    def __init__(self, excerpt: Excerpt, promise: np.ndarray, max_lag: int, constants: Probability) -> None:
        history, values = excerpt.history, excerpt.values
        self.depth = depth = _depth(history, len(values), max_lag, constants)
        # If each run is a single row, there is no past, and the rows above stand in for it.
        at, steps = (np.flatnonzero(history >= min(lags, history.max())) for lags in (depth, 1))
        self.rows = rows = len(at)

        def windows(x: np.ndarray) -> np.ndarray:
            return standardised(np.stack([x.take(at - lag, axis=1) for lag in range(depth + 1)]))

        self.windows = windows(standardised(excerpt.anomalies, _CLIP))
        self.moments, self.of_ranks = _moments(self.windows), _moments(windows(_normal_scores(values)))
        backward = self.moments[::-1, :, ::-1]
        self.deep, self.deep_backward, self.deep_ranks = (
            autoregress(moments, rows) for moments in (self.moments, backward, self.of_ranks)
        )
        self.shallow, self.shallow_backward, self.shallow_ranks = (
            autoregress(moments[:2, :, :2], rows) for moments in (self.moments, backward, self.of_ranks)
        )
        self.own_filter = own_fit(self.moments)
        surprises = np.einsum("kit,ki->it", self.windows, self.own_filter.astype(np.float32))
        self.own_unexplained, self.surprises = surprises.var(axis=1), standardised(surprises, _CLIP)
        self.sizes, lags = standardised(np.sqrt(np.abs(self.surprises))), 1 + max(max_lag, NAMED_LAGS)
        self.crossed, self.crossed_alone = (_cross_t(x, at, lags) for x in (self.surprises, peculiar(self.surprises)))
        self.crossed_sizes = _cross_t(self.sizes, at, 2)
        now, before = values.take(steps, axis=1), values.take(steps - 1, axis=1)
        self.rates, self.rate_unexplained = rate_tests(now, before, promise)
        self.repeats = (now == before).mean(axis=1)


def _depth(history: np.ndarray, count: int, max_lag: int, constants: Probability) -> int:
    """The lags of the autoregressions: deep enough to see sensor noise, as far as the rows and the runs allow."""
    rows = int(np.count_nonzero(history >= 1))
    depth = min(max(max_lag, NAMED_LAGS), constants.deepest, max(rows // (4 * count), 2))
    while depth > 1 and np.count_nonzero(history >= depth) < 0.6 * rows:
        depth -= 1
    return depth


def _moments(windows: np.ndarray) -> np.ndarray:
    """In double precision, since the lags of a smooth series differ only in their last digits."""
    flat = windows.reshape(-1, windows.shape[2]).astype(np.float64)
    return correlation(flat, flat).reshape(windows.shape[:2] * 2)


def _cross_t(x: np.ndarray, at: np.ndarray, lags: int) -> np.ndarray:
    """[lag, cause, effect], for the standardised `x` on the rows `at`. Pairs across a break are mostly zeros."""
    placed = np.zeros((len(x), at[-1] + 1 + lags), np.float32)
    placed[:, at + lags] = x
    sums = np.array([placed[:, lags - lag : -lag or None] @ placed[:, lags:].T for lag in range(lags)])
    return as_t(sums / np.float32(len(at)), len(at))


def _normal_scores(x: np.ndarray) -> np.ndarray:
    """Ties share the score of their middle rank."""
    order = np.argsort(x, axis=1)
    ordered, place = np.take_along_axis(x, order, axis=1), np.arange(x.shape[1])
    rises = np.diff(ordered, axis=1) > 1e-9
    first = np.maximum.accumulate(np.pad(rises, ((0, 0), (1, 0))) * place, axis=1)
    last = np.minimum.accumulate(np.where(np.pad(rises, ((0, 0), (0, 1))), place, place[-1])[:, ::-1], axis=1)[:, ::-1]
    scores, table = np.empty(x.shape, np.float32), ndtri((np.arange(2 * len(place)) + 1) / (2 * len(place) + 1))
    np.put_along_axis(scores, order, table[first + last], axis=1)
    return scores
