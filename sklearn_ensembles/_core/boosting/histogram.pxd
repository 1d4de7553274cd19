from ..binning.binned cimport BinnedMatrix
from ..common cimport Sums
from ..memory cimport Arena
from .accumulation cimport Piece
from .partition cimport Partition
from .source cimport HistogramSource, Request
from .splitting cimport MAX_SEARCHES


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
    cdef Piece* shares  # their rows, as far as those are added before fill()
    cdef Py_ssize_t[MAX_SEARCHES + 1] first_share  # per request; one more closes the last

    cdef Py_ssize_t count_shares(self, const Request* request, Py_ssize_t most_rows) noexcept nogil
