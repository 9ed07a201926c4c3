"""The six simulated sets of Faruque et al. (arXiv:2404.01466).

The equations and coefficients are those that generated the paper's tables. They differ from the printed ones,
whose exponents lack a minus sign.
"""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from tscausalnn.datasets.dataset import Dataset, truth_table
from tscausalnn.utils.errors import InputError

_MAX_LAG = 5
_ROOT_2 = math.sqrt(2)


@dataclass(frozen=True)
class _Process:
    """With g(x) = exp(-x²/2) and noise e:

    S1[t] = a (cos(t/10) + ln(1 + |S1[t-2] - S1[t-5]|)) + s1 e1, or without `cosine` a g(S1[t-2] S1[t-5]) + s1 e1
    S2[t] = (b1 g(S1[t-1]) if S1[t-1] > 0, else b2 g(S1[t-1])²) + b3 g(S1[t]) + s2 e2
    S3[t] = c g(S1[t-1]) + s3 e3
    S4[t] = d1 g(S1[t-1]) + d2 g(S3[t-1]) + d3 g(S4[t-1]) + d4 g(S3[t]) + s4 e4
    """

    a: float
    s: tuple[float, float, float, float]
    b: tuple[float, float, float]
    c: float
    d: tuple[float, float, float, float]
    cosine: bool = True
    poisson: bool = False


_PROCESSES = {
    "dataset-1": _Process(2, (0.1, 1, 0.2, 1), (12, -12, -4), -10.5, (-11.5, 7.5, 1.2 * _ROOT_2, -5)),
    "dataset-2": _Process(
        _ROOT_2 / 2,
        (1, 1, 0.5, 0.5),
        (2.2, -2, 0.5),
        -5.05,
        (-1.15, 2.35, 1.5 * _ROOT_2, 3),
        cosine=False,
        poisson=True,
    ),
    "synthetic-1.1": _Process(1, (0.1, 1, 1, 1), (1.2, -2, 0), -1.05, (-1.15, 1.35, 0.2 * _ROOT_2, 0)),
    "synthetic-1.2": _Process(1, (0.3, 0.5, 0.5, 1), (1.2, -2, 0), -1.05, (-1.15, 1.35, 0.2 * _ROOT_2, 0)),
    "synthetic-1.3": _Process(2, (0.1, 1, 0.2, 1), (12, -12, 0), -10.5, (-11.5, 13.5, 1.2 * _ROOT_2, 0)),
    "lagged-2": _Process(3 * _ROOT_2, (1, 1, 1, 1), (4.2, -4, 0), -5.05, (-2.15, 2.35, 2.2 * _ROOT_2, 0), cosine=False),
}
SIMULATED = tuple(_PROCESSES)


def simulated(name: str, rows: int = 100_000, seed: int = 1001) -> Dataset:
    """One of the paper's simulated sets; at the default `rows` and `seed`, the very data behind its tables.

    Args:
        name: "dataset-1", "dataset-2", "synthetic-1.1", "synthetic-1.2", "synthetic-1.3" (which is also
            Appendix D's Dataset-1) or "lagged-2" (Appendix D's Dataset-2). Case does not matter.
    """
    key = str(name).lower()
    if key not in _PROCESSES:
        raise InputError(f"There is no simulated set {name!r}; choose one of {', '.join(SIMULATED)}.")
    if not isinstance(rows, Integral) or rows <= _MAX_LAG:
        raise InputError(f"rows is {rows!r}; give a whole number above the lag of {_MAX_LAG}.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed is {seed!r}; give a whole number from 0 to {2**32 - 1}.")
    process = _PROCESSES[key]
    links = [("S1", "S1", 2), ("S1", "S1", 5), ("S1", "S2", 1), ("S1", "S3", 1)]
    links += [("S1", "S4", 1), ("S3", "S4", 1), ("S4", "S4", 1)]
    links += [link for link, size in [(("S1", "S2", 0), process.b[2]), (("S3", "S4", 0), process.d[3])] if size]
    data = pd.DataFrame(_simulate(process, rows, seed), columns=["S1", "S2", "S3", "S4"])
    return Dataset(data, truth_table(links), _MAX_LAG, key)


def _simulate(process: _Process, rows: int, seed: int) -> np.ndarray:
    # The authors' data come from the legacy generator, whose stream NumPy keeps fixed.
    random = np.random.RandomState(seed)
    e1, e2, e3, e4 = (s * (random.poisson(1, rows) if process.poisson else random.randn(rows)) for s in process.s)
    (b1, b2, b3), (d1, d2, d3, d4) = process.b, process.d

    s1 = _driver(process, e1.tolist())
    g1, g1_before = _g(s1), np.roll(_g(s1), 1)
    s2 = np.where(np.roll(s1, 1) > 0, b1 * g1_before, b2 * g1_before**2) + b3 * g1 + e2
    s3 = process.c * g1_before + e3
    s2[:3], s3[:3] = (0, *e2[1:3]), (0, *e3[1:3])
    s4 = (d1 * g1_before + d2 * np.roll(_g(s3), 1) + d4 * _g(s3) + e4).tolist()
    s4[:3] = 0, *(10 + e4[1:3])
    for t in range(3, rows):
        s4[t] += d3 * math.exp(-(s4[t - 1] ** 2) / 2)
    return np.column_stack([s1, s2, s3, s4])


def _driver(process: _Process, s1: list[float]) -> np.ndarray:
    """S1, built in place on its noise."""
    for t in range(len(s1)):
        if process.cosine:
            s1[t] += process.a * (math.cos(t / 10) + (math.log(1 + abs(s1[t - 2] - s1[t - 5])) if t >= 5 else 0))
        elif t < 3:
            s1[t] += 10
        else:
            s1[t] += process.a * math.exp(-((s1[t - 2] * (s1[t - 5] if t >= 5 else 1)) ** 2) / 2)
    return np.array(s1)


def _g(x: np.ndarray) -> np.ndarray:
    return np.exp(-(x**2) / 2)
