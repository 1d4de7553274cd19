"""Scores a boosted model after each of its rounds."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from .._utils.types import Floats

METHODS = ("predict", "predict_proba", "decision_function")


def scores_by_round(model: Any, scorer: Any, X: Any, y: Any) -> Floats:
    methods = [method for method in METHODS if hasattr(model, f"staged_{method}")]
    stages = zip(*(getattr(model, f"staged_{method}")(X) for method in methods), strict=True)
    return np.array(
        [scorer(_Stage(model, dict(zip(methods, one, strict=True))), X, y) for one in stages]
    )


class _Stage(BaseEstimator):
    """Answers a scorer with outputs that are already known."""

    def __init__(self, model: Any, outputs: dict[str, Any]) -> None:
        self.model, self.outputs = model, outputs
        if hasattr(model, "classes_"):
            self.classes_ = model.classes_
        for method, output in outputs.items():
            setattr(self, method, _constant(method, output))

    def score(self, X: Any, y: Any) -> float:
        return type(self.model).score(self, X, y)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.model)


def _constant(name: str, output: Any) -> Any:
    def method(X: Any) -> Any:
        return output

    method.__name__ = name  # scorers tell the methods apart by it
    return method
