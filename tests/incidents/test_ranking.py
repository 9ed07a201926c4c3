import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, datasets, root_causes

START = 300


def chain(fault=0.0, rows=320, seed=0):
    """db -> api -> web, each slower than the last, beside a bystander."""
    db, api, web, other = np.random.default_rng(seed).normal(size=(4, rows))
    db[START:] += fault
    for t in range(1, rows):
        api[t] = 0.6 * api[t - 1] + db[t - 1] + 0.5 * api[t]
        web[t] = 0.7 * web[t - 1] + api[t - 1] + 0.5 * web[t]
    return pd.DataFrame({"web": 200 + web, "api": 80 + api, "db": 20 + db, "other": 50 + other})


def from_start(data, name, values):
    data = data.copy()
    data.loc[START:, name] = values
    return data


def test_the_source_comes_first_though_the_fault_grows_on_its_way():
    data = chain(6)
    z = (data[START:] - data[:START].mean()).abs().max() / data[:START].std()
    assert z.idxmax() == "web"
    ranking = root_causes(data, START, "web").ranking
    assert ranking.columns[0] == "variable" and ranking.score.is_monotonic_decreasing
    first, by_name = ranking.iloc[0], ranking.set_index("variable")
    assert (first.variable, first.role, first.onset, first.path) == ("db", "source", START, ("db", "api", "web"))
    assert first["size"] == pytest.approx(6, abs=1.5) and first.path_probability > 0.5
    assert by_name.follows[["api", "web"]].tolist() == ["db", "api"]
    assert by_name.role["other"] == "normal"


@pytest.mark.parametrize(
    "settings",
    [
        *({"fault": fault} for fault in ("shift", "ramp", "noise", "stuck", "switch")),
        {"incident_rows": 3},
        {"traffic": 3},
        {"missing": 0.1},
        {"variables": 70, "rows": 50, "incident_rows": 10},
    ],
    ids=str,
)
def test_simulated_faults(settings):
    known = datasets.incident(**{"variables": 10, "rows": 400, "seed": 3, **settings})
    assert root_causes(known.data, known.start, known.target).ranking.variable[0] == known.source


def test_the_target_decides_between_two_faults():
    data = chain(6)
    data.loc[START:, "other"] += 10
    assert root_causes(data, START, "web").ranking.variable[0] == "db"


def test_the_target_may_be_its_own_source():
    data = chain()
    data.loc[START:, "web"] += 100
    assert root_causes(data, START, "web").ranking.variable[0] == "web"


def test_a_flag_that_follows_a_modest_cause_is_a_symptom():
    data = chain(8).assign(errors=np.arange(320) > START + 1)
    ranking = root_causes(data, START).ranking.set_index("variable")
    assert ranking.index[0] == "db"


def test_a_known_call_graph_settles_what_the_data_cannot():
    data = chain().assign(disk=0.0, queue=0.0, alarm=0.0)
    data.loc[START + 2 :, ["disk", "queue", "alarm"]] = 1.0
    for cause, effect in ("disk", "queue"), ("queue", "disk"):
        ranking = root_causes(data, START, "alarm", require=[(cause, effect), (effect, "alarm")]).ranking
        assert ranking.path[0] == (cause, effect, "alarm")
        assert root_causes(data, START, "alarm", forbid=[(effect, "*")]).ranking.variable[0] == cause


def test_a_valve_that_ignores_its_command_is_a_broken_mechanism():
    command = np.random.default_rng(0).random(340).round()[np.arange(340) // 10]
    command[START - 10 : START], command[START:] = 0, 1
    data = chain(rows=340).assign(command=command, valve=np.roll(command, 1))
    first = root_causes(from_start(data, "valve", 0.0), START).ranking.iloc[0]
    assert (first.variable, first.sign, first.observed) == ("valve", "mechanism", 0)
    assert first.expected == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("value", "sign"), [(np.nan, "missing"), (50.1, "stuck")])
def test_a_signal_that_stops(value, sign):
    first = root_causes(from_start(chain(), "other", value), START).ranking.iloc[0]
    assert (first.variable, first.sign) == ("other", sign)


def test_the_nightly_batch_is_no_suspect():
    data = chain(4).set_index(pd.date_range("2025-01-01", periods=320, freq="h"))
    data["batch"] = np.random.default_rng(1).normal(size=320) + 500 * data.index.hour.isin([12, 13])
    ranking = root_causes(data, data.index[START]).ranking.set_index("variable")
    assert ranking.index[0] == "db" and ranking.role["batch"] == "normal"


def test_a_start_that_is_early_or_a_little_late_will_do():
    for start in START - 40, START + 2:
        first = root_causes(chain(8), start, "web").ranking.iloc[0]
        assert (first.variable, first.onset) == ("db", START)


def test_units_sign_and_place_do_not_matter():
    data = chain(6)
    plain = root_causes(data, START, "web").ranking
    other = root_causes((data * [1e-9, -1e200, 3, -1] + [0, 0, 273, 1e4]).iloc[:, ::-1], START, "web").ranking
    assert other.variable.tolist() == plain.variable.tolist()
    np.testing.assert_allclose(other.score, plain.score, atol=0.01)


def test_a_table_of_flags_needs_no_equation():
    data = pd.DataFrame({"alarm": np.arange(60) >= 47, "pump": np.arange(60) < 45, "door": False})
    found = root_causes(data, 40, "alarm")
    assert found.graph is None and found.ranking.variable[0] == "pump"


def test_recordings_follow_one_another():
    data = chain(6)
    assert root_causes([data[:290], data[290:].reset_index(drop=True)], START).ranking.variable[0] == "db"
    with pytest.raises(InputError, match="not one after another"):
        root_causes([data.assign(time=range(320))] * 2, START)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": 5}, "leaves 5 normal rows"),
        ({"start": 320}, "a row from 0 to 319"),
        ({"start": "2025-01-01"}, "has no time index"),
        ({"target": "webs"}, "Did you mean 'web'"),
        ({"forbid": [("cache", "web")]}, "'cache', which matches no variable"),
        ({"column": ["web"]}, "Did you mean 'columns'"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        root_causes(chain(), **settings)


def test_a_public_incident(shared):
    data = pd.read_csv(shared / "incidents/causrca/coolant_exp_27_run_1/data.csv.gz")
    assert root_causes(data, 272, "CLT_A_700310").ranking.variable[0] == "CLT_Level_lt_Min"
