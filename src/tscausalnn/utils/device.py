"""Choose where the arithmetic runs, and on how many threads."""

__lazy_modules__ = ["threadpoolctl"]

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import lru_cache
from importlib.metadata import version
from threading import RLock
from typing import Any

from threadpoolctl import ThreadpoolController

from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import import_extra, lacking
from tscausalnn.utils.memory import ALWAYS_FITS

# About five seconds of CPU work, against the two or three that loading PyTorch and starting CUDA cost.
_FLOPS_WORTH_A_GPU = 2e11
_FLOPS_WORTH_THREADS = 1e9
# On fewer rows threads wait for the interpreter's lock, and on more each would need much memory.
_ROWS_WORTH_THREADS, _MOST_THREADS = range(3000, 200_000), 4
_PROCESS_LIMITS = RLock()


def choose_device(requested: str, flops: float, bytes_needed: float = 0) -> str:
    """The PyTorch name of the device for work of about `flops` operations.

    Args:
        requested: "cpu", "cuda", "cuda:N", or "auto", which takes CUDA only for work large enough to pay for it.
        bytes_needed: On the device. "auto" passes over a GPU that has less free, and one that was named is refused.
    """
    if requested == "cpu" or (requested == "auto" and flops < _FLOPS_WORTH_A_GPU):
        return "cpu"
    named = re.fullmatch(r"auto|cuda(?::(0|[1-9][0-9]*))?", str(requested))
    if not named:
        raise InputError(f"There is no device {requested!r}; use 'auto', 'cpu', 'cuda' or 'cuda:N'.")

    # A build for the CPU is known by its version, which spares the seconds that loading PyTorch takes.
    if requested == "auto" and "torch" not in sys.modules and (lacking(["torch"]) or version("torch").endswith("+cpu")):
        return "cpu"

    torch = import_extra("torch", f"Device {requested!r}")
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if requested == "auto":
        return (
            "cuda" if count and (bytes_needed <= ALWAYS_FITS or bytes_needed < torch.cuda.mem_get_info()[0]) else "cpu"
        )
    if int(named[1] or 0) >= count:
        raise InputError(f"Device {requested!r} is absent: PyTorch sees {count} CUDA devices; use 'auto' or 'cpu'.")
    if bytes_needed > ALWAYS_FITS and bytes_needed > (free := torch.cuda.mem_get_info(int(named[1] or 0))[0]):
        raise InputError(
            f"This needs about {bytes_needed / 1e9:,.1f} GB on {requested!r} and {free / 1e9:,.1f} GB is free there: "
            "use device 'auto' or 'cpu'."
        )
    return str(requested)


def threads_for(flops_a_step: float) -> AbstractContextManager[None]:
    """Run a loop of small steps on one thread. More would only wait for each other, at length on a busy machine."""
    return one_thread() if flops_a_step < _FLOPS_WORTH_THREADS else nullcontext()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS, OpenMP and PyTorch to one thread. Several threads may be inside at once.

    The limits of OpenBLAS and PyTorch are the whole process's. A thread that came second would find them lowered, and
    put that back for good. So only the first sets them, and the others set OpenMP's, which is each thread's own.
    """
    pools = _thread_pools(len(sys.modules))
    with ExitStack() as stack:
        if _PROCESS_LIMITS.acquire(blocking=False):
            stack.callback(_PROCESS_LIMITS.release)
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
        else:
            pools = pools.select(user_api="openmp")
        stack.enter_context(pools.limit(limits=1))
        yield


def in_threads[Item, Result](work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> Iterator[Result]:
    """`map`, on the threads that BLAS would use, where each item has enough `rows` for NumPy to do most of its work.

    BLAS is held to one thread meanwhile, so no sum depends on how many there are.
    """
    threads = 1
    if len(items) > 1 and rows in _ROWS_WORTH_THREADS:
        pools = _thread_pools(len(sys.modules)).select(user_api="blas").info()
        threads = min([_MOST_THREADS, *(pool["num_threads"] for pool in pools)])
    if threads < 2:
        yield from map(work, items)
    else:
        with one_thread(), ThreadPoolExecutor(threads) as pool:
            yield from pool.map(work, items)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the pools takes milliseconds, and only a newly imported module can add one."""
    return ThreadpoolController()


def to_device(array: Any, device: str) -> Any:
    """A NumPy array as it is on "cpu", and elsewhere as a tensor. Both take the same arithmetic."""
    if device == "cpu":
        return array
    import torch

    return torch.from_numpy(array).to(device)


def to_numpy(array: Any) -> Any:
    """Undo `to_device`."""
    return array.cpu().numpy() if hasattr(array, "cpu") else array
