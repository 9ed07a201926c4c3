"""The checked table that every method reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Panel:
    """Time series on a regular clock, sorted by run and then by time.

    A short gap in the clock is held as rows of NaN; a long one is a jump in `step`.

    Attributes:
        values: float64 [row, variable] in the data's units. NaN is missing; nothing is infinite or constant.
        names: The variables' names, unique.
        run: int64 [row], the independent run that a row belongs to, counted from 0.
        step: int64 [row], clock steps since the start of the row's run.
        is_target: bool [row]. A False row is never explained, but still serves as the past of others.
        times: [row] clock readings (datetime64 or numbers), or None where the table has no clock.
        step_size: With `step_unit`, the length of one step: 5 and "minute".
        step_unit: A singular noun; "step" where the clock has no known unit.
        counters: Variables that were cumulative counters, and hold their increase per step.
        categorical: Variables that were words, and hold the number of their state. A sign means nothing for them.
        foresight: bool [cause, effect], true where the cause was smoothed with a window that may reach ahead, so that
            its lead is no evidence for a link. None where nothing was.
        subject: int64 [run], the person or site that each run belongs to, counted from 0. Runs of one subject, such as
            the days of a diary, may share a level. None where each run stands alone.
        notes: What was assumed, dropped or adjusted in reading.
    """

    values: np.ndarray
    names: tuple[str, ...]
    run: np.ndarray
    step: np.ndarray
    is_target: np.ndarray
    times: np.ndarray | None = None
    step_size: float = 1.0
    step_unit: str = "step"
    counters: tuple[str, ...] = ()
    subject: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    foresight: np.ndarray | None = None

    @cached_property
    def history(self) -> np.ndarray:
        """int64 [row]: how many rows directly above are the consecutive earlier steps of the same run."""
        row = np.arange(len(self.step))
        starts = np.r_[True, (np.diff(self.step) != 1) | (np.diff(self.run) != 0)]
        return row - np.maximum.accumulate(np.where(starts, row, 0))

    @cached_property
    def run_starts(self) -> np.ndarray:
        """The first row of each run."""
        return np.flatnonzero(np.diff(self.run, prepend=-1))

    def target_rows(self, max_lag: int) -> np.ndarray:
        """The rows t to be explained; for each, row t - k lies k steps earlier in its run, up to `max_lag`."""
        return np.flatnonzero(self.is_target & (self.history >= max_lag) & ~np.isnan(self.values).all(axis=1))

    @property
    def unit(self) -> str:
        """The noun for amounts of time. Where a unitless clock moves by 10 a row, its 50 is not "50 steps"."""
        return "time unit" if self.step_unit == "step" and self.step_size != 1 else self.step_unit

    def format_row(self, row: int) -> str:
        """Return the row's time, or its index from 0 if there is no time index."""
        if self.times is None:
            return f"row {row}"
        time = self.times[row]
        return (
            str(np.datetime_as_string(time, "auto")).replace("T", " ")
            if self.times.dtype.kind == "M"
            else f"{time:.10g}"
        )

    def lag_label(self, lag: float) -> str:
        """A lag in real units, such as "3 months"."""
        amount = lag * self.step_size
        return f"{amount:g} {self.unit}{'' if amount == 1 else 's'}"
