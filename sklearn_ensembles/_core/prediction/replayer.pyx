"""The fast prediction engine for small trees; replay.h has the idea."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from ..binning.columns cimport Columns
from ..binning.thresholds cimport category_bin, find_bins
from ..memory cimport Arena
from ..vector.simd cimport REPLAY_ROWS, ReplayStep, ThresholdTable, count_below, fill_table, replay
from .engine cimport Engine, Job, deliver


cdef extern from "add_leaves.h" nogil:
    enum: TREES_AT_ONCE

    ctypedef struct ReachedLeaves:
        const double* values[TREES_AT_ONCE]
        uint8_t leaves[TREES_AT_ONCE][REPLAY_ROWS]
        Py_ssize_t width

    void add_leaves(const ReachedLeaves*, Py_ssize_t n, double* scores, Py_ssize_t stride) noexcept


cdef enum:
    # With the missing bin and the bin above the last threshold, these fill a byte.
    PLANE_THRESHOLDS = 254
    # With fewer, a binary search is as quick as a table.
    FEWEST_TABLE_THRESHOLDS = 8

MAX_SPLITS_PER_TREE = 255


cdef class Replayer(Engine):
    """Bins each block of rows against the thresholds that the model uses, into byte planes.

    A feature with too many thresholds for one byte gets several planes. Each plane of numbers is
    stored twice, with the missing bin lowest and highest, so that a split is one compare.
    """

    cdef const double[::1] thresholds  # distinct, by feature and then ascending
    cdef const int64_t[::1] plane_start  # in thresholds; one more closes the last
    cdef const int32_t[::1] plane_feature
    cdef const uint8_t[::1] is_categorical  # per feature
    cdef Arena arena
    cdef ReplayStep* steps  # one per split
    cdef ThresholdTable** tables  # per plane, or NULL

    def __init__(self, trees, features):
        super().__init__(trees, features)
        self.is_categorical = features.is_categorical.view(np.uint8)
        self.arena = Arena()
        self.steps = <ReplayStep*>self.arena.allocate(len(trees.split_leaf), sizeof(ReplayStep))
        self.assign_planes(trees)
        self.make_tables()

    cdef assign_planes(self, trees):
        cdef const int32_t[::1] feature = trees.split_feature, leaf = trees.split_leaf
        cdef const uint8_t[::1] missing_left = trees.split_missing_left.view(np.uint8)
        is_set = np.asarray(self.is_categorical, bool)[trees.split_feature]
        cdef const int64_t[::1] category_set = np.where(is_set, is_set.cumsum() - 1, -1)
        cdef const double[::1] threshold = np.where(is_set, 0.0, trees.split_threshold)
        cdef Py_ssize_t split, previous = -1, in_plane = 0
        cdef int wraps
        thresholds, plane_start, plane_feature = [], [], []

        for split in np.lexsort((threshold, feature)):
            is_new_feature = previous < 0 or feature[split] != feature[previous]
            if is_new_feature or threshold[split] != threshold[previous]:
                if is_new_feature or in_plane == PLANE_THRESHOLDS:
                    plane_start.append(len(thresholds))
                    plane_feature.append(feature[split])
                    in_plane = 0
                thresholds.append(threshold[split])
                in_plane += 1
            previous = split
            # Bins above `in_plane` go right. Vector compares are signed, hence the 128.
            wraps = category_set[split] < 0 and not missing_left[split]
            self.steps[split] = ReplayStep(
                2 * (len(plane_start) - 1) + wraps,
                category_set[split],
                leaf[split],
                in_plane + 1 - 128 - wraps,
            )
        self.thresholds = np.array(thresholds, np.float64)
        self.plane_start = np.array([*plane_start, len(thresholds)], np.int64)
        self.plane_feature = np.array(plane_feature, np.int32)

    cdef make_tables(self):
        cdef const int64_t[::1] sizes = np.diff(self.plane_start)
        cdef Py_ssize_t plane, n_tables = np.sum(sizes.base >= FEWEST_TABLE_THRESHOLDS)
        cdef ThresholdTable* table
        table = <ThresholdTable*>self.arena.allocate(n_tables, sizeof(ThresholdTable))
        self.tables = <ThresholdTable**>self.arena.allocate(sizes.shape[0], sizeof(table))
        for plane in range(sizes.shape[0]):
            if sizes[plane] >= FEWEST_TABLE_THRESHOLDS:
                fill_table(table, &self.thresholds[self.plane_start[plane]], sizes[plane])
                self.tables[plane] = table
                table += 1

    cdef Py_ssize_t block_rows(self, Py_ssize_t n_rows, int n_threads) noexcept:
        return REPLAY_ROWS

    cdef Py_ssize_t scratch_bytes(self, Py_ssize_t block_rows) noexcept:
        return 2 * self.plane_feature.shape[0] * REPLAY_ROWS

    cdef void run_block(
        self, const Job* job, Py_ssize_t start, Py_ssize_t n, char* scratch
    ) noexcept nogil:
        cdef ReachedLeaves reached
        cdef Py_ssize_t i, tree = job.first_tree
        cdef double* scores
        reached.width = self.leaf_value.shape[1]
        self.fill_planes(<Columns>job.columns, start, n, <uint8_t*>scratch)
        while tree < job.end_tree:
            if not self.starts_group(job, tree):
                self.replay_tree(tree, <uint8_t*>scratch, reached.leaves[0])
                deliver(self, job, tree, start, n, <const uint8_t*>reached.leaves[0])
                tree += 1
                continue
            scores = job.scores + self.tree_output[tree] * job.n_rows + start
            for i in range(TREES_AT_ONCE):
                self.replay_tree(tree, <uint8_t*>scratch, reached.leaves[i])
                reached.values[i] = &self.leaf_value[self.tree_start[tree] + tree, 0]
                tree += 1
            add_leaves(&reached, n, scores, job.n_rows)

    cdef bint starts_group(self, const Job* job, Py_ssize_t first) noexcept nogil:
        """Whether the next trees can be added at once, since they add to the same scores."""
        cdef Py_ssize_t tree
        if job.scores == NULL or first + TREES_AT_ONCE > job.end_tree:
            return False
        for tree in range(first + 1, first + TREES_AT_ONCE):
            if self.tree_output[tree] != self.tree_output[first]:
                return False
        return True

    cdef void replay_tree(
        self, Py_ssize_t tree, const uint8_t* planes, uint8_t* leaves
    ) noexcept nogil:
        cdef Py_ssize_t first = self.tree_start[tree]
        cdef const uint8_t* category_sets = NULL
        if self.category_sets.shape[0]:
            category_sets = &self.category_sets[0, 0]
        replay(self.steps + first, self.tree_start[tree + 1] - first, planes, category_sets, leaves)

    cdef void fill_planes(
        self, Columns columns, Py_ssize_t start, Py_ssize_t n, uint8_t* planes
    ) noexcept nogil:
        cdef double[REPLAY_ROWS] values
        cdef uint16_t[REPLAY_ROWS] bins
        cdef Py_ssize_t plane, first, end, i, feature = -1
        for plane in range(self.plane_feature.shape[0]):
            if self.plane_feature[plane] != feature:
                feature = self.plane_feature[plane]
                self.read_feature(columns, feature, start, n, values)
            if self.is_categorical[feature]:
                for i in range(n):
                    planes[i] = <uint8_t>category_bin(values[i])
            else:
                first, end = self.plane_start[plane], self.plane_start[plane + 1]
                if not (self.tables[plane] and count_below(self.tables[plane], values, n, bins)):
                    find_bins(&self.thresholds[first], end - first, values, n, bins)
                for i in range(n):
                    planes[i], planes[REPLAY_ROWS + i] = bins[i] + 128, bins[i] + 127
            planes += 2 * REPLAY_ROWS
