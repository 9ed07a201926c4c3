"""What doubt about the graph does to an effect. Kinds and probabilities are set by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError
from tscausalnn.core.fit import Kind


@pytest.fixture(scope="module")
def chain(pair, exactly):
    """x -> y at lag 0, with a slope of 0.8, and y -> z at lag 1, with one of 0.5."""
    return exactly(pair, [("x", "y", 0), ("y", "z", 1)], 1)


def test_a_doubtful_arrow_may_do_nothing_and_may_run_the_other_way(chain, doubted):
    sure = chain.effect("x", "y", steps=0).iloc[0]
    assert sure.low > 0.7 and (sure.probability, sure.note) == (1, "")
    graph = doubted(chain, "x", "y", 0.8, 0.2)
    along, against = graph.effect("x", "y", steps=0).iloc[0], graph.effect("y", "x", steps=0).iloc[0]
    assert (along.effect, along.low, along.note) == (pytest.approx(sure.effect, abs=1e-3), 0, "path unsure")
    assert (against.effect, against.note) == (0, "no path found")
    assert against.high == pytest.approx(0.8 / 1.64, abs=0.06)
    assert [along.probability, against.probability] == pytest.approx([0.8, 0.2], abs=0.01)
    assert graph.paths("x", "z").probability[0] == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("has_probabilities", [True, False])
@pytest.mark.parametrize(("kind", "words"), [(Kind.UNDIRECTED, "direction unknown"), (Kind.MUTUAL, "feedback")])
def test_a_link_with_no_arrow_gives_bounds(chain, doubted, relabelled, kind, words, has_probabilities):
    # However lopsided the probabilities are, the bounds hold both directions.
    graph = relabelled(doubted(chain, "x", "y", 0.995, 0.005), "x", "y", 0, kind)
    graph = graph if has_probabilities else replace(graph, fit=replace(graph.fit, probabilities=None))
    for cause, effect, step, most in ("x", "y", 0, 0.8), ("y", "x", 0, 0.8 / 1.64), ("x", "z", 1, 0.4):
        row = graph.effect(cause, effect, steps=1).iloc[step]
        assert abs(row.low) < 0.05 and most < row.high < most + 0.1
        assert row.effect == pytest.approx(most / 2, abs=0.05) and words in row.note
    # This one is the same either way.
    row = graph.effect("y", "z", steps=1).iloc[1]
    assert 0.4 < row.low < 0.5 < row.high < 0.6 and row.note == ""
    set_x = graph.forecast(1, given={"x": 4}).set_index("variable").loc["y"]
    assert set_x.low < -1.5 and set_x.high > 4.5
    shares = graph.variance_shares(1).query("variable == 'y' and source == 'x'").iloc[0]
    assert shares.low == 0 and shares.high > 0.37


def test_bounds_reach_the_end_of_a_long_chain_with_no_arrows(exactly, relabelled):
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((800, 8)).cumsum(axis=1), columns=list("abcdefgh"))
    links = [(a, b, 0) for a, b in zip("abcdefg", "bcdefgh", strict=True)]
    graph = exactly(data, links, 1)
    for link in links:
        graph = relabelled(graph, *link, Kind.UNDIRECTED)
    graph = replace(graph, fit=replace(graph.fit, probabilities=None), settings={**graph.settings, "forbid": []})
    along, against = graph.effect("a", "h", steps=0).iloc[0], graph.effect("h", "a", steps=0).iloc[0]
    assert along.low == against.low == 0 and (along.high, 8 * against.high) == pytest.approx((1.1, 1.1), abs=0.25)


def test_a_lagged_link_with_no_arrow_may_run_against_its_lead(chain, doubted, relabelled):
    graph = relabelled(doubted(chain, "y", "z", 0.6, 0.4), "y", "z", 1, Kind.UNDIRECTED)
    row = graph.effect("y", "z", steps=1).iloc[1]
    assert row.low <= 0.01 and row.high > 0.5 and row.note == "bounds: direction unknown"
    assert graph.paths("z", "y").path.tolist() == ["z -> y"]


def test_a_missing_path_says_so_and_gives_what_the_rows_leave_open(chain, doubted):
    table = doubted(chain, "z", "x", 0.0).effect("z", "x", steps=1)
    assert set(table.note) == {"no path found"} and not table.effect.any()
    assert table.low[1] <= 0 <= table.high[1] and 0.03 < table.high[1] - table.low[1] < 0.15
    # What the user has ruled out is certain.
    assert not chain.effect("z", "x")[["low", "high", "probability"]].any(axis=None)


def test_a_confounded_pair_is_no_path_but_forecasts_keep_its_shared_shock(exactly, relabelled):
    a, b, c, shock = np.random.default_rng(0).standard_normal((4, 1500))
    data = pd.DataFrame({"a": a + 2 * shock, "b": b + 2 * shock, "c": c + np.roll(a - b, 1)})
    graph = relabelled(exactly(data, [("a", "c", 1), ("b", "c", 1)], 1), "a", "b", 0, Kind.CONFOUNDED, 0.8)
    assert not graph.effect("a", "b").effect.any()
    # The shared shock cancels in c; drawn apart, it would double this width.
    row = graph.forecast(2).iloc[-1]
    assert row.high - row.low == pytest.approx(2 * 1.645 * 3**0.5, rel=0.1)
    with pytest.raises(InputError, match="only share a hidden driver"):
        graph.response("b", "a")


@pytest.mark.parametrize(
    ("cause", "effect", "lag", "kind"), [("x", "y", 0, Kind.MUTUAL), ("y", "z", 1, Kind.UNDIRECTED)]
)
def test_a_link_with_no_one_way_has_the_curve_that_was_fitted(chain, relabelled, cause, effect, lag, kind):
    unsure = relabelled(chain, cause, effect, lag, kind)
    for name in "response", "strength_over_time":
        pd.testing.assert_frame_equal(getattr(unsure, name)(cause, effect), getattr(chain, name)(cause, effect))
        with pytest.raises(InputError, match=f"is {kind.name.lower()}.*swap the two names"):
            getattr(unsure, name)(effect, cause)
    word = "feedback" if kind == Kind.MUTUAL else "direction unknown"
    assert word in unsure.plot_response(effect, cause).get_xlabel()
    assert unsure.plot_strength(effect, cause).get_title() == f"Between {cause} and {effect}, lag {lag}"
    with pytest.raises(InputError, match="no link from"):
        chain.response(effect, cause)
