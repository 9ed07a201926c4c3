"""Conversion of files and in-memory objects to tables."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.input.cells import parse_numbers
from tscausalnn.input.dates import apply_date_format
from tscausalnn.input.delimited import RawTable
from tscausalnn.input.files import read_file
from tscausalnn.input.keywords import ReadOptions, get_missing_values, note_unused
from tscausalnn.input.layouts import melt_time_columns
from tscausalnn.input.netcdf import convert_xarray
from tscausalnn.input.table import Table, check_size, format_name
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def read_tables(data: Any, options: ReadOptions, notes: list[str]) -> list[Table]:
    """Return one table per source, with one row per time."""
    if not _is_list_of_sources(data):
        return [_read_source(data, options, notes)]
    tables = []
    for number, source in enumerate(data, 1):
        if isinstance(source, np.ndarray) and source.ndim == 1 and not source.dtype.names:
            raise InputError(
                "A list of 1-D arrays could be variables or runs; join variables with numpy.column_stack, "
                "or give each run two dimensions."
            )
        with prefix_errors(quoted(Path(source).name) if isinstance(source, str | os.PathLike) else f"table {number}"):
            tables.append(_read_source(source, options, notes))
    return tables


@contextmanager
def prefix_errors(title: str) -> Iterator[None]:
    """Prefix each `InputError` with the title of its source."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {title}: {error}") from None


def _is_list_of_sources(data: Any) -> bool:
    """Return False for a list of the rows of one table."""
    if not isinstance(data, list | tuple) or not data:
        return False
    first = data[0]
    if isinstance(first, list | tuple):
        return bool(first) and isinstance(first[0], list | tuple)
    if isinstance(first, Mapping):
        return any(np.ndim(value) for value in first.values())
    return not isinstance(first, int | float | np.number)


def _read_source(source: Any, options: ReadOptions, notes: list[str]) -> Table:
    if isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None)):
        raw = read_file(source, options, notes)
    else:
        raw = RawTable(_convert_to_frame(source, options, notes))
        note_unused(options, notes)
    if raw.frame.empty:
        raise InputError("The table is empty; it needs one row for each time step and a column for each variable.")
    if options.get("columns") is None:
        check_size(*raw.frame.shape)
    table = apply_date_format(_build_table(raw, options, notes), options.get("date_format"), options.get("time"))
    if isinstance(source, str | os.PathLike) and source != "-":
        table = replace(table, title=Path(re.sub(r"\.(?:gz|bz2|xz|zst|zip)$", "", os.fspath(source))).stem)
    return melt_time_columns(table, options, notes)


