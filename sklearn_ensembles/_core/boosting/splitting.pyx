"""Finds a node's best split from its histogram.

Giving rows with gradient G and hessian H the leaf value v changes the loss by about
G v + (H + l2) v**2 / 2 + l1 |v|. Their score is -2 times the least such change, which is
G**2 / (H + l2) without l1 and bounds. The best split has the highest score over both sides.
"""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs
from libc.string cimport memset

from ..common cimport (
    CATEGORY_BINS,
    CATEGORY_SET_BYTES,
    MISSING_BIN,
    add_category,
    hessian_of,
    minus,
    plus,
    rows_of,
    unseen_go_left,
    without_low_bits,
)
from ..draws cimport draw, draw_below
from ..vector.simd cimport SCAN_STEP, ScanLimits, skip_cuts
from .candidates cimport PASSED_OVER, SAMPLED

cdef enum:
    # Scores that differ only in these low bits are a tie, which the first feature and bin win.
    # Rounding, such as from rescaling y or the weights, then does not change the tree.
    TIE_BITS = 16

# Categories are ranked as if each had this many more rows of gradient zero, so that the rare
# ones do not end up at the extremes by chance.
cdef double CATEGORY_PRIOR_ROWS = 1
# A split that changes a node's score by less than this fraction gains nothing.
cdef double LEAST_GAIN = 1e-10


# One pass over bins in a fixed order, moving them to the left side one by one.
cdef struct Scan:
    const Objective* objective
    const Search* search
    int direction
    bint is_random
    uint64_t seed
    double score  # the best so far
    Sums left  # of the best so far


