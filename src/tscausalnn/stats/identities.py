"""Columns that are exact linear functions of others, such as a total beside its parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

_EXACT = 1e-8  # The share of variance that rounding to five or six digits leaves unexplained.
_SAMPLE_ROWS = 2000
_MOST_VARIABLES = 3000  # Beyond this the cubic cost would rival the analysis.


@dataclass(frozen=True)
class Identities:
    """Groups of variables, by index.

    Attributes:
        duplicates: Variables that are the same but for units.
        sums: Three or more variables of which some combination is constant.
        totals: For each of `sums`, the member that adds up the others, or None where no member stands out.
    """

    duplicates: list[np.ndarray] = field(default_factory=list)
    sums: list[np.ndarray] = field(default_factory=list)
    totals: list[int | None] = field(default_factory=list)

    @property
    def in_sums(self) -> list[int]:
        return [variable for group in self.sums for variable in group.tolist()]


def find_identities(values: np.ndarray, names: Sequence[str]) -> Identities:
    """Duplicates and identities among the rows of `values`, [variable, time], whatever their order and units."""
    if not 1 < len(names) <= _MOST_VARIABLES or values.shape[1] < 10:
        return Identities()
    # What is exact in all rows is exact in a sample, so a long table usually needs no more than a look.
    stride = values.shape[1] // max(_SAMPLE_ROWS, 2 * len(names))
    if stride > 1 and not ((sampled := _find(values[:, ::stride], names)).duplicates or sampled.sums):
        return sampled
    return _find(values, names)


def _find(values: np.ndarray, names: Sequence[str]) -> Identities:
    correlation, rows = _correlation(values)
    is_copy = np.abs(correlation) > 1 - _EXACT
    found = Identities(_groups(is_copy))
    kept = np.flatnonzero([names[i] == min(names[k] for k in copies.nonzero()[0]) for i, copies in enumerate(is_copy)])
    correlation = correlation[np.ix_(kept, kept)]
    if rows >= len(kept) + 10 and not _has_full_rank(correlation):
        variances, directions = np.linalg.eigh(correlation)
        exact = directions[:, variances < _EXACT]
        # The projector onto the exact combinations is the same for any basis of them.
        projector = np.abs(exact @ exact.T)
        takes_part = np.diag(projector) > 1e-6
        for group in _groups((projector > 1e-4) & takes_part & takes_part[:, None]):
            # A total varies about as much as its parts together, or more; one of several shares does not.
            share = np.diag(projector)[group]
            found.sums.append(kept[group])
            found.totals.append(int(kept[group[share.argmax()]]) if share.sum() < 1.5 and share.max() > 0.45 else None)
    return found


def _correlation(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Correlations on the complete rows if there are enough, else with gaps at the mean; and the rows behind them."""
    is_missing = np.isnan(values)
    if has_gaps := bool(is_missing.any()):
        is_complete = ~is_missing[is_missing.mean(axis=1) < 0.5].any(axis=0)
        if is_complete.sum() >= 2 * len(values) + 10:
            values, is_missing = values[:, is_complete], is_missing[:, is_complete]
        values = np.where(is_missing, 0, values)
    centred = values - (values.sum(axis=1) / np.maximum((~is_missing).sum(axis=1), 1))[:, None]
    if has_gaps:
        centred[is_missing] = 0
    # Scaled first, since the squares of very large or small units overflow.
    high, low = centred.max(axis=1), centred.min(axis=1)
    centred /= np.where(high > low, high - low, np.inf)[:, None]
    gram = centred @ centred.T
    norms = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
    correlation = gram / norms / norms[:, None]
    np.fill_diagonal(correlation, 1)
    return correlation, values.shape[1]


def _has_full_rank(correlation: np.ndarray) -> bool:
    """Whether every eigenvalue exceeds the tolerance, at a tenth of the cost of finding them."""
    try:
        np.linalg.cholesky(correlation - _EXACT * np.eye(len(correlation)))
    except np.linalg.LinAlgError:
        return False
    return True


def _groups(is_linked: np.ndarray) -> list[np.ndarray]:
    """The connected sets of two or more."""
    if not np.triu(is_linked, 1).any():
        return []
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(is_linked, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]
