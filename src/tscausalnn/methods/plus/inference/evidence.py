"""Settle one equation on its weighted rows, and weigh the evidence for each of its links.

A link's effect e[t] is what its columns explain and the equation's other columns cannot. With residuals r[t],

    W = Σ e² / (σ² v),    net gain = ν log(1 + W / ν) - the cost of the link's shape,

where ν is the residual's degrees of freedom, and the variance inflation v is the largest of those for leverage and
changing variance (HC3; MacKinnon and White 1985), for autocorrelation (by blocks), and for random walks.

Where e rests on a few rows, as with rare events or heavy tails, that test cannot be trusted: a line passes through any
one outlier. The gain is then at most that of van der Waerden's (1952) rank test, which counts events: the correlation
of e with the normal scores of what the other columns leave.

Among many candidates and few rows, a few can always be found that fit the noise together, and each then looks sure
beside the rest. So a link's gain beyond its cost is at most that of any set of weaker links with it, taken as one.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc, chdtri

from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.search.least_squares import RESIDUAL_FLOOR
from tscausalnn.methods.plus.search.stepwise import Selection, stepwise
from tscausalnn.stats.regression import normal_scores, winsorise

_ROWS_AT_A_TIME = 50_000


@dataclass(frozen=True)
class Shortlist:
    """Some terms, each cut to `size` columns, with the depth to start from."""

    terms: np.ndarray
    size: np.ndarray
    depth: np.ndarray

    def columns(self, design: Design) -> np.ndarray:
        return np.repeat(design.terms.start[self.terms] - self.start, self.size) + np.arange(self.size.sum())

    def affordable(self, design: Design, link_cost: np.ndarray) -> "Shortlist":
        """Without the terms that open a forbidden link."""
        stays = link_cost[design.terms.opens[self.terms]].max(axis=1) < np.inf
        return Shortlist(self.terms[stays], self.size[stays], self.depth[stays])

    @property
    def start(self) -> np.ndarray:
        return np.cumsum(self.size) - self.size


@dataclass(frozen=True)
class Equation:
    """A settled equation.

    Attributes:
        covariance: Of `selection.beta`.
        net: For each link, kept or dropped, its net gain.
        strength: For each kept link, its partial correlation with the target.
        gains: [link], the same for every link on offer; from the Gram matrix for those that were not tested.
        joint: For each cause with several links, under the first: the net gain that one link would need to be as
            unlikely by chance as they are together.
        lacks_past: Whether the target's last value was missing on rows of the test.
    """

    selection: Selection
    covariance: np.ndarray
    net: dict[int, float] = field(default_factory=dict)
    strength: dict[int, float] = field(default_factory=dict)
    gains: np.ndarray = field(default_factory=lambda: np.empty(0))
    joint: dict[int, float] = field(default_factory=dict)
    lacks_past: bool = False


def select_among(
    design: Design, shortlist: Shortlist, moments: np.ndarray, rows: int, link_cost: np.ndarray, depth: np.ndarray
) -> tuple[np.ndarray, Selection]:
    """Run `stepwise` on the `moments` of a shortlist's columns and, last, the target. Returns the columns used too."""
    terms = shortlist.terms
    problem = moments, moments[-1], moments[-1, -1], max(rows, 1) / design.inflation, shortlist.start, shortlist.size
    prices = design.terms.cost[terms], design.terms.opens[terms], link_cost
    depth, used, *rest = stepwise(*problem, *prices, depth, design.constants.search)
    return used, Selection(terms, depth, shortlist.columns(design)[used], *rest)  # type: ignore[arg-type]


def settle(
    design: Design,
    shortlist: Shortlist,
    x: np.ndarray,
    target: int,
    spent: int,
    link_cost: np.ndarray,
) -> Equation:
    """Select, then drop the links whose robust evidence falls short of their cost, weakest first.

    Args:
        x: [column, row], the shortlist's columns and, last, the target; all weighted.
        spent: Degrees of freedom already taken out of `x`.
    """
    moments = x @ x.T
    link_cost, depth, constants = link_cost.copy(), shortlist.depth, design.constants.evidence
    net: dict[int, float] = {}
    while True:
        used, selection = select_among(design, shortlist, moments, x.shape[1] - spent, link_cost, depth)
        fit = _Fitted(design, shortlist, selection, used, x, moments, spent)
        if not len(links := fit.links):
            return Equation(selection, fit.variance * fit.inverse, net)
        gains, cost = fit.net_gains(target, link_cost), link_cost[links]
        net.update(zip(links.tolist(), gains.tolist(), strict=True))
        if (gains >= cost).all():
            strength = np.sqrt(fit.explained / (fit.explained + fit.variance * fit.freedom))
            strengths, joint = dict(zip(links.tolist(), strength, strict=True)), fit.joint_gains(target)
            return Equation(selection, fit.variance * fit.inverse, net, strengths, joint=joint)
        fails = (gains < constants.clearly_out * cost) & (cost > 0)
        fails[np.argmin(gains - cost)] = True
        link_cost[links[fails]], depth = np.inf, selection.depth * ~fit.involved[fails].any(axis=0)


