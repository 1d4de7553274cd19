"""scikit-learn's own checks, on every ensemble of arbitrary members."""

import inspect

import numpy as np
import pytest
import sklearn.ensemble
from member_stubs import parametrize_with_distinct_checks
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import estimator_checks

from sklearn_ensembles import (
    BaggingClassifier,
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)

CLASSIFIERS = [
    ("linear", LogisticRegression(solver="newton-cholesky", tol=1e-10)),
]
REGRESSORS = [("linear", Ridge(tol=1e-12))]

ENSEMBLES = [
    BaggingClassifier(n_estimators=2, random_state=0),
    BaggingRegressor(n_estimators=2, random_state=0),
    VotingClassifier(CLASSIFIERS, cv=2),
    VotingClassifier([*CLASSIFIERS, ("prior", DummyClassifier())], voting="soft", cv=2),
    VotingRegressor([*REGRESSORS, ("other", Ridge(10, tol=1e-12))], cv=2),
    StackingClassifier(CLASSIFIERS, cv=2),
    StackingRegressor(REGRESSORS, cv=2),
]
TRANSFORMER_CHECKS = ["check_transformer_general", "check_transformer_data_not_an_array"]


def expected_failures(ensemble):
    if getattr(ensemble, "voting", None) == "hard":
        return {}  # the classes are so far apart that every fold model predicts the same labels
    if hasattr(ensemble, "transform"):
        reason = "fit_transform is out of fold, and so differs from transform."
        return dict.fromkeys(TRANSFORMER_CHECKS, reason)
    reason = "Rows are sampled, so weights equal repeated rows only in distribution."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_distinct_checks(ENSEMBLES, expected_failures)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


class FirstColumn(BaseEstimator):
    """It learns nothing, so its out-of-fold predictions equal its in-sample predictions."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]

    def predict_proba(self, X):
        return expit(np.outer(self.predict(X), [-1, 1]))


@pytest.mark.parametrize(
    "ensemble",
    [
        VotingClassifier([("first", FirstColumn())], voting="soft"),
        VotingRegressor([("first", FirstColumn())]),
        StackingClassifier([("first", FirstColumn())]),
        StackingRegressor([("first", FirstColumn())]),
    ],
    ids=lambda ensemble: type(ensemble).__name__,
)
def test_passes_the_transformer_checks_with_a_member_that_learns_nothing(ensemble):
    name = type(ensemble).__name__
    estimator_checks.check_transformer_general(name, ensemble, readonly_memmap=True)
    estimator_checks.check_transformer_data_not_an_array(name, ensemble)


@pytest.mark.parametrize("ensemble", ENSEMBLES, ids=lambda ensemble: type(ensemble).__name__)
def test_takes_the_parameters_and_has_the_methods_of_its_namesake(ensemble):
    namesake = getattr(sklearn.ensemble, type(ensemble).__name__)
    ours, theirs = (inspect.signature(cls).parameters for cls in (type(ensemble), namesake))
    positional = [name for name, p in theirs.items() if p.kind is p.POSITIONAL_OR_KEYWORD]

    assert list(ours)[: len(positional)] == positional
    assert all(ours[name].default == parameter.default for name, parameter in theirs.items())
    public = {name for name in dir(namesake) if not name.startswith("_")} - {"n_features_in_"}
    assert public <= set(dir(type(ensemble)))
