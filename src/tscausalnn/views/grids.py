"""The diagrams that keep lags apart: the time-unrolled graph and the lag-by-variable matrix."""

from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tscausalnn.graph.tables import turned
from tscausalnn.views.chords import is_crowded
from tscausalnn.views.labels import VARIES, fitted_names, lag_unit, text_width
from tscausalnn.views.ring import untangled
from tscausalnn.views.scene import (
    GREY,
    INK,
    NAME,
    RULE,
    SLATE,
    SMALL,
    STRIPE,
    WHITE,
    Key,
    Label,
    Patch,
    Scene,
    Stroke,
    bezier,
    curve,
    line_key,
    mark_key,
)
from tscausalnn.views.selection import Wishes, colour_of, edges_to_draw, link_keys, opacity_of, select, width_scale

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

_MOST_COLUMNS = 8
_BENDS = np.array([0, 0.4, -0.4, 0.8, -0.8, 1.2, -1.2, 1.7, -1.7])
_MOST_ECHOES = 32
_SHAPES = {"directed": "square", "mutual": "bow tie", "undirected": "circle", "confounded": "diamond"}


def unrolled_scene(graph: "CausalGraph", wishes: Wishes) -> Scene:
    """A row for each variable and a column for each step, with the links into the present."""
    chosen = select(graph.names, edges_to_draw(graph.edges, wishes.self_links is not False), wishes.variables)
    names, links, crowded = chosen.names, chosen.links, is_crowded(chosen.names)
    longest = int(max([min(graph.max_lag, 1), *links.lag]))
    lags = list(range(longest + 1)) if longest < _MOST_COLUMNS else sorted({0, *links.lag})
    # The same links into earlier steps show that the pattern repeats, but would bury a full graph.
    has_echoes = longest < _MOST_COLUMNS and (longest - links.lag).sum() <= _MOST_ECHOES
    if not (has_echoes or chosen.is_ordered):
        names = untangled(names, zip(links.cause, links.effect, strict=True), lambda seats: seats.astype(float))
    pitch, dot = (13.0, 2.6) if crowded else (32.0, 4.5)
    texts = fitted_names(names, 48) if crowded else fitted_names(names, 21, 3)
    gaps = np.full(len(lags) - 1, np.clip(330 / len(lags), 32, 80))
    if not has_echoes:
        # All links converge on the present, so the last step gets the most room.
        gaps[:1] = np.maximum(gaps[:1], 0.32 * pitch * len(names))
    # Same-step links arch to the right. They and the steps give way, up to a point, to keep within the room.
    arch = 0.26 if (links.lag == 0).sum() > len(names) else 0.05
    now = links[links.lag == 0]
    span = pitch * max([0, *(abs(names.index(a) - names.index(b)) for a, b in zip(now.cause, now.effect, strict=True))])
    free = wishes.room - max(text_width(text, NAME) for text in texts) - 29
    squeeze = np.clip(free / (gaps.sum() + _depth(span, pitch, arch) / 2), 0.7 if crowded else 0.3, 1)
    gaps = np.maximum(squeeze * gaps, 22)
    x = dict(zip(lags, -np.append(0, gaps.cumsum()), strict=True))
    y = {name: 1j * pitch * row for row, name in enumerate(names)}
    width = width_scale(links, 1.8 if crowded else 2.4)

    scene = Scene(caption=chosen.caption, keys=link_keys(links, width))
    sources = set(zip(links.cause, links.lag, strict=True))
    for name, lag in product(names, lags):
        if has_echoes or not lag or (name, lag) in sources:
            scene.patches.append(Patch(x[lag] + y[name], dot, WHITE, outline=INK))
    nodes = np.array([node.at for node in scene.patches])
    for link in links.sort_values("strength", ascending=False, kind="stable").itertuples():
        start, end = x[link.lag] + y[link.cause], y[link.effect]
        if link.lag:
            path = _dodging(start, end, nodes, dot, pitch)
        else:
            # Those that go up are a little flatter than those that go down, so that their heads stay apart.
            depth = squeeze * _depth(abs(end - start), pitch, arch) * (1 if end.imag > start.imag else 0.85)
            path = curve(start, (start + end) / 2 + depth, end, dot + 2)
        label = Label(path[2 * len(path) // 5], VARIES, colour=colour_of(link)) if link.varying is True else None
        stroke = Stroke(path, colour_of(link), width(link.strength), link.kind, label, opacity_of(link))
        scene.strokes.append(stroke)
        for back in range(1, longest - link.lag + 1 if has_echoes else 0):
            scene.strokes.insert(0, replace(stroke, path=path + x[back], label=None, opacity=0.16 * stroke.opacity))

    if len(scene.strokes) > len(links):
        scene.keys.append(line_key("the same, earlier", RULE))

    left, right = x[longest] - 12, max([12, *(stroke.path.real.max() + 6 for stroke in scene.strokes)])
    half = complex(right - left, pitch) / 2
    scene.backdrop = [Patch(left + half.real + y[name], half, STRIPE, "square") for name in names[::2]]
    scene.backdrop += [Patch(x[lag] + y[name], 1.2, RULE) for name, lag in product(names, lags)]
    scene.labels = [Label(left - 5 + y[n], text, NAME, 1) for n, text in zip(names, texts, strict=True)]
    top = 1j * (min([-pitch / 2, *(stroke.path.imag.min() for stroke in scene.strokes)]) - 8)
    scene.labels += [Label(x[lag] + top, f"t−{lag}" if lag else "t", 8) for lag in lags]
    scene.labels.append(Label(x[longest] / 2 + top - 14j, f"Time in {lag_unit(graph.panel)}", NAME, colour=SLATE))
    if longest >= len(lags):
        scene.caption.append("Steps from which no link starts are left out")
    return scene


def _depth(span: float, pitch: float, growth: float) -> float:
    """How far a same-step link's control point lies out. The farther it goes the flatter it leaves, so arches nest."""
    return 8 + span * min(0.4 + growth * span / pitch, 0.8 + 3.5 * growth)


def _dodging(start: complex, end: complex, nodes: np.ndarray, dot: float, pitch: float) -> np.ndarray:
    """A lagged link, bent as little as it takes to miss the nodes on its way."""
    between = nodes[(nodes.real > start.real) & (nodes.real < end.real)]
    bends = -1j * (end - start) / abs(end - start) * pitch * _BENDS
    controls = (start + end) / 2 + bends
    paths = bezier(start, controls[:, None], end, 100)
    clearance = np.abs(paths[..., None] - between).min(axis=(1, 2), initial=dot + min(0.2 * pitch, 4))
    return curve(start, controls[clearance.argmax()], end, dot + 2)


def matrix_scene(graph: "CausalGraph", wishes: Wishes) -> Scene:
    """A row for each cause and lag that has a link, and a column for each effect. A mark's side is its strength."""
    chosen = select(graph.names, edges_to_draw(graph.edges, wishes.self_links is not False), wishes.variables)
    names, links, crowded = chosen.names, chosen.links, is_crowded(chosen.names)
    size = SMALL if crowded else NAME
    lag_column = size * (1.2 + 0.6 * len(str(graph.max_lag)))
    texts = dict(zip(names, fitted_names(names, 48), strict=True))
    row_texts = texts if crowded else dict(zip(names, fitted_names(names, 21, 3), strict=True))
    free = wishes.room - lag_column - 6 - max(text_width(text, size) for text in ["Cause", *row_texts.values()])
    cell = 9.0 if crowded else float(np.clip(free / len(names), 11, 19))
    x = {name: cell * (column + 0.5) for column, name in enumerate(names)}
    across = cell * len(names)
    side = width_scale(links, min(0.95 * cell, 13.5))

    def mark(at: complex, colour: str, kind: str, side: float, opacity: float) -> Patch:
        return Patch(at, side / 2, colour, _SHAPES[kind], opacity=opacity)

    def key(text: str, colour: str, kind: str, side: float, opacity: float = 1.0) -> Key:
        return mark_key(text, mark(0j, colour, kind, side, opacity))

    scene = Scene(caption=chosen.caption, keys=link_keys(links, side, key))
    # A same-step link with no one way belongs to both of its variables.
    mirrored = turned(links[(links.kind != "directed") & (links.lag == 0)])
    links = pd.concat([links, mirrored], ignore_index=True)
    lags_of = links.groupby("cause").lag.unique()
    y: dict[tuple[str, int | None], complex] = {}
    down = 0.0
    for number, name in enumerate(names):
        lags, label = sorted(lags_of.get(name, [None])), Label(0j, row_texts[name], size, 1)
        height = max(min(cell, 16) * len(lags), label.extent.imag + 2 * ("\n" in label.text))
        middle = 1j * (down + height / 2)
        if number % 2 == 0:
            half = complex(across + lag_column, height) / 2
            scene.backdrop.append(Patch(across - half.real + middle, half, STRIPE, "square"))
        scene.labels.append(replace(label, at=middle - lag_column - 4))
        for place, lag in enumerate(lags):
            y[name, lag] = 1j * (down + height * (place + 0.5) / len(lags))
            scene.labels.append(Label(y[name, lag] - 4, "–" if lag is None else str(lag), SMALL, 1, colour=SLATE))
        down += height
    for column in range(len(names) + 1):
        scene.backdrop.append(Patch(complex(cell * column, down / 2), complex(0.2, down / 2), RULE, "square"))
    for link in links.itertuples():
        at = x[link.effect] + y[link.cause, link.lag]
        scene.patches.append(mark(at, colour_of(link), link.kind, side(link.strength), opacity_of(link)))
        if link.varying is True:
            is_on_dark = side(link.strength) > 0.8 * size and opacity_of(link) == 1 and link.kind != "mutual"
            scene.labels.append(Label(at, VARIES, size, colour=WHITE if is_on_dark else INK))

    is_short = max(Label(0j, text, size).extent.real for text in texts.values()) < cell - 2
    for name in names:
        at = x[name] - 5j
        scene.labels.append(Label(at - 3j, texts[name], size) if is_short else Label(at, texts[name], size, 0, -90))
    top = min(label.corners.imag.min() for label in scene.labels[-len(names) :])
    scene.labels += [
        Label(complex(across / 2, top - 9), "Effect", size, colour=SLATE),
        Label(complex(-4, -8), "Lag", size, 1, colour=SLATE),
        Label(complex(-lag_column - 10, -8), "Cause", size, 1, colour=SLATE),
    ]
    if graph.panel.lag_label(1) != "1 step":
        scene.keys.append(mark_key(f"lags in {lag_unit(graph.panel)}", Label(0j, "2", 8, colour=GREY)))
    return scene