cdef class SplitFinder:
    def __init__(
        self,
        Bins bins,
        *,
        direction,
        double l1,
        double l2,
        double min_gain,
        int64_t min_rows,
        double min_hessian_fraction,
        bint random_thresholds,
        int n_threads,
    ):
        self.bins, self.random_thresholds, self.n_threads = bins, random_thresholds, n_threads
        self.direction = np.asarray(direction, np.int8)
        self.l1, self.l2, self.min_gain = l1, l2, min_gain
        self.min_rows, self.min_hessian_fraction = min_rows, min_hessian_fraction
        self.arena = Arena()
        self.findings = <Findings*>self.arena.allocate(n_threads * MAX_SEARCHES, sizeof(Findings))

    cdef void start_tree(self, Units units, Sums total) noexcept nogil:
        self.objective = Objective(
            units,
            self.l1 * units.gradient_scale,
            self.l2 * units.hessian_scale,
            self.min_gain * units.gradient_scale / units.hessian_scale * units.gradient_scale,
            self.min_rows,
            self.min_hessian_fraction * hessian_of(total, units.row_bits),
        )

    cdef double step(self, Sums sums, Bounds bounds) noexcept nogil:
        return best_step(&self.objective, sums, bounds)

    cdef double gain(self, const Search* search, Sums left) noexcept nogil:
        cdef double score = score_of(&self.objective, left, search.bounds)
        score += score_of(&self.objective, minus(search.total, left), search.bounds)
        cdef double own_score = score_of(&self.objective, search.total, search.bounds)
        if fabs(score - own_score) <= LEAST_GAIN * fabs(own_score):
            return 0
        return gain_of(&self.objective, search, score)

    cdef void begin(self, Search* search, Py_ssize_t place) noexcept nogil:
        cdef Split none
        cdef Py_ssize_t thread
        memset(&none, 0, sizeof(Split))
        none.rule.feature = -1
        none.score = score_of(&self.objective, search.total, search.bounds)
        none.score = rounded(none.score + LEAST_GAIN * fabs(none.score))  # bounds can negate it
        search.place = place
        # Every split of a node that is held at a bound ties, and its children can gain nothing.
        if search.bounds.lower > -INFINITY or search.bounds.upper < INFINITY:
            search.may_tie = False
        search.may_tie = search.may_tie and self.min_gain == 0 and not self.random_thresholds
        for thread in range(self.n_threads):
            self.findings[thread * MAX_SEARCHES + place] = Findings(none, none, none, 0)

    cdef void search_block(
        self,
        const Search* search,
        const Sums* histogram,
        Py_ssize_t first,
        Py_ssize_t end,
        int thread,
    ) noexcept nogil:
        """Search features `first` to `end`. A thread must take its blocks in ascending order."""
        cdef Findings* findings = &self.findings[thread * MAX_SEARCHES + search.place]
        self.improve_on(&findings.sampled, search, histogram, first, end, SAMPLED)
        # The histogram may be gone by the time it is known that no block had a split.
        if self.qualifies(&findings.sampled, search):
            return
        if search.standings != NULL:
            self.improve_on(&findings.passed_over, search, histogram, first, end, PASSED_OVER)
        if search.may_tie and not self.qualifies(&findings.passed_over, search):
            self.find_tie(findings, search, histogram, first, end)

    cdef void conclude(self, Search* search) noexcept nogil:
        """Set the best split, once all features have been searched."""
        cdef Findings all = self.findings[search.place]
        cdef Split* best = &search.best
        cdef const Findings* other
        cdef Py_ssize_t thread
        for thread in range(1, self.n_threads):
            other = &self.findings[thread * MAX_SEARCHES + search.place]
            keep_better(&all.sampled, &other.sampled)
            keep_better(&all.passed_over, &other.passed_over)
            if other.tie_rank > all.tie_rank:
                all.tie, all.tie_rank = other.tie, other.tie_rank
        best[0] = all.sampled if self.qualifies(&all.sampled, search) else all.passed_over
        if not self.qualifies(best, search):
            best[0] = all.tie
            return
        best.gain = gain_of(&self.objective, search, best.score)

    cdef void improve_on(
        self,
        Split* best,
        const Search* search,
        const Sums* histogram,
        Py_ssize_t first,
        Py_ssize_t end,
        Standing standing,
    ) noexcept nogil:
        cdef Scan scan = Scan(
            &self.objective, search, 0, self.random_thresholds, 0, best.score, best.left
        )
        cdef Py_ssize_t feature, n_bins
        cdef const Sums* bins
        for feature in range(first, end):
            if search.standings != NULL and search.standings[feature] != standing:
                continue
            bins = histogram + self.bins.offset[feature]
            n_bins = self.bins.offset[feature + 1] - self.bins.offset[feature]
            scan.direction, scan.seed = self.direction[feature], draw(search.seed, feature)
            if self.bins.is_categorical[feature]:
                if improve_by_categories(&scan, bins, n_bins, &best.rule):
                    best.rule.feature = feature
            elif improve_by_threshold(&scan, bins, n_bins, &best.rule):
                best.rule.feature = feature
        best.score, best.left = scan.score, scan.left

    cdef void find_tie(
        self,
        Findings* findings,
        const Search* search,
        const Sums* histogram,
        Py_ssize_t first,
        Py_ssize_t end,
    ) noexcept nogil:
        """A split that neither gains nor loses, on a random feature. Its children may gain."""
        cdef double own_score = score_of(&self.objective, search.total, search.bounds)
        cdef Py_ssize_t feature
        cdef uint64_t rank
        cdef Split split = findings.tie
        for feature in range(first, end):
            rank = draw(~search.seed, feature)
            if rank <= findings.tie_rank:
                continue
            split.rule.feature, split.score = -1, own_score - LEAST_GAIN * fabs(own_score) - 1e-99
            self.improve_on(&split, search, histogram, feature, feature + 1, SAMPLED)
            if split.rule.feature >= 0:
                findings.tie, findings.tie_rank = split, rank

    cdef bint qualifies(self, const Split* split, const Search* search) noexcept nogil:
        cdef double own_score = score_of(&self.objective, search.total, search.bounds)
        return split.rule.feature >= 0 and split.score - own_score >= self.objective.min_gain


cdef inline void keep_better(Split* best, const Split* other) noexcept nogil:
    if other.score > best.score or (
        other.score == best.score and other.rule.feature < best.rule.feature
    ):
        best[0] = other[0]


