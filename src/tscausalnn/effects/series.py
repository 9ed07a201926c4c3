"""The series that the refitted equations read.

They are the constant; for each variable, its value on its own scale, the model's channels and its plain value; the
model's clock; and the slow functions of time, which replace the model's polynomials since they can be carried forward.
"""

from typing import Any

import numpy as np

from tscausalnn.effects.scales import Logarithm, Scale, best_scale, model_scale, straight_scale
from tscausalnn.model.columns import clock_series, encode
from tscausalnn.model.equations import Equations
from tscausalnn.stats.gaps import carry_forward, step_memory
from tscausalnn.stats.periods import thin

LEVEL_WAVES, SLOPE_WAVES = 16, 8
"""The terms kept of the cosine expansion of a level, and of a slope, that moves as a random walk."""

# A variable may have a unit root if its autocorrelation is over the first, or its slopes on its past sum to the second.
_LASTING_MEMORY, _LASTING_SLOPES = 0.8, 0.6
_LEAST_SHARE_PAIRED = 0.25

SLOW_SERIES = 1 + LEVEL_WAVES + SLOPE_WAVES
"""Those that all variables share, of which the first is a line. Each variable's two of growth follow them."""

# Rates of growth over the whole table, of which the best is on offer if it explains that share of a variable.
_RATES, _GROWTH_SHARE = np.outer([-1, 1], np.geomspace(0.5, 8, 25)).ravel(), 0.9
_MOST_GROWTH_ROWS, _MOST_EXPONENT = 2000, 30

MAX_MAGNITUDE = 1e12
"""In standard units. An explosive draw is clipped here, where a product of two series still fits a float32."""


