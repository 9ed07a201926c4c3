"""Effects and forecasts return finite values or raise `InputError`, whatever the equations hold."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tscausalnn import InputError, discover
from tscausalnn.core.fit import Kind
from tscausalnn.effects.impacts import Change
from tscausalnn.effects.propagation import mean_differences, usual_course
from tscausalnn.effects.scenarios import scenarios


def test_an_effect_with_feedback_through_a_logarithm_is_finite(shared):
    graph = discover(shared / "published" / "stock_watson_2001.csv")
    assert graph.effect("unemp", steps=24)[["effect", "low", "high"]].abs().max().max() < 100
    forecast = graph.forecast(40, given={"unemp": 9})
    assert forecast.forecast.between(forecast.low, forecast.high).all()


@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**16),
    growth=st.sampled_from([0.5, 1.0, 1.04]),
    missing_share=st.sampled_from([0, 0.2]),
    kinds=st.lists(st.sampled_from([Kind.MUTUAL, Kind.UNDIRECTED]), min_size=3, max_size=3),
)
def test_random_graphs_with_contemporaneous_cycles_give_finite_results(relabelled, seed, growth, missing_share, kinds):
    rng = np.random.default_rng(seed)
    slopes, values = growth * np.eye(3) + rng.normal(0, 0.03, (3, 3)), rng.normal(0, 0.1, (60, 3))
    for row in range(1, len(values)):
        values[row] += values[row - 1] @ slopes
    values[:, 0] = np.exp(values[:, 0] / values[:, 0].std())
    values[rng.random(values.shape) < missing_share] = np.nan
    graph = discover(pd.DataFrame(values, columns=list("abc")), 1, time="rows", counters=[])
    for cause, effect, kind in zip("abc", "bca", kinds, strict=True):
        graph = relabelled(graph, cause, effect, 0, kind)
    tables = graph.effect("b", steps=60), graph.forecast(60, given={"b": np.nanmax(values[:, 1])})
    for table in *tables, graph.variance_shares(30):
        assert np.isfinite(table[["low", "high"]]).all(axis=None)


@pytest.fixture(scope="module")
def propagate_with(graph):
    """Propagates a shock to a, under random coefficients on all variables at lags 0 and 1."""
    study = graph._study
    ensemble, variables = scenarios(study, [0], [0, 1, 2, 3], 0).means, np.arange(study.series.count)
    cause, lag = np.tile(variables, 2), np.repeat([0, 1], len(variables))
    columns = np.column_stack([study.series.of(cause), lag, 0 * lag, 0 * lag])
    template = ensemble.equations[0]

    def propagate_with(slopes):
        """`slopes` is [lag, cause, effect]."""
        coefficients = slopes.reshape(len(columns), -1, 1).repeat(ensemble.count, axis=2).astype(np.float32)
        equations = {
            at: replace(template, columns=columns, coefficients=coefficients[:, at]) for at in variables.tolist()
        }
        changed = replace(ensemble, equations=equations)
        return mean_differences(changed, usual_course(changed, 30, 1), {0: Change(1.0).move(study, 0)})

    return propagate_with


@given(seed=st.integers(0, 2**16), size=st.sampled_from([0.3, 3, 1e6]), is_cyclic=st.booleans(), has_nan=st.booleans())
def test_propagation_ends_with_finite_values_or_an_error(propagate_with, seed, size, is_cyclic, has_nan):
    rng = np.random.default_rng(seed)
    slopes, rank = rng.normal(0, size, (2, 4, 4)), rng.permutation(4)
    slopes[0] *= rank[:, None] != rank if is_cyclic else rank[:, None] < rank
    if has_nan:
        slopes[1, 0, rng.integers(4)] = np.nan
    with suppress(*[InputError] * (is_cyclic or has_nan)):
        assert np.isfinite(propagate_with(slopes)).all() and not has_nan


@pytest.mark.parametrize(("slope", "reason"), [(-1, "form a cycle"), (np.nan, "evaluates to NaN")])
def test_non_convergence_is_reported(propagate_with, slope, reason):
    slopes = np.zeros((2, 4, 4))
    slopes[0, 0, 1], slopes[0, 1, 0] = 1, slope
    with pytest.raises(InputError, match=f"did not converge at step 0.*{reason}"):
        propagate_with(slopes)
