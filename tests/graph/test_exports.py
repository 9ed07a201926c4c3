import csv
import io
import json
import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

from tscausalnn import InputError
from tscausalnn.core.fit import Kind
from tscausalnn.utils.text import printable

third_party_warnings = pytest.mark.filterwarnings("ignore")


def test_tigramite_marks_mirror_lag_zero(graph):
    marks, values = graph.to_tigramite()["graph"], graph.to_tigramite()["val_matrix"]
    assert (marks[0, 1, 2], marks[1, 0, 2]) == ("-->", "")
    assert (marks[2, 1, 0], marks[1, 2, 0]) == ("-->", "<--")
    assert (marks[2, 3, 0], marks[3, 2, 0], marks[3, 4, 0], marks[4, 3, 0]) == ("o-o", "o-o", "<->", "<->")
    assert np.array_equal(values[:, :, 0], values[:, :, 0].T)
    assert (values[1, 2, 0], values[3, 2, 0]) == (-0.3, 0.6)


@third_party_warnings
@pytest.mark.parametrize("plot", ["plot_graph", "plot_time_series_graph"])
def test_tigramite_draws_the_export(graph, plot):
    plotting = pytest.importorskip("tigramite.plotting")
    from matplotlib import pyplot

    figure, axes = getattr(plotting, plot)(**graph.to_tigramite())
    assert axes.patches or axes.collections
    pyplot.close(figure)


def test_dowhy_refuses_links_without_an_arrow(graph):
    with pytest.raises(InputError, match=r"'c' and 'd' is undirected.*directed_only"):
        graph.to_dowhy()
    lags = nx.get_edge_attributes(graph.to_dowhy(directed_only=True), "time_lag")
    assert lags == {("a", "a"): (1,), ("a", "b"): (1, 2), ("c", "b"): (0,)}


def evaluate_dowhy_model(run_with_dowhy, unrolled, treatment, outcome, expression):
    """Return `expression`, given DoWhy's `model` of a graph that reaches it through files as the docs describe."""
    dag, frame = unrolled
    return run_with_dowhy(
        f"""
import dowhy, io, networkx as nx, pandas as pd
frame, dag = pd.read_csv(io.StringIO({frame.to_csv(index=False)!r})), nx.parse_gml({list(nx.generate_gml(dag))!r})
model = dowhy.CausalModel(frame, {treatment!r}, {outcome!r}, graph=dag)
print({expression})
"""
    )


def test_dowhy_unrolls_the_export(make_graph, run_with_dowhy):
    graph = make_graph(links=[(0, 1, 2, Kind.DIRECTED, 1), (1, 2, 1, Kind.DIRECTED, 1)])
    edges = run_with_dowhy(f"""
import networkx as nx
from dowhy.timeseries.temporal_shift import add_lagged_edges
print(sorted(add_lagged_edges(nx.DiGraph({nx.to_dict_of_dicts(graph.to_dowhy())!r}), "c").edges))
""")
    assert edges == str([("a_-3", "b_-1"), ("b_-1", "c_0")])


def test_dowhy_estimates_an_effect_under_feedback(make_graph, run_with_dowhy):
    x = np.random.default_rng(0).normal(size=(4000, 2))
    for t in range(1, len(x)):
        x[t] += [0.6 * x[t - 1, 0] + 0.2 * x[t - 1, 1], 0.4 * x[t - 1, 0] + 0.5 * x[t - 1, 1]]
    links = [(i, j, 1, Kind.DIRECTED, 1) for i in range(2) for j in range(2)]
    expression = "model.estimate_effect(model.identify_effect(), method_name='backdoor.linear_regression').value"
    estimate = evaluate_dowhy_model(run_with_dowhy, make_graph("ab", links, x).unroll(2), "a_-1", "b_0", expression)
    assert float(estimate) == pytest.approx(0.4, abs=0.05)


