import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_ensembles import GradientBoostingRanker


def ranker(**parameters):
    return GradientBoostingRanker(random_state=0, **parameters)


def searches(rng, n_queries=200, clicks=False):
    """Across queries a high price goes with relevance, and within each a low one does."""
    query = rng.permutation(np.arange(12 * n_queries) % n_queries)
    wealth, cheap = rng.normal(size=n_queries)[query], rng.normal(size=len(query))
    shop = rng.integers(40, size=len(query))
    X = pd.DataFrame({"price": 3 * wealth - cheap, "shop": [f"s{i}" for i in shop]})
    merit = pd.Series(cheap + shop % 2 + 4 * wealth + rng.normal(0, 0.3, len(query)))
    y = merit == merit.groupby(query).transform("max") if clicks else (merit / 2 + 9).round()
    return X, y.to_numpy(), np.array([f"q{i}" for i in query])


@pytest.mark.parametrize(
    ("clicks", "parameters"),
    [(False, {}), (True, {}), (True, {"cv": 3}), (False, {"n_estimators": 100, "subsample": 0.5})],
)
def test_it_learns_the_order_within_queries(clicks, parameters, rng):
    (X, y, query), (new, new_y, new_query) = (searches(rng, 400, clicks) for _ in range(2))
    model = ranker(**parameters).fit(X, y, groups=query)
    assert model.score(new, new_y, groups=new_query) > (0.8 if clicks else 0.96)
    cheap, dear = model.predict(pd.DataFrame({"price": [-1, 1], "shop": "s0"}))
    assert cheap > dear


def test_the_order_of_the_rows_does_not_matter(rng):
    X, y, query = searches(rng)
    X, order = X[["price"]], np.argsort(query)
    shuffled = ranker(n_estimators=20).fit(X, y, groups=query)
    in_order = ranker(n_estimators=20).fit(X.iloc[order], y[order], groups=query[order])
    assert_allclose(shuffled.predict(X), in_order.predict(X), atol=1e-9)


def test_queries_without_an_order_change_nothing(rng):
    X, y, query = searches(rng)
    more = pd.concat([X, X[:30]]), np.r_[y, np.zeros(20), np.arange(10)]
    more_queries = np.r_[query, ["nothing relevant"] * 20, [f"alone {i}" for i in range(10)]]
    plain = ranker(learning_rate=0.3).fit(X, y, groups=query)
    padded = ranker(learning_rate=0.3).fit(*more, groups=more_queries)
    assert_array_equal(padded.predict(X), plain.predict(X))
    assert plain.score(*more, groups=more_queries) == plain.score(X, y, groups=query)


def test_held_out_queries_are_whole(rng):
    """Rows of one query share a slope, which only a leak between the folds could use."""
    query, x = np.arange(3000) // 30, rng.integers(2, size=3000)
    X, y = np.c_[x, query % 2 * 100 + query], x ^ rng.integers(2, size=100)[query]
    model = ranker().fit(X, 1 + y, groups=query)
    assert model.validation_score_[-1] > 0.9 * 0.25 / 2


def test_one_long_query_is_enough(rng):
    X = rng.normal(size=(10_000, 2))
    y, query = np.digitize(X[:, 0], [0, 1, 2]), np.zeros(10_000)
    assert ranker().fit(X, y, groups=query).score(X, y, groups=query) == pytest.approx(1)


def test_a_weight_of_two_on_a_query_equals_a_copy_of_it(rng):
    X, y, query = searches(rng, 20)
    X, twice = X[["price"]].round(), query < "q13"
    model = ranker(n_estimators=5, min_samples_leaf=1)
    expected = model.fit(X, y, 1 + twice, groups=query).predict(X)
    copies = np.r_[query, np.char.add(query[twice], " again")]
    model.fit(pd.concat([X, X[twice]]), np.r_[y, y[twice]], groups=copies)
    assert_allclose(model.predict(X), expected, atol=1e-9)


def test_it_stops_on_given_queries(rng):
    (X, y, query), (X_val, y_val, query_val) = searches(rng), searches(rng)
    model = ranker().fit(X, y, groups=query, X_val=X_val, y_val=y_val, groups_val=query_val)
    assert 10 < model.n_estimators_ == model.validation_score_.argmin() + 1 < 1000
    with pytest.raises(ValueError, match="needs groups_val"):
        model.fit(X, y, groups=query, X_val=X_val, y_val=y_val)


def test_groups_reach_fit_and_score_in_a_search_of_a_pipeline(rng):
    X, y, query = searches(rng)
    pipeline = make_pipeline(FunctionTransformer(), ranker())
    grid = {"gradientboostingranker__n_estimators": [1, 50]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(2), error_score="raise")
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        search.fit(X, y, groups=query)
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(X, y, groups=query).best_index_ == 1
        assert search.score(X, y, groups=query) > 0.95


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        ([0, 1, 2], None, "needs groups"),
        ([0, 1, 2], [3], "one value per row"),
        ([0, 1, 2], ["a", "a", None], "missing values"),
        ([0, 1, -1], [0, 0, 0], "from 0 to 31"),
        ([0, 1, 250], [0, 0, 0], "Cut it into a few grades"),
        ([0, 1, np.nan], [0, 0, 0], "NaN"),
        ([0, 0, 2], [0, 0, 1], "No query has rows of different|needs a query that has"),
    ],
)
def test_bad_rows_are_refused_by_fit_and_score(y, groups, message):
    X, model = [[0], [1], [2]], ranker(n_estimators=1)
    model.fit(X, [0, 1, 2], groups=[0, 0, 0])
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match=message):
            method(X, y, groups=groups)


def test_a_warm_start_keeps_the_loss(rng):
    X, y, query = searches(rng, clicks=True)
    model, graded = ranker(n_estimators=10, warm_start=True), y * (1 + (query == "q0"))
    model.fit(X, y, groups=query).set_params(n_estimators=20).fit(X, graded, groups=query)
    assert model.loss_ == "softmax"
    assert (np.diff(model.train_score_) < 0.01).all()
    assert ranker(n_estimators=1).fit(X, graded, groups=query).loss_ == "squared_error"
