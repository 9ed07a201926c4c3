"""Detection of the header and footer among the rows of a text file or worksheet."""

import re
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from tscausalnn.input.cells import CellType, classify_cell, classify_quantity
from tscausalnn.utils.text import counted, listed, quoted

_BODY_ROWS = 25
_SAMPLE_COLUMNS = 60
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%]|°.?|deg ?\w?|\w{1,4}/\w{1,4}|[kmcµ]?(?:m[23²³]?|g|s|l|pa|wh?|v)|hpa|pp[mb]|min|[ckh]|eur|usd",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_SUMMARY = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|mean|average|avg|median|min|max|std|count):?", re.I)

ColumnTypes = dict[int, CellType]
"""The type of each numeric or time column, by index."""


@dataclass(frozen=True)
class Header:
    """The column `names` (None without a header), the index of the first data row, and a profile of the data."""

    names: list[str] | None
    start: int
    types: ColumnTypes
    width: int
    first_rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def is_comment(row: list[str]) -> bool:
    """Return whether a row starts with a comment marker. The label #1, a column named # and #N/A are not markers."""
    first = row[0].strip() if row else ""
    if not first.startswith(("#", "%", "//", "```")) or classify_cell(first) is CellType.MISSING:
        return False
    has_number = any(classify_cell(cell) is CellType.NUMBER and _DIGIT.search(cell) for cell in row[1:])
    return not (re.fullmatch(r"#\w+", first) if has_number else row[0] == "#" and get_width(row) > 1)


def get_width(row: list[str]) -> int:
    """Return the length of a row without its trailing empty cells."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index].strip()), 0)


def sample_body(rows: list[list[str]]) -> list[list[str]]:
    """Return the last non-empty rows of a sample, which are the likeliest to be data."""
    filled = [row for row in rows if get_width(row) and not is_comment(row)]
    filled = [row for row in filled if _DIGIT.search("".join(row[:_SAMPLE_COLUMNS]))] or filled
    return filled[-min(_BODY_ROWS, (len(filled) + 1) // 2) :]


def find_header(rows: list[list[str]], header_rows: list[int] | None) -> Header | None:
    """Return the header at `header_rows`, or infer it if that is None. Return None if there are no data rows."""
    if not (body := sample_body(rows)):
        return None
    types = _infer_column_types(body)
    width = sorted(map(get_width, body))[len(body) // 2]
    filled = [index for index, row in enumerate(rows) if get_width(row) and not is_comment(row)]
    if header_rows is None and types:
        return _infer_header(rows, filled, body, types, width)
    non_blank = [index for index, row in enumerate(rows) if row]
    if header_rows is None:  # In a table of text, the first full row.
        header_rows = [non_blank.index(next(index for index in filled if get_width(rows[index]) >= width))]
    if max(header_rows, default=-1) + 1 >= len(non_blank):
        return None
    used = [non_blank[row] for row in header_rows]
    names = _join_names([_strip_comment_marker(rows[index]) for index in used], types) if used else None
    start = max(used) + 1 if used else non_blank[0]
    return Header(names, start, types, width, rows[start:-1][: _BODY_ROWS // 2])


def _infer_header(
    rows: list[list[str]], filled: list[int], body: list[list[str]], types: ColumnTypes, width: int
) -> Header | None:
    # Words that the body has in its numeric columns, such as MM, are missing values.
    placeholders = {row[k] for row in body for k in types if row[k:] and classify_quantity(row[k]) is CellType.WORD}
    cleaned = {index: ["" if cell in placeholders else cell for cell in rows[index]] for index in filled}
    candidates = list(islice((index for index in filled if _is_data(cleaned[index], types)), _BODY_ROWS))
    if not candidates:
        return None

    def is_metadata(index: int) -> bool:
        """Return whether a row of numbers precedes a header, or has words but is neither a header nor below one."""
        following = [later for later in filled if index < later < 50][:2]
        if any(
            get_width(rows[k]) >= width > 1 and {*_classify_cells(rows[k], types)} == {CellType.WORD} for k in following
        ):
            return True
        found = _classify_cells(cleaned[index], types)
        if CellType.WORD not in found or CellType.TIME in found or _can_be_names(rows[: index + 1], index, body):
            return False
        return _choose_header(rows[:index], body, types, width) is None

    start = next((index for index in candidates if not is_metadata(index)), candidates[0])
    header = None if _is_time_axis(rows[start], body) else _choose_header(rows[:start], body, types, width)
    if header is None and (_is_time_axis(rows[start], body) or _is_numeric_header(cleaned[start], body, types)):
        header = start
        start += 1
    elif header is None:  # Numeric metadata, such as a station's coordinates, differ in length from the body.
        start = next((index for index in candidates if index >= start and _matches_length(rows[index], body)), start)
    if header is not None:  # Rows of missing values are data too.
        start = next((index for index in range(header + 1, start) if _is_all_missing(rows[index], types)), start)

    names, used = (None, [start]) if header is None else _collect_names(rows[:start], header, types, width)
    if names and len(names) == width - 1 and min(map(len, body)) >= width:
        # Either a space separates the date from the time of day, or the index column is unnamed, as in R.
        names.insert(next((k for k in types if types[k] is types.get(k - 1) is CellType.TIME), 0), "")
    notes = []
    if preamble_count := sum(get_width(row) > 0 for row in rows[: min(used)]):
        notes.append(f"Skipped {counted(preamble_count, 'line')} above the table.")
    if between := [rows[index] for index in range(min(used), start) if index not in used and get_width(rows[index])]:
        notes.append(f"Skipped {listed(' '.join(row).strip() for row in between)} between the header and the data.")
    if names is None:
        notes.append("Found no header, so the columns are numbered from 0.")
    return Header(names, start, types, width, rows[start:-1][: _BODY_ROWS // 2], notes)


def find_footer(tail: list[list[str]], header: Header, notes: list[str]) -> int:
    """Return the index in `tail`, the last rows, at which totals and footnotes start."""
    end = len(tail)
    skipped = []
    while end > 0:
        row = [cell.strip() for cell in tail[end - 1]]
        if get_width(row) and not (is_comment(row) or _is_footer(row, header)):
            break
        skipped += [cell for cell in row if cell][:1]
        end -= 1
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'row')} below the data, from {quoted(skipped[-1])} on.")
    return end


def drop_repeated_headers(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop the headers of concatenated files. The other rows keep their index."""
    named = [index for index, name in enumerate(frame.columns) if name]
    if len(named) > 1 and all(frame.dtypes.iloc[index].kind not in "fiubM" for index in named):
        is_header = (frame.iloc[:, named].to_numpy() == frame.columns[named].to_numpy()).all(axis=1)
        if is_header.any():
            notes.append(f"Skipped {counted(is_header.sum(), 'repeat')} of the header.")
            return frame[~is_header]
    return frame


