"""Which links differ between groups, seasons or periods."""

__lazy_modules__ = ["matplotlib.axes", "tscausalnn.views.group_plots"]

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tscausalnn.api.discovery import split_reading
from tscausalnn.api.question import DEFAULT_FDR
from tscausalnn.api.study import (
    Answer,
    ask_of_groups,
    files_read,
    fit_system,
    get_convergence_notes,
    link_table,
    named_links,
    slopes_text,
    untested_notes,
)
from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.groups.contrasts import FEW_MEMBERS, compare_sides
from tscausalnn.groups.reading import read_study
from tscausalnn.groups.system import System
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import counted, listed, wrapped
from tscausalnn.views.group_plots import plot_sides, saver

_LINKS_PRINTED, _SIDES_PRINTED = 30, 12


@dataclass(frozen=True, eq=False, repr=False)
class Differences(Answer):
    """The links that differ between sides.

    Attributes:
        edges: Those of `links` whose q-value is `fdr` or less.
        links: Every link that some side has, least q-value first: cause, effect, lag, kind, a coefficient for each side
            in the data's units, difference, p_value, q_value and curved.
        coefficients: The same with one row for each link and side, and the 95% interval from `low` to `high`.
        sides: Each side with its number of members, and of rows that were explained.
    """

    links: pd.DataFrame
    coefficients: pd.DataFrame
    sides: pd.DataFrame

    _DETAIL = "coefficients"

    def to_text(self, width: int | None = None) -> str:
        """The finding."""
        count, sides = len(self.edges), listed(self.sides.side, _SIDES_PRINTED)
        found = "No link differs" if not count else "1 link differs" if count == 1 else f"{count:,} links differ"
        lead = f"{found} between {sides}, of {len(self.links):,} compared (false discovery rate {self.fdr:g})."
        shown = self.edges[:_LINKS_PRINTED]
        if shown.empty:
            return wrapped(
                f"{lead} That does not show that they are equal: the `coefficients` have each side's interval.", width
            )
        # With a space, so that no side is printed as a column of the same name would be.
        figures = {f" {side}": shown[_column(side)] for side in self.sides.side[:_SIDES_PRINTED]}
        table = slopes_text(shown, pd.DataFrame(figures | {"q_value": shown.q_value}), width)
        more = [f"... and {count - len(shown):,} more."] * (count > len(shown))
        return "\n".join([wrapped(lead, width), "", table, *more])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each side's coefficient with its interval, for the links that differ and then the nearest others."""
        return plot_sides(self.links, self.coefficients, self.fdr, ax)

    def _save_figure(self) -> Callable[[Path], None]:
        return saver(plot_sides, self.links, self.coefficients, self.fdr)


def differences(
    data: Any,
    max_lag: int | None = None,
    *,
    by: str | None = None,
    at: Any = None,
    fdr: float = DEFAULT_FDR,
    progress: Progress = no_progress,
    **keywords: Any,
) -> Differences:
    """Find the links whose coefficients differ between groups, seasons or periods.

    Where `series` tells people or stations apart, they are the unit of evidence. Otherwise the rows are.

    Args:
        data: As for `discover`.
        max_lag: The longest lag, in steps. None chooses one that covers every side.
        by: The column whose values name the sides. On a table with dates and no such column, "season", "month",
            "weekend" and "year" come from the clock. Of several tables, "table" makes each a side.
        at: The first time of the new period, or a list of such times. With no clock, a row counted from 0.
        fdr: The accepted share of false differences among those found.
        **keywords: Those of `discover` for reading and for constraints, and the default method's options.

    Raises:
        InputError: The data or a setting cannot be used.
    """
    if (by is None) == (at is None):
        raise InputError(
            "Give either `by`, the column that names the groups, or `at`, the time at which a period starts."
        )
    if np.ndim(by):  # type: ignore[arg-type]
        raise InputError("`by` takes the name of one column; put the labels of the sides into one.")
    reading, asked = split_reading(keywords)
    question = ask_of_groups(max_lag, {"fdr": fdr, **asked})
    study = read_study(data, reading, by, at)
    system, notes = fit_system(question, study, progress)
    found, q = compare_sides(system)

    ends, contrasts, count = link_table(system, found), list(found.values()), len(study.sides)
    slopes, margins = np.array([(own.slope, own.margin) for own in contrasts]).reshape(-1, 2, count).transpose(1, 0, 2)
    widest = np.fmax.reduce(slopes, axis=1) - np.fmin.reduce(slopes, axis=1)
    links = ends.assign(
        **{_column(side): own for side, own in zip(study.sides, slopes.T, strict=True)},
        difference=slopes[:, 1] - slopes[:, 0] if count == 2 else widest,
        p_value=np.array([own.p[-1] for own in contrasts], float),
        q_value=q[-1],
        curved=np.array([own.is_curved for own in contrasts], bool),
    )
    notes += [
        _evidence_note(system),
        *untested_notes(links),
        *get_convergence_notes(system),
        *_explained_notes(links, q <= question.fdr),
    ]
    links = links.sort_values(["q_value", "p_value", "cause", "effect", "lag"])
    coefficients = links.iloc[np.arange(len(links)).repeat(count), :3].assign(
        side=list(study.sides) * len(links),
        coefficient=slopes[links.index].ravel(),
        low=(slopes - margins)[links.index].ravel(),
        high=(slopes + margins)[links.index].ravel(),
    )
    sizes = [(name, len(side.members), len(side.rows)) for name, side in zip(study.sides, system.sides, strict=True)]
    return Differences(
        edges=links[links.q_value <= question.fdr].reset_index(drop=True),
        max_lag=system.problem.max_lag,
        fdr=question.fdr,
        notes=notes,
        sources=files_read(data, asked),
        links=links.reset_index(drop=True),
        coefficients=coefficients.reset_index(drop=True),
        sides=pd.DataFrame(sizes, columns=["side", "members", "rows"]),
    )


def _column(side: Hashable) -> str:
    return f"coefficient_{side}"


def _explained_notes(links: pd.DataFrame, passes: np.ndarray) -> list[str]:
    """Name the links whose coefficients are apart, but that do not count. `passes` is [stage, link]."""
    accounts = {
        "a curve, a cause near a random walk, or a same-step link's running the other way would explain. "
        "Settle directions that you know with `require` and `forbid`.": passes[0] & ~passes[1],
        "a variable's having other units on one side would explain. If its units are the same, they are "
        "differences.": passes[1] & ~passes[2],
    }
    return [
        to_check(f"The coefficients of {named_links(links[which])} differ, but no more than {account}")
        for account, which in accounts.items()
        if which.any()
    ]


def _evidence_note(system: System) -> str:
    """Say what the tests count, which decides what a difference is about."""
    most = max(len(side.members) for side in system.sides)
    if most == 1:
        return (
            "The rows are the unit of evidence, so a difference is one between these very series. "
            "If they hold several people or stations, name their column with `series`."
        )
    members = counted(len(np.unique(np.concatenate([side.members for side in system.sides]))), "member")
    if most < FEW_MEMBERS:
        return f"There are only {members}, so the rows count as evidence as far as the members of a side agree."
    return f"The {members} are the unit of evidence, not their rows."
