"""The cores that this process may use, and the limits that users set for OpenMP.

Our threads are not OpenMP's, but they obey the runtime that scikit-learn has loaded. It has read
OMP_NUM_THREADS, and threadpoolctl changes its limit.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController


def thread_limit() -> int:
    """What OMP_NUM_THREADS and threadpoolctl allow. joblib limits its workers that way."""
    if (runtime := _openmp()) is not None:
        return runtime.omp_get_max_threads()
    text = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(text)) if text.isdecimal() else count_cores()


@cache
def count_cores() -> int:
    """The number of cores within the affinity mask and the container's quota."""
    with unbound():
        return joblib.cpu_count()


@contextmanager
def unbound() -> Iterator[None]:
    """Lift OMP_PROC_BIND's pinning while threads start, or they would all inherit one core."""
    if not (cores := _cores_of_places()):
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@cache
def _cores_of_places() -> frozenset[int]:
    """The cores in OpenMP's list of places, which is empty unless it binds threads."""
    runtime, cores = _openmp(), set[int]()
    if hasattr(os, "sched_setaffinity") and runtime and hasattr(runtime, "omp_get_num_places"):
        for place in range(runtime.omp_get_num_places()):
            ids = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, ids)
            cores.update(ids)
    return frozenset(cores)


@cache
def _openmp() -> ctypes.CDLL | None:
    loaded = ThreadpoolController().select(user_api="openmp").lib_controllers
    return loaded[0].dynlib if loaded else None
