"""Tables of bin numbers, in a dense and a sparse layout."""

import numpy as np

from ..common cimport divide_up, has_category
from ..interrupts cimport look_for_signals, run_long_tasks
from ..threads cimport threads_for
from ..vector.simd cimport CACHE_LINE_BYTES, fetch
from .columns cimport first_at_least
from .thresholds cimport between, category_bin, find_bins


cdef enum:
    BLOCK_ROWS = 512
    CACHED_CELLS = 131072
    # Rows that are read for several features at once are worth keeping in a larger cache.
    SHARED_CELLS = 393216


cdef class Bins:
    """The bins of every feature.

    Feature f reads table column `column[f]`. Its cuts, from `choose_thresholds`, divide the values
    into bins 1 and up. A categorical feature's values are its bins already, so its cuts only tell
    how many bins there are.
    """

    def __init__(self, column, is_categorical, list cuts):
        self.n_features = len(cuts)
        self.column = np.asarray(column, np.int64)
        self.is_categorical = np.asarray(is_categorical, np.uint8)
        self.offset = np.cumsum([0] + [len(inner) + 2 for inner in cuts], dtype=np.int64)
        missing, last = np.full((1, 2), np.nan), np.full((1, 2), np.inf)
        self.cuts = np.concatenate([part for inner in cuts for part in (missing, inner, last)])
        self.upper_edge = np.empty(self.cuts.shape[0])
        for bin in range(self.cuts.shape[0]):
            self.upper_edge[bin] = between(self.cuts[bin, 0], self.cuts[bin, 1])

    @property
    def n_bins(self):
        """The number of bins of each feature, including the bin of missing values."""
        return np.diff(self.offset)

    def threshold(self, feature, last_left_bin):
        """The greatest value that goes left, for arrays of splits."""
        return np.asarray(self.upper_edge)[np.asarray(self.offset)[feature] + last_left_bin]

    cdef void find(
        self, Py_ssize_t feature, const double* values, Py_ssize_t n, uint16_t* bins
    ) noexcept nogil:
        cdef Py_ssize_t i, n_bins = self.offset[feature + 1] - self.offset[feature]
        if self.is_categorical[feature]:
            for i in range(n):
                bins[i] = category_bin(values[i]) if values[i] < n_bins else 0
        else:
            find_bins(&self.upper_edge[self.offset[feature] + 1], n_bins - 2, values, n, bins)


