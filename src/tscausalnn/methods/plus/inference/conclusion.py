"""Fit the equations with the links that are claimed, and keep those that pass at the user's false discovery rate."""

from dataclasses import dataclass

import numpy as np

from tscausalnn.core.fit import Kind, Problem
from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.inference.claims import Claims
from tscausalnn.methods.plus.inference.error_rate import least_rates, p_values, q_values
from tscausalnn.methods.plus.inference.evidence import Equation
from tscausalnn.methods.plus.inference.pair_tests import pair_p_values, pair_pool, shared_shocks
from tscausalnn.methods.plus.inference.refine import refine
from tscausalnn.methods.plus.inference.verdict import Verdict
from tscausalnn.methods.plus.search.prices import REQUIRED, Prices
from tscausalnn.methods.plus.search.stepwise import select


@dataclass(frozen=True)
class Conclusion:
    """The equations, each with at least its kept links, and arrays [pair, lag].

    Attributes:
        kinds: Those of the claims that pass at the user's rate, and of the self links that do.
        own_odds: [variable, lag], the log odds of each self link: half its gain beyond its cost (Schwarz 1978).
        together: [pair], for those claimed to be confounded: the correlation of what the equations leave.
    """

    equations: list[Equation]
    kinds: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray
    own_odds: np.ndarray
    together: np.ndarray


def conclude(
    problem: Problem,
    designs: Designs,
    prices: Prices,
    verdict: Verdict,
    claims: Claims,
    alone: np.ndarray,
    options: Plus,
) -> Conclusion:
    """`alone` is from `pair_tests.alone_p_values`. Only the last step reads the user's `fdr`."""
    candidates, constants, costs = designs.candidates, designs.common.constants.prices, verdict.link_costs
    fitted, own = candidates.by_cell(claims.fitted), np.flatnonzero(candidates.pairs.is_self)
    equations = [
        _with_links(designs[i], i, found, fitted[row], costs[row], options)
        for i, (found, row) in enumerate(zip(verdict.equations, candidates.rows, strict=True))
    ]
    net = np.concatenate([equation.gains for equation in equations])
    kinds, q = claims.kinds.copy(), np.ones(claims.kinds.shape)
    p = candidates.by_pair(p_values(np.maximum(net, verdict.net * ~candidates.is_self), constants), 1)

    is_confounded, together = kinds[:, 0] == Kind.CONFOUNDED, np.zeros(len(kinds))
    is_claim, pool = (kinds > Kind.NONE) & (kinds != Kind.CONFOUNDED), pair_pool(problem, candidates.variables)
    pair_p = pair_p_values(designs, prices, [verdict.equations, equations], alone, is_claim)
    pair_q = np.ones(len(pair_p))
    if (is_linked := is_claim.any(axis=1)).any():
        pair_q[is_linked] = q_values(pair_p[is_linked], max(pool, int(is_linked.sum())), constants)
    if is_confounded.any():
        together[is_confounded], pair_p[is_confounded] = shared_shocks(designs, equations, is_confounded)
        pair_q[is_confounded] = q_values(pair_p[is_confounded], max(pool, int(is_confounded.sum())), constants)
    at = np.nonzero(kinds)
    p[at], q[at] = pair_p[at[0]], pair_q[at[0]]

    own_costs = np.where(candidates.is_self, costs, np.inf)
    own_odds = candidates.by_pair((net - np.clip(own_costs, -100, 1e3)) / 2, -np.inf)[own]
    own_q = candidates.by_pair(least_rates(candidates, net, prices.weights(candidates), own_costs, 0, constants), 1)
    for variable, (links, pair, equation) in enumerate(zip(candidates.links, own, equations, strict=True)):
        lags = [links.lag(link) for link in equation.strength if links.cause(link) == variable]
        lags = [lag for lag in lags if own_odds[variable, lag] > 0]
        kinds[pair, lags], q[pair, lags] = Kind.DIRECTED, own_q[pair, lags]

    kinds[(q > problem.fdr) & ~candidates.by_pair(prices.link_costs == REQUIRED)] = Kind.NONE
    return Conclusion(equations, kinds, p, q, own_odds, together)


def _with_links(
    design: Design, target: int, found: Equation, wanted: np.ndarray, costs: np.ndarray, options: Plus
) -> Equation:
    """The equation with just the `wanted` [link] links from other variables. Its own past is chosen again."""
    is_self = design.links.cause() == target
    if [link for link in found.strength if not is_self[link]] == np.flatnonzero(wanted).tolist():
        return found
    cost = np.append(np.where(is_self, costs, np.where(wanted, REQUIRED, np.inf))[:-1], 0)
    return refine(design, target, select(design, target, cost), cost, options)
