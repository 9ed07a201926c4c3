"""One HTML file that works offline."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tscausalnn.core.constraints import target_mask
from tscausalnn.core.panel import Panel
from tscausalnn.effects.shapes import LinkShape
from tscausalnn.graph.certainty import SURE
from tscausalnn.graph.finding import NET_SHARE, lead
from tscausalnn.graph.formats import csv_text
from tscausalnn.utils.text import printable
from tscausalnn.views.curves import has_spread, is_level, season_of, strength_by_row, thinned
from tscausalnn.views.labels import VARIES, quantity
from tscausalnn.views.near_misses import near_misses
from tscausalnn.views.pages import ARROWS, render, svg
from tscausalnn.views.scene import SIGN_COLOURS
from tscausalnn.views.selection import Wishes
from tscausalnn.views.summary import summary_scene

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

MOST_ROWS = 5000
MOST_CURVES = 1500
_MOST_NEAR_MISSES = 30
_CURVE_POINTS, _TIME_POINTS, _SERIES_POINTS = 33, 600, 50_000
_CONFIDENCE = 0.95
_STEPS = 999
_MOST_TICKS = 6
# A line break within quotes is part of a name.
_CSV_LINE = re.compile(r'(?:"[^"]*"|[^"\n])+\n')
# NumPy's date units, coarsest first, each with the shortest span that ticks in that unit suit.
_TICK_UNITS = (("Y", "1200D"), ("M", "100D"), ("D", "3D"), ("h", "3h"), ("m", "3min"), ("s", "3s"), ("ms", "0s"))


def report_html(graph: "CausalGraph") -> str:
    """The graph, its links with their evidence and curves, the series, the notes and how to repeat the run."""
    panel, candidates = graph.panel, near_misses(graph)
    near = candidates[:_MOST_NEAR_MISSES]
    scene = summary_scene(graph, Wishes(), near)
    drawn = graph.edges.index.isin([row for stroke in scene.strokes for row in stroke.rows])
    # Those in the picture come first, so that a click on it always finds its row.
    edges = graph.edges.iloc[np.lexsort((-graph.edges.strength, ~drawn))[:MOST_ROWS]]
    links = _records(edges, panel) + _records(near, panel)
    header, *lines = _CSV_LINE.findall(csv_text(edges))
    lines += _CSV_LINE.findall(csv_text(near.reindex(columns=edges.columns)))[1:]
    for link, line in zip(links, lines, strict=True):
        link["csv"] = line
    if graph.fit.model is not None:
        for link, edge in zip(links[:MOST_CURVES], edges.itertuples(), strict=False):
            if edge.kind != "confounded":
                shape = LinkShape(graph.equations, edge.cause, edge.effect, edge.lag, either_way=True)
                link |= _curves(shape, edge.varying)
    data = {
        "names": [printable(name) for name in panel.names],
        "quantities": [printable(quantity(panel, name)) for name in panel.names],
        "links": links,
        "csvHeader": header,
        "candidates": len(candidates),
        "targets": np.flatnonzero(target_mask(graph.settings.get("targets"), graph.names)).tolist(),
        "colours": SIGN_COLOURS,
        "netShare": NET_SHARE,
        "arrows": ARROWS,
        "variesMark": VARIES,
        "tested": graph.fit.q_values is not None,
        "weighed": graph.fit.probabilities is not None,
        "sure": SURE,
        "fitted": graph.fit.model is not None,
        "level": _CONFIDENCE,
        "steps": _STEPS,
        **_series(panel),
    }
    return render(
        "report.html",
        graph=graph,
        lead=lead(graph),
        picture=svg(scene, graph.headline),
        data=data,
        left_out=len(graph.edges) - len(edges),
        files=list(dict.fromkeys(source.name for source in graph.sources)),
    )


def _records(links: pd.DataFrame, panel: Panel) -> list[dict[str, Any]]:
    """Variables go by number, and what is missing is left out. Rounding could make a likely link sure."""
    number = {name: index for index, name in enumerate(panel.names)}
    links = links.assign(cause=links.cause.map(number), effect=links.effect.map(number), row=links.index)
    return [
        {
            name: float(f"{cell:.4g}") if isinstance(cell, float) and name != "probability" else cell
            for name, cell in row.items()
            if pd.notna(cell)
        }
        for row in links.to_dict("records")
    ]


def _curves(shape: LinkShape, varies: bool) -> dict[str, Any]:
    curve = shape.response(_CONFIDENCE)
    points = curve.to_numpy()[np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).round().astype(int))].T
    response = {
        "variables": shape.equations.model.variables[[shape.cause, shape.effect]].tolist(),
        "x": _packed(points[:1]),
        "y": _packed(points[1 : 6 if has_spread(curve) else 4]),
    }
    if not varies:
        return {"response": response}
    if is_level(table := strength_by_row(shape, _CONFIDENCE)):
        # What varies is the curve's shape, which a level line would deny.
        return {"response": response}
    season = season_of(shape, table)
    table = season.table if season else thinned(table, _TIME_POINTS)
    size = {"x": table.index.tolist(), "y": _packed(table[["strength", "low", "high"]].to_numpy().T)}
    return {"response": response, "overTime": size | ({"axis": season.axis, "ticks": season.ticks} if season else {})}


def _series(panel: Panel) -> dict[str, Any]:
    """Each variable's least and greatest value in each stretch of rows. Runs lie end to end."""
    rows = len(panel.values)
    stretches = min(max(_SERIES_POINTS // len(panel.names), 60), _TIME_POINTS, rows)
    starts = np.arange(stretches) * rows // stretches
    bounds = np.array([extreme.reduceat(panel.values, starts) for extreme in (np.fmin, np.fmax)])
    missing = np.isnan(panel.values).sum(axis=0).tolist()
    breaks = np.flatnonzero(panel.history == 0)[1:]
    return {
        "rows": rows,
        "starts": starts.tolist(),
        "series": [{**_packed(bounds[:, :, i]), "missing": count} for i, count in enumerate(missing)],
        "breaks": breaks.tolist() if len(breaks) <= 40 else [],
        "ticks": _time_ticks(panel),
        "clock": "Step" if panel.times is None else "Time",
    }


def _time_ticks(panel: Panel) -> list[tuple[int, str]]:
    """Rows at which the clock reads something round, and what it reads."""
    times = panel.step if panel.times is None else panel.times
    if times.dtype.kind == "M":
        span = pd.Timedelta(times.max() - times.min())
        coarse = times.astype(f"M8[{next(unit for unit, least in _TICK_UNITS if span >= pd.Timedelta(least))}]")
    else:
        unit = 10.0 ** np.floor(np.log10(np.ptp(times) / 3))
        coarse = np.floor(times / unit + 1e-9) * unit
    rows = np.flatnonzero(np.append(coarse[0] == times[0], coarse[1:] != coarse[:-1]))
    if not len(rows):
        return []
    rows = rows[:: -(-len(rows) // _MOST_TICKS)]
    if times.dtype.kind != "M":
        return [(row, f"{coarse[row]:.12g}") for row in rows.tolist()]
    stamps = np.datetime_as_string(coarse[rows], "m" if coarse.dtype == "M8[h]" else None)
    return [(row, stamp.rpartition("T")[2]) for row, stamp in zip(rows.tolist(), stamps.tolist(), strict=True)]


def _packed(lines: np.ndarray) -> dict[str, Any]:
    """[line, point] as small whole numbers between two bounds, with -1 for what is missing."""
    seen = np.isfinite(lines)
    low, high = (float(lines[seen].min()), float(lines[seen].max())) if seen.any() else (0.0, 0.0)
    steps = np.where(seen, (lines - low) / (high - low or 1) * _STEPS, -1)
    return {"low": low, "high": high, "lines": steps.round().astype(int).tolist()}
