"""Missing values, counters, units and categorical columns."""

import numpy as np
import pandas as pd
import pytest

from tscausalnn import discover
from tscausalnn.input import read_panel
from tscausalnn.utils.errors import InputError

UNITS = [(1, 0), (-1, 0), (1e-6, 0), (3.7, 273.15)]


def join_notes(panel):
    return " ".join(panel.notes)


@pytest.mark.parametrize(
    "spelling", ["", "NA", "n/a", "NaN", "null", "-", "?", "#DIV/0!", "-999", "9999.9", "9.96921e36"]
)
def test_missing_value_affects_only_its_cell(reference, write_file, spelling):
    frame = reference.astype(object)
    frame.loc[[0, 9], "rain"] = spelling
    panel = read_panel(write_file(frame.to_csv(index=False)))
    reference.loc[[0, 9], "rain"] = np.nan
    np.testing.assert_allclose(panel.values, reference)
    assert "2 missing values" in join_notes(panel)


def test_sentinel_within_range_is_kept(rng):
    columns = {"height": np.r_[-999, rng.uniform(-990, 900, 99)], "share": np.r_[99, rng.uniform(20, 60, 99)]}
    columns |= {"flag": rng.choice([0, 99], 100), "spike": np.r_[5000, rng.normal(size=99)]}
    assert not np.isnan(read_panel(columns).values).any()


def test_several_sentinels_in_one_column(rng):
    values = np.r_[-9999, -999, -99.9, 9999, rng.normal(size=50)].astype(np.float32)
    assert np.isnan(read_panel(values).values[:, 0]).tolist() == [True] * 4 + [False] * 50


def test_text_constant_and_empty_columns_are_dropped(reference, rng):
    sparse = np.where(np.arange(60) % 9, np.nan, reference.flow**2)
    is_open = rng.random(60) < 0.5
    frame = reference.assign(
        site="Iller", code=[f"S{k}" for k in range(60)], one=1.0, none=np.nan, few=sparse, open=is_open
    )
    before = frame.copy()
    panel = read_panel(frame)
    assert panel.names == (*reference, "few", "open") and len(panel.values) == 60
    np.testing.assert_array_equal(panel.values[:, -1], is_open)
    for note in ("'site' and 'code': text", "'one': constant", "'none': empty", "missing in 'few'"):
        assert note in join_notes(panel)
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(InputError, match="no numbers in 'site'"):
        read_panel(frame, columns=["rain", "site"])


def test_duplicate_names(reference):
    panel = read_panel(reference.set_axis(["x", "x", "y"], axis=1))
    assert panel.names == ("x", "x (2)", "y") and "duplicate names" in join_notes(panel)


@pytest.mark.parametrize("rows", [200, 20_000])
def test_identities_in_any_order_and_units(rng, rows):
    frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    frame = frame.assign(
        total=frame.a + 2 * frame.b, copy=32 - 1.8 * frame.c, near=frame.d + 0.01 * rng.normal(size=rows)
    )
    frame = frame.mask(rng.random(frame.shape) < 0.02)
    panel = read_panel(frame)
    assert len(panel.names) == 8 and len(panel.notes) == 4
    assert "'a', 'b' and 'total' form an exact" in join_notes(panel) and "'c' and 'copy' are duplicates" in join_notes(
        panel
    )
    assert read_panel(frame.iloc[:, ::-1] * [1e-12, -1, 1e200, 1, 5, 1, 1e9, -3]).notes == panel.notes


def generate_counters(rng):
    yield rng.poisson(3, 400).cumsum()
    yield rng.poisson(40, 400).cumsum()
    yield rng.exponential(size=400).cumsum()
    yield rng.uniform(size=400).cumsum()
    yield (rng.random(400) < 0.2).cumsum()
    yield np.r_[rng.normal(9, 1, 250).cumsum(), rng.normal(9, 1, 150).cumsum()]


def generate_measurements(rng):
    t = np.arange(400)
    yield 315 + 0.1 * t + 3 * np.sin(t * np.pi / 6) + rng.normal(0, 0.2, 400)
    yield 100 * np.exp(rng.normal(0.01, 0.002, 400).cumsum())
    yield rng.normal(1, 1, 400).cumsum()
    yield rng.normal(3, 1, 400).cumsum()
    yield rng.normal(5, 1, 400).cumsum()
    yield (t / 7.3).round()
    yield (0.9 * t).round()
    yield (1.4 * t).round()
    yield t + rng.uniform(size=400)
    yield t**2.0
    yield rng.normal(5, 1, 134).cumsum().repeat(3)[:400]
    yield (t > 200) + (t > 300) * 2.0
    yield t % 24
    yield np.r_[0, np.cos(np.pi * t[1:] / 400)]
    yield pd.Series(is_dry := rng.random(400) < 0.93).groupby(np.cumsum(~is_dry)).cumsum().to_numpy()
    yield 100 - rng.poisson(4, 400).cumsum() % 80


