"""The graphs that the data leave open: the one that was found, draws from the probabilities, and extreme cases."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from tscausalnn.core.fit import Kind
from tscausalnn.core.pairs import Pairs, nonzero_cells
from tscausalnn.effects.graph_sets import GraphSet, distances
from tscausalnn.model.equations import Equations

# A link that was not kept is drawn if it has this probability, and is among that many of its effect's likeliest.
_LEAST_PROBABILITY, _MOST_DOUBTFUL = 0.01, 8


class Graphs:
    """A graph is bool [cause, effect, lag] over the model's variables, with no cycle at lag 0.

    Attributes:
        found: The links that were kept, with those that have no arrow as they were fitted.
        is_mutual, is_confounded: bool [cause, effect], symmetric.
        turned: The lags at which a kept link would act if it ran the other way.
        drives: [cause, effect], the probability of a link, or zero if it is never drawn.
    """

    def __init__(self, equations: Equations, allowed: np.ndarray) -> None:
        fit, model, layout = equations.fit, equations.model, equations.layout
        # A link through a cause's surprise is one through its change, and so reaches one step further back.
        first, lag = model.columns[:, :2].T
        is_shock = (first >= layout.first_shock) & (first < layout.first_clock)
        further = first[is_shock] - layout.first_shock, model.effect[is_shock], lag[is_shock] + 1
        self.depth = max(equations.max_lag, int(further[2].max(initial=0)))
        count, self._position = len(model.variables), np.argsort(model.order)

        def over_model(array: np.ndarray) -> np.ndarray:
            return array.take(model.variables, axis=0).take(model.variables, axis=1)

        def deepened(array: np.ndarray) -> np.ndarray:
            return np.pad(array, [*[(0, 0)] * (array.ndim - 1), (0, self.depth - equations.max_lag)])

        self.allowed, kinds = deepened(over_model(allowed)), over_model(fit.kinds)
        drives = None if fit.probabilities is None else np.nan_to_num(over_model(fit.probabilities), copy=False)
        # The rest is worked out on the pairs that have a link or could be drawn with one.
        ends = (
            nonzero_cells(kinds)[:2],
            further[:2],
            *([] if drives is None else [nonzero_cells(drives >= _LEAST_PROBABILITY)]),
        )
        cause, effect = np.concatenate([*ends, [range(count)] * 2], axis=1)
        self._pairs = pairs = Pairs.of(np.append(cause, effect), np.append(effect, cause), count)
        at, back = (pairs.cause, pairs.effect), pairs.reverse
        kinds, allowed, lags = deepened(kinds[at]), self.allowed[at], np.arange(self.depth + 1)

        no_arrow = np.isin(kinds, [Kind.UNDIRECTED, Kind.MUTUAL])
        has_no_arrow = np.asarray((no_arrow | no_arrow[back]).any(axis=1))
        found: np.ndarray = no_arrow | (kinds == Kind.DIRECTED)
        found[:, 0] &= ~no_arrow[:, 0] | (self._position[pairs.cause] < self._position[pairs.effect])
        is_further, shocked = np.zeros_like(found), pairs.find(*further[:2])
        is_further[shocked, further[2]] = found[shocked, further[2] - 1]
        found |= is_further
        arrows = found & ((kinds == Kind.DIRECTED) | ~has_no_arrow[:, None])

        # Turned round, a link must cancel its effect's memory too, and the lead of its cause says nothing.
        linked = (found & ~arrows).any(axis=1) | found[:, 0]
        linked, either, is_kept = linked | linked[back], found | found[back], np.asarray(found.any(axis=1))
        turned = linked[:, None] & (lags <= np.maximum((either * lags).max(axis=1), 1)[:, None]) & allowed
        turned[:, 1:] &= ~is_kept[:, None]
        turned[:, 0] &= ~is_kept | either[:, 0]

        self._drives, self._lags = np.where(has_no_arrow & ~arrows.any(axis=1), 0.5, is_kept), 1.0 * found
        if drives is not None:
            # A score is -log(1 - the probability of a link at that lag).
            self._drives, scores = drives[at], deepened(fit.scores[model.variables[at[0]], model.variables[at[1]]])
            self._lags = -np.expm1(-scores) / np.maximum(self._drives, 1e-12)[:, None] * allowed
            doubtful = np.where(is_kept | linked, 0, self._drives)
            order = np.lexsort((-doubtful, pairs.effect))
            rank = (np.arange(len(order)) - pairs.effect[order].searchsorted(pairs.effect[order]))[np.argsort(order)]
            self._drives *= is_kept | linked | ((doubtful >= _LEAST_PROBABILITY) & (rank < _MOST_DOUBTFUL))
        self._lags[turned | is_further] = 1
        self._found, self._turned, self._arrows, self._has_no_arrow = found, turned, arrows, has_no_arrow
        self._is_mutual = kinds[:, 0] == Kind.MUTUAL
        self.found, self.turned, self.drives = map(pairs.matrix, (found, turned, self._drives))
        self.is_mutual, self.is_confounded = map(pairs.matrix, (self._is_mutual, kinds[:, 0] == Kind.CONFOUNDED))

    def draw(self, count: int, rng: np.random.Generator) -> GraphSet:
        """Each link is in its share of the graphs, as nearly as their number allows."""
        pairs, drives, chance = self._pairs, self._drives, self._lags
        at = np.flatnonzero(drives * chance.any(axis=1))
        distinct, pair = np.unique(np.minimum(at, pairs.reverse[at]), return_inverse=True)
        luck = (rng.random((count, len(distinct))).argsort(axis=0) + rng.random(len(distinct))) / count
        # The two directions of a pair take opposite ends of one draw, so they meet only where they must.
        is_linked = np.where(at <= pairs.reverse[at], luck[:, pair], 1 - luck[:, pair]) < drives[at]
        graphs = np.zeros((count, *chance.shape), bool)
        for graph, has_link in zip(graphs, is_linked, strict=True):
            own = at[has_link]
            graph[own] = rng.random(chance[own].shape) < chance[own]
            graph[own, chance[own].argmax(axis=1)] |= ~graph[own].any(axis=1)
            _break_cycles(pairs, graph[:, 0], drives + (1 - drives) * drives * rng.random(len(drives)))
        return GraphSet(pairs, graphs)

    def with_steps_as_found(self, drawn: GraphSet) -> GraphSet:
        """The same, but for the pairs linked within a step. A forecast needs no directions, and takes those found."""
        now = self._found[:, 0]
        is_fixed = now | now[self._pairs.reverse] | self._has_no_arrow
        graphs = np.where(is_fixed[:, None], self._found, drawn.over(self._pairs))
        graphs[..., 0] = now
        return GraphSet(self._pairs, graphs)

    def extremes(self, causes: list[int] | None) -> GraphSet:
        """Two graphs, in which the links with no arrow lead away from `causes` and towards them; or the one found.

        With no causes named, they run along the fitted order and against it.
        """
        pairs, found, distance = self._pairs, self._found, self._position
        if causes is not None:
            distance = distances(pairs.matrix(found.any(axis=1) | self._has_no_arrow), causes)
        first, second = np.argsort(np.argsort(distance, kind="stable")).take([pairs.cause, pairs.effect])
        is_open = self._has_no_arrow & np.isfinite(np.minimum(distance[pairs.cause], distance[pairs.effect]))
        if not is_open.any():
            return GraphSet(pairs, found[None])
        # A mutual link is feedback at any lag, and only its order within the step is open.
        stays = self._arrows | (found & self._is_mutual[:, None] & (np.arange(self.depth + 1) > 0))
        forward = np.array([first < second, first > second])[..., None]
        graphs = np.where(is_open[:, None], stays | (forward & (found | self._turned)), found)
        for graph in graphs:
            _break_cycles(pairs, graph[:, 0], self._arrows[:, 0] + 1 / (2 + np.maximum(first, second)))
        return GraphSet(pairs, graphs)

    def with_links(self, cause: int, effects: np.ndarray) -> GraphSet:
        """The graph found, with a link from `cause` to each of `effects` at every lag that is open."""
        graph = self.found.copy()
        graph[cause, effects] = self.allowed[cause, effects]
        comes_first = np.isfinite(distances(self.found[..., 0].T, [cause])) | self.is_confounded[cause]
        graph[cause, effects, 0] &= ~comes_first[effects]
        return GraphSet.of(graph)


def _break_cycles(pairs: Pairs, links: np.ndarray, firmness: np.ndarray) -> None:
    """Take the least firm link out of each loop of bool [pair], until none is left."""
    at, count = np.flatnonzero(links), pairs.variables
    while len(at):
        cause, effect = pairs.cause[at], pairs.effect[at]
        sparse = csr_array((np.ones(len(at)), effect, cause.searchsorted(np.arange(count + 1))), (count, count))
        group = connected_components(sparse, connection="strong")[1]
        looped = at[group[cause] == group[effect]]
        by_firmness = looped[np.argsort(firmness[looped], kind="stable")]
        cut = by_firmness[np.unique(group[pairs.cause[by_firmness]], return_index=True)[1]]
        links[cut], at = False, np.setdiff1d(looped, cut)
