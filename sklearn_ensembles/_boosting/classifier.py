"""What gradient boosting does for classes, whatever its members are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._base.supervised import rows_first
from .._base.targets import ClassTarget
from .._input.targets import one_class_error
from .._utils.types import Array, Floats
from ..losses._classification import classification_objective
from ..losses._custom import CustomObjective
from ..losses._objective import Objective
from .base import BaseBoosting


def _has_probabilities(estimator: "BoostedClassifier") -> bool:
    if vars(estimator).get("_fitted_loss", [estimator.loss])[0] == "hinge":
        raise AttributeError("loss='hinge' gives no probabilities; use decision_function.")
    return True


class BoostedClassifier(ClassTarget, BaseBoosting):
    def decision_function(self, X: Any) -> Floats:
        """The raw scores: one per row for two classes, otherwise one per row and class."""
        return rows_first(self._raw_predict(X))

    def predict(self, X: Any) -> Array:
        """The most likely class of each row."""
        return self._labels(self._raw_predict(X))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of ``classes_``."""
        return self._probabilities(self._raw_predict(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """``decision_function`` after each round."""
        yield from map(rows_first, self._staged_raw_predict(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """``predict`` after each round."""
        yield from map(self._labels, self._staged_raw_predict(X))

    @available_if(_has_probabilities)
    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """``predict_proba`` after each round."""
        yield from map(self._probabilities, self._staged_raw_predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "exponential"
        return tags

    def _probabilities(self, raw: Floats) -> Floats:
        probabilities = self._objective().link.to_prediction(raw)
        if len(raw) == 1:
            return np.column_stack([1 - probabilities[0], probabilities[0]])
        return np.ascontiguousarray((probabilities / probabilities.sum(axis=0)).T)

    def _labels(self, raw: Floats) -> Array:
        if self._fitted_loss[0] != "hinge":
            return self.classes_[self._probabilities(raw).argmax(axis=1)]
        return self.classes_[(raw[0] > 0).astype(np.intp) if len(raw) == 1 else raw.argmax(axis=0)]

    def _loss_settings(self) -> tuple[Any, ...]:
        return (self.loss,)

    def _objective(self) -> Objective:
        (loss,) = self._fitted_loss
        if self.n_classes_ < 2:
            raise one_class_error(self.classes_)
        if isinstance(loss, str):
            return classification_objective(loss, self.n_classes_)
        return CustomObjective(loss, default=classification_objective("log_loss", self.n_classes_))

    def _constant_estimator(self, raw: Floats) -> DummyClassifier:
        prior = np.nan_to_num(self._probabilities(raw)[0]) + np.finfo(float).tiny
        return DummyClassifier().fit(np.zeros((len(prior), 1)), self.classes_, sample_weight=prior)
