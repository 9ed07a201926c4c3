import numpy as np
import pandas as pd
import pytest

from tscausalnn import discover
from tscausalnn.stats.repeats import find_repeated_rows


def test_only_the_second_copy_of_a_block_is_marked():
    values = np.random.default_rng(0).standard_normal((500, 3)).round(2)
    values[120, 1] = np.nan
    values[400:450] = values[100:150]
    assert np.flatnonzero(find_repeated_rows(values)).tolist() == list(range(400, 450))


@pytest.mark.parametrize("rate", [0.01, 0.3, 3])
def test_counts_that_recur_by_chance_are_not_marked(rate):
    assert not find_repeated_rows(np.random.default_rng(0).poisson(rate, (20_000, 2)).astype(float)).any()


def test_a_table_given_twice_is_no_more_evidence():
    x, noise = np.random.default_rng(0).standard_normal((2, 300))
    table = pd.DataFrame({"x": x, "y": 0.4 * np.roll(x, 1) + noise})
    once, twice = (discover(data, 1) for data in (table, [table, table]))
    assert any(note.startswith("Used once: 300 rows") for note in twice.notes)
    columns = ["cause", "effect", "lag", "coefficient_low", "coefficient_high"]
    pd.testing.assert_frame_equal(twice.edges[columns], once.edges[columns], atol=0.01)
