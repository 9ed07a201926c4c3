"""Making one fit, keeping it as one small file, and scoring all against the truth."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tscausalnn.api.discovery import discover
from tscausalnn.core.fit import Progress
from tscausalnn.datasets import Dataset, simulated
from tscausalnn.graph.formats import json_text
from tscausalnn.graph.metrics import complete_graph, score_edges
from tscausalnn.graph.provenance import library_versions
from tscausalnn.methods import check_options
from tscausalnn.reproduction.plan import REAL, Cell
from tscausalnn.utils.files import write_text

TRIVIAL = EMPTY, COMPLETE = "empty graph", "complete graph"
MEASURES = ["shd", "f1", "fdr"]
_SCORE_COLUMNS = ["method", "dataset", "graph", "self_links", *MEASURES, "seed", "rows", "converged", "cpu_seconds"]
_PAPER_SEED = 1001
_COLUMNS = ["cause", "effect", "lag", "kind", "strength", "sign"]


@dataclass(frozen=True, eq=False)
class Found:
    """What the tables and figures need of a fit. A whole graph would carry a copy of its data."""

    edges: pd.DataFrame
    converged: bool
    cpu_seconds: float


def fit_cell(cell: Cell, dataset: Dataset, progress: Progress) -> Found:
    """Run the cell's method on `dataset`, or on a new draw of it if it is simulated."""
    if cell.rows is not None:
        dataset = simulated(cell.dataset, cell.rows, _PAPER_SEED + cell.seed)
    start = time.process_time()
    graph = discover(
        dataset.data, dataset.max_lag, method=cell.method, seed=cell.seed, progress=progress, **cell.options
    )
    return Found(graph.edges[_COLUMNS], graph.converged, round(time.process_time() - start, 2))


def keep_cell(folder: Path, cell: Cell, found: Found) -> None:
    write_text(folder / _file_name(cell), json_text({**vars(cell), "versions": library_versions(), **vars(found)}))


def kept_cell(folder: Path, cell: Cell) -> Found | None:
    """An earlier run's fit; None if its file is absent or damaged."""
    try:
        kept = json.loads((folder / _file_name(cell)).read_bytes())
        return Found(pd.DataFrame(kept["edges"], columns=_COLUMNS), kept["converged"], kept["cpu_seconds"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _file_name(cell: Cell) -> str:
    """The digest keeps apart fits of other rows, settings or library versions."""
    recipe = repr((cell.rows, check_options(cell.method, cell.options), library_versions()))
    return f"{cell.entry}_{cell.dataset}_seed{cell.seed}_{hashlib.sha256(recipe.encode()).hexdigest()[:10]}.json"


def score_table(fits: Mapping[Cell, Found], datasets: Mapping[str, Dataset]) -> pd.DataFrame:
    """See `Reproduction.scores`."""
    rows = []
    for cell, found in fits.items():
        dataset = datasets[cell.dataset]
        run = cell.seed, cell.rows or len(dataset.data), found.converged, found.cpu_seconds
        rows += [(cell.entry, *score, *run) for score in _scores(found.edges, dataset)]
    for dataset in datasets.values():
        for name, links in {EMPTY: [], COMPLETE: complete_graph(list(dataset.data), dataset.max_lag)}.items():
            rows += [(name, *score, None, None, True, None) for score in _scores(links, dataset)]
    return pd.DataFrame(rows, columns=_SCORE_COLUMNS).astype({"seed": "Int64", "rows": "Int64", "cpu_seconds": float})


def _scores(links: Any, dataset: Dataset) -> Iterator[tuple[Any, ...]]:
    # The real sets' true graphs have no lags and no self links, though every one of their series depends on its past.
    ways = [("summary", True), ("summary", False) if dataset.name in REAL else ("full", True)]
    for graph, self_links in ways:
        metrics = score_edges(links, dataset.truth, summary=graph == "summary", self_links=self_links)
        yield dataset.name, graph, self_links, metrics.shd, metrics.f1, metrics.fdr
