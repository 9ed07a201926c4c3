"""How many links are right."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, cases, scorer
from benchmarks.worlds import band_labels
from tscausalnn import datasets, discover

# None of these was used in setting the methods' constants.
SEEDS = (201, 202, 203)


# The network and its worlds were finished before these public families were scored with it.
UNOPENED = (
    *("assaad_survey", "causrca", "dream3_50", "dream4_100", "it_monitoring"),
    *("netsim", "paper", "small_real", "tuebingen"),
)
TIERS = ("simulated", "worlds", "public")


@cache
def _scored_cases() -> pd.DataFrame:
    return scorer()["run"](SHARED / "cases")


def families():
    if not SHARED.is_dir():
        return
    ours = _scored_cases()
    table = scorer()["by_family"](ours, pd.read_csv(SHARED / "cases" / "peers.csv"))
    columns = {"F1": "f1", "Arrows right": "right", "Average precision": "ap", "Best peer's F1": "peer_f1"}

    def mean(name, part):
        return {"Family": f"**Mean, {name}**"} | {
            key: f"**{part[column].mean():.3f}**" for key, column in columns.items()
        }

    for tier in TIERS:
        part = table[table.index.map(scorer()["tier"]) == tier]
        for name, row in part.iterrows():
            yield (
                {"Family": f"`{name}`{' †' * (name in UNOPENED)}"}
                | {key: f"{row[column]:.2f}".replace("nan", "") for key, column in columns.items()}
                | {"Best peer": row.best_peer, "False links": f"{row.fp:.1f}", "Missed links": f"{row.fn:.1f}"}
            )
        yield mean(tier, part)
    yield mean("public †", table.loc[list(UNOPENED)])
    yield {"Family": "`sim-null`", "False links": f"{ours.fp[ours.family == 'sim-null'].mean():.1f}"}


def bands():
    if not SHARED.is_dir():
        return
    ours = _scored_cases()
    groups = {tier: ours.family.map(scorer()["tier"]) == tier for tier in TIERS[1:]}
    for name, members in (groups | {"public †": ours.family.isin(UNOPENED)}).items():
        shares = scorer()["calibration"](ours[members]).map("{:.2f}".format)
        yield {"Families": name.capitalize()} | dict(zip(band_labels(), shares, strict=True))


def paper_sets():
    scores = np.empty((len(datasets.SIMULATED), 2))
    for row, name in zip(scores, datasets.SIMULATED, strict=True):
        for column, rows in enumerate((5_000, 100_000)):
            sets = [datasets.simulated(name, rows, seed) for seed in SEEDS]
            row[column] = np.mean([discover(one.data, 5).metrics(one).f1 for one in sets])
    for name, row in zip([*datasets.SIMULATED, "**Mean**"], [*scores, scores.mean(axis=0)], strict=True):
        yield {"Set": name, "5,000 rows": f"{row[0]:.3f}", "100,000 rows": f"{row[1]:.3f}"}


def rewritten_peers():
    """Our DYNOTEARS and NTS-NOTEARS beside their originals, on the simulated cases that those finished."""
    if not SHARED.is_dir():
        return
    peers = pd.read_csv(SHARED / "cases" / "peers.csv")
    for method in ("dynotears", "nts-notears"):
        theirs = peers[(peers.method == method.replace("-", "_")) & peers.case.str.match("sim-(?!null)")]
        ours = [case.f1(method=method) for case in cases() if case.name in set(theirs.case)]
        yield {
            "Method": f"`{method}`",
            "Cases": len(ours),
            "Our F1": f"{np.mean(ours):.3f}",
            "Original's F1": f"{theirs.f1.mean():.3f}",
        }
