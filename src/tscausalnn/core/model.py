"""The default method's fitted equations.

Each variable is read through a table into a few channels; channel 0 is its value, on a logarithmic scale if its spread
grows with its level. A basis of series holds the constant, all channels, each variable's shock, and functions of time,
in that order. An equation gives a variable's channel 0 as a weighted sum of columns, and a column is the product of two
lagged series of the basis, of which the second is mostly the constant.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Model:
    """Plain arrays, so that they can be saved. "Variable" counts along `variables`.

    Attributes:
        variables: The panel's columns that were fitted, in the order of the arrays below.
        order: The variables in an order in which same-step causes come first.
        levels: [run, variable], taken off the values before they are read.
        knots: [variable, knot], rising values; `tables` [variable, channel, knot] holds the channels there.
        shocks: float32 [variable, row], what the equations left of channel 0; no rows if no equation uses them.
        clock, span: The functions of time; see `tscausalnn.model.columns.clock_series`.
        columns: [column, 4] as (series, lag, series, lag), with `effect` [column] the equation that each belongs to.
        coefficients: [column]. An equation's first column is the constant.
        errors: [column, k]; within an equation, errors @ errors.T is the covariance of the coefficients.
        is_whole: False where only the targets' equations were sought, so that the others cannot be run forward.
        run_trends: [degree - 1, run, variable], taken off too: Legendre polynomials over `run_lengths` steps.
        patterns: [pattern, 4] for the calendar; see `tscausalnn.model.columns.pattern_indicators`.
        pattern_levels: [variable, cell], what each cell of the patterns adds to an equation.
        hidden: float32 [variable, row], what hidden drivers added to each equation; empty if there are none.
        measured, readings: bool [variable, row]: the values that were trusted, which leaves out glitches and those that
            were interpolated; and those of them that are not just held. Empty where every value is a reading.
    """

    variables: np.ndarray
    order: np.ndarray
    levels: np.ndarray
    knots: np.ndarray
    tables: np.ndarray
    shocks: np.ndarray
    clock: np.ndarray
    span: float
    columns: np.ndarray
    effect: np.ndarray
    coefficients: np.ndarray
    errors: np.ndarray
    is_whole: bool
    run_trends: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0)))
    run_lengths: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    patterns: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.int64))
    pattern_levels: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    hidden: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    measured: np.ndarray = field(default_factory=lambda: np.empty((0, 0), bool))
    readings: np.ndarray = field(default_factory=lambda: np.empty((0, 0), bool))


@dataclass(frozen=True)
class Layout:
    """Where each series lies in the basis."""

    variables: int
    channels: int

    def channel(self, variable: Any) -> Any:
        """The series of a variable's channel 0."""
        return 1 + variable * self.channels

    @property
    def first_shock(self) -> int:
        return self.channel(self.variables)

    @property
    def first_clock(self) -> int:
        return self.first_shock + self.variables

    def variable_of(self, series: np.ndarray) -> np.ndarray:
        """The variable that each series is a channel or the shock of; -1 for the others."""
        of_shock = np.where(series < self.first_clock, series - self.first_shock, -1)
        return np.where(series < self.first_shock, (series - 1) // self.channels, of_shock)
