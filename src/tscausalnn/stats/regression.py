"""Small tools of least squares and of testing."""

import numpy as np
from scipy.special import ndtri

_TIED = 0.3


def solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """gram⁻¹ right, with a ridge too slight to matter unless columns are collinear."""
    ridged = np.array(gram, float, order="C")
    diagonal = ridged.ravel()[:: len(gram) + 1]
    diagonal += 1e-10 * diagonal + 1e-20
    return np.linalg.solve(ridged, right)


def variance(x: np.ndarray) -> float:
    """Of one series. On a few thousand rows `numpy.var` takes four times as long."""
    centred = x - np.add.reduce(x) / len(x)
    return float(centred @ centred) / len(x)


def normal_scores(x: np.ndarray) -> np.ndarray:
    """Each row of `x` with its values replaced by the Gaussian quantiles of their ranks. Ties share theirs.

    Values count as tied within a small share of their spread, or the slight fit of other columns would rank the zeros
    of a sparse series. Ties lower the scores' variance, but a test must take it as 1: with that, no sum has a heavier
    tail than a Gaussian's.
    """
    x = x - np.median(x, axis=1, keepdims=True)
    x = np.rint(
        x
        / (
            _TIED * np.abs(winsorise(x, 1 + x.shape[1] // 200)).mean(axis=1, keepdims=True)
            + 1e-9 * np.abs(x).max()
            + 1e-300
        )
    )
    ordered = np.sort(x, axis=1)
    ranks = [own.searchsorted(row) + own.searchsorted(row, "right") for own, row in zip(ordered, x, strict=True)]
    scores = ndtri((np.array(ranks) + 1) / (2 * x.shape[1] + 2))
    return scores - scores.mean(axis=1, keepdims=True)


def winsorise(x: np.ndarray, place: int) -> np.ndarray:
    """Each row of `x` with no value larger in size than the one in that `place` from the top."""
    most = np.partition(np.abs(x), -min(place, x.shape[1]), axis=1)[:, [-min(place, x.shape[1])]]
    return np.clip(x, -most, most)


def benjamini_hochberg(p: np.ndarray, pool: int | None = None, rank_offset: float = 0) -> np.ndarray:
    """q-values for `p`, which are the smallest of `pool` p-values and may be weighted to exceed 1.

    A `rank_offset` under 1 asks more of the first few discoveries.

    SciPy's takes none of these, and loading `scipy.stats` would add a quarter to the time of a command.
    """
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * (pool or len(p)) / (np.arange(len(p), 0, -1) - rank_offset))
    return np.minimum(q, 1)
