import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from tscausalnn import InputError, discover
from tscausalnn.cli import main
from tscausalnn.datasets import simulated
from tscausalnn.methods import check_options
from tscausalnn.reproduction import figures, fits, paper_tables, plan, published, reproduce, run

# Neither needs a figure, which takes longer to draw than these take to fit.
SMALL = {"quick": True, "methods": ["dynotears"], "datasets": ["synthetic-1.1", "lagged-2"]}


def row(result, number, label):
    table = result.tables[number].cells
    return table.set_index(table.columns[0]).loc[label]


def kept_files(folder):
    return sorted(path.name for path in (folder / "cells").iterdir())


@pytest.fixture(scope="module")
def simulated_only(tmp_path_factory):
    """Every table and figure, where the real sets are nowhere to be found."""
    folder = tmp_path_factory.mktemp("paper")
    return reproduce(folder, quick=True, methods="dynotears", seeds=2, real_data=folder), folder


def test_a_score_is_the_mean_over_new_draws_beside_the_published_one(simulated_only):
    result, _ = simulated_only
    scores = []
    for seed in (1001, 1002):
        dataset = simulated("dataset-2", 2000, seed)
        graph = discover(dataset.data, 5, method="dynotears", lambda_w=0.01, lambda_a=0.01, threshold=0.01)
        scores.append([vars(graph.metrics(dataset, summary=summary)) for summary in (False, True)])
    assert scores[0] != scores[1]
    for number, runs in zip("12", zip(*scores, strict=True), strict=True):
        mean = pd.DataFrame(runs).mean()
        ours = row(result, number, "DYNOTEARS")["Dataset-2, ours"]
        assert [float(part) for part in ours.split("/")] == pytest.approx([mean.shd, mean.f1, mean.fdr], abs=0.051)
        assert f"/ {mean.f1:.2f} /" in ours
    assert row(result, "1", "DYNOTEARS")[["Rows", "Dataset-2, paper"]].tolist() == ["2,000", "18 / 0.25 / 0.80"]


def test_the_trivial_graphs_are_rows(simulated_only):
    result, _ = simulated_only
    # 9 true links among 92 candidates, or 6 among 16 with lags merged.
    assert row(result, "1", "Empty graph")["Dataset-1, ours"] == "9 / 0.00 / 0.00"
    assert row(result, "1", "Complete graph")["Dataset-1, ours"] == "83 / 0.18 / 0.90"
    assert row(result, "2", "Complete graph")["Dataset-1, ours"] == "10 / 0.55 / 0.62"


def test_without_the_real_sets_their_tables_say_why(simulated_only):
    result, folder = simulated_only
    assert set(result.failures) == {(None, "tke"), (None, "arctic")}
    assert row(result, "3", "DYNOTEARS")["TKE, ours"] == row(result, "11", "SH")["ADF, ours"] == "not run"
    assert all("TKE_data.csv" in result.tables[number].notes[0] for number in ("3", "3b", "11"))
    assert not result.tables["1"].notes
    assert sorted(result.figures) == [4, 5, 6]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in result.figures.values())
    assert (folder / "tables.md").read_text(encoding="utf-8") == result.to_markdown()
    assert len(pd.read_csv(folder / "scores.csv")) == len(result.scores) == 6 * 2 * (2 + 2)


def test_the_signal_to_noise_ratios_are_the_papers(simulated_only):
    result, _ = simulated_only
    for name in ("Synthetic-1.1", "Synthetic-1.2"):
        paper, ours = (row(result, "6", f"{name}, {whose}").astype(float) for whose in ("paper", "ours"))
        assert ours.iloc[:4].tolist() == pytest.approx(paper.iloc[:4].tolist(), abs=0.025)


def test_the_real_sets(tmp_path, shared, monkeypatch):
    monkeypatch.setattr(figures, "_FIGURES", {7: figures._FIGURES[7]})
    methods = ["tscausalnn", "tscausalnn-1d"]
    result = reproduce(tmp_path, quick=True, methods=methods, datasets="TKE", real_data=shared / "files")
    assert list(result.tables) == ["3", "3b", "4", "11"]
    assert list(result.figures) == [7]
    assert row(result, "3", "Complete graph")["TKE, ours"] == "13 / 0.32 / 0.81"
    assert row(result, "3b", "Complete graph")["TKE, ours"] == "9 / 0.40 / 0.75"
    assert row(result, "4", "TKE")["Conv2D, ours"] == row(result, "3", "TS-CausalNN")["TKE, ours"] != "not run"
    # The paper cuts digits off where we round.
    assert row(result, "11", "SH").tolist() == ["0.32 no", "0.33 no", "0.01 no", "0.01 no"]


