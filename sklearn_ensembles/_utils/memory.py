"""Refuses work that cannot fit in memory. Linux would grant it, and then end the process."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

CONTAINER_LIMITS = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    if n_bytes > total_memory():
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, and there are "
            f"{total_memory() / 1e9:,.1f} GB of memory. {cure}"
        )


@contextmanager
def stacks_as_memory() -> Iterator[None]:
    """Python reports a thread whose stack cannot be allocated as a RuntimeError."""
    try:
        yield
    except Exception as error:
        # A pool of joblib's fails once more while it cleans up.
        if any("can't start new thread" in str(one) for one in (error, error.__context__)):
            raise MemoryError("There is no room to start another thread. Lower n_jobs.") from error
        raise


@cache
def total_memory() -> float:
    """In bytes, within the container's limit. Infinite where the system does not say."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
