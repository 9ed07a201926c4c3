"""Several methods on one table: where they agree, and how each scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from tscausalnn.api.discovery import answer, split_reading
from tscausalnn.api.question import ask, chosen_lag_note
from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.graph.formats import json_text
from tscausalnn.graph.metrics import SHARES, complete_graph, read_truth, score_edges
from tscausalnn.graph.printing import arrow, meanings, table_text
from tscausalnn.graph.provenance import source_files
from tscausalnn.graph.result import CausalGraph
from tscausalnn.graph.tables import both_ways
from tscausalnn.input import read_panel
from tscausalnn.methods import DEFAULT_METHOD, check_options, installed
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import attributed, to_check

# One of each family that is quick.
DEFAULT_METHODS = (DEFAULT_METHOD, "tscausalnn", "dynotears", "var")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The graphs that several methods give for one table and one `max_lag`.

    Attributes:
        graphs: The graph of each method that ran.
        failures: Why each of the others could not.
        notes: Those on the table once, then each method's own.
        scores: Given a true graph, the `Metrics` of each method and of the empty and complete graphs; else None.
    """

    graphs: dict[str, CausalGraph]
    failures: dict[str, str]
    notes: list[str]
    scores: pd.DataFrame | None = None

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """One row for each link that some method found: cause, effect, lag, votes, and the kind each method gives.

        `votes` counts the methods that claim the link, an undirected one counting half each way. A mutual link has a
        row and a vote each way. Most votes first.
        """
        kinds: dict[tuple[str, str, int], dict[str, str]] = {}
        links = [(method, link) for method, it in self.graphs.items() for link in both_ways(it.edges).itertuples()]
        no_arrow = "undirected", "confounded"
        # Arrows first, so that a link with none can stand beside them whichever way they point.
        for method, link in sorted(links, key=lambda item: item[1].kind in no_arrow):
            ways = [(link.cause, link.effect, link.lag)]
            if link.kind in no_arrow:
                ways.append((link.effect, link.cause, link.lag))
            for way in [way for way in ways if way in kinds] or ways[:1]:
                kinds.setdefault(way, {}).setdefault(method, link.kind)
        rows: list[tuple[Any, ...]] = [
            (*link, sum(SHARES[kind][0] for kind in found.values()), *(found.get(name, "none") for name in self.graphs))
            for link, found in kinds.items()
        ]
        rows.sort(key=lambda row: (-row[3], row[:3]))
        return pd.DataFrame(rows, columns=["cause", "effect", "lag", "votes", *self.graphs])

    def to_json(self) -> str:
        """The agreement, scores, failures and notes as JSON."""
        return json_text({name: getattr(self, name) for name in ("agreement", "scores", "failures", "notes")})

    def to_text(self, width: int | None = None) -> str:
        """The agreement, and the scores if any, as tables to read."""
        links = self.agreement.assign(**{method: self.agreement[method].map(arrow) for method in self.graphs})
        marks = meanings(self.agreement[list(self.graphs)].to_numpy().ravel())
        parts = ["\n".join([table_text(links, width), *marks]) if len(links) else "No method found a link."]
        if self.scores is not None:
            parts.append(table_text(self.scores[["method", "graph", "shd", "shd_reversal_once", "f1", "fdr"]], width))
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *(f"{method} failed: {reason}" for method, reason in self.failures.items())])


def compare(
    data: Any,
    max_lag: int | None = None,
    *,
    methods: Sequence[str] | None = None,
    truth: Any = None,
    self_links: bool = True,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    progress: Progress = no_progress,
    **keywords: Any,
) -> Comparison:
    """Run several methods on the same rows, at the same lag. One that cannot run stops no other.

    Args:
        methods: The default is those of `DEFAULT_METHODS` whose libraries are installed.
        truth: A true graph to score against, in any form that `CausalGraph.metrics` takes.
        self_links: Whether links from a variable to its own future are scored.
        options: Each method's own options, by the method's name.
        **keywords: Those of `discover` for reading the table, and `forbid`, `require`, `targets`, `fdr`, `seed` and
            `device`.
    """
    methods, left_out = installed(DEFAULT_METHODS) if methods is None else (methods, [])
    methods, options = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods)), options or {}
    if not methods:
        raise InputError("methods is empty. Name those to compare.")
    if stray := [method for method in options if method not in methods]:
        raise InputError(f"There are options for {stray[0]!r}, which is not being compared. Add it to methods.")
    if "method" in keywords:
        raise InputError("compare takes a list, methods, and not method.")
    reading, shared = split_reading(keywords)
    for method, own in options.items():
        check_options(method, dict(own))
    questions = [ask(max_lag, method=method, **{**shared, **options.get(method, {})}) for method in methods]
    sources = source_files(data, truth, shared.get("forbid"), shared.get("require"))
    panel = read_panel(data, **reading)
    truth = None if truth is None else read_truth(truth, panel.names)
    lag = questions[0].lag_for(panel)
    notes = [*left_out, *panel.notes, *([chosen_lag_note(panel, lag)] if max_lag is None else [])]
    if truth is None and not self_links:
        notes.append(to_check("Leaving out self links had no effect: it is for scores, which need a true graph."))

    graphs, failures = {}, {}
    for done, question in enumerate(questions):
        progress("Methods", done, len(questions))
        try:
            graphs[question.method] = answer(replace(question, max_lag=lag), panel, reading, sources, progress)
        except InputError as error:
            failures[question.method] = str(error)
    progress("Methods", len(questions), len(questions))
    if not graphs:
        raise InputError(failures[methods[0]])

    common = set.intersection(*(set(graph.notes) for graph in graphs.values()))
    for method, graph in graphs.items():
        notes += [note if note in common else attributed(method, note) for note in graph.notes]
    scores = None if truth is None else _scores(graphs, truth, self_links)
    return Comparison(graphs, failures, list(dict.fromkeys(notes)), scores)


def _scores(graphs: dict[str, CausalGraph], truth: pd.DataFrame, self_links: bool) -> pd.DataFrame:
    first = next(iter(graphs.values()))
    found: dict[str, Any] = {method: graph.edges for method, graph in graphs.items()}
    found |= {"empty graph": [], "complete graph": complete_graph(first.names, first.max_lag)}
    rows = []
    for summary in (False, True) if truth.lag.notna().all() else (True,):
        for name, edges in found.items():
            metrics = asdict(score_edges(edges, truth, summary=summary, self_links=self_links, targets=first.targets))
            rows.append({"method": name, "graph": "summary" if metrics.pop("summary") else "full", **metrics})
    return pd.DataFrame(rows)