def _is_footer(row: list[str], header: Header) -> bool:
    """Return whether a row is a summary, a sentence, text in value columns, or one cell below a wide table."""
    cells = [cell for cell in row if cell]
    found = _classify_cells(row, header.types)
    if not header.types:
        return False
    if _SUMMARY.fullmatch(cells[0]):
        return not any(cells[0] in earlier for earlier in header.first_rows)
    if len(row) == 1 and header.width > 2:
        return True
    if all(classify_quantity(cell) is CellType.WORD for cell in cells):
        return CellType.WORD in found or (len(cells) == 1 and cells[0].count(" ") > 2)
    is_ragged = len(row) != header.width != get_width(row) or found.count(CellType.WORD) > len(found) / 2
    return 0 in header.types and found[0] is CellType.WORD and is_ragged


def _join_names(rows: list[list[str]], types: ColumnTypes) -> list[str]:
    """Join several header rows. Above a time column, all but the last cell name the header's levels."""
    columns = ([cell for cell in cells if cell] for cells in zip_longest(*rows, fillvalue=""))
    return [" ".join(cells[-1:] if types.get(index) is CellType.TIME else cells) for index, cells in enumerate(columns)]


def _collect_names(above: list[list[str]], header: int, types: ColumnTypes, width: int) -> tuple[list[str], list[int]]:
    """Return the column names and their row indices: `header`, and adjacent rows that make more names distinct."""
    rows = {header: _strip_comment_marker(above[header])}

    def count_names(rows: dict[int, list[str]]) -> int:
        return len({*_join_names([rows[index] for index in sorted(rows)], types)[:width], ""})

    for index in (header - 1, header + 1, header - 2, header + 2):
        if 0 <= index < len(above) and get_width(above[index]) and not is_comment(above[index]):
            row = [cell.strip() for cell in above[index]]
            if index > header and get_width(row) == 1 < len(row) and types.get(0) is CellType.TIME:
                rows[index] = row
            elif len(row) >= width:
                for column in range(1, len(row) if index < header else 0):  # Forward-fill merged cells.
                    row[column] = row[column] or row[column - 1]
                if count_names(rows | {index: row}) > count_names(rows):
                    rows[index] = row
    return _join_names([rows[index] for index in sorted(rows)], types), list(rows)


def _infer_column_types(body: list[list[str]]) -> ColumnTypes:
    types: ColumnTypes = {}
    for index, column in enumerate(zip_longest(*(row[:_SAMPLE_COLUMNS] for row in body), fillvalue="")):
        found: list[CellType] = [kind for cell in column if (kind := classify_quantity(cell)) is not CellType.MISSING]
        if found and (mode := max((CellType.TIME, CellType.NUMBER, CellType.WORD), key=found.count)) != CellType.WORD:
            types[index] = mode
    return types


def _classify_cells(row: list[str], types: ColumnTypes) -> list[CellType]:
    return [classify_quantity(row[index]) if index < len(row) else CellType.MISSING for index in types]


