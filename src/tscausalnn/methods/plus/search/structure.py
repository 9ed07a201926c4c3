"""One whole search: find each variable's same-step neighbours, order them, and give each its best equation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

import numpy as np

from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.links import FREE, Candidates
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.search.order import OrderScore, improve_order, spanning_order
from tscausalnn.methods.plus.search.prices import only_after
from tscausalnn.methods.plus.search.stepwise import Selection, select

_REQUIRED_TIE = 1e3


@dataclass(frozen=True)
class Structure:
    """An order, and each variable's equation from the past and from the variables before it.

    Attributes:
        converged: Whether the order and every equation ended where no move gains.
    """

    order: list[int]
    equations: list[Selection]
    score: OrderScore
    converged: bool

    @property
    def designs(self) -> Designs:
        return self.score.designs

    def over(self, designs: Designs) -> "Structure":
        """The same equations, in designs that only have more terms."""
        old = self.score
        return replace(self, score=OrderScore(designs, old.link_costs, old.neighbours, old.shortlists, old.skew, old))

    def residuals(self) -> np.ndarray:
        """[variable, row of the designs' sample]."""
        return np.array([self.designs[i].sample_residual(i, e.columns, e.beta) for i, e in enumerate(self.equations)])


Search = Callable[..., Structure]
"""`search`, with its switches set."""


def search(
    designs: Designs,
    link_costs: np.ndarray,
    previous: Structure | None = None,
    *,
    only_added: bool = False,
    skew: bool = True,
    progress: Progress = no_progress,
) -> Structure:
    """The best structure found, starting from `previous`. A link of negative cost is required.

    Args:
        only_added: The designs are those of `previous` with more terms, so that its scores may be used again.
    """
    candidates, constants, views = designs.candidates, designs.common.constants.search, []
    costs = candidates.split(link_costs)
    for i, cost in enumerate(costs):
        progress("Searching", i, len(costs))
        views.append(two_views(designs[i], i, cost) + ([previous.equations[i]] if previous else []))
    required: dict[int, list[int]] = {i: [] for i in range(len(costs))}
    for cell in np.flatnonzero((link_costs < 0) & (candidates.lag == 0)):
        required[candidates.effect[cell]].append(int(candidates.cause[cell]))
    affinity, neighbours, shortlists = _neighbourhoods(designs, costs, views, required)
    known = (
        previous.score if previous and only_added and np.array_equal(previous.score.link_costs, link_costs) else None
    )
    score = OrderScore(designs, link_costs, neighbours, shortlists, skew, known)
    starts = [previous.order if previous else list(TopologicalSorter(required).static_order())]
    if previous is None and not any(required.values()):
        starts.append(spanning_order(affinity))
    ends = [improve_order(start, score) for start in starts[: constants.starts]]
    totals = np.array([score.total(order) for order, _ in ends])
    order, converged = ends[np.argmax(totals < totals.min() + constants.least_gain)]
    position = np.argsort(order).tolist()
    equations = [
        select(designs[i], i, cost, start=score.equation(i, score.earlier(i, position))[1])
        for i, cost in enumerate(candidates.split(in_order(candidates, link_costs, order)))
    ]
    return Structure(order, equations, score, converged and all(equation.converged for equation in equations))


def two_views(design: Design, target: int, link_cost: np.ndarray) -> list[Selection]:
    """From the past alone, and with all present values too, which brings in effects and their other causes."""
    return [select(design, target, only_after(design.links, link_cost)), select(design, target, link_cost)]


def in_order(candidates: Candidates, link_costs: np.ndarray, order: list[int]) -> np.ndarray:
    """`link_costs`, infinite for the same-step links that the order rules out."""
    position = np.argsort(order)
    is_against = (candidates.lag == 0) & (position[candidates.effect] <= position[candidates.cause])
    return np.where(is_against, np.inf, link_costs)


def _neighbourhoods(
    designs: Designs, link_costs: list[np.ndarray], views: list[list[Selection]], required: dict[int, list[int]]
) -> tuple[list[dict[int, float]], list[frozenset[int]], list[tuple[np.ndarray, np.ndarray]]]:
    """Each variable's plausible same-step neighbours and the terms worth trying, from some views of its equation."""
    constants, shortlists = designs.common.constants.search, []
    ties: list[dict[int, float]] = [defaultdict(float) for _ in views]

    def tie(a: int, b: int, amount: float) -> None:
        ties[a][b] = ties[b][a] = ties[a][b] + amount

    for target, equations in enumerate(views):
        design, parts = designs[target], []
        terms, links = design.terms, design.links
        opening = constants.discount * np.maximum(link_costs[target], 0)[terms.opens].sum(axis=1)
        for cause in required[target]:
            tie(target, cause, _REQUIRED_TIE)
        for equation in equations:
            net, used = equation.gain - opening[equation.terms], _leading(design, equation)
            close = (net > 0).nonzero()[0]
            parts += [used, equation.terms[close[(-net[close]).argsort()[: constants.runners_up]]]]
            for cause in design.same_step_causes(used):
                beta = equation.beta[terms.owner[equation.columns] == links.present[cause]]
                tie(target, cause, 1 + min(1, float(beta @ beta)))
        shortlists.append(np.concatenate(parts))
        for cause in design.same_step_causes(shortlists[-1]):
            tie(target, cause, 0.5)
    affinity = [{other: round(amount, 4) for other, amount in sorted(own.items())} for own in ties]
    near: list[set[int]] = [set() for _ in views]
    for variable, own in enumerate(affinity):
        for place, other in enumerate(sorted(own, key=own.__getitem__, reverse=True)):
            if place < constants.most_neighbours or own[other] >= _REQUIRED_TIE:
                near[variable].add(other)
                near[other].add(variable)
    sized = [_shortlist(designs[i], i, own, near[i], views[i]) for i, own in enumerate(shortlists)]
    return affinity, [frozenset(sorted(own)) for own in near], sized


def _leading(design: Design, equation: Selection) -> np.ndarray:
    """The terms that entered first, and those that every equation starts with. Faint ones hardly bear on the order."""
    used, most = equation.used, design.constants.search.ordering_terms
    if len(used) <= most:
        return used
    entered = list(dict.fromkeys(design.terms.owner[equation.columns].tolist()))
    is_given = design.terms.first_in[entered] > 0
    return np.array(entered)[is_given | (np.cumsum(~is_given) <= most)]


def _shortlist(
    design: Design, target: int, chosen: np.ndarray, near: set[int], views: list[Selection]
) -> tuple[np.ndarray, np.ndarray]:
    """The `chosen` terms, the neighbours, and all else on the same links; each a little deeper than in any view."""
    terms, links = design.terms, design.links
    listed = np.array([*terms.links_of(chosen), *(links.present[v] for v in near if v in links.present)], np.int64)
    opened = np.zeros(links.count + 1, bool)
    opened[listed] = opened[links.leaving(target)] = opened[FREE] = True
    wanted = (terms.role >= Role.PRODUCT) & opened[terms.opens[:, 0]] & opened[terms.opens[:, 1]]
    wanted[chosen] = wanted[listed] = True
    size = np.full(len(wanted), 2)
    size[listed] = np.where(links.lag(listed) == 0, terms.size[listed], 3)
    for view in views:
        size[view.terms] = np.maximum(size[view.terms], np.where(view.gain > 0, view.offer, view.depth) + 1)
    listed = np.flatnonzero(wanted)
    size = np.minimum(size[listed], terms.size[listed])
    longest_first = np.argsort(-size, kind="stable")
    return listed[longest_first], size[longest_first]
