"""Each link's kind, strength, sign and evidence, as arrays [cause, effect, lag] over the panel's columns."""

import numpy as np
from scipy.special import expit

from tscausalnn.core.fit import Fit, Kind, Slopes
from tscausalnn.core.pairs import PairArray, Pairs, pair_array
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.inference.evidence import Equation
from tscausalnn.methods.plus.result import Findings
from tscausalnn.methods.plus.result.saved_model import saved_model
from tscausalnn.methods.plus.result.slopes import average_slopes
from tscausalnn.methods.plus.search.hidden import driven
from tscausalnn.model.columns import evaluate


def link_arrays(findings: Findings) -> Fit:
    """A fit that has no notes yet."""
    problem, conclusion, pairs = findings.problem, findings.conclusion, findings.posterior.pairs
    kinds, is_crowded = conclusion.kinds.copy(), crowded(findings)
    kinds[(kinds[:, 0] == Kind.CONFOUNDED) & (is_crowded[pairs.cause] | is_crowded[pairs.effect]), 0] = Kind.NONE
    strengths, signs, varying = _sizes(findings, kinds)
    drives, of_claim, scores = _chances(findings, kinds)

    columns, count, targets = findings.variables.columns, len(problem.allowed), problem.targets
    cause, effect = columns[pairs.cause], columns[pairs.effect]
    order = np.argsort(keys := cause * count + effect)
    of_panel = Pairs(keys[order], count)
    into_target, either_end = targets[effect, None], (targets[effect] | targets[cause])[:, None]
    is_shown = np.where(kinds > Kind.DIRECTED, either_end, into_target & problem.allowed[cause, effect])
    is_kept = is_shown & (kinds > Kind.NONE)

    def shown(array: PairArray, empty: float = 0, where: np.ndarray = is_shown) -> PairArray:
        return pair_array(of_panel, np.where(where, array, np.asarray(array).dtype.type(empty))[order], empty)

    # More of a category means nothing, and nor does the gain of a variable on itself.
    is_amount, model = ~np.isin(problem.panel.names, problem.panel.categorical), saved_model(findings)
    has_slope, slopes = (
        is_kept & (is_amount[cause] & is_amount[effect])[:, None],
        average_slopes(findings.designs, model),
    )
    has_gain, is_fitted = has_slope.any(axis=1) & ~pairs.is_self, np.isin(np.arange(count), columns)
    elsewhere, drives = findings.posterior.elsewhere, np.where(targets[effect], drives, np.nan)
    probabilities = elsewhere * (problem.pool.is_open & is_fitted & is_fitted[:, None])
    probabilities[cause, effect], probabilities[:, ~targets] = drives, np.nan
    return Fit(
        kinds=np.asarray(shown(kinds)),
        strengths=shown(strengths),
        signs=shown(signs),
        scores=shown(scores),
        p_values=shown(conclusion.p_values, empty=1),
        q_values=shown(np.where(kinds == conclusion.kinds, conclusion.q_values, 1), empty=1),
        varying=shown(varying),
        converged=findings.structure.converged and all(found.selection.converged for found in conclusion.equations),
        model=model,
        slopes=Slopes(
            *(shown(array, np.nan, has_slope) for array in (slopes.coefficients, slopes.errors)),
            *(shown(array, np.nan, has_gain) for array in (slopes.gains, slopes.gain_errors)),
        ),
        probabilities=probabilities,
        link_probabilities=pair_array(of_panel, np.where(is_kept, of_claim, drives[:, None])[order], elsewhere),
    )


def crowded(findings: Findings) -> np.ndarray:
    """bool [variable]: those that are confounded with so many others that a row for each pair would bury the links."""
    pairs = findings.posterior.pairs
    partners = np.bincount(pairs.cause, findings.conclusion.kinds[:, 0] == Kind.CONFOUNDED)
    if len(pairs) < pairs.variables**2:
        # With shortlists only a few of a hidden driver's pairs are seen.
        for group in driven(findings.designs, [equation.selection for equation in findings.conclusion.equations]):
            partners[group] = np.maximum(partners[group], len(group) - 1) * (partners[group] > 0)
    return np.asarray(partners >= findings.designs.common.constants.reporting.most_marked_confounded)


