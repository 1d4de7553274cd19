"""The general prediction engine: it walks rows from the root to a leaf, in trees of any size."""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from .columns cimport Columns
from .common cimport divide_up, has_category
from .engine cimport Engine, Job, deliver
from .memory cimport Arena
from .thresholds cimport category_bin

cdef enum:
    MISSING_RIGHT = 1
    CATEGORICAL = 2
    FLAG_BITS = 2
    # Walks in flight at least, so that they hide each other's cache misses.
    MIN_WALKS = 256
    # A large block reuses each tree while it is in cache; its values must stay there too.
    BLOCK_VALUES = 65536


cdef struct Node:
    double threshold  # or the number of its category set
    uint32_t code  # position among the used features << FLAG_BITS | flags
    int32_t children[2]  # a node, or ~leaf


cdef struct Walk:
    int32_t node
    int32_t row
    int32_t slot  # where its leaf goes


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
            node.code = position[feature[split]] << FLAG_BITS
            if is_categorical[feature[split]]:
                node.threshold, node.code = n_sets, node.code | CATEGORICAL
                n_sets += 1
            else:
                node.threshold = threshold[split]
                node.code |= 0 if missing_left[split] else MISSING_RIGHT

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
        return min(max(BLOCK_VALUES // (self.used.shape[0] + 1), 16), divide_up(n_rows, n_threads))

    cdef Py_ssize_t scratch_bytes(self, Py_ssize_t block_rows) noexcept:
        return (
            block_rows * self.used.shape[0] * sizeof(double)
            + (block_rows + MIN_WALKS) * (sizeof(Walk) + sizeof(int32_t))
        )

    cdef void run_block(
        self, const Job* job, Py_ssize_t start, Py_ssize_t n, char* scratch
    ) noexcept nogil:
        cdef double* values = <double*>scratch
        cdef Walk* walks = <Walk*>(values + n * self.used.shape[0])
        cdef int32_t* leaves = <int32_t*>(walks + n + MIN_WALKS)
        cdef Py_ssize_t i, tree, end, n_walks, first = job.first_tree
        for i in range(self.used.shape[0]):
            self.read_feature(<Columns>job.columns, self.used[i], start, n, values + i * n)

        while first < job.end_tree:
            end = min(first + divide_up(MIN_WALKS, n), job.end_tree)
            n_walks = 0
            for tree in range(first, end):
                for i in range(n):
                    leaves[(tree - first) * n + i] = 0
                    walks[n_walks] = Walk(self.tree_start[tree], i, (tree - first) * n + i)
                    n_walks += self.tree_start[tree] < self.tree_start[tree + 1]
            while n_walks > 0:
                n_walks = self.advance(walks, n_walks, values, n, leaves)
            for tree in range(first, end):
                deliver(self, job, tree, start, n, leaves + (tree - first) * n)
            first = end

    cdef Py_ssize_t advance(
        self, Walk* walks, Py_ssize_t n_walks, const double* values, Py_ssize_t n, int32_t* leaves
    ) noexcept nogil:
        """Take every walk one level down, and drop those that reach a leaf, without a branch."""
        cdef const Node* nodes = self.nodes
        cdef const Node* node
        cdef Py_ssize_t i, goes_right, n_left = 0
        cdef double value
        cdef Walk walk
        for i in range(n_walks):
            walk = walks[i]
            node = &nodes[walk.node]
            value = values[(node.code >> FLAG_BITS) * n + walk.row]
            if node.code & CATEGORICAL:
                goes_right = has_category(
                    &self.category_sets[<Py_ssize_t>node.threshold, 0], category_bin(value)
                )
            else:
                goes_right = (value > node.threshold) | ((isnan(value) != 0) & node.code)
            walk.node = node.children[goes_right]
            leaves[walk.slot] = ~walk.node
            walks[n_left] = walk
            n_left += walk.node >= 0
        return n_left
