from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t

from .binned cimport Bins
from .common cimport Rule, Sums, Units
from .memory cimport Arena


cdef struct Split:
    Rule rule  # its feature is -1 if there is no split
    Sums left
    double score  # of both sides together; twice the drop in loss that their steps bring
    double gain  # score less the node's own, in the units of the loss


# Interval that a node's value must stay in, for monotonic constraints.
cdef struct Bounds:
    double lower
    double upper


cdef struct Search:
    const Sums* histogram
    Sums total
    Bounds bounds
    const uint8_t* is_candidate  # per feature; NULL for all
    uint64_t key  # seeds the random cuts
    Split best  # the answer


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
    cdef double min_hessian_share
    cdef bint random_cuts  # one per feature, in place of all
    cdef int n_threads
    cdef Objective objective
    cdef Arena arena

    # The batch in hand
    cdef Search* searches
    cdef Py_ssize_t n_searches
    cdef Py_ssize_t n_blocks  # that the features are cut into
    cdef Split* block_bests

    cdef void start_tree(self, Units units, Sums total) noexcept nogil
    cdef void choose(self, Search* searches, Py_ssize_t n_searches) noexcept nogil
    cdef void search_block(self, Py_ssize_t index) noexcept nogil
    cdef double step(self, Sums sums, Bounds bounds) noexcept nogil


cdef enum:
    # The most nodes that are split at once.
    MAX_BATCH = 32
