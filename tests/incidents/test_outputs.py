import io
import json

import numpy as np
import pandas as pd
import pytest

from tscausalnn import datasets, root_causes
from tscausalnn.cli import main


@pytest.fixture(scope="module")
def known():
    return datasets.incident(10, 400, seed=3, missing=0.02)


@pytest.fixture
def file(known, tmp_path):
    known.data.to_csv(tmp_path / "metrics.csv")
    return str(tmp_path / "metrics.csv")


def test_the_command_prints_and_writes(known, file, tmp_path, capsys):
    arguments = ["root-causes", file, "--start", str(known.start), "--target", known.target]
    assert main([*arguments, "--out", str(tmp_path / "out")]) == 0
    assert f"The likeliest source is {known.source}." in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out/ranking.csv").variable[0] == known.source
    page = (tmp_path / "out/incident.html").read_text(encoding="utf-8")
    assert f"1. {known.source}" in page and "(the target)" in page and "nan" not in page.split("</style>")[1]
    assert main([*arguments, "--format", "json", "--forbid", "*,traffic"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["start"] == str(known.start) and answer["ranking"][0]["variable"] == known.source


def test_the_command_names_its_own_option(file, capsys):
    assert main(["root-causes", file, "--start", "1999-01-01"]) == 2
    assert "for --start; give a time from 2025-03-03" in capsys.readouterr().err


def test_no_incident_can_be_written_too(tmp_path):
    found = root_causes(np.random.default_rng(0).normal(size=(200, 3)))
    found.write(tmp_path)
    assert "No incident found" in (tmp_path / "incident.html").read_text(encoding="utf-8")
    assert json.loads(found.to_json())["ranking"] == []


def test_a_wide_incident_fits_a_screen():
    values = np.random.default_rng(0).normal(10, 1, (60, 450))
    values[50:, :300] += 30
    values[50:, 420] *= 1300
    found = root_causes(values, 50, "7")
    lines = str(found).split("\n")
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert lines[2].startswith("1. 420:") and " times)" in lines[3] and len(found.ranking) == 450


def test_names_stay_text(known, tmp_path):
    name = "=<script>\x1b[31m"
    found = root_causes(known.data.rename(columns={known.source: name}), known.start, known.target)
    found.report(tmp_path / "page.html")
    assert "<script" not in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "\x1b" not in str(found)
    table = pd.read_csv(io.StringIO(found.to_csv()))
    assert table.variable[0] == r"'=<script>\x1b[31m" and table.path[0].startswith("'=")
