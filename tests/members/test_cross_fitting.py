"""`fit_transform` of votes and stacks, which must not leak y into the next step of a pipeline."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from member_stubs import LastRowSeen, Recorder, RecordingRegressor, blobs, line, numbered
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from watchers import Recorder as Stopper

from sklearn_ensembles import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)

every_regressor = pytest.mark.parametrize("make", [VotingRegressor, StackingRegressor])
MEMORISING = [("knn", KNeighborsRegressor(1))]


@every_regressor
def test_the_next_step_of_a_pipeline_does_not_trust_a_member_that_memorises(make):
    ensemble = make([("line", Ridge()), *MEMORISING])
    pipeline = make_pipeline(ensemble, LinearRegression()).fit(*line(300, noise=2))

    assert abs(pipeline[-1].coef_[1]) < 0.2  # on in-sample predictions it is 1
    assert pipeline.score(*line(2000, noise=2, seed=1)) > 0.55


@pytest.mark.parametrize(
    ("make", "options", "method"),
    [
        (VotingClassifier, {}, "predict"),
        (VotingClassifier, {"voting": "soft"}, "predict_proba"),
        (StackingClassifier, {}, "predict_proba"),
        (StackingClassifier, {"stack_method": "predict", "refit": False}, "predict"),
    ],
)
def test_a_classifier_gives_out_of_fold_columns_with_their_names(make, options, method):
    X, y = blobs(spread=3)
    members = [("knn", KNeighborsClassifier(1)), ("bayes", GaussianNB())]
    ensemble = make(members, **options).set_output(transform="pandas")
    frame = pd.DataFrame(X, index=range(100, 160))
    found = ensemble.fit_transform(frame, y)

    expected = [cross_val_predict(member, X, y, method=method) for _, member in members]
    assert_allclose(found, np.column_stack(expected))
    assert_array_equal(found.columns, ensemble.transform(frame).columns)
    assert found.index.equals(frame.index)


@every_regressor
@pytest.mark.parametrize(
    "cv",
    [
        None,
        TimeSeriesSplit(3, gap=2),
        ShuffleSplit(3, random_state=0),
        PredefinedSplit(np.repeat([-1, 0], [59, 1])),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_every_row_is_predicted_by_a_model_that_has_not_seen_it(make, cv):
    X, y = line()
    found = make(MEMORISING, cv=cv).fit_transform(X, y)[:, 0]

    assert np.isfinite(found).all()
    assert not np.isclose(found, y).any()


@every_regressor
def test_the_start_of_a_time_series_is_predicted_without_later_rows(make):
    ensemble = make([("last", LastRowSeen())], cv=TimeSeriesSplit(3))
    found = ensemble.fit_transform(numbered(40), np.arange(40))[:, 0]

    assert found[:10].max() == 9
    assert_array_equal(found[10:], np.repeat([9, 19, 29], 10))


@every_regressor
def test_further_folds_keep_groups_whole_or_are_refused(make):
    groups = np.arange(60) // 5
    ensemble = make(MEMORISING, cv=[(np.arange(30), np.arange(30, 60))])

    assert (ensemble.fit_transform(groups[:, None], groups, groups=groups)[:, 0] != groups).all()
    with pytest.raises(ValueError, match="a single row or group"):
        ensemble.fit_transform(groups[:, None], groups, groups=groups // 6)


@every_regressor
def test_a_frozen_member_predicts_every_row_itself(make):
    X, y = line()
    trained = Ridge().fit(*line(seed=1))
    ensemble = make([("old", FrozenEstimator(trained))], cv=TimeSeriesSplit(3))

    assert_allclose(ensemble.fit_transform(X, y)[:, 0], trained.predict(X))


@every_regressor
@pytest.mark.parametrize("is_routed", [False, True])
def test_weights_reach_the_fold_models_inside_a_pipeline(make, is_routed):
    (X, y), weight = line(noise=1), np.arange(60.0) + 1
    expected = cross_val_predict(Ridge(), X, y, params={"sample_weight": weight})
    with sklearn.config_context(enable_metadata_routing=is_routed):
        member, last = Ridge(), RecordingRegressor()
        keyword = f"{make.__name__.lower()}__sample_weight"
        if is_routed:
            keyword = "sample_weight"
            member.set_fit_request(sample_weight=True)
            last.set_fit_request(sample_weight=False)
        make_pipeline(make([("line", member)]), last).fit(X, y, **{keyword: weight})

    assert_allclose(last.X_[:, 0], expected)


@pytest.mark.parametrize(
    ("make", "options"),
    [(VotingRegressor, {}), (VotingRegressor, {"weights": "greedy"}), (StackingRegressor, {})],
)
def test_each_fold_model_is_fitted_once(make, options):
    Recorder.calls.clear()
    make([("counted", RecordingRegressor())], cv=3, **options).fit_transform(*line())

    assert Recorder.calls.count("fit") == 3 + 1


@every_regressor
@pytest.mark.parametrize("step", ["member", "fold member"])
def test_a_stopped_fit_gives_the_columns_of_transform(make, step):
    X, y = line()
    ensemble = make([("line", Ridge()), *MEMORISING], cv=TimeSeriesSplit(3))
    found = ensemble.set_callbacks(Stopper(step, 1)).fit_transform(X, y)

    assert found.shape == ensemble.transform(X).shape
    assert np.isfinite(found).all()
