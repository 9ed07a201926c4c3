import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, datasets, root_causes


@pytest.mark.parametrize("fault", ["shift", "noise", "stuck", "switch"])
def test_the_onset_is_found(fault):
    known = datasets.incident(10, 500, 60, seed=3, fault=fault, size=10)
    found = root_causes(known.data)
    assert abs(found.start - known.start) <= pd.Timedelta("10min")
    assert found.ranking.variable[0] == known.source


def test_quiet_data_have_no_incident():
    answers = [root_causes(datasets.incident(15, 700, seed=seed, fault="none").data) for seed in range(20)]
    quiet = [answer for answer in answers if answer.start is None]
    assert len(quiet) >= 18
    assert quiet[0].ranking.empty and quiet[0].ranking.columns[0] == "variable"
    assert str(quiet[0]).startswith("No incident found in 700 rows of 15 variables.")


def test_a_spike_is_no_incident_but_a_jump_that_ends_is():
    values = np.random.default_rng(0).normal(10, 1, (400, 4))
    values[250, 2] *= 1300
    assert root_causes(values).start is None
    values[251:270, 2] *= 1300
    assert root_causes(values).start == 250


def test_a_fault_far_smaller_than_the_daily_cycle():
    values = np.random.default_rng(0).normal(size=(500, 3)) + 100 * np.sin(np.arange(500) * np.pi / 12)[:, None]
    values[470:, 1] += 12
    found = root_causes(values)
    assert (found.start, found.ranking.variable[0]) == (470, "1")


def test_too_few_rows_to_search():
    with pytest.raises(InputError, match="give its `start`"):
        root_causes(np.random.default_rng(0).normal(size=(20, 3)))
