from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from estimators import both_kinds, make, mixed_table, scores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import log_loss
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sklearn_ensembles import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from sklearn_ensembles.losses._links import VoteLink


class Contrarian(ClassifierMixin, BaseEstimator):
    """Says the class after the one that a stump says."""

    def fit(self, X, y, sample_weight=None):
        self.stump_ = DecisionTreeClassifier(max_depth=1).fit(X, y, sample_weight)
        self.classes_ = self.stump_.classes_
        return self

    def predict(self, X):
        return (self.stump_.predict(X) + 1) % len(self.classes_)


@pytest.mark.parametrize(("n_classes", "depth"), [(2, 1), (2, 2), (4, 2)])
@pytest.mark.parametrize("own_trees", [True, False])
def test_samme_equals_scikit_learns(n_classes, depth, own_trees, coarse, rng):
    X, y, weight = coarse[0], pd.qcut(coarse[1], n_classes, labels=False), rng.uniform(0.5, 2, 600)
    member = tree.DecisionTreeClassifier(max_depth=depth)
    settings = {"n_estimators": 15, "learning_rate": 0.7}
    ours = AdaBoostClassifier(None if own_trees else member, max_depth=depth, **settings).fit(
        X, y, weight
    )
    theirs = ensemble.AdaBoostClassifier(member, **settings).fit(X, y, weight)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(
        list(ours.staged_decision_function(X)), list(theirs.staged_decision_function(X)), atol=1e-12
    )
    assert_allclose(list(ours.staged_score(X, y)), list(theirs.staged_score(X, y)))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.estimators_[4].predict(X), theirs.estimators_[4].predict(X))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_equals_the_textbook(loss, coarse):
    X, y = coarse
    weight, predictions, says = np.ones(600), [], []
    for _ in range(5):
        predictions.append(DecisionTreeRegressor(max_depth=3).fit(X, y, weight).predict(X))
        size = abs(predictions[-1] - y) / abs(predictions[-1] - y).max()
        losses = {"linear": size, "square": size**2, "exponential": 1 - np.exp(-size)}[loss]
        error = np.average(losses, weights=weight)
        says.append(np.log((1 - error) / error))
        weight *= (error / (1 - error)) ** (1 - losses)

    model = AdaBoostRegressor(n_estimators=5, max_depth=3, loss=loss).fit(X, y)

    assert_allclose(model.estimator_weights_, says)
    assert_allclose(
        model.predict(X), np.quantile(predictions, 0.5, axis=0, weights=says, method="inverted_cdf")
    )


def test_with_two_classes_a_member_worse_than_chance_is_inverted(coarse):
    X, y = coarse[0], (coarse[1] > 1).astype(int)
    contrary = AdaBoostClassifier(Contrarian(), n_estimators=9).fit(X, y)
    plain = AdaBoostClassifier(max_depth=1, n_estimators=9).fit(X, y)
    assert contrary.estimator_weights_.max() < 0
    assert_allclose(contrary.estimator_weights_, -plain.estimator_weights_)
    assert_allclose(contrary.decision_function(X), plain.decision_function(X))


def test_with_more_classes_a_useless_member_is_dropped_and_ends_the_fit(coarse):
    X, y = coarse[0], np.digitize(coarse[1], [1.5, 2.5])
    assert (
        len(
            AdaBoostClassifier(DummyClassifier(strategy="constant", constant=0))
            .fit(X, y)
            .estimators_
        )
        == 1
    )
    with pytest.raises(ValueError, match="worse than random"):
        AdaBoostClassifier(DummyClassifier(strategy="constant", constant=2)).fit(X, y)


@both_kinds
def test_a_perfect_member_ends_the_fit(kind, coarse):
    X, y = coarse[0], (coarse[0][:, 0] > 9).astype(int)
    model = make("AdaBoost", kind).fit(X, y)
    assert model.estimator_errors_.tolist() == [0]
    assert_array_equal(model.predict(X), y)


@both_kinds
@pytest.mark.parametrize("learning_rate", [3, 1000])
def test_a_large_learning_rate_stays_finite(kind, learning_rate, coarse):
    X, y = coarse[0], target_for(kind, coarse[1])
    model = make("AdaBoost", kind, learning_rate=learning_rate, n_estimators=200).fit(X, y)
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(scores(model, X)).all()


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(KNeighborsClassifier()),
        AdaBoostClassifier(resample=True),
        AdaBoostRegressor(KNeighborsRegressor(), loss="square"),
    ],
    ids=repr,
)
def test_resampled_members_are_judged_on_all_rows(model, coarse):
    X, y = (
        coarse[0],
        coarse[1] if hasattr(model, "loss") else np.where(coarse[1] > 1, "high", "low"),
    )
    model.set_params(n_estimators=8, random_state=0).fit(X, y)
    first = model.estimators_[0].predict(X)
    losses = (first - y) ** 2 / max((first - y) ** 2) if hasattr(model, "loss") else first != y
    assert model.estimator_errors_[0] == pytest.approx(losses.mean())
    curve = list(model.staged_score(X, y))
    assert curve[-1] > curve[0]


