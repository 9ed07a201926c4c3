"""Which links each equation may or must take, and at what cost. Arrays are [cell], as in `Candidates`.

A link costs the gain that chance would give it with probability α w, the upper quantile of χ². The level α is the one
that the false discovery rate would reach on a sparse graph, and w weighs the link's lag (Genovese et al. 2006).
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from tscausalnn.core.constraints import Required, fix_required_lags
from tscausalnn.core.fit import Problem
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.links import Candidates, Links
from tscausalnn.methods.plus.basis.terms import Role, Terms
from tscausalnn.methods.plus.constants import Constants
from tscausalnn.methods.plus.search.stepwise import Selection, select
from tscausalnn.stats.identities import Identities

REQUIRED = -1e9
"""The cost of a link that must be taken."""


@dataclass(frozen=True)
class Tariff:
    """What any link would cost, before it is known which are on offer.

    Attributes:
        between, own: [lag], the cost of a link from another variable and from the effect's own past.
        shape_costs: See the function of that name.
        weight: [lag], a link's share of the error rate against an even one.
        allowed: As in `Problem`, whose `columns` the variables are.
        required: Those of the problem, and each part of a total. The `totals` are given nothing else.
    """

    between: np.ndarray
    own: np.ndarray
    shape_costs: np.ndarray
    weight: np.ndarray
    allowed: np.ndarray
    columns: np.ndarray
    required: Required = ()
    totals: tuple[int, ...] = ()

    def costs(self, cause: np.ndarray, effect: Any, lag: np.ndarray) -> np.ndarray:
        """Infinite for a forbidden link, and zero for `FREE`."""
        is_allowed = self.allowed[self.columns[cause], self.columns[effect], lag]
        if self.totals:
            is_allowed = is_allowed & ~np.isin(effect, self.totals)
        costs = np.where(is_allowed, np.where(cause == effect, self.own[lag], self.between[lag]), np.inf)
        return np.where(cause < 0, 0, costs)


@dataclass(frozen=True)
class Prices:
    """The prices of a search.

    Attributes:
        link_costs: As `Tariff.costs`, or `REQUIRED`.
        weight: [lag], as the tariff's, which stays for self links.
    """

    tariff: Tariff
    link_costs: np.ndarray
    weight: np.ndarray

    def weights(self, candidates: Candidates) -> np.ndarray:
        return np.where(candidates.is_self, self.tariff.weight[candidates.lag], self.weight[candidates.lag])


def straight_cost(level: float | np.ndarray, constants: Constants) -> np.ndarray:
    """The gain that chance gives a straight link with probability `level`, less the share kept for other shapes."""
    return np.asarray(chdtri(1, np.minimum(level, 1) * constants.prices.straight_share))


def shape_costs(level: float, constants: Constants) -> np.ndarray:
    """[depth - 1] what a link of that many channels costs beyond a straight one. The depths share `level`."""
    depth, prices = np.arange(1, constants.channels.most + 1), constants.prices
    share = np.where(depth == 1, prices.straight_share, prices.curved_share / np.maximum(depth * (depth - 1), 1))
    return chdtri(depth, level * share) - straight_cost(level, constants)


def set_tariff(problem: Problem, columns: np.ndarray, identities: Identities, constants: Constants) -> Tariff:
    """For the variables that are these `columns` of the panel."""
    level, weight = _budget(problem, np.zeros(problem.max_lag + 1), constants)
    own = straight_cost(constants.prices.search_fdr / max(problem.max_lag, 1) * weight, constants)
    own[1:2] = np.minimum(own[1:2], constants.prices.last_value_cost)
    required, totals = list(_required_among(problem, columns)), []
    constrained = {variable for cause, effect, _ in required for variable in (cause, effect)}
    for group, total in zip(identities.sums, identities.totals, strict=True):
        parts = group[group != total]
        if (
            total is not None
            and problem.allowed[columns[parts], columns[total], 0].all()
            and constrained.isdisjoint(group)
        ):
            required += [(part, total, 0) for part in parts.tolist()]
            totals.append(total)
    costs = straight_cost(level * weight, constants), own, shape_costs(level, constants)
    return Tariff(*costs, weight, problem.allowed, columns, tuple(required), tuple(totals))


def price_links(tariff: Tariff, designs: Designs) -> Prices:
    """A required link that has no lag is fixed at the one that scores best."""
    candidates = designs.candidates
    costs = tariff.costs(candidates.cause, candidates.effect, candidates.lag)
    for cause, effect, lag in tariff.required:
        if lag is not None:
            costs[candidates.at(cause, effect, lag)] = REQUIRED
    if all(lag is not None for *_, lag in tariff.required):
        return Prices(tariff, costs, tariff.weight)

    def merit(cause: int, effect: int, lag: int, fixed: np.ndarray) -> float:
        links, row = candidates.links[effect], candidates.rows[effect]
        is_fixed = fixed[links.cause(), effect, links.lag()] & candidates.is_link[row]
        cost = only_after(links, np.where(is_fixed, REQUIRED, costs[row]), np.flatnonzero(fixed[:, effect, 0]).tolist())
        cost[links.leaving(cause)], cost[links.at(cause, lag)] = np.inf, REQUIRED
        return -select(designs[effect], effect, cost).score

    pairs, names = candidates.pairs, [designs.common.basis.panel.names[column] for column in tariff.columns]
    fixed, allowed = (pairs.matrix(candidates.by_pair(cells)) for cells in (costs == REQUIRED, costs < np.inf))
    fixed = fix_required_lags(tariff.required, fixed, allowed, merit, names)
    costs[candidates.by_cell(fixed[pairs.cause, pairs.effect])] = REQUIRED
    return Prices(tariff, costs, tariff.weight)


def with_learned_lags(prices: Prices, problem: Problem, designs: Designs, equations: list[Selection]) -> Prices:
    """With the error budget moved to the lags at which links between variables were found."""
    candidates, constants, costs = designs.candidates, designs.common.constants, prices.link_costs
    used = np.concatenate(
        [candidates.rows[i].start + designs[i].terms.links_of(found.used) for i, found in enumerate(equations)]
    )
    found = np.bincount(candidates.lag[used[candidates.is_between[used]]], minlength=candidates.lags)
    # Chance alone brings in about one link, which must not vouch for itself.
    level, weight = _budget(problem, np.maximum(found - 1, 0), constants)
    is_priced = candidates.is_between & (costs > 0) & (costs < np.inf)
    return Prices(
        prices.tariff, np.where(is_priced, straight_cost(level * weight, constants)[candidates.lag], costs), weight
    )


def with_shared_clock(designs: Designs, equations: list[Selection]) -> Designs:
    """Make free for all the trends and cycles that some use, or one variable's trend could stand in for another's."""
    if designs.common.basis.span < designs.common.constants.clock.shortest_shared:
        return designs
    # Every design has the same functions of time, in the same order.
    depths = np.zeros((len(equations) + 1, np.count_nonzero(designs.common.terms.role == Role.CLOCK)), np.int64)
    for effect, equation in enumerate(equations):
        depth = np.zeros(len(terms := designs[effect].terms), np.int64)
        depth[equation.terms] = equation.depth
        depths[effect] = depth[terms.role == Role.CLOCK]
    second, first = np.sort(depths, axis=0)[-2:]

    def freed(terms: Terms) -> Terms:
        used, cost = np.flatnonzero(terms.role == Role.CLOCK)[first > 0], terms.cost.copy()
        free = np.minimum(np.maximum(second[first > 0], 2), terms.size[used])
        cost[used] = np.maximum(cost[used] - cost[used, free, None], 0)
        return replace(terms, cost=cost)

    if not first.any():
        return designs
    return replace(designs, distinct=[replace(design, terms=freed(design.terms)) for design in designs.distinct])


def only_after(links: Links, link_cost: np.ndarray, earlier: Iterable[int] = ()) -> np.ndarray:
    """`link_cost` [link] with same-step links allowed only from `earlier`."""
    cost, kept = link_cost.copy(), [links.present[cause] for cause in earlier if cause in links.present]
    cost[links.same_step] = np.inf
    if kept:
        cost[kept] = link_cost[kept]
    return cost


def _budget(problem: Problem, found: np.ndarray, constants: Constants) -> tuple[float, np.ndarray]:
    """The level at which the search admits a link, and each lag's weight on it, given the links `found` at each lag.

    Short lags are likelier, and should not pay for a generous max_lag. The weights average 1 over the candidates, and
    more once there are links.
    """
    pool, prices = problem.pool, constants.prices
    candidates = pool.by_lag * np.append(0.5, np.ones(len(found) - 1)) + 1e-9
    prior = candidates * np.append(prices.same_step_prior, 1 / np.arange(1, len(found)))
    share = prices.prior_links * prior / prior.sum() + found
    bonus = 1 + prices.bonus_once_linked * found.sum() / share.sum()
    level = prices.search_fdr * min(1, prices.links_per_variable * len(problem.allowed) / max(pool.links, 1))
    return level, share / share.sum() * candidates.sum() / candidates * bonus


def _required_among(problem: Problem, columns: np.ndarray) -> Required:
    """The required links, counted along `columns`."""
    at = {column: variable for variable, column in enumerate(columns.tolist())}
    return tuple((at[cause], at[effect], lag) for cause, effect, lag in problem.required if {cause, effect} <= set(at))
