"""One side's rows, and the regression on them. Each side has its own levels, trends, seasons and slopes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from tscausalnn.groups.multilevel import fit_slopes
from tscausalnn.groups.study import Centred, Study
from tscausalnn.model.columns import pattern_indicators
from tscausalnn.model.equations import Equations
from tscausalnn.stats.calendar import moments_of
from tscausalnn.stats.fixed_effects import FixedEffects

_SPARE_ROWS = 5
_MOST_MISSING = 0.8
_LEAST_OWN_PART = 1e-6  # of a column's variance, that the others must leave
_ROUNDING = 1e-5  # of a coefficient in standard units; the least that its error can be


@dataclass(frozen=True)
class Estimates:
    """Some quantities of one side, with what each row did to them. All arrays start with [quantity].

    Attributes:
        value: NaN where the side's rows cannot tell.
        influence: [quantity, row]. The error of a value is the sum of these.
        share: [quantity, member], each member's part in it.
        row_freedom: How many rows count, given that some weigh more (Bell and McCaffrey 2002).
        least_error: Below this an error is rounding.
    """

    value: np.ndarray
    influence: np.ndarray
    share: np.ndarray
    row_freedom: np.ndarray
    least_error: np.ndarray


@dataclass(frozen=True)
class Regression:
    """The mean slopes; their `spread` between members; each member's `own` [column, member], with its error."""

    slopes: Estimates
    spread: np.ndarray
    own: np.ndarray
    own_error: np.ndarray
    residuals: np.ndarray


