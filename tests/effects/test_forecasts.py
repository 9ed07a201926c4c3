import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benchmarks.effects import SERIES, trial
from tscausalnn import InputError, datasets, discover


def test_a_forecast_matches_the_true_equations(graph, table):
    last, found = table.iloc[-2:], graph.forecast(30).set_index(["variable", "step"])
    assert found.forecast["a", 1] == pytest.approx(0.5 * last.a.iloc[1], abs=0.15)
    expected = 300 + 0.3 * (last.b.iloc[1] - 300) - 4 * last.a.iloc[0] - 0.025 * (last.c.iloc[1] - 7)
    assert found.forecast["b", 1] == pytest.approx(expected, abs=1)
    width = found.high["a"] - found.low["a"]
    assert width[1] == pytest.approx(2 * 1.645 * 2, rel=0.1)
    assert width[30] == pytest.approx(width[1] / np.sqrt(0.75), rel=0.1)


@pytest.mark.parametrize("name", SERIES)
def test_intervals_cover_what_came_next(name):
    table = pd.concat(trial(name, seed) for seed in range(1000, 1006))
    # Six tables hold about twenty independent errors. benchmarks/effects.py has the close figures.
    assert ((table.low <= table.came) & (table.came <= table.high)).mean() >= 0.7
    assert (table.high - table.low).mean() < 8 * (table.forecast - table.came).abs().mean()


@pytest.mark.parametrize("setting", [{"hidden": 1, "hidden_memory": 0.8}, {"distorted": True}, {"missing": 0.2}])
def test_intervals_cover_on_random_processes(setting):
    covered = []
    for seed in range(3):
        data = datasets.random_process(8, 605, seed=seed, **setting).data
        table, future = discover(data[:600], 3).forecast(5), data[600:].to_numpy().T.ravel()
        covered += list(((table.low <= future) & (future <= table.high))[~np.isnan(future)])
    assert 0.78 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("sign", [1, -1])
def test_growth_goes_on_past_all_that_was_seen(sign):
    level = sign * 100 * np.exp(0.01 * np.arange(330) + np.random.default_rng(0).normal(0, 0.005, 330))
    table = discover(pd.DataFrame({"x": level[:300]}), 2).forecast(30)
    np.testing.assert_allclose(table.forecast, level[300:], rtol=0.02)


def test_a_season_goes_on_and_each_run_keeps_its_level_and_trend():
    rng, step = np.random.default_rng(0), np.arange(612)
    season = 5 * np.sin(2 * np.pi * step / 12)
    runs = [
        pd.DataFrame({"x": line[:600] + season[:600] + rng.normal(0, 0.3, 600)})
        for line in (0 * step, 100 + 0.1 * step)
    ]
    np.testing.assert_allclose(discover(runs, 2).forecast(12).forecast, (100 + 0.1 * step + season)[600:], atol=0.4)


def test_a_mask_that_recurs_leaves_the_other_seasons_their_own_equations(exactly):
    rng, index = np.random.default_rng(0), pd.date_range("1950", periods=600, freq="MS")
    is_winter, x = index.month.isin([12, 1, 2]), rng.standard_normal(600)
    data = pd.DataFrame({"x": x, "y": np.where(is_winter, 5 + 2 * np.roll(x, 1), 0) + rng.normal(0, 0.3, 600)}, index)
    graph = exactly(data, [("x", "y", 1)], 1, mask=is_winter, trends=False)  # so that only the mask gives the season
    table = graph.forecast(12).query("variable == 'y'").set_index("step")
    assert table.forecast[[2, 12]].tolist() == pytest.approx([5, 5], abs=1) and table.forecast[2:11].abs().max() < 0.3
    assert table.high[6] - table.low[6] < 1.3 < 5 < table.high[12] - table.low[12]
    assert graph.effect("x", "y", steps=1).effect[1] == pytest.approx(2, abs=0.1)


def test_values_missing_at_the_end_widen_the_interval():
    walks = pd.DataFrame(np.random.default_rng(0).standard_normal((400, 2)).cumsum(axis=0), columns=["x", "y"])
    walks.loc[392:, "y"] = np.nan
    table = discover(walks, 1).forecast(1)
    assert (table.high - table.low).tolist() == pytest.approx([3.29, 3 * 3.29], rel=0.25)


@pytest.mark.parametrize("method", ["tscausalnn+", "var"])
def test_a_variable_that_is_seldom_read_has_the_spread_of_its_own_steps(method):
    slow, other = np.random.default_rng(0).standard_normal((2, 2001))
    slow = np.where(np.arange(2001) % 4, np.nan, lfilter([1], [1, -0.9], slow))
    table = discover(pd.DataFrame({"slow": slow, "other": other}), 3, method=method).forecast(4)[:4]
    np.testing.assert_allclose(table.forecast, slow[-1] * 0.9 ** np.arange(1, 5), atol=0.4)
    np.testing.assert_allclose(table.high - table.low, 3.29 * np.sqrt(np.cumsum(0.81 ** np.arange(4))), rtol=0.2)


