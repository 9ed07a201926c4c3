"""Which terms each equation has: all that the default method finds in the pooled rows, or on any one side.

A pooled fit alone would miss a link whose signs are opposite, and a curve or a season that only one side has.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tscausalnn.core.constraints import descendants
from tscausalnn.core.fit import Kind, Problem
from tscausalnn.model.equations import Equations

_SURE_ARROW = 0.9
_FEWEST_CHANNELS, _SPARE_CHANNELS = 4, 2  # What a curve leaves over would pass for a difference in other links.


class Input(NamedTuple):
    cause: int
    lag: int


@dataclass(frozen=True)
class Terms:
    """One equation: a line in each input, the further channels of those that are curved, and products of two."""

    effect: int
    inputs: tuple[Input, ...]
    channels: dict[Input, int]
    products: tuple[tuple[Input, Input], ...]

    def is_curved(self, own: Input) -> bool:
        """Whether the input's slope depends on its value, or on another input's."""
        return own in self.channels or any(own in pair for pair in self.products)


@dataclass(frozen=True)
class Structure:
    """Arrays are [cause, effect, lag], over the panel's columns.

    Attributes:
        links: bool, those whose direction is taken as known.
        pairs: bool [variable, variable] and symmetric, the same-step links whose direction is in doubt.
        place: [variable], in an order that the same-step `links` follow.
        channels: How many each link's curve has; 1 for a line.
        is_pooled: bool, the links of the pooled fit, which was blind to the sides.
        allowed: bool, the links that may be asked about.
    """

    links: np.ndarray
    pairs: np.ndarray
    place: np.ndarray
    channels: np.ndarray
    products: tuple[tuple[int, Input, Input], ...]
    is_pooled: np.ndarray
    allowed: np.ndarray

    def terms(self, effect: int, inputs: list[Input]) -> Terms:
        """The equation with these inputs."""
        channels = {own: int(count) for own in inputs if (count := self.channels[own.cause, effect, own.lag]) > 1}
        products = [(a, b) for target, a, b in self.products if target == effect and {a, b} <= {*inputs}]
        return Terms(effect, tuple(inputs), channels, tuple(products))

    def inputs(self, effect: int, way: int = 0) -> list[Input]:
        """With `way` 1 the doubtful pairs run along the order, with -1 against it, and with 0 they are left out."""
        links = self.links[:, effect].copy()
        links[:, 0] |= self.pairs[effect] & self.allowed[:, effect, 0] & (way * (self.place[effect] - self.place) > 0)
        return [Input(*link) for link in np.argwhere(links).tolist()]

    def with_pairs(self, pairs: np.ndarray) -> "Structure":
        """With more same-step links. One that may run only one way is in no doubt."""
        now, links = self.allowed[..., 0], self.links.copy()
        pairs = pairs | pairs.T
        links[..., 0] |= pairs & now & ~now.T
        return replace(self, links=links, pairs=self.pairs | (pairs & now & now.T))


def merge(problem: Problem, fits: list[Equations]) -> Structure:
    """The terms of all `fits`, of which the first is the pooled one."""
    kinds = np.array([equations.fit.kinds for equations in fits])
    links, now = kinds.max(axis=0) > Kind.NONE, kinds[..., 0]
    chances = np.array([np.asarray(equations.fit.link_probabilities)[..., 0] for equations in fits])
    firmness = np.where(now == Kind.DIRECTED, chances, 0).max(axis=0)
    is_disputed = np.isin(now, (Kind.MUTUAL, Kind.CONFOUNDED)).any(axis=0) | (firmness.T > 0)
    firmness[is_disputed] = 0
    for cause, effect, lag in problem.required:
        firmness[cause, effect] += 2 * (lag == 0)
    arrows = np.zeros_like(is_disputed)
    for cause, effect in sorted(np.argwhere(firmness >= _SURE_ARROW).tolist(), key=lambda at: -firmness[at[0], at[1]]):
        arrows[cause, effect] = not descendants(arrows, effect)[cause]
    pairs = links[..., 0] & ~arrows & ~arrows.T
    links[..., 0] = arrows
    if problem.max_lag:
        # A variable's last value is nearly always an input, and its errors would be autocorrelated without it.
        np.fill_diagonal(links[..., 1], True)
    links &= problem.allowed

    channels, products = np.ones(links.shape, np.int64), set[tuple[int, Input, Input]]()
    for equations in fits:
        _add_shapes(equations, channels, products)
    channels[..., 0] = np.where(arrows, channels[..., 0], np.maximum(channels[..., 0], channels[..., 0].T))
    channels[channels > 1] = np.maximum(channels[channels > 1] + _SPARE_CHANNELS, _FEWEST_CHANNELS)

    is_pooled = kinds[0] > Kind.NONE
    is_pooled[..., 0] |= is_pooled[..., 0].T
    place = _places(arrows, fits[0])
    structure = Structure(
        links, np.zeros_like(arrows), place, channels, tuple(sorted(products)), is_pooled, problem.allowed
    )
    return structure.with_pairs(pairs)


def _add_shapes(equations: Equations, channels: np.ndarray, products: set[tuple[int, Input, Input]]) -> None:
    """Note a fit's curves and products. A line on a logarithmic scale is a curve in the data's units."""
    model, layout = equations.model, equations.layout
    is_bent = [
        abs(np.corrcoef(knots, table[0])[0, 1]) < 1 - 1e-6
        for knots, table in zip(model.knots, model.tables, strict=True)
    ]
    for effect, (series, lag, other, other_lag) in zip(model.effect.tolist(), model.columns.tolist(), strict=True):
        first, second = layout.variable_of(np.array([series, other])).tolist()
        if first < 0 or series >= layout.first_shock:
            continue
        target, own = int(model.variables[effect]), Input(int(model.variables[first]), lag)
        depth = 1 + series - layout.channel(first) + (is_bent[first] != is_bent[effect])
        if second >= 0 and (partner := Input(int(model.variables[second]), other_lag)) != own:
            products.add((target, min(own, partner), max(own, partner)))
        else:
            channels[own.cause, target, lag] = max(channels[own.cause, target, lag], depth + (second >= 0))


def _places(arrows: np.ndarray, pooled: Equations) -> np.ndarray:
    """[variable] its place in the pooled fit's order, but after all of its same-step causes."""
    place = np.zeros(len(arrows))
    place[pooled.model.variables[pooled.model.order]] = np.arange(len(pooled.model.order))
    while ((later := np.where(arrows, place[:, None] + 1 / len(place), 0).max(axis=0)) > place).any():
        place = np.maximum(place, later)
    return np.argsort(np.argsort(place, kind="stable"))
