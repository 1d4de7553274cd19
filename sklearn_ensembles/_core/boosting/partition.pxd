from libc.stdint cimport int64_t, uint16_t

from ..binning.binned cimport BinnedMatrix
from ..common cimport Rule, row_t
from ..memory cimport Arena


cdef struct Span:
    row_t* rows  # ascending
    int64_t n_rows


# A stretch of one leaf's rows, for one thread.
cdef struct Chunk:
    const Rule* rule
    Span span
    uint16_t* goes_right
    Py_ssize_t n_left
    row_t* left  # where its left rows belong
    row_t* right


cdef class Partition:
    cdef BinnedMatrix matrix
    cdef int n_threads
    cdef readonly Py_ssize_t n_leaves
    cdef Py_ssize_t max_leaves
    cdef Arena arena  # owns the pointers below
    cdef Span* leaves
    cdef Chunk* chunks
    cdef Arena row_arena  # owns those below, which have room for `capacity` rows
    cdef Py_ssize_t capacity
    cdef row_t* buffers  # two; a split moves a leaf's rows to the other one
    cdef uint16_t* flags

    cdef int make_room(self, Py_ssize_t n_rows) except -1
    cdef void apply(self, const Rule* rules, Py_ssize_t n_rules) noexcept nogil
    cdef Py_ssize_t cut_into_chunks(
        self, const Rule* rules, Py_ssize_t n_rules, Py_ssize_t size
    ) noexcept nogil
    cdef Chunk* assign_places(self, Chunk* first, const Rule* rule) noexcept nogil
