"""How far back to search."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import chdtri

from tscausalnn.core.panel import Panel
from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus.basis.designs import Designer, Designs
from tscausalnn.methods.plus.basis.series import build_basis
from tscausalnn.methods.plus.basis.standard_form import standard_form
from tscausalnn.methods.plus.constants import CONSTANTS, Constants
from tscausalnn.methods.plus.inference.measured import measured_pairs, only_testable
from tscausalnn.methods.plus.inference.refine import refine
from tscausalnn.methods.plus.search.enrichment import with_proposals
from tscausalnn.methods.plus.search.prices import Prices, Tariff, price_links, shape_costs, straight_cost
from tscausalnn.methods.plus.search.stepwise import Selection, select
from tscausalnn.methods.plus.survey.shortlists import offer_links
from tscausalnn.stats.regression import normal_scores, winsorise


def choose_lag(panel: Panel, constants: Constants = CONSTANTS) -> int:
    """The longest lag at which any variable has a clear link, and at least 1.

    Near lags are fitted and screened for products. Beyond them, what the fit leaves is cross-correlated.
    """
    variables, survey = standard_form(panel), constants.survey
    count, history = len(variables.columns), panel.history[panel.target_rows(0)]
    if not count or (farthest := farthest_lag(panel, constants)) <= 1:
        return 1
    if not can_look(panel, constants):
        return farthest
    quick = max(survey.usual_lag, survey.most_inputs // count - 1)
    longest = max(min(survey.longest_lag, len(history) // survey.rows_per_lag, farthest, quick), 1)
    rows, level = panel.target_rows(longest)[-survey.most_rows :], survey.level / (count * count * longest)
    basis = build_basis(variables, panel, 4 if count < survey.many_variables else 2, True, constants)
    # With every same-step variable on offer, a link cannot look longer for having passed through one.
    flat, everything = np.full(longest + 1, straight_cost(level, constants)), np.broadcast_to(True, (1, 1, longest + 1))
    own, same = np.append(np.inf, flat[1:]), np.zeros(count, np.int64)
    tariff = Tariff(flat, own, shape_costs(level, constants), np.ones(longest + 1), everything, same)
    designer = Designer(basis, rows, tariff.shape_costs, "cpu", constants, variables.inflation)
    designs, chosen = designer.designs(candidates := offer_links(designer, tariff)), 1
    costs = price_links(tariff, designs).link_costs
    equations = [select(designs[target], target, cost) for target, cost in enumerate(candidates.split(costs))]
    costs = only_testable(designs.common, costs, measured_pairs(designs))
    richer = with_proposals(designs, equations, Prices(tariff, costs, tariff.weight), Plus(curves=False, varying=False))
    for target, (found, cost) in enumerate(zip(equations, candidates.split(costs), strict=True)):
        design, old = richer[target], len(designs[target].terms)
        if len(design.terms) > old:
            found = select(design, target, cost, np.append(found.used, np.arange(old, len(design.terms))), found)
        if (design.links.lag(design.terms.links_of(found.used)) > chosen).any() or not basis.is_dense[target]:
            settled = refine(design, target, found, cost, Plus())
            chosen, equations[target] = max([chosen, *map(design.links.lag, settled.strength)]), settled.selection
    return int(max(chosen, _longest_peak(richer, equations, farthest)))


def can_look(panel: Panel, constants: Constants = CONSTANTS) -> bool:
    """With very many variables, to look at even the first few lags would cost more than to fit them."""
    return len(panel.names) ** 2 * constants.survey.usual_lag <= constants.survey.most_correlations


def farthest_lag(panel: Panel, constants: Constants = CONSTANTS) -> int:
    """How far back `choose_lag` looks: no further than keeps three quarters of the rows, or than it can afford."""
    history = panel.history[panel.target_rows(0)]
    affordable = max(constants.survey.most_correlations // len(panel.names) ** 2, constants.survey.usual_lag)
    return max(int(min(constants.survey.farthest_lag, affordable, np.quantile(history, 0.25))), 1)


def _longest_peak(designs: Designs, equations: list[Selection], farthest: int) -> int:
    """The longest lag at which one variable's residual clearly follows another's surprise (Haugh 1976).

    It may follow that surprise itself, an even curve of the cause, or, as a product does, just its size. Ranks keep
    outliers from counting for more than one row.
    """
    design = designs.common
    basis, rows, survey = design.basis, design.rows, design.constants.survey
    if design.variables < 2:
        return 0
    is_read = np.ones((design.variables, len(rows)), bool) if basis.readings is None else basis.readings[:, rows]
    residuals = np.array([designs[i].residual(i, found.columns, found.beta) for i, found in enumerate(equations)])
    ranked = np.zeros_like(residuals)
    for own, residual, read in zip(ranked, residuals, is_read, strict=True):
        own[read] = normal_scores(residual[None, read])[0] if read.any() else 0
    waves = basis.layout.channel(np.arange(design.variables)) + basis.has_channel[:, 1:].any(axis=1)
    even = design.effects.remove(basis.series[waves[:, None], rows].astype(float))
    # The rows on one line, with zeros wherever the clock breaks.
    place = rows - rows[0] + farthest * np.cumsum(basis.panel.history == 0)[rows]
    place += farthest - place[0]

    def by_lag(effects: np.ndarray, causes: np.ndarray) -> np.ndarray:
        """[lag, effect, cause] sums of products."""
        now, past = np.zeros((2, design.variables, place[-1] + 1), np.float32)
        now[:, place], past[:, place] = effects, causes
        windows = sliding_window_view(past, past.shape[1] - farthest, axis=1)[:, ::-1]
        return now[:, farthest:] @ windows.transpose(1, 2, 0)

    def whitened(x: np.ndarray, least_variance: float = 1e-12) -> np.ndarray:
        counts = np.maximum(is_read.sum(axis=1, keepdims=True), 1)
        x = (x - (x * is_read).sum(axis=1, keepdims=True) / counts) * is_read
        before = np.roll(x, 1, axis=1) * is_read
        x = x - before * ((x * before).sum(axis=1) / ((before * before).sum(axis=1) + 1e-12))[:, None]
        return x / np.sqrt(np.maximum((x * x).sum(axis=1, keepdims=True) / counts, least_variance))

    pairs = np.maximum(by_lag(is_read, is_read), 1)
    prior = np.maximum(np.arange(farthest + 1), 1) ** -survey.lag_decay
    events, scores = design.constants.evidence.fewest_events, whitened(ranked, 1)
    sizes = whitened(np.abs(ranked), 1 - 2 / np.pi)  # a Gaussian's
    views = [(scores, whitened(winsorise(cause, events))) for cause in (residuals, even)] + [(sizes, sizes)]
    level = survey.peak_level / (len(views) * design.variables * (design.variables - 1)) * prior / prior[1:].sum()
    longest = 0
    for effects, causes in views:
        gain = by_lag(effects, causes) ** 2 / pairs / design.inflation
        # A shared rhythm raises the gain at many lags. A link stands out, and a rhythm's first peak will do.
        gain /= np.maximum(np.median(gain, axis=0) / chdtri(1, 0.5) - 4 / np.sqrt(len(prior)), 1)
        first = (gain >= survey.peak_share * gain.max(axis=0)).argmax(axis=0)
        is_clear = (gain > chdtri(1, level)[:, None, None]).any(axis=0) & ~np.eye(design.variables, dtype=bool)
        longest = max(longest, first[is_clear].max(initial=0))
    return longest
