"""Turns one tree's gradients and hessians into fixed-point numbers."""

import numpy as np

from libc.math cimport fabs, isfinite
from libc.string cimport memcpy

from ..common cimport divide_up, plus, scale_to_fit
from ..threads cimport run_work

cdef enum:
    # Fixed, so that the magnitudes are summed in the same order by any number of threads.
    CHUNK_ROWS = 4096
    # Sums this wide convert to doubles exactly, and cheaply in vectors.
    SUM_BITS = 50

# The row count shares 63 bits with the hessian, which at this size still gets 3 bits per row.
MAX_ROWS = 2 ** 29 - 1

SUMS = np.dtype([("gradient", np.int64), ("hessian_and_rows", np.int64)])


cdef struct Measurement:
    const double* pairs
    const row_t* rows
    Py_ssize_t n_rows
    double* sizes  # a pair per chunk


def measure(const double[:, ::1] pairs, const row_t[::1] rows, int n_threads):
    """The sums of the absolute gradients and hessians, and the number of rows, as one array."""
    if rows.shape[0] == 0:
        return np.zeros(3)
    cdef double[:, ::1] sizes = np.empty((divide_up(rows.shape[0], CHUNK_ROWS), 2))
    cdef Measurement job = Measurement(&pairs[0, 0], &rows[0], rows.shape[0], &sizes[0, 0])
    cdef double gradient_size = 0, hessian_size = 0
    cdef Py_ssize_t chunk
    run_work(measure_task, &job, sizes.shape[0], job.n_rows, n_threads)
    for chunk in range(sizes.shape[0]):
        gradient_size += sizes[chunk, 0]
        hessian_size += sizes[chunk, 1]
    return np.array([gradient_size, hessian_size, <double>job.n_rows])


cdef Units units_for(sizes) except *:
    """The finest scales at which the sums over all rows fit, given the result of `measure`.

    They follow the sums and not the largest entry, so a few huge gradients leave precision for
    the rest. Sums often lie at a power of two, where their rounding must not decide the scale.
    """
    cdef double gradient_size = 1.01 * sizes[0], hessian_size = 1.01 * sizes[1]
    cdef int row_bits = int(sizes[2]).bit_length()
    if not isfinite(gradient_size + hessian_size):
        raise ValueError(
            "The gradients of the loss are no longer finite. Lower learning_rate, or check "
            "a custom loss for overflow."
        )
    return Units(
        scale_to_fit(gradient_size, SUM_BITS),
        scale_to_fit(hessian_size, min(<int>SUM_BITS, 62 - row_bits)),
        row_bits,
    )


cdef class Gradients:
    """Converts the given rows of an (n_rows, 2) array of gradients and hessians, in place.

    `sizes` is the result of `measure` for all the tree's rows, of which these may be only a part.
    """

    def __init__(self, double[:, ::1] pairs, const row_t[::1] rows, int n_threads, sizes):
        cdef Py_ssize_t chunk, n_chunks = divide_up(rows.shape[0], CHUNK_ROWS)
        self.pairs, self.rows = pairs, rows
        if n_chunks > 0:
            self.by_row = <Sums*>&pairs[0, 0]
        self.chunk_totals = np.empty((n_chunks, 2), np.int64)
        self.units = units_for(sizes)
        run_work(convert_task, <void*>self, n_chunks, 2 * rows.shape[0], n_threads)
        for chunk in range(n_chunks):
            self.total = plus(self.total, (<Sums*>&self.chunk_totals[chunk, 0])[0])

    cdef void convert_chunk(self, Py_ssize_t chunk) noexcept nogil:
        cdef const row_t* rows = &self.rows[0]
        cdef double* pairs = &self.pairs[0, 0]
        cdef Units units = self.units
        cdef Sums sums, total = Sums(0, 0)
        cdef double* pair
        cdef Py_ssize_t i
        for i in range(chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, self.rows.shape[0])):
            pair = pairs + 2 * <Py_ssize_t>rows[i]
            sums = to_sums(pair, units)
            memcpy(pair, &sums.gradient, sizeof(int64_t))
            memcpy(pair + 1, &sums.hessian_and_rows, sizeof(int64_t))
            total = plus(total, sums)
        (<Sums*>&self.chunk_totals[chunk, 0])[0] = total


cdef inline Sums to_sums(const double* pair, Units units) noexcept nogil:
    # At least 1, so that no set of rows has a hessian of zero to divide by.
    cdef int64_t hessian = max(1, <int64_t>(pair[1] * units.hessian_scale + 0.5))
    return Sums(<int64_t>(pair[0] * units.gradient_scale), hessian << units.row_bits | 1)


cdef void measure_task(void* context, Py_ssize_t chunk, int thread) noexcept nogil:
    cdef const Measurement* job = <Measurement*>context
    cdef double[4] sizes = [0, 0, 0, 0]  # two chains of additions take half the time of one
    cdef Py_ssize_t i = chunk * CHUNK_ROWS, end = min(i + CHUNK_ROWS, job.n_rows)
    while i + 1 < end:
        add_sizes(sizes, job.pairs + 2 * <Py_ssize_t>job.rows[i])
        add_sizes(sizes + 2, job.pairs + 2 * <Py_ssize_t>job.rows[i + 1])
        i += 2
    if i < end:
        add_sizes(sizes, job.pairs + 2 * <Py_ssize_t>job.rows[i])
    job.sizes[2 * chunk], job.sizes[2 * chunk + 1] = sizes[0] + sizes[2], sizes[1] + sizes[3]


cdef inline void add_sizes(double* sizes, const double* pair) noexcept nogil:
    sizes[0] += fabs(pair[0])
    sizes[1] += fabs(pair[1])


cdef void convert_task(void* gradients, Py_ssize_t chunk, int thread) noexcept nogil:
    (<Gradients>gradients).convert_chunk(chunk)
