"""The outside cases, and timing."""

import json
import runpy
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import tscausalnn
from tscausalnn.api.question import ask
from tscausalnn.core.fit import no_progress
from tscausalnn.input import read_panel
from tscausalnn.methods.plus.constants import Constants
from tscausalnn.methods.plus.pipeline import fit

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Case:
    name: str
    data: pd.DataFrame
    truth: pd.DataFrame
    max_lag: int

    @property
    def family(self) -> str:
        return self.name.split("/")[0]

    def discover(self, **options) -> "tscausalnn.CausalGraph":
        return tscausalnn.discover(
            self.data, self.max_lag, series="series" if "series" in self.data else None, **options
        )

    def f1(self, **options) -> float:
        return self.discover(**options).metrics(self.truth, self_links=False).f1

    def f1_with(self, constants: Constants, **options) -> float:
        question, panel = (
            ask(self.max_lag, **options),
            read_panel(self.data, series="series" if "series" in self.data else None),
        )
        found = fit(question.pose(panel, no_progress)[0], question.options, constants)
        return tscausalnn.CausalGraph(panel, found, question.settings, []).metrics(self.truth, self_links=False).f1


def cases() -> Iterator[Case]:
    """Those in ../shared/cases, if that folder is there."""
    for file in sorted((SHARED / "cases").glob("*/*/case.json")):
        folder, max_lag = file.parent, json.loads(file.read_text(encoding="utf-8"))["max_lag"]
        data, truth = pd.read_csv(next(folder.glob("data.csv*"))), pd.read_csv(folder / "truth.csv")
        yield Case(f"{folder.parent.name}/{folder.name}", data, truth, max_lag)


@cache
def scorer() -> dict:
    """The functions of ../shared/tools/score.py."""
    return runpy.run_path(str(SHARED / "tools" / "score.py"))


def cpu_seconds(work: Callable[[], object], repeats: int = 3, enough: float = 2.0) -> float:
    """The least time on one thread of a few calls, or of one if it is slow."""
    times: list[float] = []
    with threadpool_limits(1):
        while len(times) < repeats and sum(times) < enough:
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def seconds(value: float) -> str:
    return f"{value:.2g} s" if value < 10 else f"{value:.0f} s"