class Side:
    """The rows to explain, sorted by member. A row that an equation cannot use gets the weight zero.

    Attributes:
        converged: Whether every regression on this side so far has converged.
    """

    def __init__(self, study: Study, centred: Centred, number: int, fits: list[Equations]) -> None:
        panel, max_lag = study.panel, fits[0].max_lag
        rows = panel.target_rows(max_lag)
        rows = rows[study.side[rows] == number]
        self.rows, self.inflation = rows[np.argsort(study.member[rows], kind="stable")], centred.inflation[number]
        self._level, self.converged = centred.level[self.rows], True
        self.members, self.starts, self.member = np.unique(
            study.member[self.rows], return_index=True, return_inverse=True
        )
        self._clock = np.vstack([_clock_columns(equations, self.rows) for equations in fits])
        cells = [_pattern_cells(equations, self.rows) for equations in fits]
        # A past on another side was centred on that side's level.
        pasts = (study.side[self.rows - lag] for lag in range(1, max_lag + 1))
        cells += [_indicators(past + 1, past != number) for past in pasts if (past != number).any()]
        self._cells = [block for block in cells if block is not None]

    def sums(self, x: np.ndarray) -> np.ndarray:
        """[..., member] for `x` [..., row]."""
        return np.add.reduceat(x, self.starts, axis=-1)

    def mean(self, x: np.ndarray) -> Estimates:
        """Of the values of `x` [row] that are known."""
        is_known = ~np.isnan(x)
        weight = is_known / max(np.count_nonzero(is_known), 1)
        x = np.nan_to_num(x)
        value = np.array([x @ weight if is_known.any() else np.nan])
        influence, freedom = (x - x @ weight) * weight, np.array([is_known.sum() - 1.0])
        least_error = np.array([_ROUNDING * np.abs(x) @ weight + 1e-300])
        return Estimates(value, influence[None], self.sums(weight)[None], freedom, least_error)

    def without_time(self, x: np.ndarray, root: np.ndarray, own_levels: bool = False) -> tuple[np.ndarray, int]:
        """`x` [column, row] times `root`, less what time explains, and the degrees of freedom that this takes."""
        cells = [*self._cells, *([_indicators(self.member, root > 0)] if own_levels else [])]
        effects = FixedEffects(csr_array(hstack(cells)) if cells else None, root)
        x, clock = effects.weigh(np.nan_to_num(x)), orthonormal(effects.weigh(self._clock.astype(float)))
        return x - (x @ clock.T) @ clock, 1 + effects.spent + len(clock)

    def regress(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray, own_levels: bool = False) -> Regression:
        """`y` on `x` [column, row], over the rows in which nothing is missing."""
        data = np.vstack([y, x])
        root = np.sqrt(weights) * ~np.isnan(data).any(axis=0)
        count, size = np.count_nonzero(root), np.fmax.reduce(np.abs(data), axis=1, initial=0) + 1e-300
        if not len(x) or count < len(data) + _SPARE_ROWS:
            return self._unknown(len(x))
        data, spent = self.without_time(data / size[:, None], root, own_levels)
        left = np.sqrt((data * data).sum(axis=1) / count)
        varies = left > _LEAST_OWN_PART
        if (free := count - spent - len(x)) < _SPARE_ROWS or not varies[0] or not varies[1:].any():
            return self._unknown(len(x))
        left[~varies] = np.inf
        data /= left[:, None]
        y, x, size = data[0], data[1:], size * np.where(varies, left, 1)

        fit = fit_slopes(x, y, self.starts, self.sums(1.0 * (root > 0)))
        self.converged &= fit.converged
        inverse = np.linalg.inv(x @ x.T / count + 1e-3 * _LEAST_OWN_PART * np.eye(len(x)))
        leverage = ((inverse @ x) * x).sum(axis=0) / count
        if len(self.starts) == 1:
            pull = fit.pull[0] @ x
        else:
            pull = sum(fit.pull[:, :, j].T[:, self.member] * column for j, column in enumerate(x))
        residuals = y - fit.mean @ x
        inflation = (free + spent) / free / np.maximum(1 - leverage, 1e-2)
        squares = pull * pull
        freedom = squares.sum(axis=1) ** 2 / ((squares * squares).sum(axis=1) + 1e-300) * free / count
        unit = np.where(inverse.diagonal() < 1 / _LEAST_OWN_PART, size[0] / size[1:], np.nan)
        wider = np.sqrt(np.maximum(self._for_levels(pull, residuals, root), self.inflation))
        influence = pull * (residuals * np.sqrt(inflation)) * np.nan_to_num(unit * wider)[:, None]
        return Regression(
            Estimates(fit.mean * unit, influence, fit.share.T, freedom, _ROUNDING * unit),
            np.sqrt(fit.variance) * unit,
            (fit.own * unit).T,
            (np.sqrt(np.maximum(fit.own_variance, 0)) * unit).T,
            np.where(root > 0, residuals * size[0], np.nan),
        )

    def _for_levels(self, pull: np.ndarray, residuals: np.ndarray, root: np.ndarray) -> np.ndarray:
        """[column] how much more a slope varies because the runs' levels are unknown.

        What is left of those levels was put there by the dynamics, and so tells nothing about them. This is the
        missing information of Orchard and Woodbury (1972). It is the share of a column that lies between the levels,
        and counts twice as far as that part is made of the residuals' own.
        """
        sizes = np.sqrt(np.bincount(self._level, root * root)) + 1e-12
        parts = np.array([np.bincount(self._level, own * root) for own in (residuals, *pull)]) / sizes
        between = (parts * parts).sum(axis=1) + 1e-300
        missing = np.minimum(between[1:] / ((pull * pull).sum(axis=1) + 1e-300), _MOST_MISSING)
        return (1 - missing) ** (-2 * (1 + (parts[1:] @ parts[0]) ** 2 / between[1:] / between[0]))

    def _unknown(self, columns: int) -> Regression:
        value, freedom, least, spread = np.full((4, columns), np.nan)
        own, own_error = np.full((2, columns, len(self.starts)), np.nan)
        slopes = Estimates(value, np.zeros((columns, len(self.rows))), np.ones_like(own), freedom, least)
        return Regression(slopes, spread, own, own_error, np.full(len(self.rows), np.nan))


def orthonormal(x: np.ndarray) -> np.ndarray:
    """[axis, row] a basis of what `x` [column, row] spans."""
    sizes, axes = np.linalg.eigh(x @ x.T)
    kept = sizes > 1e-9 * max(sizes.max(initial=0), 1)
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ x


def _clock_columns(equations: Equations, rows: np.ndarray) -> np.ndarray:
    """[column, row] the functions of time that any equation of a fit has."""
    columns = equations.model.columns
    is_time = (equations.layout.variable_of(columns[:, ::2]) < 0).all(axis=1)
    return equations.matrix(np.unique(columns[is_time], axis=0), rows)


def _pattern_cells(equations: Equations, rows: np.ndarray) -> csr_array | None:
    patterns = equations.model.patterns
    if not len(patterns):
        return None
    return pattern_indicators(patterns, moments_of(equations.panel, rows), equations.read(patterns[:, -1], rows))


def _indicators(codes: np.ndarray, is_set: np.ndarray) -> csr_array:
    rows = np.flatnonzero(is_set)
    return csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), codes.max() + 1))
