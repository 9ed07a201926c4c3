"""Hidden drivers common to many variables, by structural EM (Friedman 1998) on a factor model of the residuals.

    residual[t] = Λ f[t] + e[t],    f[t] = B · (common past inputs) + surprise[t]

The E step estimates f, and the M step is the search, with f's present and past on offer to every equation.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.links import Candidates
from tscausalnn.methods.plus.basis.terms import Role, Term, plain_columns
from tscausalnn.methods.plus.search.stepwise import Selection, select
from tscausalnn.methods.plus.search.structure import Search, Structure, in_order
from tscausalnn.model.columns import evaluate
from tscausalnn.stats.factors import factor_analysis, principal_components, shared_part
from tscausalnn.stats.regression import solve


@dataclass(frozen=True)
class _Estimate:
    """The designs with the drivers in them, their part of the score, and whether all of them show clearly."""

    designs: Designs
    cost: float
    is_clear: bool


def explain_hidden(structure: Structure, link_costs: np.ndarray, search: Search, seed: int) -> Structure:
    """Add drivers, one at a time, for as long as they explain the data more cheaply than links do."""
    constants = structure.designs.common.constants.hidden
    best = sum(equation.score for equation in structure.equations)
    for count in range(1, constants.most + 1):
        if structure.designs.common.basis.is_dense.sum() < 2 + 2 * count or not _hints_at_driver(structure):
            break
        trial, score = _with_one_more(structure.designs, link_costs, search, seed)
        if trial is None or score > best - constants.driver_cost:
            break
        best, structure = score, trial
    return structure


def driven(designs: Designs, equations: list[Selection]) -> list[list[int]]:
    """For each hidden driver, the variables whose equations use its present value."""
    if not (count := _drivers(designs)):
        return []
    used = [designs[i].terms.columns[equation.columns, 0] for i, equation in enumerate(equations)]
    return [[i for i, series in enumerate(used) if draw in series] for draw in _series_of(count)[0]]


def _drivers(designs: Designs) -> int:
    return (len(designs.common.basis.series) - designs.common.basis.end_of_clock) // 2


def _with_one_more(
    designs: Designs, link_costs: np.ndarray, search: Search, seed: int
) -> tuple[Structure | None, float]:
    """The structure with another driver, and its score; None if that driver does not show clearly."""
    common, candidates, constants = designs.common, designs.candidates, designs.common.constants.hidden
    equations = [
        select(designs[i], i, cost, np.flatnonzero(designs[i].terms.role < Role.HIDDEN))
        for i, cost in enumerate(candidates.split(_dearer(candidates, link_costs, np.inf)))
    ]
    draw, mean = _series_of(_drivers(designs) + 1)[:, -1]
    terms = [Term(Role.HIDDEN, plain_columns([draw]), np.array([constants.present_cost]))] + [
        Term(Role.HIDDEN, plain_columns([mean], lag), np.array([constants.past_cost]))
        for lag in range(1, min(candidates.lags, constants.longest_lag + 1))
    ]
    basis = common.basis.with_values(np.array([draw, mean]), common.rows, np.zeros(1))
    designs, trial = designs.extended({design.targets[0]: terms for design in designs.distinct}, basis), None
    for turn, price in enumerate(constants.prices, start=1):
        estimate = _estimate_drivers(designs, equations, seed, first=trial is None)
        if not estimate.is_clear and trial is not None:
            return None, np.inf
        designs, costs = estimate.designs, _dearer(candidates, link_costs, price)
        # The order is by far the dearest part of a search, and changes little from one turn to the next.
        if trial is None or turn == len(constants.prices):
            trial = search(designs, costs, trial and replace(trial, equations=equations))
            equations = trial.equations
        else:
            trial, ordered = trial.over(designs), candidates.split(in_order(candidates, costs, trial.order))
            equations = [select(designs[i], i, cost, start=equations[i]) for i, cost in enumerate(ordered)]
    is_wide = min(map(len, driven(designs, equations))) >= constants.fewest_driven
    return trial if is_wide else None, sum(equation.score for equation in equations) + estimate.cost


def _series_of(drivers: int) -> np.ndarray:
    """[2, driver]: where in the basis each driver's draw and its posterior mean lie."""
    return -1 - np.arange(2 * drivers).reshape(-1, 2).T


def _dearer(candidates: Candidates, link_costs: np.ndarray, price: float) -> np.ndarray:
    """With the costs of links between variables multiplied; an infinite price leaves each its own past."""
    return link_costs * np.where(candidates.is_between & (link_costs > 0), price, 1)


