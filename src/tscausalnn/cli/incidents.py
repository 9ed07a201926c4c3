"""`tscausalnn root-causes`: what changed, and where it started."""

__lazy_modules__ = ["tscausalnn.api.incident", "tscausalnn.graph.provenance", "tscausalnn.utils.files"]

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

import tscausalnn
from tscausalnn.api.incident import OUTPUTS
from tscausalnn.cli import options
from tscausalnn.cli.options import Files, Format, Keywords, TableFormat, with_options
from tscausalnn.cli.output import progress_bar, say, say_notes, show, terminal_width
from tscausalnn.graph.provenance import source_files
from tscausalnn.utils.files import check_writable


def _link_options(**given: Any) -> Keywords:
    return options.knowledge_options(**given)


# All that one may already know, but --targets, which would be mistaken for --target.
_link_options.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [own for own in inspect.signature(options.knowledge_options).parameters.values() if own.name != "targets"]
)


@with_options(reading=options.reading_options, knowledge=_link_options)
def root_causes(
    files: Files,
    *,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="The incident's first time; a row from 0 if there is no clock. Or it is found."
        ),
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="NAME", help="The variable that raised the alert.")] = None,
    max_lag: Annotated[int | None, typer.Option(metavar="N", help="The longest lag of the equations (3).")] = None,
    form: Format = TableFormat.table,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the ranking and the report here.")] = None,
    reading: Keywords,
    knowledge: Keywords,
) -> None:
    """Rank the variables at which an incident may have started."""
    with progress_bar() as progress:
        data = options.table_source(files)
        if out is not None:
            for name in OUTPUTS:
                check_writable(out / name, source_files(data, *knowledge.values()))
        incident = tscausalnn.root_causes(
            data, start, target, max_lag=max_lag, progress=progress, **reading, **knowledge
        )
        if out is not None:
            incident.write(out)
    say_notes(incident.notes)
    show(incident.to_text(terminal_width()) if form == TableFormat.table else getattr(incident, f"to_{form}")())
    if out is not None:
        say(f"Wrote {', '.join(OUTPUTS)} to {out}")
