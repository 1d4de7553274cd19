"""Finds a node's best split on one feature."""

import numpy as np

from libc.math cimport fabs
from libc.string cimport memset

from ..binning.binned cimport BinnedMatrix
from ..common cimport (
    CATEGORY_BINS,
    CATEGORY_SET_BYTES,
    MISSING_BIN,
    add_category,
    hessian_of,
    minus,
    plus,
    rows_of,
    unseen_go_left,
)
from ..draws cimport draw_below


cdef class Searcher:
    """Each thread has its own, with its own criterion."""

    def __init__(
        self,
        BinnedMatrix matrix,
        Criterion criterion,
        *,
        direction,
        Py_ssize_t n_random_thresholds,
        int64_t min_rows,
        double min_weight_fraction,
    ):
        self.bins, self.criterion = matrix.bins, criterion
        self.n_random_thresholds = n_random_thresholds
        self.grouper = Grouper(matrix, not criterion.needs_all_rows, n_random_thresholds)
        self.direction, self.is_constrained = np.asarray(direction, np.int8), np.any(direction)
        self.min_rows, self.min_weight_fraction = min_rows, min_weight_fraction
        self.arena = Arena()
        self.gains = <double*>self.arena.allocate(matrix.bins.n_bins.max() + 4, sizeof(double))

    cdef void start_tree(self, Units units, Sums total) noexcept nogil:
        self.row_bits = units.row_bits
        self.min_weight = self.min_weight_fraction * hessian_of(total, units.row_bits)
        self.criterion.units, self.criterion.weight_unit = units, 1 / units.hessian_scale

    cdef void start_node(self, const NodeRows* node, Bounds bounds) noexcept nogil:
        self.node, self.bounds = node, bounds
        self.criterion.start_node(node)

    cdef void search(self, Py_ssize_t feature, uint64_t seed, Choice* best) noexcept nogil:
        """Replace `best` if the feature has a better split. `seed` seeds the random cuts."""
        cdef Py_ssize_t n_bins = self.bins.offset[feature + 1] - self.bins.offset[feature]
        cdef bint is_categorical = self.bins.is_categorical[feature]
        if not self.grouper.load(feature, self.node):
            return
        if self.n_random_thresholds and not is_categorical:
            self.grouper.group_at_random(self.n_random_thresholds, seed, self.node.total)
        else:
            self.grouper.group_by_bin(n_bins)
        self.criterion.start_feature(self.grouper)
        if is_categorical:
            self.search_categories(feature, seed, best)
        else:
            self.search_thresholds(feature, best)

    cdef void search_thresholds(self, Py_ssize_t feature, Choice* best) noexcept nogil:
        cdef Group* groups = self.grouper.groups
        cdef bint has_missing = groups[0].bin == MISSING_BIN
        cdef Py_ssize_t other, last, n_cuts = self.grouper.n_groups - 1
        cdef int32_t below, above
        if has_missing:  # try it last, and then first
            groups[self.grouper.n_groups] = groups[0]
            last = self.best_cut(feature, groups + 1, 0, n_cuts, best)
            other = self.best_cut(feature, groups, 1, n_cuts, best)
            if last < 0 and other < 0:
                return
            best.rule.missing_left = other >= 0
            last = other if other >= 0 else last + 1
        else:
            last = self.best_cut(feature, groups, 0, n_cuts, best)
            if last < 0:
                return

        below, above = groups[last].bin, groups[last + 1].bin
        if self.n_random_thresholds and above != MISSING_BIN:
            below = self.grouper.random_thresholds[below - 1]
            above = below + 1
        self.set_threshold(below, above, best)

    cdef void set_threshold(self, int32_t below, int32_t above, Choice* best) noexcept nogil:
        """Place the threshold between two bins that hold rows of the node."""
        cdef const int64_t* offset = &self.bins.offset[best.rule.feature]
        best.rule.last_left_bin = offset[1] - offset[0] - 1 if above == MISSING_BIN else below
        best.first_right_bin = above

    cdef void search_categories(
        self, Py_ssize_t feature, uint64_t seed, Choice* best
    ) noexcept nogil:
        cdef double[CATEGORY_BINS] ranks
        cdef Group* groups = self.grouper.groups
        cdef Py_ssize_t i, j, last = -1, n_groups = self.grouper.n_groups
        self.criterion.rank(groups, n_groups, ranks)
        for i in range(1, n_groups):
            j = i
            while j > 0 and ranks[j - 1] - ranks[j] > 1e-11 * fabs(ranks[j]):
                ranks[j - 1], ranks[j] = ranks[j], ranks[j - 1]
                groups[j - 1], groups[j] = groups[j], groups[j - 1]
                j -= 1
        if self.n_random_thresholds == 0:
            last = self.best_cut(feature, groups, 0, n_groups - 1, best)
        for i in range(self.n_random_thresholds):
            # Otherwise categories, searched in full, would crowd out the numeric columns.
            j = draw_below(seed, i, n_groups - 1)
            if self.best_cut(feature, groups, j, j + 1, best) >= 0:
                last = j
        if last < 0:
            return
        cdef Sums left = Sums(0, 0), missing = Sums(0, 0)
        for i in range(n_groups):
            if i <= last:
                left = plus(left, groups[i].sums)
            if groups[i].bin == MISSING_BIN:
                best.rule.missing_left, missing = i <= last, groups[i].sums
        cdef bint unseen_left = unseen_go_left(
            left, self.node.total, missing, best.rule.missing_left, self.row_bits
        )
        memset(best.rule.right_categories, 0, CATEGORY_SET_BYTES)
        for i in range(last + 1 if unseen_left else 0, n_groups if unseen_left else last + 1):
            add_category(best.rule.right_categories, groups[i].bin)
        if not unseen_left:
            for i in range(CATEGORY_SET_BYTES):
                best.rule.right_categories[i] ^= 0xFF

    cdef Py_ssize_t best_cut(
        self, Py_ssize_t feature, const Group* groups, Py_ssize_t first, Py_ssize_t end,
        Choice* best
    ) noexcept nogil:
        """The last left group of the best cut in a range, or -1 if it does not beat `best`."""
        cdef Py_ssize_t i, last = 0
        cdef double* gains = self.gains
        cdef double even = -1, odd = -1
        self.criterion.score_cuts(groups, self.grouper.n_groups, gains)
        if self.min_rows > 1 or self.min_weight > 0 or self.is_constrained:
            self.forbid_cuts(groups, self.direction[feature])
        gains[end] = -1
        for i in range(first, end, 2):  # two chains of maxima take half the time of one
            even, odd = max(even, gains[i]), max(odd, gains[i + 1])
        cdef double top = max(even, odd)
        if not beats(top, best.gain):
            return -1

        best.gain, best.n_left, best.rule.feature = top, 0, feature
        for last in range(end):
            best.n_left += rows_of(groups[last].sums, self.row_bits)
            if last >= first and not beats(top, gains[last]):
                break
        best.rule.missing_left = 2 * <Py_ssize_t>best.n_left >= self.node.n
        return last

    cdef void forbid_cuts(self, const Group* groups, int direction) noexcept nogil:
        """Rule out cuts that leave too little on a side or break a monotonic constraint."""
        cdef Sums right, left = Sums(0, 0)
        cdef double left_mean, right_mean
        cdef int row_bits = self.row_bits
        cdef Py_ssize_t i
        for i in range(self.grouper.n_groups - 1):
            left = plus(left, groups[i].sums)
            right = minus(self.node.total, left)
            if (
                min(rows_of(left, row_bits), rows_of(right, row_bits)) < self.min_rows
                or min(hessian_of(left, row_bits), hessian_of(right, row_bits)) < self.min_weight
            ):
                self.gains[i] = -1
            elif self.is_constrained:
                left_mean = left.gradient / hessian_of(left, row_bits)
                right_mean = right.gradient / hessian_of(right, row_bits)
                if (
                    direction * (right_mean - left_mean) < 0
                    or min(left_mean, right_mean) < self.bounds.lower
                    or max(left_mean, right_mean) > self.bounds.upper
                ):
                    self.gains[i] = -1
