"""Bars and callbacks of the methods that work in rounds."""

import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit
from watchers import Collector, Recorder

from sklearn_ensembles import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    ModelBoostingRegressor,
)
from sklearn_ensembles._boosting import search

X, TARGET = make_friedman1(200, noise=1, random_state=0)
y = (np.median(TARGET) < TARGET).astype(int)

FIXED = [
    GradientBoostingClassifier(n_estimators=8, random_state=0),
    ModelBoostingRegressor(n_estimators=8, random_state=0),
    AdaBoostClassifier(n_estimators=8, random_state=0),
    AdaBoostRegressor(Ridge(), n_estimators=8, learning_rate=0.1, random_state=0),
]
STOPPED_EARLY = [
    GradientBoostingClassifier(learning_rate=0.3, random_state=0, n_jobs=2),
    GradientBoostingRegressor(cv=TimeSeriesSplit(3), learning_rate=0.3, random_state=0),
    GradientBoostingRegressor(n_estimators=200, n_iter_no_change=3, random_state=0),
    AdaBoostClassifier(n_iter_no_change=3, random_state=0),
]


def outputs(model):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("model", FIXED + STOPPED_EARLY, ids=str)
def test_watching_changes_nothing(model):
    recorder, plain = Recorder(), clone(model).fit(X, y)
    watched = clone(model).set_params(verbose=1).set_callbacks(recorder).fit(X, y)
    assert recorder.is_well_nested()
    assert recorder.count("round") > 1
    assert_array_equal(outputs(watched), outputs(plain))
    assert_array_equal(*(getattr(one, "validation_score_", 0) for one in (watched, plain)))


@pytest.mark.parametrize("model", FIXED, ids=str)
def test_a_stopped_fit_equals_a_shorter_one(model):
    stopped = clone(model).set_callbacks(Recorder("round", 3)).fit(X, y)
    assert_array_equal(outputs(stopped), outputs(clone(model).set_params(n_estimators=3).fit(X, y)))


@pytest.mark.parametrize("model", FIXED + STOPPED_EARLY[:1], ids=str)
def test_callbacks_get_the_model_of_each_round(model):
    collector = Collector("round", 5)
    model = clone(model).fit(np.hstack([X[:, ::-1], X]), y)  # which must leave no trace
    model.set_callbacks(collector).fit(X, y)
    expected = [*model.staged_predict(X), model.predict(X)]
    assert_allclose([so_far.predict(X) for so_far in collector.models], expected)


def test_the_models_so_far_of_a_warm_start_include_the_earlier_rounds():
    collector = Collector()
    model = GradientBoostingRegressor(n_estimators=3, warm_start=True).fit(X, y)
    model.set_params(n_estimators=5).set_callbacks(collector).fit(X, y)
    assert [len(so_far.estimators_) for so_far in collector.models] == [4, 5, 5]
    assert_array_equal(collector.models[0].predict(X), list(model.staged_predict(X))[3])


@pytest.mark.parametrize(
    ("settings", "n_folds"), [({}, 2), ({"cv": TimeSeriesSplit(3)}, 1), ({"init": Ridge()}, 1)]
)
def test_a_stop_among_the_candidates_keeps_what_has_been_fitted(settings, n_folds):
    recorder = Recorder("trial round", 20)
    model = GradientBoostingRegressor(random_state=0, **settings).set_callbacks(recorder)
    model.fit(X, TARGET).set_callbacks()
    assert (recorder.count("trial round"), recorder.count("round")) == (20, 0)
    assert (model.n_folds_, len(model.candidates_)) == (n_folds, 1)
    assert pickle.loads(pickle.dumps(model)).score(X, TARGET) > 0.3


def test_a_stop_on_further_folds_keeps_the_comparison_before_it(monkeypatch):
    monkeypatch.setattr(search, "_is_in_doubt", lambda *trials: False)
    counter = Recorder()
    model = GradientBoostingRegressor(learning_rate=0.3, random_state=0).set_callbacks(counter)
    compared = model.fit(X, TARGET).candidates_

    monkeypatch.setattr(search, "_is_in_doubt", lambda *trials: True)
    model.set_callbacks(Recorder("trial round", counter.count("trial round") + 2)).fit(X, TARGET)

    assert (model.candidates_, model.n_folds_) == (compared, 2)
    assert model.validation_score_[-1] == min(one["held_out_loss"] for one in compared)


def test_a_perfect_member_is_the_last_round_that_callbacks_hear_of():
    recorder = Recorder()
    AdaBoostClassifier().set_callbacks(recorder).fit(y[:, None], y)
    assert (recorder.count("round"), recorder.count("side round")) == (1, 2)  # of two side fits


def test_the_default_fit_shows_each_candidate_and_then_the_best_round(capsys):
    model = GradientBoostingRegressor(learning_rate=0.3, verbose=1, random_state=0).fit(X, TARGET)
    *trials, last = (line.split("\r")[-1] for line in capsys.readouterr().err.split("\n")[:-1])
    for line, candidate in zip(trials, model.candidates_, strict=True):
        assert re.match(f"Candidate .*validation loss {candidate['held_out_loss']:.5g}", line)
    assert last.startswith("Boosting 6 folds")
    curve = model.validation_score_
    assert f"best at {curve.argmin() + 1}, validation loss {curve[-1]:.5g}" in last
