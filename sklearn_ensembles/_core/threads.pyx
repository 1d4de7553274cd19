"""The one place where kernels start threads."""

import os

from cython.parallel cimport prange, threadid


cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    /* Forests still start threads, and joblib tells a worker its share through this variable. */
    static int omp_get_max_threads(void) {
        const char* text = getenv("OMP_NUM_THREADS");
        int limit = text ? atoi(text) : 0;
        return limit > 0 ? limit : 1 << 16;
    }
    #endif
    #define take_next(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
    """
    Py_ssize_t take_next(Py_ssize_t*) noexcept nogil
    int omp_get_max_threads() noexcept nogil


# What it costs to wake the threads and move data to their caches.
cdef double START_NANOSECONDS = 20_000
cdef double NANOSECONDS_PER_THREAD = 1_000

# A forked child inherits OpenMP's record of its threads but not the threads, and would hang.
cdef bint is_forked_child = False


def _note_fork():
    global is_forked_child
    is_forked_child = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def openmp_limit():
    """The threads that OMP_NUM_THREADS and threadpoolctl allow."""
    return omp_get_max_threads()


cdef int threads_for(double nanoseconds, int n_threads) noexcept nogil:
    """How many threads pay off for work that takes one thread about this long.

    It is one or all, because GCC's OpenMP ends and restarts threads when a team changes size.
    """
    return n_threads if nanoseconds > START_NANOSECONDS + NANOSECONDS_PER_THREAD * n_threads else 1


cdef void run_tasks(Task task, void* context, Py_ssize_t n_tasks, int n_threads) noexcept nogil:
    """Call `task` once per index, ascending within a thread.

    Its `thread` is below `n_threads`, to pick scratch space.
    """
    cdef Py_ssize_t _, index, n_taken = 0
    if n_threads == 1 or n_tasks <= 1 or is_forked_child:
        for index in range(n_tasks):
            task(context, index, 0)
    elif n_tasks <= n_threads:
        # The same index always meets the same thread, whose cache still holds its data.
        for index in prange(n_tasks, num_threads=n_threads, schedule="static"):
            task(context, index, threadid())
    else:
        for _ in prange(n_threads, num_threads=n_threads, schedule="static"):
            take_tasks(task, context, n_tasks, &n_taken, threadid())


cdef void take_tasks(
    Task task, void* context, Py_ssize_t n_tasks, Py_ssize_t* n_taken, int thread
) noexcept nogil:
    """OpenMP's own dynamic schedule may hand them out in any order."""
    cdef Py_ssize_t index = take_next(n_taken)
    while index < n_tasks:
        task(context, index, thread)
        index = take_next(n_taken)
