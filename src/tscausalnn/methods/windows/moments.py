"""Windows of a gapless series, their moments, and the linear model that those imply."""

import numpy as np

_CHUNK_CELLS = 2**20
# Keeps an exact identity among the variables from making the model singular.
_NOISE_FLOOR = 1e-3


def lag_windows(values: np.ndarray, rows: np.ndarray, max_lag: int) -> np.ndarray:
    """[window, lag * n + variable] for the windows that end at `rows`."""
    return values[rows[:, None] - np.arange(max_lag + 1)].reshape(len(rows), -1)


def window_moments(values: np.ndarray, rows: np.ndarray, max_lag: int) -> tuple[np.ndarray, np.ndarray]:
    """The windows' mean and mean outer product, summed in chunks so that they are never all in memory."""
    inputs = values.shape[1] * (max_lag + 1)
    total, products = np.zeros(inputs), np.zeros((inputs, inputs))
    size = max(_CHUNK_CELLS // inputs, inputs)
    for start in range(0, len(rows), size):
        chunk = lag_windows(values, rows[start : start + size], max_lag)
        total += chunk.sum(axis=0)
        products += chunk.T @ chunk
    return total / len(rows), products / len(rows)


def whitening_filter(products: np.ndarray, n: int, rows: int) -> np.ndarray:
    """[lag, variable, variable]: turns a series with these mean `products` into standard white noise."""
    past, cross = products[n:, n:], products[n:, :n]
    ridge = (_NOISE_FLOOR + len(past) / (4 * rows)) * np.eye(len(past))
    filters = np.vstack([np.eye(n), -np.linalg.solve(past + ridge, cross)])
    noise = filters.T @ products @ filters / max(1 - len(past) / rows, 0.1)
    variances, axes = np.linalg.eigh(noise)
    return (filters @ (axes / np.sqrt(variances + _NOISE_FLOOR)) @ axes.T).reshape(-1, n, n)
