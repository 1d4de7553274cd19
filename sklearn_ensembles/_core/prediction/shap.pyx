"""Exact path-dependent TreeSHAP.

A coalition of players sends a row down its own side of their splits, and down both sides of the
others in proportion to the training weight. On the way to a leaf, let `follows` be 1 if the row
passes all splits of a player, and `share` the product of their proportions. Then the player's
Shapley value from that leaf is

    leaf value * integral from 0 to 1 of  (follows - share) / factor(t) * product(t)  dt,

where factor(t) = share * (1 - t) + follows * t, and product(t) multiplies all players' factors.
The integrand is a polynomial, so Gauss-Legendre quadrature with a point per two players is exact.
One pass over a tree carries the product down, and the sum of leaf value * product back up.

The interaction of two players is the same integral with (follows - share) / factor(t) of both, so
that pass finds it too: each split is paired with the other players on the path above it.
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
    # A memory limit per thread. Very deep trees take fewer rows at a time to stay within it.
    SCRATCH_BYTES = 67108864
    MOST_BYTES_FOR_ONE_ROW = 1073741824
    # The work (nodes times points times outputs times rows) between two looks for Ctrl-C.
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
    # The rest is for interactions.
    double* credit  # like `total`: what the split's two branches give its player, point by point
    double* gain  # (n_points,): what following this branch adds to (follows - share) / factor
    Py_ssize_t n_players  # on the path down to here
    Py_ssize_t rank  # of this branch's player among them, by first appearance
    Level* latest  # path[k].latest is the last branch of the player of rank k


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
    Py_ssize_t player_stride  # from one player's own values to the next one's
    Py_ssize_t partner_stride  # from there to its interaction with the next player; 0 for none


# Some blocks of rows and some trees.
cdef struct Batch:
    void* explainer
    void* columns
    double* values  # (n_players, n_partners, n_outputs, n_rows), added to
    Py_ssize_t n_partners  # n_players for interactions, or else 1
    Py_ssize_t n_outputs
    Py_ssize_t n_rows
    Py_ssize_t row_offset  # the row of `columns` that is the first of `values`
    Py_ssize_t first_row
    Py_ssize_t block_rows
    Py_ssize_t first_tree
    Py_ssize_t end_tree
    Level* paths  # one per thread


cdef class Explainer:
    """Explains a model whose arrays have been checked. `player` maps features to players."""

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
    cdef Py_ssize_t n_levels, width, most_points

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
        self.most_points = np.max(self.n_points, initial=1)
        self.doubles_per_level(False)  # refuses before the rules are worked out
        self.rules = quadrature_rules(np.unique(self.n_points), self.most_points)

    cdef Py_ssize_t doubles_per_level(self, bint has_pairs) except -1:
        """The scratch memory that one row needs at each depth."""
        cdef Py_ssize_t size = 2 + self.most_points * (1 + self.width) * (1 + has_pairs)
        if self.n_levels * size * sizeof(double) > MOST_BYTES_FOR_ONE_ROW:
            raise ValueError(
                f"A tree is {self.n_levels - 1:,} splits deep, with about {2 * self.most_points:,} "
                "columns on one path. Explaining one row would take over 1 GB. Set max_depth."
            )
        return size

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
        self.run(columns, 0, np.asarray(values)[:, None], n_threads)

    def add_interactions(
        self, Columns columns, Py_ssize_t start, double[:, :, :, ::1] values, int n_threads
    ):
        """Like `add_values`, from row `start`, for shape (n_players, n_players, n_outputs, n_rows).

        The diagonal gets the Shapley values. Cells (i, j) and (j, i) add up to their interaction.
        """
        self.run(columns, start, values, n_threads)

    cdef run(self, Columns columns, Py_ssize_t start, double[:, :, :, ::1] values, int n_threads):
        cdef Arena arena = Arena()
        cdef bint has_pairs = values.shape[1] > 1
        cdef Py_ssize_t n_blocks, row_bytes = self.n_levels * self.doubles_per_level(has_pairs) * 8
        # Pairing a split with the players above it takes longer the more there are.
        per_point = self.width * (1 + has_pairs * np.asarray(self.n_points) // 2)
        cdef const int64_t[::1] steps = np.diff(self.node_start) * self.n_points * per_point
        cdef double row_steps = np.sum(steps)
        cdef Batch batch
        batch.explainer, batch.columns, batch.row_offset = <void*>self, <void*>columns, start
        batch.values, batch.n_partners = &values[0, 0, 0, 0], values.shape[1]
        batch.n_outputs, batch.n_rows, batch.first_row = values.shape[2], values.shape[3], 0
        n_threads = threads_for(row_steps * batch.n_rows, n_threads)
        batch.block_rows = min(
            BLOCK_ROWS,
            divide_up(batch.n_rows, n_threads),
            divide_up(SCRATCH_BYTES, row_bytes),
            divide_up(MOST_STEPS_PER_TREE, np.max(steps, initial=1)),
        )
        batch.paths = self.allocate_paths(arena, n_threads, batch.block_rows, has_pairs)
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

    cdef Level* allocate_paths(
        self, Arena arena, int n_threads, Py_ssize_t n_rows, bint has_pairs
    ) except NULL:
        cdef Py_ssize_t i, n_levels = n_threads * self.n_levels
        cdef Py_ssize_t size = self.doubles_per_level(has_pairs) * n_rows
        cdef Level* levels = <Level*>arena.allocate(n_levels, sizeof(Level))
        cdef double* numbers = <double*>arena.allocate(n_levels * size, sizeof(double))
        for i in range(n_levels):
            levels[i].goes_right = numbers + i * size
            levels[i].follows = levels[i].goes_right + n_rows
            levels[i].product = levels[i].follows + n_rows
            levels[i].total = levels[i].product + self.most_points * n_rows
            if has_pairs:
                levels[i].credit = levels[i].total + self.width * self.most_points * n_rows
                levels[i].gain = levels[i].credit + self.width * self.most_points * n_rows
        return levels

    cdef void explain_block(self, const Batch* batch, Py_ssize_t start, Level* path) noexcept nogil:
        cdef Py_ssize_t tree
        cdef Visit visit
        visit.path, visit.width = path, self.width
        visit.n_rows = min(batch.block_rows, batch.n_rows - start)
        visit.output_stride, visit.player_stride = batch.n_rows, batch.n_outputs * batch.n_rows
        visit.partner_stride = 0
        if batch.n_partners > 1:
            visit.partner_stride = visit.player_stride
            visit.player_stride *= batch.n_partners + 1  # along the diagonal
        for tree in range(batch.first_tree, batch.end_tree):
            visit.n_points = self.n_points[tree]
            visit.points = &self.rules[visit.n_points, 0, 0]
            visit.weights = &self.rules[visit.n_points, 1, 0]
            visit.values = batch.values + self.engine.tree_output[tree] * batch.n_rows + start
            self.explain_tree(&visit, tree, <Columns>batch.columns, batch.row_offset + start)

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
                level.n_players = 0
            else:
                descend(visit, level)
                if visit.partner_stride:
                    enter_player(visit, level)
            if node.content >= 0:
                self.test_rows(node.content, columns, start, visit.n_rows, level.goes_right)
                memset(level.total, 0, visit.width * visit.n_points * visit.n_rows * sizeof(double))
            else:
                total_of_leaf(visit, level, &self.engine.leaf_value[~node.content, 0])
            for depth in range(node.depth, self.depth_after(tree, i) - 1, -1):
                if visit.partner_stride:
                    ascend_with_pairs(visit, &visit.path[depth])
                else:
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


cdef inline void enter_player(const Visit* visit, Level* level) noexcept nogil:
    """Make this branch its player's latest on the path."""
    cdef const Node* node = level.node
    cdef Py_ssize_t point, n_above = (level - 1).n_players
    cdef double t
    level.rank = visit.path[node.earlier].rank if node.earlier else n_above
    level.n_players = n_above + (node.earlier == 0)
    visit.path[level.rank].latest = level
    for point in range(visit.n_points):
        t = visit.points[point]
        level.gain[point] = 1 / ((1 - t) * (node.share * (1 - t) + t))


