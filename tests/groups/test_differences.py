import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.groups import ALONE, NAMES, Side, bowl, saturating, study, two
from tscausalnn import InputError, differences


def compare(sides, seed=0, max_lag=1, **keywords):
    return differences(study(sides, seed), max_lag, by="side", series="id", **keywords)


def links(result):
    return [tuple(row) for row in result.edges.iloc[:, :3].to_numpy()]


@pytest.fixture(scope="module")
def table():
    return study(two({"slope": 0.7}, members=10, spread=0.1), 0)


@pytest.fixture(scope="module")
def result(table):
    return differences(table, 1, by="side", series="id")


def test_only_the_link_that_differs_is_an_edge(result):
    assert list(result.edges)[:3] == ["cause", "effect", "lag"]
    assert links(result) == [("a", "b", 1)]
    edge = result.edges.iloc[0]
    assert (edge.coefficient_s0, edge.coefficient_s1) == pytest.approx((0.3, 0.7), abs=0.1)
    assert edge.difference == edge.coefficient_s1 - edge.coefficient_s0
    own = result.coefficients[:2]
    assert own.coefficient.tolist() == [edge.coefficient_s0, edge.coefficient_s1] and own.high[0] < own.low[1]
    assert len(result.links) >= 8 and result.sides.members.tolist() == [10, 10]
    assert repr(result).startswith("1 link differs between 's0' and 's1'")


def test_the_members_are_the_unit_of_evidence(table, result):
    """Welch's test on each member's own least squares is a close relative."""
    slopes = {"s0": [], "s1": []}
    for (side, _), own in table.groupby(["side", "id"]):
        past = np.c_[own[["a", "b"]][:-1], np.ones(len(own) - 1)]
        slopes[side].append(np.linalg.lstsq(past, own.b[1:], rcond=None)[0][0])
    expected = stats.ttest_ind(*slopes.values(), equal_var=False).pvalue
    assert np.log10(result.edges.p_value[0]) == pytest.approx(np.log10(expected), abs=1.2)


def test_units_signs_and_places_do_not_matter(table, result):
    moved = table.assign(a=-1e120 * (table.a + 3), b=1e-100 * table.b).iloc[:, ::-1]
    other = differences(moved, 1, by="side", series="id")
    assert links(other) == links(result)
    assert other.edges.coefficient_s1[0] == pytest.approx(-1e-220 * result.edges.coefficient_s1[0], rel=1e-3, abs=0)
    assert other.edges.q_value[0] == pytest.approx(result.edges.q_value[0], rel=0.05)


@pytest.mark.parametrize(
    ("sides", "lag"),
    [
        (two({"slope": 0.4}, slope=0), 1),
        (two({"slope": 0.25}, slope=-0.25, lag=3, spread=0.1), 3),
        (two({"slope": 0.7}, lag=0, spread=0.1), 0),
        (two({"slope": 0.3}, slope=0, curve=bowl, spread=0.03), 1),
        ([Side(members=25), Side(members=8), Side(members=12, slope=0.8)], 1),
        (two({"slope": 0.7}, members=2, rows=500, spread=0), 1),
        (two({"slope": 0.9, "members": 1}, spread=0.05), 1),
    ],
    ids=["one side only", "opposite signs", "same step", "no slope", "three sides", "two members", "one against many"],
)
def test_a_difference_is_found(sides, lag):
    assert [({a, b}, k) for a, b, k in links(compare(sides, max_lag=None))] == [({"a", "b"}, lag)]


@pytest.mark.parametrize(
    "sides",
    [
        two(spread=0.3),
        two(members=3, rows=600, spread=0.2),
        two({"level": 5, "noise": 3}),
        two({"noise": 2.5}, curve=saturating, spread=0.02),
        two({"noise": 2.5}, lag=0, slope=0.5, spread=0.05),
        two({"rows": 60, "members": 100}, members=400, rows=8, spread=0),
    ],
    ids=["own slopes", "three members", "level and variance", "curve", "same step", "short runs"],
)
def test_no_difference_is_made_up(sides):
    assert links(compare(sides)) == []


