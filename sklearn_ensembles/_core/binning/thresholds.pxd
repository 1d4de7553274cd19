from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, floor
from libc.stdint cimport uint16_t

from ..common cimport CATEGORY_BINS, MISSING_BIN


cdef inline double between(double left, double right) noexcept nogil:
    """A threshold with left <= threshold < right: the middle, where a float lies there.

    In a rounded column the middle may be another of its values, as 0.2 is between 0.1 and 0.3. So
    it is raised by what float32 can round off, and that value goes left in either precision.
    """
    if right == INFINITY:
        return max(left, DBL_MAX)
    cdef double middle = left / 2 + right / 2
    cdef double raised = middle + 2.0 ** -24 * fabs(left) + 2.0 ** -24 * fabs(right)
    if floor(4 * middle) != 4 * middle and raised < middle / 2 + right / 2:  # quarters are exact
        return raised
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
