"""Tests in which members are the unit of evidence as far as there are members, and rows otherwise.

An estimate's variance is λ v + c. Here v is what the rows give, with errors robust to changing variance and to
autocorrelation (Newey and West 1987); λ ≥ 1 is how much more the members differ than their rows explain; and c is what
members add by sharing their shocks, as stations share weather (Driscoll and Kraay 1998). The members' scatter
measures λ with d degrees of freedom, and the p-value is averaged over what λ may then be:

    p = ∫ P(F > statistic / (λ v + c)) · λ^(-d/2) exp(-d λ̂ / 2λ) · prior(λ) dλ.

The prior is 1 / λ, which alone gives Welch's (1951) test on the members, plus a mass at λ = 1: the chance, given all
links, that members differ on none. That mass matters only with very few members. With one a side, d = 0 and λ = 1.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, expit, fdtrc, stdtrit

from tscausalnn.groups.sides import Estimates, Side
from tscausalnn.groups.study import Study

_RATIOS = np.exp(np.arange(0, 12, 0.1))
_USUAL_RATIOS = 25  # of those, up to λ = 12, stand for members that differ
_MOST_ALIKE = 0.99
_MOST_FREEDOM = 200  # past which the likelihood would fall between two of the ratios
_BORROWED_FREEDOM = 2  # that each side's λ takes from that of all sides
_LEAST_FREEDOM = 0.2


@dataclass(frozen=True)
class Errors:
    """Arrays [quantity, side] of values and their errors. A side that cannot tell has NaN for its value.

    Attributes:
        unit: [quantity, 1], in which all else is held, so that no square overflows.
        rows, plain: v, and the same without autocorrelation.
        ratio, freedom: The side's own λ̂ and d.
        by_member, by_moment: [quantity, side, cluster] sums of the rows' influence.
    """

    unit: np.ndarray
    value: np.ndarray
    rows: np.ndarray
    plain: np.ndarray
    row_freedom: np.ndarray
    ratio: np.ndarray
    freedom: np.ndarray
    by_member: np.ndarray
    by_moment: np.ndarray | None

    @property
    def steadied(self) -> np.ndarray:
        """λ̂ for each side, raised a little towards that of all: a few members may agree by chance, and one must."""
        total = self.freedom.sum(axis=1, keepdims=True)
        common = (self.freedom * self.ratio).sum(axis=1, keepdims=True) / np.maximum(total, 1e-9)
        blend = (self.freedom * self.ratio + _BORROWED_FREEDOM * common) / (self.freedom + _BORROWED_FREEDOM)
        return np.where(total > _LEAST_FREEDOM, np.maximum(blend, self.ratio * (self.freedom > _LEAST_FREEDOM)), 1)

    @property
    def steadied_freedom(self) -> np.ndarray:
        """The d of that. A side of one member has the others'."""
        total = self.freedom.sum(axis=1, keepdims=True)
        return np.where(self.freedom > _LEAST_FREEDOM, np.clip(self.freedom, _BORROWED_FREEDOM, total), total)

    def margin(self, level: float = 0.95) -> np.ndarray:
        """Half the width of each value's confidence interval."""
        shared = 0 if self.by_moment is None else np.maximum((self.by_moment**2).sum(axis=2) - self.plain, 0)
        freedom = np.where(self.steadied_freedom > _LEAST_FREEDOM, self.steadied_freedom, np.inf)
        quantile = stdtrit(np.maximum(np.minimum(freedom, self.row_freedom), 1), (1 + level) / 2)
        return self.unit * quantile * np.sqrt(np.maximum(self.steadied, 1) * self.rows + shared)

    @property
    def scatter_p(self) -> np.ndarray:
        """The chance that members with equal slopes would scatter this much."""
        return np.where(self.freedom > _LEAST_FREEDOM, chdtrc(self.freedom + 1e-9, self.freedom * self.ratio), 1)


@dataclass(frozen=True)
class Test:
    """Arrays [quantity]. Under the null, statistic / (λ + shared) is F with `contrasts` and `row_freedom` degrees."""

    statistic: np.ndarray
    contrasts: np.ndarray
    row_freedom: np.ndarray
    shared: np.ndarray
    ratio: np.ndarray
    freedom: np.ndarray

    @property
    def likelihood(self) -> np.ndarray:
        """[quantity, λ], up to a factor."""
        log = -np.minimum(self.freedom, _MOST_FREEDOM)[:, None] / 2 * (np.log(_RATIOS) + self.ratio[:, None] / _RATIOS)
        return np.exp(log - log.max(axis=1, keepdims=True))

    def p_values(self, alike: float) -> np.ndarray:
        """`alike` is the prior chance of λ = 1. NaN where nothing could be compared."""
        chance = self.likelihood * (1 - alike) / _USUAL_RATIOS * (self.freedom > _LEAST_FREEDOM)[:, None]
        chance[:, 0] += self.likelihood[:, 0] * alike + 1e-300
        ratios = self.statistic[:, None] / (_RATIOS + self.shared[:, None])
        tails = fdtrc(np.maximum(self.contrasts, 1)[:, None], np.maximum(self.row_freedom, 1)[:, None], ratios)
        return np.where(self.contrasts > 0, (chance * tails).sum(axis=1) / chance.sum(axis=1), np.nan)


def chance_alike(likelihood: np.ndarray) -> float:
    """That members differ on no link, from even odds and each link's `Test.likelihood`."""
    log_odds = np.log((likelihood[:, 0] + 1e-300) / (likelihood[:, :_USUAL_RATIOS].mean(axis=1) + 1e-200)).sum()
    return float(min(expit(log_odds), _MOST_ALIKE))


