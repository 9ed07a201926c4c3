from dataclasses import replace

import numpy as np
import pytest

from tscausalnn.graph.finding import finding_text
from tscausalnn.graph.printing import links_text


def test_edges_have_one_row_a_link_and_one_a_pair(graph):
    assert list(graph.edges.columns[:6]) == ["cause", "effect", "lag", "kind", "strength", "sign"]
    assert graph.edges[["cause", "effect", "lag", "kind", "sign", "delay"]].to_numpy().tolist() == [
        ["a", "a", 1, "directed", "+", "1 month"],
        ["a", "b", 1, "directed", "+", "1 month"],
        ["a", "b", 2, "directed", "-", "2 months"],
        ["c", "b", 0, "directed", "-", "0 months"],
        ["c", "d", 0, "undirected", "+", "0 months"],
        ["d", "e", 0, "confounded", "+", "0 months"],
    ]


def test_what_a_method_cannot_tell_is_missing(graph):
    assert graph.edges[["p_value", "q_value", "varying"]].isna().all(axis=None)
    assert "stability" not in graph.edges


def test_summary_merges_lags(graph):
    assert graph.summary.iloc[1, :6].tolist() == ["a", "b", (1, 2), "directed", 0.4, "mixed"]
    assert len(graph.summary) == 5


def test_weights_are_signed_and_indexed_by_cause_effect_lag(graph):
    assert graph.weights[0, 1, 2] == -0.4
    assert graph.weights[1, 0, 2] == 0


def test_candidates_are_ranked_and_leave_out_what_was_not_offered(graph):
    assert len(graph.candidates) == 5 * 5 * 3 - 5
    assert graph.candidates.score.is_monotonic_decreasing
    narrowed = replace(graph, settings={**graph.settings, "forbid": [["e", None, None]], "targets": ["a"]})
    unkept = narrowed.candidates[narrowed.candidates.kind == "none"]
    assert set(unkept.effect) == {"a"}
    assert set(unkept.cause) == set("abcd")


@pytest.fixture(autouse=True)
def _wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")


def printed(graph):
    return [" ".join(line.split()) for line in str(graph).splitlines() if line]


def test_print_leads_with_each_effects_drivers(graph):
    assert printed(graph) == [
        "4 links and 1 confounded pair among 5 variables, at lags up to 2 months (var)",
        "effect driver lag sign strength",
        "b <-- a 1, 2 months +, - 0.40",
        "<-- c 0 months - 0.30",
        "Linked, but the data cannot tell which way:",
        "between and lag sign strength",
        "c --- d 0 months + 0.60",
        "Moved together by a hidden driver:",
        "between and lag sign strength",
        "d <-> e 0 months + 0.10",
        "Own past (1 month): 'a'.",
        "Each link at each lag: .edges",
        "Note: a note",
    ]


def test_drivers_are_grouped_by_effect_with_their_net_sign(make_graph):
    links = [(0, 1, 0, 1, -0.5), (0, 1, 1, 1, 0.1), (2, 1, 1, 1, 0.2), (0, 3, 2, 1, 0.3), (0, 4, 1, 1, 0.9)]
    assert printed(make_graph(links=links))[2:6] == [
        "e <-- a 1 month + 0.90",
        "b <-- a 0, 1 months - 0.50",
        "<-- c 1 month + 0.20",
        "d <-- a 2 months + 0.30",
    ]


def test_a_link_that_varies_at_any_lag_is_marked(make_graph):
    varying = np.zeros((5, 5, 3), bool)
    varying[0, 1, 1] = True
    assert {"b <-- a 1, 2 months +, - * 0.40", "* The link varies over time."} < set(
        printed(make_graph(varying=varying))
    )


def test_self_links_alone_are_no_link(make_graph):
    assert printed(make_graph("abcdef", [(i, i, 1 + i % 2, 1, 0.5) for i in range(6)]))[:2] == [
        "No link among 6 variables, at lags up to 2 months (var). Try a longer max_lag, a higher fdr or more rows.",
        "Own past (1, 2 months): 'a', 'b', 'c', 'd' and 2 more.",
    ]
    assert str(make_graph(links=[(0, 1, 0, 3, 0.5)])).startswith("No link, but 1 confounded pair")
    assert "two variables" in str(make_graph("a", []))
    assert "fdr" not in str(replace(make_graph(links=[]), settings={"method": "dynotears"}))


def test_print_says_when_the_fit_did_not_converge(make_graph):
    assert "not converged" in str(make_graph(converged=False))


def test_print_neutralises_control_characters(awkward):
    text = str(replace(awkward, notes=["\x1b]0;title\x07"]))
    assert not {"\x1b", "\r", "\x07"} & set(text)
    assert r"\x1b[31mred\r\n" in text


def test_a_narrow_table_keeps_long_names_whole(make_graph):
    names = [letter * 30 for letter in "abcde"]
    graph = make_graph(names)
    for text in links_text(graph.edges, width=72), finding_text(graph, width=72):
        assert max(map(len, text.splitlines())) <= 72
        assert all(name in text for name in names)


def test_a_long_print_keeps_the_strongest(graph):
    text = finding_text(graph, None, max_rows=1)
    assert "0.60" in text
    assert "0.40" not in text
    assert "3 weaker" in text


def test_an_empty_graph_has_every_table(make_graph):
    empty = make_graph(links=[])
    assert str(empty).startswith("No link")
    assert empty.edges.empty
    assert empty.summary.empty
    assert empty.to_csv().startswith("cause,effect,lag,kind,strength")
    assert empty.to_networkx().number_of_nodes() == 5
    assert not np.any(empty.to_tigramite()["val_matrix"])


def test_a_method_that_gives_no_sign_leaves_it_missing(graph):
    unsigned = replace(graph, fit=replace(graph.fit, signs=np.zeros_like(graph.fit.signs)))
    assert unsigned.edges.sign.isna().all() and unsigned.summary.sign.isna().all()
    assert "mixed" not in repr(unsigned) + unsigned.to_json() + unsigned.to_graphml()
    for kind in "summary", "unrolled", "matrix":
        assert "mixed or no sign" in [text.get_text() for text in unsigned.plot(kind).get_legend().get_texts()]
