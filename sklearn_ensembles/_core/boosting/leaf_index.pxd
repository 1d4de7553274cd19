from libc.stdint cimport uint8_t, uint32_t

from ..binning.binned cimport BinnedMatrix
from ..common cimport CATEGORY_SET_BYTES, Rule
from ..vector.simd cimport ReplayStep
from .partition cimport Partition

cdef enum:
    MOST_REPLAYED_RULES = 255  # a byte holds a row's leaf


# The bins of a feature, shifted so that one signed comparison also places the missing ones.
cdef struct Plane:
    const uint8_t* bins
    uint8_t shift


cdef class LeafIndex:
    cdef Partition partition
    cdef BinnedMatrix matrix
    cdef int n_threads
    cdef uint32_t[::1] leaf_of_row
    cdef readonly Py_ssize_t n_leaves

    # The tree to replay
    cdef ReplayStep[MOST_REPLAYED_RULES] steps
    cdef Plane[MOST_REPLAYED_RULES] planes
    cdef uint8_t[MOST_REPLAYED_RULES][CATEGORY_SET_BYTES] category_sets
    cdef Py_ssize_t n_planes

    cdef void add_step(self, Py_ssize_t number, const Rule* rule) noexcept nogil
    cdef void replay_block(self, Py_ssize_t start) noexcept nogil
