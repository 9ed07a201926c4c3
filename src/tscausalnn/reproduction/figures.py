"""Figures 4 to 10: the true graphs, and those found with the first seed, whose simulated data are the paper's."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tscausalnn.core.fit import Fit, Kind
from tscausalnn.datasets import Dataset
from tscausalnn.graph.finding import lags_text
from tscausalnn.graph.result import CausalGraph
from tscausalnn.input import read_panel
from tscausalnn.methods import DEFAULT_METHOD
from tscausalnn.reproduction.fits import Found
from tscausalnn.reproduction.paper_tables import TITLES
from tscausalnn.reproduction.plan import ENTRIES, Cell
from tscausalnn.utils.files import atomic_write
from tscausalnn.views.canvas import paint, size_of
from tscausalnn.views.chords import Chord
from tscausalnn.views.ring import ring_scene
from tscausalnn.views.scene import SLATE

_PANELS_ACROSS = 3
_SIGNS = {"+": 1, "-": -1, "mixed": 0}
_SIMULATED = ("dynotears", "tscausalnn", DEFAULT_METHOD)
_ALL = ("pcmci", "pcmci+", "notears-mlp", "nts-notears", "dag-gnn", *_SIMULATED)


@dataclass(frozen=True)
class _Layout:
    """For each data set, its true graph and then each entry's. `kind` is one of `CausalGraph.plot`, or "errors"."""

    datasets: tuple[str, ...]
    entries: tuple[str, ...] = ()
    kind: str = "errors"
    panel_inches: tuple[float, float] = (4.0, 3.8)


_FIGURES = {
    4: _Layout(("dataset-1", "tke")),
    5: _Layout(("dataset-1",), _SIMULATED, "summary"),
    6: _Layout(("dataset-1",), _SIMULATED, "matrix", (3.6, 6.5)),
    7: _Layout(("tke",), ("pcmci+", "notears-mlp", "tscausalnn", DEFAULT_METHOD)),
    8: _Layout(("tke",), _ALL),
    9: _Layout(("tke",), _ALL, "matrix", (3.6, 5.5)),
    10: _Layout(("arctic",), _ALL, panel_inches=(5.5, 5.5)),
}


def draw_figures(folder: Path, fits: Mapping[Cell, Found], datasets: Mapping[str, Dataset]) -> dict[int, Path]:
    """Write each figure for which there is something to draw, and return the files by the figure's number."""
    edges = {(cell.dataset, cell.entry): found.edges for cell, found in fits.items() if cell.seed == 0}
    paths = {}
    for number, layout in _FIGURES.items():
        path = folder / f"figure-{number}.png"
        panels = [
            (name, entry)
            for name in layout.datasets
            for entry in (None, *layout.entries)
            if name in datasets and (entry is None or (name, entry) in edges)
        ]
        if not panels or (layout.entries and len(panels) == 1):
            # An earlier run's figure would not match this run's tables.
            path.unlink(missing_ok=True)
            continue
        figure, axes = _grid(len(panels), layout.panel_inches)
        for ax, (name, entry) in zip(axes, panels, strict=True):
            if entry is None:
                _draw_truth(ax, datasets[name], layout.kind)
            else:
                _draw_found(ax, edges[name, entry], datasets[name], layout.kind)
            title = ENTRIES[entry].label if entry else f"{TITLES[name]}: true graph"
            ax.set_anchor("N")
            ax.set_title(title, fontsize=11)
        with atomic_write(path) as draft:
            figure.savefig(draft, dpi=130)
        paths[number] = path
    return paths


def _grid(count: int, inches: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    across = count if count <= _PANELS_ACROSS + 1 else _PANELS_ACROSS
    down = ceil(count / across)
    figure = Figure((across * inches[0], down * inches[1]))
    top = 1 - 0.4 / (down * inches[1])
    grid = figure.add_gridspec(down, across, left=0.01, right=0.99, bottom=0.01, top=top, wspace=0.05, hspace=0.12)
    return figure, [figure.add_subplot(grid[place]) for place in range(count)]


def _draw_truth(ax: Axes, dataset: Dataset, kind: str) -> None:
    truth, has_lags = dataset.truth, dataset.truth.lag.notna().all()
    if kind == "matrix" and has_lags:
        _draw_found(ax, truth.assign(kind="directed", strength=1.0, sign="mixed"), dataset, kind)
        # The legend would explain a strength and a sign that the truth does not have.
        ax.legend(handles=[]).remove()
        return
    chords = [
        Chord(cause, effect, lags_text(links.lag) if has_lags else "", SLATE, 1.2, "directed")
        for (cause, effect), links in truth.groupby(["cause", "effect"])
    ]
    paint(ring_scene(list(dataset.data), chords, untangle=False, room=size_of(ax).real), ax)


def _draw_found(ax: Axes, edges: pd.DataFrame, dataset: Dataset, kind: str) -> None:
    graph = _graph(edges, dataset)
    # Naming the variables keeps each in the same place in every panel.
    if kind == "errors":
        graph.plot_truth(dataset.truth, variables=graph.names, self_links=True, ax=ax)
    else:
        graph.plot(kind, variables=graph.names, self_links=True, ax=ax)


def _graph(edges: pd.DataFrame, dataset: Dataset) -> CausalGraph:
    """Enough of a graph to be drawn."""
    panel = read_panel(dataset.data)
    shape = len(panel.names), len(panel.names), dataset.max_lag + 1
    kinds, strengths, signs = np.zeros(shape, np.int8), np.zeros(shape), np.zeros(shape, np.int8)
    for link in edges.itertuples():
        a, b = panel.names.index(link.cause), panel.names.index(link.effect)
        at = ([a, b], [b, a], 0) if link.kind != "directed" and link.lag == 0 else ([a], [b], link.lag)
        kinds[at], strengths[at], signs[at] = Kind[link.kind.upper()], link.strength, _SIGNS[link.sign]
    return CausalGraph(panel, Fit(kinds, strengths, signs, strengths), {}, [])
