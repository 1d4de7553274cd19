import pickle
from dataclasses import replace

import joblib
import numpy as np
import pytest
from estimators import (
    assert_band_suits_known_and_new_ids,
    both_kinds,
    make,
    mixed_table,
    quick,
    scores,
    target_for,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from sklearn_ensembles import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

both_forests = pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])


@both_forests
@both_kinds
def test_a_forest_is_the_mean_of_its_tree_estimators(family, kind, rng):
    X, y = mixed_table(rng)
    forest = quick(family, kind, **{"calibrate": False} if kind == "Classifier" else {})
    forest.fit(X, target_for(kind, y))
    assert type(forest[0]).__name__ == "DecisionTree" + kind
    assert len(forest) == 10
    assert_allclose(np.mean([scores(tree, X) for tree in forest], axis=0), scores(forest, X))
    assert_array_equal(np.column_stack([tree.apply(X) for tree in forest]), forest.apply(X))
    assert_allclose(
        np.mean([tree.feature_importances_ for tree in forest], 0), forest.feature_importances_
    )
    paths, starts = forest.decision_path(X)
    assert_array_equal(
        paths[:, starts[3] : starts[4]].toarray(), forest[3].decision_path(X).toarray()
    )


@pytest.mark.parametrize(
    ("bootstrap", "max_samples", "size"),
    [(True, None, 600), (True, 1.5, 900), (False, 0.25, 150), (False, 40, 40)],
)
def test_each_tree_learns_from_its_sample(bootstrap, max_samples, size, coarse):
    forest = RandomForestRegressor(3, bootstrap=bootstrap, max_samples=max_samples).fit(*coarse)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert len(rows) == tree.tree_.weighted_n_node_samples[0] == size
        assert len(set(rows)) == tree.tree_.n_node_samples[0]
        assert (len(set(rows)) < size) == bootstrap
        assert tree.tree_.value[0, 0, 0] == pytest.approx(coarse[1][rows].mean())


@pytest.mark.parametrize("sampling", [{}, {"bootstrap": False, "max_samples": 0.5}])
def test_weights_act_once(sampling):
    y = np.arange(3000) % 3
    forest = RandomForestRegressor(40, random_state=0, **sampling).fit(
        np.zeros((3000, 1)), y == 1, y**2
    )
    assert forest.predict([[0]])[0] == pytest.approx(1 / 5, abs=0.01)
    assert y[forest.estimators_samples_[0]].all()


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {1: 9}])
def test_class_weights_even_out_the_classes(class_weight):
    forest = RandomForestClassifier(class_weight=class_weight, random_state=0)
    forest.fit(np.zeros((1000, 1)), np.arange(1000) % 10 == 0)
    assert_allclose(forest.predict_proba([[0]]), 0.5, atol=0.01)


@both_forests
def test_several_outputs_keep_their_own_classes(family, coarse):
    X, y = np.column_stack(coarse), coarse[1]
    labels = np.column_stack(
        [np.where(y > 1, "high", "low"), np.array(list("abc"))[X[:, 0].astype(int) % 3]]
    )
    forest = make(family, "Classifier", oob_score=True, class_weight=[{"low": 2}, {}])
    forest.set_params(n_estimators=40).fit(X, labels)
    assert_array_equal(forest.predict(X), labels)
    assert [p.shape for p in forest.predict_proba(X)] == [(600, 2), (600, 3)]
    assert forest.oob_decision_function_.shape == (600, 3, 2)
    assert make(family, "Regressor", n_estimators=30).fit(X, X[:, :2]).score(X, X[:, :2]) > 0.99


@pytest.mark.parametrize(
    ("family", "kind", "criterion"),
    [
        ("DecisionTree", "Regressor", "absolute_error"),
        ("RandomForest", "Classifier", "entropy"),
        ("RandomForest", "Regressor", "poisson"),
        ("ExtraTrees", "Classifier", "gini"),
        ("ExtraTrees", "Regressor", "squared_error"),
    ],
)
def test_monotonic_constraints_hold_at_the_users_positions(family, kind, criterion, rng):
    X, y = mixed_table(rng)
    X = X[["large", "small", "x", "gaps"]].assign(gaps=-X["gaps"])
    model = quick(family, kind, criterion=criterion, monotonic_cst=[0, 0, 1, -1])
    model.fit(X, target_for(kind, np.exp((y + np.sin(5 * X["x"])) / 3)))
    for column, direction in [("x", 1), ("gaps", -1)]:
        curves = np.array(
            [scores(model, X[:80].assign(**{column: v})) for v in np.linspace(-3, 3, 25)]
        )
        curves = curves[..., 1] if kind == "Classifier" else curves
        assert (direction * np.diff(curves, axis=0)).min() >= -1e-15
        assert np.ptp(curves, axis=0).mean() > 0.05


def test_more_thresholds_find_better_splits(coarse):
    gains = [
        ExtraTreesRegressor(50, max_depth=1, n_thresholds=n, random_state=0)
        .fit(*coarse)
        ._model.sum.trees.split_gain.mean()
        for n in (1, 3, 30)
    ]
    assert gains[0] < 0.9 * gains[1] < 0.9**2 * gains[2]


@pytest.mark.parametrize(
    ("family", "kind"), [("RandomForest", "Classifier"), ("ExtraTrees", "Regressor")]
)
def test_five_and_five_trees_equal_ten(family, kind, rng):
    X, y = mixed_table(rng)
    y, settings = target_for(kind, y), {"bootstrap": True, "oob_score": True}
    warm = make(family, kind, n_estimators=5, warm_start=True, **settings).fit(X, y)
    with pytest.warns(UserWarning, match="without increasing n_estimators"):
        warm.fit(X, y)
    warm.set_params(n_estimators=10).fit(X, y)
    cold = make(family, kind, n_estimators=10, **settings).fit(X, y)
    assert_array_equal(scores(warm, X), scores(cold, X))
    assert_array_equal(warm.oob_scores_, cold.oob_scores_)
    with pytest.raises(ValueError, match="at least the 10 trees"):
        warm.set_params(n_estimators=9).fit(X, y)


