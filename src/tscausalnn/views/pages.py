"""HTML and SVG from templates, which escape every value."""

from base64 import b64encode
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from tscausalnn.graph.certainty import expected_wrong
from tscausalnn.graph.finding import lead
from tscausalnn.graph.printing import table_text
from tscausalnn.utils.notes import split_notes
from tscausalnn.utils.text import printable
from tscausalnn.views import scene as drawing
from tscausalnn.views.selection import Wishes, edges_to_draw
from tscausalnn.views.summary import summary_scene

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

_NOTEBOOK_ROWS, _NOTEBOOK_WIDTH = 15, 440.0
ARROWS = {"directed": "→", "mutual": "⇄", "undirected": "—", "confounded": "↔", "none": "⇢"}


def render(template: str, **values: Any) -> str:
    """A file of `templates`, filled in."""
    return _environment().get_template(template).render(**values)


def svg(scene: drawing.Scene, title: str) -> str:
    """A scene as an SVG element, whose text is text."""
    return render("scene.svg", scene=scene, frame=scene.frame(), title=title)


def notebook_html(graph: "CausalGraph") -> str:
    """The summary graph, the strongest links and the notes. It has no script, so an untrusted notebook shows it too."""
    picture = b64encode(svg(summary_scene(graph, Wishes(width=_NOTEBOOK_WIDTH)), graph.headline).encode()).decode()
    links = edges_to_draw(graph.edges, self_links=False).nlargest(_NOTEBOOK_ROWS, "strength")
    figures = links.filter(["probability", "strength", "sign", "q_value", "stability"]).dropna(
        axis="columns", how="all"
    )
    # Rounded as `print` rounds them.
    columns = {name: table_text(figures[[name]]).split("\n")[1:] for name in figures}
    table = {"links": links.to_dict("records"), "columns": columns, "wrong": expected_wrong(links)}
    return render("notebook.html", graph=graph, lead=lead(graph), picture=picture, **table)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tscausalnn.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(printable=printable, points=_points, pt=lambda value: f"{value:.1f}")
    environment.globals.update(drawing=drawing, arrows=ARROWS, split_notes=split_notes)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _points(path: np.ndarray) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in path.tolist())
