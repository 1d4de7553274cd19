"""A binned matrix that shares most features with another, and has a few of its own."""

import numpy as np

from libc.stdint cimport int64_t, uint16_t

from ..common cimport row_t
from .binned cimport BinnedMatrix, Bins
from .thresholds cimport find_bins


cdef class Overlay(BinnedMatrix):
    """`bins` must equal those of `base`, except for `own_features`."""

    cdef BinnedMatrix base
    cdef int64_t[::1] slot  # per feature; -1 if it is shared
    cdef uint16_t[:, ::1] own

    def __init__(self, BinnedMatrix base, Bins bins, list own_features):
        self.base, self.bins, self.n_rows = base, bins, base.n_rows
        self.slot = np.full(bins.n_features, -1, np.int64)
        self.slot.base[own_features] = np.arange(len(own_features))
        self.own = np.zeros((len(own_features), base.n_rows), np.uint16)

    def own_bins(self, Py_ssize_t feature):
        """The array of a feature's bins, to write to."""
        return self.own.base[self.slot[feature]]

    cdef void gather(
        self, Py_ssize_t feature, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil:
        cdef Py_ssize_t i
        if self.slot[feature] < 0:
            self.base.gather(feature, rows, n, out)
            return
        cdef const uint16_t* own = &self.own[self.slot[feature], 0]
        for i in range(n):
            out[i] = own[rows[i]]


def bins_of(const double[::1] thresholds, const double[::1] values):
    """1 + the number of thresholds below each value."""
    cdef uint16_t[::1] bins = np.empty(values.shape[0], np.uint16)
    cdef const double* first = NULL
    if thresholds.shape[0] > 0:
        first = &thresholds[0]
    with nogil:
        find_bins(first, thresholds.shape[0], &values[0], values.shape[0], &bins[0])
    return bins.base
