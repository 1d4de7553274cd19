"""Grows a tree whose splits are drawn at random, on the values themselves and not on bins."""

import numpy as np

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..binning.columns cimport Columns
from ..binning.thresholds cimport category_bin
from ..common cimport CATEGORY_SET_BYTES, MISSING_BIN, Rule, add_category, has_category, row_t
from ..draws cimport draw, draw_below
from ..heap cimport Entry, Heap, pop, push
from ..interrupts cimport look_for_signals
from ..memory cimport Arena

from ..rules import RULE

cdef Py_ssize_t ROWS_PER_USUAL_CATEGORY = 3


# The purposes of a node's draws. Each node has its own seed, so growth order changes no split.
cdef enum:
    LEFT_CHILD, RIGHT_CHILD, TARGETS, COLUMNS, FEATURES


cdef struct Row:
    double weight
    float target  # noise, so that a split has a gain and a leaf an impurity
    row_t number  # in the table


cdef struct Totals:
    Py_ssize_t n_rows
    double weight
    double sum  # of weight * target
    double squares  # of weight * target ** 2


cdef struct Split:
    Rule rule
    double threshold
    double gain


# A split that has all rows of the sample on one side, and isolates values too rare to be in it.
cdef struct Guard:
    double threshold
    int32_t feature
    uint8_t catches_left
    uint8_t missing_left


GUARD = np.dtype(
    [("threshold", "f8"), ("feature", "i4"), ("catches_left", "u1"), ("missing_left", "u1")],
    align=True,
)


cdef struct Leaf:
    Py_ssize_t start  # of its rows
    Py_ssize_t depth  # the splits above it, without the guards that it has passed
    uint64_t seed
    Totals total
    Split split  # the one that waits
    Totals[2] sides  # of that split


