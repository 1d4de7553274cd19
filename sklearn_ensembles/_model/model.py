"""A sum of trees over features of the user's columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.binning.columns import Columns
from .._core.prediction.numbering import number_nodes
from .._core.prediction.replayer import MAX_SPLITS_PER_TREE, Replayer
from .._core.prediction.walker import Walker
from .._utils.types import Floats, Ints
from .arrays import load_arrays, narrowed, require
from .features import Feature, Features
from .trees import Trees

# The replayer does a whole block's work however few rows it holds.
MIN_ROWS_TO_REPLAY = 16
# Staged predictions find about this many leaves at a time.
LEAVES_PER_BATCH = 2**23


@dataclass(frozen=True, eq=False)
class Model:
    """Predicts `baseline` plus the leaf that a row reaches in each tree. It is never changed."""

    n_columns: int
    features: Features
    trees: Trees
    baseline: Floats
    # For its estimator's views of it, which then go when it goes.
    cache: dict[str, Any] = field(default_factory=dict, init=False)

    def save(self) -> dict[str, Any]:
        arrays = {"baseline": self.baseline, **vars(self.features), **vars(self.trees)}
        return {name: narrowed(array) for name, array in arrays.items()}

    @classmethod
    def load(cls, state: Mapping[str, Any], n_columns: int) -> Self:
        baseline = load_arrays(state, {"baseline": (np.float64, 1)})["baseline"]
        require(np.isfinite(baseline).all(), "the baseline is not finite")
        features = Features.load(state, n_columns)
        return cls(n_columns, features, Trees.load(state, features, len(baseline)), baseline)

    @classmethod
    def of(
        cls, n_columns: int, parts: Sequence[tuple[Features, Trees]], baseline: Floats | None = None
    ) -> Self:
        """The trees of all parts, in order. A feature that several parts have is kept once."""
        features, all_trees = parts[0][0], [trees for _, trees in parts]
        if any(own is not features for own, _ in parts):
            position: dict[Feature, int] = {}
            for i, (own, trees) in enumerate(parts):
                new = np.array([position.setdefault(f, len(position)) for f in own], np.int32)
                all_trees[i] = replace(trees, split_feature=new[trees.split_feature])
            features = Features.of(list(position))
        joined = Trees.join(all_trees)
        if baseline is None:
            baseline = np.zeros(joined.leaf_value.shape[1])
        return cls(n_columns, features, joined, baseline)

    def extended(self, parts: Sequence[tuple[Features, Trees]]) -> Self:
        return self.of(self.n_columns, [(self.features, self.trees), *parts], self.baseline)

    def single_trees(self) -> Iterator["Model"]:
        zeros = np.zeros(self.trees.leaf_value.shape[1])
        for tree in self.trees.one_by_one(self.features):
            yield Model(self.n_columns, self.features, tree, zeros)

    def with_leaf_values(self, leaf_value: Floats) -> "Model":
        return replace(self, trees=replace(self.trees, leaf_value=leaf_value))

    def baseline_scores(self, n_rows: int) -> Floats:
        return np.repeat(self.baseline[:, None], n_rows, axis=1)

    def add_scores(self, columns: Columns, scores: Floats, n_threads: int) -> None:
        """Add the trees to `scores`, of shape (n_outputs, n_rows)."""
        if scores.shape != (shape := (len(self.baseline), columns.n_rows)):
            raise ValueError(f"The model adds to scores of shape {shape}, not {scores.shape}.")
        self._engine(columns).add_scores(columns, scores, n_threads)

    def scores(self, columns: Columns, n_threads: int) -> Floats:
        scores = self.baseline_scores(columns.n_rows)
        self.add_scores(columns, scores, n_threads)
        return scores

    def outputs_by_tree(self, columns: Columns, n_threads: int) -> Iterator[Floats]:
        """Each tree's leaf vector for every row, with shape (n_rows, width)."""
        trees, leaf_start = self.trees, self.trees.leaf_start
        batch = max(1, LEAVES_PER_BATCH // columns.n_rows)
        for first in range(0, len(trees), batch):
            end = min(first + batch, len(trees))
            found = self._engine(columns).find_leaves(columns, first, end, n_threads)
            for tree, leaves in enumerate(found, first):
                yield trees.leaf_value[leaf_start[tree] :].take(leaves, axis=0)

    def add_in_stages(
        self, columns: Columns, scores: Floats, trees_per_stage: int, n_threads: int
    ) -> Iterator[None]:
        """Like `add_scores`, pausing after each stage."""
        for tree, values in enumerate(self.outputs_by_tree(columns, n_threads)):
            first = self.trees.tree_output[tree]
            scores[first : first + values.shape[1]] += values.T
            if (tree + 1) % trees_per_stage == 0:
                yield

    def find_leaves(self, columns: Columns, n_threads: int) -> Ints:
        """Positions in the leaf arrays, with shape (n_rows, n_trees)."""
        leaves = self._engine(columns).find_leaves(columns, 0, len(self.trees), n_threads)
        return leaves.T + self.trees.leaf_start[:-1]

    def find_nodes(self, columns: Columns, n_threads: int) -> Ints:
        """Like `find_leaves`, as node numbers within each tree."""
        leaf_node = number_nodes(self.trees.tree_start, self.trees.split_leaf)[2]
        return leaf_node[self.find_leaves(columns, n_threads)]

    def importances(self, tree_weights: Floats | None = None) -> Floats:
        """Each column's share of all gain, or the weighted mean of its share in each tree."""
        gain = self.trees.split_gain
        if tree_weights is not None:
            tree = self.trees.split_tree
            totals = np.bincount(tree, gain, len(self.trees))
            gain = gain * (tree_weights / np.where(totals > 0, totals, 1))[tree]
        gains = np.bincount(self.features.column[self.trees.split_feature], gain, self.n_columns)
        return gains / (gains.sum() or 1.0)

    def _engine(self, columns: Columns) -> Walker | Replayer:
        if columns.n_columns != self.n_columns:
            raise ValueError(f"The model reads {self.n_columns} columns, not {columns.n_columns}.")
        return self._walker if columns.n_rows < MIN_ROWS_TO_REPLAY else self._batch_engine

    @cached_property
    def _walker(self) -> Walker:
        self.trees.check_values(len(self.baseline))  # they may have been replaced since the load
        return Walker(self.trees, self.features)

    @cached_property
    def _batch_engine(self) -> Walker | Replayer:
        if np.diff(self.trees.tree_start).max(initial=0) > MAX_SPLITS_PER_TREE:
            return self._walker
        self.trees.check_values(len(self.baseline))
        return Replayer(self.trees, self.features)