class Clusters:
    """Sums the influence of rows by member and by moment."""

    def __init__(self, study: Study, sides: list[Side]) -> None:
        self.sides, self.members, self.moment = sides, len(study.members), study.moment
        self.moments = 0 if self.moment is None else int(self.moment.max() + 1)

    def errors(self, estimates: list[Estimates]) -> Errors:
        """From each side's estimates of the same quantities."""
        unit = np.nan_to_num(np.fmax.reduce([own.least_error for own in estimates]), nan=1)[:, None]
        value = np.array([own.value for own in estimates]).T / unit
        rows, plain, row_freedom, freedom = np.ones((4, *value.shape))
        by_member, by_moment = np.zeros((*value.shape, self.members)), np.zeros((*value.shape, self.moments))
        for k, (side, own) in enumerate(zip(self.sides, estimates, strict=True)):
            own = replace(own, influence=own.influence / unit, least_error=own.least_error / unit[:, 0])
            plain[:, k] = (own.influence**2).sum(axis=1)
            rows[:, k] = np.fmax(plain[:, k] + np.maximum(_autocovariance(own.influence), 0), own.least_error**2)
            share, row_freedom[:, k] = own.share.clip(0, 1), own.row_freedom
            freedom[:, k] = np.maximum(1 / np.maximum((share * share).sum(axis=1), 1 / len(side.members)) - 1, 0)
            # A member draws the mean towards itself, and so seems nearer to it than it is.
            by_member[:, k, side.members] = side.sums(own.influence) / np.sqrt(np.maximum(1 - share, 1e-3))
            if self.moment is not None:
                for sums, influence in zip(by_moment[:, k], own.influence, strict=True):
                    sums[:] = np.bincount(self.moment[side.rows], influence, self.moments)
        is_known = ~np.isnan(value)
        rows, row_freedom, freedom = np.where(is_known, rows, 1), np.where(is_known, row_freedom, 1), freedom * is_known
        ratio = (by_member**2).sum(axis=2) / rows
        return Errors(
            unit, value, rows, plain, row_freedom, ratio, freedom, by_member, by_moment if self.moments else None
        )


def _autocovariance(influence: np.ndarray) -> np.ndarray:
    """What neighbouring rows add to a sum's variance, with Bartlett's weights."""
    width = int(influence.shape[1] ** (1 / 3)) + 1
    total = np.zeros(len(influence))
    for lag in range(1, width):
        total += 2 * (1 - lag / width) * np.einsum("qt,qt->q", influence[:, lag:], influence[:, :-lag])
    return total


def against_zero(errors: Errors) -> Test:
    """That the one side's values are zero."""
    value, rows = errors.value[:, 0], errors.rows[:, 0]
    shared = 0 * rows if errors.by_moment is None else (errors.by_moment[:, 0] ** 2).sum(axis=1) - errors.plain[:, 0]
    own = errors.row_freedom[:, 0], np.maximum(shared, 0) / rows, errors.ratio[:, 0], errors.freedom[:, 0]
    return Test(np.nan_to_num(value) ** 2 / rows, 1 * ~np.isnan(value), *own)


def between_sides(errors: Errors) -> Test:
    """That the sides' values are equal."""
    is_known, steadied = ~np.isnan(errors.value), errors.steadied
    contrasts, precision = is_known.sum(axis=1) - 1, is_known / (np.maximum(steadied, 1) * errors.rows)
    part = precision / (precision.sum(axis=1, keepdims=True) + 1e-300)
    rest = (1 - part) * is_known

    def scatter(x: np.ndarray) -> np.ndarray:
        """The weighted sum of squares between the sides, for `x` [quantity, side, cluster]."""
        return np.einsum("qk,qkc->q", precision, (x - np.einsum("qk,qkc->qc", part, x)[:, None]) ** 2)

    def expected(variances: np.ndarray) -> np.ndarray:
        """What that would be for independent sides."""
        return (precision * rest * variances).sum(axis=1) + 1e-300

    def welch(freedom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The joint degrees of freedom, and how much the weights' being estimated raises the statistic."""
        doubt, sides = (rest * rest / np.maximum(freedom, 1e-3)).sum(axis=1) + 1e-12, np.maximum(contrasts, 1) + 1
        return (sides * sides - 1) / (3 * doubt), 1 + 2 * (sides - 2) * doubt / (sides * sides - 1)

    of_rows = expected(errors.rows)
    # A member who is on several sides brings the same slope to each, which then cancels.
    unpaired = scatter(errors.by_member) / expected(errors.ratio * errors.rows)
    paired = np.count_nonzero(np.count_nonzero(errors.by_member, axis=1) > 1, axis=1)
    total = errors.freedom.sum(axis=1)
    total *= 1 - paired / np.maximum(np.count_nonzero(errors.by_member, axis=(1, 2)), 1)
    freedom, for_members = welch(errors.steadied_freedom)
    row_freedom, for_rows = welch(errors.row_freedom)
    shared = 0 * of_rows if errors.by_moment is None else scatter(errors.by_moment) - expected(errors.plain)
    statistic = scatter(np.nan_to_num(errors.value)[..., None]) / of_rows
    return Test(
        statistic / for_rows / np.where(total > _LEAST_FREEDOM, for_members, 1),
        contrasts,
        row_freedom,
        np.maximum(shared, 0) / of_rows,
        unpaired * expected(steadied * errors.rows) / of_rows,
        np.minimum(freedom, total),
    )
