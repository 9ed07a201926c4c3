"""Classification and parsing of text cells: numbers, times, missing values and words."""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum

import numpy as np
import pandas as pd

from tscausalnn.input.dates import looks_like_time, sample_cells
from tscausalnn.input.table import format_row
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed, quoted

MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "..", "...", "?", ":", "*", "***", "na", "n/a", "n.a.", "n/d", "nd", "nan"}
    | {"-nan", "nat", "<na>", "null", "none", "nil", "missing", "no data", "\\n"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# These are missing values among numbers, but ordinary words in a header or a column of text.
_MISSING_AMONG_NUMBERS = MISSING | {"m", "mm", "unavailable", "unknown"}
_BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "on": 1.0, "off": 0.0, "wahr": 1.0, "falsch": 0.0}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][+-]?\d+)?"
        r"|[+-]?inf(?:inity)?"
    )
    for mark, group in (".,", ",.")
}
_UNIT = re.compile(r"([+-]?)([$€£¥]?) ?([+-]?[\d.,]*\d(?:[eE][+-]?\d+)?) ?([^\d.,:+-][^\d:]{0,7}[23]?)?")
_PREFIXES = {"": 1.0, "n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "h": 1e2, "k": 1e3}
_PREFIXES |= {letter: 1e3**power for power, letter in enumerate("KMGTP", 1)}
_PREFIXES |= {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", 1)}
_DURATIONS = {"ns": 1e-9, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
# Without a unit, any other letter is a flag, such as the P of a provisional 12P.
_MAGNITUDES = {"", "k", "K", "M", "G", "Ki", "Mi", "Gi", "Ti"}
_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?\d[\d.,]*(?: ?[%€°].?| [^\W\d][\w/]{0,4}|[kKMGT]i?B?|[mµ]s)")
_MAX_WORD_SHARE = 0.05


class CellType(Enum):
    """The cell types from which a table's layout is inferred."""

    MISSING = 0
    NUMBER = 1
    TIME = 2
    WORD = 3


def classify_cell(text: str) -> CellType:
    """Classify one cell under either decimal mark."""
    if (normalized := _normalize_cell(text)) in MISSING:
        return CellType.MISSING
    if normalized in _BOOLEANS or _find_valid_marks(normalized):
        return CellType.NUMBER
    return CellType.TIME if looks_like_time(text.strip()) else CellType.WORD


def classify_quantity(text: str) -> CellType:
    """Classify as `classify_cell` does, but accept a number with a unit."""
    cell_type = classify_cell(text)
    return CellType.NUMBER if cell_type is CellType.WORD and _WITH_UNIT.fullmatch(text.strip()) else cell_type


def infer_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that most unambiguous cells have. 1,5 is unambiguous; 1,234 is not."""
    votes = [marks for cell in cells if len(marks := _find_valid_marks(_normalize_cell(cell))) == 1]
    return max(".,", key=votes.count) if votes else None


def infer_decimal_by_scale(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of a column in which 1.191 occurs beside 901, and so has a thousands separator."""
    groups: dict[str | None, list[int]] = {}
    for cell in cells:
        if match := re.fullmatch(r"[+-]?([1-9]\d{0,2})(?:([.,])\d{3})?", cell.strip()):
            groups.setdefault(match[2], []).append(int(match[1]))
        elif "." in cell.strip(". ") or "," in cell:
            return None
    ungrouped = groups.pop(None, None)
    if ungrouped and len(groups) == 1 and np.median(ungrouped) > 10 * np.median(max(groups.values())):
        return "," if "." in groups else "."
    return None


def parse_numbers(
    name: str, cells: np.ndarray, decimal: str | None, missing: list[str], notes: list[str]
) -> np.ndarray:
    """Return a text column as floats, or unchanged if it has words. A few stray words count as missing."""
    if missing:
        texts = pd.Series(cells, dtype=object)
        cells = texts.mask(texts.astype(str).str.strip().isin(missing)).to_numpy()
    if not _has_numbers(cells):
        return cells
    numbers, is_word, unit_notes = _parse_cells(name, cells, decimal)
    word_count, number_count = int(is_word.sum()), int((~np.isnan(numbers)).sum())
    has_words = word_count or any(
        _normalize_cell(str(it)) in _MISSING_AMONG_NUMBERS - MISSING for it in sample_cells(cells)
    )
    max_word_count = max(_MAX_WORD_SHARE * number_count, number_count > 2)
    if word_count > max_word_count or (has_words and not _has_digits(cells, numbers)):
        return cells
    notes += unit_notes
    if word_count:
        example = f"first {quoted(cells[is_word.argmax()])} in {format_row(is_word.argmax())}"
        notes.append(to_check(f"Read {counted(word_count, 'word')} in {quoted(name)} as missing, {example}."))
    return numbers


def check_unmixed(name: str, cells: np.ndarray) -> None:
    """Raise for a text column with mostly numeric cells or distinct values, since dropping it would lose a variable."""
    if cells.dtype.kind != "O" or not _has_numbers(cells):
        return
    numbers, is_word, _ = _parse_cells(name, cells, ".")
    words = [str(word).strip() for word in pd.unique(cells[is_word])]
    is_mostly_numeric = 2 * is_word.sum() < pd.notna(cells).sum() or len(pd.unique(numbers)) > 5 * len(words)
    if words and is_mostly_numeric and _has_digits(cells, numbers):
        raise InputError(
            f"Column {quoted(name)} mixes numbers with text in {counted(is_word.sum(), 'row')}, first "
            f"{quoted(words[0])} in {format_row(is_word.argmax())}; correct those cells, omit the column from "
            f"`columns`, or, if the text means no value, set `missing` to {listed(words, 6)}."
        )
    texts = {str(cell).strip() for cell in sample_cells(cells)}
    units = sorted({match[2] + (match[4] or "") for text in texts if (match := _UNIT.fullmatch(text))})
    if len(units) > 1 and len(texts) > 12 and CellType.WORD not in map(classify_quantity, texts):
        raise InputError(f"Column {quoted(name)} mixes the units {listed(units, 4)}; convert or omit it.")


def _has_numbers(cells: np.ndarray) -> bool:
    """Test a sample, so that long columns of dates and labels are not parsed cell by cell."""
    texts = {str(cell) for cell in sample_cells(cells)}
    if len(texts) == 1:  # One frequent word may hide sparse numbers from the sample.
        texts = {str(cell) for cell in sample_cells(pd.unique(cells))}
    types = {text: classify_cell(text) for text in texts}
    has_units = any(types[text] is CellType.WORD and _UNIT.fullmatch(_normalize_cell(text)) for text in texts)
    return CellType.NUMBER in types.values() or set(types.values()) <= {CellType.MISSING} or has_units


def _has_digits(cells: np.ndarray, numbers: np.ndarray) -> bool:
    """Return False if the only `numbers` are booleans such as "on" and "off", which may be two of several states."""
    return any(re.search(r"\d", str(cell)) for cell in sample_cells(cells[~np.isnan(numbers)]))


def _parse_cells(name: str, cells: np.ndarray, decimal: str | None) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the numbers with NaN elsewhere, which cells are words, and notes on units."""
    codes, distinct = pd.factorize(cells)
    distinct = np.asarray(distinct, dtype=object)
    unitless, factors, notes = _strip_units(name, [cell if isinstance(cell, str) else None for cell in distinct])
    texts = [text and _normalize_cell(text) for text in unitless]
    filled = [text for text in texts if text]
    mark = infer_decimal_mark(filled[:: len(filled) // 2000 + 1]) or decimal
    mark = mark or (infer_decimal_by_scale(filled) if np.ptp(factors) == 0 else None)  # Mixed units explain any scale.
    for text in (text for text in filled if mark is None and "," in text and _find_valid_marks(text)):
        raise InputError(f"In {quoted(name)}, the comma in {quoted(text)} is ambiguous; set `decimal` to ',' or '.'.")
    to_python = str.maketrans({",": None, ".": None, " ": None, "'": None, "’": None, "d": "e"} | {mark or ".": "."})
    # The extra last element is for the code -1 of an empty cell.
    numbers, is_word = np.full(len(texts) + 1, np.nan), np.zeros(len(texts) + 1, dtype=bool)
    for index, cell in enumerate(texts):
        if cell is None and hasattr(distinct[index], "__float__"):
            numbers[index] = float(distinct[index])
        elif cell is not None and _NUMBER[mark or "."].fullmatch(cell):
            numbers[index] = float(cell.translate(to_python))
        elif cell in _BOOLEANS:
            numbers[index] = _BOOLEANS[cell]
        else:
            is_word[index] = cell not in _MISSING_AMONG_NUMBERS
    numbers[:-1] *= factors
    return numbers[codes], is_word[codes], notes


def _strip_units(name: str, texts: list[str | None]) -> tuple[list[str | None], np.ndarray, list[str]]:
    """Strip the unit or currency if every cell has one. Also return each cell's conversion factor, and a note."""
    unitless = list(texts)
    units = {}
    for index, text in enumerate(texts):
        if text is not None and _normalize_cell(text) not in MISSING:
            if not (match := _UNIT.fullmatch(_normalize_unicode(text))):
                return texts, np.ones(1), []
            unitless[index] = match[1] + match[3]
            units[index] = match[2] + (match[4] or "")
    if not any(units.values()) or (sizes := _get_unit_sizes(set(units.values()))) is None:
        return texts, np.ones(1), []
    smallest = min(sorted(sizes), key=sizes.__getitem__)
    factors = np.ones(len(texts))
    factors[list(units)] = [sizes[unit] / sizes[smallest] for unit in units.values()]
    conversion = f"in {quoted(smallest or 'ones')}, its smallest unit" if len(sizes) > 1 else "without their unit"
    return unitless, factors, [f"Read the numbers in {quoted(name)} {conversion}."]


def _get_unit_sizes(units: set[str]) -> dict[str, float] | None:
    """Return the sizes of convertible units, such as MiB and GiB, or None if they are not convertible."""
    if units <= _DURATIONS.keys():
        return {unit: _DURATIONS[unit] for unit in units}
    shortest = min(units, key=len)
    for base in (shortest[start:] for start in range(len(shortest) + 1)):
        prefixes = {unit: unit.removesuffix(base) if unit.endswith(base) else None for unit in units}
        if not base.startswith("i") and set(prefixes.values()) <= (_PREFIXES.keys() if base else _MAGNITUDES):
            return {unit: _PREFIXES[prefix or ""] for unit, prefix in prefixes.items()}
    return dict.fromkeys(units, 1.0) if len({unit.lower() for unit in units}) == 1 else None


def _normalize_unicode(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")).strip()


def _normalize_cell(text: str) -> str:
    """Convert to lower case, and rewrite typographic and accounting notations of numbers."""
    text = _normalize_unicode(text).lower()
    match = text[-1:] in ")-" and re.fullmatch(r"\((\d[\d.,e+-]*)\)|(\d[\d.,e+-]*)-", text)
    return "-" + (match[1] or match[2]) if match else text


def _find_valid_marks(text: str) -> str:
    """Return the decimal marks under which normalized text is a number."""
    return "".join(mark for mark, number in _NUMBER.items() if number.fullmatch(text))
