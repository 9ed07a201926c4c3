"""A small sigmoid network for each target: NOTEARS-MLP (Zheng et al. 2020) and NTS-NOTEARS (Sun et al. 2023)."""

import numpy as np

from tscausalnn.core.fit import Fit, Problem
from tscausalnn.methods.baselines.sparse_dag import BYTES_PER_WEIGHT, SparseDag
from tscausalnn.methods.links import clear_signs, convergence_notes, fit_from_weights, into_the_present, search_space
from tscausalnn.methods.options import NotearsMlp, NtsNotears
from tscausalnn.methods.windows import by_input, by_link, make_windows
from tscausalnn.methods.windows.moments import lag_windows
from tscausalnn.utils.device import threads_for
from tscausalnn.utils.memory import check_memory

# Hidden activations are computed in blocks that stay in the processor's cache.
_BLOCK_CELLS = 2**16
_MIN_BLOCK_ROWS = 128
_SLOPE_ROWS = 500


class NetworkLoss:
    """‖X - networks(X)‖² / 2T + lambda2 / 2 ‖both layers' weights‖², with its gradient in closed form.

    The other parameters are, for each target in turn, its hidden biases, its output weights and its output bias.

    Args:
        inputs: [window, input]; the first inputs are the targets. Its dtype is that of the arithmetic.
        observed: bool [window, target], the values to be explained.
    """

    def __init__(self, inputs: np.ndarray, observed: np.ndarray, lambda2: float) -> None:
        self.inputs = np.vstack([inputs.T, np.ones(len(inputs), inputs.dtype)])  # [input and a constant, window]
        self.observed, self.lambda2 = np.ascontiguousarray(observed.T), lambda2

    def __call__(self, weights: np.ndarray, others: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        _, targets, units = weights.shape
        dtype, count = self.inputs.dtype, self.inputs.shape[1]
        hidden_bias, output, output_bias = np.split(others.reshape(targets, -1), [units, 2 * units], axis=1)
        # sigmoid(z) = (1 + tanh(z / 2)) / 2, and NumPy's tanh is several times as fast as its exp and a division.
        first = (np.concatenate([weights, hidden_bias[None]]).reshape(-1, targets * units).T / 2).astype(dtype)
        second = (output[:, None, :] / 2).astype(dtype)
        constant = (output_bias + output.sum(axis=1, keepdims=True) / 2).astype(dtype)

        squares, d_first, d_second, d_constant = 0.0, np.zeros(first.shape), np.zeros(output.shape), np.zeros(targets)
        size = max(_BLOCK_CELLS // len(first), _MIN_BLOCK_ROWS)
        for start in range(0, count, size):
            x = self.inputs[:, start : start + size]
            hidden = np.tanh(first @ x).reshape(targets, units, -1)
            error = ((second @ hidden)[:, 0] + constant - x[:targets]) * self.observed[:, start : start + size]
            squares += np.square(error, dtype=np.float64).sum()
            d_constant += error.sum(axis=1)
            d_second += (hidden @ error[:, :, None])[:, :, 0]
            hidden *= hidden
            np.subtract(1, hidden, out=hidden)
            hidden *= error[:, None, :]
            d_first += hidden.reshape(len(first), -1) @ x.T

        d_first = d_first.T.reshape(-1, targets, units) * (output / (4 * count))
        d_output = (d_second + d_constant[:, None]) / (2 * count) + self.lambda2 * output
        d_others = np.hstack([d_first[-1], d_output, d_constant[:, None] / count]).ravel()
        value = squares / (2 * count) + self.lambda2 / 2 * ((weights**2).sum() + (output**2).sum())
        return float(value), d_first[:-1] + self.lambda2 * weights, d_others

    def slopes(self, weights: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[input, target]: the mean and the root mean square of each network's derivative along each input."""
        _, targets, units = weights.shape
        hidden_bias, output, _ = np.split(others.reshape(targets, -1), [units, 2 * units], axis=1)
        sample = self.inputs[:-1, :: max(self.inputs.shape[1] // _SLOPE_ROWS, 1)]
        gains = output / 4 * (1 - np.tanh((np.tensordot(sample.T, weights, 1) + hidden_bias) / 2) ** 2)
        second = gains.transpose(1, 2, 0) @ gains.transpose(1, 0, 2) / len(gains)  # [target, unit, unit]
        squares = np.einsum("iju,juv,ijv->ij", weights, second, weights)
        return (weights * gains.mean(axis=0)).sum(axis=2), np.sqrt(np.abs(squares))


def fit(problem: Problem, options: NtsNotears | NotearsMlp) -> Fit:
    """Fit the networks; a link's size is the norm of its weights into the effect's hidden layer.

    NTS-NOTEARS explains only the present. For NOTEARS-MLP, every cell of the window is a node of one DAG.
    """
    blind = options if isinstance(options, NotearsMlp) else None
    n, _, lags = problem.allowed.shape
    inputs, units = n * lags, options.hidden
    targets = inputs if blind else n
    check_memory(
        BYTES_PER_WEIGHT * inputs * targets * units + 18 * len(problem.panel.values) * inputs,
        "use fewer rows, variables or hidden units, or a lower max_lag",
    )
    windows = make_windows(problem.panel, problem.max_lag, problem.seed, blind.scaling if blind else "standard")
    observed = lag_windows(windows.observed, windows.rows, problem.max_lag)[:, :targets]
    loss = NetworkLoss(windows.flat(windows.rows).astype(np.float32), observed, options.lambda2)

    allowed, l1 = ~np.eye(inputs, targets, dtype=bool), np.full((inputs, targets), options.lambda1)
    allowed[:, :n], required = map(by_input, search_space(problem))
    l1[:, :n] *= ~required
    random = np.random.default_rng(problem.seed)
    weights = random.uniform(-1, 1, (inputs, targets, units)) / np.sqrt(inputs)
    others = random.uniform(-1, 1, targets * (2 * units + 1)) / np.sqrt(units)
    model = SparseDag(loss, weights, others, l1, allowed, 1e-6)
    with threads_for(4.0 * weights.size * len(windows.rows)):
        outcome = model.fit(options.max_rounds, problem.progress)

    sizes = np.linalg.norm(model.weights, axis=2)
    signs = clear_signs(*loss.slopes(model.weights, model.others))
    sizes, signs = (
        into_the_present(sizes, signs, n, blind.backward) if blind else (by_link(sizes, n), by_link(signs, n))
    )
    notes = windows.notes + convergence_notes(outcome)
    return fit_from_weights(
        problem, sizes, sizes > options.threshold, signs=signs, converged=outcome.converged, notes=notes
    )
