"""`root_causes` on public and simulated incidents, and on quiet data."""

import json
import runpy
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, cpu_seconds, seconds
from tscausalnn import datasets, root_causes

# No constant was set on these seeds.
SEEDS = range(5000, 5020)
SCENARIOS = {
    "A shift of 6 standard deviations": {},
    "A shift of 3": {"size": 3},
    "A ramp": {"fault": "ramp"},
    "More noise": {"fault": "noise"},
    "A stuck signal": {"fault": "stuck"},
    "A signal that was constant": {"fault": "switch"},
    "Three rows of incident": {"rows": 200, "incident_rows": 3},
    "100 variables, 50 normal rows": {"variables": 100, "rows": 60, "incident_rows": 10},
    "New traffic": {"traffic": 3},
    "An unrelated jump, twice as large": {"bystander": True},
    "10% of values missing": {"missing": 0.1},
}


def _cases() -> Iterator[tuple[str, str, dict, pd.DataFrame]]:
    """The family, the half, the description and the data. Every other case was in view when the method was written."""
    for family in sorted(path for path in (SHARED / "incidents").glob("*") if path.is_dir()):
        for number, file in enumerate(sorted(family.glob("*/case.json"))):
            about = json.loads(file.read_text(encoding="utf-8"))
            yield family.name, ("in view", "held out")[number % 2], about, pd.read_csv(file.with_name("data.csv.gz"))


@cache
def _scorer() -> dict:
    return runpy.run_path(str(SHARED / "tools" / "score_incidents.py"))


def public():
    rows = []
    for family, half, about, data in _cases():
        orders = _scorer()["simple_rankings"](data, about["start"], about["target"])
        orders["ours"] = root_causes(data, about["start"], about["target"]).ranking.variable
        places = {name: _scorer()["place"](order, about["root_causes"]) for name, order in orders.items()}
        rows.append({"family": family, "half": half, **places})
    if not rows:
        return
    places = pd.DataFrame(rows).set_index(["family", "half"])

    def shares(chosen: pd.DataFrame) -> list[pd.DataFrame]:
        tables = [(chosen <= top).groupby("family").mean() for top in (1, 3)]
        return [pd.concat([table, table.mean().to_frame("Mean").T]) for table in tables]

    parts = {half.capitalize(): shares(places.xs(half, level="half")) for half in ("in view", "held out")}
    parts["All"], counts = shares(places), places.groupby("family").size()
    for family in parts["All"][0].index:
        row = {"Family": f"`{family}`" if family in counts else family, "Cases": counts.get(family, "")}
        row |= {name: " / ".join(f"{top.ours[family]:.2f}" for top in tops) for name, tops in parts.items()}
        best = (top.drop(columns="ours").loc[family].max() for top in parts["All"])
        yield row | {"Best simple ranking": " / ".join(f"{share:.2f}" for share in best)}


def simulated():
    grown = []
    for name, settings in SCENARIOS.items():
        results = []
        for seed in SEEDS:
            known = datasets.incident(**{"variables": 15, "rows": 700, **settings}, seed=seed + 100 * len(name))
            before, after = known.data[known.data.index < known.start], known.data[known.start :]
            z = (after - before.mean()).abs().max() / before.std().clip(lower=1e-9)
            first = root_causes(known.data, known.start, known.target).ranking.variable[0]
            results.append((first == known.source, z.idxmax() == known.source))
            if z[_downstream(known)].max() > z[known.source]:
                grown.append(results[-1])
        yield _simulated_row(name, results)
    yield _simulated_row("Of all these, those with a larger z-score downstream", grown)


def _downstream(known) -> list[str]:
    reached = {known.source}
    while more := set(known.truth.effect[known.truth.cause.isin(reached)]) - reached:
        reached |= more
    return sorted(reached - {known.source})


def _simulated_row(name: str, results: list[tuple[bool, bool]]) -> dict:
    ours, simple = np.mean(results, axis=0)
    return {
        "Incident": name,
        "Runs": len(results),
        "Source first": f"{ours:.0%}",
        "By largest z-score": f"{simple:.0%}",
    }


def search():
    def row(name: str, tables: list[tuple[pd.DataFrame, str | None, int | None]]) -> dict:
        found = [(root_causes(data.reset_index(drop=True), target=target).start, at) for data, target, at in tables]
        claimed = [(start, at) for start, at in found if start is not None]
        near = {"Within 5 rows": sum(abs(start - at) <= 5 for start, at in claimed)} if tables[0][2] else {}
        return {"Data": name, "Runs": len(tables), "Incident claimed": len(claimed), **near}

    sizes = [(10, 200), (20, 1000), (100, 500), (30, 2000), (300, 100)]
    quiet = [datasets.incident(*size, seed=seed, fault="none") for seed in SEEDS for size in sizes]
    yield row("Quiet services", [(own.data, own.target if run % 2 else None, None) for run, own in enumerate(quiet)])
    processes = [datasets.random_process(10, rows, seed=seed).data for seed in SEEDS for rows in (200, 1000)]
    yield row("Quiet random processes", [(data, None, None) for data in processes])
    walks = [np.random.default_rng(seed).standard_t(3, (500, 15)).cumsum(axis=0) for seed in SEEDS]
    yield row("Random walks with heavy tails", [(pd.DataFrame(walk), None, None) for walk in walks])
    faults = ("shift", "ramp", "noise", "stuck", "switch")
    broken = [datasets.incident(15, 700, seed=seed, fault=faults[seed % 5]) for seed in SEEDS]
    yield row("Simulated faults of five kinds", [(own.data, None, 670) for own in broken])
    if cases := [(data, about["target"], about["start"]) for _, half, about, data in _cases() if half == "held out"]:
        # The last rows before a start may already be of the incident's recording.
        yield row(
            "Held-out public cases, cut before the fault", [(data[: at - 2], name, None) for data, name, at in cases]
        )
        yield row("The same, whole", cases)


def speed():
    for variables, rows in (20, 1000), (300, 2000), (2000, 2000):
        known = datasets.incident(variables, rows, seed=7)
        times = {
            name: seconds(cpu_seconds(partial(root_causes, known.data, start, known.target)))
            for name, start in (("With a start", known.start), ("Without", None))
        }
        yield {"Variables": f"{variables:,}", "Rows": f"{rows:,}", **times}
