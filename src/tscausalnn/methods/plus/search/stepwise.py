"""The solver of one equation: forward and backward steps (Efroymson 1960) on `least_squares` plus `penalty`.

It is the one loop that cannot be batched, and so is compiled. Numba's cache watches only the file of the function that
is called: after a change to either of those modules, touch this one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba.extending import register_jitable

from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.constants import Search
from tscausalnn.methods.plus.search import least_squares
from tscausalnn.methods.plus.search.least_squares import RESIDUAL_FLOOR, Regression
from tscausalnn.methods.plus.search.penalty import Penalty, make_penalty, marginal_link_costs, total_penalty
from tscausalnn.utils.compiling import compiled

# Numba would compile a function once more for a literal 0 or 1.
_int: Any = np.int64
_FLAGS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}


@dataclass(frozen=True)
class Selection:
    """One equation as the search left it.

    Attributes:
        terms: Those on offer, with `depth` the number of each one's columns that is used.
        score: The loss, against that of no column, plus the penalty.
        offer, gain: For each of `terms`, the best depth to extend it to, and what that gains before its links' cost.
        converged: False if the steps ran out before no move gained.
    """

    terms: np.ndarray
    depth: np.ndarray
    columns: np.ndarray
    beta: np.ndarray
    score: float
    offer: np.ndarray
    gain: np.ndarray
    converged: bool

    @cached_property
    def used(self) -> np.ndarray:
        """The terms in the equation."""
        return self.terms[self.depth > 0]

    def memory(self, design: Design, target: int) -> float:
        """The sum of the slopes on the target's own past, which is 1 for a random walk."""
        series, _, times, _ = design.terms.columns[self.columns].T
        return float(self.beta[(series == design.basis.layout.channel(target)) & (times == 0)].sum())

    def links_by_size(self, design: Design) -> np.ndarray:
        """The links of the equation, those with the largest coefficients first."""
        terms, size = design.terms, np.zeros(design.links.count + 1)
        np.add.at(size, terms.opens[terms.owner[self.columns]], self.beta[:, None] ** 2)
        links = terms.links_of(self.used)
        return links[np.argsort(-size[links], kind="stable")]


def select(
    design: Design,
    target: int,
    link_cost: np.ndarray,
    terms: np.ndarray | None = None,
    start: Selection | None = None,
    moments: tuple[np.ndarray, float] | None = None,
    size: np.ndarray | None = None,
) -> Selection:
    """The best equation for `target` from the terms whose links have a finite cost.

    Args:
        terms: A shortlist; the default is all.
        start: An equation to improve on.
        moments: Sums of products with all columns and with itself, of a series that stands in for the target.
        size: How many columns of each of `terms` may be used; the default is all.
    """
    offered = design.terms
    terms = np.arange(len(offered)) if terms is None else terms
    size = offered.size[terms] if size is None else size
    opens = offered.opens.take(terms, axis=0)
    usable = (link_cost[opens[:, 0]] + link_cost[opens[:, 1]] < np.inf).nonzero()[0]
    terms, opens, size, depth = terms[usable], opens.take(usable, axis=0), size[usable], offered.first_in
    if start is not None:
        depth = np.zeros(len(depth), np.int64)
        depth[start.terms] = start.depth
    own = design.own_column(target)
    cross, total = moments or (design.gram[own], design.gram[own, own])
    problem = design.gram, cross, total, design.effective_rows, offered.start[terms], size
    prices = offered.cost.take(terms, axis=0), opens, link_cost
    return Selection(terms, *stepwise(*problem, *prices, np.minimum(depth[terms], size), design.constants.search))


def stepwise(
    gram: np.ndarray,
    cross: np.ndarray,
    total: float,
    rows: float,
    start: np.ndarray,
    size: np.ndarray,
    term_cost: np.ndarray,
    opens: np.ndarray,
    link_cost: np.ndarray,
    depth: np.ndarray,
    constants: Search,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray, np.ndarray, bool]:
    """The fields of a `Selection`, from `depth` on.

    Args:
        gram, cross, total: Centred sums of products: columns with columns, columns with the target, target with itself.
        start, size: [term] where a term's columns lie in `gram`.
        term_cost, opens, link_cost: As in `Penalty`.
        depth: [term] the starting point.
    """
    limits = int(min(rows / 3, constants.most_columns)), constants.moves_per_column
    problem = gram, cross, total + 1e-30, rows, start, size, term_cost, opens, link_cost
    return _descend(*problem, depth.copy(), constants.crowding, constants.discount, *limits)


