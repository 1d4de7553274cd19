from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from ..common cimport Rule, row_t
from ..memory cimport Arena
from .columns cimport Columns

ctypedef fused bin_t:
    uint8_t
    uint16_t


cdef class Bins:
    cdef readonly Py_ssize_t n_features
    cdef const int64_t[::1] column  # of the table, per feature
    cdef const uint8_t[::1] is_categorical
    cdef const int64_t[::1] offset  # of each feature's bins among all; one more closes the last
    cdef const double[:, ::1] cuts  # per bin: its greatest value, and the least of the next
    cdef double[::1] upper_edge  # per bin: a threshold between those two

    cdef void find(
        self, Py_ssize_t feature, const double* values, Py_ssize_t n, uint16_t* bins
    ) noexcept nogil


cdef class BinnedMatrix:
    cdef readonly Bins bins
    cdef readonly Py_ssize_t n_rows
    cdef bint is_sparse

    cdef void gather(
        self, Py_ssize_t feature, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil
    cdef bint cache_rows(self, const row_t* rows, Py_ssize_t n) noexcept nogil
    cdef void mark_right(
        self, const Rule* rule, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil
    cdef void gather_four(
        self, const int32_t* features, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil


cdef class DenseMatrix(BinnedMatrix):
    cdef bint is_wide  # two bytes per bin
    cdef Py_ssize_t row_stride  # in cells
    cdef Arena arena  # owns the two layouts
    cdef uint8_t* by_row  # histograms read all features of a row; 8 bytes past the end are readable
    cdef uint8_t* by_feature  # a partition reads one feature of many rows
    cdef Columns source  # only while the matrix is being filled


cdef class SparseMatrix(BinnedMatrix):
    cdef uint16_t[::1] zero_bin  # per feature; rows in it are not stored
    cdef int64_t[::1] feature_start
    cdef row_t[::1] feature_rows  # ascending within a feature
    cdef uint16_t[::1] feature_bins
    cdef int64_t[::1] row_start
    cdef uint32_t[::1] row_slots  # offset of the feature + bin

    cdef int store_by_feature(self, Columns source) except -1 nogil
    cdef int store_by_row(self) except -1 nogil
