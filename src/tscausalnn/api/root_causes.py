"""The entry point for an incident: read the table, settle its start, learn the normal rows, and rank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tscausalnn.api.discovery import answer
from tscausalnn.api.incident import Incident
from tscausalnn.api.question import MIN_ROWS, Question, ask
from tscausalnn.core.constraints import allowed_links, matching, required_links
from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.core.panel import Panel
from tscausalnn.graph.provenance import source_files
from tscausalnn.graph.result import CausalGraph
from tscausalnn.incidents.blame import Knowledge
from tscausalnn.incidents.constants import CONSTANTS
from tscausalnn.incidents.onset import find_onset
from tscausalnn.incidents.pipeline import MOST_NORMAL_ROWS, MOST_SUSPECTS, explain
from tscausalnn.incidents.ranking import SOURCE, ranking_table
from tscausalnn.input import ReadOptions, read_incident
from tscausalnn.input.link_lists import Link
from tscausalnn.input.moments import find_start_row
from tscausalnn.input.table import match_columns, named_column
from tscausalnn.model.equations import Equations
from tscausalnn.stats.calendar import steps_to
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, quoted, suggest

FEWEST_NORMAL_ROWS, FEWEST_ROWS_TO_SEARCH = 12, 40

# An incident lies outside all the values and times that were seen, where only straight links carry on sensibly.
_STRAIGHT: dict[str, Any] = dict.fromkeys(("trends", "curves", "interactions", "varying", "hidden", "surfaces"), False)
# Unless the user gives a lag. A slower link still shows in the order of the onsets.
_LONGEST_LAG = 3
_BYTES_PER_VALUE = 160


def root_causes(
    data: Any,
    start: Any = None,
    target: str | None = None,
    *,
    forbid: Any = None,
    require: Any = None,
    max_lag: int | None = None,
    progress: Progress = no_progress,
    **reading: Unpack[ReadOptions],
) -> Incident:
    """Say what changed, and where it started.

    Args:
        data: A table as for `discover`: normal rows, then the incident. Several are recordings, one after another.
        start: The incident's first row: a time on the table's clock or, with no clock, a row counted from 0.
            None finds it, or finds that there is no incident.
        target: The variable that raised the alert.
        forbid, require: Links that cannot and that must exist, such as a call graph, as for `discover`.
        max_lag: The longest lag of the equations, in steps.
        progress: Called with the name of the work in hand, the steps done and the steps in all.
        **reading: How the table is read, as for `discover`.

    Raises:
        InputError: The data or a setting cannot be used.
    """
    if unknown := reading.keys() - ReadOptions.__annotations__.keys():
        raise InputError(f"There is no keyword {min(unknown)!r}. {suggest(min(unknown), ReadOptions.__annotations__)}")
    question, sources = ask(max_lag, forbid=forbid, require=require, **_STRAIGHT), source_files(data, forbid, require)
    panel, offset = read_incident(data, **reading)
    panel = _as_one_recording(panel)
    check_memory(_BYTES_PER_VALUE * panel.values.size, "use fewer rows or columns")
    for role, links in ("forbid", question.forbid), ("require", question.require):
        for name in {name for link in links for name in link[:2]}:
            matching(name, panel.names, role)
    notes, alerted = list(panel.notes), _place_of(target, panel)
    target = None if alerted is None else panel.names[alerted]

    if start is not None:
        row: int | None = _checked_start(
            panel, find_start_row(panel, start, "start", reading.get("day_first"), notes, offset)
        )
    elif len(panel.values) < FEWEST_ROWS_TO_SEARCH:
        raise InputError(f"Finding an incident takes {FEWEST_ROWS_TO_SEARCH} rows; give more, or give its `start`.")
    else:
        row = find_onset(panel, alerted, CONSTANTS)
    if row is None:
        return Incident(ranking_table(panel, None), None, target, None, notes, panel, sources)

    normal = _NormalPeriod(question, sources, progress)
    findings = explain(panel, row, alerted, normal.learn, normal.know, CONSTANTS)
    ranking = ranking_table(panel, findings)
    notes.append(normal.note(panel, row))
    if findings.others:
        notes.append(f"Only the {MOST_SUSPECTS} variables that changed most or first were weighed against each other.")
    if target is not None and ranking.onset[ranking.variable == target].isna().all():
        notes.append(to_check(f"The target {quoted(target)} did not clearly leave its normal behaviour."))
    begun = row if panel.times is None else panel.times[row]
    if start is None:
        if not (ranking.role == SOURCE).any():
            return Incident(ranking_table(panel, None), None, target, None, list(panel.notes), panel, sources)
        begun = ranking.onset[ranking.role == SOURCE].iloc[0]
        notes.append("No start was given; it is the onset of the first suspect.")
    return Incident(ranking, begun, target, normal.graph, notes, panel, sources)


@dataclass
class _NormalPeriod:
    """Asks the user's question of whichever variables the search settles on, and keeps the graph."""

    question: Question
    sources: tuple[Path, ...]
    progress: Progress
    graph: CausalGraph | None = None

    def learn(self, panel: Panel) -> Equations | None:
        question = self._among(panel.names)
        if question.max_lag is None:
            possible = [lag for lag in range(1, _LONGEST_LAG + 1) if len(panel.target_rows(lag)) >= lag * MIN_ROWS]
            if not possible:
                return None
            question = replace(question, max_lag=max(*possible, *(lag or 0 for *_, lag in question.require), 1))
        if panel.names:
            self.graph = answer(question, replace(panel, notes=()), {}, self.sources, self.progress)
        return self.graph.equations if self.graph else None

    def know(self, names: Sequence[str]) -> Knowledge:
        question = self._among(names)
        lags = [lag or 0 for *_, lag in question.require]
        allowed = allowed_links(question.forbid, names, question.max_lag or max(_LONGEST_LAG, *lags, 0))
        required = np.zeros(allowed.shape[:2], bool)
        for cause, effect, _ in required_links(question.require, names, allowed, np.ones(len(names), bool)):
            required[cause, effect] = cause != effect
        return Knowledge(allowed.max(axis=2), required)

    def note(self, panel: Panel, start: int) -> str:
        rows = f"The {counted(min(start, MOST_NORMAL_ROWS), 'row')} before the incident count as normal"
        if self.graph is None:
            return f"{rows}. They hold too little to learn links from, so the ranking rests on size and onset."
        return f"{rows}. Links were learned among {len(self.graph.names):,} of {counted(len(panel.names), 'variable')}."

    def _among(self, names: Sequence[str]) -> Question:
        def kept(links: list[Link]) -> list[Link]:
            ends = {name for link in links for name in link[:2] if name is not None}
            absent = {name for name in ends if name not in names and not ("*" in name and match_columns([name], names))}
            return [link for link in links if absent.isdisjoint(link[:2])]

        return replace(self.question, forbid=kept(self.question.forbid), require=kept(self.question.require))


