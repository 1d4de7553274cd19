"""Chooses between the variants of each vector kernel at run time."""


cdef extern from "compiler.h":
    bint cpu_has_avx2() noexcept nogil

cdef extern from "count_below.h" nogil:
    void count_below_avx2(const ThresholdTable*, const double*, Py_ssize_t, uint16_t*)

cdef extern from "descend.h" nogil:
    void descend_portable(const WalkNode*, const float*, int, Walks*, Walks*)
    void descend_avx2(const WalkNode*, const float*, int, Walks*, Walks*)

cdef extern from "drawing.h" nogil:
    void mark_drawn_portable(const double*, const uint32_t*, Py_ssize_t, Odds, uint8_t*)
    void mark_drawn_avx2(const double*, const uint32_t*, Py_ssize_t, Odds, uint8_t*)

cdef extern from "elementary.h" nogil:
    void logistic_portable(const double*, const double*, Py_ssize_t, double*, double*, double*)
    void logistic_avx2(const double*, const double*, Py_ssize_t, double*, double*, double*)
    void exp_portable(double*, Py_ssize_t)
    void exp_avx2(double*, Py_ssize_t)
    void log_portable(double*, Py_ssize_t)
    void log_avx2(double*, Py_ssize_t)

cdef extern from "sort.h" nogil:
    void sort_lanes_avx2(const Lanes*)

cdef extern from "score_sorted.h" nogil:
    void score_sorted_sums_avx2(Lanes*, NodeSums)
    void score_sorted_classes_avx2(Lanes*, NodeClasses)

cdef extern from "score_tallied.h" nogil:
    void score_tallied_sums_avx2(Lanes*, NodeSums)
    void score_tallied_classes_avx2(Lanes*, NodeClasses)

cdef extern from "replay.h" nogil:
    void replay_portable(const ReplayStep*, Py_ssize_t, const uint8_t*, const uint8_t*, uint8_t*)
    void replay_avx2(const ReplayStep*, Py_ssize_t, const uint8_t*, const uint8_t*, uint8_t*)

cdef extern from "scan.h" nogil:
    Py_ssize_t skip_cuts_avx2(const void*, Py_ssize_t, void*, const ScanLimits*)

cdef extern from "separate.h" nogil:
    void prepare_separate()
    void separate_portable(const uint32_t*, const uint16_t*, Py_ssize_t, uint32_t*, uint32_t*)
    void separate_avx2(
        const uint32_t*, const uint16_t*, Py_ssize_t, uint32_t*, Py_ssize_t, uint32_t*
    )


cdef bint use_avx2 = cpu_has_avx2()
prepare_separate()


def variants():
    """The variants that this processor can run, the fastest last."""
    return ["portable", "avx2"] if cpu_has_avx2() else ["portable"]


def use_variant(name):
    """Force one variant for the whole process, so that tests reach each of them."""
    global use_avx2
    if name not in variants():
        raise ValueError(f"This processor runs the variants {variants()}, not {name!r}.")
    use_avx2 = name == "avx2"


cdef Py_ssize_t skip_cuts(
    const void* bins, Py_ssize_t n_bins, void* left, const ScanLimits* limits
) noexcept nogil:
    return skip_cuts_avx2(bins, n_bins, left, limits) if use_avx2 else 0


cdef void separate(
    const uint32_t* rows,
    const uint16_t* goes_right,
    Py_ssize_t n,
    uint32_t* left,
    Py_ssize_t n_left,
    uint32_t* right,
) noexcept nogil:
    if use_avx2:
        separate_avx2(rows, goes_right, n, left, n_left, right)
    else:
        separate_portable(rows, goes_right, n, left, right)


cdef void descend(
    const WalkNode* nodes, const float* values, int n_levels, Walks* active, Walks* stopped
) noexcept nogil:
    if use_avx2:
        descend_avx2(nodes, values, n_levels, active, stopped)
    else:
        descend_portable(nodes, values, n_levels, active, stopped)


cdef bint has_lanes() noexcept nogil:
    """Whether the kernels that take Lanes may be called."""
    return use_avx2


cdef void sort_lanes(const Lanes* lanes) noexcept nogil:
    sort_lanes_avx2(lanes)


cdef void score_sorted_sums(Lanes* lanes, const NodeSums* node) noexcept nogil:
    score_sorted_sums_avx2(lanes, node[0])


cdef void score_sorted_classes(Lanes* lanes, const NodeClasses* node) noexcept nogil:
    score_sorted_classes_avx2(lanes, node[0])


cdef void score_tallied_sums(Lanes* lanes, const NodeSums* node) noexcept nogil:
    score_tallied_sums_avx2(lanes, node[0])


cdef void score_tallied_classes(Lanes* lanes, const NodeClasses* node) noexcept nogil:
    score_tallied_classes_avx2(lanes, node[0])


cdef bint count_below(
    const ThresholdTable* table, const double* values, Py_ssize_t n, uint16_t* bins
) noexcept nogil:
    """False if that is left to the caller."""
    if use_avx2:
        count_below_avx2(table, values, n, bins)
    return use_avx2


cdef void mark_drawn(
    const double* pairs, const uint32_t* rows, Py_ssize_t n, Odds odds, uint8_t* is_drawn
) noexcept nogil:
    if use_avx2:
        mark_drawn_avx2(pairs, rows, n, odds, is_drawn)
    else:
        mark_drawn_portable(pairs, rows, n, odds, is_drawn)


cdef void logistic(
    const double* y, const double* raw, Py_ssize_t n, double* loss, double* first, double* second
) noexcept nogil:
    if use_avx2:
        logistic_avx2(y, raw, n, loss, first, second)
    else:
        logistic_portable(y, raw, n, loss, first, second)


cdef void exp_in_place(double* values, Py_ssize_t n) noexcept nogil:
    if use_avx2:
        exp_avx2(values, n)
    else:
        exp_portable(values, n)


cdef void log_in_place(double* values, Py_ssize_t n) noexcept nogil:
    if use_avx2:
        log_avx2(values, n)
    else:
        log_portable(values, n)


cdef void replay(
    const ReplayStep* steps,
    Py_ssize_t n_steps,
    const uint8_t* planes,
    const uint8_t* category_sets,
    uint8_t* leaves,
) noexcept nogil:
    if use_avx2:
        replay_avx2(steps, n_steps, planes, category_sets, leaves)
    else:
        replay_portable(steps, n_steps, planes, category_sets, leaves)