cdef inline void ascend_with_pairs(const Visit* visit, const Level* level) noexcept nogil:
    """Like `ascend`, but the credit waits at the parent for that of the other branch.

    Both have the same players above them, so pairing their sum halves the work.
    """
    cdef const Node* node = level.node
    cdef const Level* parent = level - 1
    cdef Level* earlier = &visit.path[node.earlier]
    cdef const double* followed = earlier.follows
    cdef const double* follows = level.follows
    cdef double t, new, old
    cdef Py_ssize_t point, output, i, first, n = visit.n_rows
    cdef const double* total
    cdef double* above
    cdef double* credit
    if not node.is_right:
        memset(parent.credit, 0, visit.width * visit.n_points * n * sizeof(double))
    for point in range(visit.n_points):
        t = visit.points[point]
        new = visit.weights[point] * level.gain[point]
        old = visit.weights[point] * (earlier.gain[point] if node.earlier else 1 / (1 - t))
        for output in range(visit.width):
            first = (output * visit.n_points + point) * n
            total, above, credit = level.total + first, parent.total + first, parent.credit + first
            for i in range(n):
                credit[i] += total[i] * (follows[i] * new - followed[i] * old)
                above[i] += total[i]
    visit.path[level.rank].latest = earlier
    if node.is_right:
        for output in range(visit.width):
            credit_pairs(visit, level, output)


cdef inline void credit_pairs(
    const Visit* visit, const Level* level, Py_ssize_t output
) noexcept nogil:
    """Give a finished split's credit to its player, and to its pair with each player above.

    A pair gets the credit times the other's (follows - share) / factor, which is
    follows * gain - 1 / (1 - t). The second part is the same for all pairs.
    """
    cdef double[BLOCK_ROWS] if_lost
    cdef double[BLOCK_ROWS] if_following
    cdef Py_ssize_t point, rank, i, n = visit.n_rows, player = level.node.player
    cdef const double* credit = (level - 1).credit + output * visit.n_points * n
    cdef double* own = visit.values + player * visit.player_stride + output * visit.output_stride
    cdef double* out
    cdef const Level* other
    cdef double factor
    fill(if_lost, n, 0)
    for point in range(visit.n_points):
        factor = 1 / (1 - visit.points[point])
        for i in range(n):
            own[i] += credit[point * n + i]
            if_lost[i] += credit[point * n + i] * factor
    for rank in range((level - 1).n_players):
        if rank == level.rank:
            continue
        other = visit.path[rank].latest
        weigh_points(credit, other.gain, visit.n_points, n, if_following)
        out = own + (other.node.player - player) * visit.partner_stride
        for i in range(n):
            out[i] += other.follows[i] * if_following[i] - if_lost[i]


cdef inline void weigh_points(
    const double* by_point, const double* factors, Py_ssize_t n_points, Py_ssize_t n, double* out
) noexcept nogil:
    """Each row's weighted sum over the points. Two at a time halves the stores."""
    cdef Py_ssize_t i, point = n_points % 2
    cdef double second, first = factors[0] * point
    for i in range(n):
        out[i] = by_point[i] * first
    while point < n_points:
        first, second = factors[point], factors[point + 1]
        for i in range(n):
            out[i] += by_point[point * n + i] * first + by_point[(point + 1) * n + i] * second
        point += 2
