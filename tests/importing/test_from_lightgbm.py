import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from imported import (
    assert_same_leaves,
    assert_same_predictions,
    assert_works_as_ours,
    hard_rows,
    numbers,
    outputs,
    reordered,
    shops,
    targets,
    with_cells,
)
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_ensembles import GradientBoostingRanker, import_model
from sklearn_ensembles.inspection import shap_values, tree_text

SMALL = {"n_estimators": 6, "num_leaves": 9, "min_child_samples": 5, "n_jobs": 1, "verbose": -1}
FREE_CATEGORIES = {"min_data_per_group": 1, "cat_smooth": 1, "max_cat_to_onehot": 2}
FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}


def regressor(**parameters):
    return lgb.LGBMRegressor(**SMALL | FREE_CATEGORIES | parameters)


def classifier(**parameters):
    return lgb.LGBMClassifier(**SMALL | parameters)


def assert_same(ours, theirs, X):
    assert_same_leaves(ours, X, theirs.predict(X, pred_leaf=True))
    assert_same_predictions(ours, theirs, X)


@pytest.mark.parametrize(
    ("make", "kind", "parameters"),
    [
        (regressor, "real", {}),
        *((regressor, "real", {"objective": o}) for o in ("l1", "huber", "fair", "quantile")),
        *((regressor, "positive", {"objective": o}) for o in ("poisson", "gamma", "tweedie")),
        (regressor, "positive", {"objective": "mape"}),
        (regressor, "share", {"objective": "cross_entropy"}),
        (regressor, "real", {"use_missing": False}),
        (regressor, "real", {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        (regressor, "real", FOREST),
        (classifier, "two", {}),
        (classifier, "two", {"sigmoid": 0.7}),
        (classifier, "two", {"objective": "multiclass", "num_class": 2}),
        (classifier, "words", {}),
        (classifier, "words", FOREST),
    ],
)
def test_every_row_reaches_the_same_leaves(make, kind, parameters):
    X, y = numbers()
    theirs = make(**parameters).fit(X, targets(y, kind))
    ours = import_model(theirs)
    assert_same(ours, theirs, rows := hard_rows(ours, X))
    assert_works_as_ours(ours, rows)


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_zeros_and_absent_cells_follow_lightgbms_rule(zero_as_missing):
    X, y = numbers()
    theirs = regressor(zero_as_missing=zero_as_missing, n_estimators=12).fit(X, y)
    ours = import_model(theirs)
    for rows in (hard_rows(ours, X), sparse.csr_matrix(X)):
        assert_same(ours, theirs, rows)
        assert_works_as_ours(ours, rows)


def test_an_array_of_large_integers_is_rounded_to_float32(rng):
    X = 2**24 + rng.integers(0, 20, (200, 1))
    theirs = regressor().fit(X.astype(float), X[:, 0] % 4)
    assert (theirs.predict(X) != theirs.predict(X.astype(float))).any()
    for rows in (X, X.astype(float)):
        assert_same(import_model(theirs), theirs, rows)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("real", {}),
        ("two", {"objective": "binary"}),
        ("three", {"objective": "multiclass", "num_class": 3}),
    ],
)
def test_a_booster_from_a_file_predicts_and_is_explained_as_by_lightgbm(kind, parameters):
    X, y = numbers()
    settings = parameters | {"verbose": -1, "num_threads": 1}
    trained = lgb.train(settings, lgb.Dataset(X, targets(y, kind)), 5)
    theirs = lgb.Booster(model_str=trained.model_to_string())
    ours = import_model(theirs)
    found = outputs(ours, X)
    assert_allclose(found[:, 1] if kind == "two" else found, theirs.predict(X), atol=1e-12)
    expected = theirs.predict(X, pred_contrib=True).reshape(len(X), -1, 5).transpose(0, 2, 1)
    assert_allclose(shap_values(ours, X).values, expected[:, :-1].squeeze(), atol=1e-10)
    gains = theirs.feature_importance("gain")
    assert_allclose(ours.feature_importances_, gains / gains.sum(), rtol=1e-5)


@pytest.mark.parametrize("objective", ["lambdarank", "rank_xendcg"])
def test_a_ranker_becomes_a_ranker(objective):
    X, y = numbers()
    theirs = lgb.LGBMRanker(objective=objective, **SMALL)
    ours = import_model(theirs.fit(X, targets(y, "three"), group=[20] * 20))
    assert type(ours) is GradientBoostingRanker
    assert_same(ours, theirs, rows := hard_rows(ours, X))
    assert_works_as_ours(ours, rows)


