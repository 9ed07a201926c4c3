"""Each kind of link and nuisance that the default method must handle unprompted."""

import numpy as np
import pandas as pd
import pytest

from tscausalnn import datasets, discover


def noted(graph, words):
    return any(words in note for note in graph.notes)


@pytest.mark.parametrize(
    ("curve", "sign"),
    [
        (lambda x: 0.5 * x, "+"),
        (lambda x: -np.tanh(2 * x), "-"),
        (np.square, "mixed"),
        (lambda x: np.cos(2 * x), "mixed"),
    ],
)
def test_curves_are_found_with_their_sign(red, links, curve, sign):
    a = red()
    found = links(discover(pd.DataFrame({"a": a, "b": red(drive=np.roll(curve(a), 2)), "c": red()}), 3))
    assert list(found) == [("a", "b", 2)]
    link = found["a", "b", 2]
    assert (link.sign, link.varying) == (sign, False)
    assert link.p_value <= link.q_value < 1e-10


def test_strength_is_the_partial_correlation(rng, links):
    a = rng.standard_normal(20_000)
    graph = discover(pd.DataFrame({"a": a, "b": 0.75 * np.roll(a, 1) + rng.standard_normal(20_000)}), 1)
    assert links(graph)["a", "b", 1].strength == pytest.approx(0.6, abs=0.02)


def test_a_product_with_no_marginal_effect(red, links):
    a, b = red(), red()
    data = pd.DataFrame({"a": a, "b": b, "c": red(drive=0.5 * np.roll(a, 1) * np.roll(b, 2))})
    assert set(links(discover(data, 2))) == {("a", "c", 1), ("b", "c", 2)}
    assert not links(discover(data, 2, interactions=False))


def test_a_link_that_flips_is_flagged_and_traced(red, links):
    a = red(2000)
    graph = discover(pd.DataFrame({"a": a, "b": red(2000, np.roll(a, 1) * np.repeat([0.5, -0.5], 1000))}), 2)
    link = links(graph)["a", "b", 1]
    assert link.varying and link.sign == "mixed"
    course = graph.strength_over_time("a", "b").strength
    assert course[:900].min() > 0.2 and course[1100:].max() < -0.2


def test_a_link_that_follows_the_season(red, links):
    season = np.cos(2 * np.pi * np.arange(1500) / 12)
    a = red(1500, season)
    assert links(discover(pd.DataFrame({"a": a, "b": red(1500, 0.5 * np.roll(a, 1) * season)}), 2))["a", "b", 1].varying


@pytest.mark.parametrize("curved", [False, True])
def test_skew_or_curvature_orients_a_same_step_link(rng, links, curved):
    a, noise = rng.standard_normal((2, 1000)) if curved else rng.exponential(size=(2, 1000))
    graph = discover(pd.DataFrame({"b": (2 * np.tanh(2 * a) if curved else a) + noise, "a": a}), 1)
    assert {key: link.kind for key, link in links(graph).items() if key[2] == 0} == {("a", "b", 0): "directed"}


def test_a_gaussian_collider_is_oriented(rng, links):
    a, b, noise = rng.standard_normal((3, 1000))
    found = links(discover(pd.DataFrame({"a": a, "b": b, "c": a + b + noise}), 1))
    assert {key: link.kind for key, link in found.items()} == {("a", "c", 0): "directed", ("b", "c", 0): "directed"}


def test_gaussian_chains_get_few_arrows(rng):
    kinds = []
    for _ in range(40):
        edges = discover(rng.standard_normal((500, 5)).cumsum(axis=1), 1).edges
        kinds += list(edges.kind[edges.lag == 0])
    assert len(kinds) >= 160
    assert kinds.count("directed") <= 0.1 * len(kinds)


def test_unrelated_series_seldom_get_a_link(links):
    kinds = [{}, {"seasons": True}, {"walks": 1.0}, {"changing_variance": True}, {"noise": "heavy"}]
    runs = [datasets.random_process(6, 500, density=0, seed=seed, **kinds[seed % 5]).data for seed in range(100)]
    # At the nominal 5%, eleven or more of a hundred would come up once in ninety times.
    assert sum(bool(links(discover(data, 2))) for data in runs) <= 10


