"""`tscausalnn demo` and `reproduce`: runs on the paper's data, whose graphs are known."""

__lazy_modules__ = [
    "tscausalnn.api.comparison",
    "tscausalnn.datasets",
    "tscausalnn.graph.metrics",
    "tscausalnn.graph.printing",
    "tscausalnn.reproduction",
]

from functools import reduce
from pathlib import Path
from typing import Annotated

import typer

from tscausalnn.api.comparison import compare
from tscausalnn.cli import options
from tscausalnn.cli.output import SOME_FAILED, progress_bar, say, say_notes, show, terminal_width
from tscausalnn.datasets import simulated
from tscausalnn.graph.metrics import beside_truth, read_truth
from tscausalnn.graph.printing import table_text
from tscausalnn.methods import DEFAULT_METHOD, installed
from tscausalnn.reproduction import reproduce as reproduce_paper
from tscausalnn.utils.text import counted

_PAPER_METHOD = "tscausalnn"


def demo(
    dataset: Annotated[str, typer.Option(metavar="NAME", help="One of the paper's simulated sets.")] = "dataset-1",
    rows: Annotated[int, typer.Option(metavar="N", help="How many rows to simulate.")] = 5000,
) -> None:
    """Run on a built-in simulated set, and show the found links beside the true ones."""
    with progress_bar() as progress:
        known = simulated(dataset, rows=rows)
        methods, left_out = installed([DEFAULT_METHOD, _PAPER_METHOD])
        result = compare(known.data, known.max_lag, methods=methods, progress=progress)
    say_notes([*result.notes, *left_out, *(f"{method} failed: {why}" for method, why in result.failures.items())])
    columns, scores = [], []
    for method, graph in result.graphs.items():
        found = beside_truth(graph.edges, read_truth(known))
        verdict = found.error.where(found.error != "", found.found)
        columns.append(found[["cause", "effect", "lag", "true"]].assign(**{method: verdict}))
        metrics = graph.metrics(known)
        role = "the default" if method == DEFAULT_METHOD else "the paper's"
        scores.append(f"{method} ({role}): F1 {metrics.f1:.2f}, FDR {metrics.fdr:.2f}, SHD {metrics.shd:g}")
    table = reduce(lambda left, right: left.merge(right, how="outer"), columns)
    title = f"Simulated set {dataset}: {rows:,} rows, searched up to lag {known.max_lag}"
    advice = "On your own table: tscausalnn discover FILE"
    show("\n".join([title, "", table_text(table, terminal_width()), "", *scores, "", advice]))


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the results; a rerun resumes.")] = Path("reproduction"),
    quick: Annotated[bool, typer.Option("--quick", help="Short series and one seed, for trying it out.")] = False,
    methods: Annotated[
        list[str] | None, typer.Option("--methods", "--method", metavar="A,B,...", help="Only these methods.")
    ] = None,
    datasets: Annotated[
        list[str] | None,
        typer.Option("--datasets", "--dataset", metavar="A,B,...", help="Only these, such as dataset-1,tke,arctic."),
    ] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Runs behind each mean (3).")] = None,
    real_data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds the TKE and Arctic files. The default downloads them.")
    ] = None,
) -> None:
    """Regenerate the paper's tables and figures. In full, this takes about half an hour."""
    with progress_bar() as progress:
        result = reproduce_paper(
            out,
            quick=quick,
            methods=options.names(methods),
            datasets=options.names(datasets),
            seeds=seeds,
            real_data=real_data,
            progress=progress,
        )
    show(result.to_text(terminal_width()))
    say(
        f"Made {counted(result.fitted, 'fit')} and kept {result.resumed:,}. "
        f"Wrote tables.md, scores.csv and {counted(len(result.figures), 'figure')} to {out}."
    )
    for line in dict.fromkeys(f"{method or data}: {reason}" for (method, data), reason in result.failures.items()):
        say(f"Failed: {line}")
    if result.failures:
        raise typer.Exit(SOME_FAILED)
