"""Scores an ensemble as it grows, in one pass over its members."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from .._core.types import Floats
from .._model.model import model_of, summable_model_of

METHODS = ("predict", "predict_proba", "decision_function")


def count_stages(estimator: Any) -> int:
    if (model := model_of(estimator)) is None or not hasattr(estimator, "set_callbacks"):
        raise ValueError(
            "estimator must be boosting, a forest, bagging or voting of this package, not "
            f"{type(estimator).__name__}. If it is a pipeline or a search, pass the ensemble "
            "inside it."
        )
    return model.n_stages


def staged_scores(estimator: Any, scorer: Any, X: Any, y: Any, sizes: Iterable[int]) -> Floats:
    """For each of the ascending `sizes`, the score of the model with that many stages."""
    methods = [name for name in METHODS if hasattr(estimator, name)]
    cursors = {name: _Cursor(_outputs(estimator, name, X)) for name in methods}
    return np.array([scorer(_Stage(estimator, cursors, size), X, y) for size in sizes])


def _outputs(estimator: Any, method: str, X: Any) -> Iterator[Callable[[], Any]]:
    """After each stage, a function that gives the method's output so far."""
    model = summable_model_of(estimator)
    model = model.for_decisions() if method == "decision_function" else model

    def output(scores: Callable[[], Floats], n_stages: int) -> Any:
        if method == "decision_function":
            return model.link.decision(scores(), n_stages)
        return (model.predictions if method == "predict" else model.probabilities)(scores())

    stages = model.staged_scores(
        model.read(X, type(estimator).__name__), getattr(estimator, "n_jobs", 1)
    )
    for n_stages, scores in enumerate(stages, 1):
        yield partial(output, scores, n_stages)


class _Cursor:
    """Moves through one method's stages when asked, so an unused method costs nothing."""

    def __init__(self, stages: Iterator[Callable[[], Any]]) -> None:
        self._stages, self._size = stages, 0

    def output_at(self, size: int) -> Any:
        while self._size < size:
            self._output, self._size = next(self._stages), self._size + 1
        return self._output()


class _Stage(BaseEstimator):
    """For a scorer: an estimator that predicts like the model truncated to `size` stages."""

    def __init__(self, model: Any, cursors: dict[str, _Cursor], size: int) -> None:
        self.model, self.cursors, self.size = model, cursors, size
        self._model = model_of(model)
        if hasattr(model, "classes_"):
            self.classes_ = model.classes_
        for name, cursor in cursors.items():
            setattr(self, name, _method(name, cursor, size))

    def score(self, X: Any, y: Any, **metadata: Any) -> float:
        return type(self.model).score(self, X, y, **metadata)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.model)


def _method(name: str, cursor: _Cursor, size: int) -> Any:
    def method(X: Any) -> Any:
        return cursor.output_at(size)

    method.__name__ = name  # scorers tell the methods apart by it
    return method