def test_dowhy_sees_a_confounded_pair_as_having_a_hidden_cause(make_graph, run_with_dowhy):
    links = [(0, 1, 0, Kind.CONFOUNDED, 1), (1, 2, 0, Kind.CONFOUNDED, 1), (1, 2, 1, Kind.DIRECTED, 1)]
    dag, frame = make_graph("abc", [*links, (1, 2, 2, Kind.CONFOUNDED, 1), (1, 1, 1, Kind.DIRECTED, 1)]).unroll(2)
    assert nx.is_directed_acyclic_graph(dag)
    expression = "model.identify_effect().estimands['backdoor']"
    assert evaluate_dowhy_model(run_with_dowhy, (dag, frame), "b_-2", "c_0", expression) == "None"


def test_the_lagged_frame_reaches_across_no_gap(make_graph):
    step = np.r_[0:10, 50:60]
    _, frame = make_graph("a", [], step[:, None] * 1.0, step).unroll(2)
    assert len(frame) == 16
    assert (frame["a_0"] - frame["a_-2"] == 2).all()


def test_networkx_has_an_edge_for_each_row(graph):
    exported = graph.to_networkx()
    assert list(exported) == list("abcde")
    assert exported.number_of_edges() == len(graph.edges)
    assert exported["a"]["b"][2]["sign"] == "-"
    assert exported["c"]["d"][0]["kind"] == "undirected"


def test_graphml_of_arrows_reads_back(make_graph, awkward, tmp_path):
    graph = make_graph(awkward.names, [(0, 1, 1, 1, 0.5), (0, 1, 2, 1, -0.25), (3, 4, 0, 1, 0.1)])
    graph.to_graphml(tmp_path / "graph.graphml")
    back = nx.read_graphml(tmp_path / "graph.graphml")
    assert list(back) == [printable(name) for name in awkward.names]
    links = graph.edges.dropna(axis="columns").drop(columns=["cause", "effect"]).to_dict("records")
    assert [attributes for *_, attributes in back.edges(data=True)] == links


def test_graphml_gives_no_arrow_to_a_link_without_one_and_spells_values_as_xml_schema(make_graph):
    q_values, varying = np.full((5, 5, 3), 1e-7), np.zeros((5, 5, 3), bool)
    q_values[3, 4], varying[0, 0] = np.nan, True
    root = ElementTree.fromstring(make_graph(q_values=q_values, varying=varying).to_graphml())
    edges = [{**edge.attrib, **{it.get("key"): it.text for it in edge}} for edge in root.findall(".//{*}edge")]
    assert {edge["kind"]: edge.get("directed") for edge in edges} == {
        "directed": None,
        "undirected": "false",
        "confounded": "false",
    }
    assert [edge.get("q_value") for edge in edges] == ["1e-07"] * 5 + [None]
    assert [edge["varying"] for edge in edges] == ["true"] + ["false"] * 5
    types = {key.get("id"): key.get("attr.type") for key in root.findall("{*}key")}
    assert types.items() >= {"lag": "long", "kind": "string", "q_value": "double", "varying": "boolean"}.items()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_names_as_text(awkward):
    drawn = subprocess.run(["dot", "-Tsvg"], input=awkward.to_dot().encode(), capture_output=True, check=True)
    texts = {element.text for element in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")}
    assert texts >= {*map(printable, awkward.names), "1, 2"}


def test_json_is_strict(awkward):
    contents = json.loads(awkward.to_json(), parse_constant=pytest.fail)
    assert contents["variables"] == list(awkward.names)
    assert contents["edges"][0]["p_value"] is None
    assert contents["edges"][2]["lag"] == 2


def test_csv_holds_no_formula(make_graph):
    rows = list(csv.reader(io.StringIO(make_graph(["=1+1", "@x", "\t=y", "a\r=b", "-2+3"]).to_csv(), newline="")))
    assert {name for row in rows[1:] for name in row[:2]} == {"'=1+1", "'@x", "'\t=y", r"a\x0d=b", "'-2+3"}
