"""The equations that a change in some variables passes through, and the interval that their draws give."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tscausalnn.effects.graph_sets import GraphSet, distances
from tscausalnn.effects.study import Ensemble, Study
from tscausalnn.utils.errors import InputError

_DRAWS, _FEWEST_DRAWS, _DRAWS_TIMES_VARIABLES = 400, 200, 20_000
# Of the links that are less probable than this, a path is followed through one at most. They are weak too.
_LIKELY_ENOUGH = 0.2


def check_level(level: float) -> tuple[float, float]:
    """The quantiles that bound a central interval."""
    if not isinstance(level, float) or not 0 < level < 1:
        raise InputError(f"level is the share that an interval covers, between 0 and 1, such as 0.9, not {level!r}.")
    return (1 - level) / 2, (1 + level) / 2


@dataclass(frozen=True)
class Scenarios:
    """Means under the `best` graphs, and then groups of draws.

    Attributes:
        best: The graph found or, where links have no arrow, the two extremes.
        drawn: The graphs drawn by the probabilities, which the first of the `groups` follows.
        groups: Slices of the draws after the means. An interval spans that of each group.
        doubted: bool [variable], those that no path reaches, and `trial` the draws that give them a link all the same.
    """

    ensemble: Ensemble
    best: GraphSet
    drawn: GraphSet
    groups: list[slice]
    doubted: np.ndarray
    trial: slice

    @property
    def means(self) -> Ensemble:
        return self.ensemble.take(slice(len(self.best)))

    @property
    def draws(self) -> Ensemble:
        return self.ensemble.take(slice(len(self.best), None))

    def interval(self, draws: np.ndarray, bounds: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
        """From [..., draw]."""
        low, high = np.stack([np.quantile(draws[..., group], bounds, axis=-1) for group in self.groups], axis=1)
        return low.min(axis=0), high.max(axis=0)


def scenarios(
    study: Study, causes: list[int], wanted: list[int], seed: int, tries_links: bool = False, draws: int = _DRAWS
) -> Scenarios:
    """For the variables between `causes` and `wanted`. `tries_links` tries a link where the first cause has no path."""
    known, best, drawn = study.graphs, study.best_graphs(causes), study.drawn_graphs(seed)
    extra, doubted = [best] * (len(best) > 1), np.zeros(study.series.count, bool)
    if tries_links and not study.is_var:
        doubted[wanted] = np.isinf(best.delays(causes).min(axis=0))[wanted]
        extra += [known.with_links(causes[0], np.flatnonzero(doubted))] if doubted.any() else []
    each = len(drawn) // 2
    graphs = GraphSet.joined([drawn, *(GraphSet(own.pairs, own.links.repeat(each, axis=0)) for own in extra)])
    between = _between(best.union() | (known.drives >= _LIKELY_ENOUGH), graphs.union(), causes, wanted)
    repeats = max(min(draws, max(_DRAWS_TIMES_VARIABLES // int(between.sum()), _FEWEST_DRAWS)) // len(drawn), 1)
    ensemble = study.fitted(best, graphs, repeats, seed, np.flatnonzero(between).tolist())
    groups = [slice(*ends) for ends in pairwise([0, *(repeats * np.arange(len(drawn), len(graphs) + 1, each))])]
    trial = groups.pop() if doubted.any() else slice(0)
    return Scenarios(ensemble, best, drawn, groups, doubted, trial)


def _between(firm: np.ndarray, doubtful: np.ndarray, causes: list[int], wanted: list[int]) -> np.ndarray:
    """bool [variable]: the causes, and those on a path from them to `wanted` with no more than one `doubtful` link."""

    def reached(links: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.isfinite(distances(links, np.flatnonzero(starts).tolist())) if starts.any() else starts

    is_cause, is_wanted = (np.isin(np.arange(len(firm)), ends) for ends in (causes, wanted))
    below, above = reached(firm, is_cause), reached(firm.T, is_wanted)
    bridges = doubtful & np.outer(below, above)
    before, after = reached(firm.T, bridges.any(axis=1)), reached(firm, bridges.any(axis=0))
    return np.asarray(is_cause | (below & (above | before)) | (above & after))
