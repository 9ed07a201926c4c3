"""Go from the model in the authors' code to ours on the real sets, and rewrite the two tables of that in docs/paper.md.

python -m benchmarks.authors_model [--real-data DIR]
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.pages import DOCS, markdown, rewrite
from tscausalnn import datasets, discover
from tscausalnn.datasets import Dataset
from tscausalnn.graph.metrics import score_edges
from tscausalnn.methods.options import Paper
from tscausalnn.methods.windows import by_link
from tscausalnn.methods.windows.moments import lag_windows
from tscausalnn.reproduction import published
from tscausalnn.reproduction.paper_tables import TITLES
from tscausalnn.stats.periods import find_frequencies
from tscausalnn.utils.errors import InputError

EPOCHS_AND_CUT = {"tke": (25, 0.25), "arctic": (30, 0.3)}
LOWEST_CUT = 0.01


def start(inputs: int, seed: int) -> tuple[np.ndarray, float]:
    """Glorot-uniform draws, as in the authors' package: one W [input] for all effects, and c, the mean of 4 filters."""
    random = np.random.default_rng(seed)
    return random.uniform(-1, 1, inputs) * (3 / inputs) ** 0.5, random.uniform(-1, 1, 4).mean() * (6 / 5) ** 0.5


def train(values: np.ndarray, max_lag: int, epochs: int, batch: int, seed: int) -> tuple[np.ndarray, float]:
    """W [cause, effect, lag] and c of the model W·(c·x + b): Adam on the squared error alone, batches in time order."""
    n, windows = values.shape[1], lag_windows(values, np.arange(max_lag, len(values)), max_lag)
    mask = 1 - np.eye(windows.shape[1], n)
    first_w, first_c = start(len(mask), seed)
    parameters = np.append(first_w[:, None] * mask, [first_c, 0.0])
    w = parameters[:-2].reshape(mask.shape)  # a view
    mean, square = np.zeros((2, len(parameters)))
    for step, x in enumerate(np.split(windows, range(batch, len(windows), batch)) * epochs, start=1):
        latent = parameters[-2] * x + parameters[-1]
        by_output = 2 * (latent @ w - x[:, :n]) / len(x)
        by_latent = by_output @ w.T
        gradient = np.append(latent.T @ by_output * mask, [np.vdot(by_latent, x), by_latent.sum()])
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        parameters -= 0.01 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-7)
    return by_link(w, n), float(parameters[-2])


@cache
def _fit(dataset: Dataset, seed: int, **options: float | str) -> pd.DataFrame:
    return discover(dataset.data, dataset.max_lag, method="tscausalnn", seed=seed, **options).edges


def ours(dataset: Dataset, seed: int, cut: float = Paper.threshold, **options: float | str) -> pd.DataFrame:
    """The links of `tscausalnn`. The cut plays no part in training, so one fit serves all cuts."""
    edges = _fit(dataset, seed, threshold=LOWEST_CUT, **options)
    return edges[edges.strength > cut]


@cache
def without_seasons(dataset: Dataset) -> Dataset:
    """Less the waves at every frequency that stands out in some variable."""
    values, step = dataset.data.to_numpy(float), np.arange(len(dataset.data))
    angles = 2 * np.pi * np.outer(step, find_frequencies(values.T, step, np.zeros_like(step)))
    waves = np.c_[np.ones(len(step)), np.cos(angles), np.sin(angles)]
    return replace(dataset, data=dataset.data - waves @ np.linalg.lstsq(waves, values, rcond=None)[0])


def _published(dataset: Dataset) -> tuple[int, float]:
    """The number of links, from F1 = 1 - SHD / (found + true), and the F1."""
    shd, f1, _ = published.SCORES[3][dataset.name]["tscausalnn"]
    return round(shd / (1 - f1)) - len(dataset.truth), f1


def _score(links: pd.DataFrame, dataset: Dataset) -> tuple[float, float]:
    metrics = score_edges(links, dataset.truth)
    return metrics.true_positives + metrics.false_positives, metrics.f1


def _pairs(kept: np.ndarray, dataset: Dataset) -> pd.DataFrame:
    return pd.DataFrame(np.array(dataset.data.columns)[np.argwhere(kept)], columns=["cause", "effect"])


def _one_way(sizes: np.ndarray) -> np.ndarray:
    """[cause, effect, lag], with only the larger direction of each same-step pair."""
    present = sizes[:, :, 0]
    return np.dstack([present * (present > present.T), sizes[:, :, 1:]])


def chance_f1(links: np.ndarray, true: int, variables: int) -> np.ndarray:
    """The mean F1 of that many links, drawn at random from all ordered pairs and self links."""
    return 2 * links * true / variables**2 / (links + true)


