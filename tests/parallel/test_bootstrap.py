import os

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from tscausalnn import discover
from tscausalnn.api.question import ask
from tscausalnn.core.fit import Fit, Kind, no_progress
from tscausalnn.input import read_panel
from tscausalnn.parallel.bootstrap import link_stability, resample
from tscausalnn.parallel.pool import run_jobs


@pytest.fixture
def table(stations):
    return stations.query("station == 's0'").drop(columns="station")


def test_a_resample_only_chooses_among_the_target_rows(stations):
    panel = read_panel(stations[["x", "y"]], mask=np.arange(len(stations)) % 100 < 80)
    problem, _ = ask(2).pose(panel, no_progress)
    drawn = resample(problem, 0).panel
    assert drawn.values is panel.values
    assert drawn.step is panel.step
    assert not (drawn.is_target & ~panel.is_target).any()
    assert drawn.is_target.sum() / panel.is_target.sum() == pytest.approx(0.63, abs=0.07)
    assert not np.array_equal(drawn.is_target, resample(problem, 1).panel.is_target)


def test_a_true_link_is_stable_and_chance_links_are_not(table):
    graph = discover(table, 2, bootstrap=20, workers=1)
    assert graph.edges.query("cause == 'x' and effect == 'y' and lag == 1").stability.item() == 1
    assert np.sort(graph.stability, axis=None)[-2] < 0.5


def test_stability_is_the_same_for_any_number_of_workers(table):
    one, two = (discover(table, 2, method="var", fdr=0.5, bootstrap=12, workers=n).stability for n in (1, 2))
    assert np.array_equal(one, two)
    assert not np.array_equal(one, discover(table, 2, method="var", fdr=0.5, bootstrap=12, workers=1, seed=1).stability)


def test_a_job_that_kills_its_process_stops_no_other():
    jobs = {number: (lambda: os._exit(1)) if number == 3 else (lambda: "done") for number in range(8)}
    assert dict(run_jobs(jobs, workers=2)) == {number: None if number == 3 else "done" for number in range(8)}


@pytest.mark.parametrize("workers", [1, 2])
def test_a_job_gets_one_thread(workers):
    def threads():
        np.ones((2, 2)) @ np.ones(2)
        return {pool["num_threads"] for pool in threadpool_info()}

    before = threadpool_info()
    assert dict(run_jobs({"a": threads, "b": threads}, workers)) == {"a": {1}, "b": {1}}
    assert threadpool_info() == before


@pytest.mark.parametrize(
    ("kind", "lag", "shares"),
    [
        # For resamples that find: an arrow, its reverse, undirected, its reverse, mutual, confounded.
        (Kind.DIRECTED, 0, [1, 0, 0.5, 0.5, 1, 0]),
        (Kind.DIRECTED, 1, [1, 0, 0.5, 0.5]),
        (Kind.UNDIRECTED, 0, [1, 1, 1, 1, 1, 0]),
        (Kind.UNDIRECTED, 1, [1, 1, 1, 1]),
        (Kind.MUTUAL, 0, [0.5, 0.5, 0.5, 0.5, 1, 0]),
        (Kind.CONFOUNDED, 0, [0, 0, 0, 0, 0, 1]),
    ],
)
def test_a_resample_counts_as_far_as_it_bears_out_the_kind(table, kind, lag, shares):
    def kinds(kind, ends=(0, 1)):
        array = np.zeros((3, 3, 2), np.int8)
        array[*ends, lag] = kind
        if kind != Kind.DIRECTED and lag == 0:
            array[*ends[::-1], 0] = kind
        return array

    problem, _ = ask(1).pose(read_panel(table), no_progress)
    resamples = [kinds(it, ends) for it in (Kind.DIRECTED, Kind.UNDIRECTED) for ends in ((0, 1), (1, 0))]
    for found, share in zip([*resamples, kinds(Kind.MUTUAL), kinds(Kind.CONFOUNDED)], shares, strict=False):
        fit = Fit(found, found, found, found)
        assert link_stability(problem, lambda _, fit=fit: fit, kinds(kind), 1, 1, None)[0, 1, lag] == share
