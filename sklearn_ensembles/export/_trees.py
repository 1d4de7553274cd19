"""Our trees as a TreeEnsemble operator."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._model.trees import Trees
from .._sums.sum_of_trees import SumOfTrees, Term
from .._utils.types import Bools, Floats, Ints
from ._features import MISSING_MEMBER, feature_matrix
from ._graph import Graph, Tensor
from ._inputs import Inputs

BRANCH_LEQ, BRANCH_MEMBER = 0, 6
# The most that a split and a leaf take in the operator's lists of integers.
INTEGER_BYTES_PER_SPLIT = 23
# The same, in its tensors.
TENSOR_BYTES_PER_SPLIT = 17
# onnxruntime loads a tree by recursion, and a deeper one could overflow its stack.
MOST_DEPTH = 1000
# Some releases of onnxruntime take a root for a leaf if its two children have the same number,
# though one is a leaf and one a split. With this many unused leaves in front, they never do.
N_UNUSED_LEAVES = 2


def raw_scores(graph: Graph, inputs: Inputs, total: SumOfTrees) -> Tensor:
    """With shape (n_rows, n_outputs)."""
    baseline = total.baseline + sum(_constant(term, len(total.baseline)) for term in total.terms)
    n_rows = graph.op("Shape", inputs.tensors[0], end=1)
    scores = graph.op("Expand", baseline, graph.op("Concat", n_rows, np.array([1]), axis=0))
    for term in total.terms:
        if (n_copies := _count_copies(term.trees)).any():
            added = _tree_ensemble(graph, inputs, term, n_copies, len(baseline))
            scores = graph.op("Add", scores, added)
    return scores if total.divisor == 1 else graph.op("Div", scores, float(total.divisor))


def _constant(term: Term, n_outputs: int) -> Floats:
    """The sum of the trees that have no split."""
    trees = term.trees
    chosen = np.flatnonzero(np.diff(trees.tree_start) == 0)
    values = trees.leaf_value[trees.leaf_start[chosen]]
    outputs = term.outputs[trees.tree_output[chosen, None] + np.arange(values.shape[1])]
    return np.bincount(outputs.ravel(), values.ravel(), n_outputs)


def _count_copies(trees: Trees) -> Ints:
    """An ONNX leaf holds one number, so copy k of a tree holds each leaf's k-th that is not 0."""
    most = np.maximum.reduceat(np.count_nonzero(trees.leaf_value, axis=1), trees.leaf_start[:-1])
    return most * (np.diff(trees.tree_start) > 0)


def _tree_ensemble(
    graph: Graph, inputs: Inputs, term: Term, n_copies: Ints, n_outputs: int
) -> Tensor:
    n_splits = int(n_copies @ np.diff(term.trees.leaf_start))
    graph.check_room(n_splits * (INTEGER_BYTES_PER_SPLIT + TENSOR_BYTES_PER_SPLIT))
    graph.reserve(n_splits * INTEGER_BYTES_PER_SPLIT)
    trees, leaf_output = _copies(term, n_copies)
    depths = trees.split_depths()
    if depths.max() >= MOST_DEPTH:
        raise graph.refusal(
            f"A tree is {depths.max() + 1:,} splits deep, which could crash the runtime that "
            f"loads it. Set max_depth to {MOST_DEPTH:,} or less."
        )
    # onnxruntime merges a set with its child's if they read the same column and their subtrees
    # look alike, even where the leaves add to different outputs. So two columns take turns.
    is_set = term.features.is_categorical[trees.split_feature]
    used, of_split = np.unique_inverse(2 * trees.split_feature + is_set * (depths % 2))
    matrix, position = feature_matrix(graph, inputs, term, used // 2)

    # Some runtimes read the sets in the order of the splits, and some depth first.
    order = trees.depth_first_order()
    children = trees.children()[order]
    is_leaf = children < 0
    numbers = np.where(is_leaf, ~children + N_UNUSED_LEAVES, order.argsort()[children.clip(0)])
    lists = {
        "tree_roots": trees.tree_start[:-1],
        "nodes_featureids": position[of_split[order]],
        "nodes_missing_value_tracks_true": (trees.split_missing_left & ~is_set)[order],
        "nodes_truenodeids": numbers[:, 0],
        "nodes_trueleafs": is_leaf[:, 0],
        "nodes_falsenodeids": numbers[:, 1],
        "nodes_falseleafs": is_leaf[:, 1],
        "leaf_targetids": np.pad(leaf_output, (N_UNUSED_LEAVES, 0)),
    }
    attributes: dict[str, Any] = {name: ints.astype(int).tolist() for name, ints in lists.items()}
    if is_set.any():
        attributes["membership_values"] = _left_members(trees, term, is_set, order)
    return graph.ml_op(
        "TreeEnsemble",
        matrix,
        n_targets=n_outputs,
        nodes_modes=np.where(is_set[order], BRANCH_MEMBER, BRANCH_LEQ).astype(np.uint8),
        nodes_splits=trees.split_threshold[order],
        leaf_weights=np.pad(trees.leaf_value[:, 0], (N_UNUSED_LEAVES, 0)),
        **attributes,
    )


def _copies(term: Term, n_copies: Ints) -> tuple[Trees, Ints]:
    """Trees with one number in each leaf, and the output that each leaf adds it to."""
    values = term.trees.leaf_value
    numbered = replace(term.trees, leaf_value=np.arange(len(values))[:, None])
    trees = numbered.take(np.repeat(np.arange(len(n_copies)), n_copies), term.features)
    copy = np.arange(len(trees)) - np.repeat(n_copies.cumsum() - n_copies, n_copies)
    leaf, tree = trees.leaf_value[:, 0], trees.leaf_tree
    entry = np.argsort(values == 0, axis=1, kind="stable")[leaf, copy[tree]]
    outputs = term.outputs[trees.tree_output[tree] + entry]
    return replace(trees, leaf_value=values[leaf, entry, None]), outputs


def _left_members(trees: Trees, term: Term, is_set: Bools, order: Ints) -> Floats:
    """For each category split in this order, the codes that go left and then NaN."""
    splits, n_levels = order[is_set[order]], np.zeros(term.schema.width, np.intp)
    n_levels[list(term.schema.n_levels)] = list(term.schema.n_levels.values())
    last_code = n_levels[term.features.column[trees.split_feature[splits]], None]
    codes = np.arange(last_code.max() + 1)
    sets = trees.category_sets[is_set.cumsum()[splits] - 1]
    goes_right = np.unpackbits(sets, axis=1, count=len(codes), bitorder="little")
    is_member = (goes_right == 0) & (codes <= last_code)
    is_listed = np.column_stack([is_member, np.ones(len(splits), bool)])
    return np.append(codes + MISSING_MEMBER, np.nan)[is_listed.nonzero()[1]]
