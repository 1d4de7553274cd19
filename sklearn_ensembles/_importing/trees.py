"""From nodes that point to their children, to our lists of splits."""

import numpy as np

from .._core.types import Array, Ints
from .._data.features import Feature, Features
from .._model.tree_sum import TreeSum
from .._model.trees import CATEGORY_SET_BYTES, Trees
from .category_sets import in_bins, sides_of
from .nodes import Nodes
from .schema import ImportedSchema


def tree_sum_of(nodes: Nodes, schema: ImportedSchema) -> TreeSum:
    splits, tree_start, split_leaf, leaves = _in_our_order(nodes)
    features, split_feature, category_sets = _features_of(nodes, splits, schema)
    is_set = features.is_categorical[split_feature]
    # SHAP values weigh the branches as each library's own do. A tree needs some weight.
    rows = nodes.rows if nodes.rows.any() else nodes.weight.round()
    weight, tree = (nodes.weight if nodes.weight.any() else rows)[leaves], nodes.tree[leaves]
    weight = np.where(np.bincount(tree, weight)[tree] > 0, weight, 1.0)
    trees = Trees(
        tree_start=tree_start,
        tree_output=nodes.tree_output.astype(np.int32),
        split_leaf=split_leaf,
        split_feature=split_feature,
        split_threshold=np.where(is_set, 0.0, nodes.threshold[splits]),
        split_missing_left=nodes.missing_left[splits],
        split_gain=nodes.gain[splits],
        category_sets=category_sets[is_set],
        leaf_value=np.ascontiguousarray(nodes.value[leaves]),
        leaf_weight=weight,
        leaf_rows=rows[leaves].clip(0, np.iinfo(np.int32).max).astype(np.int32),
        leaf_impurity=np.zeros(len(leaves)),
    )
    return TreeSum(nodes.n_columns, features, trees, nodes.baseline)


def _in_our_order(nodes: Nodes) -> tuple[Ints, Ints, Ints, Ints]:
    """The node of each split, `tree_start`, `split_leaf`, and the node of each leaf.

    All trees are walked at once, a depth at a time.
    """
    by_depth, reached, tree = [], nodes.root, nodes.tree
    is_leaf = nodes.children[:, 0] < 0
    while len(reached):
        by_depth.append(inner := reached[~is_leaf[reached]])
        reached = nodes.children[inner].ravel()
    splits = np.concatenate(by_depth)
    splits = splits[np.argsort(tree[splits], kind="stable")]
    tree_start = tree[splits].searchsorted(np.arange(len(nodes.root) + 1)).astype(np.int64)

    # The right child of split k starts as leaf k + 1, and the left one keeps its parent's number.
    number = np.zeros(len(tree), np.int32)
    number[nodes.children[splits, 1]] = np.arange(len(splits)) - tree_start[tree[splits]] + 1
    for inner in by_depth:
        number[nodes.children[inner, 0]] = number[inner]
    reached = np.append(nodes.root, nodes.children[splits])
    leaves = reached[is_leaf[reached]]
    return splits, tree_start, number[splits], leaves[np.lexsort((number[leaves], tree[leaves]))]


def _features_of(
    nodes: Nodes, splits: Ints, schema: ImportedSchema
) -> tuple[Features, Ints, Array]:
    """The features, the feature of each split, and each split's category set."""
    column = nodes.column[splits]
    is_numeric = ~schema.is_categorical
    features = [Feature(j) for j in np.flatnonzero(is_numeric).tolist()]
    split_feature = (is_numeric.cumsum() - 1)[column].astype(np.int32)
    sets = np.zeros((len(splits), CATEGORY_SET_BYTES), np.uint8)
    for j, n_codes in schema.n_codes.items():
        if not len(waiting := np.flatnonzero(column == j)):
            continue
        for lookup, own_sets in in_bins(sides_of(nodes, splits[waiting], schema, j), n_codes):
            own, waiting = np.split(waiting, [len(own_sets)])
            split_feature[own], sets[own] = len(features), own_sets
            features.append(Feature(j, True, lookup.tobytes()))
    if not features:  # only categorical columns, and no split
        features = [Feature(0, True, np.zeros(schema.n_codes[0]).tobytes())]
    return Features.of(features), split_feature, sets
