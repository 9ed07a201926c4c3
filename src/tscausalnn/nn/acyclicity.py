"""The trace-exponential measure of cycles (Zheng et al. 2018; the paper's Eq. 4). Needs no PyTorch."""

__lazy_modules__ = ["scipy.sparse.csgraph"]

import numpy as np
from scipy.linalg import expm
from scipy.sparse.csgraph import connected_components

_KNEE = 1e6


def acyclicity(squared: np.ndarray) -> tuple[float, np.ndarray]:
    """h = tr exp(A) - n, which is zero exactly when A has no cycle, and its gradient exp(A)ᵀ with respect to A.

    Past 10⁶ the value continues as 10⁶ (1 + ln(h / 10⁶)). That has the same zeros and the same direction of descent,
    and neither it nor its square overflows on a large dense graph.

    Args:
        squared: [cause, effect], the nonnegative squared size of each same-step link: the paper's W∘W.
    """
    squared = np.asarray(squared, dtype=np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        walks = expm(squared)
        h = float(walks.trace()) - len(squared)
    if h <= _KNEE and np.isfinite(walks).all():
        return max(h, 0.0), walks.T
    return _in_logarithms(squared)


def _in_logarithms(squared: np.ndarray) -> tuple[float, np.ndarray]:
    """The same by scaling and squaring, with exp(A) held as exp(log_scale) · walks."""
    # Only links within a strongly connected group lie on closed walks; the others could swamp them in size.
    _, group = connected_components(squared > 0, connection="strong")
    squared = np.where(group[:, None] == group, squared, 0.0)
    halvings = int(np.log2(1 + squared.sum(axis=0).max())) + 1
    walks, log_scale = expm(squared / 2.0**halvings), 0.0
    for _ in range(halvings):
        largest = walks.max()
        walks, log_scale = np.linalg.matrix_power(walks / largest, 2), 2 * (log_scale + np.log(largest))
    scaled_h = walks.trace() - len(squared) * np.exp(-log_scale)
    if scaled_h <= _KNEE * np.exp(-log_scale):
        return max(float(scaled_h * np.exp(log_scale)), 0.0), walks.T * np.exp(log_scale)
    return _KNEE * float(1 + log_scale + np.log(scaled_h / _KNEE)), walks.T * (_KNEE / scaled_h)
