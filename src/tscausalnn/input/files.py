"""File formats. They are identified by content, since standard input has no name."""

__lazy_modules__ = ["scipy.io"]

import io
import json
import re
import sys
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from tscausalnn.input.delimited import FOOTER_ROWS, SAMPLE_ROWS, RawTable, decode_to_utf8, read_delimited
from tscausalnn.input.header import drop_repeated_headers, find_footer, find_header
from tscausalnn.input.keywords import ReadOptions, get_header_rows, get_skipped_rows, note_unused
from tscausalnn.input.netcdf import read_netcdf
from tscausalnn.input.table import MEMORY_ADVICE
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.text import counted, listed, quoted

_MEMORY_PER_BYTE = 6  # For decoding and parsing text.
_MEMORY_PER_CELL = 40  # For each cell in a worksheet's range, even an empty one.
_CHUNK_BYTES = 1 << 26
_MIN_SHEET_ROWS = 5  # A shorter sheet is a cover page, if another sheet is longer.
_DECOMPRESSORS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma", rb"\(\xb5/\xfd": "compression.zstd"}


def read_file(source: Any, options: ReadOptions, notes: list[str]) -> RawTable:
    """Read a path, an open file, or standard input for "-"."""
    raw, path = _read_bytes(source)
    if (member := _decompress_source(raw, options.get("sheet"), notes)) is not None:
        options = {**options, "sheet": None} if raw.startswith(b"PK") else options
        raw, path = member, None
    for name, (signature, read, keywords) in _FORMATS.items():
        if re.match(signature, raw):
            note_unused(options, notes, *keywords)
            with _translate_errors(name):
                return RawTable(read(raw, options, notes))
    if options.get("sheet") is not None:
        raise InputError("The file is not a workbook, so it has no sheets; omit `sheet`.")
    text = decode_to_utf8(raw, options.get("encoding"), notes)
    try:
        if re.match(rb'\s*(?:\{\s*["}]|\[\s*[\[\]{])', text):
            note_unused(options, notes, "encoding")
            return RawTable(_read_json(text.decode()))
        return read_delimited(text, path if text is raw else None, options, notes)
    except UnicodeDecodeError:
        raise InputError("Only the start of the file is valid UTF-8; set its `encoding`, such as 'cp1252'.") from None


def _read_bytes(source: Any) -> tuple[bytes, Path | None]:
    """Return a source's content, and its path if it can be read again."""
    name = quoted(getattr(source, "name", "the stream") if hasattr(source, "read") else source)
    try:
        if hasattr(source, "read") or source == "-":
            stream = getattr(sys.stdin, "buffer", sys.stdin) if source == "-" else source
            if not (content := _read_stream(stream)) and getattr(stream, "seekable", bool)():
                stream.seek(0)  # A file that was just written is positioned at its end.
            return content or _read_stream(stream), None
        if (path := Path(source).expanduser()).is_file():
            check_memory(path.stat().st_size * _MEMORY_PER_BYTE, MEMORY_ADVICE)
            return path.read_bytes(), path.resolve()
        with path.open("rb") as pipe:
            return _read_stream(pipe), None
    except FileNotFoundError:
        raise InputError(f"There is no file {name}; check the path.") from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {name} ({error}); give a readable file.") from None


def _read_stream(stream: Any) -> bytes:
    """Read a stream of unknown length, and raise before it exhausts the memory."""
    chunks: list[bytes] = []
    while chunk := stream.read(_CHUNK_BYTES):
        chunks.append(chunk.encode() if isinstance(chunk, str) else chunk)
        check_memory(sum(map(len, chunks)) * _MEMORY_PER_BYTE, MEMORY_ADVICE)
    return b"".join(chunks)


def _decompress_source(raw: bytes, sheet: str | None, notes: list[str]) -> bytes | None:
    """Return the content of a compressed file or zip archive. Return None for others, including workbooks."""
    with _translate_errors("archive"):
        for signature, module in _DECOMPRESSORS.items():
            if re.match(signature, raw):
                return _read_stream(import_module(module).open(io.BytesIO(raw)))
        if not raw.startswith(b"PK") or not zipfile.is_zipfile(io.BytesIO(raw)):
            return None
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            names = [name for name in archive.namelist() if not re.search(r"(?:^|/)(?:\.|__MACOSX)|/$", name)]
            if {"[Content_Types].xml", "mimetype"} & set(names):
                return None
            tables = [name for name in names if not re.search(r"(?i)readme|licen[cs]e|meta_?dat|\.pdf$", name)]
            return _read_stream(archive.open(_choose_member("file", names, tables, sheet, notes)))


def _choose_member(noun: str, names: Collection[str], tables: list[str], sheet: str | None, notes: list[str]) -> str:
    """Return `sheet`, or else the only worksheet or archive member that contains a table."""
    if sheet is not None and sheet not in names:
        raise InputError(f"There is no {noun} {quoted(sheet)}; set `sheet` to one of {listed(names)}.")
    if sheet is None and len(tables) > 1:
        raise InputError(f"The {noun}s {listed(tables)} each contain a table; choose one with `sheet`.")
    if not tables and (sheet is None or noun == "sheet"):
        raise InputError(f"Found no table in {listed([sheet] if sheet else names or [noun])}: no rows of data.")
    if len(names) > 1:
        notes.append(f"Read the {noun} {quoted(sheet or tables[0])}.")
    return sheet or tables[0]


def _check_sheet_size(raw: bytes, index: int) -> None:
    """Raise if a worksheet's uncompressed size or declared range exceeds the memory; calamine would abort."""
    if not raw.startswith(b"PK"):  # An .xls sheet has at most 65,536 rows of 256 cells.
        return
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        sheets = [item for item in archive.infolist() if re.search(r"worksheets/[^/]+$|^content\.xml", item.filename)]
        for member in [item for item in sheets if f"/sheet{index + 1}." in item.filename] or sheets:
            size = member.file_size * _MEMORY_PER_BYTE
            if match := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(member).read(4096)):
                width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(match[1])))
                size += width * int(match[2]) * _MEMORY_PER_CELL
            check_memory(size, "delete the workbook's unused rows and columns, or save the table as CSV")


