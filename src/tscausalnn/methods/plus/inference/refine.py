"""From an equation found on the Gram matrix to one settled on the rows.

The Gram matrix screens all terms against the weighted residual, and those that come close are chosen among on the rows.
Other links mean other complete rows and other weights, so this is repeated if the links change.
"""

from dataclasses import replace

import numpy as np

from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.inference.evidence import Equation, Shortlist, settle
from tscausalnn.methods.plus.inference.surfaces import beat_surfaces
from tscausalnn.methods.plus.inference.weighting import WeightedRows
from tscausalnn.methods.plus.search.prices import REQUIRED
from tscausalnn.methods.plus.search.stepwise import Selection, select
from tscausalnn.stats.periods import thin
from tscausalnn.utils.memory import SMALLER_FIT, check_memory

_BYTES_A_CELL = 20


def refine(
    design: Design,
    target: int,
    found: Selection,
    link_cost: np.ndarray,
    options: Plus,
) -> Equation:
    """The settled equation."""
    link_cost = _with_last_value(design, target, link_cost)
    dropped: dict[int, float] = {}
    left_out: list[int] = []
    # Filled values have misled the search, so it is first mended on all the rows where the target was read.
    for complete in (True,) if design.basis.is_dense.all() else (False, True):
        for turn in range(design.constants.evidence.rounds):
            data = WeightedRows(design, target, found, options.reweigh, complete, left_out)
            if turn == 0 or not complete:
                shortlist, again = _screen(design, data, found, link_cost)
            else:
                shortlist = replace(shortlist, depth=found.depth)
            equation = _settle_on(design, data, shortlist, link_cost)
            is_same = list(equation.strength) == design.terms.links_of(found.used).tolist()
            found, dropped, left_out = equation.selection, dropped | equation.net, data.left_out
            if is_same:
                break
    if options.surfaces and (beaten := beat_surfaces(design, data, shortlist, found, link_cost)):
        # Surfaces judge links but are not kept: the equation is fitted again with just the links that stood.
        beside, under = beaten
        equation = _fit_links(design, data, shortlist, [*beside.strength, *under])
        judged = beside.net | {link: max(net, equation.net.get(link, 0)) for link, net in under.items()}
        equation = replace(equation, net=equation.net | judged, joint=beside.joint)
    equation = replace(
        equation,
        net=dropped | equation.net,
        lacks_past=data.measured.lacks_past,
    )

    net = np.zeros(len(link_cost))
    is_link = (again.terms < design.links.count) & (again.depth == 0)
    net[again.terms[is_link]] = again.gain[is_link]
    net[list(equation.net)] = list(equation.net.values())
    # A link that was left out cannot count as significant, whatever it seemed to gain on the way.
    ceiling = link_cost.copy()
    ceiling[list(equation.strength)] = np.inf
    return replace(equation, gains=np.maximum(np.minimum(net, ceiling), 0))


def _with_last_value(design: Design, target: int, link_cost: np.ndarray) -> np.ndarray:
    """Every test allows for the target's last value. In a short series, one of many candidates could replace it."""
    cost = link_cost.copy()
    last = cost[design.links.leaving(target)][1:2]
    last[last < np.inf] = REQUIRED
    return cost


def _fit_links(design: Design, data: WeightedRows, shortlist: Shortlist, links: list[int]) -> Equation:
    cost = np.append(np.full(design.links.count, np.inf), 0)
    cost[links] = REQUIRED
    return _settle_on(design, data, shortlist.affordable(design, cost), cost)


def _settle_on(
    design: Design,
    data: WeightedRows,
    shortlist: Shortlist,
    link_cost: np.ndarray,
) -> Equation:
    check_memory(_BYTES_A_CELL * shortlist.size.sum() * len(data.rows), SMALLER_FIT)
    x = data.matrix(np.append(shortlist.columns(design), 0))
    x[-1] = data.target
    return settle(design, shortlist, x, data.variable, data.effects.spent, link_cost)


def _screen(design: Design, data: WeightedRows, found: Selection, link_cost: np.ndarray) -> tuple[Shortlist, Selection]:
    """The terms of `found` and those that come close, and the Gram matrix's view of all terms."""
    again = select(design, data.variable, link_cost, start=found, moments=_reweighed_moments(design, data, found))
    terms, constants = design.terms, design.constants.evidence
    size = np.zeros(len(terms), np.int64)
    for view in (found, again):
        opening = link_cost[terms.opens[view.terms]].sum(axis=1)
        gain = view.gain - constants.runner_up_discount * np.where(view.depth == 0, opening, 0)
        close = np.argsort(-gain)[: min(constants.runners_up, np.count_nonzero(gain > 0))]
        wanted = view.depth.copy()
        wanted[close] = view.offer[close]
        size[view.terms] = np.maximum(size[view.terms], wanted)
    unseen = _unseen_by_gram(design, data, link_cost)
    size[unseen] = np.maximum(size[unseen], 1)
    listed, depth = np.flatnonzero(size), np.zeros_like(size)
    depth[found.terms] = found.depth
    shortlist = Shortlist(listed, np.minimum(size[listed] + 1, terms.size[listed]), depth[listed])
    return shortlist.affordable(design, link_cost), again


def _unseen_by_gram(design: Design, data: WeightedRows, link_cost: np.ndarray) -> np.ndarray:
    """The most promising links from causes that are seldom read, whose filled values blur one lag into the next."""
    constants, links = design.constants.evidence, np.arange(design.links.count)
    links = links[~design.basis.is_dense[design.links.cause(links)] & (link_cost[:-1] < np.inf)]
    if not len(links):
        return links
    some = thin(np.arange(len(data.rows)), design.constants.search.sample_rows)
    x, residual = data.measured.matrix(design.terms.start[links], some), data.residual[some]
    gain = (x @ residual) ** 2 / (np.einsum("lt,lt->l", x, x) * np.mean(residual**2) + 1e-12)
    gain -= constants.runner_up_discount * link_cost[links]
    return links[np.argsort(-gain)[: min(constants.runners_up, int(np.sum(gain > 0)))]]


def _reweighed_moments(design: Design, data: WeightedRows, found: Selection) -> tuple[np.ndarray, float] | None:
    """Moments of the fit plus its weighted residual, with which the Gram matrix screens terms as the rows would."""
    if data.is_plain or (len(design.sample_rows) < len(design.rows) and design.basis.is_dense[data.variable]):
        return None  # all rows unweighted say more than a weighted sample
    residual = np.zeros(len(design.rows), np.float32)
    residual[design.rows.searchsorted(data.rows)] = data.residual * data.effects.root
    residual = residual[design.rows.searchsorted(design.sample_rows)]
    cross = found.beta @ design.gram[found.columns]
    return cross + design.sampled() @ residual, found.beta @ cross[found.columns] + float(residual @ residual)
