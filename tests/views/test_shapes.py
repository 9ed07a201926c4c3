import numpy as np
import pytest

from tscausalnn import InputError, discover
from tscausalnn.core.fit import Kind
from tscausalnn.effects.shapes import LinkShape
from tscausalnn.views.curves import has_spread, strength_by_row, thinned


def test_a_line_has_its_slope_in_the_datas_units(fitted):
    curve = fitted.response("x", "line")
    assert np.polyfit(curve.value, curve.response, 1)[0] == pytest.approx(0.03, rel=0.05)
    assert ((curve.low <= curve.response) & (curve.response <= curve.high)).all()
    assert not has_spread(curve)


def test_a_parabola_is_traced(fitted):
    curve = fitted.response("x", "bowl").query("300 < value < 700")
    # Within a tenth of its height: the channels are cosines of the rank, which ripple about a parabola.
    assert np.abs(curve.response - ((curve.value - 500) / 100) ** 2).mean() < 0.4


def test_a_flipping_link_is_followed_over_time(fitted):
    table = fitted.strength_over_time("x", "flip")
    truth = np.linspace(-1, 1, len(table)) / fitted.panel.values[:, 3].std()
    assert np.abs(table.strength - truth).max() < 0.15
    assert ((table.low < truth) & (truth < table.high)).mean() > 0.6
    # A level link of 2,000 rows would have a 95% interval about 0.08 wide.
    assert 0.05 < (table.high - table.low).min() < 0.15
    assert has_spread(fitted.response("x", "flip"))


def test_thinning_keeps_the_ends_and_the_peaks(fitted):
    shape = LinkShape(fitted.equations, "x", "flip", None)
    whole, thin = shape.over_time(0.9), thinned(strength_by_row(shape, 0.9), 50)
    assert len(thin) <= 52
    for column in ("time", "strength"):
        assert list(thin[column].agg(["min", "max"])) == list(whole[column].agg(["min", "max"]))


def test_an_undirected_link_is_found_either_way(fitted):
    shapes = [LinkShape(fitted.equations, *pair, 0, either_way=True) for pair in ("uv", "vu")]
    assert shapes[0].kind == Kind.UNDIRECTED
    assert shapes[0].names == shapes[1].names
    with pytest.raises(InputError, match="swap the two names"):
        fitted.response(*shapes[0].names[::-1])


@pytest.mark.parametrize("way", [1, -1])
def test_a_u_shape_counts_as_positive(way):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    graph = discover({"x": x[1:], "y": way * (x[:-1] ** 2 + noise[1:])}, 1)
    assert (way * graph.strength_over_time("x", "y").strength > 0.5).all()
