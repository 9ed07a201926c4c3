"""A graph in other libraries' terms."""

__lazy_modules__ = ["networkx"]

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from tscausalnn.core.fit import Kind
from tscausalnn.core.panel import Panel
from tscausalnn.graph.tables import both_ways
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import check_memory

# By `Kind`. Tigramite has no mark for feedback within a step; "x-x" is its own for evidence that points both ways.
_TIGRAMITE_MARKS = np.array(["", "-->", "o-o", "<->", "x-x"])


def tigramite_results(names: Sequence[str], kinds: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """The keywords of tigramite's plots, which want lag 0 written from both ends and exactly symmetric."""
    marks, values = _TIGRAMITE_MARKS[kinds], weights.astype(float)
    same_step = kinds[:, :, 0]
    marks[:, :, 0][same_step.T == Kind.DIRECTED] = "<--"
    once = np.where(same_step == Kind.DIRECTED, values[:, :, 0], np.triu(values[:, :, 0] * (same_step != Kind.NONE)))
    values[:, :, 0] = once + once.T
    return {"graph": marks, "val_matrix": values, "var_names": list(names)}


def networkx_graph(names: Sequence[str], edges: pd.DataFrame) -> "nx.MultiDiGraph":
    """An edge for each row of `edges` and each way of a mutual link, keyed by lag, with the row as attributes."""
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(names)
    for link in both_ways(edges).dropna(axis="columns", how="all").to_dict("records"):
        graph.add_edge(link.pop("cause"), link.pop("effect"), key=link["lag"], **link)
    return graph


def dowhy_graph(names: Sequence[str], edges: pd.DataFrame, directed_only: bool) -> "nx.DiGraph":
    """One edge for each pair, with its lags as the tuple `time_lag`."""
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    for cause, effect, lag in _arrows(edges, directed_only):
        earlier = graph.get_edge_data(cause, effect, {}).get("time_lag", ())
        graph.add_edge(cause, effect, time_lag=(*earlier, lag))
    return graph


def unrolled(panel: Panel, edges: pd.DataFrame, steps: int, directed_only: bool) -> "tuple[nx.DiGraph, pd.DataFrame]":
    """The DAG over the present and `steps` steps before it, and a frame with a column for each observed node.

    Nodes are named as DoWhy names them: "x_0" is the present and "x_-2" is two steps back. The two ends of a
    confounded link share a parent that has no column, which is how DoWhy is told of an unobserved cause.
    """
    rows = panel.target_rows(steps)
    check_memory(8 * len(rows) * len(panel.names) * (steps + 1), "unroll fewer steps")
    nodes = [f"{name}_{-back}" for back in range(steps + 1) for name in panel.names]
    dag = nx.DiGraph()
    dag.add_nodes_from(nodes)
    confounded = edges.kind == "confounded"
    for cause, effect, lag in _arrows(edges[~confounded], directed_only):
        dag.add_edges_from((f"{cause}_{-back - lag}", f"{effect}_{-back}") for back in range(steps - lag + 1))
    for link in () if directed_only else edges[confounded].itertuples():
        for back in range(steps - link.lag + 1):
            ends = f"{link.cause}_{-back - link.lag}", f"{link.effect}_{-back}"
            dag.add_edges_from((f"hidden({ends[0]}, {ends[1]})", end) for end in ends)
    back_rows = rows[:, None] - np.arange(steps + 1)
    complete = ~np.isnan(panel.values).any(axis=1)[back_rows].any(axis=1)
    windows = panel.values[back_rows[complete]].reshape(-1, len(nodes))
    index = rows[complete] if panel.times is None else panel.times[rows[complete]]
    return dag, pd.DataFrame(windows, columns=nodes, index=index, copy=False)


def _arrows(edges: pd.DataFrame, directed_only: bool) -> list[tuple[str, str, int]]:
    """Dropping any other link would tell DoWhy that the pair is unrelated, so it takes the user's word."""
    directed = edges.kind == "directed"
    if not (directed_only or directed.all()):
        link = edges[~directed].iloc[0]
        raise InputError(
            f"The link between {link.cause!r} and {link.effect!r} is {link.kind}, and DoWhy takes only one-way arrows. "
            "Settle it with require or forbid, or leave such links out with directed_only=True."
        )
    return list(edges.loc[directed, ["cause", "effect", "lag"]].itertuples(index=False, name=None))
