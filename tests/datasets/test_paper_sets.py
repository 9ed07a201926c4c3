import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, datasets


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("Dataset-1", 4, [1.721463, 3.898139, -2.538196, 0.524210]),
        ("lagged-2", 10, [2.061840, 3.768749, -3.578629, -1.984800]),
    ],
)
def test_rows_equal_the_authors(name, row, expected):
    data = datasets.simulated(name).data
    assert data.shape == (100_000, 4)
    np.testing.assert_allclose(data.iloc[row], expected, atol=1e-6)


def test_dataset_2_leaves_uncentred_poisson_noise():
    s1, _, s3, _ = datasets.simulated("dataset-2", 5000).data.to_numpy().T
    counts = (s3[3:] + 5.05 * np.exp(-(s1[2:-1] ** 2) / 2)) / 0.5
    np.testing.assert_allclose(counts, counts.round(), atol=1e-9)
    assert counts.mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("name", datasets.SIMULATED)
def test_truth_and_seed(name):
    dataset = datasets.simulated(name, 100, seed=3)
    same_step = dataset.truth.query("lag == 0")[["cause", "effect"]].to_numpy().tolist()
    assert same_step == ([["S1", "S2"], ["S3", "S4"]] if name.startswith("dataset") else [])
    assert len(dataset.truth) == 7 + len(same_step)
    pd.testing.assert_frame_equal(dataset.data, datasets.simulated(name, 100, seed=3).data)
    assert not dataset.data.equals(datasets.simulated(name, 100, seed=4).data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dataset-3"], "choose one of dataset-1"),
        (["dataset-1", 3], "rows is 3"),
        (["dataset-1", 50, -1], "seed is -1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        datasets.simulated(*arguments)
