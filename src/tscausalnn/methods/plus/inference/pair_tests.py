"""Test a pair before its lags: could chance alone have made these two variables look related?

A link's p-value is the least of those of its pair's lags, each over that lag's share of the error rate, and of its lags
together. Evidence that the search gave to the reverse link counts too, unless that link is claimed as well.

Noisy sensors and shared noise can leave a real link faint beside the equation's other inputs. So part of the rate goes
to a test of the two variables alone. It shows only that they are related; that they are linked is the network's claim.

The tests owe nothing to the network, so they hold on data unlike any that it has seen.
"""

import numpy as np
from scipy.special import erfc, stdtr

from tscausalnn.core.fit import Problem
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.inference.error_rate import p_values
from tscausalnn.methods.plus.inference.evidence import Equation
from tscausalnn.methods.plus.probability.linear import pairwise_t, standardised
from tscausalnn.methods.plus.probability.statistics import Statistics
from tscausalnn.methods.plus.search.prices import Prices


def pair_p_values(
    designs: Designs, prices: Prices, fits: list[list[Equation]], alone: np.ndarray, is_claim: np.ndarray
) -> np.ndarray:
    """[pair], the least over some `fits` of all equations.

    Args:
        alone: [pair], from `alone_p_values`.
        is_claim: bool [pair, lag].
    """
    candidates, constants = designs.candidates, designs.common.constants.prices
    net, back, count = np.zeros(len(candidates.cause)), candidates.pairs.reverse, candidates.variables
    for equations in fits:
        for row, equation in zip(candidates.split(net), equations, strict=True):
            for link in equation.strength:
                row[link] = max(row[link], equation.gains[link], equation.joint.get(link, 0))
    share = prices.weights(candidates) * count / ((count - 1) * prices.weight.sum() + prices.tariff.weight.sum())
    p = candidates.by_pair(p_values(net, constants) / share, 1).min(axis=1).clip(max=1)
    is_one_finding = ~is_claim[back].any(axis=1) | (is_claim[:, 0] & is_claim[back, 0])
    p = np.where(is_one_finding, np.minimum(p, p[back]), p)
    # A variable that is seldom read may explain a pair, and only the equations test on the rows where it was.
    if not designs.common.basis.is_dense.all():
        return p
    return np.asarray(np.minimum(p / (1 - constants.alone_share), alone / constants.alone_share).clip(max=1))


def pair_pool(problem: Problem, variables: int) -> int:
    """The number of ordered pairs that could be linked. Variables left out as far from the targets still count."""
    return round(np.count_nonzero(problem.pool.is_open) * variables / len(problem.allowed))


def alone_p_values(seen: Statistics) -> np.ndarray:
    """[variable, variable]: Granger's test with no third variable, either way and in either direction of time.

    It must pass on the values, which have lost their trends, and on their ranks, which have lost their outliers.
    """
    views = seen.moments, seen.of_ranks
    t = np.abs([[pairwise_t(m, seen.rows), pairwise_t(m[::-1, :, ::-1], seen.rows)] for m in views]).min(0).max(0)
    # The pool of candidates already counts both ways, so only the two directions of time are paid for.
    freedom = max(seen.rows - 3, 1)
    return np.asarray(4 * stdtr(freedom, -np.maximum(t, t.T) * np.sqrt(freedom / seen.rows)))


def shared_shocks(designs: Designs, equations: list[Equation], at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the pairs `at`: the correlation of what the equations leave, hidden drivers aside, and Fisher's p-value."""
    pairs, left = designs.candidates.pairs, {}
    for i in np.unique(pairs.cause[at]).tolist():
        selection, terms = equations[i].selection, designs[i].terms
        is_seen = terms.role[terms.owner[selection.columns]] != Role.HIDDEN
        left[i] = standardised(designs[i].sample_residual(i, selection.columns[is_seen], selection.beta[is_seen]))
    sample = len(designs.common.sample_rows)
    products = [left[min(ends)] @ left[max(ends)] for ends in zip(pairs.cause[at], pairs.effect[at], strict=True)]
    together, rows = (
        (np.array(products, float) / sample).clip(-1, 1),
        max(min(designs.common.effective_rows, sample) - 3, 1),
    )
    return together, erfc(np.arctanh(np.abs(together) * (1 - 1e-6)) * np.sqrt(rows / 2))
