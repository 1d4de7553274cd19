"""Calls that go wrong on the way raise. Left to Dask's actors, they would never return."""

import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest
from clusters import cluster_of

from sklearn_ensembles.dask._workers import Chunk, Workers, workers_for

MOST_SECONDS = 60


@pytest.fixture(scope="module")
def client():
    with cluster_of(2) as client:
        yield client


def in_time(function, *arguments):
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(function, *arguments).result(MOST_SECONDS)
    finally:
        pool.shutdown(wait=False)


def of_another_version():
    """The class is local so that it travels by value: workers cannot import this module."""

    class Unreadable:
        def __reduce__(self):
            return getattr, (int, "renamed")

    return Unreadable


@pytest.mark.parametrize(
    ("order", "error", "message"),
    [
        ((dict.get, threading.Lock()), TypeError, "pickle"),
        ((dict.get, of_another_version()()), AttributeError, "renamed"),
        ((lambda state: threading.Lock(),), TypeError, "pickle"),
        ((lambda state, kind: kind(), of_another_version()), AttributeError, "renamed"),
    ],
    ids=["unwritable order", "unreadable order", "unwritable reply", "unreadable reply"],
)
def test_a_message_that_cannot_travel_raises(client, order, error, message):
    with workers_for(client, {"table": [dask.delayed(int)()]}, None) as workers:
        with pytest.raises(error, match=message):
            in_time(workers.gather, *order)
        assert workers.gather(dict.get, "n_threads") == [1]


def test_a_worker_that_retires_before_its_actor_starts_is_replaced(client, monkeypatch):
    scatter = client.scatter

    def scatter_and_retire(*arguments, workers, **options):
        monkeypatch.undo()
        future = scatter(*arguments, workers=workers, **options)
        client.retire_workers(workers)  # which moves its data to the other, so none is lost
        return future

    monkeypatch.setattr(client, "scatter", scatter_and_retire)
    workers = Workers(client, None)
    try:
        in_time(workers.take_over, {"table": [dask.delayed(int)(7)]})
        assert len(client.nthreads()) == 1
        assert workers.gather(dict.get, "table") == [[Chunk(0, 0, 7)]]
    finally:
        workers.dismiss()
