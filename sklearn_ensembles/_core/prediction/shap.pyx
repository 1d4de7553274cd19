"""Exact path-dependent TreeSHAP.

A coalition of players sends a row down its own side of their splits, and down both sides of the
others in proportion to the training weight. On the way to a leaf, let `follows` be 1 if the row
passes all splits of a player, and `share` the product of their proportions. Then the player's
Shapley value from that leaf is

    leaf value * integral from 0 to 1 of  (follows - share) / factor(t) * product(t)  dt,

where factor(t) = share * (1 - t) + follows * t, and product(t) multiplies all players' factors.
The integrand is a polynomial, so Gauss-Legendre quadrature with a point per two players is exact.
One pass over a tree carries the product down, and the sum of leaf value * product back up.
"""

from functools import lru_cache

import numpy as np
from scipy.special import roots_legendre

from .numbering import number_nodes

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ..binning.columns cimport Columns
from ..binning.thresholds cimport category_bin
from ..common cimport divide_up, has_category
from ..memory cimport Arena
from ..threads cimport run_tasks, threads_for
from .engine cimport Engine


cdef enum:
    # Rows go through a tree side by side, so that the loops vectorise and share their divisions.
    BLOCK_ROWS = 64
    # Per thread. Very deep trees take fewer rows at a time to stay within it.
    SCRATCH_BYTES = 67108864
    MOST_BYTES_FOR_ONE_ROW = 1073741824
    # Of nodes times points times outputs times rows, between two looks for Ctrl-C.
    STEPS_PER_BATCH = 67108864
    # A tree cannot be interrupted, so huge ones take fewer rows at a time.
    MOST_STEPS_PER_TREE = 1073741824


# Nodes are in depth-first order. The fields from `player` on describe the branch that leads here.
cdef struct Node:
    int64_t content  # a split, or ~leaf
    int32_t depth
    int32_t player
    int32_t is_right
    int32_t earlier  # the depth of the last node above with the same player; 0 if there is none
    double proportion  # of the parent's weight
    double share  # the product of the player's proportions so far


# The state at one depth of the current path. Rows are the last axis.
cdef struct Level:
    const Node* node
    double* goes_right  # 0 or 1, at the node's own split
    double* follows  # 0 or 1
    double* product  # (n_points, n_rows)
    double* total  # (width, n_points, n_rows): leaf value * product, over the leaves seen below


# One block of rows in one tree.
cdef struct Visit:
    Level* path
    Py_ssize_t n_rows
    Py_ssize_t width
    Py_ssize_t n_points
    const double* points
    const double* weights
    double* values  # at the block's first row and the tree's first output
    Py_ssize_t output_stride
    Py_ssize_t player_stride


# Some blocks of rows and some trees.
cdef struct Batch:
    void* explainer
    void* columns
    double* values  # (n_players, n_outputs, n_rows), added to
    Py_ssize_t n_outputs
    Py_ssize_t n_rows
    Py_ssize_t first_row
    Py_ssize_t block_rows
    Py_ssize_t first_tree
    Py_ssize_t end_tree
    Level* paths  # one per thread


