"""The reader's keyword arguments and their validation."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from tscausalnn.input.table import format_row
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import listed, quoted

ROW_ORDER = "rows"
"""The value of `time` for a table without a time index, whose rows are consecutive steps."""


class FileOptions(TypedDict, total=False):
    """Keywords that control parsing. None is the same as omitting a keyword, except for `header`.

    Attributes:
        encoding: The Python codec of a text file.
        sheet: The sheet of a workbook, the member of a zip archive or the group of a NetCDF file.
        decimal: "." or ",", for a file in which 1,234 could be either.
        sep: The field separator: one character, or a regular expression.
        header: The index of the header row, not counting blank or skipped lines; a list of them; or None for none.
        skiprows: The number of leading lines to skip, or a list of line indices.
        date_format: The strptime format of the time column, or a mapping from column names to formats.
    """

    encoding: str | None
    sheet: str | None
    decimal: str | None
    sep: str | None
    header: int | Sequence[int] | str | None
    skiprows: int | Sequence[int] | None
    date_format: str | Mapping[str, str] | None


class ReadOptions(FileOptions, total=False):
    """Every keyword of `read_panel`. In `columns`, `counters` and `smoothed`, * matches any text.

    Attributes:
        time: The time column, prefixed with "-" if it decreases with time as an age does; or "rows" for none.
        series: The columns that identify independent runs, the subject first. An empty list disables their inference.
        columns: The variables to keep, in this order.
        mask: A column name, or one boolean for each input row. True keeps the row as a target.
        resample: The step to average over, such as "5min", "1D", "1 month" or, for a unitless time index, "0.5".
        day_first: Whether the ambiguous date 01/02/2024 is 1 February.
        missing: The numbers and words that denote a missing value; "rain=99" applies to one column.
        counters: The cumulative counters.
        smoothed: The centred moving averages. Like `missing` and `counters`, it replaces the inference.
    """

    time: str | None
    series: str | Sequence[str] | None
    columns: Sequence[str] | None
    mask: Any
    resample: str | None
    day_first: bool | None
    missing: float | str | Sequence[float | str] | None
    counters: Sequence[str] | None
    smoothed: Sequence[str] | None


def check_keywords(options: ReadOptions) -> None:
    """Raise for values that are invalid for any table."""
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"Unknown keywords for reading: {listed(sorted(unknown))}")
    if options.get("decimal") not in (None, ".", ","):
        raise InputError(f"`decimal` is {quoted(options['decimal'])}; it must be '.' or ','.")
    if options.get("columns") is not None and not as_list(options["columns"]):
        raise InputError("`columns` is empty; name the variables to keep, or omit it for all.")
    for keyword, value in ("header", get_header_rows(options)), ("skiprows", options.get("skiprows")):
        if not all(np.issubdtype(type(row), np.integer) and row >= 0 for row in as_list(value)):
            raise InputError(f"`{keyword}` is {quoted(options.get(keyword))}; give a non-negative integer or a list.")


def note_unused(options: ReadOptions, notes: list[str], *used: str) -> None:
    """Add a note for each keyword of text files that was given and is not among the `used`."""
    for keyword in ("encoding", "sheet", "sep", "header", "skiprows"):
        if keyword not in used and as_list(options.get(keyword)) not in ([], ["infer"]):
            notes.append(to_check(f"`{keyword}` had no effect on this type of source."))


def as_list(value: Any) -> list[Any]:
    """Return a scalar or iterable keyword as a list, without None and the empty string."""
    items = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    return [item for item in items if item is not None and item != ""]


def get_header_rows(options: FileOptions) -> list[int] | None:
    """Return the row indices in `header`, or None if the header is to be inferred."""
    rows = as_list(options.get("header", "infer"))
    return None if rows == ["infer"] else rows


def get_skipped_rows(options: FileOptions, row_count: int) -> set[int]:
    """Return the indices below `row_count` that `skiprows` selects."""
    value: Any = options.get("skiprows")
    return {row for row in value if row < row_count} if np.iterable(value) else set(range(min(value or 0, row_count)))


def get_missing_values(options: ReadOptions, column: str) -> tuple[list[float], list[str]]:
    """Return the numbers and the words in `missing` that apply to `column`."""
    numbers, words = [], []
    for item in as_list(options.get("missing")):
        text = str(item).removeprefix(f"{column}=")
        try:
            numbers.append(float(text))
        except ValueError:
            words.append(text)
    return numbers, words


def read_mask(mask: Any, row_count: int, title: str) -> np.ndarray:
    """Return one boolean per row from booleans or 0 and 1. A list of masks is concatenated; NaN is False."""
    if isinstance(mask, list | tuple) and len(mask) and np.ndim(mask[0]):
        mask = np.concatenate([np.asarray(part) for part in mask])
    mask = np.asarray(mask)
    if mask.shape != (row_count,):
        size = f"{len(mask):,} values" if mask.ndim == 1 else f"the shape {mask.shape}"
        raise InputError(f"{title} has {size} and the table has {row_count:,} rows; give one boolean for each row.")
    if mask.dtype.kind != "b":
        mask = np.where(pd.isna(mask), False, mask.astype(object))
        for row in np.flatnonzero((mask != 0) & (mask != 1)):
            raise InputError(f"{title} has {quoted(mask[row])} in {format_row(row)}; use true and false, or 1 and 0.")
    if not mask.any():
        raise InputError(f"{title} keeps no row; True marks the rows to explain.")
    return mask.astype(bool)


def split_mask(mask: Any, lengths: list[int]) -> list[np.ndarray]:
    """Split a row-wise mask by table. Without one, every row is a target."""
    if mask is None or isinstance(mask, str):
        return [np.ones(length, dtype=bool) for length in lengths]
    return list(np.split(read_mask(mask, sum(lengths), "The mask"), np.cumsum(lengths)[:-1]))