cdef class BinnedMatrix:
    cdef void gather(
        self, Py_ssize_t feature, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil:
        """Write one feature's bins for `n` > 0 ascending rows."""

    cdef bint cache_rows(self, const row_t* rows, Py_ssize_t n) noexcept nogil:
        """Start to fetch all cells of these rows, if they are few enough for that to pay."""
        return True

    cdef void mark_right(
        self, const Rule* rule, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil:
        """Write 1 for each row that the rule sends right, and 0 for the others."""
        # Subtracting one wraps the missing bin around to the top, so that it goes right.
        cdef uint16_t shift = not rule.missing_left
        cdef uint16_t limit = rule.last_left_bin - shift
        cdef Py_ssize_t i
        self.gather(rule.feature, rows, n, out)
        if self.bins.is_categorical[rule.feature]:
            for i in range(n):
                out[i] = has_category(rule.right_categories, out[i])
        else:
            for i in range(n):
                out[i] = <uint16_t>(out[i] - shift) > limit

    cdef void gather_four(
        self, const int32_t* features, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil:
        """Write four features' bins side by side, row after row."""
        cdef uint16_t[4][BLOCK_ROWS] bins
        cdef const uint16_t* columns[4]
        cdef Py_ssize_t k, block, start, size
        for block in range(divide_up(n, BLOCK_ROWS)):
            start = block * BLOCK_ROWS
            size = min(<Py_ssize_t>BLOCK_ROWS, n - start)
            for k in range(4):
                if k > 0 and features[k] == features[k - 1]:
                    columns[k] = columns[k - 1]
                else:
                    columns[k] = bins[k]
                    self.gather(features[k], rows + start, size, bins[k])
            interleave(columns[0], columns[1], columns[2], columns[3], size, out + 4 * start)

    def to_array(self):
        """All bins as an (n_rows, n_features) array."""
        cdef row_t[::1] rows = np.arange(self.n_rows, dtype=np.uint32)
        cdef uint16_t[:, ::1] out = np.empty((self.bins.n_features, self.n_rows), np.uint16)
        for feature in range(self.bins.n_features):
            self.gather(feature, &rows[0], self.n_rows, &out[feature, 0])
        return out.base.T


cdef class DenseMatrix(BinnedMatrix):
    def __init__(self, Bins bins, Columns source, int n_threads):
        self.bins, self.n_rows, self.source = bins, source.n_rows, source
        self.is_wide = bins.n_bins.max() > 256
        cdef Py_ssize_t n_cells = self.n_rows * bins.n_features
        # A short row that divides a cache line evenly never straddles two.
        self.row_stride = 1 << int(bins.n_features - 1).bit_length()
        if self.row_stride > min(64, 1.35 * bins.n_features):
            self.row_stride = bins.n_features
        self.arena = Arena()
        self.by_row = <uint8_t*>self.arena.allocate(
            self.n_rows * self.row_stride + 8, 1 + self.is_wide
        )
        self.by_feature = <uint8_t*>self.arena.allocate(n_cells, 1 + self.is_wide)
        with nogil:
            run_long_tasks(
                fill_block,
                <void*>self,
                divide_up(self.n_rows, BLOCK_ROWS),
                threads_for(4.0 * n_cells, n_threads),
            )
        self.source = None

    cdef void gather(
        self, Py_ssize_t feature, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil:
        cdef uint8_t* first = &self.by_feature[feature * self.n_rows << self.is_wide]
        cdef Py_ssize_t stride = 1
        if n * self.bins.n_features <= CACHED_CELLS and n * 64 < rows[n - 1] - rows[0]:
            # A few scattered rows stay in cache whole, ready for their other features.
            first, stride = &self.by_row[feature << self.is_wide], self.row_stride
        if self.is_wide:
            take(<uint16_t*>first, stride, rows, n, out)
        elif stride == 1:  # spelt out, so that the compiler drops the multiplication
            take(first, 1, rows, n, out)
        else:
            take(first, stride, rows, n, out)

    cdef void gather_four(
        self, const int32_t* features, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil:
        cdef uint8_t* cells = self.by_feature
        cdef Py_ssize_t feature_stride = self.n_rows, row_stride = 1
        if n * self.bins.n_features <= SHARED_CELLS and n * 8 < rows[n - 1] - rows[0]:
            cells, feature_stride, row_stride = self.by_row, 1, self.row_stride
        if self.is_wide:
            take_four(<uint16_t*>cells, features, feature_stride, row_stride, rows, n, out)
        else:
            take_four(cells, features, feature_stride, row_stride, rows, n, out)

    cdef bint cache_rows(self, const row_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, row_bytes = self.row_stride << self.is_wide
        if n * self.bins.n_features > SHARED_CELLS:
            return False
        for i in range(n if row_bytes > CACHE_LINE_BYTES else 0):
            fetch(self.by_row + rows[i] * row_bytes, row_bytes)
        return True


cdef inline void take(
    const bin_t* bins, Py_ssize_t stride, const row_t* rows, Py_ssize_t n, uint16_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    if stride == 1 and rows[n - 1] - rows[0] == n - 1:  # consecutive, as in a root: a plain copy
        bins += rows[0]
        for i in range(n):
            out[i] = bins[i]
        return
    for i in range(n):
        out[i] = bins[rows[i] * stride]


cdef inline void take_four(
    const bin_t* cells,
    const int32_t* features,
    Py_ssize_t feature_stride,
    Py_ssize_t row_stride,
    const row_t* rows,
    Py_ssize_t n,
    uint16_t* out,
) noexcept nogil:
    cdef const bin_t* columns[4]
    cdef Py_ssize_t i, k, cell
    for k in range(4):
        columns[k] = cells + features[k] * feature_stride
    if row_stride == 1 and rows[n - 1] - rows[0] == n - 1:  # consecutive, as in a root
        i = rows[0]
        interleave(columns[0] + i, columns[1] + i, columns[2] + i, columns[3] + i, n, out)
        return
    for i in range(n):
        cell = rows[i] * row_stride
        for k in range(4):
            out[4 * i + k] = columns[k][cell]


cdef inline void interleave(
    const bin_t* a, const bin_t* b, const bin_t* c, const bin_t* d, Py_ssize_t n, uint16_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[4 * i], out[4 * i + 1], out[4 * i + 2], out[4 * i + 3] = a[i], b[i], c[i], d[i]


cdef void fill_block(void* matrix, Py_ssize_t block, int thread) noexcept nogil:
    cdef uint8_t* by_row = (<DenseMatrix>matrix).by_row
    cdef uint8_t* by_feature = (<DenseMatrix>matrix).by_feature
    if (<DenseMatrix>matrix).is_wide:
        fill_rows(<DenseMatrix>matrix, block * BLOCK_ROWS, <uint16_t*>by_row, <uint16_t*>by_feature)
    else:
        fill_rows(<DenseMatrix>matrix, block * BLOCK_ROWS, by_row, by_feature)


cdef void fill_rows(
    DenseMatrix matrix, Py_ssize_t start, bin_t* by_row, bin_t* by_feature
) noexcept nogil:
    cdef double[BLOCK_ROWS] values
    cdef uint16_t[BLOCK_ROWS] bins
    cdef Py_ssize_t feature, i, n_rows = matrix.n_rows, stride = matrix.row_stride
    cdef Py_ssize_t n = min(<Py_ssize_t>BLOCK_ROWS, n_rows - start)
    for feature in range(matrix.bins.n_features):
        matrix.source.read(matrix.bins.column[feature], start, n, values)
        matrix.bins.find(feature, values, n, bins)
        for i in range(n):
            by_feature[feature * n_rows + start + i] = <bin_t>bins[i]
        for i in range(n):
            by_row[(start + i) * stride + feature] = <bin_t>bins[i]


cdef class SparseMatrix(BinnedMatrix):
    """Stores only the cells outside the bin that holds zero."""

    def __init__(self, Bins bins, Columns source):
        cdef Py_ssize_t feature, capacity = 1
        self.bins, self.n_rows, self.is_sparse = bins, source.n_rows, True
        if bins.offset[bins.n_features] >= 2 ** 32:
            raise ValueError("X needs over 2**32 bins in all. Lower max_bins or drop columns.")
        for feature in range(bins.n_features):
            capacity += source.columns[bins.column[feature]].n_stored
        self.zero_bin = np.empty(bins.n_features, np.uint16)
        self.feature_start = np.zeros(bins.n_features + 1, np.int64)
        self.feature_rows = np.empty(capacity, np.uint32)
        self.feature_bins = np.empty(capacity, np.uint16)
        self.row_start = np.zeros(self.n_rows + 2, np.int64)
        self.row_slots = np.empty(capacity, np.uint32)
        with nogil:
            self.store_by_feature(source)
            self.store_by_row()

    cdef int store_by_feature(self, Columns source) except -1 nogil:
        cdef double[BLOCK_ROWS] values
        cdef uint16_t[BLOCK_ROWS] bins
        cdef Py_ssize_t feature, column, block, start, n, i, n_entries = 0
        cdef const uint32_t* rows
        cdef double zero = 0, last_look = 0
        for feature in range(self.bins.n_features):
            column = self.bins.column[feature]
            rows = source.columns[column].rows
            self.bins.find(feature, &zero, 1, &self.zero_bin[feature])
            for block in range(divide_up(source.columns[column].n_stored, BLOCK_ROWS)):
                start = block * BLOCK_ROWS
                n = min(<Py_ssize_t>BLOCK_ROWS, source.columns[column].n_stored - start)
                source.read_stored(column, start, n, values)
                self.bins.find(feature, values, n, bins)
                for i in range(n):
                    self.feature_rows[n_entries] = start + i if rows == NULL else rows[start + i]
                    self.feature_bins[n_entries] = bins[i]
                    n_entries += bins[i] != self.zero_bin[feature]
            self.feature_start[feature + 1] = n_entries
            look_for_signals(&last_look)
        return 0

    cdef int store_by_row(self) except -1 nogil:
        """A counting sort, in which row_start[row + 1] serves as the row's write position."""
        cdef Py_ssize_t feature, entry, row
        cdef int64_t* position
        cdef double last_look = 0
        for entry in range(self.feature_start[self.bins.n_features]):
            self.row_start[self.feature_rows[entry] + 2] += 1
        for row in range(self.n_rows):
            self.row_start[row + 2] += self.row_start[row + 1]
        for feature in range(self.bins.n_features):
            for entry in range(self.feature_start[feature], self.feature_start[feature + 1]):
                position = &self.row_start[self.feature_rows[entry] + 1]
                self.row_slots[position[0]] = self.bins.offset[feature] + self.feature_bins[entry]
                position[0] += 1
            look_for_signals(&last_look)
        return 0

    cdef void gather(
        self, Py_ssize_t feature, const row_t* rows, Py_ssize_t n, uint16_t* out
    ) noexcept nogil:
        cdef const row_t* stored = &self.feature_rows[self.feature_start[feature]]
        cdef const uint16_t* bins = &self.feature_bins[self.feature_start[feature]]
        cdef Py_ssize_t n_stored = self.feature_start[feature + 1] - self.feature_start[feature]
        cdef Py_ssize_t i, entry = 0
        cdef uint16_t zero_bin = self.zero_bin[feature]
        for i in range(n):
            if entry < n_stored and stored[entry] < rows[i]:
                entry += skip_to(stored + entry, n_stored - entry, rows[i])
            out[i] = bins[entry] if entry < n_stored and stored[entry] == rows[i] else zero_bin


cdef inline Py_ssize_t skip_to(const row_t* stored, Py_ssize_t n, row_t row) noexcept nogil:
    """Like first_at_least, at a cost that follows the distance skipped."""
    cdef Py_ssize_t reach = 1
    while reach < n and stored[reach] < row:
        reach *= 2
    return reach // 2 + first_at_least(stored + reach // 2, min(reach, n) - reach // 2, row)
