import numpy as np
import pandas as pd
import pytest

from tscausalnn import inspect
from tscausalnn.stats.common_events import find_common_events

IS_EVENT = np.isin(np.arange(600) // 4, [20, 71, 130])


@pytest.fixture
def values():
    return 30 + np.random.default_rng(0).standard_normal((4, 600))


@pytest.mark.parametrize(
    "apply_event",
    [lambda x: 0 * x, lambda x: x.mean(axis=1, keepdims=True), lambda x: x + 15],
    ids=["zeros", "means", "excursion"],
)
def test_an_event_in_all_variables_is_found_whatever_their_units(values, apply_event):
    values = np.where(IS_EVENT, apply_event(values), values) * np.array([[1], [-3], [1e-6], [1e6]])
    assert (find_common_events(values) == IS_EVENT).all()


@pytest.mark.parametrize("apply_event", [lambda x: 0 * x, lambda x: x + 15], ids=["zeros", "excursion"])
def test_an_event_that_a_flag_marks_is_kept(values, apply_event):
    assert not find_common_events(np.vstack([np.where(IS_EVENT, apply_event(values), values), IS_EVENT])).any()


def test_extremes_of_correlated_variables_are_kept(values):
    assert not find_common_events(values + np.random.default_rng(1).standard_t(1.5, 600)).any()


def test_the_largest_of_many_similar_episodes_are_kept(values):
    sizes = np.where(np.arange(600) % 30 == 0, 4.5, 0)
    sizes[[60, 300]] = 9
    assert not find_common_events(values + sizes).any()


def test_zeros_that_also_occur_separately_are_kept(values):
    assert not find_common_events((values + values[0] - 59.5).clip(min=0)).any()


def test_note_gives_the_times(values):
    table = pd.DataFrame((values * ~IS_EVENT).T, pd.date_range("2020", periods=600))
    assert any("3 common events" in note and "at 2020-03-21, 2020-10-11" in note for note in inspect(table).notes)
