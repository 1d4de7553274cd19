"""The part of the graph that sums the trees, with TreeEnsemble operators.

An ONNX leaf holds one number, and ours hold a vector. Either a tree is written once for each number
that is not 0, or it is written once and gives the row of a table of vectors.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.types import Bools, Floats, Ints, sum_by
from .._model.sum_of_trees import SumOfTrees, Term
from .._model.trees import Trees
from ._features import MISSING_MEMBER, feature_matrix
from ._graph import Graph, Tensor
from ._inputs import Inputs

# For each row of X, a runtime holds at most this many numbers that it has looked up but not summed.
MOST_LOOKED_UP = 512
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
    """Makes the TreeEnsemble operators of one term, which all read one feature matrix."""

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
    splits, features, n_codes = order[is_set[order]], term.features, term.schema.n_codes
    used, place = np.unique_inverse(trees.split_feature[splits])
    last_code = np.array([features.by_code(f, n_codes[features.column[f]]).max() for f in used])
    last_code = last_code.astype(np.intp)[place, None]
    codes = np.arange(last_code.max() + 1)
    sets = trees.category_sets[is_set.cumsum()[splits] - 1]
    goes_right = np.unpackbits(sets, axis=1, count=len(codes), bitorder="little")
    is_member = (goes_right == 0) & (codes <= last_code)
    is_listed = np.column_stack([is_member, np.ones(len(splits), bool)])
    return np.append(codes + MISSING_MEMBER, np.nan)[is_listed.nonzero()[1]]


def raw_scores(graph: Graph, inputs: Inputs, total: SumOfTrees) -> Tensor:
    """With shape (n_rows, n_outputs)."""
    baseline = total.baseline + sum(_constant(term, len(total.baseline)) for term in total.terms)
    n_rows = graph.op("Shape", inputs.tensors[0], end=1)
    scores = graph.op("Expand", baseline, graph.op("Concat", n_rows, np.array([1]), axis=0))
    for term in total.terms:
        if (n_copies := _count_copies(term.trees)).any():
            added = _sum_of_term(graph, inputs, term, n_copies, len(baseline))
            scores = graph.op("Add", scores, added)
        if term.offset is not None:
            factors = sum_by(
                term.outputs, np.full(len(term.outputs), term.offset_factor), len(baseline)
            )
            offset = inputs.numbers(graph, term.columns[term.offset.column])
            scores = graph.op("Add", scores, graph.op("Mul", offset, factors))
    return scores if total.divisor == 1 else graph.op("Div", scores, float(total.divisor))


def _constant(term: Term, n_outputs: int) -> Floats:
    """The sum of the trees that have no split."""
    trees = term.trees
    chosen = np.flatnonzero(np.diff(trees.tree_start) == 0)
    values = trees.leaf_value[trees.leaf_start[chosen]]
    outputs = term.outputs[trees.tree_output[chosen, None] + np.arange(values.shape[1])]
    return sum_by(outputs.ravel(), values.ravel(), n_outputs)


def _count_copies(trees: Trees) -> Ints:
    """How often to write each tree. Copy k holds the k-th nonzero value of each leaf."""
    most = np.maximum.reduceat(np.count_nonzero(trees.leaf_value, axis=1), trees.leaf_start[:-1])
    return most * (np.diff(trees.tree_start) > 0)


def _sum_of_term(
    graph: Graph, inputs: Inputs, term: Term, n_copies: Ints, n_outputs: int
) -> Tensor:
    n_leaves, has_copy = np.diff(term.trees.leaf_start), n_copies > 0
    bytes_as_copies = int(n_leaves @ n_copies) * BYTES_PER_SPLIT
    bytes_as_table = int(n_leaves @ has_copy) * (BYTES_PER_SPLIT + 8 * n_outputs)
    # Copies need less memory to run, so a table has to save much.
    as_table = 2 * bytes_as_table <= bytes_as_copies
    graph.check_room(bytes_as_table if as_table else bytes_as_copies)
    operators = Operators(graph, inputs, term)
    if as_table:
        return _look_up(operators, term.trees.take(has_copy.nonzero()[0], term.features), n_outputs)
    return operators.add(*_copies(term, n_copies), n_outputs)


def _look_up(operators: Operators, trees: Trees, n_outputs: int) -> Tensor:
    """Summed by halves, so that few partial sums wait, whichever half a runtime takes first."""
    graph, term = operators.graph, operators.term
    if len(trees) > max(1, MOST_LOOKED_UP // n_outputs):
        halves = (trees.take(half, term.features) for half in np.array_split(range(len(trees)), 2))
        return graph.op("Add", *(_look_up(operators, half, n_outputs) for half in halves))
    (n_leaves, width), tree = trees.leaf_value.shape, trees.leaf_tree
    table, leaf = np.zeros((n_leaves, n_outputs)), np.arange(n_leaves)[:, None]
    table[leaf, term.outputs[trees.tree_output[tree, None] + np.arange(width)]] = trees.leaf_value
    reached = operators.add(replace(trees, leaf_value=leaf.astype(float)), tree, len(trees))
    vectors = graph.op("Gather", table, graph.as_integers(reached))
    return graph.op("ReduceSum", vectors, np.array([1]), keepdims=0)


def _copies(term: Term, n_copies: Ints) -> tuple[Trees, Ints]:
    """Trees with one number in each leaf, and the output that each leaf adds it to."""
    values = term.trees.leaf_value
    numbered = replace(term.trees, leaf_value=np.arange(len(values), dtype=float)[:, None])
    trees = numbered.take(np.repeat(np.arange(len(n_copies)), n_copies), term.features)
    copy = np.arange(len(trees)) - np.repeat(n_copies.cumsum() - n_copies, n_copies)
    leaf, tree = trees.leaf_value[:, 0].astype(np.intp), trees.leaf_tree
    entry = np.argsort(values == 0, axis=1, kind="stable")[leaf, copy[tree]]
    outputs = term.outputs[trees.tree_output[tree] + entry]
    return replace(trees, leaf_value=values[leaf, entry, None]), outputs
