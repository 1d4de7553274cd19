import re

import numpy as np
import pytest
from estimators import FAMILIES, WITHOUT_Y, make, quick
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils import estimator_checks

from sklearn_ensembles import AdaBoostClassifier, GradientBoostingRanker, GradientBoostingSurvival

pytestmark = pytest.mark.usefixtures("one_thread")

WEIGHT_EQUIVALENCE = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{layout}_data" for layout in ("dense", "sparse")],
    "Rows are held out, sampled or counted. The estimator's own tests show equivalence without.",
)
KINDS = ("Classifier", "Regressor")
CLASSES = [(family, kind) for family in FAMILIES for kind in KINDS]
CLASSES += [(name, "") for name in WITHOUT_Y]
# Boosting still chooses its rounds by cross-validation, but needs fewer at a high learning rate.
FEW_ROUNDS = {"n_estimators": "auto", "learning_rate": 0.5}
SMALL = [quick(*name, **FEW_ROUNDS if name[0] == "GradientBoosting" else {}) for name in CLASSES]
FIXED_ROUNDS = [
    quick("GradientBoosting", kind, n_estimators=30, min_samples_leaf=1, l2_regularization=0)
    for kind in KINDS
]
ON_ALL_ROWS = [
    *(quick("RandomForest", kind, bootstrap=False) for kind in KINDS),
    quick("ExtraTrees", "Classifier", bootstrap=False),
    make("AdaBoost", "Classifier", calibrate=False),
]


def expected_failures(estimator):
    parameters = estimator.get_params()
    holds_rows_out = parameters.get("n_estimators") == "auto" or (
        isinstance(estimator, AdaBoostClassifier) and estimator.calibrate
    )
    samples_rows = parameters.get("bootstrap") or is_outlier_detector(estimator)
    return WEIGHT_EQUIVALENCE if holds_rows_out or samples_rows else {}


@estimator_checks.parametrize_with_checks(
    SMALL + FIXED_ROUNDS, expected_failed_checks=expected_failures
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", WEIGHT_EQUIVALENCE)
@pytest.mark.parametrize("estimator", ON_ALL_ROWS, ids=repr)
def test_weights_equal_repeated_rows_where_no_rows_are_drawn(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


class OneQuery(GradientBoostingRanker):
    """The checks pass no groups, and any numbers as y."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, ranks_of(y) % 4 if is_plain(y) else y, sample_weight, groups=zeros(y))

    def score(self, X, y):
        return super().score(X, ranks_of(y) % 4, groups=zeros(y))


class Uncensored(GradientBoostingSurvival):
    """The checks pass one number per row."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(
            X, as_events(y) if is_plain(y) else y if y is None else np.c_[y, y], sample_weight
        )

    def score(self, X, y):
        return super().score(X, as_events(y))


def is_plain(y):
    y = np.asarray(y)
    return y.ndim == 1 and y.dtype.kind != "c" and np.isfinite(y.astype(float)).all()


def ranks_of(y):
    return np.unique_inverse(np.asarray(y))[1]


def zeros(y):
    return None if y is None else np.zeros(len(np.asarray(y)))


def as_events(y):
    return np.c_[1 + zeros(y), ranks_of(y)]


@estimator_checks.parametrize_with_checks(
    [OneQuery(random_state=0, **FEW_ROUNDS), Uncensored(random_state=0, **FEW_ROUNDS)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks_on_ranking_and_survival(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["Ranker", "Survival"])
def test_the_parameters_of_ranking_and_survival_are_checked_and_documented(kind):
    for name in make("GradientBoosting", kind).get_params():
        model = make("GradientBoosting", kind).set_params(**{name: -7.5})
        with pytest.raises(ValueError, match=f"'{name}' parameter of GradientBoosting{kind} must"):
            model.fit([[0], [1]], [0, 1])
        assert re.search(rf"^ *(\w+, )*{name}(, \w+)* : ", model.__doc__, re.MULTILINE)


@pytest.mark.parametrize(("family", "kind"), CLASSES)
def test_column_names_are_checked_as_scikit_learn_does(family, kind):
    estimator_checks.check_dataframe_column_names_consistency(family + kind, quick(family, kind))


@pytest.mark.parametrize(("family", "kind"), CLASSES + [("ModelBoosting", kind) for kind in KINDS])
def test_every_parameter_is_checked_and_documented(family, kind):
    for name in make(family, kind).get_params():
        model = make(family, kind).set_params(**{name: -7.5})
        with pytest.raises(ValueError, match=f"'{name}' parameter of {family}{kind} must be"):
            model.fit([[0], [1]], [0, 1] if is_classifier(model) else [0.5, 1.5])
        assert f"\n{name} : " in "\n".join(map(str.strip, model.__doc__.splitlines()))
