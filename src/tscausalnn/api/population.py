"""A population's graph: how each link varies between people or stations."""

__lazy_modules__ = ["matplotlib.axes", "tscausalnn.views.group_plots"]

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from tscausalnn.api.discovery import split_reading
from tscausalnn.api.question import DEFAULT_FDR
from tscausalnn.api.study import (
    Answer,
    ask_of_groups,
    files_read,
    fit_system,
    get_convergence_notes,
    link_table,
    slopes_text,
    untested_notes,
)
from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.groups.population import vary
from tscausalnn.groups.reading import read_study
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import counted, wrapped
from tscausalnn.views.group_plots import plot_members, saver

FEWEST_MEMBERS = 3
_LINKS_PRINTED = 40


@dataclass(frozen=True, eq=False, repr=False)
class Population(Answer):
    """The links of many runs of one kind. Coefficients are in the data's units, and intervals are of 95%.

    Attributes:
        edges: The links whose mean or whose spread is not zero: cause, effect, lag, kind, mean, low, high, spread (the
            standard deviation between members), p_value and q_value (of the mean), spread_q_value and curved.
        members: One row for each member and edge: member, cause, effect, lag, coefficient (shrunk towards the mean),
            low and high.
        size: The number of members.
    """

    members: pd.DataFrame
    size: int

    _DETAIL = "members"

    def to_text(self, width: int | None = None) -> str:
        """The finding."""
        found = counted(len(self.edges), "link") if len(self.edges) else "No link"
        lead = wrapped(f"{found} in a population of {self.size:,} (false discovery rate {self.fdr:g}).", width)
        if (shown := self.edges[:_LINKS_PRINTED]).empty:
            return lead
        figures = shown[["mean", "low", "high", "q_value", "spread"]].rename(columns={"low": "from", "high": "to"})
        table = slopes_text(shown, figures.assign(varies=(shown.spread_q_value <= self.fdr).tolist()), width)
        more = [f"... and {len(self.edges) - len(shown):,} more."] * (len(self.edges) > len(shown))
        return "\n".join([lead, "", table, *more])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each link's mean with its interval, among the members' own coefficients."""
        return plot_members(self.edges, self.members, ax)

    def _save_figure(self) -> Callable[[Path], None]:
        return saver(plot_members, self.edges, self.members)


def population(
    data: Any,
    max_lag: int | None = None,
    *,
    fdr: float = DEFAULT_FDR,
    progress: Progress = no_progress,
    **keywords: Any,
) -> Population:
    """Find each link's mean over many people or stations, its spread between them, and each one's own coefficient.

    Args:
        data: A table whose members `series` tells apart, or a list or dict of tables, one a member.
        max_lag: The longest lag, in steps. None chooses one.
        fdr: The accepted share of false findings, among means and spreads together.
        **keywords: Those of `discover` for reading and for constraints, and the default method's options.

    Raises:
        InputError: The data or a setting cannot be used.
    """
    reading, asked = split_reading(keywords)
    question = ask_of_groups(max_lag, {"fdr": fdr, **asked})
    study = read_study(data, reading)
    if (size := len(np.unique(study.member[study.panel.target_rows(0)]))) < FEWEST_MEMBERS:
        raise InputError(
            f"The table has {counted(size, 'member')} and a population needs {FEWEST_MEMBERS}; "
            "name the column of people or stations with `series`, or give one table for each."
        )
    system, notes = fit_system(question, study, progress)
    found, q, spread_q = vary(system)

    variations, names = list(found.values()), [study.members[number] for number in system.sides[0].members]
    mean, margin, spread, p = np.array([(it.mean, it.margin, it.spread, it.p) for it in variations]).reshape(-1, 4).T
    links = link_table(system, found).assign(
        mean=mean,
        low=mean - margin,
        high=mean + margin,
        spread=spread,
        p_value=p,
        q_value=q,
        spread_q_value=spread_q,
        curved=np.array([it.is_curved for it in variations], bool),
    )
    edges = links[np.fmin(q, spread_q) <= question.fdr]
    edges = edges.assign(own=edges.cause == edges.effect).sort_values(["own", "q_value", "cause", "effect", "lag"])
    kept = [(variations[at].own, variations[at].own_error) for at in edges.index]
    own, error = np.array(kept).reshape(-1, 2, len(names)).transpose(1, 2, 0).reshape(2, -1)
    members = edges.iloc[np.tile(np.arange(len(edges)), len(names)), :3]
    members = members.assign(coefficient=own, low=own - ndtri(0.975) * error, high=own + ndtri(0.975) * error)
    members.insert(0, "member", [name for name in names for _ in range(len(edges))])
    return Population(
        edges=edges.drop(columns="own").reset_index(drop=True),
        max_lag=system.problem.max_lag,
        fdr=question.fdr,
        notes=notes + untested_notes(links) + get_convergence_notes(system),
        sources=files_read(data, asked),
        members=members.reset_index(drop=True),
        size=len(names),
    )
