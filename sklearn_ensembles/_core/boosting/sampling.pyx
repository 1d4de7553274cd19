"""Draws the rows on which a tree's splits are chosen.

A row's probability of being drawn grows with its absolute gradient and its hessian, and both are
divided by that probability. Every histogram is then an unbiased estimate of the histogram of all
rows, and rows with a large error are always in the sample. See Ibragimov and Gusev (2019),
"Minimal Variance Sampling in Stochastic Gradient Boosting".
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from ..common cimport Units, divide_up, row_t, without_low_bits
from ..memory cimport Arena
from ..threads cimport Task, run_work
from ..vector.simd cimport Odds, chance_of, mark_drawn
from .gradients cimport units_for
from .leaf_index cimport LeafIndex


cdef extern from "accumulate.h" nogil:
    ctypedef struct SumsVector:
        pass
    SumsVector round_pair(const double*, double gradient_scale, double hessian_scale)
    void add_sums(void*, SumsVector)


cdef enum:
    CHUNK_ROWS = 4096
    # A weight keeps 8 bits, since the last ones depend on which process has which rows.
    WEIGHT_NOISE_BITS = 44

# The fractions of the sample. The last is drawn uniformly, or a few heavy rows could be all of it.
cdef double BY_GRADIENT = 0.55, BY_HESSIAN = 0.15, BY_NUMBER = 0.3


cdef struct LeafSums:
    int64_t gradient
    int64_t hessian
    int64_t n_rows
    int64_t padding  # keeps the next one aligned


cdef class Sampler:
    """Draws about `n_wanted` rows. A row's random number depends on its entry in `row_numbers`."""

    cdef double n_wanted
    cdef const row_t[::1] row_numbers
    cdef int n_threads

    # Of the current tree
    cdef double[:, ::1] pairs
    cdef const row_t[::1] rows
    cdef Units units
    cdef Odds odds
    cdef uint8_t[::1] is_drawn
    cdef int64_t[::1] chunk_start  # in the sample; one more closes the last
    cdef row_t[::1] sample
    cdef double[:, ::1] originals  # the sample's pairs
    cdef const uint32_t* leaf_of_row
    cdef LeafSums* leaf_sums  # per thread and leaf
    cdef Py_ssize_t stride  # between two threads' sums

    def __init__(self, double n_wanted, row_numbers, int n_threads):
        self.n_wanted, self.row_numbers, self.n_threads = n_wanted, row_numbers, n_threads
        self.is_drawn = np.empty(len(row_numbers), np.uint8)

    def draw(self, double[:, ::1] pairs, const row_t[::1] rows, sizes, uint64_t seed, spare):
        """Returns some of `rows`, whose pairs it scales in place. `sizes` is from `measure`.

        It may overwrite the floats of `spare`, until `sum_all_rows`.
        """
        cdef Py_ssize_t chunk, n_chunks = divide_up(rows.shape[0], CHUNK_ROWS)
        self.pairs, self.rows, self.units = pairs, rows, units_for(sizes)
        self.odds = Odds(
            rate(BY_GRADIENT * self.n_wanted, sizes[0]),
            rate(BY_HESSIAN * self.n_wanted, sizes[1]),
            rate(BY_NUMBER * self.n_wanted, sizes[2]),
            seed,
        )
        self.chunk_start = np.zeros(n_chunks + 1, np.int64)
        self.run(mark_task)
        for chunk in range(n_chunks):
            self.chunk_start[chunk + 1] += self.chunk_start[chunk]
        cdef Py_ssize_t n = self.chunk_start[n_chunks]
        self.sample = np.empty(n, np.uint32)
        self.originals = (spare[:2 * n] if len(spare) >= 2 * n else np.empty(2 * n)).reshape(n, 2)
        self.run(scale_task)
        return self.sample.base

    def sum_all_rows(self, LeafIndex leaves):
        """Undo the sample's scaling, and return the Sums of each leaf over all rows."""
        if self.rows.shape[0]:
            self.leaf_of_row = &leaves.leaf_of_row[0]
        # With room between the threads, which must share no cache line.
        self.stride = leaves.n_leaves + 2
        cdef Arena arena = Arena()
        self.leaf_sums = <LeafSums*>arena.allocate(self.n_threads * self.stride, sizeof(LeafSums))
        self.run(sum_task)
        self.originals = None
        cdef int64_t[:, ::1] sums = np.zeros((leaves.n_leaves, 2), np.int64)
        cdef Py_ssize_t thread, leaf
        cdef LeafSums own
        for thread in range(self.n_threads):
            for leaf in range(leaves.n_leaves):
                own = self.leaf_sums[thread * self.stride + leaf]
                sums[leaf, 0] += own.gradient
                # Each row adds 1 more, so that no leaf has a hessian of zero to divide by.
                own.hessian += own.n_rows
                sums[leaf, 1] += own.hessian << self.units.row_bits | own.n_rows
        return sums.base

    cdef void run(self, Task task):
        cdef Py_ssize_t n_chunks = self.chunk_start.shape[0] - 1
        run_work(task, <void*>self, n_chunks, 2 * self.rows.shape[0], self.n_threads)

    cdef void mark(self, Py_ssize_t chunk) noexcept nogil:
        cdef const row_t* rows = &self.rows[chunk * CHUNK_ROWS]
        cdef uint8_t* is_drawn = &self.is_drawn[0]
        cdef Py_ssize_t i, n = min(<Py_ssize_t>CHUNK_ROWS, self.rows.shape[0] - chunk * CHUNK_ROWS)
        cdef Py_ssize_t first = rows[0], span = rows[n - 1] + 1 - first, n_drawn = 0
        cdef const row_t* numbers = &self.row_numbers[first]
        mark_drawn(&self.pairs[first, 0], numbers, span, self.odds, is_drawn + first)
        for i in range(n):
            n_drawn += is_drawn[rows[i]]
        self.chunk_start[chunk + 1] = n_drawn

    cdef void scale(self, Py_ssize_t chunk) noexcept nogil:
        cdef const row_t* row = &self.rows[chunk * CHUNK_ROWS]
        cdef const uint8_t* is_drawn = &self.is_drawn[0]
        cdef Py_ssize_t i = 0, first = self.chunk_start[chunk]
        cdef Py_ssize_t n = self.chunk_start[chunk + 1] - first
        if n == 0:
            return
        cdef row_t* sample = &self.sample[first]
        cdef double* originals = &self.originals[first, 0]
        cdef double* pairs = &self.pairs[0, 0]
        cdef Odds odds = self.odds
        cdef double* pair
        cdef double weight
        while i < n:  # each row is written and only some are kept, which needs no branch
            sample[i] = row[0]
            i += is_drawn[row[0]]
            row += 1
        for i in range(n):
            pair = pairs + 2 * <Py_ssize_t>sample[i]
            originals[2 * i], originals[2 * i + 1] = pair[0], pair[1]
            weight = without_low_bits(1 / min(1.0, chance_of(pair, odds)), WEIGHT_NOISE_BITS)
            pair[0] *= weight
            pair[1] *= weight

    cdef void sum(self, Py_ssize_t chunk, int thread) noexcept nogil:
        cdef double* pairs = &self.pairs[0, 0]
        cdef const row_t* rows = &self.rows[0]
        cdef const uint32_t* leaf_of_row = self.leaf_of_row
        cdef Units units = self.units
        cdef LeafSums* leaf_sums = self.leaf_sums + thread * self.stride
        cdef LeafSums* own
        cdef Py_ssize_t i, row
        for i in range(self.chunk_start[chunk], self.chunk_start[chunk + 1]):
            row = self.sample[i]
            pairs[2 * row], pairs[2 * row + 1] = self.originals[i, 0], self.originals[i, 1]
        for i in range(chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, self.rows.shape[0])):
            row = rows[i]
            own = leaf_sums + leaf_of_row[row]
            add_sums(own, round_pair(pairs + 2 * row, units.gradient_scale, units.hessian_scale))
            own.n_rows += 1


cdef double rate(double n_rows, double size) noexcept nogil:
    return n_rows / max(1.01 * size, 1e-290)  # 1.01 keeps equal rows off a tie in the rounding


cdef void mark_task(void* sampler, Py_ssize_t chunk, int thread) noexcept nogil:
    (<Sampler>sampler).mark(chunk)


cdef void scale_task(void* sampler, Py_ssize_t chunk, int thread) noexcept nogil:
    (<Sampler>sampler).scale(chunk)


cdef void sum_task(void* sampler, Py_ssize_t chunk, int thread) noexcept nogil:
    (<Sampler>sampler).sum(chunk, thread)
