"""Chooses the cuts between a feature's bins, and finds the bin of a value.

A cut is a place between two adjacent distinct values. `between` turns it into a threshold.
"""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    # Searches that advance in step, so that each one's memory latency hides behind the others.
    LANES = 8
    BINS_PER_GAP_CUT = 16
    BINS_PER_TAIL_CUT = 40
    MOST_GAP_CUTS = 64


# A feature's distinct values. Cut i lies between values i and i + 1.
cdef struct Distinct:
    double* values  # ascending
    int32_t* counts  # rows per value
    uint8_t* is_cut
    Py_ssize_t n_values
    int64_t n_rows


def choose_thresholds(
    double[::1] ascending, int64_t n_absent_zeros, Py_ssize_t max_bins, int32_t[::1] counts=None
):
    """Up to `max_bins - 1` cuts, each as the two values beside it. Overwrites `ascending`.

    Bins of equal counts would merge a few outlying rows with the rest, so some cuts go to the
    widest gaps between values and some to the tails. `counts` is optional scratch space, one entry
    longer than `ascending`.
    """
    cdef Py_ssize_t i, n_cuts = 0, capacity = ascending.shape[0] + 1
    if counts is None:
        counts = np.empty(capacity, np.int32)
    cdef uint8_t[::1] is_cut = np.zeros(capacity, np.uint8)
    cdef double[:, ::1] cuts = np.empty((min(capacity, max_bins), 2))
    cdef Distinct distinct = Distinct(NULL, &counts[0], &is_cut[0], 0, 0)
    cdef Py_ssize_t zero_at = -1
    if n_absent_zeros:
        stored = np.asarray(ascending)
        zero_at = stored.searchsorted(0.0)
        ascending = np.concatenate([stored[:zero_at], [0.0], stored[zero_at:]])
    if ascending.shape[0] > 0:
        distinct.values = &ascending[0]

    with nogil:
        count_distinct(&distinct, ascending.shape[0], zero_at, n_absent_zeros)
        if distinct.n_values > max_bins:
            n_cuts = cut_gaps(&distinct, min(max_bins // BINS_PER_GAP_CUT, MOST_GAP_CUTS))
            n_cuts += cut_tails(&distinct, max_bins)
            cut_evenly(&distinct, max_bins - n_cuts)
        n_cuts = 0
        for i in range(distinct.n_values - 1):
            if distinct.n_values <= max_bins or is_cut[i]:
                cuts[n_cuts, 0], cuts[n_cuts, 1] = distinct.values[i], distinct.values[i + 1]
                n_cuts += 1
    return cuts.base[:n_cuts]


cdef void count_distinct(
    Distinct* distinct, Py_ssize_t n, Py_ssize_t zero_at, int64_t n_zeros
) noexcept nogil:
    """Merge equal values in place. The entry at `zero_at` stands for `n_zeros` rows."""
    cdef Py_ssize_t i, last = -1
    cdef int64_t count, n_rows = 0
    cdef double* values = distinct.values
    while n > 0 and isnan(values[n - 1]):
        n -= 1
    for i in range(n):
        if last < 0 or values[i] != values[last]:
            last += 1
            values[last] = values[i]
            distinct.counts[last] = 0
        count = n_zeros if i == zero_at else 1
        distinct.counts[last] += count
        n_rows += count
    distinct.n_values, distinct.n_rows = last + 1, n_rows


cdef Py_ssize_t cut_gaps(Distinct* distinct, Py_ssize_t n_cuts) noexcept nogil:
    """Cut the gaps with the greatest width times rows on their smaller side."""
    cdef double[MOST_GAP_CUTS] scores  # descending
    cdef Py_ssize_t[MOST_GAP_CUTS] places
    cdef Py_ssize_t i, rank
    cdef int64_t below = 0
    cdef double score
    if n_cuts == 0:
        return 0
    for rank in range(n_cuts):
        scores[rank], places[rank] = -1, 0
    for i in range(distinct.n_values - 1):
        below += distinct.counts[i]
        score = (distinct.values[i + 1] - distinct.values[i]) * min(below, distinct.n_rows - below)
        rank = n_cuts - 1
        if score > scores[rank]:
            while rank > 0 and score > scores[rank - 1]:
                scores[rank], places[rank] = scores[rank - 1], places[rank - 1]
                rank -= 1
            scores[rank], places[rank] = score, i
    for rank in range(n_cuts):
        distinct.is_cut[places[rank]] = True
    return n_cuts


cdef Py_ssize_t cut_tails(Distinct* distinct, Py_ssize_t max_bins) noexcept nogil:
    """Halve the outermost bins again and again. Returns the number of new cuts."""
    cdef Py_ssize_t _, n_cuts = 0
    cdef int64_t tail_rows = distinct.n_rows // max_bins
    for _ in range(max_bins // BINS_PER_TAIL_CUT):
        tail_rows //= 2
        if tail_rows < 2:
            break
        n_cuts += cut_tail(distinct, tail_rows, 0, 1)
        n_cuts += cut_tail(distinct, tail_rows, distinct.n_values - 1, -1)
    return n_cuts


cdef bint cut_tail(
    Distinct* distinct, int64_t tail_rows, Py_ssize_t i, Py_ssize_t step
) noexcept nogil:
    while distinct.counts[i] < tail_rows:
        tail_rows -= distinct.counts[i]
        i += step
    i = min(i, i + step)
    if not 0 <= i < distinct.n_values - 1 or distinct.is_cut[i]:
        return False
    distinct.is_cut[i] = True
    return True


cdef void cut_evenly(Distinct* distinct, Py_ssize_t n_bins) noexcept nogil:
    """Cut into bins of about equal counts. A value with a bin's worth of rows gets its own."""
    cdef const int32_t* counts = distinct.counts
    cdef int64_t heavy = distinct.n_rows // n_bins + 1
    cdef int64_t in_bin = 0, light_rows = distinct.n_rows
    cdef Py_ssize_t i, n_heavy = 0
    for i in range(distinct.n_values):
        if counts[i] >= heavy:
            light_rows -= counts[i]
            n_heavy += 1
    for i in range(distinct.n_values - 1):
        if n_bins == 1:
            break
        if counts[i] >= heavy:
            n_heavy -= 1
        else:
            in_bin += counts[i]
        if max(counts[i], counts[i + 1]) >= heavy or in_bin * (n_bins - n_heavy) >= light_rows:
            distinct.is_cut[i] = True
            light_rows -= in_bin
            in_bin = 0
            n_bins -= 1


cdef void find_bins(
    const double* thresholds,
    Py_ssize_t n_thresholds,
    const double* values,
    Py_ssize_t n,
    uint16_t* bins,
) noexcept nogil:
    """Write 1 + the number of thresholds below each value, or MISSING_BIN for NaN."""
    cdef Py_ssize_t start = 0
    while start + LANES <= n:
        search(thresholds, n_thresholds, values + start, LANES, bins + start)
        start += LANES
    search(thresholds, n_thresholds, values + start, n - start, bins + start)


cdef inline void search(
    const double* thresholds,
    Py_ssize_t remaining,
    const double* values,
    Py_ssize_t n_lanes,
    uint16_t* bins,
) noexcept nogil:
    """Binary searches without a branch on the data."""
    cdef Py_ssize_t[LANES] below
    cdef Py_ssize_t lane, half, probe
    for lane in range(n_lanes):
        below[lane] = 0
    while remaining > 0:
        half = (remaining + 1) >> 1
        for lane in range(n_lanes):
            probe = below[lane] + half
            below[lane] = probe if thresholds[probe - 1] < values[lane] else below[lane]
        remaining -= half
    for lane in range(n_lanes):
        bins[lane] = below[lane] + (not isnan(values[lane]))
