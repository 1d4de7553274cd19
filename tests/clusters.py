"""Dask clusters of worker processes on loopback, and collections that lie where a test wants."""

import multiprocessing
import time
from contextlib import contextmanager
from itertools import cycle, pairwise
from unittest.mock import patch

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from distributed.comm import inproc
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._data.dataset import Dataset
from sklearn_ensembles.dask._shard import Shard
from sklearn_ensembles.dask._workers import Actor

SETTINGS = {
    # Either would move partitions away from where a test has put them.
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
    "dataframe.convert-string": False,
    # Both wake every few milliseconds in each process, only to watch it.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}


def start_method():
    """Workers are forked from a server that has done the imports, which take each one seconds."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return "spawn"
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["sklearn_ensembles.dask"])
    forkserver.ensure_running()  # before Dask sets its own list
    return "forkserver"


@contextmanager
def cluster_of(n_workers, allowed_failures=3, **options):
    with (
        dask.config.set(SETTINGS | {"distributed.worker.multiprocessing-method": start_method()}),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # for the health checks, on any free port
            scheduler_kwargs={"dashboard": False, "allowed_failures": allowed_failures},
        ) as cluster,
        Client(cluster, **options) as client,
    ):
        yield client


@contextmanager
def cluster_in_process(n_workers):
    """The workers share one event loop, and talk through queues."""
    with (
        dask.config.set(SETTINGS),
        patch.object(inproc.global_manager, "_ip", "127.0.0.1"),  # or it looks for a route out
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            processes=False,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def spread(client, *tables, n_workers=2, cuts=None):
    """Each table cut at the same rows, with the partitions dealt out to the workers in turn."""
    n_rows = len(tables[0])
    cuts = [n_rows // 7, n_rows // 2, n_rows - 3] if cuts is None else cuts
    workers = sorted(client.nthreads())[:n_workers]

    def collection(table):
        is_array = isinstance(table, np.ndarray)
        parts = [(table if is_array else table.iloc)[a:b] for a, b in pairwise([0, *cuts, n_rows])]
        futures = [
            client.scatter([part], workers=[worker], hash=False)[0]
            for part, worker in zip(parts, cycle(workers))
        ]
        if not is_array:
            return dd.from_delayed(futures, meta=table.iloc[:0], verify_meta=False)
        blocks = zip(futures, parts, strict=True)
        return da.concatenate([da.from_delayed(f, p.shape, p.dtype) for f, p in blocks])

    return [collection(table) for table in tables]


def count_shards():
    """Run on a worker: the objects there that hold rows of a fit. It collects no garbage."""
    import gc

    kinds = Dataset, Actor, Shard  # an instance refers to its class
    return sum(type(thing) in kinds for thing in gc.get_referrers(*kinds))


def soon(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def assert_same_model(found, expected, weights_too=True):
    """Bit for bit. A local fit rounds as it adds up `leaf_weight`, and a distributed one before."""
    arrays = expected._model.sum.save()["arrays"]
    for name, array in found._model.sum.save()["arrays"].items():
        if name == "leaf_weight" and not weights_too:
            assert_allclose(array, arrays[name], rtol=1e-9)
        else:
            assert_array_equal(array, arrays[name], err_msg=name)
    assert found._model.schema.save() == expected._model.schema.save()
    for curve in ("train_score_", "validation_score_", "oob_scores_"):
        assert_allclose(getattr(found, curve, 0), getattr(expected, curve, 0), rtol=1e-9)
