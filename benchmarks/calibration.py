"""Whether the stated error rates and intervals hold."""

from functools import cache

import numpy as np
import pandas as pd

from tscausalnn import datasets, discover

# Seeds from here on were not used in setting the method's constants.
FIRST_SEED = 10_000
UNRELATED = {
    "Plain": {},
    "Seasonal": {"seasons": True},
    "Random walks": {"walks": 1.0},
    "Changing variance": {"changing_variance": True},
    "Heavy tails": {"noise": "heavy"},
}
PROCESSES = {
    "Linear": {"nonlinear": 0},
    "Curved": {"nonlinear": 0.8},
    "Products": {"interactions": 0.3},
    "Skewed noise": {"nonlinear": 0, "noise": "skewed", "same_step": 0.5},
    "Heavy tails": {"noise": "heavy"},
    "Drifting": {"drifting": 0.4, "changing_variance": True},
    "Seasons": {"seasons": True},
    "Random walks as causes": {"walks": 0.3},
    "Hidden driver": {"hidden": 1, "hidden_memory": 0.5},
    "Counts and 0/1": {"discrete": 0.5},
    "Distorting sensors": {"distorted": True},
    "10% missing": {"missing": 0.1},
    "150 rows": {"rows": 150, "variables": 6},
    "Dense": {"density": 3.5, "same_step": 0.5},
}


@cache
def processes(name: str, count: int = 20) -> list:
    return [datasets.random_process(seed=FIRST_SEED + seed, **PROCESSES[name]) for seed in range(count)]


def _between(edges: pd.DataFrame) -> pd.DataFrame:
    return edges[edges.cause != edges.effect]


def unrelated():
    shares = {}
    for index, (name, setting) in enumerate(UNRELATED.items()):
        runs = (datasets.random_process(density=0, seed=FIRST_SEED + 200 * index + k, **setting) for k in range(200))
        shares[name] = np.mean([len(_between(discover(run.data, 3).edges)) > 0 for run in runs])
    shares["All five"] = np.mean(list(shares.values()))
    for variables, rows in ((30, 60), (100, 40)):
        short = (datasets.random_process(variables, rows, density=0, seed=FIRST_SEED + k) for k in range(200))
        has_link = [len(_between(discover(run.data, 3).edges)) > 0 for run in short]
        shares[f"Plain, {variables} variables, {rows} rows"] = np.mean(has_link)
    yield {name: f"{share:.1%}" for name, share in shares.items()}


def gaussian_chain(rows: int, seed: int) -> np.ndarray:
    """Each column drives the next at the same step."""
    rng = np.random.default_rng([FIRST_SEED, rows, seed])
    values = rng.standard_normal((rows, rng.integers(2, 9)))
    for i in range(1, values.shape[1]):
        values[:, i] += rng.choice([-1, 1]) * rng.uniform(0.4, 1) * values[:, i - 1]
    return values


def chains():
    row = {}
    for rows in (300, 1000, 5000):
        kinds = []
        for seed in range(200):
            kinds += list(discover(gaussian_chain(rows, seed), 2).edges.query("lag == 0").kind)
        row[f"{rows:,} rows"] = f"{np.isin(kinds, ['directed', 'mutual']).mean():.1%}"
    yield row


def false_share():
    totals: dict[str, list[float]] = {}
    for name in PROCESSES:
        row = {}
        for fdr in (0.01, 0.05, 0.2):
            scores = [discover(p.data, 3, fdr=fdr).metrics(p, self_links=False) for p in processes(name)]
            row[f"False at {fdr}"] = np.mean([score.fdr for score in scores])
            if fdr == 0.05:
                found = np.mean([score.recall for score in scores])
        row["True links found at 0.05"] = found
        for column, value in row.items():
            totals.setdefault(column, []).append(value)
        yield {"Process": name} | {column: f"{value:.1%}" for column, value in row.items()}
    yield {"Process": "**Mean**"} | {column: f"**{np.mean(values):.1%}**" for column, values in totals.items()}


def p_values():
    """The share of absent lagged links whose p-value is at or under each level."""
    absent = []
    for process in (process for name in PROCESSES for process in processes(name)):
        table = _between(discover(process.data, 3).candidates).query("lag > 0")
        true = set(process.truth.itertuples(index=False, name=None))
        absent += [row.p_value for row in table.itertuples() if (row.cause, row.effect, row.lag) not in true]
    yield {f"p ≤ {level}": f"{np.mean(np.array(absent) <= level):.2g}" for level in (0.05, 0.01, 0.001, 0.0001)}


def stability():
    found: dict[bool, list[float]] = {True: [], False: []}
    for process in processes("Curved") + processes("Seasons"):
        true = set(process.truth.itertuples(index=False, name=None))
        for row in _between(discover(process.data, 3, bootstrap=30).edges).itertuples():
            either_way = row.kind in ("undirected", "mutual") and (row.effect, row.cause, row.lag) in true
            found[(row.cause, row.effect, row.lag) in true or either_way].append(row.stability)
    for is_true, values in found.items():
        yield {
            "Found links": str(is_true),
            "Number": len(values),
            "Median stability": f"{np.median(values):.2f}",
            "At 0.8 or more": f"{np.mean(np.array(values) >= 0.8):.0%}",
        }
