from libc.stdint cimport int64_t, uint32_t

from ..memory cimport Arena


cdef enum NumberType:
    FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64


cdef struct Column:
    const char* data  # the first stored value
    Py_ssize_t stride  # bytes from one stored value to the next
    NumberType type
    const uint32_t* rows  # of a sparse column's stored values, ascending; NULL if it is dense
    Py_ssize_t n_stored


cdef class Columns:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_columns
    cdef Column* columns
    cdef Arena arena
    cdef list owners  # the arrays that `columns` points into

    cdef Column describe(self, array) except *
    cdef void read(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil
    cdef void read_stored(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil


cdef inline Py_ssize_t first_at_least(
    const uint32_t* ascending, Py_ssize_t n, int64_t value
) noexcept nogil:
    cdef Py_ssize_t middle, low = 0
    while low < n:
        middle = (low + n) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            n = middle
    return low