@compiled("the search", nogil=True, **_FLAGS)
def _descend(
    gram: np.ndarray,
    cross: np.ndarray,
    total: float,
    rows: float,
    start: np.ndarray,
    size: np.ndarray,
    term_cost: np.ndarray,
    opens: np.ndarray,
    link_cost: np.ndarray,
    depth: np.ndarray,
    crowding: float,
    discount: float,
    most_columns: int,
    moves_per_column: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray, np.ndarray, bool]:
    terms, widest = len(start), _int(1)
    applied, offer, gain = np.empty(terms, np.int64), np.empty(terms, np.int64), np.empty(terms)
    for t in range(terms):
        widest, applied[t], offer[t], gain[t] = max(widest, size[t]), 0, 0, -np.inf
    room = most_columns + widest
    for link in range(len(link_cost)):
        room += widest if link_cost[link] < 0 else 0  # a required link always has room
    fit = least_squares.empty_regression(gram, cross, start, size, widest, room)
    penalty = make_penalty(term_cost, opens, link_cost, crowding, rows, room + widest)
    work, reduction, opening = np.empty((widest, widest, terms)), np.empty((widest, terms)), np.empty(terms)
    floor = total * RESIDUAL_FLOOR
    residual, used, price, converged = total + floor, _int(0), discount, False

    for _ in range(max(moves_per_column * room, 1)):
        # Undo the columns back to the first one that was pruned; those before it stand as they are.
        stands = 0
        while stands < used and fit.channel[stands] < depth[fit.term[stands]]:
            stands += 1
        while used > stands:
            used -= 1
            least_squares.condition(fit, used, -1.0)
            residual += fit.explained[used] ** 2
            applied[fit.term[used]] = fit.channel[used]
        for t in range(terms):
            for channel in range(applied[t], depth[t]):
                if fit.block[channel, channel, t] > fit.floor[channel, t] and used < room:
                    least_squares.add_column(fit, gram, start, size, t, channel, used)
                    residual, used = max(residual - fit.explained[used] ** 2, floor), used + 1
            applied[t] = depth[t]
        if price == 1 and _step_back(fit, penalty, used, residual, rows, depth, opening):
            continue

        least_squares.reductions(fit, work, reduction)
        marginal_link_costs(penalty, depth, opening)
        best, best_term, best_depth, crowded = 1e-9, -1, 0, penalty.crowding
        for t in range(terms):
            gain[t], offer[t], share, links = -np.inf, depth[t], 0.0, 0.0 if depth[t] else opening[t]
            for deeper in range(depth[t] + 1, size[t] + 1):
                share = min(share + reduction[deeper - 1, t] / residual, 1 - floor / residual)
                gained = least_squares.gain(share, rows) - (term_cost[t, deeper] - term_cost[t, depth[t]])
                if gained > gain[t]:
                    gain[t], offer[t] = gained, deeper
                columns = used + deeper - depth[t]
                net = gained - (crowded[columns] - crowded[used]) - price * links
                if net > best and columns <= room - widest * (links >= 0):
                    best, best_term, best_depth = net, t, deeper
        if best_term >= 0:
            depth[best_term] = best_depth
        elif price < 1:
            price = 1.0
        else:
            converged = True
            break

    chosen = np.empty(used, np.int64)
    for k in range(used):
        chosen[k] = start[fit.term[k]] + fit.channel[k]
    score = rows * np.log(residual / total) + total_penalty(penalty, applied, used)
    return applied, chosen, least_squares.coefficients(fit, used), score, offer, gain, converged


@register_jitable(**_FLAGS)
def _step_back(
    fit: Regression, penalty: Penalty, used: int, residual: float, rows: float, depth: np.ndarray, closing: np.ndarray
) -> bool:
    """Cut terms short or drop them, for as long as that gains. Says whether it changed `depth`."""
    inverse, beta = least_squares.inverse_gram(fit, used), least_squares.coefficients(fit, used)
    term, channel, term_cost, crowded = fit.term, fit.channel, penalty.term_cost, penalty.crowding
    work, places = np.empty((len(fit.left) + 1, len(fit.left))), np.empty(len(fit.left), np.int64)
    changed, alive = False, used
    while True:
        marginal_link_costs(penalty, depth, closing)
        best, best_term, best_depth = 1e-9, -1, 0
        for t in range(len(depth)):
            if depth[t] == 0:
                continue
            count = _int(0)
            for k in range(used - 1, -1, -1):
                if term[k] == t and channel[k] < depth[t]:
                    places[count], count = k, count + 1
            least_squares.increases(inverse, beta, places, count, work)
            gone, lost = 0, 0.0
            for shorter in range(depth[t] - 1, -1, -1):
                if gone < count and channel[places[gone]] == shorter:
                    gone, lost = gone + 1, lost + work[-1, gone]
                saved = term_cost[t, depth[t]] - term_cost[t, shorter] + least_squares.gain(-lost / residual, rows)
                saved += crowded[alive] - crowded[alive - gone] + (0.0 if shorter else closing[t])
                if saved > best:
                    best, best_term, best_depth = saved, t, shorter
        if best_term < 0:
            return changed
        for k in range(used):
            if term[k] == best_term and best_depth <= channel[k] < depth[best_term]:
                residual, alive = residual + least_squares.hold_at_zero(inverse, beta, k), alive - 1
        depth[best_term], changed = best_depth, True