class _Fitted:
    """Least squares for one selection, and each of its links' part in it.

    Attributes:
        involved: bool [link, term of the shortlist], and `reads` bool [link, column used].
        effects: [link, row], with `explained` [link] their sums of squares.
    """

    def __init__(
        self,
        design: Design,
        shortlist: Shortlist,
        selection: Selection,
        used: np.ndarray,
        x: np.ndarray,
        moments: np.ndarray,
        spent: int,
    ) -> None:
        self.design, self.selection, self.links = design, selection, design.terms.links_of(selection.used)
        inputs, beta, count = x[used], selection.beta, x.shape[1]
        self.residual, self.freedom = x[-1] - beta @ inputs, max(count - spent - len(used) - 1, 1)
        self.variance = (self.residual @ self.residual + RESIDUAL_FLOOR * moments[-1, -1] + 1e-30) / self.freedom
        self.inverse = inverse = np.linalg.inv(moments.take(used, axis=0).take(used, axis=1))
        self.involved = (design.terms.opens[selection.terms] == self.links[:, None, None]).any(axis=2) & (
            selection.depth > 0
        )
        self.reads = self.involved[:, np.repeat(np.arange(len(shortlist.size)), shortlist.size)[used]]
        self.inputs = inputs
        self.effects, self.explained = self._effects(self.reads)
        parts = (inputs[:, at : at + _ROWS_AT_A_TIME] for at in range(0, count, _ROWS_AT_A_TIME))
        self.leverage = np.concatenate([np.einsum("ct,ct->t", inverse @ part, part) for part in parts]) + spent / count

    def _effects(self, reads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of some sets of columns [set, column used]."""
        beta, inverse = self.selection.beta, self.inverse
        weights = reads * (beta / inverse.diagonal())
        for row in np.flatnonzero(reads.sum(axis=1) > 1):
            own = reads[row].nonzero()[0]
            weights[row, own] = np.linalg.solve(inverse[own[:, None], own], beta[own])
        effects = weights @ inverse @ self.inputs
        return effects, np.einsum("lt,lt->l", effects, effects) + 1e-200

    def joint_gains(self, target: int) -> dict[int, float]:
        """See `Equation.joint`. The lags of a smooth cause stand in for each other, so none need matter alone."""
        design, cause = self.design, self.design.links.cause(self.links).tolist()
        if not (several := [one for one in dict.fromkeys(cause) if cause.count(one) > 1 and one != target]):
            return {}
        members = np.equal.outer(several, cause)
        effects, explained = self._effects(members @ self.reads)
        wald = self._robust(target, effects, explained, explained / self.variance, np.ones(len(several), bool))
        shape = (members @ self.involved) @ design.terms.cost[self.selection.terms, self.selection.depth]
        p = chdtrc(members.sum(axis=1), np.maximum(self.freedom * np.log1p(wald / self.freedom) - shape, 0))
        # There are about as many sets of lags that follow each other as there are lags, for each first lag.
        gains = chdtri(1, np.clip(p * design.links.lags / 2, 1e-300, 1))
        return dict(zip(self.links[members.argmax(axis=1)].tolist(), gains.tolist(), strict=True))

    def net_gains(self, target: int, link_cost: np.ndarray) -> np.ndarray:
        """[link]"""
        design, freedom, explained, involved = self.design, self.freedom, self.explained, self.involved
        constants, cost = design.constants.evidence, link_cost[self.links]
        term_cost = design.terms.cost[self.selection.terms, self.selection.depth]
        # A link that is one factor of a product also pays for a partner that has no other term.
        goes_too = ~((~involved[:, None] & involved).any(axis=2)) & ~np.eye(len(cost), dtype=bool)
        shape = involved @ term_cost + goes_too @ np.maximum(cost, 0)
        # Links that only just got in may have been picked for fitting the noise, which would flatter the others.
        marginal = explained * (
            freedom * np.log1p(explained / self.variance / freedom) < constants.clearly_in * (cost + shape)
        )
        wald = explained / (self.variance + (marginal.sum() - marginal) / freedom)
        wald = self._robust(target, self.effects, explained, wald, design.links.cause(self.links) != target)
        gains = (freedom - 0.5) * np.log1p(wald / freedom) - shape
        if np.count_nonzero(cost > 0) > 1 and cost[cost > 0].sum() > constants.crowded_cost * freedom:
            weakest = np.argsort(np.where(cost > 0, gains - cost, np.inf), kind="stable")[: np.count_nonzero(cost > 0)]
            gains[weakest] = np.minimum(gains[weakest], cost[weakest] + self._joint_surplus(weakest, term_cost, cost))
        return gains

    def _robust(
        self, target: int, effects: np.ndarray, explained: np.ndarray, wald: np.ndarray, is_other: np.ndarray
    ) -> np.ndarray:
        """`wald` over its variance inflation, and at most that of the rank test where that is called for."""
        design, constants = self.design, self.design.constants.evidence
        scores = effects * (self.residual / np.maximum(1 - self.leverage, 0.01))
        sandwich = _sandwich_inflation(scores, explained * self.variance, len(self.residual) / self.freedom)
        drift = 1 + is_other * _drift_inflation(design, self.selection, target, effects, explained)
        # A short series' memory is underestimated (Kendall 1954), and another's past makes up for it.
        bias = 1 + is_other * constants.memory_bias / self.freedom
        wald = wald / (np.maximum(np.maximum(sandwich, drift), design.inflation) * bias)
        squares = effects * effects
        if (is_sparse := explained**2 < constants.few_events * np.einsum("lt,lt->l", squares, squares)).any():
            ranked = _rank_wald(effects[is_sparse], self.residual, constants.fewest_events)
            wald[is_sparse] = np.minimum(wald[is_sparse], ranked * self.freedom / design.inflation)
        return np.asarray(wald)

    def _joint_surplus(self, weakest: np.ndarray, term_cost: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """For each of the links `weakest`: the least gain, beyond all costs, of a set of the weakest that holds it."""
        goes = np.logical_or.accumulate(self.reads[weakest], axis=0)
        order, sizes = np.argsort(-goes.sum(axis=0), kind="stable"), goes.sum(axis=1)
        block = self.inverse[np.ix_(order, order)]
        root = np.linalg.cholesky((block + block.T) / 2 + 1e-9 * np.diag(block.diagonal()))
        rise = np.append(0, np.cumsum(np.linalg.solve(root, self.selection.beta[order]) ** 2))[sizes]
        ratio = rise / self.variance / self.freedom / self.design.inflation
        gain = (self.freedom + sizes / 2 - 1) * np.log1p(ratio)  # with Bartlett's factor
        surplus = gain - np.logical_or.accumulate(self.involved[weakest], axis=0) @ term_cost - np.cumsum(cost[weakest])
        return np.minimum.accumulate(surplus[::-1])[::-1]


def _rank_wald(effects: np.ndarray, residual: np.ndarray, fewest_events: int) -> np.ndarray:
    """[link] ρ² / (1 - ρ²), for the correlation ρ of each effect [link, row] with the normal scores of the rest."""
    effect, rest = winsorise(effects, fewest_events), normal_scores(residual + effects)
    effect -= effect.mean(axis=1, keepdims=True)
    squared = np.maximum((effect * rest).sum(axis=1), 0) ** 2 / (
        (effect**2).sum(axis=1) * np.maximum((rest**2).sum(axis=1), len(residual) - 3 * np.log(len(residual))) + 1e-200
    )
    return squared / (1 - squared + 1e-9)


def _drift_inflation(
    design: Design, selection: Selection, target: int, effects: np.ndarray, explained: np.ndarray
) -> np.ndarray:
    """Where the target wanders like a random walk, any slow effect seems to explain it (Dickey and Fuller 1979)."""
    memory, count, constants = selection.memory(design, target), effects.shape[1], design.constants.evidence
    width = int(np.sqrt(count))
    slow = (np.add.reduceat(effects, np.arange(0, count, width), axis=1) ** 2).sum(axis=1) / width / explained
    renewals = count * max(1 - memory, 0) / constants.drift_renewals
    return constants.drift_inflation * np.maximum(slow - 1 / width, 0) / (1 + renewals**2)


def _sandwich_inflation(scores: np.ndarray, expected: np.ndarray, overfit: float) -> np.ndarray:
    """How much more each link's score [link, row] varies than least squares expects: row by row, or in blocks."""
    by_row = np.einsum("lt,lt->l", scores, scores) / overfit
    blocks = np.add.reduceat(scores, np.arange(0, scores.shape[1], int(np.sqrt(scores.shape[1]))), axis=1)
    # Few blocks give a noisy figure, so only what lies two standard errors above the expected one counts.
    by_block = np.einsum("lb,lb->l", blocks, blocks) / (1 + 2 * np.sqrt(2 / blocks.shape[1]))
    return np.maximum(by_row, by_block) / expected
