from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..binning.binned cimport BinnedMatrix
from ..memory cimport Arena
from ..vector.simd cimport SORTED_LANES, Lanes
from .searching cimport Choice, Searcher


cdef class LaneSearcher:
    cdef BinnedMatrix matrix
    cdef Searcher searcher
    cdef bint is_possible
    cdef uint8_t[::1] lanes_of  # per feature: 0 for categories, 2 once it has had missing values
    cdef Py_ssize_t table_lines
    cdef Arena arena  # owns the arrays of the lanes

    # The current features
    cdef Lanes lanes
    cdef int32_t[SORTED_LANES] features  # per lane
    cdef bint is_sorted  # or else tallied

    cdef Py_ssize_t search_some(
        self, const int32_t* features, Py_ssize_t n, uint64_t seed, uint64_t* spent, Choice* best
    ) noexcept nogil
    cdef inline Py_ssize_t score(self, const int32_t* features, Py_ssize_t n) noexcept nogil
    cdef inline Py_ssize_t assign(
        self, const int32_t* features, Py_ssize_t n, int n_lanes
    ) noexcept nogil
    cdef inline bint pays_to_tally(self) noexcept nogil
    cdef inline void sort(self) noexcept nogil
    cdef inline void tally(self) noexcept nogil
    cdef inline void compare(
        self, const int32_t* features, Py_ssize_t n, uint64_t seed, uint64_t* spent, Choice* best
    ) noexcept nogil
    cdef inline bint ends_in_missing(self, int lane) noexcept nogil
    cdef inline void choose_cut(self, int lane, Choice* best) noexcept nogil


cdef inline uint64_t bit_of(Py_ssize_t feature) noexcept nogil:
    """In a set of features, which has room for the first 64 only."""
    return <uint64_t>(feature < 64) << (feature & 63)
