import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from estimators import mixed_table, quick, scores
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from sklearn_ensembles import GradientBoostingRegressor
from sklearn_ensembles._runtime import environment
from sklearn_ensembles._runtime.environment import count_threads

needs_two_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
FIT = """
import os, sys
import numpy as np

def fit(n_jobs=None):
    from sklearn_ensembles import GradientBoostingRegressor
    from sklearn_ensembles._core.threads import count_workers
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    GradientBoostingRegressor(n_estimators=3, n_jobs=n_jobs).fit(X, X[:, 0])
    return count_workers()
"""


def output_of(script, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    command = [sys.executable, "-W", "ignore", "-c", FIT + script]
    return subprocess.check_output(
        command, env=inherited | variables, text=True, timeout=100
    ).split()


def test_a_positive_n_jobs_is_taken_as_given_and_a_negative_one_counts_back():
    assert count_threads(3) == 3
    assert count_threads(None) == count_threads(-1) <= joblib.cpu_count()
    assert count_threads(-2) == max(1, count_threads(-1) - 1)


def test_the_default_obeys_the_openmp_limit(monkeypatch):
    # Only a scikit-learn without OpenMP reads it this late.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threadpool_limits(1, user_api="openmp"):
        assert count_threads(None) == 1


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(2, backend=backend)([joblib.delayed(count_threads)(-1)])
    assert max(counts) <= max(1, joblib.cpu_count() // 2)


@pytest.fixture(scope="module")
def workers():
    """How many there are after each fit of one new process, since starting one takes seconds."""
    script = """
import multiprocessing
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
import sklearn_ensembles

def fit_in_a_fork():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(fit, [2]).get(60)

print(f"limit_1={fit()}")
with threadpool_limits(2):
    KMeans(2).fit(np.random.random((9000, 2)))
    print(f"fork_after_openmp={fit_in_a_fork()} n_jobs_1={fit(1)} limit_2={fit()}")
print(f"n_jobs_3={fit(3)} fork_after_our_threads={fit_in_a_fork()}")
"""
    return dict(word.split("=") for word in output_of(script, OMP_NUM_THREADS="1"))


@needs_two_cores
def test_no_worker_starts_past_a_limit(workers):
    fits = ["limit_1", "n_jobs_1", "limit_2", "n_jobs_3"]
    assert [workers[fit] for fit in fits] == ["0", "0", "1", "2"]


@needs_two_cores
@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads in /proc")
def test_openmp_binding_leaves_the_workers_every_core():
    script = """
print(fit(), len(os.sched_getaffinity(0)))
print(len(os.sched_getaffinity(max(map(int, os.listdir("/proc/self/task"))))))
"""
    n_workers, of_main_thread, of_worker = map(int, output_of(script, OMP_PROC_BIND="true"))
    assert n_workers > 0
    assert of_main_thread < of_worker == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("before", ["our_threads", "openmp"])
def test_a_forked_child_starts_workers_of_its_own(before, workers):
    assert workers[f"fork_after_{before}"] == "1"


@pytest.mark.parametrize("family", ["GradientBoosting", "RandomForest", "AdaBoost"])
def test_up_to_sixteen_threads_give_the_same_bits_while_fits_compete(family, rng, monkeypatch):
    monkeypatch.setattr(environment, "count_cores", lambda: 16)
    X, y = mixed_table(rng, 70_000)
    X = X.astype({"small": "category", "large": "category"})  # quicker to read than text

    def predictions(n_jobs):
        model = quick(family, "Classifier", n_estimators=4, n_jobs=n_jobs, max_depth=6)
        return scores(model.fit(X, np.digitize(y, [1, 3])), X)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(predictions, [1, 3, 7, 16])
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.parametrize("settings", [{"learning_rate": 0.5}, {"n_estimators": 5}])
def test_candidates_folds_and_nodes_ahead_give_the_same_bits(settings, rng, monkeypatch):
    monkeypatch.setattr(environment, "count_cores", lambda: 16)
    X, y = mixed_table(rng, 12_000)
    model = GradientBoostingRegressor(split_subsample=0.5, random_state=0, **settings)

    first, *others = (model.set_params(n_jobs=n).fit(X, y).predict(X) for n in (1, 2, 4, 16))

    for other in others:
        assert_array_equal(other, first)
