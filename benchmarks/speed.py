"""The default method beside tigramite, and the other methods. Warm, on one thread."""

import signal
from functools import partial

import numpy as np
import torch
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

from benchmarks.common import Case, cases, cpu_seconds, seconds
from tscausalnn import datasets, discover
from tscausalnn.methods import METHODS

# PCMCI+ takes minutes on some cases, so it is stopped once it has lost this clearly.
PATIENCE_SECONDS, PATIENCE_RATIO = 6.0, 11


def _pcmci_plus(case: Case) -> None:
    values = case.data.drop(columns="series", errors="ignore").interpolate(limit_direction="both")
    values = (values - values.mean()) / values.std()
    if "series" in case.data:
        runs = {k: run.to_numpy() for k, (_, run) in enumerate(values.groupby(case.data.series))}
        frame = DataFrame(runs, analysis_mode="multiple")
    else:
        frame = DataFrame(values.to_numpy())
    PCMCI(frame, ParCorr()).run_pcmciplus(tau_max=case.max_lag, pc_alpha=0.01)


def _at_most(limit: float, work) -> tuple[float, bool]:
    """Seconds taken, and whether the work was stopped at the limit."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        return cpu_seconds(work, enough=0.5), False
    except TimeoutError:
        return limit, True
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def against_pcmci():
    paper = [datasets.simulated(name) for name in datasets.SIMULATED]
    timed: dict[str, list[tuple[float, float, bool]]] = {}
    everything = [*cases(), *(Case("paper's sets, 100,000 rows", one.data, one.truth, 5) for one in paper)]
    everything[0].discover(), _pcmci_plus(everything[0])
    for case in everything:
        ours = cpu_seconds(lambda case=case: case.discover().edges, enough=0.5)
        theirs = _at_most(max(PATIENCE_SECONDS, PATIENCE_RATIO * ours), partial(_pcmci_plus, case))
        timed.setdefault(case.family, []).append((ours, *theirs))
    simulated = [row for family, rows in timed.items() if family.startswith("sim-") for row in rows]
    for family, rows in (timed | ({"**All simulated families**": simulated} if simulated else {})).items():
        ours, theirs, stopped = np.array(rows).T
        over = "> " * bool(stopped.mean() >= 0.5)
        yield {
            "Cases": family,
            "Ours": seconds(np.median(ours)),
            "PCMCI+": over + seconds(np.median(theirs)),
            "Median ratio": f"{over}{np.median(theirs / ours):.1f}",
            "Least ratio": f"{'> ' * bool(stopped[np.argmin(theirs / ours)])}{min(theirs / ours):.1f}",
        }


def methods():
    torch.set_num_threads(1)
    small, long = datasets.random_process(seed=1), datasets.simulated("dataset-2")
    for method in METHODS:
        discover(small.data.iloc[:60, :2], 1, method=method)
        row = {"Method": f"`{method}`"}
        for name, one in {"10 variables, 1,000 rows, lag 3": small, "Dataset-2, 100,000 rows, lag 5": long}.items():
            taken, stopped = _at_most(20, partial(discover, one.data, one.max_lag, method=method))
            row[name] = "> " * stopped + seconds(taken)
        yield row
