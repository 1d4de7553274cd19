from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t

from ..binning.binned cimport Bins
from ..common cimport Bounds, Rule, Sums, Units
from ..memory cimport Arena
from .candidates cimport Standing


cdef struct Split:
    Rule rule  # its feature is -1 if there is no split
    Sums left
    double score  # of both sides together; twice the drop in loss from their leaf values
    double gain  # the score minus the node's own, in the units of the loss


cdef struct Search:
    Sums total
    Bounds bounds
    const uint8_t* standings  # per feature; NULL if all are sampled
    uint64_t seed  # seeds the random thresholds
    bint may_tie  # whether a split that gains nothing will do, if no other is found
    Split best  # the answer
    Py_ssize_t place  # in the batch


# The best splits that one thread has seen in one search.
cdef struct Findings:
    Split sampled
    Split passed_over
    Split tie  # one that gains nothing
    uint64_t tie_rank  # a draw per feature, of which the highest wins


# The objective of the current tree, in fixed-point units.
cdef struct Objective:
    Units units
    double l1
    double l2
    double min_gain
    int64_t min_rows  # per leaf
    double min_hessian  # per leaf


cdef class SplitFinder:
    cdef Bins bins
    cdef const int8_t[::1] direction  # per feature: -1, 0 or 1
    cdef double l1
    cdef double l2
    cdef double min_gain
    cdef int64_t min_rows
    cdef double min_hessian_fraction
    cdef bint random_thresholds  # one per feature, in place of all
    cdef int n_threads
    cdef Objective objective
    cdef Arena arena
    cdef Findings* findings  # per thread and place in the batch

    cdef void start_tree(self, Units units, Sums total) noexcept nogil
    cdef void begin(self, Search* search, Py_ssize_t place) noexcept nogil
    cdef void search_block(
        self,
        const Search* search,
        const Sums* histogram,
        Py_ssize_t first,
        Py_ssize_t end,
        int thread,
    ) noexcept nogil
    cdef void conclude(self, Search* search) noexcept nogil
    cdef void improve_on(
        self,
        Split* best,
        const Search* search,
        const Sums* histogram,
        Py_ssize_t first,
        Py_ssize_t end,
        Standing standing,
    ) noexcept nogil
    cdef void find_tie(
        self,
        Findings* findings,
        const Search* search,
        const Sums* histogram,
        Py_ssize_t first,
        Py_ssize_t end,
    ) noexcept nogil
    cdef bint qualifies(self, const Split* split, const Search* search) noexcept nogil
    cdef double gain(self, const Search* search, Sums left) noexcept nogil
    cdef double step(self, Sums sums, Bounds bounds) noexcept nogil


cdef enum:
    # The most nodes that are split at once.
    MAX_BATCH = 32
    MAX_SEARCHES = 64  # of their children
