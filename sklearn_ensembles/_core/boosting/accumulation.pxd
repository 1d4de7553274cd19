from ..binning.binned cimport BinnedMatrix
from ..common cimport Sums, row_t


# A rectangle of rows and features, for one thread.
cdef struct Piece:
    const row_t* rows  # ascending
    Py_ssize_t n_rows
    Py_ssize_t first_feature
    Py_ssize_t end_feature
    Sums* histogram


cdef void accumulate(BinnedMatrix matrix, Piece piece, const Sums* by_row) noexcept nogil
