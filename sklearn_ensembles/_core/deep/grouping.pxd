from libc.stdint cimport int32_t, uint16_t, uint64_t

from ..binning.binned cimport BinnedMatrix
from ..common cimport Sums, row_t
from ..memory cimport Arena


# A node's rows. In their Sums, the hessian is the weight and the gradient is weight times target.
cdef struct NodeRows:
    const row_t* rows  # ascending
    const Sums* sums  # per row
    Py_ssize_t n
    Sums total
    Py_ssize_t start  # of these rows among the tree's
    const int32_t* position  # of every row among the tree's, or -1; for a sparse matrix only


# The rows of a node that share a bin, or lie between two random cuts.
cdef struct Group:
    Sums sums
    int32_t bin


cdef class Grouper:
    cdef BinnedMatrix matrix
    cdef bint may_skip_zeros  # of a sparse matrix
    cdef bint may_skip_lowest
    cdef Arena arena  # owns the pointers below

    # The entries of the current feature: all the node's rows, or those outside one bin
    cdef Py_ssize_t n_entries
    cdef uint16_t* bins
    cdef const Sums* sums
    cdef int32_t* entry_rows  # positions in the node; used only if `skipped_bin` is set
    cdef Sums* entry_sums
    cdef int32_t skipped_bin  # the bin of the rows that are not entries, or -1
    cdef Sums skipped_sums

    cdef Group* groups  # by ascending bin, with room for one more
    cdef Py_ssize_t n_groups
    cdef uint16_t* random_thresholds  # the last bin below each cut, ascending

    # All zero between calls
    cdef Sums* by_bin
    cdef uint64_t* occupied  # a bit per bin
    cdef uint64_t* occupied_words  # a bit per word of `occupied`

    cdef bint load(self, Py_ssize_t feature, const NodeRows* node) noexcept nogil
    cdef bint skip_lowest_bin(self, const NodeRows* node) noexcept nogil
    cdef void load_stored(self, Py_ssize_t feature, const NodeRows* node) noexcept nogil
    cdef void group_by_bin(self, Py_ssize_t n_bins) noexcept nogil
    cdef void group_by_sorting(self) noexcept nogil
    cdef void group_by_mask(self, Py_ssize_t n_bins) noexcept nogil
    cdef void group_by_histogram(self, Py_ssize_t n_bins) noexcept nogil
    cdef void group_at_random(self, Py_ssize_t n_cuts, uint64_t seed, Sums total) noexcept nogil
    cdef void insert_skipped(self) noexcept nogil
