"""Ensembles inside `joblib.parallel_config(backend="dask")`, on worker processes."""

import gc
import os
from collections import Counter

import joblib
import pytest
from clusters import cluster_of
from distributed import KilledWorker
from estimators import mixed_table, scores
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from watchers import Recorder
from witnesses import Crashing, Witness, WitnessRows, note_forest_work

from sklearn_ensembles import (
    BaggingClassifier,
    BaggingRegressor,
    CascadeClassifier,
    ExtraTreesRegressor,
    MetaclassStackingClassifier,
    OneVsRestCascadeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingClassifier,
    VotingClassifier,
)

X, y = make_blobs(400, centers=4, cluster_std=2, random_state=1)


@pytest.fixture(scope="module")
def client():
    with cluster_of(2, allowed_failures=0) as client:
        yield client


@pytest.fixture
def workers(client):
    """Their process ids."""
    return set(client.run(os.getpid).values())


@pytest.fixture
def forest_log(client, tmp_path):
    """Where the workers note what they do for forests."""
    client.run(note_forest_work, tmp_path / "log")
    yield tmp_path / "log"
    client.run(note_forest_work, None)


def on_cluster():
    return joblib.parallel_config(backend="dask")


def events(log):
    """How often each (what, process id) was noted."""
    return Counter((what, int(pid)) for what, pid in map(str.split, log.read_text().splitlines()))


def named(log):
    return [(f"member{i}", Witness(str(log), var_smoothing=10.0**-i)) for i in range(4)]


ENSEMBLES = {
    "bagging": lambda log: BaggingClassifier(Witness(str(log)), oob_score=True, random_state=0),
    "voting": lambda log: VotingClassifier(named(log), voting="soft", weights="greedy"),
    "stacking": lambda log: StackingClassifier(named(log)),
    "metaclasses": lambda log: MetaclassStackingClassifier(Witness(str(log)), random_state=0),
    "cascade": lambda log: CascadeClassifier(named(log), thresholds=0.9, train_on="unsettled"),
    "chain": lambda log: OneVsRestCascadeClassifier(Witness(str(log)), random_state=0),
}


@pytest.mark.parametrize("make", ENSEMBLES.values(), ids=ENSEMBLES)
def test_members_are_fitted_on_the_workers_who_get_the_rows_once(make, workers, tmp_path):
    log = tmp_path / "log"
    with on_cluster():
        spread = make(log).fit(WitnessRows(X, log), y)
    noted = events(log)
    assert {pid for what, pid in noted if what == "fit"} == workers
    assert {pid: n for (what, pid), n in noted.items() if what == "arrival"} == dict.fromkeys(
        workers, 1
    )
    assert_array_equal(spread.predict_proba(X), make(log).fit(X, y).predict_proba(X))


def test_trees_go_in_batches_to_workers_who_get_and_bin_the_rows_once(workers, forest_log):
    with on_cluster():
        forest = RandomForestClassifier(40).fit(X, y)
    noted = events(forest_log)
    assert len(forest) == 40
    assert [(noted["arrival", pid], noted["bin", pid]) for pid in workers] == [(1, 1), (1, 1)]
    assert sum(noted["batch", pid] for pid in workers) == 8
    assert sum(noted["tree", pid] for pid in workers) == 40


@pytest.mark.parametrize("form", ["frame", "sparse"])
@pytest.mark.parametrize(
    "forest",
    [
        RandomForestClassifier(11, oob_score=True, class_weight="balanced_subsample"),
        ExtraTreesRegressor(11, store_targets=True),
    ],
    ids=["classes", "quantities"],
)
def test_a_forest_is_the_local_one_bit_for_bit(client, forest, form, rng):
    X, y = mixed_table(rng)
    if form == "sparse":
        X = sparse.random_array((600, 20), density=0.3, rng=rng)
    y, weight = y.round(), rng.integers(0, 3, 600)
    local = clone(forest).set_params(random_state=0).fit(X, y, weight)
    with on_cluster():
        spread = clone(local).fit(X, y, weight)
    assert_array_equal(scores(spread, X), scores(local, X))
    assert joblib.hash(spread._model.sum.save()) == joblib.hash(local._model.sum.save())


def test_one_job_stays_in_this_process(client, tmp_path):
    log = tmp_path / "log"
    with on_cluster():
        VotingClassifier(named(log), n_jobs=1).fit(WitnessRows(X, log), y)
    assert events(log) == {("fit", os.getpid()): 4}


def test_a_fit_that_is_a_task_itself_stays_on_its_worker(workers, tmp_path):
    log = tmp_path / "log"
    with on_cluster():
        fit = joblib.delayed(VotingClassifier(named(log)).fit)
        joblib.Parallel()([fit(WitnessRows(X, log), y)])
    ((pid, n_fits),) = ((pid, n) for (what, pid), n in events(log).items() if what == "fit")
    assert pid in workers
    assert n_fits == 4


def test_routed_metadata_reach_the_members_of_a_pipeline_on_a_worker(client):
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True)
        bag = BaggingRegressor(make_pipeline(ridge), 3, bootstrap=False, random_state=0)
        with on_cluster():
            spread = clone(bag).fit(X, y, sample_weight=1.0 + y)
        assert_array_equal(spread.predict(X), bag.fit(X, y, sample_weight=1.0 + y).predict(X))


def test_a_search_around_forests_gives_the_local_scores(client):
    model = BaggingRegressor(RandomForestRegressor(3), 2, random_state=0)
    with on_cluster():
        spread = cross_val_score(model, X, y, cv=3, n_jobs=-1)
    assert_array_equal(spread, cross_val_score(model, X, y, cv=3))


def test_a_stop_and_an_error_leave_the_cluster_ready_for_the_next_fit(client):
    forest = RandomForestClassifier(7, random_state=0)
    with on_cluster():
        stopped = clone(forest).set_params(n_estimators=80, verbose=1)
        stopped.set_callbacks(Recorder("tree", 7)).fit(X, y)
        with pytest.raises(ValueError, match="Member 'Ridge_"):
            BaggingRegressor(Ridge(alpha=-1)).fit(X, y)
        following = clone(forest).fit(X, y)
    assert_array_equal(stopped.predict_proba(X), forest.fit(X, y).predict_proba(X))
    assert_array_equal(following.predict_proba(X), forest.predict_proba(X))


def test_the_rows_are_let_go_when_the_fit_ends(client):
    gc.collect()
    with on_cluster():
        before = set(client.futures)
        RandomForestClassifier(4).fit(X, y)
        BaggingClassifier(n_estimators=4).fit(X, y)
        client.submit(int).result()  # futures are released in the client's loop, before this one
        assert not [key for key in set(client.futures) - before if key.startswith(("Plot", "Rows"))]


def test_the_forests_of_a_vote_with_one_job_spread_their_trees(forest_log):
    with on_cluster():
        VotingClassifier([("forest", RandomForestClassifier(8))], n_jobs=1).fit(X, y)
    assert sum(n for (what, _), n in events(forest_log).items() if what == "batch") == 8


def test_a_member_that_kills_its_worker_raises(client):
    with on_cluster(), pytest.raises(KilledWorker):
        VotingClassifier([("crashing", Crashing())]).fit(X, y)
    client.wait_for_workers(2)
