"""The distributed gradient boosting estimators."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.supervised import rows_first
from .._boosting.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from .._utils.docs import filling
from . import _predicting, _reading
from ._base import BaseDaskBoosting
from ._partitions import COLLECTIONS
from ._spread import Spread
from ._weights import with_class_weight

NOTES = """- ``n_estimators="auto"`` fits one model, and stops it early on held-out rows.
    - ``n_jobs`` counts the threads of each worker. ``None`` means those that the worker was given.
    - These raise an error: losses that need a line search (``"absolute_error"``, ``"huber"``,
      ``"quantile"``, ``"hinge"`` and your own), an estimator as ``init``, ``cv``, ``groups``,
      ``category_pairs=True``, ``ccp_alpha``, ``min_weight_fraction_leaf`` and sparse chunks.
    - For a Dask collection, predictions are a lazy collection of the same kind."""


@filling({}, {"notes": NOTES})
class DaskGradientBoostingClassifier(BaseDaskBoosting, GradientBoostingClassifier):
    """Gradient-boosted trees for classification, on a Dask DataFrame or Array.

    The rows stay on their workers. Parameters and attributes are those of
    :class:`~sklearn_ensembles.GradientBoostingClassifier`, with these differences:

    {notes}
    """

    _local_class = GradientBoostingClassifier

    def predict(self, X: Any) -> Any:
        """The most likely class of each row."""
        if not isinstance(X, COLLECTIONS):
            return super().predict(X)
        check_is_fitted(self)
        return self._predict_lazily("predict", X, self.classes_[:1])

    def decision_function(self, X: Any) -> Any:
        """The raw scores: one per row for two classes, otherwise one per row and class."""
        if not isinstance(X, COLLECTIONS):
            return super().decision_function(X)
        check_is_fitted(self)
        like = rows_first(self._model.baseline_scores(1))
        return self._predict_lazily("decision_function", X, like, self.classes_)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class, in the order of ``classes_``."""
        if not isinstance(X, COLLECTIONS):
            return super().predict_proba(X)
        return self._predict_by_class("predict_proba", X)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of ``predict_proba``."""
        if not isinstance(X, COLLECTIONS):
            return super().predict_log_proba(X)
        return self._predict_by_class("predict_log_proba", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of right predictions. Dask collections are scored on their workers."""
        if not isinstance(X, COLLECTIONS):
            return super().score(X, y, sample_weight)
        return _predicting.accuracy(self._for_tasks(), X, y, sample_weight)

    def _predict_by_class(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        return self._predict_lazily(method, X, np.zeros((1, self.n_classes_)), self.classes_)

    def _learn_targets(self, given: Spread, is_new: bool) -> Spread:
        if is_new:
            self.classes_ = _reading.classes_of(given)
            self.n_classes_ = len(self.classes_)
        class_weight = self.get_params(deep=False)["class_weight"]
        if class_weight is None:
            return given
        return with_class_weight(given, class_weight, self.classes_)


@filling({}, {"notes": NOTES})
class DaskGradientBoostingRegressor(BaseDaskBoosting, GradientBoostingRegressor):
    """Gradient-boosted trees for regression, on a Dask DataFrame or Array.

    The rows stay on their workers. Parameters and attributes are those of
    :class:`~sklearn_ensembles.GradientBoostingRegressor`, with these differences:

    {notes}
    """

    _local_class = GradientBoostingRegressor

    def predict(self, X: Any) -> Any:
        """With shape (n_samples,), or (n_samples, n_outputs) for several outputs."""
        if not isinstance(X, COLLECTIONS):
            return super().predict(X)
        check_is_fitted(self)
        return self._predict_lazily("predict", X, rows_first(self._model.baseline_scores(1)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the outputs. Dask collections are scored on their workers."""
        if not isinstance(X, COLLECTIONS):
            return super().score(X, y, sample_weight)
        return _predicting.r2(self._for_tasks(), X, y, sample_weight)
