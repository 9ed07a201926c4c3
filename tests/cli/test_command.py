import inspect
import io
import json
import os
import select
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import typer

from tscausalnn import discover
from tscausalnn.api import discovery
from tscausalnn.cli import app, main
from tscausalnn.cli.options import reading_options
from tscausalnn.graph.formats import csv_text
from tscausalnn.graph.result import OUTPUTS, load
from tscausalnn.input import ReadOptions

COMMAND = [sys.executable, "-m", "tscausalnn"]
QUICK = ["--max-lag", "2", "--method", "var"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """data.csv in the working folder: x drives y at lag 1."""
    x, y, z = np.random.default_rng(0).normal(size=(3, 300))
    frame = pd.DataFrame({"x": x, "y": y + np.roll(x, 1), "z, [b]": z})
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return main(arguments), *capsys.readouterr()

    return run


def test_results_go_to_stdout_and_notes_to_stderr(run):
    status, out, err = run("discover", "data.csv", "--max-lag", "2")
    assert status == 0
    assert ["y", "<--", "x", "1"] in [line.split()[:4] for line in out.splitlines()]
    assert "Note:" not in out
    assert all(line.startswith("Note: ") for line in err.splitlines())


def test_the_whole_table_is_a_flag_away(run, table):
    table.assign(y=table.y.cumsum()).to_csv("data.csv", index=False)
    short, whole = (run("discover", "data.csv", *QUICK, *flag)[1] for flag in ([], ["--show", "edges"]))
    assert "Own past (lag 1): 'y'." in short and "--show edges" in short and "<-- y" not in short
    assert ["y", "-->", "y", "1"] in [line.split()[:4] for line in whole.splitlines()]


def test_no_link_names_the_options_to_try(run):
    first = run("discover", "data.csv", *QUICK, "--columns", 'x,"z, [b]"')[1].splitlines()[0]
    assert first.startswith("No link") and "a longer --max-lag, a higher --fdr" in first


def test_each_group_gets_its_finding(run, table):
    table.assign(site=np.repeat(["a", "b"], 150)).to_csv("sites.csv", index=False)
    arguments = "discover", "sites.csv", *QUICK, "--by", "site", "--workers", "1"
    out = run(*arguments)[1]
    assert out.count("<-- x") == 2 and "[a]\n" in out and "[b]\n" in out
    assert run(*arguments, "--show", "edges")[1].startswith("group")


@pytest.mark.parametrize("form", ["csv", "json", "dot", "graphml"])
def test_each_format_is_the_librarys(run, form):
    expected = getattr(discover("data.csv", 2, method="var"), f"to_{form}")()
    assert run("discover", "data.csv", *QUICK, "--format", form)[1] == expected


@pytest.mark.parametrize(("view", "column"), [("summary", "lags"), ("candidates", "score")])
@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_the_other_tables_can_be_shown(run, view, column, form):
    assert column in run("discover", "data.csv", *QUICK, "--show", view, "--format", form)[1]


def test_options_reach_the_library(run, tmp_path):
    (tmp_path / "no.csv").write_text("cause,effect,lag\ny,*,\n")
    options = "--max-lag 2 --method dynotears --set threshold=0.2 --seed 4 --bootstrap 2 --workers 1 --format json"
    links = ["--forbid", "x,x,1", "--forbid-file", "no.csv", "--require", '"z, [b]",y', "--targets", "y,x"]
    status, out, _ = run("discover", "data.csv", *options.split(), *links, "--columns", 'y,"z, [b]"', "--columns", "x")
    result = json.loads(out)
    assert status == 0
    assert result["variables"] == ["y", "z, [b]", "x"]
    expected = {"threshold": 0.2, "seed": 4, "bootstrap": 2, "targets": ["y", "x"], "require": [["z, [b]", "y", None]]}
    assert expected.items() <= result["settings"].items()
    assert result["settings"]["forbid"] == [["x", "x", 1], ["y", "*", None]]


def test_every_reading_keyword_has_an_option():
    assert set(inspect.signature(reading_options).parameters) == set(ReadOptions.__annotations__)


def test_standard_input_is_a_table(run, table, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(table.to_csv(index=False)))
    assert run("discover", "-", *QUICK)[1] == run("discover", "data.csv", *QUICK)[1]


def test_out_writes_the_folder(run, tmp_path):
    _, out, _ = run("discover", "data.csv", *QUICK, "--format", "csv", "--out", "new/result")
    assert {path.name for path in (tmp_path / "new/result").iterdir()} == set(OUTPUTS)
    assert load("new/result/graph.npz").to_csv() == out == (tmp_path / "new/result/edges.csv").read_text()


@pytest.mark.parametrize(("out", "message"), [(".", "overwrite an input"), ("data.csv/below", "Cannot write")])
def test_a_bad_out_is_found_before_the_fit(run, table, monkeypatch, out, message):
    table.to_csv("edges.csv", index=False)
    monkeypatch.setattr(discovery, "answer", lambda *_: pytest.fail("the fit began"))
    status, _, err = run("discover", "edges.csv", "--out", out)
    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("discover absent.csv", "absent.csv"),
        ("discover words.csv", "num"),
        ("discover data.csv --max-lag 299", "Too few rows"),
        ("discover data.csv --max-lag two", "--max-lag"),
        ("discover data.csv --nonsense", "--nonsense"),
        ("discover data.csv --method nope", "no method 'nope'"),
        ("discover data.csv --set fast", "NAME=VALUE"),
        ("discover data.csv --set progress=1", "no option 'progress'"),
        ("discover data.csv --forbid x", "CAUSE,EFFECT"),
        ("discover data.csv --forbid-file absent.csv", "absent.csv"),
        ("discover data.csv --by x --each", "one or the other"),
        ("discover data.csv --show summary --format dot", "cannot hold"),
        ("discover", "FILE"),
        ("compare data.csv --set threshold=1", "METHOD.NAME"),
        ("compare data.csv --methods var --set var.method=1", "no option 'method'"),
        ("demo --dataset nope", "nope"),
        ("methods nope", "no method 'nope'"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, tmp_path, arguments, message):
    (tmp_path / "words.csv").write_text("a,b\n" + "one,two\nthree,four\n" * 20)
    status, out, err = run(*arguments.split())
    assert (status, out) == (2, "")
    assert len(err.splitlines()) == 1
    assert message in err


def test_groups_report_a_failure_and_resume(run, table):
    table.assign(site=["a"] * 148 + ["b"] * 148 + ["tiny"] * 4).to_csv("sites.csv", index=False)
    arguments = "discover", "sites.csv", *QUICK, "--by", "site", "--workers", "1", "--out", "out", "--format", "csv"
    status, out, err = run(*arguments)
    assert status == 1
    assert set(pd.read_csv(io.StringIO(out)).group) == {"a", "b"}
    assert "Failed: tiny" in err
    _, again, err = run(*arguments)
    assert again == out
    assert "2 resumed" in err


def test_several_files_are_runs_unless_each_is_asked_for(run, table):
    table.to_csv("other.csv", index=False)
    assert "2 independent runs" in run("discover", "data.csv", "other.csv", *QUICK)[2]
    _, out, _ = run("discover", "data.csv", "other.csv", *QUICK, "--each", "--workers", "1", "--format", "json")
    assert [group["group"] for group in json.loads(out)["groups"]] == ["data.csv", "other.csv"]


def test_compare_shows_agreement_and_scores(run, tmp_path):
    (tmp_path / "truth.csv").write_text("cause,effect,lag\nx,y,1\n")
    arguments = "compare data.csv --max-lag 2 --methods var,dynotears --set dynotears.threshold=0.3 --truth truth.csv"
    status, out, _ = run(*arguments.split())
    rows = [line.split() for line in out.splitlines()]
    assert status == 0
    assert ["x", "y", "1", "2", "-->", "-->"] in rows
    assert ["dynotears", "full", "0", "0", "1.00", "0.00"] in rows


def test_demo_shows_found_beside_true(run):
    status, out, _ = run("demo", "--rows", "1000")
    assert status == 0
    assert ["S1", "S3", "1", "yes", "yes", "yes"] in [line.split() for line in out.splitlines()]
    assert "tscausalnn (the paper's): F1" in out


def test_inspect_describes_each_variable(run):
    assert "300 rows of 3 variables" in run("inspect", "data.csv")[1]
    table = pd.read_csv(io.StringIO(run("inspect", "data.csv", "--columns", "y,x", "--format", "csv")[1]))
    assert table.variable.tolist() == ["y", "x"]
    assert (table.adf_p < 0.01).all()
    assert "straight line" in run("inspect", "data.csv", "--kpss-regression", "ct", "--format", "json")[1]


def test_methods_lists_what_set_takes(run):
    assert "pcmci+" in run("methods")[1]
    assert "threshold=" in run("methods", "dynotears")[1]


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_shows_no_python_type(run, command):
    status, out, _ = run(*command.split(), "--help")
    assert status == 0 and "--help" in out
    assert not set("<>{}") & set(out)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("inspect data.csv --format xml", "Invalid value for '--format': 'xml' is not one of 'table', 'csv', 'json'."),
        ("discover data.csv --max-lag 1.5", "Invalid value for '--max-lag': '1.5' is not an integer."),
        ("discover data.csv --fdr low", "Invalid value for '--fdr': 'low' is not a number."),
        ("discvoer", "No such command 'discvoer'. Did you mean 'discover'?"),
        ("discover", "Missing argument 'FILE'."),
    ],
)
def test_usage_errors_are_plain_sentences(run, arguments, expected):
    assert run(*arguments.split()) == (2, "", f"Error: {expected} See --help.\n")


