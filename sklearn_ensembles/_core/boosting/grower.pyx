"""Grows one tree on gradients, from histograms."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint64_t

from ..common cimport Bounds, Rule, Sums, minus, part_bounds, plus, rows_of
from ..draws cimport draw
from ..heap cimport Entry, Heap, pop, push
from ..memory cimport Arena
from .candidates cimport Candidates
from .pool cimport HistogramPool
from .source cimport HistogramSource, Request
from .splitting cimport MAX_BATCH, MAX_SEARCHES, Search, SplitFinder
from .split_pass cimport SplitPass, Use

from ..rules import RULE

cdef double NANOSECONDS_BETWEEN_SIGNAL_CHECKS = 1e8
# In a balanced interaction of k columns, the first k - 1 splits gain nothing.
cdef Py_ssize_t MOST_TIES_ON_A_BRANCH = 3


cdef struct Node:
    Node* parent  # NULL for the root
    Node* children  # left and right; NULL until it is expanded
    Py_ssize_t depth
    Py_ssize_t n_ties  # the splits above it that gain nothing
    Py_ssize_t part  # its rows in the source, until it is expanded
    Py_ssize_t leaf  # its number in the tree until it is split, or -1 if it is not in the tree
    uint64_t seed  # seeds its draws; it follows from the path, not from the order of growth
    Sums* histogram  # borrowed from the pool, or NULL
    Search search  # with its sums, bounds and best split


cdef class Grower:
    """Grows best-first, or level by level where the number of leaves has no limit.

    `max_leaves` must bound the tree's size in either case. To expand a node is to divide its rows
    and find its children's splits. That is done for a batch of waiting nodes at once, before their
    turn. The batch size does not change the tree, but best-first growth may never reach some of
    those nodes: the source then needs room for `2 * max_leaves` parts.

    A waiting node keeps its histogram while `histogram_bytes` allows, so that only its smaller
    child needs building.

    With `tries_ties`, a node that no split improves takes one of gain 0, in the hope that its
    children gain. The caller prunes those that led to nothing.
    """

    cdef HistogramSource source
    cdef HistogramPool pool
    cdef SplitPass split_pass
    cdef SplitFinder finder
    cdef Candidates candidates
    cdef Py_ssize_t max_leaves, max_depth, batch_size
    cdef int64_t min_rows_to_split
    cdef bint best_first, tries_ties
    cdef Arena arena  # owns the pointers below
    cdef uint8_t* standings  # one row of n_features per search

    # The current tree
    cdef Node* nodes  # expansion k made nodes 2k + 1 and 2k + 2
    cdef Node** tree  # split k made entries 2k + 1 and 2k + 2
    cdef Py_ssize_t n_expansions, n_splits
    cdef Heap waiting  # of entries of `tree`
    cdef Search* searches[MAX_SEARCHES]  # of the batch
    cdef Py_ssize_t n_searches

    def __init__(
        self,
        HistogramSource source,
        SplitFinder finder,
        Candidates candidates,
        *,
        Py_ssize_t max_leaves,
        Py_ssize_t max_depth,
        int64_t min_rows_to_split,
        bint best_first,
        Py_ssize_t batch_size,
        bint tries_ties=False,
        Py_ssize_t histogram_bytes=2 ** 28,
    ):
        self.source, self.finder, self.candidates = source, finder, candidates
        self.max_leaves, self.max_depth, self.best_first = max_leaves, max_depth, best_first
        self.tries_ties = tries_ties
        self.min_rows_to_split = max(min_rows_to_split, 2 * finder.min_rows)
        self.split_pass = SplitPass(source, finder)

        cdef Py_ssize_t affordable = histogram_bytes // (source.n_slots * sizeof(Sums))
        self.batch_size = max(1, min(batch_size, affordable // 4, MAX_BATCH))
        cdef Py_ssize_t max_parts = max_leaves * (2 if best_first and self.batch_size > 1 else 1)
        self.pool = HistogramPool(
            max(2, min(affordable, max_parts + 2 * self.batch_size)), source.n_slots
        )
        self.arena = Arena()
        self.nodes = <Node*>self.arena.allocate(2 * max_parts, sizeof(Node))
        self.tree = <Node**>self.arena.allocate(2 * max_leaves, sizeof(Node*))
        self.waiting.entries = <Entry*>self.arena.allocate(max_leaves, sizeof(Entry))
        self.standings = <uint8_t*>self.arena.allocate(2 * self.batch_size, source.bins.n_features)

    def grow(self, uint64_t seed):
        """Returns the RULE and gain of each split, and the value and row count of each leaf.

        The source must have started a tree.
        """
        self.finder.start_tree(self.source.units, self.source.total)
        self.pool.reset()
        with nogil:
            self.grow_from_root(seed)
        return self.export()

    def refit(self, const int64_t[:, ::1] leaf_sums):
        """Return the last tree as `grow` does, with gains, values and counts from these sums."""
        cdef Node* node
        cdef Search* search
        cdef Py_ssize_t i
        cdef double gain
        for i in range(2 * self.n_splits + 1):
            self.tree[i].search.total = (<Sums*>&leaf_sums[self.tree[i].leaf, 0])[0]
        for i in reversed(range(self.n_splits)):
            node = self.tree[2 * i + 1].parent
            search = &node.search
            search.total = plus(node.children[0].search.total, node.children[1].search.total)
            gain = self.finder.gain(search, node.children[0].search.total)
            search.best.gain = gain if gain >= 0 else DBL_MIN  # 0 would mean equal leaf values
        return self.export()

    cdef int grow_from_root(self, uint64_t seed) except -1 nogil:
        cdef double work = 0
        cdef Node* root = self.nodes
        root.parent = root.children = NULL
        root.depth, root.part, root.leaf, root.seed, root.histogram = 0, 0, 0, seed, NULL
        root.search.total, root.search.bounds = self.source.total, Bounds(-INFINITY, INFINITY)
        root.search.best.rule.feature, root.n_ties = -1, 0
        self.n_expansions = self.n_splits = self.waiting.size = self.n_searches = 0
        if self.max_leaves > 1 and self.can_split(root):
            self.split_pass.add(self.request(root), Use(self.begin_search(root), NULL, NULL))
            self.choose_splits(root, 1)
        self.enter(root, 0, 0)

        while self.waiting.size and self.n_splits + 1 < self.max_leaves:
            if self.tree[self.waiting.entries[0].node].children == NULL:
                work += self.expand_batch()
            self.split(self.tree[pop(&self.waiting)])
            if work > NANOSECONDS_BETWEEN_SIGNAL_CHECKS:
                work = 0
                with gil:
                    PyErr_CheckSignals()
        return 0

    cdef void split(self, const Node* node) noexcept nogil:
        self.n_splits += 1
        self.enter(&node.children[0], 2 * self.n_splits - 1, node.leaf)
        self.enter(&node.children[1], 2 * self.n_splits, self.n_splits)

    cdef void enter(self, Node* node, Py_ssize_t entry, Py_ssize_t leaf) noexcept nogil:
        """Make a node a leaf of the tree, and queue it if it has a split."""
        self.tree[entry], node.leaf = node, leaf
        if node.search.best.rule.feature >= 0:
            push(&self.waiting, node.search.best.gain if self.best_first else 0, entry)

    cdef double expand_batch(self) except -1 nogil:
        """Expand the first of the waiting nodes, which stay queued. Returns the work done."""
        cdef Entry[MAX_BATCH] first
        cdef Rule[MAX_BATCH] rules
        cdef Py_ssize_t i, n = 0, n_to_come = self.max_leaves - 1 - self.n_splits
        # The children of these nodes will use up some of the remaining splits.
        cdef Py_ssize_t n_first = (n_to_come + 1) // 2 if self.best_first else n_to_come
        cdef Node* children = &self.nodes[2 * self.n_expansions + 1]
        cdef Node* node
        n_first = min(n_first, self.batch_size, self.waiting.size)
        for i in range(n_first):
            first[i] = self.waiting.entries[0]
            node = self.tree[pop(&self.waiting)]
            if node.children == NULL:
                rules[n] = node.search.best.rule
                rules[n].leaf = node.part
                self.add_children(node)
                n += 1
        for i in range(n_first):
            push(&self.waiting, first[i].priority, first[i].node)

        self.source.divide(rules, n)
        for i in range(n if n_to_come > 1 else 0):
            self.request_histograms(children[2 * i].parent)
        return self.choose_splits(children, 2 * n)

    cdef void add_children(self, Node* parent) noexcept nogil:
        cdef Node* left = &self.nodes[2 * self.n_expansions + 1]
        cdef Node* right = left + 1
        cdef const Search* search = &parent.search
        self.n_expansions += 1
        parent.children = left
        left.parent, left.children, left.histogram = parent, NULL, NULL
        left.depth, left.leaf = parent.depth + 1, -1
        left.n_ties = parent.n_ties + (search.best.gain == 0)
        left.search.bounds, left.search.best.rule.feature = search.bounds, -1
        right[0] = left[0]
        left.part, right.part = parent.part, self.n_expansions
        left.seed, right.seed = draw(~parent.seed, 0), draw(~parent.seed, 1)
        left.search.total = search.best.left
        right.search.total = minus(search.total, search.best.left)

        cdef int direction = self.finder.direction[search.best.rule.feature]
        cdef double middle = (
            self.finder.step(left.search.total, search.bounds)
            + self.finder.step(right.search.total, search.bounds)
        ) / 2
        part_bounds(&left.search.bounds, &right.search.bounds, direction, middle)

    cdef void request_histograms(self, Node* parent) noexcept nogil:
        """Request a histogram for each child of `parent` that may be split."""
        cdef Node* small = &parent.children[0]
        cdef Node* large = &parent.children[1]
        if self.n_rows(small) > self.n_rows(large):
            small, large = large, small
        if not self.can_split(large):
            self.release(parent)
            return
        cdef Search* small_search = self.begin_search(small) if self.can_split(small) else NULL
        cdef Search* large_search = self.begin_search(large)
        if parent.histogram != NULL:
            large.histogram, parent.histogram = parent.histogram, NULL
            self.split_pass.add(
                self.request(small), Use(small_search, large.histogram, large_search)
            )
            return
        self.split_pass.add(self.request(large), Use(large_search, NULL, NULL))
        if small_search != NULL:
            self.split_pass.add(self.request(small), Use(small_search, NULL, NULL))

    cdef Request request(self, Node* node) noexcept nogil:
        if self.source.is_worth_keeping(self.n_rows(node)):
            node.histogram = self.pool.take()
        return Request(node.part, node.search.total, node.histogram)

    cdef Search* begin_search(self, Node* node) noexcept nogil:
        cdef uint8_t* standings = NULL
        cdef const Node* ancestor = node.parent if self.candidates.limits_interactions else NULL
        if self.candidates.limits_interactions or self.candidates.samples_columns:
            standings = self.standings + self.n_searches * self.source.bins.n_features
            self.candidates.start_node()
            while ancestor != NULL:
                self.candidates.add_ancestor(ancestor.search.best.rule.feature)
                ancestor = ancestor.parent
            self.candidates.mark(node.seed, standings)
        node.search.standings, node.search.seed = standings, draw(~node.seed, 2)
        node.search.may_tie = self.tries_ties and node.n_ties < MOST_TIES_ON_A_BRANCH
        self.finder.begin(&node.search, self.n_searches)
        self.searches[self.n_searches] = &node.search
        self.n_searches += 1
        return &node.search

    cdef double choose_splits(self, Node* nodes, Py_ssize_t n_nodes) except -1 nogil:
        """Carry out the searches that were begun for these nodes. Returns the work done."""
        cdef double work = self.split_pass.run()
        cdef Py_ssize_t i
        for i in range(self.n_searches):
            self.finder.conclude(self.searches[i])
        self.n_searches = 0
        for i in range(n_nodes):
            if (
                nodes[i].search.best.rule.feature < 0
                or self.pool.n_free < 2 * self.batch_size
                or not self.source.is_worth_keeping(self.n_rows(&nodes[i]))
            ):
                self.release(&nodes[i])
        return work

    cdef inline int64_t n_rows(self, const Node* node) noexcept nogil:
        return rows_of(node.search.total, self.source.units.row_bits)

    cdef bint can_split(self, const Node* node) noexcept nogil:
        return node.depth < self.max_depth and self.n_rows(node) >= self.min_rows_to_split

    cdef void release(self, Node* node) noexcept nogil:
        self.pool.give_back(node.histogram)
        node.histogram = NULL

    cdef tuple export(self):
        cdef uint8_t[::1] raw = np.empty(self.n_splits * sizeof(Rule), np.uint8)
        cdef Rule* rule
        cdef double[::1] gains = np.empty(self.n_splits)
        cdef double[::1] steps = np.empty(self.n_splits + 1)
        cdef int64_t[::1] n_rows = np.empty(self.n_splits + 1, np.int64)
        cdef double scale = self.source.units.hessian_scale / self.source.units.gradient_scale
        cdef const Node* node
        cdef Py_ssize_t i
        for i in range(self.n_splits):
            node = self.tree[2 * i + 1].parent
            rule = <Rule*>&raw[i * sizeof(Rule)]  # a view of structs is slow to check
            rule[0], gains[i] = node.search.best.rule, node.search.best.gain
            rule.leaf = node.leaf
        # A leaf's number passes from a node to its left child, so the last to write is the leaf.
        for i in range(2 * self.n_splits + 1):
            node = self.tree[i]
            steps[node.leaf] = self.finder.step(node.search.total, node.search.bounds) * scale
            n_rows[node.leaf] = self.n_rows(node)
        return raw.base.view(RULE), gains.base, steps.base, n_rows.base
