import numpy as np
import pytest
from scipy.signal import lfilter

from tscausalnn.core.panel import Panel
from tscausalnn.methods.windows import by_input, by_link, make_windows


def panel(values, run=None, step=None, is_target=None, names="abcd"):
    rows = np.arange(len(values))
    run, step = 0 * rows if run is None else run, rows if step is None else step
    return Panel(values, tuple(names[: values.shape[1]]), run, step, rows >= 0 if is_target is None else is_target)


def test_no_window_crosses_a_run_or_a_long_gap_or_ends_outside_the_mask():
    run, step = np.repeat([0, 1], [8, 4]), np.array([0, 1, 2, 3, 50, 51, 52, 53, 0, 1, 2, 3])
    windows = make_windows(panel(np.sin(np.arange(24.0)).reshape(12, 2), run, step, np.arange(12) != 6), 2, 0)
    assert windows.rows.tolist() == [2, 3, 7, 10, 11]
    np.testing.assert_array_equal(windows.flat(windows.rows)[2], windows.values[[7, 6, 5]].ravel())
    np.testing.assert_allclose(windows.covariance(), np.cov(windows.flat(windows.rows).T, bias=True), atol=1e-12)


def test_units_and_levels_vanish(chain):
    values, run = chain(200).to_numpy(), np.arange(200) // 100
    values, moved = values - 7 * run[:, None], (values + 40 * run[:, None]) * [1e-200, 1, 1e200, 3]
    np.testing.assert_allclose(*(make_windows(panel(x, run), 1, 0).values for x in (values, moved)), atol=1e-9)


def test_a_variable_that_changes_only_between_runs_is_silent(chain):
    values, run = chain(210).to_numpy().copy(), np.arange(210) // 70
    values[:, 0] = 0.1 + 0.7 * run
    assert not make_windows(panel(values, run), 1, 0).values[:, 0].any()


@pytest.mark.parametrize("rows", [8000, 60_000])
def test_drawn_gaps_keep_the_covariances_and_the_rows(rows):
    random = np.random.default_rng(0)
    values = lfilter([1], [1, -0.8], random.standard_normal((rows, 2)), axis=0)
    values[1:, 1] += values[:-1, 0]
    holed = np.where(random.random(values.shape) < 0.25, np.nan, values)
    whole, filled = (make_windows(panel(x), 2, 0) for x in (values, holed))
    # The precision holds the direct dependencies, here up to 10 in size; interpolation is out by more than 5.
    np.testing.assert_allclose(np.linalg.inv(filled.covariance()), np.linalg.inv(whole.covariance()), atol=0.5)
    assert len(filled.rows) == (~np.isnan(holed[2:])).any(axis=1).sum()


def test_draws_do_not_depend_on_column_order(chain):
    values = chain(200).mask(np.random.default_rng(0).random((200, 4)) < 0.1).to_numpy()
    forward, backward = make_windows(panel(values), 1, 0), make_windows(panel(values[:, ::-1], names="dcba"), 1, 0)
    np.testing.assert_allclose(forward.values, backward.values[:, ::-1], atol=1e-9)


def test_link_and_input_layouts():
    links = np.arange(18).reshape(3, 3, 2)
    assert by_input(links)[1 * 3 + 2, 0] == links[2, 0, 1]
    np.testing.assert_array_equal(by_link(by_input(links), 3), links)
