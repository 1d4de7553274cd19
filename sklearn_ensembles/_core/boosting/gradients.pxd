from libc.stdint cimport int64_t

from ..common cimport Sums, Units, row_t


cdef Units units_for(sizes) except *


cdef inline Sums to_sums(const double* pair, Units units) noexcept nogil:
    # At least one step, so that no set of rows has a hessian of zero to divide by.
    cdef int64_t hessian = max(1, <int64_t>(pair[1] * units.hessian_scale + 0.5))
    return Sums(<int64_t>(pair[0] * units.gradient_scale), hessian << units.row_bits | 1)


cdef class Gradients:
    cdef double[:, ::1] pairs  # owns the memory
    cdef Sums* by_row  # the same memory, once converted
    cdef const row_t[::1] rows
    cdef Units units
    cdef Sums total
    cdef int64_t[:, ::1] chunk_totals

    cdef void convert_chunk(self, Py_ssize_t chunk) noexcept nogil
