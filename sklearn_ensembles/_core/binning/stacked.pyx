"""Reads several partitions of a table as one, for a Dask worker that holds them."""

import numpy as np

from ..common cimport row_t
from .columns cimport Columns, first_at_least


cdef class StackedColumns(Columns):
    """Dense tables below one another, so that a `DenseMatrix` bins them without a joined copy.

    It offers `read` only.
    """

    cdef void** tables  # each a Columns, which `owners` keeps alive
    cdef const row_t[::1] ends  # of each table's rows

    def __init__(self, list tables, Py_ssize_t n_columns):
        lengths = [table.n_rows for table in tables]
        super().__init__(sum(lengths), n_columns, None, {})
        self.owners, self.ends = tables, np.cumsum(lengths, dtype=np.uint32)
        self.tables = <void**>self.arena.allocate(len(tables), sizeof(void*))
        for i, table in enumerate(tables):
            self.tables[i] = <void*><Columns?>table

    cdef void read(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i = first_at_least(&self.ends[0], self.ends.shape[0], start + 1)
        cdef Py_ssize_t n_here, first
        while n > 0:
            first = self.ends[i - 1] if i else 0
            n_here = min(n, self.ends[i] - start)
            (<Columns>self.tables[i]).read(column, start - first, n_here, out)
            start += n_here
            out += n_here
            n -= n_here
            i += 1
