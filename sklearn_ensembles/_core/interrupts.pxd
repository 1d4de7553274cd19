from .threads cimport Task


cdef bint is_time_to_look(double* last_look) noexcept nogil
cdef int look_for_signals(double* last_look) except -1 nogil
cdef int run_long_tasks(Task task, void* context, Py_ssize_t n_tasks, int n_threads) except -1 nogil
cdef int run_long_work(
    Task task, void* context, Py_ssize_t n_tasks, double nanoseconds, int n_threads
) except -1
