"""The diagrams that merge lags: the summary graph, and found against true."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from tscausalnn.graph.certainty import SURE, probability_text
from tscausalnn.graph.finding import lags_text, net_sign
from tscausalnn.graph.metrics import beside_truth, read_truth
from tscausalnn.graph.tables import merged_links
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import counted, quoted, suggest
from tscausalnn.views.chords import Chord, is_crowded
from tscausalnn.views.labels import VARIES, lag_unit
from tscausalnn.views.layered import layered_scene
from tscausalnn.views.places import fitted_places, placed_scene, read_positions
from tscausalnn.views.ring import ring_scene
from tscausalnn.views.scene import (
    BLUE,
    GREY,
    SLATE,
    SMALL,
    VERMILION,
    Key,
    Label,
    Scene,
    line_key,
    mark_key,
)
from tscausalnn.views.selection import (
    Selection,
    Wishes,
    colour_of,
    edges_to_draw,
    link_keys,
    opacity_of,
    select,
    width_scale,
)

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

_LAYOUTS = ("auto", "layers", "ring")
_MOST_ALL_LABELLED = 20
# The legend's word, the colour and the width for each value of `beside_truth`'s error.
_VERDICTS = {"": ("correct", SLATE, 1.2), "false": ("false", VERMILION, 2.2), "missed": ("missed", BLUE, 1.4)}


def summary_scene(graph: "CausalGraph", wishes: Wishes, spare: pd.DataFrame | None = None) -> Scene:
    """One line for each pair and kind. `spare` holds candidates that the report shows on request."""
    chosen = select(graph.names, edges_to_draw(graph.edges, bool(wishes.self_links)), wishes.variables)
    links = chosen.links.assign(varying=chosen.links.varying.fillna(False))
    width = width_scale(links, 2.0 if is_crowded(chosen.names) or len(links) > _MOST_ALL_LABELLED else 2.6)
    groups = merged_links(links, "kind")
    has_figures = len(groups) <= _MOST_ALL_LABELLED
    chords = [_chord(group, width, has_figures) for group in groups]
    if spare is not None:
        for group in merged_links(spare[spare.cause.isin(chosen.names) & spare.effect.isin(chosen.names)], "kind"):
            style = "absent" if any(link.lag or pd.notna(link.probability) for link in group) else "absent undirected"
            text, rows = lags_text(link.lag for link in group), tuple(link.Index for link in group)
            chords.append(Chord(group[0].cause, group[0].effect, text, GREY, 0.8, style, rows, spare=True))
    scene = _arranged(graph, chosen, chords, wishes)
    net = links.assign(
        sign=pd.Series({link.Index: net_sign(group) for group in groups for link in group}, dtype=object)
    )
    # The report can hide some of a line's lags, and the line then has the sign of the rest.
    scene.keys = link_keys(net if spare is None else pd.concat([net, links]), width)
    if len(links):
        scene.keys.append(_lag_key(graph))
    if has_figures and (links.probability < SURE).any():
        scene.caption.append(f"In brackets: the probability of a link, where it is under {SURE}")
    return scene


def truth_scene(graph: "CausalGraph", truth: Any, wishes: Wishes) -> Scene:
    """Correct, false and missed links, counted as `CausalGraph.metrics` counts them."""
    truth = read_truth(truth, graph.names)
    table, metrics = beside_truth(graph.edges, truth), graph.metrics(truth)
    table = table[table.effect.isin(graph.targets)]
    no_arrow = table.found.where(table.error != "missed", table.true) == "undirected"
    swap = no_arrow & (table.cause > table.effect)
    table = table.assign(
        cause=table.cause.mask(swap, table.effect),
        effect=table.effect.mask(swap, table.cause),
        no_arrow=no_arrow,
        # Where not everything fits, errors come first.
        strength=(table.error != "").astype(float),
    ).drop_duplicates(["cause", "effect", "lag", "error", "no_arrow"])
    left_out = (table.cause == table.effect) & (table.error == "") & (not wishes.self_links)
    chosen = select(graph.names, table[~left_out], wishes.variables, "errors first")
    thinner = 0.7 if is_crowded(chosen.names) or len(chosen.links) > _MOST_ALL_LABELLED else 1
    chords = []
    for group in merged_links(chosen.links, "error", "no_arrow"):
        link = group[0]
        _, colour, width = _VERDICTS[link.error]
        text = "" if metrics.summary else lags_text(link.lag for link in group)
        chords.append(Chord(link.cause, link.effect, text, colour, thinner * width, _style(link.error, link.no_arrow)))
    scene = _arranged(graph, chosen, chords, wishes)
    scene.keys = [line_key(word, colour, _style(error), width) for error, (word, colour, width) in _VERDICTS.items()]
    if chosen.links.no_arrow.any():
        scene.keys.append(line_key("direction unknown", SLATE, "undirected"))
    if not metrics.summary:
        scene.keys.append(_lag_key(graph))
    scene.caption[:0] = [
        f"F1 {metrics.f1:.2f}: {metrics.true_positives:g} correct, {metrics.false_positives:g} false, "
        f"{metrics.false_negatives:g} missed{' (lags merged)' if metrics.summary else ''}",
        *([f"Not drawn: {counted(left_out.sum(), 'correct self link')}"] if left_out.any() else []),
    ]
    return scene


def _arranged(graph: "CausalGraph", chosen: Selection, chords: list[Chord], wishes: Wishes) -> Scene:
    """At the user's positions, or in layers if they show the flow, or else on a ring."""
    layout, names, caption = wishes.layout, chosen.names, list(chosen.caption)
    if not isinstance(layout, str) or layout not in _LAYOUTS:
        raise InputError(f"There is no layout {quoted(layout)}. {suggest(layout, _LAYOUTS)}")
    if (usual := _usual_lag(chords)) is not None:
        chords = [replace(chord, text="") if chord.text == usual and not chord.spare else chord for chord in chords]
        caption.append(f"A line with no number has a lag of {graph.panel.lag_label(int(usual))}")
    scene = None
    if wishes.positions is not None:
        if layout != "auto":
            raise InputError("layout and positions both say where the variables go. Give one or the other.")
        points = read_positions(wishes.positions, names)
        places = wishes.to_page(points) if wishes.to_page else fitted_places(points, wishes.room)
        scene = placed_scene(names, chords, places)
    elif layout == "layers" or (layout == "auto" and not chosen.is_ordered):
        scene = layered_scene(names, chords, wishes.room, insist=layout == "layers")
    return replace(scene or ring_scene(names, chords, not chosen.is_ordered, wishes.room), caption=caption)


