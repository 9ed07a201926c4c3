"""The shape of one link: over its cause's values, and over time."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from tscausalnn.core.fit import Kind
from tscausalnn.effects.scenarios import check_level
from tscausalnn.model.equations import Equations
from tscausalnn.stats.periods import thin
from tscausalnn.utils.errors import InputError

_CONTEXT_ROWS = 4000
_INNER_KNOTS = slice(7, -7)  # from the 0.6th to the 99.4th percentile; beyond them a curve rests on a row or two


class LinkShape:
    """The columns of an equation that read one link, as its cause moves from its median over its range.

    An undirected or mutual link is fitted in one direction. `either_way` takes that one, and `names` then says which
    it is.
    """

    def __init__(
        self, equations: Equations, cause: str, effect: str, lag: int | None, either_way: bool = False
    ) -> None:
        self.equations, model, layout = equations, equations.model, equations.layout
        asked = equations.variable(cause), equations.variable(effect)
        self.cause, self.effect, self.lag = _fitted_link(equations, *asked, lag)
        self.kind = Kind(equations.fit.kinds[model.variables[self.cause], model.variables[self.effect], self.lag])
        if (self.cause, self.effect) != asked and not either_way:
            raise InputError(
                f"The link between {cause!r} and {effect!r} is {self.kind.name.lower()}, and was fitted the other way "
                "round; swap the two names."
            )
        self.own, side = _columns(equations, self.cause, self.effect, self.lag)
        self.names = equations.names[self.cause], equations.names[self.effect]
        factors = model.columns.reshape(-1, 2, 2)
        series, self.others = factors[self.own, side, 0], factors[self.own, 1 - side]
        is_square = (factors[self.own, 0] == factors[self.own, 1]).all(axis=1)
        self.others[is_square] = 0
        knots = model.knots[self.cause]
        self.values = np.unique(knots[_INNER_KNOTS]) if np.ptp(knots[_INNER_KNOTS]) else np.unique(knots)
        channels = equations.encode(self.cause, np.append(self.values, knots[len(knots) // 2]))
        # A shock moves with channel 0.
        moves = channels[np.where(series < layout.first_shock, series - layout.channel(self.cause), 0)]
        moves[is_square] **= 2
        # [channel, value] and [column, value], from the median.
        self.channels, self.moves = channels[:, :-1] - channels[:, -1:], moves[:, :-1] - moves[:, -1:]

    def partners(self, rows: np.ndarray) -> np.ndarray:
        """[column, row] what multiplies the cause in each column."""
        return self.equations.matrix(np.pad(self.others, ((0, 0), (0, 2))), rows).astype(float)

    def response(self, level: float) -> pd.DataFrame:
        """See `CausalGraph.response`."""
        equations, model = self.equations, self.equations.model
        # Most links are multiplied by the constant alone, which one row shows as well as many.
        partners = self.partners(thin(equations.rows, _CONTEXT_ROWS if self.others[:, 0].any() else 1))
        by_row = (self.moves * model.coefficients[self.own, None]).T @ partners
        error = np.linalg.norm((self.moves * partners.mean(axis=1, keepdims=True)).T @ model.errors[self.own], axis=1)
        mean, margin = by_row.mean(axis=1), _deviations(level) * error
        curves = [mean, mean - margin, mean + margin, *np.quantile(by_row, [0.1, 0.9], axis=1)]
        # In the effect's units, about its median.
        middle = model.knots[self.effect, [model.knots.shape[1] // 2]]
        mean, *bounds = (
            equations.decode(self.effect, equations.encode(self.effect, middle)[0] + np.array(curves)) - middle
        )
        (low, high), (least, most) = np.sort(bounds[:2], axis=0), np.sort(bounds[2:], axis=0)
        value = self.values + model.levels[:, self.cause].mean()
        return pd.DataFrame({"value": value, "response": mean, "low": low, "high": high, "least": least, "most": most})

    def over_time(self, level: float, rows: np.ndarray | None = None) -> pd.DataFrame:
        """See `CausalGraph.strength_over_time`. The default `rows` are all that were explained."""
        equations, model, panel = self.equations, self.equations.model, self.equations.panel
        rows = equations.rows if rows is None else rows
        partners = self.partners(rows)
        is_clock = model.columns[self.own, 2] >= equations.layout.first_clock
        partners[~is_clock] = partners[~is_clock].mean(axis=1, keepdims=True)
        # The channels are orthonormal, so a curve's size is the norm of its weights on them.
        on_channel = np.linalg.lstsq(self.channels.T, self.moves.T, rcond=1e-6)[0]
        weights = on_channel * model.coefficients[self.own] @ partners
        shape = np.linalg.eigh(weights @ weights.T)[1][:, -1]
        curve = shape @ self.channels
        strength = _way(curve * np.sign(np.diff(model.tables[self.effect, 0, [0, -1]]))) * shape @ weights
        errors = (shape @ on_channel)[:, None] * model.errors[self.own]
        variance = np.einsum("cr,cr->r", errors @ errors.T @ partners, partners)
        margin = _deviations(level) * np.sqrt(np.maximum(variance, 0))
        time = panel.step if panel.times is None else panel.times
        band = {"low": strength - margin, "high": strength + margin}
        return pd.DataFrame({"run": panel.run[rows], "time": time[rows], "strength": strength, **band})


def _fitted_link(equations: Equations, cause: int, effect: int, lag: int | None) -> tuple[int, int, int]:
    """The strongest link of the pair that the equations hold, from `cause` or, if it has no one way, else to it."""
    fit, names, at = equations.fit, equations.names, equations.model.variables
    two_way = [Kind.UNDIRECTED, Kind.MUTUAL]
    for a, b, kinds in (cause, effect, [Kind.DIRECTED, *two_way]), (effect, cause, two_way):
        for k in np.argsort(-fit.strengths[at[a], at[b]], kind="stable").tolist():
            if lag in (None, k) and fit.kinds[at[a], at[b], k] in kinds and len(_columns(equations, a, b, k)[0]):
                return a, b, k
    if lag in (None, 0) and fit.kinds[at[cause], at[effect], 0] == Kind.CONFOUNDED:
        raise InputError(
            f"{names[cause]!r} and {names[effect]!r} only share a hidden driver, so there is no curve between them; "
            "choose a link of another kind from `edges`."
        )
    where = "" if lag is None else f" at lag {lag!r}"
    raise InputError(f"There is no link from {names[cause]!r} to {names[effect]!r}{where}; see `edges`.")


def _columns(equations: Equations, cause: int, effect: int, lag: int) -> tuple[np.ndarray, np.ndarray]:
    """The model's columns that read a link, and in which of their two factors."""
    equation = np.flatnonzero(equations.model.effect == effect)
    factors = equations.model.columns[equation].reshape(-1, 2, 2)
    reads = (equations.layout.variable_of(factors[..., 0]) == cause) & (factors[..., 1] == lag)
    is_read = reads.any(axis=1)
    return equation[is_read], reads[is_read].argmax(axis=1)


def _way(curve: np.ndarray) -> int:
    """+1 for a curve that rises or, if it bends more than it slopes, is shaped like a U; otherwise -1."""
    along = np.linspace(-1, 1, len(curve))
    slope, bend = (curve - curve.mean()) @ along, (curve - curve.mean()) @ along**2
    return 1 if (slope if abs(slope) >= abs(bend) else bend) >= 0 else -1


def _deviations(level: float) -> float:
    return NormalDist().inv_cdf(check_level(level)[1])
