"""Each run's own level and trend, and the variables' units.

A short run's mean holds its own future, so taking all of it away makes links that point backwards (Nickell 1981). Only
the excess goes: the runs' means are shrunk to the covariance that the dynamics alone would give them,

    M = Σₕ w(h) Γ(h),    w(h) = Σₜ b[t] b[t - h],

where Γ are the autocovariances of a VAR fitted to the result, and b is the unit vector that takes the mean. The same
holds for each degree of a polynomial trend. What is left has the moments of series that never had levels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial.legendre import legvander

from tscausalnn.core.panel import Panel
from tscausalnn.stats.periods import thin
from tscausalnn.stats.regression import solve

# Centring biases a coefficient by about √(runs / run length) standard errors. Below a quarter it is let be.
_LENGTH_PER_RUN = 16
_MOST_ROWS = 100_000
_ROUNDS, _TOLERANCE = 30, 1e-3
_VAR_ORDER, _LONGEST_MEMORY = 2, 60
_MOST_DEGREE, _SHORTEST_WITH_SLOPE = 4, 12
# F ratios of 1 + this / √subjects are clear. The bar is high since short runs bias the ratio upwards, and falls since
# with many of them even slight levels make links.
_CLEAR_RATIO = 9.0
_TREND_FACTOR = 2.0
_LONG_RUN = 50  # steps; in fewer, a return from a push looks like a trend
_MOST_JOINT_VARIABLES = 300  # past which each level goes whole
_LEAST_NORM = 0.1  # of a run with hardly a value


@dataclass(frozen=True)
class Standardised:
    """values = (the panel's values - `run_baselines(levels, ...)`) / spread.

    Attributes:
        values: [variable, row], with unit variance; NaN is missing.
        spread: [variable]; zero for one that never changes within a run.
        levels: [degree, run, variable], of Legendre polynomials over each run.
        inflation: How much more an estimate varies for the levels' being unknown.
    """

    values: np.ndarray
    spread: np.ndarray
    levels: np.ndarray
    inflation: float


def run_polynomials(step: np.ndarray, length: np.ndarray, degree: int) -> np.ndarray:
    """[degree, row] Legendre polynomials over runs of `length` [row] steps. Outside its run each stays level."""
    return legvander((2 * np.clip(step, 0, length - 1) + 1) / length - 1, degree).T


def run_lengths(panel: Panel) -> np.ndarray:
    """[run], in steps."""
    return panel.step[np.append(panel.run_starts[1:], len(panel.run)) - 1] + 1


def standardise(values: np.ndarray, panel: Panel, trends: bool = False) -> Standardised:
    """Take levels, and with `trends` also trends, off `values` [variable, row] where they differ between runs."""
    size = np.fmax.reduce(np.abs(values), axis=1)  # first, so that no square overflows
    x, seen, starts = values / size[:, None], ~np.isnan(values), panel.run_starts
    varies = np.count_nonzero(np.fmax.reduceat(x, starts, axis=1) > np.fmin.reduceat(x, starts, axis=1), axis=1) > 0
    x[~seen] = 0
    mean = x.sum(axis=1) / seen.sum(axis=1)
    x -= mean[:, None]
    x *= seen & varies[:, None]
    levels, lost = np.tile(mean, (1, len(starts), 1)), 0.0
    if len(starts) > 1:
        scale = _spread(x, seen)
        x, levels, size = x / scale[:, None], levels / scale, size * scale
        for subject in ([] if panel.subject is None else [panel.subject]) + [np.arange(len(starts))]:
            terms = terms_needed(x, seen, panel, subject, trends and len(set(subject)) == len(starts))
            if terms.any():
                x, excess = remove_excess(x, seen, panel, subject, terms)
                levels = np.pad(levels, ((0, len(excess) - len(levels)), (0, 0), (0, 0))) + excess[:, subject]
                lost = terms.mean() * excess.shape[1] / len(panel.run)
    spread = _spread(x, seen)
    x /= spread[:, None]
    x[~seen] = np.nan
    return Standardised(x, spread * size * varies, levels * size, 1 / (1 - min(lost, 0.4)) ** 2)


def _spread(x: np.ndarray, seen: np.ndarray) -> np.ndarray:
    spread = np.sqrt(np.einsum("it,it->i", x, x) / seen.sum(axis=1))
    return np.where(spread > 0, spread, 1)


def terms_needed(x: np.ndarray, seen: np.ndarray, panel: Panel, subject: np.ndarray, trends: bool) -> np.ndarray:
    """[variable]: 0 where the subjects share a level, 1 where each has its own, 2 with a slope, and so on.

    These are F tests on an autoregression. Every needless term costs short runs signal.
    """
    group, lengths = subject[panel.run], run_lengths(panel)
    usual = np.median(lengths)
    degree = 0 if not trends or usual < _SHORTEST_WITH_SLOPE else 1 if usual < _LONG_RUN else _MOST_DEGREE
    polynomials, lags = run_polynomials(panel.step, lengths[panel.run], degree), 2 if usual >= _LONG_RUN else 1
    windows, terms = np.flatnonzero(panel.history >= lags) - np.arange(lags + 1)[:, None], np.ones(len(x), np.int64)
    for i in range(len(x)):
        rows = windows[:, seen[i, windows].all(axis=0)]
        own = group[rows[0]]
        if (groups := np.count_nonzero(np.bincount(own))) < 2 or len(own) <= groups * (degree + 1) + lags + 1:
            continue
        window = x[i, rows]
        left = [_unexplained(window - window.mean(axis=1, keepdims=True))]
        for polynomial in polynomials[:, rows[0]]:
            sums = np.array([np.bincount(own, values * polynomial) for values in window])
            window = window - (sums / (np.bincount(own, polynomial**2) + 1e-12))[:, own] * polynomial
            left.append(_unexplained(window))
        variances = np.array(left[1:]) / (len(own) - groups * np.arange(1, len(left)) - lags) + 1e-12
        bar = (1 + _CLEAR_RATIO / np.sqrt(groups)) * np.where(np.arange(degree + 1), _TREND_FACTOR, 1)
        is_clear = -np.diff(left) / (groups - 1) / variances >= bar
        if degree and usual < _LONG_RUN:
            # Runs with trends of their own drift apart, while those that return from a push draw together.
            is_clear[1] &= polynomials[1] @ x[i] ** 2 > 0
        terms[i] = np.flatnonzero(np.append(True, is_clear))[-1]
    return terms * x.any(axis=1)


def _unexplained(window: np.ndarray) -> float:
    """The sum of squares that the past, `window[1:]`, leaves of the present."""
    products = window @ window.T
    return float(products[0, 0] - products[0, 1:] @ solve(products[1:, 1:], products[0, 1:]))


def remove_excess(
    x: np.ndarray, seen: np.ndarray, panel: Panel, subject: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values less what chance cannot explain of the subjects' polynomials, and that [degree, subject, variable]."""
    group, groups, degree = subject[panel.run], subject.max() + 1, terms.max() - 1
    differs = np.arange(degree + 1)[:, None] < terms
    polynomials = run_polynomials(panel.step, run_lengths(panel)[panel.run], degree)

    def by_group(series: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(group, row, groups) for row in series.reshape(-1, len(group))]).T

    def without(excess: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return (x[:, rows] - np.einsum("dt,dti->it", polynomials[:, rows], excess[:, group[rows]])) * seen[:, rows]

    products, fitted = polynomials[:, None] * polynomials, np.empty((degree + 1, groups, len(x)))
    for i in range(len(x)):
        normal = by_group(products * seen[i]).reshape(groups, degree + 1, degree + 1) + 1e-10 * np.eye(degree + 1)
        fitted[:, :, i] = np.linalg.solve(normal, by_group(polynomials * x[i])[..., None])[..., 0].T
    excess = fitted * differs[:, None]
    if _LENGTH_PER_RUN * groups * (degree + 1) ** 2 < len(group) / groups or len(x) > _MOST_JOINT_VARIABLES:
        return without(excess), excess

    sample = thin(np.arange(len(group)), _MOST_ROWS)
    after = [sample[panel.history[sample] >= h] for h in range(min(panel.history[sample].max(), _LONGEST_MEMORY) + 1)]
    norms, overlaps = np.empty_like(fitted), np.empty((degree + 1, len(after), len(x), len(x)))
    for d, polynomial in enumerate(polynomials):
        norms[d] = np.sqrt(by_group(polynomial**2 * seen)) + 1e-12
        unit = polynomial * seen / norms[d, group].T
        overlaps[d] = [unit[:, rows] @ unit[:, rows - h].T for h, rows in enumerate(after)]
    overlaps *= len(group) / len(sample) / groups
    for _ in range(_ROUNDS):
        covariances = _autocovariances(partial(without, excess), seen, after)
        before, excess = excess, np.zeros_like(excess)
        for d, (scaled, weights) in enumerate(zip(fitted * norms, overlaps, strict=True)):
            one_way = (weights * covariances).sum(axis=0)
            beyond = _beyond(scaled, one_way + one_way.T - weights[0] * covariances[0], differs[d])
            excess[d][:, differs[d]] = beyond / np.maximum(norms[d][:, differs[d]], _LEAST_NORM)
        if np.abs(excess - before).mean() < _TOLERANCE * np.sqrt(np.mean(covariances[0].diagonal())):
            break
    return without(excess), excess


def _autocovariances(x: Callable[[np.ndarray], np.ndarray], seen: np.ndarray, after: list[np.ndarray]) -> np.ndarray:
    """[lag, variable, variable] E x[t] x[t - lag]ᵀ: measured up to the VAR's order, and then by Yule and Walker."""
    order, n = min(_VAR_ORDER, max((len(after) - 1) // 3, 1), len(after) - 1), len(seen)
    result = np.zeros((len(after), n, n))
    for h, rows in enumerate(after[: order + 1]):
        result[h] = x(rows) @ x(rows - h).T / np.maximum(1.0 * seen[:, rows] @ (1.0 * seen[:, rows - h]).T, 1)
    past = np.block([[result[b - a] if b >= a else result[a - b].T for b in range(order)] for a in range(order)])
    ridge = (1e-3 + len(past) / (4 * len(after[order]))) * np.diag(past.diagonal())
    slopes = solve(past + ridge, np.hstack([*result[1 : order + 1]]).T).T
    bound = np.sqrt(np.outer(result[0].diagonal(), result[0].diagonal()))
    for h in range(order + 1, len(after)):
        result[h] = np.clip(slopes @ np.vstack([*result[h - order : h][::-1]]), -bound, bound)
    return result


def _beyond(observed: np.ndarray, chance: np.ndarray, differs: np.ndarray) -> np.ndarray:
    """What to take off the columns `differs` of `observed` [subject, variable] to leave the covariance `chance`."""
    own, others = observed[:, differs], observed[:, ~differs]
    # The other variables keep their means, with which these must co-vary as chance has it.
    expected = solve(chance[np.ix_(~differs, ~differs)], chance[np.ix_(~differs, differs)])
    variances, axes = np.linalg.eigh(chance[np.ix_(differs, differs)] - chance[np.ix_(differs, ~differs)] @ expected)
    free = own - others @ (expected if 4 * others.shape[1] > len(own) else solve(others.T @ others, others.T @ own))
    whitened = free @ axes / np.sqrt(np.maximum(variances, 1e-6 * variances.max()).clip(1e-12) * len(own))
    patterns, sizes, _ = np.linalg.svd(whitened, full_matrices=False)
    return own - others @ expected - free + (patterns * (1 - 1 / np.maximum(sizes, 1))) @ (patterns.T @ free)
