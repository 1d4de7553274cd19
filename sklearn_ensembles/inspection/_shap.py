"""Shapley values of the user's columns, by TreeSHAP."""

from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from .._core.prediction.shap import Explainer
from .._core.types import Array, Floats
from .._data.cells import Levels, Numbers, RawColumn
from .._data.reading import RawTable, read_table
from .._data.schema import Schema
from .._members.libraries import unwrap
from .._model.model import Model, read_sum_of_trees
from .._model.sum_of_trees import SumOfTrees, Term
from .._runtime.environment import count_threads
from .._runtime.parameters import is_integer


def shap_values(model: Any, X: Any, *, n_jobs: int | None = None) -> Any:
    """How much each column adds to each row's raw prediction, by exact TreeSHAP.

    The raw prediction is the sum of the trees: ``decision_function`` for boosted classifiers,
    ``predict_proba`` before calibration for other classifiers, and ``predict`` for regressors,
    or its logarithm under a log link, or its log odds for shares. For an isolation forest it is the
    relative path length, ``-log2(-score_samples)``, so negative values make a row odd.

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
    fitted, schema, total = read_sum_of_trees(estimator, "shap_values")
    for _, step in steps:
        X = step.transform(X)
    table = read_table(X)
    schema.check_columns(table.n_columns, table.names, type(estimator).__name__)
    # It is kept with the model, since it costs more than a row does.
    explainer = fitted.derived("explainer", lambda: SumExplainer(fitted, total))
    values = explainer.values(table, count_threads(n_jobs))
    base_values = np.tile(explainer.base_values, (table.n_rows, 1))
    if (order := fitted.link.score_order((base_values + values.sum(axis=1)).T)) is not None:
        values = np.take_along_axis(values, order.T[:, None], axis=2)
        base_values = np.take_along_axis(base_values, order.T, axis=1)
    has_axis = values.shape[2] > 1 or order is not None
    return _explanation(
        values=values if has_axis else values[..., 0],
        base_values=base_values if has_axis else base_values[:, 0],
        data=_cells(table),
        feature_names=_column_names(schema, table, steps),
        output_names=_output_names(fitted, len(total.baseline)) if has_axis else None,
    )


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


def _column_names(schema: Schema, X: RawTable, steps: list[tuple[str, Any]]) -> list[str]:
    names = schema.names or X.names or _transformed_names(steps)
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


def _output_names(model: Model, n_scores: int) -> list[str]:
    if len(classes := model.classes_by_output) == 1:
        return [str(label) for label in classes[0]]
    if not classes or model.is_multilabel(n_scores):
        return model.link.score_names(n_scores)
    return [f"y{i}={label}" for i, labels in enumerate(classes) for label in labels]


class SumExplainer:
    """Of two classes, it explains the second."""

    def __init__(self, model: Model, total: SumOfTrees) -> None:
        scale, offset = model.link.decision_scale(len(total.baseline))
        if len(model.classes_by_output) == 1 and len(total.baseline) == 2:
            total = _of_second_class(total)
        self._terms = [_TermExplainer(term) for term in total.terms]
        expected = total.baseline.copy()
        for term in total.terms:
            np.add.at(expected, term.outputs, _expected_of_term(term))
        self._scale = scale / total.divisor
        self.base_values = expected * self._scale + offset

    def values(self, X: RawTable, n_threads: int) -> Floats:
        """With shape (n_rows, n_columns, n_outputs)."""
        values = np.zeros((X.n_columns, len(self.base_values), X.n_rows))
        for term in self._terms:
            term.add_values(X, values, n_threads)
        values *= self._scale
        return np.ascontiguousarray(values.transpose(2, 0, 1))


class _TermExplainer:
    """All features of a column are one player. A pair is another, halved between its two."""

    def __init__(self, term: Term) -> None:
        self._term = term
        self._columns, player = np.unique_inverse(term.columns)
        of_pairs = len(self._columns) + np.arange(len(term.schema.pairs))
        self._player = np.append(player, of_pairs).astype(np.int32)
        self._kernel = Explainer(term.trees, term.features, self._player[term.features.column])

    def add_values(self, X: RawTable, values: Floats, n_threads: int) -> None:
        """To `values`, of shape (n_columns, n_outputs, n_rows)."""
        term, pairs, n_columns = self._term, self._term.schema.pairs, len(self._columns)
        own = np.zeros((n_columns + len(pairs), len(term.outputs), X.n_rows))
        self._kernel.add_values((table := term.read(X)).view(), own, n_threads)
        if offset := term.offset:
            deviation = offset.read(table, term.schema) - offset.mean
            own[self._player[offset.column]] += term.offset_factor * deviation
        for pair, shared in zip(pairs, own[n_columns:], strict=True):
            own[self._player[pair.first]] += shared / 2
            own[self._player[pair.second]] += shared / 2
        for output, place in enumerate(term.outputs):
            values[self._columns, place] += own[:n_columns, output]


def _of_second_class(total: SumOfTrees) -> SumOfTrees:
    """The first class is its mirror image, so this halves the work."""
    terms = [
        replace(term, outputs=np.zeros(1, np.intp)).with_trees(
            leaf_value=term.trees.leaf_value @ (term.outputs == 1)[:, None]
        )
        for term in total.terms
    ]
    return replace(total, terms=terms, baseline=total.baseline[1:])


def _expected_of_term(term: Term) -> Floats:
    trees, expected = term.trees, np.zeros(len(term.outputs))
    tree = trees.leaf_tree
    chance = trees.leaf_weight / np.bincount(tree, trees.leaf_weight)[tree]
    for i, leaf_value in enumerate(trees.leaf_value.T):
        expected += np.bincount(trees.tree_output[tree] + i, chance * leaf_value, len(expected))
    return expected + (term.offset_factor * term.offset.mean if term.offset else 0)
