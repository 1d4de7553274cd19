from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from ..binning.binned cimport Bins
from ..common cimport Bounds, Rule, Sums, Units
from ..memory cimport Arena
from .criteria cimport Criterion
from .grouping cimport Group, Grouper, NodeRows


cdef struct Choice:
    double gain  # in the criterion's unit; negative if there is no split
    int32_t n_left  # rows
    int32_t first_right_bin  # of a numeric feature; the missing bin if only that goes right
    Rule rule


cdef class Searcher:
    cdef Bins bins
    cdef Grouper grouper
    cdef Criterion criterion
    cdef const int8_t[::1] direction  # per feature
    cdef bint is_constrained
    cdef Py_ssize_t n_random_thresholds  # 0 to try all cuts
    cdef int64_t min_rows
    cdef double min_weight_fraction
    cdef Arena arena
    cdef double* gains

    # The current tree and node
    cdef int row_bits
    cdef double min_weight
    cdef const NodeRows* node
    cdef Bounds bounds

    cdef void start_tree(self, Units units, Sums total) noexcept nogil
    cdef void start_node(self, const NodeRows* node, Bounds bounds) noexcept nogil
    cdef void search(self, Py_ssize_t feature, uint64_t seed, Choice* best) noexcept nogil
    cdef void search_thresholds(self, Py_ssize_t feature, Choice* best) noexcept nogil
    cdef void set_threshold(self, int32_t below, int32_t above, Choice* best) noexcept nogil
    cdef void search_categories(
        self, Py_ssize_t feature, uint64_t seed, Choice* best
    ) noexcept nogil
    cdef Py_ssize_t best_cut(
        self, Py_ssize_t feature, const Group* groups, Py_ssize_t first, Py_ssize_t end,
        Choice* best
    ) noexcept nogil
    cdef void forbid_cuts(self, const Group* groups, int direction) noexcept nogil


cdef inline bint beats(double gain, double best) noexcept nogil:
    """By more than rounding, so that rescaling y or the weights does not change the tree."""
    return gain >= 0 and gain > best * (1 + 1e-9)


cdef inline bint ties(double gain, double top) noexcept nogil:
    """Whether `top` fails to beat a gain; never if that is NaN."""
    return gain * (1 + 1e-9) >= top
