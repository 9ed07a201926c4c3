"""Each stage on its own, and what the result loses without it."""

from dataclasses import fields, replace

import numpy as np
import pytest
from scipy.signal import lfilter

from tscausalnn import datasets
from tscausalnn.api.question import ask
from tscausalnn.core.fit import Kind, no_progress
from tscausalnn.input import read_panel
from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus import pipeline
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.methods.plus.search.enrichment import enrich
from tscausalnn.methods.plus.search.hidden import driven, explain_hidden
from tscausalnn.methods.plus.search.prices import with_learned_lags, with_shared_clock
from tscausalnn.methods.plus.search.structure import search


def changed(stage, **values):
    return replace(CONSTANTS, **{stage: replace(getattr(CONSTANTS, stage), **values)})


def pose(data, max_lag):
    return ask(max_lag).pose(read_panel(data), no_progress)[0]


def fit(data, max_lag, constants=CONSTANTS):
    return pipeline.fit(pose(data, max_lag), Plus(), constants)


def first_search(problem, constants):
    designs, prices = pipeline.encode(problem, pipeline.prepare(problem, Plus(), constants), Plus(), constants)
    return search(designs, prices.link_costs), prices


def test_every_constant_has_an_origin():
    constants = [constant for stage in fields(CONSTANTS) for constant in fields(getattr(CONSTANTS, stage.name))]
    assert len(constants) > 100 and all(constant.metadata["origin"] for constant in constants)


@pytest.mark.parametrize("constants", [CONSTANTS, changed("shortlists", most_links=0)], ids=["all links", "shortlists"])
def test_stages_leave_their_inputs_alone_and_keep_the_gram_matrix_true(constants):
    problem = pose(datasets.random_process(hidden=1, interactions=0.3, seasons=True, drifting=0.3).data, 3)
    first, prices = first_search(problem, constants)
    for design in first.designs.distinct:
        for array in (design.gram, design.sampled(), design.mean, design.basis.series, design.terms.cost):
            array.flags.writeable = False
    prices.link_costs.flags.writeable = False
    last = enrich(explain_hidden(first, prices.link_costs, search, 0), prices, Plus(), search)
    (
        with_shared_clock(first.designs, first.equations),
        with_learned_lags(prices, problem, first.designs, first.equations),
    )
    assert {Role.HIDDEN, Role.PRODUCT} <= {role for design in last.designs.distinct for role in design.terms.role}
    assert not driven(first.designs, first.equations)
    for design in last.designs.distinct:
        columns = design.matrix(np.arange(len(design.gram)), design.rows)
        np.testing.assert_allclose(design.gram, np.cov(columns) * (len(design.rows) - 1), atol=1e-6)
        np.testing.assert_allclose(design.sampled(), columns - columns.mean(axis=1, keepdims=True), atol=1e-4)


def test_the_second_start_keeps_false_colliders_out_of_chains():
    chains = [lfilter([1], [1, -0.7], np.random.default_rng(seed).standard_normal((500, 16))) for seed in range(20)]
    both, one = (
        sum(np.count_nonzero(fit(chain, 1, constants).kinds == Kind.DIRECTED) for chain in chains)
        for constants in (CONSTANTS, changed("search", starts=1))
    )
    assert both < 0.7 * one


def test_sure_links_at_one_lag_help_faint_ones_there():
    found = np.zeros(2)
    for seed in range(8):
        x = np.random.default_rng(seed).standard_normal((500, 20))
        x[9:, 10:] += np.repeat([0.6, 0.18], 5) * x[:-9, :10]
        found += [fit(x, 10, c).kinds[5:10, 15:, 9].trace() for c in (CONSTANTS, changed("prices", prior_links=1e9))]
    assert found[0] >= found[1] + 5


def test_a_lead_between_prices_shows_through_the_causes_last_change():
    found = np.zeros(2)
    for seed in range(8):
        steps = np.random.default_rng(seed).standard_normal((750, 3))
        steps[2:, 1] += 0.2 * steps[:-2, 0]
        for at, constants in enumerate((CONSTANTS, changed("screening", shock_cost=1e9))):
            found[at] -= np.log10(fit(steps.cumsum(axis=0), 3, constants).p_values[0, 1].min()) / 8
    assert found[0] > found[1] + 0.5


@pytest.mark.parametrize("cap", [{"most_sweeps": 0}, {"moves_per_column": 0}])
def test_a_search_that_runs_out_of_steps_says_so(cap):
    data = datasets.random_process(6, 300).data
    whole, cut = fit(data, 2), fit(data, 2, changed("search", **cap))
    assert whole.converged and not cut.converged
    assert any("ran out of steps" in note for note in cut.notes)
