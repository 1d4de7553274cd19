"""What the prediction engines share: blocks of rows on threads, and the model's features."""

import numpy as np

from ..common cimport divide_up
from ..interrupts cimport look_for_signals, run_long_tasks
from ..memory cimport Arena
from ..threads cimport threads_for

# A block of rows cannot be interrupted, so it reaches only this many leaves in one pass.
cdef Py_ssize_t LEAVES_PER_PASS = 2 ** 22


cdef class Engine:
    """Runs a model whose arrays have been checked; it trusts every index in them.

    A row's scores are summed tree by tree in order, so all engines give the same bits.
    """

    def __init__(self, trees, features):
        self.tree_start, self.tree_output = trees.tree_start, trees.tree_output
        self.leaf_value, self.category_sets = trees.leaf_value, trees.category_sets
        self.feature_column = features.column
        self.lookup_start, self.lookup_value = features.lookup_start, features.lookup_value

    def add_scores(self, Columns columns, double[:, ::1] scores, int n_threads):
        """Add every tree's leaf values to `scores`, of shape (n_outputs, n_rows)."""
        cdef Job job
        job.first_tree, job.end_tree = 0, self.tree_output.shape[0]
        job.scores, job.leaves = &scores[0, 0], NULL
        self.run(&job, columns, n_threads)

    def find_leaves(
        self, Columns columns, Py_ssize_t first_tree, Py_ssize_t end_tree, int n_threads
    ):
        """The leaf of each row in a range of trees, with shape (n_trees, n_rows)."""
        cdef int32_t[:, ::1] leaves = np.empty((end_tree - first_tree, columns.n_rows), np.int32)
        cdef Job job
        job.first_tree, job.end_tree = first_tree, end_tree
        job.scores, job.leaves = NULL, &leaves[0, 0]
        self.run(&job, columns, n_threads)
        return leaves.base

    cdef int run(self, Job* job, Columns columns, int n_threads) except -1:
        cdef Arena arena = Arena()  # one per call, so that many threads can share an engine
        cdef double n_visits = <double>columns.n_rows * (job.end_tree - job.first_tree)
        n_threads = threads_for(2 * n_visits, n_threads)
        job.engine, job.columns, job.n_rows = <void*>self, <void*>columns, columns.n_rows
        job.block_rows = self.block_rows(job.n_rows, n_threads)
        job.scratch_bytes = 64 * divide_up(self.scratch_bytes(job.block_rows), 64)
        job.scratch = <char*>arena.allocate(n_threads, job.scratch_bytes)

        cdef double last_look = 0
        cdef Py_ssize_t end_tree = job.end_tree
        cdef Py_ssize_t per_tree = job.block_rows * divide_up(self.leaf_value.shape[1], 16)
        with nogil:
            while job.first_tree < end_tree:
                job.end_tree = min(job.first_tree + divide_up(LEAVES_PER_PASS, per_tree), end_tree)
                run_long_tasks(block_task, job, divide_up(job.n_rows, job.block_rows), n_threads)
                if job.leaves != NULL:
                    job.leaves += (job.end_tree - job.first_tree) * job.n_rows
                job.first_tree = job.end_tree
                look_for_signals(&last_look)
        return 0

    cdef Py_ssize_t block_rows(self, Py_ssize_t n_rows, int n_threads) noexcept:
        """How many rows to take at a time."""

    cdef Py_ssize_t scratch_bytes(self, Py_ssize_t block_rows) noexcept:
        """The memory that run_block needs."""

    cdef void run_block(
        self, const Job* job, Py_ssize_t start, Py_ssize_t n, char* scratch
    ) noexcept nogil:
        """Find the leaves of `n` rows in each of the job's trees, and deliver them."""

    cdef void read_feature(
        self, Columns columns, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i, first = self.lookup_start[feature]
        cdef Py_ssize_t size = self.lookup_start[feature + 1] - first
        columns.read(self.feature_column[feature], start, n, out)
        if size > 0:
            for i in range(n):
                out[i] = self.lookup_value[first + (<int64_t>out[i] if 0 <= out[i] < size else 0)]


cdef void block_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t start = block * job.block_rows
    cdef char* scratch = job.scratch + thread * job.scratch_bytes
    (<Engine>job.engine).run_block(job, start, min(job.block_rows, job.n_rows - start), scratch)
