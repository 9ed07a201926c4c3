"""The network, and the program that trains it."""

import numpy as np
import pytest
from joblib import parallel_config

from training.curriculum import MIXTURE, Lesson, lessons
from tscausalnn import datasets
from tscausalnn.methods.plus.probability.evidence import Evidence
from tscausalnn.methods.plus.probability.network import layer_sizes, trained_members, weigh

torch = pytest.importorskip("torch", reason="training needs PyTorch")

from training.__main__ import MEMBERS, main  # noqa: E402
from training.descent import stacked, train  # noqa: E402
from training.examples import example  # noqa: E402


@pytest.fixture(scope="module")
def examples():
    return [example(Lesson("structural", seed, 4)) for seed in range(12)]


def test_every_kind_is_taught_and_seeds_share_no_world():
    assert set(MIXTURE) == set(datasets.WORLDS)
    first, second = (list(lessons(3, seed)) for seed in (0, 1))
    assert len({lesson[:2] for lesson in first + second}) == 2 * len(first)


def test_the_shipped_weights_fit_the_evidence(examples):
    shapes = {name: weight.shape for name, weight in trained_members()[0].items() if weight.ndim == 2}
    assert shapes == layer_sizes(examples[0][0])


def test_numpy_and_pytorch_give_the_same_odds(examples):
    evidence = stacked(examples, [0])[0]
    trained = weigh(evidence, {name: torch.from_numpy(weight) for name, weight in trained_members()[0].items()}, torch)
    shipped = weigh(Evidence(*(part[0].numpy() for part in evidence)), trained_members()[0])
    for ours, theirs in zip(shipped, trained, strict=True):
        np.testing.assert_allclose(ours, theirs[0], atol=1e-3)


def test_the_odds_follow_the_variables_in_any_order(examples):
    links, pairs, variables = (part.astype(np.float32) for part in examples[0][0])
    at = np.ix_(*[[2, 0, 3, 1]] * 2)
    shuffled = weigh(Evidence(links[at], pairs[at], variables[at[1][0]]), trained_members()[0])
    for moved, plain in zip(shuffled, weigh(Evidence(links, pairs, variables), trained_members()[0]), strict=True):
        np.testing.assert_allclose(moved, plain[at], atol=1e-3)


def test_training_lowers_the_loss_and_follows_from_its_seed(examples):
    losses = []
    first, second = train(examples, 8, 0, lambda _, loss: losses.append(loss)), train(examples, 8, 0)
    assert losses[-1] < 0.7 * losses[0]
    np.testing.assert_equal(first, second)


def test_the_program_writes_weights_like_the_shipped_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("training.curriculum.MIXTURE", {"structural": (0, 4)})
    with parallel_config("sequential"):
        main(["--rounds", "1", "--epochs", "1", "--cache", str(tmp_path), "--out", str(tmp_path / "weights.npz")])
    with np.load(tmp_path / "weights.npz", allow_pickle=False) as written:
        assert {name: array.shape for name, array in written.items()} == {
            name: (MEMBERS, *weight.shape) for name, weight in trained_members()[0].items()
        }
