import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold

from sklearn_ensembles import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor


@pytest.mark.parametrize("metric", [True, mean_absolute_error])
def test_rows_never_out_of_bag_are_nan_and_left_out_of_the_curve(metric, coarse):
    (X, y), weight = (coarse[0], coarse[1] + 100), np.arange(600) % 50 > 0
    forest = RandomForestRegressor(3, oob_score=metric, random_state=0).fit(X, y, weight)
    sums, counts, curve = np.zeros(600), np.zeros(600), []
    for tree, sample in zip(forest, forest.estimators_samples_, strict=True):
        rows = np.setdiff1d(np.flatnonzero(weight), sample)
        sums[rows] += tree.predict(X[rows])
        counts[rows] += 1
        expected = sums / np.where(counts, counts, np.nan)
        curve.append((r2_score if metric is True else metric)(y[counts > 0], expected[counts > 0]))
    assert np.isnan(expected).sum() > 100
    assert_allclose(forest.oob_prediction_, expected)
    assert_allclose(forest.oob_scores_, curve)
    assert forest.oob_score_ == forest.oob_scores_[-1]


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_coin_flips_score_near_chance_with_balanced_sampling(class_weight, rng):
    y = rng.random(3000) < 0.2
    forest = RandomForestClassifier(class_weight=class_weight, oob_score=True, random_state=0)
    forest.fit(rng.random((3000, 4)), y)
    assert roc_auc_score(y, forest.oob_decision_function_[:, 1]) == pytest.approx(0.5, abs=0.04)


# An encoding from all rows shows most where nearly every row has its own category, as in the last.
@pytest.mark.parametrize(
    ("n_levels", "n_rows"), [(20, 600), (60, 4000), (200, 4000), (1000, 4000), (4000, 600)]
)
def test_target_encoding_does_not_leak_into_the_score(n_levels, n_rows):
    aucs = []
    for seed in range(12_000 // n_rows):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {"c": pd.Categorical(rng.zipf(1.1, n_rows) % n_levels), "x": rng.random(n_rows)}
        )
        y = rng.random(n_rows) < 0.5
        forest = RandomForestClassifier(30, oob_score=True, calibrate=False, random_state=0).fit(
            X, y
        )
        aucs.append(roc_auc_score(y, forest.oob_decision_function_[:, 1]))
    assert np.mean(aucs) == pytest.approx(0.495, abs=0.02)


def test_groups_keep_the_score_honest_for_repeated_customers(rng):
    customer = np.repeat(np.arange(200), 6)
    X = pd.DataFrame({"x": rng.random(200)[customer], "id": pd.Categorical(customer)})
    y = rng.normal(size=200)[customer]
    forest = RandomForestRegressor(oob_score=True, random_state=0)
    assert forest.fit(X, y, groups=np.arange(len(y))).oob_score_ > 0.9
    assert forest.fit(X, y, groups=customer).oob_score_ < 0.05
    assert set(np.bincount(customer[forest.estimators_samples_[0]]) % 6) == {0}


def test_groups_arrive_inside_a_search(coarse):
    groups = np.arange(600) // 6
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(RandomForestRegressor(2), {"max_depth": [2]}, cv=GroupKFold(2))
        search.fit(*coarse, groups=groups)
    assert set(np.bincount(groups[search.best_estimator_.estimators_samples_[0]]) % 6) == {0}


def test_trees_grown_on_other_rows_have_no_say(coarse):
    X, y = coarse
    forest = RandomForestRegressor(4, oob_score=True, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=6).fit(X[::-1], y[::-1])
    assert_array_equal(np.isnan(forest.oob_scores_), [True] * 4 + [False] * 2)


def test_a_score_needs_rows_that_are_left_out(coarse):
    with pytest.raises(ValueError, match="bootstrap=True, or max_samples"):
        ExtraTreesRegressor(oob_score=True).fit(*coarse)
    assert ExtraTreesRegressor(30, oob_score=True, max_samples=0.7).fit(*coarse).oob_score_ > 0.7
