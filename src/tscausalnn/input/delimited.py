"""The parser of delimited text."""

__lazy_modules__ = ["charset_normalizer", "threadpoolctl"]

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from threadpoolctl import threadpool_info

from tscausalnn.input import cells
from tscausalnn.input.cells import CellType, classify_cell, classify_quantity, infer_decimal_by_scale
from tscausalnn.input.header import Header, drop_repeated_headers, find_footer, find_header, is_comment, sample_body
from tscausalnn.input.keywords import FileOptions, get_header_rows, get_skipped_rows
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import counted, quoted

SAMPLE_ROWS = 500
FOOTER_ROWS = 100
WHITESPACE = r"\s+"
SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES = 1 << 20
_TAIL_BYTES = 1 << 16
_EXTRA_CELL_ADVICE = "remove the extra ones, quote the cells that contain the separator, or set `sep` or `skiprows`"


@dataclass(frozen=True)
class RawTable:
    """A parsed source, the `decimal` mark of its text cells if known, and a loader of a column's original text."""

    frame: pd.DataFrame
    decimal: str | None = None
    load_raw: Callable[[int], np.ndarray] | None = None


def decode_to_utf8(raw: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """Return text as UTF-8 without a byte-order mark. Input that already is so is returned as the same object."""
    if encoding is None:
        end = raw.find(b"\n", _HEAD_BYTES)
        head = raw if end < 0 else raw[: end + end % 2]  # No character is cut, in UTF-16 either.
        # A table is not prose, so the library's sample for scoring prose is cut to one character.
        match = from_bytes(head, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS).best()
        if match is None or "\0" in str(match)[:1024]:
            raise InputError("The file is not text or a supported format; export it as CSV, or set its `encoding`.")
        if (encoding := match.encoding) == "utf_8":
            return raw.removeprefix("\ufeff".encode())
        if encoding == "cp1252":
            notes.append("Read the file as Windows-1252; if names look wrong, set `encoding`.")
    try:
        return raw.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"There is no `encoding` {quoted(encoding)}; give one such as 'cp1252'.") from None
    except UnicodeError:
        raise InputError(f"The file is not text in {quoted(encoding)}; set another `encoding`.") from None


def read_delimited(text: bytes, path: Path | None, options: FileOptions, notes: list[str]) -> RawTable:
    """Parse UTF-8 `text`. `path` is a file with the same content, which pandas can parse on several threads."""
    raw, separator, skipped_count = _apply_options(text, options)
    header_rows = get_header_rows(options)
    head = raw[: raw.find(b"\n", _HEAD_BYTES) + 1 or len(raw)].splitlines(keepends=True)
    head = head[: SAMPLE_ROWS + max(header_rows or [0])]
    lines = [line.decode() for line in head]
    separator = separator or _infer_separator(lines)
    rows, line_indices = split_lines(lines, separator)
    if (header := find_header(rows, header_rows)) is None:
        raise InputError("The file is empty or has no rows of data; it needs a header and one row for each time step.")
    notes += header.notes
    above = head[: line_indices[header.start]]
    start = sum(map(len, above))
    end = _find_data_end(raw, start, separator, header, notes)
    last = np.searchsorted(np.cumsum([len(line) for line in head]), end, side="right")
    sample = [row for row, line in zip(rows, line_indices, strict=False) if len(above) <= line < last]
    sample = [row for row in sample if not is_comment(row)]
    width = max(len(header.names or ()), *map(len, sample), 1)
    if width > 1 and not all(sample):
        notes.append("Skipped the blank lines between rows.")

    # Skipping leading spaces costs a third more, and numbers are parsed with them anyway.
    is_padded = separator != " " and any(line[0] == " " or f"{separator} " in line for line in lines[len(above) :])
    parse = partial(_parse_csv, width=width, sep=separator, skipinitialspace=is_padded)
    line_offset = len(above) + skipped_count
    # pandas can skip the preamble of the file itself if it counts lines as we do.
    is_plain = raw is text and all(line.endswith(b"\n") and line.count(b'"') % 2 == 0 for line in above)
    if end < len(raw) or raw.find(b"#", start) >= 0:
        parse = partial(parse, _blank_comments(raw[start:end], separator, notes), 0, line_offset)
    elif path and is_plain and _allows_threads(raw):  # `skiprows` selects a slower tokenizer than `header` does.
        has_one_header = len(above) == 1 and len(rows[0]) == width and separator != WHITESPACE
        parse = partial(parse, path, 0, 0, **({"header": 0} if has_one_header else {"skiprows": len(above)}))
    else:
        parse = partial(parse, raw, start, line_offset)

    @cache
    def read_text(index: int) -> pd.Series:
        return parse(usecols=[index], dtype=str, na_values=[""], keep_default_na=False)[index]

    decimal = options.get("decimal") or _infer_decimal(sample, separator)
    if decimal == "," and not options.get("decimal"):
        notes.append("Read commas in numbers as decimal commas.")
    frame = parse(decimal=decimal or ".", na_values=list(cells.MISSING))
    suspects = (index for index in frame if decimal is None and _may_be_grouped(frame[index]))
    if any(infer_decimal_by_scale(read_text(index).dropna()) for index in suspects):
        notes.append("Read points in numbers as thousands separators, since 1.000 and above occur beside hundreds.")
        frame = parse(decimal=(decimal := ","), na_values=list(cells.MISSING))
    if separator == WHITESPACE and frame[width - 1].isna().any():
        _check_short_lines(b"\n" * line_offset + raw[start:end])
    if header.names is not None:
        # Numbers beyond the header in only some rows mean that their cells are shifted.
        is_long = frame.iloc[:, len(header.names) :].select_dtypes("number").notna().any(axis=1).to_numpy()
        if is_long.any() and not is_long.all():
            raise InputError(f"Data row {is_long.argmax() + 1} has more cells than the header; {_EXTRA_CELL_ADVICE}.")
        frame.columns = pd.Index(header.names + [""] * (width - len(header.names)))
    frame = drop_repeated_headers(frame, notes)

    def load_raw(index: int) -> np.ndarray:
        column = frame.iloc[:, index]
        has_zeros = any(re.match(r"\s*0\d", row[index]) for row in sample if index < len(row))
        is_intact = not has_zeros if column.dtype.kind in "iu" else column.dtype.kind == "O" and not column.hasnans
        return column.array if is_intact else read_text(index).array[frame.index]

    return RawTable(frame.reset_index(drop=True), decimal, load_raw)