def _sizes(findings: Findings, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Strengths, signs and whether each link varies, [pair, lag]."""
    pairs, panel = findings.posterior.pairs, findings.problem.panel
    strengths, signs, varying = np.zeros(kinds.shape), np.zeros(kinds.shape, np.int8), np.zeros(kinds.shape, bool)
    for effect, equation in enumerate(findings.conclusion.equations):
        design, links = findings.designs[effect], list(equation.strength)
        places = pairs.find(design.links.cause(links), effect), design.links.lag(links)
        for link, pair, lag in zip(links, *places, strict=True):
            if kind := kinds[pair, lag]:
                at = ([pair, pairs.reverse[pair]] if lag == 0 and kind != Kind.DIRECTED else pair), lag
                strengths[at], signs[at], varying[at] = (
                    equation.strength[link],
                    *_sign_and_variation(design, equation, link),
                )
    is_confounded = kinds[:, 0] == Kind.CONFOUNDED
    together = findings.conclusion.together[is_confounded]
    strengths[is_confounded, 0], signs[is_confounded, 0] = np.abs(together), np.sign(together)
    # The states of a category have no order, so more of it means nothing.
    unit = np.sign(findings.variables.unit).astype(np.int8)
    unit *= ~np.isin(np.array(panel.names)[findings.variables.columns], panel.categorical)
    return strengths, signs * (unit[pairs.cause] * unit[pairs.effect])[:, None], varying


def _chances(findings: Findings, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The probabilities of the pairs and of what each of their lags claims, and the scores."""
    posterior, own, pairs = findings.posterior, expit(findings.conclusion.own_odds), findings.posterior.pairs
    drives, at_lag = posterior.drives.copy(), posterior.drives[:, None] * posterior.lags
    drives[pairs.is_self], at_lag[pairs.is_self] = own.max(axis=1), own
    weaker_way = np.minimum(drives, drives[pairs.reverse])
    by_kind = {Kind.UNDIRECTED: posterior.linked, Kind.CONFOUNDED: posterior.confounded, Kind.MUTUAL: weaker_way}
    of_claim = np.select([kinds == kind for kind in by_kind], [x[:, None] for x in by_kind.values()], drives[:, None])
    return drives, of_claim, -np.log1p(1e-15 - at_lag).clip(max=0)


def _sign_and_variation(design: Design, equation: Equation, link: int) -> tuple[int, bool]:
    """Whether more of the cause mostly means more or less of the effect, and whether that changes over time."""
    selection, terms, constants = equation.selection, design.terms, design.constants.reporting
    owner = terms.owner[selection.columns]
    own = (terms.opens[owner] == link).any(axis=1)
    columns, beta = terms.columns[selection.columns[own]], selection.beta[own]
    if len(columns) <= 1 and (terms.role[owner[own]] == Role.LINK).all():
        return int(np.sign(beta.sum())), False

    # Swap in the cause's value from a far row, and see which way the equation moves.
    basis, cause, lag = design.basis, design.links.cause(link), design.links.lag(link)
    rows = design.sample_rows[:: 1 + len(design.sample_rows) // constants.sign_rows]
    factors = np.zeros((2 * len(columns) + 1, 4), np.int64)
    factors[:-1, :2], factors[-1, :2] = columns.reshape(-1, 2), (basis.layout.channel(cause), lag)
    is_cause = (basis.layout.variable_of(factors[:, 0]) == cause) & (factors[:, 1] == lag)
    before = evaluate(basis.series, factors, rows)
    after = np.where(is_cause[:, None], before[:, np.arange(len(rows)) - len(rows) * 38 // 100], before)
    moves = beta @ (after[:-1:2] * after[1::2] - before[:-1:2] * before[1::2])
    agreement = moves @ np.sign(after[-1] - before[-1]) / (np.abs(moves).sum() + 1e-30)

    timed = own & (terms.role[owner] == Role.VARYING)
    wald = selection.beta[timed] @ np.linalg.solve(equation.covariance[timed][:, timed], selection.beta[timed])
    varies = wald / design.inflation > constants.varying_evidence + 2 * timed.sum()
    return int(np.sign(agreement)) * bool(abs(agreement) > constants.clear_sign), bool(varies)
