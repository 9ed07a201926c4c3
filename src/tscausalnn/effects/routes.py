"""The routes by which a change reaches a variable, and the part that each carries.

With A(z) the links' mean slopes as polynomials in the lag, and G = (I - A)⁻¹, the route through the variables P carries

    det G[P, P] · Π A[i, j] over its links

(Mason 1956). The determinant holds own past and feedback, so that the routes add up to G[cause, effect] exactly.
"""

__lazy_modules__ = ["networkx"]

from itertools import islice, pairwise

import networkx as nx
import numpy as np
import pandas as pd

from tscausalnn.effects.graph_sets import distances
from tscausalnn.effects.impacts import Change
from tscausalnn.effects.scenarios import check_level, scenarios
from tscausalnn.effects.study import Ensemble, Study
from tscausalnn.model.columns import factor_slopes
from tscausalnn.stats.periods import thin
from tscausalnn.utils.errors import InputError, whole_number

_MOST_STEPS, _MOST_ROUTES, _MOST_ROWS = 1000, 30, 1000
_ALIASING = 1e-9  # what is left of a response after one turn of the transform
_CELLS_AT_A_TIME = 1e6
_NUDGE = 0.05  # in standard deviations
_COLUMNS = ["path", "lag", "effect", "low", "high", "share", "probability"]


def route_table(
    study: Study, cause: str, effect: str, change: float, steps: int, level: float, seed: int
) -> pd.DataFrame:
    """See `CausalGraph.paths`."""
    bounds, steps = check_level(level), whole_number(steps, "steps", 0, _MOST_STEPS)
    first, last = study.equations.variable(cause), study.equations.variable(effect)
    Change(change).check(study, first)
    if first == last:
        raise InputError(f"A path leads from one variable to another. For what {cause!r} does to itself, use effect.")
    found, series = scenarios(study, [first], [last], seed), study.series
    graph = study.graphs.found if study.is_var else found.best.pairs.matrix(found.best.merged().links[0])
    # A vector autoregression has every link, and those that it did not keep go into the remainder.
    links = found.best.union()
    between = np.flatnonzero(np.isfinite(distances(links, [first]) + distances(links.T, [last])))
    if not len(between):
        return pd.DataFrame(columns=_COLUMNS)
    means, draws = (_slopes(ensemble, between) for ensemble in (found.means, found.draws))
    start, end = between.searchsorted([first, last])
    graph = graph[np.ix_(between, between)]
    shortest = np.where(graph.any(axis=2), graph.argmax(axis=2), np.inf)
    routes = _strongest_routes(np.abs(means).sum(axis=1).mean(axis=0) * np.isfinite(shortest), start, end)
    routes = [route for route in routes if shortest[route[:-1], route[1:]].sum() <= steps]
    if not routes:
        return pd.DataFrame(columns=_COLUMNS)

    rows = thin(study.rows, _MOST_ROWS)
    rise = [series.scales[at].difference(series.standard[at, rows], np.array(1e-3)) for at in (first, last)]
    means, draws = (change * np.mean(rise[1] / rise[0]) * _carried(own, routes, steps) for own in (means, draws))
    (low, high), mean = found.interval(draws, bounds), means.mean(axis=1)
    chances = [found.drawn.share_with(between[route]) for route in routes]
    table = pd.DataFrame(
        {
            "path": [" -> ".join(study.equations.names[at] for at in between[route]) for route in routes]
            + ["other routes"],
            "lag": pd.array([int(shortest[route[:-1], route[1:]].sum()) for route in routes] + [None], dtype="Int64"),
            "effect": mean,
            "low": np.minimum(low, means.min(axis=1)),
            "high": np.maximum(high, means.max(axis=1)),
            "share": mean / (mean.sum() or np.nan),
            "probability": np.nan if study.equations.fit.probabilities is None else [*chances, np.nan],
        }
    )
    order = np.argsort(-np.abs(mean[:-1]), kind="stable").tolist()
    has_rest = abs(mean[-1]) > 1e-6 * np.abs(mean).max()
    return table.iloc[order + [-1] * int(has_rest)].reset_index(drop=True)


def _slopes(ensemble: Ensemble, between: np.ndarray) -> np.ndarray:
    """float32 [draw, lag, cause, effect] among some variables, in standard units and averaged over the rows."""
    series, rows, depth = ensemble.series, thin(ensemble.rows, _MOST_ROWS), ensemble.depth
    panel, window = series.equations.panel, rows + np.arange(-depth, 1)[:, None]
    numbers = np.unique(np.concatenate([[0], *(ensemble.equations[at].columns[:, ::2].ravel() for at in between)]))
    values, above, below = (
        series.expand(numbers, series.standard[:, window] + nudge, panel.step[window], panel.run[window])
        for nudge in (0, _NUDGE, -_NUDGE)
    )
    rates = (above - below) / (2 * _NUDGE)
    result = np.zeros((depth + 1, len(between), len(between), ensemble.count), np.float32)
    for place, variable in enumerate(between):
        own = ensemble.equations[variable]
        columns, causes = own.columns.copy(), series.variable_of(own.columns[:, ::2])
        columns[:, ::2] = numbers.searchsorted(columns[:, ::2])
        slopes, reads = (
            factor_slopes(values, rates, columns, np.array([depth])).mean(axis=(2, 3)),
            np.isin(causes, between),
        )
        at = columns[:, 1::2][reads], between.searchsorted(causes[reads])
        np.add.at(result[:, :, place], at, (slopes[..., None] * own.coefficients[:, None])[reads])
    return result.transpose(3, 0, 1, 2)


def _strongest_routes(sizes: np.ndarray, start: int, end: int) -> list[list[int]]:
    """By the product of their links' `sizes` [cause, effect]."""
    graph = nx.DiGraph()
    graph.add_nodes_from([start, end])
    graph.add_weighted_edges_from((a, b, np.log1p(1 / sizes[a, b])) for a, b in np.argwhere(sizes).tolist())
    if not nx.has_path(graph, start, end):
        return []
    return list(islice(nx.shortest_simple_paths(graph, start, end, "weight"), _MOST_ROUTES))


def _carried(slopes: np.ndarray, routes: list[list[int]], steps: int) -> np.ndarray:
    """[route, draw] the response summed to `steps`, and last what the routes leave of the whole.

    A term of a power series is a mean over a circle (Cauchy), and one inside the unit circle lets unit roots pass.
    """
    points, count = 4 * (steps + 1), slopes.shape[2]
    z = _ALIASING ** (1 / points) * np.exp(2j * np.pi * (np.arange(points // 2) + 0.5) / points)
    weights, powers = 2 / points * z**-steps / (1 - z), z[:, None] ** np.arange(slopes.shape[1])
    result = np.empty((len(routes) + 1, len(slopes)))
    together = max(int(_CELLS_AT_A_TIME / (len(z) * count**2)), 1)
    for part in (slice(at, at + together) for at in range(0, len(slopes), together)):
        links = (powers @ slopes[part].reshape(-1, slopes.shape[1], count**2)).reshape(-1, len(z), count, count)
        whole = np.linalg.inv(np.eye(count) - links)
        for row, route in zip(result, routes, strict=False):
            along = np.prod([links[..., a, b] for a, b in pairwise(route)], axis=0)
            row[part] = (along * np.linalg.det(whole[..., np.array(route)[:, None], route]) @ weights).real
        result[-1, part] = (whole[..., routes[0][0], routes[0][-1]] @ weights).real - result[:-1, part].sum(axis=0)
    return result
