"""Bars and callbacks of the ensembles whose members are fitted side by side."""

import pickle
import re

import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from watchers import Collector, Recorder

from sklearn_ensembles import (
    BaggingClassifier,
    CascadeClassifier,
    ExtraTreesRegressor,
    MetaclassStackingClassifier,
    OneVsRestCascadeClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn_ensembles.inspection import member_report

X, y = make_blobs(200, centers=4, cluster_std=2, random_state=1)
MEMBERS = [
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier()),
    ("lda", LinearDiscriminantAnalysis()),
]

FOREST = RandomForestClassifier(8, oob_score=True, random_state=0)
BAG = BaggingClassifier(MEMBERS[:2], 4, oob_score=True, random_state=0)
NEED_ALL = [
    MetaclassStackingClassifier(GaussianNB(), cv=2, random_state=0),
    CascadeClassifier(MEMBERS, thresholds=0.9, train_on="unsettled"),
    OneVsRestCascadeClassifier(GaussianNB(), cv=2, random_state=0),
]
ALL = [
    FOREST,
    BAG,
    VotingClassifier(MEMBERS, voting="soft", weights="greedy", cv=2),
    StackingClassifier(MEMBERS, cv=2),
    *NEED_ALL,
]


def name_of(model):
    return type(model).__name__


def assert_same(model, expected):
    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    ("model", "n_jobs"),
    [(FOREST, 1), (BAG, 1), (StackingClassifier(MEMBERS, cv=2), 1), *((model, 2) for model in ALL)],
    ids=lambda value: name_of(value) if hasattr(value, "fit") else None,
)
def test_watching_changes_nothing_and_the_bars_count_every_fit(model, n_jobs, capsys):
    recorder = Recorder()
    with joblib.parallel_config(backend="threading"):
        watched = clone(model).set_params(verbose=1, n_jobs=n_jobs)
        watched.set_callbacks(recorder).fit(X, y)
    assert_same(watched, clone(model).fit(X, y))
    assert recorder.is_well_nested()
    lines = capsys.readouterr().err.split("\n")[:-1]
    counts = [int(re.findall(r"(\d+) in \d", line)[-1]) for line in lines]
    steps = ("tree", "member", "fold member", "final estimator")
    assert sum(counts) == sum(map(recorder.count, steps)) >= len(watched.estimators_)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_stopped_forest_equals_a_smaller_one_and_can_be_continued(n_jobs):
    def forest(n_trees):
        return clone(FOREST).set_params(n_estimators=n_trees, n_jobs=n_jobs)

    stopped, smaller = forest(250).set_callbacks(Recorder("tree", 3)).fit(X, y), forest(3).fit(X, y)
    assert_same(stopped, smaller)
    assert_array_equal(stopped.oob_scores_, smaller.oob_scores_)
    stopped.set_callbacks().set_params(warm_start=True, n_estimators=8).fit(X, y)
    assert_same(stopped, forest(8).fit(X, y))


def test_a_stopped_forest_predicts_quantiles():
    forest = ExtraTreesRegressor(2, store_targets=True, random_state=0).fit(X, y)
    stopped = clone(forest).set_params(n_estimators=9).set_callbacks(Collector("tree", 2)).fit(X, y)
    assert_array_equal(stopped.predict_quantiles(X + 1, 0.3), forest.predict_quantiles(X + 1, 0.3))


@pytest.mark.parametrize("backend", ["sequential", "threading"])
def test_stopped_bagging_completes_its_round_of_kinds(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        stopped = clone(BAG).set_callbacks(Recorder("member", 3)).fit(X, y)
    smaller = clone(BAG).set_params(n_estimators=2).fit(X, y)
    assert_same(stopped, smaller)
    assert_array_equal(stopped.oob_scores_, smaller.oob_scores_)


@pytest.mark.parametrize(("model", "sizes"), [(FOREST, range(1, 9)), (BAG, range(1, 5))])
def test_callbacks_get_the_model_so_far(model, sizes):
    collector = Collector()
    fitted = clone(model).set_callbacks(collector).fit(X, y)
    *so_far, last = collector.models
    for size, snapshot in zip(sizes, so_far, strict=True):
        assert_same(snapshot, clone(model).set_params(n_estimators=size).fit(X, y))
    assert_same(last, fitted)


@pytest.mark.parametrize(
    ("model", "step", "n_steps"),
    [
        (VotingClassifier(MEMBERS, voting="soft"), "member", 2),
        (VotingClassifier(MEMBERS, voting="soft", weights=[0, 1, 5]), "member", 1),
        (VotingClassifier(MEMBERS, voting="soft", weights="greedy"), "fold member", 6),
        (StackingClassifier(MEMBERS), "fold member", 6),
        (StackingClassifier(MEMBERS, refit=False), "fold member", 10),
        (StackingClassifier(MEMBERS), "member", 2),
    ],
)
def test_stopping_drops_the_members_that_are_not_fitted_yet(model, step, n_steps):
    stopped = clone(model).set_callbacks(Recorder(step, n_steps)).fit(X, y).set_callbacks()
    stopped, expected = pickle.loads(pickle.dumps(stopped)), clone(model).set_params(lda="drop")
    assert_allclose(stopped.predict_proba(X), expected.fit(X, y).predict_proba(X))
    assert stopped.named_estimators_["lda"] == "drop"
    assert_array_equal(stopped.get_feature_names_out(), expected.get_feature_names_out())
    assert str(member_report(stopped, X, y)).count("lda") == 0


@pytest.mark.parametrize("model", NEED_ALL, ids=name_of)
def test_an_ensemble_that_needs_all_members_finishes_and_says_so(model):
    with pytest.warns(UserWarning, match="needs all its members") as caught:
        asked = clone(model).set_callbacks(Recorder("fold member")).fit(X, y)
    assert caught[0].filename == __file__
    assert_same(asked, clone(model).fit(X, y))


def test_a_backend_that_cannot_stream_results_is_still_watched():
    class Blocking(joblib.parallel.ThreadingBackend):
        supports_return_generator = False

    recorder = Recorder()
    with joblib.parallel_config(backend=Blocking(), n_jobs=2):
        VotingClassifier(MEMBERS).set_callbacks(recorder).fit(X, y)
    assert recorder.count("member") == 3
