from libc.stdint cimport int64_t

from ..common cimport Sums, Units, row_t


cdef Units units_for(sizes) except *


cdef class Gradients:
    cdef double[:, ::1] pairs  # owns the memory
    cdef Sums* by_row  # the same memory, once converted
    cdef const row_t[::1] rows
    cdef readonly Units units
    cdef Sums total
    cdef int64_t[:, ::1] chunk_totals

    cdef void convert_chunk(self, Py_ssize_t chunk) noexcept nogil
