import subprocess
import sys
from dataclasses import replace
from io import BytesIO
from itertools import combinations

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from tscausalnn import InputError, discover
from tscausalnn.core.fit import Kind
from tscausalnn.graph.finding import lags_text
from tscausalnn.views.canvas import literal
from tscausalnn.views.grids import matrix_scene, unrolled_scene
from tscausalnn.views.labels import fitted_name, fitted_names
from tscausalnn.views.scene import BLUE, GREY, SLATE, VERMILION
from tscausalnn.views.selection import Wishes
from tscausalnn.views.summary import summary_scene, truth_scene

KINDS = ["summary", "unrolled", "matrix"]


def texts(ax):
    return [text.get_text() for text in ax.texts]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def drawn_links(scene):
    """(nearest node to the start, nearest to the end, label, colour, arrowheads) as a reader would see them."""

    def nearest(point):
        return min(scene.patches, key=lambda node: node.distance(point)).name

    return {
        (nearest(line.path[0]), nearest(line.path[-1]), line.label and line.label.text, line.colour, len(line.parts[1]))
        for line in scene.strokes
    }


def assert_readable(ax):
    """Everything lies on the page, and no name covers another or the legend."""
    ax.figure.draw_without_rendering()
    upright = [text for text in ax.texts if text.get_rotation() % 90 == 0 and text.get_bbox_patch() is None]
    legends = list(filter(None, [ax.get_legend()]))
    for artist in [*ax.texts, *legends]:
        assert all(ax.figure.bbox.contains(*corner) for corner in artist.get_window_extent().corners()), artist
    boxes = [(artist, artist.get_window_extent().padded(-1)) for artist in [*upright, *legends]]
    assert not [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


@pytest.mark.parametrize("layout", ["layers", "ring"])
def test_the_summary_shows_each_link_with_its_lags_sign_and_kind(graph, layout):
    assert drawn_links(summary_scene(graph, Wishes(layout=layout, self_links=True))) == {
        ("a", "a", "1", VERMILION, 1),
        ("a", "b", "1, 2", VERMILION, 1),
        ("c", "b", "0", BLUE, 1),
        ("c", "d", "0", VERMILION, 0),
        ("d", "e", "0", GREY, 2),
    }
    assert {"positive", "negative", "direction unknown", "hidden driver"} < set(legend(graph.plot()))
    assert "mixed or no sign" not in legend(graph.plot())


def test_the_arrowhead_is_at_the_effect(make_graph):
    scene = summary_scene(make_graph("ab", [(1, 0, 1, Kind.DIRECTED, 0.5, 0)]), Wishes())
    (head,), nodes = scene.strokes[0].parts[1], {node.name: node for node in scene.patches}
    assert 0 < nodes["a"].distance(head[0]) < 4 < nodes["b"].distance(head[0])


def test_unrolled_and_matrix_put_a_link_at_its_cause_lag_and_effect(make_graph):
    graph = make_graph("abc", [(2, 0, 2, Kind.DIRECTED, 0.5, 0)])
    scene = unrolled_scene(graph, Wishes())
    at, (stroke,) = {label.text: label.at for label in scene.labels}, scene.strokes
    assert abs(stroke.path[0] - complex(at["t−2"].real, at["c"].imag)) < 8
    assert abs(stroke.path[-1] - complex(at["t"].real, at["a"].imag)) < 8

    scene = matrix_scene(graph, Wishes())
    (mark,) = scene.patches
    assert [label.text for label in scene.labels if label.at.imag == mark.at.imag] == ["c", "2"]
    assert [label.text for label in scene.labels if label.at.real == mark.at.real] == ["a"]


def test_found_against_true(graph):
    truth = [("a", "a", 1), ("a", "b", 1), ("b", "c", 0), ("d", "c", 0)]
    assert drawn_links(truth_scene(graph, truth, Wishes(self_links=True))) == {
        ("a", "a", "1", SLATE, 1),
        ("a", "b", "1", SLATE, 1),
        ("a", "b", "2", VERMILION, 1),
        ("c", "b", "0", VERMILION, 1),
        ("b", "c", "0", BLUE, 1),
        ("c", "d", "0", SLATE, 0),
    }
    assert any(f"F1 {graph.metrics(truth).f1:.2f}" in text for text in texts(graph.plot_truth(truth)))
    assert ("a", "b", None, SLATE, 1) in drawn_links(truth_scene(graph, [("a", "b")], Wishes()))


@pytest.mark.parametrize("kind", KINDS)
def test_the_arctic_set_is_readable(shared, kind):
    graph = discover(shared / "files/Arctic_Sea_Ice_Data_1980_2018.csv", 12)
    ax = graph.plot(kind)
    assert_readable(ax)
    assert set(graph.names) <= {text.replace("\n", " ") for text in texts(ax)}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2, 15, 16, 50])
