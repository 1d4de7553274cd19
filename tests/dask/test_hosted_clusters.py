"""Clusters that shut down when idle, or close the workers that they do not need.

The tests call the checks that Dask makes periodically, so none waits for a timer.
"""

import asyncio
from contextlib import suppress

import dask.array as da
import numpy as np
import pytest
from clusters import assert_same_model, cluster_in_process, soon, spread
from distributed import Client, Status

from sklearn_ensembles import GradientBoostingRegressor
from sklearn_ensembles.dask import DaskGradientBoostingRegressor, WorkerLostError, _keep_alive
from sklearn_ensembles.dask._workers import Workers

X = np.random.default_rng(0).normal(size=(600, 3))
y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
LOCAL = GradientBoostingRegressor(n_estimators=3).fit(X, y)


@pytest.fixture
def client():
    with cluster_in_process(3) as client:
        yield client


def fit(tables, after_a_round=lambda: None):
    def monitor(*_):
        after_a_round()

    return DaskGradientBoostingRegressor(n_estimators=3).fit(*tables, monitor=monitor)


def is_idle(dask_scheduler):
    dask_scheduler.check_idle()  # the first look only notes what has happened since the last
    return dask_scheduler.check_idle() is not None


def time_out_if_idle(dask_scheduler):
    dask_scheduler.idle_timeout = 1e-9
    for _ in range(10):
        dask_scheduler.check_idle()
    dask_scheduler.idle_timeout = None


def test_the_idle_timeout_waits_for_the_end_of_the_fit(client):
    model = fit(spread(client, X, y), lambda: client.run_on_scheduler(time_out_if_idle))
    assert_same_model(model, LOCAL)
    assert client.cluster.scheduler.status == Status.running
    assert soon(lambda: client.run_on_scheduler(is_idle))


def test_an_adaptive_cluster_keeps_just_the_workers_that_hold_rows(client):
    adaptive = client.cluster.adapt(minimum=0, maximum=3, wait_count=1, interval="1 day")
    holders, present = sorted(client.nthreads())[:2], []

    def adapt():
        client.sync(adaptive.adapt)
        present[:] = sorted(client.nthreads())
        return present

    assert_same_model(fit(spread(client, X, y), adapt), LOCAL)
    assert present == holders
    assert soon(lambda: not adapt())


@pytest.mark.parametrize("step", ["_keep_busy", "_start_actor"])
def test_a_worker_that_retires_before_its_actor_starts_costs_only_time(client, monkeypatch, step):
    go_on = getattr(Workers, step)

    def retire_first(workers, worker, *arguments):
        monkeypatch.undo()
        client.retire_workers([worker])  # which moves its partitions to the others
        return go_on(workers, worker, *arguments)

    monkeypatch.setattr(Workers, step, retire_first)
    assert_same_model(fit(spread(client, X, y)), LOCAL)
    assert len(client.nthreads()) == 2


@pytest.mark.parametrize("n_closed", [1, 3], ids=["with the only copy", "all"])
def test_a_loss_that_dask_cannot_make_up_for_before_the_actors_start_raises(
    client, monkeypatch, n_closed
):
    def close_first(workers, address):
        monkeypatch.undo()
        holder_first = sorted(client.cluster.workers.values(), key=lambda w: w.address != address)
        for worker in holder_first[:n_closed]:
            client.sync(worker.close)

    monkeypatch.setattr(Workers, "_keep_busy", close_first)
    computable = da.from_array(X, 200), da.from_array(y, 200)
    with pytest.raises(WorkerLostError, match="No round was finished"):
        fit(spread(client, X, y) if n_closed == 1 else computable)


def test_other_tasks_run_during_a_fit_on_workers_of_one_thread(client):
    sums = []
    tables = spread(client, X, y, n_workers=3)
    fit(tables, lambda: sums.append(client.compute(da.ones(6, chunks=1).sum()).result(60)))
    assert sums == [6, 6, 6]


def test_a_client_that_leaves_in_mid_fit_lets_the_cluster_idle(client):
    with Client(client.cluster) as other:
        workers = Workers(other, None)
        workers.take_over({"table": da.ones(6, chunks=1).to_delayed()})
        assert not client.run_on_scheduler(is_idle)
    assert soon(lambda: client.run_on_scheduler(is_idle))
    assert soon(lambda: not any(client.run(lambda dask_worker: dask_worker.state.tasks).values()))


@pytest.mark.parametrize("fails", [False, True], ids=["finished", "failed"])
def test_a_fit_leaves_no_task_running_for_a_closing_worker_to_warn_of(client, monkeypatch, fails):
    monkeypatch.setattr(_keep_alive, "POLL_SECONDS", 0.5)  # so that luck does not end them in time
    with suppress(ZeroDivisionError):
        fit(spread(client, X, y), lambda: 1 / (not fails))
    assert not any(worker.state.all_running_tasks for worker in client.cluster.workers.values())


def test_a_worker_that_hangs_at_the_end_does_not_cost_the_model(client, monkeypatch):
    released = asyncio.Event()

    async def hang(**_):
        await released.wait()
        return {"status": "OK", "result": None}

    monkeypatch.setattr(_keep_alive, "ENDING_SECONDS", 0.1)
    for worker in client.cluster.workers.values():
        monkeypatch.setitem(worker.handlers, "run", hang)
    assert_same_model(fit(spread(client, X, y)), LOCAL)
    client.loop.add_callback(released.set)
