"""Builds histograms from rows that are in this process's memory."""

import numpy as np

from libc.stdint cimport int64_t

from ..binning.binned cimport SparseMatrix
from ..common cimport Rule, divide_up, minus, plus
from ..threads cimport run_tasks, threads_for
from .accumulation cimport accumulate
from .gradients cimport Gradients
from .partition cimport Span

from .gradients import SUMS

cdef enum:
    # Threads share a node by rows if it has more than this, and too few features for them.
    SHARE_ROWS = 4096
    FEATURES_PER_THREAD = 56
    # A histogram that is larger leaves the cache, and costs several times as much to keep.
    CACHED_SLOTS = 32768


cdef class HistogramBuilder(HistogramSource):
    def __init__(self, BinnedMatrix matrix, Py_ssize_t max_parts, int n_threads):
        super().__init__(matrix.bins)
        self.matrix, self.n_threads = matrix, n_threads
        self.partition = Partition(matrix, max_parts, n_threads)
        self.cells_per_row = matrix.bins.n_features
        if matrix.is_sparse:
            self.cells_per_row = (<SparseMatrix>matrix).row_slots.shape[0] / <double>matrix.n_rows
        self.arena = Arena()
        self.spares = <Sums*>self.arena.allocate((n_threads - 1) * self.n_slots, sizeof(Sums))
        self.shares = <Piece*>self.arena.allocate(n_threads + MAX_SEARCHES, sizeof(Piece))

    def start_tree(self, Gradients gradients):
        self.gradients, self.by_row = gradients, gradients.by_row
        self.units, self.total = gradients.units, gradients.total
        self.partition.reset(gradients.rows)

    def histograms(self, const Rule[::1] rules, parts):
        """Divide by each rule in turn, and return the histograms of `parts`, as rows of SUMS."""
        cdef Sums[:, ::1] out = np.empty((len(parts), self.n_slots), SUMS)
        cdef Request request
        cdef Span span
        cdef Py_ssize_t i, row
        self.partition.divide(rules)
        for row, part in enumerate(parts):
            request = Request(part, Sums(0, 0), &out[row, 0])
            span = self.partition.leaves[request.part]
            with nogil:
                for i in range(span.n_rows if self.matrix.is_sparse else 0):
                    request.total = plus(request.total, self.by_row[span.rows[i]])
                self.prepare(&request, 1)
                run_tasks(fill_task, <void*>self, self.n_threads, self.n_threads)
        return out.base

    cdef int divide(self, const Rule* rules, Py_ssize_t n_rules) except -1 nogil:
        self.partition.apply(rules, n_rules)
        return 0

    cdef Py_ssize_t prepare(self, const Request* requests, Py_ssize_t n_requests) except -1 nogil:
        """Add up the rows of large nodes now, divided into shares for the threads."""
        cdef Py_ssize_t i, share, n_shares, start, end, n_rows = 0
        cdef Piece* piece = self.shares
        cdef Sums* spare = self.spares
        cdef Span span
        for i in range(n_requests):
            n_rows += self.partition.leaves[requests[i].part].n_rows
        cdef double time = n_requests * self.n_slots + n_rows * self.cells_per_row
        cdef int n_threads = threads_for(time, self.n_threads)
        cdef Py_ssize_t most_rows = max(<Py_ssize_t>SHARE_ROWS, divide_up(n_rows, n_threads))
        for i in range(n_requests):
            span = self.partition.leaves[requests[i].part]
            n_shares = self.count_shares(&requests[i], most_rows)
            for share in range(n_shares):
                start, end = span.n_rows * share // n_shares, span.n_rows * (share + 1) // n_shares
                piece[0] = Piece(span.rows + start, end - start, 0, self.bins.n_features, spare)
                if share == 0:
                    piece.histogram = requests[i].histogram
                else:
                    spare += self.n_slots
                piece += 1
            self.first_share[i + 1] = piece - self.shares
        self.requests = requests
        run_tasks(share_task, <void*>self, piece - self.shares, n_threads)
        return n_requests

    cdef void fill(
        self, const Request* request, Py_ssize_t first, Py_ssize_t end, Sums* histogram
    ) noexcept nogil:
        cdef Span span = self.partition.leaves[request.part]
        cdef Piece piece = Piece(span.rows, span.n_rows, first, end, histogram)
        cdef const Py_ssize_t* shares = &self.first_share[request - self.requests]
        cdef Py_ssize_t share, slot
        cdef const Sums* spare
        if shares[0] == shares[1]:
            accumulate(self.matrix, piece, self.by_row)
        first, end = self.bins.offset[first], self.bins.offset[end]
        for share in range(shares[0] + 1, shares[1]):
            spare = self.shares[share].histogram
            for slot in range(first, end):
                histogram[slot] = plus(histogram[slot], spare[slot])
        if self.matrix.is_sparse:
            fill_zero_bins(<SparseMatrix>self.matrix, piece, request.total)

    cdef double time_to_fill(self, int64_t n_rows) noexcept nogil:
        return n_rows * self.cells_per_row + self.n_slots

    cdef bint is_worth_keeping(self, int64_t n_rows) noexcept nogil:
        """Building both children of a small node is quicker than storing the node's histogram."""
        cdef double cost = self.n_slots * (4 if self.n_slots > CACHED_SLOTS else 1)
        return self.matrix.is_sparse or n_rows * self.cells_per_row > cost

    cdef Py_ssize_t count_shares(self, const Request* request, Py_ssize_t most_rows) noexcept nogil:
        """The number of shares for a request. With 0, fill() adds its rows, block by block."""
        cdef Py_ssize_t n_shares = divide_up(self.partition.leaves[request.part].n_rows, most_rows)
        if self.matrix.is_sparse:  # its rows cannot be read a few features at a time
            return max(n_shares, 1)
        if self.bins.n_features >= FEATURES_PER_THREAD * self.n_threads:
            return 0
        return n_shares if n_shares > 1 and request.histogram != NULL else 0


cdef void share_task(void* builder, Py_ssize_t index, int thread) noexcept nogil:
    cdef Piece share = (<HistogramBuilder>builder).shares[index]
    accumulate((<HistogramBuilder>builder).matrix, share, (<HistogramBuilder>builder).by_row)


cdef void fill_task(void* builder, Py_ssize_t block, int thread) noexcept nogil:
    cdef const Request* request = (<HistogramBuilder>builder).requests
    cdef Py_ssize_t n_features = (<HistogramBuilder>builder).bins.n_features
    cdef Py_ssize_t n_blocks = (<HistogramBuilder>builder).n_threads
    (<HistogramBuilder>builder).fill(
        request,
        n_features * block // n_blocks,
        n_features * (block + 1) // n_blocks,
        request.histogram,
    )


cdef void fill_zero_bins(SparseMatrix matrix, Piece piece, Sums total) noexcept nogil:
    """Set each feature's bin of zero to the node's total minus the feature's other bins."""
    cdef const int64_t* offset = &matrix.bins.offset[0]
    cdef Py_ssize_t feature, slot
    cdef Sums rest
    for feature in range(piece.first_feature, piece.end_feature):
        rest = total
        for slot in range(offset[feature], offset[feature + 1]):
            rest = minus(rest, piece.histogram[slot])
        piece.histogram[offset[feature] + matrix.zero_bin[feature]] = rest
