import io
import json
from pathlib import Path

import pandas as pd
import pytest

from tscausalnn import datasets, differences, population
from tscausalnn.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    diary = datasets.diary().data.rename(columns={"stress": "=$stress^{$"})
    diary.replace({"arm": {"control": "_control"}}).to_csv("diary.csv", index=False)

    def run(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run


def test_differences_prints_and_writes_what_the_library_finds(run):
    status, out, err = run("differences diary.csv --by arm --max-lag 1 --out result")
    result = differences("diary.csv", 1, by="arm")
    assert (status, out) == (0, result.to_text() + "\n") and "40 members" in err
    assert {path.name for path in Path("result").iterdir()} == set(result.outputs())
    assert pd.read_csv("result/differences.csv").cause.tolist() == ["'=$stress^{$"]
    ax = result.plot()
    assert ax.get_yticklabels()[0].get_text() == "=$stress^{$ to worry, lag 1"
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["_control", "therapy"]
    out = run("differences diary.csv --by arm --max-lag 1 --show coefficients --format json")[1]
    assert len(json.loads(out)["coefficients"]) == len(result.coefficients)


def test_population_gives_each_members_own(run):
    status, out, _ = run("population diary.csv --max-lag 1 --show members --format csv --out result")
    assert status == 0 and out == Path("result/members.csv").read_text()
    result = population("diary.csv", 1)
    assert pd.read_csv(io.StringIO(out)).coefficient.tolist() == pytest.approx(result.members.coefficient.tolist())
    assert len(result.plot().collections[0].get_offsets()) == len(result.members)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("differences diary.csv", "either --by, the column that names the groups, or --at"),
        ("differences diary.csv --at noon", "--at is 'noon'"),
        ("population diary.csv --set speed=1", "speed"),
        ("population members.csv --out .", "overwrite an input"),
        ("discover diary.csv --netcdf grid.nc", "--by or --each"),
    ],
)
def test_a_mistake_is_one_line(run, line, message):
    Path("members.csv").write_text("a,b\n")
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
