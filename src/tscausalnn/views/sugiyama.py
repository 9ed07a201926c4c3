"""Sugiyama's layered layout: break the cycles, rank the nodes, order each layer, and set the distances.

The ranking is the linear programme of Gansner, Koutsofios, North and Vo (1993). Nodes are numbers. A link that spans
several layers passes through a slim node of its own in each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression, linprog

_STARTS, _SWEEPS, _RELAXATIONS = 6, 6, 40
_PASSAGE = 8.0
# Of a layer's room. The rest is for the links that pass through it.
_FOR_NODES = 0.9


@dataclass(frozen=True)
class Layering:
    """Where the nodes lie.

    Attributes:
        layer, x: [node], the given nodes and then those through which links pass.
        chains: For each link, its nodes from the top down.
        crossings: How many pairs of lines cross.
    """

    layer: np.ndarray
    x: np.ndarray
    chains: list[list[int]]
    crossings: int


def downward(count: int, links: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each link as (upper, lower). One that would close a cycle with those listed before it is turned round."""
    dag, result = nx.empty_graph(count, nx.DiGraph), []
    for a, b in links:
        result.append((b, a) if nx.has_path(dag, b, a) else (a, b))
        dag.add_edge(*result[-1])
    return result


def layering(widths: np.ndarray, links: Sequence[tuple[int, int]], room: float) -> Layering:
    """Lay out nodes of these `widths` and their `downward` links, in layers of about the width `room`."""
    layer, chains = _ranks(widths, links, _FOR_NODES * room), []
    for upper, lower in links:
        passed = range(layer[upper] + 1, layer[lower])
        chains.append([upper, *range(len(layer), len(layer) + len(passed)), lower])
        layer.extend(passed)
    levels = np.array(layer)
    steps = np.zeros((len(layer), len(layer)))  # [upper, lower], the number of lines between neighbouring layers
    for chain in chains:
        for step in pairwise(chain):
            steps[step] += 1
    rows, crossings = _ordered([np.flatnonzero(levels == level) for level in range(levels.max() + 1)], steps)
    # Pulling harder on the passages keeps long links straight.
    pull = np.pad(np.ones(len(widths)), (0, len(layer) - len(widths)), constant_values=2)
    widths = np.pad(widths, (0, len(layer) - len(widths)), constant_values=_PASSAGE)
    return Layering(levels, _spaced(rows, widths, (steps + steps.T) * np.outer(pull, pull), room), chains, crossings)


def _ranks(widths: np.ndarray, links: Sequence[tuple[int, int]], room: float) -> list[int]:
    """Layers in which the links are shortest in sum. A node that finds its layer full moves down."""
    count, dag = len(widths), nx.DiGraph(links)
    spans = np.zeros((len(links), count))
    for span, (upper, lower) in zip(spans, links, strict=True):
        span[[upper, lower]] = -1, 1
    # The small price of depth lifts each separate part to the top. The matrix is totally unimodular, so the answer is
    # whole.
    best = linprog(spans.sum(axis=0) + 1 / (2 * count), -spans, -np.ones(len(links))).x.round().astype(int)
    layer, used = [0] * count, np.zeros(2 * count + 1)
    # Part by part, so that each stays together; those with no link go underneath.
    parts = sorted(nx.weakly_connected_components(dag), key=len, reverse=True)
    linked = [node for part in parts for node in sorted(part, key=lambda node: (best[node], node))]
    for node in [*linked, *(node for node in range(count) if node not in dag)]:
        if node in dag:
            level = max([best[node], *(layer[cause] + 1 for cause in dag.predecessors(node))])
        else:
            level = max(layer[other] for other in linked) + 1
        while used[level] and used[level] + widths[node] > room:
            level += 1
        layer[node] = int(level)
        used[level] += widths[node]
    return layer


def _ordered(given: list[np.ndarray], steps: np.ndarray) -> tuple[list[np.ndarray], int]:
    """The order of each layer with the fewest crossings that sweeps find, from a few fixed starts."""
    rng, best, fewest = np.random.default_rng(0), given, _crossings(given, steps)
    for start in range(_STARTS):
        rows = [rng.permutation(row) if start else row for row in given]
        for sweep in range(_SWEEPS):
            if not fewest:
                return best, 0
            # Down the layers, and then up.
            way, lines = (-1, steps.T) if sweep % 2 else (1, steps)
            for fixed, free in pairwise(range(len(rows))[::way]):
                rows[free] = _by_barycentre(rows[free], lines[np.ix_(rows[fixed], rows[free])])
            for level in range(len(rows)):
                rows[level] = _transposed(rows, level, steps)
            if (crossings := _crossings(rows, steps)) < fewest:
                best, fewest = list(rows), crossings
    return best, fewest


def _by_barycentre(row: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """`lines` is [fixed, free]. A node with none keeps its place."""
    row, tied = row.copy(), lines.any(axis=0)
    centres = np.arange(len(lines)) @ lines[:, tied] / lines[:, tied].sum(axis=0)
    row[tied] = row[tied][centres.argsort(kind="stable")]
    return row


def _transposed(rows: list[np.ndarray], level: int, steps: np.ndarray) -> np.ndarray:
    """One layer, with neighbours swapped for as long as that uncrosses lines to the layers above and below."""
    row = rows[level]
    cost = sum(
        _pair_crossings((steps + steps.T)[np.ix_(other, row)])
        for other in rows[level - 1 : level] + rows[level + 1 : level + 2]
    )
    cost, order = np.zeros((len(row), len(row))) + cost, np.arange(len(row))
    while len(worse := np.flatnonzero((cost - cost.T)[order[:-1], order[1:]] > 0)):
        order[worse[0] : worse[0] + 2] = order[worse[0] : worse[0] + 2][::-1]
    return row[order]


def _pair_crossings(lines: np.ndarray) -> np.ndarray:
    """[left, right]: the crossings among two free nodes' lines, for `lines` [fixed, free]."""
    return lines.T @ (lines.cumsum(axis=0) - lines)


def _crossings(rows: list[np.ndarray], steps: np.ndarray) -> int:
    return int(sum(np.triu(_pair_crossings(steps[np.ix_(*pair)]), 1).sum() for pair in pairwise(rows)))


def _spaced(rows: list[np.ndarray], widths: np.ndarray, pull: np.ndarray, room: float) -> np.ndarray:
    """Least squares of the lines' slant, a layer at a time. With the order fixed, that is an isotonic regression."""
    x, room = np.zeros(len(widths)), max(room, *(widths[row].sum() for row in rows))
    # A faint pull to the middle holds the nodes that have no link.
    weights = pull.sum(axis=1) + 0.01
    for sweep in range(_RELAXATIONS):
        for row in rows[:: -1 if sweep % 2 else 1]:
            packed, slack = widths[row].cumsum() - widths[row] / 2 - room / 2, room - widths[row].sum()
            shift = isotonic_regression(pull[row] @ x / weights[row] - packed, weights=weights[row]).x
            x[row] = packed + shift.clip(0, slack)
    return x
