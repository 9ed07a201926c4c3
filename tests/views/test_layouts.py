"""Where the summary graph puts its variables."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from tscausalnn.core.fit import Kind
from tscausalnn.views.scene import COLUMN
from tscausalnn.views.selection import Wishes
from tscausalnn.views.sugiyama import downward, layering
from tscausalnn.views.summary import summary_scene

PLACES = {"a": (10, 48), "b": (12, 48), "c": (11, 50), "d": (14, 49), "e": (13, 47)}


@pytest.fixture
def scene_of(make_graph):
    def make(count, pairs, **wishes):
        links = [(cause, effect, 1, Kind.DIRECTED, 0.5, 0) for cause, effect in pairs]
        return summary_scene(make_graph([f"x{i}" for i in range(count)], links), Wishes(**wishes))

    return make


def assert_clear(scene):
    """No box covers another, and no line enters one."""
    assert not any(one.overlaps(other) for one, other in combinations(scene.patches, 2))
    assert all((box.distance(line.path) > 0).all() for box in scene.patches for line in scene.strokes)


def test_a_river_network_flows_down_the_page_uncrossed(scene_of):
    rng = np.random.default_rng(0)
    gauge = rng.permutation(25)
    pairs = [(gauge[i], gauge[rng.integers(max(i - 4, 0), i)]) for i in range(1, 25)]
    scene = scene_of(25, pairs)
    assert all(scene.patches[cause].at.imag < scene.patches[effect].at.imag for cause, effect in pairs)
    assert layering(np.full(25, 30.0), pairs, COLUMN).crossings == 0
    assert_clear(scene)


def test_a_wide_fan_and_loose_variables_keep_to_the_column(scene_of):
    scene = scene_of(16, [(0, effect) for effect in range(1, 13)])
    assert scene.frame().size.real <= 1.1 * COLUMN
    assert min(node.at.imag for node in scene.patches[13:]) > max(node.at.imag for node in scene.patches[:13])
    assert_clear(scene)


@pytest.mark.parametrize(
    ("count", "pairs", "wishes", "shape"),
    [
        (3, [(0, 1), (1, 0), (1, 2)], {}, "box"),
        (3, [(0, 1), (1, 0), (1, 2), (2, 1)], {}, "circle"),
        (3, [(0, 1), (1, 2), (2, 0)], {}, "circle"),
        (3, [(0, 1), (1, 2), (2, 0)], {"layout": "layers"}, "box"),
        (8, list(combinations(range(8), 2)), {}, "circle"),
        (2, [(0, 1)], {"variables": ["x1", "x0"]}, "circle"),
    ],
)
def test_layers_are_the_default_where_they_show_a_flow(scene_of, count, pairs, wishes, shape):
    assert {node.shape for node in scene_of(count, pairs, **wishes).patches} == {shape}


@given(st.lists(st.lists(st.integers(0, 11), min_size=2, max_size=2, unique=True), min_size=1, max_size=25))
def test_any_graph_is_layered_and_its_crossings_are_counted(pairs):
    links = downward(12, pairs)
    plan = layering(np.linspace(20, 80, 12), links, 200)
    steps = [step for chain in plan.chains for step in pairwise(chain)]
    assert [(chain[0], chain[-1]) for chain in plan.chains] == links
    assert all(plan.layer[lower] == plan.layer[upper] + 1 for upper, lower in steps)
    assert plan.crossings == sum(
        plan.layer[a] == plan.layer[c] and (plan.x[a] - plan.x[c]) * (plan.x[b] - plan.x[d]) < 0
        for (a, b), (c, d) in combinations(steps, 2)
    )


@pytest.mark.parametrize("positions", [PLACES, pd.DataFrame(PLACES, index=["lon", "lat"]).T])
def test_positions_keep_their_shape_with_north_up(graph, positions):
    drawn = np.array([node.at for node in summary_scene(graph, Wishes(positions=positions)).patches])
    given = np.array([complex(x, -y) for x, y in PLACES.values()])
    scale = (drawn[1:] - drawn[0]) / (given[1:] - given[0])
    np.testing.assert_allclose(scale, abs(scale[0]))


def test_links_go_round_the_variables_in_their_way(scene_of):
    assert_clear(scene_of(4, [(0, 3), (3, 0), (0, 2), (1, 2)], positions={f"x{i}": (i, 0) for i in range(4)}))


def test_positions_on_a_map_are_in_its_coordinates(graph):
    ax = Figure().add_subplot()
    ax.imshow(np.eye(2), extent=(8, 16, 46, 52))
    graph.plot(positions=PLACES, ax=ax)
    assert (ax.get_xlim(), ax.get_ylim(), ax.axison) == ((8, 16), (46, 52), True)
    ax.set_xlim(0, 20)
    ax.figure.draw_without_rendering()
    nodes = ax.collections[-1]
    centres = [
        (nodes.get_transform() - ax.transData).transform(path.vertices[:-1]).mean(axis=0) for path in nodes.get_paths()
    ]
    np.testing.assert_allclose(centres, list(PLACES.values()))
