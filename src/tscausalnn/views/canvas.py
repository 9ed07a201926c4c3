"""Scenes and users' text on matplotlib axes."""

__lazy_modules__ = ["matplotlib.pyplot"]

from dataclasses import replace
from functools import cache
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend_handler import HandlerBase
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from tscausalnn.utils.errors import InputError
from tscausalnn.views.scene import (
    INK,
    KEY_ROW,
    KEY_SAMPLE,
    KEY_SIZE,
    LINE_HEIGHT,
    WHITE,
    Frame,
    Key,
    Label,
    Patch,
    Scene,
    Stroke,
)

_POINTS_PER_INCH = 72
_FILE_DPI = 200
_MOST_ENLARGED = 1.5
_ALIGNMENTS: dict[float, Any] = {0: "left", 0.5: "center", 1: "right"}
_TURN = np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32)
_FOR_TICKS = 26.0
_LABEL_GROUND = {"boxstyle": "round,pad=0.1,rounding_size=0.4", "facecolor": WHITE, "edgecolor": "none"}


def axes_or_new(ax: Axes | None, size: complex, fill: bool = False, for_file: bool = False) -> Axes:
    """`ax`, or axes on a new figure of `size` points, which they either `fill` or share with their labels.

    The figure is pyplot's unless it is `for_file`: then no backend is chosen and nothing is left open.
    """
    if ax is not None:
        if not isinstance(ax, Axes):
            raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
        return ax
    inches = size.real / _POINTS_PER_INCH, size.imag / _POINTS_PER_INCH
    figure = Figure(inches, dpi=_FILE_DPI) if for_file else plt.figure(figsize=inches)
    figure.set_layout_engine("none" if fill else "constrained")
    return figure.add_axes((0, 0, 1, 1)) if fill else figure.add_subplot()


def size_of(ax: Axes, original: bool = True) -> complex:
    """In points: the room that the axes were given, or else what their aspect leaves of it."""
    box = ax.get_position(original).transformed(ax.figure.transSubfigure)
    return complex(box.width, box.height) * _POINTS_PER_INCH / ax.figure.dpi


def paint(scene: Scene, ax: Axes | None, for_file: bool = False) -> Axes:
    """Draw a scene at its own size, or scaled with its text to fit `ax`."""
    # Spelling out a letter widens its label, which the frame must know.
    scene = replace(scene, labels=[replace(label, text=literal(label.text)[0]) for label in scene.labels])
    frame = scene.frame()
    ax = axes_or_new(ax, frame.size, fill=True, for_file=for_file)
    room = size_of(ax)
    scale = min(room.real / frame.size.real, room.imag / frame.size.imag, _MOST_ENLARGED)
    if sum(to_rgba(ax.figure.get_facecolor())[:3]) < 1.5:
        # The colours are made for paper, so a dark figure gets a sheet of it.
        scene.backdrop = [Patch(frame.corner + frame.size / 2, frame.size / 2, WHITE, "square"), *scene.backdrop]
    far = frame.corner + frame.size
    ax.set(xlim=(frame.corner.real, far.real), ylim=(far.imag, frame.corner.imag), aspect="equal")
    ax.set_axis_off()
    _add(scene, frame, ax, scale, ax.transData, ax.transData)
    return ax


def places_on(ax: Axes, points: np.ndarray) -> np.ndarray:
    """Where `points` [variable, 2] in the data's coordinates lie on the axes, whose limits grow to hold them."""
    ax.update_datalim(points)
    ax.autoscale_view()
    size = size_of(ax, original=False)
    across, up = (ax.transData - ax.transAxes).transform(points).T
    if not np.isfinite([across, up]).all():
        raise InputError("Some positions have no place on the scales of ax. Give them in its coordinates.")
    return size.real * across - 1j * size.imag * up


def overlay(scene: Scene, ax: Axes) -> Axes:
    """Draw a scene made of `places_on(ax)` over what the axes hold, with the legend underneath them."""
    size = size_of(ax, original=False)
    corners = [-1j * size.imag, size.real + 1j * _FOR_TICKS * ax.axison]
    frame = replace(scene, labels=[], patches=[Patch(corner, 0, WHITE) for corner in corners], strokes=[]).frame()
    page = Affine2D().scale(1 / size.real, -1 / size.imag) + ax.transAxes
    # By way of the data's coordinates, so that the graph stays on the map if the limits change.
    to_data: Any = (page + ax.transData.inverted()).frozen()
    _add(scene, frame, ax, 1, to_data + ax.transData, page)
    return ax


