"""A fitted model beside a table: the one that it was fitted to, or another."""

import logging
from dataclasses import replace

import numpy as np

from tscausalnn.core.fit import Fit
from tscausalnn.core.model import Layout, Model
from tscausalnn.core.panel import Panel
from tscausalnn.model.columns import clock_series, decode, encode, evaluate, pattern_indicators
from tscausalnn.stats.calendar import Cycle, Division, cell_count, moments_of, steps_to
from tscausalnn.stats.gaps import carry_forward
from tscausalnn.stats.levels import run_polynomials
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, plain_name, suggest

_MOST_SHOCK_ROUNDS, _SHOCK_TOLERANCE = 50, 1e-4


class Equations:
    """Evaluates a `Model` on a panel that has its columns, runs and clock. Variables count as in the model."""

    def __init__(self, panel: Panel, fit: Fit) -> None:
        if fit.model is None:
            raise InputError("Only the default method, 'tscausalnn+', fits equations. Run it to get this result.")
        self.panel, self.fit, self.model = panel, fit, fit.model
        self.max_lag = fit.kinds.shape[2] - 1
        self.names = [panel.names[column] for column in self.model.variables]
        self.layout = Layout(*self.model.tables.shape[:2])
        self.rows = panel.target_rows(self.max_lag)
        self._filled: dict[int, np.ndarray] = {}

    def variable(self, name: object) -> int:
        """The variable of that name."""
        if plain_name(name) not in self.names:
            raise InputError(f"The fitted model has no variable {name!r}. {suggest(name, self.names)}")
        return self.names.index(plain_name(name))

    def encode(self, variable: int, values: np.ndarray) -> np.ndarray:
        """[channel, ...] for values from which the run's level has been taken."""
        return encode(values, self.model.knots[variable], self.model.tables[variable])

    def decode(self, variable: int, first_channel: np.ndarray) -> np.ndarray:
        return decode(first_channel, self.model.knots[variable], self.model.tables[variable])

    def read(self, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[series, row] for some series of the basis. To build all of it would take seconds for a long table."""
        model, panel, layout = self.model, self.panel, self.layout
        result, variables = np.ones((len(series), len(rows)), np.float32), layout.variable_of(series)
        is_channel, is_clock = (series > 0) & (series < layout.first_shock), series >= layout.first_clock
        for variable in set(variables[is_channel].tolist()):
            own = is_channel & (variables == variable)
            result[own] = self.encode(variable, self._values(variable)[rows])[series[own] - layout.channel(variable)]
        is_shock = (variables >= 0) & ~is_channel
        result[is_shock] = model.shocks[variables[is_shock, None], rows] if model.shocks.size else 0
        clock = model.clock[series[is_clock] - layout.first_clock]
        result[is_clock] = clock_series(clock, model.span, panel.step[rows], panel.run[rows])
        return result

    def matrix(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[column, row] for `columns` [column, 4]."""
        factors, places = np.unique(np.vstack([[0, 0], columns.reshape(-1, 2)]), axis=0, return_inverse=True)
        values = np.empty((len(factors), len(rows)), np.float32)
        for lag in set(factors[:, 1].tolist()):
            values[factors[:, 1] == lag] = self.read(factors[factors[:, 1] == lag, 0], rows - lag)
        unlagged = np.zeros_like(columns)
        unlagged[:, ::2] = places.ravel()[1:].reshape(-1, 2)
        return evaluate(values, unlagged, np.arange(len(rows)))

    def fitted(self, variable: int, rows: np.ndarray) -> np.ndarray:
        """What a variable's equation gives for its channel 0."""
        own = self.model.effect == variable
        return self.model.coefficients[own] @ self.matrix(self.model.columns[own], rows) + self.patterns(rows)[variable]

    def levels(self, rows: np.ndarray | slice, variable: int | slice = slice(None)) -> np.ndarray:
        """[row, variable] the run's level and trend at some rows."""
        model, run = self.model, self.panel.run[rows]
        levels = model.levels[run, variable]
        if len(model.run_trends):
            polynomials = run_polynomials(self.panel.step[rows], model.run_lengths[run], len(model.run_trends))
            levels = levels + np.einsum("dt,dt...->t...", polynomials[1:], model.run_trends[:, run, variable])
        return levels

    def levels_after(self, row: int, steps: int) -> np.ndarray:
        """[step, variable] the same in the steps after a row. A run's own trend goes on at its mean slope."""
        model, run = self.model, self.panel.run[row]
        slope = 2 * model.run_trends[0, run] / model.run_lengths[run] if len(model.run_trends) else 0
        return np.asarray(self.levels(np.array([row])) + slope * np.arange(1, steps + 1)[:, None])

    def patterns(self, rows: np.ndarray) -> np.ndarray:
        """[variable, row] what the calendar adds to each equation at some rows."""
        model = self.model
        if not len(model.patterns):
            return np.zeros((len(self.names), 1))
        moments, series = moments_of(self.panel, rows), model.patterns[:, -1]
        multipliers = np.ones((len(series), len(rows)))
        clock = model.clock[series[series > 0] - self.layout.first_clock]
        multipliers[series > 0] = clock_series(clock, model.span, moments.step, moments.run)
        return model.pattern_levels @ pattern_indicators(model.patterns, moments, multipliers).T  # type: ignore[union-attr]

    def left_over(self, variable: int, rows: np.ndarray) -> np.ndarray:
        """What a variable's equation leaves of its channel 0."""
        return self.read(np.array([self.layout.channel(variable)]), rows)[0] - self.fitted(variable, rows)

    def residuals(self, table: Panel | None = None, rows: np.ndarray | None = None) -> np.ndarray:
        """[row, variable] in the data's units: each value less what its equation gives.

        It is NaN where the value is missing or the row has too short a past.

        Args:
            table: The default is the fitted one. Another is matched to it by names and by the clock, so that seasons
                are in phase and trends at their level wherever in time it lies. With no clock it starts at step 0.
                Its runs are the fitted ones if there are as many, and otherwise have their mean level.
            rows: The default is all.
        """
        on = self if table is None else self._on(table)
        rows = np.arange(len(on.panel.step)) if rows is None else np.asarray(rows)
        result, has_past = np.full((len(rows), len(self.names)), np.nan), on.panel.history[rows] >= self.max_lag
        for variable in range(len(self.names)):
            fitted = on.decode(variable, on.fitted(variable, rows[has_past]))
            result[has_past, variable] = on._centred(variable)[rows[has_past]] - fitted
        return result

    def _on(self, table: Panel) -> "Equations":
        panel, model = self.panel, self.model
        if absent := [name for name in self.names if name not in table.names]:
            raise InputError(f"The table lacks {listed(absent)}, which the fitted model reads.")
        has_clocks = table.times is not None and panel.times is not None
        if has_clocks and (table.step_size, table.step_unit) != (panel.step_size, panel.step_unit):
            raise InputError(
                f"The table has steps of {table.lag_label(1)} and the model of {panel.lag_label(1)}; use `resample`."
            )
        values = np.full((len(table.step), len(panel.names)), np.nan)
        values[:, model.variables] = table.values[:, [table.names.index(name) for name in self.names]]
        runs = np.arange(table.run[-1] + 1)
        if len(runs) != len(model.levels):
            model, runs = _for_new_runs(model, len(runs)), 0 * runs
        offsets = steps_to(panel, runs, table.times[table.run_starts]) if has_clocks else 0 * runs  # type: ignore[index]
        table = replace(table, values=values, names=panel.names, step=table.step + offsets[table.run])
        shocks = np.zeros((len(self.names), len(values) if model.shocks.size else 0), np.float32)
        on = Equations(table, replace(self.fit, model=replace(model, shocks=shocks)))
        if not shocks.size:
            return on
        # A shock is what an equation leaves, and equations read earlier shocks: repeat until the two agree.
        rows = np.flatnonzero(table.history >= self.max_lag)
        for _ in range(_MOST_SHOCK_ROUNDS):
            before = shocks.copy()
            for variable in model.order:
                shocks[variable, rows] = on.left_over(variable, rows)
            if np.abs(shocks - before).max() < _SHOCK_TOLERANCE:
                return on
        logging.getLogger("tscausalnn").warning(
            f"The innovations of the new table did not converge in {_MOST_SHOCK_ROUNDS} iterations, "
            "so its residuals are approximate."
        )
        return on

    def _centred(self, variable: int) -> np.ndarray:
        return self.panel.values[:, self.model.variables[variable]] - self.levels(slice(None), variable)

    def _values(self, variable: int) -> np.ndarray:
        if variable not in self._filled:
            self._filled[variable] = carry_forward(self._centred(variable), self.panel.run)
        return self._filled[variable]


def _for_new_runs(model: Model, count: int) -> Model:
    """For that many runs that were not fitted: they have the mean level, and nothing that was one run's own."""
    clock, cells = model.clock.copy(), [cell_count(Division(*pattern[:-1])) for pattern in model.patterns.tolist()]
    if len(model.levels) > 1:
        clock[clock[:, 3] >= 0, 3] = count
    return replace(
        model,
        levels=np.tile(model.levels.mean(axis=0), (count, 1)),
        run_trends=model.run_trends[:0],
        clock=clock,
        pattern_levels=model.pattern_levels * np.repeat(model.patterns[:, 0] != Cycle.RUN, cells),
    )
