"""The `init` estimator, whose predictions the trees go on to correct."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._input.dataset import Dataset
from .._input.targets import match_classes
from .._utils.types import Array, Floats
from ..losses._links import MARGIN, Link


def fit_initial(init: Any, data: Dataset, key: int) -> Any:
    """A fitted copy. Seeds that were left open follow from ours."""
    if isinstance(init, FrozenEstimator):
        return init
    estimator = clone(init, safe=False)
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    for name, value in parameters.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: key % 2**31})
    weights = {} if data.weight is None else {_weight_parameter(estimator): data.weight}
    estimator.fit(data.users_X(), data.y, **weights)
    return estimator


def initial_scores(estimator: Any, X: Any, link: Link, classes: Array | None) -> Floats:
    """The estimator's predictions as raw scores, with shape (n_outputs, n_rows)."""
    if classes is None:
        scores = link.to_raw(_by_output(estimator.predict(X)))
    else:
        scores = _class_scores(estimator, X, link, classes)
    if not np.isfinite(scores).all():
        raise ValueError("The init estimator predicts values that are not finite. Choose another.")
    return np.array(scores, order="C")


def _class_scores(estimator: Any, X: Any, link: Link, classes: Array) -> Floats:
    known = np.asarray(getattr(estimator, "classes_", classes))
    position = match_classes(known, classes, "The init estimator")
    has_probabilities = hasattr(estimator, "predict_proba")
    if hasattr(estimator, "decision_function") and (link is MARGIN or not has_probabilities):
        margins = _by_output(estimator.decision_function(X))
        scores = np.tile(margins.min(axis=0), (len(classes), 1))
        scores[position] = np.vstack([-margins, margins]) if len(margins) == 1 else margins
        return scores[1:] if len(classes) == 2 else scores
    if not has_probabilities:
        raise ValueError("A classifier's init needs predict_proba or decision_function.")
    given = _by_output(estimator.predict_proba(X))
    probabilities = np.zeros((len(classes), given.shape[1]))
    probabilities[position] = given
    return link.to_raw(probabilities[1:] if len(classes) == 2 else probabilities)


def _by_output(predictions: Any) -> Floats:
    return np.atleast_2d(np.asarray(predictions, np.float64).T)


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(
            f"The init estimator {type(estimator).__name__} does not support sample weights. "
            "Choose one that does, or fit it first and wrap it in FrozenEstimator."
        )
    return "sample_weight"
