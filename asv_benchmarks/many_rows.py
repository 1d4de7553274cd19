"""Prints the tables of doc/benchmarks.md on boosting with a Dask cluster of local worker processes.

    python asv_benchmarks/many_rows.py         # all parts
    python asv_benchmarks/many_rows.py speed   # or any others that --help lists

Run it with nothing else busy. It reads the workers' memory from /proc, and so needs Linux.
"""

import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import dask
import dask.array as da
import numpy as np
from benchmarks.tables import numeric
from distributed import Client, LocalCluster, wait
from measuring import OURS, markdown_table, parse_parts
from sklearn.metrics import log_loss

from sklearn_ensembles.dask import DaskGradientBoostingClassifier
from sklearn_ensembles.dask._workers import Workers

N_PARTITIONS, N_TEST_ROWS, N_LEAVES = 20, 100_000, 63


def write_partitions(folder, n_rows):
    """Returns the test rows."""
    X, y = numeric(n_rows + N_TEST_ROWS)
    for name, table in (("X", X), ("y", y)):
        for i, part in enumerate(np.array_split(table[:n_rows], N_PARTITIONS)):
            np.save(folder / f"{name}{i}.npy", part)
    return X[n_rows:].copy(), y[n_rows:].copy()


@contextmanager
def cluster(folder, partitions_by_worker, direct=True):
    """A fresh one, and X and y in the memory of its workers."""
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(
            n_workers=len(partitions_by_worker),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as workers,
        Client(workers, direct_to_workers=direct) as client,
    ):
        client.run(import_libraries)
        owners = np.repeat(sorted(client.nthreads()), partitions_by_worker).tolist()

        def load(path, owner):
            header = np.load(path, mmap_mode="r")
            wait(future := client.submit(np.load, str(path), workers=[owner]))
            return da.from_delayed(future, header.shape, header.dtype)

        X, y = (
            da.concatenate([load(folder / f"{name}{i}.npy", own) for i, own in enumerate(owners)])
            for name in "Xy"
        )
        yield client, X, y


def import_libraries():
    import xgboost.dask  # noqa: F401

    import sklearn_ensembles.dask  # noqa: F401


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def fit_ours(X, y, n_rounds, n_leaves=N_LEAVES, monitor=None):
    model = DaskGradientBoostingClassifier(n_estimators=n_rounds, max_leaf_nodes=n_leaves)
    return model.fit(X, y, monitor=monitor)


def fit_xgboost(X, y, n_rounds):
    from libraries import leafwise_xgboost
    from xgboost import XGBClassifier
    from xgboost.collective import Config
    from xgboost.dask import DaskXGBClassifier

    model = DaskXGBClassifier(
        **leafwise_xgboost(n_rounds, N_LEAVES),
        coll_cfg=Config(tracker_host_ip="127.0.0.1"),
    ).fit(X, y)
    local = XGBClassifier()
    local.load_model(model.get_booster().save_raw())
    return local


def timed(client, fit, *arguments):
    """The model, the seconds, and each worker's peak memory above where it began."""
    before, start = client.run(megabytes, "VmRSS"), time.perf_counter()
    model = fit(*arguments)
    seconds, peaks = time.perf_counter() - start, client.run(megabytes, "VmHWM")
    return model, seconds, [round(peaks[worker] - before[worker]) for worker in sorted(peaks)]


def speed(folder, test, options):
    headers = "Library", "Fit, s", "Log loss", "Peak memory added per worker, MiB"
    with markdown_table(*headers) as add_row:
        for name, fit, direct in [
            (f"{OURS}, `direct_to_workers=True`", fit_ours, True),
            (f"{OURS}, through the scheduler", fit_ours, False),
            ("XGBoost", fit_xgboost, True),
        ]:
            with cluster(folder, [10, 10], direct) as (client, X, y):
                model, seconds, added = timed(client, fit, X, y, options.rounds)
            loss = log_loss(test[1], model.predict_proba(test[0]))
            add_row(name, seconds, f"{loss:.3f}", ", ".join(map(str, added)))


def memory(folder, test, options):
    with markdown_table("A worker's rows", "Peak memory added, MiB", "Bytes per row") as add_row:
        shares = [2, 6, 12]
        with cluster(folder, shares) as (client, X, y):
            added = timed(client, fit_ours, X, y, 3)[2]
        for share, size in zip(shares, added, strict=True):
            n_rows = options.rows * share // N_PARTITIONS
            add_row(n_rows, size, round(size * 2**20 / n_rows))


def traffic(folder, test, options):
    times = "Time per tree, ms", "A worker's CPU, ms", "The client's CPU, ms"
    with (
        markdown_table("Leaves", "Round trips", "MiB per worker", *times) as add_row,
        cluster(folder, [10, 10]) as (_, X, y),
    ):
        for n_leaves in (31, 63, 127):
            trips, size, *seconds = count_traffic(X, y, min(options.rounds, 7), n_leaves)
            add_row(n_leaves, round(trips), size / 2**20, *(1e3 * one for one in seconds))


def count_traffic(X, y, n_rounds, n_leaves):
    """Per tree: round trips, one worker's bytes, and seconds in all, on a worker and here."""
    reduce, totals, marks = Workers.reduce, np.zeros(2), []

    def counted(workers, *arguments):
        reply = reduce(workers, *arguments)
        totals[:] += 1, getattr(reply, "nbytes", 0)
        return reply

    def mark(number, model, info):
        if number in (0, n_rounds - 1):
            busy = np.mean(list(Client.current().run(busy_seconds).values()))
            marks.append(np.array([*totals, time.perf_counter(), busy, time.process_time()]))

    with patch.object(Workers, "reduce", counted):
        fit_ours(X, y, n_rounds, n_leaves, mark)
    return (marks[1] - marks[0]) / (n_rounds - 1)


def busy_seconds():
    """Of a worker's threads other than this one, its event loop, which does the sending."""
    return time.process_time() - time.thread_time()


if __name__ == "__main__":
    options = parse_parts(__doc__, [speed, memory, traffic], rows=5_000_000, rounds=100)
    with tempfile.TemporaryDirectory() as folder:
        test = write_partitions(Path(folder), options.rows)
        for part in options.parts:
            part(Path(folder), test, options)
