"""The optimisation that DYNOTEARS, NTS-NOTEARS and NOTEARS-MLP share: a smooth loss, an L1 penalty and no cycles."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize

from tscausalnn.core.fit import Progress
from tscausalnn.nn.acyclicity import acyclicity
from tscausalnn.nn.lagrangian import Outcome, Schedule, augmented_lagrangian, penalty

Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""Takes the link weights and the other parameters; returns the loss and its gradient with respect to each."""

# For each weight: its two halves in L-BFGS-B's history, work arrays and bounds.
BYTES_PER_WEIGHT = 1200
_DESCENT_STEPS = 50
_MAX_DESCENTS = 40


class SparseDag:
    """Minimises loss + Σ l1 |weights| subject to h = 0, with L-BFGS-B on the weights' positive and negative parts.

    Args:
        weights: [input, target, unit], the start. The first inputs are the targets themselves; h concerns those.
        others: The loss's remaining parameters, as a vector.
        l1: [input, target], each link's penalty.
        allowed: bool [input, target]; other links stay zero.
        precision: A round ends when a step lowers the objective by less than this share.
    """

    def __init__(
        self, loss: Loss, weights: np.ndarray, others: np.ndarray, l1: np.ndarray, allowed: np.ndarray, precision: float
    ) -> None:
        self.loss, self.others, self.precision = loss, others, precision
        self.allowed = np.broadcast_to(allowed[:, :, None], weights.shape)
        self.l1 = np.broadcast_to(l1[:, :, None], weights.shape)
        self.weights = weights * self.allowed

    def fit(self, max_rounds: int, progress: Progress) -> Outcome:
        return augmented_lagrangian(self._solve, Schedule(max_rounds=max_rounds), progress)

    def _cycles(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        present = weights[: weights.shape[1]]
        return acyclicity(np.einsum("iju,iju->ij", present, present))

    def _smooth(
        self, weights: np.ndarray, others: np.ndarray, rho: float, alpha: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        loss, gradient, others_gradient = self.loss(weights, others)
        h, h_gradient = self._cycles(weights)
        cost, slope = penalty(h, rho, alpha)
        gradient[: len(h_gradient)] += 2 * slope * h_gradient[:, :, None] * weights[: len(h_gradient)]
        return loss + cost, gradient, others_gradient

    def _wanting_to_move(self, rho: float, alpha: float) -> np.ndarray:
        """Zero weights whose gradient outweighs their penalty."""
        gradient = self._smooth(self.weights, self.others, rho, alpha)[1]
        return self.allowed & (self.weights == 0) & (np.abs(gradient) > self.l1)

    def _solve(self, rho: float, alpha: float) -> float:
        """One round. Most weights stay zero, so each descent takes only those that are not, or are about to move."""
        for _ in range(_MAX_DESCENTS):
            active = (self.weights != 0) | self._wanting_to_move(rho, alpha)
            if self._descend(np.flatnonzero(active), rho, alpha) < _DESCENT_STEPS * self.precision:
                break
        return self._cycles(self.weights)[0]

    def _descend(self, active: np.ndarray, rho: float, alpha: float) -> float:
        """Improve the `active` weights and the other parameters; return the share by which the objective fell."""
        count, l1 = len(active), self.l1.ravel()[active]
        if count + len(self.others) == 0:
            return 0.0
        # The penalty on cycles curves some weights a million times more than others; these units undo that.
        h, h_gradient = self._cycles(self.weights)
        curvature = np.ones(self.weights.shape)
        curvature[: len(h_gradient)] += 2 * penalty(h, rho, alpha)[1] * h_gradient[:, :, None]
        unit = curvature.ravel()[active] ** -0.5
        values: list[float] = []

        def unpack(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            weights = np.zeros(self.weights.size)
            weights[active] = unit * (x[:count] - x[count : 2 * count])
            return weights.reshape(self.weights.shape), x[2 * count :]

        def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient, others_gradient = self._smooth(*unpack(x), rho, alpha)
            gradient = gradient.ravel()[active]
            values.append(value + (l1 * unit) @ (x[:count] + x[count : 2 * count]))
            return values[-1], np.concatenate([unit * (l1 + gradient), unit * (l1 - gradient), others_gradient])

        scaled = self.weights.ravel()[active] / unit
        start = np.concatenate([np.maximum(scaled, 0), np.maximum(-scaled, 0), self.others])
        bounds = Bounds(np.where(np.arange(len(start)) < 2 * count, 0.0, -np.inf), np.inf)
        settings = {"maxiter": _DESCENT_STEPS, "ftol": self.precision / 10}
        result = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=settings)
        self.weights, self.others = unpack(result.x)
        return (values[0] - result.fun) / max(values[0], np.finfo(float).tiny)
