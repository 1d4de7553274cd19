"""scikit-learn's own checks, on every ensemble of arbitrary members."""

import inspect

import pytest
import sklearn.ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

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
    ("other", LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)),
]
REGRESSORS = [("linear", Ridge(tol=1e-12)), ("other", Ridge(10, tol=1e-12))]

ENSEMBLES = [
    BaggingClassifier(n_estimators=3, random_state=0),
    BaggingRegressor(n_estimators=3, random_state=0),
    VotingClassifier(CLASSIFIERS),
    VotingClassifier(CLASSIFIERS, voting="soft"),
    VotingRegressor(REGRESSORS),
    StackingClassifier(CLASSIFIERS, cv=2),
    StackingRegressor(REGRESSORS, cv=2),
]


def expected_failures(ensemble):
    if not isinstance(ensemble, BaggingClassifier | BaggingRegressor):
        return {}
    reason = "Rows are sampled, so weights equal repeated rows only in distribution."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(ENSEMBLES, expected_failed_checks=expected_failures)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ensemble", ENSEMBLES, ids=lambda ensemble: type(ensemble).__name__)
def test_takes_the_parameters_and_has_the_methods_of_its_namesake(ensemble):
    namesake = getattr(sklearn.ensemble, type(ensemble).__name__)
    ours, theirs = (inspect.signature(cls).parameters for cls in (type(ensemble), namesake))
    positional = [name for name, p in theirs.items() if p.kind is p.POSITIONAL_OR_KEYWORD]

    assert list(ours)[: len(positional)] == positional
    assert all(ours[name].default == parameter.default for name, parameter in theirs.items())
    public = {name for name in dir(namesake) if not name.startswith("_")} - {"n_features_in_"}
    assert public <= set(dir(type(ensemble)))
