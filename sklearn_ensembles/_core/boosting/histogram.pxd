from ..binning.binned cimport BinnedMatrix
from ..common cimport Sums
from ..memory cimport Arena
from .partition cimport Partition
from .source cimport HistogramSource, Request


cdef class HistogramBuilder(HistogramSource):
    cdef readonly Partition partition
    cdef BinnedMatrix matrix
    cdef int n_threads
    cdef double cells_per_row
    cdef Arena arena
    cdef Sums* spares  # n_threads - 1 histograms, for threads that share a request's rows
    cdef object gradients  # owns by_row
    cdef const Sums* by_row

    # The requests that were prepared last
    cdef const Request* requests
    cdef Py_ssize_t n_shares  # that each one's rows were added in; 0 leaves that to fill()

    cdef Py_ssize_t shares_for(self, const Request* request) noexcept nogil
    cdef void add_share(self, const Request* request, Py_ssize_t share) noexcept nogil
