"""Columns in which some numbers, or the absent cells of a sparse matrix, read as missing."""

from libc.math cimport NAN

from .columns cimport Column, Columns, first_at_least


cdef class MaskedColumns(Columns):
    """`ranges` has a row per column: its lowest and highest missing number, or else NaN twice."""

    cdef const double[:, ::1] ranges
    cdef double absent  # the value of a cell that a sparse column does not store

    def __init__(self, n_rows, n_columns, matrix, vectors, ranges, bint absent_is_missing):
        if ranges.shape != (n_columns, 2):
            raise ValueError(f"{n_columns} columns need as many ranges, not shape {ranges.shape}.")
        super().__init__(n_rows, n_columns, matrix, vectors)
        self.ranges = ranges
        self.absent = NAN if absent_is_missing else 0.0

    cdef void read(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef const Column* source = &self.columns[column]
        cdef double low = self.ranges[column, 0], high = self.ranges[column, 1]
        cdef Py_ssize_t i, entry
        if source.rows == NULL:
            self.read_stored(column, start, n, out)
        else:
            for i in range(n):
                out[i] = self.absent
            entry = first_at_least(source.rows, source.n_stored, start)
            while entry < source.n_stored and source.rows[entry] < start + n:
                self.read_stored(column, entry, 1, &out[source.rows[entry] - start])
                entry += 1
        if low <= high:
            for i in range(n):
                out[i] = NAN if low <= out[i] <= high else out[i]
