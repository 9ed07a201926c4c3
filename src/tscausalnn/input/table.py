"""A source's columns before they are assigned roles, the lookup of names, and the size limits."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.constraints import matching
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.text import listed, plain_name, quoted

MAX_ROWS = 50_000_000
MAX_VARIABLES = 10_000
PREVIEW_ROWS = 200  # Enough to rule out most columns for a role.
MEMORY_ADVICE = "read fewer rows or columns"
UNNAMED_INDEX = "Unnamed: 0"  # pandas' name for a first column without one.
_MAX_TYPO_SHARE = 0.05
_MAX_SLOTS_PER_ROW = 4  # Up to this size, a dense lookup table is used in place of hashing.
_COPY_COUNT = 4  # Of the values, while they are sorted, validated and placed on the time grid.


@dataclass(frozen=True)
class Table:
    """Columns of equal length under unique names.

    Attributes:
        columns: Arrays of numbers, datetime64, timedelta64 or text. They may be the caller's: never write to them.
        index: The columns that came from an index. They may be the time index or run labels, but not variables.
        raw_loaders: Loaders of a column's original text, in which 1.1 and 1.10 differ. They may parse the file again.
        title: The file's name without its directory and extension.
        utc_offsets: For a column of zoned times, the offset of its last row.
    """

    columns: dict[str, np.ndarray]
    index: frozenset[str] = frozenset()
    raw_loaders: Mapping[str, Callable[[], np.ndarray]] = field(default_factory=dict)
    title: str | None = None
    utc_offsets: dict[str, np.timedelta64] = field(default_factory=dict)
    _label_cache: dict[str, tuple[np.ndarray, pd.Categorical]] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def get_raw_column(self, name: str) -> np.ndarray:
        """Return a column as its source wrote it."""
        return self.raw_loaders[name]() if name in self.raw_loaders else self.columns[name]

    def labels(self, name: str) -> pd.Categorical:
        """Return a column as stripped labels in order of appearance. A rare "Rain." is merged with a common "rain"."""
        # Derived tables share the cache, which is valid for the columns that they keep.
        if name not in self._label_cache or self._label_cache[name][0] is not self.columns[name]:
            self._label_cache[name] = self.columns[name], self._parse_labels(name)
        return self._label_cache[name][1]

    def _parse_labels(self, name: str) -> pd.Categorical:
        codes, distinct = pd.factorize(self.get_raw_column(name))
        stripped = pd.Series([plain_name(label) or None for label in distinct], dtype=object)
        is_text = not is_numeric(self.columns[name])
        if is_text and not (keys := stripped.map(fold_label, na_action="ignore")).is_unique:
            counts = pd.Series(np.bincount(codes + 1)[1:]).groupby(stripped).transform("sum")
            modes = counts.groupby(keys).transform("idxmax").fillna(0).astype(int)
            stripped = stripped.mask(counts < _MAX_TYPO_SHARE * counts[modes].to_numpy(), stripped[modes].to_numpy())
        merged, names = pd.factorize(stripped)
        codes = codes if len(names) == len(distinct) else np.r_[merged, -1][codes]
        return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object))

    def take(self, rows: np.ndarray) -> "Table":
        """Select rows by index or mask."""
        loaders = {name: partial(lambda name: self.get_raw_column(name)[rows], name) for name in self.raw_loaders}
        return replace(self, columns={name: values[rows] for name, values in self.columns.items()}, raw_loaders=loaders)

    def without(self, names: Collection[str | None]) -> "Table":
        """Drop columns by name."""
        return replace(self, columns={name: values for name, values in self.columns.items() if name not in names})


def stack(tables: Sequence[Table]) -> Table:
    """Concatenate the rows of the tables' shared columns."""
    if len(tables) == 1:
        return tables[0]

    def concatenate(parts: list[np.ndarray]) -> np.ndarray:
        if len({"f" if part.dtype.kind in "iub" else part.dtype.kind for part in parts}) > 1:
            parts = [pd.Series(part).to_numpy(dtype=object) for part in parts]
        return np.concatenate(parts)

    def load_raw(name: str) -> np.ndarray:
        return concatenate([table.get_raw_column(name) for table in tables])

    shared = find_shared(tables)
    columns = {name: concatenate([table.columns[name] for table in tables]) for name in shared}
    return Table(columns, tables[0].index, {name: partial(load_raw, name) for name in shared})


def find_shared(tables: Sequence[Table]) -> list[str]:
    """Return the column names that every table has."""
    return [name for name in tables[0].columns if all(name in table.columns for table in tables)]


