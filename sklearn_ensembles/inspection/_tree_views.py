"""A tree as a table, and as indented text."""

import datetime as dt
import math
from typing import Any

import numpy as np

from .._core.types import Array, Ints
from .._model.trees import top_class
from ._arguments import check_count
from ._readable_tree import Node, NodeSplit, ReadableTree, Side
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
        The index of the tree. Gradient boosting has ``n_trees_per_iteration_`` consecutive trees
        per round.
    max_depth : int, default=None
        Leave out the nodes below this depth.
    feature_names : list of str, default=None
        The column names to show. By default, the names seen in ``fit``, or x0, x1 and so on.

    Returns
    -------
    Report
        One row per node. The columns are:

        - ``node``, ``depth``: the node's number, as ``apply`` returns it, and its depth.
        - ``left``, ``right``: the numbers of its children, or -1 for a leaf.
        - ``feature``: the column that it splits. A category pair is ``"(first, second)"``.
        - ``threshold``: the greatest number, time or ordered category that goes left. Dates with
          a time zone are in UTC.
        - ``categories``: the categories that can reach the node and go left.
        - ``missing``: where missing values go, ``"left"`` or ``"right"``. None if they cannot
          reach the node.
        - ``unknown``: likewise for categories that ``fit`` has not seen, in an unordered column.
        - ``gain``: the decrease in impurity or loss, summed over the node's rows.
        - ``rows``: the number of distinct training rows that reached the node.
        - ``value``, or one ``value_<label>`` per class or output: the prediction, or the class's
          probability. In gradient boosting, the amount that the tree adds to the raw score,
          after the learning rate.

        An entry that does not apply to a node is None, or NaN for ``gain``.

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> from sklearn_ensembles.inspection import tree_table
    >>> model = DecisionTreeRegressor().fit([["tea"], ["tea"], ["cake"]], [2, 2, 5])
    >>> tree_table(model, feature_names=["item"])
    node  depth  left  right  feature  threshold  categories  missing  unknown    gain  rows   value
       0      0     1      2  item     -          ['tea']     left     left     6.0000     3  3.0000
       1      1    -1     -1  -        -          -           -        -             -     2  2.0000
       2      1    -1     -1  -        -          -           -        -             -     1  5.0000
    """
    readable = ReadableTree(model, tree, feature_names)
    nodes = list(readable.walk(max_depth))
    numbers, arrays = np.array([node.number for node in nodes]), readable.arrays
    feature, threshold, categories, missing, unknown = map(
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
        unknown=unknown,
        gain=readable.gain[numbers],
        rows=arrays.n_node_samples[numbers],
        **values,
    )


def _describe(split: NodeSplit | None, tree: ReadableTree) -> tuple[Any, ...]:
    if split is None:
        return (None,) * 5
    left, right = split.left, split.right
    categories = None if left.codes is None else tree.levels(split.column, left.codes)
    missing = "left" if left.takes_missing else "right" if right.takes_missing else None
    unknown = "left" if left.takes_unknown else "right" if right.takes_unknown else None
    return tree.names[split.column], split.threshold, categories, missing, unknown


def _as_objects(cells: tuple[Any, ...]) -> Array:
    """`np.array` would turn lists of one length into a second axis."""
    return np.fromiter(cells, object, len(cells))


def tree_text(
    model: Any,
    tree: int = 0,
    *,
    max_depth: int | None = 10,
    max_categories: int | None = 6,
    digits: int | None = 6,
    feature_names: Any = None,
) -> str:
    """One tree as indented rules, in your own column names, categories and times.

    Missing values follow the branches that say ``or missing`` or ``is missing``. A category that
    ``fit`` has not seen follows the missing values, unless the other branch says ``or unknown``
    or ``is not missing``. In an ordered column, it is treated as the middle category.

    A leaf shows its prediction, or its most likely class and that class's probability. In gradient
    boosting, a leaf shows the amount that it adds to the raw score, after the learning rate.

    Parameters
    ----------
    model : estimator
        A fitted tree, forest, gradient boosting or AdaBoost of this package.
    tree : int, default=0
        The index of the tree. Gradient boosting has ``n_trees_per_iteration_`` consecutive trees
        per round.
    max_depth : int or None, default=10
        Deeper branches are left out, and marked with ``...``.
    max_categories : int or None, default=6
        The maximum number of categories to list in a rule. It also limits the classes listed in a
        leaf of a shared boosted tree, to the classes with the largest absolute leaf values.
    digits : int or None, default=6
        The number of significant digits. A number is never rounded beyond its first decimal.
        ``None`` prints numbers exactly.
    feature_names : list of str, default=None
        The column names to show. By default, the names seen in ``fit``, or x0, x1 and so on.

    Returns
    -------
    str

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> from sklearn_ensembles.inspection import tree_text
    >>> X = [["tea", 1], ["tea", 1], ["tea", 2], ["cake", 1]]
    >>> model = DecisionTreeRegressor().fit(X, [2, 2, 3, 9])
    >>> print(tree_text(model, feature_names=["item", "size"]))
    all (4 rows)
    |-- item in {'tea'} or missing (3 rows)
    |   |-- size <= 1.5 or missing (2 rows): 2
    |   `-- size > 1.5 (1 row): 3
    `-- item in {'cake'} (1 row): 9
    """
    check_count("max_categories", max_categories, 1)
    check_count("digits", digits, 1)
    writer = _Writer(ReadableTree(model, tree, feature_names), max_categories, digits)
    lines, rails = [], list[str]()
    for node in writer.tree.walk(max_depth):
        line = writer.line(node, is_truncated=node.depth == max_depth and node.split is not None)
        if node.depth:
            del rails[node.depth - 1 :]
            line = "".join(rails) + ("|-- " if node.is_left else "`-- ") + line
            rails.append("|   " if node.is_left else "    ")
        lines.append(line)
    return "\n".join(lines)


class _Writer:
    def __init__(self, tree: ReadableTree, max_categories: int | None, digits: int | None) -> None:
        self.tree, self.max_categories, self.digits = tree, max_categories, digits

    def line(self, node: Node, is_truncated: bool) -> str:
        n_rows = self.tree.arrays.n_node_samples[node.number]
        rule = "all" if node.above is None else self._rule(node.above, node.is_left)
        line = f"{rule} ({n_rows:,} {'row' if n_rows == 1 else 'rows'})"
        if node.split is None or is_truncated:
            line += f": {self._prediction(node.number)}"
        return f"{line} ..." if is_truncated else line

    def _rule(self, split: NodeSplit, is_left: bool) -> str:
        name = self.tree.names[split.column]
        own, other = (split.left, split.right) if is_left else (split.right, split.left)
        if _takes_no_value(split, own):
            return f"{name} is missing{' or unknown' * own.takes_unknown}"
        if _takes_no_value(split, other):
            return f"{name} is {'known' if other.takes_unknown else 'not missing'}"
        if own.codes is None or other.codes is None:
            test = f"{'<=' if is_left else '>'} {self._threshold(split)}"
        elif len(own.codes) > max(len(other.codes), self.max_categories or math.inf):
            test = f"not in {self._set(split.column, other.codes)}"
        else:
            test = f"in {self._set(split.column, own.codes)}"
        also = " or missing" if own.takes_missing else " or unknown" * own.takes_unknown
        return f"{name} {test}{also}"

    def _set(self, column: int, codes: Ints) -> str:
        named = list(map(repr, self.tree.levels(column, codes[: self.max_categories])))
        return f"{{{_listed(named, len(codes))}}}"

    def _threshold(self, split: NodeSplit) -> str:
        threshold = split.threshold
        if isinstance(threshold, str):
            return repr(threshold)
        if isinstance(threshold, np.datetime64):
            is_zoned = self.tree.schema.encodings[split.column].kind != "dates"
            return (
                str(np.datetime_as_string(threshold, "auto")).replace("T", " ") + " UTC" * is_zoned
            )
        if isinstance(threshold, np.timedelta64):
            span = dt.timedelta(seconds=abs(threshold) / np.timedelta64(1, "s"))
            is_negative = threshold < np.timedelta64(0, "s")
            return f"{'-' if is_negative else ''}{span}" if span else str(threshold)
        return self._number(threshold)

    def _prediction(self, node: int) -> str:
        tree, values = self.tree, self.tree.values[node]
        if tree.classes is not None:
            by_output = np.split(
                values, np.cumsum([len(own) for own in tree.classes[:-1]], dtype=int)
            )
            return ", ".join(map(_top_class, tree.classes, by_output))
        most = self.max_categories if tree.is_boosted else None
        places = np.sort(np.argsort(-abs(values), kind="stable")[:most])
        named = [self._amount(float(values[place]) + 0.0, tree.outputs[place]) for place in places]
        return _listed(named, len(values))

    def _amount(self, value: float, output: Any) -> str:
        sign = "+" if self.tree.is_boosted and value >= 0 else ""
        return sign + self._number(value) + ("" if output is None else f" for {output!r}")

    def _number(self, value: float) -> str:
        if self.digits is None:
            return repr(value)
        # 20240103.5 must not be rounded past the days on either side of it.
        whole_digits = len(str(int(abs(value)))) if 1 <= abs(value) < 1e16 else 0
        return f"{value:.{max(self.digits, whole_digits + 1)}g}"


def _listed(named: list[str], n_in_all: int) -> str:
    more = f" and {n_in_all - len(named):,} more" if n_in_all > len(named) else ""
    return ", ".join(named) + more


def _takes_no_value(split: NodeSplit, side: Side) -> bool:
    """Whether only missing values go to this side."""
    if side.codes is None:
        is_above_all = isinstance(split.threshold, float) and split.threshold == math.inf
        return side.takes_missing and side is split.right and is_above_all
    return side.takes_missing and len(side.codes) == 0


def _top_class(classes: Any, probabilities: Any) -> str:
    top = top_class(probabilities[None])[0]
    return f"{classes.tolist()[top]!r} {probabilities[top]:.0%}"
