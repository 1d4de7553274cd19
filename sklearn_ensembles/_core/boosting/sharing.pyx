"""For a tree that serves all outputs: its leaves hold one value for each.

`pairs` has shape (n_outputs, n_rows, 2), with a gradient and a hessian in the last axis.
"""

import numpy as np

from libc.stdint cimport int64_t

from ..common cimport divide_up
from ..threads cimport run_tasks, threads_for
from .partition cimport Partition, Span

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
    const Span* leaves
    Py_ssize_t n_leaves
    double scale
    int64_t* out


def project(const double[:, :, ::1] pairs, const double[::1] direction, int n_threads):
    """Each row's gradient and hessian for a step of all its outputs along `direction`."""
    cdef double[:, ::1] out = np.zeros((pairs.shape[1], 2))
    if pairs.shape[1] == 0:
        return out.base
    cdef Projection job = Projection(
        &pairs[0, 0, 0], &direction[0], pairs.shape[0], pairs.shape[1], &out[0, 0]
    )
    n_threads = threads_for(job.n_outputs * job.n_rows, n_threads)
    with nogil:
        run_tasks(project_task, &job, divide_up(job.n_rows, BLOCK_ROWS), n_threads)
    return out.base


def sum_gradients(Partition partition, const double[:, :, ::1] pairs, double scale, int n_threads):
    """Totals with shape (n_outputs, n_leaves, 2), in steps of 1 / scale, which add exactly."""
    cdef int64_t[:, :, ::1] out = np.zeros((pairs.shape[0], partition.n_leaves, 2), np.int64)
    if pairs.shape[1] == 0:
        return out.base
    cdef Summation job = Summation(
        &pairs[0, 0, 0], pairs.shape[1], partition.leaves, partition.n_leaves, scale, &out[0, 0, 0]
    )
    with nogil:
        run_tasks(sum_task, &job, out.shape[0], threads_for(out.shape[0] * job.n_rows, n_threads))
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
    cdef const Summation* job = <Summation*>context
    cdef const double* pairs = job.pairs + 2 * output * job.n_rows
    cdef int64_t* out = job.out + 2 * output * job.n_leaves
    cdef int64_t gradient, hessian
    cdef Py_ssize_t leaf, i, row
    for leaf in range(job.n_leaves):
        gradient = hessian = 0
        for i in range(job.leaves[leaf].n_rows):
            row = job.leaves[leaf].rows[i]
            gradient += <int64_t>(pairs[2 * row] * job.scale)
            hessian += <int64_t>(pairs[2 * row + 1] * job.scale)
        out[2 * leaf], out[2 * leaf + 1] = gradient, hessian