def test_calibration_lowers_the_log_loss_and_keeps_every_class(rng):
    X = rng.normal(size=(5000, 8))
    y = X[:, :5].argmax(axis=1)
    plain, calibrated = (
        RandomForestClassifier(calibrate=calibrate, random_state=0).fit(X[:2000], y[:2000])
        for calibrate in (False, True)
    )
    X, y = X[2000:], y[2000:]
    assert_array_equal(calibrated.predict(X), plain.predict(X))
    assert log_loss(y, calibrated.predict_proba(X)) < 0.7 * log_loss(y, plain.predict_proba(X))


def test_quantiles_equal_their_definition(coarse, rng):
    (X, y), weight, levels = coarse, rng.random(600), [0, 0.1013, 0.5003, 0.7707, 1]
    forest = RandomForestRegressor(7, min_samples_leaf=3, store_targets=True).fit(
        X[50:], y[50:], weight[50:]
    )
    forest._model = replace(forest._model, quantile_rules=None)  # leaves, at uncorrected levels
    counts = np.column_stack(
        [np.bincount(rows, minlength=550) for rows in forest.estimators_samples_]
    )
    in_leaf = (forest.apply(X[:50])[:, None] == forest.apply(X[50:])) * counts
    shares = (in_leaf / in_leaf.sum(axis=1, keepdims=True)).sum(axis=2)
    expected = [
        np.quantile(y[50:][row > 0], levels, weights=row[row > 0], method="inverted_cdf")
        for row in shares
    ]
    assert_array_equal(forest.predict_quantiles(X[:50], levels), expected)
    assert_array_equal(forest.predict_quantiles(X[:50], levels[2]), np.array(expected)[:, 2])


@both_forests
def test_intervals_cover_their_share_of_every_output(family, rng):
    X = rng.random((5000, 4))
    y = 3 * X[:, :2] + rng.normal(0, 0.2 + X[:, :2])
    forest = make(family, "Regressor", n_estimators=30, store_targets=True)
    forest.fit(X[:3000], y[:3000])
    low, high = np.moveaxis(forest.predict_quantiles(X[3000:], [0.05, 0.95]), -1, 0)
    assert_allclose(((low <= y[3000:]) & (y[3000:] <= high)).mean(axis=0), 0.9, atol=0.05)


def test_quantiles_need_stored_targets_and_levels_from_0_to_1(coarse):
    with pytest.raises(ValueError, match="store_targets=True"):
        RandomForestRegressor(2).fit(*coarse).predict_quantiles(coarse[0], 0.5)
    with pytest.raises(ValueError, match="from 0 to 1"):
        RandomForestRegressor(2, store_targets=True).fit(*coarse).predict_quantiles(
            coarse[0], [5, 95]
        )


def test_quantiles_and_calibration_survive_a_warm_start_on_other_rows(coarse):
    X, y = coarse
    forest = RandomForestRegressor(10, store_targets=True, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=20).fit(X[:300], y[:300] + 100)
    low, high = forest.predict_quantiles(X, [0.25, 0.75]).T
    assert low.max() < 50 < high.min()
    # Before the levels are corrected, by a random amount, each fit has exactly half the weight.
    forest._model = replace(forest._model, quantile_rules=None)
    low, high = forest.predict_quantiles(X, [0.45, 0.55]).T
    assert low.max() < 50 < high.min()

    forest = RandomForestClassifier(30, warm_start=True).fit(X[:300], y[:300] > 1)
    before = forest.calibration_
    assert_array_equal(
        forest.set_params(n_estimators=32).fit(X[300:], y[300:] > 1).calibration_, before
    )


def test_a_preference_for_processes_does_not_stop_the_threads(coarse):
    with joblib.parallel_config(prefer="processes"):
        assert len(RandomForestRegressor(3, n_jobs=2).fit(*coarse)) == 3


@pytest.mark.parametrize(("family", "n_columns"), [("RandomForest", 4), ("ExtraTrees", 1)])
def test_a_band_covers_its_share_and_is_narrow_where_the_data_are(family, n_columns, rng):
    X = rng.random((9000, n_columns))
    y = X[:, 0] + rng.normal(size=9000) * np.where(X[:, 0] < 0.5, 0.3, 1.5)
    forest = make(family, "Regressor", store_targets=True).fit(X[:3000], y[:3000])
    (low, high), y = forest.predict_quantiles(X[3000:], [0.05, 0.95]).T, y[3000:]
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.025)
    is_calm = X[3000:, 0] < 0.5
    assert (high - low)[is_calm].mean() < 0.4 * (high - low)[~is_calm].mean()


def test_known_and_new_ids_each_get_their_band(rng):
    def fit_band(X, y):
        forest = make("RandomForest", "Regressor", n_estimators=40, store_targets=True).fit(X, y)
        loaded = pickle.loads(pickle.dumps(forest))
        return lambda X: loaded.predict_quantiles(X, [0.05, 0.5, 0.95])

    assert_band_suits_known_and_new_ids(fit_band, rng)


def test_quantiles_that_could_break_a_monotonic_constraint_are_refused(coarse):
    forest = RandomForestRegressor(3, store_targets=True, monotonic_cst=[1, 0, 0, 0])
    with pytest.raises(ValueError, match="monotonic_cst"):
        forest.fit(*coarse).predict_quantiles(coarse[0], 0.5)
