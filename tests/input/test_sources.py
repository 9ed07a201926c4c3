"""One table in many file formats, dialects and in-memory types."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sys
import tempfile
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from compression import zstd
from scipy.io import savemat

from tscausalnn.input import delimited, read_panel, table
from tscausalnn.utils import memory
from tscausalnn.utils.device import one_thread
from tscausalnn.utils.errors import InputError


def format_csv(frame, **keywords):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **keywords})


def insert_below_header(frame, line):
    return format_csv(frame).replace("\n", f"\n{line}\n", 1)


def format_cells(frame, pattern, **keywords):
    return format_csv(frame.map(pattern), **keywords)


def create_zip(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def capture_bytes(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


SERIALIZERS = {
    "plain": format_csv,
    "tabs": lambda f: format_csv(f, sep="\t"),
    "pipes": lambda f: format_csv(f, sep="|"),
    "spaces": lambda f: f.to_string(index=False),
    "printed with its index": lambda f: f.to_string(),
    "index": lambda f: format_csv(f, index=True),
    "index as in R": lambda f: format_csv(f, index=True, index_label=False, quoting=2),
    "decimal commas": lambda f: format_csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: format_csv(f, decimal=","),
    "spaces and decimal commas": lambda f: format_csv(f, sep=" ", decimal=","),
    "thousands": lambda f: format_cells(f, "{:,.2f}".format),
    "thousands points": lambda f: format_cells(f, lambda x: f"{x:,.2f}".translate({44: ".", 46: ","}), sep=";"),
    "typographic minus": lambda f: format_csv(f).replace("-", "−"),
    "units in cells": lambda f: format_cells(f, "{} mm".format),
    "Fortran exponents": lambda f: format_cells(f, lambda x: f"{x:.8E}".replace("E", "D"), sep=" "),
    "Windows": lambda f: format_csv(f, lineterminator="\r\n").encode("cp1252"),
    "old Mac": lambda f: "Title\r\r" + format_csv(f, lineterminator="\r"),
    "Windows title": lambda f: "Title\r\n\r\n" + format_csv(f, lineterminator="\r\n"),
    "BOM": lambda f: format_csv(f).encode("utf-8-sig"),
    "Excel's Unicode text": lambda f: format_csv(f, sep="\t").encode("utf-16"),
    "gzip": lambda f: gzip.compress(format_csv(f).encode()),
    "bzip2": lambda f: bz2.compress(format_csv(f).encode()),
    "xz": lambda f: lzma.compress(format_csv(f).encode()),
    "Zstandard": lambda f: zstd.compress(format_csv(f).encode()),
    "zip": lambda f: create_zip(**{"data/table.csv": format_csv(f), "README": "1,2", "__MACOSX/._table.csv": "\0"}),
    "zipped workbook": lambda f: create_zip(book=capture_bytes(lambda file: f.to_excel(file, index=False))),
    "JSON records": lambda f: f.to_json(orient="records", indent=1),
    "JSON by column": lambda f: f.to_json(),
    "JSON by row": lambda f: f.to_json(orient="index"),
    "JSON split": lambda f: f.to_json(orient="split"),
    "JSON with a schema": lambda f: f.to_json(orient="table"),
    "JSON rows": lambda f: json.dumps([list(f), *f.to_numpy().tolist()]),
    "JSON of an API": lambda f: json.dumps({"lat": 3, "units": dict.fromkeys(f, "mm"), "hourly": f.to_dict("list")}),
    "JSON Lines": lambda f: f.to_json(orient="records", lines=True),
    "NumPy records": lambda f: capture_bytes(lambda file: np.save(file, f.to_records(index=False))),
    "Stata": lambda f: capture_bytes(lambda file: f.to_stata(file, write_index=False, version=118)),
    "row of widths": lambda f: insert_below_header(f, "5n,14n,20n"),
    "long footnote": lambda f: (
        format_csv(f, sep=" ") + "-99.9\nMade on 3 May 2024 from more words than there are columns\n"
    ),
    "title": lambda f: "Station Kempten, 2024\nid,17\n\n" + format_csv(f),
    "title with numbers": lambda f: "Position,47.7,10.3\n" + format_csv(f),
    "separator hint": lambda f: "sep=;\n" + format_csv(f, sep=";"),
    "comments": lambda f: '# a 5" gauge\n' + format_csv(f[:30]) + "# moved, again\n" + format_csv(f[30:], header=False),
    "NumPy's header": lambda f: "# " + format_csv(f, sep=" "),
    "units row": lambda f: insert_below_header(f, "mm,m3/s,°C"),
    "group row": lambda f: "Water,,Air\n" + format_csv(f),
    "blank lines": lambda f: format_csv(f).replace("\n", "\n\n"),
    "trailing separators": lambda f: format_csv(f).replace("\n", ",\n") + ",,,\n",
    "footnote": lambda f: format_csv(f) + "\nSource: the river board\n",
    "total": lambda f: format_csv(f) + "Total,1.5,2.5\n",
    "two files in one": lambda f: format_csv(f[:30]) + format_csv(f[30:]),
}


@pytest.mark.parametrize("head_bytes", [1 << 20, 700], ids=["small", "large"])
@pytest.mark.parametrize("serializer", SERIALIZERS)
def test_serializers_round_trip(reference, write_file, monkeypatch, serializer, head_bytes):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", head_bytes)
    panel = read_panel(write_file(SERIALIZERS[serializer](reference)))
    assert panel.names == tuple(reference)
    np.testing.assert_allclose(panel.values, reference, rtol=1e-12)


@pytest.mark.parametrize("header", [False, True])
def test_numbered_columns(reference, write_file, header):
    panel = read_panel(write_file(format_csv(pd.DataFrame(reference.to_numpy()), header=header)))
    assert panel.names == ("0", "1", "2")
    np.testing.assert_allclose(panel.values, reference)


def test_one_column_with_decimal_commas_and_a_gap(write_file):
    panel = read_panel(write_file("level\n1,5\n2,25\n\n0,5\n4\n"))
    np.testing.assert_array_equal(panel.values[:, 0], [1.5, 2.25, np.nan, 0.5, 4])


@pytest.mark.parametrize(
    "names",
    [
        ["a,b", 'say "hi"', "=1+1"],
        ["two\nlines", "<b>", "温度"],
        ["#tag", "NA", "50%"],
        ["K", "C", "V"],
        ["101", "102", "205"],
        ["x", "1", "2"],
        ["1", "x", "2"],
        ["% wet", "on", "a;b;c;d"],
    ],
)
def test_arbitrary_column_names(reference, write_file, names):
    panel = read_panel(write_file(format_csv(reference.set_axis(names, axis=1))))
    assert panel.names == tuple(names)
    assert len(panel.values) == len(reference)


def test_ambiguous_comma_requires_decimal(write_file):
    path = write_file("a\tb\n1,234\t1\n2,500\t5\n1,100\t2\n")
    with pytest.raises(InputError, match=r"'a'.*'1,234'.*`decimal`"):
        read_panel(path)
    assert read_panel(path, decimal=".").values[0, 0] == 1234
    assert read_panel(path, decimal=",").values[0, 0] == 1.234


def test_utf8_is_not_decoded_as_cp1252(reference, write_file):
    frame = reference.set_axis(["a", "b", "c"], axis=1).assign(
        time=pd.date_range("2024", periods=60).strftime("%Y/%m/%d")
    )
    path = write_file(format_csv(frame, sep="\t").replace("-", "−"))
    np.testing.assert_allclose(read_panel(path).values, reference)


@pytest.mark.parametrize("encoding", ["shift_jis", "utf-8-sig", "UTF-16LE", "utf_16_be", "u32", "gb18030", "utf-7"])
def test_named_encoding(reference, write_file, encoding):
    path = write_file(format_csv(reference.set_axis(["雨", "流量", "温度"], axis=1)).encode(encoding))
    assert read_panel(path, encoding=encoding).names == ("雨", "流量", "温度")


@pytest.mark.parametrize(
    ("encoding", "message"), [("nonsense", "no `encoding`"), ("hex", "no `encoding`"), ("ascii", "not text in 'ascii'")]
)
def test_wrong_encoding(reference, write_file, encoding, message):
    with pytest.raises(InputError, match=message):
        read_panel(write_file(format_csv(reference)), encoding=encoding)


@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("mark", ".,")
def test_thousands_beside_hundreds(rng, write_file, mark, separator):
    frame = pd.DataFrame({"sales": rng.integers(700, 1300, 80), "stock": rng.integers(20_000, 30_000, 80)})
    text = format_cells(frame, lambda number: f"{number:,}".replace(",", mark), sep=separator)
    np.testing.assert_array_equal(read_panel(write_file(text)).values, frame)


def test_three_decimals_stay_decimals(rng, write_file):
    frame = pd.DataFrame({"wait": np.r_[500, rng.uniform(1, 9, 79).round(3)], "load": rng.uniform(1, 9, 80).round(3)})
    for pattern in ("{:.3f}", "{:g}"):
        np.testing.assert_array_equal(read_panel(write_file(format_cells(frame, pattern.format))).values, frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\nz,w\n", "no column of numbers"),
        ("a,b\n1,2\n3,inf\n2,1\n", "'b' is infinite in data row 2"),
        ("a,b\n1,2\n3,4,5\n2,1\n7,3\n", "row 2 has more cells"),
        ("a b c\n1 2 3\n3 4\n2 1 7\n5 1 1\n", "Line 3 has 2 of 3 space-separated cells"),
        ('a,b\n1,2\n4,1\n5,5\n3,"4\n2,1\n', "stray quote"),
        ("a,b\n1,2\n3,4\n<1,5\n<1,2\n5,1\n6,1\n", "'a' mixes numbers with text.*'<1'"),
        (b"PK\x03\x04 not a workbook", "not a readable workbook"),
        (b"PAR1\x15 damaged", "not a readable Parquet"),
        (b"\x1f\x8b damaged", "not a readable archive"),
        (bytes(range(256)), "not text"),
        ('{"a": [1, 2', "not a readable JSON"),
        ('{"error": "none"}', "JSON contains no table"),
        (capture_bytes(lambda file: np.save(file, np.array([{}, {}]))), "not a readable NumPy array.*pickle"),
        (b"MATLAB 5.0 MAT-file" + bytes(200), "not a readable MATLAB"),
        (b"<stata_dta><header>", "not a readable Stata"),
        (create_zip(a="x\n1\n2\n", b="x\n1\n2\n"), "files 'a' and 'b'.*`sheet`"),
        (pickle.dumps([1, 2]), "not text or a supported format"),
        (gzip.compress(b"X\n\0\0\0\3"), "not text or a supported format"),
        (b"MATLAB 7.3 MAT-file", "not a readable MATLAB"),
        ("<!DOCTYPE html><table>", "no rows of data"),
        (capture_bytes(pd.DataFrame({"a": [1.0]}).to_feather), "not text or a supported format"),
    ],
)
def test_invalid_files(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_panel(write_file(content))


def test_invalid_paths_and_objects(tmp_path):
    for data, message in [
        (tmp_path / "absent.csv", "no file"),
        (tmp_path, "Cannot read"),
        (np.zeros((2, 3, 4)), "3 dimensions"),
        ([], "empty"),
        (3, "Cannot read a table from this int"),
        ([np.arange(5.0), np.arange(5.0)], "1-D"),
    ]:
        with pytest.raises(InputError, match=message):
            read_panel(data)


def test_standard_input(reference, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(format_csv(reference).encode("utf-16"))))
    np.testing.assert_allclose(read_panel("-").values, reference)


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
@pytest.mark.parametrize("kind", ["xlsx", "parquet", "nc", "polars", "xarray", "index", "dict"])
def test_formats_and_objects(reference, tmp_path, kind):
    dated = reference.set_index(pd.date_range("2020-01-01", periods=60, freq="12h", name="when"))
    path = tmp_path / f"table.{kind}"
    writers = {"xlsx": dated.to_excel, "parquet": dated.to_parquet, "nc": dated.to_xarray().to_netcdf}
    columns = {name: values.to_numpy() for name, values in dated.reset_index().items()}
    objects = {"polars": pl.DataFrame({**columns, "when": columns["when"].astype("M8[us]")}), "dict": columns}
    objects |= {"xarray": dated.to_xarray(), "index": dated}
    if kind in writers:
        writers[kind](path)
    panel = read_panel(objects.get(kind, path))
    assert (panel.names, panel.lag_label(3)) == (tuple(reference), "36 hours")
    np.testing.assert_allclose(panel.values, reference)


def test_sheets(reference, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame([["About this file"]]).to_excel(writer, sheet_name="notes", header=False, index=False)
        reference.to_excel(writer, sheet_name="north", index=False, startrow=2, startcol=1)
    np.testing.assert_allclose(read_panel(path).values, reference)
    with pd.ExcelWriter(path, mode="a") as writer:
        (2 * reference).to_excel(writer, sheet_name="south", index=False)
    with pytest.raises(InputError, match=r"'north' and 'south'.*`sheet`"):
        read_panel(path)
    np.testing.assert_allclose(read_panel(path, sheet="south").values, 2 * reference)


def test_matlab_and_numpy_files(reference, write_file):
    values = reference.to_numpy()
    vectors = {"fs": 2.0, "t": np.arange(60) / 2, "logged": {"u": values[:, 0], "y": values[:, 1:].T}}
    for content, names in [
        (capture_bytes(lambda file: np.save(file, values)), ("0", "1", "2")),
        (capture_bytes(lambda file: np.savez(file, values)), ("0", "1", "2")),
        (capture_bytes(lambda file: savemat(file, {"x": values, "about": "text"})), ("0", "1", "2")),
        (capture_bytes(lambda file: savemat(file, vectors)), ("logged u", "logged y 0", "logged y 1")),
    ]:
        panel = read_panel(write_file(content))
        assert panel.names == names
        np.testing.assert_array_equal(panel.values, values)


def test_hidden_sheet_is_ignored(reference, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        reference.to_excel(writer, sheet_name="data", index=False)
        (2 * reference).to_excel(writer, sheet_name="scratch", index=False)
        writer.sheets["scratch"].sheet_state = "hidden"
    np.testing.assert_allclose(read_panel(path).values, reference)
    np.testing.assert_allclose(read_panel(path, sheet="scratch").values, 2 * reference)


def test_arrays(reference):
    values = reference.to_numpy()
    for data in (values, values.tolist(), reference.to_dict("records"), reference.to_records(index=False)):
        np.testing.assert_array_equal(read_panel(data).values, values)
    assert np.isnan(read_panel(np.ma.masked_equal(values, values[3, 1])).values[3, 1])
    panel = read_panel(values)
    assert read_panel(panel) is panel and not np.shares_memory(panel.values, values)


def test_text_table_error_names_its_columns(write_file):
    with pytest.raises(InputError, match="no column of numbers to analyse, only 'cause' and 'effect'"):
        read_panel(write_file("cause;effect\nrain;flow\nsun;heat wave\n"))


def test_unused_keyword_is_noted(rng):
    notes = read_panel(rng.normal(size=(20, 2)), encoding="cp1252", sheet="data").notes
    assert [note.split()[1] for note in notes if "had no effect" in note] == ["`encoding`", "`sheet`"]


def test_limits():
    with pytest.raises(InputError, match=r"10,001 variables.*transpose"):
        read_panel(np.zeros((3, 10_001)))
    with pytest.raises(InputError, match="limit is 50,000,000"):
        read_panel(np.broadcast_to(1.0, (50_000_001, 2)))
    with pytest.raises(InputError, match="GB of memory"):
        table.check_size(table.MAX_ROWS, table.MAX_VARIABLES)


def test_first_row_without_numbers_is_kept(write_file):
    assert len(read_panel(write_file("site,x\na,\nb,2\nc,1\nd,4\n")).values) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "€€€", "ä", "µg/m³", "plain"])
def test_default_encodings_need_no_keyword(reference, write_file, encoding, name):
    path = write_file(format_csv(reference.set_axis([name, "b", "c"], axis=1)).encode(encoding))
    assert read_panel(path).names == (name, "b", "c")


@pytest.mark.parametrize("mode", ["w+", "w+b"])
@pytest.mark.parametrize("is_rewound", [False, True])
@pytest.mark.parametrize("create", [tempfile.NamedTemporaryFile, tempfile.SpooledTemporaryFile])
def test_open_temporary_file_is_a_source(reference, create, mode, is_rewound):
    with create(mode=mode) as file:
        file.write(format_csv(reference).encode() if "b" in mode else format_csv(reference))
        if is_rewound:
            file.seek(0)
        np.testing.assert_allclose(read_panel(file).values, reference)
    assert read_panel(reference.rename(columns={"rain": "read"})).names[0] == "read"


def test_oversized_sheet_is_rejected_from_its_declared_range(reference, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 2e9)
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        reference.to_excel(writer, sheet_name="small", index=False)
        reference.to_excel(writer, sheet_name="large", index=False)
        writer.sheets["large"]["CB1000000"] = 1
    with pytest.raises(InputError, match=r"3\.2 GB of memory.*unused rows"):
        read_panel(path)
    np.testing.assert_allclose(read_panel(path, sheet="small").values, reference)


def test_oversized_sheet_is_rejected_from_its_uncompressed_size(write_file, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 2e7)
    with zipfile.ZipFile(io.BytesIO(capture_bytes(pd.DataFrame({"a": [1.0]}).to_excel))) as workbook:
        members = {name: workbook.read(name) for name in workbook.namelist()}
    members["xl/worksheets/sheet1.xml"] += b" " * 5_000_000
    with pytest.raises(InputError, match="GB of memory"):
        read_panel(write_file(create_zip(**members)))


def test_one_thread_disables_parallel_parsing(rng, write_file, monkeypatch):
    """pandas parses only paths on several threads."""
    sources, read_csv = [], pd.read_csv
    monkeypatch.setattr(
        pd, "read_csv", lambda source, **keywords: sources.append(source) or read_csv(source, **keywords)
    )
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 700)
    with one_thread():
        read_panel(write_file(format_csv(pd.DataFrame(rng.normal(size=(100, 2)), columns=["a", "b"]))))
    assert {type(source) for source in sources} == {io.BytesIO}
