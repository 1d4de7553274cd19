"""Sums the gradients of a node's rows per feature and bin."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from .binned cimport DenseMatrix, SparseMatrix, bin_t
from .common cimport divide_up, minus, plus
from .gradients cimport Gradients
from .threads cimport run_tasks, threads_for

from .gradients import SUMS


cdef extern from "accumulate.h" nogil:
    ctypedef struct SumsVector:
        pass
    SumsVector load_sums(const Sums*)
    void add_sums(Sums*, SumsVector)
    void locate_bins(const uint8_t*, const uint16_t*, uint16_t*)
    void prefetch(const void*)
    void prefetch_for_later(const void*)


cdef enum:
    # One pass over the rows serves this many features, whose histograms then stay in cache.
    BLOCK_FEATURES = 56  # TILES * TILE_FEATURES
    # Threads share a node by rows if each gets this many, and otherwise by features.
    PART_ROWS = 4096
    PREFETCH_ROWS = 24
    # Where a block's histograms overflow the fastest cache, rows visit a few at a time.
    CACHED_SLOTS = 2048
    TILE_FEATURES = 7
    TILES = 8
    TILE_ROWS = 1032  # no power of two, or the tiles would compete for the same cache sets


cdef class HistogramBuilder:
    def __init__(self, BinnedMatrix matrix, int n_threads):
        self.matrix, self.n_threads = matrix, n_threads
        self.is_sparse = isinstance(matrix, SparseMatrix)
        self.n_slots = matrix.bins.offset[matrix.bins.n_features]
        self.cells_per_row = matrix.bins.n_features
        if self.is_sparse:
            self.cells_per_row = (<SparseMatrix>matrix).row_slots.shape[0] / <double>matrix.n_rows
        self.arena = Arena()
        self.spares = <Sums*>self.arena.allocate((n_threads - 1) * self.n_slots, sizeof(Sums))

    def histogram(self, Gradients gradients, const row_t[::1] rows, Sums[::1] parent=None):
        """One node's histogram, as an array of SUMS. It is subtracted from `parent` in place."""
        cdef Sums[::1] out = np.empty(self.n_slots, SUMS)
        cdef Request request = Request(&rows[0], rows.shape[0], Sums(0, 0), &out[0], NULL)
        if parent is not None:
            request.parent = &parent[0]
        for i in range(rows.shape[0]):
            request.total = plus(request.total, gradients.by_row[rows[i]])
        self.build(&request, 1, gradients.by_row)
        return out.base

    cdef void build(
        self, const Request* requests, Py_ssize_t n_requests, const Sums* by_row
    ) noexcept nogil:
        """Large nodes go one at a time, each on all threads; runs of small ones go together."""
        cdef Py_ssize_t n_parts, start = 0, end
        cdef double work
        self.by_row = by_row
        while start < n_requests:
            n_parts = min(requests[start].n_rows // PART_ROWS, self.n_threads)
            if not self.is_sparse:
                # Wide data has feature blocks enough for the threads, and needs no spares.
                n_parts = min(n_parts, divide_up(
                    self.n_threads, divide_up(self.matrix.bins.n_features, BLOCK_FEATURES)
                ))
            work = requests[start].n_rows * self.cells_per_row + self.n_slots
            end = start + 1
            while n_parts <= 1 and end < n_requests and requests[end].n_rows < 2 * PART_ROWS:
                work += requests[end].n_rows * self.cells_per_row + self.n_slots
                end += 1
            self.build_together(
                requests + start, end - start, max(n_parts, 1), threads_for(work, self.n_threads)
            )
            start = end

    cdef void build_together(
        self, const Request* requests, Py_ssize_t n_requests, Py_ssize_t n_parts, int n_threads
    ) noexcept nogil:
        cdef Py_ssize_t n_features = self.matrix.bins.n_features
        cdef Py_ssize_t sharing = divide_up(n_threads, n_requests * n_parts)
        self.requests, self.n_parts = requests, n_parts
        self.n_blocks = 1
        if not self.is_sparse:
            self.n_blocks = sharing * divide_up(n_features, sharing * BLOCK_FEATURES)
        run_tasks(accumulate_task, <void*>self, n_requests * n_parts * self.n_blocks, n_threads)
        if n_parts > 1:
            self.n_blocks = n_threads
            run_tasks(finish_task, <void*>self, self.n_blocks, n_threads)

    cdef Piece piece(self, Py_ssize_t request, Py_ssize_t part, Py_ssize_t block) noexcept nogil:
        cdef const Request* whole = &self.requests[request]
        cdef Py_ssize_t n_features = self.matrix.bins.n_features
        cdef Py_ssize_t first_row = whole.n_rows * part // self.n_parts
        cdef Sums* histogram = whole.histogram
        if part > 0:
            histogram = self.spares + (part - 1) * self.n_slots
        return Piece(
            whole.rows + first_row,
            whole.n_rows * (part + 1) // self.n_parts - first_row,
            n_features * block // self.n_blocks,
            n_features * (block + 1) // self.n_blocks,
            histogram,
        )

    cdef void accumulate(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t stripe = index // self.n_blocks
        cdef Piece piece = self.piece(
            stripe // self.n_parts, stripe % self.n_parts, index % self.n_blocks
        )
        cdef const int64_t* offset = &self.matrix.bins.offset[0]
        cdef Py_ssize_t n_slots = offset[piece.end_feature] - offset[piece.first_feature]
        memset(piece.histogram + offset[piece.first_feature], 0, n_slots * sizeof(Sums))
        if self.is_sparse:
            add_sparse_rows(<SparseMatrix>self.matrix, piece, self.by_row)
            return
        cdef const uint8_t* cells = (<DenseMatrix>self.matrix).by_row
        cdef Py_ssize_t stride = (<DenseMatrix>self.matrix).row_stride
        if (<DenseMatrix>self.matrix).is_wide:
            add_dense_rows(<const uint16_t*>cells, stride, offset, piece, self.by_row)
        elif n_slots > CACHED_SLOTS and piece.n_rows > TILE_ROWS // 4:
            add_in_tiles(cells, stride, offset, piece, self.by_row)
        else:
            add_dense_rows(cells, stride, offset, piece, self.by_row)

    cdef void finish(self, Py_ssize_t index) noexcept nogil:
        """Merge the parts, fill in the zero bins, and subtract from the parent."""
        cdef const Request* request = &self.requests[index // self.n_blocks]
        cdef Piece piece = self.piece(index // self.n_blocks, 0, index % self.n_blocks)
        cdef Py_ssize_t first = self.matrix.bins.offset[piece.first_feature]
        cdef Py_ssize_t end = self.matrix.bins.offset[piece.end_feature]
        cdef Sums* histogram = request.histogram
        cdef Sums* other
        cdef Py_ssize_t part, slot
        for part in range(self.n_parts - 1):
            other = self.spares + part * self.n_slots
            for slot in range(first, end):
                histogram[slot] = plus(histogram[slot], other[slot])
        if self.is_sparse:
            fill_zero_bins(<SparseMatrix>self.matrix, piece, request.total)
        other = request.parent
        if other != NULL:
            for slot in range(first, end):
                other[slot] = minus(other[slot], histogram[slot])


cdef void accumulate_task(void* builder, Py_ssize_t index, int thread) noexcept nogil:
    (<HistogramBuilder>builder).accumulate(index)
    if (<HistogramBuilder>builder).n_parts == 1:  # at once, while the piece is in cache
        (<HistogramBuilder>builder).finish(index)


cdef void finish_task(void* builder, Py_ssize_t index, int thread) noexcept nogil:
    (<HistogramBuilder>builder).finish(index)


cdef void add_dense_rows(
    const bin_t* cells,
    Py_ssize_t stride,
    const int64_t* offset,
    Piece piece,
    const Sums* by_row,
) noexcept nogil:
    cdef Sums* starts[BLOCK_FEATURES]
    cdef Py_ssize_t i, j, ahead, width = piece.end_feature - piece.first_feature
    cdef const bin_t* bins
    cdef SumsVector sums
    cells += piece.first_feature
    for j in range(width):
        starts[j] = piece.histogram + offset[piece.first_feature + j]
    for i in range(piece.n_rows):
        # A node's rows are scattered, so the processor cannot guess which comes next.
        ahead = piece.rows[min(i + PREFETCH_ROWS, piece.n_rows - 1)]
        prefetch(cells + ahead * stride)
        prefetch(cells + ahead * stride + width - 1)
        prefetch(by_row + ahead)

        bins = cells + piece.rows[i] * stride
        sums = load_sums(by_row + piece.rows[i])
        for j in range(0, width - 3, 4):
            add_sums(starts[j] + bins[j], sums)
            add_sums(starts[j + 1] + bins[j + 1], sums)
            add_sums(starts[j + 2] + bins[j + 2], sums)
            add_sums(starts[j + 3] + bins[j + 3], sums)
        for j in range(width & ~3, width):
            add_sums(starts[j] + bins[j], sums)


cdef void add_in_tiles(
    const uint8_t* cells, Py_ssize_t stride, const int64_t* offset, Piece piece, const Sums* by_row
) noexcept nogil:
    """Copy some rows together, and then add them to a few features' histograms at a time."""
    cdef uint16_t starts[TILES][8]  # in bytes from the tile's first bin
    cdef uint16_t positions[TILES][TILE_ROWS][8]
    cdef Sums[TILE_ROWS] sums
    cdef Py_ssize_t width = piece.end_feature - piece.first_feature
    cdef Py_ssize_t n_tiles = divide_up(width, TILE_FEATURES)
    cdef Py_ssize_t i, tile, first, ahead, n, start = 0
    cdef const uint8_t* row
    cdef char* histogram
    cells += piece.first_feature
    offset += piece.first_feature
    memset(starts, 0, sizeof(starts))
    for i in range(width):
        tile = i // TILE_FEATURES
        starts[tile][i % TILE_FEATURES] = (offset[i] - offset[tile * TILE_FEATURES]) * sizeof(Sums)

    while start < piece.n_rows:
        n = min(<Py_ssize_t>TILE_ROWS, piece.n_rows - start)
        for i in range(n):
            ahead = piece.rows[min(start + i + PREFETCH_ROWS, piece.n_rows - 1)]
            prefetch(cells + ahead * stride)
            prefetch(cells + ahead * stride + width - 1)
            prefetch(by_row + ahead)
            sums[i], row = by_row[piece.rows[start + i]], cells + piece.rows[start + i] * stride
            for tile in range(n_tiles):
                locate_bins(row + tile * TILE_FEATURES, starts[tile], positions[tile][i])
        start += n
        ahead = start
        for tile in range(n_tiles):
            first = tile * TILE_FEATURES
            histogram = <char*>(piece.histogram + offset[first])
            if first + TILE_FEATURES > width:
                add_tile(histogram, positions[tile][0], sums, n, width - first)
                continue
            for i in range(n // 4):
                # The next rows come from memory while these are added.
                if ahead < min(start + n, piece.n_rows):
                    prefetch_for_later(cells + piece.rows[ahead] * stride)
                    prefetch_for_later(by_row + piece.rows[ahead])
                    ahead += 1
                add_tile(histogram, positions[tile][4 * i], sums + 4 * i, 4, TILE_FEATURES)
            add_tile(histogram, positions[tile][n & ~3], sums + (n & ~3), n & 3, TILE_FEATURES)


cdef inline void add_tile(
    char* histogram, const uint16_t* positions, const Sums* sums, Py_ssize_t n, Py_ssize_t width
) noexcept nogil:
    cdef SumsVector row_sums
    cdef Py_ssize_t i, j
    for i in range(n):
        row_sums = load_sums(sums + i)
        for j in range(width):
            add_sums(<Sums*>(histogram + positions[8 * i + j]), row_sums)


cdef void add_sparse_rows(SparseMatrix matrix, Piece piece, const Sums* by_row) noexcept nogil:
    cdef const int64_t* row_start = &matrix.row_start[0]
    cdef const uint32_t* slots = &matrix.row_slots[0]
    cdef Py_ssize_t i, entry
    cdef SumsVector sums
    for i in range(piece.n_rows):
        sums = load_sums(by_row + piece.rows[i])
        for entry in range(row_start[piece.rows[i]], row_start[piece.rows[i] + 1]):
            add_sums(piece.histogram + slots[entry], sums)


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


cdef class HistogramPool:
    """Owns a fixed number of histograms. The last one given back, still in cache, goes first."""

    def __init__(self, Py_ssize_t n_histograms, Py_ssize_t n_slots):
        self.arena = Arena()
        self.free = <Sums**>self.arena.allocate(n_histograms, sizeof(Sums*))
        cdef Sums* memory = <Sums*>self.arena.allocate(n_histograms * n_slots, sizeof(Sums))
        cdef Py_ssize_t i
        for i in reversed(range(n_histograms)):
            self.give_back(memory + i * n_slots)

    cdef Sums* take(self) noexcept nogil:
        self.n_free -= 1
        return self.free[self.n_free]

    cdef void give_back(self, Sums* histogram) noexcept nogil:
        if histogram != NULL:
            self.free[self.n_free] = histogram
            self.n_free += 1
