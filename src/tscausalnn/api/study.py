"""What `differences` and `population` share: their settings, the default method's fits, and the form of an answer."""

__lazy_modules__ = ["matplotlib.axes"]

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tscausalnn.api.question import DEFAULT_FDR, Question, ask
from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.core.panel import Panel
from tscausalnn.graph.formats import csv_text, json_text
from tscausalnn.graph.printing import arrow, meanings, table_text
from tscausalnn.graph.provenance import source_files
from tscausalnn.groups.sharing import changes, design_effect, in_turns
from tscausalnn.groups.study import Study, centre, rows_of
from tscausalnn.groups.system import Link, System
from tscausalnn.input.sources import prefix_errors
from tscausalnn.methods import DEFAULT_METHOD
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.model.equations import Equations
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.files import AnyPath, write_folder, write_text
from tscausalnn.utils.notes import note_lines, to_check
from tscausalnn.utils.text import printable, quoted

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Answer(ABC):
    """Tables that print, plot and write themselves.

    Attributes:
        notes: What was found in the data and done about it. Those that need action start with "Check: ".
        sources: The files that were read, which no output may overwrite.
    """

    edges: pd.DataFrame
    max_lag: int
    fdr: float
    notes: list[str]
    sources: tuple[Path, ...]

    _DETAIL: ClassVar[str]
    """The attribute that holds the longer table."""

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), "", *map(printable, note_lines(self.notes))])

    @abstractmethod
    def to_text(self, width: int | None = None) -> str:
        """The finding."""

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A row for each link."""

    @abstractmethod
    def _save_figure(self) -> Callable[[Path], None]: ...

    def to_json(self) -> str:
        """The edges, the longer table and the notes."""
        return json_text({name: getattr(self, name) for name in ("edges", self._DETAIL, "notes")})

    @classmethod
    def outputs(cls) -> tuple[str, ...]:
        """The files of `write`."""
        return f"{cls.__name__.lower()}.csv", f"{cls._DETAIL}.csv", f"{cls.__name__.lower()}.png"

    def write(self, folder: AnyPath) -> None:
        """The edges and the longer table as CSV, and the plot."""
        tables = (partial(write_text, text=csv_text(table)) for table in (self.edges, getattr(self, self._DETAIL)))
        write_folder(folder, dict(zip(self.outputs(), [*tables, self._save_figure()], strict=True)), self.sources)


def ask_of_groups(max_lag: int | None, keywords: dict[str, Any]) -> Question:
    """The default method with links that hold still: one that varies over time would take in a change of period."""
    if keywords.get("method", DEFAULT_METHOD) != DEFAULT_METHOD:
        raise InputError(f"Only the default method, {DEFAULT_METHOD!r}, fits equations. Leave out method.")
    return ask(max_lag, **{**keywords, "varying": False})


def files_read(data: Any, keywords: dict[str, Any]) -> tuple[Path, ...]:
    """Those that no output may overwrite."""
    return source_files(data, keywords.get("forbid"), keywords.get("require"))


def fit_system(question: Question, study: Study, progress: Progress) -> tuple[System, list[str]]:
    """Fit the pooled rows and each side, in units that make the sides alike. Also returns the notes."""
    centred = centre(study, question.options.trends)
    whole, notes = replace(study.panel, values=centred.standard.T), list(study.panel.notes)
    # The user's rate is for the tests that follow; the equations that they rest on do not depend on it.
    usual = replace(question, fdr=DEFAULT_FDR)
    if (repeats := design_effect(study, changes(study, centred.standard))) > 1:
        # What members have in common may be just the calendar, which a first fit takes out.
        first = _fit(replace(usual, max_lag=1, require=[], targets=None), whole)
        repeats = design_effect(study, first.residuals().T)
    if repeats > 1:
        notes.append(f"The members share their shocks, so that up to {repeats:.0f} rows count as one.")

    is_target = whole.is_target & in_turns(study, repeats)
    parts = {"all rows": replace(whole, is_target=is_target)}
    for number, name in enumerate(study.sides if len(study.sides) > 1 else ()):
        parts[f"side {quoted(name)}"] = replace(whole, is_target=is_target & (study.side == number))
    max_lag, fits = _common_lag(question, parts), list[Equations]()
    problem, said = replace(question, max_lag=max_lag).pose(whole, progress)
    for title, part in parts.items():
        progress("Fits", len(fits), len(parts))
        with prefix_errors(title):
            fits.append(_fit(replace(usual, max_lag=max_lag), part))
    progress("Fits", len(fits), len(parts))
    if question.max_lag is None:
        notes.append(f"No max_lag was given; chose {max_lag}.")
    return System(study, centred, problem, fits, repeats), notes + said


def _common_lag(question: Question, parts: dict[str, Panel]) -> int:
    """The longest lag that any part calls for."""
    if question.max_lag is not None:
        return question.max_lag
    lags = []
    for title, part in parts.items():
        # With all rows before it, a late period would be searched for lags as long as itself, on a handful of pairs.
        near = min(CONSTANTS.survey.longest_lag, int(part.is_target.sum()))
        ahead = np.cumsum(np.append(part.is_target, np.zeros(near, bool)))
        rows = np.flatnonzero(ahead[near:] > ahead[: len(part.run)] - part.is_target)
        with prefix_errors(title):
            lags.append(question.lag_for(rows_of(part, rows)))
    return max(lags)


def _fit(question: Question, panel: Panel) -> Equations:
    return Equations(panel, question.solver(question.pose(panel, no_progress)[0]))


def link_table(system: System, links: Iterable[Link]) -> pd.DataFrame:
    """cause, effect, lag and kind."""
    names, links = system.study.panel.names, list(links)
    rows = [
        (names[link[0]], names[link[1]], link[2], "undirected" if system.is_pair(link) else "directed")
        for link in links
    ]
    return pd.DataFrame(rows, columns=["cause", "effect", "lag", "kind"]).astype({"lag": np.int64})


def named_links(links: pd.DataFrame) -> str:
    """The first few, as in a sentence."""
    names = [f"{quoted(it.cause)} -> {quoted(it.effect)} at lag {it.lag}" for it in links[:_MOST_NAMED].itertuples()]
    return ", ".join(names) + (f" and {len(links) - len(names):,} more" if len(links) > len(names) else "")


def get_convergence_notes(system: System) -> list[str]:
    """Return a note if a multilevel regression stopped at its iteration limit."""
    message = "The variance of the slopes between members did not converge, so spreads are approximate. Lower max_lag."
    return [] if all(side.converged for side in system.sides) else [to_check(message)]


def untested_notes(links: pd.DataFrame) -> list[str]:
    """Name the links that have no p-value."""
    if (untested := links[links.p_value.isna()]).empty:
        return []
    return [
        to_check(
            f"Could not test {named_links(untested)}: too few rows have all of the effect's inputs, or an input is "
            "constant or a copy of another. Leave out such variables with `columns`."
        )
    ]


def slopes_text(links: pd.DataFrame, figures: pd.DataFrame, width: int | None) -> str:
    """The links beside their `figures`, and what the marks mean."""
    marks = [f"{arrow(kind)} {effect}" for kind, effect in zip(links.kind, links.effect, strict=True)]
    lags = [f"{lag}{'*' if curved else ''}" for lag, curved in zip(links.lag, links.curved, strict=True)]
    ends = pd.DataFrame({"cause": links.cause, "    effect": marks, "lag": lags}, index=links.index)
    table = pd.concat([ends, figures], axis="columns").reset_index(drop=True)
    curved = ["* The link is curved, so its coefficient is a mean slope."] * bool(links.curved.any())
    return "\n".join([table_text(table, width), *meanings(links.kind), *curved])
