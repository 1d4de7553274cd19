"""What this machine offers: cores, memory and optional libraries."""

import ctypes
import os
import sys
import threading
from functools import cache
from importlib import import_module
from types import ModuleType

import joblib

from .._core.cores import count_cores, thread_limit

# More threads than cores never help, and thousands of them would end the process.
MOST_THREADS_PER_CORE = 4


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean the cores that are really available, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, MOST_THREADS_PER_CORE * count_cores())
    available = 1 if _in_joblib_thread() else min(count_cores(), thread_limit())
    return max(1, available + 1 + (n_jobs or -1))


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    """Refuse work that cannot fit. Linux would grant it, and then end the process."""
    if n_bytes > total_memory():
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, and there are "
            f"{total_memory() / 1e9:,.1f} GB of memory. {cure}"
        )


@cache
def total_memory() -> int:
    if sys.platform == "win32":
        # A MEMORYSTATUSEX: it starts with its own size, and the physical memory is at byte 8.
        status = (ctypes.c_uint64 * 8)(64)
        if not ctypes.windll.kernel32.GlobalMemoryStatusEx(status):
            raise ctypes.WinError()
        return status[1]
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional module, or say which extra of this package installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {error.name}. Install it with the {extra!r} extra: "
            f'run pip install ".[{extra}]" in a clone of the repository.',
            name=error.name,
        ) from error


def _in_joblib_thread() -> bool:
    if threading.current_thread() is threading.main_thread():
        return False
    return bool(joblib.parallel.get_active_backend()[0].nesting_level)