def test_any_size_is_readable(random_graph, kind, count):
    ax = random_graph([f"Water level at station {i} (m)" for i in range(count)]).plot(kind)
    assert_readable(ax)
    assert not any(text.startswith("Shown") for text in texts(ax))


@pytest.mark.parametrize("kind", KINDS)
def test_a_wide_graph_says_what_it_leaves_out(random_graph, kind):
    graph = random_graph([f"x{i}" for i in range(500)])
    strongest = graph.edges.query("cause != effect").nlargest(1, "strength").iloc[0]
    shown = texts(graph.plot(kind))
    assert {strongest.cause, strongest.effect} < set(shown)
    assert any(text.startswith("Shown: 60 of 500 variables") for text in shown)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("max_lag", [0, 30])
def test_an_empty_graph_says_so(make_graph, kind, max_lag):
    graph = make_graph(links=[], max_lag=max_lag)
    assert "No link was found between variables" in texts(graph.plot(kind))
    assert any(text.startswith("F1 1.00") for text in texts(graph.plot_truth([])))


def test_self_loops_are_drawn_only_if_asked_for_or_wrong(graph):
    def loops(scene):
        return {link[0] for link in drawn_links(scene) if link[0] == link[1]}

    assert not loops(summary_scene(graph, Wishes()))
    assert loops(truth_scene(graph, [("a", "a", 1), ("b", "b", 1)], Wishes())) == {"b"}
    assert "Not drawn: 1 correct self link" in texts(graph.plot_truth([("a", "a", 1)]))
    assert len(matrix_scene(graph, Wishes()).patches) == len(matrix_scene(graph, Wishes(self_links=False)).patches) + 1


def test_the_legend_is_optional(fitted):
    for plot, arguments in [
        *((fitted.plot, [kind]) for kind in KINDS),
        (fitted.plot_truth, [[]]),
        (fitted.plot_response, ["x", "line"]),
        (fitted.plot_strength, ["x", "flip"]),
    ]:
        assert plot(*arguments).get_legend() and not plot(*arguments, legend=False).get_legend()


def test_every_plot_reads_at_the_width_of_a_journals_column(random_graph, fitted):
    short, long = random_graph([f"x{i}" for i in range(12)]), random_graph([f"Gauge {i} level (m)" for i in range(8)])
    axes = [graph.plot(kind) for graph in (short, long) for kind in KINDS]
    axes += [short.plot(layout="ring"), fitted.plot_response("x", "flip"), fitted.plot_strength("x", "flip")]
    for ax in axes:
        smallest = min(text.get_fontsize() for text in ax.figure.findobj(mpl.text.Text) if text.get_text())
        assert smallest * (89 / 25.4) / ax.figure.get_figwidth() >= 5.8


def test_a_lag_that_most_lines_share_is_said_once(make_graph):
    links = [(0, i, 1 + (i > 20), Kind.DIRECTED, 0.5, 0) for i in range(1, 24)]
    shown = texts(make_graph([f"x{i}" for i in range(24)], links).plot())
    assert (shown.count("1"), shown.count("2")) == (0, 3)
    assert "A line with no number has a lag of 1 step" in shown


