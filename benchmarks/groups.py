"""How often `differences` finds a difference that is not there, or one that is, and how well `population` estimates."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tscausalnn import differences, population

# Seeds from here on were not used in designing the tests.
FIRST_SEED = 10_000
NAMES = list("abcde")
MEMORY, BURN_IN = 0.4, 50


@dataclass(frozen=True)
class Side:
    """Five variables that each remember their last value, with a -> b -> c and d -> e at lag 1.

    `slope` is that of a -> b, which acts at `lag` through `curve`. Each member draws every slope with the standard
    deviation `spread` (half of it for the self links), and a level for each variable. `noise`, `level` and `unit` are
    for a alone; `weather` is the share of each variable's noise that all members have in common.
    """

    members: int = 20
    rows: int = 120
    slope: float = 0.3
    spread: float = 0.15
    lag: int = 1
    curve: Callable[[np.ndarray], np.ndarray] = np.positive
    memory: float = MEMORY
    noise: float = 1.0
    level: float = 0.0
    unit: float = 1.0
    levels: float = 1.0
    weather: float = 0.0
    together: float = 0.0
    season: float = 0.0
    missing: float = 0.0
    tails: float = np.inf


def simulate(side: Side, rng: np.random.Generator, people: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Values [member, row, variable], and each member's slope of a -> b. `people` draws what is the members' own."""
    slopes = people.normal([side.slope, 0.3, -0.3], side.spread, (side.members, 3)).T
    memory = people.normal(side.memory, side.spread / 2, (side.members, 5)).clip(-0.9, max(side.memory, 0.9))
    shape = (side.members, BURN_IN + side.rows, 5)
    x = rng.normal(size=shape) if side.tails == np.inf else rng.standard_t(side.tails, shape)
    x = np.sqrt(1 - side.weather) * x + np.sqrt(side.weather) * rng.normal(size=shape[1:])
    x = np.sqrt(1 - side.together) * x + np.sqrt(side.together) * rng.normal(size=(*shape[:2], 1))
    x[..., 0] *= side.noise
    x += side.season * np.sin(2 * np.pi * np.arange(shape[1]) / 12)[:, None]
    for t in range(side.lag or 1, shape[1]):
        x[:, t] += memory * x[:, t - 1]
        x[:, t, 1] += slopes[0] * side.curve(x[:, t - side.lag, 0])
        x[:, t, [2, 4]] += slopes[1:].T * x[:, t - 1, [1, 3]]
    x = x[:, BURN_IN:] + people.normal(0, side.levels, (side.members, 1, 5))
    x[..., 0] = side.unit * x[..., 0] + side.level
    return np.where(rng.random(x.shape) < side.missing, np.nan, x), slopes[0]


def study(sides: list[Side], seed: int, in_turn: bool = False) -> pd.DataFrame:
    """A table with the columns side and id. `in_turn` makes the sides periods in the lives of the same members."""
    rng, tables = np.random.default_rng(seed), []
    for number, side in enumerate(sides):
        values = simulate(side, rng, np.random.default_rng([seed, 1]) if in_turn else rng)[0]
        ids = np.arange(side.members).repeat(side.rows) + (0 if in_turn else 1000 * number)
        tables.append(pd.DataFrame(values.reshape(-1, 5), columns=NAMES).assign(side=f"s{number}", id=ids))
    return pd.concat(tables).sort_values("id", kind="stable", ignore_index=True)


def two(other: dict | None = None, **both) -> list[Side]:
    return [Side(**both), Side(**{**both, **(other or {})})]


def saturating(x: np.ndarray) -> np.ndarray:
    return 3 * np.tanh(x)


def bowl(x: np.ndarray) -> np.ndarray:
    return 2 * np.abs(x)


