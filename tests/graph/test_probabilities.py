"""Probabilities, mutual links and lagged undirected links, in the tables, the printout, the scores and the files."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, load
from tscausalnn.core.fit import Kind
from tscausalnn.graph.finding import finding_text
from tscausalnn.graph.printing import links_text


def test_a_pair_has_one_row_and_its_lags_merge_under_the_variable_that_leads(weighed):
    assert weighed.summary[["cause", "effect", "lags", "kind", "probability"]].to_numpy().tolist() == [
        ["a", "a", (1,), "directed", 0.999],
        ["a", "b", (1, 2), "directed", 0.995],
        ["c", "b", (0,), "directed", 0.897],
        ["c", "d", (0,), "mutual", 0.95],
        ["e", "d", (0, 2), "undirected", 0.7],
        ["e", "f", (0,), "confounded", 0.6],
    ]
    assert len(weighed.edges) == 8
    assert weighed.candidates.query("cause == 'f' and effect == 'a'").probability.tolist() == [0.45] * 3


def test_new_columns_come_last_and_are_missing_where_there_is_none(graph):
    graph = replace(graph, stability=np.ones((5, 5, 3)))
    sizes = [f"{name}{end}" for name in ("coefficient", "gain") for end in ("", "_low", "_high")]
    assert list(graph.edges)[-9:] == ["delay", "stability", "probability", *sizes]
    assert list(graph.summary)[-4:] == ["probability", *sizes[3:]] and graph.edges[sizes].isna().all(axis=None)
    assert graph.probabilities is None
    for table in graph.edges, graph.summary, graph.candidates:
        assert table.probability.isna().all()
    assert "probability" not in str(graph) + links_text(graph.edges)


def test_probabilities_are_a_copy(weighed):
    weighed.probabilities[:] = 0
    assert weighed.probabilities[0, 1] == 0.995


def test_print_sets_sure_links_apart_and_counts_the_wrong_ones(weighed, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    assert [" ".join(line.split()) for line in str(weighed).splitlines() if line] == [
        "6 links and 1 confounded pair among 6 variables, at lags up to 2 steps (tscausalnn+)",
        "Expected to be wrong: about 0.5 of the 4 links shown, with lags merged.",
        "Sure (probability 0.9 or more):",
        "effect driver lag sign probability strength q_value",
        "b <-- a 1, 2 + 0.99 0.30 1e-04",
        "d <=> c 0 + 0.95 0.60 1e-04",
        "c <=> d 0 + 0.95 0.60 1e-04",
        "Likely:",
        "effect driver lag sign probability strength q_value",
        "b <-- c 0 - 0.89 0.40 1e-04",
        "Linked, but the data cannot tell which way:",
        "between and lag sign probability strength q_value",
        "e --- d 0, 2 - 0.70 0.20 1e-04",
        "Moved together by a hidden driver:",
        "between and lag sign probability strength q_value",
        "e <-> f 0 + 0.60 0.10 1e-04",
        "<=> Each drives the other within a step: one link, listed under both.",
        "Own past (lag 1): 'a'.",
        "Each link at each lag: .edges",
        "Note: A routine note.",
        "Check: Act on this.",
    ]
    assert "<=> each drives the other" in links_text(weighed.edges)


def test_a_long_print_keeps_the_surest_and_counts_only_those(weighed):
    text = finding_text(weighed, None, max_rows=1)
    assert "under 0.1 of the 1 link shown" in text
    assert "<-- a" in text and "4 less sure" in text


def test_a_mutual_link_counts_in_full_each_way_and_an_undirected_one_half_at_its_lag(weighed):
    metrics = weighed.metrics([("c", "d", 0), ("d", "c", 0), ("d", "e", 2)], self_links=False)
    # False: a-b twice, c-b, e-d both ways at lag 0, and half of it at lag 2.
    assert (metrics.true_positives, metrics.false_positives, metrics.false_negatives) == (2.5, 4.5, 0.5)
    assert weighed.metrics(weighed).f1 == 1


def test_a_saved_graph_keeps_its_probabilities_and_which_notes_need_action(weighed, tmp_path):
    weighed.save(tmp_path / "graph.npz")
    again = load(tmp_path / "graph.npz")
    np.testing.assert_array_equal(again.probabilities, weighed.probabilities)
    pd.testing.assert_frame_equal(again.candidates, weighed.candidates)
    assert str(again) == str(weighed)


@pytest.mark.parametrize("name", ["probabilities", "link_probabilities"])
def test_misshapen_probabilities_are_refused(weighed, tmp_path, name):
    replace(weighed, fit=replace(weighed.fit, **{name: np.zeros((6, 6, 1))})).save(tmp_path / "graph.npz")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "graph.npz")


@pytest.mark.parametrize("file", ["format_1.npz", "format_2.npz"])
def test_a_file_without_probabilities_prints_plots_and_reports(file, tmp_path):
    graph = load(Path(__file__).with_name(file))
    assert graph.probabilities is None and graph.edges.probability.isna().all()
    graph.write(tmp_path)
    for text in str(graph), graph._repr_html_(), (tmp_path / "report.html").read_text(encoding="utf-8"):
        assert "flow" in text and ">Probability<" not in text and "Sure" not in text


def test_a_mutual_link_is_an_arrow_each_way_for_networkx_and_graphml(weighed):
    exported = weighed.to_networkx()
    assert exported["c"]["d"][0] == exported["d"]["c"][0]
    assert (exported["d"]["c"][0]["kind"], exported["d"]["c"][0]["probability"]) == ("mutual", 0.95)
    edges = ElementTree.fromstring(weighed.to_graphml()).findall(".//{*}edge")
    ends = [(edge.get("source") + edge.get("target"), edge.get("directed")) for edge in edges]
    assert ends[4:] == [("cd", None), ("dc", None), ("ed", "false"), ("ed", "false"), ("ef", "false")]
    assert edges[4].findtext("{*}data[@key='probability']") == "0.95"


def test_the_text_formats_hold_kinds_and_probabilities(weighed):
    assert 'n2 -> n3 [label="0", dir=both];' in weighed.to_dot()
    assert 'n4 -> n3 [label="0, 2 (0.70)", dir=none, color=gray60];' in weighed.to_dot()
    assert json.loads(weighed.to_json())["edges"][4].items() >= {"kind": "mutual", "probability": 0.95}.items()
    assert weighed.to_csv().splitlines()[5].endswith(",0.95,,,,,,")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("plot", ["plot_graph", "plot_time_series_graph"])
def test_tigramite_draws_every_kind(weighed, plot):
    marks = weighed.to_tigramite()["graph"]
    assert (marks[2, 3, 0], marks[3, 2, 0], marks[4, 3, 2], marks[3, 4, 2]) == ("x-x", "x-x", "o-o", "")
    _, axes = getattr(pytest.importorskip("tigramite.plotting"), plot)(**weighed.to_tigramite())
    assert axes.patches or axes.collections


@pytest.mark.parametrize(("lag", "kind"), [(0, Kind.MUTUAL), (2, Kind.UNDIRECTED)])
def test_dowhy_is_given_no_link_that_lacks_one_way(make_graph, lag, kind):
    graph = make_graph(links=[(0, 1, lag, kind, 0.5)])
    for export in graph.to_dowhy, graph.unroll:
        with pytest.raises(InputError, match=f"is {kind.name.lower()}.*directed_only"):
            export()
    assert nx.is_empty(graph.to_dowhy(directed_only=True)) and nx.is_empty(graph.unroll(directed_only=True)[0])
