"""Members see the user's labels, and their outputs are aligned by their classes."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from member_stubs import (
    CLASSIFIERS,
    REGRESSORS,
    NeuralNetClassifier,
    NeuralNetRegressor,
    RecordingClassifier,
    blobs,
    line,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from sklearn_ensembles import (
    CascadeClassifier,
    StackingClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn_ensembles._members.fitting import Task, fit_member

every_classifier = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
XGBOOST = XGBClassifier(n_estimators=5, n_jobs=1)
CATBOOST = CatBoostClassifier(iterations=5, depth=2, learning_rate=1, **QUIET)


@every_classifier
@pytest.mark.parametrize("labels", [("b", "c", "a"), (True, False), (1, 2), (7.0, -1.0)], ids=str)
def test_labels_come_back_in_their_own_type(make, labels):
    X, y = blobs(labels)
    members = [("bayes", GaussianNB()), ("xgboost", XGBOOST), ("catboost", CATBOOST)]
    predicted = make(members).fit(X, y).predict(X)

    assert predicted.dtype == y.dtype
    assert_array_equal(predicted, y)


@every_classifier
def test_class_weight_of_a_member_means_the_users_label(make):
    X, y = blobs((1, 2), spread=30)
    ensemble = make([("linear", LogisticRegression(class_weight={1: 50}))]).fit(X, y)

    assert all((member.predict(X) == 1).mean() > 0.9 for member in ensemble.estimators_)


@every_classifier
@pytest.mark.parametrize("booster", [XGBOOST, CATBOOST], ids=["xgboost", "catboost"])
def test_boosters_work_inside_a_pipeline_inside_a_search(make, booster):
    X, y = blobs(("x", "y", "z"), n_rows=90)
    pipeline = make_pipeline(StandardScaler(), booster)
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2)

    assert make([("search", search)]).fit(X, y).score(X, y) > 0.95


@every_classifier
@pytest.mark.parametrize(
    "member",
    [LogisticRegression(), XGBOOST, NeuralNetClassifier(4)],
    ids=lambda m: type(m).__name__,
)
def test_a_class_of_one_row_shifts_no_other(make, member):
    X, y = blobs(("a", "c", "d"))
    X[0], y[0] = (20, -20), "b"
    ensemble = make([("member", member)]).fit(X, y)
    probabilities = ensemble.predict_proba(X)

    assert probabilities.shape == (60, 4)
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)
    assert_array_equal(ensemble.predict(X), ensemble.classes_[probabilities.argmax(axis=1)])
    assert_array_equal(ensemble.predict(X)[1:], y[1:])


@every_classifier
def test_samples_and_folds_of_a_single_class_do_not_crash(make):
    X, y = blobs(("common",), n_rows=12)
    X[0], y[0] = (9, 9), "rare"
    ensemble = make([("linear", LogisticRegression())]).fit(X, y)

    assert_array_equal(ensemble.predict(X[1:]), y[1:])


def test_a_member_of_a_single_class_gives_every_output():
    X, y = blobs(("a", "b", "c"))
    classes = np.unique(y)
    member = fit_member(Task("svm", SVC(), rows=np.flatnonzero(y == "b")), X, y, classes)

    assert_array_equal(member.codes(X[:1], classes), [1])
    assert_array_equal(member.votes(X[:1], classes), [[0, 1, 0]])
    assert_array_equal(member.margins(X[:1], classes), [[-1, 1, -1]])


def test_margins_never_favour_a_class_that_the_member_does_not_know():
    X, y = blobs(("a", "b", "c"))
    classes, known = np.unique(y), np.flatnonzero(y != "a")
    margins = fit_member(Task("svm", SVC(), rows=known), X, y, classes).margins(X, classes)

    assert_array_equal(classes[margins.argmax(axis=1)][known], y[known])
    assert (margins[:, 0] <= margins[:, 1:].min(axis=1)).all()


def test_a_member_is_not_called_on_zero_rows():
    X, y = blobs()
    classes = np.unique(y)
    member = fit_member(Task("recorder", RecordingClassifier()), X, y, classes)

    assert member.votes(X[:0], classes).shape == member.margins(X[:0], classes).shape == (0, 3)
    assert member.codes(X[:0], classes).shape == member.values(X[:0]).shape == (0,)


@every_classifier
def test_a_trained_member_may_know_more_classes_than_y_has(make):
    X, y = blobs(("a", "b", "c"))
    trained = FrozenEstimator(GaussianNB().fit(X, y))
    ensemble = make([("trained", trained)]).fit(X[y != "a"], y[y != "a"])

    assert ensemble.classes_.tolist() == ["a", "b", "c"]
    assert_array_equal(ensemble.predict(X[y != "a"]), y[y != "a"])


@every_classifier
def test_a_member_trained_on_other_labels_is_refused(make):
    X, y = blobs((1, 2))
    trained = FrozenEstimator(GaussianNB().fit(X, y - 1))

    with pytest.raises(ValueError, match=r"'trained' was trained on the labels \[0, 1\]"):
        make([("trained", trained)]).fit(X, y)


def test_a_nested_ensemble_gets_the_users_labels():
    X, y = blobs(("x", "y"))
    inner = CLASSIFIERS["bagging"](XGBOOST)
    outer = VotingClassifier([("inner", inner)]).fit(X, y)

    assert_array_equal(outer.estimators_[0].predict(X), y)


def test_xgboost_can_be_the_final_estimator():
    X, y = blobs(("x", "y", "z"))

    assert_array_equal(
        StackingClassifier([("bayes", GaussianNB())], XGBOOST).fit(X, y).predict(X), y
    )


def test_a_network_with_the_wrong_output_layer_is_named():
    X, y = blobs()
    vote = VotingClassifier([("net", NeuralNetClassifier(5))], voting="soft").fit(X, y)

    with pytest.raises(ValueError, match="'net' returned 5 columns from predict_proba for 3"):
        vote.predict(X)


@pytest.mark.parametrize("make", REGRESSORS.values(), ids=REGRESSORS)
def test_regressors_of_other_libraries_work(make):
    X, y = line()
    members = [
        ("net", NeuralNetRegressor()),
        ("catboost", CatBoostRegressor(iterations=3, **QUIET)),
    ]
    ensemble = make(members).fit(X, y)

    assert ensemble.predict(X).shape == y.shape
    assert ensemble.score(X, y) > 0.95


def test_a_network_whose_output_would_be_broadcast_is_refused():
    with pytest.raises(ValueError, match=r"'net' failed in fit: .* shape \(n_rows, 1\)"):
        VotingRegressor([("net", NeuralNetRegressor(is_flat=True))]).fit(*line())


@pytest.mark.parametrize("steps", [[], [FunctionTransformer()]], ids=["bare", "pipeline"])
def test_catboost_takes_a_list_of_category_columns(steps):
    X, y = pd.DataFrame({"colour": ["red", "blue"] * 15}), ["warm", "cold"] * 15
    booster = CatBoostClassifier(iterations=3, cat_features=["colour"], **QUIET)
    member = make_pipeline(*steps, booster) if steps else booster

    assert CLASSIFIERS["stacking"]([("catboost", member)]).fit(X, y).score(X, y) == 1
    assert not booster.is_fitted()


def test_catboost_is_seeded_although_it_lists_no_seed():
    bag = CLASSIFIERS["bagging"](CATBOOST).fit(*blobs())

    assert len({member.random_seed_ for member in bag.estimators_}) == 3


def test_a_member_that_does_not_name_its_classes_is_taken_to_have_the_sorted_ones():
    class Bare:
        def fit(self, X, y):
            self.shares = np.unique_counts(y).counts / len(y)

        def predict_proba(self, X):
            return np.tile(self.shares, (len(X), 1))

        predict = predict_proba

    X, y = np.zeros((4, 1)), ["b", "b", "a", "b"]
    vote = VotingClassifier([("bare", Bare())], voting="soft").fit(X, y)

    assert_allclose(vote.predict_proba(X[:1]), [[0.25, 0.75]])


@pytest.mark.parametrize("labels", [[2, 1], ["ok", "fraud"]])
def test_pos_label_is_encoded_with_the_labels(labels):
    X, y = make_classification(400, flip_y=0.3, random_state=0)
    flagger = FixedThresholdClassifier(XGBOOST, threshold=0.3)
    expected = np.array(labels)[clone(flagger).fit(X, y).predict(X)]
    vote = VotingClassifier([("only", flagger.set_params(pos_label=labels[1]))], voting="hard")
    assert_array_equal(vote.fit(X, np.array(labels)[y]).predict(X), expected)


def test_a_cascade_keeps_catboosts_own_threshold():
    X, y = make_classification(400, flip_y=0.3, random_state=0)
    model = CatBoostClassifier(iterations=10, **QUIET).fit(X, y)
    model.set_probability_threshold(0.3)
    cascade = CascadeClassifier([("only", FrozenEstimator(model))]).fit(X, y)
    assert (model.predict(X) != model.predict_proba(X).argmax(axis=1)).any()
    assert_array_equal(cascade.predict(X), model.predict(X))
