"""Each variable keeps its values in every layout."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tscausalnn.input import read_panel
from tscausalnn.utils.errors import InputError

DAYS = pd.date_range("2024-01-01", periods=60)
MONTHS = pd.date_range("2001-01-01", periods=60, freq="MS")
NAMES = ["rain", "Rain", "flow rate", "NA", "None", "1.1", "1.10", "007", "7", "a,b", "wärme", "true", "=1+1", "#3"]


def convert_to_frame(panel):
    return pd.DataFrame(panel.values, columns=panel.names)


def assert_panel_equals(panel, wide):
    pd.testing.assert_frame_equal(
        convert_to_frame(panel), wide.reset_index(drop=True), check_like=True, check_column_type=False
    )


def make_wide(wide, pad, rng):
    return [wide.rename(columns=pad).assign(date=MONTHS)]


def make_long(wide, pad, rng):
    long = wide.assign(date=MONTHS).melt("date").dropna()
    return [long.assign(variable=long.variable.map(pad))]


def make_long_parts(wide, pad, rng):
    return [part for _, part in make_long(wide, str, rng)[0].groupby("variable")]


def make_transposed(wide, pad, rng):
    return [wide.set_axis(MONTHS.strftime("%Y-%m")).T.rename(index=pad).rename_axis("what").reset_index()]


def make_year_by_month(wide, pad, rng):
    long = make_long(wide, str, rng)[0]
    long = long.assign(year=long.date.dt.year, month=long.date.dt.strftime("%b"))
    table = long.pivot(index=["variable", "year"], columns="month", values="value").reset_index()
    return [table.assign(variable=table.variable.map(pad))]


def make_separate_tables(wide, pad, rng):
    return [
        wide[[name]].assign(**{f"date{k or ''}": MONTHS + k * pd.Timedelta("5D")}).dropna()
        for k, name in enumerate(wide)
    ]


@pytest.mark.parametrize(
    "make_layout", [make_wide, make_long, make_long_parts, make_transposed, make_year_by_month, make_separate_tables]
)
@settings(derandomize=True, database=None, deadline=None, max_examples=20)
@given(
    names=st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True),
    separator=st.sampled_from(",;\t"),
    order=st.sampled_from(["given", "reversed", "shuffled"]),
    padding=st.sampled_from([0, 0.02, 0.5]),
    seed=st.integers(0, 1000),
)
def test_each_name_keeps_its_values(make_layout, names, separator, order, padding, seed):
    rng = np.random.default_rng(seed)
    wide = pd.DataFrame(rng.normal(size=(60, len(names))).round(4), columns=names)
    wide.iloc[rng.integers(1, 59, 2), 0] = np.nan

    def pad(name):
        return str(rng.choice([f" {name}", f"{name} ", f"{name}\u00a0"])) if rng.random() < padding else name

    files = []
    for table in make_layout(wide, pad, rng):
        table = (
            {"given": table, "reversed": table.iloc[::-1, ::-1]}.get(order)
            if order != "shuffled"
            else table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        )
        files.append(io.StringIO(table.to_csv(index=False, sep=separator)))
    assert_panel_equals(read_panel(files), wide)


@pytest.mark.parametrize("names", [("date", "variable", "value"), ("t", "what", "reading"), ("time", "series", "y")])
def test_long_table(reference, names):
    wide = reference.assign(**{names[0]: DAYS if names[0] == "date" else range(60)})
    long = wide.melt(names[0], var_name=names[1], value_name=names[2]).drop(7).sample(frac=1, random_state=0)
    panel = read_panel(long.assign(source="gauge"), columns=list(reference))
    reference.loc[7, "rain"] = np.nan
    np.testing.assert_array_equal(panel.values, reference)


def test_second_label_makes_variables_or_runs(reference):
    long = reference.assign(date=[*DAYS[:30]] * 2, site=["a"] * 30 + ["b"] * 30).melt(["date", "site"])
    assert_panel_equals(
        read_panel(long),
        pd.concat([reference[:30].add_suffix(" a"), reference[30:].add_suffix(" b").reset_index(drop=True)], axis=1),
    )
    for panel in (read_panel(long, series="site"), read_panel(long.rename(columns={"site": "patient_id"}))):
        assert_panel_equals(panel, reference)
        assert panel.run.sum() == 30


def test_long_table_with_label_attributes(reference, rng):
    long = reference.assign(date=DAYS).melt("date", var_name="station", value_name="level")
    long = long.assign(
        lat=long.station.str.len() / 7 + (long.station == "rain"), flag=rng.choice(["A", "P"], 180), year=2024
    )
    assert_panel_equals(read_panel(long), reference)


def test_long_table_without_shared_times(reference):
    long = reference.assign(time=DAYS).melt("time", var_name="sensor")
    assert_panel_equals(
        read_panel(long.assign(time=long.time + pd.to_timedelta(long.index // 60, "s")), resample="1D"), reference
    )
    assert_panel_equals(read_panel(reference.melt()), reference)


def test_duplicate_time_in_long_table(reference):
    long = reference.assign(date=DAYS).melt("date")
    with pytest.raises(InputError, match=r"2024-01-06 is repeated in 'date', in data rows 6 and 181"):
        read_panel(pd.concat([long, long[5:6]], ignore_index=True))


def test_influx_tables(reference, write_file):
    head = "#group,false,false,false,false,true,true\n#datatype,string,long,dateTime:RFC3339,double,string,string\n"
    head += "#default,_result,,,,,\n,result,table,_time,_value,_field,host\n"
    tables = [
        head
        + "".join(
            f",,{k},{day:%Y-%m-%dT%H:%M:%SZ},{x},{name},h1\n" for day, x in zip(DAYS, reference[name], strict=True)
        )
        for k, name in enumerate(reference)
    ]
    assert_panel_equals(read_panel(write_file("\n".join(tables))), reference)


def test_prometheus_response(reference, write_file):
    metrics = [
        {"__name__": "up"},
        {"__name__": "cpu", "pod": "x", "job": "j"},
        {"__name__": "cpu", "pod": "y", "job": "j"},
    ]
    result = [
        {"metric": metric, "values": [[1.7e9 + 15 * k, str(x)] for k, x in enumerate(reference[name])]}
        for metric, name in zip(metrics, reference, strict=True)
    ]
    panel = read_panel(
        write_file(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}}))
    )
    assert_panel_equals(panel, reference.set_axis(["up", "cpu x", "cpu y"], axis=1))
    assert panel.lag_label(1) == "15 seconds"


MONTH_NAMES = " ".join(MONTHS[:12].strftime("%b").str.upper())
YEAR_BY_MONTH = {
    "bare": ("", "", False),
    "with yearly means": ("# an index\n", "", True),
    "framed": (" 2001 2005\n", " -99.99\n Made at the 2 m level\n https://example.org\n", False),
    "named": (f"AN INDEX\n\nYEAR {MONTH_NAMES} ANNUAL\n", "", True),
    "months alone": (f"     {MONTH_NAMES}\n", "", False),
    "numbered": ("Year 1 2 3 4 5 6 7 8 9 10 11 12\n", "", False),
}


@pytest.mark.parametrize("kind", YEAR_BY_MONTH)
def test_files_of_years_by_months_make_one_table(reference, write_file, kind):
    above, below, has_means = YEAR_BY_MONTH[kind]
    paths = []
    for name in reference:
        grid = pd.DataFrame(reference[name].to_numpy().reshape(5, 12), range(2001, 2006))
        grid = grid.assign(mean=grid.mean(axis=1)) if has_means else grid
        paths.append(write_file(above + grid.to_string(header=False) + "\n" + below, f"{name}.dat"))
    panel = read_panel(paths)
    assert_panel_equals(panel, reference)
    np.testing.assert_array_equal(panel.times, MONTHS)


def test_incomplete_last_year(reference, write_file):
    lines = [f"{2001 + k} " + " ".join(map(str, reference.rain[:55][12 * k : 12 * k + 12])) for k in range(5)]
    np.testing.assert_array_equal(read_panel(write_file("\n".join(lines))).values[:55, 0], reference.rain[:55])


def test_twelve_annual_variables_are_not_melted(rng, write_file):
    table = np.c_[1950:2000, rng.random((50, 12))]
    path = write_file(pd.DataFrame(table).to_csv(index=False, header=False))
    assert len(read_panel(table).names) == len(read_panel(path, time="0").names) == 12


def test_days_by_hours(reference, write_file):
    grid = pd.DataFrame(
        reference.rain.to_numpy().reshape(10, 6), DAYS[:10], [f"{hour:02}:00" for hour in range(0, 24, 4)]
    )
    panel = read_panel(write_file(grid.to_csv(index_label="date"), "rain.csv"))
    assert_panel_equals(panel, reference[["rain"]])
    assert panel.lag_label(1) == "4 hours"


@pytest.mark.parametrize("pattern", ["{}", "{0} [YR{0}]", "X{}"])
def test_years_as_columns(reference, write_file, pattern):
    both = pd.concat([reference, -reference], axis=1).set_axis([pattern.format(year) for year in range(1961, 2021)]).T
    table = both.rename_axis("Indicator Name").reset_index()
    table.insert(0, "Country Name", np.repeat(["Chad", "Peru"], 3))
    table.insert(1, "Country Code", np.repeat(["TCD", "PER"], 3))
    path = write_file(
        '"Source","made up",\n\n"Updated","2024-06-28",\n\n'
        + table.to_csv(index=False)
        + ",,\nLast Updated: 06/28/2024\n"
    )
    assert_panel_equals(
        read_panel(path), pd.concat([reference.add_suffix(" Chad"), -reference.add_suffix(" Peru")], axis=1)
    )
    assert_panel_equals(read_panel(path, series="Country Name"), pd.concat([reference, -reference]))


@pytest.mark.parametrize("header", [False, True, [f"t{k}" for k in range(60)], list(np.arange(60) / 4)])
def test_named_variables_in_rows(reference, write_file, header):
    assert_panel_equals(read_panel(write_file(reference.T.to_csv(header=header))), reference)


def test_sensors_that_are_numbered_like_years(rng):
    frame = pd.DataFrame(rng.random((40, 6)), columns=range(2001, 2007)).assign(site="north")
    for table in (frame, frame.assign(day=range(40)), frame.assign(date=DAYS[:40].astype(str))):
        assert read_panel(table).names == tuple(map(str, range(2001, 2007)))


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_several_header_rows(reference, tmp_path, kind):
    columns = pd.MultiIndex.from_product([["Close", "Open"], ["X", "Y", "Z"]], names=["Price", "Ticker"])
    table = pd.DataFrame(np.c_[reference, -reference], DAYS.rename("Date"), columns)
    (table.to_csv if kind == "csv" else table.to_excel)(path := tmp_path / f"prices.{kind}")
    panel = read_panel(path, time="Date")
    assert_panel_equals(panel, table.set_axis([" ".join(pair) for pair in columns], axis=1))


def test_tables_with_different_columns_are_joined(reference):
    rain = reference[["rain"]].assign(DATE=DAYS, station=1, quality=np.arange(60) % 7 // 6)[5:]
    flow = reference[["flow"]].assign(day=DAYS.strftime("%d.%m.%Y"), station=2, quality=np.arange(60) % 5 // 4)[::-1]
    panel = read_panel([rain.reset_index(drop=True), flow], columns=["rain", "flow"])
    assert_panel_equals(panel, reference[["rain", "flow"]].assign(rain=rain.rain))
    with pytest.raises(InputError, match="share no time"):
        read_panel([reference[["rain"]].assign(date=DAYS), reference[["flow"]].assign(date=MONTHS)])


def test_panels_are_joined_by_their_labels(reference):
    frame = reference.assign(site=np.repeat(["a", "b"], 30), t=[*range(30)] * 2)
    assert_panel_equals(
        read_panel([frame.drop(columns="flow"), frame[["site", "t", "flow"]][::-1]], series="site"), reference
    )


def test_files_of_one_series_each_are_variables(reference, write_file):
    years = 2001 + np.arange(60) / 12
    paths = [
        write_file("".join(f"{t:.4f} {x}\n" for t, x in zip(years, reference[name], strict=True)), f"{name}.txt")
        for name in reference
    ]
    assert_panel_equals(read_panel(paths), reference)


def test_label_typo_is_merged(reference):
    long = reference.assign(date=DAYS).melt("date")
    long.loc[[3, 70], "variable"] = "Rain", "flow."
    assert_panel_equals(read_panel(long), reference)
