"""Fixed effects: many sparse columns that are taken out of all others, and never tested (Frisch and Waugh 1933)."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_RIDGE = 1e-10  # blocks overlap, as weekdays and months both hold the constant


class FixedEffects:
    """The projection off a constant and the columns `indicators` [row, effect], on rows weighted by `root`².

    Attributes:
        spent: The degrees of freedom that the indicators take.
    """

    def __init__(self, indicators: "csr_array | None", root: np.ndarray) -> None:
        self.root, self.indicators, self.spent = root, None, 0
        self._is_weighted = bool((root != 1).any())
        if indicators is not None:
            from scipy.sparse import csr_array, diags_array
            from scipy.sparse.linalg import splu

            starts, rows = indicators.indptr[:-1], np.arange(len(root) + 1)
            entries = np.insert(indicators.data, starts, 1) * np.repeat(root, np.diff(indicators.indptr) + 1)
            places = np.insert(indicators.indices + 1, starts, 0), indicators.indptr + rows
            self.indicators = csr_array((entries, *places), (len(root), indicators.shape[1] + 1))
            gram = self.indicators.T @ self.indicators
            self.spent = int(np.count_nonzero(gram.diagonal())) - 1
            ridge = diags_array(_RIDGE * gram.diagonal() * (np.arange(gram.shape[0]) > 0) + 1e-12)
            self._factor = splu((gram + ridge).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)

    def solve(self, sums: np.ndarray) -> np.ndarray:
        """[1 + effect, column] coefficients, from the columns' products with `indicators`."""
        return self._factor.solve(sums)

    def remove(self, x: np.ndarray) -> np.ndarray:
        """What is left of the weighted columns `x` [column, row], which are overwritten."""
        if self.indicators is None:
            x -= (x @ self.root / (self.root @ self.root))[..., None] * (self.root if self._is_weighted else 1)
        else:
            x -= (self.indicators @ self.solve(self.indicators.T @ x.T)).T
        return x

    def gram(self, x: "csr_array") -> np.ndarray:
        """The Gram matrix of what the indicators leave of the weighted, sparse columns `x` [row, column]."""
        if self.indicators is None:
            return (x.T @ x).toarray()
        cross = (self.indicators.T @ x).toarray()
        return (x.T @ x).toarray() * (1 + 1e-8) - cross.T @ self.solve(cross)

    def weigh(self, x: np.ndarray) -> np.ndarray:
        """The same for columns that are not weighted yet."""
        if self._is_weighted:
            x *= self.root
        return self.remove(x)
