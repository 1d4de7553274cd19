"""The conversions in doc/parameters.md give the models that the other libraries fit."""

import re
from pathlib import Path

import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from xgboost import XGBClassifier, XGBRegressor

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor

SHARED = {"n_estimators": 3, "learning_rate": 0.3, "max_depth": 3, "n_jobs": 1}
DEEP = {"max_depth": 5}  # so that the minimum gain ends some branches
POISSON_FACTOR = np.exp(0.7)


@pytest.fixture
def one_column(rng):
    """With more, LightGBM would skip a column in a node if it gained too little in the parent."""
    X = rng.integers(0, 40, (2000, 1)).astype(float)
    return X, np.sin(X[:, 0] / 3) + rng.normal(0, 0.5, len(X))


def ours(kind=GradientBoostingRegressor, **settings):
    return kind(**SHARED | {"min_samples_leaf": 1, "l2_regularization": 0} | settings)


def lightgbm(kind=LGBMRegressor, **settings):
    return kind(**SHARED | {"min_child_samples": 0, "verbose": -1} | settings)


def xgboost(kind=XGBRegressor, **settings):
    return kind(**SHARED | {"min_child_weight": 0, "reg_lambda": 0} | settings)


def scikit_learn(kind=HistGradientBoostingRegressor, **settings):
    shared = {"max_iter": 3, "learning_rate": 0.3, "max_depth": 3, "min_samples_leaf": 1}
    return kind(**shared | settings)


def catboost(**settings):
    shared = {"iterations": 1, "learning_rate": 0.3, "depth": 1, "l2_leaf_reg": 0}
    exact = {"bootstrap_type": "No", "random_strength": 0, "score_function": "L2"}
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    return CatBoostRegressor(**shared | exact | quiet | settings)


def fitted_values(model, X, y, **options):
    model.fit(X, y, **options)
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def assert_same_fit(own, other, X, y, **options):
    assert_allclose(*(fitted_values(model, X, y, **options) for model in (own, other)), atol=1e-4)


def count_leaves(model, X, y):
    """Of a model with one tree."""
    return len(np.unique(fitted_values(model, X, y)))


def classes_of(y, n_classes):
    return np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))


def with_penalties(make, *kind, **settings):
    gain = "min_split_gain" if make is lightgbm else "gamma"
    return make(*kind, **{"reg_alpha": 1, "reg_lambda": 10, gain: 2} | DEEP | settings)


def converted_penalties(n_rows, factor=1, mean_weight=1):
    return DEEP | {
        "learning_rate": SHARED["learning_rate"] / factor,
        "l1_regularization": 1 / mean_weight,
        "l2_regularization": 10 / factor / mean_weight,
        "min_impurity_decrease": 2 * factor / n_rows / mean_weight,
    }


def test_the_table_of_parameters_names_only_parameters_that_we_have():
    page = (Path(__file__).parents[1] / "doc/parameters.md").read_text(encoding="utf-8")
    table = page.split("## Parameters")[1].split("## Objectives")[0]
    names = set(re.findall(r"^\| `(\w+)", table, re.MULTILINE))
    known = GradientBoostingClassifier().get_params() | GradientBoostingRegressor().get_params()
    assert names - set(known) == {"X_val"}


@pytest.mark.parametrize(
    ("loss", "make", "objective", "factor"),
    [
        ("squared_error", lightgbm, "regression", 1),
        ("squared_error", xgboost, "reg:squarederror", 1),
        ("poisson", lightgbm, "poisson", POISSON_FACTOR),
        ("gamma", lightgbm, "gamma", 1),
        ("gamma", xgboost, "reg:gamma", 1),
        ("tweedie", lightgbm, "tweedie", 1),
        ("tweedie", xgboost, "reg:tweedie", 1),
        ("log_loss", lightgbm, "cross_entropy", 1),
        ("log_loss", xgboost, "reg:logistic", 1),
    ],
)
def test_a_regressors_rate_and_penalties_convert_by_the_factor(
    one_column, loss, make, objective, factor
):
    X, y = one_column
    y = expit(2 * y) if loss == "log_loss" else np.exp(y / 2)
    own = ours(loss=loss, **converted_penalties(len(y), factor))
    assert_same_fit(own, with_penalties(make, objective=objective), X, y)