def test_an_interrupted_run_resumes_to_the_same_tables(tmp_path):
    def interrupt(task, done, total):
        if (task, done) == ("Fits", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reproduce(tmp_path / "broken", seeds=2, progress=interrupt, **SMALL)
    assert [path.name for path in (tmp_path / "broken").iterdir()] == ["cells"]
    resumed, whole = (reproduce(tmp_path / name, seeds=2, **SMALL) for name in ("broken", "whole"))
    assert (resumed.resumed, resumed.fitted, whole.resumed) == (3, 1, 0)
    assert resumed.to_markdown() == whole.to_markdown()


def test_a_fit_is_made_again_if_it_is_damaged_or_would_differ(tmp_path, monkeypatch):
    assert reproduce(tmp_path, **SMALL).fitted == 2
    names = kept_files(tmp_path)
    assert [name.split("_")[:2] for name in names] == [["dynotears", "lagged-2"], ["dynotears", "synthetic-1.1"]]
    assert json.loads((tmp_path / "cells" / names[0]).read_text())["rows"] == 2000
    (tmp_path / "cells" / names[0]).write_text('{"edges": [')
    assert reproduce(tmp_path, **SMALL).fitted == 1
    assert reproduce(tmp_path, **SMALL | {"quick": False, "seeds": 1}).fitted == 2
    monkeypatch.setitem(plan.ENTRIES, "dynotears", replace(plan.ENTRIES["dynotears"], options={"threshold": 0.2}))
    assert reproduce(tmp_path, **SMALL).fitted == 2
    monkeypatch.setattr(fits, "library_versions", lambda: {"numpy": "0"})
    assert reproduce(tmp_path, **SMALL).fitted == 2


def test_a_method_that_fails_on_one_seed_gets_no_mean(tmp_path, monkeypatch):
    def diverge(cell, *rest):
        if cell.dataset == "lagged-2" and cell.seed == 1:
            raise InputError("It diverged.")
        return fits.fit_cell(cell, *rest)

    monkeypatch.setattr(run, "fit_cell", diverge)
    result = reproduce(tmp_path, seeds=2, **SMALL)
    assert row(result, "9", "DYNOTEARS")["Lagged-2, ours"] == "not run"
    assert result.tables["9"].notes == ("Not run: DYNOTEARS. It diverged.",)
    assert row(result, "7", "DYNOTEARS")["Synthetic-1.1, ours"] != "not run"


def test_an_earlier_runs_figure_does_not_stay(tmp_path):
    (tmp_path / "figure-10.png").write_bytes(b"old")
    assert not reproduce(tmp_path, **SMALL).figures
    assert not (tmp_path / "figure-10.png").exists()


def test_the_command_goes_on_without_the_baselines_extra(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "tigramite", None)
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", "--quick", "--methods", "pcmci,dynotears", "--datasets", "lagged-2,synthetic-1.1"]) == 1
    out, err = capsys.readouterr()
    assert re.search(r"PCMCI .* 32 / 0.30 / 0.82 +not run", out)
    assert "Quick mode" in out
    assert err.count("Failed: pcmci: This method needs tigramite") == 1
    assert len(kept_files(Path("reproduction"))) == 2
    assert main(["reproduce", "--quick", "--method", "dynotears", "--dataset", "lagged-2"]) == 0
    assert "Made 0 fits and kept 1." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "dynotear"], "no method 'dynotear'. Did you mean 'dynotears'?"),
        (["--dataset", "artic"], "no data set 'artic'. Did you mean 'arctic'?"),
        (["--method", ""], "No method is named"),
        (["--seeds", "0"], "seeds must be a whole number from 1"),
        (["--out", "taken"], "Cannot write 'taken"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("taken").touch()
    assert main(["reproduce", "--real-data", ".", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.mark.parametrize("quick", [False, True])
def test_the_plan_covers_every_published_score_with_valid_settings(quick):
    planned = plan.plan_cells(list(plan.ENTRIES), plan.DATASETS, 3, quick)
    for cell in planned:
        check_options(cell.method, cell.options)
    printed = {(entry, name) for table in published.SCORES.values() for name in table for entry in table[name]}
    assert printed <= {(cell.entry, cell.dataset) for cell in planned}


def test_the_published_scores_are_copied_right(shared):
    text = (shared / "paper.txt").read_text(encoding="utf-8")
    for number in (1, 2, 3, 7, 8, 9, 10):
        lines = text.split(f"\nTable {number}: ")[1].split("\n\n")[1].splitlines()[2:]
        printed = [
            [None if "ne" in cell else float(cell.strip("∗")) for cell in line.split("\t")[1:]] for line in lines
        ]
        columns = [list(column.values()) for column in published.SCORES[number].values()]
        assert [[x for score in line for x in score or [None] * 3] for line in zip(*columns, strict=True)] == printed


@pytest.mark.parametrize(("f1", "outcome"), [(0.9, "above"), (0.44, "level"), (0.1, "below")])
def test_the_default_methods_outcome_is_stated_either_way(f1, outcome):
    score = {"method": "tscausalnn+", "dataset": "tke", "graph": "summary", "shd": 1, "fdr": 0, "converged": True}
    scores = pd.DataFrame([score | {"self_links": True, "f1": f1}, score | {"self_links": False, "f1": 1.0}])
    made = paper_tables.TableMaker(scores, ["tscausalnn+"], ["tke"], {}, {}, quick=False).tables()
    assert made["3"].notes[0].endswith(f"F1 is {outcome} on TKE.")
    assert made["3b"].notes[0].endswith("F1 is above on TKE.")