def _apply_options(text: bytes, options: FileOptions) -> tuple[bytes, str | None, int]:
    """Return the text without `skiprows`, a `sep` that pandas' C parser accepts, and the number of skipped lines."""
    skipped: set[int] = set()
    if options.get("skiprows") is not None:
        lines = text.splitlines(keepends=True)
        skipped = get_skipped_rows(options, len(lines))
        text = b"".join(line for index, line in enumerate(lines) if index not in skipped)
    separator = "\t" if options.get("sep") == r"\t" else options.get("sep")
    if separator in (None, WHITESPACE) or (len(str(separator).encode()) == 1 and separator not in ('"', "\r", "\n")):
        return text, separator, len(skipped)
    try:
        split = re.compile(str(separator)).split
    except re.error as error:
        raise InputError(f"`sep` is {quoted(separator)}, which is not a regular expression ({error}).") from None
    return "\n".join("\x1f".join(split(it.decode().strip())) for it in text.splitlines()).encode(), "\x1f", len(skipped)


def _allows_threads(text: bytes) -> bool:
    """Return False under `one_thread` and in worker processes, both of which limit BLAS to one thread."""
    return len(text) < _HEAD_BYTES or all(it["num_threads"] > 1 for it in threadpool_info() if it["user_api"] == "blas")


def _find_data_end(raw: bytes, start: int, separator: str, header: Header, notes: list[str]) -> int:
    """Return the byte offset of the footer."""
    lines = raw[max(start, raw.rfind(b"\n", 0, max(len(raw) - _TAIL_BYTES, 0)) + 1) :].splitlines(keepends=True)
    lines = lines[-FOOTER_ROWS:]
    tail, line_indices = split_lines([line.decode() for line in lines], separator)
    return len(raw) - sum(map(len, lines[line_indices[find_footer(tail, header, notes)] :])) if tail else len(raw)


