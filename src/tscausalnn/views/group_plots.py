"""Plots of many groups, with a row for each link. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tscausalnn.views.canvas import axes_or_new, literal
from tscausalnn.views.labels import fitted_names, text_width
from tscausalnn.views.scene import BLUE, COLUMN, GREY, INK, NAME, SIGN_COLOURS, SLATE, STRIPE, VERMILION

_MOST_ROWS, _FEWEST_COMPARED = 25, 10
_MOST_DOTS = 500
_USUAL_SIZES = 0.02, 3
_ROW, _FRAME = 17.0, 85.0
# The rest of Okabe and Ito's palette, but for its yellow.
_SIDE_COLOURS = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "osD^vP"


def plot_shares(shares: pd.DataFrame, ax: Axes | None, for_file: bool = False) -> Axes:
    """The share of groups with each link, split by its sign."""
    shown = shares[:_MOST_ROWS]
    ax = _rows(shown, len(shares), ax, _ROW, for_file)
    positive, negative = shown.share * shown.positive, shown.share * shown.negative
    parts = {"+": ("positive", positive), "-": ("negative", negative)}
    parts["mixed"] = ("no one sign", shown.share - positive - negative)
    left = np.zeros(len(shown))
    for sign, (label, part) in parts.items():
        if (part > 1e-9).any():
            ax.barh(np.arange(len(shown)), part, 0.62, left, color=SIGN_COLOURS[sign], label=label)
            left = left + part.to_numpy()
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return _finish(ax, "Share of the groups that have the link")


def plot_sides(
    links: pd.DataFrame, coefficients: pd.DataFrame, fdr: float, ax: Axes | None, for_file: bool = False
) -> Axes:
    """Each side's coefficient and interval. The links that differ are in bold, and the others are faint."""
    differing = int((links.q_value <= fdr).sum())
    shown, sides = links[: min(max(differing, _FEWEST_COMPARED), _MOST_ROWS)], list(dict.fromkeys(coefficients.side))
    factors = _factors(coefficients.coefficient.to_numpy().reshape(-1, len(sides) or 1)[: len(shown)])
    ax = _rows(shown.assign(factor=factors), len(links), ax, max(_ROW, 6 + 4.5 * min(len(sides), 12)), for_file)
    for label in ax.get_yticklabels()[:differing]:
        label.set_fontweight("bold")
    rows = np.arange(len(shown))
    opacity: Any = np.where(rows < differing, 1, 0.45)
    for k, name in enumerate(fitted_names([str(side) for side in sides], 18)):
        own = coefficients[k :: len(sides)][: len(shown)][["coefficient", "low", "high"]].div(factors, axis="index")
        colour = _SIDE_COLOURS[k] if len(sides) <= len(_SIDE_COLOURS) else colormaps["viridis"](k / len(sides))
        style: dict[str, Any] = {"color": colour, "marker": _MARKERS[k % len(_MARKERS)]}
        y = rows + 0.8 * ((k + 0.5) / len(sides) - 0.5)
        ax.hlines(y, own.low, own.high, color=[colour] * len(y), linewidth=1.2, alpha=opacity)
        ax.scatter(own.coefficient, y, 14, alpha=opacity, linewidths=0, zorder=3, **style)
        # With a space, since matplotlib hides a label that starts with an underscore.
        ax.plot([], [], markersize=4, linewidth=1.2, label=f" {name}", **style)
    ax.axvline(0, color=GREY, linewidth=0.6)
    found = "Links in bold differ" if differing else "No link differs"
    return _finish(ax, f"Coefficient in the data's units, with 95% interval\n{found}")


