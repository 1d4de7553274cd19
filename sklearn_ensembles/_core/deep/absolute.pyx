"""The absolute error criterion, which needs a median of each side of every cut."""

from libc.stdint cimport int32_t, uint16_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from ..common cimport rows_of
from ..memory cimport Arena
from .criteria cimport Criterion
from .grouping cimport Group, Grouper, NodeRows


cdef struct Ranked:
    double value  # minus the node's middle value
    int32_t row  # position in the node


# Totals over a range of ranks, in a Fenwick tree.
cdef struct Partial:
    double weight
    double weighted_value


cdef class AbsoluteError(Criterion):
    """Adds the rows of one side to a tree of prefix sums over the ranks of their targets.

    One descent of that tree finds the median and the error around it, so a feature costs
    O(n log n).
    """

    cdef const double[:, ::1] y
    cdef Arena arena  # owns the pointers below
    cdef Ranked* ranked  # per output, ascending
    cdef int32_t* rank_of_row  # per output
    cdef Partial* partials  # numbered from 1
    cdef Partial added
    cdef const uint16_t* bins
    cdef int32_t* cursor  # per bin
    cdef int32_t* order  # the node's rows, group by group

    def __init__(self, const double[:, ::1] y, Py_ssize_t n_bins):
        self.y, self.needs_all_rows, self.arena = y, True, Arena()
        self.ranked = <Ranked*>self.arena.allocate(y.size, sizeof(Ranked))
        self.rank_of_row = <int32_t*>self.arena.allocate(y.size, sizeof(int32_t))
        self.partials = <Partial*>self.arena.allocate(y.shape[1] + 1, sizeof(Partial))
        self.cursor = <int32_t*>self.arena.allocate(n_bins, sizeof(int32_t))
        self.order = <int32_t*>self.arena.allocate(y.shape[1], sizeof(int32_t))

    cdef void start_node(self, const NodeRows* node) noexcept nogil:
        cdef Py_ssize_t output, i
        cdef Ranked* ranked
        cdef double middle
        self.node = node
        for output in range(self.y.shape[0]):
            ranked = self.ranked + output * node.n
            for i in range(node.n):
                ranked[i] = Ranked(self.y[output, node.rows[i]], i)
            qsort(ranked, node.n, sizeof(Ranked), compare)
            middle = ranked[node.n // 2].value
            for i in range(node.n):
                ranked[i].value -= middle
                self.rank_of_row[output * node.n + ranked[i].row] = i

    cdef void start_feature(self, Grouper grouper) noexcept nogil:
        self.bins = grouper.bins

    cdef void score_cuts(
        self, const Group* groups, Py_ssize_t n_groups, double* gains
    ) noexcept nogil:
        cdef Py_ssize_t output, i, start = 0
        cdef double whole = 0
        for i in range(n_groups):
            self.cursor[groups[i].bin], gains[i] = start, 0
            start += rows_of(groups[i].sums, self.units.row_bits)
        for i in range(self.node.n):
            self.order[self.cursor[self.bins[i]]] = i
            self.cursor[self.bins[i]] += 1

        for output in range(self.y.shape[0]):
            self.clear()
            for i in range(n_groups):
                self.add_group(output, &groups[i])
                gains[i] -= self.error(output)
            whole += self.error(output)
            self.clear()
            for i in range(n_groups - 1, 0, -1):
                self.add_group(output, &groups[i])
                gains[i - 1] -= self.error(output)
        for i in range(n_groups - 1):
            # Many cuts gain exactly nothing here, and rounding must not choose among them.
            gains[i] = whole + gains[i] if whole + gains[i] > 1e-11 * whole else 0

    cdef double gain_unit(self) noexcept nogil:
        return 1.0 / self.y.shape[0]

    cdef void clear(self) noexcept nogil:
        memset(self.partials, 0, (self.node.n + 1) * sizeof(Partial))
        self.added = Partial(0, 0)

    cdef void add_group(self, Py_ssize_t output, const Group* group) noexcept nogil:
        cdef Py_ssize_t i, place, n = self.node.n, end = self.cursor[group.bin]
        cdef double weight, weighted_value
        for i in range(end - rows_of(group.sums, self.units.row_bits), end):
            place = self.rank_of_row[output * n + self.order[i]]
            weight = self.weight_of(self.node.sums[self.order[i]])
            weighted_value = weight * self.ranked[output * n + place].value
            self.added.weight += weight
            self.added.weighted_value += weighted_value
            place += 1
            while place <= n:
                self.partials[place].weight += weight
                self.partials[place].weighted_value += weighted_value
                place += place & -place

    cdef double error(self, Py_ssize_t output) noexcept nogil:
        """The weighted absolute error of the added rows around their median."""
        cdef Py_ssize_t n = self.node.n, n_below = 0, step = 1
        cdef Partial below = Partial(0, 0)
        cdef const Partial* following
        while 2 * step < n:
            step *= 2
        while step > 0:
            following = &self.partials[min(n_below + step, n)]
            if n_below + step < n and 2 * (below.weight + following.weight) < self.added.weight:
                below.weight += following.weight
                below.weighted_value += following.weighted_value
                n_below += step
            step //= 2
        cdef double median = self.ranked[output * n + n_below].value
        return (
            median * (2 * below.weight - self.added.weight)
            + self.added.weighted_value - 2 * below.weighted_value
        )


cdef int compare(const void* a, const void* b) noexcept nogil:
    cdef const Ranked* first = <Ranked*>a
    cdef const Ranked* second = <Ranked*>b
    if first.value != second.value:
        return -1 if first.value < second.value else 1
    return first.row - second.row
