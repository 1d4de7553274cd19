"""One tree as arrays with an entry per node, in scikit-learn's layout."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from .._core.prediction.numbering import number_nodes
from .._core.types import Array, Bools, Floats, Ints
from .._data.reading import read_table
from .._data.schema import Schema
from .tree_sum import TreeSum

LEAF, UNDEFINED = -1, -2


class NodeArrays:
    """A read-only copy of a tree. Node 0 is the root, and a left child follows its parent.

    Attributes
    ----------
    children_left, children_right : ndarray
        The indices of each node's children, or -1 for a leaf.
    feature, threshold : ndarray
        The column of X that a node splits, and the largest value that goes left. Both are -2 for a
        leaf. The threshold is NaN for an unordered categorical column, a position among the
        categories (from 0) for an ordered one, and seconds since the earliest training value for a
        time column. Feature indices beyond the columns of X refer to the ``category_pairs_`` of a
        boosted model.
    left_categories : dict
        For each node that splits a categorical column, the categories that go left.
    missing_go_to_left, unknown_go_to_left : ndarray
        Whether missing values go left, and whether unordered categories not seen in fit go left.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The prediction of each node. An inner node has the weighted mean of its leaves.
    impurity : ndarray
        The impurity of each node. In a boosted tree, it is only the part of the impurity that the
        splits below the node remove.
    n_node_samples, weighted_n_node_samples : ndarray
        The number of training rows in each node, and their total weight.
    """

    def __init__(self, model: TreeSum, schema: Schema, n_classes: list[int]) -> None:
        # Without the compiled engines, so that this can be pickled.
        self._model, self._schema, trees = replace(model), schema, model.trees
        splits, right, self._leaves = number_nodes(trees.tree_start, trees.split_leaf)
        self.n_leaves = len(self._leaves)
        self.node_count = self.capacity = len(splits) + self.n_leaves
        self.n_features, self.n_outputs = schema.n_columns, len(n_classes)
        self.n_classes, self.max_n_classes = np.array(n_classes), max(n_classes)

        def of_splits(values: Array, at_leaves: float) -> Array:
            spread = np.full(self.node_count, at_leaves, values.dtype)
            spread[splits] = values
            return spread

        column = model.features.column[trees.split_feature].astype(np.intp)
        threshold = np.where(schema.is_categorical[column], np.nan, trees.split_threshold)
        self.children_left, self.children_right = (
            of_splits(splits + 1, LEAF),
            of_splits(right, LEAF),
        )
        self.feature, self.threshold = of_splits(column, UNDEFINED), of_splits(threshold, UNDEFINED)
        self.missing_go_to_left = of_splits(trees.split_missing_left.view(np.uint8), 0)
        self.unknown_go_to_left = np.zeros_like(self.missing_go_to_left)
        self.left_categories: dict[int, list[Any]] = {}
        for split, goes_left in category_splits(model, schema):
            levels = schema.levels(column[split])
            self.missing_go_to_left[splits[split]] = goes_left[0]
            self.unknown_go_to_left[splits[split]] = goes_left[schema.unknown_code(column[split])]
            self.left_categories[int(splits[split])] = list(
                compress(levels, goes_left[1:].tolist())
            )

        self._parent = np.full(self.node_count, -1)
        self._parent[splits + 1] = self._parent[right] = splits
        self._levels = self._inner_nodes_by_depth()
        self.max_depth = len(self._levels)

        self.weighted_n_node_samples = self._totals(trees.leaf_weight)
        # The guards of an isolation tree have leaves without rows.
        weight = np.where(self.weighted_n_node_samples > 0, self.weighted_n_node_samples, 1)
        self.n_node_samples = self._totals(trees.leaf_rows.astype(np.intp))
        gains = of_splits(trees.split_gain, 0)
        self.impurity = self._totals(trees.leaf_weight * trees.leaf_impurity, gains) / weight
        means = self._totals(trees.leaf_weight[:, None] * trees.leaf_value) / weight[:, None]
        means[self._leaves] = trees.leaf_value
        self.value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        self.value[:, np.arange(self.max_n_classes) < self.n_classes[:, None]] = means

    def apply(self, X: Any) -> Ints:
        """The index of each row's leaf. X may be an array even if fit was given a frame."""
        cells = read_table(X)
        cells = replace(cells, names=cells.names or self._schema.names)
        table = self._schema.encode(cells, "tree_")
        # A model that has predicted holds a compiled engine, and cannot be pickled.
        return replace(self._model).find_nodes(table.view(), n_threads=1)[:, 0]

    def predict(self, X: Any) -> Floats:
        """The ``value`` of each row's leaf, without the axis of outputs if there is one output."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """A sparse matrix of shape (n_samples, node_count): 1 for each node on a row's path."""
        return self.paths_to(self.apply(X))

    def compute_node_depths(self) -> Ints:
        """The number of nodes from the root to each node, both included."""
        depths = np.ones(self.node_count, np.int64)
        for depth, nodes in enumerate(self._levels, 2):
            depths[self.children_left[nodes]] = depths[self.children_right[nodes]] = depth
        return depths

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Each column's decrease in impurity; with ``normalize``, as a fraction of the total."""
        fractions = self._schema.by_users_column(self._model.importances())
        drop = self._model.trees.split_gain.sum() / self.weighted_n_node_samples[0]
        return fractions if normalize else fractions * drop

    def paths_to(self, nodes: Ints) -> sparse.csr_matrix:
        """For each of these nodes, a row that marks it and all its ancestors."""
        rows, shape, steps = np.arange(len(nodes)), (len(nodes), self.node_count), []
        while len(nodes):
            steps.append((rows, nodes))
            rows, nodes = rows[nodes > 0], self._parent[nodes[nodes > 0]]
        rows, nodes = np.hstack(steps)
        return sparse.csr_matrix((np.ones(len(rows), np.intp), (rows, nodes)), shape)

    def _inner_nodes_by_depth(self) -> list[Ints]:
        levels, nodes = [], np.array([0])
        while len(nodes := nodes[self.children_left[nodes] != LEAF]):
            levels.append(nodes)
            nodes = np.concatenate([self.children_left[nodes], self.children_right[nodes]])
        return levels

    def _totals(self, of_leaves: Array, of_nodes: Floats | None = None) -> Array:
        """The sum over each node's subtree."""
        totals = np.zeros((self.node_count, *of_leaves.shape[1:]), of_leaves.dtype)
        totals[self._leaves] = of_leaves
        if of_nodes is not None:
            totals += of_nodes
        for nodes in reversed(self._levels):
            totals[nodes] += totals[self.children_left[nodes]] + totals[self.children_right[nodes]]
        return totals


def category_splits(model: TreeSum, schema: Schema) -> Iterator[tuple[int, Bools]]:
    """Each split on a categorical column, and for each code whether it goes left."""
    trees, features = model.trees, model.features
    category_sets = iter(np.unpackbits(trees.category_sets, axis=1, bitorder="little"))
    on_categories = schema.is_categorical[features.column[trees.split_feature]]
    n_codes = schema.n_codes
    for split in np.flatnonzero(on_categories).tolist():
        feature = trees.split_feature[split]
        values = features.by_code(feature, n_codes[features.column[feature]])
        if features.is_categorical[feature]:
            yield split, next(category_sets)[values.astype(np.intp)] == 0
        else:
            yield split, values <= trees.split_threshold[split]
