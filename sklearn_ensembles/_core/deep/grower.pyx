"""Grows one classic decision tree on weighted rows."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy

from ..binning.binned cimport BinnedMatrix, SparseMatrix
from ..binning.thresholds cimport between
from ..common cimport (
    MISSING_BIN,
    Bounds,
    Rule,
    Sums,
    Units,
    hessian_of,
    minus,
    part_bounds,
    plus,
    row_t,
    rows_of,
    scale_to_fit,
)
from ..draws cimport draw, draw_below
from ..heap cimport Entry, Heap, pop, push
from ..interrupts cimport is_time_to_look
from ..memory cimport Arena
from ..threads cimport run_tasks, threads_for
from ..vector.simd cimport fetch, separate
from .grouping cimport NodeRows
from .searching cimport Choice, Searcher, beats
from .lanes cimport LaneSearcher, bit_of

from ..rules import RULE

# Reading the clock after this many cells costs nothing that shows.
cdef double WORK_BETWEEN_CLOCKS = 4000

cdef enum:
    # Sums of weights this wide are exact as doubles too, in whatever order they are added.
    WEIGHT_BITS = 51
    # A subtree of this many rows fetches their targets at once, not one miss after another.
    FETCHED_ROWS = 256


cdef struct Leaf:
    int32_t start  # of its rows
    int32_t depth
    Sums total
    Bounds bounds
    uint64_t spent  # a bit for each of the first features that is known to have no cut left
    int32_t choice  # where its best split waits
    bint is_cached  # its rows were fetched whole, for it or an ancestor


cdef class DeepGrower:
    """Grows depth-first, which keeps a subtree's rows in cache, or best-first up to `max_leaves`.

    `y` has shape (n_outputs, n_rows). `summary` is one number per row, whose weighted sums the
    nodes carry: the target, if there is only one. There is one searcher per thread, and the
    features of a column are consecutive. A node tries the columns in `always_tried`, and
    `n_sampled` others. `poll` is called now and then, and may raise.
    """

    cdef BinnedMatrix matrix
    cdef const double[:, ::1] y
    cdef const double[::1] summary
    cdef list searcher_owners
    cdef Searcher searcher  # the first
    cdef LaneSearcher lanes
    cdef const int64_t[::1] first_feature  # per column; one more closes the last
    cdef const int32_t[::1] first_order  # of the columns: those that are always tried come first
    cdef Py_ssize_t n_columns, n_always, n_sampled, max_leaves, max_depth, min_rows_to_split
    cdef double min_gain_per_weight
    cdef bint best_first, is_sparse
    cdef int n_threads
    cdef object poll
    cdef Arena arena  # owns the pointers below
    cdef void** searchers

    # The current tree
    cdef uint64_t seed, n_draws
    cdef int row_bits
    cdef double min_gain, gain_unit
    cdef double work, last_look  # cells since the clock was read; when `poll` was last called
    cdef row_t* rows  # grouped by leaf
    cdef Sums* sums  # in the same order
    cdef int32_t* position  # of each row in that order; for a sparse matrix only
    cdef int32_t* columns  # shuffled a little further at each node
    cdef Leaf* leaves
    cdef Choice* splits
    cdef Py_ssize_t n_splits
    cdef Heap waiting
    cdef Choice* choices  # of the waiting leaves
    cdef Py_ssize_t n_choices

    # The current node
    cdef NodeRows node
    cdef Bounds bounds
    cdef uint64_t node_seed
    cdef int32_t* features  # to search next
    cdef Py_ssize_t n_features
    cdef Choice* by_feature
    cdef uint16_t* bins
    cdef row_t* right_rows
    cdef Sums* right_sums

    def __init__(
        self,
        BinnedMatrix matrix,
        const double[:, ::1] y,
        const double[::1] summary,
        list searchers,
        *,
        column,
        always_tried,
        Py_ssize_t n_sampled,
        Py_ssize_t max_leaves,
        Py_ssize_t max_depth,
        Py_ssize_t min_rows_to_split,
        double min_gain_per_weight,
        bint best_first,
        poll,
    ):
        cdef Py_ssize_t n_rows = matrix.n_rows
        self.matrix, self.y, self.summary, self.poll = matrix, y, summary, poll
        self.searcher_owners, self.searcher = searchers, searchers[0]
        self.lanes, self.n_threads = LaneSearcher(matrix, self.searcher), len(searchers)
        self.first_feature = np.cumsum([0, *np.bincount(column)], dtype=np.int64)
        self.n_columns, self.n_always = self.first_feature.shape[0] - 1, len(always_tried)
        self.n_sampled = min(self.n_always + n_sampled, self.n_columns)
        is_drawn = np.isin(np.arange(self.n_columns), always_tried, invert=True)
        self.first_order = np.argsort(is_drawn, kind="stable").astype(np.int32)
        self.max_leaves, self.max_depth, self.best_first = max_leaves, max_depth, best_first
        self.min_rows_to_split = max(min_rows_to_split, 2 * self.searcher.min_rows)
        self.min_gain_per_weight = min_gain_per_weight
        self.is_sparse = isinstance(matrix, SparseMatrix)

        self.arena = Arena()
        self.searchers = <void**>self.arena.allocate(self.n_threads, sizeof(void*))
        for thread, searcher in enumerate(searchers):
            self.searchers[thread] = <void*><Searcher?>searcher
        self.rows = <row_t*>self.arena.allocate(n_rows + 1, sizeof(row_t))
        self.sums = <Sums*>self.arena.allocate(n_rows, sizeof(Sums))
        self.position = <int32_t*>self.arena.allocate(n_rows * self.is_sparse, sizeof(int32_t))
        self.columns = <int32_t*>self.arena.allocate(self.n_columns, sizeof(int32_t))
        self.leaves = <Leaf*>self.arena.allocate(max_leaves, sizeof(Leaf))
        self.splits = <Choice*>self.arena.allocate(max_leaves, sizeof(Choice))
        self.choices = <Choice*>self.arena.allocate(2 * max_leaves, sizeof(Choice))
        self.waiting.entries = <Entry*>self.arena.allocate(max_leaves, sizeof(Entry))
        self.features = <int32_t*>self.arena.allocate(matrix.bins.n_features, sizeof(int32_t))
        self.by_feature = <Choice*>self.arena.allocate(matrix.bins.n_features, sizeof(Choice))
        self.bins = <uint16_t*>self.arena.allocate(n_rows, sizeof(uint16_t))
        self.right_rows = <row_t*>self.arena.allocate(n_rows, sizeof(row_t))
        self.right_sums = <Sums*>self.arena.allocate(n_rows, sizeof(Sums))

    def grow(self, const double[::1] weight, uint64_t seed):
        """Returns the RULE, threshold and gain of each split, each leaf's size and each row's leaf.

        Rows of weight zero take no part, and get leaf -1.
        """
        cdef Py_ssize_t leaf
        with nogil:
            self.start_tree(&weight[0], seed)
            self.consider(0)
            while self.waiting.size and self.n_splits + 1 < self.max_leaves:
                leaf = pop(&self.waiting)
                self.split(leaf)
                self.consider(leaf)
                self.consider(self.n_splits)
        return self.export()

    cdef void start_tree(self, const double* weight, uint64_t seed) noexcept nogil:
        """List the rows, and turn their weights and weighted targets into fixed-point numbers."""
        cdef Py_ssize_t i, n = 0
        cdef double total_weight = 0, size = 0
        cdef const double* summary = &self.summary[0]
        cdef row_t* rows = self.rows
        cdef Sums* sums = self.sums
        cdef int64_t steps, total_gradient = 0, total_packed = 0
        cdef Units units = Units(0, 0, 0)
        for i in range(self.matrix.n_rows):
            rows[n] = i
            n += weight[i] > 0
            total_weight += weight[i]
        while n >> units.row_bits:
            units.row_bits += 1
        units.hessian_scale = scale_to_fit(total_weight, min(<int>WEIGHT_BITS, 62 - units.row_bits))
        for i in range(n):
            steps = max(1, <int64_t>(weight[rows[i]] * units.hessian_scale + 0.5))
            sums[i].hessian_and_rows = steps << units.row_bits | 1
            size += steps * fabs(summary[rows[i]])
        cdef double target_scale = scale_to_fit(size, 62) if size > 0 else 1
        units.gradient_scale = units.hessian_scale * target_scale
        for i in range(n):
            steps = sums[i].hessian_and_rows >> units.row_bits
            sums[i].gradient = <int64_t>(steps * summary[rows[i]] * target_scale)
            total_gradient += sums[i].gradient
            total_packed += sums[i].hessian_and_rows

        cdef Sums total = Sums(total_gradient, total_packed)
        self.leaves[0] = Leaf(0, 0, total, Bounds(-INFINITY, INFINITY), 0, 0, False)
        self.seed, self.row_bits = seed, units.row_bits
        self.n_draws = self.n_splits = self.n_choices = self.waiting.size = 0
        for i in range(self.n_threads):
            (<Searcher>self.searchers[i]).start_tree(units, total)
        self.gain_unit = self.searcher.criterion.gain_unit()
        self.min_gain = self.min_gain_per_weight * total_weight * (1 - 1e-9)
        for i in range(self.n_columns):
            self.columns[i] = self.first_order[i]
        if self.is_sparse:
            for i in range(self.matrix.n_rows):
                self.position[i] = -1
            self.note_positions(0, n)

    cdef int consider(self, Py_ssize_t number) except -1 nogil:
        """Queue a leaf if it has a split."""
        cdef Leaf* leaf = &self.leaves[number]
        cdef Py_ssize_t n = rows_of(leaf.total, self.row_bits)
        if n < self.min_rows_to_split or not self.may_grow(leaf):
            return 0
        cdef const row_t* rows = self.rows + leaf.start
        if self.is_pure(rows, n):
            return 0
        self.node = NodeRows(rows, self.sums + leaf.start, n, leaf.total, leaf.start, self.position)
        self.bounds = leaf.bounds
        if not leaf.is_cached:
            leaf.is_cached = self.matrix.cache_rows(self.node.rows, n)
        cdef Choice* best = &self.choices[self.n_choices]
        self.search(&leaf.spent, best)
        if best.gain >= 0 and best.gain * self.gain_unit >= self.min_gain:
            leaf.choice = self.n_choices
            self.n_choices += 1
            push(&self.waiting, best.gain if self.best_first else <double>self.n_choices, number)
        return 0

    cdef inline bint may_grow(self, const Leaf* leaf) noexcept nogil:
        return leaf.depth < self.max_depth and self.n_splits + 1 < self.max_leaves

    cdef bint is_pure(self, const row_t* rows, Py_ssize_t n) noexcept nogil:
        """Targets that differ in the last bit only count as equal."""
        cdef Py_ssize_t output, i
        cdef double first
        for output in range(self.y.shape[0]):
            first = self.y[output, rows[0]]
            for i in range(1, n):
                if fabs(self.y[output, rows[i]] - first) > 2 * DBL_EPSILON * fabs(first):
                    return False
        return True

    cdef int search(self, uint64_t* spent, Choice* best) except -1 nogil:
        """Try a sample of the columns in random order, and more for as long as none can split."""
        cdef Py_ssize_t place
        # Two rows can be split in one way only, so the first split found is as good as any.
        cdef Py_ssize_t n_together = self.n_sampled if self.node.n > 2 else 0
        self.node_seed = draw(~self.seed, self.n_draws)
        best.gain = -1
        for place in range(self.n_sampled):
            self.draw_column(place)
        self.list_features(0, n_together, spent[0])
        if self.is_worth_sharing():
            self.search_on_threads(best)
        else:
            self.searcher.start_node(&self.node, self.bounds)
            self.search_listed(spent, best)

        for place in range(n_together, self.n_columns):
            if best.gain >= 0:
                break
            if place >= self.n_sampled:
                self.draw_column(place)
            self.list_features(place, place + 1, spent[0])
            self.search_listed(spent, best)
        return 0

    cdef inline void list_features(
        self, Py_ssize_t first, Py_ssize_t end, uint64_t spent
    ) noexcept nogil:
        """List the features of the columns in a range of places."""
        cdef const int64_t* own
        cdef Py_ssize_t place, feature, n = 0
        for place in range(first, end):
            own = &self.first_feature[self.columns[place]]
            for feature in range(own[0], own[1]):
                self.features[n] = feature
                n += (spent & bit_of(feature)) == 0
        self.n_features = n

    cdef inline int search_listed(self, uint64_t* spent, Choice* best) except -1 nogil:
        cdef Py_ssize_t n, n_done = 0
        while n_done < self.n_features:
            n = self.lanes.search_some(
                self.features + n_done, self.n_features - n_done, self.node_seed, spent, best
            )
            n_done += n
            self.note_work(n)
        return 0

    cdef inline bint is_worth_sharing(self) noexcept nogil:
        cdef double n_cells = <double>self.node.n * self.n_features
        return self.n_threads > 1 and threads_for(2 * n_cells, self.n_threads) > 1

    cdef int search_on_threads(self, Choice* best) except -1 nogil:
        cdef Py_ssize_t i
        run_tasks(search_task, <void*>self, self.n_threads, self.n_threads)
        for i in range(self.n_features):
            if beats(self.by_feature[i].gain, best.gain):
                best[0] = self.by_feature[i]
        return self.note_work(self.n_features)

    cdef void search_share(self, Py_ssize_t share) noexcept nogil:
        """One thread's part of the listed features."""
        cdef Py_ssize_t i, n = self.n_features
        (<Searcher>self.searchers[share]).start_node(&self.node, self.bounds)
        for i in range(n * share // self.n_threads, n * (share + 1) // self.n_threads):
            self.by_feature[i].gain = -1
            (<Searcher>self.searchers[share]).search(
                self.features[i], draw(self.node_seed, self.features[i]), &self.by_feature[i]
            )

    cdef inline int note_work(self, Py_ssize_t n_features) except -1 nogil:
        """Raise after Ctrl-C, or if the fit was given up."""
        self.work += self.node.n * n_features
        if self.work < WORK_BETWEEN_CLOCKS:
            return 0
        self.work = 0
        if is_time_to_look(&self.last_look):
            with gil:
                PyErr_CheckSignals()
                self.poll()
        return 0

    cdef inline void draw_column(self, Py_ssize_t place) noexcept nogil:
        """One step of a Fisher-Yates shuffle."""
        cdef Py_ssize_t other = place + draw_below(self.seed, self.n_draws, self.n_columns - place)
        if place >= self.n_always:
            self.columns[place], self.columns[other] = self.columns[other], self.columns[place]
        self.n_draws += 1

    cdef void split(self, Py_ssize_t number) noexcept nogil:
        cdef Leaf* left = &self.leaves[number]
        cdef Leaf* right = &self.leaves[self.n_splits + 1]
        cdef Choice* choice = &self.splits[self.n_splits]
        choice[0] = self.choices[left.choice]
        choice.rule.leaf = number
        self.n_splits += 1
        if not self.best_first:
            self.n_choices -= 1  # it was the last one queued, so the choices form a stack
        cdef Py_ssize_t n = rows_of(left.total, self.row_bits)
        right[0] = left[0]
        left.depth = right.depth = left.depth + 1
        right.start += choice.n_left
        cdef Sums total = self.partition(choice, left, n)
        left.total, right.total = total, minus(left.total, total)
        if self.is_sparse:
            self.note_positions(left.start, n)
        if n > FETCHED_ROWS:
            self.fetch_targets(left)
            self.fetch_targets(right)

        cdef int direction = self.searcher.direction[choice.rule.feature]
        if direction == 0 or not self.may_grow(left):
            return
        cdef double middle = (
            left.total.gradient / hessian_of(left.total, self.row_bits)
            + right.total.gradient / hessian_of(right.total, self.row_bits)
        ) / 2
        part_bounds(&left.bounds, &right.bounds, direction, middle)

    cdef Sums partition(self, const Choice* choice, const Leaf* leaf, Py_ssize_t n) noexcept nogil:
        """Move the left rows to the front, keeping their order, without a branch on the data.

        Returns their total; if they cannot be split again, only their number.
        """
        cdef row_t* rows = self.rows + leaf.start
        cdef Sums* sums = self.sums + leaf.start
        cdef row_t* right_rows = self.right_rows
        cdef Sums* right_sums = self.right_sums
        cdef uint16_t* goes_right = self.bins
        cdef Py_ssize_t i, n_left = 0, n_right = 0
        cdef row_t row
        self.matrix.mark_right(&choice.rule, rows, n, goes_right)
        if not self.may_grow(leaf):
            separate(rows, goes_right, n, right_rows, choice.n_left, right_rows + choice.n_left)
            memcpy(rows, right_rows, n * sizeof(row_t))
            return Sums(0, choice.n_left)
        for i in range(n):
            row = rows[i]
            rows[n_left] = right_rows[n_right] = row
            right_sums[n_right] = sums[i]
            sums[n_left] = sums[i]
            n_left += 1 - goes_right[i]
            n_right = i + 1 - n_left
        memcpy(rows + n_left, right_rows, n_right * sizeof(row_t))
        memcpy(sums + n_left, right_sums, n_right * sizeof(Sums))
        if n_left <= n_right:
            return total_of(sums, n_left)
        return minus(leaf.total, total_of(right_sums, n_right))

    cdef void note_positions(self, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(start, start + n):
            self.position[self.rows[i]] = i

    cdef void fetch_targets(self, const Leaf* leaf) noexcept nogil:
        cdef const row_t* rows = self.rows + leaf.start
        cdef Py_ssize_t i, n = rows_of(leaf.total, self.row_bits)
        for i in range(n if n <= FETCHED_ROWS else 0):
            fetch(&self.y[0, rows[i]], sizeof(double))

    cdef tuple export(self):
        cdef Rule[::1] rules = np.empty(self.n_splits, RULE)
        cdef double[::1] thresholds = np.empty(self.n_splits), gains = np.empty(self.n_splits)
        cdef int64_t[::1] leaf_of_row = np.full(self.matrix.n_rows, -1, np.int64)
        cdef int64_t[::1] n_rows = np.empty(self.n_splits + 1, np.int64)
        cdef const row_t* rows
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(self.n_splits):
                rules[i], thresholds[i] = self.splits[i].rule, self.threshold_of(&self.splits[i])
                gains[i] = self.splits[i].gain * self.gain_unit
            for i in range(self.n_splits + 1):
                n_rows[i] = rows_of(self.leaves[i].total, self.row_bits)
                rows = self.rows + self.leaves[i].start
                for j in range(n_rows[i]):
                    leaf_of_row[rows[j]] = i
        return rules.base, thresholds.base, gains.base, n_rows.base, leaf_of_row.base

    cdef double threshold_of(self, const Choice* split) noexcept nogil:
        """The split's threshold, midway between the values on its two sides."""
        cdef Py_ssize_t offset = self.matrix.bins.offset[split.rule.feature]
        if self.matrix.bins.is_categorical[split.rule.feature]:
            return 0
        if split.first_right_bin == MISSING_BIN:
            return INFINITY
        return between(
            self.matrix.bins.cuts[offset + split.rule.last_left_bin, 0],
            self.matrix.bins.cuts[offset + split.first_right_bin - 1, 1],
        )


cdef inline Sums total_of(const Sums* sums, Py_ssize_t n) noexcept nogil:
    cdef Sums total = Sums(0, 0)
    cdef Py_ssize_t i
    for i in range(n):
        total = plus(total, sums[i])
    return total


cdef void search_task(void* grower, Py_ssize_t share, int thread) noexcept nogil:
    (<DeepGrower>grower).search_share(share)
