"""The same analysis for each of many groups: stations, grid cells, subjects or files."""

__lazy_modules__ = ["matplotlib.axes", "tscausalnn.views.group_plots"]

import hashlib
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import pandas as pd
from matplotlib.axes import Axes

from tscausalnn.api.discovery import check_many_fits, discover, split_reading
from tscausalnn.api.overview import build_gridded_dataset, compute_link_shares, shares_text
from tscausalnn.api.question import ask
from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.graph.formats import csv_text, json_text
from tscausalnn.graph.provenance import library_versions, source_files
from tscausalnn.graph.result import SAVED_NAME, CausalGraph, load
from tscausalnn.parallel.groups import groups_of_rows, groups_of_tables
from tscausalnn.parallel.pool import KILLED, run_jobs
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.files import AnyPath, check_writable, make_folder, write_folder, write_text
from tscausalnn.utils.notes import attributed
from tscausalnn.utils.text import counted
from tscausalnn.views.group_plots import plot_shares, saver

if TYPE_CHECKING:
    import xarray

_TABLES = {"edges.csv": "edges", "groups.csv": "groups", "shares.csv": "shares"}
_FIGURE = "shares.png"


@dataclass(frozen=True, eq=False, repr=False)
class GroupGraphs(Mapping[Hashable, CausalGraph]):
    """The graph of each group that succeeded, by the group's name.

    Attributes:
        failures: Why each of the other groups failed.
        resumed: The groups whose graphs were kept from an earlier run.
        by: The columns that told the groups apart; none where each table was a group.
    """

    graphs: dict[Hashable, CausalGraph]
    failures: dict[Hashable, str]
    resumed: tuple[Hashable, ...] = ()
    by: tuple[str, ...] = ()

    def __getitem__(self, group: Hashable) -> CausalGraph:
        return self.graphs[group]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.graphs)

    def __len__(self) -> int:
        return len(self.graphs)

    def __repr__(self) -> str:
        return f"{self.headline}\n\n{shares_text(self.shares, None)}"

    @property
    def headline(self) -> str:
        """How many groups were done, and how many failed."""
        return f"{counted(len(self), 'group')} done ({len(self.resumed):,} resumed), {len(self.failures):,} failed"

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Every group's edge table, under a first column `group`."""
        tables = [graph.edges for graph in self.values()]
        # An empty table has no column types worth merging.
        table = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        table.insert(0, "group", [group for group, graph in self.items() for _ in range(len(graph.edges))])
        return table

    @cached_property
    def groups(self) -> pd.DataFrame:
        """One row a group: its number of links, the name of its saved graph, and its error if it failed."""
        rows = [(group, len(graph.edges), _file_name(group), None) for group, graph in self.items()]
        failed = [(group, None, None, reason) for group, reason in self.failures.items()]
        return pd.DataFrame([*rows, *failed], columns=["group", "links", "file", "error"]).astype({"links": "Int64"})

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The share of groups in which one variable drives another, at any lag: cause, effect, lag, share, groups.

        `lag` is the commonest, and `groups` counts those that have both variables. `positive` and `negative` split the
        groups with the link by its net sign. An undirected link counts half each way.
        """
        return compute_link_shares(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The `shares` of the commonest links, as bars."""
        return plot_shares(self.shares, ax)

    def to_xarray(self) -> "xarray.Dataset":
        """`kind`, `weight` and `q_value` over [*by, cause, effect, lag], and `probability` over all but the lag.

        NaN marks a group that failed or is absent, and what a group was not asked.
        """
        return build_gridded_dataset(self, list(self.failures), self.by)

    @cached_property
    def notes(self) -> list[str]:
        """Each distinct note once, after the groups that have it."""
        holders: dict[str, list[str]] = {}
        for group, graph in self.items():
            for note in graph.notes:
                holders.setdefault(note, []).append(str(group))
        return [
            attributed(", ".join(groups) if len(groups) <= 3 else counted(len(groups), "group"), note)
            for note, groups in holders.items()
        ]

    def to_json(self) -> str:
        """The edges, the groups, the shares and the notes as JSON."""
        return json_text({name: getattr(self, name) for name in ("edges", "groups", "shares", "notes")})


