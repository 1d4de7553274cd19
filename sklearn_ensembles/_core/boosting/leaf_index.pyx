"""Finds every row's leaf in a finished tree, so that later passes can read the rows in order."""

import numpy as np

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..binning.binned cimport DenseMatrix
from ..common cimport divide_up, row_t
from ..threads cimport run_work
from ..vector.simd cimport CACHE_LINE_BYTES, REPLAY_ROWS, replay
from .partition cimport Span


cdef extern from "compiler.h":
    void prefetch(const void*) noexcept nogil


cdef enum:
    TASK_ROWS = 4096


cdef struct Addition:
    const uint32_t* leaf_of_row
    const double* leaf_values
    Py_ssize_t width
    double* scores
    Py_ssize_t n_rows


cdef class LeafIndex:
    """Replays a tree's splits if it can. Otherwise it uses `partition`, and overwrites it."""

    def __init__(self, Partition partition):
        self.partition, self.matrix = partition, partition.matrix
        self.n_threads = partition.n_threads
        self.leaf_of_row = np.empty(self.matrix.n_rows, np.uint32)

    def follow(self, rules):
        """Send all rows down a tree of RULE."""
        cdef Py_ssize_t i, n_rows = self.matrix.n_rows, n_rules = len(rules)
        cdef const uint8_t[::1] raw = rules.view(np.uint8)  # a view of structs is slow to check
        self.n_leaves, self.n_planes = n_rules + 1, 0
        if (
            self.matrix.is_sparse
            or (<DenseMatrix>self.matrix).is_wide
            or n_rules > MOST_REPLAYED_RULES
        ):
            self.partition.reset(np.arange(n_rows, dtype=np.uint32))
            self.partition.divide(rules)
            run_work(label_task, <void*>self, self.n_leaves, n_rows, self.n_threads)
            return
        for i in range(n_rules):
            self.add_step(i, <const Rule*>&raw[i * sizeof(Rule)])
        cdef double time = n_rows * (0.5 + n_rules / 30.0)
        run_work(replay_task, <void*>self, divide_up(n_rows, TASK_ROWS), time, self.n_threads)

    def of_rows(self, const row_t[::1] rows):
        """The leaf of each of these rows, and -1 for all others."""
        cdef int64_t[::1] leaves = np.full(self.matrix.n_rows, -1, np.int64)
        cdef Py_ssize_t i
        for i in range(rows.shape[0]):
            leaves[rows[i]] = self.leaf_of_row[rows[i]]
        return leaves.base

    def sum_by_leaf(self, const double[:] values, const row_t[::1] rows):
        """The total of one value per row over each leaf, from these rows."""
        cdef double[::1] totals = np.zeros(self.n_leaves)
        cdef Py_ssize_t i
        with nogil:
            for i in range(rows.shape[0]):
                totals[self.leaf_of_row[rows[i]]] += values[rows[i]]
        return totals.base

    def add_leaf_values(self, const double[:, ::1] values, double[:, ::1] scores):
        """Add `values`, of shape (n_leaves, width), to `scores`, of shape (width, n_rows)."""
        cdef Py_ssize_t width = scores.shape[0], n_rows = scores.shape[1]
        if n_rows == 0:
            return
        cdef Addition job = Addition(
            &self.leaf_of_row[0], &values[0, 0], width, &scores[0, 0], n_rows
        )
        run_work(add_task, &job, divide_up(n_rows, TASK_ROWS), width * n_rows / 2, self.n_threads)

    cdef void add_step(self, Py_ssize_t number, const Rule* rule) noexcept nogil:
        cdef ReplayStep* step = &self.steps[number]
        cdef Plane plane = Plane(
            (<DenseMatrix>self.matrix).by_feature + rule.feature * self.matrix.n_rows, 0
        )
        step.leaf, step.plane, step.category_set = rule.leaf, 0, -1
        if self.matrix.bins.is_categorical[rule.feature]:
            step.category_set = number
            memcpy(self.category_sets[number], rule.right_categories, CATEGORY_SET_BYTES)
        else:
            # Subtracting one more wraps the missing bin around to the top, so that it goes right.
            plane.shift = 128 + (not rule.missing_left)
            step.limit = <uint8_t>(rule.last_left_bin + 1 - plane.shift)
        while step.plane < self.n_planes and (
            self.planes[step.plane].bins != plane.bins
            or self.planes[step.plane].shift != plane.shift
        ):
            step.plane += 1
        self.planes[step.plane] = plane
        self.n_planes = max(self.n_planes, step.plane + 1)

    cdef void replay_block(self, Py_ssize_t start) noexcept nogil:
        cdef uint8_t[MOST_REPLAYED_RULES][REPLAY_ROWS] bins
        cdef uint8_t[REPLAY_ROWS] leaves
        cdef uint32_t* leaf_of_row = &self.leaf_of_row[start]
        cdef Py_ssize_t i, j, n = min(<Py_ssize_t>REPLAY_ROWS, self.matrix.n_rows - start)
        cdef Py_ssize_t ahead = start + 2 * REPLAY_ROWS
        cdef Plane plane
        for j in range(self.n_planes):
            plane = self.planes[j]
            for i in range(REPLAY_ROWS // CACHE_LINE_BYTES):  # too many streams for the processor
                prefetch(plane.bins + min(ahead + i * CACHE_LINE_BYTES, self.matrix.n_rows))
            for i in range(n):
                bins[j][i] = plane.bins[start + i] - plane.shift
        replay(self.steps, self.n_leaves - 1, bins[0], self.category_sets[0], leaves)
        for i in range(n):
            leaf_of_row[i] = leaves[i]


cdef void replay_task(void* index, Py_ssize_t task, int thread) noexcept nogil:
    cdef Py_ssize_t start = task * TASK_ROWS
    while start < min((task + 1) * TASK_ROWS, (<LeafIndex>index).matrix.n_rows):
        (<LeafIndex>index).replay_block(start)
        start += REPLAY_ROWS


cdef void label_task(void* index, Py_ssize_t leaf, int thread) noexcept nogil:
    cdef Span span = (<LeafIndex>index).partition.leaves[leaf]
    cdef Py_ssize_t i
    for i in range(span.n_rows):
        (<LeafIndex>index).leaf_of_row[span.rows[i]] = leaf


cdef void add_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Addition job = (<Addition*>context)[0]
    cdef Py_ssize_t output, row
    cdef double* scores
    if job.width == 1:  # spelt out, so that the compiler drops the multiplication
        for row in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, job.n_rows)):
            job.scores[row] += job.leaf_values[job.leaf_of_row[row]]
        return
    for output in range(job.width):
        scores = job.scores + output * job.n_rows
        for row in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, job.n_rows)):
            scores[row] += job.leaf_values[job.leaf_of_row[row] * job.width + output]
