"""Whether forecasts and effects are right, and their intervals hold. The tables are those of docs/effects.md."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.calibration import FIRST_SEED, PROCESSES, processes
from tscausalnn import discover

STEPS = 8


def _remembering(noise, memory):
    return lfilter([1], [1, -memory], noise)


def _pair(rng, rows, memory=0.6):
    """[variable, row]: the first drives the second at lag 1."""
    first, second = rng.standard_normal((2, rows))
    first = _remembering(first, memory)
    return np.array([first, _remembering(second + 0.6 * np.roll(first, 1), 0.4)])


def _season(rng, rows):
    return rng.uniform(1, 4, (2, 1)) * np.sin(2 * np.pi * np.arange(rows) / 12 + rng.uniform(0, 7, (2, 1)))


def _line(rng, rows):
    return rng.uniform(0.02, 0.2, (2, 1)) * rng.choice([-1, 1], (2, 1)) * np.arange(rows)


def cointegrated_pair(rng, rows):
    """y closes 15% of its distance from the random walk x at each step."""
    x = rng.standard_normal(rows).cumsum()
    return np.array([x, _remembering(rng.standard_normal(rows) + 0.15 * np.append(0, x[:-1]), 0.85)])


SERIES = {
    "Straight trends": lambda rng, rows: _pair(rng, rows) + _line(rng, rows),
    "Trends that bend": lambda rng, rows: _pair(rng, rows) + _line(rng, rows) * np.arange(rows) / rows,
    "1% growth about a path": lambda rng, rows: 100 * np.exp(0.01 * np.arange(rows) + 0.02 * _pair(rng, rows)),
    "1% growth with steady noise": lambda rng, rows: 100 * np.exp(0.01 * np.arange(rows)) + 2 * _pair(rng, rows),
    "1% growth that wanders": lambda rng, rows: 100 * np.exp((0.01 + 0.01 * _pair(rng, rows, 0.2)).cumsum(axis=1)),
    "Drifting walks": lambda rng, rows: rng.standard_normal((2, rows)).cumsum(axis=1) + 3 * _line(rng, rows),
    "Cointegrated walks": cointegrated_pair,
    "A wandering level": lambda rng, rows: _pair(rng, rows) + 0.3 * rng.standard_normal((2, rows)).cumsum(axis=1),
    "Seasons": lambda rng, rows: _pair(rng, rows) + _season(rng, rows),
    "Seasons on trends": lambda rng, rows: _pair(rng, rows) + _season(rng, rows) + _line(rng, rows),
    "Seasons, fitted on winters": lambda rng, rows: _pair(rng, rows) + _season(rng, rows),
}


def trial(name: str, seed: int) -> pd.DataFrame:
    """The forecast of a monthly table of 120 to 400 rows, beside what came and the last value."""
    rng = np.random.default_rng([FIRST_SEED, list(SERIES).index(name), seed])
    rows = int(rng.integers(120, 400)) + STEPS
    data = pd.DataFrame(SERIES[name](rng, rows).T, pd.date_range("1980", periods=rows, freq="MS"), ["x", "y"])
    past = data[:-STEPS]
    mask = past.index.month.isin([11, 12, 1, 2]) if "winters" in name else None
    table = discover(past, 3, mask=mask).forecast(STEPS)
    return table.assign(came=data[-STEPS:].to_numpy().T.ravel(), last=past.iloc[-1].repeat(STEPS).to_numpy())


def _covered(table: pd.DataFrame, truth) -> pd.Series:
    return (table.low <= truth) & (truth <= table.high)


def forecast_coverage(count: int = 100):
    for name in SERIES:
        tables = [trial(name, seed) for seed in range(count)]
        every = pd.concat(tables)
        covered, errors = _covered(every, every.came), every[["forecast", "last"]].sub(every.came, axis=0).abs().mean()
        yield {
            "Series": name,
            "Covered": f"{covered.mean():.0%}",
            f"At step {STEPS}": f"{covered[every.step == STEPS].mean():.0%}",
            "Error, against the last value's": f"{errors.forecast / errors['last']:.2f}",
        }
    covered = []
    for process in (process for name in PROCESSES for process in processes(name)[: count // 20]):
        table = discover(process.data[:-STEPS], 3).forecast(STEPS)
        came = process.data[-STEPS:].to_numpy().T.ravel()
        covered.append(table.assign(covered=_covered(table, came))[~np.isnan(came)])
    every = pd.concat(covered)
    yield {
        "Series": f"Random processes of {len(PROCESSES)} kinds",
        "Covered": f"{every.covered.mean():.0%}",
        f"At step {STEPS}": f"{every.covered[every.step == STEPS].mean():.0%}",
    }


def macrodata():
    """Backtests on statsmodels' quarterly figures for the United States, with amounts as logarithms."""
    from statsmodels.datasets import macrodata

    data = macrodata.load_pandas().data.drop(columns=["year", "quarter"])
    amounts = data.columns.difference(["tbilrate", "unemp", "infl", "realint"])
    data[amounts] = np.log(data[amounts])
    sets = {
        "GDP, consumption, investment": ["realgdp", "realcons", "realinv"],
        "Those, prices, money, interest, unemployment": [
            "realgdp",
            "realcons",
            "realinv",
            "cpi",
            "m1",
            "tbilrate",
            "unemp",
        ],
        "All twelve": list(data),
    }
    for name, columns in sets.items():
        table = discover(data[columns], 4).backtest(STEPS)
        ratios, gdp = table.rmse / table.rmse_var, table.query(f"variable == 'realgdp' and step == {STEPS}").iloc[0]
        yield {
            "Variables": name,
            "Error, against a VAR(4)'s": f"{ratios.mean():.2f}",
            "At step 1": f"{ratios[table.step == 1].mean():.2f}",
            f"GDP at step {STEPS}": f"{gdp.rmse:.1%}",
            "The VAR's": f"{gdp.rmse_var:.1%}",
            "Covered": f"{table.coverage.mean():.0%}",
        }