def _hints_at_driver(structure: Structure) -> bool:
    """A driver leaves either a 3-core of same-step links, or residuals that move together past what chance gives."""
    designs, design = structure.designs, structure.designs.common
    links = [(j, i) for i, found in enumerate(structure.equations) for j in designs[i].same_step_causes(found.used)]
    ends, core = np.array(links, np.int64).reshape(-1, 2), design.basis.is_dense.copy()
    while True:
        degree = np.bincount(ends[core[ends].all(axis=1)].ravel(), minlength=len(core))
        if not (loose := core & (degree < design.constants.hidden.fewest_driven - 1)).any():
            break
        core &= ~loose
    if core.any():
        return True
    residuals = structure.residuals()[design.basis.is_dense]
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-20
    # The edge of Marchenko and Pastur (1967).
    by_chance = (1 + design.constants.hidden.edge_margin * np.sqrt(design.variables / residuals.shape[1])) ** 2
    return bool(principal_components(residuals, 1)[0][0] > by_chance)


def _common_inputs(designs: Designs, equations: list[Selection]) -> list[tuple[int, ...]]:
    """The drivers' past, and the inputs of many equations, which may be standing in for a driver's own causes."""
    design, constants, terms = designs.common, designs.common.constants.hidden, designs.common.terms
    uses = Counter(
        (series, lag, *rest)
        for i, equation in enumerate(equations)
        for series, lag, *rest in designs[i].terms.columns[equation.columns].tolist()
        if series >= design.basis.layout.first_clock or (series > 0 and lag > 0)
    )
    popular = [column for column, count in uses.most_common() if count >= constants.popular_input]
    past = [column for column in terms.first_columns(np.flatnonzero(terms.role == Role.HIDDEN)) if column[1]]
    return (past + popular)[: min(len(design.rows) // 3, constants.most_common)]


def _estimate_drivers(designs: Designs, equations: list[Selection], seed: int, first: bool = False) -> _Estimate:
    """The E step.

    Equations see a driver's present value as a draw from its posterior. Its mean would hold a share of each variable's
    own noise, and so link every pair.
    """
    design, constants, count = designs.common, designs.common.constants.hidden, _drivers(designs)
    common, rows = _common_inputs(designs, equations), len(design.rows)
    present = [(draw, 0, 0, 0) for draw in _series_of(count)[0].tolist()]
    columns, not_own = np.array(common + ([] if first else present), np.int64).reshape(-1, 4), {*common, *present}
    held = design.effects.remove(evaluate(design.basis.series, columns, design.rows).astype(np.float64))
    moments, left = held @ held.T, np.empty((design.variables, rows))
    inverse = solve(moments, np.eye(len(held)))
    for i, equation in enumerate(equations):
        used = zip(equation.columns.tolist(), designs[i].terms.columns[equation.columns].tolist(), strict=True)
        own = [at for at, column in used if tuple(column) not in not_own]
        x = designs[i].centred(at := np.array([*own, designs[i].own_column(i)]))
        cross = x @ held.T
        given = designs[i].gram[at[:, None], at] * (1 + 1e-10 * np.eye(len(x))) - cross @ inverse @ cross.T
        left[i] = x[-1] - solve(given[:-1, :-1], given[:-1, -1]) @ x[:-1]
    past = held[: len(common)]
    precision = solve(moments[: len(past), : len(past)], np.eye(len(past)))
    slopes = left @ past.T @ precision
    left -= slopes @ past
    spread = left.std(axis=1, keepdims=True) + 1e-20
    left /= spread
    is_dense = design.basis.is_dense
    if len(left) > constants.most_indicators:
        # The variables that follow each driver most closely tell it as well as all would.
        closest = np.argsort(-np.abs(principal_components(left * is_dense[:, None], count)[1]), axis=0)
        kept = np.unique(closest[: constants.most_indicators // count])
        left, slopes, spread, is_dense = left[kept], slopes[kept], spread[kept], is_dense[kept]

    # Variables that are read on the same few rows would seem to move together.
    correlation = left @ left.T / rows * np.outer(is_dense, is_dense)
    np.fill_diagonal(correlation, 1)
    loadings, weights, variance = factor_analysis(correlation, count)
    # A factor that rests on one or two variables is a link, or just a filter of their past.
    signal = np.sort(np.abs(loadings * weights) / variance, axis=0)
    is_clear = (
        (signal > constants.least_signal).sum(axis=0).min() >= constants.fewest_driven
        and variance.max() < constants.most_posterior_variance
        and (signal[-2:].sum(axis=0) < constants.most_from_two * signal.sum(axis=0)).all()
    )
    surprise = weights.T @ left
    mean = surprise + shared_part(loadings, slopes / spread, np.sqrt(np.abs(precision.diagonal()))) @ past
    noise = np.random.default_rng(seed).standard_normal((rows, count))
    if rows > 3 * len(left):
        noise = noise - left.T @ solve(correlation + 1e-6 * np.eye(len(left)), left @ noise / rows)
    draw = np.linalg.qr(noise - noise.mean(axis=0))[0].T * np.sqrt(rows * variance)[:, None]
    changed, values = _series_of(count).ravel(), np.vstack([mean + draw, mean])
    cost = constants.slope_cost * count * len(common) - design.effective_rows * np.log(variance).sum()
    designs = designs.extended({}, design.basis.with_values(changed, design.rows, values), changed)
    return _Estimate(designs, float(cost), bool(is_clear))