class Series:
    """A model's table on the variables' scales.

    Attributes:
        standard: float32 [variable, row]. Gaps hold their best guess from the last known value.
        measured, readings: bool [variable, row]: the values that are known, and those of them that are not just held.
        is_lasting: bool [variable], those that may trend or wander with no level to return to.
        is_rescaled: bool [variable], those whose scale is not the model's.
        is_sparse: bool [variable], those that are seldom read twice in a row.
        rates: [variable], that of an exponential curve which a variable on a straight scale follows; otherwise 0.
        surprise: [variable], the standard deviation of what the last value leaves of the next.
    """

    def __init__(self, equations: Equations, may_rescale: bool) -> None:
        self.equations, model, panel = equations, equations.model, equations.panel
        self.count, self.width = len(model.variables), 2 + equations.layout.channels
        self.first_clock = self.of(self.count)
        self.first_slow = self.first_clock + len(model.clock)
        values = (panel.values[:, model.variables] - equations.levels(slice(None))).T
        self.measured = model.measured if model.measured.size else ~np.isnan(values)
        self.readings = model.readings if model.readings.size else self.measured
        first, lag, second, _ = model.columns.T
        is_own = (first == 1 + model.effect * equations.layout.channels) & (lag > 0) & (second == 0)
        self.is_lasting = np.bincount(model.effect, model.coefficients * is_own, self.count) > _LASTING_SLOPES
        self.scales: list[Scale | Logarithm] = []
        self.standard, self.surprise = np.empty(values.shape, np.float32), np.empty(self.count)
        self.is_rescaled, self._plain = np.zeros(self.count, bool), list[Scale]()
        values = np.where(self.measured, values, np.nan)
        for variable, own in enumerate(values):
            fitted = model_scale(equations, variable)
            self.is_lasting[variable] |= step_memory(fitted.to(own)) > _LASTING_MEMORY
            scale = (
                best_scale(equations, values, variable, fitted, self.is_lasting[variable]) if may_rescale else fitted
            )
            self.is_rescaled[variable] = scale is not fitted
            self._plain.append(straight_scale(fitted, own))
            self.scales.append(scale)
            self.standard[variable] = carry_forward(standard := scale.to(own), panel.run)
            self.surprise[variable] = np.sqrt(max(1 - step_memory(standard) ** 2, 1e-8))
        paired = (self.readings[:, 1:] & self.readings[:, :-1]).sum(axis=1)
        self.is_sparse = paired < _LEAST_SHARE_PAIRED * self.readings.sum(axis=1)
        self.rates = self._growth_rates()

    def of(self, variable: Any) -> Any:
        """The series of a variable on its own scale."""
        return 1 + variable * self.width

    def plain(self, variable: Any) -> Any:
        """The series of a variable on a straight scale."""
        return self.of(variable + 1) - 1

    def steps_since(self, variable: int, rows: np.ndarray) -> np.ndarray:
        """[row] since the variable's last known value before each row."""
        known = np.where(self.measured[variable], np.arange(self.measured.shape[1]), 0)
        return np.asarray(np.maximum(rows - np.maximum.accumulate(known)[np.maximum(rows - 1, 0)], 1))

    def variable_of(self, series: np.ndarray) -> np.ndarray:
        """-1 for the constant and for functions of time."""
        return np.where(series < self.first_clock, (series - 1) // self.width, -1)

    def from_model(self, series: np.ndarray) -> np.ndarray:
        """The numbers here of some series of the model, other than its shocks."""
        layout = self.equations.layout
        variable, channel = np.divmod(series - 1, layout.channels)
        is_rescaled = self.is_rescaled.take(variable, mode="clip")
        own = 1 + variable * self.width + channel + ((channel > 0) | is_rescaled)
        return np.where(
            series >= layout.first_clock, series - layout.first_clock + self.first_clock, own * (series > 0)
        )

    def channels(self, variable: int, series: np.ndarray, standard: np.ndarray) -> np.ndarray:
        """[series, ...] some series of one variable, in rising order, where it has the values `standard`."""
        if series[-1] == self.of(variable):
            return standard[None]
        model, channel = self.equations.model, series - self.of(variable) - 1
        # On a logarithmic scale these are exponential in `standard`, so a bound on that does not bound them.
        bound = MAX_MAGNITUDE * np.ptp(model.knots[variable])
        values = self.scales[variable].back(standard).clip(-bound, bound)
        is_plain = channel == self.width - 2
        channel[is_plain] = -1
        result = encode(values, model.knots[variable], model.tables[variable, : max(channel.max(), 0) + 1])[channel]
        result[channel < 0] = standard
        result[is_plain] = self._plain[variable].to(values)
        return result

    def clock(self, series: np.ndarray, step: np.ndarray, run: np.ndarray) -> np.ndarray:
        """[series, moment] the constant or functions of time; the slow ones in rising order. Their slopes go on."""
        model, result = self.equations.model, np.ones((len(series), len(step)), np.float32)
        is_slow, is_clock = series >= self.first_slow, (series >= self.first_clock) & (series < self.first_slow)
        result[is_clock] = clock_series(model.clock[series[is_clock] - self.first_clock], model.span, step, run)
        if is_slow.any():
            along = step / model.span
            turns = np.pi * np.arange(1, LEVEL_WAVES + 1)[:, None]
            angles, first = turns * np.minimum(along, 1), slice(SLOPE_WAVES)
            levels = np.sqrt(2) * np.cos(angles)
            slopes = np.sqrt(2) * np.sin(angles[first]) / turns[first] + levels[first] * np.maximum(along - 1, 0)
            # Each variable's curve, and its derivative by the rate, which carries the doubt about that.
            slow = series[is_slow] - self.first_slow
            variable, degree = np.divmod(slow[slow >= SLOW_SERIES, None] - SLOW_SERIES, 2)
            growth = _growth(self.rates[variable], along) * (along - (self.rates[variable] > 0)) ** degree
            shared = np.vstack([np.sqrt(12) * (along - 0.5), levels, slopes])[slow[slow < SLOW_SERIES]]
            result[is_slow] = np.vstack([shared, growth])
        return result

    def expand(self, series: np.ndarray, standard: np.ndarray, step: np.ndarray, run: np.ndarray) -> np.ndarray:
        """float32 [series, ...] for rising `series`, from `standard` [variable, ...] at moments that fit its shape."""
        result, variables = np.empty((len(series), *standard.shape[1:]), np.float32), self.variable_of(series)
        for variable in np.unique(variables[variables >= 0]).tolist():
            own = variables == variable
            result[own] = self.channels(variable, series[own], standard[variable])
        timed = self.clock(series[variables < 0], step.ravel(), run.ravel())
        result[variables < 0] = timed.reshape(len(timed), *step.shape)
        return result

    def at(self, series: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """[series, *rows] in the table."""
        panel = self.equations.panel
        return self.expand(series, self.standard[:, rows], panel.step[rows], panel.run[rows])

    def _growth_rates(self) -> np.ndarray:
        panel, span = self.equations.panel, self.equations.model.span
        rows = thin(np.arange(len(panel.step)), _MOST_GROWTH_ROWS)
        curves, values = _growth(_RATES[:, None], panel.step[rows] / span), self.standard[:, rows].astype(float)
        curves, values = (x - x.mean(axis=1, keepdims=True) for x in (curves, values))
        shares = (values @ curves.T) ** 2 / (np.outer((values**2).sum(axis=1), (curves**2).sum(axis=1)) + 1e-300)
        is_straight = np.array([scale.is_straight for scale in self.scales])
        return np.asarray(_RATES[shares.argmax(axis=1)] * (is_straight & (shares.max(axis=1) > _GROWTH_SHARE)))


def _growth(rate: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Within the table it reaches 4, as a standardised variable may."""
    return np.asarray(4 * np.exp(np.minimum(rate * along - np.maximum(rate, 0), _MOST_EXPONENT)))
