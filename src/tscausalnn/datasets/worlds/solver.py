"""Run a system of equations forward.

    x[t, effect] = output(drive[t, effect] + Σ weight · course[t] · f(gain · (x[t - lag, cause] - centre)) · partner)

A term's partner is a second factor of the same form. A continuous system is run by Euler's rule, in short steps.
"""

import math
from enum import IntEnum

import numpy as np
from numba.extending import register_jitable

from tscausalnn.utils.compiling import compiled

_FARTHEST = 8.0  # where a capped line ends, so that a loop of them cannot explode


class Curve(IntEnum):
    """A function of one value."""

    LINE = 0
    CAPPED = 1
    SATURATING = 2
    VEE = 3
    WAVE = 4
    BELL = 5
    HINGE = 6
    STEP = 7
    SQUARE = 8
    SIGMOID = 9
    EXPONENTIAL = 10
    COUNT = 11


FACTOR = np.dtype([("node", "i8"), ("lag", "i8"), ("curve", "i8"), ("gain", "f8"), ("centre", "f8")])
NODE = np.dtype([("output", "i8"), ("low", "f8"), ("high", "f8")])


@register_jitable
def _apply(curve: int, x: float) -> float:
    """Those from `CAPPED` to `SQUARE` have about unit variance on a standard normal input, and are nearly centred."""
    if curve == Curve.LINE:
        return x
    x = max(-_FARTHEST, min(_FARTHEST, x))
    if curve == Curve.CAPPED:
        return x
    if curve == Curve.SATURATING:
        return 1.4 * math.tanh(1.5 * x)
    if curve == Curve.VEE:
        return 1.6 * (abs(x) - 0.8)
    if curve == Curve.WAVE:
        return 1.4 * math.sin(1.6 * x)
    if curve == Curve.BELL:
        return 3.3 * (math.exp(-x * x / 2) - 0.7)
    if curve == Curve.HINGE:
        return 1.7 * (max(x, 0.0) - 0.4)
    if curve == Curve.STEP:
        return 1.0 if x > 0 else -1.0
    if curve == Curve.SQUARE:
        return 0.8 * (x * x / (1 + 0.04 * x * x) - 0.9)
    if curve == Curve.SIGMOID:
        return 1 / (1 + math.exp(-x))
    if curve == Curve.EXPONENTIAL:
        return math.exp(x)
    return float(math.floor(math.exp(min(0.6 * x, 4.0))))


@compiled()
def solve(
    drive: np.ndarray,
    nodes: np.ndarray,
    first_term: np.ndarray,
    weight: np.ndarray,
    course: np.ndarray,
    factors: np.ndarray,
    courses: np.ndarray,
    start: int,
    sweeps: int,
) -> np.ndarray:
    """The values [run, step, node]. Before the step `start` they are those of `drive`.

    Args:
        first_term: [node + 1], where each node's terms begin in `weight`, `course` and `factors` [term, 2].
        course: A term's row in `courses` [course, run, step], or -1. A factor with no node is left out too.
        sweeps: Passes over the nodes in each step. Feedback within a step needs several to settle.
    """
    x = drive.copy()
    for run in range(x.shape[0]):
        for t in range(start, x.shape[1]):
            for _ in range(sweeps):
                for node in range(x.shape[2]):
                    total = drive[run, t, node]
                    for term in range(first_term[node], first_term[node + 1]):
                        value = weight[term] * (courses[course[term], run, t] if course[term] >= 0 else 1.0)
                        for side in range(2):
                            f = factors[term, side]
                            if f.node >= 0:
                                value *= _apply(f.curve, f.gain * (x[run, t - f.lag, f.node] - f.centre))
                        total += value
                    x[run, t, node] = max(nodes[node].low, min(nodes[node].high, _apply(nodes[node].output, total)))
    return x
