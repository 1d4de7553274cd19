"""Workers that are killed in the middle of a fit."""

import os
import signal
import threading
import time

import dask.array as da
import numpy as np
import pytest
from clusters import assert_same_model, cluster_of, count_shards, soon, spread
from sklearn.exceptions import NotFittedError

from sklearn_ensembles import GradientBoostingRegressor
from sklearn_ensembles.dask import DaskGradientBoostingRegressor, WorkerLostError, _learner

X = np.random.default_rng(0).normal(size=(3000, 5))
y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
SMALL = {"max_depth": 2, "random_state": 0}
# Dask itself waits 30 s for a connection, and for ever for a lost actor.
MOST_SECONDS = 15


@pytest.fixture(scope="module")
def cluster():
    with cluster_of(2) as client:
        yield client


@pytest.fixture
def client(cluster):
    """With both workers, once a killed one has been replaced."""
    cluster.wait_for_workers(2, timeout=60)
    return cluster


class Killer:
    def __init__(self, client):
        self.pid = client.run(os.getpid)[max(client.nthreads())]

    def kill(self):
        self.time = time.monotonic()
        os.kill(self.pid, signal.SIGKILL)

    def kill_during_next_call(self):
        os.kill(self.pid, signal.SIGSTOP)
        threading.Timer(0.2, self.kill).start()


@pytest.mark.parametrize("how", [Killer.kill, Killer.kill_during_next_call])
def test_the_fit_raises_soon_and_warm_start_completes_it(client, how):
    model, killer = DaskGradientBoostingRegressor(n_estimators=6, **SMALL), Killer(client)
    with pytest.raises(WorkerLostError, match="the 3 rounds that were finished"):
        model.fit(*spread(client, X, y), monitor=lambda number, *_: number == 2 and how(killer))
    assert time.monotonic() - killer.time < MOST_SECONDS
    assert_same_model(model, GradientBoostingRegressor(n_estimators=3, **SMALL).fit(X, y))
    assert soon(lambda: not any(client.run(count_shards, on_error="ignore").values()))

    model.set_params(warm_start=True).fit(da.from_array(X, 500), da.from_array(y, 500))
    assert_same_model(model, GradientBoostingRegressor(n_estimators=6, **SMALL).fit(X, y))


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_loss_before_the_first_round_keeps_the_last_model_only_for_a_warm_start(
    client, monkeypatch, warm_start
):
    # Dask could compute these partitions again, and so could start the lost actor again.
    tables = da.from_array(X, 300), da.from_array(y, 300)
    tables = [table.map_blocks(np.copy) for table in tables]
    model, killer = DaskGradientBoostingRegressor(n_estimators=2, **SMALL), Killer(client)
    model.fit(tables[0], tables[1] if warm_start else -tables[1])
    choose_all_thresholds = _learner.choose_all_thresholds

    def kill_and_go_on(data, *arguments):
        monkeypatch.undo()
        assert len(data.workers) == 2
        killer.kill()
        return choose_all_thresholds(data, *arguments)

    monkeypatch.setattr(_learner, "choose_all_thresholds", kill_and_go_on)
    message = "the 2 rounds that were finished" if warm_start else "No round was finished"
    with pytest.raises(WorkerLostError, match=message):
        model.set_params(n_estimators=3, warm_start=warm_start).fit(*tables)
    assert time.monotonic() - killer.time < MOST_SECONDS
    if warm_start:
        assert_same_model(model, GradientBoostingRegressor(n_estimators=2, **SMALL).fit(X, y))
    else:
        with pytest.raises(NotFittedError):
            model.predict(X)

    model.set_params(warm_start=True).fit(*tables)
    assert_same_model(model, GradientBoostingRegressor(n_estimators=3, **SMALL).fit(X, y))
