import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from benchmarks.groups import NAMES, Side, simulate
from tscausalnn import InputError, datasets, population
from tscausalnn.groups.multilevel import fit_slopes
from tscausalnn.utils.extras import quietly


def people(seed=0, **settings):
    rng = np.random.default_rng(seed)
    values, slopes = simulate(Side(**settings), rng, rng)
    return {f"p{number}": pd.DataFrame(own, columns=NAMES) for number, own in enumerate(values)}, slopes


def edge(result, cause="a", effect="b"):
    return result.edges.set_index(["cause", "effect", "lag"]).loc[cause, effect, 1]


def test_the_multilevel_fit_is_that_of_statsmodels():
    rng, member = np.random.default_rng(0), np.arange(30).repeat(40)
    x = rng.normal(size=1200)
    y = rng.normal(0.5, 0.3, 30)[member] * x + rng.normal(size=1200)
    ours = fit_slopes(x[None], y, np.arange(0, 1200, 40), np.full(30, 40))
    with quietly():
        theirs = smf.mixedlm("y ~ 0 + x", pd.DataFrame({"x": x, "y": y}), groups=member, re_formula="0 + x").fit()
    # Ours gives each member a noise of their own, so the two are close and not equal.
    assert ours.mean[0] == pytest.approx(theirs.fe_params.x, abs=0.01)
    assert ours.variance[0] == pytest.approx(theirs.cov_re.iloc[0, 0], rel=0.1)
    own = theirs.fe_params.x + np.ravel(list(theirs.random_effects.values()))
    assert ours.own[:, 0] == pytest.approx(own, abs=0.05)


def test_mean_spread_and_each_members_own():
    tables, slopes = people(members=60, rows=60)
    result = population(tables)
    assert {(a, b) for a, b in result.edges.query("cause != effect").iloc[:, :2].to_numpy()} == {
        *zip("abd", "bce", strict=True)
    }
    link = edge(result)
    assert link.low < slopes.mean() < link.high and link.spread == pytest.approx(slopes.std(), abs=0.04)
    own = result.members.query("cause == 'a' and effect == 'b'")
    assert own.member.tolist() == list(tables)
    alone = [np.linalg.lstsq(it[["a", "b"]][:-1].assign(one=1), it.b[1:], rcond=None)[0][0] for it in tables.values()]
    assert np.std(own.coefficient - slopes) < 0.9 * np.std(alone - slopes)
    assert np.mean((own.low < slopes) & (slopes < own.high)) > 0.85
    assert repr(result).startswith("8 links in a population of 60")


def test_a_link_whose_mean_is_zero_shows_in_its_spread():
    link = edge(population(people(members=30, slope=0, spread=0.25)[0], 1))
    assert link.q_value > 0.05 and link.spread_q_value < 1e-6


def test_members_that_are_alike_have_no_spread():
    edges = population(people(spread=0)[0], 1).edges
    assert len(edges) == 8 and edges.spread.max() < 0.07 and edges.spread_q_value.min() > 0.05


def test_short_runs_do_not_bias_the_self_links():
    """Centring each run of 8 would give about 0.2."""
    edges = population(people(members=300, rows=8, spread=0)[0], 1).edges
    assert edges.query("cause == effect")["mean"].mean() == pytest.approx(0.4, abs=0.04)


def test_the_days_of_a_diary_belong_to_their_person():
    diary = datasets.diary(people=12)
    result = population(diary.data.assign(id=diary.data.id * 10))
    assert result.members.member.unique().tolist() == list(range(10, 130, 10))
    assert edge(result, "worry", "mood")["mean"] == pytest.approx(-0.3, abs=0.08)


def test_prompts_with_nights_between_them(shared):
    assert edge(population(shared / "inputs" / "diary_one_double_prompt.csv")).q_value < 1e-3


def test_one_series_is_no_population():
    with pytest.raises(InputError, match="has 1 member and a population needs 3"):
        population(people(members=1)[0]["p0"])


def test_a_fit_that_reaches_its_iteration_limit_is_reported(monkeypatch):
    tables = people(members=10, rows=60)[0]
    assert not any("did not converge" in note for note in population(tables, 1).notes)
    monkeypatch.setattr("tscausalnn.groups.multilevel._ROUNDS", 2)
    assert any("did not converge" in note for note in population(tables, 1).notes)