@pytest.mark.parametrize("step", ["MS", "ME", "QS", "YE", "W", "B", "D", "15min"])
def test_a_forecast_has_the_dates_that_come_next(step):
    index = pd.date_range("2001-01-01", periods=65, freq=step)
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60)}, index[:60])
    assert discover(data, 1, method="var").forecast(5).time.tolist() == index[60:].tolist()


def test_a_clock_of_numbers_goes_on_and_no_clock_gives_no_time():
    x = np.random.default_rng(0).normal(size=60)
    assert discover(pd.DataFrame({"time": 5.0 * np.arange(60), "x": x}), 1).forecast(2).time.tolist() == [300, 305]
    assert "time" not in discover(pd.DataFrame({"x": x}), 1).forecast(2)


def test_a_given_path_moves_what_lies_downstream_and_nothing_else(graph):
    free, table = (graph.forecast(30, given=given).set_index(["variable", "step"]) for given in (None, {"b": 320}))
    assert (table.loc["b", ["forecast", "low", "high"]] == 320).all(axis=None)
    assert table.forecast["c", 30] == pytest.approx(7 + 20 * 10, abs=20)
    np.testing.assert_allclose(table.forecast[["a", "d"]], free.forecast[["a", "d"]])
    assert table.high["c", 30] - table.low["c", 30] < 0.95 * (free.high["c", 30] - free.low["c", 30])
    short = graph.forecast(given={"a": [np.nan, 8, np.nan]}).set_index(["variable", "step"]).forecast["a"]
    assert short.tolist() == pytest.approx([free.forecast["a", 1], 8, 4], abs=0.3)


def test_over_past_rows_it_says_what_would_have_happened(graph, table, respond, units):
    past = table.loc["2010-03-01":][:6]
    result = graph.forecast(given={"a": past.a + 2}, start="2010-03-01")
    assert result.time[:6].tolist() == past.index.tolist()
    np.testing.assert_array_equal(result.observed, past.to_numpy().T.ravel())
    difference = (result.forecast - result.observed).to_numpy().reshape(4, 6).T / units
    np.testing.assert_allclose(difference, respond(np.zeros((6, 4)), {0: 1}), atol=0.1)
    same = graph.forecast(given=past[["a"]], start=past.index[0])
    np.testing.assert_allclose(same[["forecast", "low", "high"]].T, [same.observed] * 3, atol=1e-3)


def test_a_backtest_scores_what_a_fit_on_the_earlier_rows_would_have_said(pair):
    from statsmodels.tsa.api import VAR

    data = pair[:200]
    result = discover(data, 2).backtest(2, origins=1)
    earlier, came = data[:-2], data[-2:].to_numpy()
    errors = {
        "rmse": discover(earlier, 2).forecast(2).forecast.to_numpy() - came.T.ravel(),
        "rmse_naive": (earlier.to_numpy()[-1] - came).T.ravel(),
        "rmse_var": (VAR(earlier).fit(2).forecast(earlier.to_numpy()[-2:], 2) - came).T.ravel(),
    }
    for name, error in errors.items():
        np.testing.assert_allclose(result[name], np.abs(error), atol=1e-4)
    assert set(result.origins) == {1}


def test_the_backtest_of_output_is_no_worse_than_a_vars():
    from statsmodels.datasets import macrodata

    data = np.log(macrodata.load_pandas().data[["realgdp", "realcons", "realinv"]])
    table = discover(data, 4).backtest(8, origins=12)
    assert (table.rmse / table.rmse_var).mean() <= 1 and table.coverage.mean() > 0.8


def test_a_counters_forecast_is_named_as_its_increase():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"requests_total": rng.poisson(rng.gamma(2, 50, 500)).cumsum(), "load": rng.normal(size=500)})
    first = discover(data, 1).forecast(1).iloc[0]
    assert first.variable == "requests_total (increase per step)"
    assert first.forecast == pytest.approx(100, abs=20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.forecast(0), "steps must be"),
        (lambda graph: graph.forecast(level=90), "level is the share"),
        (lambda graph: graph.forecast(given=[1, 2]), "maps names to values"),
        (lambda graph: graph.forecast(given={"e": 1}), "no variable 'e'"),
        (lambda graph: graph.forecast(given={"a": "high"}), "units of 'a'"),
        (lambda graph: graph.forecast(given={"a": [np.inf]}), "units of 'a'"),
        (lambda graph: graph.forecast(1, given={"a": [1, 2]}), "2 values for 1 step"),
        (lambda graph: graph.forecast(start="2010"), "use backtest"),
        (lambda graph: graph.forecast(given={"a": 1}, start="1990"), "a time from 2000-01-01 to"),
        (lambda graph: graph.forecast(given={"a": 1}, start="2000-01-01"), "unbroken steps before it"),
        (lambda graph: graph.forecast(given={"a": 1}, start=graph.panel.times[-3]), "3 unbroken steps from start"),
        (lambda graph: graph.backtest(5000), "fewer steps"),
        (lambda graph: graph.backtest(origins=0), "origins must be"),
    ],
)
def test_bad_requests_are_explained(graph, call, message):
    with pytest.raises(InputError, match=message):
        call(graph)
