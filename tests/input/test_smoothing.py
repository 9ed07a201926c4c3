"""A centred moving average has look-ahead."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tscausalnn import discover
from tscausalnn.input import read_panel


def filter_ar1(shocks, autocorrelation=0.5):
    return lfilter([1], [1, -autocorrelation], shocks)


@pytest.fixture
def raw(rng):
    """a drives b at lag 2."""
    a = filter_ar1(rng.normal(size=600))
    return pd.DataFrame({"a": a, "b": filter_ar1(np.roll(a, 2) + rng.normal(size=600)), "c": rng.normal(size=600)})


def smooth_column(frame, name, width, **keywords):
    return frame.assign(**{name: frame[name].rolling(width, **{"center": True, **keywords}).mean().round(3)})


def discover_pairs(data, **keywords):
    edges = discover(data, 6, **keywords).edges
    return {pair for pair in zip(edges.cause, edges.effect, strict=True) if pair[0] != pair[1]}


@pytest.mark.parametrize("width", [3, 5, 7, 12, 30])
@pytest.mark.parametrize("scale", [1, -1e-7])
def test_window_width_is_detected(raw, width, scale):
    panel = read_panel(scale * smooth_column(raw, "b", width).dropna())
    assert panel.foresight[1, 0] and not panel.foresight[[0, 2]].any()
    assert f"'b' smoothed over {width} steps" in panel.notes[-1]


def test_outgoing_edges_are_excluded_unless_required(raw):
    frame = smooth_column(raw, "b", 7)
    assert ("b", "a") not in discover_pairs(frame)
    assert ("b", "a") in discover_pairs(frame, require=[("b", "a", 1)])
    assert read_panel(frame, smoothed=[]).foresight is None
    assert read_panel(raw, smoothed=["b"]).foresight.tolist() == [[0, 0, 0], [1, 0, 1], [0, 0, 0]]


def test_leading_smoothed_cause_keeps_its_edge(raw):
    assert read_panel(smooth_column(raw, "a", 5)).foresight is None


def test_series_without_look_ahead_are_not_flagged(raw, rng):
    t, noise = np.arange(600), rng.normal(size=600)
    season = filter_ar1(noise, 0.8) + np.sin(t * np.pi / 6)
    others = {
        "walk": noise.cumsum(),
        "smooth": filter_ar1(filter_ar1(filter_ar1(noise, 0.9), 0.9), 0.9),
        "wave": np.sin(t / 7) + 0.01 * noise,
        "anomaly": season - pd.Series(season).groupby(t % 12).transform("mean"),
        "held": noise[::5].repeat(5),
        "interpolated": np.interp(t, t[::4], noise[::4]).round(3),
    }
    assert read_panel(raw.assign(**others)).foresight is None
    assert read_panel(smooth_column(raw, "b", 7, center=False)).foresight is None
    assert read_panel(raw.rolling(7, center=True).mean()).foresight is None


@pytest.mark.parametrize("width", [3, 7, 12])
def test_trailing_average_keeps_links_to_its_effects(raw, rng, width):
    frame = smooth_column(raw, "a", width, center=False)
    frame["b"] = 3 * frame.a.shift(1) + filter_ar1(0.5 * rng.normal(size=600))
    panel = read_panel(frame.dropna())
    assert panel.foresight is None and f"'a' smoothed over {width} steps" in panel.notes[-1]
