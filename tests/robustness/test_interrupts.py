"""Ctrl-C reaches the kernels that run for long.

Signals come from a timer and are counted, so nothing here depends on the machine's speed.
"""

import signal
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from estimators import make
from reference import view

from sklearn_ensembles._core.binning.binned import Bins, DenseMatrix
from sklearn_ensembles._core.binning.thresholds import choose_thresholds

needs_timers = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")


class Interrupted(KeyboardInterrupt):
    """Unlike the real one, it would not end the test run."""


@contextmanager
def interrupted_within(function_name):
    """Expects a signal to be served twice within one call of a kernel by this function.

    Signals that wait for a kernel to return are served together, once, so that is not enough.
    """
    last = None

    def handle(_, frame):
        nonlocal last
        place = (frame, frame.f_lasti) if frame.f_code.co_name == function_name else None
        if place is not None and place == last:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise Interrupted
        last = place

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        with pytest.raises(Interrupted):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@needs_timers
@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize("max_leaf_nodes", [200, 2000], ids=["replayer", "walker"])
def test_a_long_prediction_is_interrupted(max_leaf_nodes, n_threads, rng):
    X = rng.random((3000, 2))
    tree = make("DecisionTree", "Regressor", max_leaf_nodes=max_leaf_nodes).fit(X, X.sum(axis=1))
    model = tree._model.sum
    model = replace(model, trees=model.trees.take(np.zeros(400, int), model.features))
    with interrupted_within("add_scores"):
        model.scores(view(np.broadcast_to(0.5, (10**7, 2))), n_threads)
    assert model.scores(view(X), n_threads)[0] == pytest.approx(400 * tree.predict(X))


@needs_timers
@pytest.mark.parametrize("n_threads", [1, 2])
def test_binning_is_interrupted(n_threads, rng):
    x = rng.random(1_000_000)
    cuts = choose_thresholds(np.sort(x), 0, 65_535)
    bins = Bins(np.zeros(300, int), np.zeros(300, bool), [cuts] * 300)
    with interrupted_within("test_binning_is_interrupted"):
        DenseMatrix(bins, view(x[:, None]), n_threads)


@needs_timers
def test_the_search_of_one_node_is_interrupted(rng):
    X, y = rng.random((5000, 200)), rng.integers(0, 1000, 5000)
    with interrupted_within("grow"):
        make("DecisionTree", "Classifier", criterion="entropy", max_depth=1).fit(X, y)


@needs_timers
def test_a_random_tree_is_interrupted():
    X = np.broadcast_to(0.5, (200_000, 20_000))  # every column is tried, in vain
    with interrupted_within("grow"):
        make("RandomTreesEmbedding", "", n_estimators=1, n_jobs=1).fit(X)
