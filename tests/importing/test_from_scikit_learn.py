import numpy as np
import pandas as pd
import pytest
from imported import (
    NOT_FINITE,
    assert_same_leaves,
    assert_same_predictions,
    assert_works_as_ours,
    hard_rows,
    numbers,
    reordered,
    shops,
    targets,
    with_cells,
)
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import ensemble
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from sklearn_ensembles import import_model

# scikit-learn's check for infinities adds up the largest floats.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in reduce")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1, "openmp"):
        yield


@pytest.mark.parametrize(
    ("name", "kind", "parameters"),
    [
        ("RandomForestRegressor", "real", {}),
        ("RandomForestRegressor", "positive", {"criterion": "poisson"}),
        ("ExtraTreesRegressor", "outputs", {}),
        ("RandomForestClassifier", "two", {"class_weight": "balanced", "min_samples_leaf": 5}),
        ("RandomForestClassifier", "words", {}),
        ("ExtraTreesClassifier", "labels", {"max_leaf_nodes": 20}),
        ("GradientBoostingRegressor", "real", {"subsample": 0.5}),
        ("GradientBoostingRegressor", "real", {"loss": "huber", "init": "zero"}),
        ("GradientBoostingRegressor", "real", {"loss": "quantile", "alpha": 0.2}),
        ("GradientBoostingClassifier", "two", {"init": "zero"}),
        ("GradientBoostingClassifier", "two", {"loss": "exponential"}),
        ("GradientBoostingClassifier", "words", {}),
    ],
)
def test_every_row_reaches_the_same_leaves(name, kind, parameters):
    takes_gaps = not name.startswith("Gradient")
    X, y = numbers(200, takes_gaps)
    theirs = getattr(ensemble, name)(n_estimators=4, random_state=0, **parameters)
    ours = import_model(theirs.fit(X, targets(y, kind)))
    assert type(ours).__name__ == name
    rows = hard_rows(ours, X, [np.nan] * takes_gaps)
    for own in (rows, sparse.csr_matrix(np.nan_to_num(X))):
        assert_same_leaves(ours, own, theirs.apply(own))
        assert_same_predictions(ours, theirs, own)
    assert_works_as_ours(ours, rows[::5])
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_a_forests_outputs_may_differ_in_their_classes():
    X, y = numbers()
    y = np.column_stack([targets(y, "two") + 5, targets(y, "three")])
    theirs = ensemble.RandomForestClassifier(4, random_state=0).fit(X, y)
    assert_same_predictions(ours := import_model(theirs), theirs, X)
    assert_works_as_ours(ours, X[:50])


def test_a_forest_breaks_ties_as_scikit_learn_does(rng):
    X, y = rng.integers(0, 4, (150, 4)), rng.integers(0, 5, 150)
    theirs = ensemble.RandomForestClassifier(2, min_samples_leaf=3, random_state=0).fit(X, y)
    assert_same_predictions(import_model(theirs), theirs, rng.integers(0, 4, (2000, 4)), 0)


def test_gradient_boosting_that_stopped_early_keeps_its_rounds():
    X, y = numbers(gaps=False)
    theirs = ensemble.GradientBoostingRegressor(learning_rate=1, n_iter_no_change=2, random_state=0)
    ours = import_model(theirs.fit(X, y))
    assert ours.n_estimators_ == theirs.n_estimators_ < theirs.n_estimators == 100
    assert_allclose(list(ours.staged_predict(X)), list(theirs.staged_predict(X)), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "kind", "parameters"),
    [
        ("Regressor", "real", {}),
        ("Regressor", "real", {"loss": "quantile", "quantile": 0.3, "early_stopping": True}),
        ("Regressor", "positive", {"loss": "poisson"}),
        ("Regressor", "positive", {"loss": "gamma"}),
        ("Classifier", "two", {}),
        ("Classifier", "words", {}),
    ],
)
def test_hist_gradient_boosting_compares_in_double_precision(name, kind, parameters):
    X, y = numbers()
    theirs = getattr(ensemble, f"HistGradientBoosting{name}")(max_iter=5, **parameters)
    ours = import_model(theirs.set_params(random_state=0).fit(X, targets(y, kind)))
    assert_same_predictions(ours, theirs, rows := hard_rows(ours, X, NOT_FINITE))
    assert_works_as_ours(ours, rows)


@pytest.mark.parametrize("gaps", [True, False])
def test_categories_match_by_value_and_unseen_ones_are_missing(gaps):
    X, y = shops()
    is_used = X.notna().all(axis=1) | gaps
    theirs = ensemble.HistGradientBoostingRegressor(max_iter=6).fit(X[is_used], y[is_used])
    ours = import_model(theirs)
    assert ours.feature_names_in_.tolist() == list(X)
    assert ours.is_categorical_.tolist() == theirs.is_categorical_.tolist()
    for rows in (X, X[:1], reordered(X), X.astype({"store": float}), reordered(X, unseen=True)):
        assert_same_predictions(ours, theirs, rows)
    assert_works_as_ours(ours, rows)


@pytest.mark.parametrize("levels", [[-3, 0.1, 0.5, 2, 1e12], np.arange(255.0)])
def test_the_categories_of_an_array_are_any_numbers(levels, rng):
    code = rng.integers(0, len(levels), 5000)
    X = np.column_stack([rng.normal(size=5000), np.take(levels, code)])
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=4, categorical_features=[1])
    ours = import_model(theirs.fit(X, (code + (X[:, 0] > 0)) % 3))
    rows = np.vstack([X, with_cells(X, 1, [np.nan, -1, 0.1 + 1e-12, 2.5, 999])])
    assert_same_predictions(ours, theirs, rows)
    assert_works_as_ours(ours, rows[-200:])


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        (ensemble.GradientBoostingRegressor(init=LinearRegression()), "init=LinearRegression"),
        (ensemble.AdaBoostRegressor(), "pass a RandomForest"),
        (ensemble.IsolationForest(), "pass a RandomForest"),
    ],
)
def test_what_would_predict_otherwise_is_refused(theirs, cause):
    with pytest.raises(ValueError, match=f"import_model cannot take this .*{cause}"):
        import_model(theirs.set_params(n_estimators=2).fit(*numbers(gaps=False)))


@pytest.mark.parametrize("cities", [pd.interval_range(0, 3), pd.date_range("2020", periods=3)])
def test_categories_must_be_text_or_numbers(cities):
    X, y = shops(cities=cities)
    theirs = ensemble.HistGradientBoostingRegressor(max_iter=2).fit(X, y)
    with pytest.raises(ValueError, match=r"'city' has the category .* neither text nor a number"):
        import_model(theirs)
