"""`reproduce`: make the fits that a folder lacks, then the tables and figures."""

__lazy_modules__ = ["tscausalnn.reproduction.figures"]

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.datasets import Dataset, arctic, simulated, tke
from tscausalnn.graph.formats import csv_text
from tscausalnn.reproduction.figures import draw_figures
from tscausalnn.reproduction.fits import Found, fit_cell, keep_cell, kept_cell, score_table
from tscausalnn.reproduction.paper_tables import Table, TableMaker
from tscausalnn.reproduction.plan import DATASETS, ENTRIES, Cell, chosen, plan_cells
from tscausalnn.utils.errors import InputError, whole_number
from tscausalnn.utils.files import AnyPath, check_writable, make_folder, write_text
from tscausalnn.utils.text import counted

_MAX_SEEDS = 1000
_REAL_LOADERS = {"tke": tke, "arctic": arctic}
_TABLES_FILE, _SCORES_FILE = "tables.md", "scores.csv"

Failures = dict[tuple[str | None, str], str]


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """The paper's tables and figures, made anew. Printing it shows the tables.

    Attributes:
        legend: How to read the tables.
        tables: By number, from "1" to "12"; "3b" is Table 3 without self links.
        figures: The files, by the paper's numbers.
        scores: One row for each fit and way of scoring it: method, dataset, graph ("full" or "summary"), self_links,
            shd, f1, fdr, seed, rows, converged, cpu_seconds.
        failures: By (method, data set), why there is no result. The method is None where the data could not be had.
        fitted, resumed: How many fits were made now, and how many were kept from an earlier run.
    """

    legend: str
    tables: dict[str, Table]
    figures: dict[int, Path]
    scores: pd.DataFrame
    failures: Failures
    fitted: int
    resumed: int

    def to_markdown(self) -> str:
        """The legend and the tables, as in tables.md."""
        return "\n\n".join([self.legend, *(table.to_markdown() for table in self.tables.values())]) + "\n"

    def to_text(self, width: int | None = None) -> str:
        """The legend and the tables, to read in a terminal."""
        return "\n\n".join([self.legend, *(table.to_text(width) for table in self.tables.values())])

    def __repr__(self) -> str:
        return self.to_text()


def reproduce(
    out: AnyPath,
    *,
    quick: bool = False,
    methods: str | Sequence[str] | None = None,
    datasets: str | Sequence[str] | None = None,
    seeds: int | None = None,
    real_data: AnyPath | None = None,
    progress: Progress = no_progress,
) -> Reproduction:
    """Regenerate Tables 1 to 12 and Figures 4 to 10 of Faruque et al. (arXiv:2404.01466).

    A method that cannot run, or a real set that cannot be had, is listed in `failures` and stops nothing else.

    Args:
        out: A folder for tables.md, scores.csv, the figures, and in cells/ each fit as it finishes. A rerun keeps the
            fits whose rows, settings and library versions are unchanged.
        quick: Use short series and one seed, and cut the slow baselines short. For trying things out.
        methods: Only these rows of the tables. "tscausalnn-printed" is the paper's method at its printed settings.
        datasets: Only these: the names of `datasets.SIMULATED`, "tke" and "arctic".
        seeds: The number of runs behind each mean. The default is 3, or 1 if `quick`.
        real_data: The folder that holds the TKE and Arctic files. By default they are downloaded once.
    """
    entries, names = chosen(methods, list(ENTRIES), "method"), chosen(datasets, DATASETS, "data set")
    seeds = (1 if quick else 3) if seeds is None else whole_number(seeds, "seeds", 1, _MAX_SEEDS)
    for name in (_TABLES_FILE, _SCORES_FILE):
        check_writable(Path(out, name))
    folder = make_folder(out)
    store = make_folder(folder / "cells")

    loaded, failures = _load(names, real_data)
    cells = plan_cells(entries, list(loaded), seeds, quick)
    kept = {cell: found for cell in cells if (found := kept_cell(store, cell))}
    fits, refusals = _fit_the_rest(cells, kept, loaded, store, progress)
    failures |= refusals

    # Only now, since it brings in matplotlib.
    scores = score_table(fits, loaded)
    tables = TableMaker(scores, entries, names, loaded, failures, quick).tables()
    figures = draw_figures(folder, fits, loaded)
    result = Reproduction(_legend(seeds, quick), tables, figures, scores, failures, len(fits) - len(kept), len(kept))
    write_text(folder / _SCORES_FILE, csv_text(scores))
    write_text(folder / _TABLES_FILE, result.to_markdown())
    return result


def _load(names: Sequence[str], real_data: AnyPath | None) -> tuple[dict[str, Dataset], Failures]:
    loaded: dict[str, Dataset] = {}
    failures: Failures = {}
    for name in names:
        try:
            loaded[name] = _REAL_LOADERS[name](real_data) if name in _REAL_LOADERS else simulated(name)
        except InputError as error:
            failures[None, name] = str(error)
    return loaded, failures


def _fit_the_rest(
    cells: Sequence[Cell], kept: Mapping[Cell, Found], datasets: Mapping[str, Dataset], store: Path, progress: Progress
) -> tuple[dict[Cell, Found], Failures]:
    fits: dict[Cell, Found] = {}
    failures: Failures = {}
    for done, cell in enumerate(cells):
        progress("Fits", done, len(cells))
        if cell in kept:
            fits[cell] = kept[cell]
        elif (cell.entry, cell.dataset) not in failures:
            try:
                fits[cell] = fit_cell(cell, datasets[cell.dataset], progress)
            except InputError as error:
                failures[cell.entry, cell.dataset] = str(error)
            else:
                keep_cell(store, cell, fits[cell])
    progress("Fits", len(cells), len(cells))
    return fits, failures


def _legend(seeds: int, quick: bool) -> str:
    runs = "from one seed" if seeds == 1 else f"the mean over {counted(seeds, 'seed')}"
    warning = " Quick mode: the series are short and the slow baselines cut short, so do not compare." if quick else ""
    return f"Scores are SHD / F1 / FDR. Ours are {runs}.{warning}"
