"""How the commands write one graph, or those of many groups."""

__lazy_modules__ = [
    "tscausalnn.api.many",
    "tscausalnn.api.overview",
    "tscausalnn.graph.finding",
    "tscausalnn.graph.formats",
    "tscausalnn.graph.printing",
    "tscausalnn.graph.result",
]

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tscausalnn.api.many import GroupGraphs
from tscausalnn.api.overview import shares_text
from tscausalnn.cli.options import as_options
from tscausalnn.cli.output import say, say_notes, show, terminal_width
from tscausalnn.graph.finding import finding_text
from tscausalnn.graph.formats import csv_text, json_text
from tscausalnn.graph.printing import links_text
from tscausalnn.graph.result import OUTPUTS, CausalGraph
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import printable

WHOLE_TABLE = "Each link at each lag: --show edges"
_MOST_FINDINGS = 6


class GraphFormat(StrEnum):
    """How a graph is written."""

    table = "table"
    csv = "csv"
    json = "json"
    dot = "dot"
    graphml = "graphml"


class View(StrEnum):
    """Which of a graph's tables is written."""

    edges = "edges"
    summary = "summary"
    candidates = "candidates"


Written = Annotated[GraphFormat, typer.Option("--format", metavar="NAME", help=f"One of {', '.join(GraphFormat)}.")]
Shown = Annotated[
    View | None,
    typer.Option(
        "--show", metavar="NAME", help="A whole table: edges, summary (lags merged) or candidates (kept or not)."
    ),
]
Folder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also write the edges, saved graph, figure and report here.")
]


def check_view(view: View | None, form: GraphFormat) -> None:
    """Refuse, before any work, a table that the format cannot hold."""
    if view not in (None, View.edges) and form in (GraphFormat.dot, GraphFormat.graphml):
        raise InputError(f"--show {view} is a table, which --format {form} cannot hold. Use table, csv or json.")


def finding(graph: "CausalGraph") -> str:
    """Each effect's drivers, with settings named as options."""
    return finding_text(graph, terminal_width(), spell=lambda keyword: as_options(f"`{keyword}`"))


def show_graph(graph: "CausalGraph", form: GraphFormat, view: View | None, out: Path | None) -> None:
    """The result, the notes, and the files that were written to `out`. With no `view`, a file gets the edges."""
    if form == GraphFormat.table and view is None:
        show(finding(graph) + (f"\n{WHOLE_TABLE}" if len(graph.edges) else ""))
    elif form == GraphFormat.table and view is not None:
        show(f"{graph.headline}\n\n{links_text(getattr(graph, view), terminal_width())}")
    elif view is None or view == View.edges:
        show(getattr(graph, f"to_{form}")())
    else:
        show(csv_text(getattr(graph, view)) if form == GraphFormat.csv else json_text({view: getattr(graph, view)}))
    say_notes(graph.notes)
    if out is not None:
        say(f"Wrote {', '.join(OUTPUTS)} to {out}")


def show_groups(graphs: "GroupGraphs", form: GraphFormat, view: View | None) -> None:
    """The summary of groups is the share that have each link. A few groups also get a finding each."""
    is_summary, width = view == View.summary, terminal_width()
    if form == GraphFormat.csv:
        show(csv_text(graphs.shares if is_summary else graphs.edges))
    elif form == GraphFormat.json:
        show(json_text({"shares": graphs.shares}) if is_summary else graphs.to_json())
    elif view is not None:
        show(shares_text(graphs.shares, width, None) if is_summary else links_text(graphs.edges, width))
    else:
        few = graphs.items() if len(graphs) <= _MOST_FINDINGS else ()
        findings = [f"[{printable(group)}]\n{finding(graph)}" for group, graph in few]
        show("\n\n".join([*findings, shares_text(graphs.shares, width), WHOLE_TABLE]))
