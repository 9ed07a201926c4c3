"""Which links are on offer, and how they are numbered: within one equation, over all equations, and by pair.

A small table offers every link to every equation. A large one offers each a shortlist; see `survey.shortlists`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tscausalnn.core.pairs import Pairs

FREE = -1
"""Stands in the place of a link that a term does not open. An equation's arrays end with a cell for it, of no cost."""


class Links:
    """The links on offer to an equation, by cause and then by lag. They include its own present and last value.

    Attributes:
        numbers: [link], rising: cause · lags + lag, which means the same in every equation.
        same_step: The links at lag 0, and `present` the same by cause.
    """

    def __init__(self, numbers: np.ndarray, lags: int) -> None:
        self.numbers, self.lags, self.count = numbers, lags, len(numbers)
        self._cause, self._lag = (np.append(part, FREE) for part in np.divmod(numbers, lags))
        self.same_step = np.flatnonzero(self._lag == 0)
        self.present = dict(zip(self._cause[self.same_step].tolist(), self.same_step.tolist(), strict=True))

    def at(self, cause: Any, lag: Any = 0) -> Any:
        """For a link that is not on offer, the next that is."""
        return self.numbers.searchsorted(cause * self.lags + lag)

    def cause(self, link: Any = slice(None)) -> Any:
        return self._cause[link]

    def lag(self, link: Any = slice(None)) -> Any:
        return self._lag[link]

    def number(self, link: int) -> int:
        return FREE if link == FREE else int(self.numbers[link])

    def offers(self, number: int) -> bool:
        return number == FREE or number in self.numbers

    def leaving(self, cause: int) -> slice:
        """The links from one cause, by lag."""
        return slice(self.at(cause), self.at(cause + 1))

    @cached_property
    def by_cause(self) -> tuple[np.ndarray, np.ndarray]:
        """The causes, and [cause, lag] their links, or `FREE`."""
        is_first = np.diff(self._cause[:-1], prepend=FREE) > 0
        table = np.full((np.count_nonzero(is_first), self.lags), FREE)
        table[is_first.cumsum() - 1, self._lag[:-1]] = np.arange(self.count)
        return self._cause[:-1][is_first], table


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `links` of each effect, end to end. An array [cell] holds each effect's, and then its `FREE`."""

    links: list[Links]

    @property
    def variables(self) -> int:
        return len(self.links)

    @property
    def lags(self) -> int:
        return self.links[0].lags

    @cached_property
    def rows(self) -> list[slice]:
        """The cells of each effect."""
        ends = np.cumsum([own.count + 1 for own in self.links]).tolist()
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def effect(self) -> np.ndarray:
        return np.repeat(np.arange(self.variables), [own.count + 1 for own in self.links])

    @cached_property
    def cause(self) -> np.ndarray:
        return np.concatenate([own.cause() for own in self.links])

    @cached_property
    def lag(self) -> np.ndarray:
        return np.concatenate([own.lag() for own in self.links])

    @cached_property
    def is_link(self) -> np.ndarray:
        return np.asarray(self.cause != FREE)

    @cached_property
    def is_self(self) -> np.ndarray:
        return np.asarray(self.cause == self.effect)

    @cached_property
    def is_between(self) -> np.ndarray:
        return self.is_link & ~self.is_self

    @cached_property
    def pairs(self) -> Pairs:
        """Those with a link on offer, either way."""
        cause, effect = self.cause[self.is_link], self.effect[self.is_link]
        return Pairs.of(np.append(cause, effect), np.append(effect, cause), self.variables)

    @cached_property
    def _place(self) -> np.ndarray:
        """Of each link in an array [pair, lag]."""
        links = self.is_link
        return np.asarray(self.pairs.find(self.cause[links], self.effect[links]) * self.lags + self.lag[links])

    def at(self, cause: Any, effect: int, lag: Any = 0) -> Any:
        """The cell of a link that is on offer."""
        return self.rows[effect].start + self.links[effect].at(cause, lag)

    def split(self, cells: np.ndarray) -> list[np.ndarray]:
        """A view [link] for each effect."""
        return [cells[row] for row in self.rows]

    def by_pair(self, cells: np.ndarray, absent: Any = 0) -> np.ndarray:
        """[cell] as [pair, lag]."""
        result = np.full((len(self.pairs), self.lags), absent, cells.dtype)
        result.ravel()[self._place] = cells[self.is_link]
        return result

    def by_cell(self, array: np.ndarray) -> np.ndarray:
        """[pair, lag] as [cell], with zero for `FREE`."""
        cells = np.zeros(len(self.cause), array.dtype)
        cells[self.is_link] = array.ravel()[self._place]
        return cells
