"""Small members and data for the tests of ensembles of arbitrary estimators."""

from functools import partial
from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import estimator_checks_generator

from sklearn_ensembles import (
    BaggingClassifier,
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)

# Each takes a list of named members, and holds rows out.
CLASSIFIERS = {
    "bagging": partial(BaggingClassifier, n_estimators=3, oob_score=True, random_state=0),
    "voting": partial(VotingClassifier, voting="soft", weights="greedy", cv=2, random_state=0),
    "stacking": partial(StackingClassifier, cv=2, random_state=0),
}
REGRESSORS = {
    "bagging": partial(BaggingRegressor, n_estimators=3, weights="greedy", random_state=0),
    "voting": partial(VotingRegressor, weights="greedy", cv=2, random_state=0),
    "stacking": partial(StackingRegressor, cv=2, random_state=0),
}


def parametrize_with_distinct_checks(estimators, expected_failures=lambda estimator: {}):
    """scikit-learn's checks, with each variant of the slowest ones run once.

    The estimators share the code that reads X, so they take turns at sparse arrays and matrices.
    A check that is repeated on read-only data runs on plain data, and on one read-only dtype.
    """
    cases = {}
    for position, estimator in enumerate(estimators):
        failures = expected_failures(estimator)
        other_turn = f"check_estimator_sparse_{('matrix', 'array')[position % 2]}"
        for instance, check in estimator_checks_generator(estimator):
            name = _name_of(check)
            if name != other_turn:
                marks = [pytest.mark.xfail(reason=failures[name])] if name in failures else []
                options = [f"{k}={v}" for k, v in check.keywords.items() if k != "X_dtype"]
                label = "-".join([f"{type(estimator).__name__}{position}", name, *options])
                cases[label] = pytest.param(instance, check, marks=marks, id=label)
    return pytest.mark.parametrize(("estimator", "check"), cases.values())


def _name_of(check):
    return _name_of(check.func) if isinstance(check, partial) else check.__name__


def blobs(labels=(0, 1, 2), n_rows=60, spread=0.3, seed=0):
    """Two columns, with each class around a point of its own."""
    codes = np.arange(n_rows) % len(labels)
    centres = np.column_stack([3.0 * codes, 3.0 * (codes % 2)])
    noise = np.random.default_rng(seed).normal(0, spread, (n_rows, 2))
    return centres + noise, np.array(labels)[codes]


def line(n_rows=60, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    return X, X @ [1.0, 2.0, -1.0] + random.normal(0, noise, n_rows)


def numbered(n_rows):
    """A table whose one column is the row's number."""
    return np.arange(n_rows, dtype=float)[:, None]


class Recorder(BaseEstimator):
    """Remembers what it was fitted on, and counts the calls on all copies."""

    calls: ClassVar[list[str]] = []

    def __init__(self, value=0, random_state=None):
        self.value = value
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None, extra=None):
        self.calls.append("fit")
        self.X_, self.y_, self.weight_, self.extra_ = X, y, sample_weight, extra
        self.classes_ = np.unique(y)
        return self

    def _count_rows(self, X):
        self.calls.append("predict")
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        assert n_rows > 0
        return n_rows


class RecordingClassifier(ClassifierMixin, Recorder):
    def predict_proba(self, X):
        return np.eye(len(self.classes_))[np.full(self._count_rows(X), self.value)]

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class RecordingRegressor(RegressorMixin, Recorder):
    def predict(self, X, shift=0):
        return np.full(self._count_rows(X), float(self.value + shift))


class LastRowSeen(RegressorMixin, BaseEstimator):
    """Predicts the highest number in the first column of its training rows."""

    def fit(self, X, y):
        self.last_ = X[:, 0].max()
        return self

    def predict(self, X):
        return np.full(len(X), self.last_)


class Broken(ClassifierMixin, BaseEstimator):
    def __init__(self, method="fit"):
        self.method = method

    def fit(self, X, y):
        if self.method == "fit":
            raise ArithmeticError("no luck")
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        raise ArithmeticError("no luck")


class NeuralNetClassifier(ClassifierMixin, BaseEstimator):
    """Acts like skorch's: labels index a fixed output layer, and `classes_` is what y had."""

    __module__ = "skorch.classifier"

    def __init__(self, n_outputs=3):
        self.n_outputs = n_outputs

    def fit(self, X, y):
        assert y.dtype == np.int64
        self.model_, self.classes_ = GaussianNB().fit(X, y), np.unique(y)
        return self

    def predict_proba(self, X):
        outputs = np.zeros((len(X), self.n_outputs), np.float32)
        outputs[:, self.classes_] = self.model_.predict_proba(X)
        return outputs

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


class NeuralNetRegressor(RegressorMixin, BaseEstimator):
    """Acts like skorch's: it needs a column of float32."""

    __module__ = "skorch.regressor"

    def __init__(self, is_flat=False):
        self.is_flat = is_flat

    def fit(self, X, y):
        assert (y.dtype, y.ndim) == (np.float32, 2)
        self.coef_ = np.linalg.lstsq(X, y)[0]
        return self

    def predict(self, X):
        return X @ (self.coef_[:, 0] if self.is_flat else self.coef_)