def test_the_rounds_after_the_best_are_left_out():
    X, y = numbers()
    train = lgb.Dataset(X[:100], y[:100])
    theirs = lgb.train(
        {"learning_rate": 1, "min_data_in_leaf": 2, "verbose": -1, "num_threads": 1},
        train,
        valid_sets=[train.create_valid(X[100:], y[100:])],
        callbacks=[lgb.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    ours = import_model(theirs)
    assert ours.n_estimators_ == theirs.best_iteration < theirs.current_iteration()
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-12)


def test_a_model_without_a_split_is_a_constant():
    X, y = shops(30)
    for columns in (X, X[["city"]]):
        theirs = regressor(min_child_samples=20).fit(columns, y)
        ours = import_model(theirs)
        assert_same_predictions(ours, theirs, columns)
        assert_allclose(shap_values(ours, columns).base_values, y.mean())


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_categories_match_by_value_and_unseen_ones_are_missing(zero_as_missing):
    X, y = shops()
    theirs = regressor(zero_as_missing=zero_as_missing).fit(X, y)
    ours = import_model(theirs)
    assert ours.is_categorical_.tolist() == [False, True, False, True]
    for rows in (X, reordered(X), reordered(X, unseen=True)):
        assert_same(ours, theirs, rows)
        assert_same(ours, theirs, rows[:1])
    assert_works_as_ours(ours, rows)
    assert "'Lima'" in tree_text(ours)
    expected = theirs.predict(rows, pred_contrib=True)[:, :-1]
    assert_allclose(shap_values(ours, rows).values, expected, atol=1e-10)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_an_array_holds_the_codes_of_a_frames_categories():
    X, y = shops()
    ours = import_model(theirs := regressor().fit(X, y))
    codes = X.assign(city=X["city"].cat.codes, store=X["store"].cat.codes).replace(-1, np.nan)
    assert_same(ours, theirs, codes.to_numpy())
    assert_works_as_ours(ours, codes.to_numpy())
    assert_allclose(shap_values(ours, codes.to_numpy()).values, shap_values(ours, X).values)
    with pytest.raises(ValueError, match=r"'store' holds 30, .* from 0 to 4"):
        ours.predict([[0.5, 1, 3, 30]])
    with pytest.raises(ValueError, match=r"'store' had a category dtype .* plain numbers"):
        ours.predict(X.assign(store=2))


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_ordered_categories_need_the_frame(zero_as_missing):
    X, y = shops()
    X["city"] = X["city"].cat.as_ordered()
    theirs = regressor(zero_as_missing=zero_as_missing).fit(X, y)
    with pytest.raises(ValueError, match=r"ordered categories.*import_model\(model, X\)"):
        import_model(theirs)
    ours = import_model(theirs, X)
    assert ours.feature_names_in_.tolist() == list(X)
    for rows in (X, reordered(X, unseen=True)):
        assert_same(ours, theirs, rows)
    assert_works_as_ours(ours, rows)


def test_categories_that_were_taken_for_another_columns_are_noticed():
    X, y = shops()
    X = X[["age", "store"]]
    theirs = regressor().fit(X, y, categorical_feature=["age"])
    with pytest.raises(ValueError, match=r"import_model\(model, X\)"):
        import_model(theirs).predict(X)
    assert_same(import_model(theirs, X), theirs, X)


@pytest.mark.parametrize("n_levels", [12, 255, 900])
def test_columns_of_codes_take_any_number(n_levels, rng):
    X = np.column_stack([rng.normal(size=6000), rng.integers(0, n_levels, 6000)])
    y = rng.normal(size=n_levels)[X[:, 1].astype(int)] + X[:, 0] / 4
    theirs = regressor(n_estimators=12, max_bin=1000).fit(X, y, categorical_feature=[1])
    ours = import_model(theirs)
    assert (len(ours._model.sum.features) > 2) == (n_levels > 255)  # several sets of bins
    assert_works_as_ours(ours, X[:300])
    odd = with_cells(X, 1, [np.nan, -1, -0.5, 0.9, 2.7, 5 - 1e-9, 5000, 1e12, np.inf, -np.inf])
    for rows in (X, odd, sparse.csr_matrix(X[:300])):
        assert_same(ours, theirs, rows)


def test_names_are_checked_as_lightgbm_has_stored_them():
    X, y = shops()
    ours = import_model(regressor().fit(X, y))
    assert ours.feature_names_in_.tolist() == ["floor_area", "city", "age", "store"]
    with pytest.raises(ValueError, match="feature names should match"):
        ours.predict(X[X.columns[::-1]])
    X, y = numbers()
    theirs = regressor().fit(pd.DataFrame(X), y)
    assert_same(import_model(theirs), theirs, pd.DataFrame(X))


@pytest.mark.parametrize(
    ("make", "kind", "parameters", "cause"),
    [
        (regressor, "real", {"linear_tree": True}, "linear trees"),
        (regressor, "real", {"reg_sqrt": True}, "reg_sqrt"),
        (regressor, "real", {"objective": lambda y, p: (p - y, np.ones(len(y)))}, "'custom'"),
        (regressor, "share", {"objective": "cross_entropy_lambda"}, "cross_entropy_lambda"),
        (regressor, "three", {"objective": "multiclass", "num_class": 3}, "booster_"),
        (classifier, "three", {"objective": "multiclassova"}, "multiclassova"),
        (classifier, "two", {"objective": "regression"}, "no probability"),
        (classifier, "two", {"pred_early_stop": True}, "pred_early_stop"),
    ],
)
def test_what_would_predict_otherwise_is_refused(make, kind, parameters, cause):
    X, y = numbers()
    with pytest.raises(ValueError, match=f"import_model cannot take this LGBM.*{cause}"):
        import_model(make(**parameters).fit(X, targets(y, kind)))


def test_trees_with_two_rules_for_zeros_are_refused():
    X, y = numbers()
    theirs = regressor(zero_as_missing=True).fit(X, y, init_model=regressor().fit(X, y))
    with pytest.raises(ValueError, match="Only some of its trees"):
        import_model(theirs)


@pytest.mark.parametrize(
    ("cities", "cause"),
    [
        (["a", "b", "a "], "'a' and 'a ', which this package reads as one"),
        (["a", "b", ""], "as a missing"),
    ],
)
def test_categories_that_we_cannot_tell_apart_are_refused(cities, cause):
    with pytest.raises(ValueError, match=f"'city'.*{cause}"):
        import_model(regressor().fit(*shops(cities=cities)))
