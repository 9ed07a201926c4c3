"""A graph with its table, ready to be fitted again under the graphs that the data leave open."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.constraints import allowed_links, target_mask
from tscausalnn.core.fit import Fit
from tscausalnn.core.model import Model
from tscausalnn.core.panel import Panel
from tscausalnn.effects.forms import least_squares_terms, terms_of
from tscausalnn.effects.graph_sets import GraphSet
from tscausalnn.effects.graphs import Graphs
from tscausalnn.effects.posterior import Draws, draw_equation
from tscausalnn.effects.regression import Sample
from tscausalnn.effects.series import Series
from tscausalnn.model.equations import Equations
from tscausalnn.stats.levels import run_lengths, standardise
from tscausalnn.utils.errors import InputError, whole_number
from tscausalnn.utils.memory import check_memory

MOST_STEPS = 10_000
_FEWEST_ROWS, _MOST_ROWS, _MOST_BLOCKS = 5, 100_000, 400
# Graphs are drawn until there are this many equations, within the two bounds.
_EQUATIONS, _FEWEST_GRAPHS, _MOST_GRAPHS = 4000, 40, 200


@dataclass(frozen=True)
class Ensemble:
    """Some variables' equations, fitted on `rows`. The first `points` draws are means, with no noise of their own."""

    series: Series
    depth: int
    equations: dict[int, Draws]
    rows: np.ndarray
    points: int
    count: int

    def take(self, draws: slice) -> "Ensemble":
        equations = {variable: own.take(draws) for variable, own in self.equations.items()}
        kept = range(self.count)[draws]
        return replace(self, equations=equations, points=sum(at < self.points for at in kept), count=len(kept))


class Study:
    """What forecasts and effects start from. Variables count as in the model.

    Attributes:
        is_var: Whether the equations are a plain vector autoregression, with every lagged link that is allowed.
        labels: The variables' names. A counter was fitted as its increase, which must not pass for its reading.
        listing: The variables in the order of the table's columns.
    """

    def __init__(self, panel: Panel, fit: Fit, settings: dict[str, Any]) -> None:
        self.panel, self.is_var, self._has_time = panel, settings.get("method") == "var", settings.get("trends", True)
        if fit.model is None and not self.is_var:
            raise InputError("Forecasts and effects need the default method, 'tscausalnn+', or 'var'. Run one of them.")
        if not target_mask(settings.get("targets"), panel.names).all():
            raise InputError("Forecasts and effects need every variable's equation. Fit again without `targets`.")
        self.equations = Equations(panel, replace(fit, model=_straight_model(panel)) if self.is_var else fit)
        check_memory(len(panel.names) ** 2 * (24 + 6 * fit.kinds.shape[2]), "lower max_lag or use fewer columns")
        allowed = allowed_links(settings.get("forbid") or (), panel.names, self.equations.max_lag)
        allowed[..., 0] &= not self.is_var
        if panel.foresight is not None:
            allowed[panel.foresight] = False
        self.series, self.graphs = Series(self.equations, not self.is_var), Graphs(self.equations, allowed)
        names = self.equations.names
        self.labels = np.array(
            [f"{name} (increase per step)" if name in panel.counters else name for name in names], object
        )
        self.listing = np.argsort(self.equations.model.variables)
        self.rows = panel.target_rows(self.graphs.depth)
        if len(self.rows) < _FEWEST_ROWS:
            raise InputError("The runs are too short for this; lower max_lag.")

    def drawn_graphs(self, seed: int) -> GraphSet:
        """By the links' probabilities."""
        rng = np.random.default_rng(whole_number(seed, "seed", 0, 2**32 - 1))
        count = min(max(_EQUATIONS // self.series.count, _FEWEST_GRAPHS), _MOST_GRAPHS)
        if self.is_var:
            check_memory(6 * count * self.graphs.allowed.size, "lower max_lag or use fewer columns")
        return GraphSet.of(self.graphs.allowed, count) if self.is_var else self.graphs.draw(count, rng)

    def best_graphs(self, causes: list[int] | None) -> GraphSet:
        """The graph found or, if a change in `causes` meets a link with no arrow, its two extremes. None is any."""
        if self.is_var or causes == []:
            return GraphSet.of(self.graphs.allowed if self.is_var else self.graphs.found)
        return self.graphs.extremes(causes)

    def fitted(
        self,
        best: GraphSet,
        drawn: GraphSet,
        repeats: int,
        seed: int,
        variables: Iterable[int],
        rows: np.ndarray | None = None,
    ) -> Ensemble:
        """The mean under each of the `best` graphs, and then `repeats` draws under each of the `drawn`."""
        series, rows = self.series, (self.rows if rows is None else rows)[-_MOST_ROWS:]
        graphs = GraphSet.joined([best, drawn])
        terms = [
            least_squares_terms(series, variable, graphs)
            if self.is_var
            else terms_of(series, self.graphs, variable, graphs, self._has_time)
            for variable in variables
        ]
        numbers = np.unique(
            np.concatenate([[0], *(np.append(t.columns[:, ::2], series.of(t.variable)) for t in terms)])
        )
        count, sizes = len(drawn) * repeats, [len(own.columns) for own in terms]
        check_memory(
            4 * (len(numbers) * len(self.panel.step) + sum(sizes) * count) + 24 * max(sizes, default=0) * len(rows),
            "lower max_lag or use fewer columns",
        )
        luck = np.random.default_rng(seed).standard_normal((count, min(len(rows), _MOST_BLOCKS)), np.float32).T
        sample = Sample(
            series, numbers, series.at(numbers, slice(None)), rows, luck - luck.mean(axis=1, keepdims=True), seed
        )
        equations = {own.variable: draw_equation(sample, own, len(best), repeats) for own in terms}
        return Ensemble(series, self.graphs.depth, equations, rows, len(best), len(best) + count)

    def table(self, variables: np.ndarray, steps: np.ndarray, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """One row for each of `variables` and each step, from `columns` [variable, step]."""
        keys = {"variable": np.repeat(self.labels[variables], len(steps)), "step": np.tile(steps, len(variables))}
        return pd.DataFrame(keys | {name: array[variables].ravel() for name, array in columns.items()})


def _straight_model(panel: Panel) -> Model:
    """A model with no equations, which only says how to standardise each variable."""
    standard = standardise(np.ascontiguousarray(panel.values.T), panel)
    variables = np.array(sorted(np.flatnonzero(standard.spread > 0), key=lambda column: panel.names[column]))
    ends = np.column_stack(
        [np.nanmin(standard.values[variables], axis=1), np.nanmax(standard.values[variables], axis=1)]
    )
    return Model(
        variables=variables,
        order=np.arange(len(variables)),
        levels=standard.levels[0][:, variables],
        knots=ends * standard.spread[variables, None],
        tables=ends[:, None],
        shocks=np.empty((len(variables), 0), np.float32),
        clock=np.empty((0, 5)),
        span=float(run_lengths(panel).max()),
        columns=np.empty((0, 4), np.int64),
        effect=np.empty(0, np.int64),
        coefficients=np.empty(0),
        errors=np.empty((0, 0)),
        is_whole=True,
    )
