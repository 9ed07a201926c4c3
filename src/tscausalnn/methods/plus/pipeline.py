"""The stages of the default method, in order. Each takes values and returns values; docs/method.md has the model."""

from dataclasses import replace
from functools import partial

from tscausalnn.core.fit import Fit, Problem
from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus.basis.designs import Designer, Designs
from tscausalnn.methods.plus.basis.series import build_basis
from tscausalnn.methods.plus.basis.standard_form import Variables, mask_outliers, standard_form
from tscausalnn.methods.plus.constants import CONSTANTS, Constants
from tscausalnn.methods.plus.footprint import peak_bytes
from tscausalnn.methods.plus.inference.claims import choose_claims
from tscausalnn.methods.plus.inference.conclusion import conclude
from tscausalnn.methods.plus.inference.orientation import without_direction
from tscausalnn.methods.plus.inference.verdict import Verdict, judge_links
from tscausalnn.methods.plus.probability.excerpt import Excerpt, take_excerpt
from tscausalnn.methods.plus.probability.from_search import Found, search_findings
from tscausalnn.methods.plus.probability.neighbourhoods import posterior_of, weigh_pairs
from tscausalnn.methods.plus.result import Findings
from tscausalnn.methods.plus.result.link_arrays import link_arrays
from tscausalnn.methods.plus.result.notes import write_notes
from tscausalnn.methods.plus.search.enrichment import enrich
from tscausalnn.methods.plus.search.hidden import explain_hidden
from tscausalnn.methods.plus.search.prices import (
    REQUIRED,
    Prices,
    price_links,
    set_tariff,
    with_learned_lags,
    with_shared_clock,
)
from tscausalnn.methods.plus.search.structure import Structure, search
from tscausalnn.methods.plus.survey.shortlists import offer_links
from tscausalnn.methods.plus.survey.targets import near_targets
from tscausalnn.utils.device import threads_for
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import SMALLER_FIT, check_memory


def fit(problem: Problem, options: Plus, constants: Constants = CONSTANTS) -> Fit:
    """Encode, search on the Gram matrix, test on the rows, weigh the evidence, and write up the result."""
    rows, count = problem.panel.values.shape
    # The Gram product, at a few channels, is the only step that threads can speed up.
    with threads_for(rows * (4.0 * count * (problem.max_lag + 1)) ** 2):
        variables = prepare(problem, options, constants)
        structure, prices = explore(problem, variables, options, constants)
        findings = infer(problem, variables, structure, prices, options)
        arrays = link_arrays(findings)
        return replace(arrays, notes=tuple(write_notes(findings, arrays)))


def prepare(problem: Problem, options: Plus, constants: Constants) -> Variables:
    """The variables that can matter, in standard form and without their glitches."""
    panel = problem.panel
    problem.progress("Encoding", 0, 1)
    variables = standard_form(panel, options.trends)
    for column in variables.constant:
        if not len(variables.columns) or any(column in link[:2] for link in problem.required):
            raise InputError(f"Column {panel.names[column]!r} never changes within a run, so it can have no link.")
    variables = near_targets(problem, variables, options.trends, constants)
    return mask_outliers(variables, panel, problem.max_lag, constants.glitches)


def encode(problem: Problem, variables: Variables, options: Plus, constants: Constants) -> tuple[Designs, Prices]:
    """The links on offer, their additive terms with their Gram matrix, and their prices."""
    rows, lags, limits = problem.panel.target_rows(problem.max_lag), problem.max_lag + 1, constants.channels
    affordable = limits.most_columns // (len(variables.columns) * lags)
    channels = min(round(limits.per_cube_root_of_rows * len(rows) ** (1 / 3)), affordable)
    channels = min(max(channels, limits.fewest), limits.most)
    check_memory(peak_bytes(len(problem.panel.step), len(variables.columns), lags, channels, constants), SMALLER_FIT)
    basis = build_basis(variables, problem.panel, channels, options.trends, constants)
    tariff = set_tariff(problem, variables.columns, variables.identities, constants)
    designer = Designer(
        basis, rows, tariff.shape_costs, problem.device, constants, variables.inflation, options.trends, options.curves
    )
    designs = designer.designs(offer_links(designer, tariff, problem.progress))
    return designs, price_links(tariff, designs)


def explore(problem: Problem, variables: Variables, options: Plus, constants: Constants) -> tuple[Structure, Prices]:
    """Search, and search again whenever the result points to something that the designs lack."""
    designs, prices = encode(problem, variables, options, constants)
    find = partial(search, skew=options.skew, progress=problem.progress)
    structure = find(designs, prices.link_costs)
    del designs  # or their Gram matrices would stay beside those of later stages
    if options.hidden:
        structure = explain_hidden(structure, prices.link_costs, find, problem.seed)
    return enrich(structure, prices, options, find), prices


def infer(problem: Problem, variables: Variables, structure: Structure, prices: Prices, options: Plus) -> Findings:
    """Test the search's equations, weigh all the evidence, and hold what is likely to the false discovery rate."""
    designs, prices, verdict, excerpt, found = examine(problem, variables, structure, prices, options)
    weighed = weigh_pairs(problem, designs, excerpt, found, verdict, options.skew)
    posterior, constants = (
        posterior_of(problem, designs, prices, verdict, weighed),
        designs.common.constants.probability,
    )
    is_required, stands = map(designs.candidates.by_pair, (prices.link_costs == REQUIRED, verdict.stands))
    is_blind = without_direction(designs, variables.identities, verdict.arrow_margins, verdict.stands, verdict.measured)
    fits_better = verdict.arrow_margins >= constants.backing_margin
    claims = choose_claims(posterior, stands, fits_better, is_required, is_blind, structure.order, constants)
    conclusion = conclude(problem, designs, prices, verdict, claims, weighed.alone, options)
    return Findings(problem, variables, designs, prices, structure, verdict, posterior, claims.order, conclusion)


def examine(
    problem: Problem, variables: Variables, structure: Structure, prices: Prices, options: Plus
) -> tuple[Designs, Prices, Verdict, Excerpt, Found]:
    """Test each equation on the rows, and set out what the evidence is gathered from. Training starts from this."""
    designs = with_shared_clock(structure.designs, structure.equations)
    prices = with_learned_lags(prices, problem, designs, structure.equations)
    verdict = judge_links(problem, designs, prices, structure, options)
    excerpt = take_excerpt(variables, designs, [equation.selection for equation in verdict.equations])
    return designs, prices, verdict, excerpt, search_findings(designs, structure.equations, verdict)
