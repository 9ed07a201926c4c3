"""Tables as plain text."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import pandas as pd
from rich.cells import cell_len

from tscausalnn.graph.certainty import probability_text
from tscausalnn.utils.text import printable

_ARROWS = {"directed": "-->", "mutual": "<=>", "undirected": "---", "confounded": "<->", "none": ""}
_MEANINGS = {
    "mutual": "<=> each drives the other within a step",
    "undirected": "--- linked, but the data cannot tell which way",
    "confounded": "<-> a hidden driver moves both",
}
_GAP = "  "
# Counts in halves, and labels.
_EXACT = ("votes", "shd", "shd_reversal_once", "group")
# In the data's units, where two decimals could hide every difference.
_MEASURED = ("forecast", "effect", "low", "high", "observed", "rmse", "rmse_naive", "rmse_var")
_THREE_DIGITS = ("coefficient", "gain", "share")


def arrow(kind: str) -> str:
    """The mark for a kind of link."""
    return _ARROWS[kind]


def meanings(kinds: Iterable[str]) -> list[str]:
    """A line for each mark among those of `kinds` that is no plain arrow."""
    present = set(kinds)
    return [meaning for kind, meaning in _MEANINGS.items() if kind in present]


def links_text(links: pd.DataFrame, width: int | None = None) -> str:
    """An edge, summary or candidate table, without the columns that say nothing."""
    if links.empty:
        return "No links."
    ends = {name: links[name] for name in ["group"] if name in links}
    ends |= {
        "cause": links.cause,
        "    effect": [f"{arrow(kind):3} {effect}" for kind, effect in zip(links.kind, links.effect, strict=True)],
    }
    rest = links.drop(columns=["group", "cause", "kind", "effect", "p_value", "delay"], errors="ignore")
    # An edge shows its own size, and a pair of a summary the pair's. The files have both, with their intervals.
    rest = rest.drop(columns=rest.filter(regex="_low$|_high$" + "|^gain$" * ("coefficient" in rest)).columns)
    if "delay" in links and list(links.delay.str.removesuffix("s")) != [f"{lag} step" for lag in links.lag]:
        rest["lag"] = links.delay
    if "varying" in rest:
        rest["varying"] = ["yes" if varies else None for varies in rest.varying.fillna(False)]
    table = pd.concat([pd.DataFrame(ends), rest.dropna(axis="columns", how="all")], axis="columns")
    return "\n".join([table_text(table, width), *meanings(links.kind)])


def table_text(table: pd.DataFrame, width: int | None = None, is_grouped: bool = False) -> str:
    """Aligned columns. To keep within `width` and cut no name, leading columns turn into headings above their rows.

    `is_grouped` leaves blank a first cell that repeats the one above.
    """
    table = with_dates_as_text(table)
    columns = [[printable(name), *(_cell(value, str(name)) for value in values)] for name, values in table.items()]
    numeric = [pd.api.types.is_numeric_dtype(dtype) or name == "lag" for name, dtype in table.dtypes.items()]
    layouts = [(0, _GAP), (1, _GAP), (1, " ")] + [(depth, _GAP) for depth in (2, 3) if not any(numeric[:depth])]
    for depth, gap in [layout for layout in layouts if layout[0] < len(columns)]:
        cells = [_unrepeated(columns[0]), *columns[1:]] if is_grouped else columns
        rows = [gap * depth + row for row in _aligned(cells[depth:], numeric[depth:], gap)]
        if width is None or max(map(cell_len, rows)) <= width:
            break
    lines = []
    for number, row in enumerate(rows):
        changed = False
        for level, headings in enumerate(columns[:depth]):
            if changed := changed or number < 2 or headings[number] != headings[number - 1]:
                lines.append(gap * level + headings[number])
        lines.append(row)
    return "\n".join(lines)


def with_dates_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Each column of dates to as many places as it needs."""
    dates = {str(name): values.astype(str) for name, values in table.items() if values.dtype.kind == "M"}
    return table.assign(**dates) if dates else table


def _unrepeated(cells: list[str]) -> list[str]:
    return cells[:2] + ["" if cell == above else cell for above, cell in pairwise(cells[1:])]


def _aligned(columns: Sequence[list[str]], numeric: Sequence[bool], gap: str) -> list[str]:
    padded = []
    for cells, to_right in zip(columns, numeric, strict=True):
        lengths = [cell_len(cell) for cell in cells]
        longest = max(lengths)
        pads = [" " * (longest - length) for length in lengths]
        padded.append([pad + cell if to_right else cell + pad for cell, pad in zip(cells, pads, strict=True)])
    return [gap.join(row).rstrip() for row in zip(*padded, strict=True)]


def _cell(value: Any, column: str) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(_cell(item, column) for item in value)
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return printable(value)
    if column == "probability":
        return probability_text(value)
    if column in _EXACT:
        return f"{value:.12g}"
    if column in _THREE_DIGITS:
        return f"{value:.3g}"
    if column in _MEASURED:
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:.6g}"
    if column in ("p_value", "q_value") or column.endswith("_p"):
        return "<1e-99" if value < 1e-99 else f"{value:.0e}" if value < 0.001 else f"{value:.3f}"
    return f"{value:.2f}" if value == 0 or 0.01 <= abs(value) < 1e6 else f"{value:.1e}"
