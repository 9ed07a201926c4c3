"""A diagram as plain shapes. Lengths are points, and a place is a complex number whose imaginary part runs down."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tscausalnn.views.labels import text_width

# These two are from Okabe and Ito's palette for colour-blind readers.
VERMILION, BLUE = "#d55e00", "#0072b2"
INK, SLATE, GREY, RULE, STRIPE, WHITE = "#1f2328", "#4d545c", "#9198a1", "#d9dde2", "#f3f5f7", "#ffffff"
SIGN_COLOURS = {"+": VERMILION, "-": BLUE, "mixed": SLATE}

LINE_HEIGHT = 1.2
NAME, SMALL = 8.0, 7.0
KEY_SIZE, KEY_SAMPLE, KEY_ROW = 7.5, 20.0, 12.0
MARGIN, _KEY_GAP = 5.0, 18.0
COLUMN = 290.0
"""The width that a diagram aims for. Scaled to a journal's column of 89 mm, its smallest text is still 6 points."""

# Arrowheads at the start and the end, and whether the line is dashed.
_STYLES = {
    "directed": (False, True, False),
    "mutual": (True, True, False),
    "undirected": (False, False, False),
    "confounded": (True, True, True),
    "absent": (False, True, True),
    "absent undirected": (False, False, True),
}


@dataclass(frozen=True)
class Label:
    """Text whose lines are centred vertically on `at`. `align` is 0 to start there, 0.5 to be centred, 1 to end."""

    at: complex
    text: str
    size: float = 9.0
    align: float = 0.5
    angle: float = 0.0  # degrees, clockwise
    colour: str = INK

    @property
    def extent(self) -> complex:
        return complex(text_width(self.text, self.size), self.size * LINE_HEIGHT * (self.text.count("\n") + 1))

    @property
    def corners(self) -> np.ndarray:
        across = (np.array([0, 1, 1, 0]) - self.align) * self.extent.real
        return self.at + (across + np.array([-0.5j, -0.5j, 0.5j, 0.5j]) * self.extent.imag) * 1j ** (self.angle / 90)


@dataclass(frozen=True)
class Patch:
    """A circle, diamond, square, bow tie or rounded box about `at`. A complex `radius` is half the width and height."""

    at: complex
    radius: complex
    fill: str
    shape: str = "circle"
    outline: str | None = None
    name: str | None = None
    opacity: float = 1.0

    @property
    def half(self) -> complex:
        return complex(self.radius.real, self.radius.imag or self.radius.real)

    @property
    def rounding(self) -> float:
        """The radius of its corners."""
        return {"circle": self.radius.real, "box": 3.0}.get(self.shape, 0.0)

    def distance(self, points: np.ndarray) -> np.ndarray:
        """How far outside it each point lies; no more than zero for those within."""
        off, core = points - self.at, self.half - self.rounding * (1 + 1j)
        return np.hypot((abs(off.real) - core.real).clip(0), (abs(off.imag) - core.imag).clip(0)) - self.rounding

    def overlaps(self, other: "Patch") -> bool:
        apart, reach = self.at - other.at, self.half + other.half
        return abs(apart.real) < reach.real and abs(apart.imag) < reach.imag

    @property
    def corners(self) -> np.ndarray:
        x, y = self.half.real, self.half.imag
        if self.shape == "diamond":
            return self.at + np.array([x, y * 1j, -x, -y * 1j])
        square = self.at + np.array([x + y * 1j, y * 1j - x, -x - y * 1j, x - y * 1j])
        return square[[0, 2, 1, 3]] if self.shape == "bow tie" else square


