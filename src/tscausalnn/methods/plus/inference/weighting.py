"""One target's rows, weighted for changing variance and made robust to heavy tails.

The weights are feasible generalised least squares, w[t] = 1 / σ̂[t]², with √|residual| regressed on time, on the fitted
level and on the sizes just before. The target is then replaced by its fit plus the pseudo-residuals ψ(r) / E ψ′(r) of
a Cauchy M-estimator, on which least squares is one step of the robust fit (Bickel 1976).

A row with a leverage over a half decides its own fit (Huber 1981), and could make a link of one coincidence. It is left
out.
"""

from collections.abc import Sequence

import numpy as np

from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.series import Basis
from tscausalnn.methods.plus.basis.terms import plain_columns
from tscausalnn.methods.plus.constants import Constants, Weighting
from tscausalnn.methods.plus.inference.measured import MeasuredRows
from tscausalnn.methods.plus.search.stepwise import Selection
from tscausalnn.model.columns import evaluate
from tscausalnn.stats.fixed_effects import FixedEffects
from tscausalnn.stats.regression import solve, variance


class WeightedRows:
    """Rows on which ordinary least squares is both efficient and honest for one equation.

    Args:
        complete, without: As for `MeasuredRows`.

    Attributes:
        effects: The weights, and the fixed effects that have been taken out.
        left_out: `without`, and the rows of high leverage.
        is_plain: Whether these are just the rows that the Gram matrix has seen, with nothing changed.
        target: The target, weighted and with pseudo-residuals, and `residual` what the equation leaves of that.
    """

    def __init__(
        self,
        design: Design,
        variable: int,
        equation: Selection,
        reweigh: bool,
        complete: bool = True,
        without: Sequence[int] = (),
    ) -> None:
        basis, constants, links = design.basis, design.constants.weighting, equation.links_by_size(design)
        self.variable, self.left_out = variable, list(without)
        for last_round in np.arange(constants.leverage_rounds)[::-1] == 0:
            self.measured = measured = MeasuredRows(design, variable, links, complete, self.left_out)
            self.rows, self.is_plain = measured.rows, measured.is_whole
            self.effects = FixedEffects(measured.nuisance, np.ones(len(self.rows)))
            x = self.matrix(np.append(equation.columns, design.own_column(variable)))
            gram = x[:-1] @ x[:-1].T
            inverse = solve(gram, np.eye(len(gram)))
            if last_round or not len(decisive := _decisive_rows(x[:-1], gram, inverse, constants)):
                break
            self.left_out += self.rows[decisive].tolist()
        reweigh = reweigh and bool(basis.is_continuous[self.variable])
        fitted = inverse @ (x[:-1] @ x[-1]) @ x[:-1]
        if reweigh:
            clock = _slow_series(basis, self.rows, design.constants)
            if (root := _root_weights(x[-1] - fitted, fitted, clock, constants)) is not None:
                self.effects, self.is_plain = FixedEffects(measured.nuisance, root), False
                x = self.effects.weigh(x)
                inverse = solve(x[:-1] @ x[:-1].T, np.eye(len(x) - 1))
                fitted = inverse @ (x[:-1] @ x[-1]) @ x[:-1]
        x, raw = x[:-1], x[-1].copy()
        self.target = raw
        for _ in range(constants.robust_steps if reweigh else 0):
            if (pseudo := _pseudo_residuals(raw - fitted, constants)) is None:
                break
            self.target, self.is_plain = fitted + self.effects.remove(pseudo), False
            fitted += constants.robust_damping * (inverse @ (x @ self.target) @ x - fitted)
        self.residual = self.target - inverse @ (x @ self.target) @ x

    def matrix(self, columns: np.ndarray) -> np.ndarray:
        """[column, row], weighted and without the fixed effects."""
        return self.effects.weigh(self.measured.matrix(columns))


def efficient_score(
    basis: Basis, rows: np.ndarray, residual: np.ndarray, fitted: np.ndarray, constants: Constants
) -> np.ndarray:
    """The residual, weighted and made robust, so that its correlation with an input is the best test of that input."""
    root = _root_weights(residual, fitted, _slow_series(basis, rows, constants), constants.weighting)
    root = np.ones(len(rows)) if root is None else root
    pseudo = _pseudo_residuals(residual * root, constants.weighting)
    return np.asarray(root * (residual * root if pseudo is None else pseudo))


def _slow_series(basis: Basis, rows: np.ndarray, constants: Constants) -> np.ndarray:
    """The functions of time that a variance may follow."""
    numbers = np.append(basis.trend[: constants.clock.degree], basis.cycles[:1])
    return evaluate(basis.series, plain_columns(numbers), rows)


def _decisive_rows(x: np.ndarray, gram: np.ndarray, inverse: np.ndarray, constants: Weighting) -> np.ndarray:
    """The rows of `x` [column, row] whose leverage is high, and well above the mean."""
    bar = max(constants.most_leverage, constants.leverage_ratio * len(x) / x.shape[1])
    # Leverages cost a pass over all pairs of columns, and are sought only where some column has an outlier.
    if (np.maximum(x.max(axis=1), -x.min(axis=1)) ** 2 <= bar / 4 * gram.diagonal()).all():
        return np.empty(0, np.int64)
    return np.flatnonzero(np.einsum("ct,ct->t", inverse @ x, x) > bar)


def _root_weights(
    residual: np.ndarray, fitted: np.ndarray, clock: np.ndarray, constants: Weighting
) -> np.ndarray | None:
    """None if the variance is steady."""
    size, count = np.sqrt(np.abs(residual)), len(residual)  # the root is near Gaussian, and mild on outliers
    size -= (usual := size.sum() / count)
    features = np.zeros((len(clock) + 3, count))
    features[:-3], features[-3] = clock, np.tanh(fitted / (2 * variance(fitted) ** 0.5 + 1e-12))
    features[-2] = features[-3] ** 2
    features[-1, 1:] = np.convolve(size, constants.recent_decay ** np.arange(constants.recent_rows))[: count - 1]
    sums, cross = features.sum(axis=1), features @ size
    slopes = solve(features @ features.T - np.outer(sums, sums / count), cross)
    statistic = slopes @ cross / (size @ size / count + 1e-30)
    if statistic < constants.bar_per_feature * len(features) + constants.bar:
        return None
    explained = slopes @ features - slopes @ sums / count
    root = np.maximum(1 + (1 - len(features) / statistic) * explained / usual, constants.least_size) ** -2
    return root / np.sqrt(root @ root / count)


def _pseudo_residuals(residual: np.ndarray, constants: Weighting) -> np.ndarray | None:
    """None if they gain little."""
    count = len(residual)
    weight = 1 / (1 + (residual / (constants.cauchy_scale * np.abs(residual).sum() / count + 1e-30)) ** 2)
    pseudo = residual * weight * (count / (2 * weight @ weight - weight.sum()))
    least = max(constants.least_efficiency, 1 + constants.efficiency_by_chance / count)
    return pseudo if least * variance(pseudo) < variance(residual) else None
