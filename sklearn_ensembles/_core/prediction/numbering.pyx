"""Numbers the nodes of trees as scikit-learn does: a node, its left subtree, its right subtree."""

import numpy as np

from libc.stdint cimport int32_t, int64_t


def number_nodes(const int64_t[::1] tree_start, const int32_t[::1] split_leaf):
    """The node of each split, of each split's right child, and of each leaf."""
    cdef Py_ssize_t tree, k, first, n_splits, leaf, n_trees = tree_start.shape[0] - 1
    cdef int64_t[::1] split_node = np.empty(split_leaf.shape[0], np.int64)
    cdef int64_t[::1] right_node = np.empty(split_leaf.shape[0], np.int64)
    cdef int64_t[::1] leaf_node = np.ones(split_leaf.shape[0] + n_trees, np.int64)
    cdef int64_t* by_leaf
    for tree in range(n_trees):
        first, n_splits = tree_start[tree], tree_start[tree + 1] - tree_start[tree]
        by_leaf = &leaf_node[first + tree]
        # Backwards, by_leaf counts the nodes that a leaf goes on to grow into.
        for k in reversed(range(n_splits)):
            leaf = split_leaf[first + k]
            right_node[first + k] = 1 + by_leaf[leaf]
            by_leaf[leaf] += 1 + by_leaf[k + 1]
        by_leaf[0] = 0
        for k in range(n_splits):
            leaf = split_leaf[first + k]
            split_node[first + k] = by_leaf[leaf]
            right_node[first + k] += by_leaf[leaf]
            by_leaf[leaf] += 1
            by_leaf[k + 1] = right_node[first + k]
    return split_node.base, right_node.base, leaf_node.base
