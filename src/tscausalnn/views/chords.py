"""What the layouts of the summary graph share: its links, their routes and labels, and self loops."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.views.scene import SMALL, Label, Patch, Stroke, bezier, shortened

_MOST_UNCROWDED = 16
_LABEL_SPOTS = np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.27, 0.73, 0.2, 0.8, 0.13])
_BENDS = np.array([0, 14, -14, 26, -26, 40, -40, 60, -60, 85, -85, 120, -120])
_TIP_GAP, _CLEARANCE = 1.5, 4.0


@dataclass(frozen=True)
class Chord:
    """A link to draw. A `spare` one, hidden at first, must not disturb the others."""

    cause: str
    effect: str
    text: str
    colour: str
    width: float
    style: str
    rows: tuple[int, ...] = ()
    spare: bool = False
    opacity: float = 1.0

    def along(self, path: np.ndarray) -> Stroke:
        """Its line. `with_labels` finds the place for its text."""
        label = Label(0j, self.text, SMALL, colour=self.colour) if self.text else None
        return Stroke(path, self.colour, self.width, self.style, label, self.opacity, self.rows)


def is_crowded(names: Sequence[str]) -> bool:
    """Whether names must be smaller, and everything finer."""
    return len(names) > _MOST_UNCROWDED


def split_loops(chords: Iterable[Chord]) -> tuple[list[Chord], dict[str, list[Chord]]]:
    """The links between variables, in the order in which to draw them, and each variable's self links."""
    across: list[Chord] = []
    loops: dict[str, list[Chord]] = defaultdict(list)
    for chord in sorted(chords, key=lambda chord: (chord.spare, -chord.width)):
        (loops[chord.cause] if chord.cause == chord.effect else across).append(chord)
    return across, loops


def routed(chords: Sequence[Chord], nodes: dict[str, Patch], drawn: Iterable[Chord] = ()) -> list[Stroke]:
    """Each link, bent as little as it takes to miss the other nodes and the other links of its pair.

    Those already `drawn` are taken to run straight.
    """
    strokes = []
    taken = defaultdict(list, {tuple(sorted((chord.cause, chord.effect))): [0, 8, -8] for chord in drawn})
    for chord in chords:
        a, b = sorted((chord.cause, chord.effect))
        start, end = nodes[a].at, nodes[b].at
        sideways = 1j * (end - start) / abs(end - start)
        paths = bezier(start, (start + end) / 2 + sideways * _BENDS[:, None], end, 60)
        others = [node for name, node in nodes.items() if name not in (a, b)]
        hits = sum((node.distance(paths) < _CLEARANCE).any(axis=1) for node in others)
        shared = sum(abs(_BENDS - bend) < 20 for bend in taken[a, b])
        best = int(np.argmin(hits + 2 * shared + abs(_BENDS) / 150))
        taken[a, b].append(_BENDS[best])
        path = paths[best] if a == chord.cause else paths[best][::-1]
        strokes.append(chord.along(between(path, nodes[chord.cause], nodes[chord.effect])))
    return strokes


def between(path: np.ndarray, first: Patch, last: Patch) -> np.ndarray:
    """What lies outside the nodes at its ends, of a path that runs from within one to within the other."""
    fine = _along(path, np.linspace(0, 1, 400))
    outside = fine[(first.distance(fine) > _TIP_GAP) & (last.distance(fine) > _TIP_GAP)]
    # Nodes that touch leave nothing between them.
    return _along(outside if len(outside) > 1 else fine, np.linspace(0, 1, len(path)))


def with_labels(strokes: list[Stroke], obstacles: Sequence[Patch] = ()) -> list[Stroke]:
    """Slide each label along its link to where it covers no other label and the fewest other lines."""
    lines = np.array([_along(stroke.path, np.linspace(0, 1, 40)) for stroke in strokes], np.complex64)
    centres = np.array([*[1e9] * len(strokes), *(patch.at for patch in obstacles)], complex)
    extents = np.array([*[0] * len(strokes), *(2 * patch.half for patch in obstacles)], complex)
    placed = list(strokes)
    for i, stroke in enumerate(strokes):
        if stroke.label is None:
            continue
        spots, extent = _along(stroke.path, _LABEL_SPOTS), stroke.label.extent
        gaps, room = spots[:, None] - centres, (extent + extents) / 2 + 2 + 1j
        covered = ((abs(gaps.real) < room.real) & (abs(gaps.imag) < room.imag)).sum(axis=1)
        covered += abs(spots - stroke.path[-1]) < stroke.head_length + extent.imag / 2
        nearest = abs(spots.astype(np.complex64)[:, None, None] - lines).min(axis=2)
        nearest[:, i] = np.inf
        crossed = np.maximum(1 - nearest / (abs(extent) / 2 + 5), 0).sum(axis=1)
        centres[i], extents[i] = spots[(10 * covered + crossed + 0.3 * abs(_LABEL_SPOTS - 0.5)).argmin()], extent
        placed[i] = replace(stroke, label=replace(stroke.label, at=centres[i]))
    return placed


def petals(chords: Iterable[Chord], at: complex, way: complex, dot: float, size: float) -> tuple[list[Stroke], float]:
    """A node's self links, nested along `way` with each label beyond its loop, and how far from `at` they reach."""
    strokes, reach = [], dot
    turn = np.linspace(-np.pi / 2, np.pi / 2, 33)
    for chord in chords:
        reach += size
        petal = at + way * (reach * np.cos(turn) + 0.36j * reach * np.sin(2 * turn))
        stroke = replace(chord, width=0.7 * chord.width).along(
            shortened(shortened(petal[::-1], dot + 1)[::-1], dot + 1)
        )
        if label := stroke.label:
            half = (abs(way.real) * label.extent.real + abs(way.imag) * label.extent.imag) / 2 + 1.5
            stroke = replace(stroke, label=replace(label, at=at + way * (reach + 1 + half)))
            reach += 2 * half
        strokes.append(stroke)
    return strokes, reach


def _along(path: np.ndarray, shares: np.ndarray) -> np.ndarray:
    travelled = np.append(0, np.abs(np.diff(path)).cumsum())
    return np.interp(shares * travelled[-1], travelled, path)