cdef bint improve_by_threshold(
    Scan* scan, const Sums* bins, Py_ssize_t n_bins, Rule* rule
) noexcept nogil:
    """Try every threshold with the missing rows on either side. True if one is the new best."""
    cdef bint has_missing = bins[MISSING_BIN].hessian_and_rows != 0
    cdef Py_ssize_t last = 1 + best_cut(scan, Sums(0, 0), bins + 1, n_bins - 1)
    cdef Py_ssize_t other = 0
    if has_missing:
        other = 1 + best_cut(scan, bins[MISSING_BIN], bins + 1, n_bins - 1)
    if last == 0 and other == 0:
        return False
    rule.missing_left = other > 0 if has_missing else left_is_larger(scan)
    last = other or last
    memset(rule.right_categories, 0, CATEGORY_SET_BYTES)

    # Bins that are empty in this node are shared between the sides.
    cdef Py_ssize_t following = last + 1
    while following < n_bins and bins[following].hessian_and_rows == 0:
        following += 1
    rule.last_left_bin = n_bins - 1 if following == n_bins else (last + following - 1) // 2
    return True


cdef bint improve_by_categories(
    Scan* scan, const Sums* bins, Py_ssize_t n_bins, Rule* rule
) noexcept nogil:
    """Sort the categories by leaf value, and try every split of that order (Fisher, 1958)."""
    cdef double[CATEGORY_BINS] ranks
    cdef uint8_t[CATEGORY_BINS] order
    cdef Sums[CATEGORY_BINS] ordered
    cdef int row_bits = scan.objective.units.row_bits
    cdef Sums total = scan.search.total
    cdef double mean = total.gradient / hessian_of(total, row_bits)
    cdef double prior = CATEGORY_PRIOR_ROWS * hessian_of(total, row_bits) / rows_of(total, row_bits)
    cdef Py_ssize_t bin, i, n_present = 0
    cdef double rank
    for bin in range(n_bins):
        if bins[bin].hessian_and_rows == 0:
            continue
        rank = (bins[bin].gradient + mean * prior) / (hessian_of(bins[bin], row_bits) + prior)
        rank = rounded(rank)
        i = n_present
        while i > 0 and ranks[i - 1] > rank:
            ranks[i], order[i] = ranks[i - 1], order[i - 1]
            i -= 1
        ranks[i], order[i] = rank, bin
        n_present += 1
    for i in range(n_present):
        ordered[i] = bins[order[i]]

    cdef Py_ssize_t last = best_cut(scan, Sums(0, 0), ordered, n_present)
    if last < 0:
        return False
    rule.missing_left = left_is_larger(scan)
    for i in range(n_present):
        if order[i] == MISSING_BIN:
            rule.missing_left = i <= last
    cdef bint unseen_left = unseen_go_left(
        scan.left, total, bins[MISSING_BIN], rule.missing_left, row_bits
    )
    memset(rule.right_categories, 0, CATEGORY_SET_BYTES)
    for i in range(last + 1, n_present):
        add_category(rule.right_categories, order[i])
    for bin in range(n_bins):
        if bins[bin].hessian_and_rows == 0 and not unseen_left:
            add_category(rule.right_categories, bin)
    rule.last_left_bin = 0
    return True


cdef inline bint left_is_larger(const Scan* scan) noexcept nogil:
    cdef int row_bits = scan.objective.units.row_bits
    return 2 * rows_of(scan.left, row_bits) >= rows_of(scan.search.total, row_bits)


cdef inline Py_ssize_t best_cut(
    Scan* scan, Sums left, const Sums* bins, Py_ssize_t n_bins
) noexcept nogil:
    """The last left bin of the best split, or -1 if that split does not beat the scan's best."""
    if scan.is_random:
        return random_prefix(scan, left, bins, n_bins)
    return best_prefix(scan, left, bins, n_bins)


cdef Py_ssize_t random_prefix(
    Scan* scan, Sums left, const Sums* bins, Py_ssize_t n_bins
) noexcept nogil:
    """Try one random threshold between the first and the last occupied bin."""
    cdef Py_ssize_t bin, first = 0, last = n_bins - 1
    while first < last and bins[first].hessian_and_rows == 0:
        first += 1
    while first < last and bins[last].hessian_and_rows == 0:
        last -= 1
    last = first + draw_below(scan.seed, 0, last - first)
    while first < last and bins[last].hessian_and_rows == 0:
        last -= 1
    for bin in range(first, last):
        left = plus(left, bins[bin])
    return last if best_prefix(scan, left, bins + last, 1) == 0 else -1