cdef class RandomGrower:
    """Each split takes one of the columns that vary in its node, all with equal chances.

    `source` says where in `table` each feature is. Column j has the features from
    `first_feature[j]` up to `first_feature[j + 1]`. Missing values and categories that a node has
    not seen go to its heavier side, or if it `isolates` and they are a surprise, to the lighter.
    """

    cdef Columns table
    cdef const int32_t[::1] source
    cdef const uint8_t[::1] is_categorical
    cdef const int64_t[::1] first_feature
    cdef Py_ssize_t max_leaves, max_depth, min_rows, min_rows_to_split
    cdef double min_weight, min_gain
    cdef bint best_first, isolates

    # The current tree
    cdef int32_t[::1] columns  # that it may use
    cdef const Guard[::1] guards
    cdef Arena arena  # owns the pointers below
    cdef Row* rows  # grouped by leaf
    cdef Leaf* leaves
    cdef Split* splits
    cdef Py_ssize_t n_splits
    cdef Heap waiting
    cdef double last_look

    # The current node, by row
    cdef double* values
    cdef uint8_t* goes_right
    cdef Row* right_rows

    def __init__(
        self,
        Columns table,
        const int32_t[::1] source,
        is_categorical,
        const int64_t[::1] first_feature,
        *,
        Py_ssize_t max_leaves,
        Py_ssize_t max_depth,
        Py_ssize_t min_rows,
        Py_ssize_t min_rows_to_split,
        double min_weight,
        double min_gain,
        bint best_first,
        bint isolates,
    ):
        self.table, self.source, self.first_feature = table, source, first_feature
        self.is_categorical = is_categorical.view(np.uint8)
        self.max_leaves, self.max_depth, self.min_rows = max_leaves, max_depth, min_rows
        self.min_rows_to_split = max(min_rows_to_split, 2 * min_rows)
        self.min_weight, self.min_gain = min_weight, min_gain
        self.best_first, self.isolates = best_first, isolates

    def grow(
        self,
        const int64_t[::1] rows,
        const double[::1] weight,
        columns,
        const Guard[::1] guards,
        uint64_t seed,
    ):
        """Returns the arrays of `export`. There is a positive weight for each of the `rows`.

        Nodes at depth d first get guard d, unless its feature is -1.
        """
        cdef Py_ssize_t n_divided = 0
        self.columns = np.array(columns, np.int32)
        self.guards = guards
        self.allocate(rows.shape[0])
        with nogil:
            self.start_tree(&rows[0], &weight[0], rows.shape[0], seed)
            self.consider(0)
            while self.waiting.size and n_divided + 1 < self.max_leaves:
                self.divide(pop(&self.waiting))
                n_divided += 1
        return self.export()

    cdef allocate(self, Py_ssize_t n_rows):
        # There are fewer than two nodes per leaf, and each may have a guard.
        cdef Py_ssize_t n_leaves = self.max_leaves * (3 if self.guards.shape[0] else 1)
        self.arena = Arena()
        self.rows = <Row*>self.arena.allocate(n_rows, sizeof(Row))
        self.leaves = <Leaf*>self.arena.allocate(n_leaves, sizeof(Leaf))
        self.splits = <Split*>self.arena.allocate(n_leaves, sizeof(Split))
        self.waiting.entries = <Entry*>self.arena.allocate(self.max_leaves, sizeof(Entry))
        self.values = <double*>self.arena.allocate(n_rows, sizeof(double))
        self.goes_right = <uint8_t*>self.arena.allocate(n_rows, sizeof(uint8_t))
        self.right_rows = <Row*>self.arena.allocate(n_rows, sizeof(Row))

    cdef void start_tree(
        self, const int64_t* rows, const double* weight, Py_ssize_t n, uint64_t seed
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef uint64_t of_targets = draw(seed, TARGETS)
        for i in range(n):
            self.rows[i] = Row(weight[i], uniform(of_targets, i), rows[i])
            add_row(&self.leaves[0].total, &self.rows[i])
        self.leaves[0].seed = seed
        self.n_splits = self.waiting.size = 0

    cdef int consider(self, Py_ssize_t number) except -1 nogil:
        """Queue a new leaf if it can be split."""
        cdef Leaf* leaf = &self.leaves[number]
        if leaf.depth >= self.max_depth or leaf.total.n_rows < self.min_rows_to_split:
            return 0
        if leaf.depth < self.guards.shape[0] and self.guards[leaf.depth].feature >= 0:
            number = self.add_guard(number)
            leaf = &self.leaves[number]
        if self.draw_split(leaf) and leaf.split.gain >= self.min_gain:
            self.partition(leaf)
            push(&self.waiting, leaf.split.gain if self.best_first else leaf.depth, number)
        return 0

    cdef Py_ssize_t add_guard(self, Py_ssize_t number) noexcept nogil:
        """Returns the leaf that has the rows from now on."""
        cdef Guard guard = self.guards[self.leaves[number].depth]
        cdef Split* split = &self.splits[self.n_splits]
        split.rule.leaf, split.rule.feature = number, guard.feature
        split.threshold, split.rule.missing_left = guard.threshold, guard.missing_left
        self.n_splits += 1
        self.leaves[self.n_splits].depth = self.leaves[number].depth + 1
        if not guard.catches_left:
            return number
        cdef Leaf empty = self.leaves[self.n_splits]
        self.leaves[self.n_splits], self.leaves[number] = self.leaves[number], empty
        return self.n_splits

    cdef int divide(self, Py_ssize_t number) except -1 nogil:
        """Make the split that waits in this leaf."""
        cdef Py_ssize_t right_number = self.n_splits + 1
        cdef Leaf* left = &self.leaves[number]
        cdef Leaf* right = &self.leaves[right_number]
        left.split.rule.leaf = number
        self.splits[self.n_splits] = left.split
        self.n_splits += 1
        left.total, right.total = left.sides[0], left.sides[1]
        right.start, right.depth = left.start + left.total.n_rows, left.depth + 1
        right.seed = draw(left.seed, RIGHT_CHILD)
        left.depth, left.seed = right.depth, draw(left.seed, LEFT_CHILD)
        self.consider(number)
        return self.consider(right_number)

    cdef int draw_split(self, Leaf* leaf) except -1 nogil:
        """Try the columns in random order, until one gives a split."""
        cdef Py_ssize_t i, n_tried = 0, n = self.columns.shape[0]
        cdef uint64_t of_columns = draw(leaf.seed, COLUMNS), of_features = draw(leaf.seed, FEATURES)
        cdef int32_t* columns = &self.columns[0]
        cdef bint is_found = False
        while n_tried < n and not is_found:
            if leaf.total.n_rows > 1000 or n_tried % 64 == 0:  # or the clock would cost more
                look_for_signals(&self.last_look)
            swap(columns, n_tried, n_tried + draw_below(of_columns, n_tried, n - n_tried))
            is_found = self.try_column(leaf, columns[n_tried], draw(of_features, n_tried))
            n_tried += 1
        for i in reversed(range(n_tried)):  # so that every node starts from the same order
            swap(columns, i, i + draw_below(of_columns, i, n - i))
        return is_found

    cdef bint try_column(self, Leaf* leaf, Py_ssize_t column, uint64_t seed) noexcept nogil:
        cdef Py_ssize_t i, first = self.first_feature[column]
        cdef Py_ssize_t n = self.first_feature[column + 1] - first
        cdef Py_ssize_t start = draw_below(seed, 0, n)
        for i in range(n):
            if self.try_feature(leaf, first + (start + i) % n, draw(seed, 1 + i)):
                return True
        return False

    cdef bint try_feature(self, Leaf* leaf, Py_ssize_t feature, uint64_t seed) noexcept nogil:
        cdef Py_ssize_t i, n = leaf.total.n_rows
        for i in range(n):
            self.table.read(
                self.source[feature], self.rows[leaf.start + i].number, 1, &self.values[i]
            )
        memset(&leaf.split, 0, sizeof(Split))
        leaf.split.rule.feature = feature
        if self.is_categorical[feature]:
            return self.split_categories(leaf, seed)
        return self.split_numbers(leaf, seed)

    cdef bint split_numbers(self, Leaf* leaf, uint64_t seed) noexcept nogil:
        """The node's missing values go left, right or apart, with equal chances."""
        cdef Py_ssize_t i, n = leaf.total.n_rows
        cdef const double* values = self.values
        cdef uint8_t* goes_right = self.goes_right
        cdef double threshold, low = INFINITY, high = -INFINITY
        cdef bint has_missing = False
        for i in range(n):
            low = values[i] if values[i] < low else low
            high = values[i] if values[i] > high else high
            has_missing |= isnan(values[i]) != 0
        if low > high or (low == high and not has_missing):
            return False

        cdef uint64_t way = draw_below(seed, 0, 3)
        cdef bint is_apart = has_missing and (way == 2 or low == high)
        cdef bint missing_right = is_apart or way == 1
        threshold = INFINITY if is_apart else threshold_between(low, high, uniform(seed, 1))
        for i in range(n):
            goes_right[i] = missing_right if isnan(values[i]) else values[i] > threshold
        if not self.is_allowed(leaf):
            return False
        leaf.split.threshold = threshold
        if not has_missing:
            missing_right = is_right_heavier(leaf) != self.isolates
        leaf.split.rule.missing_left = not missing_right
        return True

    cdef bint split_categories(self, Leaf* leaf, uint64_t seed) noexcept nogil:
        """Every way to part the node's categories in two is equally likely."""
        cdef Py_ssize_t i, n_seen = 0, n = leaf.total.n_rows
        cdef uint8_t[CATEGORY_SET_BYTES] seen
        cdef uint8_t* right = leaf.split.rule.right_categories
        memset(seen, 0, CATEGORY_SET_BYTES)
        for i in range(n):
            n_seen += not has_category(seen, category_bin(self.values[i]))
            add_category(seen, category_bin(self.values[i]))
        if n_seen < 2:
            return False

        draw_subset(seen, right, seed)
        for i in range(n):
            self.goes_right[i] = has_category(right, category_bin(self.values[i]))
        if not self.is_allowed(leaf):
            return False
        # Among rows that seldom repeat a category, one more is no surprise.
        if is_right_heavier(leaf) != (self.isolates and n >= ROWS_PER_USUAL_CATEGORY * n_seen):
            for i in range(CATEGORY_SET_BYTES):
                right[i] |= ~seen[i]
        leaf.split.rule.missing_left = not has_category(right, MISSING_BIN)
        return True

    cdef bint is_allowed(self, Leaf* leaf) noexcept nogil:
        """Sum the sides that `goes_right` makes, and tell whether both are large enough."""
        cdef Py_ssize_t i
        cdef Totals* sides = leaf.sides
        memset(sides, 0, 2 * sizeof(Totals))
        for i in range(leaf.total.n_rows):
            add_row(&sides[self.goes_right[i]], &self.rows[leaf.start + i])
        for i in range(2):
            if sides[i].n_rows < self.min_rows or sides[i].weight < self.min_weight:
                return False
        cdef double difference = sides[0].sum / sides[0].weight - sides[1].sum / sides[1].weight
        leaf.split.gain = difference ** 2 * sides[0].weight * sides[1].weight / leaf.total.weight
        return True

    cdef void partition(self, const Leaf* leaf) noexcept nogil:
        """Both sides keep their order, so that the table is read front to back."""
        cdef Row* rows = self.rows + leaf.start
        cdef Py_ssize_t i, n_right = 0
        for i in range(leaf.total.n_rows):  # written to both sides, which needs no branch
            self.right_rows[n_right] = rows[i]
            rows[i - n_right] = rows[i]
            n_right += self.goes_right[i]
        memcpy(rows + leaf.sides[0].n_rows, self.right_rows, n_right * sizeof(Row))

    cdef export(self):
        """The splits' RULE, threshold and gain, and a table of the leaves.

        Its rows hold their depth, their number of rows, and the three sums of `Totals`.
        """
        cdef Py_ssize_t i, n = self.n_splits
        rules = np.empty(n, RULE)
        cdef uint8_t[::1] rule_bytes = rules.view(np.uint8)
        cdef double[::1] threshold = np.empty(n), gain = np.empty(n)
        cdef double[:, ::1] leaves = np.empty((5, n + 1))
        cdef Totals total
        for i in range(n):
            memcpy(&rule_bytes[i * sizeof(Rule)], &self.splits[i].rule, sizeof(Rule))
            threshold[i], gain[i] = self.splits[i].threshold, self.splits[i].gain
        for i in range(n + 1):
            total = self.leaves[i].total
            leaves[0, i], leaves[1, i] = self.leaves[i].depth, total.n_rows
            leaves[2, i], leaves[3, i], leaves[4, i] = total.weight, total.sum, total.squares
        return rules, threshold.base, gain.base, leaves.base


cdef inline double uniform(uint64_t seed, uint64_t index) noexcept nogil:
    return (draw(seed, index) >> 11) * 2.0 ** -53


cdef inline void swap(int32_t* items, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    items[i], items[j] = items[j], items[i]


cdef inline bint is_right_heavier(const Leaf* leaf) noexcept nogil:
    """It must be heavier by a margin, so that rescaled weights decide a tie the same way."""
    return leaf.sides[1].weight > leaf.sides[0].weight * (1 + 1e-9)


cdef inline void add_row(Totals* total, const Row* row) noexcept nogil:
    total.n_rows += 1
    total.weight += row.weight
    total.sum += row.weight * row.target
    total.squares += row.weight * row.target * row.target


cdef inline double threshold_between(double low, double high, double share) noexcept nogil:
    """Ensures low <= threshold < high. An infinite value is split from all the finite ones."""
    if high == INFINITY and (low > -INFINITY or share < 0.5):
        return DBL_MAX
    cdef double threshold = (1 - share) * low + share * high  # high - low could overflow
    return threshold if low <= threshold < high else low


cdef void draw_subset(const uint8_t* categories, uint8_t* subset, uint64_t seed) noexcept nogil:
    """Draw a subset of two or more categories that is neither empty nor complete."""
    cdef Py_ssize_t i, n_draws = 0
    cdef bint has_some = False, lacks_some = False
    while not (has_some and lacks_some):
        has_some = lacks_some = False
        for i in range(CATEGORY_SET_BYTES):
            subset[i] = categories[i] & draw(seed, n_draws + i)
            has_some |= subset[i] != 0
            lacks_some |= subset[i] != categories[i]
        n_draws += CATEGORY_SET_BYTES
