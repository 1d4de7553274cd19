from libc.stdint cimport int64_t

from .binned cimport BinnedMatrix
from .common cimport Rule, row_t
from .memory cimport Arena


# A stretch of one leaf's rows, for one thread.
cdef struct Chunk:
    const Rule* rule
    Py_ssize_t start
    Py_ssize_t n_rows
    Py_ssize_t n_left
    Py_ssize_t left_target  # where its left rows belong in the end
    Py_ssize_t right_target


cdef class Partition:
    cdef BinnedMatrix matrix
    cdef int n_threads
    cdef readonly Py_ssize_t n_leaves
    cdef Py_ssize_t max_leaves
    cdef row_t[::1] rows  # grouped by leaf, and ascending within each
    cdef int64_t[::1] leaf_start
    cdef int64_t[::1] leaf_size
    cdef Arena arena
    cdef row_t* scratch
    cdef Chunk* chunks

    cdef void apply(self, const Rule* rules, Py_ssize_t n_rules) noexcept nogil
    cdef void sort_chunk(self, Chunk* chunk) noexcept nogil
    cdef void place_chunk(self, const Chunk* chunk) noexcept nogil