cdef Py_ssize_t best_prefix(
    Scan* scan, Sums left, const Sums* bins, Py_ssize_t n_bins
) noexcept nogil:
    cdef int row_bits = scan.objective.units.row_bits
    cdef Sums total = scan.search.total
    cdef ScanLimits limits = ScanLimits(
        total.gradient,
        hessian_of(total, row_bits),
        scan.objective.l2,
        scan.score,
        scan.objective.min_rows,
        rows_of(total, row_bits) - scan.objective.min_rows,
        row_bits,
    )
    cdef Py_ssize_t bin, start = 0, best_bin = -1
    cdef Sums skipped
    while start < n_bins:
        if start + SCAN_STEP <= n_bins:
            skipped = left  # a copy, so that `left` can stay in registers
            start += skip_cuts(bins + start, n_bins - start, &skipped, &limits)
            left = skipped
        for bin in range(start, min(start + 2 * SCAN_STEP, n_bins)):
            left = plus(left, bins[bin])
            if may_beat(left, &limits) and bins[bin].hessian_and_rows != 0:
                if improve(scan, left, minus(total, left)):
                    limits.bar, best_bin = scan.score, bin
        start += 2 * SCAN_STEP
    return best_bin


cdef inline bint may_beat(Sums left, const ScanLimits* limits) noexcept nogil:
    """A quick test on the score without penalties and constraints, which can only lower it."""
    cdef double left_gradient = left.gradient, hessian = hessian_of(left, limits.row_bits)
    cdef double right_gradient = limits.total_gradient - left_gradient
    cdef double left_hessian = hessian + limits.l2
    cdef double right_hessian = (limits.total_hessian - hessian) + limits.l2
    return (
        left_gradient * left_gradient * right_hessian
        + right_gradient * right_gradient * left_hessian
        > limits.bar * left_hessian * right_hessian  # multiplied out, to spare the divisions
        and limits.min_rows <= rows_of(left, limits.row_bits) <= limits.max_rows
    )


cdef bint improve(Scan* scan, Sums left, Sums right) noexcept nogil:
    """Make this split the scan's best, if it is allowed and better."""
    cdef const Objective* objective = scan.objective
    cdef Bounds bounds = scan.search.bounds
    cdef int row_bits = objective.units.row_bits
    if min(hessian_of(left, row_bits), hessian_of(right, row_bits)) < objective.min_hessian:
        return False
    if scan.direction != 0 and scan.direction * (
        best_step(objective, right, bounds) - best_step(objective, left, bounds)
    ) < 0:
        return False
    cdef double score = rounded(
        score_of(objective, left, bounds) + score_of(objective, right, bounds)
    )
    if score <= scan.score:
        return False
    scan.score, scan.left = score, left
    return True


cdef inline double shrunk_gradient(const Objective* objective, Sums sums) noexcept nogil:
    return copysign(max(fabs(<double>sums.gradient) - objective.l1, 0.0), <double>sums.gradient)


cdef inline double best_step(const Objective* objective, Sums sums, Bounds bounds) noexcept nogil:
    cdef double hessian = hessian_of(sums, objective.units.row_bits) + objective.l2
    return min(max(-shrunk_gradient(objective, sums) / hessian, bounds.lower), bounds.upper)


cdef inline double score_of(const Objective* objective, Sums sums, Bounds bounds) noexcept nogil:
    cdef double hessian = hessian_of(sums, objective.units.row_bits) + objective.l2
    cdef double gradient, step
    if bounds.lower == -INFINITY and bounds.upper == INFINITY:
        gradient = shrunk_gradient(objective, sums)
        return gradient * gradient / hessian
    step = best_step(objective, sums, bounds)
    return -(2 * (sums.gradient * step + objective.l1 * fabs(step)) + hessian * step * step)


cdef double gain_of(const Objective* objective, const Search* search, double score) noexcept nogil:
    """The gain of a split with this score, in the units of the loss."""
    cdef Units units = objective.units
    score -= score_of(objective, search.total, search.bounds)
    return score * (units.hessian_scale / units.gradient_scale) / units.gradient_scale


cdef inline double rounded(double value) noexcept nogil:
    return without_low_bits(value, TIE_BITS)
