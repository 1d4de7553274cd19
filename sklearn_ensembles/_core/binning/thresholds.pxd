from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport uint16_t

from ..common cimport CATEGORY_BINS, MISSING_BIN


cdef inline double between(double left, double right) noexcept nogil:
    """A threshold with left <= threshold < right: the middle, where a float lies there."""
    if right == INFINITY:
        return max(left, DBL_MAX)
    cdef double middle = left / 2 + right / 2
    return middle if left <= middle < right else left


cdef inline uint16_t category_bin(double code) noexcept nogil:
    return <uint16_t>code if 0 <= code < CATEGORY_BINS else MISSING_BIN


cdef void find_bins(
    const double* thresholds,
    Py_ssize_t n_thresholds,
    const double* values,
    Py_ssize_t n,
    uint16_t* bins,
) noexcept nogil
