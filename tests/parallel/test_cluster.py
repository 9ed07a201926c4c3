"""Against a real Dask scheduler and two worker processes, on loopback."""

import os
import socket

import numpy as np
import pandas as pd
import psutil
import pytest

from tscausalnn import InputError, discover
from tscausalnn.api.many import discover_many
from tscausalnn.parallel import pool

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path,
        ) as cluster,
    ):
        yield cluster


def test_a_killed_worker_changes_no_result(stations, cluster):
    victim = psutil.Process(cluster.workers[0].pid)
    killed = []

    def kill_mid_run(task, done, total):
        if done == 2:
            killed.append(len(cluster.scheduler.tasks))
            victim.kill()

    # The bootstrap makes each group slow enough for the kill to land among unfinished work.
    settings = {"max_lag": 2, "by": "station", "method": "var", "bootstrap": 30}
    remote = discover_many(stations, scheduler=cluster.scheduler_address, progress=kill_mid_run, **settings)
    assert killed[0] > 0
    assert not remote.failures
    pd.testing.assert_frame_equal(remote.edges, discover_many(stations, workers=1, **settings).edges, check_exact=True)

    table, settings = stations.iloc[:200, 1:], {"max_lag": 2, "method": "var", "fdr": 0.5, "bootstrap": 8}
    stability = discover(table, scheduler=cluster.scheduler_address, **settings).stability
    assert np.array_equal(stability, discover(table, workers=1, **settings).stability)


def test_a_job_that_kills_every_worker_stops_no_other(cluster):
    jobs = {"before": lambda: 1, "fatal": lambda: os._exit(1), "after": lambda: 2}
    assert dict(pool.run_jobs(jobs, scheduler=cluster.scheduler_address)) == {"before": 1, "fatal": None, "after": 2}


def test_a_scheduler_that_does_not_answer_is_named(stations, monkeypatch):
    monkeypatch.setattr(pool, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            discover_many(stations, 2, by="station", scheduler=address)
