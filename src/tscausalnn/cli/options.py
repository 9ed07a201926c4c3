"""Options that several commands share, each declared once."""

import csv
import functools
import glob
import inspect
import json
import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from tscausalnn.utils.errors import InputError

Command = Callable[..., None]
Keywords = dict[str, Any]


class TableFormat(StrEnum):
    """How a command's tables are written."""

    table = "table"
    csv = "csv"
    json = "json"


def _panel(name: str) -> Callable[..., Any]:
    return functools.partial(typer.Option, rich_help_panel=name, show_default=False)


_reading, _knowledge, _method = _panel("Reading the table"), _panel("What you already know"), _panel("The search")


def _expanded(files: list[str]) -> list[str]:
    """The files that * and ? stand for, since the shells of Windows leave that to the program.

    Typer would do it to every argument, also to the * of a link and to a name such as "%RH%".
    """
    matches = [sorted(glob.glob(file.replace("[", "[[]"))) for file in files]  # noqa: PTH207
    return [
        name
        for file, found in zip(files, matches, strict=True)
        for name in (found if found and file not in found else [file])
    ]


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        callback=_expanded,
        help="A table of time series, or - for standard input. Several are runs, or are joined on their clock.",
    ),
]
Format = Annotated[TableFormat, typer.Option("--format", metavar="NAME", help=f"One of {', '.join(TableFormat)}.")]


def with_options(**groups: Callable[..., Keywords]) -> Callable[[Command], Command]:
    """Give a command the options of each group. Its parameter of the same name gets what the group returns."""

    def decorate(command: Command) -> Command:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = [
            member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for member in members.get(name, {name: own}).values()
        ]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            gathered = {name: groups[name](**{key: given.pop(key) for key in members[name]}) for name in groups}
            command(**given, **gathered)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def reading_options(
    time: Annotated[
        str | None, _reading(metavar="COLUMN", help="The clock; -COLUMN if it counts back, or rows for none.")
    ] = None,
    series: Annotated[list[str] | None, _reading(metavar="A,B,...", help="Tell independent runs apart.")] = None,
    columns: Annotated[
        list[str] | None, _reading(metavar="A,B,...", help="The variables to keep; * is any text.")
    ] = None,
    mask: Annotated[str | None, _reading(metavar="COLUMN", help="True or 1 in the rows to explain.")] = None,
    resample: Annotated[str | None, _reading(metavar="STEP", help="Average to a step, such as 5min or 1D.")] = None,
    day_first: Annotated[
        bool | None, _reading("--day-first/--month-first", help="How to read a date like 01/02/2024.")
    ] = None,
    missing: Annotated[list[str] | None, _reading(metavar="A,B,...", help="Codes for a missing value, or ''.")] = None,
    counters: Annotated[list[str] | None, _reading(metavar="A,B,...", help="The cumulative counters, or ''.")] = None,
    smoothed: Annotated[
        list[str] | None, _reading(metavar="A,B,...", help="The centred moving averages, or ''.")
    ] = None,
    decimal: Annotated[str | None, _reading(metavar="MARK", help="The decimal mark, where it is unclear.")] = None,
    encoding: Annotated[str | None, _reading(metavar="NAME", help="Of a text file that is not UTF-8.")] = None,
    sheet: Annotated[str | None, _reading(metavar="NAME", help="The sheet of a workbook, or a file in a zip.")] = None,
    sep: Annotated[str | None, _reading(metavar="TEXT", help="The separator: a character or a regex.")] = None,
    header: Annotated[str | None, _reading(metavar="N", help="The header's row from 0, rows N,M or none.")] = None,
    skiprows: Annotated[str | None, _reading(metavar="N", help="Skip N lines, or the lines N,M from 0.")] = None,
    date_format: Annotated[str | None, _reading(metavar="FORMAT", help="Of the times, such as %d.%m.%Y.")] = None,
) -> Keywords:
    """The keywords of `ReadOptions`."""
    keywords = _given({name: names(value) if isinstance(value, list) else value for name, value in locals().items()})
    return keywords | {name: _parse_rows(keywords[name]) for name in ("header", "skiprows") if name in keywords}


