"""How many threads `n_jobs` stands for."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

from .._core.threads import openmp_limit

Item = TypeVar("Item")
Result = TypeVar("Result")

# More threads than cores never help, and thousands of them would end the process.
MOST_THREADS_PER_CORE = 4


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean the cores that are really available, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, MOST_THREADS_PER_CORE * _usable_cores())
    # joblib tells a worker process its share through OMP_NUM_THREADS.
    available = 1 if _in_joblib_thread() else min(_usable_cores(), openmp_limit())
    return max(1, available + 1 + (n_jobs or -1))


def map_on_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """For short tasks that release the GIL, where joblib's polling would cost too much."""
    if n_threads == 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(n_threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for running tasks


@cache
def _usable_cores() -> int:
    """Within the affinity mask and the container's quota."""
    return joblib.cpu_count()


def _in_joblib_thread() -> bool:
    if threading.current_thread() is threading.main_thread():
        return False
    return bool(joblib.parallel.get_active_backend()[0].nesting_level)
