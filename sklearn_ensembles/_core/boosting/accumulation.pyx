"""The loops that add rows to a histogram, one for each way in which rows lie in memory."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from ..binning.binned cimport DenseMatrix, SparseMatrix, bin_t
from ..common cimport divide_up


cdef extern from "accumulate.h" nogil:
    ctypedef struct SumsVector:
        pass
    SumsVector load_sums(const Sums*)
    void add_sums(Sums*, SumsVector)
    void add_eight(Sums*, const uint8_t*, const SumsVector*)
    void locate_bins(const uint8_t*, const uint16_t*, uint16_t*)
    void prefetch(const void*)
    void prefetch_for_later(const void*)


cdef enum:
    # One pass over the rows serves this many features, whose histograms then stay in cache.
    BLOCK_FEATURES = 56  # TILES * TILE_FEATURES
    PREFETCH_ROWS = 24
    # Where a block's histograms overflow the fastest cache, rows visit a few at a time.
    CACHED_SLOTS = 2048
    TILE_FEATURES = 7
    TILES = 8
    TILE_ROWS = 1032  # no power of two, or the tiles would compete for the same cache sets
    STRIPE_FEATURES = 4
    STRIPE_ROWS = 8192


cdef void accumulate(BinnedMatrix matrix, Piece piece, const Sums* by_row) noexcept nogil:
    """Clear the piece's features and add its rows. A sparse piece must span all features."""
    cdef const int64_t* offset = &matrix.bins.offset[0]
    cdef Py_ssize_t end = piece.end_feature, n_slots = offset[end] - offset[piece.first_feature]
    memset(piece.histogram + offset[piece.first_feature], 0, n_slots * sizeof(Sums))
    if matrix.is_sparse:
        add_sparse_rows(<SparseMatrix>matrix, piece, by_row)
        return
    while piece.first_feature < end and piece.n_rows > 0:
        piece.end_feature = min(piece.first_feature + BLOCK_FEATURES, end)
        add_block(<DenseMatrix>matrix, piece, by_row)
        piece.first_feature = piece.end_feature


cdef void add_block(DenseMatrix matrix, Piece piece, const Sums* by_row) noexcept nogil:
    cdef const int64_t* offset = &matrix.bins.offset[0]
    cdef Py_ssize_t n_slots = offset[piece.end_feature] - offset[piece.first_feature]
    if matrix.is_wide:
        add_dense_rows(<const uint16_t*>matrix.by_row, matrix.row_stride, offset, piece, by_row)
        return
    if piece.rows[piece.n_rows - 1] - piece.rows[0] == piece.n_rows - 1:
        add_consecutive_rows(matrix, piece, by_row)
        piece.rows += piece.n_rows & ~7
        piece.n_rows &= 7
    if n_slots > CACHED_SLOTS and piece.n_rows > TILE_ROWS // 4:
        add_in_tiles(matrix.by_row, matrix.row_stride, offset, piece, by_row)
    else:
        add_dense_rows(matrix.by_row, matrix.row_stride, offset, piece, by_row)


cdef void add_consecutive_rows(DenseMatrix matrix, Piece piece, const Sums* by_row) noexcept nogil:
    """Whole groups of 8 rows, as in a root. One load brings a feature's bins for all of them."""
    cdef const int64_t* offset = &matrix.bins.offset[0]
    cdef Py_ssize_t start = piece.rows[0], end = start + (piece.n_rows & ~7), n_rows = matrix.n_rows
    cdef Py_ssize_t first, width, group, i, j
    cdef const uint8_t* bins
    cdef Sums* histograms[STRIPE_FEATURES]
    cdef SumsVector sums[8]
    while start < end:
        first = piece.first_feature
        while first < piece.end_feature:
            width = min(<Py_ssize_t>STRIPE_FEATURES, piece.end_feature - first)
            bins = matrix.by_feature + first * n_rows + start
            for j in range(width):
                histograms[j] = piece.histogram + offset[first + j]
            for group in range(min(<Py_ssize_t>STRIPE_ROWS, end - start) // 8):
                for i in range(8):
                    sums[i] = load_sums(by_row + start + 8 * group + i)
                for j in range(width):
                    add_eight(histograms[j], bins + j * n_rows + 8 * group, sums)
            first += width
        start += STRIPE_ROWS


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
