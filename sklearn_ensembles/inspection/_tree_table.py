"""A tree as a table."""

from typing import Any

import numpy as np

from .._utils.types import Array
from ._readable_tree import ReadableTree, Split
from ._report import Report


def tree_table(
    model: Any, tree: int = 0, *, max_depth: int | None = None, feature_names: Any = None
) -> Report:
    """A table of one tree's nodes, in your own column names, categories and times.

    Parameters
    ----------
    model : estimator
        A fitted tree, forest, gradient boosting or AdaBoost of this package.
    tree : int, default=0
        Which of its trees. Gradient boosting has ``n_trees_per_iteration_`` for each round in turn.
    max_depth : int, default=None
        Leaves out deeper nodes.
    feature_names : list of str, default=None
        In place of the names from ``fit``, or of x0, x1 and so on.

    Returns
    -------
    Report
        With a line per node, and these columns:

        - ``node``, ``depth``: its number, as from ``apply``, and the splits above it.
        - ``left``, ``right``: its children, or -1 for a leaf.
        - ``feature``: the column that it splits. A pair of categories is ``"(first, second)"``.
        - ``threshold``: the greatest number or time that goes left. Dates with a time zone are
          in UTC.
        - ``categories``: the list of those that go left, among those that can reach the node.
        - ``missing``: ``"left"`` or ``"right"``, for missing values and unknown categories. None
          if a split above has sent them elsewhere.
        - ``gain``: the drop in impurity or loss, summed over its rows.
        - ``rows``: the distinct training rows that reached it.
        - ``value``, or ``value_<label or output>`` for several: the prediction, or each class's
          share. In gradient boosting, what the tree adds to the raw score, shrinkage included.

        What does not apply to a node is None, or NaN for ``gain``.

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> from sklearn_ensembles.inspection import tree_table
    >>> model = DecisionTreeRegressor().fit([["tea"], ["tea"], ["cake"]], [2, 2, 5])
    >>> tree_table(model, feature_names=["item"])
    node  depth  left  right  feature  threshold  categories  missing    gain  rows   value
       0      0     1      2  item     -          ['tea']     left     6.0000     3  3.0000
       1      1    -1     -1  -        -          -           -             -     2  2.0000
       2      1    -1     -1  -        -          -           -             -     1  5.0000
    """
    readable = ReadableTree(model, tree, feature_names)
    nodes = list(readable.walk(max_depth))
    numbers, arrays = np.array([node.number for node in nodes]), readable.arrays
    feature, threshold, categories, missing = map(
        _as_objects, zip(*(_describe(node.split, readable) for node in nodes), strict=True)
    )
    values = {
        "value" if output is None else f"value_{output}": readable.values[numbers, place]
        for place, output in enumerate(readable.outputs)
    }
    return Report(
        node=numbers,
        depth=np.array([node.depth for node in nodes]),
        left=arrays.children_left[numbers],
        right=arrays.children_right[numbers],
        feature=feature,
        threshold=threshold,
        categories=categories,
        missing=missing,
        gain=readable.gain[numbers],
        rows=arrays.n_node_samples[numbers],
        **values,
    )


def _describe(split: Split | None, tree: ReadableTree) -> tuple[Any, ...]:
    if split is None:
        return None, None, None, None
    left, right = split.left, split.right
    categories = None if left.codes is None else tree.levels(split.column, left.codes)
    missing = "left" if left.takes_missing else "right" if right.takes_missing else None
    return tree.names[split.column], split.threshold, categories, missing


def _as_objects(cells: tuple[Any, ...]) -> Array:
    """`np.array` would turn lists of one length into a second axis."""
    return np.fromiter(cells, object, len(cells))
