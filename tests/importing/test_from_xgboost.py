import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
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
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from xgboost import XGBClassifier, XGBRanker, XGBRegressor, XGBRFClassifier, XGBRFRegressor

from sklearn_ensembles import GradientBoostingRanker, import_model
from sklearn_ensembles.inspection import shap_values, tree_text

SMALL = {"n_estimators": 5, "max_depth": 3, "n_jobs": 1}
DART = {"booster": "dart", "rate_drop": 0.5}
VECTORS = {"multi_strategy": "multi_output_tree"}
# XGBoost adds its leaves in float32.
TOLERANCE = 1e-5


def regressor(**parameters):
    return XGBRegressor(**SMALL | {"enable_categorical": True} | parameters)


def assert_same(ours, theirs, X):
    assert_same_predictions(ours, theirs, X, TOLERANCE)
    if isinstance(X, np.ndarray):  # `predict` takes infinities, but `apply` does not
        X = X[~(abs(X) > 1e38).any(axis=1)]
    assert_same_leaves(ours, X, theirs.apply(X))


@pytest.mark.parametrize(
    ("make", "kind", "parameters"),
    [
        (XGBRegressor, "real", {}),
        (XGBRegressor, "real", DART),
        (XGBRegressor, "real", {"tree_method": "exact", "gamma": 40}),  # leaves pruned nodes
        (XGBRegressor, "real", {"objective": "reg:absoluteerror"}),
        (XGBRegressor, "real", {"objective": "reg:pseudohubererror"}),
        (XGBRegressor, "real", {"objective": "reg:quantileerror", "quantile_alpha": 0.2}),
        (XGBRegressor, "real", {"objective": "reg:quantileerror", "quantile_alpha": [0.5, 0.45]}),
        *(
            (XGBRegressor, "positive", {"objective": name})
            for name in ("count:poisson", "reg:gamma", "reg:tweedie", "reg:squaredlogerror")
        ),
        (XGBRegressor, "positive", {"objective": "survival:cox"}),
        (XGBRegressor, "share", {"objective": "reg:logistic"}),
        (XGBRegressor, "two", {"objective": "binary:logitraw"}),
        (XGBRegressor, "outputs", {}),
        (XGBRegressor, "outputs", VECTORS),
        (XGBRFRegressor, "outputs", {}),
        (XGBClassifier, "two", {}),
        (XGBClassifier, "two", {"base_score": 0.1}),
        (XGBClassifier, "three", {"base_score": [0.2, -1.0, 0.7]}),
        (XGBClassifier, "three", {"objective": "multi:softmax"}),
        (XGBClassifier, "three", {"num_parallel_tree": 2}),
        (XGBClassifier, "three", DART),
        (XGBClassifier, "three", VECTORS),
        (XGBClassifier, "labels", {}),
        (XGBRFClassifier, "three", {}),
    ],
)
def test_every_row_reaches_the_same_leaves(make, kind, parameters):
    X, y = numbers()
    theirs = make(**SMALL | parameters).fit(X, targets(y, kind))
    ours = import_model(theirs)
    assert_same(ours, theirs, rows := hard_rows(ours, X))
    assert_works_as_ours(ours, rows)


@pytest.mark.parametrize("missing", [np.nan, 0, -999.0])
def test_a_chosen_number_and_absent_cells_are_missing(missing):
    X, y = numbers()
    X[np.isnan(X)] = missing
    ours = import_model(theirs := regressor(missing=missing, n_estimators=10).fit(X, y))
    with_stored_zeros = sparse.csr_matrix(X)
    with_stored_zeros.data[::3] = 0
    for rows in (hard_rows(ours, X), sparse.csr_matrix(X), with_stored_zeros):
        assert_same(ours, theirs, rows)
        assert_works_as_ours(ours, rows)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("real", {}),
        ("two", {"objective": "binary:logistic"}),
        ("three", {"objective": "multi:softprob", "num_class": 3}),
    ],
)
def test_a_booster_from_a_file_predicts_and_is_explained_as_by_xgboost(kind, parameters):
    X, y = numbers()
    data = xgb.DMatrix(X, targets(y, kind), nthread=1)
    saved = xgb.train(parameters | {"nthread": 1}, data, 4).save_raw()
    ours = import_model(theirs := xgb.Booster({"nthread": 1}, model_file=saved))
    found = outputs(ours, X)
    assert_allclose(found[:, 1] if kind == "two" else found, theirs.predict(data), atol=TOLERANCE)
    expected = theirs.predict(data, pred_contribs=True).reshape(len(X), -1, 5).transpose(0, 2, 1)
    assert_allclose(shap_values(ours, X).values, expected[:, :-1].squeeze(), atol=TOLERANCE)


