"""Groups a node's rows by their bin of one feature, at a cost that follows the number of rows."""

from libc.stdint cimport int16_t, int64_t

from ..binning.binned cimport SparseMatrix
from ..common cimport MISSING_BIN, divide_up, minus, plus
from ..draws cimport draw_below


cdef extern from "compiler.h":
    int lowest_bit(uint64_t) noexcept nogil


cdef enum:
    MOST_ROWS_TO_SORT = 8
    FEWEST_ROWS_TO_SKIP = 48
    SAMPLE_ROWS = 16


cdef class Grouper:
    def __init__(self, BinnedMatrix matrix, bint may_skip_rows, Py_ssize_t n_random_thresholds):
        cdef Py_ssize_t n_bins = matrix.bins.n_bins.max(), n_rows = matrix.n_rows
        self.matrix, self.arena = matrix, Arena()
        self.may_skip_zeros = may_skip_rows and isinstance(matrix, SparseMatrix)
        self.may_skip_lowest = may_skip_rows and n_random_thresholds == 0
        self.bins = <uint16_t*>self.arena.allocate(n_rows, sizeof(uint16_t))
        self.entry_rows = <int32_t*>self.arena.allocate(n_rows + 1, sizeof(int32_t))
        self.entry_sums = <Sums*>self.arena.allocate(n_rows, sizeof(Sums))
        self.groups = <Group*>self.arena.allocate(n_bins + 2, sizeof(Group))
        self.random_thresholds = <uint16_t*>self.arena.allocate(
            n_random_thresholds, sizeof(uint16_t)
        )
        self.by_bin = <Sums*>self.arena.allocate(n_bins, sizeof(Sums))
        self.occupied = <uint64_t*>self.arena.allocate(divide_up(n_bins, 64), sizeof(uint64_t))
        self.occupied_words = <uint64_t*>self.arena.allocate(divide_up(n_bins, 4096), 8)

    cdef bint load(self, Py_ssize_t feature, const NodeRows* node) noexcept nogil:
        """Fetch the entries of a feature. False if all rows share one bin."""
        cdef Py_ssize_t i
        cdef const int64_t* start
        if self.may_skip_zeros:
            start = &(<SparseMatrix>self.matrix).feature_start[feature]
            # Reading the stored cells is about four times as fast as searching them for a row.
            if start[1] - start[0] < 4 * node.n:
                self.load_stored(feature, node)
                if self.n_entries < node.n:
                    return self.n_entries > 0
        self.matrix.gather(feature, node.rows, node.n, self.bins)
        self.sums, self.n_entries, self.skipped_bin = node.sums, node.n, -1
        if self.may_skip_lowest and node.n >= FEWEST_ROWS_TO_SKIP:
            return self.skip_lowest_bin(node)
        for i in range(1, node.n):
            if self.bins[i] != self.bins[0]:
                return True
        return False

    cdef bint skip_lowest_bin(self, const NodeRows* node) noexcept nogil:
        """Drop the lowest bin's entries if they are many: each add would wait for the last."""
        cdef uint16_t* bins = self.bins
        cdef int32_t* entry_rows = self.entry_rows
        cdef Sums* entry_sums = self.entry_sums
        cdef uint16_t lowest = bins[0]
        cdef int32_t n_lowest = 0
        cdef Sums rest = node.total
        cdef Py_ssize_t i, n = 0
        for i in range(SAMPLE_ROWS):  # enough to guess at it
            lowest = min(lowest, bins[i * node.n // SAMPLE_ROWS])
        for i in range(SAMPLE_ROWS):
            n_lowest += bins[i * node.n // SAMPLE_ROWS] == lowest
        if 5 * n_lowest < 2 * SAMPLE_ROWS:
            return True
        for i in range(node.n):
            entry_rows[n] = i
            n += bins[i] != lowest
        if n == 0:
            return False
        for i in range(n):
            bins[i], entry_sums[i] = bins[entry_rows[i]], node.sums[entry_rows[i]]
            rest = minus(rest, entry_sums[i])
        self.sums, self.n_entries, self.skipped_bin, self.skipped_sums = entry_sums, n, lowest, rest
        return True

    cdef void load_stored(self, Py_ssize_t feature, const NodeRows* node) noexcept nogil:
        cdef const int64_t* start = &(<SparseMatrix>self.matrix).feature_start[feature]
        cdef const row_t* rows = &(<SparseMatrix>self.matrix).feature_rows[0]
        cdef const uint16_t* bins = &(<SparseMatrix>self.matrix).feature_bins[0]
        cdef Py_ssize_t cell, position, n = 0
        self.skipped_bin = (<SparseMatrix>self.matrix).zero_bin[feature]
        self.skipped_sums = node.total
        for cell in range(start[0], start[1]):
            position = node.position[rows[cell]] - node.start
            if <size_t>position < <size_t>node.n:
                self.bins[n], self.entry_rows[n] = bins[cell], position
                self.entry_sums[n] = node.sums[position]
                self.skipped_sums = minus(self.skipped_sums, node.sums[position])
                n += 1
        self.sums, self.n_entries = self.entry_sums, n

    cdef void group_by_bin(self, Py_ssize_t n_bins) noexcept nogil:
        if self.n_entries >= n_bins:
            self.group_by_histogram(n_bins)
        elif self.n_entries > MOST_ROWS_TO_SORT:
            self.group_by_mask(n_bins)
        else:
            self.group_by_sorting()
        if self.skipped_bin >= 0:
            self.insert_skipped()

    cdef void group_by_sorting(self) noexcept nogil:
        """An insertion sort of (bin, entry) keys by minima and maxima, which needs no branch."""
        cdef uint64_t[MOST_ROWS_TO_SORT] keys
        cdef uint64_t key
        cdef const Sums* sums
        cdef int32_t bin, previous = -1
        cdef Py_ssize_t i, j, n = self.n_entries
        cdef Group* group = self.groups - 1
        cdef int64_t gradient = 0, packed = 0, same
        for i in range(n):
            key = self.bins[i] * MOST_ROWS_TO_SORT + i
            for j in range(i):
                keys[j], key = min(keys[j], key), max(keys[j], key)
            keys[i] = key
        for i in range(n):
            bin, sums = keys[i] // MOST_ROWS_TO_SORT, &self.sums[keys[i] % MOST_ROWS_TO_SORT]
            same = -<int64_t>(bin == previous)  # all ones or all zeros
            gradient = (gradient & same) + sums.gradient
            packed = (packed & same) + sums.hessian_and_rows
            group += 1 + same
            group.sums.gradient, group.sums.hessian_and_rows, group.bin = gradient, packed, bin
            previous = bin
        self.n_groups = group + 1 - self.groups

    cdef void group_by_mask(self, Py_ssize_t n_bins) noexcept nogil:
        """A histogram of which only the occupied bins are read and cleared."""
        cdef Sums* by_bin = self.by_bin
        cdef const Sums* sums = self.sums
        cdef uint64_t* occupied = self.occupied
        cdef uint64_t* occupied_words = self.occupied_words
        cdef Group* group = self.groups
        cdef Py_ssize_t i, bin, word
        cdef uint64_t words, bits
        for i in range(self.n_entries):
            bin = self.bins[i]
            by_bin[bin] = plus(by_bin[bin], sums[i])
            occupied[bin >> 6] |= <uint64_t>1 << (bin & 63)
            occupied_words[bin >> 12] |= <uint64_t>1 << (bin >> 6 & 63)
        for i in range(divide_up(n_bins, 4096)):
            words, occupied_words[i] = occupied_words[i], 0
            while words:
                word = 64 * i + lowest_bit(words)
                words &= words - 1
                bits, occupied[word] = occupied[word], 0
                while bits:
                    bin = 64 * word + lowest_bit(bits)
                    bits &= bits - 1
                    group.sums, group.bin = by_bin[bin], bin
                    by_bin[bin] = Sums(0, 0)
                    group += 1
        self.n_groups = group - self.groups

    cdef void group_by_histogram(self, Py_ssize_t n_bins) noexcept nogil:
        cdef Sums* by_bin = self.by_bin
        cdef const Sums* sums = self.sums
        cdef const uint16_t* bins = self.bins
        cdef Group* group = self.groups
        cdef Py_ssize_t i
        for i in range(self.n_entries):
            by_bin[bins[i]] = plus(by_bin[bins[i]], sums[i])
        for i in range(n_bins):
            group.sums, group.bin = by_bin[i], i
            group += by_bin[i].hessian_and_rows != 0
            by_bin[i] = Sums(0, 0)
        self.n_groups = group - self.groups

    cdef void group_at_random(self, Py_ssize_t n_cuts, uint64_t key, Sums total) noexcept nogil:
        """Group by random cuts. Entries get new bins: 1 + the number of cuts below them."""
        cdef uint16_t* bins = self.bins
        cdef const Sums* sums = self.sums
        cdef Py_ssize_t i, n = self.n_entries
        cdef uint16_t lowest = 0xFFFF, highest = 0, least = 0xFFFF
        if self.skipped_bin >= 0:
            bins[n] = self.skipped_bin  # so that it is treated like the entries' bins
            n += 1
        for i in range(n):
            least, highest = min(least, bins[i]), max(highest, bins[i])
            lowest = min(lowest, <uint16_t>(bins[i] - 1))  # the missing bin wraps out of the way
        n_cuts = draw_cuts(lowest + 1, highest, n_cuts, key, self.random_thresholds)
        coarsen(bins, n, self.random_thresholds, n_cuts)
        if self.skipped_bin >= 0:
            self.skipped_bin = bins[n - 1]

        cdef Sums above = Sums(0, 0)
        if n_cuts != 1 or least == MISSING_BIN or self.skipped_bin >= 0:
            self.group_by_histogram(n_cuts + 2)
            if self.skipped_bin >= 0:
                self.insert_skipped()
            return
        # With two bins, each add to a histogram would wait for the last. Registers do not.
        for i in range(n):
            above.gradient += sums[i].gradient & -<int64_t>(bins[i] >> 1)
            above.hessian_and_rows += sums[i].hessian_and_rows & -<int64_t>(bins[i] >> 1)
        self.groups[0], self.groups[1] = Group(minus(total, above), 1), Group(above, 2)
        self.n_groups = 2

    cdef void insert_skipped(self) noexcept nogil:
        cdef Py_ssize_t i, place = 0
        while place < self.n_groups and self.groups[place].bin < self.skipped_bin:
            place += 1
        if place < self.n_groups and self.groups[place].bin == self.skipped_bin:
            self.groups[place].sums = plus(self.groups[place].sums, self.skipped_sums)
            return
        for i in range(self.n_groups, place, -1):
            self.groups[i] = self.groups[i - 1]
        self.groups[place] = Group(self.skipped_sums, self.skipped_bin)
        self.n_groups += 1


cdef inline Py_ssize_t draw_cuts(
    int lowest, int highest, Py_ssize_t n_draws, uint64_t key, uint16_t* cuts
) noexcept nogil:
    """Write the distinct ones of some draws from [lowest, highest), ascending, and count them."""
    cdef Py_ssize_t draw, i, place, n_cuts = 0
    cdef uint16_t cut
    if lowest >= highest:
        return 0
    for draw in range(n_draws):
        cut = lowest + draw_below(key, draw, highest - lowest)
        place = 0
        while place < n_cuts and cuts[place] < cut:
            place += 1
        if place == n_cuts or cuts[place] != cut:
            for i in range(n_cuts, place, -1):
                cuts[i] = cuts[i - 1]
            cuts[place] = cut
            n_cuts += 1
    return n_cuts


cdef inline void coarsen(
    uint16_t* bins, Py_ssize_t n, const uint16_t* cuts, Py_ssize_t n_cuts
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef uint16_t coarse, first = cuts[0] if n_cuts else 0xFFFF
    if n_cuts <= 1:  # the usual case, in a loop that vectorises
        for i in range(n):
            bins[i] = <int16_t>(bins[i] != MISSING_BIN) + <int16_t>(bins[i] > first)
        return
    for i in range(n):
        coarse = bins[i] != MISSING_BIN
        for j in range(n_cuts):
            coarse += bins[i] > cuts[j]
        bins[i] = coarse
