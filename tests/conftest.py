import gc
import signal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from sklearn_ensembles._core.vector import simd


def pytest_collection_finish():
    """Spares every garbage collection a scan of all the imported libraries and collected tests."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """After each small product, OpenBLAS's other threads would spin on the other worker's core."""
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture(scope="module")
def one_thread():
    """For many small fits whose results do not depend on threads, which only slow them down."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True, scope="session")
def hears_ctrl_c():
    """A shell's background job ignores it, and the tests that send it would wait for ever."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=range(12), ids="seed{}".format)
def seeded(request):
    """Runs a property test on several draws."""
    return np.random.default_rng(request.param)


@pytest.fixture(params=simd.variants())
def variant(request):
    """Runs a test with each variant of the vector kernels."""
    simd.use_variant(request.param)
    yield request.param
    simd.use_variant(simd.variants()[-1])


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


@pytest.fixture
def coarse(rng):
    """X with so few distinct values that binning loses nothing, and a noisy y."""
    X = rng.integers(0, 20, (600, 4)).astype(float)
    return X, np.sin(X[:, 0] / 3) + X[:, 1] * X[:, 2] / 100 + rng.normal(0, 0.3, 600)
