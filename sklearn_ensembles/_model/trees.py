"""Any number of trees in flat arrays.

A tree is the list of its splits in the order they were made. It starts as leaf 0. Split k divides
leaf `split_leaf[k]`: the left rows keep that number, and the right rows become leaf k + 1. Any list
with 0 <= split_leaf[k] <= k is a tree, so there are no child pointers to go wrong.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._core.prediction.numbering import number_nodes
from .._core.types import Array, Bools, Floats, Ints
from .._data.features import Features
from .._runtime.records import ArrayTypes, all_below, are_offsets, load_arrays, require

CATEGORY_SET_BYTES = 32
# The prediction engines number the splits of all trees in 32 bits.
MAX_SPLITS = 2**31 - 1
# A store expects trees of up to this many times the size of its first.
ROOM_PER_TREE = 1.2
# A fit that is meant to be stopped early may ask for any number of trees.
MOST_RESERVED_TREES = 1000

TREE_ARRAYS: ArrayTypes = {
    "tree_start": (np.int64, 1),
    "tree_output": (np.int32, 1),
    "split_leaf": (np.int32, 1),
    "split_feature": (np.int32, 1),
    "split_threshold": (np.float64, 1),
    "split_missing_left": (np.bool_, 1),
    "split_gain": (np.float64, 1),
    "category_sets": (np.uint8, 2),
    "leaf_value": (np.float64, 2),
    "leaf_weight": (np.float64, 1),
    "leaf_rows": (np.int32, 1),
    "leaf_impurity": (np.float64, 1),
}


@dataclass(frozen=True, eq=False)
class Trees:
    tree_start: Ints  # of each tree's splits; its leaves start at tree_start[t] + t
    tree_output: Ints  # the first output that a tree's leaf vectors add to
    split_leaf: Ints
    split_feature: Ints
    split_threshold: Floats  # values up to and including it go left
    split_missing_left: Bools
    split_gain: Floats
    category_sets: Array  # a row of bits per categorical split: the codes that go right
    leaf_value: Floats  # (n_leaves, width)
    leaf_weight: Floats
    leaf_rows: Ints
    leaf_impurity: Floats  # zero in boosted trees

    def __len__(self) -> int:
        return len(self.tree_output)

    @classmethod
    def of_rules(
        cls, rules: Array, threshold: Floats, features: Features, n_splits: Ints, **others: Array
    ) -> Self:
        """From a grower's rules, which hold `n_splits` for each tree in turn."""
        is_set = features.is_categorical[rules["feature"]]
        arrays = {
            "tree_start": np.cumsum([0, *n_splits]),
            "split_leaf": rules["leaf"],
            "split_feature": rules["feature"],
            "split_threshold": np.where(is_set, 0.0, threshold),
            "split_missing_left": rules["missing_left"],
            "category_sets": rules["right_categories"][is_set],
            **others,
        }
        return cls(
            **{
                name: np.ascontiguousarray(arrays[name], TREE_ARRAYS[name][0])
                for name in TREE_ARRAYS
            }
        )

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> Self:
        _check_size(sum(len(part.split_leaf) for part in parts))
        arrays: dict[str, Array] = {
            name: _joined([getattr(part, name) for part in parts], dtype)
            for name, (dtype, _) in TREE_ARRAYS.items()
            if name != "tree_start"
        }
        ends = np.cumsum([0] + [len(part.split_leaf) for part in parts[:-1]])
        starts = [part.tree_start[1:] + end for part, end in zip(parts, ends, strict=True)]
        return cls(np.concatenate([[0], *starts], dtype=np.int64), **arrays)

    @classmethod
    def load(cls, state: Mapping[str, Any], features: Features, n_outputs: int) -> Self:
        self = cls(**load_arrays(state, TREE_ARRAYS))
        n_splits = len(self.split_leaf)
        _check_size(n_splits)
        require(len(self) > 0, "it has no tree")
        lengths = {"split": n_splits, "leaf": n_splits + len(self)}
        for name, array in vars(self).items():
            expected = lengths.get(name.partition("_")[0], len(array))
            require(len(array) == expected, f"{name} has the wrong length")
        require(are_offsets(self.tree_start, len(self), n_splits), "the trees overlap")
        require(all_below(self.split_leaf, self.split_number + 1), "a split divides no leaf")
        require(all_below(self.split_feature, len(features)), "a split names no feature")
        require(not np.isnan(self.split_threshold).any(), "a threshold is NaN")
        self.check_values(n_outputs)
        require(np.isfinite(self.leaf_value).all(), "a leaf has no finite value")
        require(all_below(self.leaf_weight, np.inf), "a leaf's weight is negative or not finite")
        n_sets = features.is_categorical[self.split_feature].sum()
        require(self.category_sets.shape == (n_sets, CATEGORY_SET_BYTES), "category sets are lost")
        return self

    def check_values(self, n_outputs: int) -> None:
        """Check that every leaf has a vector, and that the vector falls within the outputs."""
        n_leaves, width = self.leaf_value.shape
        require(n_leaves == len(self.leaf_rows) and width > 0, "a leaf has no value")
        require(all_below(self.tree_output, n_outputs - width + 1), "a tree names no output")

    @property
    def split_tree(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.tree_start))

    @property
    def split_number(self) -> Ints:
        """Of each split within its tree."""
        return np.arange(len(self.split_leaf)) - self.tree_start[self.split_tree]

    @property
    def leaf_start(self) -> Ints:
        return self.tree_start + np.arange(len(self) + 1)

    @property
    def leaf_tree(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.leaf_start))

    def children(self) -> Ints:
        """Left and right of each split: a position in the split arrays, or ~ one in the leaves'."""
        split_node, right_node, leaf_node = number_nodes(self.tree_start, self.split_leaf)
        node_start = self.tree_start + self.leaf_start
        first = node_start[self.split_tree]
        content = np.empty(node_start[-1], np.int64)
        content[first + split_node] = np.arange(len(split_node))
        content[node_start[self.leaf_tree] + leaf_node] = ~np.arange(len(leaf_node))
        return content[first[:, None] + np.column_stack([split_node + 1, right_node])]

    def split_depths(self) -> Ints:
        """How many splits lie above each."""
        children, depths = self.children(), np.zeros(len(self.split_leaf), np.int64)
        splits, depth = self.tree_start[:-1][np.diff(self.tree_start) > 0], 0
        while len(splits):
            depths[splits], below = depth, children[splits]
            splits, depth = below[below >= 0], depth + 1
        return depths

    def depth_first_order(self) -> Ints:
        """Of the splits: tree by tree, each split before its left and then its right subtree."""
        return np.lexsort((number_nodes(self.tree_start, self.split_leaf)[0], self.split_tree))

    def take(self, trees: Ints, features: Features) -> "Trees":
        """These trees, in this order."""
        entries = {kind: _runs(starts, trees) for kind, starts in self._starts(features).items()}
        arrays = {name: array[entries[kind]] for name, kind, array in self._arrays_of(entries)}
        starts = np.cumsum([0, *np.diff(self.tree_start)[trees]], dtype=np.int64)
        return Trees(starts, self.tree_output[trees], **arrays)

    def muted(self, is_muted: Bools) -> "Trees":
        """Keep all trees, but set the leaf values and gains of the muted trees to zero."""
        values = np.where(is_muted[self.leaf_tree, None], 0.0, self.leaf_value)
        gains = np.where(is_muted[self.split_tree], 0.0, self.split_gain)
        return replace(self, leaf_value=values, split_gain=gains)

    def one_by_one(self, features: Features) -> Iterator["Trees"]:
        """Each tree by itself, adding to output 0. Its arrays are views."""
        starts = self._starts(features)
        for tree in range(len(self)):
            arrays = {
                name: array[slice(*starts[kind][tree : tree + 2])]
                for name, kind, array in self._arrays_of(starts)
            }
            yield Trees(np.array([0, len(arrays["split_leaf"])]), np.zeros(1, np.int32), **arrays)

    def _starts(self, features: Features) -> dict[str, Ints]:
        """Of each tree's entries, in the arrays whose names begin with each word."""
        is_set = features.is_categorical[self.split_feature]
        set_start = np.cumsum([0, *np.bincount(self.split_tree[is_set], minlength=len(self))])
        return {"split": self.tree_start, "leaf": self.leaf_start, "category": set_start}

    def _arrays_of(self, kinds: Container[str]) -> Iterator[tuple[str, str, Array]]:
        for name, array in vars(self).items():
            if (kind := name.partition("_")[0]) in kinds:
                yield name, kind, array


