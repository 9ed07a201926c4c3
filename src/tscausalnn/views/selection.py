"""Which variables and links a diagram has room for, and how a link looks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.graph.certainty import SURE
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import counted, plain_name, suggest
from tscausalnn.views.labels import VARIES
from tscausalnn.views.places import Positions
from tscausalnn.views.scene import COLUMN, GREY, MARGIN, SIGN_COLOURS, SLATE, Key, Label, line_key, mark_key

MOST_VARIABLES = 60
MOST_LINKS = 200
MOST_NAMED = 150
_SIGN_WORDS = {"+": "positive", "-": "negative", "mixed": "mixed or no sign"}
KIND_WORDS = {"mutual": "feedback", "undirected": "direction unknown", "confounded": "hidden driver"}
_PALE, _PALE_GREY = 0.4, 0.7

Variables = str | Sequence[str] | None


@dataclass(frozen=True)
class Wishes:
    """How a diagram is to be drawn. Most are the keywords of `CausalGraph.plot`.

    Attributes:
        width: What it should keep within, in points.
        to_page: Takes `positions` to their places, where they are those of a map that is already drawn.
    """

    variables: Variables = None
    layout: str = "auto"
    positions: Positions | None = None
    self_links: bool | None = None
    legend: bool = True
    width: float = COLUMN
    to_page: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def room(self) -> float:
        """The width between the margins."""
        return self.width - 2 * MARGIN


@dataclass(frozen=True)
class Selection:
    """Variables, the rows of a link table among them, and a caption that owns up to what was left out.

    `is_ordered` says that the user listed the variables, whose order must then stay.
    """

    names: list[str]
    links: pd.DataFrame
    caption: list[str]
    is_ordered: bool


def select(
    names: Sequence[str], links: pd.DataFrame, variables: Variables, ranking: str = "chosen by strength"
) -> Selection:
    """The given `variables`, or one with its neighbours, or else as many as fit, by their strongest links."""
    total, around = len(links), None
    if "sign" in links:
        links = links.assign(sign=links.sign.fillna("mixed"))
    if variables is not None and (isinstance(variables, str) or not np.iterable(variables)):
        (around,) = _known([variables], names)
        links = links[(links.cause == around) | (links.effect == around)]
    ranked = links.iloc[np.lexsort((-links.strength, links.cause == links.effect))]
    if variables is None or around is not None:
        by_strength = [*ranked[["cause", "effect"]].to_numpy().ravel(), *(names if around is None else [around])]
        kept = set(list(dict.fromkeys(by_strength))[:MOST_VARIABLES])
        shown = [name for name in names if name in kept]
    else:
        shown = _known(variables, names)
    among = ranked[ranked.cause.isin(shown) & ranked.effect.isin(shown)]
    is_self = among.cause == among.effect
    drawn = pd.concat([among[~is_self][:MOST_LINKS], among[is_self][:MOST_LINKS]]).sort_index()
    parts = [(len(shown), len(names), "variable"), (len(drawn), total, "link")]
    cut = " and ".join(f"{some} of {counted(every, noun)}" for some, every, noun in parts if some < every)
    is_ranked = len(drawn) < len(among) or variables is None
    caption = [] if total else ["No link was found between variables"]
    if cut:
        caption.append(f"Shown: {cut}{f', {ranking}' if is_ranked and total else ''}")
    return Selection(shown, drawn, caption, is_ordered=variables is not None and around is None)


def edges_to_draw(edges: pd.DataFrame, self_links: bool) -> pd.DataFrame:
    """All the rows, or those between two variables."""
    return edges if self_links else edges[edges.cause != edges.effect]


def colour_of(link: Any) -> str:
    """By sign; a confounded pair claims none."""
    return GREY if link.kind == "confounded" else SIGN_COLOURS[link.sign]


def opacity_of(link: Any) -> float:
    """A link that is only likely is pale; a confounded pair less so, since its grey would vanish."""
    pale = _PALE_GREY if link.kind == "confounded" else _PALE
    return pale if link.probability < SURE else 1.0


def width_scale(links: pd.DataFrame, widest: float) -> Callable[[float], float]:
    """From a strength to a line's width."""
    strongest = float(links.strength.max()) if links.strength.any() else 1.0
    return lambda strength: widest * (0.18 + 0.82 * strength / strongest)


def link_keys(links: pd.DataFrame, width: Callable[[float], float], sample: Callable[..., Key] = line_key) -> list[Key]:
    """A legend of only what occurs. `sample` takes the text, the colour, the kind, the width and the opacity."""
    if links.empty:
        return []
    signs, usual = set(links.sign[links.kind != "confounded"]), width(0.4 * links.strength.max())
    keys = [sample(word, SIGN_COLOURS[sign], "directed", usual) for sign, word in _SIGN_WORDS.items() if sign in signs]
    for kind, word in KIND_WORDS.items():
        if (links.kind == kind).any():
            keys.append(sample(word, GREY if kind == "confounded" else SLATE, kind, usual))
    for strength in sorted({float(f"{value:.2g}") for value in links.strength.agg(["min", "max"])}):
        keys.append(sample(f"strength {strength:g}", GREY, "directed", width(strength)))
    if (links.probability >= SURE).any():
        keys.append(sample(f"probability ≥ {SURE}", SLATE, "directed", usual))
    if (links.probability < SURE).any():
        keys.append(sample(f"probability < {SURE}", SLATE, "directed", usual, _PALE))
    if links.varying.any():
        keys.append(mark_key("varies over time", Label(0j, VARIES, 9)))
    return keys


def _known(variables: Any, names: Sequence[str]) -> list[str]:
    given = list(dict.fromkeys(map(plain_name, variables)))
    if unknown := [name for name in given if name not in names]:
        raise InputError(f"The graph has no variable {unknown[0]!r}. {suggest(unknown[0], names)}")
    if not 0 < len(given) <= MOST_NAMED:
        raise InputError(
            f"variables takes 1 to {MOST_NAMED} names, not {len(given):,}. Leave it out for the strongest."
        )
    return given
