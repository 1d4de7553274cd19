"""Grows one tree on gradients, from histograms."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint64_t

from .binned cimport BinnedMatrix
from .candidates cimport Candidates
from .common cimport Rule, Sums, minus, rows_of
from .draws cimport draw
from .gradients cimport Gradients
from .heap cimport Entry, Heap, pop, push
from .histogram cimport HistogramBuilder, HistogramPool, Request
from .memory cimport Arena
from .partition cimport Partition
from .splitting cimport MAX_BATCH, Bounds, Search, Split, SplitFinder

from .partition import RULE

# About this many histogram updates lie between two looks for Ctrl-C.
cdef double WORK_BETWEEN_SIGNAL_CHECKS = 1e8


cdef struct Node:
    Py_ssize_t parent  # -1 for the root
    Py_ssize_t depth
    Py_ssize_t leaf  # its number in the partition, until it is split
    uint64_t key  # seeds its draws; it follows from the path, not from the order of growth
    Sums total
    Bounds bounds
    Sums* histogram  # borrowed from the pool, or NULL
    Split split


cdef class Grower:
    """Grows best-first, or level by level in batches where the number of leaves has no limit.

    `max_leaves` must bound the tree's size in either case. A node waiting to be split keeps its
    histogram while `histogram_bytes` allows, so that only its smaller child needs building.
    """

    cdef readonly Partition partition  # of the last tree's rows
    cdef HistogramBuilder builder
    cdef HistogramPool pool
    cdef SplitFinder finder
    cdef Candidates candidates
    cdef Py_ssize_t max_leaves, max_depth, batch_size, n_features
    cdef int64_t min_rows_to_split
    cdef bint best_first
    cdef Arena arena  # owns the pointers below
    cdef uint8_t* masks  # one row of n_features per search

    # The tree in hand. Split k made nodes 2k + 1 and 2k + 2.
    cdef const Sums* by_row
    cdef int row_bits
    cdef Node* nodes
    cdef Rule* rules
    cdef Py_ssize_t n_splits
    cdef Heap waiting

    def __init__(
        self,
        BinnedMatrix matrix,
        SplitFinder finder,
        Candidates candidates,
        *,
        Py_ssize_t max_leaves,
        Py_ssize_t max_depth,
        int64_t min_rows_to_split,
        bint best_first,
        int n_threads,
        Py_ssize_t histogram_bytes=2 ** 28,
    ):
        self.finder, self.candidates = finder, candidates
        self.max_leaves, self.max_depth, self.best_first = max_leaves, max_depth, best_first
        self.min_rows_to_split = max(min_rows_to_split, 2 * finder.min_rows)
        self.n_features = matrix.bins.n_features
        self.partition = Partition(matrix, max_leaves, n_threads)
        self.builder = HistogramBuilder(matrix, n_threads)

        cdef Py_ssize_t affordable = histogram_bytes // (self.builder.n_slots * sizeof(Sums))
        self.batch_size = 1 if best_first else max(1, min(affordable // 4, MAX_BATCH))
        self.pool = HistogramPool(
            max(2, min(affordable, max_leaves + 2 * self.batch_size)), self.builder.n_slots
        )
        self.arena = Arena()
        self.nodes = <Node*>self.arena.allocate(2 * max_leaves, sizeof(Node))
        self.rules = <Rule*>self.arena.allocate(max_leaves, sizeof(Rule))
        self.waiting.entries = <Entry*>self.arena.allocate(max_leaves, sizeof(Entry))
        self.masks = <uint8_t*>self.arena.allocate(2 * self.batch_size, self.n_features)

    def grow(self, Gradients gradients, uint64_t key):
        """Returns the RULE and gain of each split, and the step and row count of each leaf."""
        self.by_row, self.row_bits = gradients.by_row, gradients.units.row_bits
        self.partition.reset(gradients.rows)
        self.finder.start_tree(gradients.units, gradients.total)
        try:
            with nogil:
                self.grow_from_root(gradients.total, key)
        finally:
            while self.waiting.size:
                self.release(&self.nodes[pop(&self.waiting)])
        return self.export(gradients.units.hessian_scale / gradients.units.gradient_scale)

    cdef int grow_from_root(self, Sums total, uint64_t key) except -1 nogil:
        cdef Py_ssize_t n_new
        cdef double work = 0
        cdef Node* root = &self.nodes[0]
        root.parent, root.depth, root.leaf, root.key, root.total = -1, 0, 0, key, total
        root.bounds, root.histogram = Bounds(-INFINITY, INFINITY), NULL
        self.n_splits = 0
        if not self.can_split(root):
            return 0
        cdef Request request = self.request(root, NULL)
        self.builder.build(&request, 1, self.by_row)
        self.choose_splits(0, 1)

        while self.waiting.size and self.n_splits + 1 < self.max_leaves:
            n_new = 2 * self.apply_splits()
            work += self.build_histograms(2 * self.n_splits + 1 - n_new, n_new)
            self.choose_splits(2 * self.n_splits + 1 - n_new, n_new)
            if work > WORK_BETWEEN_SIGNAL_CHECKS:
                work = 0
                with gil:
                    PyErr_CheckSignals()
        return 0

    cdef Py_ssize_t apply_splits(self) noexcept nogil:
        """Split the next batch of waiting nodes, and return their number."""
        cdef Py_ssize_t _, parent, first = self.n_splits
        for _ in range(min(self.batch_size, self.waiting.size, self.max_leaves - 1 - first)):
            parent = pop(&self.waiting)
            self.rules[self.n_splits] = self.nodes[parent].split.rule
            self.rules[self.n_splits].leaf = self.nodes[parent].leaf
            self.add_children(parent)
            self.n_splits += 1
        self.partition.apply(&self.rules[first], self.n_splits - first)
        return self.n_splits - first

    cdef void add_children(self, Py_ssize_t index) noexcept nogil:
        cdef const Node* parent = &self.nodes[index]
        cdef Node* left = &self.nodes[2 * self.n_splits + 1]
        cdef Node* right = left + 1
        left.parent = right.parent = index
        left.depth = right.depth = parent.depth + 1
        left.bounds = right.bounds = parent.bounds
        left.histogram = right.histogram = NULL
        left.leaf, right.leaf = parent.leaf, self.n_splits + 1
        left.key, right.key = draw(~parent.key, 0), draw(~parent.key, 1)
        left.total, right.total = parent.split.left, minus(parent.total, parent.split.left)

        # Everything below one side must stay on its side of a value between the two.
        cdef int direction = self.finder.direction[parent.split.rule.feature]
        cdef double middle = (
            self.finder.step(left.total, parent.bounds)
            + self.finder.step(right.total, parent.bounds)
        ) / 2
        if direction > 0:
            left.bounds.upper = right.bounds.lower = middle
        elif direction < 0:
            left.bounds.lower = right.bounds.upper = middle

    cdef double build_histograms(self, Py_ssize_t first, Py_ssize_t n_nodes) noexcept nogil:
        """Give a histogram to each new node that may be split. Returns the work done."""
        cdef Request[2 * MAX_BATCH] requests
        cdef Py_ssize_t i, n_requests = 0
        cdef Node* parent
        cdef Node* small
        cdef Node* large
        cdef double work = 0
        for i in range(first, first + n_nodes, 2):
            small, large = &self.nodes[i], &self.nodes[i + 1]
            parent = &self.nodes[small.parent]
            if rows_of(small.total, self.row_bits) > rows_of(large.total, self.row_bits):
                small, large = large, small
            if not self.can_split(large):
                self.release(parent)
                continue
            large.histogram, parent.histogram = parent.histogram, NULL
            if large.histogram != NULL or self.can_split(small):
                requests[n_requests] = self.request(small, large.histogram)
                n_requests += 1
            if large.histogram == NULL:
                requests[n_requests] = self.request(large, NULL)
                n_requests += 1
        self.builder.build(requests, n_requests, self.by_row)
        for i in range(n_requests):
            work += requests[i].n_rows * self.builder.cells_per_row + self.builder.n_slots
        return work

    cdef Request request(self, Node* node, Sums* parent_histogram) noexcept nogil:
        node.histogram = self.pool.take()
        return Request(
            self.partition.leaves[node.leaf].rows,
            self.partition.leaves[node.leaf].n_rows,
            node.total,
            node.histogram,
            parent_histogram,
        )

    cdef void choose_splits(self, Py_ssize_t first, Py_ssize_t n_nodes) noexcept nogil:
        """Queue those of the new nodes that have a split."""
        cdef Py_ssize_t i
        cdef Node* node
        for i in range(first, first + n_nodes):
            self.nodes[i].split.rule.feature = -1
        self.search(first, n_nodes, passed_over=False)
        if self.candidates.samples_columns:
            self.search(first, n_nodes, passed_over=True)
        for i in range(first, first + n_nodes):
            node = &self.nodes[i]
            if node.split.rule.feature >= 0:
                push(&self.waiting, node.split.gain if self.best_first else 0, i)
            if node.split.rule.feature < 0 or self.pool.n_free < 2 * self.batch_size:
                self.release(node)

    cdef void search(self, Py_ssize_t first, Py_ssize_t n_nodes, bint passed_over) noexcept nogil:
        """Search the nodes that still lack a split, on their sampled columns or on the others."""
        cdef Search[2 * MAX_BATCH] searches
        cdef Node* searched[2 * MAX_BATCH]
        cdef Py_ssize_t i, n = 0
        cdef Node* node
        for i in range(first, first + n_nodes):
            node = &self.nodes[i]
            if node.split.rule.feature < 0 and self.can_split(node):
                searches[n].histogram, searches[n].key = node.histogram, draw(~node.key, 2)
                searches[n].total, searches[n].bounds = node.total, node.bounds
                searches[n].is_candidate = self.mask(node, passed_over, n)
                searched[n] = node
                n += 1
        self.finder.choose(searches, n)
        for i in range(n):
            searched[i].split = searches[i].best

    cdef uint8_t* mask(self, const Node* node, bint passed_over, Py_ssize_t slot) noexcept nogil:
        if not (self.candidates.limits_interactions or self.candidates.samples_columns):
            return NULL
        cdef Py_ssize_t ancestor = node.parent if self.candidates.limits_interactions else -1
        self.candidates.start_node()
        while ancestor >= 0:
            self.candidates.add_ancestor(self.nodes[ancestor].split.rule.feature)
            ancestor = self.nodes[ancestor].parent
        self.candidates.mark(node.key, passed_over, self.masks + slot * self.n_features)
        return self.masks + slot * self.n_features

    cdef bint can_split(self, const Node* node) noexcept nogil:
        return (
            node.depth < self.max_depth
            and rows_of(node.total, self.row_bits) >= self.min_rows_to_split
            and self.n_splits + 1 < self.max_leaves
        )

    cdef void release(self, Node* node) noexcept nogil:
        self.pool.give_back(node.histogram)
        node.histogram = NULL

    cdef tuple export(self, double step_scale):
        cdef Rule[::1] rules = np.empty(self.n_splits, RULE)
        cdef double[::1] gains = np.empty(self.n_splits)
        cdef double[::1] steps = np.empty(self.n_splits + 1)
        cdef int64_t[::1] n_rows = np.empty(self.n_splits + 1, np.int64)
        cdef const Node* node
        cdef Py_ssize_t i
        for i in range(self.n_splits):
            rules[i] = self.rules[i]
            gains[i] = self.nodes[self.nodes[2 * i + 1].parent].split.gain
        # A leaf's number passes from a node to its left child, so the last to write is the leaf.
        for i in range(2 * self.n_splits + 1):
            node = &self.nodes[i]
            steps[node.leaf] = self.finder.step(node.total, node.bounds) * step_scale
            n_rows[node.leaf] = rows_of(node.total, self.row_bits)
        return rules.base, gains.base, steps.base, n_rows.base
