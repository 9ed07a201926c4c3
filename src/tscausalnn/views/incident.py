"""An incident's report: the suspects' series around the onset, on one time axis. It has no script."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.incidents import wording
from tscausalnn.incidents.ranking import SOURCE
from tscausalnn.views.labels import quantity
from tscausalnn.views.pages import render

_MOST_CHARTS, _MOST_ROWS = 8, 200
_FEWEST_NORMAL_ROWS = 40
_COLUMNS = 1000  # The charts' width; they are 100 high.


def incident_html(
    ranking: pd.DataFrame, panel: Panel, start: Any, target: str | None, notes: list[str], sources: Sequence[Path]
) -> str:
    """The page for a ranking. `start` is None where no incident was found."""
    changed = ranking[ranking.onset.notna()]
    charted = set(wording.suspects(ranking, _MOST_CHARTS).variable) | {target}
    charts = []
    if start is not None:
        first = _row(panel, start)
        rows = np.arange(max(first - max(2 * (len(panel.values) - first), _FEWEST_NORMAL_ROWS), 0), len(panel.values))
        charts = [_chart(row, panel, rows, first) for row in ranking[ranking.variable.isin(charted)].itertuples()]
    return render(
        "incident.html",
        headline=wording.headline(ranking, panel, start),
        file=sources[0].name if sources else None,
        target=target,
        charts=charts,
        listed=list(changed.head(_MOST_ROWS).itertuples()),
        places={name: place for place, name in enumerate(changed.variable, 1)},
        notes=notes,
        panel=panel,
        wording=wording,
    )


def _row(panel: Panel, time: Any) -> int:
    return int(time if panel.times is None else pd.Index(panel.times).searchsorted(time))


def _chart(row: Any, panel: Panel, rows: np.ndarray, start: int) -> dict[str, Any]:
    values, steps = panel.values[rows, panel.names.index(row.variable)], panel.step[rows]
    x = _COLUMNS * (steps - steps[0]) / (steps[-1] - steps[0])
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    y = 94 - 88 * (values - low) / (high - low) if high > low else 50 + 0 * values
    has_onset, times = pd.notna(row.onset), np.arange(rows[-1] + 1) if panel.times is None else pd.Index(panel.times)
    return {
        "row": row,
        "name": quantity(panel, row.variable),
        "has_onset": has_onset,
        "is_source": row.role == SOURCE,
        "line": _line(x, y),
        "start": x[start - rows[0]],
        "onset": x[max(_row(panel, row.onset) - rows[0], 0)] if has_onset else None,
        "range": ("", "") if np.isnan(low) else wording.apart(low, high),
        "ends": [wording.moment(times[end], panel) for end in rows[[0, -1]]],
    }


def _line(x: np.ndarray, y: np.ndarray) -> str:
    """An SVG path that breaks at gaps. Of many rows it keeps the lowest and highest in each column, so spikes stay."""
    known = np.flatnonzero(~np.isnan(y))
    stretch = np.cumsum(np.isnan(y))
    if len(known) > 2 * _COLUMNS:
        columns = pd.Series(y[known], known).groupby(x[known].astype(int))
        known = np.unique([*columns.idxmin(), *columns.idxmax()])
        stretch[known] = np.cumsum(np.diff(x[known], prepend=0) > 2)
    is_first = np.diff(stretch[known], prepend=-1) != 0
    # A line of no length shows a lone value as a dot.
    return "".join(
        f"M{a:.1f} {b:.1f}h0" if first else f"L{a:.1f} {b:.1f}"
        for a, b, first in zip(x[known], y[known], is_first, strict=True)
    )
