"""Shapley values of the user's columns."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from .._base.estimator import TreeModelEstimator
from .._input.cells import Levels, Numbers, RawColumn
from .._input.reading import RawTable
from .._sums.estimators import as_sum_of_trees
from .._sums.sum_of_trees import SumOfTrees
from .._sums.wrappers import unwrap
from .._utils.parameters import is_integer
from .._utils.threads import count_threads
from .._utils.types import Array
from ._tree_shap import SumExplainer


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
    explainer = _explainer(estimator, total)
    values = explainer.values(table, count_threads(n_jobs))
    base_values = np.tile(explainer.base_values, (table.n_rows, 1))
    has_axis = values.shape[2] > 1
    return _explanation(
        values=values if has_axis else values[..., 0],
        base_values=base_values if has_axis else base_values[:, 0],
        data=_cells(table),
        feature_names=_column_names(total, table, steps),
        output_names=_output_names(total) if has_axis else None,
    )


def _explainer(estimator: Any, total: SumOfTrees) -> SumExplainer:
    """It is kept with a model of the estimator's own, since it costs more than a row does."""
    if isinstance(estimator, TreeModelEstimator) and "_model" in vars(estimator):
        return estimator._derived("explainer", lambda: SumExplainer(total))
    return SumExplainer(total)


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
