"""The matplotlib plots. Each draws on `ax`, or on a new pyplot figure of a fitting size, and returns the axes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from tscausalnn.core.fit import Kind
from tscausalnn.effects.shapes import LinkShape
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import quoted, suggest
from tscausalnn.views.canvas import axes_or_new, literal, overlay, paint, places_on, size_of
from tscausalnn.views.curves import has_spread, is_level, season_of, strength_by_row, thinned
from tscausalnn.views.grids import matrix_scene, unrolled_scene
from tscausalnn.views.labels import fitted_name, quantity
from tscausalnn.views.scene import BLUE, COLUMN, GREY, VERMILION, Scene
from tscausalnn.views.selection import KIND_WORDS, Wishes
from tscausalnn.views.summary import summary_scene, truth_scene

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

_MOST_POINTS = 4000
_KINDS: dict[str, Callable[["CausalGraph", Wishes], Scene]] = {
    "summary": summary_scene,
    "unrolled": unrolled_scene,
    "matrix": matrix_scene,
}


def plot_graph(graph: "CausalGraph", kind: str, ax: Axes | None, **wishes: Any) -> Axes:
    """See `CausalGraph.plot`."""
    if not isinstance(kind, str) or kind not in _KINDS:
        raise InputError(f"There is no kind of plot {quoted(kind)}. {suggest(kind, _KINDS)}")
    if kind != "summary" and (wishes["layout"] != "auto" or wishes["positions"] is not None):
        raise InputError(f"layout and positions are for the summary graph. Order the rows of {kind!r} with variables.")
    return _draw(partial(_KINDS[kind], graph), Wishes(**wishes), ax)


def save_summary(graph: "CausalGraph", path: Path) -> None:
    """Write the summary graph as a picture, without pyplot."""
    figure: Any = paint(summary_scene(graph, Wishes()), None, for_file=True).figure
    figure.savefig(path)


def plot_truth(graph: "CausalGraph", truth: Any, ax: Axes | None, **wishes: Any) -> Axes:
    """Correct, false and missed links."""
    return _draw(partial(truth_scene, graph, truth), Wishes(**wishes), ax)


def _draw(make: Callable[[Wishes], Scene], wishes: Wishes, ax: Axes | None) -> Axes:
    if isinstance(ax, Axes):
        is_map = wishes.positions is not None and ax.has_data()
        wishes = replace(
            wishes, width=max(size_of(ax).real, COLUMN), to_page=partial(places_on, ax) if is_map else None
        )
    scene = make(wishes)
    scene = scene if wishes.legend else replace(scene, keys=[])
    return overlay(scene, ax) if ax and wishes.to_page else paint(scene, ax)


def plot_response(
    graph: "CausalGraph", cause: str, effect: str, lag: int | None, level: float, legend: bool, ax: Axes | None
) -> Axes:
    """How far the effect moves as the cause leaves its median, in the data's units."""
    shape = LinkShape(graph.equations, cause, effect, lag, either_way=True)
    curve = shape.response(level)
    ax = axes_or_new(ax, COLUMN + 225j)
    ax.plot(curve.value, curve.response, color=BLUE, linewidth=1.8, label="mean response", zorder=3)
    shade(ax, curve.value, curve.low, curve.high, level)
    if has_spread(curve):
        style: dict[str, Any] = {"color": VERMILION, "linewidth": 1, "linestyle": (0, (3, 1.6))}
        ax.plot(curve.value, curve.least, label="10th and 90th percentile\nover time and other causes", **style)
        ax.plot(curve.value, curve.most, **style)
    cause, effect = (quantity(graph.panel, name) for name in shape.names)
    when = f"{graph.panel.lag_label(shape.lag)} earlier" if shape.lag else "same step"
    when += "" if shape.kind == Kind.DIRECTED else f", {KIND_WORDS[shape.kind.name.lower()]}"
    return finish(ax, f"{fitted_name(cause, 40, 2)}\n({when})", fitted_name(f"Change in {effect}", 34, 3), legend)


def plot_strength(
    graph: "CausalGraph",
    cause: str,
    effect: str,
    lag: int | None,
    level: float,
    by_season: bool,
    legend: bool,
    ax: Axes | None,
) -> Axes:
    """A link's signed strength over time, or over its cycle; level for a link that does not vary."""
    shape = LinkShape(graph.equations, cause, effect, lag, either_way=True)
    table = strength_by_row(shape, level)
    season = season_of(shape, table) if by_season else None
    ax = axes_or_new(ax, COLUMN + 200j)
    if season:
        across, time, (strength, low, high) = season.axis, season.table.index.to_numpy(), season.table.to_numpy().T
        ax.set_xticks(*zip(*season.ticks, strict=True))
    else:
        across, table = "Step" if graph.panel.times is None else "Time", thinned(table, _MOST_POINTS)
        # A point of NaN between runs breaks the line.
        breaks = np.flatnonzero(np.diff(table.run)) + 1
        time = np.insert(table.time.to_numpy(), breaks, table.time.to_numpy()[breaks])
        strength, low, high = np.insert(table[["strength", "low", "high"]].to_numpy(), breaks, np.nan, axis=0).T
    ax.plot(time, strength, ".-" if season else "-", color=BLUE, linewidth=1.3, label="size", zorder=3, clip_on=False)
    shade(ax, time, low, high, level)
    if time.dtype.kind == "M":
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
    cause, effect = (fitted_name(name, 40) for name in shape.names)
    gap = "\n" if len(cause + effect) > 26 else " "
    # In words, since an arrow between two names that read right to left would point the wrong way.
    pair = f"From {cause}{gap}to {effect}" if shape.kind == Kind.DIRECTED else f"Between {cause}{gap}and {effect}"
    varies = graph.fit.varying is not None and graph.fit.varying[*map(graph.names.index, shape.names), shape.lag]
    remark = "\nIts shape varies, but hardly its size" if varies and is_level(table) else ""
    title, keywords = literal(f"{pair}, lag {shape.lag}{remark}")
    ax.set_title(title, fontsize=9, **keywords)
    # Room above the curve for the legend.
    bottom, top = min(np.nanmin(low), 0), max(np.nanmax(high), 0)
    ax.set_ylim(bottom - 0.05 * (top - bottom), top + 0.2 * (top - bottom))
    return finish(
        ax, across, "Size of the link\n(standard deviations of the effect)", legend, loc="upper right", ncols=2
    )


def shade(ax: Axes, x: Any, low: Any, high: Any, level: float, word: str = "confidence") -> None:
    """Draw an interval."""
    ax.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0, label=f"{100 * level:g}% {word}")


def finish(ax: Axes, across: str, up: str, legend: bool, has_zero: bool = True, **placing: Any) -> Axes:
    """Name the axes, and give them the look that all curves have."""
    if has_zero:
        ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    for name_axis, name in ((ax.set_xlabel, across), (ax.set_ylabel, up)):
        text, keywords = literal(name)
        name_axis(text, fontsize=8.5, **keywords)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=7.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(8)
    ax.margins(x=0)
    if legend:
        ax.legend(fontsize=7.5, edgecolor="none", framealpha=0.8, **placing)
    return ax
