"""Time indices, their steps and their gaps."""

import numpy as np
import pandas as pd
import pytest

from tscausalnn.input import read_panel
from tscausalnn.utils.errors import InputError

ROW_COUNT = 60
DAYS = pd.date_range("2024-01-01", periods=ROW_COUNT)
MONTHS = pd.date_range("2001-01-01", periods=ROW_COUNT, freq="MS")
HOURS = pd.date_range("2024-01-12", periods=ROW_COUNT, freq="h")
AUTUMN = pd.date_range("2024-10-26", periods=ROW_COUNT, freq="h", tz="Europe/Berlin")
SPRING = pd.date_range("2024-03-10", periods=ROW_COUNT, freq="15min", tz="America/Chicago")
LONDON = pd.date_range("2024-03-01", periods=ROW_COUNT, tz="Europe/London")
WEEKS = pd.date_range("2020-06-01", periods=ROW_COUNT, freq="7D")
COUNT = np.arange(ROW_COUNT)


def pack_times(times):
    return times.strftime("%Y%m%d%H%M").astype(int)


TIME_COLUMNS = {
    "ISO": ({"when": DAYS.strftime("%Y-%m-%d")}, "1 day"),
    "day first": ({"when": DAYS.strftime("%d/%m/%Y")}, "1 day"),
    "month first": ({"when": HOURS.strftime("%m/%d/%y %I:%M %p")}, "1 hour"),
    "dots": ({"when": MONTHS.strftime("%d.%m.%Y")}, "1 month"),
    "month names": ({"when": DAYS.strftime("%d %b %Y")}, "1 day"),
    "long month names": ({"when": DAYS.strftime("%B %d, %Y")}, "1 day"),
    "Excel's months": ({"when": MONTHS.strftime("%b-%y")}, "1 month"),
    "month and year": ({"when": MONTHS.strftime("%m/%Y")}, "1 month"),
    "year-month": ({"when": MONTHS.strftime("%Y-%m")}, "1 month"),
    "month ends": ({"when": MONTHS + pd.offsets.MonthEnd()}, "1 month"),
    "quarters": ({"when": pd.period_range("2000", periods=ROW_COUNT, freq="Q").astype(str)}, "3 months"),
    "periods": ({"when": pd.period_range("1950", periods=ROW_COUNT, freq="Y")}, "1 year"),
    "weeks": ({"when": pd.date_range("2020", periods=ROW_COUNT, freq="W").strftime("%G-W%V")}, "1 week"),
    "thirty days": ({"when": pd.date_range("2020", periods=ROW_COUNT, freq="30D")}, "30 days"),
    "working days": ({"when": pd.bdate_range("2024-01-03", periods=ROW_COUNT)}, "1 working day"),
    "zone": ({"when": AUTUMN}, "1 hour"),
    "offsets": ({"when": AUTUMN.astype(str)}, "1 hour"),
    "local midnights": ({"when": LONDON.astype(str)}, "1 day"),
    "skipped hour": ({"when": SPRING.tz_localize(None)}, "15 minutes"),
    "Unix": ({"timestamp": 1_700_000_000 + 300 * COUNT}, "5 minutes"),
    "Unix in milliseconds": ({"ts": 1_700_000_000_000 + 250 * COUNT}, "250 milliseconds"),
    "packed": ({"date": DAYS.strftime("%Y%m%d").astype(int)}, "1 day"),
    "packed months": ({"month": MONTHS.strftime("%Y%m").astype(int)}, "1 month"),
    "serial": ({"Date": 45000 + COUNT / 4}, "6 hours"),
    "decimal years": ({"year": (1990 + COUNT / 12).round(2)}, "1 month"),
    "years": ({"Year": 1950 + COUNT}, "1 year"),
    "year and month": ({"month": MONTHS.month, "year": MONTHS.year}, "1 month"),
    "year and month name": ({"Year": MONTHS.year, "Month": MONTHS.strftime("%b")}, "1 month"),
    "fields": ({"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour}, "1 hour"),
    "day of the year": ({"year": DAYS.year, "doy": DAYS.day_of_year}, "1 day"),
    "date and time": ({"time": HOURS.strftime("%H:%M"), "date": HOURS.strftime("%Y-%m-%d")}, "1 hour"),
    "date and hour": ({"date": HOURS.normalize(), "hour": HOURS.hour}, "1 hour"),
    "date with echoes": ({"id": COUNT, "date": DAYS, "month": DAYS.month, "day": DAYS.day}, "1 day"),
    "unit in the name": ({"Time (s)": COUNT / 10}, "100 milliseconds"),
    "durations": ({"elapsed": pd.to_timedelta(COUNT, "min")}, "1 minute"),
    "first of the month": ({"when": MONTHS.strftime("%d/%m/%Y")}, "1 month"),
    "first of the month, in America": ({"when": [f"{day.month}/1/{day.year}" for day in MONTHS]}, "1 month"),
    "two digits past 1969": (
        {"when": pd.date_range("1967", periods=ROW_COUNT, freq="MS").strftime("%b-%y")},
        "1 month",
    ),
    "two digits past 1999": (
        {"when": pd.date_range("1955", periods=ROW_COUNT, freq="YS").strftime("15.%m.%y")},
        "1 year",
    ),
    "two digits as a field": ({"yy": (67 + COUNT // 12) % 100, "mm": MONTHS.month}, "1 month"),
    "year and week": ({"year": WEEKS.isocalendar().year.array, "week": WEEKS.isocalendar().week.array}, "1 week"),
    "weeks of epidemiology": ({"year": 2014 + (COUNT + 30) // 53, "week": (COUNT + 30) % 53 + 1}, "1 week"),
    "days of weeks": ({"when": DAYS.strftime("%G-W%V-%u")}, "1 day"),
    "zone letters": ({"when": AUTUMN.strftime("%Y-%m-%d %H:%M:%S %Z")}, "1 hour"),
    "zone letters, month first": ({"when": SPRING.strftime("%b %d, %Y %I:%M %p %Z")}, "15 minutes"),
    "zone letters at midnight": ({"when": LONDON.strftime("%d/%m/%Y %H:%M %Z")}, "1 day"),
    "offset and letters": ({"when": AUTUMN.strftime("%Y-%m-%d %H:%M:%S %z %Z")}, "1 hour"),
    "UTC in words": ({"when": HOURS.strftime("%Y-%m-%d %H:%M UTC")}, "1 hour"),
    "dotted hours": ({"Date": HOURS.strftime("%d/%m/%Y"), "Time": HOURS.strftime("%H.%M.%S")}, "1 hour"),
    "dotted hours in the date": ({"when": HOURS.strftime("%Y-%m-%d %H.%M.%S")}, "1 hour"),
    "start and end": ({"TIMESTAMP_END": pack_times(HOURS.shift(1)), "TIMESTAMP_START": pack_times(HOURS)}, "1 hour"),
    "packed date and hours": ({"date": pack_times(HOURS) // 10000, "time": 100 * HOURS.hour}, "1 hour"),
    "logger's fields": ({"Year": 2024, "DoY": HOURS.day_of_year, "Hour": HOURS.hour + 0.5}, "1 hour"),
    "fields and a time": ({"year": 2024, "month": 1, "day": HOURS.day, "at": HOURS.strftime("%H:%M")}, "1 hour"),
    "rounded redundant time": (
        {"when": HOURS, "DOY": (HOURS.day_of_year + HOURS.hour / 24).to_numpy().round(2)},
        "1 hour",
    ),
    "redundant time of any name": ({"when": HOURS, "uptime": 3.6e6 * COUNT, "clk": HOURS.hour * 60}, "1 hour"),
    "packed weeks": ({"week": WEEKS.strftime("%G%V").astype(int)}, "1 week"),
    "weeks after a dash": ({"year_week": WEEKS.strftime("%G-%V")}, "1 week"),
    "year and period": ({"year": MONTHS.year, "period": MONTHS.strftime("M%m")}, "1 month"),
    "seasons": ({"YR": 1990 + COUNT // 4, "SEAS": ["DJF", "MAM", "JJA", "SON"] * 15}, "3 months"),
    "spans": ({"MTU": HOURS.strftime("%Y-%m-%d %H:%M - ") + HOURS.shift(1).strftime("%Y-%m-%d %H:%M")}, "1 hour"),
    "age": ({"Age (cal yr BP)": 50 * COUNT[::-1]}, "50 years"),
    "counter": ({"t": COUNT + 1}, "1 step"),
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("kind", TIME_COLUMNS)
def test_time_index_is_inferred_and_sorts_rows(reference, kind, shuffled):
    columns, step = TIME_COLUMNS[kind]
    frame = reference.assign(**columns)
    panel = read_panel(frame.sample(frac=1, random_state=1, ignore_index=True) if shuffled else frame)
    assert (panel.names, panel.lag_label(1)) == (tuple(reference), step)
    np.testing.assert_array_equal(panel.values, reference)
    np.testing.assert_array_equal(panel.step, COUNT)


@pytest.mark.parametrize(
    "times",
    [AUTUMN.tz_localize(None), pd.date_range("2024-01-01 20:00", periods=ROW_COUNT, freq="10min").strftime("%H:%M")],
    ids=["repeated hour", "past midnight"],
)
def test_wrapping_times(reference, times):
    panel = read_panel(reference.assign(time=times))
    np.testing.assert_array_equal(panel.values, reference)
    np.testing.assert_array_equal(panel.step, COUNT)


@pytest.mark.parametrize("scale", [1, 0.37, 1e-9])
def test_row_counter_needs_no_name(reference, scale):
    panel = read_panel(reference.assign(whatever=scale * (COUNT + 5)))
    np.testing.assert_array_equal(panel.values, reference)


@pytest.mark.parametrize("name", ["t", "T", "day", "index", "time", "year", "0", "hour"])
def test_measurement_is_not_time_index_under_any_name(rng, name):
    noise = rng.normal(size=500)
    kinds = [noise, (15 + 3 * noise).round(), noise.cumsum().round(1), rng.integers(0, 2, 500)]
    kinds += [rng.integers(0, 10, 500), (10 * np.sin(np.arange(500) / 30)).round()]
    if name not in ("t", "T", "time"):
        kinds += [(5 + noise).cumsum()]
    if name in ("day", "hour"):
        kinds += [np.arange(500) % (7 if name == "day" else 24)]
    for number, values in enumerate(kinds):
        assert read_panel({name: values, "x": rng.normal(size=500)}).names == (name, "x"), number


def test_lag_never_spans_a_gap(reference):
    dropped = [10, 11, *range(30, 45)]
    for frame in (reference.assign(date=DAYS).drop(dropped).reset_index(drop=True), reference.drop(dropped)):
        panel = read_panel(frame)
        assert panel.step.tolist() == [*range(30), *range(45, 60)]
        assert np.isnan(panel.values[10:12]).all() and panel.history[30] == 0
        assert "skips 17 steps in 2 gaps" in " ".join(panel.notes)


def test_holiday_is_a_gap_but_a_weekend_is_not(reference):
    panel = read_panel(reference.assign(date=pd.bdate_range("2024-01-01", periods=ROW_COUNT)).drop(7))
    assert np.flatnonzero(np.isnan(panel.values[:, 0])).tolist() == [7] and panel.step[-1] == ROW_COUNT - 1


def test_jitter_and_phase_shift(reference, rng):
    seconds = 1_700_000_000 + 60 * COUNT + rng.integers(-2, 3, ROW_COUNT) + 30 * (COUNT >= 40)
    panel = read_panel(reference.assign(timestamp=seconds))
    assert panel.lag_label(1) == "1 minute" and np.flatnonzero(np.isnan(panel.values[:, 0])).tolist() == [40]


def test_ambiguous_dates(reference):
    frame = reference[:12].assign(date=MONTHS[:12].strftime("%d/%m/%Y"))
    with pytest.raises(InputError, match=r"'date'.*'01/02/2001'.*day-first or month-first"):
        read_panel(frame)
    assert read_panel(frame, day_first=True).lag_label(3) == "3 months"
    assert read_panel(frame, day_first=False).lag_label(3) == "3 days"


@pytest.mark.parametrize(
    ("row", "cell", "message"),
    [(20, "2024-01-20", "2024-01-20 is repeated in 'date', in data rows 20 and 21"), (5, "2024-02-31", "data row 6")],
)
def test_invalid_dates(reference, row, cell, message):
    frame = reference.assign(date=DAYS.strftime("%Y-%m-%d"))
    frame.loc[row, "date"] = cell
    with pytest.raises(InputError, match=message):
        read_panel(frame)


def test_file_pasted_twice_is_not_two_runs(reference):
    with pytest.raises(InputError, match="repeated"):
        read_panel(pd.concat([reference.assign(date=DAYS)] * 2, ignore_index=True))


def test_irregular_times_error_suggests_valid_step(rng):
    seconds = rng.exponential(60, 600).cumsum()
    frame = pd.DataFrame(
        {"time": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"), "x": rng.normal(size=600)}
    )
    with pytest.raises(InputError, match=r"irregular.*`resample`, such as '2 minutes'"):
        read_panel(frame)
    assert read_panel(frame, resample="2 minutes").lag_label(2) == "4 minutes"
    with pytest.raises(InputError, match="longer step"):
        read_panel(frame, resample="1s")
    with pytest.raises(InputError, match="irregular"):
        read_panel(frame.assign(time=seconds))


@pytest.mark.parametrize(
    ("step", "rule"), [("5h", None), ("1D", "1D"), ("1 week", "W"), ("MS", "MS"), ("1 quarter", "QS")]
)
def test_resampling_agrees_with_pandas(rng, step, rule):
    series = pd.Series(rng.normal(size=9000), pd.date_range("2023-01-02", periods=9000, freq="h"), name="x")
    means = series.resample(rule or step, **({} if rule else {"origin": pd.Timestamp("1970-01-05")})).mean()
    np.testing.assert_allclose(read_panel(series, resample=step).values[:, 0], means)


def test_resampling_plain_numbers(reference):
    panel = read_panel(reference.assign(t=COUNT / 10), resample="0.3")
    np.testing.assert_allclose(panel.values, reference.groupby(COUNT // 3).mean())
    with pytest.raises(InputError, match="plain number"):
        read_panel(reference, resample="5min")


def test_year_and_month_without_a_header(reference):
    panel = read_panel(np.c_[MONTHS.year, MONTHS.month, reference])
    assert panel.lag_label(1) == "1 month"
    np.testing.assert_array_equal(panel.values, reference)


def test_date_and_time_split_by_the_separator(reference, write_file):
    text = reference.assign(time=HOURS).to_csv(index=False).replace(",", " ")
    panel = read_panel(write_file(text))
    assert (panel.names, panel.lag_label(1)) == (tuple(reference), "1 hour")


def test_steps_are_checked_per_run(reference):
    frame = reference.assign(site=COUNT >= 45, t=COUNT % 45).sample(frac=1, random_state=2)
    assert read_panel(frame, series="site").names == tuple(reference)
    with pytest.raises(InputError, match="Run 1 has longer steps"):
        read_panel([reference.assign(date=DAYS), reference.assign(date=HOURS)])


def test_thinned_rows_are_rejected(reference):
    with pytest.raises(InputError, match="'index' are irregular"):
        read_panel(reference.iloc[np.cumsum([1, 2, 5, 3, 7, 4, 1, 6, 3, 9, 2, 8])])


def test_packed_times_need_no_name(reference):
    panel = read_panel(reference.assign(MESS_DATUM=pack_times(HOURS) // 100).drop(20).reset_index(drop=True))
    assert panel.names == tuple(reference) and np.isnan(panel.values[20]).all()
    np.testing.assert_array_equal(panel.times, HOURS)


def test_more_than_a_century_in_two_digits(rng):
    years = pd.date_range("1890", "2020", freq="YS")
    panel = read_panel({"date": years.strftime("%b %y"), "x": rng.normal(size=len(years))})
    np.testing.assert_array_equal(panel.times, years)


def test_numbered_days_and_their_hours(reference):
    panel = read_panel(reference.assign(day=1 + COUNT // 24, hour=COUNT % 24))
    assert (panel.names, panel.lag_label(1), panel.step[-1]) == (tuple(reference), "1 hour", ROW_COUNT - 1)


def test_decimal_years_of_months_are_dates(reference):
    np.testing.assert_array_equal(read_panel(reference.assign(time=(2001 + (COUNT + 0.5) / 12).round(3))).times, MONTHS)


def test_mixed_zone_abbreviations_are_rejected(reference):
    frame = reference.assign(time=HOURS.strftime("%Y-%m-%d %H:%M ") + np.where(COUNT < 30, "EST", "PST"))
    with pytest.raises(InputError, match="mixes the zones 'EST' and 'PST'"):
        read_panel(frame)


def test_time_keyword_overrides_direction(reference):
    frame = reference.assign(kyr_BP=COUNT)
    np.testing.assert_array_equal(read_panel(frame, time="kyr_BP").values, reference[::-1])
    np.testing.assert_array_equal(read_panel(frame, time="+kyr_BP").values, reference)
    np.testing.assert_array_equal(read_panel(frame.assign(kyr_BP=COUNT - ROW_COUNT)).values, reference)
    panel = read_panel(frame.assign(date=DAYS[::-1]), time="rows")
    assert panel.times is None
    np.testing.assert_array_equal(panel.values, reference)


def test_numbered_periods_that_fill_a_day(rng):
    times = pd.date_range("2024", periods=48 * 5, freq="30min")
    panel = read_panel({"date": times.normalize(), "slot": np.arange(240) % 48 + 1, "x": rng.normal(size=240).cumsum()})
    np.testing.assert_array_equal(panel.times, times)


def test_fields_beside_local_times_start_no_runs(rng):
    times = pd.date_range("2024-10-20", periods=300, freq="h", tz="Europe/Berlin").tz_localize(None)
    panel = read_panel({"time": times, "hour": times.hour, "day": times.day, "x": rng.normal(size=300)})
    assert (panel.names, panel.step[-1]) == (("x",), 299)
