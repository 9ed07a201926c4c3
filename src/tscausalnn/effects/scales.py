"""The scale on which each variable's equation adds up: the model's, a straight one, or the logarithm.

The search chose its scale from the variable alone, and only within the range seen. Here the whole equation chooses.
"""

from dataclasses import dataclass

import numpy as np

from tscausalnn.model.columns import decode, encode
from tscausalnn.model.equations import Equations
from tscausalnn.stats.gaps import carry_forward
from tscausalnn.stats.periods import thin

_EVIDENCE = 6.0  # twice the log likelihood ratio that another scale needs
_FEWEST_ROWS, _MOST_ROWS, _ROWS_PER_COLUMN = 10, 2000, 3
_MOST_EXPONENT = 100


@dataclass(frozen=True)
class Scale:
    """From values, less their run's level, to the standard units in which an equation adds up, and back."""

    knots: np.ndarray
    table: np.ndarray
    is_straight: bool

    def to(self, values: np.ndarray) -> np.ndarray:
        if self.is_straight:
            return self.table[0, 0] + (values - self.knots[0]) * self._slope
        return encode(values, self.knots, self.table)[0]

    def back(self, standard: np.ndarray) -> np.ndarray:
        standard = np.asarray(standard, float)
        if self.is_straight:
            return self.knots[0] + (standard - self.table[0, 0]) / self._slope
        return decode(standard, self.knots, self.table)

    def difference(self, standard: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """What a move from `standard` comes to in the data's units."""
        if self.is_straight:
            return moved.astype(float) / self._slope
        return self.back(standard.astype(float) + moved) - self.back(standard)

    @property
    def _slope(self) -> float:
        return float((self.table[0, -1] - self.table[0, 0]) / np.ptp(self.knots))


@dataclass(frozen=True)
class Logarithm:
    """The scale of steady growth. Under `floor` it goes on as a line, so that any value can be set."""

    level: float
    floor: float
    mean: float
    spread: float
    is_straight = False

    def to(self, values: np.ndarray) -> np.ndarray:
        ratio = (values + self.level) / self.floor
        return (np.log(np.maximum(ratio, 1)) + np.minimum(ratio - 1, 0) - self.mean) / self.spread

    def back(self, standard: np.ndarray) -> np.ndarray:
        exponent = self.mean + self.spread * np.asarray(standard, float)
        return self.floor * (np.exp(exponent.clip(0, _MOST_EXPONENT)) + np.minimum(exponent, 0)) - self.level

    def difference(self, standard: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return self.back(standard.astype(float) + moved) - self.back(standard)


def model_scale(equations: Equations, variable: int) -> Scale:
    """That of the variable's channel 0."""
    knots, table = equations.model.knots[variable], equations.model.tables[variable, :1]
    line = np.interp(knots, knots[[0, -1]], table[0, [0, -1]])
    return Scale(knots, table, bool(np.abs(line - table[0]).max() < 1e-6))


def straight_scale(scale: Scale, values: np.ndarray) -> Scale:
    """The one that standardises `values`, and runs the way that `scale` does."""
    ends, way = scale.knots[[0, -1]], np.sign(scale.table[0, -1] - scale.table[0, 0])
    spread = np.ptp(ends) * np.nanstd(values / np.ptp(ends))
    return Scale(ends, way * (ends[None] - np.nanmean(values)) / spread, True)


def best_scale(
    equations: Equations, values: np.ndarray, variable: int, scale: Scale, may_grow: bool
) -> Scale | Logarithm:
    """`scale`, unless the equation fits clearly better on another (Box and Cox 1964). `values` are [variable, row]."""
    own, options = values[variable], list[tuple[Scale | Logarithm, float]]()
    if not scale.is_straight:
        options.append((straight_scale(scale, own), _EVIDENCE))
    if may_grow and (growth := _logarithm(equations, variable, own)):
        # The model's own logarithm ends at the greatest value seen, so it gets no benefit of the doubt.
        options.append((growth, _EVIDENCE if scale.is_straight else -_EVIDENCE))
    if not options:
        return scale
    rows = equations.rows[equations.panel.history[equations.rows] > 0]
    rows = thin(rows[~np.isnan(own[rows])], _MOST_ROWS)
    if len(rows) < _FEWEST_ROWS:
        return scale
    inputs, filled = _inputs(equations, values, variable, rows), carry_forward(own, equations.panel.run)

    def deviance(option: Scale | Logarithm) -> float:
        now, given = option.to(own[rows]), np.vstack([option.to(filled[rows - 1]), inputs]).T
        left = now - given @ np.linalg.lstsq(given, now, rcond=1e-9)[0]
        stretch = np.abs(option.to(own[rows] + 1e-6 * np.ptp(scale.knots)) - now)
        return float(len(rows) * np.log(left @ left + 1e-20) - 2 * np.log(stretch).sum())

    return min([(scale, 0.0), *options], key=lambda option: deviance(option[0]) + option[1])[0]


def _logarithm(equations: Equations, variable: int, values: np.ndarray) -> Logarithm | None:
    """None unless the variable keeps one sign, at a level that all runs share."""
    model = equations.model
    level = float(model.levels[0, variable])
    low, high = np.nanmin(values) + level, np.nanmax(values) + level
    has_trends = len(model.run_trends) and model.run_trends[..., variable].any()
    if low <= 0 <= high or np.ptp(model.levels[:, variable]) or has_trends:
        return None
    floor = min(low, high, key=abs) / 10
    logarithms = np.log((values + level) / floor)
    return Logarithm(level, floor, float(np.nanmean(logarithms)), float(np.nanstd(logarithms)))


def _inputs(equations: Equations, values: np.ndarray, variable: int, rows: np.ndarray) -> np.ndarray:
    """[input, row]: a line, and if the rows can bear them the model's columns, with each cause on every scale."""
    model, panel = equations.model, equations.panel
    line = [np.ones(len(rows)), panel.step[rows] / model.span]
    columns = model.columns[model.effect == variable]
    inputs = [*line, *equations.matrix(columns, rows)]
    for cause, lag in np.unique([equations.layout.variable_of(columns[:, 0]), columns[:, 1]], axis=1).T.tolist():
        if cause >= 0:
            past = carry_forward(values[cause], panel.run)[rows - lag]
            growth = _logarithm(equations, cause, values[cause])
            inputs += [past / np.ptp(model.knots[cause])] + ([growth.to(past)] if growth else [])
    return np.array(inputs if len(rows) >= _ROWS_PER_COLUMN * len(inputs) else line)