def test_other_units_are_no_difference_but_get_a_note():
    result = compare(two({"unit": 10}, slope=0.8))
    assert links(result) == [] and repr(result).startswith("No link differs")
    assert any(note.startswith("Check: ") and "'a' -> 'b'" in note and "other units" in note for note in result.notes)


def test_a_curve_whose_cause_moves_is_one_curve():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000) + np.repeat([-0.7, 0.7], 1000)
    table = pd.DataFrame({"x": x, "y": 0.6 * np.roll(x, 1) ** 2 + rng.normal(size=2000)})
    assert links(differences(table, 1, at=1000)) == []


@pytest.mark.parametrize(("later", "expected"), [(0.3, []), (0.0, [("x", "y", 1)])])
def test_a_curve_over_a_few_states(later, expected):
    rng = np.random.default_rng(0)
    x = np.r_[rng.binomial(4, 0.4, 800), rng.binomial(4, 0.6, 800)]
    y = np.repeat([0.3, later], 800) * (np.roll(x, 1) - 2) ** 2 + rng.normal(size=1600)
    result = differences(pd.DataFrame({"x": x, "y": y}), 1, at=800)
    assert [link for link in links(result) if link[0] != link[1]] == expected and result.links.p_value.notna().all()


def test_stations_that_share_their_weather_count_for_less():
    result = differences(study(two(weather=0.7, spread=0.03), 0, True), at=120, series="id", columns=NAMES)
    assert links(result) == [] and result.max_lag < 5
    assert any("share their shocks" in note for note in result.notes)


def test_constraints_narrow_the_comparison(table):
    assert set(differences(table, 1, by="side", series="id", targets="c").links.effect) == {"c"}
    forbidden = differences(table, 1, by="side", series="id", forbid=[("a", "b", None)]).links
    assert forbidden.query("cause == 'a' and effect == 'b'").empty


def test_a_variable_that_one_side_lacks_is_named(table):
    result = differences(table.assign(d=table.d.where(table.side == "s0")), 1, by="side", series="id")
    assert links(result) == [("a", "b", 1)]
    assert any("Could not test" in note and "'d' -> 'e'" in note for note in result.notes)


def test_a_cause_that_is_seldom_measured_is_compared_and_costs_the_others_nothing(table, result):
    other = differences(table.assign(a=table.a.where(table.index % 3 == 0)), 1, by="side", series="id")
    assert links(other) == [("a", "b", 1)] and other.edges.difference[0] == pytest.approx(0.4, abs=0.15)
    own = other.coefficients.query("cause == 'b' and effect == 'b'")
    assert (own.high - own.low).max() < 0.25


def test_noise_has_no_links_to_compare():
    result = differences(np.random.default_rng(0).normal(size=(200, 2)), 0, at=100)
    assert result.edges.empty and result.links.empty and result.plot().get_yticklabels() == []


@pytest.fixture(scope="module")
def series():
    return study(two({"slope": 0.8}, **ALONE | {"rows": 200}), 0, True)[["a", "b"]]


def test_at_is_the_first_row_or_time_of_the_new_period(series):
    expected = differences(series, 1, at=200)
    assert expected.sides.rows.tolist() == [199, 200] and links(expected) == [("a", "b", 1)]
    dated = series.assign(date=pd.date_range("2020-01-01", periods=400))
    zoned = series.set_axis(pd.date_range("2020-01-01", periods=400, freq="h", tz="Asia/Tokyo"))
    for data, at in [
        (dated, "2020-07-19"),
        (dated.sample(frac=1, random_state=0), np.datetime64("2020-07-19")),
        (dated, "19/07/2020"),
        (zoned, zoned.index[200]),
        (series.assign(time=1000 + 5 * np.arange(400)), 2000),
    ]:
        pd.testing.assert_frame_equal(differences(data, 1, at=at).edges, expected.edges, rtol=1e-3)
    assert differences(series, 1, at=[200, 300]).sides.side.tolist() == ["before", "from 200", "from 300"]


