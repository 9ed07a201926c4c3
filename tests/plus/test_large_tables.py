"""Shortlists and neighbourhoods, against the search that sees every link and the network that sees every pair."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import tscausalnn
from tscausalnn import InputError, datasets, discover
from tscausalnn.api.question import ask
from tscausalnn.core.fit import Kind, no_progress
from tscausalnn.core.pairs import SparseArray
from tscausalnn.input import read_panel
from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus import pipeline
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.methods.plus.probability.neighbourhoods import neighbourhoods

SCREENED = replace(
    CONSTANTS,
    shortlists=replace(CONSTANTS.shortlists, most_links=0),
    probability=replace(CONSTANTS.probability, most_variables=0, neighbourhood=16),
)


def fit(data, max_lag, constants, **settings):
    problem = ask(max_lag, **settings).pose(read_panel(data), no_progress)[0]
    return tscausalnn.CausalGraph(problem.panel, pipeline.fit(problem, Plus(), constants), {"max_lag": max_lag}, [])


@pytest.fixture(scope="module")
def wide():
    process = datasets.random_process(180, 600, 2, seed=3)
    return process, discover(process.data, 2)


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"interactions": 0.4},
        {"drifting": 0.4},
        {"hidden": 1},
        {"seasons": True},
        {"missing": 0.1},
        {"noise": "heavy"},
    ],
    ids=str,
)
def test_shortlists_find_what_the_whole_search_finds(kind):
    process = datasets.random_process(30, 1000, seed=11, **kind)
    whole, screened = (fit(process.data, 3, own).metrics(process, self_links=False).f1 for own in (CONSTANTS, SCREENED))
    assert screened > max(whole - 0.04, 0.85)


def test_a_link_a_week_back_is_found_in_hourly_data_without_being_told(rng):
    x = lfilter([1], [1, -0.9], rng.standard_normal((6000, 20)), axis=0)
    x[168:, 1] += lfilter([0.3], [1, -0.9], x[:-168, 0])
    links = discover(pd.DataFrame(x).add_prefix("v")).edges.query("cause != effect")
    assert list(zip(links.cause, links.effect, links.lag, strict=True)) == [("v0", "v1", 168)]


def test_constraints_hold_for_links_that_no_screen_would_list():
    process = datasets.random_process(30, 500, seed=2)
    cause, effect, _ = process.truth.query("cause != effect").iloc[0]
    graph = fit(
        process.data, 3, SCREENED, forbid=[(cause, effect, None)], require=[("x1", "x2", 3), ("x3", "x4", None)]
    )
    links = set(zip(graph.edges.cause, graph.edges.effect, strict=True))
    assert {("x1", "x2"), ("x3", "x4")} <= links and (cause, effect) not in links
    at = graph.names.index
    assert graph.probabilities[at("x1"), at("x2")] == 1 and graph.probabilities[at(cause), at(effect)] == 0


def test_a_gaussian_chain_in_a_wide_table_gets_few_arrows(rng):
    chain = lfilter([1], [1, -0.7], rng.standard_normal((1000, 6)))
    kinds = fit(np.hstack([chain, rng.standard_normal((1000, 30))]), 1, SCREENED).fit.kinds[:6, :6, 0]
    assert np.count_nonzero(kinds == Kind.UNDIRECTED) >= 8


def test_a_hub_drives_more_variables_than_its_list_can_hold(rng):
    x = rng.standard_normal((800, 150))
    x[:, 0] = lfilter([1], [1, -0.6], x[:, 0])
    x[:, 1:] = lfilter([1], [1, -0.4], x[:, 1:] + 0.7 * x[:, :1], axis=0)
    graph = discover(x, 3)
    assert (graph.fit.kinds[0, 1:, 0] == Kind.DIRECTED).mean() > 0.95


def test_a_driver_of_a_wide_table_gets_a_note_and_no_row_for_its_pairs():
    world = datasets.world("markets", 32, variables=160)
    graph = discover(world.data, world.max_lag)
    assert any("hidden driver" in note for note in graph.notes) and (graph.edges.kind == "confounded").sum() < 5


def test_wild_values_in_a_wide_table_make_no_calendar_pattern(rng):
    data = pd.DataFrame(rng.standard_t(2.5, (1500, 120))).assign(time=pd.date_range("2024", periods=1500, freq="h"))
    assert not len(discover(data, 1).fit.model.patterns)


def test_very_many_variables_get_the_usual_lag_and_a_note(rng):
    problem, notes = ask().pose(read_panel(rng.standard_normal((60, 900))), no_progress)
    assert problem.max_lag == 3 and "too many variables to look further" in notes[0]


def test_pairs_picked_from_many_by_chance_stay_improbable(rng):
    graph = discover(rng.standard_normal((300, 200)), 2)
    between = graph.probabilities[~np.eye(200, dtype=bool)]
    assert between.min() > 0 and between.max() < 0.5 and between.mean() < 0.002


def test_a_wide_graph_is_sparse_and_reads_as_a_dense_one(wide, tmp_path):
    process, graph = wide
    assert isinstance(graph.fit.scores, SparseArray) and graph.metrics(process, self_links=False).f1 > 0.9
    graph.save(tmp_path / "wide.npz")
    loaded = tscausalnn.load(tmp_path / "wide.npz")
    pd.testing.assert_frame_equal(loaded.candidates, graph.candidates)
    np.testing.assert_array_equal(np.sort(graph.candidates.score)[-900:], np.sort(loaded.scores, axis=None)[-900:])
    assert np.count_nonzero(graph.weights) == np.count_nonzero(graph.fit.kinds)


def test_effects_and_the_report_work_on_a_wide_graph(wide, tmp_path):
    graph = wide[1]
    link = graph.edges.query("cause != effect and kind == 'directed' and sign == '+'").nlargest(1, "strength").iloc[0]
    assert graph.effect(link.cause, link.effect, 0.01, steps=3).effect.max() > 0
    graph.report(tmp_path / "wide.html")
    assert link.cause in (tmp_path / "wide.html").read_text(encoding="utf-8")


def test_a_smooth_table_cannot_swell_the_gram_matrix(rng):
    chirps = np.sin(np.outer(np.arange(400) ** 1.2, rng.uniform(0.005, 0.05, 30)))
    problem = ask(3).pose(read_panel(chirps, smoothed=""), no_progress)[0]
    sizes = []
    for most in (10**6, 200):
        constants = replace(CONSTANTS, screening=replace(CONSTANTS.screening, most_columns=most))
        terms = (
            pipeline.explore(problem, pipeline.prepare(problem, Plus(), constants), Plus(), constants)[0]
            .designs[0]
            .terms
        )
        sizes.append(terms.size[np.isin(terms.role, [Role.PRODUCT, Role.VARYING])].sum())
    assert sizes[0] > 1000 and sizes[1] < 500


def test_threads_do_not_change_the_graph():
    data = datasets.random_process(24, 3100, seed=4, drifting=0.2).data
    with threadpool_limits(1):
        one = fit(data, 3, SCREENED)
    with threadpool_limits(2):
        pd.testing.assert_frame_equal(fit(data, 3, SCREENED).edges, one.edges, atol=1e-5)


def test_every_variable_is_in_one_core_with_all_its_suspects(rng):
    suspects = [set(rng.integers(500, size=rng.integers(6)).tolist()) for _ in range(500)]
    suspects[7] = set(range(60))
    groups = list(neighbourhoods(suspects, 4, CONSTANTS.probability))
    assert sorted(np.concatenate([members[is_core] for members, is_core in groups])) == list(range(500))
    assert all(suspects[one] <= set(members) for members, is_core in groups for one in members[is_core])
    assert sum(len(members) > CONSTANTS.probability.neighbourhood for members, _ in groups) == 1


@pytest.mark.parametrize("gap", [[], [40, 41, 300]], ids=["unbroken", "broken"])
def test_products_by_lag_distance_are_those_of_the_columns(rng, gap):
    data = pd.DataFrame(
        {"a": rng.standard_normal(600).cumsum(), "flag": rng.integers(2, size=600), "c": rng.random(600)}
    )
    problem = ask(5).pose(read_panel(data, mask=~np.isin(np.arange(600), gap)), no_progress)[0]
    design = pipeline.encode(problem, pipeline.prepare(problem, Plus(), CONSTANTS), Plus(), CONSTANTS)[0].common
    columns = design.centred(np.arange(len(design.gram)))
    np.testing.assert_allclose(design.gram, columns @ columns.T, atol=1e-8)


@pytest.mark.parametrize("shape", [(40, 1500), (200_000, 3)], ids=["wide", "long"])
def test_a_fit_that_cannot_end_is_refused_before_the_search(rng, monkeypatch, shape):
    monkeypatch.setattr("tscausalnn.utils.memory.free_memory", lambda: 2e8)
    tasks = []
    with pytest.raises(InputError, match="fewer columns or rows"):
        discover(rng.standard_normal(shape), 1, progress=lambda task, *_: tasks.append(task))
    assert set(tasks) == {"Encoding"}
