"""Cut the user's data into groups. Each group comes out as the keywords that `discover` needs to read it."""

from collections.abc import Hashable
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from tscausalnn.input import FileOptions, ReadOptions
from tscausalnn.input.keywords import as_list, check_keywords, split_mask
from tscausalnn.input.sources import read_tables
from tscausalnn.input.table import Table, find_column, format_row, named_column
from tscausalnn.utils.errors import InputError

Groups = dict[Hashable, dict[str, Any]]


def groups_of_tables(data: Any, reading: dict[str, Any]) -> Groups:
    """One group a table. In a list, files are named by their paths and other tables by their positions."""
    if isinstance(data, list | tuple):
        data = {str(item) if isinstance(item, str | PathLike) else index: item for index, item in enumerate(data)}
    if not isinstance(data, dict) or not data:
        raise InputError("Name the column that tells the groups apart with by, or give a list of tables.")
    # A worker has a working folder of its own.
    return {
        group: {"data": Path(item).expanduser().absolute() if isinstance(item, str | PathLike) else item, **reading}
        for group, item in data.items()
    }


def groups_of_rows(data: Any, by: list[str], reading: dict[str, Any], notes: list[str]) -> Groups:
    """One group for each value of the columns `by`, in order of appearance. Several tables stay independent runs."""
    if not by:
        raise InputError("by is empty. Name the column that tells the groups apart.")
    check_keywords(cast(ReadOptions, reading))
    # Of an xarray object, the dimensions named by `series` run down the rows; the others are spread into columns.
    labels = [*by, *as_list(reading.get("series"))]
    tables = read_tables(data, cast(ReadOptions, {**reading, "series": labels}), notes)
    masks = split_mask(reading.get("mask"), [len(table) for table in tables])
    reading = {name: value for name, value in reading.items() if name not in FileOptions.__annotations__}

    groups: Groups = {}
    kept: dict[Hashable, list[np.ndarray]] = {}
    for table, mask in zip(tables, masks, strict=True):
        keys = [find_column(name, table.columns, "by") for name in by]
        written = {name: _labels(table, name) for label in labels if (name := named_column(label, table.columns))}
        frame = pd.DataFrame(table.columns | written)
        for name in keys:
            if (empty := np.flatnonzero(frame[name].isna())).size:
                raise InputError(f"Column {name!r} is empty in {format_row(empty[0])}. Give every row a group.")
        rest = frame.drop(columns=keys)
        # What came as an index goes back to being one: it may be the clock, but is no variable.
        index = [name for name in rest.columns if name in table.index]
        rest = rest.set_index(index) if index else rest
        members = frame.groupby(keys if len(keys) > 1 else keys[0], sort=False).indices
        for label, rows in sorted(members.items(), key=lambda member: member[1][0]):
            group = groups.setdefault(_plain(label), {**reading, "data": []})
            group["data"].append(rest.iloc[rows] if index else rest.iloc[rows].reset_index(drop=True))
            kept.setdefault(_plain(label), []).append(mask[rows])
    if np.ndim(reading.get("mask", "")):
        return {label: group | {"mask": np.concatenate(kept[label])} for label, group in groups.items()}
    return groups


def _labels(table: Table, name: str) -> np.ndarray:
    """Numbers and dates stay so, unless only their spelling tells them apart, as with 1.1 and 1.10."""
    values, labels = table.columns[name], table.labels(name)
    is_spelt = values.dtype.kind == "O" or len(labels.categories) > pd.Series(values).nunique()
    return np.asarray(labels, dtype=object) if is_spelt else values


def _plain(label: Any) -> Hashable:
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    return label.item() if isinstance(label, np.number | np.bool_) else label