def _add(scene: Scene, frame: Frame, ax: Axes, scale: float, drawing: Transform, page: Transform) -> None:
    """The scene goes through the transform `drawing`, and its caption and legend through `page`."""
    is_overlay = drawing is not page
    artists = [
        _patches(scene.backdrop, scale),
        *_strokes(scene.strokes, scale),
        _patches(scene.patches, scale),
        *(_text(stroke.label, scale, bbox=_LABEL_GROUND) for stroke in scene.strokes if stroke.label),
        *(_text(label, scale, bbox=_LABEL_GROUND if is_overlay else None) for label in scene.labels),
    ]
    for artist in artists:
        artist.set(clip_on=False, zorder=5, in_layout=False, transform=drawing)
        ax.add_artist(artist)
    for label in frame.caption:
        ax.add_artist(_text(label, scale, clip_on=False, in_layout=is_overlay, transform=page))
    if scene.keys:
        handles: list[Any] = scene.keys
        legend = ax.legend(
            handles,
            [key.text for key in scene.keys],
            handler_map={Key: _SampleHandler()},
            loc="upper center",
            bbox_to_anchor=(frame.legend.real, frame.legend.imag),
            bbox_transform=page,
            ncols=frame.columns,
            fontsize=KEY_SIZE * scale,
            labelcolor=INK,
            frameon=False,
            borderpad=0.2,
            borderaxespad=0,
            handlelength=KEY_SAMPLE / KEY_SIZE,
            handletextpad=0.6,
            labelspacing=KEY_ROW / KEY_SIZE - 1.05,
            columnspacing=1.5,
        )
        legend.set_in_layout(is_overlay)


class _SampleHandler(HandlerBase):
    def create_artists(
        self, legend: Any, key: Any, x: float, y: float, width: float, height: float, size: float, transform: Any
    ) -> list[Artist]:
        scale, sample = size / KEY_SIZE, key.sample
        artists: list[Artist]
        if isinstance(sample, Stroke):
            artists = _strokes([sample], scale)
        else:
            artists = [_patches([sample], scale) if isinstance(sample, Patch) else _text(sample, scale)]
        for artist in artists:
            artist.set_transform(Affine2D().scale(scale).translate(-x, height / 2 - y) + transform)
        return artists


def _xy(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


def _outline(patch: Patch) -> np.ndarray:
    if not patch.rounding:
        return patch.corners
    core = patch.half - patch.rounding * (1 + 1j)
    return patch.at + np.sign(_TURN.real) * core.real + 1j * np.sign(_TURN.imag) * core.imag + patch.rounding * _TURN


def _patches(patches: list[Patch], scale: float) -> Artist:
    return PolyCollection(
        [_xy(_outline(patch)) for patch in patches],
        facecolors=[to_rgba(patch.fill, patch.opacity) for patch in patches],
        edgecolors=[patch.outline or "none" for patch in patches],
        linewidths=0.9 * scale,
        snap=False,
    )


def _strokes(strokes: list[Stroke], scale: float) -> list[Artist]:
    if not strokes:
        return []
    colours = [to_rgba(stroke.colour, stroke.opacity) for stroke in strokes]
    lines = LineCollection(
        [_xy(stroke.parts[0]) for stroke in strokes],
        colors=colours,
        linewidths=[scale * stroke.width for stroke in strokes],
        linestyles=[(0, (3, 1.6)) if stroke.dashed else "solid" for stroke in strokes],
    )
    heads = PolyCollection(
        [_xy(head) for stroke in strokes for head in stroke.parts[1]],
        facecolors=[colour for stroke, colour in zip(strokes, colours, strict=True) for _ in stroke.parts[1]],
        linewidths=0,
    )
    return [lines, heads]


def _text(label: Label, scale: float, **extra: Any) -> Text:
    text, keywords = literal(label.text)
    return Text(
        label.at.real,
        label.at.imag,
        text,
        color=label.colour,
        size=label.size * scale,
        horizontalalignment=_ALIGNMENTS[label.align],
        verticalalignment="center" if "\n" in text else "center_baseline",
        rotation=-label.angle,
        rotation_mode="anchor",
        linespacing=LINE_HEIGHT,
        **keywords,
        **extra,
    )


def literal(text: str) -> tuple[str, dict[str, Any]]:
    """A user's text and the keywords that draw it: never as maths, and in a font that has its letters.

    A letter that no installed font has is spelt out, not shown as a box.
    """
    families = list(rcParams["font.family"])
    if not text.isascii():
        usual = _letters(font_manager.findfont(FontProperties()))
        for letter in sorted({letter for letter in text if ord(letter) not in usual} - {"\n"}):
            if (family := _family_with(letter)) is None:
                text = text.replace(letter, letter.encode("unicode_escape").decode())
            elif family not in families:
                families.append(family)
    return text, {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _letters(path: str) -> frozenset[int]:
    font = font_manager.get_font(path)
    return frozenset(font.get_charmap() if font.scalable else ())


@cache
def _family_with(letter: str) -> str | None:
    upright = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400}
    # Last Resort claims every letter, and draws a box for each.
    for family in sorted(upright, key=lambda name: ("Sans" not in name, name)):
        path = font_manager.findfont(FontProperties(family=[family]))
        if "LastResort" not in family.replace(" ", "") and ord(letter) in _letters(path):
            return family
    return None