ALONE = {"members": 1, "rows": 500, "spread": 0}
# The sides, and whether they are periods.
ALIKE = {
    "20 people a side, 120 rows each": (two(), False),
    "Slopes that spread by 0.3": (two(spread=0.3), False),
    "Slopes that spread on one side only": (two({"spread": 0.25}, spread=0), False),
    "5 people against 40, who spread less": (two({"members": 40, "spread": 0.1}, members=5, spread=0.2), False),
    "3 people a side": (two(members=3, rows=300), False),
    "2 people a side": (two(members=2, rows=300), False),
    "Four sides of 8": (2 * two(members=8), False),
    "Another level and variance": (two({"level": 5, "noise": 2.5}), False),
    "Levels that spread less on one side": (two({"levels": 0.2}), False),
    "Other units": (two({"unit": 10}, slope=0.8), False),
    "A curve whose cause spreads more": (two({"noise": 2.5}, curve=saturating, spread=0.05), False),
    "A same-step link whose cause spreads more": (two({"noise": 2}, lag=0, slope=0.5), False),
    "Shared shocks, and another variance": (two({"noise": 2}, together=0.4), False),
    "Runs of 10 rows against runs of 60": (two({"rows": 60, "members": 50}, members=150, rows=10), False),
    "Heavy tails, and 10% missing": (two(tails=3, missing=0.1), False),
    "Before and after, 20 people": (two(rows=60), True),
    "Before and after, 20 stations that share their weather": (two(weather=0.6, spread=0.05), True),
    "Before and after, one series of 1,000 rows": (two(**ALONE), True),
    "The same, with another level and variance": (two({"level": 5, "noise": 2.5}, **ALONE), True),
    "The same, with a curve whose cause spreads more": (two({"noise": 2.5}, curve=saturating, **ALONE), True),
    "The same, with a season that starts": (two({"season": 1.5}, **ALONE), True),
    "The same, with a memory of 0.97": (two(memory=0.97, **ALONE), True),
}
UNLIKE = {
    "0.3 against 0.6; 20 people a side, 120 rows each": (two({"slope": 0.6}), False),
    "0 against 0.3": (two({"slope": 0.3}, slope=0), False),
    "-0.15 against 0.15": (two({"slope": 0.15}, slope=-0.15), False),
    "-0.15 against 0.15, at lag 3": (two({"slope": 0.15}, slope=-0.15, lag=3), False),
    "0.3 against 0.6, at lag 0": (two({"slope": 0.6}, lag=0), False),
    "0.3 against 0.6, with shared shocks": (two({"slope": 0.6}, together=0.4), False),
    "0.3 against 0.6, spreading by 0.2": (two({"slope": 0.6}, spread=0.2), False),
    "0.3 against 0.6, spreading by 0.3": (two({"slope": 0.6}, spread=0.3), False),
    "A bowl on one side only": (two({"slope": 0.3}, slope=0, curve=bowl, spread=0.05), False),
    "0.3 against 0.6 on one of four sides of 10": ([*two(members=10), *two({"slope": 0.6}, members=10)], False),
    "0.3 against 0.6; 2 stations a side that agree, 500 rows each": (
        two({"slope": 0.6}, **ALONE | {"members": 2}),
        False,
    ),
    "0.3, then 0.6; 20 people, 60 rows a period": (two({"slope": 0.6}, rows=60), True),
    "0.3, then 0.6; one series of 1,000 rows": (two({"slope": 0.6}, **ALONE), True),
}


def found(sides: list[Side], in_turn: bool, seed: int) -> set[tuple[str, str, int]]:
    """The links that differ, at default settings. A same-step pair is in the order of its names."""
    table = study(sides, seed, in_turn)
    keywords = {"at": sides[0].rows, "columns": NAMES} if in_turn else {"by": "side"}
    edges = differences(table, series="id", **keywords).edges
    return {(*((a, b) if lag else sorted((a, b))), lag) for a, b, lag in edges.iloc[:, :3].to_numpy()}


def _runs(row: int) -> range:
    """The first row of each table is the usual study, and is measured more closely."""
    return range(10 if row else 100)


def false_differences():
    for index, (name, setting) in enumerate(ALIKE.items()):
        claims = [bool(found(*setting, FIRST_SEED + 1000 * index + run)) for run in _runs(index)]
        yield {"Sides whose links are alike": name, "Runs": len(claims), "With a difference": sum(claims)}


def true_differences():
    for index, (name, (sides, in_turn)) in enumerate(UNLIKE.items()):
        link = ("a", "b", sides[0].lag)
        results = [found(sides, in_turn, FIRST_SEED + 1000 * (100 + index) + run) for run in _runs(index)]
        false = np.mean([len(own - {link}) / max(len(own), 1) for own in results])
        yield {
            "The coefficient of a -> b": name,
            "Runs": len(results),
            "Found": f"{np.mean([link in own for own in results]):.0%}",
            "False share of the differences": f"{false:.0%}",
        }


def population_estimates(runs: int = 15):
    usual, truth = Side(members=40), {("a", "b"), ("b", "c"), ("d", "e")}
    settings = {
        "40 people, 120 rows each": usual,
        "100 people, 30 rows each": replace(usual, members=100, rows=30),
        "300 people, 8 rows each": replace(usual, members=300, rows=8),
        "8 stations, 500 rows each": replace(usual, members=8, rows=500),
    }
    for index, (name, side) in enumerate(settings.items()):
        figures = []
        for run in range(runs):
            rng = np.random.default_rng(FIRST_SEED + 1000 * (200 + index) + run)
            values, slopes = simulate(side, rng, rng)
            result = population([pd.DataFrame(own, columns=NAMES) for own in values], 1)
            edges = result.edges.set_index(["cause", "effect"]).query("lag == 1")
            link, selves = edges.reindex([("a", "b")]).iloc[0], edges.reindex([(own, own) for own in NAMES])
            between = result.edges.query("cause != effect")
            own = result.members.query("cause == 'a' and effect == 'b' and lag == 1").coefficient.to_numpy()
            alone = [
                np.linalg.lstsq(np.c_[x[:-1, :2], np.ones(len(x) - 1)], x[1:, 1], rcond=None)[0][0] for x in values
            ]
            figures.append(
                {
                    "Mean (0.3)": link["mean"],
                    "Covered": float(link.low <= side.slope <= link.high),
                    "Spread (0.15)": link.spread,
                    "Self links' mean (0.4)": selves["mean"].mean(),
                    "Error of a member's own": np.sqrt(np.mean((own - slopes) ** 2)) if len(own) else np.nan,
                    "The same, fitted alone": np.sqrt(np.mean((alone - slopes) ** 2)),
                    "False links a run": sum(
                        not (lag and (a, b) in truth) for a, b, lag in between.iloc[:, :3].to_numpy()
                    ),
                }
            )
        yield {"Population": name} | {key: f"{value:.2f}" for key, value in pd.DataFrame(figures).mean().items()}
