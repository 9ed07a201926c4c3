"""Layouts that data loggers and portals export."""

import numpy as np
import pandas as pd
import pytest

from tscausalnn.input import read_panel
from tscausalnn.utils.errors import InputError

HOURS = pd.date_range("2023-02-27", periods=60, freq="h")


def assert_panel(panel, expected, times=None):
    assert panel.names == tuple(expected) and not panel.run.any()
    np.testing.assert_allclose(panel.values, expected)
    if times is not None:
        np.testing.assert_array_equal(panel.times, times)


def add_seconds(times, seconds):
    return times + pd.to_timedelta(np.round(seconds, 3), "s")


@pytest.mark.parametrize("order", ["entity", "time", "shuffled"])
@pytest.mark.parametrize("resolution", [1e-3, 1])
@pytest.mark.parametrize("label", ["entity_id", "what"])
def test_entities_with_jittered_timestamps_are_variables(reference, rng, order, resolution, label):
    long = reference.assign(changed=HOURS).melt("changed", var_name=label, value_name="state").drop(70)
    long["changed"] = add_seconds(long.changed, rng.uniform(-4, 4, len(long)) // resolution * resolution)
    long = {"entity": long, "time": long.sort_values("changed"), "shuffled": long.sample(frac=1, random_state=0)}[order]
    reference.loc[10, "flow"] = np.nan
    assert_panel(read_panel(long.reset_index(drop=True), columns=list(reference)), reference)


def test_files_with_jittered_timestamps_are_joined(reference, rng):
    tables = [reference[[name]].assign(time=add_seconds(HOURS, rng.uniform(0, 4, 60))) for name in reference]
    assert_panel(read_panel(tables), reference)


@pytest.mark.parametrize("is_interleaved", [False, True])
def test_entities_without_common_times_need_resampling(reference, rng, is_interleaved):
    long = reference.assign(changed=HOURS).melt("changed", var_name="entity_id", value_name="state")
    long["changed"] = add_seconds(long.changed, rng.uniform(0, 3599, len(long)))
    long = long.sort_values("changed", ignore_index=True) if is_interleaved else long
    with pytest.raises(InputError, match=r"share few times.*`resample`, such as '2 hours'"):
        read_panel(long)
    assert_panel(
        read_panel(long, resample="2 hours", columns=list(reference)), reference.groupby(reference.index // 2).mean()
    )


def test_jittered_sites_with_several_variables_are_not_averaged(reference, rng):
    frame = reference.assign(time=add_seconds(HOURS[:30].repeat(2), rng.uniform(0, 4, 60)), site=["a", "b"] * 30)
    with pytest.raises(InputError, match="set `series` to 'site'"):
        read_panel(frame)
    np.testing.assert_array_equal(read_panel(frame, series="site").values, pd.concat([reference[::2], reference[1::2]]))


@pytest.mark.parametrize("first", ['"#"', "#", "#No"])
@pytest.mark.parametrize("has_events", [False, True])
def test_logger_export_with_record_numbers_and_events(reference, write_file, first, has_events):
    frame = reference.add_suffix(" (S/N: 17)").assign(time=HOURS)
    events = pd.DataFrame({"time": add_seconds(HOURS[[0, 20, 59, 59]], [70, 0, 3400, 3500]), "Stopped": "Logged"})
    table = pd.concat([frame, events]).sort_values("time", kind="stable", ignore_index=True) if has_events else frame
    panel = read_panel(write_file(f'"Plot Title: 7"\n{first}{table.to_csv()}'))
    assert_panel(panel, frame.drop(columns="time"), HOURS)


def test_empty_rows_on_the_grid_are_kept(reference):
    reference.iloc[[0, 7, 59]] = np.nan
    assert_panel(read_panel(reference.assign(time=HOURS)), reference, HOURS)


@pytest.mark.parametrize("end", ["2022-04-02", "2022-11-02"])
def test_empty_row_of_the_skipped_spring_hour(rng, end):
    times = pd.date_range("2022-03-25", end, freq="h", tz="Europe/Paris").tz_localize(None)
    frame = pd.DataFrame({"time": times, "load": rng.normal(size=len(times))})
    table = pd.concat([frame, pd.DataFrame({"time": [pd.Timestamp("2022-03-27 02:00")]})])
    assert_panel(read_panel(table.sort_values("time", kind="stable", ignore_index=True)), frame[["load"]])


@pytest.mark.parametrize(
    ("preamble", "separator"),
    [
        ("", ","),
        ("Southfield\n 47.1 10.3 702 m version 1\n", " "),
        ("47.1 10.3 702\n12 4\n", " "),
        ("PLACE,Southfield,47.1,10.3\nRANGES,1,1,Data,Monday,1/1,12/31\n", ","),
    ],
)
@pytest.mark.parametrize(
    ("fields", "frequency"),
    [
        ("%Y %m %d %H", "h"),
        ("%Y %j %m %d %H %M", "90min"),
        ("%Y %j %H%M", "30min"),
        ("%Y %j", "D"),
        ("%G %V", "7D"),
        ("4711 %Y %m %d", "D"),
        ("%Y%m%d %H%M", "30min"),
    ],
)
def test_date_fields_without_a_header(reference, write_file, preamble, separator, fields, frequency):
    times = pd.date_range("2023-02-27", periods=60, freq=frequency)
    table = pd.concat([pd.Series(times.strftime(fields)).str.split(expand=True).astype(int), reference], axis=1)
    panel = read_panel(write_file(preamble + table.to_csv(header=False, index=False, sep=separator)))
    assert_panel(panel, reference.set_axis([str(len(fields.split()) + k) for k in range(3)], axis=1), times)


def test_annual_rows_without_a_header_keep_their_integer_variables(rng):
    values = np.c_[1950:2010, rng.integers(100, 130, 60), rng.integers(3, 5, 60)]
    np.testing.assert_array_equal(read_panel(values).values, values[:, 1:])


@pytest.mark.parametrize("names", ["#YY MM DD hh mm", "yr mo dy hr mn", "yy mm dd hh mm", "year month day hour mm"])
@pytest.mark.parametrize("direction", [1, -1])
def test_month_and_minute_with_similar_names(reference, write_file, names, direction):
    times = pd.date_range("2023-03-31 20:00", periods=60, freq="10min")
    table = reference.set_axis(times.strftime("%Y %m %d %H %M"))[::direction]
    assert_panel(read_panel(write_file(names + table.to_csv(sep=" ").replace('"', ""))), reference, times)


def test_rain_in_mm_is_not_a_date_field(rng):
    fields = {"year": 2023, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour}
    for rain in rng.poisson(0.5, 60), rng.integers(1, 12, 60):
        assert_panel(read_panel({**fields, "mm": rain}), pd.DataFrame({"mm": rain}), HOURS)


@pytest.mark.parametrize("frequency", ["2min", "15min", "3h"])
def test_hhmm_times_under_any_name(reference, frequency):
    times = pd.date_range("2023-10-18 23:00", periods=60, freq=frequency)
    for dates in {"Year": 2023, "DOY": times.day_of_year}, {"day": times.normalize()}:
        frame = reference.assign(**dates, PST=100 * times.hour + times.minute)
        assert_panel(read_panel(frame), reference, times)


def test_quality_flags_are_excluded_unless_named(reference, rng):
    words, codes = rng.choice(["A", "P", "A:e"], 60), rng.integers(0, 3, 60)
    flags = {"rain_ATTRIBUTES": words, "flow_cd": words, "Rain Flag": codes, "wärme_QC": codes, "QN_3": codes}
    variables = {"promo_flag": rng.integers(0, 2, 60), "flow_quality": codes, "QC": rng.random(60)}
    frame = reference.assign(**flags, **variables)
    assert_panel(read_panel(frame), reference.assign(**variables))
    assert read_panel(frame, columns=["rain", "flow_cd"]).names == ("rain", "flow_cd")


@pytest.mark.parametrize("share", [0.3, 0.6, 0.995])
def test_column_that_is_mostly_a_missing_word(rng, write_file, share):
    frame = pd.DataFrame(rng.normal(size=(3000, 2)).round(3), columns=["wind", "surge"])
    frame["surge"] = frame.surge.mask(rng.random(3000) < share)
    assert_panel(read_panel(write_file(frame.to_csv(index=False, na_rep="MM"))), frame)
    path = write_file(frame.to_csv(index=False, na_rep="offline"))
    with pytest.raises(InputError, match="set `missing` to 'offline'"):
        read_panel(path)
    assert_panel(read_panel(path, missing="offline"), frame)


@pytest.mark.parametrize("sentinel", [123456789, -987654321, 31415926535])
def test_huge_repeated_number_is_missing(reference, sentinel):
    expected = reference.assign(rain=reference.rain.mask(reference.index < 20))
    assert_panel(read_panel(expected.fillna(sentinel)), expected)


@pytest.mark.parametrize("row", [0, 25, 59])
@pytest.mark.parametrize("wrong", ["1970-01-01", "2099-12-31", "2024-02-28"])
@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M", "%d.%m.%y %H:%M", "unix"])
def test_one_wrong_timestamp_is_dropped_and_named(reference, row, wrong, pattern):
    times = HOURS.where(np.arange(60) != row, pd.Timestamp(wrong))
    column = times.as_unit("s").astype(int) if pattern == "unix" else times.strftime(pattern)
    panel = read_panel(reference.assign(timestamp=column))
    is_kept = ~np.isnan(panel.values[:, 0])
    np.testing.assert_array_equal(panel.values[is_kept], reference.drop(row))
    np.testing.assert_array_equal(panel.times[is_kept], HOURS.delete(row))
    assert any(note.startswith("Check: ") and f"data row {row + 1}." in note for note in panel.notes)


def test_short_separate_campaign_is_kept(reference):
    times = HOURS.where(np.arange(60) >= 5, HOURS - pd.Timedelta("400D"))
    assert_panel(read_panel(reference.assign(time=times)), reference, times)


@pytest.mark.parametrize("pattern", ["%H%M", "%H%M%S"])
@pytest.mark.parametrize("has_dates", [False, True])
def test_packed_times_of_day_cross_hours_and_midnight(reference, pattern, has_dates):
    times = pd.date_range("2023-10-18 22:00", periods=60, freq="5min")
    dates = {"day": times.strftime("%Y%m%d").astype(int)} if has_dates else {}
    panel = read_panel(reference.assign(**dates, time=times.strftime(pattern).astype(int)))
    assert_panel(panel, reference, times if has_dates else None)
    assert panel.lag_label(1) == "5 minutes"


def test_utc_and_local_packed_times_are_not_mixed(reference):
    local = HOURS - pd.Timedelta("7h")
    packed = [times.strftime(pattern).astype(int) for times in (HOURS, local) for pattern in ("%Y%m%d", "%H%M")]
    panel = read_panel(np.column_stack([*packed, reference]))
    assert_panel(panel, reference.set_axis(["4", "5", "6"], axis=1))
