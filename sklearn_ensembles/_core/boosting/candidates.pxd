from libc.stdint cimport int64_t, uint8_t, uint64_t


# What a node may do with a feature.
cdef enum Standing:
    BARRED = 0
    SAMPLED = 1
    PASSED_OVER = 2  # searched only if no sampled feature gives a split


cdef class Candidates:
    cdef const int64_t[::1] column  # the user's column behind each feature
    cdef Py_ssize_t n_sampled
    cdef Py_ssize_t max_columns_per_branch
    cdef const int64_t[::1] group_start
    cdef const int64_t[::1] group_columns
    cdef bint limits_interactions
    cdef bint samples_columns

    # Per column, for the current node
    cdef uint8_t[::1] is_on_branch
    cdef uint8_t[::1] is_allowed
    cdef uint8_t[::1] standing
    cdef Py_ssize_t n_on_branch

    cdef void start_node(self) noexcept nogil
    cdef void add_ancestor(self, Py_ssize_t feature) noexcept nogil
    cdef void allow_columns(self) noexcept nogil
    cdef void mark(self, uint64_t seed, uint8_t* standings) noexcept nogil
