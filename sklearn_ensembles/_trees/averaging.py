"""Predictions of estimators that take the mean of their trees' leaves: one tree, or a forest."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from .._base.estimator import TreeModelEstimator
from .._base.supervised import rows_first
from .._base.targets import ClassTarget, QuantityTarget
from .._utils.types import Array, Floats

# Class shares are rounded, so that a tie is one with and without calibration.
SHARE_DECIMALS = 13


def mean_of_leaves(estimator: TreeModelEstimator, X: Any) -> Floats:
    """With shape (width, n_rows)."""
    table, n_threads = estimator._read(X)
    return estimator._model.scores(table.view(), n_threads) / len(estimator._model.trees)


class AveragingRegressor(QuantityTarget, TreeModelEstimator):
    def predict(self, X: Any) -> Floats:
        """With shape (n_samples,), or (n_samples, n_outputs) for several outputs."""
        return self._predictions(mean_of_leaves(self, X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.criterion == "poisson"
        return tags

    def _predictions(self, means: Floats) -> Floats:
        return rows_first(means)


class AveragingClassifier(ClassTarget, TreeModelEstimator):
    def predict(self, X: Any) -> Array:
        """The most likely class of each row, in each output."""
        return self._predictions(mean_of_leaves(self, X))

    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """The probability of each class in ``classes_``; a list of arrays for several outputs."""
        by_output = [
            np.ascontiguousarray(p.T) for p in self._probabilities(mean_of_leaves(self, X))
        ]
        return by_output if self.n_outputs_ > 1 else by_output[0]

    def predict_log_proba(self, X: Any) -> Floats | list[Floats]:
        """The logarithm of ``predict_proba``."""
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(p) for p in found] if isinstance(found, list) else np.log(found)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _shares(self, means: Floats) -> list[Floats]:
        """Per output, with shape (n_classes, n_rows)."""
        means = means.round(SHARE_DECIMALS)
        return np.split(means, np.cumsum(self.n_classes_[:-1])) if self.n_outputs_ > 1 else [means]

    def _probabilities(self, means: Floats) -> list[Floats]:
        return self._shares(means)

    def _predictions(self, means: Floats) -> Array:
        outputs = zip(self._classes_by_output, self._probabilities(means), strict=True)
        return rows_first(np.array([classes[p.argmax(axis=0)] for classes, p in outputs]))