def test_help_loads_no_numerical_library():
    script = """
import sys
from tscausalnn.cli import app, main
for command in app.registered_commands:
    assert main([command.callback.__name__.replace("_", "-"), "--help"]) == 0
assert main([]) == main(["--version"]) == 0
sys.exit(" ".join({"numpy", "pandas", "torch"} & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "discover", "data.csv", *QUICK], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert all(line.startswith("Note: ") for line in done.stderr.splitlines())


@posix_only
@pytest.mark.parametrize("closed", [">&-", "<&- >&- 2>&-"])
def test_a_closed_stream_stops_no_work(tmp_path, closed):
    arguments = [*COMMAND, "discover", "data.csv", *QUICK, "--out", "out"]
    done = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", *arguments], capture_output=True, text=True)
    assert done.returncode == 0
    assert "Traceback" not in done.stderr
    assert len(load(tmp_path / "out").edges)


@posix_only
def test_sigterm_leaves_no_draft(tmp_path):
    script = """
import signal, sys
from tscausalnn.cli import main
from tscausalnn.graph.result import OUTPUTS
OUTPUTS["graph.png"] = lambda graph, path: signal.raise_signal(signal.SIGTERM)
main(sys.argv[1:])
"""
    arguments = [sys.executable, "-c", script, "discover", "data.csv", *QUICK, "--out", "out"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (143, "")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("form", ["table", "csv", "json"])
@pytest.mark.parametrize(
    "command",
    [
        "discover data.csv --max-lag 1 --method var",
        "discover data.csv --max-lag 1 --method var --by site --workers 1",
        "inspect data.csv",
        "compare data.csv --max-lag 1 --methods var",
        "differences data.csv --max-lag 1 --by site --show coefficients",
        "root-causes data.csv --start 250 --columns x*,y",
    ],
)
def test_no_output_holds_a_control_character(run, table, command, form):
    table.loc[250:, "x"] += 9
    if "site" in command:
        table["site"] = np.repeat(["a\x1b[1m", "b\x9b1m"], 150)
    table.rename(columns={"x": "x\x1b]0;title\x07\u202e"}).to_csv("data.csv", index=False)
    status, out, err = run(*command.split(), "--format", form)
    assert status == 0 and "]0;title" in out
    assert not set("\x1b\x07\x9b\u202e") & set(out + err)


def test_a_pipe_gets_utf_8_whatever_the_locale(table):
    table.rename(columns={"x": "é温度"}).to_csv("data.csv", index=False)
    arguments = [*COMMAND, "discover", "data.csv", *QUICK, "--format", "csv"]
    done = subprocess.run(arguments, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "é温度,y,1" in done.stdout.decode("utf-8")


def test_wildcards_are_expanded_in_file_names_alone(run, table):
    for name in "run[2].csv", "run[1].csv", "run1.csv", "no,y":
        table.to_csv(name, index=False)
    options = [*QUICK, "--workers", "1", "--format", "json"]
    groups = json.loads(run("discover", "run[?].csv", "--each", *options)[1])["groups"]
    assert [group["group"] for group in groups] == ["run[1].csv", "run[2].csv"]
    assert json.loads(run("discover", "d*.csv", "--forbid", "*,y", *options)[1])["settings"]["forbid"][0][0] == "*"
    assert "absent*.csv" in run("discover", "absent*.csv")[2]


def test_groups_do_not_go_into_the_folder_of_a_single_fit(run, table, tmp_path):
    table.assign(site=np.repeat(["a", "b"], 150)).to_csv("sites.csv", index=False)
    run("discover", "data.csv", *QUICK, "--out", "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    status, _, err = run("discover", "sites.csv", *QUICK, "--by", "site", "--out", "out")
    assert status == 2 and "another folder" in err
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@posix_only
def test_a_terminal_gets_a_progress_bar_and_ctrl_c_leaves_no_trace(tmp_path):
    screen, terminal = os.openpty()
    arguments = [*COMMAND, "discover", "data.csv", *QUICK, "--bootstrap", "20000", "--workers", "2", "--out", "out"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(arguments, stderr=terminal, env=environment, start_new_session=True) as process:
        shown = b""
        while b" 1%" not in shown and b" 2%" not in shown and process.poll() is None:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
        os.killpg(process.pid, signal.SIGINT)
        while process.poll() is None or select.select([screen], [], [], 0.2)[0]:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 130
    assert b"Bootstrap" in shown
    assert b"Traceback" not in shown
    assert b"Warning" not in shown
    assert not (tmp_path / "out").exists()


def test_a_saved_graph_is_shown_and_written_again(run, tmp_path):
    first = run("discover", "data.csv", *QUICK, "--out", "result")[1]
    assert run("show", "result")[1] == first
    assert run("show", "result/graph.npz", "--format", "dot", "--out", "copy")[1] == load("result").to_dot()
    assert {path.name for path in (tmp_path / "copy").iterdir()} == set(OUTPUTS)


def test_forecast_and_effect_are_the_librarys(run):
    graph = discover("data.csv", 2)
    graph.save("graph.npz")
    shared = ["--steps", "3", "--level", "0.8", "--seed", "4", "--format", "csv"]
    forecast = graph.forecast(3, level=0.8, seed=4)
    effect = graph.effect("x", "y", -2, 3, sustained=True, level=0.8, seed=4)
    assert run("forecast", "graph.npz", *shared)[1] == csv_text(forecast)
    assert run("effect", "graph.npz", "x", "y", "--change", "-2", "--sustained", *shared)[1] == csv_text(effect)
    assert len(json.loads(run("forecast", "graph.npz", "--format", "json")[1])["forecast"]) == len(graph.forecast())
    printed = pd.read_fwf(io.StringIO(run("effect", "graph.npz", "x")[1]), usecols=[0, 1, 2])
    np.testing.assert_allclose(printed.effect, graph.effect("x").effect, rtol=1e-5)


@pytest.mark.parametrize("method", ["tscausalnn+", "var"])
def test_scenarios_routes_shares_and_backtests_are_the_librarys(run, method):
    graph = discover("data.csv", 2, method=method)
    graph.save("graph.npz")
    tables = {
        "forecast --given x=1,,2 --variables y": graph.forecast(given={"x": [1, np.nan, 2]}).query("variable == 'y'"),
        "forecast --given x=1 --start 50 --steps 2": graph.forecast(2, given={"x": 1}, start=50),
        "effect x --hold --via y": graph.effect("x", hold=True, via=["y"]),
        "paths x y --change 2 --steps 3": graph.paths("x", "y", 2, 3),
        "variance-shares --steps 2": graph.variance_shares(2),
        "backtest --steps 2 --origins 2": graph.backtest(2, origins=2),
    }
    for line, table in tables.items():
        command, *arguments = line.split()
        assert run(command, "graph.npz", *arguments, "--format", "csv")[1] == csv_text(table)
        assert run(command, "graph.npz", *arguments)[1].split()[0] == table.columns[0]
        assert len(*json.loads(run(command, "graph.npz", *arguments, "--format", "json")[1]).values()) == len(table)
    assert run("paths", "graph.npz", "x", "y", "--steps", "0")[1].startswith("No path was found from 'x' to 'y'")
    assert "--given takes NAME=VALUE" in run("forecast", "graph.npz", "--given", "x=high")[2]


def test_a_forecast_has_dates_and_is_drawn_on_request(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 2))
    discover(pd.DataFrame(x, pd.date_range("2000", periods=60, freq="MS"), ["x", "y"]), 1).save("graph.npz")
    for form in "table", "csv", "json":
        text = run("forecast", "graph.npz", "--steps", "1", "--format", form)[1]
        assert "2005-01-01" in text and "00:00" not in text
    assert (
        run("forecast", "graph.npz", "--plot", "f.png")[0] == run("effect", "graph.npz", "x", "--plot", "e.svg")[0] == 0
    )
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG") and "<svg" in (tmp_path / "e.svg").read_text()
    assert "'.png', '.pdf' or '.svg'" in run("forecast", "graph.npz", "--plot", "graph.npz")[2]


def test_a_table_is_no_saved_graph(run):
    status, _, err = run("forecast", "data.csv")
    assert status == 2 and "discover --out" in err


def test_errors_name_options_and_leave_the_users_text(run):
    assert "no column '`time` max_lag' for --time" in run("discover", "data.csv", "--time", "`time` max_lag")[2]
    assert "Lower --max-lag" in run("discover", "data.csv", "--max-lag", "299")[2]


def test_a_saved_graph_shows_its_probabilities_and_ends_with_the_notes_that_need_action(run, weighed):
    weighed.save("graph.npz")
    status, out, err = run("show", "graph.npz")
    assert (status, err) == (0, "Note: A routine note.\nCheck: Act on this.\n")
    assert "Expected to be wrong: about 0.5" in out and "Likely:" in out
    for view in "edges", "summary", "candidates":
        assert all(part in run("show", "graph.npz", "--show", view)[1] for part in ("probability", "<=> d", "0.89"))