def _steps(dataset: Dataset, starts: int, seeds: int) -> Iterator[tuple[str, list[tuple[float, float]]]]:
    """Each step's name, and the number of links and the F1 of each of its runs."""
    (epochs, cut), values = EPOCHS_AND_CUT[dataset.name], dataset.data.to_numpy(float)
    ranged, standard = (values - values.min(0)) / np.ptp(values, axis=0), (values - values.mean(0)) / values.std(0)
    theirs, scaled, whole = (
        [train(x, dataset.max_lag, passes, batch, seed) for seed in range(starts)]
        for x, passes, batch in ((ranged, epochs, 16), (standard, epochs, 16), (standard, 300, len(values)))
    )
    print(f"{TITLES[dataset.name]}: the median |c| is {np.median([abs(c) for _, c in theirs]):.2f}")
    yield "Published", [_published(dataset)]
    for name, graphs in {
        "The authors' model": [w > cut for w, _ in theirs],
        "… cut on c·W, not W": [c * w > cut for w, c in theirs],
        "… of either sign": [abs(c * w) > cut for w, c in theirs],
        "… standardised data": [abs(c * w) > cut for w, c in scaled],
        "… cut at 0.1": [abs(c * w) > Paper.threshold for w, c in scaled],
        "… 300 steps on all rows": [abs(c * w) > Paper.threshold for w, c in whole],
        "… same-step links one way": [_one_way(abs(c * w)) > Paper.threshold for w, c in whole],
    }.items():
        yield name, [_score(_pairs(kept.any(axis=2), dataset), dataset) for kept in graphs]
    for name, options in {
        "… our training and penalty on cycles": {"activation": "linear", "channels": 1, "lambda1": 0.0},
        "… sparsity penalty": {"activation": "linear", "channels": 1},
        "… four tanh channels: ours": {},
    }.items():
        yield name, [_score(ours(dataset, seed, **options), dataset) for seed in range(seeds)]
    ranked = [ours(dataset, seed, LOWEST_CUT).sort_values("strength", ascending=False) for seed in range(seeds)]
    strongest = [edges.drop_duplicates(["cause", "effect"]).head(_published(dataset)[0]) for edges in ranked]
    yield "Ours, as many links as published", [_score(edges, dataset) for edges in strongest]
    yield "Complete graph", [_score(_pairs(np.ones((values.shape[1],) * 2), dataset), dataset)]


def steps(real: Sequence[Dataset], starts: int = 100, seeds: int = 3) -> list[dict[str, str]]:
    """From the authors' model to ours, one change a row."""
    rows: dict[str, dict[str, str]] = {}
    for dataset in real:
        title = TITLES[dataset.name]
        for name, runs in _steps(dataset, starts, seeds):
            links, f1 = np.array(runs).T
            if name == "The authors' model":
                print(f"{title}: {(f1 >= _published(dataset)[1]).sum()} of {starts} starts reach the published F1")
            rows.setdefault(name, {"Model": name}).update(
                {
                    f"{title} links": f"{links.mean():.0f}",
                    f"{title} F1": f"{f1.mean():.2f}" + (f" ± {f1.std():.2f}" if len(runs) > 1 else ""),
                    f"{title} chance": f"{chance_f1(links, len(dataset.truth), dataset.data.shape[1]).mean():.2f}",
                }
            )
    return list(rows.values())


def remedies(groups: dict[str, list[tuple[Dataset, int]]]) -> list[dict[str, str]]:
    """The mean F1 of other defaults, on each group of data sets and seeds."""
    changes = {
        "None": ours,
        "`lambda1` 0.06 at any length": lambda dataset, seed: ours(dataset, seed, lambda1=0.06),
        "Seasons removed": lambda dataset, seed: ours(without_seasons(dataset), seed),
        "One linear channel": lambda dataset, seed: ours(dataset, seed, activation="linear", channels=1),
        "`threshold` 0.05": lambda dataset, seed: ours(dataset, seed, 0.05),
        "`threshold` 0.01": lambda dataset, seed: ours(dataset, seed, LOWEST_CUT),
    }
    return [
        {"Change": name}
        | {
            title: f"{np.mean([_score(fit(dataset, seed), dataset)[1] for dataset, seed in runs]):.2f}"
            for title, runs in groups.items()
        }
        for name, fit in changes.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--real-data", type=Path, help="holds the TKE and Arctic files; by default they are downloaded")
    folder = parser.parse_args().real_data
    try:
        real = [datasets.tke(folder), datasets.arctic(folder)]
    except InputError as error:
        sys.exit(f"The page is unchanged.\n{error}")

    groups = {TITLES[dataset.name]: [(dataset, seed) for seed in range(3)] for dataset in real}
    groups["Simulated"] = [(datasets.simulated(name), 0) for name in datasets.SIMULATED]
    groups["Short"] = [
        (datasets.random_process(6, rows, seasons=seed >= 4, seed=seed), 0)
        for seed, rows in enumerate([200, 200, 500, 500, 500, 500])
    ]
    for name, rows in {"steps": steps(real), "remedies": remedies(groups)}.items():
        print(f"\n{markdown(rows)}")
        rewrite(DOCS / "paper.md", name, markdown(rows))


if __name__ == "__main__":
    main()