def _usual_lag(chords: list[Chord]) -> str | None:
    """In a full diagram, a lag that so many lines have that it is better said once."""
    texts = [chord.text for chord in chords if not chord.spare]
    usual, uses = Counter(texts).most_common(1)[0] if texts else ("", 0)
    return usual if len(texts) > _MOST_ALL_LABELLED and usual.isdigit() and uses > len(texts) / 3 else None


def _lag_key(graph: "CausalGraph") -> Key:
    return mark_key(f"lags in {lag_unit(graph.panel)}", Label(0j, "0, 2", SMALL))


def _style(error: str, no_arrow: bool = False) -> str:
    if error == "missed":
        return "absent undirected" if no_arrow else "absent"
    return "undirected" if no_arrow else "directed"


def _chord(group: list[Any], width: Callable[[float], float], with_probability: bool) -> Chord:
    first = group[0]
    text = lags_text(link.lag for link in group) + (VARIES if any(link.varying for link in group) else "")
    return Chord(
        first.cause,
        first.effect,
        f"{text} ({probability_text(first.probability)})" if with_probability and first.probability < SURE else text,
        colour_of(first._replace(sign=net_sign(group))),
        width(max(link.strength for link in group)),
        first.kind,
        tuple(link.Index for link in group),
        opacity=opacity_of(first),
    )
