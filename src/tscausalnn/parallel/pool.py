"""Run independent jobs on local cores, through joblib, or on a Dask cluster."""

import signal
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config

from tscausalnn.utils.device import one_thread
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import import_extra

KILLED = "Its worker process was killed, most likely for lack of memory."

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120


def run_jobs[Key, Result](
    jobs: Mapping[Key, Callable[[], Result]], workers: int | None = None, scheduler: str | None = None
) -> Iterator[tuple[Key, Result | None]]:
    """Yield each job's key and result as it finishes; None for a job whose worker dies even when it runs alone.

    A job gets one thread, so workers do not compete for cores and sums are taken in the same order however many
    workers there are. Dask sets that limit on its own worker processes.
    """
    processes = min(workers or cpu_count(), len(jobs))
    if processes == 0 or (processes == 1 and scheduler is None):
        with one_thread():
            yield from ((key, job()) for key, job in jobs.items())
        return
    with ExitStack() as stack:
        run: Callable[[dict[Key, Callable[[], Result]]], Iterator[tuple[Key, Result]]]
        if scheduler is None:
            run = partial(_run_locally, processes)
        else:
            run = partial(_run_on_cluster, stack.enter_context(_connect(scheduler)))
        pending = dict(jobs)
        while pending:
            for key, result in run(dict(pending)):
                del pending[key]
                yield key, result
            # What is left was lost with a worker. The oldest jobs are the suspects, and each is tried on its own.
            for key in list(pending)[:processes]:
                yield key, dict(run({key: pending.pop(key)})).get(key)


def _run_locally[Key, Result](processes: int, jobs: dict[Key, Callable[[], Result]]) -> Iterator[tuple[Key, Result]]:
    """The results that arrive before any worker dies."""
    with parallel_config("loky", inner_max_num_threads=1, initializer=_ignore_interrupts):
        parallel = Parallel(processes, return_as="generator_unordered", max_nbytes=None, batch_size=1)
    with suppress(BrokenExecutor):
        results = parallel(delayed(_keyed)(key, job) for key, job in jobs.items())
        try:
            # Not `yield from`, which would close `results` before the warning filter is in place.
            for result in results:  # noqa: UP028
                yield result
        finally:
            # When the caller stops early, joblib warns of the work that is thrown away.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                results.close()


def _run_on_cluster[Key, Result](client: Any, jobs: dict[Key, Callable[[], Result]]) -> Iterator[tuple[Key, Result]]:
    """The results of all jobs but those that Dask gives up for killing worker after worker.

    Not through joblib's Dask backend, which waits for ever on such a job.
    """
    from distributed import KilledWorker, as_completed

    waiting = iter(jobs.items())
    futures = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        futures.update([client.submit(partial(_keyed, *job), pure=False) for job in islice(waiting, count)])

    try:
        # A first job wakes a cluster that starts workers on demand.
        submit(1)
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        # Each job carries its data, so only a few for each thread are sent ahead.
        submit(4 * sum(client.nthreads().values()))
        for future in futures:
            submit(1)
            with suppress(KilledWorker):
                yield future.result()
    except TimeoutError as error:
        raise InputError(f"The Dask scheduler had no worker after {_WORKER_SECONDS} s. Start some.") from error
    except (CancelledError, OSError) as error:
        raise InputError("The connection to the Dask scheduler was lost. Start it and run again.") from error


def _keyed[Key, Result](key: Key, job: Callable[[], Result]) -> tuple[Key, Result]:
    return key, job()


def _ignore_interrupts() -> None:
    """Ctrl-C reaches every process of a terminal. The parent ends the workers, which would each print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _connect(scheduler: str) -> Any:
    dask = import_extra("distributed", "A scheduler")
    try:
        return dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler!r}. Give its address as tcp://HOST:PORT.") from error
