"""Effects, routes, shares and slopes against the closed forms of a linear system, and against other libraries.

With 6,000 rows a slope has a standard error near 0.013, and the tolerances are about four of those.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tscausalnn import InputError, discover, load

ONCE = np.outer(np.eye(7)[0], [1, 0, 0, 0])


def by_step(table, column="effect"):
    return table.pivot(index="step", columns="variable", values=column).to_numpy()


@pytest.mark.parametrize("how", ["once", "sustained", "hold"])
def test_an_effect_is_the_systems_own(graph, respond, units, how):
    pushes = ONCE.cumsum(axis=0) if how == "sustained" else ONCE
    truth = respond(pushes, {0: 1} if how == "hold" else {})
    table = graph.effect("a", change=3, steps=6, **({} if how == "once" else {how: True}))
    found, low, high = (by_step(table, column) / units / 1.5 for column in ("effect", "low", "high"))
    np.testing.assert_allclose(found, truth, atol=0.07 * np.abs(truth).max())
    assert np.mean((np.minimum(low, high) - 1e-6 <= truth) & (truth <= np.maximum(low, high) + 1e-6)) > 0.8
    assert np.abs(high - low).max() < 0.2 * np.abs(truth).max()


def test_via_gives_what_is_lost_when_the_mediator_keeps_its_course(graph, respond):
    truth = (respond(ONCE) - respond(ONCE, {1: 0}))[:, 2]
    table = graph.effect("a", "c", 2, 6, via="b")
    np.testing.assert_allclose(table.effect / 100, truth, atol=0.04)
    assert table.note.tolist()[:3] == ["no path this soon"] * 2 + [""]
    assert set(graph.effect("a", "c", via=["d"]).note) == {"no path found"}


def test_routes_add_up_to_the_effect_though_there_is_feedback(graph, system, respond):
    routes = graph.paths("a", "c", 2, 40).set_index("path")
    assert routes.lag.to_dict() == {"a -> b -> c": 2, "a -> c": 1}
    assert routes.effect.sum() == pytest.approx(graph.effect("a", "c", 2, 40).effect.sum(), rel=0.01)
    # Mason's rule at a frequency of zero.
    loop = 1 - (-0.6 / 0.6) * (0.25 / 0.7)
    truth = 100 * np.array([2 * 0.8 / 0.7 * -0.6 / 0.6, 2 * 0.3 / 0.6]) / loop
    np.testing.assert_allclose(routes.effect, truth, rtol=0.1)
    np.testing.assert_allclose(routes.share, routes.effect / routes.effect.sum())
    assert graph.paths("a", "c", steps=1).path.tolist() == ["a -> c"]
    assert graph.paths("a", "d").empty and graph.paths("c", "a").empty


def test_variance_shares_are_the_systems_own(graph, respond):
    squares = np.stack([respond(np.outer(np.eye(5)[0], push)) ** 2 for push in np.eye(4)], axis=2).cumsum(axis=0)
    truth = (squares / squares.sum(axis=2, keepdims=True)).transpose(1, 0, 2).ravel()
    table = graph.variance_shares(5)
    np.testing.assert_allclose(table.share, truth, atol=0.025)
    assert table.iloc[6, :3].tolist() == ["a", 2, "c"]
    assert ((table.low - 1e-6 <= truth) & (truth <= table.high + 1e-6)).mean() > 0.8


def test_coefficients_and_gains_are_in_the_datas_units(graph):
    links = graph.edges.set_index(["cause", "effect", "lag"])
    for link, slope, gain in (("a", "b", 2), -4, -4 / 0.7), (("b", "c", 0), 6, 10), (("a", "c", 1), 15, 25):
        row = links.loc[link]
        assert row.coefficient == pytest.approx(slope, abs=row.coefficient_high - row.coefficient_low)
        assert row.gain == pytest.approx(gain, abs=row.gain_high - row.gain_low)
        assert row.gain_high - row.gain_low < 0.4 * abs(gain)
    assert np.isnan(links.gain["a", "a", 1])


def test_lags_that_cancel_a_memory_have_the_sign_of_their_gain(exactly):
    upstream, own = (lfilter([1], [1, -0.8], noise) for noise in np.random.default_rng(0).standard_normal((2, 2000)))
    graph = exactly(
        pd.DataFrame({"up": upstream, "down": upstream + 0.3 * own}), [("up", "down", 0), ("up", "down", 1)]
    )
    assert graph.edges.query("cause != effect").sign.tolist() == ["+", "-"]
    link = graph.summary.query("cause != effect").iloc[0]
    assert (link.sign, link.gain) == ("+", pytest.approx(1, abs=0.1))
    assert " 0, 1 + " in " ".join(str(graph).split())


@pytest.fixture(scope="module")
def squared(exactly):
    x, noise = np.random.default_rng(0).standard_normal((2, 3000))
    return exactly(pd.DataFrame({"x": x, "y": np.roll(x * x, 1) + noise}), [("x", "y", 1)], 1)


def test_a_square_has_no_slope_and_yet_an_effect_and_a_share(squared):
    curve, link = squared.response("x", "y"), squared.summary.query("cause != effect").iloc[0]
    np.testing.assert_allclose(curve.response, curve.value**2, atol=0.3)
    assert link.sign == "mixed" and abs(link.gain) < 0.15
    assert squared.effect("x", "y", 0.5, 1).effect[1] == pytest.approx(0.25, abs=0.08)
    shares = squared.variance_shares(2).set_index(["variable", "step", "source"]).share
    assert shares["y", 2, "x"] == pytest.approx(2 / 3, abs=0.07)


def test_a_product_acts_as_much_as_its_partner_is_large(exactly):
    x, z, noise = np.random.default_rng(0).standard_normal((3, 2000))
    graph = exactly(
        pd.DataFrame({"x": x, "z": z + 2, "y": np.roll(x * (z + 2), 1) + noise}), [("x", "y", 1), ("z", "y", 1)], 1
    )
    assert graph.effect("x", "y", steps=1).effect[1] == pytest.approx(2, abs=0.15)
    assert graph.paths("x", "y").effect[0] == pytest.approx(2, abs=0.15)
    assert graph.forecast(2, given={"x": [1], "z": [3]}).forecast[5] == pytest.approx(3, abs=0.3)


def test_a_cointegrated_pair_keeps_its_effect(exactly):
    effects = []
    for seed in range(9):
        x, noise = np.random.default_rng(seed).standard_normal((2, 400))
        y = lfilter([1], [1, -0.85], noise + 0.15 * np.append(0, x.cumsum()[:-1]))
        graph = exactly(pd.DataFrame({"x": x.cumsum(), "y": y}), [("x", "y", 1)])
        effects.append(graph.effect("x", "y", steps=20).effect[20])
    assert np.median(effects) == pytest.approx(1 - 0.85**20, abs=0.1)


def test_the_method_var_matches_statsmodels():
    from statsmodels.tsa.api import VAR

    a, b, c = np.random.default_rng(0).standard_normal((3, 800))
    b = lfilter([1], [1, -0.4], b + 0.5 * np.roll(a, 1))
    data = pd.DataFrame({"c": 50 * (c + 0.5 * np.roll(b, 2)) + 9, "a": a, "b": -b})
    graph, theirs = discover(data, 2, method="var"), VAR(data).fit(2)
    order = np.argsort(data.columns)
    np.testing.assert_allclose(
        by_step(graph.effect("a", steps=5)), theirs.irf(5).irfs[:, order, 1], atol=1e-4, rtol=1e-4
    )
    ours, bounds = graph.forecast(4), theirs.forecast_interval(data.to_numpy()[-2:], 4, alpha=0.1)
    for column, values, slack in zip(["forecast", "low", "high"], bounds, [1e-4, 0.2, 0.2], strict=True):
        assert (np.abs(by_step(ours, column) - values[:, order]) < slack * data.std().to_numpy()[order]).all()
    # Theirs give the slight correlation of the shocks to the column that comes first.
    np.testing.assert_allclose(graph.variance_shares(4).share, theirs.fevd(4).decomp.ravel(), atol=0.03)
    link = graph.edges.query("cause == 'b' and effect == 'c'").iloc[0]
    assert link.coefficient == pytest.approx(theirs.params.c["L2.b"])
    assert link.coefficient_high - link.coefficient == pytest.approx(1.96 * theirs.stderr.c["L2.b"], rel=1e-3)
    assert link.gain == pytest.approx(
        theirs.params.c[["L1.b", "L2.b"]].sum() / (1 - theirs.params.c[["L1.c", "L2.c"]].sum())
    )
    assert graph.paths("a", "c").path.tolist() == ["a -> b -> c", "other routes"]


@pytest.mark.filterwarnings("ignore")
def test_total_and_mediated_effects_match_tigramite(graph, table, system):
    models, processing = (pytest.importorskip(f"tigramite.{name}") for name in ("models", "data_processing"))
    theirs = models.LinearMediation(processing.DataFrame(table.to_numpy()), data_transform=None)
    theirs.fit_model({j: [(i, -lag) for lag, i in np.argwhere(system[..., j]).tolist()] for j in range(4)}, tau_max=5)
    total, mediated = graph.effect("a", "c", steps=5).effect, graph.effect("a", "c", steps=5, via=["b"]).effect
    np.testing.assert_allclose(total, [theirs.get_ce(0, -lag, 2) for lag in range(6)], atol=0.15)
    np.testing.assert_allclose(mediated, [theirs.get_mce(0, -lag, 2, 1) for lag in range(6)], atol=0.15)


def test_results_do_not_hang_on_units_signs_or_the_order_of_columns(pair, exactly):
    links = [("x", "y", 0), ("y", "z", 1)]
    plain, other = exactly(pair, links, 1), exactly(pair[["z", "y", "x"]] * [-1000, 1, 0.5] + 3, links, 1)
    first, second = plain.effect("x", "z", 1, 2), other.effect("x", "z", 0.5, 2)
    np.testing.assert_allclose(second[["effect", "high", "low"]] / -1000, first[["effect", "low", "high"]], atol=1e-4)
    np.testing.assert_allclose((other.forecast(2).low[:2] - 3) / -1000, plain.forecast(2).high[4:], atol=1e-3)


def test_a_saved_graph_gives_the_same(graph, tmp_path):
    graph.save(tmp_path / "graph.npz")
    again = load(tmp_path / "graph.npz")
    for result in (lambda g: g.edges), (lambda g: g.forecast(2)), (lambda g: g.effect("a", steps=2)):
        pd.testing.assert_frame_equal(result(again), result(graph))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.effect("z"), "no variable 'z'"),
        (lambda graph: graph.effect("a", change=float("nan")), "units of 'a'"),
        (lambda graph: graph.effect("a", hold=True, sustained=True), "Choose one"),
        (lambda graph: graph.effect("a", "c", via=["c"]), "other than the cause and the effect"),
        (lambda graph: graph.effect("a", via=[]), "one or more"),
        (lambda graph: graph.effect("a", seed=-1), "seed must be"),
        (lambda graph: graph.paths("a", "a"), "use effect"),
        (lambda graph: graph.paths("a", "c", steps=5000), "from 0 to 1,000"),
        (lambda graph: graph.variance_shares(0), "steps must be"),
        (lambda graph: discover(graph.panel, 1, targets="c").effect("a"), "without `targets`"),
        (lambda graph: discover(graph.panel, 1, method="dynotears").effect("a"), r"'tscausalnn\+', or 'var'"),
    ],
)
def test_bad_requests_are_explained(graph, call, message):
    with pytest.raises(InputError, match=message):
        call(graph)