def test_seasons_take_turns_on_one_clock():
    rng, dates = np.random.default_rng(0), pd.date_range("2020-01-01", periods=1100)
    x, is_summer = rng.normal(size=1100), dates.month.isin([6, 7, 8])
    table = pd.DataFrame({"x": x, "y": np.roll(x, 1) * 0.6 * is_summer + rng.normal(size=1100)}, dates)
    result = differences(table, 1, by="season")
    assert links(result) == [("x", "y", 1)] and result.sides.rows.sum() == 1099
    assert result.edges.filter(like="coefficient").iloc[0].tolist() == pytest.approx([0, 0, 0.6, 0], abs=0.15)
    for labels in is_summer, 1 * is_summer, np.where(is_summer, "summer", "other"):
        own = differences(table.assign(part=labels).drop(dates[50]), 1, by="part")
        assert links(own) == [("x", "y", 1)] and own.sides.rows.tolist() == [822, 276]


def test_sides_that_alternate_from_row_to_row_keep_no_ones_level():
    for seed in range(3):
        table = study([Side(members=24)], seed)
        table["side"] = np.random.default_rng(seed).random(len(table)) < 0.5
        own = differences(table, 1, by="side", series="id").coefficients.query("cause == effect")
        assert own.coefficient.tolist() == pytest.approx([0.4] * len(own), abs=0.12)


def test_groups_come_in_many_layouts(table, result):
    clocked = table.assign(t=table.groupby("id").cumcount())
    reused = clocked.assign(id=clocked.id % 1000)
    long = reused.melt(["side", "id", "t"])
    for data, keywords in [
        (clocked.sample(frac=1, random_state=0), {"series": "id"}),
        (clocked, {}),
        (reused, {"series": "id"}),
        (reused, {"series": ["side", "id"], "columns": [*NAMES, "side"]}),
        (long, {"series": "id"}),
        (reused.set_index(["side", "id", "t"]).to_xarray(), {"series": "id"}),
        ([own.drop(columns="id") for _, own in table.groupby("id")], {}),
        ({side: own.drop(columns="side") for side, own in clocked.groupby("side")}, {"by": "table"}),
    ]:
        other = differences(data, 1, **{"by": "side", **keywords})
        assert links(other) == links(result) and other.sides.members.tolist() == [10, 10]
        assert other.edges.coefficient_s1[0] == pytest.approx(result.edges.coefficient_s1[0], abs=0.01)


def test_rows_with_no_side_or_masked_out_are_not_explained(table):
    side = table.side.mask(table.id == 0, "pilot").mask(table.id == 1)
    result = differences(table.assign(side=side), 1, by="side", series="id", mask=side != "pilot")
    assert result.sides.to_numpy().tolist() == [["s0", 8, 952], ["s1", 10, 1190]]
    assert any("'side' is empty in 120 rows" in note for note in result.notes)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "either `by`"),
        ({"by": "a", "at": 3}, "either `by`"),
        ({"by": "arm"}, "no column 'arm'"),
        ({"by": ["a", "b"]}, "one column"),
        ({"by": "a"}, "400 sides and the limit is 50"),
        ({"by": "season"}, "no dates"),
        ({"at": 400}, "one period empty; the rows run from 0 to 399"),
        ({"at": 395}, "In side 'after': Too few rows"),
        ({"at": "2020-01-01"}, "a row counted from 0"),
        ({"at": 200, "mask": np.arange(400) < 200}, "only 'before'"),
        ({"at": 200, "method": "var"}, "Only the default method"),
    ],
)
def test_a_mistake_is_named(series, keywords, message):
    with pytest.raises(InputError, match=message):
        differences(series, **keywords)


def test_a_real_diary_has_no_difference_between_arbitrary_halves(shared):
    diary = pd.read_csv(shared / "inputs" / "diary_subjno.csv")
    result = differences(diary.assign(half=pd.factorize(diary.subjno)[0] % 2), by="half")
    assert links(result) == [] and result.sides.members.tolist() == [10, 10]
    assert len(result.links.query("cause == 'a' and effect == 'b' and lag == 1")) == 1
