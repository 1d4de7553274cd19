"""Measures a cut's gain: a node's weight times impurity, minus the same of its two children.

A cut is a candidate split between two adjacent groups of rows; see grouping.pyx.
Gains are compared in whatever unit is cheapest, and `gain_unit` converts the best one.
"""

from libc.math cimport M_LN2, log
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memcpy, memset

from ..common cimport hessian_of, minus, plus
from ..memory cimport Arena
from ..vector.simd cimport (
    TALLIED_LANES,
    NodeClasses,
    NodeSums,
    Term,
    score_sorted_classes,
    score_sorted_sums,
    score_tallied_classes,
    score_tallied_sums,
)

# A sum this much smaller than what it was subtracted from is rounding, and stands for zero.
cdef double NEGLIGIBLE = 1e-13


cdef class Criterion:
    """Each thread has its own, since they keep scratch space."""

    cdef void start_node(self, const NodeRows* node) noexcept nogil:
        self.node = node

    cdef void start_feature(self, Grouper grouper) noexcept nogil:
        """Take note of new groups, which may then be scored in several orders."""

    cdef void rank(self, const Group* groups, Py_ssize_t n_groups, double* ranks) noexcept nogil:
        """A number per category, in whose order the best split is sought."""
        cdef Py_ssize_t i
        for i in range(n_groups):
            ranks[i] = groups[i].sums.gradient / hessian_of(groups[i].sums, self.units.row_bits)

    cdef void score_cuts(
        self, const Group* groups, Py_ssize_t n_groups, double* gains
    ) noexcept nogil:
        """Write the gain of cutting after each group but the last; -1 if that is not allowed."""

    cdef double gain_unit(self) noexcept nogil:
        return 1

    # A criterion that `scores_lanes` gives the same gains in the ways below, to the bit.

    cdef void score_sorted(self, Lanes* lanes) noexcept nogil:
        """Score the cut after each key."""

    cdef void tally(self, Lanes* lanes, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        """Add `n` of the node's rows, whose bins the lanes hold, to the table."""

    cdef void score_tallied(self, Lanes* lanes) noexcept nogil:
        """Score the cut after each bin, and clear the table."""


cdef class SingleSum(Criterion):
    """Squared error of one output, which for 0 and 1 is half the Gini impurity."""

    cdef double factor

    def __init__(self, double factor):
        self.factor, self.scores_lanes, self.lines_per_bin = factor, True, 2

    cdef void score_cuts(
        self, const Group* groups, Py_ssize_t n_groups, double* gains
    ) noexcept nogil:
        cdef int row_bits = self.units.row_bits
        cdef int64_t total = self.node.total.hessian_and_rows >> row_bits
        cdef double mean = self.node.total.gradient / <double>total
        cdef int64_t left_sum = 0, left_weight = 0
        cdef double excess
        cdef Py_ssize_t i
        for i in range(n_groups - 1):
            left_sum += groups[i].sums.gradient
            left_weight += groups[i].sums.hessian_and_rows >> row_bits
            # In this form, a node far from zero loses no digits to its mean.
            excess = left_sum - mean * left_weight
            gains[i] = excess * excess * total / (<double>left_weight * (total - left_weight))

    cdef double gain_unit(self) noexcept nogil:
        cdef double target_unit = self.units.hessian_scale / self.units.gradient_scale
        return self.factor * target_unit / self.units.gradient_scale

    cdef void score_sorted(self, Lanes* lanes) noexcept nogil:
        cdef NodeSums node = self.describe_node()
        score_sorted_sums(lanes, &node)

    cdef void tally(self, Lanes* lanes, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        cdef Sums* table = <Sums*>lanes.table
        cdef const Sums* sums = self.node.sums + start
        cdef const uint16_t* bins = lanes.bins[0][0]
        cdef Sums row
        cdef Py_ssize_t i, lane, cell
        for i in range(n):
            row = sums[i]
            for lane in range(TALLIED_LANES):
                cell = <Py_ssize_t>bins[i * TALLIED_LANES + lane] * TALLIED_LANES + lane
                table[cell] = plus(table[cell], row)

    cdef void score_tallied(self, Lanes* lanes) noexcept nogil:
        cdef NodeSums node = self.describe_node()
        score_tallied_sums(lanes, &node)

    cdef inline NodeSums describe_node(self) noexcept nogil:
        cdef int row_bits = self.units.row_bits
        cdef double weight = hessian_of(self.node.total, row_bits)
        return NodeSums(self.node.sums, row_bits, weight, self.node.total.gradient / weight)


cpdef enum Impurity:
    GINI, ENTROPY, SQUARED_ERROR, POISSON


cdef class ManySums(Criterion):
    """Impurities that depend on one sum per slot: a class's weight, or an output's weighted total.

    For classes, `y` holds slot numbers. A node keeps only the slots that its rows use, and deep
    nodes use few.
    """

    cdef Impurity impurity
    cdef const double[:, ::1] y
    cdef Py_ssize_t n_outputs, n_slots
    cdef Arena arena  # owns the pointers below

    # The current node. Rows have one term per output.
    cdef Py_ssize_t width
    cdef int32_t* local_slot  # per slot of y
    cdef Term* terms
    cdef double* total

    # The current feature
    cdef int64_t* line_of_bin  # where its line of `table` starts
    cdef double* table  # a line of `width` sums per group
    cdef double* scratch  # four lines

    def __init__(
        self, Impurity impurity, const double[:, ::1] y, Py_ssize_t n_slots, Py_ssize_t n_bins
    ):
        self.impurity, self.y, self.n_outputs, self.n_slots = impurity, y, y.shape[0], n_slots
        self.scores_lanes = impurity == GINI and self.n_outputs == 1
        self.lines_per_bin = n_slots
        self.arena = Arena()
        self.local_slot = <int32_t*>self.arena.allocate(n_slots, sizeof(int32_t))
        self.terms = <Term*>self.arena.allocate(y.size, sizeof(Term))
        self.total = <double*>self.arena.allocate(n_slots, sizeof(double))
        self.line_of_bin = <int64_t*>self.arena.allocate(n_bins, sizeof(int64_t))
        self.table = <double*>self.arena.allocate(n_bins * n_slots, sizeof(double))
        self.scratch = <double*>self.arena.allocate(4 * n_slots, sizeof(double))

    cdef void start_node(self, const NodeRows* node) noexcept nogil:
        cdef bint has_classes = self.impurity == GINI or self.impurity == ENTROPY
        cdef Py_ssize_t output, i, slot
        cdef Term* term = self.terms
        cdef double origin
        self.node, self.width = node, 0
        memset(self.local_slot, -1, self.n_slots * sizeof(int32_t))
        for output in range(self.n_outputs):
            # Squared error is the same from any origin; a near one keeps its digits.
            origin = self.y[output, node.rows[0]] if self.impurity == SQUARED_ERROR else 0
            for i in range(node.n):
                slot = <Py_ssize_t>self.y[output, node.rows[i]] if has_classes else output
                if self.local_slot[slot] < 0:
                    self.local_slot[slot], self.total[self.width] = self.width, 0
                    self.width += 1
                term.slot, term.value = self.local_slot[slot], self.weight_of(node.sums[i])
                if not has_classes:
                    term.value *= self.y[output, node.rows[i]] - origin
                self.total[term.slot] += term.value
                term += 1
        self.lines_per_bin = self.width

    cdef void start_feature(self, Grouper grouper) noexcept nogil:
        cdef Py_ssize_t i, output, row, slot, width = self.width
        cdef const uint16_t* bins = grouper.bins
        cdef const Term* terms
        cdef double* table = self.table
        cdef int64_t* line_of_bin = self.line_of_bin
        cdef double* rest = self.scratch
        memset(table, 0, grouper.n_groups * width * sizeof(double))
        for i in range(grouper.n_groups):
            line_of_bin[grouper.groups[i].bin] = i * width
        for output in range(self.n_outputs):
            terms = self.terms + output * self.node.n
            if grouper.skipped_bin < 0:
                for i in range(grouper.n_entries):
                    table[line_of_bin[bins[i]] + terms[i].slot] += terms[i].value
                continue
            for i in range(grouper.n_entries):
                row = grouper.entry_rows[i]
                table[line_of_bin[bins[i]] + terms[row].slot] += terms[row].value
        if grouper.skipped_bin >= 0:  # its group gets all that the entries leave
            memcpy(rest, self.total, width * sizeof(double))
            for i in range(grouper.n_groups):
                for slot in range(width):
                    rest[slot] -= table[i * width + slot]
            for slot in range(width):
                table[line_of_bin[grouper.skipped_bin] + slot] += rest[slot]

    cdef void rank(self, const Group* groups, Py_ssize_t n_groups, double* ranks) noexcept nogil:
        """Project the groups' means on the direction of the one that stands out most."""
        cdef double* direction = self.scratch
        cdef double* deviation = self.scratch + self.width
        cdef double size, greatest = -1
        cdef Py_ssize_t i, slot
        for i in range(n_groups):
            self.deviate(&groups[i], deviation)
            size = self.weight_of(groups[i].sums) * dot(deviation, deviation, self.width)
            if size > greatest * (1 + 1e-9):
                greatest = size
                for slot in range(self.width):
                    direction[slot] = deviation[slot]
        for i in range(n_groups):
            self.deviate(&groups[i], deviation)
            ranks[i] = dot(deviation, direction, self.width)

    cdef void deviate(self, const Group* group, double* out) noexcept nogil:
        """The group's mean minus the node's."""
        cdef const double* line = self.table + self.line_of_bin[group.bin]
        cdef Py_ssize_t slot
        for slot in range(self.width):
            out[slot] = (
                line[slot] / self.weight_of(group.sums)
                - self.total[slot] / self.weight_of(self.node.total)
            )

    cdef void score_cuts(
        self, const Group* groups, Py_ssize_t n_groups, double* gains
    ) noexcept nogil:
        cdef double* left = self.scratch
        cdef const double* total = self.total
        cdef const double* line
        cdef double weight = self.weight_of(self.node.total), left_weight, right_weight
        cdef double share, excess, squares
        cdef Py_ssize_t i, slot, width = self.width
        cdef Sums left_sums = Sums(0, 0)
        memset(left, 0, width * sizeof(double))
        for i in range(n_groups - 1):
            line = self.table + self.line_of_bin[groups[i].bin]
            left_sums = plus(left_sums, groups[i].sums)
            left_weight = self.weight_of(left_sums)
            right_weight = self.weight_of(minus(self.node.total, left_sums))
            share, squares = left_weight / weight, 0
            for slot in range(width):
                left[slot] += line[slot]
                excess = left[slot] - share * total[slot]
                squares += excess * excess
            if self.impurity == GINI or self.impurity == SQUARED_ERROR:
                gains[i] = squares / (share * right_weight)
            else:
                gains[i] = self.likelihood_gain(left, share, right_weight / weight)

    cdef double likelihood_gain(
        self, const double* left, double left_share, double right_share
    ) noexcept nogil:
        """Entropy and the Poisson deviance both compare each sum with its expected value."""
        cdef double right, total, gain = 0
        cdef Py_ssize_t slot
        for slot in range(self.width):
            total = self.total[slot]
            right = total - left[slot]
            if left[slot] > NEGLIGIBLE * total:
                gain += left[slot] * log(left[slot] / (left_share * total))
            if right > NEGLIGIBLE * total:
                gain += right * log(right / (right_share * total))
            if self.impurity == POISSON and min(left[slot], right) < NEGLIGIBLE * total:
                return -1  # a mean of zero would call every later count impossible
        return max(gain, 0.0)

    cdef double gain_unit(self) noexcept nogil:
        return 1 / (self.n_outputs * (M_LN2 if self.impurity == ENTROPY else 1.0))

    cdef void score_sorted(self, Lanes* lanes) noexcept nogil:
        cdef NodeClasses node = self.describe_node()
        score_sorted_classes(lanes, &node)

    cdef void tally(self, Lanes* lanes, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        cdef const Sums* sums = self.node.sums + start
        cdef const Term* terms = self.terms + start
        cdef const uint16_t* bins = lanes.bins[0][0]
        cdef int64_t* table = lanes.table
        cdef int64_t* own
        cdef int64_t packed
        cdef Py_ssize_t i, lane, stride = self.width * TALLIED_LANES
        for i in range(n):
            own, packed = table + terms[i].slot * TALLIED_LANES, sums[i].hessian_and_rows
            for lane in range(TALLIED_LANES):
                own[bins[i * TALLIED_LANES + lane] * stride + lane] += packed

    cdef void score_tallied(self, Lanes* lanes) noexcept nogil:
        cdef NodeClasses node = self.describe_node()
        score_tallied_classes(lanes, &node)

    cdef inline NodeClasses describe_node(self) noexcept nogil:
        cdef double weight = self.weight_of(self.node.total)
        return NodeClasses(
            self.terms, self.total, self.scratch, self.width, self.units.row_bits, weight,
            self.weight_unit
        )


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += a[i] * b[i]
    return total
