"""The steps from a table and a start to the blame, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.incidents.blame import Blame, Knowledge, Target, assign_blame
from tscausalnn.incidents.constants import Constants
from tscausalnn.incidents.departures import Departures, find_departures
from tscausalnn.incidents.mechanisms import Mechanisms, examine_mechanisms
from tscausalnn.incidents.series import likeness
from tscausalnn.model.equations import Equations

MOST_SUSPECTS, MOST_FITTED = 400, 60
MOST_NORMAL_ROWS = 5000

Learn = Callable[[Panel], Equations | None]
"""Fits the normal rows; None if they hold nothing to fit."""


@dataclass(frozen=True)
class Findings:
    """The steps' results.

    Attributes:
        table: The suspects, over the incident and the normal rows that were used. All arrays count along it.
        others: The variables that are no suspects, the most promising first.
    """

    table: Panel
    departures: Departures
    mechanisms: Mechanisms
    blame: Blame
    others: list[str]


def explain(
    panel: Panel,
    start: int,
    target: int | None,
    learn: Learn,
    know: Callable[[Sequence[str]], Knowledge],
    constants: Constants,
) -> Findings:
    """`know` gives what the user has said of the links among some variables."""
    panel, start = part(panel, slice(max(start - MOST_NORMAL_ROWS, 0), None)), min(start, MOST_NORMAL_ROWS)
    departures = find_departures(panel, start, constants)
    suspects, others = np.split(_by_promise(departures, panel.names, target), [MOST_SUSPECTS])
    table, departures = part(panel, columns=suspects), departures.take(suspects)
    equations = learn(varying(part(table, slice(start)), MOST_FITTED))
    mechanisms = examine_mechanisms(equations, table, departures)
    departures = departures.with_mechanisms(mechanisms.surprises)
    alert = None
    if target is not None:
        # It is the first suspect. Its course is the incident, and three times as many rows before it.
        alert = Target(0, likeness(table.values, 0, 4 * (len(table.values) - start), mechanisms.max_lag))
    blame = assign_blame(departures, mechanisms, know(table.names), alert)
    return Findings(table, departures, mechanisms, blame, [panel.names[other] for other in others])


def part(panel: Panel, rows: slice = slice(None), columns: np.ndarray | None = None) -> Panel:
    """Some rows and columns of a panel of one run."""
    columns = np.arange(len(panel.names)) if columns is None else columns
    names, step = tuple(panel.names[column] for column in columns), panel.step[rows]
    return replace(
        panel,
        values=panel.values[rows][:, columns],
        names=names,
        run=panel.run[rows],
        step=step - step[0],
        is_target=panel.is_target[rows],
        times=None if panel.times is None else panel.times[rows],
        counters=tuple(name for name in panel.counters if name in names),
        categorical=tuple(name for name in panel.categorical if name in names),
        foresight=None if panel.foresight is None else panel.foresight[np.ix_(columns, columns)],
    )


def varying(panel: Panel, most: int) -> Panel:
    """The first few variables that have enough values, and not all the same, to be given an equation."""
    low, high = np.fmin.reduce(panel.values), np.fmax.reduce(panel.values)
    is_known = np.count_nonzero(~np.isnan(panel.values), axis=0) >= 10
    return part(panel, columns=np.flatnonzero(is_known & (high - low > 1e-12 * np.abs(high)))[:most])


def _by_promise(departures: Departures, names: Sequence[str], target: int | None) -> np.ndarray:
    """The target, then the greatest departures and the earliest by turns. A source may be small beside its effects."""
    size, onset = departures.size.round(4), departures.stretches.argmax(axis=0)
    by_size = np.lexsort((np.array(names), -size))
    is_timed = (size > departures.constants.clear / 2) & (onset >= departures.window.lead)
    by_onset = by_size[np.argsort(np.where(is_timed, onset, np.inf)[by_size], kind="stable")]
    turns = [*([] if target is None else [target]), *np.c_[by_size, by_onset].ravel().tolist()]
    return np.array(list(dict.fromkeys(turns)))