def test_a_seasonal_link_is_drawn_over_one_cycle(seasonal):
    ax = seasonal.plot_strength("rain", "flow")
    months = [label.get_text() for label in ax.get_xticklabels()]
    size = ax.lines[0].get_ydata()
    assert (ax.get_xlabel(), len(size), months[size.argmax()], months[size.argmin()]) == ("Month", 12, "Apr", "Oct")
    assert len(seasonal.plot_strength("rain", "flow", by_season=False).lines[0].get_ydata()) > 800
    ax = replace(seasonal, panel=replace(seasonal.panel, times=None)).plot_strength("rain", "flow")
    assert "cycle of 12" in ax.get_xlabel()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), np.roll(size, -3))


def test_variables_choose_and_order(graph):
    assert [node.name for node in summary_scene(graph, Wishes(["c", "a", "d", "b"])).patches] == ["c", "a", "d", "b"]
    assert {link[:2] for link in drawn_links(summary_scene(graph, Wishes("b")))} == {("a", "b"), ("c", "b")}


@pytest.mark.parametrize("kind", KINDS)
def test_names_stay_text(awkward, kind):
    ax = awkward.plot(kind)
    # Bad maths would raise here, and a missing letter would warn.
    ax.figure.savefig(BytesIO(), format="pdf")
    assert {*awkward.names[:4], literal(awkward.names[4])[0]} < {text.replace("\n", "") for text in texts(ax)}


def test_a_letter_without_a_font_is_spelt_out():
    assert literal("Θж\U0010fff0")[0] == "Θж\\U0010fff0"


def test_curves_show_the_tables(fitted):
    ax, curve = fitted.plot_response("x", "bowl"), fitted.response("x", "bowl")
    np.testing.assert_allclose(ax.lines[0].get_xydata(), curve[["value", "response"]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x\n(2 days earlier)", "Change in bowl")
    ax = fitted.plot_strength("x", "flip", level=0.8)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), fitted.strength_over_time("x", "flip").strength)
    assert legend(ax) == ["size", "80% confidence"]
    assert "direction unknown" in fitted.plot_response("u", "v").get_xlabel()


def test_curves_keep_names_as_text_and_runs_apart():
    x, y = np.random.default_rng(0).normal(size=(2, 2, 200))
    graph = discover([{"$\\bad{$": x[i, 1:], "_y$^$": y[i, 1:] + x[i, :-1]} for i in range(2)], 1)
    for ax in (graph.plot_response(*graph.names), graph.plot_strength(*graph.names)):
        ax.figure.draw_without_rendering()
        assert graph.names[0] in ax.get_xlabel() + ax.get_title()
    assert np.isnan(ax.lines[0].get_ydata()).sum() == 1


def test_plots_use_the_given_axes_and_leave_the_settings(fitted):
    before = dict(dict.items(mpl.rcParams))
    figure = Figure((12, 8), layout="constrained")
    axes = figure.subplots(2, 3).ravel()
    results = [fitted.plot(kind, ax=ax) for kind, ax in zip(KINDS, axes, strict=False)]
    results += [
        fitted.plot_truth([("x", "line", 1)], ax=axes[3]),
        fitted.plot_response("x", "line", ax=axes[4]),
        fitted.plot_strength("x", "flip", ax=axes[5]),
    ]
    figure.savefig(BytesIO(), format="svg")
    assert results == list(axes) == figure.axes
    assert dict(dict.items(mpl.rcParams)) == before


def test_a_plot_without_axes_opens_a_new_pyplot_figure(graph):
    first, second = graph.plot(), graph.plot("matrix")
    assert plt.gca() is second and first.figure is not second.figure


