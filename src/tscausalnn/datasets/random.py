"""Random processes with a known graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tscausalnn.datasets.dataset import Dataset
from tscausalnn.utils.errors import InputError

Curve = Callable[[np.ndarray], np.ndarray]

_BURN_IN = 100
# Each has about unit variance on a standard normal input, and grows no faster than a line, so feedback stays stable.
_CURVES: tuple[Curve, ...] = (
    lambda x: x,
    lambda x: 1.3 * np.tanh(2 * x),
    lambda x: 1.6 * (np.abs(x) - 0.8),
    lambda x: 1.4 * np.sin(1.7 * x),
    lambda x: 3.0 * (np.exp(-x * x) - 0.55),
    lambda x: 1.7 * (np.maximum(x, 0) - 0.4),
    lambda x: np.sign(x - 0.4) + 0.3,
)
_NOISES: dict[str, Callable[[np.random.Generator, tuple[int, int]], np.ndarray]] = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape) - 1,
    "heavy": lambda rng, shape: 0.7 * rng.standard_t(2.5, shape),
}
_SENSORS: tuple[Curve, ...] = (
    lambda z: z,
    lambda z: np.exp(0.8 * z),
    lambda z: np.tanh(0.6 * z),
    lambda z: np.round(2 * z),
)


@dataclass(frozen=True)
class _Link:
    cause: int
    effect: int
    lag: int
    weight: np.ndarray  # [row]
    curve: Curve
    partner: tuple[int, int] | None  # (variable, lag) of a second input that multiplies the first


def random_process(
    variables: int = 10,
    rows: int = 1000,
    max_lag: int = 3,
    *,
    density: float = 1.5,
    same_step: float = 0.3,
    nonlinear: float = 0.5,
    interactions: float = 0.0,
    drifting: float = 0.0,
    noise: str = "normal",
    changing_variance: bool = False,
    seasons: bool = False,
    walks: float = 0.0,
    hidden: int = 0,
    hidden_memory: float = 0.0,
    discrete: float = 0.0,
    distorted: bool = False,
    missing: float = 0.0,
    seed: int = 0,
) -> Dataset:
    """Simulate a random structural process, in arbitrary units. Every variable also depends on its last value.

    Args:
        density: Links between variables, per variable.
        same_step, nonlinear, interactions, drifting: The shares of links that act at lag 0, are curved, are a
            product of two causes, and fade, start or flip over time.
        noise: "normal", "uniform", "skewed" or "heavy".
        changing_variance: Each variable's noise swells and shrinks over time.
        seasons: Add a trend and a cycle that all variables share.
        walks: The share of variables that are random walks with no causes.
        hidden, hidden_memory: The number of unobserved drivers of most variables, and their lag-1 autocorrelation.
        discrete: The share of variables that are counts or 0/1.
        distorted: Read the variables through exponential, saturating and rounding sensors.
        missing: The share of values that are lost at random.
    """
    if noise not in _NOISES:
        raise InputError(f"Unknown noise {noise!r}; use one of {', '.join(_NOISES)}.")
    if variables < 2 or rows < 1 or max_lag < 1:
        raise InputError("A random process needs at least 2 variables, 1 row and a max_lag of 1.")
    rng = np.random.default_rng(seed)
    length = rows + _BURN_IN
    phase = np.clip((np.arange(length) - _BURN_IN) / rows, 0, 1)
    is_walk = np.arange(variables) < round(walks * variables)
    memory = np.where(is_walk, 1.0, rng.uniform(0.15, 0.7, variables))

    links: list[_Link] = []
    taken: set[tuple[int, int]] = set()

    def draw_cause(effect: int) -> tuple[int, int] | None:
        # Lag-0 links run from a lower index to a higher one, which keeps them acyclic.
        lag = 0 if effect and rng.random() < same_step else int(rng.integers(1, max_lag + 1))
        free = [i for i in range(variables if lag else effect) if i != effect and (i, effect) not in taken]
        if not free:
            return None
        cause = int(rng.choice(free))
        taken.add((cause, effect))
        return cause, lag

    for _ in range(0 if is_walk.all() else round(density * variables)):
        effect = int(rng.choice(np.flatnonzero(~is_walk)))
        if len(taken) < density * variables and (first := draw_cause(effect)):
            partner = draw_cause(effect) if rng.random() < interactions else None
            curve = _CURVES[rng.integers(1, len(_CURVES)) if rng.random() < nonlinear and not partner else 0]
            course = _draw_course(rng, phase) if rng.random() < drifting else np.ones(length)
            weight = rng.choice([-1, 1]) * rng.uniform(0.25, 0.7) * course
            links.append(_Link(first[0], effect, first[1], weight, curve, partner))

    drive = _NOISES[noise](rng, (length, variables))
    if changing_variance:
        drive *= np.exp(0.8 * np.sin(np.outer(phase, rng.uniform(2, 12, variables)) + rng.uniform(0, 7, variables)))
    if seasons:
        angle = 2 * np.pi * np.arange(length)[:, None] / rng.uniform(7, 60) + rng.uniform(0, 7, variables)
        drive += ~is_walk * rng.uniform(0.3, 1.5, variables) * (np.sin(angle) + 0.3 * np.sin(2 * angle))
        drive += ~is_walk * np.outer(phase ** rng.uniform(1, 2) - 0.5, rng.normal(0, 1.5, variables))
    for _ in range(hidden):
        driver = rng.standard_normal(length) * np.sqrt(1 - hidden_memory**2)
        for t in range(1, length):
            driver[t] += hidden_memory * driver[t - 1]
        loading = rng.uniform(0.5, 1.3, variables) * rng.choice([-1, 0, 1], variables, p=[0.3, 0.15, 0.55])
        drive += np.outer(driver, loading)
    levels = np.where(~is_walk & (rng.random(variables) < discrete), rng.choice([2, 50], variables), 0)

    values = _run(drive, memory, links, levels, max_lag)[_BURN_IN:]
    if distorted:
        standard = (values - values.mean(axis=0)) / values.std(axis=0)
        values = np.column_stack([_SENSORS[rng.integers(len(_SENSORS))](column) for column in standard.T])
    values = np.where(levels > 0, values, (values + rng.normal(0, 3, variables)) * 10 ** rng.uniform(-2, 2, variables))
    values[rng.random(values.shape) < missing] = np.nan

    shuffle = rng.permutation(variables)
    names = [f"x{position + 1}" for position in np.argsort(shuffle)]
    truth = [(name, name, 1) for name in names]
    for link in links:
        inputs = [(link.cause, link.lag), *([link.partner] if link.partner else [])]
        truth += [(names[cause], names[link.effect], lag) for cause, lag in inputs]
    return Dataset(
        data=pd.DataFrame(values[:, shuffle], columns=[names[index] for index in shuffle]),
        truth=pd.DataFrame(truth, columns=["cause", "effect", "lag"]),
        max_lag=max_lag,
        name=f"random process {seed}",
    )


def _draw_course(rng: np.random.Generator, phase: np.ndarray) -> np.ndarray:
    """A link that starts, stops, flips or fades."""
    switch = (phase > rng.uniform(0.3, 0.7)).astype(float)
    return 1.3 * (switch, 1 - switch, 2 * switch - 1, 1 - phase)[rng.integers(4)]


def _run(drive: np.ndarray, memory: np.ndarray, links: list[_Link], levels: np.ndarray, max_lag: int) -> np.ndarray:
    """Solve the equations. `levels` is 0 for a continuous variable, else the number of values it may take."""
    length, variables = drive.shape
    # Causes enter at about unit variance, so that strengths are comparable and loops do not explode.
    gain = np.zeros(variables)
    for link in links:
        gain[link.effect] += np.mean(link.weight**2)
    scale = np.sqrt((drive.var(axis=0) + 1.5 * gain) / np.maximum(1 - memory**2, 6 / length))
    incoming = [[link for link in links if link.effect == effect] for effect in range(variables)]
    values, inputs = np.zeros_like(drive), np.zeros_like(drive)
    for t in range(max_lag, length):
        for i in range(variables):
            total = memory[i] * (inputs[t - 1, i] if levels[i] else values[t - 1, i]) + drive[t, i]
            for link in incoming[i]:
                term = link.curve(inputs[t - link.lag, link.cause])
                if link.partner:
                    term = 1.5 * term * np.tanh(inputs[t - link.partner[1], link.partner[0]])
                total += link.weight[t] * term
            if levels[i]:
                values[t, i] = min(int(np.exp(min(0.6 * total, 4) - 0.2)), levels[i] - 1)
                inputs[t, i] = min(2 * np.sqrt(values[t, i]) - 1, 3)
            else:
                values[t, i], inputs[t, i] = total, max(-8.0, min(8.0, total / scale[i]))
    return values
