"""The general prediction engine: it walks rows from the root to a leaf, in trees of any size."""

import numpy as np

from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

from .columns cimport Columns
from .common cimport divide_up, has_category
from .engine cimport Engine, Job, deliver
from .memory cimport Arena
from .thresholds cimport category_bin


cdef extern from "math.h":
    bint isunordered(double, double) noexcept nogil


cdef enum:
    # Walks in flight, so that they hide each other's cache misses.
    WALKS = 128
    BLOCK_VALUES = 262144


cdef struct Node:
    double threshold  # NaN for a category set
    int32_t feature  # among the used ones
    int32_t extra  # which category set, or else whether missing values go right
    int32_t children[2]  # a node, or ~leaf


cdef struct Walk:
    int32_t node  # or ~leaf
    int32_t slot  # where its leaf goes
    const double* row


cdef class Walker(Engine):
    cdef const int64_t[::1] used  # the features that have a split
    cdef Arena arena
    cdef Node* nodes  # one per split

    def __init__(self, trees, features):
        super().__init__(trees, features)
        is_used = np.bincount(trees.split_feature, minlength=len(features.column)) > 0
        self.used = np.flatnonzero(is_used)
        self.arena = Arena()
        self.nodes = <Node*>self.arena.allocate(len(trees.split_leaf), sizeof(Node))
        self.set_tests(trees, features.is_categorical.view(np.uint8), np.cumsum(is_used) - 1)
        self.link_children(trees.split_leaf)

    cdef set_tests(self, trees, const uint8_t[::1] is_categorical, const int64_t[::1] position):
        cdef const int32_t[::1] feature = trees.split_feature
        cdef const double[::1] threshold = trees.split_threshold
        cdef const uint8_t[::1] missing_left = trees.split_missing_left.view(np.uint8)
        cdef Py_ssize_t split, n_sets = 0
        cdef Node* node
        for split in range(feature.shape[0]):
            node = &self.nodes[split]
            node.feature = position[feature[split]]
            if is_categorical[feature[split]]:
                node.threshold, node.extra = NAN, n_sets
                n_sets += 1
            else:
                node.threshold, node.extra = threshold[split], not missing_left[split]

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
        cdef Py_ssize_t most = max(BLOCK_VALUES // (self.used.shape[0] + 1), 16)
        return divide_up(n_rows, n_threads * divide_up(n_rows, n_threads * most))

    cdef Py_ssize_t scratch_bytes(self, Py_ssize_t block_rows) noexcept:
        return block_rows * self.used.shape[0] * sizeof(double)

    cdef void run_block(
        self, const Job* job, Py_ssize_t start, Py_ssize_t n, char* scratch
    ) noexcept nogil:
        """Tree by tree, so that each stays in cache for the whole block."""
        cdef double* values = <double*>scratch
        cdef Py_ssize_t part, row, first = job.first_tree, width = self.used.shape[0]
        cdef Py_ssize_t n_trees = max(1, WALKS // n)
        self.read_rows(<Columns>job.columns, start, n, values)
        while first < job.end_tree:
            for part in range(divide_up(n, WALKS)):
                row = part * WALKS
                self.walk(
                    job,
                    first,
                    min(first + n_trees, job.end_tree),
                    start + row,
                    min(<Py_ssize_t>WALKS, n - row),
                    values + row * width,
                )
            first += n_trees

    cdef void read_rows(
        self, Columns columns, Py_ssize_t start, Py_ssize_t n, double* values
    ) noexcept nogil:
        """Row by row, so that a walk reads few cache lines."""
        cdef double[WALKS] column
        cdef Py_ssize_t part, row, size, feature, i, width = self.used.shape[0]
        for part in range(divide_up(n, WALKS)):
            row, size = part * WALKS, min(<Py_ssize_t>WALKS, n - part * WALKS)
            for feature in range(width):
                self.read_feature(columns, self.used[feature], start + row, size, column)
                for i in range(size):
                    values[(row + i) * width + feature] = column[i]

    cdef void walk(
        self,
        const Job* job,
        Py_ssize_t first_tree,
        Py_ssize_t end_tree,
        Py_ssize_t start,
        Py_ssize_t n,
        const double* values,
    ) noexcept nogil:
        """Up to WALKS pairs of a row and a tree, side by side."""
        cdef Walk walks[2][WALKS]  # those that go on move from one list to the other
        cdef int32_t[WALKS] leaves
        cdef const double* row
        cdef Py_ssize_t tree, i, slot = 0, n_walks = 0, side = 0
        for tree in range(first_tree, end_tree):
            for i in range(n):
                leaves[slot] = 0
                row = values + i * self.used.shape[0]
                walks[0][n_walks] = Walk(self.tree_start[tree], slot, row)
                n_walks += self.tree_start[tree] < self.tree_start[tree + 1]
                slot += 1
        while n_walks > 0:
            self.descend(walks[side], n_walks)
            n_walks = keep_unfinished(walks[side], n_walks, walks[1 - side], leaves)
            side = 1 - side
        for tree in range(first_tree, end_tree):
            deliver(self, job, tree, start, n, &leaves[(tree - first_tree) * n])

    cdef inline void descend(self, Walk* walks, Py_ssize_t n_walks) noexcept nogil:
        """Take every walk one level down. None waits for another, so their cache misses overlap."""
        cdef const Node* nodes = self.nodes
        cdef const Node* node
        cdef Py_ssize_t i, goes_right
        cdef double value
        for i in range(n_walks):
            node = &nodes[walks[i].node]
            value = walks[i].row[node.feature]
            goes_right = value > node.threshold
            # A category set has a threshold of NaN, so one rare test covers both special cases.
            if isunordered(value, node.threshold):
                goes_right = self.goes_right(node, value)
            walks[i].node = node.children[goes_right]

    cdef inline bint goes_right(self, const Node* node, double value) noexcept nogil:
        if isnan(node.threshold):
            return has_category(&self.category_sets[node.extra, 0], category_bin(value))
        return node.extra


cdef inline Py_ssize_t keep_unfinished(
    const Walk* walks, Py_ssize_t n_walks, Walk* kept, int32_t* leaves
) noexcept nogil:
    cdef Py_ssize_t i, n_kept = 0
    for i in range(n_walks):
        leaves[walks[i].slot] = ~walks[i].node
        kept[n_kept] = walks[i]
        n_kept += walks[i].node >= 0
    return n_kept
