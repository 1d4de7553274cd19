"""Shapley values of the user's columns, and their interactions, by TreeSHAP."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._core.types import Floats
from .._data.reading import read_table
from .._data.rows import take_rows
from .._model.model import Model, read_sum_of_trees
from .._runtime.environment import count_threads
from .._runtime.parameters import is_integer
from ..losses._links import LogLink, QuantilesLink
from ._shap_cells import cells_of
from ._sum_explainer import SumExplainer
from ._wrapped import Wrapped, find_wrapped


def shap_values(model: Any, X: Any, *, n_jobs: int | None = None) -> Any:
    """How much each column adds to each row's raw prediction, by exact TreeSHAP.

    The raw prediction is the sum of the trees:

    - Boosted classifiers: ``decision_function``.
    - Other classifiers: ``predict_proba`` before calibration.
    - Regressors: ``predict``. With the Poisson, gamma and Tweedie losses it is the logarithm of
      ``predict``, and with ``loss="log_loss"`` the log odds.
    - Isolation forest: the relative path length, ``-log2(-score_samples)``. A negative SHAP value
      makes the row more of an outlier.

    For a ``CalibratedClassifierCV``, ``TunedThresholdClassifierCV`` or
    ``FixedThresholdClassifier``, the values explain the wrapped model, averaged over the folds of
    a calibration. They do not add up to the calibrated probability, and neither the threshold nor
    ``pos_label`` changes them.

    Parameters
    ----------
    model : fitted estimator
        A tree, a forest, gradient boosting or an AdaBoost classifier of this package, or bagging
        or voting of such models. It may be wrapped in a search, a calibration or a threshold. If
        it is the last step of a pipeline, the transformed columns are explained.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to explain, as ``model.predict`` takes them.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available.

    Returns
    -------
    shap.Explanation, or types.SimpleNamespace if shap is not installed
        Both have the attributes below. There is no ``n_outputs`` axis for a single output or for
        binary classification, where the values explain ``classes_[1]``.

        values : ndarray of shape (n_samples, n_features[, n_outputs])
            The Shapley values.
        base_values : ndarray of shape (n_samples[, n_outputs])
            The expected raw prediction. Adding ``values.sum(axis=1)`` gives a row's raw prediction.
        data : ndarray of shape (n_samples, n_features)
            X as numbers. Text becomes its rank among the column's categories, and dates and
            durations become seconds.
        display_data : ndarray of shape (n_samples, n_features) or None
            X with its text and dates as strings, to label plots. None if X has neither.
        feature_names : list of str
            The names of the columns.
        output_names : list of str or None
            The names along the last axis, if there is one.
        explains : str
            What the values add up to, in words. A slice of a ``shap.Explanation`` lacks it.

    Raises
    ------
    ValueError
        If the model is not a sum of this package's trees. The message names the obstacle.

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
    return _explain(model, X, n_jobs, has_pairs=False)


def shap_interaction_values(model: Any, X: Any, *, n_jobs: int | None = None) -> Any:
    """How much each pair of columns adds to each row's raw prediction, by exact TreeSHAP.

    It divides each of the `shap_values` into the column's main effect and its interactions with
    the other columns, and takes the same models.

    Parameters
    ----------
    model : fitted estimator
        As for `shap_values`.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to explain. The result for each row takes ``8 * n_features**2`` bytes per output.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available.

    Returns
    -------
    shap.Explanation, or types.SimpleNamespace if shap is not installed
        As from `shap_values`, but ``values`` has shape
        (n_samples, n_features, n_features[, n_outputs]). Cells ``[:, i, j]`` and ``[:, j, i]``
        each hold half of an interaction, and the diagonal holds the main effects.
        ``values.sum(axis=2)`` gives the SHAP values.

    Raises
    ------
    ValueError
        If the model is not a sum of this package's trees. The message names the obstacle.

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> from sklearn_ensembles.inspection import shap_interaction_values
    >>> X = [[0, "red"], [0, "blue"], [1, "red"], [1, "blue"]]
    >>> tree = DecisionTreeRegressor().fit(X, [0, 0, 8, 0])
    >>> shap_interaction_values(tree, [[1, "red"]]).values
    array([[[2., 1.],
            [1., 2.]]])
    """
    return _explain(model, X, n_jobs, has_pairs=True)


