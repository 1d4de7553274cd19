"""Gives a finished tree new leaf values, from more rows than it was grown on."""

import numpy as np

from libc.stdint cimport uint32_t

from .leaf_index cimport LeafIndex


def refit_tree(
    LeafIndex first,
    LeafIndex second,
    rules,
    const double[:, :, ::1] pairs,
    double[:, ::1] scores,
    tuple step,
):
    """Return the new leaf values, of shape (n_leaves, n_scores), and add them to `scores`.

    `pairs` (gradients and hessians) and `scores` hold the rows of `first`, then those of `second`.
    `step` holds the learning rate, the L1 and L2 penalties, the least hessian, and the limit on
    the size of a leaf value.
    """
    cdef double rate, l1, l2, least_hessian, limit, gradient
    cdef Py_ssize_t output, leaf, n_first = first.matrix.n_rows, n_second = second.matrix.n_rows
    if not (pairs.shape[0], pairs.shape[1]) == (scores.shape[0], scores.shape[1]) == (
        scores.shape[0], n_first + n_second
    ):
        raise ValueError("The pairs and the scores need an entry for every row.")
    rate, l1, l2, least_hessian, limit = step
    first.follow(rules)
    second.follow(rules)
    cdef Py_ssize_t n_leaves = first.n_leaves
    # For each score: the values, and then four sums per leaf.
    cdef double[:, ::1] room = np.zeros((scores.shape[0], 5 * n_leaves))
    cdef const uint32_t* leaves = &first.leaf_of_row[0]
    cdef const uint32_t* more_leaves = &second.leaf_of_row[0]
    cdef double* values
    cdef double* sums
    with nogil:
        for output in range(scores.shape[0]):
            values, sums = &room[output, 0], &room[output, n_leaves]
            add_by_leaf(leaves, &pairs[output, 0, 0], n_first, sums)
            add_by_leaf(more_leaves, &pairs[output, n_first, 0], n_second, sums)
            for leaf in range(n_leaves):
                gradient = sums[4 * leaf] + sums[4 * leaf + 2]
                values[leaf] = (max(-l1, min(gradient, l1)) - gradient) / max(
                    sums[4 * leaf + 1] + sums[4 * leaf + 3] + l2, least_hessian
                )
                values[leaf] = rate * max(-limit, min(values[leaf], limit))
            add_values(leaves, values, n_first, &scores[output, 0])
            add_values(more_leaves, values, n_second, &scores[output, n_first])
    return room.base[:, :n_leaves].T


cdef void add_by_leaf(
    const uint32_t* leaves, const double* pairs, Py_ssize_t n_rows, double* sums
) noexcept nogil:
    """Even and odd rows have their own sums, so that consecutive rows of a leaf need not wait."""
    cdef Py_ssize_t row
    cdef double gradient, hessian
    cdef double* own
    for row in range(n_rows):
        own = sums + 4 * leaves[row] + 2 * (row & 1)
        gradient, hessian = own[0] + pairs[2 * row], own[1] + pairs[2 * row + 1]
        own[0], own[1] = gradient, hessian


cdef void add_values(
    const uint32_t* leaves, const double* values, Py_ssize_t n_rows, double* scores
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n_rows):
        scores[row] += values[leaves[row]]