@pytest.mark.parametrize(("scale", "shift"), UNITS)
def test_counters_are_differenced(rng, scale, shift):
    for number, values in enumerate(generate_counters(rng)):
        panel = read_panel({"x": scale * values + shift})
        assert panel.counters == ("x",), number
        change = np.diff(values, prepend=np.nan)
        np.testing.assert_allclose(panel.values[:, 0], scale * np.where(change < 0, np.nan, change), rtol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), UNITS)
def test_monotonic_measurements_are_unchanged(rng, scale, shift):
    for number, values in enumerate(generate_measurements(rng)):
        np.testing.assert_array_equal(
            read_panel({"x": scale * values + shift}).values[:, 0], scale * values + shift, str(number)
        )


def test_counter_is_not_differenced_across_runs_or_gaps(rng):
    runs = [pd.DataFrame({"t": range(100), "x": rng.exponential(size=100).cumsum()}).drop(50) for _ in range(2)]
    assert np.flatnonzero(np.isnan(read_panel(runs).values)).tolist() == [0, 50, 51, 100, 150, 151]


def test_resampled_counter_gives_the_sum(rng):
    events = rng.poisson(3, 400)
    panel = read_panel({"x": events.cumsum()}, resample="4")
    np.testing.assert_array_equal(panel.values[1:, 0], events.reshape(-1, 4).sum(axis=1)[1:])


def test_counters_can_be_named(rng):
    frame = pd.DataFrame(
        {"sent": rng.poisson(3, 200).cumsum(), "even a": rng.normal(9, 1, 200).cumsum(), "x": rng.random(200)}
    )
    assert read_panel(frame).counters == ("sent",)
    np.testing.assert_array_equal(read_panel(frame, counters=[]).values, frame)
    panel = read_panel(frame, counters=["even *"])
    np.testing.assert_allclose(panel.values, frame.assign(**{"even a": frame["even a"].diff()}))
    with pytest.raises(InputError, match="no column 'odd' for `counters`"):
        read_panel(frame, counters="odd")


def test_counter_with_a_name_may_reset_daily(rng):
    events = rng.poisson(5, (20, 24))
    panel = read_panel({"cum_rain": events.cumsum(axis=1).ravel()})
    np.testing.assert_array_equal(panel.values.reshape(20, 24)[:, 1:], events[:, 1:])


@pytest.mark.parametrize(
    ("sentinel", "draw"),
    [
        (-200, lambda rng: rng.normal(30, 4, 300)),
        (-200, lambda rng: rng.normal(5, 9, 300)),
        (-200, lambda rng: rng.exponential(300, 300).round()),
        (-1, lambda rng: rng.exponential(3, 300)),
        (-999.25, lambda rng: rng.normal(0, 50, 300)),
        (99, lambda rng: rng.integers(1, 8, 300)),
        (6999, lambda rng: rng.normal(0, 50, 300)),
    ],
)
def test_sentinels_are_detected_by_distance(rng, sentinel, draw):
    is_sentinel = rng.random(300) < 0.05
    values = np.where(is_sentinel, sentinel, draw(rng))
    np.testing.assert_array_equal(np.isnan(read_panel({"x": values}).values[:, 0]), is_sentinel)
    np.testing.assert_array_equal(read_panel({"x": values}, missing=[]).values[:, 0], values)


def test_discrete_levels_are_not_sentinels(rng):
    levels = {
        "two": [899, 999],
        "three": [979, 989, 999],
        "sign": [-1, 0, 1],
        "freezer": [-20, 4, 8],
        "from": range(-1, 40),
    }
    columns = {name: rng.choice(values, 300) for name, values in levels.items()}
    columns["off at times"] = rng.normal(230, 2, 300) * (rng.random(300) < 0.9)
    np.testing.assert_array_equal(read_panel(columns).values, pd.DataFrame(columns))


def test_missing_takes_numbers_and_words(reference, write_file):
    frame = reference.astype(object)
    frame.loc[:9, "rain"], frame.loc[3, "flow"], frame.loc[4, "flow"] = "M", 0, -999
    panel = read_panel(write_file(frame.to_csv(index=False)), missing=["M", "0"])
    reference.loc[:9, "rain"], reference.loc[3, "flow"], reference.loc[4, "flow"] = np.nan, np.nan, -999
    np.testing.assert_allclose(panel.values, reference.mask(reference == 0))


@pytest.mark.parametrize("name", ["hours", "days", "session", "id", "run", "year", "age"])
def test_dose_is_neither_time_index_nor_label(rng, name):
    frame = pd.DataFrame({name: rng.permutation(np.repeat([2, 4, 6, 8], 50)), "y": rng.normal(size=200)})
    for table in (frame, frame.assign(date=pd.date_range("2020", periods=200))):
        np.testing.assert_array_equal(read_panel(table).values, frame)


