"""`tscausalnn differences`, which compares groups or periods, and `population`, for many runs of one kind."""

__lazy_modules__ = [
    "tscausalnn.api.differences",
    "tscausalnn.api.population",
    "tscausalnn.api.study",
    "tscausalnn.graph.formats",
    "tscausalnn.graph.printing",
    "tscausalnn.graph.provenance",
    "tscausalnn.utils.files",
]

import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import tscausalnn
from tscausalnn.api.differences import Differences
from tscausalnn.api.population import Population
from tscausalnn.api.study import Answer
from tscausalnn.cli import options
from tscausalnn.cli.options import Files, Format, Keywords, TableFormat, as_options, with_options
from tscausalnn.cli.output import progress_bar, say, say_notes, show, terminal_width
from tscausalnn.graph.formats import csv_text, json_text
from tscausalnn.graph.printing import table_text
from tscausalnn.graph.provenance import source_files
from tscausalnn.methods import DEFAULT_METHOD, check_options
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.files import check_writable


class Compared(StrEnum):
    """The tables of a comparison."""

    edges = "edges"
    links = "links"
    coefficients = "coefficients"


class Varied(StrEnum):
    """The tables of a population."""

    edges = "edges"
    members = "members"


Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An option of the default method.", rich_help_panel="The search"),
]
Folder = Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the tables and a figure here.")]
_shared_options = with_options(
    search=options.search_options, reading=options.reading_options, knowledge=options.knowledge_options
)


@_shared_options
def differences(
    files: Files,
    *,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Compare its values; or season, month, weekend, year, table."),
    ] = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="TIME", help="A new period starts at this time or row. Repeatable.")
    ] = None,
    search: Keywords,
    settings: Settings = None,
    reading: Keywords,
    knowledge: Keywords,
    form: Format = TableFormat.table,
    view: Annotated[
        Compared | None,
        typer.Option("--show", metavar="NAME", help="A whole table: edges, links (differing or not) or coefficients."),
    ] = None,
    out: Folder = None,
) -> None:
    """Find which links differ between groups, seasons or periods."""
    keywords = {"by": by, "at": at or None, **search, **reading, **knowledge}
    _answer(tscausalnn.differences, Differences, files, keywords, settings, form, view, out)


@_shared_options
def population(
    files: Files,
    *,
    search: Keywords,
    settings: Settings = None,
    reading: Keywords,
    knowledge: Keywords,
    form: Format = TableFormat.table,
    view: Annotated[
        Varied | None,
        typer.Option("--show", metavar="NAME", help="A whole table: edges, or members for each one's own."),
    ] = None,
    out: Folder = None,
) -> None:
    """Find each link's mean over many people or stations, its spread, and each one's own coefficient."""
    _answer(tscausalnn.population, Population, files, search | reading | knowledge, settings, form, view, out)


def _answer(
    ask: Callable[..., "Answer"],
    kind: type["Answer"],
    files: list[str],
    keywords: Keywords,
    settings: list[str] | None,
    form: TableFormat,
    view: Any,
    out: Path | None,
) -> None:
    own = options.assignments(settings)
    check_options(DEFAULT_METHOD, own)
    for name in kind.outputs() if out is not None else ():
        check_writable(Path(out or "", name), source_files(files, keywords.get("forbid"), keywords.get("require")))
    with progress_bar() as progress:
        try:
            answer = ask(options.table_source(files), progress=progress, **keywords, **own)
        except InputError as error:
            raise InputError(
                re.sub(r"(?<!\w)('[^']*')|`(by|at)`", lambda it: it[1] or f"--{it[2]}", str(error))
            ) from None
        if out is not None:
            answer.write(out)
    table = getattr(answer, view or "edges")
    if form == TableFormat.table:
        show(answer.to_text(terminal_width()) if view is None else table_text(table, terminal_width()))
    elif form == TableFormat.csv:
        show(csv_text(table))
    else:
        show(answer.to_json() if view is None else json_text({view: table}))
    say_notes(map(as_options, answer.notes))
    if out is not None:
        say(f"Wrote {', '.join(kind.outputs())} to {out}")
