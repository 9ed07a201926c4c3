"""A panel whose rows belong to sides and members, and its values without their levels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.input.table import combine, first_rows
from tscausalnn.methods.plus.basis.glitches import find_glitches
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.stats.gaps import find_held, find_interpolated
from tscausalnn.stats.levels import remove_excess, run_lengths, terms_needed

_FEWEST_MOMENTS = 20
_LONG_RUN = 50
_MOST_STATES = 12
_ROWS_PER_TERM, _MOST_LOST = 12, 0.4


@dataclass(frozen=True, eq=False)
class Study:
    """Whose each row is.

    Attributes:
        side: [row], counting along `sides`. A row of no side has -1, and serves only as the past of others.
        member: [row], counting along `members`. A member may be on several sides, as in a study of before and after.
    """

    panel: Panel
    side: np.ndarray
    member: np.ndarray
    sides: tuple[Hashable, ...]
    members: tuple[Hashable, ...]

    @cached_property
    def moment(self) -> np.ndarray | None:
        """[row] codes of the times, if members have them in common and there are enough to learn from."""
        clock = self.panel.step if self.panel.times is None else self.panel.times
        times, codes = np.unique(clock, return_inverse=True)
        return codes if len(self.members) > 1 and _FEWEST_MOMENTS <= len(times) < len(clock) else None


@dataclass(frozen=True)
class Centred:
    """Values [variable, row] in the data's units. Interpolated values and glitches are NaN, as the method has them.

    Attributes:
        values: Without the level of each side and member, in the way of `stats.levels` that avoids Nickell's bias.
        standard: The same, with unit variance on each side.
        uncentred: Without one level for all rows.
        is_held: bool, the values that only repeat the last reading, and so have nothing to explain.
        inflation: [side], how much more an estimate varies for the levels' being unknown.
        level: [row] codes, which the rows of one side share if they were given the same level.
        states: The uncentred values of each variable that has only a few. Its curves are drawn over these, since
            centring would move one side's states in between another's.
    """

    values: np.ndarray
    standard: np.ndarray
    uncentred: np.ndarray
    is_held: np.ndarray
    inflation: np.ndarray
    level: np.ndarray
    states: dict[int, np.ndarray]


def centre(study: Study, trends: bool) -> Centred:
    """Levels are found side by side, since sides may differ in their units. What was measured is judged on all rows."""
    panel = study.panel
    raw = np.ascontiguousarray(panel.values.T)
    raw = np.where(find_interpolated(raw, panel.history, panel.times), np.nan, raw)
    # Short runs of one member, such as a diary's days, share a level.
    is_joined = panel.subject is not None and np.median(run_lengths(panel)) < _LONG_RUN
    clock, order = _by_member(study) if is_joined else (panel, np.arange(len(panel.run)))
    sides = [order[study.side[order] == side] for side in range(-1, len(study.sides))]
    parts = [_Part(raw[:, rows], rows_of(clock, rows)) for rows in sides if len(rows)]
    # Every side loses the same terms. Left to its own test, one would keep levels that another had lost.
    terms = np.max([part.terms_needed(trends and not is_joined) for part in parts], axis=0).clip(1)
    standard, values, inflation = np.empty_like(raw), np.empty_like(raw), []
    for rows, part in zip(filter(len, sides), parts, strict=True):
        standard[:, rows], spread, lost = part.without(terms)
        values[:, rows] = standard[:, rows] * spread
        inflation.append(1 / (1 - lost) ** 2)
    uncentred = raw - np.nanmean(raw, axis=1, keepdims=True)
    glitches = find_glitches(standard, panel.history, 1, CONSTANTS.glitches)
    for array in (values, standard, uncentred):
        array[glitches] = np.nan
    states = {i: own for i, own in enumerate(uncentred) if len(np.unique(own)) <= _MOST_STATES}
    return Centred(
        values,
        standard,
        uncentred,
        find_held(raw, panel.history),
        np.array(inflation[-len(study.sides) :]),
        clock.run,
        states,
    )


class _Part:
    """One side's values [variable, row] in units of their spread, with zeros for what is missing."""

    def __init__(self, raw: np.ndarray, clock: Panel) -> None:
        self.clock, self.seen, self.runs = clock, ~np.isnan(raw), np.arange(clock.run[-1] + 1)
        self.size = np.fmax.reduce(np.abs(raw), axis=1, initial=0, keepdims=True) + 1e-300
        varies = np.fmax.reduce(raw, axis=1) > np.fmin.reduce(raw, axis=1)
        x = np.nan_to_num(raw / self.size)
        x = (x - self._mean(x)) * self.seen * varies[:, None]
        self.x, self.size = x / self._spread(x), self.size * self._spread(x)

    def terms_needed(self, trends: bool) -> np.ndarray:
        """[variable] 1 where the runs have levels of their own, 2 with a slope, and so on."""
        return terms_needed(self.x, self.seen, self.clock, self.runs, trends)

    def without(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The standard values, their unit, and the share of the rows that the terms take."""
        x, lost, varies = self.x.copy(), 0.0, self.x.any(axis=1)
        if len(self.runs) > 1 and varies.any():
            terms = np.minimum(terms, 1 + int(np.median(run_lengths(self.clock))) // _ROWS_PER_TERM)[varies]
            x[varies] = remove_excess(x[varies], self.seen[varies], self.clock, self.runs, terms)[0]
            lost = min(terms.mean() * len(self.runs) / x.shape[1], _MOST_LOST)
        return np.where(self.seen, x / self._spread(x), np.nan), self.size * self._spread(x), lost

    def _mean(self, x: np.ndarray) -> np.ndarray:
        return x.sum(axis=1, keepdims=True) / np.maximum(self.seen.sum(axis=1, keepdims=True), 1)

    def _spread(self, x: np.ndarray) -> np.ndarray:
        spread = np.sqrt(self._mean(x * x))
        return np.where(spread > 1e-14, spread, 1)


def _by_member(study: Study) -> tuple[Panel, np.ndarray]:
    """A clock on which each member has one run, with a break between the old ones, and the order of its rows."""
    panel = study.panel
    starts = np.cumsum(run_lengths(panel) + 1) - run_lengths(panel)
    clock = replace(panel, run=study.member, step=panel.step + starts[panel.run], subject=None)
    return clock, np.argsort(study.member, kind="stable")


def rows_of(panel: Panel, rows: np.ndarray) -> Panel:
    """Some rows, as if there were no others."""
    run, step = combine(panel.run[rows]), panel.step[rows]
    starts = first_rows(run)
    subject = None if panel.subject is None else combine(panel.subject[panel.run[rows][starts]])
    return replace(
        panel,
        values=panel.values[rows],
        run=run,
        step=step - step[starts][run],
        is_target=panel.is_target[rows],
        times=None if panel.times is None else panel.times[rows],
        subject=None if subject is None or subject.max() + 1 == len(subject) else subject,
    )
