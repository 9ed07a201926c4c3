"""DYNOTEARS (Pamfil et al. 2020): a sparse linear model, fitted on the windows' covariance matrix."""

import numpy as np

from tscausalnn.core.fit import Fit, Problem
from tscausalnn.methods.baselines.sparse_dag import BYTES_PER_WEIGHT, SparseDag
from tscausalnn.methods.links import convergence_notes, fit_from_weights, search_space
from tscausalnn.methods.options import Dynotears as Options
from tscausalnn.methods.windows import by_input, by_link, make_windows
from tscausalnn.utils.device import threads_for
from tscausalnn.utils.memory import check_memory


def fit(problem: Problem, options: Options) -> Fit:
    """Minimise ‖X - XW - YA‖² / 2T + lambda_w ‖W‖₁ + lambda_a ‖A‖₁, with Y the past and W acyclic."""
    n, _, lags = problem.allowed.shape
    check_memory(
        24 * (n * lags) ** 2 + BYTES_PER_WEIGHT * problem.allowed.size, "use fewer variables or a lower max_lag"
    )
    windows = make_windows(problem.panel, problem.max_lag, problem.seed)
    covariance, itself = windows.covariance(), np.eye(windows.inputs, n)

    def loss(weights: np.ndarray, others: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        error = weights[:, :, 0] - itself
        gradient = covariance @ error
        return 0.5 * float(np.vdot(error, gradient)), gradient[:, :, None], others

    allowed, required = search_space(problem)
    l1 = np.where(np.arange(lags) == 0, options.lambda_w, options.lambda_a) * ~required
    model = SparseDag(loss, np.zeros((windows.inputs, n, 1)), np.zeros(0), by_input(l1), by_input(allowed), 1e-8)
    with threads_for(2.0 * covariance.size * n):
        outcome = model.fit(options.max_rounds, problem.progress)
    weights = by_link(model.weights[:, :, 0], n)
    notes = windows.notes + convergence_notes(outcome)
    return fit_from_weights(
        problem, weights, np.abs(weights) > options.threshold, converged=outcome.converged, notes=notes
    )
