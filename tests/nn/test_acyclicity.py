import subprocess
import sys

import numpy as np
import pytest

from tscausalnn.nn.acyclicity import acyclicity
from tscausalnn.nn.lagrangian import Schedule, augmented_lagrangian


def test_zero_without_a_cycle_and_exact_with_one():
    assert acyclicity(np.triu(np.ones((5, 5)), 1))[0] == 0
    assert acyclicity(np.array([[0, 4.0], [1, 0]]))[0] == pytest.approx(2 * np.cosh(2) - 2)


@pytest.mark.parametrize("scale", [0.3, 10, 1000])
def test_gradient_matches_differences(scale):
    random = np.random.default_rng(0)
    squared, direction = scale * random.random((6, 6)), scale * 1e-7 * random.standard_normal((6, 6))
    change = acyclicity(squared + direction)[0] - acyclicity(squared - direction)[0]
    assert change == pytest.approx(2 * (acyclicity(squared)[1] * direction).sum(), rel=1e-4)


def test_dense_wide_start_does_not_overflow():
    dense = 1 - np.eye(400)
    (small, _), (h, gradient) = acyclicity(dense), acyclicity(25 * dense)
    assert small < h < np.sqrt(np.finfo(np.float32).max)
    assert np.isfinite(gradient).all() and (gradient > 0).all()


def test_huge_acyclic_graph_has_no_cycle():
    h, gradient = acyclicity(np.triu(np.full((300, 300), 1e5), 1))
    assert h == 0 and np.isfinite(gradient).all()


def test_updates_follow_equations_9_and_10():
    seen, answers = [], iter([1.0, 0.5, 0.1, 0.0])

    def solve(rho, alpha):
        seen.append((rho, alpha))
        return next(answers)

    outcome = augmented_lagrangian(solve, Schedule(beta=0.1))
    np.testing.assert_allclose(seen, [(1, 0), (1, 1), (1.1, 1.5), (1.1, 1.61)])
    assert outcome.converged and outcome.rounds == 4


@pytest.mark.parametrize(("schedule", "rounds"), [(Schedule(max_rounds=3), 3), (Schedule(max_rho=100), 4)])
def test_giving_up_is_reported(schedule, rounds):
    outcome = augmented_lagrangian(lambda rho, alpha: 1.0, schedule)
    assert (outcome.converged, outcome.h, outcome.rounds) == (False, 1, rounds)


def test_light_imports():
    code = """
import sys
from tscausalnn import datasets, methods
from tscausalnn.utils.device import choose_device
assert all(methods.method_options(name) for name in methods.METHODS if name not in ("tscausalnn+", "var"))
assert choose_device("auto", 1e6) == "cpu" and "numpy" not in sys.modules
import tscausalnn.nn.acyclicity, tscausalnn.nn.lagrangian, tscausalnn.methods.baselines.networks
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""
