"""Handing each departure's blame back to where it came from.

Every departure starts with blame by its size. It hands that to a cause with the chance that the link exists and that
the cause accounts for the departure. What nobody takes stays. That is an absorbing Markov chain, and a variable's score
is the blame that ends with it, as far as it can have reached the target.
"""

from dataclasses import dataclass

import numpy as np

from tscausalnn.incidents.departures import Departures, Sign
from tscausalnn.incidents.mechanisms import Mechanisms

_LEAST_KEPT = 0.05  # So that loops end.
_FAINT = 1e-3  # So that variables that hardly changed still have an order.
# That a cause shows a step after its effect, or later still, since each is read at its own moment and through noise.
_STEP_LATE, _LATER = 0.55, 0.05
_CLOSELY = 4  # Any two series that step at one time are fairly alike, so only a close likeness counts.
_CUT_OFF = 0.01  # What remains of the blame of a variable from which `forbid` leaves no path to the target.
_UNSEEN_ON_PATH = 0.1  # A path is drawn through a link that rests on timing only if the learned ones are this weak.
_FAINTEST_PATH = 0.02


@dataclass(frozen=True)
class Knowledge:
    """bool [cause, effect]: the pairs that the user has left open at some lag, and those that must be linked."""

    allowed: np.ndarray
    required: np.ndarray


@dataclass(frozen=True)
class Target:
    """The variable that raised the alert, and [variable] the squared correlation with it around the incident."""

    variable: int
    likeness: np.ndarray


@dataclass(frozen=True)
class Blame:
    """Where the blame went.

    Attributes:
        scores: [variable], which sum to 1.
        handed: [cause, effect], the share of its blame that the effect hands to the cause.
        links: [cause, effect], the probability of the link; NaN where timing speaks for it more than that does.
        onward: [variable], the next one on its likeliest path to the target; -1 if there is none.
    """

    scores: np.ndarray
    handed: np.ndarray
    links: np.ndarray
    onward: np.ndarray

    def path(self, variable: int) -> list[int]:
        """From a variable to the target; empty if there is no path."""
        path = [variable]
        while self.onward[path[-1]] >= 0:
            path.append(int(self.onward[path[-1]]))
        return path if len(path) > 1 else []


def assign_blame(departures: Departures, mechanisms: Mechanisms, knowledge: Knowledge, target: Target | None) -> Blame:
    """All arrays are [cause, effect] or [variable]."""
    constants, size = departures.constants, departures.size
    in_order, clearly_first = _order_of_onsets(departures, mechanisms.max_lag)
    is_real = 1 - np.exp(-((size.clip(0) / constants.clear) ** 2))
    is_new = 1 - (1 - constants.early) * departures.onsets[: departures.window.lead].sum(axis=0)
    # The size of a constant signal's first move is a convention, so it says less of whether a cause is large enough.
    growth = (size - size[:, None]).clip(0) * np.where(departures.moves, 1, constants.scaleless)

    # Far from normal a link may well be steeper than its equation, so a cause that came first counts beyond its share.
    links, could_cause = np.where(knowledge.required, 1, mechanisms.probabilities), is_real[:, None] * in_order
    # Every pair has some probability, and those of many unlinked causes would add up to take an effect's blame.
    links = links * (links >= constants.least_probability)
    learned = links * np.maximum(mechanisms.shares, could_cause * np.exp(-constants.growth * growth))
    learned *= np.where(knowledge.required, 1, constants.unconfirmed + (1 - constants.unconfirmed) * clearly_first)
    # A cause can move a level, but explains neither a broken equation nor a signal that stuck.
    learned *= np.exp(departures.sizes[Sign.LEVEL] - size)
    unseen = constants.unseen_link * knowledge.allowed * clearly_first * (is_real * is_new)[:, None]
    unseen *= np.exp(-constants.unseen_growth * growth)
    # Many earlier departures make it no surer than one does that this is an effect.
    handed = np.maximum(learned, _at_most(unseen, unseen.max(axis=0)))
    handed = _at_most(handed, 1 - _LEAST_KEPT)

    blame = np.exp(constants.weight * (size - size.max())) * is_new * (is_real + _FAINT)
    scores = (1 - handed.sum(axis=0)) * np.linalg.solve(np.eye(len(size)) - handed, blame)
    carried, timed = links * np.maximum(mechanisms.shares, could_cause), _UNSEEN_ON_PATH * unseen
    onward = np.full(len(size), -1)
    if target is not None:
        end = target.variable
        # A link that only a fault brings out shows in no normal row, but in how alike the two courses are.
        reaches = np.maximum(_strongest_paths(carried, end)[0], target.likeness**_CLOSELY)
        relevance = in_order[:, end] * (constants.unconnected + (1 - constants.unconnected) * reaches)
        relevance *= np.where(_strongest_paths(1.0 * knowledge.allowed, end)[0], 1, _CUT_OFF)
        # A target that stayed normal says nothing of where to look.
        relevance = 1 + is_real[end] * (relevance - 1)
        relevance[end] = constants.symptom
        scores *= relevance
        strengths, onward = _strongest_paths(np.maximum(carried, timed), end)
        onward[strengths < _FAINTEST_PATH] = -1
    return Blame(scores / scores.sum(), handed, np.where(timed > carried, np.nan, links), onward)


def _order_of_onsets(departures: Departures, max_lag: int) -> tuple[np.ndarray, np.ndarray]:
    """[cause, effect] how well the onsets suit a link: with the cause no later, and with it first. Sooner is better."""
    lead = departures.window.lead
    onsets = departures.onsets[lead:].copy()
    onsets[0] += departures.onsets[:lead].sum(axis=0)
    rows = len(onsets)
    delay = np.r_[:rows, -rows:0]
    soon = 1 / (1 + (delay / (max_lag + 1 + rows / 8)) ** 2)
    kernels = np.where(delay >= 0, soon, np.where(delay == -1, _STEP_LATE, _LATER)), (delay > 0) * soon
    spectra = np.fft.rfft(onsets.T, 2 * rows)
    in_order, first = (
        (np.fft.irfft(spectra * np.fft.rfft(kernel))[:, :rows] @ onsets).clip(0, 1) for kernel in kernels
    )
    np.fill_diagonal(first, 0)
    return in_order, first


def _at_most(chances: np.ndarray, most: np.ndarray | float) -> np.ndarray:
    """With each effect's total over its causes brought down to `most`."""
    total = chances.sum(axis=0)
    return chances * (np.minimum(total, most) / np.where(total > 0, total, 1))


def _strongest_paths(chances: np.ndarray, end: int) -> tuple[np.ndarray, np.ndarray]:
    """[variable] the greatest product of `chances` along any path to `end`, and the next variable on it or -1."""
    best, onward = 1.0 * (np.arange(len(chances)) == end), np.full(len(chances), -1)
    # Bellman-Ford ends within one round per variable only if no cycle gains, not even by a rounding error.
    chances = np.minimum(chances, 1)
    while (is_better := (products := chances * best).max(axis=1) > best).any():
        best[is_better], onward[is_better] = products.max(axis=1)[is_better], products.argmax(axis=1)[is_better]
    return best, onward