cdef class Explainer:
    """Of a model whose arrays have been checked. `player` says whose each feature is."""

    cdef Engine engine
    cdef Arena arena
    cdef Node* nodes
    cdef const int64_t[::1] node_start
    cdef const int32_t[::1] split_feature
    cdef const double[::1] split_threshold
    cdef const uint8_t[::1] missing_left
    cdef const int64_t[::1] split_set  # which category set, or -1
    cdef int64_t[::1] n_points  # per tree
    cdef const double[:, :, ::1] rules  # for each number of points: the points, and their weights
    cdef Py_ssize_t n_levels, width, doubles_per_level

    def __init__(self, trees, features, const int32_t[::1] player):
        is_set = features.is_categorical[trees.split_feature]
        self.engine, self.arena = Engine(trees, features), Arena()
        self.split_feature, self.split_threshold = trees.split_feature, trees.split_threshold
        self.missing_left = trees.split_missing_left.view(np.uint8)
        self.split_set = np.where(is_set, is_set.cumsum() - 1, -1)
        self.width = trees.leaf_value.shape[1]
        self.node_start = trees.tree_start + trees.leaf_start
        self.nodes = <Node*>self.arena.allocate(self.node_start[len(trees)], sizeof(Node))
        self.describe_branches(trees, player)
        self.trace_players(np.max(player) + 1)

        most_points = np.max(self.n_points, initial=1)
        self.doubles_per_level = 2 + most_points * (1 + self.width)
        if self.n_levels * self.doubles_per_level * sizeof(double) > MOST_BYTES_FOR_ONE_ROW:
            raise ValueError(
                f"A tree is {self.n_levels - 1:,} splits deep, with about {2 * most_points:,} "
                "columns on one path. Explaining one row would take over 1 GB. Set max_depth."
            )
        self.rules = quadrature_rules(np.unique(self.n_points), most_points)

    cdef describe_branches(self, trees, const int32_t[::1] player):
        cdef const int64_t[::1] split_node, right_node, leaf_node
        cdef const int64_t[::1] tree_start = trees.tree_start
        cdef const double[::1] leaf_weight = trees.leaf_weight
        cdef double[::1] weight = np.empty(self.node_start[len(trees)])
        cdef Py_ssize_t tree, first, leaf, split, node, side, child
        cdef Py_ssize_t[2] children
        split_node, right_node, leaf_node = number_nodes(tree_start, trees.split_leaf)
        for tree in range(len(trees)):
            first = self.node_start[tree]
            for leaf in range(tree_start[tree] + tree, tree_start[tree + 1] + tree + 1):
                self.nodes[first + leaf_node[leaf]].content = ~leaf
                weight[first + leaf_node[leaf]] = leaf_weight[leaf]
            # Children are made after their parents, so going backwards their weights are known.
            for split in reversed(range(tree_start[tree], tree_start[tree + 1])):
                node = first + split_node[split]
                children[0], children[1] = node + 1, first + right_node[split]
                self.nodes[node].content = split
                weight[node] = weight[children[0]] + weight[children[1]]
                for side in range(2):
                    child = children[side]
                    self.nodes[child].player = player[self.split_feature[split]]
                    self.nodes[child].is_right = side
                    self.nodes[child].proportion = (
                        weight[child] / weight[node] if weight[node] > 0 else 0.5
                    )
            for split in range(tree_start[tree], tree_start[tree + 1]):
                node = first + split_node[split]
                self.nodes[node + 1].depth = self.nodes[node].depth + 1
                self.nodes[first + right_node[split]].depth = self.nodes[node].depth + 1
                self.n_levels = max(self.n_levels, self.nodes[node].depth + 2)
        self.n_levels = max(self.n_levels, 1)

    cdef trace_players(self, Py_ssize_t n_players):
        """Link each branch to its player's previous one, and count the players on each path."""
        cdef Node** path = <Node**>self.arena.allocate(self.n_levels, sizeof(Node*))
        cdef int32_t[::1] latest = np.zeros(n_players, np.int32)
        cdef Py_ssize_t tree, i, depth, n_on_path
        cdef Node* node
        self.n_points = np.ones(self.node_start.shape[0] - 1, np.int64)
        for tree in range(self.n_points.shape[0]):
            path[0] = &self.nodes[self.node_start[tree]]
            path[0].share, n_on_path = 1, 0
            for i in range(self.node_start[tree] + 1, self.node_start[tree + 1]):
                node = &self.nodes[i]
                path[node.depth], node.earlier = node, latest[node.player]
                node.share = path[node.earlier].share * node.proportion
                latest[node.player] = node.depth
                n_on_path += node.earlier == 0
                self.n_points[tree] = max(self.n_points[tree], divide_up(n_on_path, 2))
                for depth in range(node.depth, self.depth_after(tree, i) - 1, -1):
                    latest[path[depth].player] = path[depth].earlier
                    n_on_path -= path[depth].earlier == 0

    cdef inline Py_ssize_t depth_after(self, Py_ssize_t tree, Py_ssize_t node) noexcept nogil:
        """The nodes on the path that lie at least this deep are finished after `node`."""
        return self.nodes[node + 1].depth if node + 1 < self.node_start[tree + 1] else 1

    def add_values(self, Columns columns, double[:, :, ::1] values, int n_threads):
        """Add every tree's Shapley values to `values`, of shape (n_players, n_outputs, n_rows).

        A row's values are summed tree by tree in order, so threads cannot change their bits.
        """
        cdef Arena arena = Arena()
        cdef Py_ssize_t n_blocks, row_bytes = self.n_levels * self.doubles_per_level * 8
        cdef const int64_t[::1] steps = np.diff(self.node_start) * self.n_points * self.width
        cdef double row_steps = np.sum(steps)
        cdef Batch batch
        n_threads = threads_for(row_steps * columns.n_rows, n_threads)
        batch.explainer, batch.columns = <void*>self, <void*>columns
        batch.values, batch.n_outputs = &values[0, 0, 0], values.shape[1]
        batch.n_rows, batch.first_row = columns.n_rows, 0
        batch.block_rows = min(
            BLOCK_ROWS,
            divide_up(batch.n_rows, n_threads),
            divide_up(SCRATCH_BYTES, row_bytes),
            divide_up(MOST_STEPS_PER_TREE, np.max(steps, initial=1)),
        )
        batch.paths = self.allocate_paths(arena, n_threads, batch.block_rows)
        while batch.first_row < batch.n_rows:
            n_blocks = min(
                n_threads * <Py_ssize_t>(1 + STEPS_PER_BATCH / (1 + row_steps * batch.block_rows)),
                divide_up(batch.n_rows - batch.first_row, batch.block_rows),
            )
            self.run_blocks(&batch, n_blocks, steps, n_threads)
            batch.first_row += n_blocks * batch.block_rows

    cdef run_blocks(
        self, Batch* batch, Py_ssize_t n_blocks, const int64_t[::1] steps, int n_threads
    ):
        cdef int64_t n_steps
        batch.end_tree = 0
        while batch.end_tree < steps.shape[0]:
            batch.first_tree, n_steps = batch.end_tree, 0
            while batch.end_tree < steps.shape[0] and n_steps < STEPS_PER_BATCH:
                n_steps += steps[batch.end_tree] * batch.block_rows
                batch.end_tree += 1
            with nogil:
                run_tasks(block_task, batch, n_blocks, n_threads)
            PyErr_CheckSignals()

    cdef Level* allocate_paths(self, Arena arena, int n_threads, Py_ssize_t n_rows) except NULL:
        cdef Py_ssize_t i, n_levels = n_threads * self.n_levels
        cdef Py_ssize_t size = self.doubles_per_level * n_rows
        cdef Level* levels = <Level*>arena.allocate(n_levels, sizeof(Level))
        cdef double* numbers = <double*>arena.allocate(n_levels * size, sizeof(double))
        for i in range(n_levels):
            levels[i].goes_right = numbers + i * size
            levels[i].follows = levels[i].goes_right + n_rows
            levels[i].product = levels[i].follows + n_rows
            levels[i].total = levels[i].product + self.rules.shape[2] * n_rows
        return levels

    cdef void explain_block(self, const Batch* batch, Py_ssize_t start, Level* path) noexcept nogil:
        cdef Py_ssize_t tree
        cdef Visit visit
        visit.path, visit.width = path, self.width
        visit.n_rows = min(batch.block_rows, batch.n_rows - start)
        visit.output_stride, visit.player_stride = batch.n_rows, batch.n_outputs * batch.n_rows
        for tree in range(batch.first_tree, batch.end_tree):
            visit.n_points = self.n_points[tree]
            visit.points = &self.rules[visit.n_points, 0, 0]
            visit.weights = &self.rules[visit.n_points, 1, 0]
            visit.values = batch.values + self.engine.tree_output[tree] * batch.n_rows + start
            self.explain_tree(&visit, tree, <Columns>batch.columns, start)

    cdef void explain_tree(
        self, const Visit* visit, Py_ssize_t tree, Columns columns, Py_ssize_t start
    ) noexcept nogil:
        cdef Py_ssize_t i, depth
        cdef const Node* node
        cdef Level* level
        for i in range(self.node_start[tree], self.node_start[tree + 1]):
            node = &self.nodes[i]
            level = &visit.path[node.depth]
            level.node = node
            if node.depth == 0:
                fill(level.follows, visit.n_rows, 1)
                fill(level.product, visit.n_points * visit.n_rows, 1)
            else:
                descend(visit, level)
            if node.content >= 0:
                self.test_rows(node.content, columns, start, visit.n_rows, level.goes_right)
                memset(level.total, 0, visit.width * visit.n_points * visit.n_rows * sizeof(double))
            else:
                total_of_leaf(visit, level, &self.engine.leaf_value[~node.content, 0])
            for depth in range(node.depth, self.depth_after(tree, i) - 1, -1):
                ascend(visit, &visit.path[depth])

    cdef void test_rows(
        self, Py_ssize_t split, Columns columns, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        """1 for the rows that go right, and 0 for the others."""
        cdef double threshold = self.split_threshold[split]
        cdef double if_missing = not self.missing_left[split]
        cdef const uint8_t* categories
        cdef Py_ssize_t i
        self.engine.read_feature(columns, self.split_feature[split], start, n, out)
        if self.split_set[split] >= 0:
            categories = &self.engine.category_sets[self.split_set[split], 0]
            for i in range(n):
                out[i] = has_category(categories, category_bin(out[i]))
        else:
            for i in range(n):
                out[i] = if_missing if isnan(out[i]) else <double>(out[i] > threshold)


# Finding the points would take as long as explaining a row.
legendre_rule = lru_cache(roots_legendre)


cdef quadrature_rules(sizes, Py_ssize_t most_points):
    """Gauss-Legendre on the interval from 0 to 1. Only the rows for `sizes` take memory."""
    rules = np.zeros((most_points + 1, 2, most_points))
    for size in sizes.tolist():
        points, weights = legendre_rule(size)
        rules[size, :, :size] = (points + 1) / 2, weights / 2
    return rules


cdef void block_task(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const Batch* batch = <Batch*>context
    cdef Py_ssize_t start = batch.first_row + block * batch.block_rows
    cdef Level* path = batch.paths + thread * (<Explainer>batch.explainer).n_levels
    (<Explainer>batch.explainer).explain_block(batch, start, path)


cdef inline void fill(double* out, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = value


cdef inline void descend(const Visit* visit, Level* level) noexcept nogil:
    """In the parent's product, replace the player's earlier factor by its new one."""
    cdef const Node* node = level.node
    cdef const Level* parent = level - 1
    cdef const double* followed = visit.path[node.earlier].follows
    cdef double* follows = level.follows
    cdef double earlier_share = visit.path[node.earlier].node.share
    cdef double t, factor, if_lost, if_leaving, if_following, proportion = node.proportion
    cdef double is_left = not node.is_right
    cdef Py_ssize_t point, i, n = visit.n_rows
    cdef const double* above
    cdef double* product
    for i in range(n):
        follows[i] = followed[i] * abs(parent.goes_right[i] - is_left)
    for point in range(visit.n_points):
        t = visit.points[point]
        factor = earlier_share * (1 - t) + t
        if_leaving, if_following = node.share * (1 - t) / factor, t / factor
        above, product = parent.product + point * n, level.product + point * n
        # Masks of 0 and 1 pick the case without a branch, and nothing is subtracted.
        for i in range(n):
            if_lost = (1 - followed[i]) * proportion
            product[i] = above[i] * (if_lost + followed[i] * if_leaving + follows[i] * if_following)


cdef inline void total_of_leaf(
    const Visit* visit, Level* level, const double* leaf_value
) noexcept nogil:
    cdef Py_ssize_t output, i, size = visit.n_points * visit.n_rows
    cdef double value
    for output in range(visit.width):
        value = leaf_value[output]
        for i in range(size):
            level.total[output * size + i] = value * level.product[i]


cdef inline void ascend(const Visit* visit, const Level* level) noexcept nogil:
    """Credit the branch's player for all leaves below, and hand their total to the parent.

    The player's earlier branch will credit these leaves too, so its part is taken off here.
    With follows = 0, (follows - share) / factor is -1 / (1 - t), whatever the share.
    """
    cdef const Node* node = level.node
    cdef const double* followed = visit.path[node.earlier].follows
    cdef const double* follows = level.follows
    cdef double earlier_share = visit.path[node.earlier].node.share
    cdef double t, weight, new, old
    cdef Py_ssize_t point, output, i, first, n = visit.n_rows
    cdef const double* total
    cdef double* above
    cdef double* values
    for point in range(visit.n_points):
        t, weight = visit.points[point], visit.weights[point]
        # What following adds to that.
        new = weight / ((1 - t) * (node.share * (1 - t) + t))
        old = weight / ((1 - t) * (earlier_share * (1 - t) + t))
        for output in range(visit.width):
            first = (output * visit.n_points + point) * n
            total, above = level.total + first, (level - 1).total + first
            values = visit.values + node.player * visit.player_stride + output * visit.output_stride
            for i in range(n):
                values[i] += total[i] * (follows[i] * new - followed[i] * old)
                above[i] += total[i]
