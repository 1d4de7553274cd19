"""The nodes of a Treelite model, in flat arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.types import Array, Bools, Floats, Ints

# Treelite's node types, from its format version 4.
LEAF, CATEGORY_TEST = 0, 2


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of all trees, one tree after another. Pruned nodes may be unreachable."""

    n_columns: int
    baseline: Floats  # per raw score
    root: Ints  # per tree
    tree_output: Ints  # per tree: the first raw score that it adds to
    children: Ints  # left and right; -1 for a leaf
    column: Ints
    threshold: Floats  # values up to and including it go left, once a reader has converted it
    missing_left: Bools
    listed: dict[int, Ints]  # by node that splits categories: the codes that go one way
    listed_go_right: Bools
    value: Floats  # (n_nodes, width), for leaves
    rows: Floats  # of the training set; zero where the library does not keep them
    weight: Floats  # likewise
    gain: Floats

    @classmethod
    def read(cls, model: Any, n_trees: int | None = None) -> Self:
        """Read the first `n_trees` trees of a Treelite model, or all of them."""
        header = model.get_header_accessor().get_field
        n_trees = n_trees or model.num_tree
        width = int(header("leaf_vector_shape").prod())
        trees = [_read_tree(model.get_tree_accessor(t), width) for t in range(n_trees)]
        sizes = [len(tree["column"]) for tree in trees]
        root = np.cumsum([0, *sizes[:-1]])
        listed = {
            first + node: codes
            for first, tree in zip(root.tolist(), trees, strict=True)
            for node, codes in tree.pop("listed").items()
        }
        arrays = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
        children = arrays.pop("children")
        # A tree whose leaves are vectors has -1 for its target or class.
        target, own = (header(name)[:n_trees].clip(0) for name in ("target_id", "class_id"))
        return cls(
            n_columns=model.num_feature,
            baseline=header("base_scores").astype(np.float64),
            root=root,
            tree_output=target * header("num_class").max() + own,
            children=np.where(children < 0, -1, children + root.repeat(sizes)[:, None]),
            listed=listed,
            **arrays,
        )

    @property
    def tree(self) -> Ints:
        """The tree that each node belongs to."""
        return np.arange(len(self.root)).repeat(np.diff(self.root, append=len(self.column)))

    @property
    def split_columns(self) -> list[int]:
        return np.unique(self.column[self.children[:, 0] >= 0]).tolist()


def _read_tree(tree: Any, width: int) -> dict[str, Any]:
    """The arrays are views of Treelite's memory, unless they are copied."""
    kind = tree.get_field("node_type")

    def optional(name: str) -> Array:
        values = tree.get_field(name)
        return values.astype(np.float64) if len(values) else np.zeros(len(kind))

    value, is_leaf = np.zeros((len(kind), width)), kind == LEAF
    if len(vectors := tree.get_field("leaf_vector")):
        first = tree.get_field("leaf_vector_begin")[is_leaf].astype(np.intp)
        value[is_leaf] = vectors[first[:, None] + np.arange(width)]
    else:
        value[is_leaf, 0] = tree.get_field("leaf_value")[is_leaf]

    listed = {}
    if len(on_categories := np.flatnonzero(kind == CATEGORY_TEST).tolist()):
        codes = tree.get_field("category_list").astype(np.int64)
        begin, end = tree.get_field("category_list_begin"), tree.get_field("category_list_end")
        listed = {node: codes[begin[node] : end[node]] for node in on_categories}
    children = np.column_stack([tree.get_field("cleft"), tree.get_field("cright")])
    return {
        "children": np.where(is_leaf[:, None], -1, children),
        "column": tree.get_field("split_index"),
        "threshold": tree.get_field("threshold").astype(np.float64),
        "missing_left": tree.get_field("default_left").astype(bool),
        "listed": listed,
        "listed_go_right": tree.get_field("category_list_right_child").astype(bool),
        "value": value,
        "rows": optional("data_count"),
        "weight": optional("sum_hess"),
        "gain": optional("gain"),
    }