@pytest.mark.parametrize(
    ("setting", "least_f1"),
    [
        ({"noise": "heavy"}, 0.9),
        ({"seasons": True}, 0.9),
        ({"drifting": 0.4, "changing_variance": True}, 0.85),
        ({"interactions": 0.3}, 0.9),
        ({"distorted": True}, 0.9),
        ({"discrete": 0.5}, 0.75),
        ({"missing": 0.1}, 0.9),
        ({"hidden": 1}, 0.85),
        ({"hidden": 1, "hidden_memory": 0.8}, 0.85),
    ],
    ids=str,
)
def test_random_processes(setting, least_f1):
    processes = [datasets.random_process(seed=seed, **setting) for seed in range(3)]
    assert np.mean([discover(p.data, 3).metrics(p, self_links=False).f1 for p in processes]) >= least_f1


def test_a_hidden_driver_of_a_few_gives_confounded_pairs(red, links):
    driver = red(2000, memory=0)
    data = pd.DataFrame({name: red(2000, driver) for name in "abcde"} | {"f": red(2000)})
    graph = discover(data, 2)
    assert {link.kind for link in links(graph).values()} == {"confounded"} and len(links(graph)) >= 8
    assert noted(graph, "hidden driver moves 5 variables")


def test_an_observed_hub_is_not_taken_for_a_hidden_driver(red, links):
    hub = red()
    graph = discover(pd.DataFrame({"hub": hub} | {name: red(drive=hub) for name in "abcde"}), 2)
    assert set(links(graph)) == {("hub", name, 0) for name in "abcde"}
    assert not noted(graph, "hidden")


@pytest.mark.parametrize("name", ["dataset-1", "dataset-2"])
def test_more_rows_bring_no_stand_ins(name):
    paper = datasets.simulated(name, rows=30_000, seed=11)
    assert discover(paper.data, 5).metrics(paper).f1 >= 0.9
    if name == "dataset-1":
        assert discover(paper.data, 5, surfaces=False).metrics(paper).f1 < 0.9


def test_many_rows_through_noisy_sensors_bring_few_stand_ins(rng):
    process = datasets.random_process(rows=8000, nonlinear=0, seed=1)
    data = process.data + 0.5 * process.data.std().to_numpy() * rng.standard_normal(process.data.shape)
    assert discover(data, 3).metrics(process, summary=True, self_links=False).f1 > 0.85


def test_faint_links_in_clean_data_are_kept(rng, red, links):
    a = red(40_000)
    data = pd.DataFrame({"a": a} | {name: red(40_000, 0.03 * np.roll(a, 1)) for name in "bcd"})
    assert set(links(discover(data, 2))) == {("a", name, 1) for name in "bcd"}


def test_glitches_are_set_aside_but_real_shocks_are_not(rng, red, links):
    spikes = 40 * np.isin(np.arange(1000), [99, 140, 420, 609, 655, 949]) * rng.choice([-1, 1], 1000)
    a = red()
    graph = discover(pd.DataFrame({"a": a + spikes, "b": red(drive=0.5 * np.roll(a, 1))}), 2)
    assert list(links(graph)) == [("a", "b", 1)] and noted(graph, "6 additive outliers")
    assert not noted(discover(pd.DataFrame({"a": red(drive=spikes), "b": red()}), 2), "wild")


def test_a_total_is_the_effect_of_its_parts(red, links):
    a, b = red(), red()
    found = links(discover(pd.DataFrame({"total": a + 2 * b, "a": a, "b": b}), 2))
    assert {key: link.kind for key, link in found.items()} == {(part, "total", 0): "directed" for part in "ab"}


def test_runs_at_different_levels_make_no_links(rng, red, links):
    runs = [pd.DataFrame({name: red(200) + level for name in "abc"}) for level in rng.normal(0, 5, 6)]
    graph = discover(runs, 2)
    assert not links(graph) and noted(graph, "Centred within each run")


