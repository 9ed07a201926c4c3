"""Everyday data that easily mislead a method. Each kind takes a generator and gives an `Example`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

from tscausalnn import discover

FIRST_SEED = 20_000


@dataclass(frozen=True)
class Example:
    """A table, its true (cause, effect, lag) links, and the keywords that read it."""

    data: object
    truth: list[tuple[str, str, int]] = field(default_factory=list)
    keywords: dict = field(default_factory=dict)


KINDS: dict[str, dict[str, Callable[[np.random.Generator], Example]]] = {}


def _kind(group: str):
    def register(make):
        KINDS.setdefault(group, {})[make.__name__] = make
        return make

    return register


gaps, filled, events = _kind("Gaps and mixed frequencies"), _kind("Filled data"), _kind("Rare events")
calendar, panels, lags = _kind("The calendar"), _kind("Runs and panels"), _kind("The automatic lag")


def red(rng, rows, memory=0.6, drive=0.0):
    return lfilter([1], [1, -memory], rng.standard_normal(rows) + drive, axis=0)


def late(x, lag):
    return np.concatenate([np.zeros_like(x[:lag]), x[: len(x) - lag]])


def read_every(x, steps, first=0):
    return np.where(np.arange(len(x)) % steps == first, x, np.nan)


def lose(rng, x, share):
    return np.where(rng.random(x.shape) < share, np.nan, x)


def frame(index=None, **columns):
    return pd.DataFrame(columns, index)


@gaps
def effect_read_every_fifth_step(rng):
    x, w = red(rng, 1200, 0.7), red(rng, 1200, 0.3)
    y = red(rng, 1200, 0.4, 0.8 * late(x, 3) - 0.7 * late(w, 1))
    return Example(frame(x=x, w=w, y=read_every(y, 5, 2), z=red(rng, 1200)), [("x", "y", 3), ("w", "y", 1)])


@gaps
def cause_read_every_fourth_step(rng):
    x = red(rng, 1600, 0.7)
    return Example(frame(x=read_every(x, 4), y=red(rng, 1600, 0.5, 0.8 * late(x, 2))), [("x", "y", 2)])


@gaps
def slow_common_cause(rng):
    z = red(rng, 2000, 0.6)
    a, b = red(rng, 2000, 0.4, late(z, 1)), red(rng, 2000, 0.4, late(z, 3))
    return Example(frame(z=read_every(z, 6), a=a, b=b), [("z", "a", 1), ("z", "b", 3)], {"max_lag": 4})


@gaps
def two_slow_causes(rng):
    a, b = red(rng, (1500, 2), 0.5).T
    y = red(rng, 1500, 0.4, late(a, 1) + late(b, 2))
    return Example(frame(a=read_every(a, 3), b=read_every(b, 3), y=y), [("a", "y", 1), ("b", "y", 2)])


@gaps
def slow_effect_within_the_step(rng):
    x = red(rng, 1500, 0.6)
    return Example(frame(x=x, y=read_every(red(rng, 1500, 0.6, 0.8 * x), 3)), [("x", "y", 0)])


@gaps
def slow_cause_within_the_step(rng):
    x = red(rng, 1500, 0.6)
    return Example(frame(x=read_every(x, 3), y=red(rng, 1500, 0.6, 0.8 * x)), [("x", "y", 0)])


@gaps
def chain_half_missing(rng):
    a = red(rng, 2500, 0.7)
    b = red(rng, 2500, 0.5, 0.7 * late(a, 1))
    table = frame(a=a, b=b, c=red(rng, 2500, 0.5, 0.6 * late(b, 2)))
    return Example(table.where(rng.random(table.shape) > 0.5), [("a", "b", 1), ("b", "c", 2)])


@gaps
def curved_effect_mostly_missing(rng):
    x = red(rng, 2000, 0.5)
    return Example(frame(x=x, y=lose(rng, red(rng, 2000, 0.7, 1.5 * np.abs(late(x, 2))), 0.85)), [("x", "y", 2)])


@gaps
def unrelated_on_one_slow_beat(rng):
    slow = {name: read_every(red(rng, 1800, 0.9), 12) for name in "abcdef"}
    return Example(frame(**slow, g=red(rng, 1800), h=red(rng, 1800, 0.9)))


@filled
def weekly_held_hourly(rng):
    weeks = pd.date_range("2021-01-04", periods=60, freq="W-MON")
    return Example(frame(weeks, **{name: red(rng, 60, 0.7) for name in "abcdefg"}).resample("6h").ffill())


@filled
def rounded_quarters_held_monthly(rng):
    return Example(frame(**{name: np.repeat(red(rng, 90, 0.8), 3).round(1) for name in "abcd"}))


@filled
def held_after_dropouts(rng):
    x = red(rng, 1500, 0.7)
    table = frame(x=x, y=lose(rng, red(rng, 1500, 0.5, late(x, 1)), 0.7), z=lose(rng, red(rng, 1500), 0.6))
    return Example(table.ffill(), [("x", "y", 1)])


@filled
def interpolated_and_rounded(rng):
    x = red(rng, 2000, 0.6)
    table = frame(x=x, y=lose(rng, red(rng, 2000, 0.6, late(x, 1)), 0.8), z=read_every(red(rng, 2000), 10))
    return Example(table.interpolate().round(3), [("x", "y", 1)])


@filled
def unrelated_interpolated(rng):
    years = pd.date_range("1960", periods=50, freq="YS")
    return Example(frame(years, **{name: red(rng, 50) for name in "abcd"}).resample("MS").mean().interpolate("time"))


@filled
def unrelated_splines(rng):
    return Example(frame(**{name: CubicSpline(8 * np.arange(101), red(rng, 101))(np.arange(801)) for name in "abcd"}))


@filled
def set_point(rng):
    target = rng.uniform(-2, 2, 40)[np.cumsum(rng.random(1200) < 0.02) % 40]
    return Example(frame(target=target, heat=red(rng, 1200, 0.5, late(target, 2))), [("target", "heat", 2)])


@filled
def set_point_by_shift(rng):
    target = np.repeat(rng.integers(16, 24, 100), 8) - 20.0
    return Example(frame(target=target, heat=red(rng, 800, 0.6, 0.5 * late(target, 1))), [("target", "heat", 1)])


@filled
def thermostat(rng):
    room, heater = np.zeros((2, 1500))
    for t in range(1, 1500):
        room[t] = 0.9 * room[t - 1] + heater[t - 1] - 0.5 + 0.4 * rng.standard_normal()
        heater[t] = heater[t - 1] if abs(room[t - 1]) < 1.5 else room[t - 1] < 0
    return Example(frame(room=room, heater=heater), [("room", "heater", 1), ("heater", "room", 1)])


@events
def six_deploys(rng):
    deploy = np.isin(np.arange(700), rng.choice(690, 6, replace=False)) * 1.0
    table = frame(deploy=deploy, errors=red(rng, 700, 0.8) + 60 * late(deploy, 3), load=red(rng, 700))
    return Example(table, [("deploy", "errors", 3)])


@events
def dips_among_many_series(rng):
    fault = (rng.random(2000) < 0.006) * rng.uniform(0.5, 1.5, 2000)
    others = {f"other{k}": red(rng, 2000) for k in range(6)}
    table = frame(fault=fault, output=red(rng, 2000, 0.6) - 20 * late(fault, 1), **others)
    return Example(table, [("fault", "output", 1)])


@events
def surges_that_trip(rng):
    surge = red(rng, 1500, 0.6) + 30 * (rng.random(1500) < 0.01)
    return Example(frame(surge=surge, heat=red(rng, 1500, 0.7, 6.0 * (late(surge, 1) > 12))), [("surge", "heat", 1)])


@events
def unrelated_bursts(rng):
    return Example(frame(**{name: (rng.random(600) < 0.03) * rng.pareto(1.2, 600) for name in "abcdefgh"}))


@events
def unrelated_rare_flags(rng):
    return Example(frame(**{name: 1.0 * (rng.random(1500) < 0.008) for name in "abcdefgh"}))


@events
def unrelated_cauchy(rng):
    return Example(frame(**{name: lfilter([1], [1, -0.4], rng.standard_cauchy(800)) for name in "abcde"}))


@events
def bursts_that_pass_on(rng):
    a, b, c = (rng.random((3, 1200)) < 0.04) * rng.lognormal(0, 1.3, (3, 1200))
    return Example(frame(a=a, b=b + 0.7 * late(a, 2), c=c), [("a", "b", 2)])


def _sharing(rng, index, pattern, count=4, memory=0.6):
    columns = {
        f"v{k}": rng.uniform(0.6, 1.4) * np.asarray(pattern) + red(rng, len(index), memory) for k in range(count)
    }
    return frame(index, **columns)


@calendar
def shop_hours_by_the_quarter_hour(rng):
    index = pd.date_range("2023-05-03", periods=96 * 42, freq="15min")
    hour = index.hour + index.minute / 60
    is_open = (hour >= 8.5) & (hour < np.where(index.day_of_week == 5, 13, 19.25)) & (index.day_of_week < 6)
    return Example(_sharing(rng, index, 7 * is_open))


@calendar
def link_within_office_hours(rng):
    index = pd.date_range("2022-09-01", periods=24 * 70, freq="h")
    table = _sharing(rng, index, 6 * ((index.hour >= 7) & (index.hour < 16) & (index.day_of_week < 5)), 3)
    table["v1"] += lfilter([0, 0, 0.5], [1, -0.6], table.v0)
    return Example(table, [("v0", "v1", 2)])


@calendar
def office_hours_through_summer_time(rng):
    index = pd.date_range("2023-02-01", periods=24 * 120, freq="h", tz="Europe/Berlin")
    return Example(_sharing(rng, index, 6 * ((index.hour >= 8) & (index.hour < 18) & (index.day_of_week < 5)), 3))


@calendar
def month_end_and_pay_day(rng):
    index = pd.date_range("2018-03-10", periods=1800)
    return Example(_sharing(rng, index, 5 * index.is_month_end + 4 * (index.day == 15) + 2 * (index.day_of_week == 0)))


@calendar
def first_working_day(rng):
    index = pd.bdate_range("2015", periods=1500)
    return Example(_sharing(rng, index, 6 * (np.diff(index.month, prepend=0) != 0)))


@calendar
def holidays(rng):
    index = pd.date_range("2010", periods=3650)
    return Example(_sharing(rng, index, -9 * index.strftime("%m%d").isin(["1225", "1226", "0101", "0501"])))


@calendar
def december_peak_that_grows(rng):
    index = pd.date_range("1990", periods=360, freq="ME")
    size = np.exp(0.006 * np.arange(360)) * (1 + 0.6 * (index.month == 12) - 0.2 * (index.month == 2))
    return Example(frame(index, **{name: size * (1 + 0.03 * red(rng, 360)) for name in "abcd"}))


@calendar
def sunshine(rng):
    index = pd.date_range("2021", periods=24 * 365, freq="h")
    height = -np.cos(2 * np.pi * index.hour / 24) - 0.4 * np.cos(2 * np.pi * index.day_of_year / 365)
    return Example(_sharing(rng, index, 5 * np.maximum(height, 0), 3))


@calendar
def job_with_no_dates(rng):
    return Example(_sharing(rng, pd.RangeIndex(1500), 6 * (np.arange(1500) % 30 < 2)))


def _people(rng, people, steps, link=0.25, memory=0.4):
    """[person, step, variable]: x drives y at lag 1."""
    x, z = red(rng, (steps + 20, people), memory), red(rng, (steps + 20, people), memory)
    return np.stack([x, red(rng, (steps + 20, people), memory, link * late(x, 1)), z], axis=2)[20:].transpose(1, 0, 2)


def _levels(rng, people, spread=1.0):
    return spread * (rng.standard_normal((people, 1, 1)) + rng.standard_normal((people, 1, 3)))


def _long(values, **labels):
    person, step = np.divmod(np.arange(values[..., 0].size), values.shape[1])
    return pd.DataFrame(values.reshape(-1, 3), columns=list("xyz")).assign(person=person, wave=step, **labels)


_PANEL = {"series": "person", "time": "wave", "max_lag": 1}


@panels
def four_waves(rng):
    return Example(_long(_people(rng, 1500, 4) + _levels(rng, 1500)), [("x", "y", 1)], _PANEL)


@panels
def eight_waves_with_slight_levels(rng):
    return Example(_long(_people(rng, 600, 8) + _levels(rng, 600, 0.35)), [("x", "y", 1)], _PANEL)


@panels
def twelve_waves_with_no_lag_given(rng):
    table = _long(_people(rng, 300, 12, 0.4, 0.6) + _levels(rng, 300, 2))
    return Example(table, [("x", "y", 1)], _PANEL | {"max_lag": None})


@panels
def unrelated_panel(rng):
    return Example(_long(_people(rng, 500, 6, 0) + _levels(rng, 500)), [], _PANEL)


def _diary(rng, people, days, prompts, day_spread=0.0):
    values = _people(rng, people * days, prompts) + np.repeat(_levels(rng, people), days, axis=0)
    table = _long(values + _levels(rng, people * days, day_spread))
    return table.assign(day=table.person % days, person=table.person // days)


@panels
def diary_on_a_likert_scale(rng):
    table = _diary(rng, 80, 10, 8)
    table[list("xyz")] = lose(rng, (table[list("xyz")] + 3).round().clip(1, 7).to_numpy(), 0.1)
    return Example(table, [("x", "y", 1)], _PANEL | {"series": ["person", "day"]})


@panels
def diary_with_good_and_bad_days(rng):
    return Example(_diary(rng, 60, 20, 7, 0.6), [("x", "y", 1)], _PANEL | {"series": ["person", "day"]})


@panels
def growth_curves(rng):
    values = _people(rng, 150, 25, 0.3) + _levels(rng, 150) + _levels(rng, 150, 0.15) * np.arange(25)[:, None]
    return Example(_long(values), [("x", "y", 1)], _PANEL | {"max_lag": 2})


@panels
def forty_runs_with_bent_trends(rng):
    along = np.linspace(-1, 1, 150)[:, None]
    values = _people(rng, 40, 150, 0) + _levels(rng, 40, 3) * along + _levels(rng, 40, 3) * along**2
    return Example(_long(values), [], _PANEL | {"max_lag": None})


@panels
def twenty_runs_in_different_seasons(rng):
    season = np.sin(2 * np.pi * (np.arange(200) / 16 + rng.random((20, 1))))
    return Example(_long(_people(rng, 20, 200, 0) + 2 * season[..., None]), [], _PANEL | {"max_lag": 2})


@lags
def lag_of_ninety(rng):
    x, others = red(rng, 3000), {name: red(rng, 3000) for name in "abc"}
    return Example(frame(x=x, y=red(rng, 3000, 0.3, 0.3 * late(x, 90)), **others), [("x", "y", 90)])


@lags
def curve_at_lag_thirty(rng):
    x = red(rng, 900, 0.4)
    return Example(frame(x=x, y=red(rng, 900, 0.5, 0.5 * late(x, 30) ** 2)), [("x", "y", 30)])


@lags
def product_of_two_lags(rng):
    a, b, c = red(rng, (1500, 3), 0.4).T
    return Example(
        frame(a=a, b=b, c=c, y=red(rng, 1500, 0.3, 0.4 * late(a, 2) * late(b, 6))), [("a", "y", 2), ("b", "y", 6)]
    )


@lags
def product_far_back(rng):
    a, b = rng.standard_normal((2, 1500))
    return Example(frame(a=a, b=b, y=red(rng, 1500, 0.3, 1.5 * late(a * b, 35))), [("a", "y", 35), ("b", "y", 35)])


@lags
def lead_among_five_prices(rng):
    returns = rng.standard_t(5, (1500, 5))
    returns[:, 1] += 0.2 * late(returns[:, 0], 4)
    return Example(pd.DataFrame(50 * np.exp(0.015 * returns.cumsum(axis=0)), columns=list("abcde")), [("a", "b", 4)])


@lags
def unrelated_prices(rng):
    return Example(pd.DataFrame(np.exp(0.02 * rng.standard_t(4, (1000, 6)).cumsum(axis=0)), columns=list("abcdef")))


def judge(make, seeds, **options) -> tuple[int, int, int]:
    """Over some seeds: the true links, those found, and the runs that claim a pair or a way that is not true."""
    wanted = found = wrong = 0
    for seed in seeds:
        example = make(np.random.default_rng(seed))
        edges = discover(example.data, **example.keywords | options).edges.query("cause != effect")
        pairs, claims = {link[:2] for link in example.truth}, []
        for link in edges.itertuples():
            ways = [(link.cause, link.effect), (link.effect, link.cause)][: 1 if link.kind == "directed" else 2]
            is_right = link.kind != "confounded" and (link.kind != "mutual" or set(ways) <= pairs)
            claims.append({(*way, link.lag) for way in ways if way in pairs and is_right})
        wanted, found = wanted + len(example.truth), found + len(set(example.truth) & set().union(*claims))
        wrong += not all(claims)
    return wanted, found, wrong


def everyday():
    seeds = range(FIRST_SEED, FIRST_SEED + 20)
    for group, kinds in KINDS.items():
        wanted, found, wrong = np.array([judge(make, seeds) for make in kinds.values()]).T
        yield {
            "Data": group,
            "Kinds": len(kinds),
            "True links found": f"{found.sum() / wanted.sum():.0%}",
            "Runs with a false pair or way": f"{wrong.mean() / len(seeds):.1%}",
            "The worst kind": f"{list(kinds)[wrong.argmax()].replace('_', ' ')}, {wrong.max()} of {len(seeds)}",
        }
