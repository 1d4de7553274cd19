"""Trees that add up, over the features of an encoded table."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.binning.columns import Columns
from .._core.prediction.numbering import number_nodes
from .._core.prediction.replayer import MAX_SPLITS_PER_TREE, Replayer
from .._core.prediction.walker import Walker
from .._core.types import Array, Floats, Ints
from .._data.features import Feature, Features, Layout
from .._runtime.records import Record, load_arrays, narrowed, require
from .trees import Trees

# The replayer does a whole block's work however few rows it holds.
MIN_ROWS_TO_REPLAY = 16
# Staged predictions find about this many leaves at a time.
LEAVES_PER_BATCH = 2**23


@dataclass(frozen=True, eq=False)
class TreeSum(Record, saved_as="tree_sum"):
    """Predicts `baseline` plus the leaf that a row reaches in each tree. It is never changed."""

    n_columns: int
    features: Features
    trees: Trees
    baseline: Floats

    def save(self) -> dict[str, Any]:
        arrays = {"baseline": self.baseline, **vars(self.features), **vars(self.trees)}
        arrays = {name: narrowed(array) for name, array in arrays.items()}
        return {"n_columns": self.n_columns, "arrays": arrays, "checksum": _checksum(arrays)}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> Self:
        """The checksum detects any changed number. The other checks keep the kernels safe."""
        arrays, n_columns = saved["arrays"], saved["n_columns"]
        baseline = load_arrays(arrays, {"baseline": (np.float64, 1)})["baseline"]
        require(np.isfinite(baseline).all(), "the baseline is not finite")
        features = Features.load(arrays, n_columns)
        trees = Trees.load(arrays, features, len(baseline))
        require(saved["checksum"] == _checksum(arrays), "its arrays are not those that were saved")
        return cls(n_columns, features, trees, baseline)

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

    def single_trees(self) -> Iterator["TreeSum"]:
        zeros = np.zeros(self.trees.leaf_value.shape[1])
        for tree in self.trees.one_by_one(self.features):
            yield TreeSum(self.n_columns, self.features, tree, zeros)

    def with_leaf_values(self, leaf_value: Floats) -> "TreeSum":
        return replace(self, trees=replace(self.trees, leaf_value=leaf_value))

    def as_trained(self, layout: Layout) -> "TreeSum":
        """For the training table of that layout."""
        return replace(self, n_columns=layout.width, features=layout.as_trained(self.features))

    def baseline_scores(self, n_rows: int) -> Floats:
        return self.baseline[:, None].repeat(n_rows, axis=1)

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
        """Each column's fraction of all gain, or the weighted mean of its fraction in each tree."""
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


def _checksum(arrays: Mapping[str, Array]) -> int:
    """The same on machines of either byte order."""
    checksum = 0
    for _, array in sorted(arrays.items()):
        little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        checksum = zlib.crc32(little_endian.ravel().data, checksum)
    return checksum