def _parse_rows(text: str) -> Any:
    """Parse "3", "0,2" or "none". Other text is left for the reader to reject."""
    rows = [int(cell) if cell.isdecimal() else cell for cell in _cells(text) if cell]
    return None if text.lower() == "none" else rows if "," in text or not rows else rows[0]


def knowledge_options(
    forbid: Annotated[
        list[str] | None,
        _knowledge(metavar="LINK", help="CAUSE,EFFECT or CAUSE,EFFECT,LAG cannot exist; * is any text. Repeatable."),
    ] = None,
    require: Annotated[
        list[str] | None, _knowledge(metavar="LINK", help="This link exists; with no lag, at its best. Repeatable.")
    ] = None,
    forbid_file: Annotated[Path | None, _knowledge(metavar="CSV", help="Forbidden links: cause,effect,lag.")] = None,
    require_file: Annotated[Path | None, _knowledge(metavar="CSV", help="Required links: cause,effect,lag.")] = None,
    targets: Annotated[list[str] | None, _knowledge(metavar="A,B,...", help="Find only their drivers.")] = None,
) -> Keywords:
    """The keywords `forbid`, `require` and `targets`."""
    constraints = {"forbid": _links(forbid, forbid_file, "forbid"), "require": _links(require, require_file, "require")}
    return _given({**constraints, "targets": names(targets)})


def search_options(
    max_lag: Annotated[int | None, _method(metavar="N", help="The longest lag. The default chooses one.")] = None,
    fdr: Annotated[float | None, _method(metavar="SHARE", help="The accepted share of false links (0.05).")] = None,
    seed: Annotated[int | None, _method(metavar="N", help="For whatever draws random numbers (0).")] = None,
    device: Annotated[str | None, _method(metavar="NAME", help="auto (the default), cpu, cuda or cuda:N.")] = None,
) -> Keywords:
    """The keywords that every method takes."""
    return _given(locals())


def names(lists: list[str] | None) -> list[str] | None:
    """The names in one or more comma-separated lists."""
    return None if lists is None else [name for text in lists for name in _cells(text) if name]


def assignments(texts: list[str] | None) -> Keywords:
    """NAME=VALUE pairs. A value is read as JSON where it can be, and is otherwise text."""
    options = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {text!r}.")
        try:
            options[name] = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
        except ValueError:
            options[name] = value
    return options


def table_source(files: list[str]) -> str | list[str]:
    """The `data` argument for the files on the command line."""
    return files[0] if len(files) == 1 else files


def as_options(message: str) -> str:
    """A message of the library, with the keywords that it names spelt as options. Quoted text is the user's."""
    groups = reading_options, knowledge_options, search_options
    keywords = {name for group in groups for name in inspect.signature(group).parameters} | {"start", "target"}

    def spell(match: re.Match[str]) -> str:
        keyword = match[0].strip("`")
        if keyword == "day_first":
            return "--day-first or --month-first"
        return f"--{keyword.replace('_', '-')}" if keyword in keywords else match[0]

    return re.sub(r"(?<!\w)'[^']*'|`\w+`|\bmax_lag\b", spell, message)


def _links(inline: list[str] | None, file: Path | None, role: str) -> list[Any] | None:
    links: list[Any] = [_cells(text) for text in inline or ()]
    if short := [text for text in inline or () if len(_cells(text)) not in (2, 3)]:
        raise InputError(f"--{role} takes CAUSE,EFFECT or CAUSE,EFFECT,LAG, not {short[0]!r}. See also --{role}-file.")
    return [*links, file] if file else links or None


def _cells(text: str) -> list[str]:
    """As in a CSV row, a name that holds a comma goes in double quotes."""
    return [cell.strip() for row in csv.reader(text.splitlines(keepends=True), skipinitialspace=True) for cell in row]


def _given(keywords: Keywords) -> Keywords:
    return {name: value for name, value in keywords.items() if value is not None}
