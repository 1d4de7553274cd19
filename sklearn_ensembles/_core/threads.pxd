ctypedef void (*Task)(void* context, Py_ssize_t index, int thread) noexcept nogil

cdef int threads_for(double nanoseconds, int n_threads) noexcept nogil
cdef void run_tasks(Task task, void* context, Py_ssize_t n_tasks, int n_threads) noexcept nogil
cdef void run_work(
    Task task, void* context, Py_ssize_t n_tasks, double nanoseconds, int n_threads
) noexcept
