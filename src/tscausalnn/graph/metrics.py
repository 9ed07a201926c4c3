"""How far a found graph lies from a true one."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from tscausalnn.input.link_lists import link_table, read_links
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import suggest

Claims = dict[tuple[str, str, int | None], float]

SHARES = {"directed": (1.0, 0.0), "mutual": (1.0, 1.0), "undirected": (0.5, 0.5), "confounded": (0.0, 0.0)}
"""How much a row of each kind claims, at its lag: from its cause to its effect, and back."""


@dataclass(frozen=True)
class Metrics:
    """Agreement with a true graph.

    A mutual link counts in full each way and an undirected one half each way. A confounded pair claims no link.

    Attributes:
        summary: Whether lags were merged before counting.
        shd: False plus missed links, so a reversed link costs 2.
        shd_reversal_once: The same, but a reversed link costs 1. With lags, only same-step links can be reversed.
        f1: 1 where both graphs are empty.
        fdr: The share of found links that are false; 0 where none was found.
        recall: The share of true links that were found; 1 where there are none.
    """

    summary: bool
    shd: float
    shd_reversal_once: float
    f1: float
    fdr: float
    recall: float
    true_positives: float
    false_positives: float
    false_negatives: float


def read_truth(truth: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """The columns cause, effect, lag and kind, from a table, a file, triples, a data set or a graph.

    The lag is None where only the pair is known. Given `names`, a link of any other variable is an error.
    """
    if not isinstance(truth, pd.DataFrame):
        truth = getattr(truth, "truth", getattr(truth, "edges", truth))
    kinds = None
    if isinstance(truth, str | PathLike | pd.DataFrame):
        truth = link_table(truth, "The true graph")
        kinds = list(truth["kind"]) if "kind" in truth else None
    table = pd.DataFrame(read_links(truth, "The true graph"), columns=["cause", "effect", "lag"], dtype=object)
    table["kind"] = "directed" if kinds is None else kinds
    if odd := set(table.kind) - set(SHARES):
        raise InputError(f"The true graph has a link of kind {odd.pop()!r}. Use one of {', '.join(SHARES)}.")
    if names is not None and (unknown := sorted({*table.cause, *table.effect} - {*names}, key=str)):
        raise InputError(f"The true graph names {unknown[0]!r}, which is no variable. {suggest(unknown[0], names)}")
    return table


def score_edges(
    edges: Any,
    truth: Any,
    *,
    summary: bool | None = None,
    self_links: bool = True,
    targets: Sequence[str] | None = None,
) -> Metrics:
    """Score links against a true graph; both are anything that `read_truth` takes.

    `summary` merges lags first. The default does so only where some link has no lag. Given `targets`, only the links
    into them count.
    """
    edges, truth = read_truth(edges), read_truth(truth)
    has_lags = bool(truth.lag.notna().all() and edges.lag.notna().all())
    if summary is None:
        summary = not has_lags
    if not (summary or has_lags):
        raise InputError("Some links have no lag, so only the summary graph can be scored. Use summary=True.")
    found, wanted = _claims(edges, summary, self_links), _claims(truth, summary, self_links)
    if targets is not None:
        effects = set(targets)
        found, wanted = ({link: it[link] for link in it if link[1] in effects} for it in (found, wanted))
    false, missed = _excess(found, wanted), _excess(wanted, found)
    fp, fn = float(sum(false.values())), float(sum(missed.values()))
    tp = sum(found.values()) - fp
    reversed_links = sum(min(share, missed.get((b, a, lag), 0)) for (a, b, lag), share in false.items() if not lag)
    return Metrics(
        summary=summary,
        shd=fp + fn,
        shd_reversal_once=fp + fn - reversed_links,
        f1=2 * tp / (2 * tp + fp + fn) if found or wanted else 1.0,
        fdr=fp / (tp + fp) if found else 0.0,
        recall=tp / (tp + fn) if wanted else 1.0,
        true_positives=tp,
        false_positives=fp,
        false_negatives=fn,
    )


def complete_graph(names: Sequence[str], max_lag: int) -> list[tuple[str, str, int]]:
    """Every possible link: with the empty graph, the floor that a result must beat."""
    return [(a, b, lag) for a in names for b in names for lag in range(max_lag + 1) if lag or a != b]


def beside_truth(edges: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Every link that is true or found, with a column for each ("yes", "no" or "undirected") and the error."""
    summary = bool(truth.lag.isna().any())
    found, wanted = _claims(edges, summary, True), _claims(truth, summary, True)
    links = dict.fromkeys(wanted)
    for (cause, effect, lag), share in found.items():
        if share == 1 or (effect, cause, lag) not in links:
            links[cause, effect, lag] = None
    words = {0: "no", 0.5: "undirected", 1: "yes"}
    rows = []
    for link in sorted(links):
        verdict = "false" if link not in wanted else "missed" if link not in found else ""
        rows.append((*link, words[wanted.get(link, 0)], words[found.get(link, 0)], verdict))
    return pd.DataFrame(rows, columns=["cause", "effect", "lag", "true", "found", "error"])


def _claims(links: pd.DataFrame, summary: bool, self_links: bool) -> Claims:
    claims: Claims = {}
    for cause, effect, lag, kind in zip(links.cause, links.effect, links.lag, links.kind, strict=True):
        for (a, b), share in zip([(cause, effect), (effect, cause)], SHARES[kind], strict=True):
            if share and (self_links or a != b):
                claim = a, b, None if summary else lag
                claims[claim] = max(claims.get(claim, 0), share)
    return claims


def _excess(these: Claims, those: Claims) -> Claims:
    return {claim: share - those.get(claim, 0) for claim, share in these.items() if share > those.get(claim, 0)}
