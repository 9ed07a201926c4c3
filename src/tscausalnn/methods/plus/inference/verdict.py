"""Test every equation of the search on the rows."""

from dataclasses import dataclass

import numpy as np

from tscausalnn.core.fit import Problem
from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.inference.error_rate import least_rates
from tscausalnn.methods.plus.inference.evidence import Equation
from tscausalnn.methods.plus.inference.measured import echoes, measured_pairs, only_testable
from tscausalnn.methods.plus.inference.orientation import arrow_margins
from tscausalnn.methods.plus.inference.refine import refine
from tscausalnn.methods.plus.search.prices import REQUIRED, Prices
from tscausalnn.methods.plus.search.structure import Structure, in_order
from tscausalnn.utils.device import in_threads


@dataclass(frozen=True)
class Verdict:
    """The equations, as the rows settled them, and arrays [cell].

    Attributes:
        link_costs: The prices, whatever the order, but infinite where a link cannot be tested or may be an echo.
        measured: The rows on which both ends were.
        net: The net gain; see `evidence`.
        stands: bool, the links that pass at the search's own rate, or are required.
        withheld: bool, the links that would have been kept but may be echoes; see `measured.echoes`.
        arrow_margins: [pair], of the same-step links that stand; see `orientation`.
    """

    equations: list[Equation]
    link_costs: np.ndarray
    measured: np.ndarray
    net: np.ndarray
    stands: np.ndarray
    withheld: np.ndarray
    arrow_margins: np.ndarray


def judge_links(problem: Problem, designs: Designs, prices: Prices, structure: Structure, options: Plus) -> Verdict:
    candidates, design, measured = designs.candidates, designs.common, measured_pairs(designs)
    testable, rate = only_testable(design, prices.link_costs, measured), design.constants.prices.search_fdr
    costs = in_order(candidates, testable, structure.order)
    is_required, tested = costs == REQUIRED, list[Equation]()

    def settled(i: int) -> Equation:
        return refine(designs[i], i, structure.equations[i], costs[candidates.rows[i]], options)

    for equation in in_threads(settled, range(design.variables), len(design.rows)):
        problem.progress("Testing", len(tested), design.variables)
        tested.append(equation)
    problem.progress("Testing", design.variables, design.variables)

    net, q = _error_rates(problem, designs, prices, costs, tested)
    withheld = np.zeros(len(q), bool)
    if design.basis.readings is not None and (unread := [i for i, found in enumerate(tested) if found.lacks_past]):
        is_echo = echoes(candidates, design.basis.readings, unread, q <= rate) & ~is_required
        costs[is_echo] = testable[is_echo] = np.inf
        # An echo in an equation may have let in others, so the equation is settled again without it.
        for i in np.unique(candidates.effect[is_echo & (q < 1)]).tolist():
            tested[i] = refine(designs[i], i, tested[i].selection, costs[candidates.rows[i]], options)
        withheld = is_echo & (q <= rate)
        net, q = _error_rates(problem, designs, prices, costs, tested)

    stands = (q <= rate) | is_required
    margins = arrow_margins(structure, designs, prices.link_costs, stands)
    return Verdict(tested, testable, measured, net, stands, withheld, margins)


def _error_rates(
    problem: Problem, designs: Designs, prices: Prices, costs: np.ndarray, tested: list[Equation]
) -> tuple[np.ndarray, np.ndarray]:
    """Net gains and q-values [cell]. No rate keeps a link that was not tested on the rows."""
    candidates, net = designs.candidates, np.concatenate([equation.gains for equation in tested])
    is_tested = np.zeros(len(net), bool)
    for row, equation in zip(candidates.split(is_tested), tested, strict=True):
        row[list(equation.strength)] = True
    # Variables that were left out as far from the targets still count as candidates.
    pool = round(problem.pool.links * candidates.variables / len(problem.allowed))
    q = least_rates(candidates, net, prices.weights(candidates), costs, pool, designs.common.constants.prices)
    return net, np.where(is_tested, q, 1)