def test_a_member_gets_x_as_it_was_given():
    texts, y = ["good film", "bad film", "good plot", "bad plot"] * 10, ["yes", "no"] * 20
    model = AdaBoostClassifier(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, y)
    assert model.predict(["bad", "good"]).tolist() == ["no", "yes"]


@pytest.mark.parametrize(("n_classes", "depth"), [(2, 1), (2, 10), (6, "auto")])
def test_probabilities_are_as_sure_as_the_model_is_right(n_classes, depth, rng):
    X = rng.normal(size=(8000, 6))
    y = (2 * X + rng.gumbel(size=X.shape))[:, :n_classes].argmax(axis=1)
    model = AdaBoostClassifier(max_depth=depth, random_state=0).fit(X[:3000], y[:3000])
    raw = AdaBoostClassifier(max_depth=depth, random_state=0, calibrate=False).fit(
        X[:3000], y[:3000]
    )
    X, y = X[3000:], y[3000:]
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.04)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, raw.predict_proba(X)) + 0.005
    assert_array_equal(model.predict(X), raw.predict(X))
    assert_array_equal(list(model.staged_predict_proba(X))[-1], model.predict_proba(X))
    assert model.estimators_[0].tree_.n_node_samples[0] == 3000


@both_kinds
def test_early_stopping_drops_the_rounds_after_the_best(kind, rng):
    X, y = mixed_table(rng)
    model = make("AdaBoost", kind, n_estimators=500, n_iter_no_change=5, validation_fraction=0.3)
    model.fit(X, target_for(kind, y), groups=np.arange(len(y)))
    assert 1 < len(model.estimators_) == len(model.validation_score_) < 100
    assert model.validation_score_.argmin() == len(model.estimators_) - 1
    assert model.estimators_[0].tree_.n_node_samples[0] == 420


def test_switching_between_our_trees_and_another_member_leaves_nothing_behind(coarse):
    model, (X, y) = AdaBoostRegressor(n_estimators=3, random_state=0), coarse
    with_trees = model.fit(X, y).predict(X)
    model.set_params(estimator=KNeighborsRegressor()).fit(X[:, :2], y)
    assert not hasattr(model, "feature_importances_")
    assert model.predict(X[:, :2]).shape == (600,)
    assert_array_equal(model.set_params(estimator=None).fit(X, y).predict(X), with_trees)


def test_members_that_learn_their_rows_by_heart_are_boosted_on_bootstraps(coarse):
    X, y = coarse
    full = tree.DecisionTreeRegressor(random_state=0)
    model = AdaBoostRegressor(full, n_estimators=20, random_state=0).fit(X[:400], y[:400])
    assert len({member.random_state for member in model.estimators_}) == 20
    assert model.score(X[400:], y[400:]) > full.fit(X[:400], y[:400]).score(X[400:], y[400:]) + 0.03


def test_the_default_depth_leaves_something_to_boost_on_few_rows():
    X, y = load_digits(return_X_y=True)
    model = AdaBoostClassifier(random_state=0).fit(X[:600], y[:600])
    assert len(model.estimators_) == 50
    assert model.score(X[600:], y[600:]) > 0.85


def test_a_precomputed_kernel_fits_and_a_regressor_is_refused(coarse):
    X, y = coarse[0][:80] / 20, coarse[1][:80] > 1
    assert (
        AdaBoostClassifier(SVC(kernel="precomputed"), n_estimators=2).fit(X @ X.T, y).temperature_
        == 1
    )
    with pytest.raises(ValueError, match="must be a classifier"):
        AdaBoostClassifier(KNeighborsRegressor()).fit(X, y)


def test_the_top_probability_is_the_prediction_where_votes_differ_in_the_last_bit():
    X, y = np.arange(30.0)[:, None], np.arange(30) // 10
    model = AdaBoostClassifier(n_estimators=2, max_depth=1, calibrate=False).fit(X, y)
    for weights in ([1e-9, np.nextafter(1e-9, 1)], [np.nextafter(1e-9, 1), 1e-9]):
        weights = np.array(weights)
        model._model = replace(model._model, weights=weights, link=VoteLink(weights))
        assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
