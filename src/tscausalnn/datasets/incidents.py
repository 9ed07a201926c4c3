"""Simulated metrics of a system of services, with a fault whose source is known."""

__lazy_modules__ = ["scipy.signal"]

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tscausalnn.datasets.dataset import truth_table
from tscausalnn.utils.errors import InputError, Range, whole_number

FAULTS = ("shift", "ramp", "noise", "stuck", "switch", "none")

_TIERS, _MAX_LAG, _WARM_UP, _DAY = 5, 2, 100, 288


@dataclass(frozen=True, eq=False)
class SimulatedIncident:
    """A table with a fault in it.

    Attributes:
        data: One row every five minutes, on an index of times.
        start: The time of the fault's first row.
        source: The variable whose mechanism broke; None where nothing did.
        target: A variable that the source drives, as far downstream as any.
        truth: The links between variables, with the columns cause, effect and lag.
    """

    data: pd.DataFrame
    start: pd.Timestamp
    source: str | None
    target: str
    truth: pd.DataFrame


def incident(
    variables: int = 20,
    rows: int = 1000,
    incident_rows: int = 30,
    seed: int = 0,
    *,
    fault: str = "shift",
    size: float = 6.0,
    traffic: float = 0.0,
    bystander: bool = False,
    missing: float = 0.0,
) -> SimulatedIncident:
    """Tiers of metrics, each driven by the tiers above and most by a daily cycle of traffic, with heavy-tailed noise.

    Those further down are slower, as queues are, and some links steepen under load. So a lasting fault mostly grows on
    its way, also in standard deviations.

    Args:
        rows: In all; the last `incident_rows` hold the fault.
        fault: What happens to the source. A "shift" adds `size` of its standard deviations, a "ramp" reaches twice that
            at the end, and "noise" has that spread. It may be "stuck" at its last value, or be a "switch" that was
            constant until then. With "none" the data are quiet.
        traffic: How many standard deviations more traffic there is, from a little before the fault.
        bystander: Whether a metric that drives nothing jumps too, twice as far and at the same time.
        missing: The share of values that are lost.
    """
    variables, rows = whole_number(variables, "variables", _TIERS + 2, 2000), whole_number(rows, "rows", 20, 100_000)
    start = _WARM_UP + rows - whole_number(incident_rows, "incident_rows", 1, rows - 10)
    Range(f"one of {', '.join(FAULTS)}", words=FAULTS).check("fault", fault)
    if not 0 <= missing < 1:
        raise InputError(f"missing is a share from 0 to under 1, not {missing!r}.")
    rng, length = np.random.default_rng(seed), _WARM_UP + rows
    # The first variable is the traffic, and the last stands apart.
    tier = np.r_[0, 1 + np.arange(variables - 2) * _TIERS // (variables - 2), _TIERS + 1]
    weights = _links(tier, rng)
    memory, bend = rng.uniform(0, 0.25, variables) + 0.14 * (tier - 1).clip(0, 4), rng.choice([0, 0, 0.3], variables)
    pushes = rng.standard_t(5, (length, variables)) * np.sqrt(0.6)
    pushes[:, 0] = 0.5 * pushes[:, 0] + 1.2 * np.sin(2 * np.pi * (np.arange(length) / _DAY + rng.random()))
    source = int(rng.choice(np.flatnonzero((tier > 0) & (tier <= 2) & weights.any(axis=(0, 2)))))
    held = np.full(length, np.nan)
    if fault == "switch":
        held[:] = size * (np.arange(length) >= start)
    quiet = _run(weights, memory, bend, pushes, tier, source, np.where(np.isnan(held), np.nan, 0))

    unit, late = quiet[_WARM_UP:start].std(axis=0) * (1 - memory), length - start
    shapes = {"shift": np.ones(late), "ramp": np.linspace(0, 2, late + 1)[1:], "noise": rng.normal(size=late)}
    way = rng.choice([1, 1, -1])
    pushes[start:, source] += way * size * unit[source] * shapes.get(fault, 0)
    pushes[start - rows // 20 :, 0] += traffic * unit[0]
    pushes[start:, -1] += bystander * 2 * size * unit[-1]
    if fault == "stuck":
        held[start:] = quiet[start - 1, source]
    values = _run(weights, memory, bend, pushes, tier, source, held)[_WARM_UP:]
    values = (values + rng.uniform(10, 30, variables)) * 10 ** rng.uniform(-1, 2, variables)
    values[rng.random(values.shape) < missing] = np.nan

    names = ["traffic", *(f"m{number}" for number in 1 + rng.permutation(variables - 1))]
    times = pd.date_range("2025-03-03", periods=rows, freq="5min", name="time")
    data = pd.DataFrame(values, times, names)[["traffic", *(f"m{number}" for number in range(1, variables))]]
    reached = np.eye(variables)[source]
    for _ in range(_TIERS):
        reached = reached + reached @ weights.sum(axis=0)
    target = max(np.flatnonzero(reached), key=lambda variable: (tier[variable], reached[variable]))
    truth = truth_table((names[cause], names[effect], lag) for lag, cause, effect in np.argwhere(weights).tolist())
    return SimulatedIncident(
        data, times[start - _WARM_UP], None if fault == "none" else names[source], names[target], truth
    )


def _links(tier: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[lag, cause, effect]. Each metric has a cause in the tier above, and half have another further up."""
    weights = np.zeros((_MAX_LAG + 1, len(tier), len(tier)))
    for effect in range(1, len(tier) - 1):
        causes = {rng.choice(np.flatnonzero(tier == tier[effect] - 1))}
        if rng.random() < 0.5:
            causes.add(rng.choice(np.flatnonzero(tier < tier[effect])))
        for cause in sorted(causes):
            weights[rng.integers(_MAX_LAG + 1), cause, effect] = rng.uniform(0.4, 0.9) / np.sqrt(len(causes))
    return weights


def _run(
    weights: np.ndarray,
    memory: np.ndarray,
    bend: np.ndarray,
    pushes: np.ndarray,
    tier: np.ndarray,
    source: int,
    held: np.ndarray,
) -> np.ndarray:
    """[row, variable], a tier at a time. The source takes the values that `held` has."""
    values, loads = np.zeros((2, *pushes.shape))
    for own in (np.flatnonzero(tier == level) for level in np.unique(tier)):
        drive = sum(np.roll(loads @ by_lag[:, own], lag, axis=0) for lag, by_lag in enumerate(weights))
        for variable, column in zip(own, (drive + pushes[:, own]).T, strict=True):
            values[:, variable] = lfilter([1], [1, -memory[variable]], column)
        values[:, source] = np.where(np.isnan(held), values[:, source], held)
        loads[:, own] = values[:, own] + bend[own] * np.logaddexp(0, values[:, own] - 2)
    return values
