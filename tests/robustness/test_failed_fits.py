"""A fit that Ctrl-C or a failed allocation cuts off leaves the estimator as it was."""

import copy
import inspect
import pickle
import sys
import threading

import numpy as np
import pytest
from ensembles import ENSEMBLES, ensemble
from estimators import FAMILIES, mixed_table, quick, target_for

from sklearn_ensembles._runtime.parallel import map_on_threads


class Interrupted(KeyboardInterrupt):
    """Unlike the real one, it would not end the test run."""


def test_an_interrupt_does_not_wait_for_other_threads():
    has_started, may_end, has_ended = (threading.Event() for _ in range(3))

    def task(is_first):
        if is_first:
            has_started.wait()
            raise Interrupted
        has_started.set()
        may_end.wait(60)
        has_ended.set()

    with pytest.raises(Interrupted):
        list(map_on_threads(task, [True, False], 2))
    assert not has_ended.is_set()
    may_end.set()


def fit_until(model, X, y, n_calls, error):
    """Raises the error as the package's `n_calls`-th function starts. Returns how many did."""
    count = 0

    def trace(frame, *_):
        nonlocal count
        code = frame.f_code
        # A generator may be resumed by the collector, where no error can be raised.
        if "sklearn_ensembles" in code.co_filename and not code.co_flags & inspect.CO_GENERATOR:
            count += 1
            if count == n_calls:
                raise error

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        model.fit(X, y)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize(
    ("family", "kind"),
    [(family, kind) for family in FAMILIES for kind in ("Classifier", "Regressor")] + ENSEMBLES,
)
def test_a_fit_that_is_cut_off_anywhere_leaves_the_last_one(family, kind, rng):
    X, y = mixed_table(rng, 80)
    y, model = target_for(kind, y), (quick if family in FAMILIES else ensemble)(family, kind)
    if "warm_start" in model.get_params() and kind == "Regressor":
        model.fit(X, y).set_params(warm_start=True, n_estimators=12)
    else:
        model.fit(X[["x"]], np.arange(80) % 3)
    before = pickle.dumps(model)
    n_calls = min(fit_until(copy.copy(model), X, y, 0, None) for _ in range(2))  # once it is cached
    for i, share in enumerate([0.1, 0.4, 0.7, 0.97]):
        error = (Interrupted, MemoryError)[i % 2]
        with pytest.raises(error):
            fit_until(model, X, y, int(share * n_calls), error)
        assert pickle.dumps(model) == before
