"""Which fits the paper's tables need, and with what settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tscausalnn.datasets.paper_sets import SIMULATED
from tscausalnn.methods import DEFAULT_METHOD
from tscausalnn.reproduction import published
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import quoted, suggest

REAL = ("tke", "arctic")
DATASETS = (*SIMULATED, *REAL)
PAPER_ROWS = 100_000
_QUICK_SHARE, _FEWEST_ROWS = 50, 300


@dataclass(frozen=True)
class Entry:
    """One row of the tables: a method and its settings.

    Attributes:
        quick: Options that cut the fit short in quick mode.
        rows: The length of the simulated sets.
        is_random: Whether another seed can give another graph from the same data.
    """

    label: str
    method: str
    options: dict[str, Any] = field(default_factory=dict)
    quick: dict[str, Any] = field(default_factory=dict)
    rows: int = PAPER_ROWS
    is_random: bool = True
    datasets: tuple[str, ...] = DATASETS


_TIME_BLIND = {"scaling": "none", "backward": "drop"}

# The baselines have the settings of Appendix B, except for DYNOTEARS's penalties, which are those of the authors' code.
# That code gives NOTEARS-MLP no penalties at all, which makes it far too slow.
ENTRIES = {
    "pcmci": Entry(
        "PCMCI", "pcmci", {"pc_alpha": "auto", "correction": "none"}, {"pc_alpha": 0.2}, 10_000, is_random=False
    ),
    "pcmci+": Entry("PCMCI+", "pcmci+", {"pc_alpha": "auto"}, {"pc_alpha": 0.01}, 10_000, is_random=False),
    "notears-mlp": Entry("NOTEARS-MLP", "notears-mlp", _TIME_BLIND, {"max_rounds": 1, "hidden": 2}, 1000),
    "nts-notears": Entry(
        "NTS-NOTEARS", "nts-notears", {"lambda1": 0.0005, "lambda2": 0.001}, {"max_rounds": 2, "hidden": 4}, 20_000
    ),
    "dag-gnn": Entry("DAG-GNN", "dag-gnn", _TIME_BLIND, {"max_rounds": 2, "epochs": 5}, 1000),
    "dynotears": Entry(
        "DYNOTEARS", "dynotears", {"lambda_w": 0.01, "lambda_a": 0.01, "threshold": 0.01}, is_random=False
    ),
    "tscausalnn": Entry("TS-CausalNN", "tscausalnn"),
    "tscausalnn-printed": Entry(
        "TS-CausalNN, printed settings",
        "tscausalnn",
        {"lambda1": 0.1, "threshold": 0.3, "scaling": "range", "beta": 0.1},
    ),
    "tscausalnn-1d": Entry("Conv1D", "tscausalnn-1d", datasets=tuple(published.SCORES[4])),
    DEFAULT_METHOD: Entry(f"{DEFAULT_METHOD} (default)", DEFAULT_METHOD),
}


@dataclass(frozen=True)
class Cell:
    """One fit. `rows` is None for a real set, which is used whole."""

    entry: str
    dataset: str
    seed: int
    rows: int | None
    options: dict[str, Any] = field(hash=False)

    @property
    def method(self) -> str:
        return ENTRIES[self.entry].method


def rows_for(entry: str, quick: bool) -> int:
    """The length of the simulated sets that an entry is given."""
    rows = ENTRIES[entry].rows
    return max(rows // _QUICK_SHARE, _FEWEST_ROWS) if quick else rows


def plan_cells(entries: Sequence[str], datasets: Sequence[str], seeds: int, quick: bool) -> list[Cell]:
    """The fits to make. Each seed draws a new simulated set, but on a real one a method without chance runs once."""
    return [
        Cell(
            name,
            dataset,
            seed,
            None if dataset in REAL else rows_for(name, quick),
            entry.options | (entry.quick if quick else {}),
        )
        for dataset in datasets
        for name, entry in ENTRIES.items()
        if name in entries and dataset in entry.datasets
        for seed in range(seeds if entry.is_random or dataset not in REAL else 1)
    ]


def chosen(given: str | Sequence[str] | None, known: Sequence[str], noun: str) -> list[str]:
    """The `given` names in the order of `known`, or by default all."""
    if given is None:
        return list(known)
    names = [str(name).lower() for name in ([given] if isinstance(given, str) else given)]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"The paper's tables have no {noun} {quoted(unknown[0])}. {suggest(unknown[0], known)}")
    if not names:
        raise InputError(f"No {noun} is named. Name one, or leave the list out for all.")
    return [name for name in known if name in names]
