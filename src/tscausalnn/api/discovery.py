"""The entry point: check the question once, run a method, and wrap its answer."""

__lazy_modules__ = ["tscausalnn.parallel.bootstrap"]

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tscausalnn.api.question import DEFAULT_FDR, Question, ask
from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.core.panel import Panel
from tscausalnn.graph.provenance import plain_settings, source_files
from tscausalnn.graph.result import CausalGraph
from tscausalnn.input import ReadOptions, read_panel
from tscausalnn.methods import DEFAULT_METHOD
from tscausalnn.parallel.bootstrap import link_stability, method_note
from tscausalnn.stats.repeats import mask_repeated_rows
from tscausalnn.utils.errors import InputError, whole_number
from tscausalnn.utils.notes import to_check

MAX_RESAMPLES = 100_000
MAX_WORKERS = 4096


def discover(
    data: Any,
    max_lag: int | None = None,
    *,
    time: str | None = None,
    series: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    mask: Any = None,
    forbid: Any = None,
    require: Any = None,
    targets: str | Sequence[str] | None = None,
    method: str = DEFAULT_METHOD,
    fdr: float = DEFAULT_FDR,
    seed: int = 0,
    device: str = "auto",
    bootstrap: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> CausalGraph:
    """Find which variable drives which, at what lag.

    Args:
        data: A path, a data frame, a 2-D array whose rows are time, or a list of these as independent runs.
        max_lag: The longest lag to search, in steps. None chooses one, and a note says which.
        time: The column that holds the clock, or "rows" for none. The default finds it.
        series: The column that tells independent runs apart, or several, of which the first names the person or site.
        columns: The variables to keep; * in a name stands for any text.
        mask: A column name, or one boolean a row. True keeps the row as a target; the others still serve as its past.
        forbid: (cause, effect, lag) links that cannot exist, as a list, a data frame or a CSV file. None means any,
            and * in a name stands for any text.
        require: Links that the graph must hold, in the same forms. A lag of None means at its best lag.
        targets: Find the drivers of these variables only.
        method: One of `tscausalnn.methods.METHODS`.
        fdr: The accepted share of false links among those found.
        seed: For the bootstrap and for methods that draw random numbers.
        device: "auto", "cpu", "cuda" or "cuda:N".
        bootstrap: The number of block resamples from which each link gets a `stability`.
        workers: Processes for the bootstrap. The default is one a core.
        scheduler: The address of a Dask scheduler to run the bootstrap on.
        progress: Called with the name of the work in hand, the steps done and the steps in all.
        **options: The other keywords of `ReadOptions`, such as `resample` and `missing`, and the method's own options.

    Raises:
        InputError: The data or a setting cannot be used.
    """
    reading, options = split_reading({"time": time, "series": series, "columns": columns, "mask": mask, **options})
    constraints = {"forbid": forbid, "require": require, "targets": targets}
    question = ask(max_lag, method=method, fdr=fdr, seed=seed, device=device, **constraints, **options)
    check_many_fits(bootstrap, workers, scheduler)
    sources = source_files(data, forbid, require)
    return answer(question, read_panel(data, **reading), reading, sources, progress, bootstrap, workers, scheduler)


def answer(
    question: Question,
    panel: Panel,
    reading: dict[str, Any],
    sources: tuple[Path, ...],
    progress: Progress,
    bootstrap: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> CausalGraph:
    """The graph for a checked question and a panel, which was read from `sources` with the keywords `reading`."""
    panel = mask_repeated_rows(panel)
    problem, notes = question.pose(panel, progress)
    fit = question.solver(problem)
    notes = [*panel.notes, *notes, *fit.notes]
    stability = None
    if bootstrap:
        stability = link_stability(problem, question.solver, fit.kinds, bootstrap, workers, scheduler)
        notes.append(method_note(problem, bootstrap))
    elif workers is not None or scheduler is not None:
        notes.append(
            to_check(f"{'workers' if scheduler is None else 'scheduler'} had no effect: it is for a bootstrap.")
        )
    settings = plain_settings({**question.settings, "max_lag": problem.max_lag, "bootstrap": bootstrap, **reading})
    return CausalGraph(panel, fit, settings, notes, stability, sources=sources)


def split_reading(keywords: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that are given for reading the table, and the others."""
    known = ReadOptions.__annotations__
    # As in pandas, header=None is not the default: it says that the file has no header.
    reading = {name: it for name, it in keywords.items() if name in known and (it is not None or name == "header")}
    return reading, {name: value for name, value in keywords.items() if name not in known}


def check_many_fits(bootstrap: int, workers: int | None, scheduler: str | None) -> None:
    """Check the settings that say how many fits are made, and where."""
    whole_number(bootstrap, "bootstrap", 0, MAX_RESAMPLES)
    if workers is not None:
        whole_number(workers, "workers", 1, MAX_WORKERS)
        if scheduler is not None:
            raise InputError("workers counts local processes, and a scheduler brings its own. Give one or the other.")
