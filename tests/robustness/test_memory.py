"""Fits give their memory back, and an allocation that fails is a MemoryError."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from estimators import FAMILIES, quick, scores
from scipy import sparse

# The limit is on address space, so glibc must hold none in reserve. By default it keeps freed
# arrays in its heap and reserves 64 MB per thread, and a whole fit can run in either.
NO_RESERVES = {"MALLOC_MMAP_THRESHOLD_": str(2**16), "MALLOC_ARENA_MAX": "1"}


def test_a_thousand_fits_do_not_grow_memory(rng):
    """The kernels allocate through NumPy only, so whatever leaks is or has a Python object."""
    X = rng.integers(0, 20, (40, 2)) * 1.0
    y, models = np.arange(40) % 3, []
    for family in FAMILIES:
        few = {} if family == "DecisionTree" else {"n_estimators": 1}
        models.append((quick(family, "Regressor", categorical_features=[0], **few), X))
        models.append((quick(family, "Classifier", **few), sparse.csc_array(X)))

    def memory_after(n_rounds):
        for model, rows in models * n_rounds:
            scores(model.fit(rows, y), rows)
        getattr(
            sys, "_clear_internal_caches", sys._clear_type_cache
        )()  # it keeps the names of looked-up attributes
        gc.collect()
        return sys.getallocatedblocks()

    settled = memory_after(10)
    assert memory_after(100) - settled < 100  # each model is fitted that often


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan has its own allocator")
@pytest.mark.parametrize("n_jobs", ["1", "2"])
def test_a_failed_allocation_is_a_memory_error_and_leaves_the_last_fit(n_jobs):
    script = Path(__file__).parents[1] / "short_of_memory.py"
    run = subprocess.run(
        [sys.executable, script, n_jobs],
        env=os.environ | NO_RESERVES,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.split() == FAMILIES