def _explain(model: Any, X: Any, n_jobs: int | None, has_pairs: bool) -> Any:
    caller = "shap_interaction_values" if has_pairs else "shap_values"
    if n_jobs is not None and (not is_integer(n_jobs) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0. Got {n_jobs!r}.")
    first, *others = folds = [_Fold(wrapped, X, caller) for wrapped in find_wrapped(model)]
    # A calibration by temperature fits its folds on numbers in place of text labels.
    classes = model.classes_ if first.wrapped.wrappers else first.model.classes
    _check_alike(folds, classes, f"{caller} cannot take this {type(model).__name__}.")
    values, base_values = first.explain(has_pairs, count_threads(n_jobs))
    if others:
        for fold in others:
            own_values, own_base_values = fold.explain(has_pairs, count_threads(n_jobs))
            values += own_values
            base_values += own_base_values
        values /= len(folds)
        base_values /= len(folds)

    has_axis = values.shape[-1] > 1 or isinstance(first.model.link, QuantilesLink)
    data, display_data = cells_of(first.table)
    explanation = _explanation(
        values=values if has_axis else values[..., 0],
        base_values=base_values if has_axis else base_values[:, 0],
        data=data,
        display_data=display_data,
        feature_names=first.column_names,
        output_names=_output_names(first.model, classes, values.shape[-1]) if has_axis else None,
    )
    explanation.explains = _describe(first, len(folds), None if has_axis else classes)
    return explanation


class _Fold:
    """A sum of trees, with the rows as they reach it."""

    def __init__(self, wrapped: Wrapped, X: Any, caller: str) -> None:
        estimator, self.wrapped = wrapped.estimator, wrapped
        self.model, schema, self._total = read_sum_of_trees(estimator, caller)
        for _, step in wrapped.steps:
            X = step.transform(X)
        self.table = table = read_table(X)
        schema.check_columns(table.n_columns, table.names, type(estimator).__name__)
        if table.names and not schema.names and any(t.schema.names for t in self._total.terms):
            # Names that are not text are known to the members only, so let those check them.
            estimator.predict(take_rows(X, np.arange(1)))
        names = schema.names or table.names or _transformed_names(wrapped.steps)
        if names is None or len(names) != table.n_columns:
            names = [f"x{j}" for j in range(table.n_columns)]
        self.column_names = [str(name) for name in names]

    def explain(self, has_pairs: bool, n_threads: int) -> tuple[Floats, Floats]:
        """The values and the base values, with the outputs as their last axis."""
        model, table = self.model, self.table
        # Cached on the model, since building it takes longer than explaining a row.
        explainer = model.derived("explainer", lambda: SumExplainer(model, self._total))
        values = (explainer.interactions if has_pairs else explainer.values)(table, n_threads)
        base_values = np.tile(explainer.base_values, (table.n_rows, 1))
        if not isinstance(model.link, QuantilesLink):
            return values, base_values
        # Always from the SHAP values, so that quantiles that tie are in one order for both.
        by_column = explainer.values(table, n_threads) if has_pairs else values
        order = model.link.score_order((base_values + by_column.sum(axis=1)).T).T
        per_cell = order[:, None, None] if has_pairs else order[:, None]
        return np.take_along_axis(values, per_cell, -1), np.take_along_axis(base_values, order, 1)


def _check_alike(folds: list[_Fold], classes: Any, refusal: str) -> None:
    for fold in folds:
        if fold.column_names != folds[0].column_names:
            raise ValueError(
                f"{refusal} Its folds transform X into different columns. Set ensemble=False, or "
                "put the transformers before the calibration."
            )
        if classes is not None and len(fold.model.classes_by_output[0]) != len(classes):
            raise ValueError(
                f"{refusal} One of its folds has not seen every class. Use stratified folds."
            )


def _describe(fold: _Fold, n_folds: int, classes: Any) -> str:
    wrapped, is_log = fold.wrapped, isinstance(fold.model.link, LogLink)
    what = "logarithm of the prediction" if is_log else "raw prediction"
    text = f"The {what} of {type(wrapped.estimator).__name__}"
    if classes is not None:
        text += f" for class {classes.tolist()[-1]!r}"
    if n_folds > 1:
        text += f", averaged over {n_folds} folds"
    if wrapped.wrappers:
        text += f", before the {' and the '.join(dict.fromkeys(wrapped.wrappers))}"
    return text


def _explanation(**fields: Any) -> Any:
    try:
        shap = import_module("shap")
    except ImportError:
        return SimpleNamespace(**fields)
    return shap.Explanation(**fields)  # its plots take no other class


def _transformed_names(steps: list[tuple[str, Any]]) -> Any:
    names = None
    for _, step in steps:
        try:
            names = step.get_feature_names_out(names)
        except AttributeError:  # it, or a transformer inside it, names no columns
            names = None
    return names


def _output_names(model: Model, own_classes: Any, n_scores: int) -> list[str]:
    if len(classes := model.classes_by_output) == 1:
        return [str(label) for label in own_classes]
    if not classes or model.is_multilabel(n_scores):
        return model.link.score_names(n_scores)
    return [f"y{i}={label}" for i, labels in enumerate(classes) for label in labels]
