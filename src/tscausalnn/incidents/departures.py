"""How far each signal left its normal behaviour, and when."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.special import softmax

from tscausalnn.core.panel import Panel
from tscausalnn.incidents.constants import Constants
from tscausalnn.incidents.cycle import without_cycle
from tscausalnn.incidents.series import last_known, median, moves, running_total, stillness, window_medians
from tscausalnn.incidents.surprise import ceiling, surprise

_FEWEST_MOVES = 10  # A signal with fewer is not stuck for staying.
_HORIZON_GROWTH = 4
_WIDTHS = 12
_AGAINST_THE_START = 2.0  # The log odds against an onset before the start that the user gave.
_RELAPSE = 4  # An ordinary row before the start counts this many times against a departure's being under way.


class Sign(IntEnum):
    """The ways in which a signal can depart."""

    LEVEL = 0
    STUCK = 1
    MISSING = 2
    MECHANISM = 3


@dataclass(frozen=True)
class Window:
    """The rows that are judged. Those from `first` to `start` are normal, but show what was under way already."""

    first: int
    start: int

    @property
    def lead(self) -> int:
        return self.start - self.first


@dataclass(frozen=True)
class Departures:
    """Each variable's most surprising stretch of the incident.

    Attributes:
        surprises: [sign, row, variable] for the rows of the `window`.
        moves: [variable] how often it changed in the normal rows.
    """

    surprises: np.ndarray
    moves: np.ndarray
    window: Window
    constants: Constants

    def take(self, variables: np.ndarray) -> "Departures":
        return replace(self, surprises=self.surprises[:, :, variables], moves=self.moves[variables])

    def with_mechanisms(self, surprises: np.ndarray) -> "Departures":
        return replace(self, surprises=np.concatenate([self.surprises, surprises[None]]))

    @cached_property
    def sizes(self) -> np.ndarray:
        """[sign, variable] the greatest mean surprise beyond the ordinary over any stretch. A short one counts less."""
        rows, ordinary = self.surprises.shape[1] - self.window.lead, self.constants.ordinary
        sizes = np.full(self.surprises.shape[::2], -ordinary)
        for size, surprises in zip(sizes, self.surprises[:, self.window.lead :], strict=True):
            total, known = running_total(surprises - ordinary), running_total(~np.isnan(surprises))
            for width in np.unique(np.geomspace(1, rows, _WIDTHS).round().astype(int)):
                count = known[width:] - known[:-width]
                means = (total[width:] - total[:-width]) / (count + 1 + np.sqrt(rows) / 3)
                np.maximum(size, np.where(count > 0, means, -ordinary).max(axis=0), out=size)
        sizes[Sign.MECHANISM :] *= self.constants.equation
        return sizes

    @cached_property
    def size(self) -> np.ndarray:
        """[variable] by whichever sign is the greatest."""
        return self.sizes.max(axis=0)

    @cached_property
    def sign(self) -> np.ndarray:
        """[variable] the `Sign` that shows. A broken equation is named only if nothing plainer is half as large."""
        plain = self.sizes[: Sign.MECHANISM]
        return np.where(plain.max(axis=0) >= self.size / 2, plain.argmax(axis=0), self.sizes.argmax(axis=0))

    @cached_property
    def onsets(self) -> np.ndarray:
        """[row, variable] the probability that the departure began at each row of the window."""
        # Over all the rows at which it could end, of which none lies before the start.
        ends = np.where(np.arange(1, len(self._totals))[:, None] > self.window.lead, self._totals[1:], -np.inf)
        evidence = np.logaddexp.accumulate(ends[::-1], axis=0)[::-1] - self._totals[:-1]
        evidence[: self.window.lead] -= _AGAINST_THE_START
        return softmax(evidence, axis=0)

    @cached_property
    def stretches(self) -> np.ndarray:
        """bool [row, variable] the likeliest stretch of the departure."""
        row, is_known = np.arange(len(self.onsets))[:, None], ~np.isnan(self._shown)
        has_begun = row >= (self.onsets * is_known).argmax(axis=0)
        return has_begun & (row <= np.where(has_begun & (row >= self.window.lead), self._totals[1:], -np.inf).argmax(0))

    @cached_property
    def _shown(self) -> np.ndarray:
        """[row, variable] the greatest surprise by any sign that matters."""
        matters = self.sizes >= np.minimum(self.size / 2, self.size)
        return np.fmax.reduce(np.where(matters[:, None], self.surprises, np.nan), axis=0)

    @cached_property
    def _totals(self) -> np.ndarray:
        """[row + 1, variable] the running log likelihood that the rows belong to the departure."""
        # The bar rises with the size, or the ordinary restlessness before a great departure would pass for its start.
        evidence = self.constants.sharpness * (self._shown - self.constants.ordinary - self.size.clip(0) / 4)
        early = evidence[: self.window.lead]
        early[early < 0] *= _RELAPSE
        return running_total(evidence)


def find_departures(panel: Panel, start: int, constants: Constants) -> Departures:
    """By the signs that need no equation."""
    values, window = panel.values, Window(start - min(constants.recent_rows, start // 3), start)
    still, is_missing, moved = stillness(values), np.isnan(values), moves(values[:start])
    still[:, moved < _FEWEST_MOVES] = np.nan
    # A row with no value at all says nothing of any one signal.
    gaps = np.where(is_missing.all(axis=1, keepdims=True), np.nan, is_missing)
    signs = [
        displacement(without_cycle(panel, start), window, constants),
        surprise(still[window.first :], still[:start]),
        constants.silence * displacement(gaps, window, constants),
    ]
    return Departures(np.minimum(signs, ceiling(start, moved)).astype(np.float32), moved, window, constants)


def displacement(values: np.ndarray, window: Window, constants: Constants, error: np.ndarray | float = 0) -> np.ndarray:
    """[row of the window, variable] the surprise of each value's distance from where the series was.

    That is its recent level, beside how far it normally gets from there in as many steps. So a drift, a timer or new
    traffic that began earlier is no news. The distance from its usual level counts too, for less.
    """
    start, width = window.start, min(constants.recent_rows, window.start // 2)
    distance = values - median(values[:start])
    result = surprise(distance[window.first :], distance[:start], error)
    levels, near, far = window_medians(last_known(values[:start]), width), 0, _HORIZON_GROWTH
    while near < len(values) - start:
        horizon = min(far, len(values) - start, (start - width) // 2)
        normal = values[width - 1 + horizon : start] - levels[:-horizon]
        recent = surprise(values[start + near : start + far] - levels[-1], normal, error)
        usual = result[window.lead + near : window.lead + far]
        usual[:] = recent + constants.old_news * (usual - recent).clip(0)
        near, far = far, far * _HORIZON_GROWTH
    return result
