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


def means_and_variances(
    const int64_t[::1] leaf, const double[:] y, const double[::1] weight, const double[::1] total
):
    """The weighted mean and variance of each leaf, given its `total` weight."""
    cdef Py_ssize_t row, i, n_leaves = total.shape[0]
    cdef double[::1] means = np.empty(n_leaves), sums = np.zeros(n_leaves)
    cdef double error
    with nogil:
        # From one of the leaf's own values, so that equal values give exactly that value.
        for row in range(leaf.shape[0]):
            means[leaf[row]] = y[row]
        for row in range(leaf.shape[0]):
            sums[leaf[row]] += weight[row] * (y[row] - means[leaf[row]])
        for i in range(n_leaves):
            means[i], sums[i] = means[i] + sums[i] / total[i], 0
        for row in range(leaf.shape[0]):
            error = y[row] - means[leaf[row]]
            sums[leaf[row]] += weight[row] * (error * error)
        for i in range(n_leaves):
            sums[i] /= total[i]
    return means.base, sums.base