def plot_members(edges: pd.DataFrame, members: pd.DataFrame, ax: Axes | None, for_file: bool = False) -> Axes:
    """Each link's mean and its interval, under a cloud of the members' own coefficients."""
    shown = edges[:_MOST_ROWS]
    factors, rows = _factors(shown[["mean", "spread"]].to_numpy()), np.arange(len(shown))
    ax = _rows(shown.assign(factor=factors), len(edges), ax, 1.3 * _ROW, for_file)
    if len(shown):
        own = members.coefficient.to_numpy().reshape(-1, len(edges))[:, : len(shown)] / factors
        own = own[:: 1 + len(own) // _MOST_DOTS]
        y = rows + np.linspace(-0.36, 0.02, len(own))[:, None]
        ax.scatter(own.ravel(), y.ravel(), 6, color=BLUE, alpha=0.55, linewidths=0, label="a member")
        ax.hlines(rows + 0.24, shown.low / factors, shown.high / factors, color=INK, linewidth=1.2)
        ax.scatter(
            shown["mean"] / factors,
            rows + 0.24,
            14,
            color=INK,
            marker="D",
            linewidths=0,
            label="mean, with 95% interval",
        )
    ax.axvline(0, color=GREY, linewidth=0.6)
    return _finish(ax, "Coefficient in the data's units")


def saver(plot: Callable[..., Axes], *tables: Any) -> Callable[[Path], None]:
    """Writes one of these plots to a path, without pyplot."""

    def save(path: Path) -> None:
        figure: Any = plot(*tables, None, for_file=True).figure
        figure.savefig(path)

    return save


def _factors(values: np.ndarray) -> np.ndarray:
    """[link] a power of ten for each row of `values` whose units would make it dwarf the others, or vanish."""
    size = np.nan_to_num(np.abs(values)).max(axis=1, initial=0)
    is_usual = (size == 0) | ((size > _USUAL_SIZES[0]) & (size < _USUAL_SIZES[1]))
    return 10 ** np.ceil(np.log10(np.where(is_usual, 1, size / 2)))


def _rows(links: pd.DataFrame, total: int, ax: Axes | None, height: float, for_file: bool) -> Axes:
    """Axes with a named row for each link, from the top."""
    names = list(dict.fromkeys([*links.cause, *links.effect]))
    short = dict(zip(names, fitted_names(names, 36), strict=True))
    labels = [_name(link, short) for link in links.itertuples()]
    width = COLUMN + max([0, *(text_width(label, NAME) for label in labels)])
    ax = axes_or_new(ax, complex(width, _FRAME + height * max(len(links), 2)), for_file=for_file)
    ax.set_yticks(range(len(links)), [literal(label)[0] for label in labels], **literal("".join(labels))[1])
    ax.set_ylim(max(len(links), 1) - 0.5, -0.5)
    for row in range(0, len(links), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=STRIPE, linewidth=0, zorder=0)
    if links.empty:
        ax.text(0.5, 0.5, "No links", ha="center", va="center", color=SLATE, transform=ax.transAxes)
    elif total > len(links):
        ax.set_ylabel(f"The first {len(links)} of {total:,} links", fontsize=NAME, color=SLATE)
    return ax


def _name(link: Any, short: dict[str, str]) -> str:
    """In words, since an arrow between two names that read right to left would point the wrong way."""
    word = "with" if getattr(link, "kind", None) == "undirected" else "to"
    lag = f", lag {link.lag}" if hasattr(link, "kind") else ""
    factor = f" (×{link.factor:g})" if getattr(link, "factor", 1) != 1 else ""
    effect = "itself" if link.cause == link.effect else short[link.effect]
    return f"{short[link.cause]} {word} {effect}{lag}{factor}"


def _finish(ax: Axes, across: str) -> Axes:
    ax.set_xlabel(across, fontsize=8.5)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(labelsize=7.5)
    ax.tick_params(axis="y", length=0, labelsize=NAME)
    if labels := ax.get_legend_handles_labels()[1]:
        columns = int(np.clip(COLUMN // (45 + max(text_width(label, 7.5) for label in labels)), 2, 4))
        legend = ax.legend(fontsize=7.5, frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
        for text in legend.get_texts():
            label, keywords = literal(text.get_text())
            text.set(text=label, **keywords)
    return ax
