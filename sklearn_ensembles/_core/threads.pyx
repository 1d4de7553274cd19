"""The one pool of threads that kernels run on.

The caller offers its job to idle workers and starts on the tasks itself. At the end it takes back
the offers that nobody accepted, so it never waits for a worker that is asleep or has no core.

    IDLE --caller offers--> OFFERED --worker accepts--> RUNNING --caller sleeps-> AWAITED
      ^---caller takes back---'                            '---- worker is done: IDLE ---'
"""

import os

from cpython.pythread cimport WAIT_LOCK, PyThread_type_lock
from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from .platform cimport (
    nanoseconds_now,
    shared_exchange,
    shared_increment,
    shared_load,
    shared_replace,
    shared_store,
    spin_once,
    yield_core,
)

from .cores import unbound


# Python's portable threads and locks, which need no GIL.
cdef extern from "pythread.h" nogil:
    unsigned long NO_THREAD "PYTHREAD_INVALID_THREAD_ID"
    unsigned long start_thread "PyThread_start_new_thread"(void (*)(void*) noexcept nogil, void*)
    PyThread_type_lock new_lock "PyThread_allocate_lock"() noexcept
    int acquire "PyThread_acquire_lock"(PyThread_type_lock, int waits) noexcept
    void release "PyThread_release_lock"(PyThread_type_lock) noexcept


cdef enum:
    IDLE, OFFERED, RUNNING, AWAITED

cdef enum:
    MOST_WORKERS = 255
    SPINS_PER_YIELD = 64

    # All in nanoseconds. What it costs to wake the threads and move data to their caches:
    START_TIME = 20_000
    TIME_PER_THREAD = 1_000
    # Shorter work keeps the GIL, which takes longer to get back from another thread.
    GIL_TIME = 15_000
    # A thread spins this long before it sleeps, which spans the Python between two kernels.
    SPIN_TIME = 500_000
    # A worker that loses its core in mid-task is away for at least this long.
    STALL_TIME = 700_000
    # After that, jobs too short to make up for another stall run on one thread for a while.
    SHORT_JOB = 20_000_000
    SHORTEST_PAUSE = 5_000_000
    LONGEST_PAUSE = 500_000_000


cdef struct Job:
    Task task
    void* context
    int64_t n_tasks
    bint is_dealt  # if so, thread k runs task k, whose data it has cached from the last job
    int64_t n_taken


cdef struct Worker:
    int64_t state
    int64_t is_hired  # reserved by a caller, and only that caller may set the job
    int64_t is_asleep
    Job* job
    int thread
    # Both are held, except to end a wait.
    PyThread_type_lock wake
    PyThread_type_lock done
    char[128] padding  # so that two workers share no cache line


cdef Worker[MOST_WORKERS] workers
cdef int64_t n_workers = 0, most_workers = MOST_WORKERS
cdef int64_t paused_until = 0, pause = 0
cdef bint is_recording = False
cdef int64_t off_critical_path = 0  # nanoseconds


def count_workers():
    """The number of worker threads that have been started. They never end."""
    return n_workers


def record_tasks(bint is_on):
    """While on, the caller runs and times all tasks. Returns the seconds off the critical path."""
    global is_recording
    is_recording = is_on
    return off_critical_path / 1e9


def _forget_workers():
    """A forked child inherits the Worker structs, but not their threads."""
    global n_workers
    n_workers = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


cdef int threads_for(double nanoseconds, int n_threads) noexcept nogil:
    """How many threads pay off for work that takes one thread about this long."""
    if n_threads == 1 or nanoseconds < START_TIME + 2 * TIME_PER_THREAD:
        return 1
    if nanoseconds < SHORT_JOB and nanoseconds_now() < shared_load(&paused_until):
        return 1
    # This n minimises nanoseconds / n + n * TIME_PER_THREAD.
    return <int>min(<double>n_threads, sqrt(nanoseconds / TIME_PER_THREAD))


cdef void run_tasks(Task task, void* context, Py_ssize_t n_tasks, int n_threads) noexcept nogil:
    """Call `task` once per index, ascending within a thread.

    A task's `thread` is below `n_threads`, to pick scratch space. The caller is thread 0.
    """
    cdef Job job = Job(task, context, n_tasks, n_tasks <= n_threads, 0)
    cdef Worker* team[MOST_WORKERS]
    cdef Py_ssize_t i, n_hired
    if n_threads == 1 or n_tasks <= 1:
        for i in range(n_tasks):
            task(context, i, 0)
        return
    if is_recording:
        time_tasks(&job)
        return

    cdef int64_t start = nanoseconds_now()
    n_hired = hire(team, min(n_tasks, n_threads) - 1, &job)
    take_tasks(&job, 0)
    for i in range(n_hired):
        if shared_replace(&team[i].state, OFFERED, IDLE) and job.is_dealt:
            task(context, 1 + i, 0)
    for i in range(1 + n_hired, n_tasks if job.is_dealt else 0):
        task(context, i, 0)

    cdef int64_t finished = nanoseconds_now()
    for i in range(n_hired):
        dismiss(team[i])
    if nanoseconds_now() - finished > STALL_TIME + 2 * (finished - start):
        note_stall()