@pytest.mark.parametrize("parameters", [{}, VECTORS])
def test_a_softmax_of_two_classes_becomes_log_odds(parameters):
    X, y = numbers()
    data = xgb.DMatrix(X, targets(y, "two"), nthread=1)
    settings = parameters | {"objective": "multi:softprob", "num_class": 2, "nthread": 1}
    ours = import_model(theirs := xgb.train(settings, data, 4))
    assert_allclose(ours.predict_proba(X), theirs.predict(data), atol=TOLERANCE)
    assert ours.decision_function(X).shape == (len(X),)


def test_the_hinge_loss_gives_labels_only():
    X, y = numbers()
    theirs = XGBClassifier(objective="binary:hinge", **SMALL).fit(X, targets(y, "two"))
    assert_array_equal((ours := import_model(theirs)).predict(X), theirs.predict(X))
    assert not hasattr(ours, "predict_proba")


def test_an_accelerated_failure_time_model_predicts_times():
    X, y = numbers()
    times = targets(y, "positive")
    data = xgb.DMatrix(X, label_lower_bound=times, label_upper_bound=2 * times, nthread=1)
    theirs = xgb.train({"objective": "survival:aft", "nthread": 1}, data, 4)
    assert_allclose(import_model(theirs).predict(X), theirs.predict(data), rtol=TOLERANCE)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:map", "rank:pairwise"])
def test_a_ranker_becomes_a_ranker(objective):
    X, y = numbers()
    theirs = XGBRanker(objective=objective, **SMALL)
    ours = import_model(theirs.fit(X, targets(y, "two"), group=[20] * 20))
    assert type(ours) is GradientBoostingRanker
    assert_same(ours, theirs, hard_rows(ours, X))


@pytest.mark.parametrize("parameters", [{}, DART, {"num_parallel_tree": 2}])
def test_a_wrapper_stops_at_the_best_iteration_and_its_booster_does_not(parameters):
    X, y = numbers()
    y = targets(y, "three")
    theirs = XGBClassifier(learning_rate=1.5, early_stopping_rounds=2, n_jobs=1, **parameters)
    theirs.fit(X[:100], y[:100], eval_set=[(X[100:], y[100:])], verbose=False)
    ours, whole = import_model(theirs), import_model(booster := theirs.get_booster())
    assert ours.n_estimators_ == theirs.best_iteration + 1 < whole.n_estimators_
    assert_same_predictions(ours, theirs, X, TOLERANCE)
    assert_allclose(whole.predict_proba(X), booster.inplace_predict(X), atol=TOLERANCE)


@pytest.mark.parametrize("parameters", [{}, DART, {"max_cat_to_onehot": 10}, {"missing": -1}])
def test_categories_match_by_value(parameters):
    X, y = shops()
    ours = import_model(theirs := regressor(**parameters).fit(X, y))
    assert ours.feature_names_in_.tolist() == list(X)
    for rows in (X, reordered(X)):
        assert_same(ours, theirs, rows)
    assert_works_as_ours(ours, rows)
    assert "'Lima'" in "".join(tree_text(ours, tree) for tree in range(5))


def test_a_polars_frame_gives_its_categories_too():
    X, y = shops()
    cities = X["city"].astype(object).where(X["city"].notna(), None).tolist()
    X = pl.DataFrame({"age": X["age"].to_numpy(), "city": cities})
    X = X.cast({"city": pl.Enum(sorted(set(cities) - {None}))})
    theirs = regressor().fit(X, y)
    assert_same(import_model(theirs), theirs, X)