def _read_workbook(raw: bytes, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """Read `sheet`, or the only visible sheet that contains a table."""
    calamine = import_module("python_calamine")

    def format_cells(rows: list[list[Any]]) -> list[list[str]]:
        # A workbook stores every number as a float, even the 101 that names a column.
        return [[str(it).removesuffix(".0") if isinstance(it, float) else str(it) for it in row] for row in rows]

    workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(raw))
    sheet = options.get("sheet")
    header_rows = get_header_rows(options)
    sheets, headers = {}, {}
    for index, metadata in enumerate(workbook.sheets_metadata):
        if (name := metadata.name) == sheet or (not sheet and metadata.visible == calamine.SheetVisibleEnum.Visible):
            _check_sheet_size(raw, index)
            worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            # `header` and `skiprows` count the empty rows above the used range.
            rows = [[""] * worksheet.width] * (worksheet.start or [0])[0] + worksheet.to_python()
            skipped = get_skipped_rows(options, len(rows))
            sheets[name] = [cells for row, cells in enumerate(rows) if row not in skipped]
            if header := find_header(format_cells(sheets[name][: SAMPLE_ROWS + max(header_rows or [0])]), header_rows):
                headers[name] = header
    tables = [name for name in headers if headers[name].types] or list(headers)
    tables = [name for name in tables if len(sheets[name]) - headers[name].start >= _MIN_SHEET_ROWS] or tables
    name = _choose_member("sheet", workbook.sheet_names, tables, sheet, notes)
    header = headers[name]
    notes += header.notes
    rows = sheets[name][header.start :]
    tail = format_cells(rows[-FOOTER_ROWS:])
    rows = rows[: len(rows) - len(tail) + find_footer(tail, header, notes)]
    body = [[None if cell == "" else cell for cell in row] for row in rows if set(row) != {""}]
    if blank_count := len(rows) - len(body):
        notes.append(f"Skipped {counted(blank_count, 'blank row')}.")
    return drop_repeated_headers(pd.DataFrame(body, columns=header.names), notes).reset_index(drop=True).infer_objects()


def _read_json(text: str) -> pd.DataFrame:
    """Return the largest table in a JSON document, or the records of JSON Lines."""
    is_lines = re.match(r"\s*(?:\{.*\}\s*\n\s*\{|\[.*\]\s*\n\s*\[)", text)
    with _translate_errors("JSON document"):
        document = [json.loads(line) for line in text.split("\n") if line.strip()] if is_lines else json.loads(text)
        frame = max(_find_json_tables(document), key=lambda frame: frame.size, default=None)
    if frame is None:
        raise InputError("The JSON contains no table; it needs a list of records, or a list of values for each column.")
    if nested := [name for name, column in frame.items() if column.map(lambda cell: isinstance(cell, list)).any()]:
        frame = frame.astype(dict.fromkeys(nested, str))
    return frame


