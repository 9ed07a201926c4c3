"""One equation's fit and evidence, under any graph and form.

With prior spreads s on the columns X, and A = XᵀX + diag(1 / s²),

    β = A⁻¹ Xᵀy,    -2 log evidence = log det A + Σ log s² + ν log(yᵀy - βᵀXᵀy).

A unit root is a prior that holds a sum of coefficients.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.special import softmax

from tscausalnn.effects.forms import Form, Prior, Terms
from tscausalnn.effects.series import Series
from tscausalnn.model.columns import evaluate, pattern_indicators
from tscausalnn.stats.calendar import moments_of
from tscausalnn.stats.fixed_effects import FixedEffects
from tscausalnn.stats.regression import solve

_HELD = 1e4  # the precision of a sum that is held, for each row
_RIDGE, _COLLINEAR, _LEAST_NOISE = 1e-10, 1e-9, 1e-4
_NEGLIGIBLE = 1e-3  # a form's probability
_MOST_LEVERAGE = 0.9
# Rows with a filled input are left out if that leaves this share of them, and that many for each column.
_LEAST_SHARE_COMPLETE, _ROWS_PER_COLUMN = 0.25, 3


@dataclass(frozen=True)
class Sample:
    """What all equations are fitted to.

    Attributes:
        values: [series, row of the panel] for the rising series `numbers`.
        luck: [block of `rows`, draw], standard normal.
        shared: Work on the columns and rows of the last equation, which a vector autoregression's next has too.
    """

    series: Series
    numbers: np.ndarray
    values: np.ndarray
    rows: np.ndarray
    luck: np.ndarray
    seed: int
    shared: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Solved:
    """`root` is the Cholesky factor of A on the `active` columns, and `projected` is root⁻¹ Xᵀy."""

    active: np.ndarray
    precision: np.ndarray
    root: np.ndarray
    projected: np.ndarray
    noise: float
    evidence: float

    def coefficients(self, push: np.ndarray) -> np.ndarray:
        """[active, draw] with `push` [active, draw] added to Xᵀy."""
        if not len(self.active):
            return push
        return np.asarray(dtrtrs(self.root, self.whitened(push) + self.projected[:, None], lower=1, trans=1)[0])

    def whitened(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(dtrtrs(self.root, x, lower=1)[0]) if len(self.active) else x


class Regression:
    """An equation's columns and, last, its target, without the constant, the calendar and any hidden driver."""

    def __init__(self, sample: Sample, terms: Terms) -> None:
        series, variable, self.terms = sample.series, terms.variable, terms
        equations, model, self.used = series.equations, series.equations.model, _usable(sample, terms)
        rows, columns = sample.rows[self.used], np.vstack([terms.columns, [series.of(variable), 0, 0, 0]])
        columns[:, ::2] = sample.numbers.searchsorted(columns[:, ::2])
        self.x = x = evaluate(sample.values, columns, rows).astype(float)
        # What lasts is explained by its change, so that its prior is centred on a random walk.
        self.last_value = np.flatnonzero((terms.lasting == variable) & (terms.columns[:, 1] == 1))
        x[-1] -= x[self.last_value].sum(axis=0)
        self.means, spent = x.mean(axis=1)[None], 1
        if len(model.patterns):
            cells = pattern_indicators(
                model.patterns, moments_of(equations.panel, rows), series_of_patterns(series, rows)
            )
            effects = FixedEffects(cells, np.ones(len(rows)))
            self.means, spent = effects.solve(effects.indicators.T @ x.T), 1 + effects.spent  # type: ignore[union-attr]
            x -= (effects.indicators @ self.means).T
        else:
            x -= self.means.T
        self.spent, self.freedom, self.hidden = spent, max(len(rows) - spent, 1), np.zeros(len(rows))
        self._on_hidden = np.zeros(len(x))
        if model.hidden.size and np.ptp(hidden := model.hidden[variable, rows].astype(float)):
            self.hidden = (hidden - hidden.mean()) / np.linalg.norm(hidden - hidden.mean())
            self._on_hidden = x @ self.hidden
            x -= np.outer(self._on_hidden, self.hidden)
        self._shared = shared = _inputs_work(sample, terms, self.used, x[:-1])
        self.gram, found = np.pad(shared["gram"], (0, 1)), np.flatnonzero(terms.present[0])
        self.gram[-1] = self.gram[:, -1] = x @ x[-1]
        left = self.gram[-1, -1] - self.gram[-1, found] @ solve(self.gram[np.ix_(found, found)], self.gram[-1, found])
        noise = np.sqrt(max(left / max(self.freedom - len(found), 1), _LEAST_NOISE**2))
        self.prior = Prior(series, terms, noise, len(rows), shared["is_flat"])
        self.gram[-1, -1] += _RIDGE * (len(rows) + self.gram[-1, -1])
        self._ridge = _RIDGE * self.gram.diagonal()[:-1]
        self.solved, self._holding = cache(self._solve), cache(self._held_sums)

    def chances(self, graph: int) -> np.ndarray:
        """[form] the posterior probabilities."""
        return np.asarray(softmax([self.solved(graph, form).evidence for form in self.terms.forms]))

    def mean(self, graph: int) -> tuple[np.ndarray, float]:
        """The coefficients and the noise, averaged over the forms with a unit root or, if they weigh more, without.

        Halfway between the two lies an effect that slowly fades, which neither account has.
        """
        forms, chances = list(self.terms.forms), self.chances(graph)
        accounts = np.array([form.has_unit_root for form in forms], int)
        chances *= accounts == np.bincount(accounts, chances).argmax()
        likely = np.flatnonzero(chances >= _NEGLIGIBLE * chances.max())
        beta, noise = np.zeros(len(self.terms.columns)), 0.0
        for at, weight in zip(likely, chances[likely] / chances[likely].sum(), strict=True):
            solved = self.solved(graph, forms[at])
            beta[solved.active] += weight * solved.coefficients(np.zeros((len(solved.active), 1)))[:, 0]
            noise += weight * solved.noise
        return beta, noise

    def residuals(self, beta: np.ndarray) -> tuple[np.ndarray, float]:
        """[row] under the first graph, enlarged for each row's pull on its own fit; and their degrees of freedom."""
        # With no prior, the leverage hangs on the inputs alone.
        if not (self._shared["is_flat"] and "leverage" in self._shared):
            best = self.solved(0, list(self.terms.forms)[int(self.chances(0).argmax())])
            self._shared["leverage"] = (best.whitened(self.x[best.active]) ** 2).sum(axis=0)
        leverage = self._shared["leverage"] + self.spent / self.x.shape[1]
        left = (self.x[-1] - beta @ self.x[:-1]) / np.sqrt(1 - np.minimum(leverage, _MOST_LEVERAGE))
        return left, max(len(left) - leverage.sum(), 3)

    def hidden_part(self, beta: np.ndarray) -> np.ndarray:
        """[row] what a hidden driver adds. Its future is unknown, so it counts as noise."""
        return np.asarray(self.hidden * (self._on_hidden[-1] - beta @ self._on_hidden[:-1]))

    def _held_sums(self, has_unit_root: bool, takes_changes: bool) -> tuple[np.ndarray, np.ndarray]:
        """[sum, column] those that are held at zero, and the Gram matrix with their precision."""
        lasting, own = self.terms.lasting, self.terms.variable
        held = [at for at in set(lasting.tolist()) - {-1} if (has_unit_root if at == own else takes_changes)]
        sums = np.sqrt(_HELD * self.freedom) * (np.append(lasting, -1) == np.array(held)[:, None])
        return sums[:, :-1] ** 2, self.gram + sums.T @ sums

    def _solve(self, graph: int, form: Form) -> Solved:
        variances = np.append(self.prior.spreads(graph, form) ** 2, 1)
        sums, gram = self._holding(form.has_unit_root, form.takes_changes)
        both = variances.nonzero()[0]
        active, matrix = both[:-1], gram.take(both, axis=0).take(both, axis=1)
        precision = 1 / variances[active] + self._ridge[active]
        matrix.ravel()[: -1 : len(both) + 1] += precision
        root = dpotrf(matrix, lower=1)[0]
        diagonal = np.abs(root.diagonal())
        evidence = np.log(precision / diagonal[:-1] ** 2).sum() / 2 - self.freedom * np.log(diagonal[-1])
        if len(sums):
            evidence += np.log1p(sums @ variances[:-1]).sum() / 2
        return Solved(
            active,
            precision,
            root[:-1, :-1],
            root[-1, :-1],
            diagonal[-1] / np.sqrt(self.freedom),
            evidence + self.terms.forms[form],
        )


