import numpy as np
import pandas as pd
import pytest
from estimators import both_kinds, make, quick
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_ensembles import (
    BaggingRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from sklearn_ensembles.export import onnx_inputs, to_onnx
from sklearn_ensembles.inspection import shap_values


def policies(rng, n_rows=3000):
    """With their claims, and their true yearly rates. Some brokers sell only short policies."""
    broker, age = rng.integers(60, size=n_rows), rng.uniform(size=n_rows)
    years = rng.uniform(0.5, 1, n_rows) * np.where(broker % 2, 0.2, 3)
    rate = np.exp(age + (broker % 3 == 0))
    X = pd.DataFrame({"broker": [f"b{i}" for i in broker], "age": age, "log_years": np.log(years)})
    return X, rng.poisson(years * rate), rate


def pricing(**parameters):
    defaults = {"loss": "poisson", "offset_column": "log_years"}
    return make("GradientBoosting", "Regressor", **defaults | parameters)


@pytest.mark.parametrize("n_estimators", ["auto", 30])
def test_half_the_exposure_gives_half_the_claims(n_estimators, rng):
    X, y, _ = policies(rng)
    model = pricing(n_estimators=n_estimators).fit(X, y)
    halved = X.assign(log_years=X["log_years"] - np.log(2))
    assert_allclose(model.predict(halved), model.predict(X) / 2, rtol=1e-12)
    assert model.feature_importances_[2] == 0


def test_the_rates_are_learnt_although_exposure_goes_with_a_category(rng):
    X, y, rate = policies(rng, 8000)
    yearly = pricing().fit(X, y).predict(X.assign(log_years=0.0))
    assert abs(np.log(yearly / rate)).mean() < 0.08


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "quantile"])
def test_without_a_link_it_equals_boosting_on_the_difference(loss, coarse, rng):
    (X, y), offset = coarse, rng.integers(-99, 99, 600)
    y, model = np.round(64 * y) / 64, quick("GradientBoosting", "Regressor", loss=loss, init="zero")
    expected = model.fit(X, y).predict(X) + offset
    with_offset = np.column_stack([X, offset])
    found = model.set_params(offset_column=4).fit(with_offset, y + offset).predict(with_offset)
    assert_allclose(found, expected, atol=1e-6)


def test_a_classifier_adds_it_to_the_log_odds(rng):
    X = rng.normal(size=(4000, 2))
    y = rng.logistic(size=4000) < 2 * X[:, 0] + np.sign(X[:, 1])
    X[:, 0] *= 2
    model = GradientBoostingClassifier(offset_column=0, random_state=0).fit(X, y)
    assert_allclose(model.decision_function([[0, -1], [0, 1], [3, 1]]), [-1, 1, 4], atol=0.3)


def test_it_follows_the_rows_through_a_search(rng):
    X, y, _ = policies(rng, 600)
    grid = {"gradientboostingregressor__offset_column": [None, "log_years"]}
    search = GridSearchCV(make_pipeline(pricing(n_estimators=3)), grid, cv=2).fit(X, y)
    assert list(search.best_params_.values()) == ["log_years"]


def test_its_shap_value_is_its_distance_from_the_training_mean(rng):
    X, y, _ = policies(rng, 600)
    found = shap_values(pricing(n_estimators=5).fit(X, y), X).values[:, 2]
    assert_allclose(found, X["log_years"] - X["log_years"].mean(), atol=1e-12)


@both_kinds
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_missing_or_infinite_offset_is_refused(kind, bad, rng):
    X, y, _ = policies(rng, 200)
    model = quick("GradientBoosting", kind, offset_column="log_years").fit(X, y > 1)
    X.loc[7, "log_years"] = bad
    for call in (
        model.predict,
        lambda X: onnx_inputs(to_onnx(model), X),
        lambda X: model.fit(X, y > 1),
    ):
        with pytest.raises(ValueError, match="'log_years' is missing or infinite in 1 of 200"):
            call(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (pricing(offset_column="broker"), "must hold numbers"),
        (pricing(offset_column="years"), "offset_column"),
        (pricing(init=Ridge()), "a second time"),
        (GradientBoostingClassifier(offset_column=2), "for two classes"),
    ],
)
def test_an_offset_that_has_no_meaning_is_refused(model, message, rng):
    X, y, _ = policies(rng, 200)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y % 3)


def test_a_warm_start_keeps_its_offset(rng):
    X, y, _ = policies(rng, 600)
    X = X.drop(columns="broker")
    model = pricing(n_estimators=3, warm_start=True).fit(X, y).set_params(n_estimators=6).fit(X, y)
    assert_allclose(model.predict(X), pricing(n_estimators=6).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="cannot change offset_column"):
        model.set_params(offset_column=None).fit(X, y)


@pytest.mark.parametrize("loss", ["tweedie", "gamma"])
@pytest.mark.parametrize("stopping", [{}, {"n_iter_no_change": 10}], ids=["default", "stopped"])
def test_predicted_amounts_add_up_to_the_total(loss, stopping, rng):
    X, claims, _ = policies(rng)
    y = rng.gamma(0.3 * claims + 0.2 * (loss == "gamma"), 500)
    weight = rng.uniform(0.5, 2, len(y))
    model = pricing(loss=loss, **stopping).fit(X, y, weight)
    assert model.predict(X) @ weight == pytest.approx(y @ weight, rel=1e-9)


def test_shares_fit_like_the_trials_behind_them(rng):
    X, trials = rng.integers(5, size=(200, 2)), rng.integers(1, 9, 200)
    hits = rng.binomial(trials, (X[:, 0] + 1) / 6)
    settings = {"n_estimators": 8, "min_samples_leaf": 1, "max_depth": 2}
    shares = GradientBoostingRegressor(loss="log_loss", **settings).fit(X, hits / trials, trials)
    outcomes = np.concatenate([np.arange(n) < k for n, k in zip(trials, hits, strict=True)])
    classifier = GradientBoostingClassifier(**settings).fit(X.repeat(trials, axis=0), outcomes)
    assert_allclose(shares.predict(X), classifier.predict_proba(X)[:, 1], atol=1e-6)
    with pytest.raises(ValueError, match="proportions from 0 to 1"):
        shares.fit(X, hits)


def test_bagging_refuses_to_draw_the_columns_of_a_member_with_an_offset(coarse):
    bagging = BaggingRegressor(GradientBoostingRegressor(offset_column=1), max_features=0.75)
    with pytest.raises(ValueError, match="offset_column"):
        bagging.fit(*coarse)
