"""A regression in which each member has slopes of their own, as in multilevel VAR (Swamy 1970; Bringmann et al. 2013).

    y = X βᵢ + σᵢ e,    βᵢ ~ N(μ, T),    T diagonal.

With Gᵢ = XᵀX and gᵢ = Xᵀy over the member's rows, and Mᵢ = (σᵢ² I + Gᵢ T)⁻¹,

    μ = (Σ Mᵢ Gᵢ)⁻¹ Σ Mᵢ gᵢ,    uᵢ = Mᵢ (gᵢ - Gᵢ μ),    E βᵢ = μ + T uᵢ.

T is the restricted maximum likelihood estimate. No Gᵢ is inverted, so a member may have fewer rows than slopes. With
one member this is least squares.
"""

from dataclasses import dataclass

import numpy as np

_ROUNDS, _TOLERANCE = 300, 1e-2
_PRIOR_ROWS = 10  # of the usual noise, added to each member's own
_RIDGE, _LEAST_NOISE = 1e-9, 1e-10


@dataclass(frozen=True)
class Slopes:
    """The fit.

    Attributes:
        mean, variance: [column], μ and the diagonal of T.
        own, own_variance: [member, column], each member's slopes and how unsure they are, also for μ's being so.
        share: [member, column], each member's part in the mean. They sum to 1.
        pull: [member, column, column]; a row moves the mean by pull @ x times its residual.
        converged: Whether the variances met their tolerance within the maximum number of iterations.
    """

    mean: np.ndarray
    variance: np.ndarray
    own: np.ndarray
    own_variance: np.ndarray
    share: np.ndarray
    pull: np.ndarray
    converged: bool


def fit_slopes(x: np.ndarray, y: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> Slopes:
    """`x` [column, row] and `y` have about unit size. A member's rows begin at `starts`; `counts` are in use."""
    if len(starts) == 1:
        gram = (x @ x.T)[None]
    else:
        gram = np.array([np.add.reduceat(x * column, starts, axis=1) for column in x]).transpose(2, 0, 1)
    cross, total, eye = np.add.reduceat(x * y, starts, axis=1).T, np.add.reduceat(y * y, starts), np.eye(len(x))
    variance, noise, converged = np.zeros(len(x)), np.ones(len(starts)), True
    for done in range(_ROUNDS):
        inverse = np.linalg.inv(noise[:, None, None] * eye + gram * variance)
        weight, weighted = inverse @ gram, np.einsum("mij,mj->mi", inverse, cross)
        information = weight.sum(axis=0)
        covariance = np.linalg.inv(information + _RIDGE * information.diagonal().max() * eye)
        mean = covariance @ weighted.sum(axis=0)
        score, share = weighted - weight @ mean, covariance @ weight
        own = mean + variance * score
        expected = np.einsum("mii->mi", weight) - np.einsum("mij,mji->mi", weight, share)
        if np.count_nonzero(counts) < 2:
            break

        left = total - 2 * (own * cross).sum(axis=1) + np.einsum("mi,mij,mj->m", own, gram, own)
        free = np.maximum(counts - np.einsum("mii,i->m", weight, variance), 1e-3)
        usual = np.sum(left) / np.sum(free)
        noise = np.maximum((left + _PRIOR_ROWS * usual) / (free + _PRIOR_ROWS), _LEAST_NOISE)
        # Fisher scoring. Each variance takes the others' curvature as its own, so that no joint step overshoots.
        curvature = (weight * weight).sum(axis=(0, 2)) + 1e-12
        moved = np.maximum(variance + (score * score - expected).sum(axis=0) / curvature, 0) if done else variance
        if done > 1 and (np.abs(moved - variance) * np.sqrt(curvature) < _TOLERANCE).all():
            break
        variance = moved
    else:
        converged = False
    kept = eye - variance[:, None] * weight
    own_variance = np.einsum("mii,i->mi", kept, variance) + np.einsum("mij,mij->mi", kept @ covariance, kept)
    return Slopes(mean, variance, own, own_variance, np.einsum("mii->mi", share), covariance @ inverse, converged)
