"""`tscausalnn show`, `forecast`, `effect`, `paths`, `variance-shares` and `backtest`: the uses of a saved graph."""

__lazy_modules__ = ["pandas", "tscausalnn.graph.formats", "tscausalnn.graph.printing", "tscausalnn.views.outlooks"]

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import tscausalnn
from tscausalnn.cli import output
from tscausalnn.cli.graphs import Folder, GraphFormat, Shown, Written, check_view, show_graph
from tscausalnn.cli.options import Format, TableFormat, names
from tscausalnn.graph.formats import csv_text, json_text
from tscausalnn.graph.printing import table_text
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import counted
from tscausalnn.views.outlooks import draw_effect, draw_forecast, effect_title, rows_of, save_panels

Saved = Annotated[Path, typer.Argument(metavar="GRAPH", help="A saved graph, or the folder of discover's --out.")]
Steps = Annotated[int, typer.Option(metavar="N", help="How many steps ahead.")]
Level = Annotated[float, typer.Option(metavar="SHARE", help="What the interval from low to high covers.")]
Seed = Annotated[int, typer.Option(metavar="N", help="For the simulation.")]
Cause = Annotated[str, typer.Argument(metavar="CAUSE", help="The variable to change.")]
Change = Annotated[float, typer.Option(metavar="AMOUNT", help="What is added to the cause, in its units.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw it, as PNG, PDF or SVG.")]


def show(saved: Saved, form: Written = GraphFormat.table, view: Shown = None, out: Folder = None) -> None:
    """Print or export a saved graph, or write its figure and report."""
    check_view(view, form)
    with output.progress_bar():
        graph = tscausalnn.load(saved)
        if out is not None:
            graph.write(out)
    show_graph(graph, form, view, out)


def forecast(
    saved: Saved,
    steps: Annotated[int | None, typer.Option(metavar="N", help="How many steps ahead (10, or those given).")] = None,
    given: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B,...", help="Set a variable's path; one value holds throughout. Repeatable."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Say what would have happened from this time, or row, on.")
    ] = None,
    level: Level = 0.9,
    seed: Seed = 0,
    plot: Plot = None,
    variables: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Those to show. The default is all.")
    ] = None,
    form: Format = TableFormat.table,
) -> None:
    """Forecast the steps after the table's last row, from a saved graph."""
    paths = dict(map(_path, given)) if given else None
    with output.progress_bar():
        graph = tscausalnn.load(saved)
        table = graph.forecast(steps, given=paths, start=start, level=level, seed=seed)
        if variables:
            table = rows_of(table, graph.panel, names(variables) or [])
        if plot is not None:
            save_panels(
                plot, table, partial(draw_forecast, graph.panel, start, paths, level), graph.get_protected_files()
            )
    _show_table("forecast", table, form)


def effect(
    saved: Saved,
    cause: Cause,
    effect: Annotated[str | None, typer.Argument(metavar="EFFECT", help="The default is every variable.")] = None,
    change: Change = 1.0,
    sustained: Annotated[bool, typer.Option("--sustained", help="Add it at every step, not only at step 0.")] = False,
    hold: Annotated[bool, typer.Option("--hold", help="Keep the cause that far above its course.")] = False,
    via: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Only the part that passes through these.")
    ] = None,
    steps: Steps = 10,
    level: Level = 0.95,
    seed: Seed = 0,
    plot: Plot = None,
    form: Format = TableFormat.table,
) -> None:
    """Show what a change in one variable does to others, from a saved graph."""
    with output.progress_bar():
        graph, through = tscausalnn.load(saved), names(via)
        table = graph.effect(
            cause, effect, change, steps, sustained=sustained, hold=hold, via=through, level=level, seed=seed
        )
        if plot is not None:
            title = effect_title(cause, change, sustained, hold, through)
            save_panels(plot, table, partial(draw_effect, graph.panel, title, level), graph.get_protected_files())
    _show_table("effect", table, form)


def paths(
    saved: Saved,
    cause: Cause,
    effect: Annotated[str, typer.Argument(metavar="EFFECT", help="The variable that it reaches.")],
    change: Change = 1.0,
    steps: Steps = 10,
    level: Level = 0.95,
    seed: Seed = 0,
    form: Format = TableFormat.table,
) -> None:
    """List the routes from one variable to another, with the share of the effect that each carries."""
    with output.progress_bar():
        table = tscausalnn.load(saved).paths(cause, effect, change, steps, level=level, seed=seed)
    if table.empty and form == TableFormat.table:
        output.show(f"No path was found from {cause!r} to {effect!r} within {counted(steps, 'step')}.")
    else:
        _show_table("paths", table, form)


def variance_shares(
    saved: Saved, steps: Steps = 10, level: Level = 0.95, seed: Seed = 0, form: Format = TableFormat.table
) -> None:
    """Show whose shocks make each variable's forecast error, from a saved graph."""
    with output.progress_bar():
        table = tscausalnn.load(saved).variance_shares(steps, level=level, seed=seed)
    _show_table("variance_shares", table.round(3) if form == TableFormat.table else table, form)


def backtest(
    saved: Saved,
    steps: Steps = 1,
    origins: Annotated[int | None, typer.Option(metavar="N", help="How many past rows to forecast from.")] = None,
    level: Level = 0.9,
    seed: Seed = 0,
    form: Format = TableFormat.table,
) -> None:
    """Score forecasts of past rows beside the last value and a VAR. It fits again at each origin."""
    with output.progress_bar() as progress:
        table = tscausalnn.load(saved).backtest(steps, origins=origins, level=level, seed=seed, progress=progress)
    _show_table("backtest", table, form)


def _path(text: str) -> tuple[str, float | list[float]]:
    """An empty cell leaves its step free."""
    name, _, cells = text.rpartition("=")
    with suppress(ValueError):
        if name:
            return name, [float(cell.strip() or "nan") for cell in cells.split(",")] if "," in cells else float(cells)
    raise InputError(f"--given takes NAME=VALUE or NAME=VALUE,VALUE,..., not {text!r}.")


def _show_table(name: str, table: "pd.DataFrame", form: TableFormat) -> None:
    if form == TableFormat.table:
        output.show(table_text(table.dropna(axis="columns", how="all"), output.terminal_width()))
    else:
        output.show(csv_text(table) if form == TableFormat.csv else json_text({name: table}))
