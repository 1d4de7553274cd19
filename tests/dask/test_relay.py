"""Calls pass from worker to worker, and replies are reduced on the way back.

Of four workers, 0 calls 1 and 2, and 2 calls 3.
"""

import operator
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import dask
import numpy as np
import pytest
from clusters import assert_same_model, cluster_in_process, cluster_of, count_shards, soon, spread
from tornado.iostream import IOStream

from sklearn_ensembles import GradientBoostingRegressor
from sklearn_ensembles.dask import DaskGradientBoostingRegressor, WorkerLostError
from sklearn_ensembles.dask._relay import children_of
from sklearn_ensembles.dask._workers import workers_for

X = np.random.default_rng(0).normal(size=(4000, 8))
y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
CUTS = [1000, 2000, 3000]
QUICK = {"n_estimators": 2, "random_state": 0}
# Less than the 30 s for which Dask tries to connect to a dead worker.
MOST_SECONDS = 15


@pytest.fixture(scope="module")
def cluster():
    with cluster_of(4) as client:
        yield client


@pytest.fixture
def client(cluster):
    """With all workers, once a killed one has been replaced."""
    cluster.wait_for_workers(4, timeout=60)
    return cluster


def one_on_each(client, addresses):
    """A table that ranks the workers in this order."""
    futures = [client.scatter(0, workers=[address], hash=False) for address in addresses]
    return {"table": [dask.delayed(future) for future in futures]}


def are_freed(client, addresses):
    return soon(lambda: not any(client.run(count_shards, workers=addresses).values()), MOST_SECONDS)


@contextmanager
def bytes_on_the_sockets_of(client):
    """The scheduler is in this process too, and its sockets do not count."""
    counts = Counter()

    def counting(name, method):
        def counted(stream, buffer):
            n_bytes = method(stream, buffer)
            comms = [client.scheduler_comm.comm, *client.rpc._created]
            if any(comm.stream is stream for comm in comms):
                counts[name] += n_bytes or 0
            return n_bytes

        return counted

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(IOStream, "read_from_fd", counting("received", IOStream.read_from_fd))
        patch.setattr(IOStream, "write_to_fd", counting("sent", IOStream.write_to_fd))
        yield counts


@pytest.mark.parametrize("is_direct", [True, False], ids=["direct", "through the scheduler"])
def test_the_traffic_of_the_client_does_not_grow_with_the_workers(client, monkeypatch, is_direct):
    monkeypatch.setattr(client, "direct_to_workers", is_direct)
    local, traffic = GradientBoostingRegressor(**QUICK).fit(X, y), {}
    for n_workers in (1, 2, 4):
        tables = spread(client, X, y, n_workers=n_workers, cuts=CUTS)
        with bytes_on_the_sockets_of(client) as traffic[n_workers]:
            model = DaskGradientBoostingRegressor(**QUICK).fit(*tables)
        assert_same_model(model, local)
    histogram_bytes = 16 * 255 * X.shape[1]
    assert traffic[1]["received"] > 20 * QUICK["n_estimators"] * histogram_bytes
    for n_workers in (2, 4):
        assert traffic[n_workers]["received"] < 1.02 * traffic[1]["received"]
        assert traffic[n_workers]["sent"] < 1.02 * traffic[1]["sent"]


@pytest.mark.parametrize("n_ranks", [1, 2, 3, 7, 8, 100])
def test_the_tree_has_each_rank_once_and_in_order(n_ranks):
    def subtree(rank):
        return [rank, *(below for child in children_of(rank, n_ranks) for below in subtree(child))]

    assert subtree(0) == list(range(n_ranks))


def test_two_trees_that_run_opposite_ways_keep_their_order_and_do_not_deadlock(client):
    orders = [sorted(client.nthreads()), sorted(client.nthreads(), reverse=True)]

    def ask_often(workers):
        return [workers.gather(lambda state: os.getpid()) for _ in range(20)]

    with (
        ThreadPoolExecutor(2) as pool,
        workers_for(client, one_on_each(client, orders[0]), None) as forward,
        workers_for(client, one_on_each(client, orders[1]), None) as backward,
    ):
        found = list(pool.map(ask_often, [forward, backward], timeout=60))
    pids = client.run(os.getpid)
    assert found == [[[pids[address] for address in order]] * 20 for order in orders]


@pytest.mark.parametrize("rank", range(4))
def test_an_error_of_any_worker_arrives_as_it_is(client, rank):
    def count(state):
        if state["table"][0].number == rank:
            raise FileNotFoundError(f"at rank {rank}")  # an OSError, as a lost worker gives
        return 1

    addresses = sorted(client.nthreads())
    with workers_for(client, one_on_each(client, addresses), None) as workers:
        with pytest.raises(FileNotFoundError, match=f"at rank {rank}") as kept:
            workers.reduce(operator.add, count)
        assert len(kept.value.__notes__) == 1
        assert workers.reduce(operator.add, dict.get, "n_threads") == 4
    assert are_freed(client, addresses)


def test_an_error_in_combining_arrives(client):
    with workers_for(client, one_on_each(client, sorted(client.nthreads())), None) as workers:
        with pytest.raises(ZeroDivisionError):
            workers.reduce(operator.truediv, lambda state: 0)
        assert workers.gather(dict.get, "n_threads") == [1] * 4


def test_ctrl_c_frees_the_workers_that_wait_for_a_silent_one(client):
    *others, last = sorted(client.nthreads())
    pid = client.run(os.getpid)[last]
    try:
        with workers_for(client, one_on_each(client, [*others, last]), None) as workers:
            os.kill(pid, signal.SIGSTOP)
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            with pytest.raises(KeyboardInterrupt):
                workers.gather(len)
        assert are_freed(client, others)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert are_freed(client, [last])


@pytest.mark.parametrize(
    ("rank", "is_during_call"),
    [(0, True), (2, True), (3, False)],
    ids=["the first", "one that relays", "the last, before its parent has connected"],
)
def test_the_loss_of_any_worker_raises_and_frees_the_others(client, rank, is_during_call):
    addresses = sorted(client.nthreads())
    pid = client.run(os.getpid)[addresses[rank]]
    with (
        ThreadPoolExecutor(1) as pool,
        workers_for(client, one_on_each(client, addresses), None) as workers,
    ):
        os.kill(pid, signal.SIGSTOP if is_during_call else signal.SIGKILL)
        if is_during_call:
            threading.Timer(0.5, os.kill, [pid, signal.SIGKILL]).start()
        with pytest.raises(WorkerLostError):
            pool.submit(workers.gather, len).result(MOST_SECONDS)
    assert are_freed(client, addresses[:rank] + addresses[rank + 1 :])


def test_workers_in_this_process_give_the_local_trees():
    with cluster_in_process(4) as client:
        tables = spread(client, X, y, n_workers=4, cuts=CUTS)
        model = DaskGradientBoostingRegressor(**QUICK).fit(*tables)
    assert_same_model(model, GradientBoostingRegressor(**QUICK).fit(X, y))
