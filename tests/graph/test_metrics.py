import runpy
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tscausalnn import InputError
from tscausalnn.graph.metrics import beside_truth, read_truth, score_edges

TRUTH = [("a", "a", 1), ("a", "b", 1), ("b", "c", 0), ("c", "d", 0), ("d", "e", 0)]


def test_full_graph_counted_by_hand(graph):
    # False: a-b at 2, c-b, half of c-d. Missed: b-c, half of c-d, d-e. Reversed: one and a half.
    metrics = graph.metrics(TRUTH)
    assert (metrics.true_positives, metrics.false_positives, metrics.false_negatives) == (2.5, 2.5, 2.5)
    assert (metrics.shd, metrics.shd_reversal_once, metrics.f1, metrics.fdr) == (5, 3.5, 0.5, 0.5)


def test_summary_without_self_links_counted_by_hand(graph):
    metrics = graph.metrics(TRUTH, summary=True, self_links=False)
    assert (metrics.true_positives, metrics.false_positives, metrics.false_negatives) == (1.5, 1.5, 2.5)


def test_a_lagged_link_is_reversed_only_in_the_summary():
    assert score_edges([("a", "b", 1)], [("b", "a", 1)]).shd_reversal_once == 2
    assert score_edges([("a", "b", 1)], [("b", "a", 1)], summary=True).shd_reversal_once == 1


def test_every_form_of_truth_scores_alike(graph, tmp_path):
    table = pd.DataFrame(TRUTH, columns=["cause", "effect", "lag"])
    table.to_csv(tmp_path / "plain.csv", index=False)
    table.rename(columns=str.title).to_csv(tmp_path / "excel.csv", index=False, sep=";", encoding="utf-8-sig")
    for truth in table, tmp_path / "plain.csv", str(tmp_path / "excel.csv"), SimpleNamespace(truth=table):
        assert graph.metrics(truth) == graph.metrics(TRUTH)


def test_a_graph_and_its_own_csv_are_perfect_truths(graph, make_graph, tmp_path):
    assert graph.metrics(graph).shd == 0
    formulas = make_graph(["=a", "+b", "-c", "@d", "'e"])
    formulas.to_csv(tmp_path / "edges.csv")
    assert formulas.metrics(tmp_path / "edges.csv").f1 == 1


def test_a_truth_without_lags_scores_the_summary(graph):
    pairs = [link[:2] for link in TRUTH]
    assert graph.metrics(pairs) == graph.metrics(TRUTH, summary=True)
    with pytest.raises(InputError, match="summary=True"):
        graph.metrics(pairs, summary=False)


def test_a_misspelt_name_in_the_truth_is_an_error(graph):
    with pytest.raises(InputError, match="'A', which is no variable"):
        graph.metrics([("A", "b", 1)])


def test_two_empty_graphs_agree():
    assert (score_edges([], []).f1, score_edges([], []).fdr) == (1, 0)


def test_found_links_stand_beside_true_ones(graph):
    table = beside_truth(graph.edges, read_truth(TRUTH))
    assert table.found.tolist() == ["yes", "yes", "yes", "no", "yes", "undirected", "no"]
    assert table.error.tolist() == ["", "", "false", "missed", "false", "", "missed"]


NAMES = st.sampled_from("abc")
LINK = st.tuples(NAMES, NAMES, st.integers(0, 1))


@given(st.dictionaries(LINK, st.sampled_from(["directed", "undirected", "confounded"])), st.sets(LINK), st.booleans())
def test_counts_match_the_outside_scorer(shared, found, true, self_links):
    kinds = {link: "directed" if link[0] == link[1] else kind for link, kind in found.items()}
    edges = pd.DataFrame([(*link, kind) for link, kind in kinds.items()], columns=["cause", "effect", "lag", "kind"])
    truth = pd.DataFrame(sorted(true), columns=["cause", "effect", "lag"])
    theirs = runpy.run_path(str(shared / "tools/score.py"))["count"](edges, truth, self_links)
    ours = score_edges(edges, truth, self_links=self_links)
    assert (ours.true_positives, ours.false_positives, ours.false_negatives, ours.f1) == tuple(theirs.values())
