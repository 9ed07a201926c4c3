"""Parsing of edge lists: constraints and ground-truth graphs."""

from collections.abc import Iterable
from itertools import dropwhile
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from tscausalnn.core.constraints import Link
from tscausalnn.input.delimited import SEPARATORS, decode_to_utf8, split_lines
from tscausalnn.input.header import get_width
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import plain_name, unshield_formula


def read_links(source: Any, role: str) -> list[Link]:
    """Return (cause, effect, lag) triples from triples, pairs, a data frame or a CSV file. A wildcard is None.

    Frames and `Path`s may also occur among the triples. `role` names the list in error messages.
    """
    if source is None:
        return []
    if isinstance(source, str | PathLike | pd.DataFrame):
        source = link_table(source, role)[["cause", "effect", "lag"]].itertuples(index=False, name=None)
    if not isinstance(source, Iterable):
        raise InputError(f"{role} must be a list of (cause, effect, lag), a data frame or a file, not {source!r}.")
    return [link for it in source for link in (read_links(it, role) if _is_table(it) else [_parse_link(it, role)])]


def link_table(source: str | PathLike[str] | pd.DataFrame, role: str) -> pd.DataFrame:
    """Return a data frame or CSV file as a table with the columns cause, effect and lag."""
    table = source if isinstance(source, pd.DataFrame) else _read_csv(source, role)
    table = table.rename(columns=lambda name: str(name).strip().lower())
    if not _is_header(table.columns):
        raise InputError(f"{role} needs the header cause,effect,lag (lag is optional), not {list(table.columns)}.")
    return table if "lag" in table else table.assign(lag=None)


def _read_csv(path: str | PathLike[str], role: str) -> pd.DataFrame:
    """Keep every cell as text, since a variable may be named NA or 01. The header determines the separator."""
    try:
        text = decode_to_utf8(Path(path).expanduser().read_bytes(), None, [])
        lines = [line.decode() for line in text.splitlines(keepends=True)]
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "it is not text")
        raise InputError(f"Cannot read {role} from {str(path)!r}: {reason}. Name a CSV file.") from error
    for separator in SEPARATORS:
        rows = list(dropwhile(lambda row: not _is_header(row), filter(get_width, split_lines(lines, separator)[0])))
        if rows:
            break
    else:
        raise InputError(f"{role} needs the header cause,effect,lag (lag is optional), which {str(path)!r} lacks.")
    width = get_width(rows[0])
    if max(map(get_width, rows)) > width:
        raise InputError(f"The rows of {str(path)!r} have more cells than its header. Quote names with a comma.")
    header, *body = ([unshield_formula(cell.strip()) for cell in (row + [""] * width)[:width]] for row in rows)
    return pd.DataFrame(body, columns=header, dtype=object)


def _is_header(cells: Iterable[str]) -> bool:
    return {"cause", "effect"} <= {cell.strip().lower() for cell in cells}


def _parse_link(item: Any, role: str) -> Link:
    parts = list(item) if isinstance(item, Iterable) and not isinstance(item, str) else []
    if len(parts) not in (2, 3):
        raise InputError(f"{role} takes a list of (cause, effect, lag), such as [('a', 'b', 1)]; {item!r} is not one.")
    cause, effect, lag = (None if _is_blank(part) else part for part in [*parts, None][:3])
    if isinstance(lag, str) and lag.removesuffix(".0").isdecimal():
        lag = float(lag)
    if lag not in (None, "*") and (not isinstance(lag, Real) or lag < 0 or float(lag) % 1 != 0):
        raise InputError(f"In {role}, the lag of {tuple(parts)!r} must be a whole number of steps, 0 or more.")
    cause, effect = (None if name is None else plain_name(name) for name in (cause, effect))
    return cause, effect, None if lag is None or lag == "*" else int(float(lag))


def _is_table(item: Any) -> bool:
    return isinstance(item, PathLike | pd.DataFrame)


def _is_blank(part: Any) -> bool:
    return part == "" if isinstance(part, str) else pd.isna(part) is True
