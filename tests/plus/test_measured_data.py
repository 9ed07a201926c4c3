"""Data as instruments give them, and probabilities that allow for it."""

import numpy as np
import pandas as pd
import pytest

from tscausalnn import datasets, discover
from tscausalnn.core.fit import Kind

FRESH = 5_000_000


def kinds(links):
    return {(cause, effect, link.kind) for (cause, effect, _), link in links.items()}


@pytest.fixture(scope="module")
def worlds():
    made = (datasets.world(kind, FRESH + seed, variables=6, rows=400) for kind in datasets.WORLDS for seed in range(3))
    return [(one, discover(one.data, one.max_lag, series="series" if "series" in one.data else None)) for one in made]


@pytest.fixture
def feedback(rng):
    """Two variables that drive each other within a step, each with a cause of its own."""
    x, within = rng.exponential(size=(3000, 4)), np.eye(4)
    within[0, 1] = within[1, 0] = -0.4
    later = np.diag([0.3, 0.45, 0.5, 0.5]) + 0.6 * np.eye(4, k=2)
    for row in range(1, len(x)):
        x[row] = np.linalg.solve(within, later @ x[row - 1] + x[row])
    return pd.DataFrame(x, columns=list("abuv"))


def test_a_noisy_sensor_reverses_no_arrow(rng, red, links):
    found = []
    for _ in range(10):
        x = red(memory=0.9)
        data = pd.DataFrame({"x": x + rng.standard_normal(1000), "y": red(drive=0.5 * np.roll(x, 1), memory=0.9)})
        found.append(kinds(links(discover(data, 3))))
    assert found.count({("x", "y", "directed")}) >= 9


def test_a_shared_shock_is_told_from_a_link(rng, red, links):
    shared, driven = [], []
    for rain in rng.standard_normal((10, 1500)):
        a = red(1500, rain, 0.8)
        shared.append(kinds(links(discover(pd.DataFrame({"a": a, "b": red(1500, rain, 0.5)}), 2))))
        driven.append(kinds(links(discover(pd.DataFrame({"a": a, "b": red(1500, 0.5 * a, 0.5)}), 2))))
    assert shared.count({("a", "b", "confounded")}) >= 8 and driven.count({("a", "b", "directed")}) >= 9


def test_feedback_within_a_step_is_mutual_unless_one_way_is_forbidden(feedback, links):
    assert [{*key[:2], link.kind} for key, link in links(discover(feedback, 1)).items() if key[2] == 0] == [
        {"a", "b", "mutual"}
    ]
    assert links(discover(feedback, 1, forbid=[("b", "a", None)]))["a", "b", 0].kind == "directed"


@pytest.mark.parametrize("known", [{"require": [("b", "a", 0)]}, {"forbid": [("a", "b", None)]}])
def test_what_the_user_knows_settles_a_direction(rng, links, known):
    data = pd.DataFrame(rng.standard_normal((1000, 2)).cumsum(axis=1), columns=["a", "b"])
    assert kinds(links(discover(data, 1))) == {("a", "b", "undirected")}
    assert kinds(links(discover(data, 1, **known))) == {("b", "a", "directed")}


def test_an_effect_that_is_spread_thin_is_found_as_a_pair(red, links):
    found = 0
    for _ in range(10):
        a = red(600, memory=0)
        data = pd.DataFrame({"a": a, "b": red(600, sum(0.13 * np.roll(a, lag) for lag in range(1, 5))), "c": red(600)})
        found += any(key[:2] == ("a", "b") for key in links(discover(data, 4)))
    assert found >= 8


def test_probabilities_are_calibrated_on_fresh_worlds(worlds):
    stated, true = [], []
    for world, graph in worlds:
        pairs = set(zip(world.truth.cause, world.truth.effect, strict=True))
        for cause, effect in np.argwhere(~np.eye(len(graph.names), dtype=bool)):
            stated.append(graph.probabilities[cause, effect])
            true.append((graph.names[cause], graph.names[effect]) in pairs)
    bands = pd.DataFrame({"stated": stated, "true": true}).groupby(np.digitize(stated, [0.1, 0.5, 0.9])).mean()
    # A band holds a hundred pairs or so, and those of one world err together.
    assert len(bands) == 4
    np.testing.assert_allclose(bands.true, bands.stated, atol=0.15)


def test_a_kept_link_is_likely_passes_its_test_and_has_a_size(worlds):
    edges = pd.concat(graph.edges for _, graph in worlds)
    assert set(edges.kind) >= {"directed", "undirected", "confounded"}
    assert (edges.probability > 0.5).all() and (edges.q_value <= 0.05).all() and (edges.strength > 0).all()


def test_same_step_arrows_close_no_loop(worlds):
    for _, graph in worlds:
        arrows = (graph.fit.kinds[..., 0] == Kind.DIRECTED).astype(int)
        assert not np.linalg.matrix_power(arrows, len(arrows)).any()
