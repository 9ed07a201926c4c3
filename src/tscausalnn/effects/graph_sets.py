"""Several graphs over the same variables, held by the pairs that any of them links; and the paths in a graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tscausalnn.core.pairs import Pairs, nonzero_cells


@dataclass(frozen=True, eq=False)
class GraphSet:
    """`links` is bool [graph, pair, lag], for `pairs`."""

    pairs: Pairs
    links: np.ndarray

    @staticmethod
    def of(graph: np.ndarray, copies: int = 1) -> "GraphSet":
        """From bool [cause, effect, lag]."""
        cause, effect, _ = nonzero_cells(graph)
        pairs = Pairs.of(cause, effect, len(graph))
        return GraphSet(pairs, np.repeat(graph[None, pairs.cause, pairs.effect], copies, axis=0))

    @staticmethod
    def joined(sets: list["GraphSet"]) -> "GraphSet":
        pairs = Pairs(np.unique(np.concatenate([own.pairs.keys for own in sets])), sets[0].pairs.variables)
        return GraphSet(pairs, np.concatenate([own.over(pairs) for own in sets]))

    def __len__(self) -> int:
        return len(self.links)

    def over(self, pairs: Pairs) -> np.ndarray:
        """`links` for more pairs."""
        links = np.zeros((len(self), len(pairs), self.links.shape[2]), bool)
        links[:, pairs.keys.searchsorted(self.pairs.keys)] = self.links
        return links

    @cached_property
    def is_linked(self) -> np.ndarray:
        """bool [graph, pair]."""
        return np.asarray(self.links.any(axis=2))

    def union(self) -> np.ndarray:
        """bool [cause, effect]: the pairs that any graph links."""
        return self.pairs.matrix(np.asarray(self.is_linked.any(axis=0)))

    def merged(self) -> "GraphSet":
        """One graph, with the links of all."""
        return GraphSet(self.pairs, np.asarray(self.links.any(axis=0, keepdims=True)))

    def into(self, effect: int, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its causes in any graph together with some `others`, rising; and bool [graph, cause, lag] their links."""
        at = np.flatnonzero(self.pairs.effect == effect)
        causes = np.union1d(self.pairs.cause[at], others)
        links = np.zeros((len(self), len(causes), self.links.shape[2]), bool)
        links[:, causes.searchsorted(self.pairs.cause[at])] = self.links[:, at]
        return causes, links

    def share_with(self, path: np.ndarray) -> float:
        """The share of the graphs that link each variable of a path to the next."""
        at = self.pairs.find(path[:-1], path[1:])
        return float((self.is_linked[:, at] & (at >= 0)).all(axis=1).mean())

    def delays(self, starts: list[int]) -> np.ndarray:
        """[graph, variable], the fewest steps in which a change in one of `starts` can arrive."""
        result, shape = [], (self.pairs.variables,) * 2
        for links, at in zip(self.links, self.is_linked, strict=True):
            lags = csr_array((links[at].argmax(axis=1) + 1e-9, (self.pairs.cause[at], self.pairs.effect[at])), shape)
            result.append(dijkstra(lags, indices=starts, min_only=True).round())
        return np.array(result)


def distances(links: np.ndarray, starts: list[int]) -> np.ndarray:
    """[variable], in links of bool [cause, effect] from the nearest of `starts`; infinite where no path leads."""
    at = nonzero_cells(links)
    sparse = csr_array((np.ones(len(at[0])), at), links.shape)
    return np.asarray(dijkstra(sparse, indices=starts, min_only=True, unweighted=True))
