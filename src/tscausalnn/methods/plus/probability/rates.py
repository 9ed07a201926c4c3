"""Statistics for a continuous system that was sampled: each step's change against the state halfway through it.

    x[t] - x[t-1] ≈ f((x[t] + x[t-1]) / 2)

This is the midpoint rule. Its error is of third order, so a cause two links away hardly shows.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from tscausalnn.methods.plus.probability.linear import correlation, regress, standardised

_CANDIDATES = 6
_MOST_ROWS = 2000
_EFFECTS_AT_A_TIME = 16
_NEARBY_STEPS = 9


def rate_tests(now: np.ndarray, before: np.ndarray, promise: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """t-statistics [cause, effect], and [variable] the share of the change that a quadratic f leaves.

    Args:
        now, before: [variable, row], a step apart.
        promise: [cause, effect]. The f of each effect is over the causes that promise most.
    """
    steps = now - before
    change, middle = standardised(steps, 6), standardised(now + before, 6)
    # Where noise grows with the level, as in a population, the relative change is what the causes set.
    relative = standardised(steps / (uniform_filter1d(np.abs(steps), _NEARBY_STEPS, axis=1) + 1e-6), 4)
    tests = {"midpoint": regress(middle, change), "relative": regress(standardised(before, 6), relative)}

    count, rows = len(now), slice(None, None, 1 + now.shape[1] // _MOST_ROWS)
    rank = promise + 0.5 * np.abs(tests["midpoint"])
    np.fill_diagonal(rank, np.inf)
    most = 1 + min(_CANDIDATES, max(int(np.sqrt(now.shape[1] / 4)) - 1, 1))
    chosen = np.argsort(-rank.T.round(2), axis=1, kind="stable")[:, :most]
    middle, change = np.ascontiguousarray(middle[:, rows]), np.ascontiguousarray(change[:, rows])
    parts = [slice(at, at + _EFFECTS_AT_A_TIME) for at in range(0, count, _EFFECTS_AT_A_TIME)]
    fits = [_quadratic(middle, change[part], chosen[part]) for part in parts]
    inside, outside, left = map(np.concatenate, zip(*fits, strict=True))
    return tests | {"quadratic": inside.T, "quadratic_left_out": outside.T}, left


def _quadratic(middle: np.ndarray, change: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[effect, cause] root Wald statistics of the `chosen` causes, score statistics of the others, and what is left."""
    (effects, most), rows = chosen.shape, middle.shape[1]
    factors = np.concatenate([middle[chosen], np.ones((effects, 1, rows), np.float32)], axis=1)
    first, second = np.triu_indices(most + 1)
    x = factors.take(first, axis=1) * factors.take(second, axis=1)
    inverse = np.linalg.inv(correlation(x, x) + 1e-4 * np.eye(len(first)))
    beta = inverse @ correlation(x, change[:, None])
    residual = change - (beta.swapaxes(1, 2).astype(np.float32) @ x)[:, 0]
    left = np.maximum((residual**2).mean(axis=1), 1e-6)
    reads = np.array([np.flatnonzero((first == k) | (second == k)) for k in range(most)])
    wald = (beta[:, reads] * np.linalg.solve(inverse[:, reads[:, :, None], reads[:, None]], beta[:, reads])).sum((2, 3))
    inside = np.zeros((effects, len(middle)))
    np.put_along_axis(inside, chosen, np.sqrt(np.abs(wald) * max(rows - len(first), 1) / left[:, None]), axis=1)
    scores = correlation((factors * residual[:, None]).reshape(-1, rows), middle).reshape(effects, most + 1, -1)
    return inside, np.sqrt((scores**2).sum(axis=1) * rows / left[:, None]), left
