"""Tables 1 to 12, with each published figure beside the new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from tscausalnn.api.inspection import inspect
from tscausalnn.datasets import Dataset
from tscausalnn.graph.printing import table_text
from tscausalnn.methods import DEFAULT_METHOD
from tscausalnn.reproduction import published
from tscausalnn.reproduction.fits import MEASURES, TRIVIAL
from tscausalnn.reproduction.plan import ENTRIES, REAL, rows_for

TITLES = {
    "dataset-1": "Dataset-1",
    "dataset-2": "Dataset-2",
    "synthetic-1.1": "Synthetic-1.1",
    "synthetic-1.2": "Synthetic-1.2",
    "synthetic-1.3": "Synthetic-1.3",
    "lagged-2": "Lagged-2",
    "tke": "TKE",
    "arctic": "Arctic",
}
_NOT_RUN, _UNCONVERGED = "not run", "†"
_ABLATION = {"tscausalnn-1d": "Conv1D", "tscausalnn": "Conv2D"}
_KPSS_REGRESSION = {"tke": "ct", "arctic": "c"}


@dataclass(frozen=True, eq=False)
class Table:
    """A title, cells of text, and the lines that go beneath them."""

    title: str
    cells: pd.DataFrame
    notes: tuple[str, ...] = ()

    def to_markdown(self) -> str:
        rows = [list(self.cells), ["---"] * self.cells.shape[1], *self.cells.to_numpy().tolist()]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return "\n\n".join([f"### {self.title}", grid, *self.notes])

    def to_text(self, width: int | None = None) -> str:
        return "\n".join([self.title, table_text(self.cells, width), *self.notes])


@dataclass(frozen=True, eq=False)
class TableMaker:
    """Lays out the tables for the chosen entries and data sets.

    Attributes:
        datasets: Those of the `chosen` that could be loaded.
        failures: As in `Reproduction`.
    """

    scores: pd.DataFrame
    entries: Sequence[str]
    chosen: Sequence[str]
    datasets: Mapping[str, Dataset]
    failures: Mapping[tuple[str | None, str], str]
    quick: bool

    def tables(self) -> dict[str, Table]:
        """By number. A table that concerns none of the chosen methods or data sets is left out."""
        tables = {
            "1": self._comparison(1, "Table 1: full graphs", "full"),
            "2": self._comparison(2, "Table 2: summary graphs", "summary"),
            "3": self._real("Table 3: summary graphs of the real sets", self_links=True),
            "3b": self._real("Table 3b: the same, with our self links left out", self_links=False),
            "4": self._ablation(),
            "5": self._by_noise(),
            "6": self._signal_to_noise(),
            "7": self._comparison(7, "Table 7: summary graphs at three noise levels", "summary"),
            "8": self._comparison(8, "Table 8: full graphs at three noise levels", "full"),
            "9": self._comparison(9, "Table 9: summary graphs with only lagged links", "summary"),
            "10": self._comparison(10, "Table 10: full graphs with only lagged links", "full"),
            "11": self._stationarity(11, "tke"),
            "12": self._stationarity(12, "arctic"),
        }
        return {number: table for number, table in tables.items() if table.cells.shape[1] > 1 and len(table.cells)}

    def _comparison(self, number: int, title: str, graph: str, self_links: bool = True) -> Table:
        printed = {name: column for name, column in published.SCORES[number].items() if name in self.chosen}
        # The ablation has a table of its own.
        entries = [name for name in self.entries if name != "tscausalnn-1d"]
        columns = {"Method": [*(ENTRIES[name].label for name in entries), *map(str.capitalize, TRIVIAL)]}
        if any(name not in REAL for name in printed):
            columns["Rows"] = [*(f"{rows_for(name, self.quick):,}" for name in entries), *[""] * len(TRIVIAL)]
        for dataset, column in printed.items():
            rows = [*entries, *TRIVIAL]
            columns[f"{TITLES[dataset]}, paper"] = [_printed(column[name]) if name in column else "" for name in rows]
            columns[f"{TITLES[dataset]}, ours"] = [self._mean(name, dataset, graph, self_links) for name in rows]
        return self._table(title, columns, entries, list(printed))

    def _real(self, title: str, self_links: bool) -> Table:
        table, outcomes = self._comparison(3, title, "summary", self_links), []
        for dataset, column in published.SCORES[3].items():
            runs, printed = self._runs(DEFAULT_METHOD, dataset, "summary", self_links), column["tscausalnn"]
            if len(runs) and printed:
                gap = round(runs.f1.mean() - printed[1], 2)
                outcomes.append(f"{'above' if gap > 0 else 'below' if gap < 0 else 'level'} on {TITLES[dataset]}")
        note = f"Against the published TS-CausalNN, the default method's F1 is {' and '.join(outcomes)}."
        return replace(table, notes=(note, *table.notes)) if outcomes else table

    def _ablation(self) -> Table:
        datasets = [name for name in published.SCORES[4] if name in self.chosen]
        entries = [name for name in _ABLATION if name in self.entries]
        columns = {"Data": [TITLES[name] for name in datasets]}
        for entry in entries:
            columns[f"{_ABLATION[entry]}, paper"] = [_printed(published.SCORES[4][name][entry]) for name in datasets]
            columns[f"{_ABLATION[entry]}, ours"] = [self._mean(entry, name, "summary") for name in datasets]
        return self._table("Table 4: Conv1D against Conv2D, summary graphs", columns, entries, datasets)

    def _by_noise(self) -> Table:
        """The paper's Table 5 repeats its own row of Tables 7 and 8."""
        datasets, entry = [name for name in published.SCORES[7] if name in self.chosen], "tscausalnn"
        columns = {"Data": [TITLES[name] for name in datasets]}
        for graph, number in {"summary": 7, "full": 8}.items() if entry in self.entries else ():
            printed = published.SCORES[number]
            columns[f"{graph.capitalize()}, paper"] = [_printed(printed[name][entry]) for name in datasets]
            columns[f"{graph.capitalize()}, ours"] = [self._mean(entry, name, graph) for name in datasets]
        return self._table("Table 5: TS-CausalNN at three noise levels", columns, [entry], datasets)

    def _signal_to_noise(self) -> Table:
        rows = []
        for name, printed in published.SIGNAL_TO_NOISE.items():
            if name in self.datasets:
                data = self.datasets[name].data
                ratios = data.mean() ** 2 / data.var()
                rows.append([f"{TITLES[name]}, paper", *map(_ratio, printed)])
                rows.append([f"{TITLES[name]}, ours", *map(_ratio, [*ratios, ratios.mean()])])
        cells = pd.DataFrame(rows, columns=["Data", "S1", "S2", "S3", "S4", "Average"])
        return Table("Table 6: signal-to-noise ratios (mean² / variance)", cells)

    def _stationarity(self, number: int, dataset: str) -> Table:
        printed = published.STATIONARITY[dataset] if dataset in self.chosen else {}
        tested = None
        if dataset in self.datasets:
            tested = inspect(self.datasets[dataset].data, kpss_regression=_KPSS_REGRESSION[dataset]).table
        columns = {"Variable": list(printed)}
        for place, (test, small_is_stationary) in enumerate({"ADF": True, "KPSS": False}.items()):
            ours = {} if tested is None else dict(zip(tested.variable, tested[f"{test.lower()}_p"], strict=True))
            columns[f"{test}, paper"] = [_verdict(pair[place], small_is_stationary) for pair in printed.values()]
            columns[f"{test}, ours"] = [_verdict(ours.get(name), small_is_stationary) for name in printed]
        title = f"Table {number}: stationarity of the {TITLES[dataset]} set (p-value, and whether stationary at 5%)"
        return self._table(title, columns, [], [dataset])

    def _runs(self, method: str, dataset: str, graph: str, self_links: bool) -> pd.DataFrame:
        wanted = {"method": method, "dataset": dataset, "graph": graph, "self_links": self_links}
        runs = self.scores[(self.scores[list(wanted)] == list(wanted.values())).all(axis=1)]
        # A mean over only the seeds that worked would flatter the method.
        return runs.iloc[:0] if (method, dataset) in self.failures else runs

    def _mean(self, method: str, dataset: str, graph: str, self_links: bool = True) -> str:
        runs = self._runs(method, dataset, graph, self_links)
        if runs.empty:
            return _NOT_RUN
        shd, f1, fdr = runs[MEASURES].mean()
        return _score(round(shd, 1), f1, fdr) + ("" if runs.converged.all() else f" {_UNCONVERGED}")

    def _table(self, title: str, columns: dict[str, list[str]], entries: list[str], datasets: list[str]) -> Table:
        notes = [
            f"Not run: {ENTRIES[entry].label if entry else TITLES[dataset]}. {reason}"
            for (entry, dataset), reason in self.failures.items()
            if dataset in datasets and entry in (None, *entries)
        ]
        if any(cell.endswith(_UNCONVERGED) for cells in columns.values() for cell in cells):
            notes.append(f"{_UNCONVERGED} In at least one run, the penalty on cycles did not reach its tolerance.")
        return Table(title, pd.DataFrame(columns), tuple(dict.fromkeys(notes)))


def _score(shd: float, f1: float, fdr: float) -> str:
    return f"{shd:g} / {f1:.2f} / {fdr:.2f}"


def _printed(score: published.Score | None) -> str:
    return "no links" if score is None else _score(*score)


def _ratio(value: float) -> str:
    return f"{value:.3f}" if round(value, 3) < 0.01 else f"{value:.2f}"


def _verdict(p: float | None, small_is_stationary: bool) -> str:
    return _NOT_RUN if p is None else f"{p:.2f} {'yes' if (p < 0.05) == small_is_stationary else 'no'}"
