"""One tree of a model, in the user's names, categories and times."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core.prediction.numbering import number_nodes
from .._core.types import Bools, Ints
from .._data.schema import Schema
from .._model.model import model_of
from .._model.nodes import LEAF, NodeArrays, category_splits
from .._model.tree_models import BoostedTrees, TreeModel
from .._model.tree_sum import TreeSum
from .._runtime.parameters import integer
from ._arguments import check_count, read_feature_names

# In 64 bits, nanoseconds reach this many seconds either way.
NANOSECOND_RANGE = 9e9


class Side(NamedTuple):
    """What a split sends to one child, of the values that can reach it."""

    codes: Ints | None  # positions among the column's categories; None for a numeric column
    takes_missing: bool
    takes_unknown: bool = False


class NodeSplit(NamedTuple):
    column: int
    threshold: Any  # a number, a time or an ordered category; None for other categories
    left: Side
    right: Side


class Node(NamedTuple):
    number: int
    depth: int
    split: NodeSplit | None
    above: NodeSplit | None  # the parent's split
    is_left: bool


class ReadableTree:
    def __init__(self, estimator: Any, position: int, feature_names: Any) -> None:
        whole = _tree_model(estimator)
        model, self.schema = _one_tree(whole.sum, position), whole.schema
        names = read_feature_names(feature_names, self.schema.names, self.schema.n_columns)
        self.names = names + [f"({names[p.first]}, {names[p.second]})" for p in self.schema.pairs]

        # Without the encodings it does not list the categories, which is slow if there are many.
        width = model.trees.leaf_value.shape[1]
        self.arrays = NodeArrays(model, Schema(self.schema.width, None, {}), [width])
        self.values = self.arrays.value[:, 0]
        nodes = number_nodes(model.trees.tree_start, model.trees.split_leaf)[0]
        self.gain = np.full(self.arrays.node_count, np.nan)
        self.gain[nodes] = model.trees.split_gain
        self._goes_left = {int(nodes[k]): left for k, left in category_splits(model, self.schema)}
        self._levels: dict[int, list[Any]] = {}

        self.is_boosted = isinstance(whole, BoostedTrees)
        self.classes = None if self.is_boosted else whole.classes_by_output or None
        first = model.trees.tree_output[0]
        self.outputs = _output_names(whole)[first : first + width]

    def walk(self, max_depth: int | None) -> Iterator[Node]:
        """The nodes in order of their numbers. Not recursive: a tree may be thousands deep."""
        check_count("max_depth", max_depth, 0)
        # By column: the codes that can reach the node. A numeric column has only code 0, missing.
        reach: dict[int, Bools] = {}
        stack = [(Node(0, 0, None, None, False), reach)]
        while stack:
            node, reach = stack.pop()
            if self.arrays.children_left[node.number] == LEAF:
                yield node
                continue
            split, left, right = self._split(node.number, reach)
            yield node._replace(split=split)
            if node.depth == max_depth:
                continue
            for children, codes, is_left in (
                (self.arrays.children_right, right, False),
                (self.arrays.children_left, left, True),
            ):
                child = Node(int(children[node.number]), node.depth + 1, None, split, is_left)
                stack.append((child, reach | {split.column: codes}))

    def levels(self, column: int, codes: Ints) -> list[Any]:
        levels = self._all_levels(column)
        return [levels[code] for code in codes.tolist()]

    def _all_levels(self, column: int) -> list[Any]:
        if column not in self._levels:
            self._levels[column] = self.schema.levels(column)
        return self._levels[column]

    def _split(self, node: int, reach: dict[int, Bools]) -> tuple[NodeSplit, Bools, Bools]:
        """The node's split, and the codes that reach its left and its right child."""
        column = int(self.arrays.feature[node])
        if node in self._goes_left:
            threshold, goes_left = None, self._goes_left[node]
        else:
            threshold = self._as_given(column, float(self.arrays.threshold[node]))
            goes_left = self.arrays.missing_go_to_left[node : node + 1].astype(bool)
        arrives = reach.get(column, True)
        left, right = arrives & goes_left, arrives & ~goes_left
        sides = self._side(column, left), self._side(column, right)
        return NodeSplit(column, threshold, *sides), left, right

    def _side(self, column: int, has_code: Bools) -> Side:
        if not self.schema.is_categorical[column]:
            return Side(None, bool(has_code[0]))
        levels = np.flatnonzero(has_code[1 : 1 + len(self._all_levels(column))])
        return Side(levels, bool(has_code[0]), bool(has_code[self.schema.unknown_code(column)]))

    def _as_given(self, column: int, threshold: float) -> Any:
        """As a time, or as the last ordered category that goes left."""
        encoding = self.schema.encodings.get(column)
        if encoding is None or encoding.kind == "nothing" or not math.isfinite(threshold):
            return threshold
        whole = math.floor(threshold)
        if encoding.is_ordered:
            return encoding.levels[min(max(whole, 0), len(encoding.levels) - 1)]
        seconds = int(encoding.origin) + whole
        unit, ticks = ("ns", 10**9) if abs(seconds) < NANOSECOND_RANGE else ("ms", 10**3)
        # Round down, so that the later of two ticks stays on the right. 0.25 absorbs float error.
        fraction = math.floor((threshold - whole) * ticks + 0.25)
        count, unit = (seconds * ticks + fraction, unit) if fraction else (seconds, "s")
        kind = "m8" if encoding.kind == "durations" else "M8"
        return np.array(count, f"{kind}[{unit}]")[()]


def _tree_model(estimator: Any) -> TreeModel:
    if not isinstance(model := model_of(estimator), TreeModel):
        raise ValueError(
            "model must be a tree, a forest, gradient boosting or AdaBoost of this package, with "
            f"the default base estimator, but this {type(estimator).__name__} is not. If it is a "
            "pipeline, a search or another ensemble, pass the model inside it."
        )
    return model


def _one_tree(trees: TreeSum, position: int) -> TreeSum:
    n_trees = len(trees.trees)
    if not integer(-n_trees, n_trees - 1).accepts(position):
        raise ValueError(f"tree must be an integer from 0 to {n_trees - 1}. Got {position!r}.")
    return replace(trees, trees=trees.trees.take(np.array([position % n_trees]), trees.features))


def _output_names(model: TreeModel) -> list[Any]:
    """The class or output that each raw score belongs to, or [None] for a single score."""
    n_scores = len(model.sum.baseline)
    if model.classes is None:
        return [None] if n_scores == 1 else list(range(n_scores))
    if model.n_outputs > 1:
        by_output = enumerate(model.classes_by_output)
        return [f"{output}_{label}" for output, classes in by_output for label in classes.tolist()]
    return model.classes.tolist() if n_scores == len(model.classes) else [None]
