import numpy as np
import pandas as pd
import pytest
from estimators import both_kinds, make, mixed_table, scores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import mean_pinball_loss
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_ensembles import (
    GradientBoostingRegressor,
    ModelBoostingClassifier,
    ModelBoostingRegressor,
)


@parametrize_with_checks(
    [
        ModelBoostingClassifier(n_estimators=3, learning_rate=0.8),
        ModelBoostingRegressor(n_estimators=3, learning_rate=0.8),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_boosted_ridge_converges_to_least_squares(coarse, rng):
    X, Y, weight = coarse[0], np.column_stack([coarse[1], rng.random(600)]), rng.random(600)
    model = ModelBoostingRegressor(Ridge(1e5), n_estimators=40, learning_rate=0.5).fit(X, Y, weight)
    assert_allclose(model.predict(X), LinearRegression().fit(X, Y, weight).predict(X), atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosted_lines_converge_to_logistic_regression(n_classes, coarse):
    X, y = coarse[0], pd.qcut(coarse[1], n_classes, labels=list("abc")[:n_classes])
    model = ModelBoostingClassifier(LinearRegression(), learning_rate=0.7).fit(X, y)
    # On columns this large, its penalty is as good as none.
    expected = LogisticRegression(solver="newton-cg", tol=1e-7).fit(100 * X, y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(100 * X), atol=1e-3)


def test_a_log_link_converges_to_poisson_regression(coarse):
    X, y = coarse[0], 1000 * np.exp(coarse[1] / 2)
    model = ModelBoostingRegressor(LinearRegression(), loss="poisson", learning_rate=0.7).fit(X, y)
    expected = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert_allclose(model.predict(X), expected.predict(X), rtol=1e-5)


@pytest.mark.parametrize("step", [1.0, "line_search"])
def test_with_trees_and_squared_error_it_equals_gradient_boosting(step, coarse):
    settings = {"n_estimators": 8, "init": LinearRegression(), "random_state": 0}
    model = ModelBoostingRegressor(step=step, **settings).fit(*coarse)
    expected = GradientBoostingRegressor(max_depth=3, min_samples_leaf=1, **settings).fit(*coarse)
    assert_allclose(model.train_score_, expected.train_score_)
    assert_allclose(model.estimator_weights_, 0.1)


def test_each_member_learns_from_its_share_of_the_rows(coarse):
    model = ModelBoostingRegressor(n_estimators=20, subsample=0.25, random_state=0).fit(*coarse)
    assert np.mean([tree.tree_.n_node_samples[0] for tree in model.estimators_]) == pytest.approx(
        150, abs=8
    )
    assert model.oob_improvement_[:10].min() > 0


def test_the_line_search_finds_the_best_step_of_a_kinked_loss(coarse):
    X, y = coarse[0], 500 * coarse[1]
    model = ModelBoostingRegressor(loss="quantile", n_estimators=1, learning_rate=1).fit(X, y)
    start = model.init_.predict(X)
    losses = [
        mean_pinball_loss(y, start + s * (model.predict(X) - start), alpha=0.9)
        for s in (1, 0.99, 1.01)
    ]
    assert np.argmin(losses) == 0


@both_kinds
def test_stages_warm_starts_and_early_stopping_agree(kind, rng):
    (X, y), (X_val, y_val) = mixed_table(rng), mixed_table(rng)
    y, y_val, settings = target_for(kind, y), target_for(kind, y_val), {"learning_rate": 0.8}
    stopped = make("ModelBoosting", kind, **settings).fit(X, y, X_val=X_val, y_val=y_val)
    assert 2 < len(stopped.estimators_) == stopped.n_estimators_ < 60
    warm = make("ModelBoosting", kind, n_estimators=2, warm_start=True, **settings).fit(X, y)
    assert_array_equal(list(stopped.staged_predict(X))[1], warm.predict(X))
    warm.set_params(n_estimators=stopped.n_estimators_).fit(X, y)
    assert_array_equal(scores(warm, X), scores(stopped, X))


def test_a_member_gets_x_as_it_was_given():
    texts, y = ["good film", "bad film", "good plot", "bad plot"] * 10, ["yes", "no"] * 20
    model = ModelBoostingClassifier(
        make_pipeline(CountVectorizer(), Ridge()), n_estimators=5, subsample=0.7
    )
    assert model.fit(texts, y).predict(["bad", "good"]).tolist() == ["no", "yes"]


def test_a_member_that_cannot_serve_is_named(coarse):
    with pytest.raises(ValueError, match="must be a regressor"):
        ModelBoostingClassifier(LogisticRegression()).fit(coarse[0], coarse[1] > 1)
    with pytest.raises(ValueError, match="KNeighborsRegressor does not take sample_weight"):
        ModelBoostingRegressor(KNeighborsRegressor()).fit(*coarse, np.arange(600))
