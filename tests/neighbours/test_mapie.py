import numpy as np
import pytest
from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
)
from numpy.testing import assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from sklearn_ensembles import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
)

TRAIN, CALIBRATE, TEST = slice(300), slice(300, 600), slice(600, None)
BOOSTING = GradientBoostingRegressor(n_estimators=40, learning_rate=0.2, random_state=0)


def assert_covers(conformal, X, y):
    """About 90% of new rows, and more tightly than an interval that ignores X."""
    low, high = conformal.predict_interval(X[TEST])[1][:, :, 0].T
    assert np.mean((low <= y[TEST]) & (y[TEST] <= high)) == pytest.approx(0.9, abs=0.06)
    assert np.mean(high - low) < 0.75 * np.ptp(np.quantile(y, [0.05, 0.95]))


@pytest.mark.parametrize(
    "model",
    [
        BOOSTING,
        RandomForestRegressor(20, random_state=0),
        StackingRegressor([("boosting", BOOSTING)], cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_split_intervals_on_text_and_dates_come_from_a_frozen_model(flats, model):
    X, y = flats
    expected = model.fit(X[TRAIN], y[TRAIN]).predict(X)
    conformal = CrossConformalRegressor(FrozenEstimator(model), method="base")
    conformal.fit_conformalize(X[CALIBRATE], y[CALIBRATE])
    assert_array_equal(conformal.predict(X), expected)
    assert_covers(conformal, X, y)
    with pytest.raises(ValueError, match="area"):
        conformal.predict_interval(X.drop(columns="area"))
    del model.n_features_in_  # then MAPIE does not try its row of zeros
    split = SplitConformalRegressor(model).conformalize(X[CALIBRATE], y[CALIBRATE])
    assert_array_equal(conformal.predict_interval(X)[1], split.predict_interval(X)[1])


def test_split_sets_on_text_and_dates_come_from_a_frozen_model(flats):
    X, y = flats
    classes = np.digitize(y, [1, 3])
    model = GradientBoostingClassifier(n_estimators=30, random_state=0)
    model.fit(X[TRAIN], classes[TRAIN])
    conformal = CrossConformalClassifier(FrozenEstimator(model))
    conformal.fit_conformalize(X[CALIBRATE], classes[CALIBRATE])
    sets = conformal.predict_set(X[TEST])[1][:, :, 0]
    assert sets[np.arange(len(sets)), classes[TEST]].mean() == pytest.approx(0.9, abs=0.06)
    assert sets.sum(axis=1).mean() < 1.5
    del model.n_features_in_  # then MAPIE does not try its row of zeros
    split = SplitConformalClassifier(model).conformalize(X[CALIBRATE], classes[CALIBRATE])
    assert_array_equal(sets, split.predict_set(X[TEST])[1][:, :, 0])


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("column", ["city", "listed"])
def test_mapie_still_tries_a_row_of_zeros_on_a_model_with_n_features_in(flats, column):
    """Once this fails, doc/other_tools.md can show the split-conformal classes."""
    X, y = flats[0][[column]], flats[1]
    refusal = f"not appear fitted.*Column .*{column}.* holds numbers"
    for conformal in (
        SplitConformalRegressor(BOOSTING.fit(X, y)),
        SplitConformalRegressor(make_pipeline(BOOSTING)),
        SplitConformalRegressor(BOOSTING, prefit=False).fit(X, y),
    ):
        with pytest.raises(UserWarning, match=refusal):
            conformal.conformalize(X, y)


def test_cross_conformal_intervals_work_as_they_are(flats):
    X, y = flats
    conformal = CrossConformalRegressor(BOOSTING, cv=3, random_state=0)
    assert_covers(conformal.fit_conformalize(X[:600], y[:600]), X, y)


def test_conformalized_quantiles_work_as_they_are(flats):
    X, y = flats
    model = GradientBoostingRegressor(
        loss="quantile", n_estimators=60, learning_rate=0.2, random_state=0
    )
    conformal = ConformalizedQuantileRegressor(model).fit(X[TRAIN], y[TRAIN])
    assert_covers(conformal.conformalize(X[CALIBRATE], y[CALIBRATE]), X, y)
