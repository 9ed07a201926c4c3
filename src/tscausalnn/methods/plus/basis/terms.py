"""The terms through which links, time and hidden drivers enter an equation."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from tscausalnn.methods.plus.basis.links import FREE, Links
from tscausalnn.methods.plus.basis.series import Basis
from tscausalnn.methods.plus.constants import Clock


class Role(IntEnum):
    """What a term stands for."""

    LINK = 0  # the channels of one variable at one lag
    CLOCK = 1  # a trend or a cycle
    PRODUCT = 2  # two inputs that act together
    VARYING = 3  # an input times a function of time
    HIDDEN = 4  # an estimated hidden driver
    SHOCK = 5  # the part of an input that its own equation left unexplained


@dataclass(frozen=True)
class Term:
    """Columns [column, 4] that enter an equation in their order, up to some depth, which costs `cost[depth - 1]`.

    It `opens` links by their `Links.numbers`.
    """

    role: Role
    columns: np.ndarray
    cost: np.ndarray
    opens: tuple[int, int] = (FREE, FREE)


@dataclass(frozen=True)
class Terms:
    """Terms as arrays. The first are the links' own, in the links' order.

    Attributes:
        columns: [column, 4] as (series, lag, series, lag): a column is the product of two lagged series.
        start, size, role: [term]. A term owns `size` columns from `start` on.
        opens: [term, 2], the links that a term opens, or `FREE`.
        cost: [term, depth] on top of the cost of its links.
    """

    columns: np.ndarray
    size: np.ndarray
    role: np.ndarray
    opens: np.ndarray
    cost: np.ndarray

    @staticmethod
    def of(terms: list[Term], links: Links, deepest: int) -> "Terms":
        """Each cut to `deepest` columns."""
        size, cost = np.array([min(len(term.columns), deepest) for term in terms]), np.zeros((len(terms), deepest + 1))
        for row, depth, term in zip(cost, size, terms, strict=True):
            row[1 : depth + 1] = term.cost[:depth]
        columns, opens = np.concatenate([term.columns[:deepest] for term in terms]), np.array([t.opens for t in terms])
        opens = np.where(opens == FREE, FREE, links.numbers.searchsorted(opens))
        return Terms(columns, size, np.array([term.role for term in terms]), opens, cost)

    def __add__(self, more: "Terms") -> "Terms":
        names = ("columns", "size", "role", "opens", "cost")
        return Terms(*(np.concatenate([getattr(self, name), getattr(more, name)]) for name in names))

    @property
    def deepest(self) -> int:
        return self.cost.shape[1] - 1

    def first_columns(self, terms: np.ndarray) -> list[tuple[int, ...]]:
        """By these a term is known in any design."""
        return list(map(tuple, self.columns[self.start[terms]].tolist()))

    def __len__(self) -> int:
        return len(self.size)

    @cached_property
    def start(self) -> np.ndarray:
        return np.cumsum(self.size) - self.size

    @cached_property
    def owner(self) -> np.ndarray:
        """[column], the term that each belongs to."""
        return np.repeat(np.arange(len(self)), self.size)

    @cached_property
    def clock(self) -> np.ndarray:
        """The columns that are functions of time alone."""
        return np.flatnonzero(self.role[self.owner] == Role.CLOCK)

    @cached_property
    def first_in(self) -> np.ndarray:
        """[term], the depth that a search starts from. A variable that shares time or a driver would take its place."""
        return 2 * ((self.role == Role.CLOCK) | (self.role == Role.HIDDEN))

    def links_of(self, terms: np.ndarray) -> np.ndarray:
        """The links that any of `terms` opens."""
        return np.array(sorted(set(self.opens.take(terms, axis=0).ravel().tolist()) - {FREE}), dtype=np.int64)


def plain_columns(series: Any, lag: int = 0, times: int = 0) -> np.ndarray:
    """[column, 4] for each of `series` at one lag, multiplied by the series `times`."""
    columns = np.zeros((len(series), 4), np.int64)
    columns[:, 0], columns[:, 1], columns[:, 2] = series, lag, times
    return columns


def link_terms(basis: Basis, links: Links, shape_costs: np.ndarray, channels: int) -> Terms:
    """A curve Σₖ βₖ φₖ(x[t - lag]) for each link, of that many channels at most."""
    each = np.arange(links.count)
    link, channel = np.nonzero(basis.has_channel[links.cause(each), :channels])
    columns, opens = np.zeros((len(link), 4), np.int64), np.full((links.count, 2), FREE)
    columns[:, 0], columns[:, 1] = basis.layout.channel(links.cause(link)) + channel, links.lag(link)
    opens[:, 0], cost = each, np.zeros((links.count, max(basis.layout.channels, 2) + 1))
    cost[:, 1:] = shape_costs[: cost.shape[1] - 1]
    return Terms(columns, np.bincount(link, minlength=links.count), np.full(links.count, Role.LINK), opens, cost)


def clock_terms(basis: Basis, shape_costs: np.ndarray, constants: Clock) -> list[Term]:
    """A polynomial trend, and each cycle."""
    terms = [Term(Role.CLOCK, plain_columns(basis.trend), shape_costs + constants.trend_cost)]
    for index, waves in enumerate(basis.cycles):
        # A wave times a polynomial mends a frequency that is slightly off, and follows a swelling season.
        slow = [0, *basis.trend[:2]] if index < basis.lines else [0]
        columns = np.concatenate([plain_columns(waves, times=series) for series in slow])
        terms.append(Term(Role.CLOCK, columns, np.array(constants.cycle_costs)))
    return terms
