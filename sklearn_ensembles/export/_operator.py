"""Trees with one number in each leaf, as a TreeEnsemble operator."""

from typing import Any

import numpy as np

from .._model.trees import Trees
from .._sums.sum_of_trees import Term
from .._utils.types import Bools, Floats, Ints
from ._features import MISSING_MEMBER, feature_matrix
from ._graph import Graph, Tensor
from ._inputs import Inputs

BRANCH_LEQ, BRANCH_MEMBER = 0, 6
# The most that a split and a leaf take in the operator's lists of integers.
INTEGER_BYTES_PER_SPLIT = 23
# The same, with its tensors.
BYTES_PER_SPLIT = INTEGER_BYTES_PER_SPLIT + 17
# onnxruntime loads a tree by recursion, and a deeper one could overflow its stack.
MOST_DEPTH = 1000
# Some releases of onnxruntime take a root for a leaf if its two children have the same number,
# though one is a leaf and one a split. With this many unused leaves in front, they never do.
N_UNUSED_LEAVES = 2


class Operators:
    """Makes them from any of a term's trees. They all read one matrix of features."""

    def __init__(self, graph: Graph, inputs: Inputs, term: Term) -> None:
        self.graph, self.term = graph, term
        if (depth := term.trees.split_depths().max() + 1) > MOST_DEPTH:
            raise graph.refusal(
                f"A tree is {depth:,} splits deep, which could crash the runtime that loads it. "
                f"Set max_depth to {MOST_DEPTH:,} or less."
            )
        self._keys = np.unique(self._column_keys(term.trees))
        self._matrix, self._positions = feature_matrix(graph, inputs, term, self._keys // 2)

    def add(self, trees: Trees, leaf_target: Ints, n_targets: int) -> Tensor:
        """The sum of the leaves that each row reaches, by target. Every tree must have a split."""
        self.graph.reserve(len(trees.leaf_value) * INTEGER_BYTES_PER_SPLIT)
        is_set = self.term.features.is_categorical[trees.split_feature]
        position = self._positions[self._keys.searchsorted(self._column_keys(trees))]

        # Some runtimes read the sets in the order of the splits, and some depth first.
        order = trees.depth_first_order()
        children = trees.children()[order]
        is_leaf = children < 0
        numbers = np.where(is_leaf, ~children + N_UNUSED_LEAVES, order.argsort()[children.clip(0)])
        lists = {
            "tree_roots": trees.tree_start[:-1],
            "nodes_featureids": position[order],
            "nodes_missing_value_tracks_true": (trees.split_missing_left & ~is_set)[order],
            "nodes_truenodeids": numbers[:, 0],
            "nodes_trueleafs": is_leaf[:, 0],
            "nodes_falsenodeids": numbers[:, 1],
            "nodes_falseleafs": is_leaf[:, 1],
            "leaf_targetids": np.pad(leaf_target, (N_UNUSED_LEAVES, 0)),
        }
        attributes: dict[str, Any] = {key: ints.astype(int).tolist() for key, ints in lists.items()}
        if is_set.any():
            attributes["membership_values"] = _left_members(trees, self.term, is_set, order)
        return self.graph.ml_op(
            "TreeEnsemble",
            self._matrix,
            n_targets=n_targets,
            nodes_modes=np.where(is_set[order], BRANCH_MEMBER, BRANCH_LEQ).astype(np.uint8),
            nodes_splits=trees.split_threshold[order],
            leaf_weights=np.pad(trees.leaf_value[:, 0], (N_UNUSED_LEAVES, 0)),
            **attributes,
        )

    def _column_keys(self, trees: Trees) -> Ints:
        """For each split: twice its feature, plus which of two like columns it reads.

        onnxruntime merges a set with its child's if they read the same column and their subtrees
        look alike, even where the leaves add to different targets. So two columns take turns.
        """
        is_set = self.term.features.is_categorical[trees.split_feature]
        return 2 * trees.split_feature + is_set * (trees.split_depths() % 2)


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
