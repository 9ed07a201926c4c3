import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError
from tscausalnn.input import read_incident, read_panel
from tscausalnn.input.moments import find_start_row


@pytest.fixture
def table():
    return pd.DataFrame(np.random.default_rng(0).normal(50, 3, (200, 2)), columns=["latency", "load"])


def read_incident_panel(table):
    return read_incident(table)[0]


def get_column(panel, name):
    return panel.values[:, panel.names.index(name)]


@pytest.mark.parametrize("timeout", [5000, 9999, -1])
def test_late_round_outlier_is_kept(table, timeout):
    table.loc[[180, 184, 188, 192, 193], "latency"] = timeout
    assert (get_column(read_incident_panel(table), "latency") == timeout).sum() == 5


def test_read_panel_rejects_ambiguous_round_outlier(table):
    table.loc[[180, 184, 188, 192, 193], "latency"] = 5000
    with pytest.raises(InputError, match="far from its other values"):
        read_panel(table)


def test_early_sentinel_is_missing_throughout(table):
    table.loc[[10, 50, 190], "latency"] = -999
    assert np.isnan(get_column(read_incident_panel(table), "latency")).sum() == 3


def test_leak_is_a_level_and_a_counter_may_fall(table):
    increases = np.random.default_rng(1).exponential(5, 200)
    table["memory"] = np.cumsum(increases * (table.index >= 150))
    table["sent_total"] = np.cumsum(increases * np.where(table.index >= 190, -1, 1))
    panel = read_incident_panel(table)
    assert panel.counters == ("sent_total",) and (get_column(panel, "sent_total")[190:] < 0).all()


def test_constants_and_single_transitions_are_kept(table):
    table = table.assign(errors=0, status=np.where(table.index < 180, "ok", "down"))
    assert read_incident_panel(table).names == ("latency", "load", "errors", "status")
    assert read_panel(table).names == ("latency", "load")


@pytest.mark.parametrize(
    "timestamp",
    [
        *("2025-03-13 01:40", "2025-03-13T02:39:30+01:00", "13/03/2025 01:40", "01:40", "1741830000", 1741830000000),
        *(pd.Timestamp("2025-03-13 02:40", tz="Europe/Paris"), np.datetime64("2025-03-13T01:40"), 100),
    ],
    ids=str,
)
def test_timestamp_on_datetime_index(table, timestamp):
    panel = read_incident_panel(table.set_index(pd.date_range("2025-03-13", periods=200, freq="min")))
    assert find_start_row(panel, timestamp, "start", None, []) == 100


def test_number_is_a_time_before_a_row_index(table):
    panel, notes = read_incident_panel(table.assign(time=100 + 2 * table.index)), []
    assert find_start_row(panel, 150, "start", None, notes) == 25 and not notes
    assert find_start_row(panel, 50, "start", None, notes) == 50 and "is that row" in notes[0]
    for timestamp in 900, "noon", True, np.nan:
        with pytest.raises(InputError, match="give a time from 100 to 498"):
            find_start_row(panel, timestamp, "start", None, notes)


@pytest.mark.parametrize(
    "timestamp", ["2025-03-13 01:40", "01:40", "2025-03-13T05:10Z", "2025-03-13 06:10+01:00", 1741842600]
)
def test_naive_timestamp_uses_table_time_zone(table, timestamp, tmp_path):
    table = table.set_index(pd.date_range("2025-03-13", periods=200, freq="min", tz="-03:30", name="time"))
    table.to_csv(tmp_path / "zoned.csv")
    for source in table, tmp_path / "zoned.csv":
        panel, offset = read_incident(source)
        assert panel.times[0] == np.datetime64("2025-03-13")
        assert find_start_row(panel, timestamp, "start", None, [], offset) == 100