def _inputs_work(sample: Sample, terms: Terms, used: np.ndarray, inputs: np.ndarray) -> dict[str, Any]:
    """The inputs' Gram matrix, and whether least squares can do without a prior; as before, if they are the same."""
    key, shared = (terms.columns.tobytes(), terms.present[0].tobytes(), used.tobytes()), sample.shared
    if not terms.is_flat or shared.get("key") != key:
        shared.clear()
        shared.update(key=key, gram=(gram := inputs @ inputs.T), is_flat=terms.is_flat and _has_full_rank(gram))
    return shared


def _has_full_rank(gram: np.ndarray) -> bool:
    """Exact sums lack it, and so do lags whose gaps were filled from one another."""
    root, failed = dpotrf(gram, lower=1)
    return not failed and bool((root.diagonal() ** 2 > _COLLINEAR * gram.diagonal()).all())


def series_of_patterns(series: Series, rows: np.ndarray, ahead: np.ndarray | int = 0) -> np.ndarray:
    """[pattern, row] what multiplies each of the calendar's patterns."""
    equations = series.equations
    numbers = series.from_model(equations.model.patterns[:, -1])
    return series.clock(numbers, equations.panel.step[rows] + ahead, equations.panel.run[rows])


def _usable(sample: Sample, terms: Terms) -> np.ndarray:
    """The places in the sample's rows where the variable was read and, if enough are left, its inputs too."""
    series, rows = sample.series, sample.rows
    is_read = series.readings[terms.variable, rows]
    if is_read.sum() < 2:
        return np.arange(len(rows))
    factors = terms.columns[terms.present[0]].reshape(-1, 2)
    cause = series.variable_of(factors[:, 0])
    is_complete = is_read.copy()
    for variable, lag in set(zip(cause[cause >= 0].tolist(), factors[cause >= 0, 1].tolist(), strict=True)):
        is_complete &= (series.readings if variable == terms.variable else series.measured)[variable].take(rows - lag)
    enough = max(_LEAST_SHARE_COMPLETE * is_read.sum(), _ROWS_PER_COLUMN * (1 + len(factors) / 2))
    return np.flatnonzero(is_complete if is_complete.sum() >= enough else is_read)
