"""`tscausalnn discover`, which takes a table to a graph, and `inspect`, the first look before it."""

__lazy_modules__ = [
    "tscausalnn.api.many",
    "tscausalnn.graph.formats",
    "tscausalnn.graph.provenance",
    "tscausalnn.graph.result",
    "tscausalnn.utils.extras",
    "tscausalnn.utils.files",
]

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

import tscausalnn
from tscausalnn.api.many import discover_many
from tscausalnn.cli import options
from tscausalnn.cli.graphs import (
    Folder,
    GraphFormat,
    Shown,
    View,
    Written,
    check_view,
    show_graph,
    show_groups,
)
from tscausalnn.cli.options import Files, Format, Keywords, TableFormat, with_options
from tscausalnn.cli.output import SOME_FAILED, progress_bar, say, say_notes, show, terminal_width
from tscausalnn.graph.formats import csv_text, json_text
from tscausalnn.graph.provenance import source_files
from tscausalnn.graph.result import check_folder
from tscausalnn.methods import DEFAULT_METHOD, METHODS, check_options
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import import_extra, quietly
from tscausalnn.utils.files import atomic_write, check_writable, make_folder


def _many(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Many fits", show_default=False)


@with_options(search=options.search_options, reading=options.reading_options, knowledge=options.knowledge_options)
def discover(
    files: Files,
    *,
    search: Keywords,
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.", rich_help_panel="The search")
    ] = DEFAULT_METHOD,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="An option of the method.", rich_help_panel="The search"),
    ] = None,
    reading: Keywords,
    knowledge: Keywords,
    form: Written = GraphFormat.table,
    view: Shown = None,
    out: Folder = None,
    bootstrap: Annotated[int, _many("Give each link a stability, from N resamples.", "N")] = 0,
    by: Annotated[list[str] | None, _many("One graph for each value of this column.", "COLUMN")] = None,
    each: Annotated[bool, _many("One graph for each file.", None, "--each")] = False,
    netcdf: Annotated[
        Path | None, _many("Also write the groups' links as arrays over their coordinates.", "FILE")
    ] = None,
    workers: Annotated[int | None, _many("Local processes. The default is one a core.", "N")] = None,
    scheduler: Annotated[str | None, _many("Run on this Dask scheduler.", "ADDRESS")] = None,
) -> None:
    """Find which variable drives which, at what lag."""
    if scheduler is not None:
        # Dask logs a traceback for each lost connection, which the library reports in one line.
        logging.disable(logging.ERROR)
    own = options.assignments(settings)
    check_options(method, own)
    keywords = {"method": method, "bootstrap": bootstrap, "workers": workers, "scheduler": scheduler}
    keywords |= search | reading | knowledge | own
    check_view(view, form)
    if not (by or each):
        if netcdf is not None:
            raise InputError("--netcdf is for many groups. Say what a group is with --by or --each.")
        return _one_graph(options.table_source(files), keywords, form, view, out)
    if by and each:
        raise InputError("--by and --each both say what a group is. Give one or the other.")
    if view == View.candidates or form in (GraphFormat.dot, GraphFormat.graphml):
        raise InputError(
            "Groups are written as one table. Use --format table, csv or json, and --show edges or summary."
        )
    return _many_graphs(files, {**keywords, "by": options.names(by)}, form, view, out, netcdf)


def _one_graph(data: Any, keywords: Keywords, form: GraphFormat, view: View | None, out: Path | None) -> None:
    with progress_bar() as progress:
        if out is not None:
            check_folder(out, source_files(data, keywords.get("forbid"), keywords.get("require")))
        graph = tscausalnn.discover(data, progress=progress, **keywords)
        if out is not None:
            graph.write(out)
    show_graph(graph, form, view, out)


def _many_graphs(
    files: list[str], keywords: Keywords, form: GraphFormat, view: View | None, out: Path | None, netcdf: Path | None
) -> None:
    with progress_bar() as progress:
        inputs = source_files(files, keywords.get("forbid"), keywords.get("require"))
        if netcdf is not None:
            import_extra("xarray", "--netcdf")
            check_writable(netcdf, inputs)
        graphs = discover_many(files, out=out, progress=progress, **keywords)
        if netcdf is not None:
            make_folder(netcdf.parent)
            with atomic_write(netcdf, inputs) as draft, quietly():
                graphs.to_xarray().to_netcdf(draft)
    show_groups(graphs, form, view)
    say_notes(graphs.notes)
    for group, reason in graphs.failures.items():
        say(f"Failed: {group}: {reason}")
    say(f"{graphs.headline}{'' if out is None else f'; written to {out}'}")
    if graphs.failures:
        raise typer.Exit(SOME_FAILED)


@with_options(reading=options.reading_options)
def inspect(
    files: Files,
    *,
    kpss_regression: Annotated[
        str, typer.Option(metavar="c|ct", help="KPSS tests around a constant (c) or a straight line (ct).")
    ] = "c",
    form: Format = TableFormat.table,
    reading: Keywords,
) -> None:
    """Show how a table is read, and each variable's stationarity, gaps, trend and periods."""
    with progress_bar():
        found = tscausalnn.inspect(options.table_source(files), kpss_regression=kpss_regression, **reading)
    if form == TableFormat.table:
        # Here the notes on the reading are the result.
        return show(found.to_text(terminal_width()))
    say_notes(found.notes)
    show(csv_text(found.table) if form == TableFormat.csv else json_text({"table": found.table, "notes": found.notes}))
