"""The candidate terms of one or more equations, and the Gram matrix of their columns.

G = Xᵀ M X,    where M takes out the constant and the calendar's patterns.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tscausalnn.methods.plus.basis.links import FREE, Links
from tscausalnn.methods.plus.basis.products import chunks, sums_of_products
from tscausalnn.methods.plus.basis.series import Basis
from tscausalnn.methods.plus.basis.terms import Role, Term, Terms
from tscausalnn.methods.plus.constants import Constants
from tscausalnn.model.columns import evaluate, lagged
from tscausalnn.stats.fixed_effects import FixedEffects
from tscausalnn.utils.memory import SMALLER_FIT, check_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_OUTER_ROWS = 512


@dataclass(frozen=True)
class Design:
    """Terms over a basis, with their moments. It never changes: a stage that adds to it returns another.

    Attributes:
        targets: The variables whose equations choose among these terms.
        rows: The rows to be explained.
        patterns: [pattern, 4], as in `basis.patterns`, with `indicators` [row, cell] their columns, or None.
        mean: [column], and `pattern_means` [1 + cell, column] what the patterns add to that.
        sample: All of `sampled`, kept if several equations share it.
        inflation: How many rows count as one, for the runs' levels being unknown; see `stats.levels`.
    """

    basis: Basis
    targets: list[int]
    links: Links
    terms: Terms
    rows: np.ndarray
    sample_rows: np.ndarray
    device: str
    constants: Constants
    patterns: np.ndarray
    indicators: "csr_array | None"
    effects: FixedEffects
    gram: np.ndarray
    mean: np.ndarray
    pattern_means: np.ndarray
    sample: np.ndarray | None
    inflation: float = 1.0

    @property
    def variables(self) -> int:
        return self.basis.layout.variables

    @cached_property
    def effective_rows(self) -> float:
        return (len(self.rows) - self.effects.spent) / self.inflation

    def own_column(self, variable: int) -> int:
        """The column of a variable's present value."""
        return int(self.terms.start[self.links.present[variable]])

    def same_step_causes(self, terms: np.ndarray) -> list[int]:
        """The variables whose present value any of `terms` reads."""
        opened = self.terms.opens.take(terms, axis=0).ravel()
        return sorted(set(self.links.cause(opened[self.links.lag(opened) == 0]).tolist()))

    def is_measured(self, target: int, links: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """bool [link, row]. A held value counts as a cause of others, but not as its own variable's past."""
        basis, cause, lag = self.basis, self.links.cause(links), np.maximum(self.links.lag(links), 0)
        if basis.measured is None or basis.readings is None:
            return np.ones((len(links), len(rows)), bool)
        has, is_own = lagged(basis.measured, cause, lag, rows), cause == target
        has[is_own], has[links == FREE] = lagged(basis.readings, cause[is_own], lag[is_own], rows), True
        return has

    def matrix(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[column, row], not centred."""
        return evaluate(self.basis.series, self.terms.columns[columns], rows).astype(np.float64)

    def centred(self, columns: np.ndarray) -> np.ndarray:
        """[column, row] on all rows, without the patterns."""
        return self.effects.remove(self.matrix(columns, self.rows))

    def residual(self, target: int, columns: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """What an equation leaves on all rows, centred."""
        return self.effects.remove(
            np.append(1, -beta) @ self.matrix(np.append(self.own_column(target), columns), self.rows)
        )

    def sampled(self, columns: Any = slice(None)) -> np.ndarray:
        """float32 [column, row of `sample_rows`], centred, for the steps that need rows but not all of them."""
        if self.sample is not None:
            return self.sample[columns]
        x = evaluate(self.basis.series, self.terms.columns[columns], self.sample_rows)
        x -= self.mean[columns, None].astype(np.float32)
        if (cells := self.effects.indicators) is not None:
            is_all = len(self.sample_rows) == len(self.rows)
            x -= (
                (cells if is_all else cells[self.rows.searchsorted(self.sample_rows)]) @ self.pattern_means[:, columns]
            ).T
        return x

    def sample_residual(self, target: int, columns: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """What an equation leaves on the sample."""
        x = self.sampled(np.array([self.own_column(target), *columns.tolist()]))
        return np.asarray(x[0] - beta.astype(np.float32) @ x[1:])

    def extended(self, terms: Iterable[Term], basis: Basis | None = None, changed: Any = ()) -> "Design":
        """With those `terms` that are new and open only links on offer.

        Args:
            basis: Another, in which the series `changed` have other values.
        """
        design, old, by_first = replace(self, basis=basis or self.basis), self.terms, dict[tuple[int, ...], Term]()
        for term in terms:
            if all(map(self.links.offers, term.opens)):
                by_first.setdefault(tuple(term.columns[0].tolist()), term)
        for first in old.first_columns(np.flatnonzero(old.role != Role.LINK)) if by_first else ():
            by_first.pop(first, None)
        if by_first:
            design = replace(design, terms=old + Terms.of(list(by_first.values()), self.links, old.deepest))
        fresh = np.arange(len(self.gram), len(design.terms.columns))
        if len(changed):
            fresh = np.append(np.flatnonzero((old.columns[:, ::2, None] == changed).any(axis=(1, 2))), fresh)
        return design._with_moments(fresh)

    def _with_moments(self, fresh: np.ndarray) -> "Design":
        """With the products of the `fresh` columns computed, and the others' copied."""
        if not len(fresh):
            return self
        old, count, rows = len(self.gram), len(self.terms.columns), self.rows
        check_memory(8 * count * (2.5 * count + len(self.sample_rows)), SMALLER_FIT)
        is_whole = self.links.count == self.variables * self.links.lags
        linked = int(self.terms.size[: self.links.count].sum()) if is_whole else 0
        products = sums_of_products(
            self.basis.series, self.terms.columns, fresh if old else None, rows, linked, self.device
        )
        gram = block = np.ascontiguousarray(products[:-1, :-1])
        sums, mean = products[:-1, -1].copy(), products[-1, :-1] / len(rows)
        del products
        for at in range(0, len(fresh), _OUTER_ROWS):  # in pieces, since the whole would be as large as the matrix
            block[at : at + _OUTER_ROWS] -= sums[at : at + _OUTER_ROWS, None] * mean
        pattern_means = self.pattern_means
        if (cells := self.effects.indicators) is not None:
            by_cell = sum(cells[some].T @ self.matrix(fresh, rows[some]).T for some in chunks(rows, len(fresh)))
            by_cell -= np.outer(cells.sum(axis=0), mean[fresh])
            pattern_means = np.empty((len(by_cell), count))
            pattern_means[:, :old], pattern_means[:, fresh] = self.pattern_means, self.effects.solve(by_cell)
            block -= by_cell.T @ pattern_means
        if old:
            gram = np.empty((count, count))
            gram[:old, :old], gram[fresh], gram[:, fresh] = self.gram, block, block.T
        design = replace(self, gram=gram, mean=mean, pattern_means=pattern_means, sample=None)
        if len(self.targets) < 2:
            return design
        sample = centred = design.sampled(fresh)
        if self.sample is not None:
            sample = np.empty((count, len(self.sample_rows)), np.float32)
            sample[:old], sample[fresh] = self.sample, centred
        return replace(design, sample=sample)
