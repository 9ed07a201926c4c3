"""Tables and graphs as the text of a file."""

import json
import math
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import pandas as pd

from tscausalnn.graph.certainty import SURE, probability_text
from tscausalnn.graph.printing import with_dates_as_text
from tscausalnn.graph.tables import both_ways
from tscausalnn.utils.text import printable, shield_formula

_GRAPHML_TYPES = {"b": "boolean", "i": "long", "f": "double"}
_DOT_STYLES = {
    "directed": "",
    "mutual": ", dir=both",
    "undirected": ", dir=none",
    "confounded": ", dir=both, style=dashed",
}


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which no cell or header is a formula to a spreadsheet, or a control sequence to a terminal."""
    safe = with_dates_as_text(table).copy(deep=False)
    for name, values in list(safe.items()):
        if not pd.api.types.is_numeric_dtype(values):
            safe[name] = values.map({value: _csv_cell(value) for value in values.dropna().unique()}.get)
    return safe.rename(columns=_csv_cell).to_csv(index=False, lineterminator="\n")


def json_text(contents: dict[str, Any]) -> str:
    """Strict JSON. A table becomes a list of objects, with null for what is missing."""
    return json.dumps(contents, indent=1, default=_jsonable) + "\n"


def dot_text(names: Sequence[str], summary: pd.DataFrame) -> str:
    """The summary graph for Graphviz, with the lags on its links. A likely one is grey, with its probability."""
    node = {name: f"n{index}" for index, name in enumerate(names)}
    lines = [f"{node[name]} [label={_dot_string(name)}]" for name in names]
    for link in summary.itertuples():
        label, style = ", ".join(map(str, link.lags)), _DOT_STYLES[link.kind]
        if link.probability < SURE:
            label, style = f"{label} ({probability_text(link.probability)})", f"{style}, color=gray60"
        lines.append(f'{node[link.cause]} -> {node[link.effect]} [label="{label}"{style}]')
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def graphml_text(names: Sequence[str], edges: pd.DataFrame) -> str:
    """GraphML, in which a link with no arrow is an undirected edge, and a mutual link an arrow each way.

    Not by networkx, which cannot write both kinds of edge in one graph. What is missing is left out. XML cannot hold
    control characters, so names have them spelt out.
    """
    edges = both_ways(edges)
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    values = edges.drop(columns=["cause", "effect"]).dropna(axis="columns", how="all")
    for name, dtype in values.dtypes.items():
        declared = {"for": "edge", "attr.name": name, "attr.type": _GRAPHML_TYPES.get(dtype.kind, "string")}
        SubElement(root, "key", declared, id=name)
    graph = SubElement(root, "graph", edgedefault="directed")
    for name in names:
        SubElement(graph, "node", id=printable(name))
    for number, (cause, effect, row) in enumerate(
        zip(edges.cause, edges.effect, values.to_dict("records"), strict=True)
    ):
        edge = SubElement(graph, "edge", id=f"e{number}", source=printable(cause), target=printable(effect))
        if row["kind"] in ("undirected", "confounded"):
            edge.set("directed", "false")
        for name, value in row.items():
            if pd.notna(value):
                # JSON spells finite numbers and truth values as XML Schema does.
                SubElement(edge, "data", key=name).text = value if isinstance(value, str) else json.dumps(value)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _csv_cell(value: Any) -> Any:
    if isinstance(value, tuple):
        value = " ".join(map(str, value))
    return shield_formula(value) if isinstance(value, str) else value


def _jsonable(value: Any) -> Any:
    if not isinstance(value, pd.DataFrame):
        return value.item() if isinstance(value, np.generic) else str(value)
    return [
        {name: None if isinstance(cell, float) and not math.isfinite(cell) else cell for name, cell in row.items()}
        for row in with_dates_as_text(value).to_dict("records")
    ]


def _dot_string(name: str) -> str:
    """Graphviz reads backslash codes and HTML entities inside a label."""
    escaped = printable(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'
