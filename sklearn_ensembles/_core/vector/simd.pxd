from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "count_below.h":
    ctypedef struct ThresholdTable:
        pass

    void fill_table(ThresholdTable*, const double* thresholds, Py_ssize_t n) noexcept nogil


cdef extern from "descend.h":
    enum: WALKS

    ctypedef struct WalkNode:
        float threshold
        int32_t feature
        int32_t children[2]

    ctypedef struct Walks:
        int32_t* node
        int32_t* row
        int32_t* slot
        int n

    void append_walk(Walks*, int32_t node, int32_t row, int32_t slot, bint counts) noexcept nogil


cdef extern from "drawing.h":
    ctypedef struct Odds:
        double gradient_rate
        double hessian_rate
        double least
        uint64_t seed

    double chance_of(const double* pair, Odds) noexcept nogil


cdef extern from "fetch.h":
    enum: CACHE_LINE_BYTES

    void fetch(const void* start, Py_ssize_t n_bytes) noexcept nogil


cdef extern from "lanes.h":
    enum: SORTED_LANES
    enum: TALLIED_LANES

    ctypedef struct Lanes:
        Py_ssize_t n_rows
        Py_ssize_t min_rows
        int n_lanes
        uint32_t missing_last[SORTED_LANES]
        uint16_t (*bins[2])[4]
        uint32_t (*keys)[SORTED_LANES]
        Py_ssize_t n_bins
        int64_t* table
        uint32_t (*left_rows)[TALLIED_LANES]
        double (*gains[2])[4]
        double top[SORTED_LANES]

    ctypedef struct Term:
        double value
        int64_t slot

    ctypedef struct NodeSums:
        const void* sums
        int row_bits
        double weight
        double mean

    ctypedef struct NodeClasses:
        const Term* terms
        const double* total
        void* left
        Py_ssize_t n_classes
        int row_bits
        double weight
        double weight_unit


cdef extern from "replay.h":
    enum: REPLAY_ROWS

    ctypedef struct ReplayStep:
        int32_t plane
        int32_t category_set
        uint8_t leaf
        int8_t limit


cdef extern from "scan.h":
    enum: SCAN_STEP

    ctypedef struct ScanLimits:
        double total_gradient
        double total_hessian
        double l2
        double bar
        int64_t min_rows
        int64_t max_rows
        int row_bits


cdef Py_ssize_t skip_cuts(
    const void* bins, Py_ssize_t n_bins, void* left, const ScanLimits* limits
) noexcept nogil
cdef void separate(
    const uint32_t* rows,
    const uint16_t* goes_right,
    Py_ssize_t n,
    uint32_t* left,
    Py_ssize_t n_left,
    uint32_t* right,
) noexcept nogil
cdef void descend(
    const WalkNode* nodes, const float* values, int n_levels, Walks* active, Walks* stopped
) noexcept nogil
cdef bint count_below(
    const ThresholdTable* table, const double* values, Py_ssize_t n, uint16_t* bins
) noexcept nogil
cdef void mark_drawn(
    const double* pairs, const uint32_t* rows, Py_ssize_t n, Odds odds, uint8_t* is_drawn
) noexcept nogil
cdef void logistic(
    const double* y, const double* raw, Py_ssize_t n, double* loss, double* first, double* second
) noexcept nogil


cdef bint has_lanes() noexcept nogil
cdef void sort_lanes(const Lanes* lanes) noexcept nogil
cdef void score_sorted_sums(Lanes* lanes, const NodeSums* node) noexcept nogil
cdef void score_sorted_classes(Lanes* lanes, const NodeClasses* node) noexcept nogil
cdef void score_tallied_sums(Lanes* lanes, const NodeSums* node) noexcept nogil
cdef void score_tallied_classes(Lanes* lanes, const NodeClasses* node) noexcept nogil
cdef void exp_in_place(double* values, Py_ssize_t n) noexcept nogil
cdef void log_in_place(double* values, Py_ssize_t n) noexcept nogil
cdef void replay(
    const ReplayStep* steps,
    Py_ssize_t n_steps,
    const uint8_t* planes,
    const uint8_t* category_sets,
    uint8_t* leaves,
) noexcept nogil
