"""The loss of one equation, rows · log(RSS), as columns enter and leave. It knows nothing of what they cost.

The columns in use are held as a Cholesky factor, against which all others are orthogonalised. So what any term would
take off the residual sum of squares is known without touching a row (Miller 2002, Subset Selection in Regression).
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

RESIDUAL_FLOOR = 1e-9
"""The share of a target's variance below which a better fit counts for nothing, so that exact fits stay finite."""

_COLLINEAR = 1e-8
# Compiled as part of the solver; on their own they are plain Python.
_kernel = register_jitable(no_cfunc_wrapper=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Regression(NamedTuple):
    """Work arrays, held channel by channel so that the inner loops run over terms and vectorise.

    Attributes:
        block: [channel, channel, term], each term's own Gram matrix given the columns used.
        left: [channel, term], each column's product with the residual.
        floor: [channel, term], the variance below which a column is collinear with those used.
        offset: [channel], where that channel of all terms lies in a row of `factor`. It pays to list the longest first.
        factor: [used, column], rows of the Cholesky factor, and `inverse` [used, used] the inverse of its square part.
        explained, term, channel: [used], the root of what each column took off the RSS, and which column it is.
    """

    block: np.ndarray
    left: np.ndarray
    floor: np.ndarray
    offset: np.ndarray
    factor: np.ndarray
    inverse: np.ndarray
    explained: np.ndarray
    term: np.ndarray
    channel: np.ndarray


@_kernel
def gain(share: float, rows: float) -> float:
    """The fall in the loss from explaining a `share` of the residual."""
    return rows * (share * (1 + share / 2) if 0 <= share < 0.02 else -np.log1p(-share))


@_kernel
def empty_regression(
    gram: np.ndarray, cross: np.ndarray, start: np.ndarray, size: np.ndarray, widest: int, room: int
) -> Regression:
    terms = len(start)
    block, left, floor = np.empty((widest, widest, terms)), np.empty((widest, terms)), np.empty((widest, terms))
    offset = np.empty(widest + 1, np.int64)
    offset[0] = 0
    for a in range(widest):
        offset[a + 1] = offset[a]
        for t in range(terms):
            inside = a < size[t]
            offset[a + 1] = offset[a] + t + 1 if inside else offset[a + 1]
            left[a, t] = cross[start[t] + a] if inside else 0.0
            for b in range(a + 1):
                block[a, b, t] = gram[start[t] + a, start[t] + b] if inside else 0.0
            floor[a, t] = _COLLINEAR * block[a, a, t] + 1e-12
    factor, inverse = np.empty((room, offset[widest])), np.empty((room, room))
    term, channel = np.empty(room, np.int64), np.empty(room, np.int64)
    return Regression(block, left, floor, offset, factor, inverse, np.empty(room), term, channel)


@_kernel
def condition(fit: Regression, used: int, way: float) -> None:
    """Take the column at place `used` out of every term's moments; or with `way` -1 put it back."""
    block, left, offset, new, step = fit.block, fit.left, fit.offset, fit.factor[used], fit.explained[used]
    for a in range(len(left)):
        own = new[offset[a] : offset[a + 1]]
        for u in range(len(own)):
            left[a, u] -= way * step * own[u]
        for b in range(a + 1):
            other = new[offset[b] :]
            for u in range(len(own)):
                block[a, b, u] -= way * own[u] * other[u]


@_kernel
def add_column(
    fit: Regression, gram: np.ndarray, start: np.ndarray, size: np.ndarray, term: int, channel: int, used: int
) -> None:
    """Give a column the place `used`."""
    offset, factor, inverse = fit.offset, fit.factor, fit.inverse
    scale, new, source = 1 / np.sqrt(fit.block[channel, channel, term]), factor[used], gram[start[term] + channel]
    for a in range(len(offset) - 1):
        for u in range(offset[a + 1] - offset[a]):
            new[offset[a] + u] = source[start[u] + a] * scale if a < size[u] else 0.0
    for k in range(used):
        inverse[used, k] = 0.0
    for k in range(used):
        weight = factor[k, offset[channel] + term] * scale
        for j in range(k + 1):
            inverse[used, j] -= weight * inverse[k, j]
        for u in range(len(new)):
            new[u] -= weight * factor[k, u]
    inverse[used, used], fit.explained[used] = scale, fit.left[channel, term] * scale
    fit.term[used], fit.channel[used] = term, channel
    condition(fit, used, 1.0)


@_kernel
def coefficients(fit: Regression, used: int) -> np.ndarray:
    beta = np.empty(used)
    for j in range(used):
        beta[j] = 0.0
        for k in range(j, used):
            beta[j] += fit.inverse[k, j] * fit.explained[k]
    return beta


@_kernel
def reductions(fit: Regression, work: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums` [channel, term] with what each column would take off the RSS, after its term's earlier ones."""
    block, left, floor, offset = fit.block, fit.left, fit.floor, fit.offset
    widest = len(left)
    for a in range(widest):
        for u in range(offset[a + 1] - offset[a]):
            sums[a, u] = left[a, u]
        for b in range(a + 1):
            for u in range(offset[a + 1] - offset[a]):
                work[a, b, u] = block[a, b, u]
    # Gaussian elimination within each term's block, for all terms at once. The upper triangle holds the ratios.
    for a in range(widest):
        for u in range(offset[a + 1] - offset[a]):
            work[a, a, u] = 1 / work[a, a, u] if work[a, a, u] > floor[a, u] else 0.0
        for b in range(a + 1, widest):
            ratio, reach = work[a, b], offset[b + 1] - offset[b]
            for u in range(reach):
                ratio[u] = work[b, a, u] * work[a, a, u]
                sums[b, u] -= ratio[u] * sums[a, u]
            for c in range(a + 1, b + 1):
                for u in range(reach):
                    work[b, c, u] -= ratio[u] * work[c, a, u]
        for u in range(offset[a + 1] - offset[a]):
            sums[a, u] *= sums[a, u] * work[a, a, u]


@_kernel
def inverse_gram(fit: Regression, used: int) -> np.ndarray:
    """Of the columns used."""
    inverse, result = fit.inverse, np.empty((used, used))
    for a in range(used):
        for b in range(a + 1):
            total = 0.0
            for k in range(a, used):
                total += inverse[k, a] * inverse[k, b]
            result[a, b] = result[b, a] = total
    return result


@_kernel
def increases(inverse: np.ndarray, beta: np.ndarray, places: np.ndarray, count: int, work: np.ndarray) -> None:
    """Fill `work[-1]` with what the RSS rises by as each of the first `count` `places` leaves in turn."""
    rise = work[-1]
    for a in range(count):
        rise[a] = beta[places[a]]
        for b in range(a + 1):
            work[a, b] = inverse[places[a], places[b]]
    for a in range(count):
        for b in range(a + 1, count):
            rise[b] -= work[b, a] / work[a, a] * rise[a]
            for c in range(a + 1, b + 1):
                work[b, c] -= work[b, a] / work[a, a] * work[c, a]
        rise[a] *= rise[a] / work[a, a]


@_kernel
def hold_at_zero(inverse: np.ndarray, beta: np.ndarray, place: int) -> float:
    """Refit without one column, in place. Returns what the RSS rises by."""
    rise = beta[place] ** 2 / inverse[place, place]
    for a in range(len(beta)):
        ratio = inverse[a, place] / inverse[place, place] if a != place else 0.0
        beta[a] -= ratio * beta[place]
        for b in range(len(beta)):
            inverse[a, b] -= ratio * inverse[place, b]
    return rise
