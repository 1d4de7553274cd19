"""Quantiles among the training rows that share a node of a tree with a new row.

The members are the rows of each tree's sample, tree after tree and from left to right. The members
of any node are then consecutive: a Stretch.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from ..common cimport divide_up
from ..interrupts cimport run_long_tasks
from ..threads cimport threads_for


cdef extern from "compiler.h":
    int lowest_bit(uint64_t) noexcept nogil


cdef enum:
    TASK_ROWS = 16
    # A leaf that borrows the members of a larger node takes at most about this many, evenly spaced.
    MOST_BORROWED = 48

# A tolerance, so that rounding does not matter where a quantile level is met exactly.
cdef double HAIR = 1e-8


cdef struct Stretch:
    int64_t start
    int32_t size
    int32_t step


STRETCH = np.dtype([("start", np.int64), ("size", np.int32), ("step", np.int32)])


cdef struct Query:
    const int64_t* leaves  # per row and tree; -1 for a tree that is left out
    Py_ssize_t n_rows
    Py_ssize_t n_trees
    const Stretch* stretches  # per leaf
    const int32_t* rank  # per member: the place of its target among all
    const double* weight  # per member
    const double* levels  # ascending
    Py_ssize_t n_levels
    Py_ssize_t n_words  # of 64 ranks each
    double* by_rank  # per thread; zero between rows
    uint64_t* is_met  # a bit per rank and thread, which is quicker than sorting those that are met
    int32_t* found


def neighbourhoods(
    const int64_t[::1] tree_start,
    const int32_t[::1] split_leaf,
    const int64_t[::1] leaf_start,
    const int64_t[::1] leaf_size,
    Py_ssize_t least_rows,
):
    """For each leaf, the members of the smallest node around it that has `least_rows`, or the root.

    `leaf_start` and `leaf_size` give the leaf's own members.
    """
    cdef Stretch[::1] stretches = np.empty(leaf_size.shape[0], STRETCH)
    cdef int64_t[::1] size = np.array(leaf_size), left_size = np.empty(len(split_leaf), np.int64)
    cdef Py_ssize_t tree, k, first, leaf, left, right
    for tree in range(tree_start.shape[0] - 1):
        first = tree_start[tree] + tree
        # Backwards, `size` counts the members of all that a leaf goes on to grow into.
        for k in reversed(range(tree_start[tree], tree_start[tree + 1])):
            left, right = first + split_leaf[k], k + tree + 1
            left_size[k] = size[left]
            size[left] += size[right]
        # A node starts where its leftmost leaf does, which is the one that keeps its number.
        stretches[first] = Stretch(leaf_start[first], size[first], 1)
        for k in range(tree_start[tree], tree_start[tree + 1]):
            left, right = first + split_leaf[k], k + tree + 1
            stretches[right] = stretches[left]
            if size[right] >= least_rows:
                stretches[right] = Stretch(leaf_start[right], size[right], 1)
            if left_size[k] >= least_rows:
                stretches[left] = Stretch(leaf_start[left], left_size[k], 1)
    for leaf in range(stretches.shape[0]):
        if stretches[leaf].size > leaf_size[leaf]:
            stretches[leaf].step = divide_up(stretches[leaf].size, MOST_BORROWED)
    return stretches.base


def quantile_ranks(
    const int64_t[:, ::1] leaves,
    const Stretch[::1] stretches,
    const int32_t[::1] rank,
    const double[::1] weight,
    Py_ssize_t n_ranks,
    const double[::1] levels,
    int n_threads,
):
    """For each row and level, the first rank at which its neighbours' weight reaches that level.

    Each tree that is not left out has the same total weight. The levels must ascend.
    """
    cdef Py_ssize_t n_rows = leaves.shape[0], n_words = divide_up(n_ranks, 64)
    cdef int32_t[:, ::1] found = np.zeros((n_rows, levels.shape[0]), np.int32)
    if found.size == 0:
        return found.base
    n_threads = threads_for(100.0 * leaves.size, n_threads)
    cdef double[::1] by_rank = np.zeros(n_threads * n_words * 64)
    cdef uint64_t[::1] is_met = np.zeros(n_threads * n_words, np.uint64)
    cdef Query job = Query(
        &leaves[0, 0], n_rows, leaves.shape[1], &stretches[0], &rank[0], &weight[0],
        &levels[0], levels.shape[0], n_words, &by_rank[0], &is_met[0], &found[0, 0],
    )
    with nogil:
        run_long_tasks(query_task, &job, divide_up(n_rows, TASK_ROWS), n_threads)
    return found.base


cdef void query_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Query* job = <Query*>context
    cdef double* by_rank = job.by_rank + thread * job.n_words * 64
    cdef uint64_t* is_met = job.is_met + thread * job.n_words
    cdef Py_ssize_t row, tree, leaf, n_with_a_say
    for row in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, job.n_rows)):
        n_with_a_say = 0
        for tree in range(job.n_trees):
            leaf = job.leaves[row * job.n_trees + tree]
            if leaf >= 0:
                add_members(job, job.stretches[leaf], tree, by_rank, is_met)
                n_with_a_say += 1
        read_off(job, by_rank, is_met, n_with_a_say, job.found + row * job.n_levels)


cdef void add_members(
    const Query* job, Stretch stretch, Py_ssize_t tree, double* by_rank, uint64_t* is_met
) noexcept nogil:
    cdef int64_t first = stretch.start + tree % stretch.step, end = stretch.start + stretch.size
    cdef int64_t member = first
    cdef double total = 0
    while member < end:
        total += job.weight[member]
        member += stretch.step
    member = first
    while member < end:
        by_rank[job.rank[member]] += job.weight[member] / total
        is_met[job.rank[member] >> 6] |= <uint64_t>1 << (job.rank[member] & 63)
        member += stretch.step


cdef void read_off(
    const Query* job, double* by_rank, uint64_t* is_met, double total, int32_t* found
) noexcept nogil:
    """Find the ranks for one row, and leave the scratch arrays at zero."""
    cdef Py_ssize_t word, rank, level = 0
    cdef double reached = 0
    cdef uint64_t bits
    for word in range(job.n_words):
        bits = is_met[word]
        while bits:
            rank = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            reached += by_rank[rank]
            by_rank[rank] = 0
            while level < job.n_levels and reached >= (job.levels[level] - HAIR) * total:
                found[level] = rank
                level += 1
    memset(is_met, 0, job.n_words * sizeof(uint64_t))