def test_xgboosts_poisson_converts_by_the_factor_below_its_limit_on_leaf_values(one_column):
    """With such a limit, XGBoost leaves the L1 penalty out of a split's gain."""
    X, y = one_column
    settings = converted_penalties(len(y), POISSON_FACTOR) | {"l1_regularization": 0}
    other = with_penalties(xgboost, objective="count:poisson", reg_alpha=0)
    assert_same_fit(ours(loss="poisson", **settings), other, X, np.exp(y / 2))

    is_large, stump = X > 37, xgboost(objective="count:poisson", n_estimators=1, learning_rate=1)
    largest = fitted_values(stump, is_large, is_large[:, 0]).max()
    assert np.log(largest / is_large.mean()) == pytest.approx(0.7, abs=1e-4)


@pytest.mark.parametrize(
    ("make", "kind", "n_classes", "factor"),
    [
        (lightgbm, LGBMClassifier, 2, 1),
        (lightgbm, LGBMClassifier, 3, 3 / 2),
        (lightgbm, LGBMClassifier, 5, 5 / 4),
        (xgboost, XGBClassifier, 2, 1),
        (xgboost, XGBClassifier, 3, 2),
        (xgboost, XGBClassifier, 5, 2),
    ],
)
def test_a_classifiers_rate_and_penalties_convert_by_the_factor(
    one_column, make, kind, n_classes, factor
):
    X, y = one_column
    settings = converted_penalties(len(y), factor)
    own = ours(GradientBoostingClassifier, shared_trees=False, **settings)
    assert_same_fit(own, with_penalties(make, kind), X, classes_of(y, n_classes))


def test_scikit_learn_has_no_factor(coarse):
    X, y = coarse
    own = ours(GradientBoostingClassifier, l2_regularization=10)
    other = scikit_learn(HistGradientBoostingClassifier, l2_regularization=10)
    assert_same_fit(own, other, X, classes_of(y, 3))
    assert_same_fit(ours(loss="poisson"), scikit_learn(loss="poisson"), X, np.exp(y / 2))


@pytest.mark.parametrize("make", [lightgbm, xgboost])
def test_penalties_are_divided_by_the_mean_weight(one_column, rng, make):
    X, y = one_column
    weight = rng.uniform(1, 5, len(y))
    own = ours(**converted_penalties(len(y), mean_weight=weight.mean()))
    assert_same_fit(own, with_penalties(make), X, y, sample_weight=weight)


def test_catboosts_penalty_is_not_divided_by_the_mean_weight(coarse, rng):
    X, y = coarse
    own = ours(n_estimators=1, max_depth=1, l2_regularization=50)
    weight = rng.uniform(1, 5, len(y))
    assert_same_fit(own, catboost(l2_leaf_reg=50), X[:, :1] > 9, y, sample_weight=weight)


def test_scale_pos_weight_is_a_class_weight_that_counts_in_the_mean_weight(coarse):
    X, y = coarse[0], classes_of(coarse[1], 2)
    settings = converted_penalties(len(y), mean_weight=np.where(y, 4, 1).mean())
    own = ours(GradientBoostingClassifier, class_weight={0: 1, 1: 4}, init="zero", **settings)
    other = with_penalties(xgboost, XGBClassifier, scale_pos_weight=4, base_score=0.5)
    assert_same_fit(own, other, X, y)


def test_hubers_alpha_is_the_fraction_of_residuals_within_lightgbms_alpha(coarse):
    X, y = coarse[0], np.floor(4 * coarse[1]) + 0.5
    distance, one_tree = 4.5, {"n_estimators": 1, "max_depth": 4}
    # Between the fractions with and without the ties, the quantile is exactly that distance.
    fraction = (np.mean(abs(y) < distance) + np.mean(abs(y) <= distance)) / 2
    other = lightgbm(objective="huber", alpha=distance, boost_from_average=False, **one_tree)
    their_leaves = other.fit(X, y).predict(X, pred_leaf=True).reshape(-1, 1)

    def has_their_leaves(alpha):
        own = ours(loss="huber", alpha=alpha, init="zero", **one_tree).fit(X, y).apply(X)
        return np.array_equal(own == own.T, their_leaves == their_leaves.T)

    assert has_their_leaves(fraction)
    assert not has_their_leaves(0.9)


