import pickle

import numpy as np
import pandas as pd
import pytest
from estimators import mixed_table, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from sklearn_ensembles import RandomForestClassifier, RandomForestRegressor
from sklearn_ensembles.inspection import _oob_importance, oob_permutation_importance


def by_definition(forest, X, truth, weight, seed):
    """With the same shuffles, but whole columns of the user's frame and each tree's own predict."""
    seed, found = np.random.RandomState(seed).randint(2**31 - 1), []
    for number, (tree, seen) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
        rows = np.setdiff1d(np.arange(len(X)), seen)
        rows = np.random.default_rng([seed, number]).permutation(rows)
        own, predict = X.iloc[rows], getattr(tree, "predict_proba", tree.predict)
        tables = [own, *(own.assign(**{name: np.roll(own[name], 1)}) for name in X)]
        misses = [(predict(table) - truth[rows]).reshape(len(rows), -1) for table in tables]
        errors = np.average(np.square(misses).sum(axis=2), axis=1, weights=weight[rows])
        found.append(errors[1:] - errors[0])
    return np.transpose(found)


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("task", ["classes", "quantity", "two quantities"])
def test_it_equals_shuffling_the_users_columns(rng, monkeypatch, family, task):
    monkeypatch.setattr(_oob_importance, "CELLS_PER_BATCH", 500)
    (X, y), weight = mixed_table(rng, 400), rng.uniform(0.5, 2, 400)
    truth = y = np.column_stack([y, X["x"] ** 2]) if task == "two quantities" else y
    if task == "classes":
        y = np.digitize(y, [1, 2.5])
        truth = np.eye(3)[y]
    kind = "Classifier" if task == "classes" else "Regressor"
    forest = quick(family, kind, n_estimators=3, bootstrap=True)
    forest.fit(X, y, weight, groups=np.arange(len(X)))  # so every undrawn row is out of bag

    found = oob_permutation_importance(forest, X, y, sample_weight=weight, random_state=3)
    expected = by_definition(forest, X, truth, weight, 3) / forest.n_outputs_
    assert_allclose(found.importances, expected, atol=1e-12)
    assert_allclose(found.importances_mean, expected.mean(axis=1))
    assert_allclose(found.importances_std, expected.std(axis=1))


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_noise_with_many_values_is_not_favoured_over_a_weak_flag(rng, kind):
    X = pd.DataFrame(
        {
            "flag": rng.integers(0, 2, 2000),
            "numbers": rng.normal(size=2000),
            "categories": pd.Categorical(rng.integers(0, 300, 2000)),
        }
    )
    y = 0.6 * X["flag"] + rng.normal(size=2000)
    y = y > 0.3 if kind == "Classifier" else y
    forest = quick("RandomForest", kind, n_estimators=60).fit(X, y)
    assert forest.feature_importances_.argmin() == 0
    flag, *noise = oob_permutation_importance(forest, X, y, random_state=0).importances_mean
    assert np.abs(noise).max() < flag / 4


def test_threads_saving_and_a_sparse_layout_change_nothing(rng):
    X = rng.integers(1, 9, (300, 12)) * (rng.random((300, 12)) < 0.3)
    y = X[:, 3] - X[:, 7] + rng.normal(size=300)
    forest = quick("RandomForest", "Regressor", n_jobs=1).fit(X, y)
    expected = oob_permutation_importance(forest, X, y, random_state=0).importances
    loaded = pickle.loads(pickle.dumps(forest)).set_params(n_jobs=2)
    assert_array_equal(
        oob_permutation_importance(loaded, X, y, random_state=0).importances, expected
    )
    X = sparse.csr_array(X)
    found = oob_permutation_importance(forest.fit(X, y), X, y, random_state=0)
    assert_allclose(found.importances, expected, atol=1e-12)


def test_rows_of_weight_zero_take_no_part(coarse):
    X, y = coarse
    weight = np.arange(len(y)) % 3 > 0
    forest = quick("RandomForest", "Regressor")
    expected = oob_permutation_importance(
        forest.fit(X[weight], y[weight]), X[weight], y[weight], random_state=0
    )
    y = np.where(weight, y, 1e9)
    found = oob_permutation_importance(
        forest.fit(X, y, weight), X, y, sample_weight=weight, random_state=0
    )
    assert_allclose(found.importances, expected.importances)


def test_a_column_that_only_names_the_group_is_worthless_when_groups_are_left_out(rng):
    groups = np.repeat(np.arange(200), 5)
    X, y = rng.normal(size=(200, 1))[groups], rng.normal(size=200)[groups]
    forest = RandomForestRegressor(30, random_state=0)
    by_row, by_group = (
        oob_permutation_importance(forest.fit(X, y, groups=own), X, y, random_state=0)
        for own in (np.arange(len(y)), groups)
    )
    assert abs(by_group.importances_mean[0]) < by_row.importances_mean[0] / 4


def test_max_samples_limits_the_rows_and_keeps_the_scale(coarse):
    forest = RandomForestRegressor(40, random_state=0).fit(*coarse)
    few, every = (
        oob_permutation_importance(forest, *coarse, max_samples=limit, random_state=0)
        for limit in (30, None)
    )
    assert_allclose(few.importances_mean[:3], every.importances_mean[:3], rtol=0.2)
    assert few.importances_std.sum() > 1.5 * every.importances_std.sum()


def test_after_a_warm_start_only_the_trees_of_these_rows_are_judged(coarse):
    X, y = coarse
    forest = RandomForestRegressor(3, warm_start=True).fit(X[:300], y[:300])
    forest.set_params(n_estimators=5).fit(X[300:], y[300:])
    assert oob_permutation_importance(forest, X[:300], y[:300]).importances.shape == (4, 3)
    assert oob_permutation_importance(forest, X[300:], y[300:]).importances.shape == (4, 2)


def test_trees_without_splits_give_zero(coarse):
    X, y = coarse[0], np.ones(600)
    forest = RandomForestRegressor(2).fit(X, y)
    assert_array_equal(oob_permutation_importance(forest, X, y).importances, np.zeros((4, 2)))


def test_what_cannot_be_judged_is_refused(coarse):
    X, y = coarse
    forest = RandomForestRegressor(2).fit(X, y)
    with pytest.raises(ValueError, match="not the rows that the forest was fitted on"):
        oob_permutation_importance(forest, X[::-1], y[::-1])
    with pytest.raises(ValueError, match="max_samples must be"):
        oob_permutation_importance(forest, X, y, max_samples=0.5)
    with pytest.raises(ValueError, match="bootstrap=True"):
        oob_permutation_importance(forest.set_params(bootstrap=False).fit(X, y), X, y)
    with pytest.raises(ValueError, match="not AdaBoostRegressor"):
        oob_permutation_importance(quick("AdaBoost", "Regressor"), X, y)
    with pytest.raises(NotFittedError):
        oob_permutation_importance(RandomForestClassifier(), X, y)