def _as_one_recording(panel: Panel) -> Panel:
    """Runs follow one another, with no lag across a seam. What the mask leaves out is missing."""
    values = panel.values if panel.is_target.all() else np.where(panel.is_target[:, None], panel.values, np.nan)
    step, starts = panel.step, panel.run_starts
    if len(starts) > 1:
        lengths = step[starts[1:] - 1] + 1
        if panel.times is None:
            offsets = lengths + 1
        elif (panel.times[1:] > panel.times[:-1]).all():
            offsets = np.maximum(steps_to(panel, np.arange(len(lengths)), panel.times[starts[1:]]), lengths)
        else:
            raise InputError(
                f"The table has {len(starts):,} runs that are not one after another in time; "
                "give each host or unit its own columns, or give recordings in order."
            )
        step = step + np.r_[0, np.cumsum(offsets)][panel.run]
    return replace(panel, values=values, run=0 * panel.run, step=step, subject=None)


def _place_of(target: Any, panel: Panel) -> int | None:
    if target is None:
        return None
    if (name := named_column(target, panel.names)) is None:
        raise InputError(f"There is no variable {quoted(target)} for `target`. {suggest(target, panel.names)}")
    return panel.names.index(name)


def _checked_start(panel: Panel, row: int) -> int:
    has_values = ~np.isnan(panel.values).all(axis=1)
    if (normal := int(has_values[:row].sum())) < FEWEST_NORMAL_ROWS:
        raise InputError(
            f"`start` leaves {counted(normal, 'normal row')} before it, and {FEWEST_NORMAL_ROWS} are needed; "
            "give a later one, or a table that begins earlier."
        )
    if not has_values[row:].any():
        raise InputError("The table has no values from `start` on; give an earlier one.")
    return row
