"""Variables where the user puts them: on a map, a brain or a plant."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, plain_name, quoted
from tscausalnn.views.chords import Chord, is_crowded, petals, routed, split_loops, with_labels
from tscausalnn.views.labels import fitted_names
from tscausalnn.views.scene import INK, NAME, SMALL, WHITE, Label, Patch, Scene

type Positions = Mapping[str, Sequence[float]] | pd.DataFrame

# Right and left first, which read best.
_WAYS = np.exp(2j * np.pi * np.array([0, 4, 6, 2, 7, 5, 1, 3]) / 8)
_LOOP, _FOR_NAMES, _TALLEST = 13.0, 70.0, 1.3
_LEAST_APART, _MOST_GROWTH = 22.0, 2.0


def read_positions(positions: Positions, names: Sequence[str]) -> np.ndarray:
    """[variable, 2], the x and y of each of `names`."""
    if isinstance(positions, pd.DataFrame):
        positions = dict(zip(positions.index, positions.to_numpy(), strict=True))
    if not isinstance(positions, Mapping):
        raise InputError("positions takes a dict from names to (x, y), or a data frame of x and y indexed by name.")
    given = {plain_name(name): place for name, place in positions.items()}
    if absent := [name for name in names if name not in given]:
        raise InputError(f"positions has no place for {listed(absent, 5)}. Add one, or choose others with variables.")
    holders: dict[tuple[float, ...], str] = {}
    for name in names:
        if (other := holders.setdefault(_point(name, given[name]), name)) != name:
            raise InputError(f"positions puts {listed([other, name])} in one place. Move one a little.")
    return np.array(list(holders))


def fitted_places(points: np.ndarray, room: float) -> np.ndarray:
    """The points on a page, with y upwards and one scale for both axes. Close ones get some more than `room`."""
    places = points @ [1, -1j]
    places -= places[0]
    if len(places) == 1:
        return places
    places *= (room - _FOR_NAMES) / max(np.ptp(places.real), np.ptp(places.imag) / _TALLEST)
    nearest = np.partition(abs(places[:, None] - places), 1)[:, 1]
    return places * np.clip(_LEAST_APART / np.median(nearest), 1, _MOST_GROWTH)


def placed_scene(names: Sequence[str], chords: Sequence[Chord], places: np.ndarray) -> Scene:
    """Each name goes on the side of its node that is clearest of links, nodes and other names."""
    crowded = is_crowded(names)
    dot = 3.0 if crowded else 4.5
    nodes = {name: Patch(at, dot, WHITE, outline=INK, name=name) for name, at in zip(names, places, strict=True)}
    across, loops = split_loops(chords)
    strokes = routed(across, nodes)
    lines = np.concatenate([[], *(s.path for s, chord in zip(strokes, across, strict=True) if not chord.spare)])
    scene, taken = Scene(patches=list(nodes.values())), list(nodes.values())
    for (name, node), text in zip(nodes.items(), fitted_names(names, 14, 4), strict=True):
        options = []
        for way in _WAYS:
            looped, reach = petals(loops[name], node.at, way, dot, _LOOP)
            label = Label(0j, text, SMALL if crowded else NAME)
            half = label.extent / 2
            side = complex(round(way.real) * half.real, round(way.imag) * half.imag)
            label = replace(label, at=node.at + way * (reach + 2.5) + side)
            grounds = [Patch(label.at, half, WHITE, "square")]
            grounds += [Patch(node.at + way * (dot + reach) / 2, _LOOP / 2, WHITE) for _ in looped[:1]]
            cost = sum(50 * sum(map(it.overlaps, taken)) + (it.distance(lines) < 1).sum() for it in grounds)
            options.append((cost, label, grounds, looped))
        _, label, grounds, looped = min(options, key=lambda option: option[0])
        scene.labels.append(label)
        scene.strokes += looped
        taken += grounds
    scene.strokes += with_labels(strokes, taken)
    return scene


def _point(name: str, place: Any) -> tuple[float, ...]:
    try:
        point = np.asarray(place, float)
    except (TypeError, ValueError):
        point = np.empty(0)
    if point.shape != (2,) or not np.isfinite(point).all():
        raise InputError(f"The position of {quoted(name)} must be two finite numbers, x and y, not {quoted(place)}.")
    return tuple(point)
