"""Granger tests in a least-squares vector autoregression, one for each lagged link."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from tscausalnn.core.fit import Fit, Problem, Slopes, net_gains
from tscausalnn.methods.links import fit_from_weights
from tscausalnn.methods.options import Var as Options
from tscausalnn.methods.windows import by_input, by_link, make_windows
from tscausalnn.stats.levels import standardise
from tscausalnn.stats.regression import benjamini_hochberg
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.notes import to_check

# Variance below this share is rounding error: the mark of an exact identity.
_ROUNDING = 1e-11


def fit(problem: Problem, options: Options) -> Fit:
    """Keep the coefficients whose t-tests pass Benjamini-Hochberg at `fdr`. Strengths are partial correlations."""
    if problem.max_lag == 0 or any(lag == 0 for _, _, lag in problem.required):
        raise InputError("The method var has no same-step links; give lags of 1 or more, or use another method.")
    n, _, lags = problem.allowed.shape
    check_memory(64 * (n * lags) ** 2, "use fewer variables or a lower max_lag")
    windows = make_windows(problem.panel, problem.max_lag, problem.seed)
    candidates = problem.allowed & (np.arange(lags) > 0) & problem.targets[:, None]
    usable = by_input(candidates)
    free_rows = len(windows.rows) - len(np.unique(problem.panel.run[windows.rows]))
    if free_rows <= usable.sum(axis=0).max():
        raise InputError(
            f"The method var needs more rows than coefficients ({usable.sum(axis=0).max()} for one variable), "
            f"and has {free_rows}; lower max_lag or use fewer variables."
        )

    covariance = windows.covariance()
    slopes, errors = np.zeros(usable.shape), np.ones(usable.shape)
    (gains, gain_errors), freedom, collinear = np.full((2, n, n), np.nan), np.ones(n), False
    patterns, pattern_of = np.unique(usable.T, axis=0, return_inverse=True)
    for index, pattern in enumerate(patterns):
        problem.progress("Fitting", index, len(patterns))
        inputs, effects = np.flatnonzero(pattern), np.flatnonzero(pattern_of == index)
        if len(inputs):
            found, rank = _regress(covariance, inputs, effects, free_rows, n)
            slopes[np.ix_(inputs, effects)], errors[np.ix_(inputs, effects)] = found.coefficients, found.errors
            gains[:, effects], gain_errors[:, effects] = found.gains, found.gain_errors
            freedom[effects] = free_rows - rank
            collinear |= rank < len(inputs)
    problem.progress("Fitting", len(patterns), len(patterns))

    t_values = slopes / errors
    # Drawn values repeat the evidence of the observed ones and add none.
    undrawn = windows.undrawn_share() * np.ones(usable.shape)
    evidence = by_link(np.abs(t_values) * np.sqrt(undrawn), n)
    t_values, freedom = by_link(t_values, n), freedom[:, None]
    p_values, q_values = 2 * stdtr(freedom, -evidence), np.ones(candidates.shape)
    # Self links are nearly all real; pooled with the rest they would lower the bar for every other link.
    is_self = np.eye(n, dtype=bool)[:, :, None]
    for pool in (candidates & is_self, candidates & ~is_self):
        q_values[pool] = benjamini_hochberg(p_values[pool])
    notes = windows.notes
    if collinear:
        notes += (to_check("Some inputs are exact combinations of others, so one's link may be credited to all."),)
    result = fit_from_weights(
        replace(problem, allowed=problem.allowed & (np.arange(lags) > 0)),
        t_values / np.sqrt(t_values**2 + freedom),
        candidates & (q_values <= problem.fdr),
        scores=evidence,
        p_values=p_values,
        q_values=q_values,
        notes=notes,
    )
    spread = standardise(problem.panel.values.T, problem.panel).spread
    is_amount = ~np.isin(problem.panel.names, problem.panel.categorical) & (spread > 0)
    units = np.where(is_amount, spread, np.nan)
    units, shares = units / units[:, None], by_link(undrawn.clip(_ROUNDING), n)
    by_lag = np.where(result.kinds, units[..., None], np.nan)
    by_pair = np.where(result.kinds.any(axis=2) & ~np.eye(n, dtype=bool), units, np.nan)
    errors, gain_errors = by_link(errors, n) / np.sqrt(shares), gain_errors / np.sqrt(shares[..., 1])
    return replace(
        result, slopes=Slopes(by_link(slopes, n) * by_lag, errors * by_lag, gains * by_pair, gain_errors * by_pair)
    )


def _regress(
    covariance: np.ndarray, inputs: np.ndarray, effects: np.ndarray, free_rows: int, n: int
) -> tuple[Slopes, int]:
    """The minimum-norm least-squares coefficients [input, effect] and the gains [variable, effect]; and the rank."""
    variances, axes = np.linalg.eigh(covariance[np.ix_(inputs, inputs)])
    real = variances > _ROUNDING * max(variances[-1], 1.0)
    root, rank = axes[:, real] / np.sqrt(variances[real]), int(real.sum())
    projected = root.T @ covariance[np.ix_(inputs, effects)]
    noise = np.maximum(covariance[effects, effects] - (projected**2).sum(axis=0), _ROUNDING) / (free_rows - rank)
    errors = np.sqrt(np.outer(np.maximum((root**2).sum(axis=1), _ROUNDING), noise))
    summed = (inputs % n == np.arange(n)[:, None]) @ root
    totals, spreads = summed @ projected, summed @ summed.T
    own, variance = totals[effects, np.arange(len(effects))], spreads.diagonal()
    gains = net_gains(totals, own, np.outer(variance, noise), spreads[:, effects] * noise, variance[effects] * noise)
    return Slopes(root @ projected, errors, *gains), rank
