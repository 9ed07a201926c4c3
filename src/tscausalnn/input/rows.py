"""The intermediate state between a table and a panel. Each stage of the reader maps one `Rows` to another."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from tscausalnn.input import hints
from tscausalnn.input.labels import MIN_RUN_LENGTH
from tscausalnn.input.table import Table, combine, count_distinct, first_rows, format_row
from tscausalnn.input.time_index import TimeIndex
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import listed, quoted


@dataclass(frozen=True)
class Rows:
    """A table whose columns are being assigned roles, with its rows in input order.

    Attributes:
        table: The columns that have no role yet. Those that remain are the candidate variables.
        origin: [row] the index of each row in its source, for messages.
        run, subject: [row] codes of the run, and of its person or site if it has one.
        keys: The labels that identify the runs.
    """

    table: Table
    origin: np.ndarray
    run: np.ndarray
    is_target: np.ndarray
    clock: TimeIndex | None = None
    keys: dict[str, pd.Categorical] = field(default_factory=dict)
    subject: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Rows":
        """Select rows by index or mask."""
        index = self.clock and replace(self.clock, values=self.clock.values[rows])
        keys = {name: labels[rows] for name, labels in self.keys.items()}
        subject = None if self.subject is None else self.subject[rows]
        run = combine(self.run[rows])
        return Rows(self.table.take(rows), self.origin[rows], run, self.is_target[rows], index, keys, subject)

    def drop_columns(self, names: Collection[str]) -> "Rows":
        return replace(self, table=self.table.without(names)) if names else self

    def overlap_in_time(self, groups: np.ndarray) -> bool:
        """Return whether the time spans of any two groups of rows overlap. Without a time index, they do."""
        if self.clock is None:
            return True
        spans = pd.Series(self.clock.numbers).groupby(groups).agg(["min", "max"]).sort_values("min").to_numpy()
        return bool((spans[1:, 0] <= spans[:-1, 1]).any())

    def split(self, name: str) -> "Rows":
        """Subdivide the runs by a column. The first such column identifies the subject."""
        labels, values = self.table.labels(name), self.table.columns[name]
        if values.dtype.kind == "f" and not np.isnan(values).all():  # Among numbers, NA is missing and not a label.
            labels = pd.Series(labels).mask(np.isnan(values)).cat.remove_unused_categories().array
        if len(labels.categories) == np.count_nonzero(labels.codes >= 0) < len(labels) / MIN_RUN_LENGTH:
            labels = pd.Series(labels).ffill().array  # Each label is written once, in the first row of its block.
        for row in self.origin[labels.codes < 0]:
            raise InputError(f"Column {quoted(name)} is empty in {format_row(row)}; give every row a label.")
        subject = labels.codes if self.subject is None else self.subject
        run = combine(self.run, labels.codes)
        return replace(self.drop_columns([name]), run=run, keys=self.keys | {name: labels}, subject=subject)

    def split_inferred(self, names: list[str], notes: list[str]) -> "Rows":
        """Apply `split` to columns that the user did not name, and add a note."""
        notes.append(f"Took {listed(names)} for the labels of independent runs.")
        names = sorted(names, key=lambda name: name not in hints.PERSON)
        # Days without a subject label belong to one subject.
        rows = replace(self, subject=self.run) if self.subject is None and names[0] in hints.OCCASION else self
        return reduce(Rows.split, names, rows)

    def group_by_timestamp(self, variable: np.ndarray) -> tuple["Rows", np.ndarray]:
        """Return one row per run and time, without columns, and the new index of each old row.

        A time that one `variable` has twice stays duplicated, and is later treated as in any other table.
        """
        indices = self.moments
        if count_distinct(indices, variable) < len(indices):
            indices = combine(indices, pd.Series(indices).groupby(combine(indices, variable)).cumcount().to_numpy())
        grouped = replace(self, table=Table({})).take(first_rows(indices))
        is_target = np.bincount(indices[~self.is_target], minlength=len(grouped.run)) == 0
        origin = grouped.origin if self.clock else np.arange(len(is_target))
        return replace(grouped, is_target=is_target, origin=origin), indices

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the runs are sorted, and the time strictly increases in each."""
        run = self.run
        times = self.origin if self.clock is None else self.clock.values
        return bool(((run[1:] > run[:-1]) | ((run[1:] == run[:-1]) & (times[1:] > times[:-1]))).all())

    @cached_property
    def moments(self) -> np.ndarray:
        """Codes that are equal for rows with the same run and timestamp."""
        codes = np.zeros_like(self.run) if self.clock is None else self.clock.codes
        return combine(self.run, codes) if self.run.any() else codes

    @property
    def has_duplicates(self) -> bool:
        """Whether a time occurs twice in one run."""
        return self.clock is not None and not self.is_sorted and self.moments.max() + 1 < len(self.run)
