"""The part of the graph that does what scikit-learn's calibration and thresholds do."""

import copy
from functools import partial, reduce
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import TunedThresholdClassifierCV

from .._members.libraries import unwrap, wrapped_by
from .._model.model import Model
from ._calibration import calibrated
from ._classifiers import class_scores, decision
from ._graph import Graph, Tensor


class Responses:
    """What the methods of a wrapper, and of the classifiers in it, return. Each is made once."""

    def __init__(self, graph: Graph, raw: dict[int, tuple[Model, Tensor]]) -> None:
        """`raw` has the model and the raw scores of each of our classifiers, by its `id`."""
        self._graph, self._raw = graph, raw
        self._made: dict[tuple[int, str], Tensor] = {}
        if any(len(model.classes_by_output) != 1 for model, _ in raw.values()):
            raise graph.refusal("The wrapped model must be a classifier of one target.")

    def of(self, classifier: Any, method: str) -> Tensor:
        """`predict_proba`, or `decision_function` with one column for two classes."""
        _, classifier = unwrap(classifier)
        if (key := (id(classifier), method)) not in self._made:
            self._made[key] = self._make(classifier, method)
        return self._made[key]

    def class_positions(self, wrapper: Any) -> Tensor:
        """The position of each predicted label in `classes_`, with shape (n_rows, 1)."""
        graph = self._graph
        if isinstance(wrapper, CalibratedClassifierCV):
            return graph.op("ArgMax", self.of(wrapper, "predict_proba"), axis=1)
        if (n_classes := len(wrapper.classes_)) != 2:
            raise graph.refusal(f"A threshold needs two classes, but the model has {n_classes}.")
        method, threshold = _rule_of(wrapper)
        if not hasattr(wrapper, method):
            raise graph.refusal(f"Its estimator has no {method}. Set response_method='auto'.")
        positive, scores = _positive_class(wrapper), self.of(wrapper, method)
        if method == "predict_proba":
            scores = graph.columns(scores, [positive])
        elif positive == 0:
            scores = graph.op("Neg", scores)
        is_positive = graph.op("GreaterOrEqual", scores, threshold)
        return graph.op("Where", is_positive, np.array(positive), np.array(1 - positive))

    def _make(self, classifier: Any, method: str) -> Tensor:
        graph = self._graph
        if isinstance(classifier, CalibratedClassifierCV):
            folds = [self._of_fold(fold) for fold in classifier.calibrated_classifiers_]
            return graph.op("Div", reduce(partial(graph.op, "Add"), folds), float(len(folds)))
        if inner := wrapped_by(classifier):  # a threshold changes `predict` only
            return self.of(inner[0], method)
        model, raw = self._raw[id(classifier)]
        if method == "decision_function":
            return decision(graph, model, raw)
        return class_scores(graph, model, raw, len(model.classes_by_output[0]))[0]

    def _of_fold(self, fold: Any) -> Tensor:
        has_margins = hasattr(fold.estimator, "decision_function")
        scores = self.of(fold.estimator, "decision_function" if has_margins else "predict_proba")
        return calibrated(self._graph, fold, scores, has_margins)


def _rule_of(wrapper: Any) -> tuple[str, float]:
    """The method whose result is compared, and the threshold."""
    if (method := wrapper.response_method) == "auto":
        method = "predict_proba" if hasattr(wrapper, "predict_proba") else "decision_function"
    if isinstance(wrapper, TunedThresholdClassifierCV):
        return method, float(wrapper.best_threshold_)
    if wrapper.threshold == "auto":
        return method, 0.5 if method == "predict_proba" else 0.0
    return method, float(wrapper.threshold)


def _positive_class(wrapper: Any) -> int:
    """A tuned threshold does not expose `pos_label`, so predict with a copy of threshold 0."""
    probe, classes = copy.copy(wrapper), wrapper.classes_
    probe.estimator_ = DummyClassifier().fit(np.zeros((2, 1)), classes)
    probe.response_method = "predict_proba"
    probe.threshold = probe.best_threshold_ = 0.0
    return int(probe.predict(np.zeros((1, 1)))[0] == classes[1])
