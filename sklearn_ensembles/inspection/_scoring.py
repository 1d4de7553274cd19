"""The scorer of the reports and displays, and its default."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import check_scoring

from .._core.types import Array, Floats
from .._data.rows import count_rows
from .._data.targets import read_y


def named_scorer(estimator: Any, scoring: Any) -> tuple[Any, str]:
    """The scorer and its name. The default is not accuracy, which hides a rare class."""
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one scorer or its name. Got {scoring!r}.")
    if scoring is None and is_classifier(estimator):
        if hasattr(estimator, "predict_proba"):
            return _neg_brier_score, "neg_brier_score"
        # scikit-learn has no multi-output balanced accuracy.
        is_multi_output = np.ndim(getattr(estimator, "classes_", [0])[0]) > 0
        scoring = "accuracy" if is_multi_output else "balanced_accuracy"
    scorer = check_scoring(estimator, scoring)
    if isinstance(scoring, str):
        return scorer, scoring
    return scorer, "r2" if scoring is None and is_regressor(estimator) else "score"


def _neg_brier_score(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Preferred to log loss, which one confident mistake of a tree or a voter would dominate.

    Unlike scikit-learn's scorer, it takes any labels, a multi-output y, and a y that lacks a class.
    """
    y, found = read_y(y, count_rows(X), "y", True), estimator.predict_proba(X)
    if y.ndim == 1:
        losses = _squared_errors(y, estimator.classes_, np.asarray(found))
    else:
        if not isinstance(found, list):  # a column per label
            found = [np.column_stack([1 - own, own]) for own in found.T]
        classes = estimator.classes_ if np.ndim(estimator.classes_[0]) else [[0, 1]] * len(found)
        outputs = zip(y.T, classes, found, strict=True)
        losses = np.mean([_squared_errors(*output) for output in outputs], axis=0)
    return -float(np.average(losses, weights=sample_weight))


def _squared_errors(y: Array, classes: Any, probabilities: Floats) -> Floats:
    """The squared error of each row. As in scikit-learn, it is halved for two classes."""
    is_true = y[:, None] == np.asarray(classes)
    if not is_true.any():
        raise ValueError(
            f"y has none of the model's classes, such as {np.asarray(classes).tolist()[0]!r}. Pass "
            "the same kind of labels as in fit."
        )
    # A class that fit has not seen had a probability of 0.
    errors = ((probabilities - is_true) ** 2).sum(axis=1) + ~is_true.any(axis=1)
    return errors / 2 if len(classes) == 2 else errors
