"""What a graph comes to, in words and a short table: each effect's drivers, with lags merged."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.graph.certainty import SURE, expected_wrong
from tscausalnn.graph.printing import arrow, table_text
from tscausalnn.graph.tables import NET_SHARE as NET_SHARE
from tscausalnn.graph.tables import both_ways, merged_links, net_sign
from tscausalnn.methods import METHODS
from tscausalnn.utils.text import counted, listed, printable, wrapped

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

_MOST_LAG_RANGES = 4
_MOST_REMEMBERING = 4
_MOST_SIGNS = 3
_HEADINGS = {
    "undirected": "Linked, but the data cannot tell which way:",
    "confounded": "Moved together by a hidden driver:",
}


def headline(graph: "CausalGraph") -> str:
    """The count of links between variables. A variable's own past is no finding, and a confounded pair no link."""
    kinds = graph.edges.kind[graph.edges.cause != graph.edges.effect]
    links, pairs = int((kinds != "confounded").sum()), int((kinds == "confounded").sum())
    found = counted(links, "link") if links else "No link"
    if pairs:
        found += f" and {counted(pairs, 'confounded pair')}" if links else f", but {counted(pairs, 'confounded pair')},"
    return printable(
        f"{found} among {counted(len(graph.names), 'variable')}, at lags up to {graph.panel.lag_label(graph.max_lag)} "
        f"({graph.settings['method']}{'' if graph.converged else ', not converged'})"
    )


def lead(graph: "CausalGraph", spell: Callable[[str], str] = str) -> str:
    """The headline and, if there is no link, what to try. `spell` gives a keyword as the user would type it."""
    edges, method = graph.edges, METHODS.get(graph.settings["method"])
    if ((edges.cause != edges.effect) & (edges.kind != "confounded")).any():
        return graph.headline
    if len(graph.names) == 1:
        return f"{graph.headline}. Try a table of two variables or more."
    looser = f"a higher {spell('fdr')}" if method and method.takes_fdr else "looser options for the method"
    return f"{graph.headline}. Try a longer {spell('max_lag')}, {looser} or more rows."


def finding_text(
    graph: "CausalGraph", width: int | None, max_rows: int | None = None, spell: Callable[[str], str] = str
) -> str:
    """The lead, each effect's sure and then its likely drivers, the pairs with no arrow, and one line on self links.

    `max_rows` keeps the surest pairs, or the strongest where there are no probabilities.
    """
    is_self = graph.edges.cause == graph.edges.effect
    pairs = _pair_table(graph.edges[~is_self], graph.panel)
    shown, parts = pairs[:max_rows], [wrapped(lead(graph, spell), width)]
    if wrong := expected_wrong(shown):
        parts[0] += f"\n{wrapped(wrong, width)}"
    drivers = both_ways(shown[~shown.kind.isin(_HEADINGS)])
    bands = {
        "": drivers.probability.isna(),
        f"Sure (probability {SURE} or more):\n": drivers.probability >= SURE,
        "Likely:\n": drivers.probability < SURE,
    }
    parts += [heading + _drivers_text(drivers[band], width) for heading, band in bands.items() if band.any()]
    for kind, heading in _HEADINGS.items():
        if len(some := shown[shown.kind == kind]):
            ends = {"between": some.cause, "    and": f"{arrow(kind)} " + some.effect}
            parts.append(f"{heading}\n{table_text(_with_figures(ends, some), width)}")
    ending = []
    if len(shown) < len(pairs):
        ending.append(f"... and {len(pairs) - len(shown):,} {'less sure' if wrong else 'weaker'}.")
    if (shown.kind == "mutual").any():
        ending.append(f"{arrow('mutual')} Each drives the other within a step: one link, listed under both.")
    if shown.varying.any():
        ending.append("* The link varies over time.")
    if len(own := graph.edges[is_self]):
        names = listed(dict.fromkeys(own.cause), _MOST_REMEMBERING)
        ending.append(wrapped(f"Own past ({_delays(own.lag, graph.panel, 'lag ')}): {names}.", width))
    return "\n\n".join([*parts, "\n".join(ending)]).rstrip()


def lags_text(lags: Iterable[int], dash: str = "–", ellipsis: str = "…") -> str:
    """As in "0–3, 9"."""
    parts = []
    for _, group in groupby(enumerate(sorted(set(lags))), lambda pair: pair[1] - pair[0]):
        run = [str(lag) for _, lag in group]
        parts += [f"{run[0]}{dash}{run[-1]}"] if len(run) > 2 else run
    return ", ".join(parts[:_MOST_LAG_RANGES]) + (ellipsis if len(parts) > _MOST_LAG_RANGES else "")


def _delays(lags: Iterable[int], panel: Panel, bare: str = "") -> str:
    """As in "0, 2 months". `bare` goes in front of lags that have no unit."""
    text = lags_text(lags, "-", "...")
    if panel.step_size != 1:
        return f"{text} x {panel.lag_label(1)}"
    return bare + text if panel.unit == "step" else f"{text} {panel.unit}{'' if text == '1' else 's'}"


def _signs(links: list[Any]) -> str:
    """The net sign or, where a few lags pull against each other, that of each."""
    signs, net = [link.sign for link in links], net_sign(links)
    return ", ".join(signs) if net == "mixed" and "mixed" not in signs and len(signs) <= _MOST_SIGNS else net


def _pair_table(edges: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """One row for each pair and kind, surest and then strongest first. Its figures are those of its best lag."""
    rows = []
    for links in merged_links(edges, "kind"):
        best = max(links, key=lambda link: link.strength)
        varies = any(link.varying is True for link in links)
        rows.append(
            {
                **best._asdict(),
                "lag": _delays([link.lag for link in links], panel),
                "sign": _signs(links) + " *" * varies if pd.notna(best.sign) else None,
                "varying": varies,
            }
        )
    table = pd.DataFrame(rows, columns=edges.columns).astype({"probability": float})
    # Probabilities that print alike leave the order to strength.
    rank = table.assign(probability=np.floor(100 * table.probability))
    return table.loc[rank.sort_values(["probability", "strength"], ascending=False).index].reset_index(drop=True)


def _drivers_text(pairs: pd.DataFrame, width: int | None) -> str:
    pairs = pairs.iloc[pd.factorize(pairs.effect)[0].argsort(kind="stable")].reset_index(drop=True)
    marks = pairs.kind.map({"directed": "<--", "mutual": arrow("mutual")})
    ends = {"effect": pairs.effect, "    driver": marks + " " + pairs.cause}
    # For a reader an effect is named once; a file or a pipe gets whole lines.
    return table_text(_with_figures(ends, pairs), width, is_grouped=width is not None)


def _with_figures(ends: dict[str, pd.Series], pairs: pd.DataFrame) -> pd.DataFrame:
    figures = pairs.filter(["lag", "sign", "probability", "strength", "q_value", "stability"])
    return pd.concat([pd.DataFrame(ends), figures.dropna(axis="columns", how="all")], axis="columns")