def named_column(name: Any, known: Collection[str]) -> str | None:
    """Return the column that matches `name`, ignoring case if that is unambiguous, or None."""
    expected = format_name(name)
    matches = [expected] if expected in known else [item for item in known if item.casefold() == expected.casefold()]
    return matches[0] if len(matches) == 1 else None


def find_column(name: Any, known: Collection[str], keyword: str) -> str:
    """Return the result of `named_column`, or raise if there is none."""
    if (selected := named_column(name, known)) is None:
        others = listed(known) if known else "no variables"
        raise InputError(f"There is no column {quoted(name)} for `{keyword}`; the table has {others}.")
    return selected


def select_columns(patterns: Iterable[Any], known: Collection[str], keyword: str) -> list[str]:
    """Return the columns that match names or patterns with *, in the patterns' order."""
    names = list(known)
    selected = []
    for pattern in map(format_name, patterns):
        if "*" in pattern:
            selected += [names[index] for index in matching(pattern, names, f"`{keyword}`")]
        else:
            selected.append(find_column(pattern, known, keyword))
    return list(dict.fromkeys(selected))


def match_columns(patterns: Iterable[Any], known: Collection[str]) -> list[str]:
    """Select as `select_columns` does, but ignore patterns that match nothing."""
    selected = []
    for pattern in patterns:
        with suppress(InputError):
            selected += select_columns([pattern], known, "columns")
    return selected


def format_name(label: Any) -> str:
    """Return a column label as text, joining the levels of a MultiIndex."""
    return " ".join(filter(None, map(format_name, label))) if isinstance(label, tuple) else plain_name(label)


@lru_cache(maxsize=2 * MAX_VARIABLES)
def normalize_name(name: str) -> str:
    """Remove case and punctuation: "Time (s)" becomes "time_s"."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def fold_label(label: str) -> str:
    """Remove case, character width and a trailing full stop."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".") or label


def is_numeric(values: np.ndarray) -> bool:
    """Return whether a column has numbers or booleans."""
    return values.dtype.kind in "fiub"


def combine(*codes: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of codes, in order of appearance."""
    keys = _compute_keys(codes)
    if keys[0] == 0 and np.diff(np.maximum.accumulate(keys)).max(initial=0) <= 1:
        return keys
    if (size := int(keys.max()) + 1) > _MAX_SLOTS_PER_ROW * len(keys):
        return pd.factorize(keys)[0]
    first = np.full(size, len(keys))
    np.minimum.at(first, keys, np.arange(len(keys)))
    is_first = np.zeros(len(keys) + 1, dtype=bool)
    is_first[first] = True
    return (np.cumsum(is_first) - 1)[first][keys]


def count_distinct(*codes: np.ndarray) -> int:
    """Return the number of distinct combinations of codes."""
    keys = _compute_keys(codes)
    if (size := int(keys.max()) + 1) > _MAX_SLOTS_PER_ROW * len(keys):
        return len(pd.unique(keys))
    is_used = np.zeros(size, dtype=bool)
    is_used[keys] = True
    return int(np.count_nonzero(is_used))


def first_rows(groups: np.ndarray) -> np.ndarray:
    """Return the first row of each group, for groups numbered in order of appearance."""
    return np.flatnonzero(np.r_[True, groups[1:] > np.maximum.accumulate(groups)[:-1]])


def _compute_keys(codes: Sequence[np.ndarray]) -> np.ndarray:
    """Return one non-negative integer per combination. The result may be one of `codes`."""
    keys, size = np.zeros(len(codes[0]), dtype=np.int64), 1
    for part in codes:
        low = int(part.min())
        if (level_count := int(part.max()) - low + 1) == 1:
            continue
        if size * level_count > 2**62:
            keys, size = pd.factorize(keys)[0], len(keys)
        part = part - np.int64(low) if low else part
        keys = part.astype(np.int64, copy=False) if size == 1 else keys * level_count + part
        size *= level_count
    return keys


def format_row(index: Any) -> str:
    """Return the 1-based description of a row for messages."""
    return f"data row {int(index) + 1}"


def check_size(row_count: int, variable_count: int) -> None:
    """Raise for a table beyond the limits, before anything of its size is allocated."""
    if row_count > MAX_ROWS:
        raise InputError(f"The table has {row_count:,} rows and the limit is {MAX_ROWS:,}; pass fewer rows.")
    if variable_count > MAX_VARIABLES:
        raise InputError(
            f"The table has {variable_count:,} variables and the limit is {MAX_VARIABLES:,}; "
            "rows must be time, so transpose it or choose fewer with `columns`."
        )
    check_memory(row_count * variable_count * 8 * _COPY_COUNT, MEMORY_ADVICE)