def _find_json_tables(node: Any) -> Iterator[pd.DataFrame]:
    """Yield lists of records or of rows, mappings of equal-length lists, and Prometheus range vectors."""
    if isinstance(node, list) and node and all(isinstance(item, dict) for item in node):
        if all(isinstance(item.get("metric"), dict) and "values" in item for item in node):
            series = [pd.DataFrame(item["values"], columns=["time", "value"]).assign(**item["metric"]) for item in node]
            yield pd.concat(series, ignore_index=True)
        else:
            yield pd.json_normalize(node, sep=" ")
            yield from _find_json_tables(node[0]) if len(node) == 1 else ()
    elif isinstance(node, list) and node and all(isinstance(item, list) for item in node):
        yield pd.DataFrame(node[1:], columns=node[0]) if {*map(type, node[0])} == {str} else pd.DataFrame(node)
    elif isinstance(node, list):
        for item in node:
            yield from _find_json_tables(item)
    elif isinstance(node, dict) and {"columns", "data"} <= node.keys():  # As pandas writes with orient="split".
        yield pd.DataFrame(node["data"], node.get("index"), node["columns"])
    elif isinstance(node, dict):
        flat = {name: item for name, item in node.items() if _is_flat(item)}
        max_length = max(map(len, flat.values()), default=0)
        if frame := {name: item for name, item in flat.items() if isinstance(item, dict) or len(item) == max_length}:
            table = pd.DataFrame({name: pd.Series(item) for name, item in frame.items()})
            # Times are the keys at one level and names at the other; names seldom start with a digit.
            is_by_row = all(name[:1].isdigit() for name in frame) and len(frame) > len(table)
            yield table.T.infer_objects() if is_by_row else table
        for name in node.keys() - flat.keys():
            yield from _find_json_tables(node[name])


def _is_flat(node: Any) -> bool:
    cells = list(node.values()) if isinstance(node, dict) else node
    return isinstance(cells, list) and bool(cells) and not any(isinstance(cell, list | dict) for cell in cells)


def _read_matlab(raw: bytes, _: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """Concatenate the longest vectors and matrices, including those in structs, by column."""
    saved = pd.json_normalize(loadmat(io.BytesIO(raw), simplify_cells=True), sep=" ").iloc[0]
    arrays = {name: array for name, array in saved.items() if np.ndim(array) in (1, 2) and np.size(array)}
    arrays = {name: array for name, array in arrays.items() if np.asarray(array).dtype.kind in "fiubc"}
    if not arrays:
        raise InputError("The MATLAB file contains no vector or matrix of numbers; export the table as CSV.")
    length = max(max(array.shape) for array in arrays.values())
    if shorter := [name for name, array in arrays.items() if length not in array.shape]:
        notes.append(f"Left out {listed(shorter)}: shorter than the other arrays.")
    columns: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if len(arrays) - len(shorter) == 1 and name not in shorter and array.ndim == 2:
            return pd.DataFrame(array)
        if name not in shorter:
            parts = np.atleast_2d(array.T if len(array) == length else array)
            columns |= {f"{name} {index}" if len(parts) > 1 else name: part for index, part in enumerate(parts)}
    return pd.DataFrame(columns)


def _read_stata(raw: bytes, *_: Any) -> pd.DataFrame:
    """Keep labelled numbers, such as the points of a rating scale, numeric."""
    return pd.read_stata(io.BytesIO(raw), convert_categoricals=False)


# Each binary format's signature, its reader, and the file keywords that it uses.
_FORMATS: dict[str, tuple[bytes, Callable[[bytes, ReadOptions, list[str]], pd.DataFrame], tuple[str, ...]]] = {
    "workbook": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", _read_workbook, ("sheet", "header", "skiprows")),
    "Parquet file": (rb"PAR1[^ -~]", lambda raw, *_: pd.read_parquet(io.BytesIO(raw)), ()),
    "NetCDF or HDF5 file": (rb"CDF[\x01\x02\x05]|\x89HDF", read_netcdf, ("sheet",)),
    "NumPy array": (rb"\x93NUMPY", lambda raw, *_: pd.DataFrame(np.load(io.BytesIO(raw), allow_pickle=False)), ()),
    "MATLAB file": (rb"MATLAB \d\.\d MAT", _read_matlab, ()),
    "Stata file": (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", _read_stata, ()),
}


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    """Convert a library's exceptions to `InputError`. On corrupt input, each library raises its own types."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError:
        raise InputError(f"A {name} needs an extra: run `pip install '.[formats]'` in a clone of tscausalnn.") from None
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The file is not a readable {name} ({reason}); save it again.") from None
