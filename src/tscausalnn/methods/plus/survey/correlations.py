"""Screen every link against many residuals at once, with no Gram matrix (Fan and Lv 2008).

    gain = (Σ r[t] z[t - lag])² / Σ r[t]²

for a residual r and an input z of unit variance. That is what z would gain in the equation if the equation's columns
told nothing of it, and otherwise less. All causes at one lag are one matrix product, which is what a GPU is for.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np

from tscausalnn.methods.plus.basis.designs import Designer
from tscausalnn.methods.plus.basis.series import Basis
from tscausalnn.methods.plus.probability.linear import standardised
from tscausalnn.stats.fixed_effects import FixedEffects
from tscausalnn.stats.regression import solve
from tscausalnn.utils.device import choose_device, to_device, to_numpy

LEVEL, EVEN, SURPRISE = range(3)
_CELLS = 2**22


class Correlations:
    """Each variable as three inputs, with time taken out.

    Attributes:
        inputs: float32 [input, variable, row]: its value, its size beyond what that tells, and its surprise. That is
            at first what its last two values leave, and later what its equation does. It shows a link that the
            variable's neighbours mostly hide.
    """

    def __init__(self, designer: Designer, lags: int) -> None:
        basis, self.rows, self.lags, self.inflation = designer.basis, designer.rows, lags, designer.inflation
        count, length = basis.layout.variables, basis.series.shape[1]
        effects = FixedEffects(designer.indicators(np.arange(length)), np.ones(length))
        clock = np.append(basis.trend[: designer.constants.clock.degree], basis.cycles)[
            : None if designer.trends else 0
        ]
        clock = effects.remove(basis.series[clock].astype(float))
        slopes, self.inputs = solve(clock @ clock.T, clock), np.empty((3, count, length), np.float32)
        back = np.arange(length) - np.minimum([[1], [2]], basis.panel.history)
        for some in blocks(np.arange(count), 16 * length):
            value = basis.series[basis.layout.channel(some)].astype(float)
            for which, x in (EVEN, np.abs(value).clip(max=designer.constants.screening.input_clip)), (LEVEL, value):
                x = effects.remove(x)
                self.inputs[which, some] = standardised(x - x @ slopes.T @ clock)
            level, even = self.inputs[:SURPRISE, some]
            self.inputs[EVEN, some] = standardised(even - level * (level * even).mean(axis=1, keepdims=True))
            now = self.inputs[LEVEL, some] * (basis.panel.history > 0)
            past = self.inputs[LEVEL, some][:, back] * (basis.panel.history > 0)
            memory = np.linalg.solve(past @ past.swapaxes(1, 2) + 1e-4 * length * np.eye(2), past @ now[..., None])
            self.inputs[SURPRISE, some] = standardised(now - (memory * past).sum(axis=1))
        self._shape_costs = designer.shape_costs.tolist()
        self.readings = None if basis.readings is None else basis.readings[:, self.rows]
        self.device = choose_device(designer.device, 6.0 * self.inputs.size * count * lags, 2 * self.inputs.nbytes)

    def on(self, rows: np.ndarray, read: np.ndarray) -> "Correlations":
        """The same on some of the `rows`, with only the rows `read` in its inputs."""
        if len(rows) == len(self.rows):
            return self
        other = copy(self)
        other.rows, other.inputs = read.searchsorted(rows), self.inputs.take(read, axis=2)
        other.readings = None if self.readings is None else self.readings[:, self.rows.searchsorted(rows)]
        return other

    def bent_gains(self, effects: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """[effect, lag, cause], of a line or a bend, less the cost of its shape."""
        net, inputs = np.empty((len(effects), self.lags, self.inputs.shape[1]), np.float32), self.inputs
        for lag, scores in enumerate(self._scores(effects, residuals, inputs.reshape(-1, inputs.shape[2]))):
            gain = np.square(scores, out=scores).reshape(len(effects), len(inputs), -1)
            gain[:, LEVEL] += np.maximum(gain[:, EVEN] - self._shape_costs[1], 0)
            np.maximum(gain[:, LEVEL], gain[:, SURPRISE], out=net[:, lag])
        return net

    def curved_gains(self, effects: np.ndarray, residuals: np.ndarray, basis: Basis) -> np.ndarray:
        """The same, of a curve of as many of the basis's channels as pay."""
        layout = basis.layout
        net = np.full((len(effects), self.lags, layout.variables), -np.inf, np.float32)
        for lag, scores in enumerate(self._scores(effects, residuals, basis.series[1 : layout.first_shock])):
            gain, by_channel = np.zeros_like(net[:, lag]), scores.reshape(len(effects), layout.variables, -1)
            for channel, cost in enumerate(self._shape_costs[: layout.channels]):
                gain += by_channel[..., channel] ** 2
                np.maximum(net[:, lag], gain - cost, out=net[:, lag])
        return net

    def by_lag(self, effects: np.ndarray, residuals: np.ndarray, which: int) -> np.ndarray:
        """[effect, lag, cause], the signed roots of the gains of one of the inputs."""
        return np.stack(list(self._scores(effects, residuals, self.inputs[which])), axis=1)

    def _scores(self, effects: np.ndarray, residuals: np.ndarray, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """For each lag, [effect, input] the signed roots of the gains.

        Args:
            residuals: [effect, row to be explained], with `inputs` [input, row].
        """
        if self.readings is not None:
            residuals = residuals * self.readings[effects]
        placed, sizes = np.zeros((len(effects), inputs.shape[1]), np.float32), np.linalg.norm(residuals, axis=1)
        is_unbroken = self.rows[-1] - self.rows[0] < len(self.rows)
        placed[:, slice(self.rows[0], self.rows[-1] + 1) if is_unbroken else self.rows] = residuals / (
            np.sqrt(self.inflation) * sizes[:, None] + 1e-20
        )
        now, past = to_device(placed, self.device), to_device(inputs, self.device)
        for lag in range(self.lags):
            yield to_numpy(now[:, lag:] @ past[:, : -lag or None].T)


def blocks(items: np.ndarray, cells_each: int) -> list[np.ndarray]:
    """In parts of bounded memory."""
    return np.array_split(items, min(1 + len(items) * cells_each // _CELLS, max(len(items), 1)))
