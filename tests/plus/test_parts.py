"""The numerical parts, against independent answers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import isotonic_regression

from tscausalnn import datasets, discover
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.methods.plus.inference.error_rate import q_values
from tscausalnn.methods.plus.search.noise_shape import shape_gain
from tscausalnn.methods.plus.search.stepwise import stepwise
from tscausalnn.stats.factors import factor_analysis
from tscausalnn.stats.periods import find_periods


@given(st.integers(0, 1000))
def test_stepwise_ends_where_no_single_move_gains(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 5, 8)
    start, rows = np.cumsum(size) - size, 150
    x = rng.standard_normal((size.sum(), rows)) + rng.standard_normal(rows)
    y = rng.standard_normal(len(x)) * (rng.random(len(x)) < 0.25) @ x + 2 * rng.standard_normal(rows)
    cost, link_cost = np.tile([0, 1.0, 4, 7, 10], (8, 1)), np.append(np.full(6, 6.0), 0)
    links = np.array([[0, 6], [1, 6], [2, 6], [3, 6], [4, 6], [5, 6], [0, 1], [2, 5]])

    def by_least_squares(depth):
        used = x[[first + k for first, deep in zip(start, depth, strict=True) for k in range(deep)]]
        left = y - np.linalg.lstsq(used.T, y, rcond=None)[0] @ used
        crowding = 0.3 * 6 * len(used) ** 2 / (rows - len(used))
        return (
            crowding
            + rows * np.log(left @ left / (y @ y))
            + cost[range(8), depth].sum()
            + link_cost[np.unique(links[depth > 0])].sum()
        )

    problem = x @ x.T, x @ y, y @ y, float(rows), start, size, cost, links, link_cost
    depth, columns, beta, score, *_, converged = stepwise(*problem, np.zeros(8, np.int64), CONSTANTS.search)
    assert converged
    assert score == pytest.approx(by_least_squares(depth), abs=1e-4)
    np.testing.assert_allclose(beta, np.linalg.lstsq(x[columns].T, y, rcond=None)[0], atol=1e-8)
    for term in range(8):
        for other in range(size[term] + 1):
            assert by_least_squares(np.where(np.arange(8) == term, other, depth)) >= score - 1e-3


@given(st.integers(0, 1000))
def test_q_values_are_benjamini_hochberg_raised_by_the_local_rate(seed):
    rng = np.random.default_rng(seed)
    p = np.sort(rng.random(200) ** np.where(rng.random(200) < 0.1, 20, 1))
    local = np.minimum(isotonic_regression(np.diff(p, prepend=0) * 200).x, 1)
    plain = q_values(p, 200, replace(CONSTANTS.prices, rank_offset=0))
    np.testing.assert_allclose(plain, np.maximum(stats.false_discovery_control(p), local / 3))
    ratio = q_values(p, 200, CONSTANTS.prices) / plain
    assert (ratio >= 1 - 1e-9).all() and (ratio <= 1.5 + 1e-9).all() and ratio[-1] < 1.01


@pytest.mark.parametrize("law", [stats.norm(), stats.uniform(), stats.gamma(3), stats.t(4), stats.laplace()])
def test_shape_gain_is_twice_the_entropy_below_a_gaussians(law):
    sample = law.rvs(4000, random_state=0)
    expected = stats.norm(scale=sample.std()).entropy() - law.entropy()
    # The contrasts are an expansion about the Gaussian, and overstate the heaviest tails by about 0.04.
    assert shape_gain(sample - sample.mean(), 4000, CONSTANTS.noise_shape) / 8000 == pytest.approx(expected, abs=0.05)


def test_factor_analysis_recovers_exact_loadings():
    loadings = np.array([0.9, 0.7, -0.5, 0.6, 0.0, 0.3])
    found, *_ = factor_analysis(np.outer(loadings, loadings) + np.diag(1 - loadings**2), 1)
    np.testing.assert_allclose(found[:, 0], loadings, atol=0.01)


def test_a_period_is_placed_far_finer_than_one_bin(rng, red):
    step = np.arange(50_000)
    series = red(50_000, np.sin(2 * np.pi * step / 365.25))
    series[rng.random(50_000) < 0.1] = np.nan
    assert find_periods(series, step, 0 * step) == pytest.approx([365.25], abs=0.1)  # a bin is 2.7 wide there


def test_random_walks_have_no_period(rng):
    step = np.arange(1000)
    assert sum(bool(find_periods(rng.standard_normal(1000).cumsum(), step, 0 * step)) for _ in range(100)) <= 3


@pytest.mark.parametrize("max_lag", [3, 60], ids=["all links", "shortlists"])
def test_tensors_give_the_graph_that_arrays_give(monkeypatch, max_lag):
    """The GPU's code path, on PyTorch's CPU device."""
    data = datasets.random_process(interactions=0.3, drifting=0.3).data
    expected = discover(data, max_lag).weights
    for module in ("basis.products", "search.screening", "survey.correlations"):
        monkeypatch.setattr(f"tscausalnn.methods.plus.{module}.choose_device", lambda *_: "cpu:0")
    np.testing.assert_allclose(discover(data, max_lag).weights, expected, atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("max_lag", [3, 20], ids=["all links", "shortlists"])
def test_cuda_gives_the_cpus_graph(max_lag):
    data = datasets.random_process(30, 2000).data
    np.testing.assert_allclose(
        discover(data, max_lag, device="cuda").weights, discover(data, max_lag, device="cpu").weights, atol=1e-4
    )
