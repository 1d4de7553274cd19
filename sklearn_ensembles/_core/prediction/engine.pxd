from libc.stdint cimport int32_t, int64_t, uint8_t

from ..binning.columns cimport Columns


# One call's rows, trees and output. Exactly one of `scores` and `leaves` is not NULL.
cdef struct Job:
    void* engine
    void* columns
    Py_ssize_t n_rows
    Py_ssize_t block_rows
    Py_ssize_t first_tree
    Py_ssize_t end_tree
    double* scores  # (n_outputs, n_rows), added to
    int32_t* leaves  # (n_trees, n_rows), numbered within each tree
    char* scratch
    Py_ssize_t scratch_bytes  # per thread


cdef class Engine:
    cdef const int64_t[::1] tree_start
    cdef const int32_t[::1] tree_output
    cdef const double[:, ::1] leaf_value
    cdef const int32_t[::1] feature_column
    cdef const int64_t[::1] lookup_start
    cdef const double[::1] lookup_value
    cdef const uint8_t[:, ::1] category_sets

    cdef Py_ssize_t block_rows(self, Py_ssize_t n_rows, int n_threads) noexcept
    cdef Py_ssize_t scratch_bytes(self, Py_ssize_t block_rows) noexcept
    cdef void run_block(
        self, const Job* job, Py_ssize_t start, Py_ssize_t n, char* scratch
    ) noexcept nogil
    cdef void read_feature(
        self, Columns columns, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil
    cdef int run(self, Job* job, Columns columns, int n_threads) except -1


ctypedef fused leaf_t:
    uint8_t
    int32_t


cdef inline void deliver(
    Engine engine,
    const Job* job,
    Py_ssize_t tree,
    Py_ssize_t start,
    Py_ssize_t n,
    const leaf_t* leaves,
) noexcept nogil:
    """Write out the leaves that one tree found for a block of rows, or add their values."""
    cdef Py_ssize_t pair, i, width = engine.leaf_value.shape[1], n_rows = job.n_rows
    cdef const double* values
    cdef const double* leaf
    cdef double first, second
    cdef double* scores
    cdef int32_t* out
    if job.leaves != NULL:
        out = job.leaves + (tree - job.first_tree) * job.n_rows + start
        for i in range(n):
            out[i] = leaves[i]
        return
    values = &engine.leaf_value[engine.tree_start[tree] + tree, 0]
    scores = job.scores + engine.tree_output[tree] * job.n_rows + start
    # Two outputs at a time, which mostly share a cache line.
    for pair in range(width // 2):
        for i in range(n):
            leaf = values + leaves[i] * width + 2 * pair
            first, second = leaf[0], leaf[1]
            scores[i] += first
            scores[n_rows + i] += second
        scores += 2 * n_rows
    if width % 2:
        values += width - 1
        for i in range(n):
            scores[i] += values[leaves[i] * width]
