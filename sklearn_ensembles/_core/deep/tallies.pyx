"""Totals over the leaves of a finished tree."""

import numpy as np

from libc.stdint cimport int64_t


def class_weights(
    const int64_t[::1] leaf,
    const double[:] code,
    const double[::1] weight,
    Py_ssize_t n_leaves,
    Py_ssize_t n_classes,
):
    """The weight of each class in each leaf, from those of each row, in one pass."""
    cdef double[:, ::1] totals = np.zeros((n_leaves, n_classes))
    cdef Py_ssize_t row
    with nogil:
        for row in range(leaf.shape[0]):
            totals[leaf[row], <Py_ssize_t>code[row]] += weight[row]
    return totals.base