@dataclass(frozen=True, eq=False)
class Stroke:
    """A link along `path`. `rows` are those of the table that it stands for."""

    path: np.ndarray
    colour: str
    width: float = 1.4
    style: str = "directed"
    label: Label | None = None
    opacity: float = 1.0
    rows: tuple[int, ...] = ()

    @property
    def dashed(self) -> bool:
        return _STYLES[self.style][2]

    @property
    def head_length(self) -> float:
        return 3.6 + 1.5 * self.width

    @cached_property
    def parts(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The line, cut back so that it does not blunt its arrowheads, and the heads as polygons."""
        line, heads, length = self.path, [], self.head_length
        for has_head in _STYLES[self.style][:2]:
            line = line[::-1]
            if has_head:
                tip = line[-1]
                back = shortened(line, length)[-1] - tip
                heads.append(tip + back * np.array([0, 1 + 0.4j, 0.82, 1 - 0.4j]))
                line = shortened(line, 0.75 * length)
        return line, heads


@dataclass(frozen=True)
class Key:
    """An entry of the legend. Its sample lies between 0 and `KEY_SAMPLE` on the real axis."""

    text: str
    sample: Stroke | Patch | Label


@dataclass
class Scene:
    """Painted in the order of the fields. The caption and the legend go underneath."""

    backdrop: list[Patch] = field(default_factory=list)
    strokes: list[Stroke] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    caption: list[str] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)

    @property
    def least_width(self) -> float:
        """A legend needs some, however slim the drawing."""
        return COLUMN - 2 * MARGIN if self.keys else 0.0

    def frame(self) -> "Frame":
        """Where everything lies on the page."""
        shapes: list[Patch | Label] = [*self.backdrop, *self.patches, *self.labels]
        shapes += [stroke.label for stroke in self.strokes if stroke.label]
        points = np.concatenate([*(shape.corners for shape in shapes), *(stroke.path for stroke in self.strokes)])
        top, bottom, middle = points.imag.min(), points.imag.max(), (points.real.min() + points.real.max()) / 2
        bottom += 9 if self.keys or self.caption else 0
        width = max(np.ptp(points.real), self.least_width, *(text_width(line, KEY_SIZE) for line in self.caption))
        entries = [KEY_SAMPLE + _KEY_GAP + text_width(key.text, KEY_SIZE) for key in self.keys]
        for rows in range(1, len(entries) + 2):
            columns = [max(entries[first : first + rows]) for first in range(0, len(entries), rows)]
            if sum(columns) <= width:
                break
        starts = middle + np.cumsum([0, *columns]) - (sum(columns) - _KEY_GAP / 2) / 2
        keys = [complex(starts[i // rows], bottom + KEY_ROW * (i % rows + 0.5)) for i in range(len(entries))]
        legend = complex(middle, bottom)
        bottom += KEY_ROW * rows + 3 if keys else 0
        caption = [
            Label(complex(middle, bottom + KEY_ROW * (i + 0.5)), line, KEY_SIZE, colour=SLATE)
            for i, line in enumerate(self.caption)
        ]
        size = complex(width, bottom + KEY_ROW * len(caption) - top) + 2 * MARGIN * (1 + 1j)
        return Frame(complex(middle - size.real / 2, top - MARGIN), size, legend, len(columns), keys, caption)


@dataclass(frozen=True)
class Frame:
    """The page's top left corner and size, the legend's top centre, and where each of its entries starts."""

    corner: complex
    size: complex
    legend: complex
    columns: int
    keys: list[complex]
    caption: list[Label]


def bezier(start: complex, control: complex | np.ndarray, end: complex, points: int) -> np.ndarray:
    """A quadratic Bézier curve; for a column of control points, one a row."""
    t = np.linspace(0, 1, points)
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end


def curve(start: complex, control: complex, end: complex, gap: float) -> np.ndarray:
    """A quadratic Bézier curve that stops `gap` short of both ends."""
    path = bezier(start, control, end, 25)
    return shortened(shortened(path[::-1], gap)[::-1], gap)


def shortened(path: np.ndarray, length: float) -> np.ndarray:
    """The path without its last `length`."""
    along = np.append(0, np.abs(np.diff(path)).cumsum())
    stop = max(along[-1] - length, 0.2 * along[-1])
    return np.append(path[along < stop], np.interp(stop, along, path))


def line_key(text: str, colour: str, style: str = "directed", width: float = 1.4, opacity: float = 1.0) -> Key:
    """A legend entry for a kind of line."""
    return Key(text, Stroke(np.array([0j, KEY_SAMPLE]), colour, width, style, opacity=opacity))


def mark_key(text: str, sample: Patch | Label) -> Key:
    """A legend entry for a mark or a piece of text."""
    return Key(text, replace(sample, at=complex(KEY_SAMPLE / 2)))
