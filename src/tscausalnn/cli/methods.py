"""`tscausalnn methods` and `compare`: what there is to choose from, and how the choices differ on one table."""

__lazy_modules__ = ["tscausalnn.graph.formats"]

from pathlib import Path
from typing import Annotated

import typer

import tscausalnn
from tscausalnn.cli import options
from tscausalnn.cli.options import Files, Format, Keywords, TableFormat, with_options
from tscausalnn.cli.output import SOME_FAILED, progress_bar, say, say_notes, show, terminal_width
from tscausalnn.graph.formats import csv_text
from tscausalnn.methods import METHODS, check_options, method_options
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import wrapped


def methods(
    name: Annotated[str | None, typer.Argument(metavar="METHOD", help="List this method's options.")] = None,
) -> None:
    """List the methods, or the options that --set takes for one."""
    if name is None:
        width = max(map(len, METHODS))
        lines = [f"{key:{width}}  {method.description}" for key, method in METHODS.items()]
        return show("\n".join(wrapped(line, terminal_width(), width + 2) for line in lines))

    check_options(name, {})
    lines = [
        f"{option.name}={option.default}\n{wrapped(f'    {option.help}', terminal_width(), 4)}".rstrip()
        for option in method_options(name)
    ]
    show("\n".join(lines) or f"{name} has no options of its own.")


@with_options(search=options.search_options, reading=options.reading_options, knowledge=options.knowledge_options)
def compare(
    files: Files,
    *,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--methods",
            "--method",
            metavar="A,B,...",
            help=f"Any of {', '.join(METHODS)}. The default is up to four quick ones.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="METHOD.NAME=VALUE", help="An option of one method.")
    ] = None,
    truth: Annotated[Path | None, typer.Option(metavar="CSV", help="Score against these: cause,effect,lag.")] = None,
    self_links: Annotated[bool, typer.Option(help="Whether a variable's links to itself are scored.")] = True,
    form: Format = TableFormat.table,
    search: Keywords,
    reading: Keywords,
    knowledge: Keywords,
) -> None:
    """Run several methods, show where they agree, and score them if the truth is known."""
    by_method: dict[str, Keywords] = {}
    for name, value in options.assignments(settings).items():
        method, dot, option = name.partition(".")
        if not dot:
            raise InputError(f"--set takes METHOD.NAME=VALUE here, so {name!r} needs its method in front.")
        by_method.setdefault(method, {})[option] = value
    with progress_bar() as progress:
        result = tscausalnn.compare(
            options.table_source(files),
            methods=options.names(methods) or None,
            truth=truth,
            self_links=self_links,
            options=by_method,
            progress=progress,
            **search | reading | knowledge,
        )
    say_notes(result.notes)
    if form == TableFormat.csv:
        show(csv_text(result.agreement if result.scores is None else result.scores))
    else:
        show(result.to_json() if form == TableFormat.json else result.to_text(terminal_width()))
    for method, reason in result.failures.items():
        say(f"Failed: {method}: {reason}")
    if result.failures:
        raise typer.Exit(SOME_FAILED)
