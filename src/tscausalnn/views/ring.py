"""Variables on a ring, seated so that linked ones are close, with links across it and self links outside."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from tscausalnn.views.chords import Chord, is_crowded, petals, split_loops, with_labels
from tscausalnn.views.labels import fitted_names
from tscausalnn.views.scene import INK, NAME, WHITE, Label, Patch, Scene, Stroke, curve

_RESTARTS = 12


def ring_scene(names: Sequence[str], chords: Sequence[Chord], untangle: bool, room: float) -> Scene:
    """`untangle` brings linked variables together; otherwise they go clockwise in the order given.

    The ring shrinks to fit `room`, but not so far that names would meet or links blur.
    """
    count, crowded = len(names), is_crowded(names)
    texts = dict(zip(names, fitted_names(names, 44) if crowded else fitted_names(names, 13, 5), strict=True))
    across, loops = split_loops(chords)
    real = [chord for chord in across if not chord.spare]
    if untangle:
        pairs = [(chord.cause, chord.effect) for chord in real]
        names = untangled(names, pairs, lambda seats: np.sin(np.pi * seats / count))
    dot, loop = (3.5, 11.0) if crowded else (4.5, 15.0)
    # Symmetric about the vertical, so that the two top names run away from each other.
    outward = dict(zip(names, -1j * np.exp(2j * np.pi * (np.arange(count) - (1 - count % 2) / 2) / count), strict=True))

    def seated(radius: float) -> Scene:
        scene = Scene()
        for name, way in outward.items():
            looped, reach = petals(loops[name], radius * way, way, dot, loop)
            scene.strokes += looped
            scene.patches.append(Patch(radius * way, dot, WHITE, outline=INK, name=name))
            scene.labels.append(_name_label(texts[name], (radius + reach + 3) * way, way, crowded))
        return scene

    spacious = max(42 + 8.5 * min(count, 16), 4.8 * count, 26 * min(len(real), 130) ** 0.5) if count > 1 else 0.0
    excess = np.ptp([label.corners.real for label in seated(spacious).labels]) - room
    radius = max(spacious - max(excess, 0) / 2 / max(max(way.real for way in outward.values()), 0.5), 0.45 * spacious)
    while not crowded and _names_meet(seated(radius).labels):
        radius += 2
    scene = seated(radius)
    scene.strokes[:0] = with_labels(_chord_strokes(across, {name: radius * outward[name] for name in names}, dot))
    return scene


def untangled(
    names: Sequence[str], pairs: Iterable[tuple[str, str]], length: Callable[[np.ndarray], np.ndarray]
) -> list[str]:
    """Swap two seats for as long as that shortens the links, from a few fixed starts.

    `length` gives that of a link from the number of seats between its ends. In a tie the given order stays.
    """
    count, index = len(names), {name: i for i, name in enumerate(names)}
    linked = np.zeros((count, count))
    for a, b in pairs:
        linked[index[a], index[b]] = linked[index[b], index[a]] = a != b
    lengths = length(np.abs(np.subtract.outer(range(count), range(count))))
    rng, tried = np.random.default_rng(0), []
    for seat in [np.arange(count), *(rng.permutation(count) for _ in range(_RESTARTS))]:
        while True:
            apart = lengths[seat][:, seat]
            moved = linked @ apart  # [i, j]: the length of i's links if it sat in j's seat
            moved = moved - moved.diagonal()[:, None] + linked * apart
            i, j = divmod(int((moved + moved.T).round(9).argmin()), count)
            if moved[i, j] + moved[j, i] > -1e-6:
                break
            seat[[i, j]] = seat[[j, i]]
        tried.append((round((linked * apart).sum(), 6), seat))
    return [names[i] for i in min(tried, key=lambda trial: trial[0])[1].argsort()]


def _chord_strokes(chords: Sequence[Chord], places: dict[str, complex], dot: float) -> list[Stroke]:
    """Links between the same two variables fan out. On a full ring they sag inwards, clear of the nodes between."""
    pairs = defaultdict(list)
    for chord in chords:
        pairs[tuple(sorted((chord.cause, chord.effect)))].append(chord)
    sag = float(np.clip((len(places) - 6) / 22, 0, 1))
    strokes = []
    for (a, b), group in pairs.items():
        middle, span = (places[a] + places[b]) / 2, places[b] - places[a]
        inward = 1j * span / abs(span) * (-1 if (1j * span * middle.conjugate()).real > 0 else 1)
        depth = sag * min(0.75 * abs(middle), 26 + 0.36 * abs(span))
        real = sum(not chord.spare for chord in group)
        for slot, chord in enumerate(sorted(group, key=lambda chord: chord.spare)):
            control = middle + inward * (depth + 22 * (slot - (1 - sag) * max(real - 1, 0) / 2))
            path = curve(places[chord.cause], control, places[chord.effect], dot + 2)
            strokes.append((chord.spare, chord.along(path)))
    return [stroke for _, stroke in sorted(strokes, key=lambda pair: (pair[0], -pair[1].width))]


def _names_meet(labels: list[Label]) -> bool:
    grounds = [Patch(label.corners.mean(), label.extent / 2 + 1 + 1j, WHITE, "square") for label in labels]
    return any(one.overlaps(other) for one, other in combinations(grounds, 2))


def _name_label(text: str, at: complex, way: complex, crowded: bool) -> Label:
    on_left = way.real < -1e-9
    if crowded:
        return Label(at, text, NAME, float(on_left), float(np.angle(-way if on_left else way, deg=True)))
    label = Label(at, text, NAME, 0.5 if abs(way.real) < 1e-9 else float(on_left))
    return replace(label, at=at + 0.5j * way.imag * label.extent.imag)
