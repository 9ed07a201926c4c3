"""Independent runs, panels, diaries and masks."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tscausalnn.input import read_panel
from tscausalnn.parallel.groups import groups_of_rows
from tscausalnn.utils.errors import InputError

DAYS = pd.date_range("2024-01-01", periods=60)


def test_no_window_crosses_runs(reference, write_file):
    first, second = reference[:25], reference[25:]
    labelled = reference.assign(site=["north"] * 25 + ["south"] * 35)
    paths = [
        write_file(first.to_csv(index=False), "a.csv"),
        write_file(second.iloc[:, ::-1].to_csv(index=False, sep=";"), "b.csv"),
    ]
    for panel in (
        read_panel([first, second]),
        read_panel([first.to_numpy(), second.to_numpy()]),
        read_panel(paths),
        read_panel(labelled, series="site"),
        read_panel(labelled.rename(columns={"site": "run"})),
        read_panel(reference.assign(time=[*range(25), *range(35)], number=[1] * 25 + [2] * 35)),
        read_panel(pd.concat([first, second.reset_index(drop=True)])),
    ):
        np.testing.assert_allclose(panel.values, reference)
        assert panel.target_rows(3).tolist() == [*range(3, 25), *range(28, 60)]


def test_interleaved_runs_require_series(reference):
    frame = reference.assign(date=DAYS[:30].repeat(2), site=["a", "b"] * 30)
    with pytest.raises(InputError, match="set `series` to 'site'"):
        read_panel(frame)
    np.testing.assert_array_equal(read_panel(frame, series="site").values[:30], reference[::2])


def test_runs_need_the_same_columns(reference):
    runs = [reference, reference.drop(columns="flow")]
    with pytest.raises(InputError, match="'flow', as table 1"):
        read_panel(runs)
    assert read_panel(runs, columns=["rain"]).values.shape == (120, 1)


def test_mask_follows_input_row_order(reference):
    frame = reference.assign(date=DAYS, winter=np.arange(60) < 20)[::-1]
    plain = frame.drop(columns="winter")
    for panel in (
        read_panel(frame, mask="winter"),
        read_panel(frame.assign(winter=frame.winter.map({True: "yes", False: "no"})), mask="winter"),
        read_panel(plain, mask=frame.winter),
        read_panel(plain, mask=frame.winter.astype(int).tolist()),
    ):
        assert panel.names == tuple(reference) and len(panel.values) == 60
        assert panel.target_rows(2).tolist() == list(range(2, 20))
    masks = [np.arange(60) < 10, np.arange(60) < 5]
    assert read_panel([reference, reference * 2], mask=masks).is_target.sum() == 15


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"mask": [True] * 5}, "5 values and the table has 60 rows"),
        ({"mask": [False] * 60}, "keeps no row"),
        ({"mask": "rain"}, "'rain' has .* use true and false"),
        ({"time": "when"}, "no column 'when' for `time`.*'rain'"),
        ({"series": "site"}, "no column 'site' for `series`"),
        ({"columns": ["rain", "snow"]}, "no column 'snow' for `columns`"),
        ({"columns": []}, "`columns` is empty"),
    ],
)
def test_invalid_keywords(reference, keywords, message):
    with pytest.raises(InputError, match=message):
        read_panel(reference, **keywords)


def test_runs_of_one_subject(reference):
    diary = reference.assign(id=np.repeat(["x", "y"], 30), day=np.arange(60) // 10 % 3, beep=np.arange(60) % 10)
    for panel in (
        read_panel(diary, series=["id", "day"], time="beep"),
        read_panel(diary.drop(columns="day"), series="id", time="beep"),
    ):
        np.testing.assert_array_equal(panel.values, reference)
        assert panel.subject.tolist() == [0, 0, 0, 1, 1, 1] and np.bincount(panel.run).tolist() == [10] * 6
    assert read_panel(diary.drop(columns=["day", "beep"]), series="id").subject is None


def simulate_diary(rng, people=12, days=8, prompts=5):
    """Return AR(1) responses by subject, day and prompt."""
    values = lfilter([1], [1, -0.6], rng.normal(size=(people, days * prompts, 2)), axis=1).reshape(-1, 2)
    rows = pd.MultiIndex.from_product([3 * np.arange(people) + 4, range(1, days + 1), range(1, prompts + 1)])
    return pd.DataFrame(values.round(3), rows.set_names(["who", "when", "which"]), ["mood", "stress"]).reset_index()


def assert_diary(panel, frame, runs):
    assert panel.names == ("mood", "stress")
    np.testing.assert_array_equal(panel.values[~np.isnan(panel.values[:, 0])], frame[["mood", "stress"]])
    assert panel.run[-1] + 1 == len(frame.groupby(runs))


@pytest.mark.parametrize("answered", [1, 0.75])
@pytest.mark.parametrize("names", [("ID", "day", "beep"), ("subjno", "dayno", "prompt"), ("pp", "dag", "moment_nr")])
@pytest.mark.parametrize("extra", ["nothing", "row numbers", "covariates", "dates", "random times"])
def test_diary_needs_no_keywords(rng, write_file, names, answered, extra):
    frame = simulate_diary(rng).sample(frac=answered, random_state=0).sort_index(ignore_index=True)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.who + frame.when, "D")
    extras = {
        "covariates": {"age": 20 + frame.who % 7, "arm": np.where(frame.who < 20, "drug", "placebo")},
        "dates": {"when": dates},
        "random times": {"sent": dates + pd.to_timedelta(120 * frame.which + rng.integers(0, 110, len(frame)), "min")},
    }
    table = frame.assign(**extras.get(extra, {})).rename(columns=dict(zip(frame, names, strict=False)))
    panel = read_panel(write_file(table.to_csv(index=extra == "row numbers")))
    assert_diary(panel, frame, ["who", "when"])
    np.testing.assert_array_equal(panel.subject, pd.factorize(frame.drop_duplicates(["who", "when"]).who)[0])


@pytest.mark.parametrize(
    "keywords", [{"series": "ID"}, {"time": "beep"}, {"series": "ID", "time": "day"}, {"columns": ["mood", "stress"]}]
)
def test_diary_with_partial_keywords(rng, keywords):
    frame = simulate_diary(rng)
    panel = read_panel(frame.set_axis(["ID", "day", "beep", "mood", "stress"], axis=1), **keywords)
    assert_diary(panel, frame, ["who", "when"])


def test_shuffled_diary(rng):
    frame = simulate_diary(rng).set_axis(["ID", "day", "beep", "mood", "stress"], axis=1)
    panel = read_panel(frame.sample(frac=1, random_state=0, ignore_index=True))
    assert (panel.names, panel.subject.max(), set(np.bincount(panel.run))) == (("mood", "stress"), 11, {5})


@pytest.mark.parametrize("by", ["who", "which"])
@pytest.mark.parametrize("names", [("patno", "session"), ("id", "wave"), ("subject", "k"), ("k", "j")])
def test_panel_sorted_by_person_or_by_wave(rng, names, by):
    frame = simulate_diary(rng, people=60, days=1, prompts=6).drop(columns="when")
    table = frame.sort_values(by, kind="stable", ignore_index=True).rename(
        columns=dict(zip(frame, names, strict=False))
    )
    assert_diary(read_panel(table), frame, "who")


def test_level_shift_at_midnight_is_not_a_subject(rng):
    times = pd.date_range("2024", periods=24 * 20, freq="h")
    frame = pd.DataFrame({"time": times, "hour": times.hour, "policy": 1 * (times.day > 10), "x": rng.random(480)})
    panel = read_panel(frame.assign(weekend=1 * (times.day_of_week > 4)))
    assert (panel.names, panel.run[-1]) == (("policy", "x", "weekend"), 0)


def test_subjects_with_different_dates(reference):
    frame = reference.assign(name_of_ward=np.repeat(["x", "y", "z"], 20), date=[*DAYS[5:25], *DAYS[:20], *DAYS[9:29]])
    panel = read_panel(pd.concat([frame, frame[-1:].assign(**dict.fromkeys(reference, np.nan))], ignore_index=True))
    np.testing.assert_array_equal(panel.values, reference)
    assert np.bincount(panel.run).tolist() == [20] * 3


@pytest.mark.parametrize(
    "labels", [("1.1", "1.10", "1.2"), ("EU", "NA", "null"), ("07", "7", "007"), ("1e1", "10", "x")]
)
def test_labels_are_text(reference, write_file, labels):
    path = write_file(reference.assign(series=np.repeat(labels, 20)).to_csv(index=False))
    for keywords in ({}, {"series": "series"}):
        assert np.bincount(read_panel(path, **keywords).run).tolist() == [20] * 3
    assert tuple(groups_of_rows(path, ["series"], {}, [])) == labels


def test_block_label_is_forward_filled(reference):
    panel = read_panel(reference.assign(subject=np.where(np.arange(60) % 20, None, np.arange(60).astype(str))))
    assert (panel.names, np.bincount(panel.run).tolist()) == (tuple(reference), [20] * 3)


def test_resampling_over_sites_drops_their_labels(reference, rng):
    frame = reference.assign(date=DAYS[:30].repeat(2), site=np.ravel([rng.permutation(["a", "b"]) for _ in range(30)]))
    np.testing.assert_allclose(read_panel(frame, resample="1D").values, reference.groupby(np.arange(60) // 2).mean())


def test_nested_runs_and_empty_series_keyword(reference):
    frame = reference.assign(subject=np.arange(60) // 20, run=np.arange(60) // 10 % 2)
    panel = read_panel(frame)
    assert (panel.names, panel.subject.tolist()) == (tuple(reference), [0, 0, 1, 1, 2, 2])
    assert not read_panel(frame, series=[]).run.any()