def discover_many(
    data: Any,
    max_lag: int | None = None,
    *,
    by: str | Sequence[str] | None = None,
    out: AnyPath | None = None,
    bootstrap: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **keywords: Any,
) -> GroupGraphs:
    """Run `discover` on each group. A group that fails is listed in `failures` and stops no other.

    Args:
        data: With `by`, a table, or a list of tables that are independent runs. Without it, a list or dict of tables
            or paths, one a group.
        by: The column or columns whose values name the groups.
        out: A folder that gets each graph as it finishes, and at the end the tables and the plot. A rerun keeps the
            graphs whose data, settings and library versions are unchanged.
        workers: Local processes. The default is one a core.
        scheduler: The address of a Dask scheduler to run on instead.
        **keywords: Those of `discover`.

    Raises:
        InputError: A setting cannot be used, or every group failed.
    """
    reading, asked = split_reading(keywords)
    settings = {**ask(max_lag, **asked).settings, "bootstrap": bootstrap}
    check_many_fits(bootstrap, workers, scheduler)
    constraint_files = source_files(asked.get("forbid"), asked.get("require"))
    inputs = source_files(data, constraint_files)
    if out is not None:
        _check_folder(out, inputs)
    notes: list[str] = []
    keys = [by] if isinstance(by, str) else [] if by is None else list(by)
    groups = groups_of_tables(data, reading) if by is None else groups_of_rows(data, keys, reading, notes)

    store = None if out is None else make_folder(Path(out, "groups"))
    common = joblib.hash(repr((settings, notes, library_versions())))
    digests = {group: _fingerprint(groups[group], common) for group in groups} if store else {}
    results: dict[Hashable, CausalGraph | str] = {**_finished(store, digests)} if store else {}
    resumed = tuple(results)
    jobs = {group: partial(_attempt, {**groups[group], **settings}) for group in groups if group not in results}
    progress("Groups", len(results), len(groups))
    for group, result in run_jobs(jobs, workers, scheduler):
        if isinstance(result, CausalGraph):
            sources = inputs if keys else result.sources + constraint_files
            result = replace(result, notes=[*notes, *result.notes], fingerprint=digests.get(group), sources=sources)
        if store and isinstance(result, CausalGraph):
            result.save(store / _file_name(group))
        elif store:
            # A graph of earlier data or settings must not stand in for one that failed.
            (store / _file_name(group)).unlink(missing_ok=True)
        results[group] = KILLED if result is None else result
        progress("Groups", len(results), len(groups))

    ordered = {group: results[group] for group in groups}
    failures = {group: result for group, result in ordered.items() if isinstance(result, str)}
    graphs = {group: replace(it, sources=inputs) for group, it in ordered.items() if isinstance(it, CausalGraph)}
    if not graphs:
        first, reason = next(iter(failures.items()))
        raise InputError(f"Every group failed. The first, {first!r}: {reason}")
    found = GroupGraphs(graphs, failures, resumed, tuple(keys))
    if out is not None:
        tables = {name: partial(write_text, text=csv_text(getattr(found, table))) for name, table in _TABLES.items()}
        write_folder(out, {**tables, _FIGURE: saver(plot_shares, found.shares)}, inputs)
    return found


def _check_folder(out: AnyPath, inputs: Sequence[Path]) -> None:
    for name in (*_TABLES, _FIGURE):
        check_writable(Path(out, name), inputs)
    # Left there, that graph and its report would pass for this run's; and they are not ours to delete.
    if Path(out, SAVED_NAME).expanduser().exists():
        raise InputError(f"{str(out)!r} holds the {SAVED_NAME} of a single fit. Choose another folder for the groups.")


def _attempt(keywords: dict[str, Any]) -> CausalGraph | str:
    """The graph, or what went wrong: whatever it is, the other groups go on."""
    try:
        return discover(**keywords, workers=1 if keywords["bootstrap"] else None)
    except Exception as error:
        return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _fingerprint(keywords: dict[str, Any], common: str) -> str:
    contents = []
    for path in source_files(keywords["data"]):
        # A file that cannot be read matches no saved graph, and its own job says why.
        with suppress(OSError), path.open("rb") as file:
            contents.append(hashlib.file_digest(file, "sha256").hexdigest())
    return joblib.hash((keywords, contents, common), hash_name="sha1")


def _finished(store: Path, digests: dict[Hashable, str]) -> dict[Hashable, CausalGraph]:
    graphs = {}
    for group, digest in digests.items():
        # An absent or damaged graph is simply made again.
        with suppress(InputError):
            if (graph := load(store / _file_name(group))).fingerprint == digest:
                graphs[group] = graph
    return graphs


def _file_name(group: Hashable) -> str:
    """A name that any file system takes; the digest keeps apart groups that differ only in case or punctuation."""
    slug = re.sub(r"[^A-Za-z0-9]+", "_", str(group))[-60:].strip("_") or "group"
    return f"{slug}-{hashlib.sha256(repr(group).encode()).hexdigest()[:10]}.npz"
