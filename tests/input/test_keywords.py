"""`sep`, `header`, `skiprows` and `date_format` override the inference, with pandas' meanings."""

import numpy as np
import pandas as pd
import pytest

from tscausalnn import discover, discover_many
from tscausalnn.cli import main
from tscausalnn.input import read_panel
from tscausalnn.utils.errors import InputError

DAYS = pd.date_range("2001-02-03", periods=60)
PREAMBLE = "site,north,upper\n\n1,2,3\n"


@pytest.mark.parametrize(
    ("preamble", "keywords"),
    [
        (PREAMBLE, {"header": 2}),
        (PREAMBLE, {"skiprows": 3}),
        (PREAMBLE, {"skiprows": 2, "header": 1}),
        (PREAMBLE, {"skiprows": [0, 2, 9, 63]}),
        (PREAMBLE, {"skiprows": 4, "header": None}),
        ("4,5,6\n" * 700, {"header": 700}),
        ("4,5,6\n" * 700, {"skiprows": 700}),
        ("4,5,6\n", {"header": 0, "skiprows": [1]}),
    ],
    ids=range(8),
)
def test_header_and_skiprows_match_pandas(reference, write_file, preamble, keywords):
    path = write_file(preamble + reference.to_csv(index=False))
    panel, expected = read_panel(path, **keywords), pd.read_csv(path, **keywords)
    assert panel.names == tuple(map(str, expected))
    np.testing.assert_allclose(panel.values, expected)


@pytest.mark.parametrize("keywords", [{"header": 3}, {"skiprows": 3}, {"skiprows": 4, "header": None}], ids=str)
def test_header_and_skiprows_match_read_excel(reference, tmp_path, keywords):
    reference.to_excel(path := tmp_path / "book.xlsx", startrow=3, index=False)
    panel, expected = read_panel(path, **keywords), pd.read_excel(path, engine="openpyxl", **keywords)
    assert panel.names == tuple(map(str, expected))
    np.testing.assert_allclose(panel.values, expected)


def test_header_list_joins_rows(reference, write_file):
    assert read_panel(write_file("a,a,b\n" + reference.to_csv(index=False)), header=[0, 1]).names[:2] == (
        "a rain",
        "a flow",
    )


@pytest.mark.parametrize(
    ("separator", "sep"), [(":", ":"), (" ", " "), ("\t", r"\t"), ("::", "::"), ("¦", "¦"), (" | ", r"\s*\|\s*")]
)
def test_sep(reference, write_file, separator, sep):
    reference.loc[5, "flow"] = np.nan
    panel = read_panel(write_file(reference.to_csv(index=False).replace(",", separator)), sep=sep)
    assert panel.names == tuple(reference)
    np.testing.assert_allclose(panel.values, reference)


@pytest.mark.parametrize("pattern", ["%y/%m/%d", "%Y-%d-%m", "%y%m%d", "%d%m%Y", "day %j of %Y", "%Y_%m_%d_%H"])
def test_date_format(reference, write_file, pattern):
    frame = reference.assign(stamp=DAYS.strftime(pattern))
    for source in frame, write_file(frame.to_csv(index=False)):
        for keywords in {"date_format": pattern, "time": "stamp"}, {"date_format": {"stamp": pattern}}:
            panel = read_panel(source, **keywords)
            assert panel.names == tuple(reference)
            np.testing.assert_array_equal(panel.times, DAYS)
        np.testing.assert_array_equal(read_panel(source, date_format=pattern).times, DAYS)


def test_date_format_of_a_time_of_day(reference):
    times = pd.date_range("2024-01-01", periods=60, freq="h")
    frame = reference.assign(day=times.normalize(), at=times.strftime("%Hh%M"))
    np.testing.assert_array_equal(read_panel(frame, date_format={"at": "%Hh%M"}).times, times)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"header": -1}, "`header` is '-1'"),
        ({"header": True}, "`header` is 'True'"),
        ({"header": 61}, "no rows of data"),
        ({"skiprows": "two"}, "`skiprows` is 'two'"),
        ({"skiprows": 10**12}, "no rows of data"),
        ({"sep": "(("}, "not a regular expression"),
        ({"date_format": "%Q"}, "'%Q' is invalid"),
        ({"date_format": "%d %b %Y"}, "'2001-02-03' in data row 1"),
        ({"date_format": "%Y-%d-%m", "time": "date"}, "'2001-02-13' in data row 11"),
    ],
)
def test_invalid_keywords(reference, write_file, keywords, message):
    with pytest.raises(InputError, match=message):
        read_panel(write_file(reference.assign(date=DAYS).to_csv(index=False)), **keywords)


def test_keywords_reach_the_reader_from_every_entry_point(reference, write_file, capsys):
    frame = reference.assign(date=DAYS.strftime("%y/%m/%d"), site=[7, 8] * 30)
    path = write_file(frame.to_csv(index=False, sep=":"))
    keywords = {"sep": ":", "skiprows": 1, "header": None, "date_format": "%y/%m/%d", "columns": ["0", "1"]}
    assert discover(path, 1, method="var", **keywords).settings.items() >= keywords.items()
    assert set(discover_many(path, by="4", method="var", max_lag=1, workers=1, **keywords)) == {7, 8}
    arguments = ["--sep", ":", "--skiprows", "1,", "--header", "0", "--date-format", "%y/%m/%d"]
    assert main(["inspect", str(path), *arguments]) == 0
    assert "from 2001-02-04" in capsys.readouterr().out
    assert main(["inspect", str(path), "--sep", ":", "--skiprows", "1", "--header", "none", "--time", "rows"]) == 0
