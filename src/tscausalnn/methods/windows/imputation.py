"""Fill gaps with draws from a linear Gaussian model of the series (stochastic EM).

Interpolated or mean values distort the covariances between lags, which makes links. A draw that is conditioned on
the past, the present and the future keeps those covariances.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from tscausalnn.methods.windows.moments import lag_windows, whitening_filter, window_moments
from tscausalnn.utils.memory import check_memory

_LEAST_ROUNDS = 2
_ROUNDS_PER_SHARE = 40
_DRAWS = 8
_PILOT_ROWS = 20_000
_STRETCH_ROWS = 500


def draw_missing(values: np.ndarray, missing: np.ndarray, rows: np.ndarray, max_lag: int, seed: int) -> np.ndarray:
    """[draw, cell]: several draws of `values[missing]`, from a model of the standardised `values` at `rows`."""
    inputs = values.shape[1] * (max_lag + 1)
    check_memory(8 * (4 * inputs**2 + (max_lag + 12) * values.size), "use fewer variables or rows, or a lower max_lag")
    random = np.random.default_rng(seed)
    # Each round removes about the observed share of the bias that starting from zeros leaves.
    settling = _LEAST_ROUNDS + int(_ROUNDS_PER_SHARE * missing.mean(axis=0).max())
    if len(rows) < 2 * _PILOT_ROWS:
        return _sample(values, missing, rows, max_lag, None, settling, _DRAWS, random)[0]
    # A long series settles its model on stretches spread over it, and has little noise to average away.
    pilot = rows[np.arange(len(rows)) // _STRETCH_ROWS % (len(rows) // _PILOT_ROWS) == 0]
    part = np.unique(pilot[:, None] - np.arange(max_lag + 1))
    _, start = _sample(values[part], missing[part], np.searchsorted(part, pilot), max_lag, None, settling, 1, random)
    return _sample(values, missing, rows, max_lag, start, _LEAST_ROUNDS, 1, random)[0]


def _sample(
    values: np.ndarray,
    missing: np.ndarray,
    rows: np.ndarray,
    max_lag: int,
    products: np.ndarray | None,
    settling: int,
    count: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the gaps and refit the model in turn. Returns the last `count` draws and their windows' mean product."""
    values, draws = values.copy(), []
    products = window_moments(values, rows, max_lag)[1] if products is None else products
    touched = rows[lag_windows(missing.sum(axis=1, keepdims=True), rows, max_lag).any(axis=1)]
    # Cells that no equation explains, such as the first of a run, get a standard normal prior.
    unexplained = ~np.isin(np.nonzero(missing)[0], rows)
    for done in range(settling + count):
        if len(touched):
            whitener = whitening_filter(products, values.shape[1], len(rows))
            values[missing] += _step_to_draw(values, missing, touched, unexplained, whitener, random)
        if done >= settling:
            draws.append(values[missing])
        products = products + (window_moments(values, rows, max_lag)[1] - products) / max(len(draws), 1)
    return np.array(draws), products


def _step_to_draw(
    values: np.ndarray,
    missing: np.ndarray,
    rows: np.ndarray,
    unexplained: np.ndarray,
    whitener: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """The change to the missing cells that brings the whitened series closest to fresh noise: a conditional draw."""
    n, cells = values.shape[1], np.flatnonzero(missing)

    def whiten(series: np.ndarray) -> np.ndarray:
        return lag_windows(series, rows, len(whitener) - 1) @ whitener.reshape(-1, n)

    def transposed(noise: np.ndarray) -> np.ndarray:
        series = np.zeros(values.shape)
        for lag, block in enumerate(whitener):
            series[rows - lag] += noise @ block.T
        return series.ravel()[cells]

    def precision(change: np.ndarray) -> np.ndarray:
        series = np.zeros(values.size)
        series[cells] = change
        return transposed(whiten(series.reshape(values.shape))) + unexplained * change

    pull = transposed(random.standard_normal((len(rows), n)) - whiten(values))
    pull += unexplained * (random.standard_normal(len(cells)) - values[missing])
    diagonal, shape = (whitener**2).sum(axis=(0, 2))[cells % n] + unexplained, (len(cells), len(cells))
    scaling = LinearOperator(shape, lambda x: x / diagonal, dtype=float)
    return cg(LinearOperator(shape, precision, dtype=float), pull, rtol=0.01, maxiter=50, M=scaling)[0]
