"""What every method is given, and what it gives back. Arrays are always [cause, effect, lag]."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from tscausalnn.core.constraints import Pool, count_candidates
from tscausalnn.core.model import Model
from tscausalnn.core.pairs import PairArray
from tscausalnn.core.panel import Panel

SURE = 0.9
"""The probability from which a link is called sure. One that was kept with less is likely."""

Progress = Callable[[str, int, int], None]
"""Called with the name of the work in hand, the steps done and the steps in all."""


def no_progress(task: str, done: int, total: int) -> None:
    """Report to nobody."""


class Kind(IntEnum):
    """What a cell of `Fit.kinds` claims.

    At lag 0 the last three are set in both directions. An undirected link at a longer lag is set once, from the
    variable that leads. Mutual links, which are feedback within a step, and confounded pairs have lag 0.
    """

    NONE = 0
    DIRECTED = 1
    UNDIRECTED = 2
    CONFOUNDED = 3
    MUTUAL = 4


@dataclass(frozen=True, eq=False)
class Problem:
    """A checked question.

    Attributes:
        allowed: bool; False for forbidden links and for a variable's own present value.
        required: (cause, effect, lag) links that the result must hold; a lag of None is "at its best lag".
        targets: bool [variable], the variables whose drivers are wanted.
        device: "auto", "cpu" or a CUDA device.
        is_lag_given: False where `max_lag` was chosen from the data.
    """

    panel: Panel
    max_lag: int
    allowed: np.ndarray
    required: tuple[tuple[int, int, int | None], ...]
    targets: np.ndarray
    fdr: float = 0.05
    seed: int = 0
    device: str = "auto"
    progress: Progress = no_progress
    is_lag_given: bool = True

    @cached_property
    def pool(self) -> Pool:
        return count_candidates(self.allowed)


@dataclass(frozen=True, eq=False)
class Slopes:
    """The links' sizes in the data's units, with their standard errors. NaN is one that means nothing.

    Attributes:
        coefficients, errors: How far the effect moves, on average, for one unit of the cause at that lag.
        gains, gain_errors: [cause, effect], how far it has moved in the end if the cause stays up, by that pair's links
            and the effect's own past alone.
    """

    coefficients: PairArray
    errors: PairArray
    gains: PairArray
    gain_errors: PairArray


def net_gains(
    total: np.ndarray, own: np.ndarray, variance: np.ndarray, covariance: np.ndarray, own_variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """total / (1 - own) and its standard error, for the summed slopes of a cause and of the effect's own past.

    It is NaN unless the effect clearly forgets its past, since otherwise it has no end to come to (Fieller 1954).
    """
    forgets = np.where(1 - own > 2 * np.sqrt(np.maximum(own_variance, 0)), 1 - own, np.nan)
    gain = total / forgets
    return gain, np.sqrt(np.maximum(variance + 2 * gain * covariance + gain**2 * own_variance, 0)) / forgets


@dataclass(frozen=True, eq=False)
class Fit:
    """A method's answer. On a large table the default method gives each `PairArray` as a `SparseArray`.

    Attributes:
        kinds: int8 values of `Kind`. Directed links at lag 0 form no cycle.
        strengths: The size of each kept link, zero elsewhere; never negative.
        signs: int8; +1 or -1, and 0 for a link that is mixed or whose method gives no sign.
        scores: Ranks every candidate, kept or not; larger is more evidence.
        p_values, q_values: None where the method makes no tests.
        varying: bool, links whose strength changes over time; None where the method cannot tell.
        model: The fitted equations, which only the default method has.
        probabilities: [cause, effect], that the cause drives the effect directly, at any lag. NaN where that was not
            asked, and None where the method gives none.
        link_probabilities: That of what each cell's kind claims of its pair, at any lag: that the cause drives the
            effect, that one drives the other, that each does, or that they only share a driver. Cells of no kind hold
            `probabilities`.
        slopes: None where the method gives none.
    """

    kinds: np.ndarray
    strengths: PairArray
    signs: PairArray
    scores: PairArray
    p_values: PairArray | None = None
    q_values: PairArray | None = None
    varying: PairArray | None = None
    converged: bool = True
    notes: tuple[str, ...] = ()
    model: Model | None = None
    probabilities: np.ndarray | None = None
    link_probabilities: PairArray | None = None
    slopes: Slopes | None = None
