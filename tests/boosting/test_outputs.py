"""Several outputs of a regression, and several labels per row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    GridSearchCV,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor


def tagged(rng, n_labels, n_rows=1500):
    """X, the labels, and their true probabilities."""
    X = rng.normal(size=(n_rows, 4))
    chance = expit(2 * X @ rng.normal(size=(4, n_labels)) * 0.5 - 1)
    return X, (rng.random(chance.shape) < chance).astype(int), chance


@pytest.mark.parametrize(
    "stopping", [{"cv": 3}, {"n_iter_no_change": 10}], ids=["folds", "stopped"]
)
def test_the_unit_of_one_output_changes_no_other(stopping, rng):
    X = rng.normal(size=(1500, 3))
    Y = np.column_stack([rng.normal(size=1500), X[:, 1] + 0.1 * rng.normal(size=1500)])
    model, units = GradientBoostingRegressor(random_state=0, **stopping), [2.0**20, 1]
    plain = model.fit(X[:1000], Y[:1000]).predict(X[1000:])
    assert_allclose(model.fit(X[:1000], Y[:1000] * units).predict(X[1000:]) / units, plain)
    noise, signal = r2_score(Y[1000:], plain, multioutput="raw_values")
    assert noise > -0.03
    assert signal > 0.97


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_a_missing_target_is_skipped_in_its_output_alone(loss, coarse, rng):
    X, Y = coarse[0], np.column_stack([coarse[1] + 3, coarse[0][:, 3] + rng.random(600)])
    Y[rng.random(Y.shape) < 0.3] = np.nan
    model = GradientBoostingRegressor(loss=loss, n_estimators=5, min_samples_leaf=20, max_depth=2)
    together, score = model.fit(X, Y).predict(X), model.score(X, Y)
    alone = []
    for predicted, y, has in zip(together.T, Y.T, ~np.isnan(Y.T), strict=True):
        assert_allclose(predicted, model.fit(X[has], y[has]).predict(X), rtol=1e-6)
        alone.append(model.score(X[has], y[has]))
    assert score == pytest.approx(np.mean(alone))


def test_an_output_with_no_target_at_all_is_refused(coarse):
    X, y = coarse
    with pytest.raises(ValueError, match="NaN only in output 1"):
        GradientBoostingRegressor().fit(X, np.column_stack([y, y * np.nan]))


@pytest.mark.parametrize("n_labels", [2, 12])
def test_each_label_gets_its_probability(n_labels, rng):
    X, Y, chance = tagged(rng, n_labels)
    model = GradientBoostingClassifier(random_state=0).fit(X[:1200], Y[:1200])
    found = model.predict_proba(X[1200:])
    assert found.shape == (300, n_labels)
    assert abs(found - chance[1200:]).mean() < 0.08
    assert_array_equal(model.predict(X[1200:]), found > 0.5)
    assert_allclose(expit(model.decision_function(X[1200:])), found)


def test_without_shared_trees_each_label_is_its_own_model(rng):
    X, Y, _ = tagged(rng, 5)
    model = GradientBoostingClassifier(n_estimators=5, shared_trees=False, l2_regularization=1)
    together = model.fit(X, Y).predict_proba(X)
    alone = [model.fit(X, y).predict_proba(X)[:, 1] for y in Y.T]
    assert_allclose(together.T, alone, rtol=1e-9)


def test_fifty_labels_share_four_trees_a_round(rng):
    X, Y, _ = tagged(rng, 50, 200)
    assert GradientBoostingClassifier(n_estimators=2).fit(X, Y).n_trees_per_iteration_ == 4


def test_a_label_that_is_constant_or_partly_unknown_is_harmless(rng):
    X, Y, chance = tagged(rng, 5)
    Y = pd.DataFrame(Y, dtype="Int64")
    Y[0], Y[1], Y.iloc[::2, 2] = 0, 1, None
    found = GradientBoostingClassifier(random_state=0).fit(X, Y).predict_proba(X)
    assert_allclose(found[:, :2], np.tile([0, 1], (len(X), 1)), atol=0.002)
    assert abs(found - chance)[::2, 2].mean() < 0.1


def test_labels_work_in_a_search_and_with_a_scorer(rng):
    X, Y, _ = tagged(rng, 4, 400)
    model = GradientBoostingClassifier(scoring="average_precision", n_iter_no_change=3)
    search = GridSearchCV(model, {"max_depth": [2]}, scoring="roc_auc", cv=2).fit(X, Y)
    assert search.best_score_ > 0.65


@pytest.mark.parametrize(
    ("parameters", "factor", "message"),
    [
        ({}, 2, "must hold 0 and 1"),
        ({"class_weight": "balanced"}, 1, "one label per row"),
        ({"init": DummyClassifier()}, 1, "not supported for multilabel"),
    ],
)
def test_what_is_not_for_labels_is_refused(parameters, factor, message, rng):
    X, Y, _ = tagged(rng, 3, 50)
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(**parameters).fit(X, factor * Y)


def test_accuracy_skips_the_labels_that_are_not_known():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1))
    model = GradientBoostingClassifier(n_estimators=20).fit(X, X)
    assert model.score(X[:4], [[0, np.nan], [np.nan, 1], [1, 0], [np.nan, 0]]) == 0.75


@pytest.mark.parametrize("loss", ["squared_error", "quantile"])
def test_an_output_that_is_never_held_out_goes_on_with_the_others(loss, rng):
    X = rng.normal(size=(2000, 2))
    Y = X + rng.normal(0, 0.1, X.shape)
    Y[1200:, 1] = np.nan
    model = GradientBoostingRegressor(loss=loss, alpha=0.5, cv=TimeSeriesSplit(), random_state=0)
    assert (abs(model.fit(X, Y).predict(X) - X).mean(axis=0) < 0.1).all()


@pytest.mark.parametrize("n_labels", [2, 3])
def test_labels_get_out_of_fold_probabilities_and_scores(n_labels, rng):
    X, model = rng.normal(size=(400, n_labels)), GradientBoostingClassifier(n_estimators=10)
    found = cross_val_predict(model, X, X > 0, cv=2, method="predict_proba")
    assert ((found > 0.5) == (X > 0)).mean() > 0.95
    assert cross_val_score(model, X, X > 0, cv=2, scoring="average_precision").min() > 0.95


def test_a_named_scorer_is_refused_with_missing_outputs():
    with pytest.raises(ValueError, match="scoring='r2' cannot skip the NaN"):
        GradientBoostingRegressor(scoring="r2").fit([[0], [1]], [[0, np.nan], [1, 2]])
