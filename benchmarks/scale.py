"""Growth with rows, variables and lags. Wall time is on all cores, and peak memory that of a process for each fit."""

import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from joblib.externals.loky import get_reusable_executor

from benchmarks.common import Case, seconds
from tscausalnn import datasets, discover
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.utils.device import choose_device

SIZES = [
    *((10, 100_000, 3), (10, 1_000_000, 3), (30, 17_520, 168), (100, 17_520, 168)),
    *((50, 2000, 3), (500, 2000, 3), (2000, 2000, 3), (5000, 2000, 3), (1000, 10_000, 3)),
]
# Other seeds were used while the shortlists were made.
SEED = 31
PROCESSES = {
    "Curves": {},
    "Products": {"interactions": 0.4},
    "Drifting links": {"drifting": 0.4},
    "A hidden driver": {"hidden": 1, "hidden_memory": 0.6},
    "Seasons": {"seasons": True},
    "Random walks": {"walks": 0.3},
    "Gaps": {"missing": 0.15},
    "Heavy tails": {"noise": "heavy", "changing_variance": True},
    "Four links a variable": {"density": 4},
}
WORLDS = ("structural", "textbook", "feedback", "spread", "leaky", "genes", "servers", "rivers", "markets")


def _fit(process, options: dict) -> dict:
    discover(process.data.iloc[:100, :3], 1, device=options.get("device", "auto"))
    start = time.perf_counter()
    graph = discover(process.data, process.max_lag, **options)
    taken = time.perf_counter() - start
    # Not getrusage, whose peak a new process inherits from its parent.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return {
        "Time": seconds(taken),
        "Peak memory": f"{peak * 1024 / 1e9:.1f} GB",
        "F1": f"{graph.metrics(process, self_links=False).f1:.3f}",
        "links": set(graph.edges[["cause", "effect", "lag", "kind"]].itertuples(index=False, name=None)),
    }


def _apart(process, **options) -> dict:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_fit, process, options).result()


def growth():
    for variables, rows, max_lag in SIZES:
        process = datasets.random_process(variables, rows, max_lag, seed=SEED)
        runs = {"": {}}
        if variables == 500:
            runs[", one target"] = {"targets": [process.truth.effect.mode()[0]]}
        for remark, options in runs.items():
            result = _apart(process, **options)
            del result["links"]
            yield {"Variables": f"{variables:,}{remark}", "Rows": f"{rows:,}", "Lag": max_lag} | result


def shortlists():
    """Against a search that is offered every link, and a network that is shown every pair."""
    whole = replace(
        CONSTANTS,
        shortlists=replace(CONSTANTS.shortlists, most_links=10**9, most_columns=10**9),
        probability=replace(CONSTANTS.probability, most_variables=10**9, most_bytes=1e12),
    )
    groups = {}
    for name, kind in PROCESSES.items():
        groups[f"{name}, 200 × 1,000, lag 3"] = [datasets.random_process(200, 1000, 3, seed=SEED, **kind)]
    groups["All of those kinds, 15 × 3,000, lag 60"] = [
        datasets.random_process(15, 3000, 60, seed=SEED + at, **kind) for at, kind in enumerate(PROCESSES.values())
    ]
    groups |= {f"World `{kind}`, 160 variables": [datasets.world(kind, SEED, variables=160)] for kind in WORLDS}
    discover(datasets.random_process().data, 3)
    for name, members in groups.items():
        scores, row = {}, {"Data": name}
        for title, constants in {"Shortlists": CONSTANTS, "Every link": whole}.items():
            start = time.process_time()
            scores[title] = np.mean(
                [Case(name, one.data, one.truth, one.max_lag).f1_with(constants) for one in members]
            )
            row |= {
                f"{title}: F1": f"{scores[title]:.3f}",
                f"{title}: CPU time": seconds((time.process_time() - start) / len(members)),
            }
        yield row | {"Difference": f"{scores['Shortlists'] - scores['Every link']:+.3f}"}


def workers():
    for variables, rows, resamples in [(10, 1000, 200), (50, 2000, 40)]:
        data = datasets.random_process(variables, rows, seed=SEED).data
        row = {"Variables × rows": f"{variables} × {rows:,}", "Resamples": resamples}
        discover(data, 3)
        for title, count in {"One worker": 1, "Two workers": 2}.items():
            start = time.perf_counter()
            discover(data, 3, bootstrap=resamples, workers=count)
            row[title] = seconds(time.perf_counter() - start)
            get_reusable_executor().shutdown()  # so that each run pays for starting its workers
        yield row


def gpu():
    if choose_device("auto", np.inf) == "cpu":
        return
    process = datasets.random_process(5000, 2000, seed=SEED)
    results = {device: _apart(process, device=device) for device in ("cpu", "cuda")}
    differing = len(results["cpu"].pop("links") ^ results["cuda"].pop("links"))
    for device, result in results.items():
        yield {"Device": device} | result | {"Links that differ": differing}
