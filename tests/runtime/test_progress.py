"""What holds for the bars and callbacks of every ensemble."""

import inspect
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from estimators import CLASSES
from sklearn import config_context
from sklearn.base import clone
from sklearn.callback import ScoringMonitor
from sklearn.datasets import make_classification
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from watchers import Propagated, Recorder

import sklearn_ensembles
from sklearn_ensembles import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn_ensembles._runtime.progress import Progress, bar_class
from sklearn_ensembles._runtime.stopping import EarlyStopping

X, y = make_classification(100, 5, flip_y=0.3, random_state=0)
ROUTES = "scoring_val" in inspect.signature(ScoringMonitor).parameters

families = pytest.mark.parametrize(
    ("model", "step"),
    [
        (GradientBoostingClassifier(n_estimators=3), "round"),
        (AdaBoostClassifier(n_estimators=3, random_state=0), "round"),
        (RandomForestClassifier(3), "tree"),
        (BaggingClassifier(GaussianNB(), 3), "member"),
    ],
    ids=["boosting", "adaboost", "forest", "bagging"],
)


def test_every_ensemble_takes_verbose_and_callbacks():
    for name in set(CLASSES) - {
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
    }:
        ensemble = getattr(sklearn_ensembles, name)
        assert "verbose" in inspect.signature(ensemble).parameters, name
        assert hasattr(ensemble, "set_callbacks"), name


def test_one_module_touches_the_experimental_callback_module():
    sources = Path(sklearn_ensembles.__file__).parent.rglob("*.py")
    marks = ("sklearn.callback", "import callback", "_skl_callbacks", "_callback_context")
    touching = [p.name for p in sources if any(mark in p.read_text("utf-8") for mark in marks)]
    assert touching == ["callbacks.py"]


@families
def test_callbacks_arrive_from_a_search_and_a_pipeline(model, step):
    recorder, pipeline = Propagated(), Pipeline([("scale", StandardScaler()), ("model", model)])
    search = GridSearchCV(pipeline, {"model__n_estimators": [2]}, cv=2, error_score="raise")
    search.set_callbacks(recorder).fit(X, y)
    assert recorder.count(step) == 2 * 3
    assert [hook for hook, _ in recorder.events].count("setup") == 1
    search.best_estimator_[-1].fit(X, y)
    assert recorder.count(step) == 2 * 3


@families
def test_an_error_in_a_callback_tears_it_down_and_keeps_the_earlier_model(model, step):
    class Failing(Recorder):
        def on_fit_task_end(self, estimator, context):
            raise TimeoutError

    model, callback = clone(model).fit(X, y), Failing()
    before = dict(vars(model.set_callbacks(callback)))
    with pytest.raises(TimeoutError):
        model.fit(X[:, :2], y)
    assert callback.events[-2:] == [("begin", step), ("teardown", "fit")]
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@families
def test_a_scoring_monitor_scores_each_step_with_the_weights(model, step):
    monitor = ScoringMonitor(**{"scoring_train" if ROUTES else "scoring": "accuracy"})
    weight = np.arange(1.0, 101)
    model = clone(model).set_callbacks(monitor).fit(X, y, weight)
    rows = getattr(monitor.get_logs(), "train_scores" if ROUTES else "data")
    scores = [row["accuracy"] for row in rows if row["task_name"] == step]
    assert len(scores) == 3
    assert scores[-1] == accuracy_score(y, model.predict(X), sample_weight=weight)


def test_validation_rows_do_not_reach_a_scorer_that_did_not_ask():
    monitor = ScoringMonitor(**{"scoring_train" if ROUTES else "scoring": "accuracy"})
    GradientBoostingClassifier(n_estimators=2).set_callbacks(monitor).fit(X, y, X_val=X, y_val=y)
    assert getattr(monitor.get_logs(), "train_scores" if ROUTES else "data")


@pytest.mark.skipif(not ROUTES, reason="scikit-learn 1.9 routes nothing to callbacks")
@pytest.mark.parametrize(
    "model", [GradientBoostingClassifier(n_estimators=3), BaggingClassifier(GaussianNB(), 3)]
)
def test_validation_rows_are_routed_to_a_callback_that_asks(model):
    with config_context(enable_metadata_routing=True):
        monitor = ScoringMonitor(scoring_val="accuracy")
        monitor.set_on_fit_task_end_request(X_val=True, y_val=True)
        model = clone(model).set_callbacks(monitor).fit(X[30:], y[30:], X_val=X[:30], y_val=y[:30])
    (whole,) = (row for row in monitor.get_logs().val_scores if row["task_name"] == "fit")
    assert whole["accuracy"] == model.score(X[:30], y[:30])


@families
def test_verbose_without_tqdm_names_the_extra_and_a_quiet_fit_needs_none(
    model, step, monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    clone(model).fit(X, y)
    assert capsys.readouterr() == ("", "")
    with pytest.raises(ModuleNotFoundError, match="'progress' extra"):
        clone(model).set_params(verbose=1).fit(X, y)


def test_the_time_left_runs_to_the_soonest_end(monkeypatch, capsys):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr("tqdm.std.time", lambda: clock.now)
    stopping = EarlyStopping(patience=10, tol=0)
    with Progress(bar_class()).stage("Boosting", "round", 50, "loss", stopping) as stage:
        for loss in stage.follow([3.0, 2.0, 2.5]):
            clock.now += 2
            stopping.should_stop(loss)
            stage.end_step(loss)
    shown = capsys.readouterr().err
    assert "3/12+, 00:18 left, loss 2.5" in shown
    assert "3 in 00:06, best at 2, loss 2" in shown


@families
def test_the_bar_of_a_stopped_fit_says_so(model, step, capsys):
    clone(model).set_params(verbose=1).set_callbacks(Recorder(step, 2)).fit(X, y)
    assert re.search(r"2 in [\d:]+, stopped", capsys.readouterr().err)
