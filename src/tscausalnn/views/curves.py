"""What the plots and the report show of a link's shape."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tscausalnn.effects.shapes import LinkShape
from tscausalnn.stats.periods import find_periods, thin

_MOST_EVALUATED = 20_000
_BAND = ["strength", "low", "high"]
# A link is seasonal if its place in a cycle explains this share of how its strength varies, over this many cycles.
_SEASONAL_SHARE, _FEWEST_CYCLES = 0.8, 3
_MOST_PHASES = 24
# The axis's name, the field of a date, its first value, the cycle's length and its parts. In English, like all labels.
_CALENDARS = (
    ("Hour of the day", "hour", 0, "1D", [str(hour) for hour in range(24)]),
    ("Day of the week", "day_of_week", 0, "7D", ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]),
    ("Month", "month", 1, "365D", ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]),
)


@dataclass(frozen=True)
class Season:
    """A link over one cycle. `table` has its mean strength, low and high, indexed by the place among `parts`."""

    axis: str
    parts: list[str]
    table: pd.DataFrame

    @property
    def ticks(self) -> list[tuple[int, str]]:
        """At most twelve of the parts, with their places."""
        return list(enumerate(self.parts))[:: -(-len(self.parts) // 12)]


def strength_by_row(shape: LinkShape, level: float) -> pd.DataFrame:
    """`LinkShape.over_time` on enough rows to draw it, indexed by the panel's rows."""
    rows = thin(shape.equations.rows, _MOST_EVALUATED)
    return shape.over_time(level, rows).set_axis(rows)


def thinned(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """The ends of `strength_by_row`, and the lowest and highest of each stretch."""
    if len(table) <= most:
        return table
    stretches = table.strength.groupby(np.arange(len(table)) * (most // 2) // len(table))
    return table.loc[np.unique([*stretches.idxmin(), *stretches.idxmax(), table.index[0], table.index[-1]])]


def is_level(table: pd.DataFrame) -> bool:
    """Whether `strength_by_row` would look like a level line."""
    return bool(np.ptp(table.strength.to_numpy()) <= 0.05 * table.strength.abs().max())


def season_of(shape: LinkShape, table: pd.DataFrame) -> Season | None:
    """`strength_by_row` folded onto the day, week or year, or else onto a cycle of its own; None if it has none."""
    if is_level(table):
        return None
    folds = []
    if table.time.dtype.kind == "M":
        span = table.time.max() - table.time.min()
        for axis, field, first, length, parts in _CALENDARS:
            if span >= _FEWEST_CYCLES * pd.Timedelta(length):
                folds.append((axis, parts, getattr(table.time.dt, field).to_numpy() - first))
    panel, rows = shape.equations.panel, shape.equations.rows[:_MOST_EVALUATED]
    # From rows in sequence, since a spectrum cannot be read from scattered ones.
    periods = find_periods(shape.over_time(0.5, rows).strength.to_numpy(), panel.step[rows], panel.run[rows])
    for period in [round(period) for period in periods[:1]] + periods[:1]:
        count = min(round(period), _MOST_PHASES)
        parts = [f"{part * period / count:.0f}" for part in range(count)]
        phase = (panel.step[table.index] % period * count // period).astype(int)
        folds.append((f"Step in a cycle of {period:.4g}, from the first row", parts, phase))
    for axis, parts, phase in folds:
        grouped = table[_BAND].groupby(phase)
        if grouped.strength.transform("mean").var() >= _SEASONAL_SHARE * table.strength.var():
            return Season(axis, parts, grouped.mean())
    return None


def has_spread(response: pd.DataFrame) -> bool:
    """Whether a response differs visibly over time or with other causes."""
    _, mean, _, _, least, most = response.to_numpy().T
    return bool((most - least).max() > 0.02 * np.ptp(mean))
