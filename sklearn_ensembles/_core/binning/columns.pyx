"""Reads columns of any layout and number type in small blocks, so that X is never copied."""

import numpy as np

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memset

ctypedef fused number:
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

NUMBER_TYPES = {
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.int8): INT8,
    np.dtype(np.int16): INT16,
    np.dtype(np.int32): INT32,
    np.dtype(np.int64): INT64,
    np.dtype(np.bool_): UINT8,
    np.dtype(np.uint8): UINT8,
    np.dtype(np.uint16): UINT16,
    np.dtype(np.uint32): UINT32,
    np.dtype(np.uint64): UINT64,
}


cdef class Columns:
    """A read-only view of a table.

    `matrix` is a 2-D array, a CSC matrix with sorted indices, or None. `vectors` maps column
    numbers to 1-D arrays, which replace the matrix's columns or follow them.
    """

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_columns, matrix, dict vectors):
        cdef Column first
        cdef Py_ssize_t j, column_stride
        cdef const int64_t[::1] starts
        cdef const uint32_t* rows
        self.n_rows, self.n_columns = n_rows, n_columns
        self.arena, self.owners = Arena(), []
        self.columns = <Column*>self.arena.allocate(n_columns, sizeof(Column))

        if isinstance(matrix, np.ndarray):
            first = self.describe(matrix)
            column_stride = self.owners[0].strides[1]
            for j in range(matrix.shape[1]):
                self.columns[j] = first
                self.columns[j].data += j * column_stride
        elif matrix is not None:
            first = self.describe(matrix.data)
            rows = <const uint32_t*>self.describe(
                np.ascontiguousarray(matrix.indices, np.int32)
            ).data
            starts = matrix.indptr.astype(np.int64)
            for j in range(matrix.shape[1]):
                self.columns[j] = first
                self.columns[j].data += starts[j] * first.stride
                self.columns[j].rows = rows + starts[j]
                self.columns[j].n_stored = starts[j + 1] - starts[j]
        for j, vector in vectors.items():
            self.columns[j] = self.describe(vector)

    cdef Column describe(self, array) except *:
        cdef Py_buffer buffer
        if array.dtype not in NUMBER_TYPES or not array.flags.aligned:
            array = array.astype(np.float64)
        self.owners.append(array)
        PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES)
        cdef Column column = Column(
            <const char*>buffer.buf,
            array.strides[0],
            NUMBER_TYPES[array.dtype],
            NULL,
            buffer.shape[0],
        )
        PyBuffer_Release(&buffer)
        return column

    cdef void read(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        """Write the values of `n` rows, from row `start` on."""
        cdef const Column* source = &self.columns[column]
        if source.rows == NULL:
            self.read_stored(column, start, n, out)
            return
        memset(out, 0, n * sizeof(double))
        cdef Py_ssize_t entry = first_at_least(source.rows, source.n_stored, start)
        while entry < source.n_stored and source.rows[entry] < start + n:
            self.read_stored(column, entry, 1, &out[source.rows[entry] - start])
            entry += 1

    cdef void read_stored(
        self, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        """Write `n` of the stored values, which leave out a sparse column's absent zeros."""
        cdef NumberType type = self.columns[column].type
        cdef Py_ssize_t stride = self.columns[column].stride
        cdef const char* data = self.columns[column].data + start * stride
        if type == FLOAT32:
            widen(<const float*>data, stride, n, out)
        elif type == FLOAT64:
            widen(<const double*>data, stride, n, out)
        elif type == INT8:
            widen(<const int8_t*>data, stride, n, out)
        elif type == INT16:
            widen(<const int16_t*>data, stride, n, out)
        elif type == INT32:
            widen(<const int32_t*>data, stride, n, out)
        elif type == INT64:
            widen(<const int64_t*>data, stride, n, out)
        elif type == UINT8:
            widen(<const uint8_t*>data, stride, n, out)
        elif type == UINT16:
            widen(<const uint16_t*>data, stride, n, out)
        elif type == UINT32:
            widen(<const uint32_t*>data, stride, n, out)
        else:
            widen(<const uint64_t*>data, stride, n, out)

    def fits_single(self, Py_ssize_t column):
        """Whether float32 holds every value of the column's type."""
        return self.columns[column].type in (FLOAT32, INT8, INT16, UINT8, UINT16)

    def stored_values(self, Py_ssize_t column, out=None):
        """A float64 copy of one column, without a sparse column's absent zeros."""
        cdef Py_ssize_t n = self.columns[column].n_stored
        copy = np.empty(n) if out is None else out[:n]
        cdef double[::1] values = copy
        if n > 0:
            with nogil:
                self.read_stored(column, 0, n, &values[0])
        return copy


cdef inline void widen(
    const number* first, Py_ssize_t stride, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <double>(<const number*>(<const char*>first + i * stride))[0]
