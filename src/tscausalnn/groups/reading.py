"""Read a table as `discover` does, and keep track of the side and the member of each row."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.groups.periods import CALENDAR, calendar_sides, periods
from tscausalnn.groups.study import Study
from tscausalnn.input import ReadOptions, hints
from tscausalnn.input.joining import join, need_joining
from tscausalnn.input.keywords import as_list, check_keywords, split_mask
from tscausalnn.input.reader import measure, row_order
from tscausalnn.input.roles import arrange
from tscausalnn.input.rows import Rows
from tscausalnn.input.sources import read_tables
from tscausalnn.input.table import Table, combine, count_distinct, find_column, named_column, stack
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed, quoted

MAX_SIDES = 50
EACH_TABLE = "table"
"""As `by`, where no column has that name: each of several tables is a side."""


def read_study(data: Any, reading: dict[str, Any], by: str | None = None, at: Any = None) -> Study:
    """The sides are the values of `by`, or the periods that start `at` some times. With neither, there is one."""
    options, notes = cast(ReadOptions, reading), cast(list[str], [])
    check_keywords(options)
    names = list(data) if isinstance(data, dict) and all(np.ndim(it) != 1 for it in data.values()) else None
    data = data if names is None else list(data.values())
    with np.errstate(invalid="ignore"):
        # Of an xarray object, only the dimensions that `series` names run down the rows.
        spread_out = [*as_list(options.get("series")), *as_list(by)] or options.get("series")
        tables = read_tables(data, {**options, "series": spread_out}, notes)
        if by == EACH_TABLE and len(tables) > 1 and not named_column(by, tables[0].columns):
            tables = [
                replace(table, columns={**table.columns, by: np.full(len(table), str(title), object)})
                for table, title in zip(tables, _titles(tables, names), strict=True)
            ]
        masks = split_mask(options.get("mask"), [len(table) for table in tables])

        def arranged(options: ReadOptions, notes: list[str]) -> Rows:
            return (join if need_joining(tables, options) else arrange)(tables, masks, options, notes)

        is_calendar = by in CALENDAR and not named_column(by, tables[0].columns)
        column = None if by is None or is_calendar else find_column(by, tables[0].columns, "by")
        if column is None:
            rows, labels = arranged(options, notes), None
        else:
            rows, labels = _with_labels(tables, arranged, column, options, notes)
            rows = replace(rows, table=rows.table.without([column]))
            if options.get("columns") is not None:
                kept = [name for name in as_list(options["columns"]) if not named_column(name, [column])]
                options = {**options, "columns": kept}
    panel, source = measure(rows, options, notes), _source_rows(rows, options)
    member, members = _members(rows, column, tables, names)

    notes = []
    if labels is not None:
        side, sides = _in_order(labels[source])
    elif by is not None:
        side, sides = calendar_sides(panel, by)
    elif at is not None:
        side, sides = periods(panel, at, rows.origin[source], options.get("day_first"), notes)
    else:
        side, sides = np.zeros(len(source), np.int64), ["all"]
    if unlabelled := int(np.sum(side < 0)):
        notes.append(to_check(f"{quoted(by)} is empty in {counted(unlabelled, 'row')}, which are on no side."))
    # A side that the mask leaves no row of is not asked about.
    used = np.unique(side[panel.is_target & (side >= 0)])
    side, sides = np.where(np.isin(side, used), used.searchsorted(side), -1), [sides[number] for number in used]
    if by is not None or at is not None:
        _check_sides(sides, "`at`" if by is None else quoted(by))
    subject = combine(member[source][panel.run_starts])
    panel = replace(
        panel,
        is_target=panel.is_target & (side >= 0),
        subject=None if subject.max() + 1 == len(subject) else subject,
        notes=(*panel.notes, *notes),
    )
    return Study(panel, side, member[source], tuple(sides), members)


def _with_labels(
    tables: list[Table],
    arranged: Callable[[ReadOptions, list[str]], Rows],
    column: str,
    options: ReadOptions,
    notes: list[str],
) -> tuple[Rows, pd.Categorical]:
    """The rows and the side of each. Sides take turns within a run, as seasons do, unless they share its times."""
    series, failure = as_list(options.get("series")), None
    if not need_joining(tables, options):
        labels, said = _labels(stack(tables), column), cast(list[str], [])
        try:
            rows = arranged(options, said)
        except InputError as error:
            failure = error
        else:
            own = labels[rows.origin]
            if rows.clock is None:
                is_whole = len(own) == len(labels)
            else:
                is_whole = count_distinct(rows.moments, own.codes) == count_distinct(rows.moments)
            if is_whole and set(own.codes) >= set(labels.codes) - {-1}:
                notes += said
                return rows, own
    with suppress(*[InputError] if failure else []):
        is_named = any(named_column(name, [column]) for name in series)
        rows = arranged({**options, "series": series if is_named else [*series, column]}, notes)
        return rows, rows.keys[column]
    raise cast(InputError, failure)


def _labels(table: Table, column: str) -> pd.Categorical:
    labels, values = table.labels(column), table.columns[column]
    return pd.Series(labels).mask(np.isnan(values)).array if values.dtype.kind == "f" else labels


def _source_rows(rows: Rows, options: ReadOptions) -> np.ndarray:
    """[panel's row] one of the `rows` behind it. Their places go through the reader as a variable would."""
    order = np.arange(len(rows.run))[row_order(rows, [])]
    places = replace(rows, table=Table({"place": np.argsort(order).astype(float)}))
    panel: Panel = measure(
        places, {"resample": options.get("resample"), "counters": [], "smoothed": [], "missing": []}, []
    )
    return order[pd.Series(panel.values[:, 0]).ffill().to_numpy().astype(np.int64)]


def _members(
    rows: Rows, column: str | None, tables: list[Table], names: list[Hashable] | None
) -> tuple[np.ndarray, tuple[Hashable, ...]]:
    """[row] codes, and what they stand for: the first label of the runs, or else the tables or the runs themselves."""
    keys = list(rows.keys)
    # A subject that no label gave is one person, whose days the labels tell apart.
    is_labelled = bool(keys) and rows.subject is not None and np.array_equal(rows.subject, rows.keys[keys[0]].codes)
    if is_labelled:
        # Within a side that is a person, days are no members.
        name = keys[0] if keys[0] != column else next((it for it in keys[1:] if it not in hints.OCCASION), column)
        if name != column or len(keys) > 1:
            member, members = _in_order(rows.keys[cast(str, name)])
            return member, tuple(members)
    member = pd.factorize(rows.run if rows.subject is None or is_labelled else rows.subject)[0]
    return member, tuple(_titles(tables, names) if member.max() + 1 == len(tables) else range(member.max() + 1))


def _titles(tables: list[Table], names: list[Hashable] | None) -> list[Hashable]:
    """The tables' keys in a dict, the names of their files, or else their places."""
    titles: list[Hashable] = [table.title for table in tables]
    return names or (titles if len(set(titles) - {None}) == len(tables) else list(range(len(tables))))


def _in_order(labels: pd.Categorical) -> tuple[np.ndarray, list[Hashable]]:
    """Codes and labels. Numbers become numbers again and rise; words keep the order in which they appear."""
    labels = labels.remove_unused_categories()
    with suppress(ValueError):
        numbers = pd.to_numeric(labels.categories)
        if numbers.is_unique and not numbers.hasnans:
            numbers = numbers.astype(np.int64) if ((numbers % 1 == 0) & (abs(numbers) < 2**53)).all() else numbers
            labels = labels.rename_categories(numbers).reorder_categories(numbers.sort_values())
    return labels.codes.astype(np.int64), labels.categories.tolist()


def _check_sides(sides: list[Hashable], title: str) -> None:
    if len(sides) < 2:
        found = f"only {listed(sides)}" if sides else "no side"
        raise InputError(f"{title} gives {found} among the rows to explain; a comparison needs two sides or more.")
    if len(sides) > MAX_SIDES:
        raise InputError(
            f"{title} gives {len(sides):,} sides and the limit is {MAX_SIDES}; merge them into fewer, "
            "or ask `population` how links vary among that many."
        )
