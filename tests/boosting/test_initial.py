import numpy as np
import pytest
from estimators import mixed_table
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor


def test_trees_fit_what_a_pipeline_on_named_columns_leaves(rng):
    (X, y), weight = mixed_table(rng), rng.integers(0, 3, 600)
    linear = make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression())
    model = GradientBoostingRegressor(n_estimators=9, init=linear, random_state=0).fit(X, y, weight)
    assert not hasattr(linear[-1], "coef_")

    first = linear.fit(X, y, linearregression__sample_weight=weight).predict(X)
    rest = GradientBoostingRegressor(n_estimators=9, init="zero", random_state=0)
    X = X.drop(columns="large")  # its statistics describe y, so they differ for the residuals
    assert_allclose(
        model.fit(X, y, weight).predict(X), first + rest.fit(X, y - first, weight).predict(X)
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_classifier_starts_from_the_probabilities_or_margins_of_init(n_classes, rng):
    X, y = rng.normal(size=(90, 2)), np.array(list("zyx"))[np.arange(90) % n_classes]
    for init, method in [
        (LogisticRegression(), "predict_proba"),
        (RidgeClassifier(), "decision_function"),
    ]:
        model = GradientBoostingClassifier(n_estimators=1, learning_rate=0, init=init).fit(X, y)
        assert_allclose(getattr(model, method)(X), getattr(init.fit(X, y), method)(X))


def test_a_trained_init_may_know_only_some_classes(rng):
    X, y = rng.normal(size=(90, 2)), np.arange(90) % 3
    trained = LogisticRegression().fit(X[y > 0], y[y > 0])
    model = GradientBoostingClassifier(
        n_estimators=1, learning_rate=0, init=FrozenEstimator(trained)
    )
    assert_allclose(model.fit(X, y).predict_proba(X)[:, 1:], trained.predict_proba(X), atol=1e-6)


def test_init_does_not_see_the_rows_of_early_stopping(rng):
    model = GradientBoostingRegressor(init=KNeighborsRegressor(1), n_iter_no_change=2)
    model.fit(rng.random((200, 2)), rng.random(200))
    assert model.init_.n_samples_fit_ == 180
    assert model.validation_score_[0] > 0.05


def test_an_init_without_weights_is_named(rng):
    with pytest.raises(
        ValueError, match=r"'init'.*KNeighborsRegressor does not take sample_weight"
    ):
        GradientBoostingRegressor(init=KNeighborsRegressor()).fit(
            np.eye(9), range(9), rng.random(9)
        )


def test_the_default_init_predicts_the_best_constant():
    X, y = np.eye(4), [0, 0, 0, 1]
    assert_allclose(GradientBoostingRegressor().fit(X, y).init_.predict(X), 0.25)
    assert_allclose(GradientBoostingClassifier().fit(X, y).init_.predict_proba(X)[0], [0.75, 0.25])


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_log_link_recovers_from_an_init_that_predicts_below_zero(loss, rng):
    X = rng.normal(size=(500, 2))
    y = np.exp(X[:, 0] + rng.normal(0, 0.1, 500))
    model = GradientBoostingRegressor(loss=loss, init=LinearRegression(), n_estimators=150).fit(
        X, y
    )
    assert model.init_.predict(X).min() < 0
    assert np.median(abs(np.log(model.predict(X) / y))[model.init_.predict(X) < 0]) < 0.2
