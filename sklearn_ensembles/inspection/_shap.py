"""Shapley values of the user's columns."""

from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from .._core.shap import Explainer
from .._input.cells import Levels, Numbers, RawColumn
from .._input.reading import RawTable
from .._sums.estimators import as_sum_of_trees
from .._sums.sum_of_trees import SumOfTrees, Term
from .._sums.wrappers import unwrap
from .._utils.parameters import is_integer
from .._utils.threads import count_threads
from .._utils.types import Array, Floats


def shap_values(model: Any, X: Any, *, n_jobs: int | None = None) -> Any:
    """How much each column adds to each row's raw prediction, by exact TreeSHAP.

    The raw prediction is the sum of the trees: ``decision_function`` for boosted classifiers,
    ``predict_proba`` before calibration for other classifiers, and ``predict`` for regressors,
    or its logarithm under a log link.

    Parameters
    ----------
    model : fitted estimator
        A sum of our trees: a tree, a forest, gradient boosting, an AdaBoost classifier, or
        bagging or voting of those. It may be inside a search or at the end of a pipeline, whose
        transformed columns are then the ones explained.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to explain, as ``model.predict`` takes them.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available.

    Returns
    -------
    shap.Explanation, or types.SimpleNamespace if shap is not installed
        Either has these attributes. The last axis is absent for one output and for two classes,
        of which the second is explained.

        values : ndarray of shape (n_samples, n_features[, n_outputs])
            The Shapley values.
        base_values : ndarray of shape (n_samples[, n_outputs])
            The expected raw prediction. Adding ``values.sum(axis=1)`` gives each row's.
        data : ndarray of shape (n_samples, n_features)
            The cells that were explained, for plots: dates as text, and durations in seconds.
        feature_names : list of str
            The names of the columns.
        output_names : list of str or None
            The names along the last axis, if there is one.

    Raises
    ------
    ValueError
        If the model is not a sum of our trees. The message says which part is not.

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> from sklearn_ensembles.inspection import shap_values
    >>> X = [[0, "red"], [0, "blue"], [1, "red"], [1, "blue"]]
    >>> tree = DecisionTreeRegressor().fit(X, [0, 2, 10, 12])
    >>> explanation = shap_values(tree, [[1, "red"]])
    >>> explanation.base_values, explanation.values
    (array([6.]), array([[ 5., -1.]]))
    """
    if n_jobs is not None and (not is_integer(n_jobs) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0. Got {n_jobs!r}.")
    steps, estimator = unwrap(model)
    total = as_sum_of_trees(estimator, "shap_values")
    for _, step in steps:
        X = step.transform(X)
    table = total.read(X)
    values, base_values = _explain(total, table, count_threads(n_jobs))

    values = np.ascontiguousarray(values.transpose(2, 0, 1))
    base_values = np.tile(base_values, (table.n_rows, 1))
    has_axis = values.shape[2] > 1
    return _explanation(
        values=values if has_axis else values[..., 0],
        base_values=base_values if has_axis else base_values[:, 0],
        data=_cells(table),
        feature_names=_column_names(total, table, steps),
        output_names=_output_names(total) if has_axis else None,
    )


def _explain(total: SumOfTrees, X: RawTable, n_threads: int) -> tuple[Floats, Floats]:
    """With shapes (n_columns, n_outputs, n_rows) and (n_outputs,)."""
    is_binary = len(total.classes) == 1 and len(total.baseline) == 2
    if is_binary:
        total = _of_second_class(total)
    values = np.zeros((total.n_columns, len(total.baseline), X.n_rows))
    expected = total.baseline.copy()
    for term in total.terms:
        columns, own = _values_of_term(term, X, n_threads)
        for output, place in enumerate(term.outputs):
            values[columns, place] += own[:, output]
        np.add.at(expected, term.outputs, _expected_of_term(term))

    scale, offset = 1 / total.divisor, 0.0
    if (weights := total.vote_weights) is not None:  # from votes to AdaBoost's decision_function
        n_classes = len(total.classes[0])
        unit = (1 + is_binary) / ((n_classes - 1) * abs(weights).sum())
        scale, offset = n_classes * unit, -weights.sum() * unit
    values *= scale
    return values, expected * scale + offset


def _of_second_class(total: SumOfTrees) -> SumOfTrees:
    """The first class is its mirror image, so this halves the work."""
    terms = [
        replace(term, outputs=np.zeros(1, np.intp)).with_trees(
            leaf_value=term.trees.leaf_value @ (term.outputs == 1)[:, None]
        )
        for term in total.terms
    ]
    return replace(total, terms=terms, baseline=total.baseline[1:])


def _values_of_term(term: Term, X: RawTable, n_threads: int) -> tuple[Array, Floats]:
    """The columns of X that it reads, and their values.

    All features of a column are one player. A pair is one more, whose two columns split its value.
    """
    columns, player = np.unique_inverse(term.columns)
    pairs = term.schema.pairs
    player = np.append(player, len(columns) + np.arange(len(pairs))).astype(np.int32)
    values = np.zeros((len(columns) + len(pairs), len(term.outputs), X.n_rows))
    explainer = Explainer(term.trees, term.features, player[term.features.column])
    explainer.add_values(term.read(X).view(), values, n_threads)
    for pair, shared in zip(pairs, values[len(columns) :], strict=True):
        values[player[pair.first]] += shared / 2
        values[player[pair.second]] += shared / 2
    return columns, values[: len(columns)]


def _expected_of_term(term: Term) -> Floats:
    trees, expected = term.trees, np.zeros(len(term.outputs))
    tree = trees.leaf_tree
    chance = trees.leaf_weight / np.bincount(tree, trees.leaf_weight)[tree]
    for i, leaf_value in enumerate(trees.leaf_value.T):
        expected += np.bincount(trees.tree_output[tree] + i, chance * leaf_value, len(expected))
    return expected


def _explanation(**fields: Any) -> Any:
    try:
        shap = import_module("shap")
    except ImportError:
        return SimpleNamespace(**fields)
    return shap.Explanation(**fields)  # its plots take no other class


def _cells(X: RawTable) -> Array:
    if X.matrix is not None:
        return X.matrix.toarray() if sparse.issparse(X.matrix) else np.array(X.matrix)
    columns = [_cells_of_column(column) for column in X.columns]
    are_numbers = all(column.dtype.kind == "f" for column in columns)
    return np.stack(columns, axis=1, dtype=float if are_numbers else object)


def _cells_of_column(column: RawColumn) -> Array:
    if isinstance(column, Numbers):
        return column.values.astype(float)
    if isinstance(column, Levels):
        if not column.has_text():
            return column.as_numbers().values
        # All as text, since shap's scatter plot sorts them.
        texts = ["(missing)" if level is None else str(level) for level in column.levels]
        return np.array(texts, object)[column.index]
    if column.kind == "durations":
        return column.seconds + column.fraction
    return np.datetime_as_string(column.seconds.astype("M8[s]")).astype(object)


def _column_names(total: SumOfTrees, X: RawTable, steps: list[tuple[str, Any]]) -> list[str]:
    names = total.column_names or X.names or _transformed_names(steps)
    if names is None or len(names) != X.n_columns:
        return [f"x{j}" for j in range(X.n_columns)]
    return [str(name) for name in names]


def _transformed_names(steps: list[tuple[str, Any]]) -> Any:
    names = None
    for _, step in steps:
        try:
            names = step.get_feature_names_out(names)
        except AttributeError:  # it, or a transformer inside it, names no columns
            names = None
    return names


def _output_names(total: SumOfTrees) -> list[str]:
    if len(total.classes) == 1:
        return [str(label) for label in total.classes[0]]
    by_target = [f"y{i}={label}" for i, labels in enumerate(total.classes) for label in labels]
    return by_target or [f"y{i}" for i in range(len(total.baseline))]
