"""Fits under a rising limit on memory until the fit succeeds. It needs a process of its own.

Start it with `NO_RESERVES` of robustness/test_memory.py in the environment.
"""

import gc
import resource
import sys
from pathlib import Path

import numpy as np
from estimators import FAMILIES, quick
from numpy.testing import assert_array_equal


def fits_within(n_bytes, model, X, y):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + n_bytes, before[1]))
    try:
        model.fit(X, y)
    except MemoryError:
        return False
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    return True


def main(n_jobs=1):
    X = np.random.default_rng(0).integers(0, 200, (150_000, 4), np.uint8)
    y = X[:, 0] // 80
    for family in FAMILIES:
        model = quick(family, "Classifier", max_depth=3)
        if family != "DecisionTree":
            model.set_params(n_estimators=2, n_jobs=n_jobs)
        expected = model.fit(X[:99], y[:99]).predict_proba(X[:99])
        gc.collect()  # what earlier fits left would count as in use, and then make room
        n_bytes = 2**18
        while not fits_within(n_bytes, model, X, y):
            assert_array_equal(model.predict_proba(X[:99]), expected)
            n_bytes = n_bytes * 4 // 3
        if n_bytes > 2**18:
            print(family)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