def test_matplotlib_loads_on_first_use_and_files_need_no_pyplot(graph, tmp_path):
    graph.save(tmp_path / "graph.npz")
    script = """
import sys, tscausalnn
graph = tscausalnn.load("graph.npz")
graph.report("report.html"), graph._repr_html_()
assert "matplotlib" not in sys.modules
graph.write("out")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "out/graph.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.plot("unroled"), "Did you mean 'unrolled'"),
        (lambda graph: graph.plot(variables=["a", "z"]), "no variable 'z'"),
        (lambda graph: graph.plot(variables=[]), "variables takes 1 to"),
        (lambda graph: graph.plot(layout="layer"), "Did you mean 'layers'"),
        (lambda graph: graph.plot("matrix", layout="ring"), "for the summary graph"),
        (lambda graph: graph.plot(layout="ring", positions={}), "one or the other"),
        (lambda graph: graph.plot(positions=[(0, 1)]), "takes a dict"),
        (lambda graph: graph.plot(positions={"a": (0, 1)}), "no place for 'b', 'c'"),
        (lambda graph: graph.plot(positions=dict.fromkeys("abcde", (0, 1))), "'a' and 'b' in one place"),
        (lambda graph: graph.plot(positions=dict.fromkeys("abcde", (0, np.nan))), "'a' must be two finite"),
        (lambda graph: graph.plot(positions=dict.fromkeys("abcde", "north")), "'a' must be two finite"),
        (lambda graph: graph.plot(ax=Figure()), "one matplotlib Axes"),
        (lambda graph: graph.plot_response("a", "b"), "Only the default method"),
    ],
)
def test_bad_requests_name_the_way_out(graph, call, message):
    with pytest.raises(InputError, match=message):
        call(graph)


def test_lags_are_joined_into_ranges():
    assert lags_text([9, 0, 1, 2, 3, 5, 6]) == "0–3, 5, 6, 9"


def test_shortened_names_stay_apart():
    assert len(set(fitted_names([f"{'a' * 50}{i}{'b' * 50}" for i in range(3)], 20))) == 3
    assert fitted_name("north_basin_water_temperature_mean", 22, 3) == "north_basin_water_\ntemperature_mean"


@given(st.text("ab _(温\n\xa0", max_size=120), st.integers(1, 3))
def test_any_name_fits(name, lines):
    rows = fitted_name(name, 22, lines).split("\n")
    assert len(rows) <= lines
    assert max(map(len, rows)) <= 44


@pytest.mark.parametrize("layout", ["layers", "ring"])
def test_the_summary_shows_feedback_and_the_probability_of_a_likely_link(weighed, layout):
    scene = summary_scene(weighed, Wishes(layout=layout))
    assert drawn_links(scene) == {
        ("a", "b", "1, 2", VERMILION, 1),
        ("c", "b", "0 (0.89)", BLUE, 1),
        ("c", "d", "0", VERMILION, 2),
        ("e", "d", "0, 2 (0.70)", BLUE, 0),
        ("e", "f", "0 (0.60)", GREY, 2),
    }
    assert all((line.opacity < 1) == ("(" in line.label.text) for line in scene.strokes)
    assert [line.style for line in scene.strokes if line.dashed] == ["confounded"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_diagram_explains_feedback_and_probability(weighed, graph, kind):
    ax = weighed.plot(kind)
    assert_readable(ax)
    assert {"feedback", "probability ≥ 0.9", "probability < 0.9"} < set(legend(ax))
    assert "probability" not in "".join(legend(graph.plot(kind)))


def test_the_matrix_marks_feedback_both_ways_and_a_lagged_undirected_link_once(weighed):
    marks = [(mark.shape, mark.opacity < 1) for mark in matrix_scene(weighed, Wishes()).patches]
    assert (marks.count(("bow tie", False)), marks.count(("circle", True))) == (2, 3)


def test_feedback_against_a_one_way_truth_is_one_correct_arrow_and_one_false(weighed):
    drawn = drawn_links(truth_scene(weighed, [("c", "d", 0), ("d", "e", 2)], Wishes()))
    assert {("c", "d", "0", SLATE, 1), ("d", "c", "0", VERMILION, 1), ("d", "e", "2", SLATE, 0)} < drawn
