"""What each stage of the default method is worth, and what it costs."""

import time
from dataclasses import fields, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.calibration import FIRST_SEED, PROCESSES, gaussian_chain, processes
from benchmarks.common import Case, cases
from tscausalnn import datasets
from tscausalnn.methods.options import Plus
from tscausalnn.methods.plus.constants import CONSTANTS, Constants

SLOWEST = ("causrca", "dream4", "finance", "rivers")


def _groups() -> dict[str, list[Case]]:
    def case(family: str, one) -> Case:
        return Case(family, one.data, one.truth, one.max_lag)

    def chain(seed: int) -> Case:
        data = pd.DataFrame(gaussian_chain(1000, seed)).rename(columns=str)
        return Case("chain", data, pd.DataFrame({"cause": data.columns[:-1], "effect": data.columns[1:], "lag": 0}), 2)

    dense = [datasets.random_process(20, max_lag=1, density=4, same_step=0.8, seed=FIRST_SEED + k) for k in range(10)]
    groups = {
        "Own processes": [case(name, one) for name in PROCESSES for one in processes(name)[:8]],
        "Dense same-step": [case("dense", one) for one in dense],
        "Gaussian chains": [chain(seed) for seed in range(50)],
        "Paper's sets": [case(name, datasets.simulated(name, 20_000, FIRST_SEED)) for name in datasets.SIMULATED],
        "Simulated families": [one for one in cases() if one.family.startswith("sim-") and one.family != "sim-null"],
        "Worlds": [one for one in cases() if one.family.startswith("world-")],
        "Public families": [one for one in cases() if not one.family.startswith(("sim-", "world-", *SLOWEST))],
    }
    return {name: group for name, group in groups.items() if group}


def _changed(stage: str, **values) -> Constants:
    return replace(CONSTANTS, **{stage: replace(getattr(CONSTANTS, stage), **values)})


def stages():
    variants = [("The default", {}, CONSTANTS)]
    variants += [(f"`{stage.name}=False`", {stage.name: False}, CONSTANTS) for stage in fields(Plus)]
    variants += [
        ("No second start", {}, _changed("search", starts=1)),
        ("Lags not learned", {}, _changed("prices", prior_links=1e9)),
        ("No shocks", {}, _changed("screening", shock_cost=1e9)),
        ("Every likelier direction drawn", {}, _changed("probability", sure_arrow=0.5)),
        ("No test of a pair alone", {}, _changed("prices", alone_share=1e-300)),
        ("`fdr=0.999`: the probability alone", {"fdr": 0.999}, CONSTANTS),
    ]
    groups = _groups()
    groups["Own processes"][0].discover()
    for name, options, constants in variants:
        row, times = {"Variant": name}, {}
        with threadpool_limits(1):
            for group, members in groups.items():
                scores: dict[str, list[float]] = {}
                start = time.process_time()
                for one in members:
                    scores.setdefault(one.family, []).append(one.f1_with(constants, **options))
                times[group] = (time.process_time() - start) / len(members)
                row[group] = f"{np.mean([np.mean(family) for family in scores.values()]):.3f}"
        yield row | {"Time, own processes": f"{1000 * times['Own processes']:.0f} ms"}
