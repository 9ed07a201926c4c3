"""Terms beyond the additive ones, proposed from what the equations leave unexplained.

A candidate column z is screened against a residual r by the robust score statistic (Σ r z)² / Σ r² z² (White 1980).
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.links import FREE
from tscausalnn.methods.plus.basis.terms import Role, Term, plain_columns
from tscausalnn.methods.plus.search.stepwise import Selection
from tscausalnn.utils.device import choose_device, to_device, to_numpy

Offer = tuple[int, Term]
"""A variable, and a term for its equation and all that share its design."""


class Split(NamedTuple):
    """The row at which a term of an equation may change at once: its level, or the slope on a lagged series."""

    effect: int
    row: int
    series: int
    lag: int
    opens: int
    gain: float


class Screen:
    """Score tests of many products against each equation's residual, a matrix product at a time."""

    def __init__(
        self, design: Design, equations: list[Selection], link_costs: list[np.ndarray], shape_costs: np.ndarray
    ) -> None:
        self.design, self.equations, self.shape_costs = design, {i: equations[i] for i in design.targets}, shape_costs
        self.constants, count = design.constants.screening, design.links.count
        flops = 4.0 * self.constants.anchors * len(design.targets) * count * len(design.sample_rows)
        self.device = choose_device(design.device, flops)
        self.raw = np.array([design.sample_residual(i, e.columns, e.beta) for i, e in self.equations.items()])
        spread, most = 1.25 * np.abs(self.raw).mean(axis=1, keepdims=True) + 1e-12, self.constants.residual_clip
        self.residuals = np.clip(self.raw / spread, -most, most)
        self.in_use = np.zeros((len(design.targets), count), bool)
        for row, equation in zip(self.in_use, self.equations.values(), strict=True):
            row[design.terms.links_of(equation.used)] = True
        costs = np.array([link_costs[i][:-1] for i in design.targets])
        self.opening = np.where(self.in_use, 0, np.maximum(costs, 0)).astype(np.float32)
        self._channels: dict[int, tuple[np.ndarray, Any, Any]] = {}

    def products(self) -> Iterator[Offer]:
        """Pairs of inputs that act together."""
        constants, size, (inputs, *against) = self.constants, self.design.terms.size, self._channel(0)
        # A factor of a product marks the size of the residual even where it has no effect on its mean.
        sizes = np.abs(self.residuals)
        marks = np.where(self.in_use, np.inf, (sizes - sizes.mean(axis=1, keepdims=True)) @ np.abs(inputs).T)
        for effect, residual, mark, opening in zip(self.equations, self.residuals, marks, self.opening, strict=True):
            anchors = np.argsort(-mark, kind="stable")
            anchors = anchors[: constants.anchors] if len(mark) > 3 * constants.anchors else anchors
            net = self._statistic(inputs[anchors] * residual, *against)
            cost = constants.product_cost + opening[anchors, None] + opening
            net -= constants.product_discount * cost + constants.product_margin
            net[np.arange(len(anchors)), anchors] = -np.inf
            for anchor, partner in zip(
                *np.unravel_index(_best(net.ravel(), 2 * constants.offers), net.shape), strict=True
            ):
                a, b = sorted((int(anchors[anchor]), int(partner)))
                pairs = [(i, j) for i, j in constants.product_channels if i < size[a] and j < size[b]]
                columns = [(*self._input(a, i), *self._input(b, j)) for i, j in pairs]
                yield effect, self._term(Role.PRODUCT, columns, constants.product_cost, a, b)

    def squares(self) -> Iterator[Offer]:
        """Exact squares of inputs with deep curves. Waves only come near one, which shows where noise is slight."""
        for effect, equation in self.equations.items():
            is_deep = (equation.terms < self.design.links.count) & (equation.depth >= self.constants.square_depth)
            for link in equation.terms[is_deep]:
                value = self._input(link, 0)
                columns = [(*value, *value), (*value, 0, 0)]
                yield effect, self._term(Role.PRODUCT, columns, self.constants.square_cost, link)

    def varying(self, multipliers: np.ndarray) -> Iterator[Offer]:
        """Inputs whose effect follows the first few of some functions of time."""
        design, constants = self.design, self.constants
        weighted = self.residuals[:, None] * design.basis.series[multipliers[:, None], design.sample_rows]
        bar = constants.varying_cost + np.maximum(constants.varying_discount * self.opening, constants.varying_margin)
        for channel in range(2):
            statistic = self._statistic(weighted.reshape(-1, weighted.shape[2]), *self._channel(channel)[1:])
            gains = (
                statistic.reshape(*weighted.shape[:2], -1).cumsum(axis=1) - self.shape_costs[: len(multipliers), None]
            )
            for effect, net in zip(self.equations, gains.max(axis=1) - bar, strict=True):
                hits = _best(net, constants.offers)
                # A same-step link may yet turn round, and must then be able to vary as well.
                turned = design.links.cause(hits[design.links.lag(hits) == 0]).tolist() if len(hits) else []
                for to, link in [(effect, hit) for hit in hits] + [(v, design.links.present[effect]) for v in turned]:
                    if channel < design.terms.size[link]:
                        columns = [(*self._input(link, channel), series, 0) for series in multipliers]
                        yield to, self._term(Role.VARYING, columns, constants.varying_cost, link)

    def surprises(self, shocks: dict[int, np.ndarray]) -> Iterator[Offer]:
        """Links that act through their cause's shock (Hannan and Rissanen 1982), as a price's last change may.

        Without this, the cause's own past and causes must enter too, with the opposite sign, to cancel the rest.
        """
        design, links, constants, hits = self.design, self.design.links, self.constants, []
        for cause in sorted(shocks.keys() & set(links.cause().tolist())):
            leaving = np.flatnonzero((links.cause() == cause) & (links.lag() > 0))
            lagged = shocks[cause][design.sample_rows - links.lag(leaving)[:, None]] / (shocks[cause].std() + 1e-12)
            bar = constants.varying_discount * (constants.shock_cost + self.opening[:, leaving])
            net = self._statistic(self.residuals, *self._with_squares(lagged)) - bar - constants.product_margin
            hits += leaving[(net[np.not_equal(design.targets, cause)] > 0).any(axis=0)].tolist()
        for link in hits:
            columns = plain_columns([design.basis.shocks[links.cause(link)]], links.lag(link))
            yield (
                design.targets[0],
                Term(Role.SHOCK, columns, np.array([constants.shock_cost]), (links.number(link), FREE)),
            )

    def splits(self) -> Iterator[Split]:
        """Where the best split, by CUSUM, does nearly as well as a term's polynomial."""
        design, terms, trend = self.design, self.design.terms, self.design.basis.trend
        for residual, (effect, equation) in zip(self.raw, self.equations.items(), strict=True):
            owner, factors = terms.owner[equation.columns], terms.columns[equation.columns, ::2]
            for term in sorted(set(owner[((factors >= trend[0]) & (factors <= trend[-1])).any(axis=1)].tolist())):
                series, lag = terms.columns[terms.start[term], :2].tolist()
                if terms.role[term] == Role.VARYING:
                    factor = design.basis.series[series, design.sample_rows - lag]
                elif series == trend[0]:
                    series, factor = 0, np.ones(len(residual))
                else:
                    continue
                left = residual + equation.beta[owner == term] @ design.sampled(equation.columns[owner == term])
                left -= factor * (factor @ left) / (factor @ factor)
                sums, squares = np.cumsum(left * factor)[:-1], np.cumsum(factor * factor)
                split = sums**2 / (squares[:-1] * (1 - squares[:-1] / squares[-1]) + 1e-3 * squares[-1])
                if split.max() > self.constants.switch_share * (left @ left - residual @ residual):
                    row, gain = int(design.sample_rows[split.argmax() + 1]), split.max() / (left.var() + 1e-30)
                    yield Split(effect, row, series, lag, design.links.number(terms.opens[term, 0]), gain)

    def _channel(self, channel: int) -> tuple[np.ndarray, Any, Any]:
        """[link, row]: that channel of each input, or its last; and that and its squares on the device."""
        if channel not in self._channels:
            terms, links, most = self.design.terms, slice(self.design.links.count), self.constants.input_clip
            inputs = self.design.sampled(terms.start[links] + np.minimum(channel, terms.size[links] - 1))
            self._channels[channel] = inputs.clip(-most, most, out=inputs), *self._with_squares(inputs)
        return self._channels[channel]

    def _with_squares(self, inputs: np.ndarray) -> tuple[Any, Any]:
        placed = to_device(inputs, self.device)
        return placed, placed * placed

    def _statistic(self, weighted: np.ndarray, inputs: Any, squares: Any) -> np.ndarray:
        placed = to_device(weighted, self.device)
        # Scaled by its own spread, so that a few spikes cannot carry it.
        return to_numpy((placed @ inputs.T) ** 2 / ((placed * placed) @ squares.T + 1e-6)) / self.design.inflation

    def _input(self, link: int, channel: int) -> list[int]:
        """(series, lag)"""
        terms = self.design.terms
        return list(terms.columns[terms.start[link] + channel, :2].tolist())

    def _term(self, role: Role, columns: Sequence[tuple[int, ...]], cost: float, link: int, other: int = FREE) -> Term:
        number = self.design.links.number
        return Term(role, np.array(columns), cost + self.shape_costs, (number(link), number(other)))


def _best(net: np.ndarray, most: int) -> np.ndarray:
    hits = np.flatnonzero(net > 0)
    return hits if len(hits) < 2 else hits[np.argsort(-net[hits], kind="stable")[:most]]