def _convert_to_frame(source: Any, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    library = type(source).__module__.partition(".")[0]
    if library == "xarray":
        return convert_xarray(source, options, notes)
    if library == "polars":  # Through NumPy, since its own conversion needs pyarrow.
        source = source.collect() if hasattr(source, "collect") else source
        source = {column.name: column.to_numpy() for column in getattr(source, "get_columns", lambda: [source])()}
    elif library == "pyarrow":
        return source.to_pandas()
    if isinstance(source, np.ndarray) and source.ndim not in (1, 2):
        raise InputError(
            f"The array has {source.ndim} dimensions; pass one with rows of time and columns of variables, "
            "or a list of such arrays for independent runs."
        )
    try:
        return pd.DataFrame(source, copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read a table from this {type(source).__name__} ({error}); "
            "pass a path, a data frame, a 2-D array or a list of these."
        ) from None


def _build_table(raw: RawTable, options: ReadOptions, notes: list[str]) -> Table:
    """Extract a frame's columns and index levels, and parse numeric text."""
    frame = raw.frame
    decimal = raw.decimal or options.get("decimal")
    columns: dict[str, np.ndarray] = {}
    raw_loaders: dict[str, Callable[[], np.ndarray]] = {}
    index = set()
    renamed = []
    utc_offsets = {}

    def add_column(name: str, values: Any, load_raw: Callable[[], np.ndarray] | None = None) -> str:
        unique, suffix = name, 1
        while unique in columns:
            suffix += 1
            unique = f"{name} ({suffix})"
        if suffix > 1:
            renamed.append(unique)
        columns[unique] = array = _convert_to_array(unique, values)
        if array.dtype.kind == "O":
            columns[unique] = parse_numbers(unique, array, decimal, get_missing_values(options, unique)[1], notes)
        if values.dtype.kind not in "Mm" and (array.dtype.kind != "M" or options.get("date_format")):
            raw_loaders[unique] = load_raw or (lambda: values.array if array.dtype.kind == "M" else array)
        if array.dtype.kind in "MO" and len(array) and (offset := parse_utc_offset(values.array[-1])):
            utc_offsets[unique] = offset
        return unique

    for position, (label, column) in enumerate(frame.items()):
        name = format_name(label)
        if (name and not name.startswith("Unnamed: ")) or column.notna().any():
            add_column(name or f"Unnamed: {position}", column, raw.load_raw and partial(raw.load_raw, position))
    if renamed:
        notes.append(f"Some columns have duplicate names, so the later ones are called {listed(renamed)}.")
    for level in range(frame.index.nlevels):
        labels = frame.index.get_level_values(level)
        name = "index" if labels.name is None else format_name(labels.name)
        if _is_informative(labels, frame.index.nlevels) and (labels.name is None or name not in columns):
            index.add(add_column(name, labels))
    return Table(columns, frozenset(index), raw_loaders, utc_offsets=utc_offsets)


def parse_utc_offset(cell: Any) -> np.timedelta64 | None:
    """Return the offset of a time such as "08:50:00+01:00" or "08:50Z", or None if it has none."""
    if not (match := re.search(r"\d:\d\d(?:\.\d+)? ?(?:Z|UTC|([+-])(\d\d):?(\d\d)?)$", str(cell))):
        return None
    return np.timedelta64((-1 if match[1] == "-" else 1) * (60 * int(match[2] or 0) + int(match[3] or 0)), "m")


def _is_informative(index: pd.Index, level_count: int) -> bool:
    """Return whether an index matters. Unnamed integers do only if they show dropped rows or concatenated runs."""
    if index.name is not None or level_count > 1 or index.dtype.kind not in "iu":
        return True
    if isinstance(index, pd.RangeIndex):
        return False
    return bool((np.diff(index) > 1).any()) if index.is_monotonic_increasing else not index.is_unique


def _convert_to_array(name: str, values: Any) -> np.ndarray:
    """Convert any pandas dtype to an array of numbers, times or text."""
    dtype = values.dtype
    if dtype.kind == "c":
        raise InputError(f"Column {quoted(name)} is complex; pass its real part or its magnitude.")
    if isinstance(dtype, np.dtype) and dtype.kind in "fiubMm":
        return values.to_numpy()
    if dtype.kind in "fiub":
        return values.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.PeriodIndex(values).to_timestamp().to_numpy()
    if dtype.kind == "M":
        times = pd.DatetimeIndex(values)
        local = times.tz_localize(None)
        # Daily observations keep their local date; finer ones are regular only in UTC.
        is_daily = (local - local.normalize()).nunique() == 1
        return (local if is_daily or times.tz is None else times.tz_convert(None)).to_numpy()
    if getattr(dtype, "storage", None) != "pyarrow" or dtype.na_value is pd.NA:
        return np.asarray(values, dtype=object)
    # Text stays with Arrow, which is ten times as fast as making a Python string of each cell.
    if _ISO_DATE.match(first := str(values.array[0])):
        zone = ", tz=UTC" if re.search(r":\d\d(?:\.\d+)?(?:Z|[+-][\d:]+)$", first) else ""
        with suppress(ValueError):
            times = values.astype(f"timestamp[us{zone}][pyarrow]").astype("timestamp[us][pyarrow]")
            return times.to_numpy(dtype="datetime64[us]", na_value=np.datetime64("NaT", "us"))
    return values.array
