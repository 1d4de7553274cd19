"""Finds a node's best split on several numeric features at once, each in one lane of a vector.

They then share each pass over the rows, each short loop and each mispredicted branch. A node with
fewer rows than bins is sorted, and a larger one is tallied in histograms.
"""

import numpy as np

from libc.stdint cimport int64_t, uint16_t, uint32_t

from ..common cimport MISSING_BIN, row_t
from ..draws cimport draw
from ..vector.simd cimport TALLIED_LANES, has_lanes, sort_lanes
from .searching cimport beats, ties


cdef enum:
    ALWAYS_SORTED_ROWS = 32
    FEWEST_LANES = 3  # in a node of more rows than that
    MOST_SORTED_ROWS = 2048  # sorting more would leave the cache; a key has room for 4,096
    BINS_PER_TALLIED_ROW = 2  # with more, most of a histogram would be scored in vain
    MOST_TABLE_LINES = 16384  # of 32 bytes; a larger table would not stay in cache
    BLOCK_ROWS = 512


cdef class LaneSearcher:
    """Finds the very split that `searcher` would, and leaves to it what does not suit the lanes."""

    def __init__(self, BinnedMatrix matrix, Searcher searcher):
        self.matrix, self.searcher, self.arena = matrix, searcher, Arena()
        self.is_possible = has_lanes() and searcher.criterion.scores_lanes and not (
            matrix.is_sparse
            or searcher.n_random_thresholds
            or searcher.is_constrained
            or searcher.min_weight_fraction
        )
        if not self.is_possible:
            return
        self.lanes_of = 1 - np.asarray(matrix.bins.is_categorical)
        cdef Py_ssize_t n_rows = min(matrix.n_rows, <Py_ssize_t>MOST_SORTED_ROWS) + 8
        cdef Py_ssize_t n_bins = min(matrix.bins.n_bins.max(), MOST_TABLE_LINES)
        self.table_lines = min(n_bins * searcher.criterion.lines_per_bin, MOST_TABLE_LINES)
        cdef Lanes* lanes = &self.lanes
        cdef Arena arena = self.arena
        lanes.min_rows = searcher.min_rows
        for four in range(2):
            lanes.bins[four] = <uint16_t(*)[4]>arena.allocate(n_rows, 4 * sizeof(uint16_t))
        lanes.keys = <uint32_t(*)[SORTED_LANES]>arena.allocate(n_rows, sizeof(lanes.keys[0]))
        lanes.table = <int64_t*>arena.allocate(self.table_lines * TALLIED_LANES, sizeof(int64_t))
        lanes.left_rows = <uint32_t(*)[TALLIED_LANES]>arena.allocate(
            n_bins, sizeof(lanes.left_rows[0])
        )
        lanes.gains[0] = <double(*)[4]>arena.allocate(max(n_rows, n_bins), 4 * sizeof(double))
        lanes.gains[1] = <double(*)[4]>arena.allocate(n_rows, 4 * sizeof(double))

    cdef Py_ssize_t search_some(
        self, const int32_t* features, Py_ssize_t n, uint64_t seed, uint64_t* spent, Choice* best
    ) noexcept nogil:
        """Search the searcher's node on the first few features, and return how many they were.

        A better split replaces `best`. Features that prove to have no cut may be added to `spent`.
        """
        self.lanes.n_rows = self.searcher.node.n
        n = self.score(features, n) if self.is_possible and self.lanes.n_rows > 2 else 0
        if n == 0:
            self.searcher.search(features[0], draw(seed, features[0]), best)
            return 1
        self.compare(features, n, seed, spent, best)
        return n

    cdef inline Py_ssize_t score(self, const int32_t* features, Py_ssize_t n) noexcept nogil:
        """Score the cuts of the first few features, and count those: 0 if lanes would not pay."""
        cdef Py_ssize_t n_taken
        if self.lanes_of[features[0]] == 0:
            return 0
        if self.lanes.n_rows > ALWAYS_SORTED_ROWS:
            n_taken = self.assign(features, n, TALLIED_LANES)
            if self.lanes.n_lanes < FEWEST_LANES:
                return 0
            if self.pays_to_tally():
                self.tally()
                return n_taken
            if self.lanes.n_rows > min(<Py_ssize_t>MOST_SORTED_ROWS, 2 * self.lanes.n_bins):
                return 0
        n_taken = self.assign(features, n, SORTED_LANES)
        self.sort()
        return n_taken

    cdef inline Py_ssize_t assign(
        self, const int32_t* features, Py_ssize_t n, int n_lanes
    ) noexcept nogil:
        """Take features until the lanes are full. In a feature's second lane, missing is first."""
        cdef Py_ssize_t i = 0
        cdef int lane = 0, n_own
        while i < n and lane + self.lanes_of[features[i]] <= n_lanes:
            n_own = self.lanes_of[features[i]]
            if n_own > 0:
                self.features[lane], self.lanes.missing_last[lane] = features[i], True
            if n_own > 1:
                self.features[lane + 1], self.lanes.missing_last[lane + 1] = features[i], False
            lane += n_own
            i += 1
        self.lanes.n_lanes = lane
        while lane % 4:  # features are read four at a time
            self.features[lane] = self.features[lane - 1]
            lane += 1
        return i

    cdef inline bint pays_to_tally(self) noexcept nogil:
        """Whether histograms are quicker than sorting. Also notes the most bins of any lane."""
        cdef const int64_t* offset
        cdef int lane
        self.lanes.n_bins = 0
        for lane in range(TALLIED_LANES):
            offset = &self.matrix.bins.offset[self.features[lane]]
            self.lanes.n_bins = max(self.lanes.n_bins, offset[1] - offset[0])
        return (
            self.lanes.n_bins <= BINS_PER_TALLIED_ROW * self.lanes.n_rows
            and self.lanes.n_bins * self.searcher.criterion.lines_per_bin <= self.table_lines
        )

    cdef inline void sort(self) noexcept nogil:
        cdef Lanes* lanes = &self.lanes
        cdef const row_t* rows = self.searcher.node.rows
        self.matrix.gather_four(self.features, rows, lanes.n_rows, lanes.bins[0][0])
        if lanes.n_lanes > 4:
            self.matrix.gather_four(self.features + 4, rows, lanes.n_rows, lanes.bins[1][0])
        sort_lanes(lanes)
        self.searcher.criterion.score_sorted(lanes)
        self.is_sorted = True

    cdef inline void tally(self) noexcept nogil:
        cdef Lanes* lanes = &self.lanes
        cdef Py_ssize_t n, start = 0
        while start < lanes.n_rows:
            n = min(<Py_ssize_t>BLOCK_ROWS, lanes.n_rows - start)
            self.matrix.gather_four(
                self.features, self.searcher.node.rows + start, n, lanes.bins[0][0]
            )
            self.searcher.criterion.tally(lanes, start, n)
            start += n
        self.searcher.criterion.score_tallied(lanes)
        self.is_sorted = False

    cdef inline void compare(
        self, const int32_t* features, Py_ssize_t n, uint64_t seed, uint64_t* spent, Choice* best
    ) noexcept nogil:
        """Compare the features in order, with or without a lane, because the first wins a tie."""
        cdef Py_ssize_t i
        cdef int _, n_own, lane = 0, leader = -1
        cdef double gain = best.gain
        for i in range(n):
            n_own = self.lanes_of[features[i]]
            if n_own == 1 and self.ends_in_missing(lane):  # it lacks a second lane, this once
                self.lanes_of[features[i]], n_own = 2, 0
                lane += 1
            if n_own == 1:
                spent[0] |= bit_of(features[i]) * (self.lanes.top[lane] < 0)
            for _ in range(n_own):
                if beats(self.lanes.top[lane], gain):
                    gain, leader = self.lanes.top[lane], lane
                lane += 1
            if n_own == 0:
                best.gain = gain
                self.searcher.search(features[i], draw(seed, features[i]), best)
                if best.gain != gain:
                    gain, leader = best.gain, -1
        if leader >= 0:
            best.gain = gain
            self.choose_cut(leader, best)

    cdef inline bint ends_in_missing(self, int lane) noexcept nogil:
        """Whether the node has missing values, in a lane in which they come last."""
        if self.is_sorted:
            return bin_at(&self.lanes, self.lanes.n_rows - 1, lane) == MISSING_BIN
        return self.lanes.left_rows[self.lanes.n_bins - 1][lane] < self.lanes.n_rows

    cdef inline void choose_cut(self, int lane, Choice* best) noexcept nogil:
        """Take the first cut of a lane whose gain equals the lane's best, up to rounding."""
        cdef const Lanes* lanes = &self.lanes
        cdef Py_ssize_t last = lanes.min_rows - 1 if self.is_sorted else 1
        cdef int32_t below, above
        while not ties(lanes.gains[lane >> 2][last][lane & 3], best.gain):
            last += 1
        if self.is_sorted:
            below, above = bin_at(lanes, last, lane), bin_at(lanes, last + 1, lane)
            best.n_left = last + 1
        else:
            below, above = last, next_tallied_bin(lanes, last, lane)
            best.n_left = lanes.left_rows[last][lane]
        best.rule.feature = self.features[lane]
        best.rule.missing_left = not lanes.missing_last[lane]
        if lanes.missing_last[lane] and not self.ends_in_missing(lane):
            best.rule.missing_left = best.n_left >= lanes.n_rows - best.n_left
        self.searcher.set_threshold(below, above, best)


cdef inline uint16_t bin_at(const Lanes* lanes, Py_ssize_t place, int lane) noexcept nogil:
    return <uint16_t>((lanes.keys[place][lane] >> 16) + lanes.missing_last[lane])


cdef inline int32_t next_tallied_bin(const Lanes* lanes, Py_ssize_t bin, int lane) noexcept nogil:
    cdef int32_t above
    for above in range(bin + 1, lanes.n_bins):
        if lanes.left_rows[above][lane] > lanes.left_rows[bin][lane]:
            return above
    return MISSING_BIN