def _chain(rng, rows):
    a, b, c = rng.standard_normal((3, rows))
    a = _remembering(a, 0.5)
    b = _remembering(b + 0.8 * np.roll(a, 2), 0.3)
    return np.array([a, _remembering(c - 0.6 * b, 0.4), b])


def _faint(rng, rows):
    x, y = rng.standard_normal((2, rows))
    return np.array([x, _remembering(y + 0.15 * np.roll(x, 1), 0.5)])


def _no_arrow(rng, rows):
    x, y = rng.standard_normal((2, rows))
    return np.array([x, y + 0.8 * x])


# The table, its rows, the step, and the true effect there of the first column on the second.
EFFECTS = {
    "A chain": (_chain, 1000, 3, -0.576),
    "Cointegrated walks": (cointegrated_pair, 300, 20, 1 - 0.85**20),
    "Cointegrated walks, backwards": (lambda rng, rows: cointegrated_pair(rng, rows)[::-1], 300, 20, 0.0),
    "Two trends and a link": (lambda rng, rows: _pair(rng, rows) + _line(rng, rows), 300, 2, 0.6),
    "A link that is often missed": (_faint, 300, 1, 0.15),
    "A link with no arrow": (_no_arrow, 300, 0, 0.8),
}


def effect_coverage(count: int = 100):
    for index, (name, (make, rows, step, truth)) in enumerate(EFFECTS.items()):
        tables = (make(np.random.default_rng([FIRST_SEED, index, seed]), rows).T for seed in range(count))
        graphs = (discover(values, 2) for values in tables)
        found = pd.concat(graph.effect(*graph.names[:2], steps=step)[-1:] for graph in graphs)
        yield {
            "System": name,
            "Rows": f"{rows:,}",
            "Step": step,
            "True effect": f"{truth:.2f}",
            "Median estimate": f"{found.effect.median():.2f}",
            "Median interval": f"{found.low.median():.2f} to {found.high.median():.2f}",
            "Covered": f"{_covered(found, truth).mean():.0%}",
        }
