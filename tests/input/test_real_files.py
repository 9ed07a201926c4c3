"""Unmodified published files."""

import numpy as np
import pandas as pd
import pytest

from tscausalnn.input import read_panel


@pytest.mark.parametrize(
    ("name", "rows", "variables", "step", "expected_note"),
    [
        ("Arctic_Sea_Ice_Data_1980_2018.csv", 468, 12, "1 step", "no time index"),
        ("TKE_data.csv", 781, 4, "1 step", "'CSP_TKE_BU', 'CSP_TKE_SH' and 'CSP_TKE_TEND' form an exact"),
        ("data_kempten.csv", 1095, 3, "1 day", "Left out 'Prüfstatus'"),
        ("veilleux_subset_CC035.csv", 65, 2, "0.5 time units", "decimal commas"),
        ("temperature.csv", 168, 2, "1 step", "the time index is 'time_index'"),
        ("monitoring_metrics_1.csv", 288, 7, "1 second", "skips 14 steps"),
        ("storm_data_normal.csv", 991, 8, "1 step", "from 45683"),
        ("preprocessed_1.csv", 1320, 13, "5 minutes", "the time index is 'timestamp'"),
        ("dream3_10_0.tsv", 84, 10, "10 time units", "4 independent runs"),
        ("iersst_nino3.4a.txt", 2025, 1, "1 month", "from 1854"),
    ],
)
def test_published_file_shape_and_step(shared, name, rows, variables, step, expected_note):
    panel = read_panel(shared / "files" / name)
    assert panel.values[~np.isnan(panel.values).all(axis=1)].shape == (rows, variables)
    assert panel.lag_label(1) == step
    assert expected_note in " ".join(panel.notes)


def test_published_file_values(shared):
    river = read_panel(shared / "files" / "data_kempten.csv")
    assert river.values[:, river.names.index("Mittelwert")].mean() == pytest.approx(43.8707, abs=5e-5)
    assert np.bincount(read_panel(shared / "files" / "dream3_10_0.tsv").run).tolist() == [21] * 4
    server = read_panel(shared / "files" / "monitoring_metrics_1.csv")
    assert server.counters == ("disk_io_read_mega_byte", "disk_io_write_mega_byte")


def test_tidy_cases_pass_unchanged(shared):
    for path in shared.glob("cases/*/*/data.csv"):
        frame = pd.read_csv(path, nrows=2000)
        panel = read_panel(frame)
        frame = frame.drop(columns="series", errors="ignore")
        assert panel.names == tuple(frame) and panel.times is None, path
        assert all(name.startswith("disk_io") for name in panel.counters), path
        is_unchanged = ~frame.columns.isin(panel.counters)
        np.testing.assert_array_equal(panel.values[:, is_unchanged], frame.loc[:, is_unchanged])


ABC = ("a", "b", "c")
SERVICES = ("cpu cart", "cpu shop", "latency cart", "latency shop")
# The variables, the number of runs and the step.
LAYOUTS = {
    "long_stray_space.csv": (("flow", "rain", "visits"), 1, "1 day"),
    "dose_hours.csv": (("b", "c", "hours"), 1, "1 day"),
    "two_digit_years.csv": (ABC, 1, "1 month"),
    "run_labels_like_numbers.csv": (ABC, 3, "1 step"),
    "long_two_labels.csv": (SERVICES, 1, "1 minute"),
    "prometheus_range.json": (SERVICES, 1, "1 minute"),
    "flux_stamps_rows_dropped.csv": (ABC, 1, "30 minutes"),
    "influx_two_units.csv": (ABC, 2, "10 seconds"),
    "gauge_one_series.txt": (("a",), 1, "1 day"),
    "year_by_month_framed.data": (("year_by_month_framed",), 1, "1 month"),
    "diary_subjno.csv": (ABC, 420, "1 step"),
    "diary_one_double_prompt.csv": (ABC, 10, "3 hours"),
    "panel_patno_session.csv": (ABC, 150, "1 step"),
    "table.dta": (ABC, 1, "1 step"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_of_publishers_and_loggers(shared, name):
    panel = read_panel(shared / "inputs" / name)
    assert (tuple(sorted(panel.names)), panel.run[-1] + 1, panel.lag_label(1)) == LAYOUTS[name]
    assert not panel.counters


# The variables, the step and the number of missing values.
EXPORTS = {
    "attribute_flags.csv": (("RAIN", "SOIL", "FLOW"), "1 day", 0),
    "auxiliary_time.nc": (("air", "soil", "leaf"), "1 hour", 357),
    "empty_spring_hour.csv": (("wind", "price", "load"), "1 hour", 0),
    "entity_states.csv": (("sensor.boiler_flow", "sensor.radiator", "sensor.room"), "1 hour", 0),
    "event_rows.csv": (("air", "soil", "leaf"), "15 minutes", 0),
    "frequent_missing_word.csv": (("wind", "wave", "surge"), "1 hour", 361),
    "hash_header.csv": (tuple(f"{name} (unit no: 4471)" for name in ("Air, u", "Soil, v", "Leaf, w")), "1 hour", 0),
    "hhmm_named_by_zone.csv": (("beam", "panel", "cell"), "1 minute", 0),
    "month_and_minute_mm.txt": (("WIND", "WAVE", "SURGE"), "10 minutes", 0),
    "packed_default_fill.nc": (("air", "soil", "leaf"), "1 hour", 244),
    "station_line_no_header.dat": (("6", "7", "8"), "1 minute", 0),
    "station_names.nc": (("air", "soil", "leaf"), "1 hour", 0),
    "unsigned_valid_range.nc": (("air", "soil", "leaf"), "1 hour", 0),
    "wide_preamble_no_header.csv": (("4", "5", "6"), "1 hour", 0),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports(shared, name):
    panel = read_panel(shared / "inputs" / "exports" / name)
    assert (panel.names, panel.lag_label(1), np.isnan(panel.values).sum()) == EXPORTS[name]
    assert not panel.run.any()