@pytest.mark.parametrize("make", [lightgbm, scikit_learn])
def test_max_depth_alone_keeps_31_leaves_there_and_not_here(coarse, make):
    assert count_leaves(ours(n_estimators=1, max_depth=7), *coarse) > 31
    assert_same_fit(ours(max_depth=7, max_leaf_nodes=31), make(max_depth=7), *coarse)


def test_max_leaves_alone_keeps_xgboosts_depth_of_6(coarse):
    other = xgboost(n_estimators=1, max_leaves=40, grow_policy="lossguide", max_depth=None)
    assert_same_fit(ours(n_estimators=1, max_leaf_nodes=40, max_depth=6), other, *coarse)


def test_min_child_weight_is_min_samples_leaf_for_squared_error(coarse):
    assert_same_fit(ours(min_samples_leaf=70), xgboost(min_child_weight=70), *coarse)


@pytest.mark.parametrize(("n_rows", "n_leaves"), [(600, 2), (601, 1)])
def test_min_data_in_leaf_is_min_samples_split(coarse, n_rows, n_leaves):
    own = ours(n_estimators=1, max_depth=1, min_samples_split=n_rows)
    other = catboost(grow_policy="Depthwise", min_data_in_leaf=n_rows)
    assert count_leaves(own, *coarse) == count_leaves(other, *coarse) == n_leaves
    assert count_leaves(catboost(min_data_in_leaf=n_rows), *coarse) == 2


def test_max_bins_is_border_count_plus_one(rng):
    X = rng.normal(size=(300, 1))
    own, other = ours(max_depth=6, max_bins=6), catboost(iterations=5, depth=6, border_count=5)
    assert count_leaves(own, X, X[:, 0]) == count_leaves(other, X, X[:, 0]) == 6


def test_an_rsm_of_1_is_a_max_features_of_1_point_0(coarse):
    stumps = {"n_estimators": 5, "max_depth": 1, "random_state": 0}
    assert_same_fit(ours(max_features=1.0, **stumps), catboost(iterations=5, rsm=1), *coarse)
    assert ours(max_features=1).fit(*coarse).max_features_ == 1


def test_lightgbm_ignores_subsample_without_subsample_freq(coarse):
    assert_same_fit(ours(), lightgbm(subsample=0.5), *coarse)


def test_columns_that_lightgbms_constraints_omit_must_be_dropped(coarse):
    X, y = coarse
    other = lightgbm(interaction_constraints=[[0, 1]])
    assert ours(interaction_cst=[[0, 1]], n_estimators=10).fit(X, y).feature_importances_[2] > 0
    own = ours(interaction_cst=[[0, 1]])
    assert_allclose(fitted_values(own, X[:, :2], y), fitted_values(other, X, y), atol=1e-4)


def test_columns_that_xgboosts_constraints_omit_each_get_a_group(coarse):
    own = ours(interaction_cst=[[0, 3], [1], [2]], n_estimators=6)
    assert_same_fit(own, xgboost(interaction_constraints="[[0, 3]]", n_estimators=6), *coarse)


def test_init_score_is_an_offset_column_without_an_intercept(coarse, rng):
    X, y = coarse
    offset = rng.normal(size=len(y))
    own = fitted_values(ours(offset_column=4, init="zero"), np.c_[X, offset], y)
    assert_allclose(own, offset + fitted_values(lightgbm(), X, y, init_score=offset), atol=1e-4)


def test_a_warm_start_counts_all_rounds_and_init_model_only_the_new_ones(coarse):
    own = ours(warm_start=True).fit(*coarse).set_params(n_estimators=5).fit(*coarse)
    other = lightgbm(n_estimators=2).fit(*coarse, init_model=lightgbm().fit(*coarse))
    assert own.n_estimators_ == other.booster_.num_trees() == 5
