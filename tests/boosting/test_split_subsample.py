import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn_ensembles._boosting import auto


@pytest.fixture
def table(rng):
    X = rng.normal(size=(6000, 5))
    return X, X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + rng.normal(size=len(X))


def sampled(kind=GradientBoostingRegressor, **settings):
    return kind(**{"n_estimators": 1, "split_subsample": 0.3, "random_state": 0} | settings)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_leaf_values_counts_and_gains_are_those_of_all_rows(is_weighted, table, rng):
    X, y = table
    weight = rng.uniform(0.1, 3, len(y)) if is_weighted else np.ones(len(y))
    model = sampled(learning_rate=1.0).fit(X, y, weight)
    tree, leaf = model.estimators_[0, 0].tree_, model.apply(X)[:, 0]

    means = np.bincount(leaf, weight * y)[leaf] / np.bincount(leaf, weight)[leaf]
    assert_allclose(model.predict(X), means, atol=1e-7)
    assert_array_equal(tree.n_node_samples[leaf], np.bincount(leaf)[leaf])
    assert tree.n_node_samples.min() >= model.settings_["min_samples_leaf"]
    drop = np.cov(means, aweights=weight, bias=True) * len(y)
    assert_allclose(model._model.sum.trees.split_gain.sum(), drop, rtol=1e-6)
    exact = sampled(learning_rate=1.0, split_subsample=1.0).fit(X, y, weight)
    assert not np.allclose(exact.predict(X), means)


def test_a_few_rows_that_stand_out_get_their_leaf(table):
    X, y = table[0].copy(), table[1].copy()
    X[:, 4], y[:20] = np.arange(len(y)) < 20, 50
    model = sampled(learning_rate=1.0, split_subsample=0.1).fit(X, y)
    assert_allclose(model.predict(X[:20]), 50)


def test_neither_threads_nor_a_sparse_table_change_the_model(table):
    X, y = np.tile(table[0].clip(0), (5, 1)), np.tile(np.digitize(table[1], [-1, 0, 1]), 5)
    model = sampled(GradientBoostingClassifier, n_estimators=5, subsample=0.9, n_jobs=1)
    expected = model.fit(X, y).predict_proba(X)
    assert_array_equal(model.set_params(n_jobs=3).fit(X, y).predict_proba(X), expected)
    assert_array_equal(model.fit(sparse.csr_array(X), y).predict_proba(X), expected)


def test_a_monotonic_constraint_holds_with_the_values_of_all_rows(table):
    X, y = table
    model = sampled(n_estimators=30, monotonic_cst={2: 1}).fit(X, y)
    grid = np.repeat(X[:50], 40, axis=0)
    grid[:, 2] = np.tile(np.linspace(-3, 3, 40), 50)
    assert np.diff(model.predict(grid).reshape(50, 40)).min() >= 0


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_a_constant_target_gives_that_constant(value, table):
    model = sampled(n_estimators=3).fit(table[0], np.full(6000, value))
    assert_allclose(model.predict(table[0]), value)


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({}, 0.4),
        ({"min_samples_leaf": 72}, 0.48),
        ({"min_samples_leaf": 0.05}, 1),
        ({"min_samples_split": 400}, 1),
        ({"subsample": 0.2}, 1),
        ({"min_weight_fraction_leaf": 0.001}, 1),
        ({"min_impurity_decrease": 1e-9}, 1),
    ],
)
def test_only_a_large_table_is_sampled_and_only_as_far_as_the_limits_keep_their_meaning(
    settings, share, table, monkeypatch
):
    model = GradientBoostingRegressor(n_estimators=1, **settings)
    assert model.fit(*table).settings_["split_subsample"] == 1
    monkeypatch.setattr(auto, "LEAST_ROWS_TO_SAMPLE", 6000)
    monkeypatch.setattr(auto, "LEAST_CELLS_TO_SAMPLE", 30_000)
    assert model.fit(*table).settings_["split_subsample"] == share


def test_a_split_that_ties_on_the_sample_is_judged_on_all_rows(table, rng):
    X = table[0][:3000]
    y = (X[:, 0] > 0) ^ (rng.random(3000) < 0.03)
    model = sampled(GradientBoostingClassifier, learning_rate=1.0, max_leaf_nodes=100)
    leaf = model.set_params(min_samples_leaf=5).fit(X, y).apply(X)[:, 0, 0]

    share = y.mean()
    steps = (np.bincount(leaf, y)[leaf] / np.bincount(leaf)[leaf] - share) / (share * (1 - share))
    assert_allclose(model.decision_function(X), np.log(share / (1 - share)) + steps, atol=1e-6)


@pytest.mark.parametrize("split_subsample", [1e-9, 0.3])
def test_a_few_heavy_rows_are_not_the_whole_sample(split_subsample, table):
    X, weight = table[0], np.where(np.arange(6000) < 10, 1e7, 1)
    model = sampled(n_estimators=60, split_subsample=split_subsample).fit(X, X[:, 0], weight)
    assert model.score(X, X[:, 0], weight) > 0.9
    assert model.score(X, X[:, 0]) > 0.5
