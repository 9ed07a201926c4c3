"""The factor model x = Λ f + e, with independent standard f and independent e."""

import numpy as np

_LEAST_OWN_SHARE = 0.01
_MOST_DECOMPOSED = 300


def principal_components(x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of x xᵀ, for `x` [variable, row], and their vectors [variable, component]."""
    if len(x) <= _MOST_DECOMPOSED:
        values, vectors = np.linalg.eigh(x @ x.T)
    else:
        from scipy.sparse.linalg import LinearOperator, eigsh

        product = LinearOperator((len(x), len(x)), lambda v: x @ (v.astype(x.dtype) @ x), dtype=x.dtype)
        values, vectors = eigsh(product, count, tol=1e-2, v0=np.cos(np.arange(len(x)) ** 2))
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def factor_analysis(correlation: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximum likelihood by EM (Rubin and Thayer 1982), strongest factor first.

    Returns:
        Loadings [variable, factor], the weights [variable, factor] that give the factors' posterior mean, and their
        posterior variance [factor].
    """
    own = np.clip(1 / np.linalg.inv(correlation + 1e-3 * np.eye(len(correlation))).diagonal(), _LEAST_OWN_SHARE, 1)
    values, vectors = np.linalg.eigh(correlation / np.sqrt(np.outer(own, own)))
    loadings = np.sqrt(own)[:, None] * vectors[:, -count:] * np.sqrt(np.maximum(values[-count:] - 1, 0.05))
    for _ in range(40):
        scaled = loadings / own[:, None]
        posterior = np.linalg.inv(np.eye(count) + loadings.T @ scaled)
        weights = scaled @ posterior
        cross = correlation @ weights
        # Rescaling by the factors' own covariance (parameter expansion) makes it converge in tens of steps.
        loadings = np.linalg.solve(np.linalg.cholesky(weights.T @ cross + posterior), cross.T).T
        own = np.maximum(1 - (loadings * loadings).sum(axis=1), _LEAST_OWN_SHARE)
    values, rotation = np.linalg.eigh(loadings.T @ (loadings / own[:, None]))
    loadings, variance = (loadings @ rotation)[:, ::-1], 1 / (1 + values[::-1])
    loadings = loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)
    return loadings, loadings / own[:, None] * variance, variance


def shared_part(loadings: np.ndarray, slopes: np.ndarray, error: np.ndarray) -> np.ndarray:
    """[factor, input]: how much of `slopes` [variable, input] passes through the factors.

    The likelihood cannot tell. Direct links are few, so a fit that ignores outliers leaves just those over.
    """
    own = np.sqrt(np.maximum(1 - (loadings * loadings).sum(axis=1, keepdims=True), _LEAST_OWN_SHARE))
    loadings, slopes = loadings / own, slopes / own / error
    pairs = loadings[:, :, None] * loadings[:, None]
    weight = np.ones_like(slopes)
    for power in [-0.5] * 15 + [-1.0] * 5:
        normal = np.tensordot(weight.T, pairs, 1) + 1e-9 * np.eye(loadings.shape[1])
        shared = np.linalg.solve(normal, ((weight * slopes).T @ loadings)[..., None])[..., 0].T
        weight = (1 + ((slopes - loadings @ shared) / 2) ** 2) ** power
    return shared * error
