"""The rows on which the statistics are taken."""

from dataclasses import dataclass

import numpy as np

from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.standard_form import Variables
from tscausalnn.methods.plus.search.stepwise import Selection
from tscausalnn.model.columns import pattern_indicators
from tscausalnn.stats.calendar import moments_of
from tscausalnn.stats.gaps import carry_forward
from tscausalnn.stats.periods import stretches
from tscausalnn.stats.regression import solve


@dataclass(frozen=True)
class Excerpt:
    """A table, or some unbroken stretches of a long one. Gaps hold the last known value.

    Attributes:
        values: [variable, row], in standard form.
        anomalies: float32 [variable, row], channel 0 less the trends, cycles and patterns that any equation uses.
        history: [row], as in `Panel`, and -1 for a row that is not to be explained.
    """

    values: np.ndarray
    anomalies: np.ndarray
    history: np.ndarray

    def among(self, members: np.ndarray) -> "Excerpt":
        return Excerpt(self.values[members], self.anomalies[members], self.history)


def take_excerpt(variables: Variables, designs: Designs, equations: list[Selection]) -> Excerpt:
    common, constants = designs.common, designs.common.constants.probability
    basis, panel, explained = common.basis, common.basis.panel, common.rows
    is_explained = np.zeros(len(panel.step), bool)
    is_explained[panel.target_rows(0)] = True
    rows = np.arange(len(panel.step))
    if len(explained) > constants.most_rows:
        rows = stretches(explained, constants.most_rows, constants.stretches, constants.deepest)[1]
    at = np.arange(len(rows))
    unbroken = at - np.maximum.accumulate(np.where(np.diff(rows, prepend=-2) > 1, at, 0))

    # Every design has the same functions of time, in the same order.
    is_used = np.zeros(len(common.terms.clock), bool)
    for i, equation in enumerate(equations):
        is_used |= (designs[i].terms.clock[:, None] == equation.columns).any(axis=1)
    time = common.matrix(common.terms.clock[is_used], rows)
    indicators = (
        pattern_indicators(common.patterns, moments_of(panel, rows), basis.series[common.patterns[:, -1:], rows])
        if len(common.patterns)
        else None
    )
    anomalies = np.empty((len(equations), len(rows)), np.float32)
    for design in designs.distinct:
        own, clock = np.array([*map(design.own_column, design.targets)]), design.terms.clock[is_used]
        beta = solve(design.gram[np.ix_(clock, clock)], design.gram[np.ix_(clock, own)])
        left = design.matrix(own, rows) - beta.T @ time
        if indicators is not None:
            left -= (indicators @ (design.pattern_means[1:, own] - design.pattern_means[1:, clock] @ beta)).T
        anomalies[design.targets] = left
    values = np.array([carry_forward(row[rows], panel.run[rows]) for row in variables.values])
    history = np.where(is_explained[rows], np.minimum(panel.history[rows], unbroken), -1)
    return Excerpt(values, anomalies, history)
