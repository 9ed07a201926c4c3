"""What each format saved must open, whole, in every later release. Never make these files again."""

from pathlib import Path

import numpy as np
import pytest

from tscausalnn import load


def test_a_file_of_format_1_opens_whole():
    graph = load(Path(__file__).with_name("format_1.npz"))
    assert graph.edges[["cause", "effect", "lag", "kind", "sign", "stability"]].to_numpy().tolist() == [
        ["rain", "flow", 1, "directed", "+", 1.0],
        ["flow", "silt", 2, "directed", "mixed", 1.0],
    ]
    assert graph.settings["forbid"] == [["silt", "rain", None]]
    assert len(graph.notes) == 6
    assert graph.panel.lag_label(2) == "2 months"
    assert np.argwhere(np.isnan(graph.panel.values)).tolist() == [[17, 1]]
    # These rest on the season, the square and the straight link of the saved model.
    assert graph.forecast(2).forecast.tolist() == pytest.approx([0.19, 1.15, -1.86, 0.39, 21.13, 9.24], abs=0.3)
    assert graph.effect("rain", "flow", steps=1).effect[1] == pytest.approx(0.97, abs=0.02)


def test_a_file_of_format_2_opens_whole():
    graph = load(Path(__file__).with_name("format_2.npz"))
    assert graph.edges[["cause", "effect", "lag", "sign"]].to_numpy().tolist() == [["sky", "flow", 1, "mixed"]]
    assert (graph.panel.categorical, graph.panel.subject.tolist()) == (("sky",), [0, 0, 1, 1])
    # These rest on each run's own trend, and on the peak of Wednesdays.
    assert graph.forecast(3).forecast[3:].tolist() == pytest.approx([9.3, 15.2, 10.0], abs=0.2)
    assert np.nanstd(graph.equations.residuals()[:, graph.equations.variable("flow")]) == pytest.approx(0.48, abs=0.02)


def test_format_1_gives_what_later_formats_added():
    graph = load(Path(__file__).with_name("format_1.npz"))
    assert graph.panel.subject is None and not len(graph.fit.model.patterns)
    np.testing.assert_allclose(graph.equations.residuals(graph.panel), graph.equations.residuals())
