from .binned cimport BinnedMatrix
from .common cimport Sums, row_t
from .memory cimport Arena


cdef struct Request:
    const row_t* rows
    Py_ssize_t n_rows
    Sums total  # over those rows
    Sums* histogram  # to fill: the sums of each bin of each feature
    Sums* parent  # if not NULL, a histogram to subtract this one from, which leaves the sibling's


# A rectangle of one request's rows and features, for one thread.
cdef struct Piece:
    const row_t* rows
    Py_ssize_t n_rows
    Py_ssize_t first_feature
    Py_ssize_t end_feature
    Sums* histogram


cdef class HistogramBuilder:
    cdef BinnedMatrix matrix
    cdef bint is_sparse
    cdef int n_threads
    cdef Py_ssize_t n_slots  # bins of all features
    cdef double cells_per_row
    cdef Arena arena
    cdef Sums* spares  # n_threads - 1 histograms, for threads that share a request's rows

    # The batch in hand
    cdef const Request* requests
    cdef const Sums* by_row
    cdef Py_ssize_t n_parts  # that each request's rows are cut into
    cdef Py_ssize_t n_blocks  # that the features are cut into

    cdef void build(
        self, const Request* requests, Py_ssize_t n_requests, const Sums* by_row
    ) noexcept nogil
    cdef void build_together(
        self, const Request* requests, Py_ssize_t n_requests, Py_ssize_t n_parts, int n_threads
    ) noexcept nogil
    cdef Piece piece(self, Py_ssize_t request, Py_ssize_t part, Py_ssize_t block) noexcept nogil
    cdef void accumulate(self, Py_ssize_t index) noexcept nogil
    cdef void finish(self, Py_ssize_t index) noexcept nogil


cdef class HistogramPool:
    cdef Arena arena
    cdef Sums** free
    cdef Py_ssize_t n_free

    cdef Sums* take(self) noexcept nogil
    cdef void give_back(self, Sums* histogram) noexcept nogil
