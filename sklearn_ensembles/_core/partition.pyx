"""Keeps track of which rows are in which leaf."""

import numpy as np

from libc.stdint cimport uint16_t
from libc.string cimport memcpy

from .columns cimport first_at_least
from .common cimport CATEGORY_SET_BYTES, divide_up
from .threads cimport run_tasks, threads_for

cdef enum:
    CHUNK_ROWS = 8192
    # Leaf values are added one window of row numbers at a time, which stays in one core's cache.
    WINDOW_ROWS = 32768

RULE = np.dtype([
    ("leaf", np.int32),
    ("feature", np.int32),
    ("last_left_bin", np.int32),
    ("missing_left", np.int32),
    ("right_categories", np.uint8, CATEGORY_SET_BYTES),
])


cdef struct Addition:
    void* partition
    const double* leaf_values
    double* scores


cdef class Partition:
    def __init__(self, BinnedMatrix matrix, Py_ssize_t max_leaves, int n_threads):
        self.matrix, self.max_leaves, self.n_threads = matrix, max_leaves, n_threads
        self.rows = np.empty(matrix.n_rows + 1, np.uint32)
        self.leaf_start = np.empty(max_leaves, np.int64)
        self.leaf_size = np.empty(max_leaves, np.int64)
        self.arena = Arena()
        self.scratch = <row_t*>self.arena.allocate(matrix.n_rows, sizeof(row_t))
        self.chunks = <Chunk*>self.arena.allocate(
            matrix.n_rows // CHUNK_ROWS + max_leaves, sizeof(Chunk)
        )

    def reset(self, const row_t[::1] rows):
        """Start a tree, with these ascending rows in its only leaf."""
        memcpy(&self.rows[0], &rows[0], rows.shape[0] * sizeof(row_t))
        self.n_leaves, self.leaf_start[0], self.leaf_size[0] = 1, 0, rows.shape[0]

    def follow(self, const row_t[::1] rows, const Rule[::1] rules):
        """Send these rows down a finished tree."""
        cdef Py_ssize_t i
        if rules.shape[0] >= self.max_leaves:
            raise ValueError(f"The tree has more than {self.max_leaves} leaves.")
        self.reset(rows)
        with nogil:
            for i in range(rules.shape[0]):
                self.apply(&rules[i], 1)

    def label_rows(self):
        """The leaf of each row of the matrix, or -1 for a row that takes no part."""
        cdef int64_t[::1] labels = np.full(self.matrix.n_rows, -1, np.int64)
        cdef Py_ssize_t leaf, i
        with nogil:
            for leaf in range(self.n_leaves):
                for i in range(self.leaf_start[leaf], self.leaf_start[leaf] + self.leaf_size[leaf]):
                    labels[self.rows[i]] = leaf
        return labels.base

    def sum_by_leaf(self, const double[:] values):
        """The total of one value per row over each leaf."""
        cdef double[::1] totals = np.empty(self.n_leaves)
        cdef Py_ssize_t leaf, i
        cdef double total
        with nogil:
            for leaf in range(self.n_leaves):
                total = 0
                for i in range(self.leaf_start[leaf], self.leaf_start[leaf] + self.leaf_size[leaf]):
                    total += values[self.rows[i]]
                totals[leaf] = total
        return totals.base

    def add_leaf_values(self, const double[::1] leaf_values, double[::1] scores):
        """Add to each row's score the value of its leaf."""
        cdef Addition addition = Addition(<void*>self, &leaf_values[0], &scores[0])
        with nogil:
            run_tasks(
                add_task,
                &addition,
                divide_up(self.matrix.n_rows, WINDOW_ROWS),
                threads_for(self.matrix.n_rows, self.n_threads),
            )

    cdef void apply(self, const Rule* rules, Py_ssize_t n_rules) noexcept nogil:
        """Split several leaves, keeping the order of the rows on either side.

        rows     | chunk 0       | chunk 1       |
        scratch  | left 0 right 0| left 1 right 1|    each chunk sorted by one thread
        rows     | left 0 left 1 |right 0 right 1|    and copied to its place
        """
        cdef Py_ssize_t i, start, end, left, right, n_chunks = 0, n_rows = 0
        cdef Chunk* chunk
        cdef Chunk* first
        for i in range(n_rules):
            start = self.leaf_start[rules[i].leaf]
            end = start + self.leaf_size[rules[i].leaf]
            n_rows += end - start
            while start < end:
                chunk = &self.chunks[n_chunks]
                chunk.rule, chunk.start = &rules[i], start
                chunk.n_rows = min(<Py_ssize_t>CHUNK_ROWS, end - start)
                n_chunks += 1
                start += CHUNK_ROWS
        cdef int n_threads = threads_for(n_rows, self.n_threads)
        run_tasks(sort_task, <void*>self, n_chunks, n_threads)

        chunk = self.chunks
        for i in range(n_rules):
            start = left = self.leaf_start[rules[i].leaf]
            first = chunk
            while chunk < self.chunks + n_chunks and chunk.rule == &rules[i]:
                chunk.left_target = left
                left += chunk.n_left
                chunk += 1
            right = left
            while first < chunk:
                first.right_target = right
                right += first.n_rows - first.n_left
                first += 1
            self.leaf_size[rules[i].leaf] = left - start
            self.leaf_start[self.n_leaves], self.leaf_size[self.n_leaves] = left, right - left
            self.n_leaves += 1
        run_tasks(place_task, <void*>self, n_chunks, n_threads)

    cdef void sort_chunk(self, Chunk* chunk) noexcept nogil:
        """Write the left rows to scratch from the front, and the right ones from the back."""
        cdef uint16_t[CHUNK_ROWS] goes_right
        cdef const row_t* rows = &self.rows[chunk.start]
        cdef row_t* left = self.scratch + chunk.start
        cdef row_t* right = left + chunk.n_rows - 1
        cdef Py_ssize_t i, n_right = 0
        cdef row_t row
        self.matrix.mark_right(chunk.rule, rows, chunk.n_rows, goes_right)
        for i in range(chunk.n_rows):
            # Writing to both sides and advancing one avoids a branch that cannot be predicted.
            row = rows[i]
            left[i - n_right] = right[-n_right] = row
            n_right += goes_right[i]
        chunk.n_left = chunk.n_rows - n_right

    cdef void place_chunk(self, const Chunk* chunk) noexcept nogil:
        cdef const row_t* last = self.scratch + chunk.start + chunk.n_rows - 1
        cdef row_t* right = &self.rows[chunk.right_target]
        cdef Py_ssize_t i
        memcpy(
            &self.rows[chunk.left_target], self.scratch + chunk.start, chunk.n_left * sizeof(row_t)
        )
        for i in range(chunk.n_rows - chunk.n_left):
            right[i] = last[-i]


cdef void sort_task(void* partition, Py_ssize_t index, int thread) noexcept nogil:
    (<Partition>partition).sort_chunk(&(<Partition>partition).chunks[index])


cdef void place_task(void* partition, Py_ssize_t index, int thread) noexcept nogil:
    (<Partition>partition).place_chunk(&(<Partition>partition).chunks[index])


cdef void add_task(void* context, Py_ssize_t window, int thread) noexcept nogil:
    cdef Addition* addition = <Addition*>context
    cdef Py_ssize_t leaf, i, n_rows
    cdef const row_t* rows
    cdef double value
    for leaf in range((<Partition>addition.partition).n_leaves):
        rows = &(<Partition>addition.partition).rows[
            (<Partition>addition.partition).leaf_start[leaf]
        ]
        n_rows = (<Partition>addition.partition).leaf_size[leaf]
        value = addition.leaf_values[leaf]
        i = first_at_least(rows, n_rows, window * WINDOW_ROWS)
        while i < n_rows and rows[i] < (window + 1) * WINDOW_ROWS:
            addition.scores[rows[i]] += value
            i += 1
