"""For a tree that serves all outputs: its leaves hold one value for each.

`pairs` has shape (n_outputs, n_rows, 2), with a gradient and a hessian in the last axis.
"""

import numpy as np

from libc.stdint cimport int64_t, uint32_t

from ..common cimport divide_up, row_t
from ..threads cimport run_work
from .leaf_index cimport LeafIndex

cdef enum:
    BLOCK_ROWS = 1024


cdef struct Projection:
    const double* pairs
    const double* direction
    Py_ssize_t n_outputs
    Py_ssize_t n_rows
    double* out


cdef struct Summation:
    const double* pairs
    Py_ssize_t n_rows
    const row_t* summed
    Py_ssize_t n_summed
    const uint32_t* leaf_of_row
    Py_ssize_t n_leaves
    double scale
    int64_t* out


def project(const double[:, :, ::1] pairs, const double[::1] direction, int n_threads):
    """Each row's gradient and hessian for a move of all its outputs along `direction`."""
    cdef double[:, ::1] out = np.zeros((pairs.shape[1], 2))
    if pairs.shape[1] == 0:
        return out.base
    cdef Projection job = Projection(
        &pairs[0, 0, 0], &direction[0], pairs.shape[0], pairs.shape[1], &out[0, 0]
    )
    cdef Py_ssize_t n_blocks = divide_up(job.n_rows, BLOCK_ROWS)
    run_work(project_task, &job, n_blocks, job.n_outputs * job.n_rows, n_threads)
    return out.base


def sum_gradients(
    LeafIndex leaves, const double[:, :, ::1] pairs, const row_t[::1] rows, double scale
):
    """Totals with shape (n_outputs, n_leaves, 2), in units of 1 / scale, which add exactly."""
    cdef int64_t[:, :, ::1] out = np.zeros((pairs.shape[0], leaves.n_leaves, 2), np.int64)
    if rows.shape[0] == 0:
        return out.base
    cdef Summation job = Summation(
        &pairs[0, 0, 0],
        pairs.shape[1],
        &rows[0],
        rows.shape[0],
        &leaves.leaf_of_row[0],
        leaves.n_leaves,
        scale,
        &out[0, 0, 0],
    )
    run_work(sum_task, &job, out.shape[0], out.shape[0] * job.n_summed, leaves.n_threads)
    return out.base


cdef void project_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const Projection* job = <Projection*>context
    cdef Py_ssize_t output, i, start = block * BLOCK_ROWS
    cdef double* out = job.out + 2 * start
    cdef const double* pairs
    cdef double factor
    for output in range(job.n_outputs):
        pairs, factor = job.pairs + 2 * (output * job.n_rows + start), job.direction[output]
        for i in range(min(<Py_ssize_t>BLOCK_ROWS, job.n_rows - start)):
            out[2 * i] += factor * pairs[2 * i]
            out[2 * i + 1] += factor * factor * pairs[2 * i + 1]


cdef void sum_task(void* context, Py_ssize_t output, int thread) noexcept nogil:
    cdef Summation job = (<Summation*>context)[0]
    cdef const double* pairs = job.pairs + 2 * output * job.n_rows
    cdef int64_t* out = job.out + 2 * output * job.n_leaves
    cdef Py_ssize_t leaf, i, row
    for i in range(job.n_summed):
        row = job.summed[i]
        leaf = job.leaf_of_row[row]
        out[2 * leaf] += <int64_t>(pairs[2 * row] * job.scale)
        out[2 * leaf + 1] += <int64_t>(pairs[2 * row + 1] * job.scale)
