"""What happens to a true value on its way into a table."""

import numpy as np
from scipy.signal import lfilter

from tscausalnn.datasets.worlds.draws import Dice
from tscausalnn.datasets.worlds.system import System

_PERFECT = 0.35  # the share of worlds with no fault but, perhaps, sensor noise


def measure(dice: Dice, system: System, values: np.ndarray) -> np.ndarray:
    """Readings [variable, run, row] of `values` [variable, run, step]."""
    by_row = values.reshape(*values.shape[:2], system.rows, system.stride)
    readings = by_row.mean(axis=3) if dice.chance(system.averaged) else by_row[..., -1].copy()
    noise, noisy = dice.scale(0.03, 0.9) * dice.chance(system.noisy), dice.pick(0.4, 1, 1)
    care = 0.0 if dice.chance(_PERFECT) or not system.faulty else 1.0
    faults = [(fault, dice.pick(0.3, 0.6, 1)) for fault, chance in _FAULTS if dice.chance(care * chance)]
    period, uneven = dice.pick(7, 12, 24, dice.scale(6, 100)), dice.pick(1.2, 2, 3)
    for variable, x in enumerate(readings):
        x = (x - x.mean()) / (x.std() + 1e-12)
        is_flag = len(np.unique(x[0, :200])) <= 2
        if not is_flag and dice.chance(noisy):
            x = x + min(noise * dice.scale(1 / uneven, uneven), 1.2) * dice.noise(x.shape)
        for fault, share in faults:
            x = fault(dice, x, period) if dice.chance(share) and not is_flag else x
        readings[variable] = x
    return _with_gaps(dice, readings) if dice.chance(0.2 * care) else readings


def _sluggish(dice: Dice, x: np.ndarray, period: float) -> np.ndarray:
    memory = dice.between(0.2, 0.75)
    return np.asarray(lfilter([1 - memory], [1, -memory], x, zi=memory * x[:, :1])[0])


def _drifting(dice: Dice, x: np.ndarray, period: float) -> np.ndarray:
    line = np.linspace(-1.5, 1.5, x.shape[1]) * dice.sign()
    return x + dice.scale(0.2, 1.5) * dice.pick(line, dice.smooth(x.shape, x.shape[1] / 3))


def _seasonal(dice: Dice, x: np.ndarray, period: float) -> np.ndarray:
    return x + dice.scale(0.3, 3) * dice.season(x.shape, period)


def _distorted(dice: Dice, x: np.ndarray, period: float) -> np.ndarray:
    bend = dice.between(0.3, 0.9) / x.std()
    return np.asarray(dice.pick(np.exp(np.minimum(bend * x, 6)), np.tanh(bend * x), np.maximum(bend * x, -0.5)))


def _spiky(dice: Dice, x: np.ndarray, period: float) -> np.ndarray:
    is_wild = dice.rng.random(x.shape) < dice.scale(0.002, 0.02)
    return np.asarray(x + is_wild * x.std() * dice.rng.normal(dice.pick(0, 5), 4, x.shape))


def _rounded(dice: Dice, x: np.ndarray, period: float) -> np.ndarray:
    return np.asarray(np.round(x / x.std() * dice.scale(1, 8)))


_FAULTS = ((_sluggish, 0.12), (_drifting, 0.2), (_seasonal, 0.2), (_distorted, 0.25), (_spiky, 0.15), (_rounded, 0.2))


def _with_gaps(dice: Dice, readings: np.ndarray) -> np.ndarray:
    """Values are lost at random or in spells; or some variables are read less often, and perhaps held between."""
    kind, shape, row = (
        dice.pick("random", "random", "spells", "slower", "held"),
        readings.shape[1:],
        np.arange(readings.shape[2]),
    )
    share, every = dice.pick(0.3, 0.5, 1) if kind in ("random", "spells") else 0.35, dice.pick(2, 3, 4, 7)
    lost = dice.scale(0.03, 0.35 if share == 1 else 0.8)
    for x in (x for x in readings if dice.chance(share)):
        if kind == "held":
            x[:] = x[:, row - row % every]
        elif kind == "slower":
            x[:, row % every > 0] = np.nan
        else:
            is_lost = dice.rng.random(shape) < lost if kind == "random" else dice.switching(shape, 15, 15 / lost) > 0
            x[is_lost] = np.nan
    return readings
