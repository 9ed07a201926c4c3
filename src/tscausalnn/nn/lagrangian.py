"""The augmented Lagrangian that drives the same-step graph to acyclicity (Eq. 8 to 10). Needs no PyTorch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tscausalnn.core.fit import Progress, no_progress

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Schedule:
    """How the multipliers start and grow, and when to stop. The defaults are those of NOTEARS.

    Attributes:
        rho, alpha: The first penalty and the first Lagrange multiplier.
        beta, gamma: rho grows by the factor 1 + beta after a round that left h above gamma times its last value.
        tolerance: The h at or below which the graph counts as acyclic.
        max_rounds, max_rho: Past either, give up.
    """

    rho: float = 1.0
    alpha: float = 0.0
    beta: float = 9.0
    gamma: float = 0.25
    tolerance: float = 1e-8
    max_rounds: int = 100
    max_rho: float = 1e16


@dataclass(frozen=True)
class Outcome:
    """Where the loop stopped. It has converged if h met the tolerance."""

    converged: bool
    h: float
    rounds: int


def penalty[Scalar: (float, "Tensor")](h: Scalar, rho: float, alpha: float) -> tuple[Scalar, Scalar]:
    """Eq. 8's term rho/2 h² + alpha h, and its derivative with respect to h."""
    return (0.5 * rho * h + alpha) * h, rho * h + alpha


def augmented_lagrangian(
    solve: Callable[[float, float], float], schedule: Schedule, progress: Progress = no_progress
) -> Outcome:
    """Minimise a loss subject to h = 0.

    Args:
        solve: `solve(rho, alpha)` minimises the loss plus `penalty`, starting from its own last answer, which it
            keeps; it returns the h of the new answer.
        progress: Told the percentage of the way, on a log scale, from the first h down to the tolerance.
    """
    rho, alpha, h, first, done, rounds = schedule.rho, schedule.alpha, math.inf, 0.0, 0, 0
    progress("Fitting", 0, 100)
    while h > schedule.tolerance and rounds < schedule.max_rounds and rho <= schedule.max_rho:
        previous, h = h, solve(rho, alpha)
        rounds += 1
        alpha += rho * h  # Eq. 10
        if h > schedule.gamma * previous:
            rho *= 1 + schedule.beta  # Eq. 9
        first = first or h
        if 0 < schedule.tolerance < h < first:
            done = max(done, int(100 * math.log(first / h) / math.log(first / schedule.tolerance)))
        progress("Fitting", done, 100)
    progress("Fitting", 100, 100)
    return Outcome(h <= schedule.tolerance, h, rounds)