def _is_data(row: list[str], types: ColumnTypes) -> bool:
    found = _classify_cells(row, types)
    times = [actual for actual, expected in zip(found, types.values(), strict=True) if expected is CellType.TIME]
    if CellType.TIME in times or CellType.WORD in times:
        return CellType.TIME in times
    return found.count(CellType.NUMBER) > found.count(CellType.WORD) and CellType.TIME not in found


def _is_all_missing(row: list[str], types: ColumnTypes) -> bool:
    """Return True for rows such as "NA,NA" and "north,,", but not for a comment or a unit row of dashes."""
    return bool(row) and not is_comment(row) and "-" not in row and {*_classify_cells(row, types)} == {CellType.MISSING}


def _matches_length(row: list[str], body: list[list[str]]) -> bool:
    return any(len(row) == len(other) or get_width(row) == get_width(other) for other in body)


def _can_be_names(above: list[list[str]], index: int, body: list[list[str]]) -> bool:
    """Return whether the numbers in a row above the data, if it has any, can be column names.

    They must be a sorted sequence, such as months. Otherwise the rows from there on must be as long as the body, and
    the numbers distinct and adjacent, unless the row is the first or the table has dates.
    """
    numbers = pd.to_numeric(pd.Series(_strip_comment_marker(above[index]), dtype=object), errors="coerce").dropna()
    if numbers.empty or (len(numbers) > 3 and numbers.is_unique and numbers.is_monotonic_increasing):
        return True
    has_dates = CellType.TIME in map(classify_cell, body[-1][:_SAMPLE_COLUMNS])
    is_plausible = not index or has_dates or (numbers.is_unique and (np.diff(numbers.index) == 1).all())
    return is_plausible and all(_matches_length(row, body) for row in above[index:] if row)


def _choose_header(above: list[list[str]], body: list[list[str]], types: ColumnTypes, width: int) -> int | None:
    """Return the row above the data with the most distinct names. Units and comments are penalized."""
    scores = {}
    max_width = max(map(len, body))
    candidates = [index for index, row in enumerate(above) if get_width(row) and not _is_all_missing(row, types)][-30:]
    for index in candidates:
        names = _strip_comment_marker(above[index])
        if is_comment(above[index]):
            is_key_value = ": " in names[0] or any(name.endswith(":") for name in names)
            fits = width <= get_width(names) <= max_width and not is_key_value
        else:
            fits = get_width(names) >= max(width - 1, min(width, 2))
        if fits and _can_be_names(above, index, body):
            distinct = set(filter(None, names))
            words = {name for name in distinct if classify_cell(name) is CellType.WORD}
            penalty = sum(bool(_UNIT.fullmatch(item) or item[0].isdigit() or item not in words) for item in distinct)
            score = len(distinct) - 0.5 * penalty - 1.5 * max(0, get_width(names) - max_width)
            distance = sum(not is_comment(above[later]) for later in candidates if later > index)
            scores[index] = score - 0.75 * is_comment(above[index]) - 0.2 * distance
    return max(reversed(scores), key=scores.__getitem__, default=None)


def _is_time_axis(row: list[str], body: list[list[str]]) -> bool:
    """Return whether a row is the time axis of a transposed table: years, or equal steps after a label."""

    def parse_sequence(cells: list[str]) -> np.ndarray:
        numbers = pd.to_numeric(np.array(cells[:_SAMPLE_COLUMNS], dtype=object), errors="coerce").astype(float)
        numbers = numbers[np.isfinite(numbers)]
        steps = np.diff(numbers)
        return numbers if len(steps) > 3 and steps[0] and np.allclose(steps, steps[0], rtol=0.01) else numbers[:0]

    times = parse_sequence(row)
    is_labelled = classify_cell(row[0]) in (CellType.WORD, CellType.MISSING)
    return len(times) > 0 and (is_labelled or 1500 <= times[0] <= 2200) and not len(parse_sequence(body[-1]))


def _is_numeric_header(row: list[str], body: list[list[str]], types: ColumnTypes) -> bool:
    """Return whether a first row of mostly numbers names the columns: "t,101,102", or 0,1,2 as pandas writes."""
    if CellType.WORD in (found := _classify_cells(row, types)):
        return CellType.TIME not in found
    names = [cell.strip() for cell in row if cell.strip()]
    if len(names) < 2 or not all(name.isascii() and name.isdigit() for name in names):
        return False
    is_integer = [all(re.fullmatch(r"-?\d*", cells[k].strip()) for cells in body if k < len(cells)) for k in types]
    if [int(name) for name in names] == list(range(len(names))):
        return len(names) > 2 or not all(is_integer)
    return len(set(names)) == len(names) > 2 and "0" not in names and not any(is_integer)


def _strip_comment_marker(row: list[str]) -> list[str]:
    """Return the names in a header, which NumPy and others write as a comment."""
    names = [cell.strip() for cell in row]
    if names[0] in ("#", "%") and len(names) > 1 and row[0].endswith(" "):
        return names[1:]
    return [re.sub(r"^(?:#|//) +", "", names[0]), *names[1:]]
