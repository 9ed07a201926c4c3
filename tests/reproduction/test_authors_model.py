from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks import authors_model
from tscausalnn import datasets, discover


def test_training_agrees_with_pytorch():
    values = np.random.default_rng(0).random((41, 3))
    first_w, first_c = authors_model.start(6, seed=1)
    w, c, b = (torch.tensor(x, requires_grad=True) for x in (np.tile(first_w, (3, 1)).T, first_c, np.float64(0)))
    windows, mask = torch.tensor(np.c_[values[1:], values[:-1]]), 1 - torch.eye(6, 3)
    optimiser = torch.optim.Adam([w, c, b], lr=0.01, eps=1e-7)
    for x in windows.split(16) * 5:
        optimiser.zero_grad()
        ((c * x + b) @ (w * mask) - x[:, :3]).square().mean(dim=0).sum().backward()
        optimiser.step()

    found_w, found_c = authors_model.train(values, max_lag=1, epochs=5, batch=16, seed=1)
    np.testing.assert_allclose(found_w, np.dstack((w * mask).detach().split(3)), atol=1e-9)
    assert found_c == pytest.approx(c.item())


def test_chance_is_the_mean_over_all_graphs():
    scores = [2 * len({0, 1, 2} & set(found)) / (4 + 3) for found in combinations(range(9), 4)]
    assert authors_model.chance_f1(np.array(4), true=3, variables=3) == pytest.approx(np.mean(scores))


def test_a_season_is_removed():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(480, 2)))
    dataset = replace(datasets.random_process(2, 480), data=noise.add(5 * np.sin(np.arange(480) * np.pi / 6), axis=0))
    assert (authors_model.without_seasons(dataset).data - noise).std().max() < 0.3


def test_the_tables_have_a_figure_in_every_cell(monkeypatch):
    monkeypatch.setattr(
        authors_model, "discover", lambda *data, **given: discover(*data, steps=2, max_rounds=1, **given)
    )
    dataset = datasets.random_process(3, 100, 1)
    dataset = replace(dataset, name="tke", truth=dataset.truth.assign(lag=None).drop_duplicates())
    steps = pd.DataFrame(authors_model.steps([dataset], starts=2, seeds=1)).set_index("Model")
    remedies = pd.DataFrame(authors_model.remedies({"TKE": [(dataset, 0)]})).set_index("Change")
    assert steps.stack().str.match(r"\d").all() and remedies.stack().str.match(r"\d").all()
    assert steps.loc["Complete graph", "TKE F1"] == steps.loc["Complete graph", "TKE chance"]
    assert steps.loc["… four tanh channels: ours", "TKE F1"] == remedies.loc["None", "TKE"]
