from ..common cimport Sums
from ..memory cimport Arena


cdef class HistogramPool:
    cdef Arena arena
    cdef Sums* memory
    cdef Py_ssize_t n_histograms
    cdef Py_ssize_t n_slots
    cdef Sums** free
    cdef Py_ssize_t n_free

    cdef void reset(self) noexcept nogil
    cdef Sums* take(self) noexcept nogil
    cdef void give_back(self, Sums* histogram) noexcept nogil
