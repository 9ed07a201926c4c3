"""Simulated worlds, seen through imperfect instruments. The default method's probabilities are learned from them."""

from collections.abc import Callable
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from tscausalnn.datasets.dataset import Dataset, truth_table
from tscausalnn.datasets.worlds import continuous, engineered, stepwise
from tscausalnn.datasets.worlds.draws import Dice, Size
from tscausalnn.datasets.worlds.instruments import measure
from tscausalnn.datasets.worlds.system import System
from tscausalnn.utils.errors import InputError, whole_number
from tscausalnn.utils.text import suggest

_FEW = (2, 2, 2, 3, 3, 4, 4, 5, 6, 8)
_SOME = (2, 3, 3, 4, 4, 5, 5, 5, 6, 6, 6, 8, 8, 8, 10, 10, 10, 10, 12, 12, 16, 20, 28)
_MANY = (5, 6, 8, 10, 10, 10, 12, 16, 20, 20, 28, 28, 50)
_MOST_VARIABLES, _MOST_CELLS = 500, 2_000_000
_MOST_DRAWS = 200


class _Kind(NamedTuple):
    build: Callable[[Dice, Size], System]
    variables: tuple[int, ...] = _SOME
    rows: tuple[int, int] = (120, 3000)
    lags: tuple[int, ...] = (1, 2, 2, 3, 3, 5, 5, 10)


_KINDS = {
    kind.build.__name__: kind
    for kind in (
        _Kind(stepwise.structural, (*_SOME * 3, 2, 2, 50), (60, 5000)),
        _Kind(stepwise.textbook, _SOME[5:-2], (200, 2000), (1, 2, 3, 3, 5)),
        _Kind(stepwise.feedback, _FEW, (400, 5000), (1, 2, 3)),
        _Kind(stepwise.spread, lags=(2, 3, 3, 5, 5, 10)),
        _Kind(stepwise.sharp, (3, 4, 4, 5, 6), (1000, 25_000), (1, 2, 3, 5)),
        _Kind(stepwise.instant, _FEW, (200, 4000), (1, 2, 3)),
        _Kind(stepwise.prices, _FEW, (250, 3000), (1, 2, 3, 5)),
        _Kind(stepwise.faint, _FEW[:-1], (4000, 60_000), (1, 2, 3, 5)),
        _Kind(stepwise.unrelated, (*_SOME, 2, 2, 50), (40, 3000)),
        _Kind(stepwise.markets, (2, 3, 4, *_MANY[:-1]), (250, 5000), (1, 2, 3, 5)),
        _Kind(stepwise.business, _SOME[:-4], (100, 2000)),
        _Kind(stepwise.diary, _SOME[:-3], (200, 6000), (1, 1, 2, 3)),
        _Kind(stepwise.events, _SOME[:-4], (300, 4000)),
        _Kind(stepwise.passing, _FEW, (150, 4000)),
        _Kind(stepwise.neighbours, _FEW, (150, 4000)),
        _Kind(stepwise.population, _SOME[:-1], (80, 1500), (1, 2, 3, 5)),
        _Kind(continuous.leaky),
        _Kind(continuous.climate, _SOME[:-2], (150, 4000)),
        _Kind(continuous.flow, _SOME[1:-1], (200, 3000), (1, 2, 3, 5)),
        _Kind(continuous.reactions, _SOME[1:-2], (100, 2000), (1, 2, 3, 5)),
        _Kind(continuous.genes, (*_MANY * 2, 100), (70, 700), (1, 2, 2, 3)),
        _Kind(continuous.haemodynamic, (*_SOME[1:-1] * 2, 28, 50), (150, 6000), (1, 2, 3, 5)),
        _Kind(engineered.plant, _FEW, (150, 5000), (2, 3, 5, 10, 10)),
        _Kind(engineered.control, _SOME[:-2], (300, 4000)),
        _Kind(engineered.logic, _SOME[:-1], (400, 6000)),
        _Kind(engineered.servers, _SOME[1:-1], (250, 3000)),
        _Kind(engineered.rivers, rows=(250, 4000), lags=(1, 2, 3, 5)),
    )
}
WORLDS = tuple(_KINDS)
"""The kinds that `world` makes."""


def world(kind: str, seed: int = 0, *, variables: int | None = None, rows: int | None = None) -> Dataset:
    """Simulate a world of one of the kinds in `WORLDS`, and measure it as real instruments might.

    The seed draws the graph, the pace of sampling and the faults: sensor noise, averaging, sluggish or distorting
    sensors, drift, seasons, spikes, rounding, gaps and unmeasured variables. A world of several runs has the column
    `series`. A path through unmeasured variables counts as a link, and a link has a lag only in a world that moves
    one row at a time.

    Args:
        variables, rows: The default is a size that is usual for the kind. Runs are equally long, so there may be
            slightly fewer rows.
    """
    if kind not in _KINDS:
        raise InputError(f"There is no world {kind!r}. {suggest(kind, WORLDS, limit=len(WORLDS))}")
    about, dice = _KINDS[kind], Dice([crc32(kind.encode()), whole_number(seed, "seed", 0, 2**63 - 1)])
    variables = whole_number(
        dice.pick(*about.variables) if variables is None else variables, "variables", 2, _MOST_VARIABLES
    )
    is_long = variables <= 5 and dice.chance(0.03) and about.rows[1] < 10_000
    rows = whole_number(
        round(dice.scale(*about.rows) * (8 if is_long else 1)) if rows is None else rows,
        "rows",
        30,
        _MOST_CELLS // variables,
    )
    max_lag = min(dice.pick(*about.lags), max(rows // 20, 1))
    for _ in range(_MOST_DRAWS):
        unmeasured = dice.whole(1, 1 + variables // 8) * dice.chance(0.12)
        system = about.build(
            dice, Size(variables + unmeasured, rows, dice.pick(1, dice.whole(1, max_lag), max_lag, max_lag))
        )
        kept = dice.rng.permutation(max(variables + unmeasured, min(len(system.read), 3)))[:variables]
        if _is_lively(values := system.run()[kept]):
            break
    else:
        raise InputError(f"No {kind} world of this size stayed in motion. Try fewer variables or more rows.")
    readings = measure(dice, system, values).reshape(variables, -1).T
    names = [f"x{i + 1}" for i in range(variables)]
    data = pd.DataFrame(
        (readings + dice.rng.normal(0, 3, variables)) * 10 ** dice.rng.uniform(-2, 2, variables), columns=names
    )
    if system.runs > 1:
        data["series"] = np.repeat(np.arange(system.runs), system.rows)
    links, shared = system.graph(kept)
    truth = truth_table((names[cause], names[effect], lag) for cause, effect, lag in links)
    truth = truth.sort_values(list(truth), ignore_index=True)
    max_lag = min(max_lag, max(system.rows // 3, 1, *truth.lag.dropna()))
    return Dataset(data, truth, max_lag, f"{kind} {seed}", tuple((names[a], names[b]) for a, b in sorted(shared)))


def _is_lively(values: np.ndarray) -> bool:
    """Whether no variable has blown up or hardly moves, and most are still in motion late in their runs."""
    late = values[:, :, values.shape[2] // 3 :]
    moves = np.abs(np.diff(late, axis=2)).sum(axis=(1, 2))
    reach = np.ptp(values, axis=(1, 2))
    return bool(np.abs(values).max() < 1e5 and reach.min() > 0.05 and np.mean(moves > 2 * reach) > 0.55)
