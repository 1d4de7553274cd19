"""The general prediction engine: it walks rows from the root to a leaf, in trees of any size.

Rows and thresholds are held in single precision, so that twice as many fit in cache. Rounding
keeps their order unless it makes them equal, and then the exact values decide.
"""

import numpy as np

from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ..binning.columns cimport Columns
from ..binning.thresholds cimport category_bin
from ..common cimport divide_up, has_category
from ..memory cimport Arena
from ..vector.simd cimport CACHE_LINE_BYTES, WALKS, WalkNode, Walks, append_walk, descend, fetch
from .engine cimport Engine, Job, deliver


cdef enum:
    BLOCK_VALUES = 1048576
    # Fewer rows than this walk several trees together.
    FEWEST_WALKS = 1024
    # Levels to descend between two checks of which walks have stopped.
    LEVELS = 5


# Rows that are being predicted.
cdef struct Block:
    const Job* job
    Py_ssize_t start
    Py_ssize_t n_rows
    float* values  # (n_rows, n_used)
    int32_t* leaves  # (n_trees, n_rows), for the trees that are walked together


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
        cdef Py_ssize_t most = max(BLOCK_VALUES // (self.used.shape[0] + 2), 32)
        return divide_up(n_rows, n_threads * divide_up(n_rows, n_threads * most))

    cdef Py_ssize_t scratch_bytes(self, Py_ssize_t block_rows) noexcept:
        return (block_rows * (self.used.shape[0] + 1) + FEWEST_WALKS) * sizeof(float)

    cdef void run_block(
        self, const Job* job, Py_ssize_t start, Py_ssize_t n, char* scratch
    ) noexcept nogil:
        """Tree by tree, so that each stays in cache for the whole block."""
        cdef float* values = <float*>scratch
        cdef Block block = Block(job, start, n, values, <int32_t*>(values + n * self.used.shape[0]))
        cdef Py_ssize_t tree, end, first = job.first_tree
        cdef Py_ssize_t leaf_bytes = self.leaf_value.shape[1] * sizeof(double)
        self.read_rows(&block, n)
        while first < job.end_tree:
            end = min(first + divide_up(FEWEST_WALKS, n), job.end_tree)
            self.fetch_per_split(self.nodes + self.tree_start[first], sizeof(WalkNode), first, n)
            self.walk(&block, first, end)
            for tree in range(first, end):
                if job.scores != NULL:
                    self.fetch_per_split(
                        &self.leaf_value[self.tree_start[tree] + tree, 0], leaf_bytes, tree, n
                    )
                deliver(self, job, tree, start, n, block.leaves + (tree - first) * n)
            first = end

    cdef inline void fetch_per_split(
        self, const void* start, Py_ssize_t size, Py_ssize_t tree, Py_ssize_t n_rows
    ) noexcept nogil:
        """If the rows will reach most of a tree's array anyway, it comes far sooner in order."""
        cdef Py_ssize_t n_bytes = size * (self.tree_start[tree + 1] - self.tree_start[tree])
        if n_bytes < n_rows * CACHE_LINE_BYTES:
            fetch(start, n_bytes)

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

    cdef void walk(self, const Block* block, Py_ssize_t tree, Py_ssize_t end_tree) noexcept nogil:
        """Up to WALKS pairs of a row and a tree side by side. As some end, others start."""
        cdef Walks active, stopped
        cdef Py_ssize_t n, n_undecided, row = 0, slot = 0
        cdef int n_levels = LEVELS
        active.n = 0
        while tree < end_tree or active.n > 0:
            while tree < end_tree and active.n < WALKS:
                n = min(WALKS - active.n, block.n_rows - row)
                self.start_walks(block, tree, row, slot, n, &active)
                row, slot = row + n, slot + n
                if row == block.n_rows:
                    tree, row = tree + 1, 0
            if active.n > 0:
                descend(self.nodes, block.values, n_levels, &active, &stopped)
                n_undecided = self.settle(block, &stopped, &active)
                # Among categories and missing values, most levels would be spent waiting.
                n_levels = 1 if 8 * n_undecided > n_levels * active.n else LEVELS

    cdef inline void start_walks(
        self, const Block* block, Py_ssize_t tree, int32_t row, int32_t slot, int n, Walks* active
    ) noexcept nogil:
        cdef int32_t root = self.tree_start[tree], width = self.used.shape[0]
        cdef Py_ssize_t i, first = active.n
        if root == self.tree_start[tree + 1]:  # a tree without splits
            memset(block.leaves + slot, 0, n * sizeof(int32_t))
            return
        for i in range(first, first + n):
            active.node[i], active.row[i], active.slot[i] = root, row * width, slot
            row += 1
            slot += 1
        active.n += n

    cdef inline Py_ssize_t settle(
        self, const Block* block, const Walks* stopped, Walks* active
    ) noexcept nogil:
        """Note the leaves, decide for the other walks, and return the number of those."""
        cdef int32_t* leaves = block.leaves
        cdef int32_t node
        cdef Py_ssize_t i, n_undecided = 0
        for i in range(stopped.n):
            node = stopped.node[i]
            if node >= 0:
                node = self.nodes[node].children[self.goes_right(block, node, stopped.row[i])]
                append_walk(active, node, stopped.row[i], stopped.slot[i], node >= 0)
                n_undecided += 1
            leaves[stopped.slot[i]] = ~node
        return n_undecided

    cdef inline bint goes_right(
        self, const Block* block, Py_ssize_t split, Py_ssize_t row_start
    ) noexcept nogil:
        """Decide a split that `descend` could not: a tie, a missing value or a category."""
        cdef const WalkNode* node = &self.nodes[split]
        cdef double value = block.values[row_start + node.feature]
        if isnan(node.threshold):
            return has_category(&self.category_sets[self.extra[split], 0], category_bin(value))
        if isnan(value):
            return self.extra[split]
        cdef Py_ssize_t row = block.start + row_start // self.used.shape[0]
        self.read_feature(<Columns>block.job.columns, self.used[node.feature], row, 1, &value)
        return value > self.exact_threshold[split]
