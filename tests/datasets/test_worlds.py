import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, datasets
from tscausalnn.datasets.worlds.system import Input, System


@pytest.mark.parametrize("kind", datasets.WORLDS)
def test_a_world_has_the_size_asked_for_and_follows_from_its_seed(kind):
    world, again, other = (datasets.world(kind, seed, variables=4, rows=300) for seed in (1, 1, 2))
    readings = world.data.drop(columns="series", errors="ignore")
    assert readings.shape[1] == 4 and 150 < len(readings) <= 300
    assert (readings.nunique() > 1).all() and not np.isinf(readings).any(axis=None)
    assert {*world.truth.cause, *world.truth.effect, *sum(world.confounded, ())} <= set(readings)
    assert (world.truth.lag.dropna() <= world.max_lag).all()
    pd.testing.assert_frame_equal(world.data, again.data)
    assert not world.data.equals(other.data)


def test_unrelated_worlds_have_no_link():
    assert all(datasets.world("unrelated", seed).truth.query("cause != effect").empty for seed in range(10))


def test_a_system_follows_its_equations():
    system, shocks = System(1, 50, burn_in=0), np.random.default_rng(0).normal(size=(1, 50))
    cause = system.variable(shocks)
    system.add(system.variable(memory=0.5), 2.0, Input(cause, 2))
    x, y = system.run()[:, 0]
    np.testing.assert_allclose(x, shocks[0])
    np.testing.assert_allclose(y[2:], 0.5 * y[1:-1] + 2 * x[:-2])


def test_an_unmeasured_variable_passes_links_on_and_confounds_its_effects():
    system = System(1, 50, has_lags=True)
    a, hidden, b, c = (system.variable() for _ in range(4))
    for effect, cause in (hidden, a), (b, hidden), (c, hidden), (c, b):
        system.add(effect, 0.5, Input(cause, 2))
    assert system.graph(np.array([a, b, c])) == ({(0, 1, None), (0, 2, None), (1, 2, 2)}, {(1, 2)})


@pytest.mark.parametrize(
    ("kind", "keywords", "message"),
    [("river", {}, "Did you mean 'rivers'"), ("genes", {"variables": 1}, "variables"), ("genes", {"rows": 5}, "rows")],
)
def test_a_bad_request_is_explained(kind, keywords, message):
    with pytest.raises(InputError, match=message):
        datasets.world(kind, **keywords)
