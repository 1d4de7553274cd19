"""Weighted quantiles per leaf: the line search of the losses that are not smooth."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from ..draws cimport draw_below
from ..threads cimport run_tasks, threads_for

# Weights that differ by less than this fraction count as equal, so rescaling them is harmless.
cdef double WEIGHT_TOLERANCE = 1e-11


cdef struct Item:
    double value
    double weight


cdef struct Selection:
    Item* items  # grouped by leaf
    const int64_t* starts
    const double* levels
    double* lowest
    double* highest


ITEM = np.dtype([("value", np.float64), ("weight", np.float64)])


def leaf_quantiles(
    const double[::1] values,
    const double[::1] weight,
    const int64_t[::1] leaf,
    const double[::1] levels,
    int n_threads,
):
    """Per leaf, the ends of the interval on which the pinball loss at that leaf's level is least.

    Rows whose leaf is -1 are left out, `weight` may be None, and no leaf may be empty. An end is
    infinite at level 0 or 1.
    """
    cdef Py_ssize_t row, n_leaves = levels.shape[0]
    cdef Item[::1] items = np.empty(values.shape[0], ITEM)
    cdef int64_t[::1] starts = np.zeros(n_leaves + 2, np.int64)
    cdef double[::1] lowest = np.empty(n_leaves), highest = np.empty(n_leaves)
    cdef Selection job = Selection(&items[0], &starts[0], &levels[0], &lowest[0], &highest[0])
    cdef bint is_weighted = weight is not None
    with nogil:
        # A counting sort, in which starts[leaf + 1] serves as the leaf's write position.
        for row in range(values.shape[0]):
            starts[leaf[row] + 2] += leaf[row] >= 0
        for row in range(n_leaves):
            starts[row + 2] += starts[row + 1]
        for row in range(values.shape[0]):
            if leaf[row] >= 0:
                items[starts[leaf[row] + 1]] = Item(values[row], weight[row] if is_weighted else 1)
                starts[leaf[row] + 1] += 1
        run_tasks(select_task, &job, n_leaves, threads_for(10.0 * values.shape[0], n_threads))
    return lowest.base, highest.base


cdef void select_task(void* context, Py_ssize_t leaf, int thread) noexcept nogil:
    cdef const Selection* job = <Selection*>context
    cdef Item* items = job.items + job.starts[leaf]
    cdef Py_ssize_t i, n = job.starts[leaf + 1] - job.starts[leaf]
    cdef double total = 0
    for i in range(n):
        total += items[i].weight
    cdef double target = job.levels[leaf] * total, slack = WEIGHT_TOLERANCE * total
    cdef double reached = 0, lowest = -INFINITY, highest = INFINITY
    if target > slack:
        lowest = first_reaching(items, n, target - slack, &reached)
    if reached > target + slack:
        highest = lowest
    else:
        for i in range(n):
            highest = min(highest, items[i].value if items[i].value > lowest else INFINITY)
    job.lowest[leaf], job.highest[leaf] = lowest, highest


cdef double first_reaching(
    Item* items, Py_ssize_t n, double target, double* reached
) noexcept nogil:
    """The least value whose cumulative weight, left in `reached`, meets `target`. Quickselect."""
    cdef double pivot, below, equal, passed = 0
    cdef Py_ssize_t n_below, n_equal
    while True:
        pivot = items[draw_below(0, n, n)].value
        n_below = move_to_front(items, n, pivot, False, &below)
        if n_below > 0 and passed + below >= target:
            n = n_below
            continue
        n_equal = move_to_front(items + n_below, n - n_below, pivot, True, &equal)
        passed += below + equal
        items += n_below + n_equal
        n -= n_below + n_equal
        if passed >= target or n == 0 or n_equal == 0:
            reached[0] = passed
            return pivot


cdef inline Py_ssize_t move_to_front(
    Item* items, Py_ssize_t n, double pivot, bint or_equal, double* weight
) noexcept nogil:
    """Swap every item and advance on some, which avoids an unpredictable branch."""
    cdef Py_ssize_t i, n_moved = 0
    cdef Item item
    for i in range(n):
        item = items[i]
        items[i] = items[n_moved]
        items[n_moved] = item
        n_moved += item.value <= pivot if or_equal else item.value < pivot
    weight[0] = 0
    for i in range(n_moved):
        weight[0] += items[i].weight
    return n_moved
