"""Add the terms that pass the screen to the designs, and search again."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.links import FREE
from tscausalnn.methods.plus.basis.series import Basis
from tscausalnn.methods.plus.basis.terms import Role, Term
from tscausalnn.methods.plus.search.prices import Prices
from tscausalnn.methods.plus.search.screening import Offer, Screen, Split
from tscausalnn.methods.plus.search.stepwise import Selection, select
from tscausalnn.methods.plus.search.structure import Search, Structure
from tscausalnn.utils.device import in_threads


def enrich(structure: Structure, prices: Prices, options: Plus, search: Search) -> Structure:
    """Offer promising terms, and search again for as long as some equation takes one."""
    screened: list[Selection] = []
    for _ in range(structure.designs.common.constants.screening.rounds):
        old, equations = structure.designs, structure.equations
        designs, screened = with_proposals(old, equations, prices, options, screened), equations
        for i, (found, cost) in enumerate(zip(equations, old.candidates.split(prices.link_costs), strict=True)):
            new = np.arange(len(old[i].terms), len(designs[i].terms))
            listed = np.append(found.used, new)
            if len(new) and select(designs[i], i, cost, listed, found).used.max(initial=0) >= new[0]:
                break
        else:
            return structure.over(designs)
        structure = search(designs, prices.link_costs, structure, only_added=True)
    return structure


def with_proposals(
    designs: Designs, equations: list[Selection], prices: Prices, options: Plus, screened: Sequence[Selection] = ()
) -> Designs:
    """The designs with the terms that pass the screen. Equations that are as they were last `screened` have no more."""
    basis, constants = designs.common.basis, designs.common.constants
    costs, shocks = designs.candidates.split(prices.link_costs), _shocks(designs, equations)

    def propose(design: Design) -> tuple[list[Offer], list[Split], list[Offer]]:
        if screened and all(np.array_equal(equations[i].columns, screened[i].columns) for i in design.targets):
            return [], [], []
        screen = Screen(design, equations, costs, prices.tariff.shape_costs)
        offers = list(screen.products()) if options.interactions else []
        offers += screen.squares() if options.curves else []
        for multipliers in [basis.trend[: constants.clock.degree], *basis.cycles[:1]] if options.varying else []:
            offers += screen.varying(multipliers)
        return _within(offers, constants.screening.most_columns), list(screen.splits()), list(screen.surprises(shocks))

    found = zip(*in_threads(propose, designs.distinct, len(designs.common.sample_rows)), strict=True)
    offers, splits, surprising = (list(itertools.chain.from_iterable(part)) for part in found)
    basis, switches = _switches(designs, splits, prices.tariff.shape_costs)
    # A cause's shock is fixed when it is first offered.
    offered = {int(basis.layout.variable_of(term.columns[0, 0])) for _, term in surprising}
    if causes := [cause for cause in sorted(offered) if not basis.series[basis.shocks[cause]].any()]:
        rows = designs.common.rows
        basis = basis.with_values(basis.shocks[causes], rows, np.array([shocks[cause][rows] for cause in causes]))
    # All that share a design are offered its terms in the order in which they were found.
    by_effect = defaultdict(list)
    for effect, term in [*offers, *switches, *surprising]:
        by_effect[designs[effect].targets[0]].append(term)
    return designs.extended(by_effect, basis)


def _within(offers: list[Offer], most_columns: int) -> list[Offer]:
    """As many as have that many columns in all, taking each equation's first before any second."""
    if (sizes := np.array([len(term.columns) for _, term in offers])).sum() <= most_columns:
        return offers
    seen: dict[tuple[int, Role], Iterator[int]] = defaultdict(itertools.count)
    order = np.argsort([next(seen[effect, term.role]) for effect, term in offers], kind="stable")
    return [offers[at] for at in np.sort(order[sizes[order].cumsum() <= most_columns])]


def _shocks(designs: Designs, equations: list[Selection]) -> dict[int, np.ndarray]:
    """[row], what their equations leave of the variables that are like random walks, such as prices."""
    common, shocks = designs.common, {}
    for i, equation in enumerate(equations):
        if equation.memory(designs[i], i) > common.constants.screening.walk_memory:
            shocks[i] = np.zeros(common.basis.series.shape[1], np.float32)
            shocks[i][common.rows] = designs[i].residual(i, equation.columns, equation.beta)
    return shocks


def _switches(designs: Designs, splits: list[Split], shape_costs: np.ndarray) -> tuple[Basis, list[Offer]]:
    """Sudden changes, which a polynomial follows poorly. One of level goes to all, as all time does."""
    basis, constants, offers = designs.common.basis, designs.common.constants, list[Offer]()
    # Every design pays for a level with time, so it must stand out from what chance gives the best of them.
    splits = [split for split in splits if split.series or split.gain >= 4 * np.log(len(designs.distinct))]
    rows = [row for row in dict.fromkeys(split.row for split in splits) if row not in basis.switches]
    basis = basis.with_switches(rows[: constants.clock.most_switches - len(basis.switches)])
    cost, levels = constants.screening.switch_cost + shape_costs, set[int]()
    for effect, row, series, lag, opens, _ in (split for split in splits if split.row in basis.switches):
        columns = np.array([(series, lag, basis.switch_at(row), 0), (series, lag, 0, 0)])
        if series:
            offers.append((effect, Term(Role.VARYING, columns, cost, (opens, FREE))))
        elif row not in levels:
            levels.add(row)
            offers += [(design.targets[0], Term(Role.CLOCK, columns[:1], cost)) for design in designs.distinct]
    return basis, offers
