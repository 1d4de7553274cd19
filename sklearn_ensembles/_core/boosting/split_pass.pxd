from ..common cimport Sums
from ..memory cimport Arena
from .source cimport HistogramSource, Request
from .splitting cimport MAX_SEARCHES, Search, SplitFinder


# What to do with a requested histogram. Any pointer may be NULL.
cdef struct Use:
    Search* search
    Sums* parent  # a histogram to subtract it from, which leaves the sibling's
    Search* sibling_search


cdef class SplitPass:
    cdef HistogramSource source
    cdef SplitFinder finder
    cdef Arena arena
    cdef Sums* scratch  # one histogram per thread, of which only a block's worth is touched
    cdef Request[MAX_SEARCHES] requests
    cdef Use[MAX_SEARCHES] uses
    cdef Py_ssize_t n_requests

    # The requests that the source is ready for
    cdef Py_ssize_t first_ready
    cdef Py_ssize_t n_blocks  # that the features are cut into

    cdef void add(self, Request request, Use use) noexcept nogil
    cdef double run(self) except -1 nogil
    cdef double run_ready(self, Py_ssize_t n_ready) noexcept nogil
    cdef void visit(self, Py_ssize_t index, int thread) noexcept nogil