class TreeStore:
    """Keeps trees one after another as they are grown, so that joining them copies nothing.

    It reserves room by the size of the first tree. Pages that no tree reaches take no memory.
    """

    def __init__(self, n_trees: int) -> None:
        self._n_to_come = n_trees
        self._room: dict[str, Array] = {}

    def add(self, tree: Trees) -> Trees:
        """The same tree, with its arrays in the store."""
        arrays = {name: self._add(name, array) for name, array in vars(tree).items()}
        self._n_to_come -= 1
        return Trees(**arrays)

    def _add(self, name: str, array: Array) -> Array:
        room, n = self._room.get(name), len(array)
        if room is None or len(room) < n:
            n_more = min(self._n_to_come - 1, MOST_RESERVED_TREES)
            room = np.empty((n + int(ROOM_PER_TREE * n * n_more), *array.shape[1:]), array.dtype)
        room[:n], self._room[name] = array, room[n:]
        return room[:n]


def _joined(parts: list[Array], dtype: Any) -> Array:
    """A view, if they lie one after another from the start of one array."""
    whole, n = parts[0].base, 0
    if not isinstance(whole, np.ndarray) or whole.dtype != dtype or not whole.flags.c_contiguous:
        return np.concatenate(parts, dtype=dtype)
    for part in parts:
        if whole[n : n + len(part)].__array_interface__ != part.__array_interface__:
            return np.concatenate(parts, dtype=dtype)
        n += len(part)
    return whole[:n]


def _check_size(n_splits: int) -> None:
    if n_splits > MAX_SPLITS:
        raise ValueError(
            f"The trees have {n_splits:,} splits in all; the limit is {MAX_SPLITS:,}. Lower "
            "n_estimators, or raise min_samples_leaf."
        )


def _runs(starts: Ints, chosen: Ints) -> Ints:
    """The positions from starts[i] up to starts[i + 1], for each chosen i in turn."""
    sizes = np.diff(starts)[chosen]
    return np.repeat(starts[chosen] - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())


def top_class(fractions: Floats) -> Ints:
    """The first of the classes that lead to within rounding, which rescaled weights would move."""
    return (fractions >= fractions.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)