def test_an_unseen_category_is_missing_where_xgboost_raises():
    X, y = shops()
    theirs, unseen = regressor().fit(X, y), reordered(X, unseen=True)
    with pytest.raises(xgb.core.XGBoostError, match="not in the training set"):
        theirs.predict(unseen)
    known = {name: X[name].cat.categories for name in ("city", "store")}
    gaps = unseen.assign(**{name: unseen[name].cat.set_categories(known[name]) for name in known})
    assert_allclose(import_model(theirs).predict(unseen), theirs.predict(gaps), atol=TOLERANCE)


def test_categories_that_xgboost_has_cut_come_from_the_frame():
    X, y = shops(cities=["Köln", "Rome", "Århus", "Lima", "Łódź"])
    theirs = regressor().fit(X, y)
    with pytest.raises(ValueError, match=r"'city' are not ASCII.*import_model\(model, X\)"):
        import_model(theirs)
    with pytest.raises(ValueError, match="another order"):
        import_model(theirs, reordered(X))
    assert_same(import_model(theirs, X), theirs, X)


def test_a_booster_that_has_no_categories_takes_them_from_the_frame():
    X, y = shops()
    codes = X.assign(city=X["city"].cat.codes, store=X["store"].cat.codes).replace(-1, np.nan)
    theirs = regressor(feature_types=["q", "c", "q", "c"]).fit(codes, y)
    with pytest.raises(ValueError, match="'city' has a category dtype"):
        import_model(theirs).predict(X)
    found = import_model(theirs, X).predict(reordered(X))
    assert_allclose(found, theirs.predict(codes), atol=TOLERANCE)


@pytest.mark.parametrize(("n_levels", "missing"), [(12, np.nan), (12, 3), (700, np.nan)])
def test_columns_of_codes_take_any_number(n_levels, missing, rng):
    X = np.column_stack([rng.normal(size=3000), rng.integers(0, n_levels, 3000)])
    y = rng.normal(size=n_levels)[X[:, 1].astype(int)] + X[:, 0] / 4
    X[y > 1.5, 1] = np.nan
    theirs = regressor(feature_types=["q", "c"], missing=missing, n_estimators=10).fit(X, y)
    ours = import_model(theirs)
    odd = with_cells(X, 1, [np.nan, -1, -0.5, -1e-50, 0.9, 3.7, 5 - 1e-9, 5000, 1e12, np.inf])
    for rows in (X, odd, sparse.csr_matrix(X[:300])):
        assert_same(ours, theirs, rows)
    assert_works_as_ours(ours, np.vstack([X[:300], odd]))


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        (XGBRegressor(booster="gblinear"), "gblinear"),
        (XGBClassifier(base_score=1e-8), "predictions differ"),  # Treelite does not clip it
        (XGBRegressor(objective="binary:hinge"), "get_booster"),
        (XGBClassifier(objective="binary:logitraw"), "no probability"),
    ],
)
def test_what_would_predict_otherwise_is_refused(theirs, cause):
    X, y = numbers()
    with pytest.raises(ValueError, match=f"import_model cannot take this XGB.*{cause}"):
        import_model(theirs.set_params(n_estimators=2, n_jobs=1).fit(X, targets(y, "two")))


def test_a_missing_value_that_is_a_code_of_a_frame_is_refused():
    with pytest.raises(ValueError, match="missing=0 is also the code"):
        import_model(regressor(missing=0).fit(*shops()))


@pytest.mark.parametrize("passes_frame", [False, True])
def test_columns_may_have_a_multiindex_as_after_an_aggregation(passes_frame):
    X, y = shops()
    X.columns = pd.MultiIndex.from_product([["spent", "items"], ["mean", 90]])
    theirs = regressor().fit(X, y)
    ours = import_model(theirs, X if passes_frame else None)
    assert_same(ours, theirs, X)
    assert_works_as_ours(ours, X)
    with pytest.raises(ValueError, match="feature names should match"):
        ours.predict(X.iloc[:, [2, 1, 0, 3]])


def test_a_cell_that_a_sparse_matrix_stores_twice_is_their_sum():
    X, y = numbers(gaps=False)
    ours, whole = import_model(regressor().fit(X, y)), sparse.csc_matrix(X)
    halves = (whole.data.repeat(2) / 2, whole.indices.repeat(2), 2 * whole.indptr)
    assert_array_equal(ours.predict(sparse.csc_matrix(halves)), ours.predict(whole))
