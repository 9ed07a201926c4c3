"""Linear statistics of every pair at once. Matrices are [cause, effect], and hold t-statistics."""

from typing import NamedTuple

import numpy as np

_LEAST_RIDGE = 1e-5


class Autoregression(NamedTuple):
    """Each variable on the past of all.

    Attributes:
        lagged: [lag - 1, cause, effect], and `structural` the same given the present of the other variables too.
        joint, summed: The root of a pair's Wald statistic over its lags, and the t of their sum.
        shared, direct: The correlation of the residuals, plain and partial.
        unexplained: [variable], the residual's variance.
    """

    lagged: np.ndarray
    structural: np.ndarray
    joint: np.ndarray
    summed: np.ndarray
    shared: np.ndarray
    direct: np.ndarray
    unexplained: np.ndarray


def standardised(x: np.ndarray, most: float | None = None) -> np.ndarray:
    """float32 rows of mean 0 and variance 1, first clipped at `most` standard deviations."""
    x = x - x.sum(axis=-1, keepdims=True) / x.shape[-1]
    x *= (np.einsum("...t,...t->...", x, x) / x.shape[-1] + 1e-20)[..., None] ** -0.5
    return x.astype(np.float32, copy=False) if most is None else standardised(x.clip(-most, most))


def correlation(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of standardised rows."""
    return np.asarray(x @ y.swapaxes(-1, -2) / np.float32(x.shape[-1]))


def as_t(r: np.ndarray, rows: int) -> np.ndarray:
    return r * np.sqrt(rows / np.maximum(1 - r * r, 1e-5)).astype(np.float32)


def precision(moments: np.ndarray, rows: int) -> np.ndarray:
    """The inverse of a correlation matrix, with a ridge that grows as its columns use up the rows."""
    ridge = _LEAST_RIDGE + min(0.5 * (len(moments) / rows) ** 2, len(moments) / rows)
    return np.linalg.inv(moments + ridge * np.eye(len(moments)))


def partial_t(moments: np.ndarray, rows: int) -> np.ndarray:
    """Of each pair given all other variables."""
    return as_t(-_normalised(precision(_normalised(moments), rows)), rows)


def regress(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[input, target], for standardised rows, given all other inputs."""
    rows, cross = inputs.shape[1], correlation(inputs, targets)
    inverse = precision(correlation(inputs, inputs), rows)
    beta = inverse @ cross
    left = np.maximum(1 - (beta * cross).sum(axis=0), _LEAST_RIDGE)
    return np.asarray(beta / np.sqrt(np.outer(np.abs(inverse.diagonal()), left) / _freedom(rows, len(inputs))))


def own_fit(moments: np.ndarray) -> np.ndarray:
    """[lag, variable]: the filter that leaves what a variable's own past does not explain. See `autoregress`."""
    own = np.einsum("kili->ikl", moments)
    past = own[:, 1:, 1:] + _LEAST_RIDGE * np.eye(len(moments) - 1)
    return np.vstack([np.ones(len(own)), -np.linalg.solve(past, own[:, 1:, :1])[..., 0].T])


def autoregress(moments: np.ndarray, rows: int) -> Autoregression:
    """From the correlations [lag, variable, lag, variable] of windows. With the lags reversed, time runs backward."""
    depth, count = len(moments) - 1, moments.shape[1]
    # The ridge must not shrink a variable's own memory, or other variables would make up for it.
    own = own_fit(moments)
    with_surprise = np.einsum("kilj,lj->kij", moments, own)
    cross = with_surprise[1:].reshape(-1, count)
    inverse = precision(moments[1:, :, 1:].reshape(len(cross), -1), rows)
    beta, freedom = inverse @ cross, _freedom(rows, len(cross))
    covariance = np.einsum("kij,ki->ij", with_surprise, own) - cross.T @ beta
    variance = np.maximum(covariance.diagonal(), _LEAST_RIDGE)
    spread = np.sqrt(variance)
    shared = (covariance / np.outer(spread, spread)).clip(-1, 1)
    np.fill_diagonal(shared, 1)
    beta /= spread
    omega = precision(shared, freedom)
    given_present, weight = beta @ omega, np.abs(omega.diagonal())
    error = np.abs(inverse.diagonal())[:, None]
    extra = np.maximum((given_present * beta).sum(axis=1, keepdims=True) - given_present**2 / weight, 0)
    by_cause = beta.reshape(depth, count, count).swapaxes(0, 1)
    blocks = np.einsum("kili->ikl", inverse.reshape(depth, count, depth, count))
    return Autoregression(
        lagged=(beta * np.sqrt(freedom / error)).reshape(depth, count, count),
        structural=(given_present * np.sqrt(freedom / weight / (error + extra))).reshape(depth, count, count),
        joint=np.sqrt(freedom * np.abs((by_cause * (np.linalg.inv(blocks) @ by_cause)).sum(axis=1))),
        summed=by_cause.sum(axis=1) * np.sqrt(freedom / np.abs(blocks.sum(axis=(1, 2))))[:, None],
        shared=as_t(shared, freedom),
        direct=as_t(-_normalised(omega), freedom),
        unexplained=variance,
    )


def pairwise_t(moments: np.ndarray, rows: int) -> np.ndarray:
    """Granger's test at lag 1 with no third variable, which short, wide tables can still afford."""
    together, ahead = moments[1, :, 1], moments[1, :, 0]
    own = ahead.diagonal()
    partial = (ahead - together * own) / np.sqrt(np.maximum((1 - together**2) * (1 - own**2), 1e-8))
    return as_t(partial.clip(-1, 1), rows)


def drift_t(moments: np.ndarray, rows: int) -> np.ndarray:
    """The drift M of a continuous system whose one-step map is A = exp(M), by M ≈ 2 (A - I)(A + I)⁻¹.

    A holds every path of several links too, and M does not. The errors are only of the right order.
    """
    inverse = precision(moments[1, :, 1], rows)
    step = inverse @ moments[1, :, 0]
    left, gain = np.maximum(1 - (step * moments[1, :, 0]).sum(axis=0), 1e-5), np.maximum(1 + step.diagonal(), 0.5)
    np.fill_diagonal(step, gain)
    undone = np.linalg.solve(step.T @ step + 1e-3 * np.eye(len(step)), step.T)
    return np.asarray(-undone * np.outer(gain, gain) * np.sqrt(rows / np.outer(np.abs(inverse.diagonal()), left)))


def peculiar(x: np.ndarray) -> np.ndarray:
    """What all the other standardised rows leave of each."""
    return standardised(precision(correlation(x, x), x.shape[1]).astype(np.float32) @ x)


def _normalised(matrix: np.ndarray) -> np.ndarray:
    root = np.sqrt(np.abs(matrix.diagonal()) + 1e-20)
    return np.asarray((matrix / np.outer(root, root)).clip(-1, 1))


def _freedom(rows: int, columns: int) -> int:
    """A ridge keeps part of the rows free, however many columns there are."""
    return max(rows - columns, rows // 2, 1)
