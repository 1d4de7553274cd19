from libc.stdint cimport int64_t

from ..binning.binned cimport Bins
from ..common cimport Rule, Sums, Units


cdef struct Request:
    Py_ssize_t part
    Sums total  # over its rows
    Sums* histogram  # where it will be kept, or NULL if it is needed only for the moment


cdef class HistogramSource:
    cdef readonly Bins bins
    cdef Py_ssize_t n_slots  # bins of all features

    # Of the current tree
    cdef Units units
    cdef Sums total

    cdef int divide(self, const Rule* rules, Py_ssize_t n_rules) except -1 nogil
    cdef Py_ssize_t prepare(self, const Request* requests, Py_ssize_t n_requests) except -1 nogil
    cdef void fill(
        self, const Request* request, Py_ssize_t first, Py_ssize_t end, Sums* histogram
    ) noexcept nogil
    cdef double time_to_fill(self, int64_t n_rows) noexcept nogil
    cdef bint is_worth_keeping(self, int64_t n_rows) noexcept nogil
