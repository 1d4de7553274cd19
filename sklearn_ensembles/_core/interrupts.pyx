"""Lets Ctrl-C reach kernels that run without the GIL.

Kernels look for signals at fixed intervals of time and not after a fixed amount of data, since the
cost per cell varies a thousandfold with the settings.
"""

from .platform cimport nanoseconds_now
from .threads cimport Task, run_tasks, run_work


cdef extern from "Python.h":
    # Declared without `except`, so that a task can leave the error set for its caller to raise.
    int run_signal_handlers "PyErr_CheckSignals"() noexcept


# Looking takes the GIL, which a busy Python thread gives up only after 5 ms.
cdef double NANOSECONDS_BETWEEN_LOOKS = 1e8


cdef struct Watched:
    Task task
    void* context
    double last_look
    bint is_interrupted  # set by thread 0; the others may see it a task late


cdef bint is_time_to_look(double* last_look) noexcept nogil:
    """`last_look` starts at 0, and the first call only sets it."""
    cdef double now = nanoseconds_now()
    cdef bint is_time = last_look[0] != 0 and now - last_look[0] > NANOSECONDS_BETWEEN_LOOKS
    if is_time or last_look[0] == 0:
        last_look[0] = now
    return is_time


cdef int look_for_signals(double* last_look) except -1 nogil:
    """Raise what a signal handler raises, such as KeyboardInterrupt."""
    if is_time_to_look(last_look):
        with gil:
            return run_signal_handlers()
    return 0


cdef int run_long_tasks(
    Task task, void* context, Py_ssize_t n_tasks, int n_threads
) except -1 nogil:
    """Like `run_tasks`, but if a signal handler raises, it skips the tasks left and raises too."""
    cdef Watched watched = Watched(task, context, nanoseconds_now(), False)
    run_tasks(watched_task, &watched, n_tasks, n_threads)
    return -1 if watched.is_interrupted else 0


cdef int run_long_work(
    Task task, void* context, Py_ssize_t n_tasks, double nanoseconds, int n_threads
) except -1:
    """Like `run_work`, but a signal can interrupt it as in `run_long_tasks`."""
    cdef Watched watched = Watched(task, context, nanoseconds_now(), False)
    run_work(watched_task, &watched, n_tasks, nanoseconds, n_threads)
    return -1 if watched.is_interrupted else 0


cdef void watched_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Watched* watched = <Watched*>context
    if watched.is_interrupted:
        return
    watched.task(watched.context, index, thread)
    # Thread 0 is the one that called, and the only one on which Python may run its handlers.
    if thread == 0 and is_time_to_look(&watched.last_look):
        with gil:
            watched.is_interrupted = run_signal_handlers() < 0
