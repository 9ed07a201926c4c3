"""Plots of forecasts and effects. Each draws one variable's rows of the table that the library returns."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tscausalnn.core.panel import Panel
from tscausalnn.effects.moments import last_row, row_of
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.files import Input, atomic_write
from tscausalnn.utils.text import listed, plain_name, suggest
from tscausalnn.views.canvas import axes_or_new, literal
from tscausalnn.views.labels import fitted_name, quantity
from tscausalnn.views.plots import finish, shade
from tscausalnn.views.scene import BLUE, COLUMN, GREY

if TYPE_CHECKING:
    from tscausalnn.graph.result import CausalGraph

_SIZE = COLUMN + 200j
_FEWEST_PAST, _PAST_PER_STEP = 40, 4
_MOST_MARKED = 30
_MOST_PANELS, _PANELS_ACROSS = 24, 3
_FILE_TYPES = (".png", ".pdf", ".svg")


def plot_forecast(graph: "CausalGraph", variable: str, legend: bool, ax: Axes | None, **keywords: Any) -> Axes:
    """See `CausalGraph.plot_forecast`."""
    table = rows_of(graph.forecast(**keywords), graph.panel, [variable])
    start, given, level = keywords.get("start"), keywords.get("given"), keywords.get("level", 0.9)
    return draw_forecast(graph.panel, start, given, level, table, axes_or_new(ax, _SIZE), legend)


def plot_effect(graph: "CausalGraph", cause: str, effect: str, legend: bool, ax: Axes | None, **keywords: Any) -> Axes:
    """See `CausalGraph.plot_effect`."""
    table = rows_of(graph.effect(cause, effect, **keywords), graph.panel, [effect])
    title = effect_title(cause, *(keywords.get(name) for name in ("change", "sustained", "hold", "via")))
    return draw_effect(graph.panel, title, keywords.get("level", 0.95), table, axes_or_new(ax, _SIZE), legend)


def rows_of(table: pd.DataFrame, panel: Panel, names: Sequence[str]) -> pd.DataFrame:
    """The rows of some variables."""
    labels = [quantity(panel, plain_name(name)) for name in names]
    for name, label in zip(names, labels, strict=True):
        if not (table.variable == label).any():
            raise InputError(f"The fitted model has no variable {name!r}. {suggest(name, table.variable.unique())}")
    return table[table.variable.isin(labels)]


def draw_forecast(
    panel: Panel, start: Any, given: Any, level: float, table: pd.DataFrame, ax: Axes, legend: bool
) -> Axes:
    """The forecast, after a stretch of what was observed."""
    label, steps = table.variable.iloc[0], len(table)
    column = [quantity(panel, name) for name in panel.names].index(label)
    before = last_row(panel) if start is None else row_of(panel, start) - 1
    rows = np.arange(before - min(max(_FEWEST_PAST, _PAST_PER_STEP * steps), panel.history[before]), before + 1)
    clock = np.arange(len(panel.step)) if panel.times is None else panel.times
    time = before + table.step.to_numpy() if panel.times is None else table.time.to_numpy()
    seen = rows if start is None else np.append(rows, before + table.step)
    seen = seen[~np.isnan(panel.values[seen, column])]
    ax.plot(clock[seen], panel.values[seen, column], color=GREY, linewidth=1.1, label="observed")
    # The forecast starts from the last row, which also gives a single step a width.
    time = np.append(clock[before], time)
    mean, low, high = (np.append(panel.values[before, column], table[name]) for name in ("forecast", "low", "high"))
    is_set = given is not None and panel.names[column] in map(plain_name, given)
    name = "as given" if is_set else "forecast" if start is None else "would have been"
    ax.plot(time, mean, color=BLUE, linewidth=1.6, label=name, zorder=3)
    if (low < high).any():
        shade(ax, time, low, high, level, "interval")
    if time.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    if given is not None and len(others := [name for name in given if plain_name(name) != panel.names[column]]):
        _title(ax, fitted_name(f"With {listed(others, 3)} as given", 50, 2))
    return finish(ax, "Row" if panel.times is None else "Time", fitted_name(label, 30, 3), legend, has_zero=False)


def effect_title(cause: str, change: Any, sustained: Any, hold: Any, via: Any) -> str:
    """What was done to the cause."""
    how = "held" if hold else "at every step" if sustained else "once"
    through = f", by way of {listed([via] if isinstance(via, str) else via, 3)}" if via is not None else ""
    return fitted_name(f"{fitted_name(cause, 40)} {change:+g}, {how}{through}", 50, 3)


def draw_effect(panel: Panel, title: str, level: float, table: pd.DataFrame, ax: Axes, legend: bool) -> Axes:
    """The effect over its steps, under the note that most of them have."""
    time, notes = table.step.to_numpy() * panel.step_size, table.note[~table.note.isin(["", "no path this soon"])]
    ax.plot(
        time,
        table.effect,
        ".-" if len(table) <= _MOST_MARKED else "-",
        color=BLUE,
        linewidth=1.6,
        label="effect",
        zorder=3,
        clip_on=False,
    )
    shade(ax, time, table.low, table.high, level, "interval")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    _title(ax, title + (f"\n({notes.mode().iloc[0]})" if len(notes) else ""))
    return finish(
        ax, f"{panel.unit.capitalize()}s later", fitted_name(f"Change in {table.variable.iloc[0]}", 30, 3), legend
    )


def save_panels(
    path: Path, table: pd.DataFrame, draw: Callable[[pd.DataFrame, Axes, bool], Axes], sources: Sequence[Input]
) -> None:
    """Write a picture with a panel for each variable of `table`, without pyplot."""
    groups = [rows for _, rows in table.groupby("variable", sort=False)]
    if path.suffix.lower() not in _FILE_TYPES:
        raise InputError(
            f"A plot's file ends in {listed(_FILE_TYPES).replace(' and ', ' or ')}, and {path.name!r} does not."
        )
    if len(groups) > _MOST_PANELS:
        raise InputError(f"A plot holds up to {_MOST_PANELS} variables, not {len(groups)}. Name those to draw.")
    across = min(len(groups), _PANELS_ACROSS)
    down = -(-len(groups) // across)
    figure = Figure((across * _SIZE.real / 72, down * _SIZE.imag / 72), dpi=200, layout="constrained")
    for place, rows in enumerate(groups):
        draw(rows, figure.add_subplot(down, across, place + 1), True)
    with atomic_write(path, sources) as draft:
        figure.savefig(draft, format=path.suffix.lower()[1:])


def _title(ax: Axes, text: str) -> None:
    title, keywords = literal(text)
    ax.set_title(title, fontsize=9, **keywords)
