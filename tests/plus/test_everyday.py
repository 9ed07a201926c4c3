"""Data as people have them: gaps, filled values, rare events, calendars, panels and unknown lags."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import everyday
from benchmarks.everyday import KINDS, frame, judge, late, lose, read_every
from tscausalnn import datasets, discover, inspect, load

MAKERS = {name: make for kinds in KINDS.values() for name, make in kinds.items()}


def either_way(links):
    """A same-step link stands for its pair, since other links decide whether it gets an arrow."""
    links[:, :, 0] |= links[:, :, 0].T
    return links


def noted(graph, words):
    return any(words in note for note in graph.notes)


@pytest.mark.parametrize("name", MAKERS)
def test_true_links_are_found_and_few_false_ones(name):
    wanted, found, wrong = judge(MAKERS[name], range(5))
    # Beside one true link, the default rate allows a false one in about a tenth of runs.
    assert found >= 0.8 * wanted and wrong <= 2


def test_no_link_rests_on_values_that_were_never_measured(red):
    graph = discover(frame(quarterly=read_every(red(900, memory=0.9), 3), monthly=red(900)), 2)
    own = graph.candidates.query("cause == effect == 'quarterly'")
    assert (own.kind == "none").all() and (own.p_value == 1).all()


def test_the_values_in_a_gap_reach_no_test(rng, red):
    x = red(1500)
    data = frame(x=x, y=lose(rng, red(1500, late(x, 1)), 0.7))
    pd.testing.assert_frame_equal(
        discover(data.interpolate(limit_area="inside"), 2).edges, discover(data, 2).edges, atol=0.02
    )


def test_an_echo_of_an_unread_past_is_withheld_with_a_note(rng):
    graph = discover(everyday.cause_read_every_fourth_step(rng).data, 3)
    assert set(graph.edges.query("cause != effect").cause) == {"x"} and noted(graph, "No lagged link into 'x'")


@pytest.mark.parametrize("method", ["var", "dynotears", "pcmci+", "tscausalnn"])
def test_gaps_reverse_no_arrow_of_another_method(rng, red, links, method):
    x = red(1500)
    found = links(discover(frame(x=x, y=read_every(red(1500, 1.5 * late(x, 1)), 3)), 2, method=method))
    assert ("x", "y", 1) in found and not any(cause == "y" for cause, _, _ in found)


def test_gaps_orient_no_gaussian_link(rng):
    kinds = []
    for share in [0.1, 0.2, 0.5] * 10:
        chain = rng.standard_normal((1500, 3)).cumsum(axis=1)
        chain[:, 1] = lose(rng, chain[:, 1], share)
        kinds += list(discover(chain, 1).edges.query("lag == 0").kind)
    assert len(kinds) >= 60 and kinds.count("directed") <= 0.1 * len(kinds)


def test_a_slow_variable_is_forecast_from_its_last_reading(red):
    slow = red(3000, memory=0.95)
    slow[-3] = 9
    table = discover(frame(slow=read_every(slow, 3), other=red(3000)), 2).forecast(1).set_index("variable")
    assert table.forecast["slow"] == pytest.approx(9 * 0.95**3, abs=1.5)


@pytest.mark.parametrize(("step", "period", "label"), [("h", 168, "168 hours"), ("MS", 12, "12 months")])
def test_periods_are_the_calendars_own(red, step, period, label):
    rows = int(period * 10.4) + 100
    data = frame(
        pd.date_range("2001", periods=rows, freq=step), a=red(rows, np.sin(2 * np.pi * np.arange(rows) / period))
    )
    assert noted(discover(data, 1), f"(period {label})")
    assert inspect(data).table.periods[0][0] == pytest.approx(period, abs=1e-6)


@pytest.mark.parametrize(
    ("index", "pattern"),
    [
        (pd.date_range("2024", periods=2100, freq="h"), lambda t: (t.hour >= 9) & (t.hour < 17) & (t.day_of_week < 5)),
        (pd.date_range("2019", periods=1500), lambda t: t.day == 1),
        (pd.bdate_range("2019", periods=1500), lambda t: np.diff(t.month, prepend=0) != 0),
    ],
    ids=["office hours", "first of the month", "first working day"],
)
def test_a_saved_forecast_follows_the_calendar(red, tmp_path, index, pattern):
    level = 10.0 * np.asarray(pattern(index))
    discover(frame(index, a=level + red(len(index)))[:-100], 1).save(tmp_path / "graph.npz")
    assert np.abs(load(tmp_path / "graph.npz").forecast(100).forecast - level[-100:]).max() < 2.5


def test_a_pattern_that_was_seen_only_once_or_twice_does_not_grow():
    data = datasets.incident(15, 700, seed=300, fault="noise").data[:670]
    table = discover(data, 2).forecast(5).set_index("variable")
    assert ((table.forecast - data.mean()).abs() / data.std()).max() < 4


def test_a_column_that_is_the_calendar_makes_no_link(red, links):
    index = pd.date_range("2020", periods=1000)
    weekend = 1.0 * (index.day_of_week >= 5)
    graph = discover(frame(index, weekend=weekend, a=red(1000) + 6 * weekend, b=red(1000) - 6 * weekend), 2)
    assert not any({"a", "b"} == {cause, effect} for cause, effect, _ in links(graph))
    assert noted(graph, "Time alone nearly explains")


@pytest.mark.parametrize("name", ["four_waves", "diary_on_a_likert_scale", "diary_with_good_and_bad_days"])
def test_a_panels_own_memory_is_unbiased(rng, name):
    example = MAKERS[name](rng)
    graph = discover(example.data, **example.keywords)
    own = graph.edges.query("cause == effect == 'x'").strength.item()
    assert own == pytest.approx(0.38, abs=0.06)  # 0.4, less what rounding takes
    assert graph.response("x", "x").pipe(lambda t: np.polyfit(t.value, t.response, 1)[0]) == pytest.approx(
        own, abs=0.06
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_q_value_is_the_least_rate_that_keeps_its_link(seed):
    data = datasets.random_process(8, 150, seed=seed).data
    q = discover(data, 2).fit.q_values
    doubtful = np.unique(q[(q > 1e-6) & (q < 0.9)])
    assert doubtful.min() < 0.05 < doubtful.max()
    for fdr in np.outer(doubtful, [0.999, 1.001]).ravel():
        np.testing.assert_array_equal(either_way(discover(data, 2, fdr=fdr).fit.kinds > 0), either_way(q <= fdr))


def test_time_is_not_said_to_explain_noise(rng):
    assert not noted(discover(rng.standard_normal((30, 300)), 1), "Time alone")


def test_short_wide_tables_seldom_get_a_link(links):
    tables = (datasets.random_process(30, 60, density=0, seed=seed).data for seed in range(500, 540))
    assert sum(bool(links(discover(data, 3))) for data in tables) <= 5