def test_many_short_runs_at_different_levels_make_no_backward_links(rng, red, links):
    runs = []
    for level in rng.normal(0, 3, (150, 2)):
        a = red(30)
        runs.append(pd.DataFrame({"a": a, "b": red(30, 0.6 * np.roll(a, 1))})[20:] + level)
    assert list(links(discover(runs, 2))) == [("a", "b", 1)]


def test_more_candidates_than_rows_do_not_fill_the_graph(links):
    assert len(links(discover(datasets.random_process(100, 100, density=0).data, 2))) <= 2


def test_runs_may_start_in_different_seasons(rng, red, links):
    seasons = [3 * np.sin(2 * np.pi * (np.arange(300) + start) / 12) for start in (0, 4, 7)]
    assert not links(discover([pd.DataFrame({name: red(300, season) for name in "abc"}) for season in seasons], 2))


def test_a_mostly_empty_column_costs_the_others_nothing(rng, red, links):
    a = red()
    data = pd.DataFrame({"a": a, "b": red(drive=0.2 * np.roll(a, 1))})
    sparse = data.assign(c=np.where(rng.random(1000) < 0.9, np.nan, red()))
    assert list(links(discover(sparse, 2))) == [("a", "b", 1)]
    beside, alone = (np.log(links(discover(table, 2))["a", "b", 1].p_value) for table in (sparse, data))
    assert beside == pytest.approx(alone, rel=0.1)


def test_a_mask_finds_the_link_of_one_season(red, links):
    a, winter = red(2400), np.arange(2400) % 12 < 4
    data = pd.DataFrame({"a": a, "b": red(2400, 0.6 * np.roll(a, 1) * winter)})
    assert list(links(discover(data, 2, mask=winter))) == [("a", "b", 1)]
    assert not links(discover(data, 2, mask=~winter))


def test_time_can_be_switched_off(rng, red, links):
    job = np.sin(2 * np.pi * np.arange(1000) / 24) + 0.01 * rng.standard_normal(1000)
    data = pd.DataFrame({"job": job, "load": red(drive=np.roll(job, 1))})
    assert noted(discover(data, 1), "Time alone nearly explains 'job'")
    assert any(key[:2] == ("job", "load") for key in links(discover(data, 1, trends=False)))


@pytest.mark.parametrize("lag", [1, 4, 17])
def test_the_lag_is_chosen(red, lag):
    a = red()
    graph = discover(pd.DataFrame({"a": a, "b": red(drive=0.5 * np.roll(a, lag)), "c": red()}))
    assert graph.max_lag == lag and noted(graph, f"chose {lag}")


def test_links_that_crowd_the_limit_are_noted(red):
    a = red()
    data = pd.DataFrame({"a": a} | {name: red(drive=np.roll(a, 2)) for name in "bc"})
    assert noted(discover(data, 2), "longest lag") and not noted(discover(data, 4), "longest lag")


@pytest.mark.parametrize(("rows", "reason"), [(40, "too little data"), (3000, "no evidence")])
def test_an_empty_graph_says_why(rng, rows, reason):
    assert noted(discover(rng.standard_normal((rows, 3)), 1), reason)


def test_scores_rank_candidates_that_were_not_kept(red):
    a = red(400)
    data = pd.DataFrame({"a": a, "b": red(400, 0.25 * np.roll(a, 2)), "c": red(400)})
    ranked = discover(data, 2, fdr=1e-12).candidates.query("cause != effect")
    assert tuple(ranked.iloc[0][["cause", "effect", "lag", "kind"]]) == ("a", "b", 2, "none")


def test_targets_give_the_drivers_that_the_whole_fit_gives(links):
    process = datasets.random_process(40, seed=3)
    target = process.truth.effect.value_counts().index[0]
    graph = discover(process.data, 3, targets=[target])
    assert set(links(graph)) == {key for key in links(discover(process.data, 3)) if key[1] == target}
    assert len(graph.fit.model.variables) < 25
