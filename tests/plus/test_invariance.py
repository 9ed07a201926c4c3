"""The graph does not depend on units, signs, column order or the run, and nothing of the caller's is touched."""

import random

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.everyday import KINDS
from tscausalnn import datasets, discover

EVERYDAY = (
    *("two_slow_causes", "held_after_dropouts", "interpolated_and_rounded", "six_deploys", "bursts_that_pass_on"),
    *("december_peak_that_grows", "growth_curves", "diary_on_a_likert_scale", "lead_among_five_prices"),
)
SETTINGS = [
    {},
    {"nonlinear": 0, "same_step": 0.8},
    {"noise": "skewed", "distorted": True},
    {"seasons": True, "missing": 0.05},
    {"hidden": 1, "hidden_memory": 0.5},
    {"drifting": 0.5, "interactions": 0.3},
    {"discrete": 0.5, "walks": 0.2},
]
tables = st.builds(
    lambda seed, setting: datasets.random_process(7, 400, 2, seed=seed, **setting).data,
    st.integers(0, 10_000),
    st.sampled_from(SETTINGS),
)
everyday = st.builds(
    lambda seed, make: make(np.random.default_rng(seed)),
    st.integers(0, 10_000),
    st.sampled_from([make for kinds in KINDS.values() for make in kinds.values() if make.__name__ in EVERYDAY]),
)
seven = {"min_size": 7, "max_size": 7}


@given(
    tables,
    st.lists(st.floats(-9, 9), **seven),
    st.lists(st.sampled_from([-1, 1]), **seven),
    st.lists(st.floats(-20, 20), **seven),
)
def test_units_and_signs(data, powers, signs, shifts):
    graph = discover(data, 2)
    changed = discover((data + np.array(shifts) * data.std()) * (np.array(signs) * 10 ** np.array(powers)), 2)
    sign = np.array([signs[list(data).index(name)] for name in graph.names])
    np.testing.assert_array_equal(changed.fit.kinds, graph.fit.kinds)
    np.testing.assert_array_equal(changed.fit.signs, graph.fit.signs * np.outer(sign, sign)[..., None])
    np.testing.assert_allclose(changed.fit.strengths, graph.fit.strengths, atol=1e-3)


@given(everyday, st.integers(0, 1000))
def test_units_signs_and_order_of_everyday_data(example, seed):
    graph, rng = discover(example.data, **example.keywords), np.random.default_rng(seed)
    names, changed = list(graph.names), example.data.copy()
    scales = rng.choice([-1, 1], len(names)) * 10 ** rng.uniform(-6, 6, len(names))
    changed[names] = (changed[names] + rng.uniform(-5, 5, len(names)) * changed[names].std()) * scales
    other = discover(changed[rng.permutation(changed.columns)], **example.keywords)
    at = [other.names.index(name) for name in names]
    np.testing.assert_array_equal(other.fit.kinds[np.ix_(at, at)], graph.fit.kinds)


@given(tables, st.permutations(range(7)))
def test_column_order(data, order):
    graph, shuffled = discover(data, 2), discover(data.iloc[:, list(order)], 2)
    at = [graph.names.index(name) for name in shuffled.names]
    np.testing.assert_array_equal(shuffled.fit.kinds, graph.fit.kinds[np.ix_(at, at)])
    np.testing.assert_allclose(shuffled.weights, graph.weights[np.ix_(at, at)], atol=1e-6)


@given(tables)
def test_a_second_run_is_the_same_and_leaves_the_caller_alone(data):
    original, python_state = data.copy(), random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    first, second = discover(data), discover(data)
    pd.testing.assert_frame_equal(first.edges, second.edges)
    pd.testing.assert_frame_equal(data, original)
    assert random.getstate() == python_state
    np.testing.assert_equal(np.random.get_state(), numpy_state)  # noqa: NPY002