def split_lines(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the index of each one's first line. A quoted cell may span lines."""
    if separator == WHITESPACE:  # A lone comment marker keeps a trailing space, so that it is not taken for a column.
        spaced = (re.sub(r"^([#%]) +(.*)", r'"\1 " \2', line.strip().replace("\t", " ")) for line in lines)
        reader = csv.reader(spaced, delimiter=" ", skipinitialspace=True)
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, line_indices = [], [0]
    try:
        for row in reader:
            rows.append(row if len(row) > 1 or lines[reader.line_num - 1].strip() else [])
            line_indices.append(reader.line_num)
    except csv.Error:  # With a wrong separator, a wide row exceeds the field size limit.
        return [], [0]
    return rows, line_indices


def _infer_separator(lines: list[str]) -> str:
    """Return the separator that leaves the fewest digits inside words."""
    tail = ([line for line in lines if re.search(r"\d", line)] or lines)[-60:]
    scores = {}
    for separator in (item for item in SEPARATORS if (" " if item == WHITESPACE else item) in "".join(tail)):
        body = sample_body(split_lines(tail, separator)[0])
        if 2 * sum(len(row) > 1 for row in body) > len(body):
            digits = [(sum(map(str.isdigit, cell)), classify_quantity(cell)) for row in body for cell in row[:40]]
            parsed_count = sum(count for count, cell_type in digits if cell_type is not CellType.WORD)
            scores[separator] = round(parsed_count / max(1, sum(count for count, _ in digits)), 1)
    best = max(scores, key=scores.__getitem__, default=";")
    # In a single column, the comma or space of 12,5 or 1 200 is absent from the header.
    filled = [line.strip() for line in lines if line.strip() and not is_comment([line])]
    if best in (",", WHITESPACE) and not re.search(best, filled[0]) and classify_cell(filled[0]) is CellType.WORD:
        return best if any(classify_cell(line) is CellType.WORD for line in filled[1:]) else ";"
    return best


def _infer_decimal(rows: list[list[str]], separator: str) -> str | None:
    sample = [cell for row in rows[:: len(rows) // 40 + 1] for cell in row[:50]]
    if decimal := cells.infer_decimal_mark(sample):
        return decimal
    if not any("," in cell and classify_cell(cell) is CellType.NUMBER for cell in sample):
        return None
    by_scale = next(filter(None, map(infer_decimal_by_scale, zip(*filter(None, rows), strict=False))), None)
    # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
    return by_scale or ("," if separator == ";" else None)


def _may_be_grouped(column: pd.Series) -> bool:
    """Return whether parsed numbers may have had a thousands separator, as in 1.191 beside 901."""
    if column.dtype.kind != "f" or not 100 <= (sizes := column.abs()).max() < 1000:
        return False
    return bool(sizes.max() % 1 == 0 and sizes[sizes % 1 > 0].min() > 1)


def _blank_comments(text: bytes, separator: str, notes: list[str]) -> bytes:
    """Replace the comment lines among the data by empty lines."""
    comments = []

    def blank_line(match: re.Match[bytes]) -> bytes:
        if not any(map(is_comment, split_lines([match[0].decode()], separator)[0])):
            return match[0]
        comments.append(match[0])
        return b""

    text = re.sub(rb"(?m)^ *#[^\r\n]*", blank_line, text) if b"#" in text else text
    if comments:
        notes.append(f"Skipped {counted(len(comments), 'comment line')} among the data.")
    return text


def _parse_csv(source: Path | bytes, start: int, line_offset: int, *, width: int, **keywords: Any) -> pd.DataFrame:
    """Parse from the byte `start`. `line_offset` lines precede it in the user's file."""
    # With one column, a blank line is an empty cell.
    keywords = {"header": None, "names": range(width), "index_col": False, "skip_blank_lines": width > 1} | keywords
    if isinstance(file := io.BytesIO(source) if isinstance(source, bytes) else source, io.BytesIO):
        file.seek(start)
    try:
        # A column that is numeric in one chunk and text in the next is parsed cell by cell later.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(file, compression=None, **keywords)
    except pd.errors.ParserError as error:
        if match := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            line = int(match[2]) + line_offset
            raise InputError(f"Line {line} has {match[3]} cells, not {match[1]}; {_EXTRA_CELL_ADVICE}.") from None
        raise InputError(f"The file is not a regular table ({str(error).strip()}); look for a stray quote.") from None


def _check_short_lines(text: bytes) -> None:
    """Raise for a short whitespace-separated row, whose cells would shift into the wrong columns."""
    rows, line_indices = split_lines(text.decode().splitlines(), WHITESPACE)
    if re.fullmatch(r"(?:19|20)\d\d", rows[-1][0]) and len(rows[-1]) < 13 <= len(rows[-2]):
        rows.pop()  # An incomplete last year of months.
    width = Counter(len(row) for row in rows if row).most_common(1)[0][0]
    for row, line in zip(rows, line_indices[1:], strict=False):
        if 0 < len(row) < width and classify_cell(row[0]) is not CellType.WORD:
            raise InputError(f"Line {line} has {len(row)} of {width} space-separated cells; write NaN in empty ones.")
