"""Variables as named boxes, with causes above their effects."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from tscausalnn.views.chords import Chord, between, petals, routed, split_loops, with_labels
from tscausalnn.views.labels import fitted_names
from tscausalnn.views.scene import INK, NAME, WHITE, Label, Patch, Scene
from tscausalnn.views.sugiyama import Layering, downward, layering

# Past these, layers show no more than a ring does. They were set by eye, on rivers, climate and random processes.
_MOST_LINKS_A_VARIABLE, _MOST_CROSSINGS_A_LINK = 3.0, 1.5
_FEWEST_DOWNWARD, _MOST_UPWARD = 1 / 4, 1 / 4  # of the linked pairs
_PADDING, _GAP, _PORT, _LOOP = 4 + 3j, 12.0, 9.0, 13.0
_LAYER_GAP, _USUAL_HEIGHT, _MOST_STRETCH = 32.0, 220.0, 2.0
# How far a link may lean as it passes through a layer, and still clear the boxes beside it.
_LEAN = 4.0


def layered_scene(names: Sequence[str], chords: Sequence[Chord], room: float, insist: bool) -> Scene | None:
    """None if the graph has no flow for layers to show, or too many lines or crossings, unless we `insist`.

    Also None if it has no link.
    """
    across, loops = split_loops(chords)
    # Strong arrows have the first say in what goes on top.
    real = sorted((chord for chord in across if not chord.spare), key=lambda chord: chord.style != "directed")
    number = {name: i for i, name in enumerate(names)}
    ends = [(number[chord.cause], number[chord.effect]) for chord in real]
    links = downward(len(names), ends)
    if not real or not (insist or _has_flow(len(names), real, ends, links)):
        return None

    labels = [Label(0j, text, NAME) for text in fitted_names(names, 14, 4)]
    ports = np.maximum(*(np.bincount([link[side] for link in links], minlength=len(names)) for side in (0, 1)))
    half = np.array([label.extent / 2 + _PADDING for label in labels])
    half.real = np.maximum(half.real, _PORT * (ports + 1) / 2)
    reach = np.array([petals(loops[name], 0j, 1, 0, _LOOP)[1] for name in names])
    widths = 2 * half.real + reach + _GAP
    # Many variables get more room, or they would make a ribbon.
    plan = layering(widths, links, max(room, np.sqrt(widths.sum() * 2.2 * (2 * half.imag.mean() + _LAYER_GAP))))
    if plan.crossings > _MOST_CROSSINGS_A_LINK * len(links) and not insist:
        return None

    thickness = np.zeros(plan.layer.max() + 1)
    np.maximum.at(thickness, plan.layer[: len(names)], 2 * half.imag)
    # A small graph spreads into the room that it has.
    gap = np.clip(_USUAL_HEIGHT / len(thickness) - thickness.mean(), _LAYER_GAP, 1.4 * _LAYER_GAP)
    stretch = np.clip((room - widths.max()) / max(np.ptp(plan.x), 1), 1, _MOST_STRETCH)
    # Lines that run nearly level would merge, so they get a deeper gap above the layer that they reach.
    upper, lower = np.array([step for chain in plan.chains for step in pairwise(chain)]).T
    gaps = np.full(len(thickness), gap)
    np.maximum.at(
        gaps, plan.layer[lower], (stretch * abs(plan.x[lower] - plan.x[upper]) / 2).clip(max=1.6 * _LAYER_GAP)
    )
    y = (thickness + gaps).cumsum() - thickness / 2
    at = stretch * plan.x + 1j * y[plan.layer]
    at[: len(names)] -= reach / 2
    boxes = [Patch(at[i], half[i], WHITE, "box", INK, name) for i, name in enumerate(names)]
    paths = _paths(plan, at, boxes, thickness[plan.layer] / 2)
    strokes = [
        chord.along(between(path if end == link else path[::-1], boxes[end[0]], boxes[end[1]]))
        for chord, end, link, path in zip(real, ends, links, paths, strict=True)
    ]
    strokes += routed([chord for chord in across if chord.spare], dict(zip(names, boxes, strict=True)), real)
    scene = Scene(strokes=with_labels(strokes, boxes), patches=boxes)
    for name, box, label in zip(names, boxes, labels, strict=True):
        scene.strokes += petals(loops[name], box.at + box.half.real, 1, 0, _LOOP)[0]
        scene.labels.append(Label(box.at, label.text, NAME))
    return scene


def _has_flow(count: int, chords: list[Chord], ends: list[tuple[int, int]], links: list[tuple[int, int]]) -> bool:
    """Layers suggest an order. Pairs with feedback or no arrow give none, and arrows that point up deny it."""
    arrows = {end for chord, end in zip(chords, ends, strict=True) if chord.style == "directed"}
    one_way, pairs = {(a, b) for a, b in arrows if (b, a) not in arrows}, set(links)
    return (
        len(links) <= _MOST_LINKS_A_VARIABLE * count
        and len(one_way & pairs) >= _FEWEST_DOWNWARD * len(pairs)
        and len(one_way - pairs) <= _MOST_UPWARD * len(pairs)
    )


def _paths(plan: Layering, at: np.ndarray, boxes: list[Patch], depth: np.ndarray) -> list[np.ndarray]:
    """Each link from the top down, nearly straight within each layer. `depth` [node] is half that of its layer."""
    stops = [at[chain] for chain in plan.chains]
    # Links leave and reach a box side by side, in the order of where they go next.
    for end, beside in (0, 1), (-1, -2):
        sharing = defaultdict(list)
        for link, chain in enumerate(plan.chains):
            sharing[chain[end]].append(link)
        for node, group in sharing.items():
            group.sort(key=lambda link: plan.x[plan.chains[link][beside]])
            for link, share in zip(group, np.linspace(-1, 1, len(group) + 2)[1:-1], strict=True):
                stops[link][end] += share * boxes[node].half.real
    paths = []
    for chain, points in zip(plan.chains, stops, strict=True):
        lean = np.pad(((points[2:] - points[:-2]).real / 12).clip(-_LEAN, _LEAN), 1) + 1j * depth[chain]
        knots = np.column_stack([points - lean, points + lean]).ravel()
        y = np.linspace(points[0].imag, points[-1].imag, 24 * (len(chain) - 1))
        paths.append(PchipInterpolator(knots.imag, knots.real)(y) + 1j * y)
    return paths
