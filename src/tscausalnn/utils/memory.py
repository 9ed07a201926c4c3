"""Refuse work that cannot fit, before it is allocated."""

__lazy_modules__ = ["numpy"]

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from tscausalnn.utils.errors import InputError

SMALLER_FIT = "lower max_lag, or use fewer columns or rows"
# Asking the system costs more than the small allocations that it would guard.
ALWAYS_FITS = 2**24
# Threads and compiled code reserve addresses that they hardly use.
_RESERVED_ADDRESSES = 3e8
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller that is named: the files of the limit and of the use, and the part of that which is only cache.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def check_memory(bytes_needed: float, advice: str) -> None:
    """Raise `InputError` if more memory is needed than is free. `advice` says what to reduce."""
    if bytes_needed > ALWAYS_FITS and bytes_needed > (free := free_memory()):
        raise InputError(
            f"This needs about {bytes_needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is free: "
            f"{advice.rstrip('.')}."
        )


def keep_freed_memory() -> None:
    """Spare a fit the page faults of its temporary arrays, which can take a third of its time.

    The GNU allocator hands freed memory back at once, but for twice the largest block under 32 MB that it has seen
    freed, which is its dynamic mmap threshold. The block is never written to, so elsewhere this costs nothing.
    """
    np.empty(30 * 2**20, np.uint8)


def free_memory() -> float:
    """The least of what the machine has free, and what a container, a batch job or `ulimit` leaves this process."""
    return float(max(min([psutil.virtual_memory().available, *_left_in_groups(), *_left_under_limits()]), 0))


def _left_in_groups() -> Iterator[int]:
    """Linux's control groups, of which psutil knows nothing. In a container only the top one can be seen."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        for group in (Path(own), *Path(own).parents) if controller in _GROUP_FILES else ():
            folder, (limit, used, cache) = _GROUPS / controller / group.relative_to("/"), _GROUP_FILES[controller]
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int((folder / used).read_text()) + int(counts.get(cache, 0))


def _left_under_limits() -> Iterator[float]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for resource, size in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - size - _RESERVED_ADDRESSES