def test_named_column_is_a_variable(reference):
    frame = reference.assign(date=pd.date_range("2020", periods=60), run=np.arange(60) // 20, dose=np.arange(60))
    frame = frame.assign(day=frame.date.dt.day, season=np.where(frame.dose < 30, "wet", "dry"))
    assert read_panel(frame).names == tuple(reference)
    names = ("dose", "run", "day", "season", "rain")
    assert read_panel(frame, columns=names).names == names


def test_columns_takes_patterns(reference):
    frame = reference.set_axis(["cpu [a]", "mem", "cpu [b]"], axis=1).assign(**{"cpu model": "x", "t": range(60)})
    assert read_panel(frame, columns=["mem", "cpu *"]).names == ("mem", "cpu [a]", "cpu [b]")
    assert read_panel(frame, columns="*").names == ("cpu [a]", "mem", "cpu [b]")
    with pytest.raises(InputError, match="matches no variable"):
        read_panel(frame, columns=["disk*"])


@pytest.mark.parametrize(
    ("small", "large", "factor"),
    [
        (" MiB", " GiB", 1024),
        ("Mi", "Gi", 1024),
        (" kB", " MB", 1e3),
        ("ms", "s", 1e3),
        (" mW", " W", 1e3),
        ("", "K", 1e3),
    ],
)
def test_units_with_prefixes(rng, write_file, small, large, factor):
    amounts = rng.uniform(700, 1400, 80).round()
    cells = [f"{amount:g}{small}" if amount < factor else f"{amount / factor:.6g}{large}" for amount in amounts]
    panel = read_panel(write_file(pd.DataFrame({"size": cells, "x": rng.random(80)}).to_csv(index=False)))
    np.testing.assert_allclose(panel.values[:, 0], amounts, rtol=1e-5)


def test_units_that_do_not_convert(rng):
    with pytest.raises(InputError, match="mixes the units 'kg' and 'lb'"):
        read_panel({"weight": [f"{x:.1f} {'kg' if x < 70 else 'lb'}" for x in rng.uniform(50, 90, 80)]})


def test_duration_is_a_variable(rng):
    minutes = rng.integers(300, 600, 60)
    panel = read_panel(
        {"date": pd.date_range("2020", periods=60), "slept": [f"{m // 60}:{m % 60:02}" for m in minutes]}
    )
    np.testing.assert_allclose(panel.values[:, 0], minutes / 60)


@pytest.mark.parametrize("words", [["low", "mid", "high"], ["None", "rain", "Snow"], ["off", "on", "auto"]])
def test_category_codes_are_invariant_to_spelling_and_row_order(rng, write_file, words):
    level = np.digitize(np.convolve(rng.normal(size=309), np.ones(10), "valid"), [0, 3.5])
    frame = pd.DataFrame(
        {"date": pd.date_range("2020", periods=300), "state": np.array(words)[level], "x": rng.random(300)}
    )
    frame = frame.assign(weekday=frame.date.dt.day_name(), grade=np.where(frame.index < 200, "checked", "raw"))
    frame.loc[5, "state"], frame.loc[6, "state"] = "n/a", f" {frame.state[6].upper()}"
    panel = read_panel(write_file(frame.sample(frac=1, random_state=0).to_csv(index=False)))
    assert (panel.names, panel.categorical) == (("state", "x"), ("state",))
    np.testing.assert_array_equal(panel.values[:, 0], np.where(frame.index == 5, np.nan, level))
    assert set(read_panel(frame.drop(5), resample="3D").values[:, 0]) == {0, 1, 2}


def test_categorical_cause_is_discovered(rng):
    state = rng.integers(0, 4, 602)
    effects = np.array([[1.5, -1.5, 1.5, -1.5], [0, 2, -2, 0]])
    frame = pd.DataFrame({"b": effects[0, state[:-2]], "c": effects[1, state[1:-1]]}) + rng.normal(size=(600, 2))
    edges = discover(frame.assign(sky=np.array(["sun", "fog", "hail", "rain"])[state[2:]]), 3).edges
    assert set(zip(edges.cause, edges.effect, edges.lag, strict=True)) == {("sky", "b", 2), ("sky", "c", 1)}


def test_only_a_total_is_reported_as_the_effect(rng):
    parts = pd.DataFrame(rng.random((100, 3)), columns=list("abc"))
    assert "'all' varies like the total of the others" in join_notes(
        total := read_panel(parts.assign(all=parts.sum(axis=1)))
    )
    assert "cannot tell" not in join_notes(total) and "cannot tell" in join_notes(
        read_panel(parts.div(parts.sum(axis=1), axis=0))
    )
