"""Builds histograms from rows that are in this process's memory."""

import numpy as np

from libc.stdint cimport int64_t

from ..binning.binned cimport SparseMatrix
from ..common cimport Rule, minus, plus
from ..threads cimport run_tasks, threads_for
from .accumulation cimport Piece, accumulate
from .gradients cimport Gradients
from .partition cimport Span

from .gradients import SUMS

cdef enum:
    # Threads share a node by rows if each gets this many, and too few features otherwise.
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
        """A node that threads share by rows goes alone; runs of others go together."""
        cdef Py_ssize_t n = 1
        self.requests, self.n_shares = requests, self.shares_for(requests)
        while n < n_requests and self.n_shares <= 1 and self.shares_for(requests + n) <= 1:
            n += 1
        cdef int n_threads = self.n_shares
        if self.n_shares <= 1:
            n_threads = threads_for(n * self.n_slots, self.n_threads)
        run_tasks(share_task, <void*>self, n * self.n_shares, n_threads)
        return n

    cdef void fill(
        self, const Request* request, Py_ssize_t first, Py_ssize_t end, Sums* histogram
    ) noexcept nogil:
        cdef Span span = self.partition.leaves[request.part]
        cdef Piece piece = Piece(span.rows, span.n_rows, first, end, histogram)
        cdef Py_ssize_t share, slot
        cdef const Sums* spare
        if self.n_shares == 0:
            accumulate(self.matrix, piece, self.by_row)
        first, end = self.bins.offset[first], self.bins.offset[end]
        for share in range(1, self.n_shares):
            spare = self.spares + (share - 1) * self.n_slots
            for slot in range(first, end):
                histogram[slot] = plus(histogram[slot], spare[slot])
        if self.matrix.is_sparse:
            fill_zero_bins(<SparseMatrix>self.matrix, piece, request.total)

    cdef double time_to_fill(self, int64_t n_rows) noexcept nogil:
        return n_rows * self.cells_per_row + self.n_slots

    cdef bint is_worth_keeping(self, int64_t n_rows) noexcept nogil:
        """Both children of a small node are built again more quickly than it is stored."""
        cdef double cost = self.n_slots * (4 if self.n_slots > CACHED_SLOTS else 1)
        return self.matrix.is_sparse or n_rows * self.cells_per_row > cost

    cdef Py_ssize_t shares_for(self, const Request* request) noexcept nogil:
        cdef Py_ssize_t n_rows = self.partition.leaves[request.part].n_rows
        cdef Py_ssize_t n_shares = min(n_rows // SHARE_ROWS, self.n_threads)
        n_shares = threads_for(self.time_to_fill(n_rows), n_shares) if n_shares > 1 else n_shares
        if self.matrix.is_sparse:  # its rows cannot be read a few features at a time
            return max(n_shares, 1)
        if self.bins.n_features >= FEATURES_PER_THREAD * self.n_threads:
            return 0
        return n_shares if n_shares > 1 and request.histogram != NULL else 0

    cdef void add_share(self, const Request* request, Py_ssize_t share) noexcept nogil:
        cdef Span span = self.partition.leaves[request.part]
        cdef Py_ssize_t start = span.n_rows * share // self.n_shares
        cdef Piece piece = Piece(
            span.rows + start,
            span.n_rows * (share + 1) // self.n_shares - start,
            0,
            self.bins.n_features,
            request.histogram,
        )
        if share > 0:
            piece.histogram = self.spares + (share - 1) * self.n_slots
        accumulate(self.matrix, piece, self.by_row)


cdef void share_task(void* builder, Py_ssize_t index, int thread) noexcept nogil:
    cdef Py_ssize_t n_shares = (<HistogramBuilder>builder).n_shares
    cdef const Request* request = (<HistogramBuilder>builder).requests + index // n_shares
    (<HistogramBuilder>builder).add_share(request, index % n_shares)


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
    """The rows that a feature does not store are all the others."""
    cdef const int64_t* offset = &matrix.bins.offset[0]
    cdef Py_ssize_t feature, slot
    cdef Sums rest
    for feature in range(piece.first_feature, piece.end_feature):
        rest = total
        for slot in range(offset[feature], offset[feature + 1]):
            rest = minus(rest, piece.histogram[slot])
        piece.histogram[offset[feature] + matrix.zero_bin[feature]] = rest
