"""The candidates that the report shows at a looser level of evidence."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tscausalnn.core.fit import Fit, Kind
from tscausalnn.core.pairs import nonzero_cells
from tscausalnn.graph.tables import candidate_table, offered_links

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

_LOOSEST_Q, _LEAST_PROBABILITY = 0.5, 0.1


def near_misses(graph: "CausalGraph") -> pd.DataFrame:
    """The candidates that came close, best first, numbered on from the edges."""
    fit = graph.fit
    free = offered_links(graph.panel, graph.settings, graph.max_lag) & (fit.kinds == Kind.NONE)
    free[np.diag_indices(len(free))] = False
    # A same-step pair that is linked the other way is no miss.
    free[:, :, 0] &= fit.kinds[:, :, 0].T == Kind.NONE
    if fit.probabilities is None:
        close = _by_q_value(fit, free, graph.settings.get("fdr", 0))
    else:
        close = _by_probability(fit, fit.probabilities, free)
    table = candidate_table(graph.panel, fit, graph.stability, close)
    table = table[table.kind == "none"].sort_values(["probability", "q_value"], ascending=[False, True])
    table = table.assign(delay=[graph.panel.lag_label(lag) for lag in table.lag]).drop(columns="score")
    return table.set_axis(len(graph.edges) + np.arange(len(table)))


def _by_q_value(fit: Fit, free: np.ndarray, fdr: float) -> np.ndarray:
    if fit.q_values is None:
        return np.zeros_like(free)
    q = np.asarray(fit.q_values)
    close = free & (q <= _LOOSEST_Q) & (q > fdr)
    # A test does not say which way a same-step link runs, so its pair is listed once.
    close[:, :, 0] &= ~np.tril(close[:, :, 0].T)
    return close


def _by_probability(fit: Fit, probabilities: np.ndarray, free: np.ndarray) -> np.ndarray:
    """A probability speaks of a pair, so each that no link covers is listed once, at its best lag."""
    cause, effect = nonzero_cells(probabilities >= _LEAST_PROBABILITY)
    kinds, close = fit.kinds[cause, effect], np.zeros_like(free)
    is_linked = np.isin(kinds, [Kind.DIRECTED, Kind.MUTUAL, Kind.UNDIRECTED]) | (
        fit.kinds[effect, cause] == Kind.UNDIRECTED
    )
    scores = np.where(free[cause, effect], np.nan_to_num(fit.scores[cause, effect], nan=-1e300), -np.inf)
    best = cause, effect, scores.argmax(axis=1)
    close[best] = free[best] & ~is_linked.any(axis=1)
    return close