cdef void run_work(
    Task task, void* context, Py_ssize_t n_tasks, double nanoseconds, int n_threads
) noexcept:
    """`run_tasks` for a caller with the GIL, on as many threads as pay off."""
    if nanoseconds < GIL_TIME:
        run_tasks(task, context, n_tasks, 1)
        return
    with nogil:
        run_tasks(task, context, n_tasks, threads_for(nanoseconds, n_threads))


cdef void take_tasks(Job* job, int thread) noexcept nogil:
    if job.is_dealt:
        job.task(job.context, thread, thread)
        return
    cdef int64_t index = shared_increment(&job.n_taken)
    while index < job.n_tasks:
        job.task(job.context, index, thread)
        index = shared_increment(&job.n_taken)


cdef void time_tasks(const Job* job) noexcept nogil:
    global off_critical_path
    cdef int64_t index, start, time, longest = 0
    for index in range(job.n_tasks):
        start = nanoseconds_now()
        job.task(job.context, index, 0)
        time = nanoseconds_now() - start
        off_critical_path += min(time, longest)
        longest = max(time, longest)


cdef Py_ssize_t hire(Worker** team, Py_ssize_t n_wanted, Job* job) noexcept nogil:
    """Offer the job to `n_wanted` workers. The pool grows if other callers have hired them all."""
    cdef Py_ssize_t i = 0, n_hired = 0
    cdef Worker* worker
    while n_hired < n_wanted and i < shared_load(&most_workers):
        if i == shared_load(&n_workers):
            start_workers(i + n_wanted - n_hired)
            continue
        worker = &workers[i]
        i += 1
        if shared_replace(&worker.is_hired, False, True):
            team[n_hired] = worker
            n_hired += 1
            worker.job, worker.thread = job, n_hired
            shared_store(&worker.state, OFFERED)
            if shared_load(&worker.is_asleep) and shared_exchange(&worker.is_asleep, False):
                release(worker.wake)
    return n_hired


cdef void dismiss(Worker* worker) noexcept nogil:
    if not spin_until(worker, IDLE) and shared_replace(&worker.state, RUNNING, AWAITED):
        acquire(worker.done, WAIT_LOCK)
    shared_store(&worker.is_hired, False)


cdef void note_stall() noexcept nogil:
    """Run short jobs on one thread for a while. The pause doubles if the stalls keep coming."""
    cdef int64_t now = nanoseconds_now(), last = shared_load(&pause)
    cdef bint is_again = now < shared_load(&paused_until) + max(last, 4 * SHORTEST_PAUSE)
    shared_store(&pause, min(2 * last, <int64_t>LONGEST_PAUSE) if is_again else SHORTEST_PAUSE)
    shared_store(&paused_until, now + shared_load(&pause))


cdef void serve(void* own) noexcept nogil:
    cdef Worker* worker = <Worker*>own
    while True:
        if not spin_until(worker, OFFERED):
            shared_store(&worker.is_asleep, True)
            # Whoever clears the flag decides: a caller who does so releases the lock.
            if shared_load(&worker.state) != OFFERED or not shared_exchange(&worker.is_asleep, 0):
                acquire(worker.wake, WAIT_LOCK)
        if shared_replace(&worker.state, OFFERED, RUNNING):
            take_tasks(worker.job, worker.thread)
            if shared_exchange(&worker.state, IDLE) == AWAITED:
                release(worker.done)


cdef bint spin_until(Worker* worker, int64_t state) noexcept nogil:
    """Wait up to SPIN_TIME for the worker to reach `state`, and return whether it did.

    The loop yields, since on a busy machine it is better to lose the core here than in mid-task.
    """
    cdef int64_t _, end = 0
    while end == 0 or nanoseconds_now() < end:
        for _ in range(SPINS_PER_YIELD):
            if shared_load(&worker.state) == state:
                return True
            spin_once()
        end = end or nanoseconds_now() + SPIN_TIME
        yield_core()
    return False


cdef void start_workers(Py_ssize_t n_wanted) noexcept with gil:
    """Start threads until there are `n_wanted`, or the system has no room for another."""
    global most_workers
    cdef Worker* worker
    with unbound():
        while n_workers < min(n_wanted, most_workers):  # the GIL keeps other callers out
            worker = <Worker*>memset(&workers[n_workers], 0, sizeof(Worker))
            worker.wake, worker.done = held_lock(), held_lock()
            if worker.wake and worker.done and start_thread(serve, worker) != NO_THREAD:
                shared_increment(&n_workers)
            else:
                most_workers = n_workers


cdef PyThread_type_lock held_lock() noexcept:
    cdef PyThread_type_lock lock = new_lock()
    if lock:
        acquire(lock, WAIT_LOCK)
    return lock
