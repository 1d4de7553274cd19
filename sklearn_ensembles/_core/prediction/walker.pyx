"""The general prediction engine: it walks rows from the root to a leaf, in trees of any size.

Rows and thresholds are held in single precision, so that twice as many fit in cache. Rounding
keeps their order unless it makes them equal, and then the exact values decide.
"""

import numpy as np

from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..binning.columns cimport Columns
from ..binning.thresholds cimport category_bin
from ..common cimport divide_up, has_category
from ..memory cimport Arena
from ..vector.simd cimport WALKS, WalkNode, Walks, append_walk, descend
from .engine cimport Engine, Job, deliver


cdef enum:
    BLOCK_VALUES = 1048576


# Rows that are being predicted.
cdef struct Block:
    const Job* job
    Py_ssize_t start
    float* values  # (n_rows, n_used)


cdef class Walker(Engine):
    cdef const int64_t[::1] used  # the features that have a split
    cdef const double[::1] exact_threshold  # per split
    cdef int32_t[::1] extra  # per split: its category set, or else whether missing goes right
    cdef Arena arena
    cdef WalkNode* nodes  # one per split

    def __init__(self, trees, features):
        super().__init__(trees, features)
        is_used = np.bincount(trees.split_feature, minlength=len(features.column)) > 0
        self.used = np.flatnonzero(is_used)
        self.exact_threshold = trees.split_threshold
        self.extra = np.empty(len(trees.split_leaf), np.int32)
        self.arena = Arena()
        self.nodes = <WalkNode*>self.arena.allocate(len(trees.split_leaf), sizeof(WalkNode))
        self.set_tests(trees, features.is_categorical.view(np.uint8), np.cumsum(is_used) - 1)
        self.link_children(trees.split_leaf)

    cdef set_tests(self, trees, const uint8_t[::1] is_categorical, const int64_t[::1] position):
        cdef const int32_t[::1] feature = trees.split_feature
        cdef const uint8_t[::1] missing_left = trees.split_missing_left.view(np.uint8)
        cdef Py_ssize_t split, n_sets = 0
        cdef WalkNode* node
        for split in range(feature.shape[0]):
            node = &self.nodes[split]
            node.feature = position[feature[split]]
            if is_categorical[feature[split]]:
                node.threshold, self.extra[split] = NAN, n_sets
                n_sets += 1
            else:
                node.threshold = <float>self.exact_threshold[split]
                self.extra[split] = not missing_left[split]

    cdef link_children(self, const int32_t[::1] split_leaf):
        """Going backwards, top[leaf] is the subtree that the leaf later grows into."""
        cdef int32_t[::1] top = np.empty(np.diff(self.tree_start).max(initial=0) + 1, np.int32)
        cdef Py_ssize_t tree, first, n_splits, k
        for tree in range(self.tree_output.shape[0]):
            first = self.tree_start[tree]
            n_splits = self.tree_start[tree + 1] - first
            for k in range(n_splits + 1):
                top[k] = ~k
            for k in reversed(range(n_splits)):
                self.nodes[first + k].children[0] = top[split_leaf[first + k]]
                self.nodes[first + k].children[1] = top[k + 1]
                top[split_leaf[first + k]] = first + k

    cdef Py_ssize_t block_rows(self, Py_ssize_t n_rows, int n_threads) noexcept:
        cdef Py_ssize_t most = max(BLOCK_VALUES // (self.used.shape[0] + 1), 32)
        return divide_up(n_rows, n_threads * divide_up(n_rows, n_threads * most))

    cdef Py_ssize_t scratch_bytes(self, Py_ssize_t block_rows) noexcept:
        return block_rows * self.used.shape[0] * sizeof(float)

    cdef void run_block(
        self, const Job* job, Py_ssize_t start, Py_ssize_t n, char* scratch
    ) noexcept nogil:
        """Tree by tree, so that each stays in cache for the whole block."""
        cdef Block block = Block(job, start, <float*>scratch)
        cdef Py_ssize_t part, row, end, first = job.first_tree, n_trees = max(1, WALKS // n)
        self.read_rows(&block, n)
        while first < job.end_tree:
            end = min(first + n_trees, job.end_tree)
            for part in range(divide_up(n, WALKS)):
                row = part * WALKS
                self.walk(&block, first, end, row, min(<Py_ssize_t>WALKS, n - row))
            first = end

    cdef void read_rows(self, const Block* block, Py_ssize_t n) noexcept nogil:
        """Row by row, so that a walk reads few cache lines."""
        cdef double[WALKS] column
        cdef Py_ssize_t part, row, size, feature, i, width = self.used.shape[0]
        for part in range(divide_up(n, WALKS)):
            row, size = part * WALKS, min(<Py_ssize_t>WALKS, n - part * WALKS)
            for feature in range(width):
                self.read_feature(
                    <Columns>block.job.columns, self.used[feature], block.start + row, size, column
                )
                for i in range(size):
                    block.values[(row + i) * width + feature] = <float>column[i]

    cdef void walk(
        self,
        const Block* block,
        Py_ssize_t first_tree,
        Py_ssize_t end_tree,
        Py_ssize_t first_row,
        Py_ssize_t n,
    ) noexcept nogil:
        """Up to WALKS pairs of a row and a tree, side by side."""
        cdef Walks active, stopped
        cdef int32_t[WALKS] leaves
        cdef Py_ssize_t tree, i, slot = 0
        cdef int32_t node
        cdef bint has_splits
        active.n = 0
        for tree in range(first_tree, end_tree):
            node = self.tree_start[tree]
            has_splits = node < self.tree_start[tree + 1]
            for i in range(n):
                leaves[slot] = 0
                append_walk(&active, node, (first_row + i) * self.used.shape[0], slot, has_splits)
                slot += 1
        while active.n > 0:
            descend(self.nodes, block.values, &active, &stopped)
            for i in range(stopped.n):
                node = stopped.node[i]
                if node >= 0:
                    node = self.nodes[node].children[self.goes_right(block, node, stopped.row[i])]
                    append_walk(&active, node, stopped.row[i], stopped.slot[i], node >= 0)
                leaves[stopped.slot[i]] = ~node
        for tree in range(first_tree, end_tree):
            i = (tree - first_tree) * n
            deliver(self, block.job, tree, block.start + first_row, n, &leaves[i])

    cdef inline bint goes_right(
        self, const Block* block, Py_ssize_t split, Py_ssize_t row_start
    ) noexcept nogil:
        """For what `descend` leaves undecided."""
        cdef const WalkNode* node = &self.nodes[split]
        cdef double value = block.values[row_start + node.feature]
        if isnan(node.threshold):
            return has_category(&self.category_sets[self.extra[split], 0], category_bin(value))
        if isnan(value):
            return self.extra[split]
        cdef Py_ssize_t row = block.start + row_start // self.used.shape[0]
        self.read_feature(<Columns>block.job.columns, self.used[node.feature], row, 1, &value)
        return value > self.exact_threshold[split]
