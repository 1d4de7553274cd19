import joblib
import pytest
from threadpoolctl import threadpool_limits

from sklearn_ensembles._runtime.environment import count_threads


def test_a_positive_n_jobs_is_taken_as_given_and_a_negative_one_counts_back():
    assert count_threads(3) == 3
    assert count_threads(None) == count_threads(-1) <= joblib.cpu_count()
    assert count_threads(-2) == max(1, count_threads(-1) - 1)


def test_the_default_obeys_the_openmp_limit(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # only a build without OpenMP reads it this late
    with threadpool_limits(1, user_api="openmp"):
        assert count_threads(None) == 1


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(2, backend=backend)(
        joblib.delayed(count_threads)(-1) for _ in range(2)
    )
    assert max(counts) <= max(1, joblib.cpu_count() // 2)
