"""Threads and processes, in the ensembles of any estimators."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from ensembles import each_family_once, ensemble
from estimators import mixed_table, scores, target_for
from numpy.testing import assert_array_equal

pytestmark = each_family_once


def test_any_number_of_threads_fit_and_predict_the_same_bits(family, kind, rng):
    X, y = mixed_table(rng, 200)
    y, model = target_for(kind, y), ensemble(family, kind)
    expected = scores(model.fit(X, y), X)
    if "n_jobs" in model.get_params():
        with joblib.parallel_config("threading"):
            model.set_params(n_jobs=3).fit(X, y)
    fresh = pickle.loads(pickle.dumps(model))  # whose engines the threads then race to build
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(scores, [fresh] * 6, [X] * 6)), [expected] * 6)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_forked_child_can_fit(family, kind, rng):
    X = rng.random((200, 2))
    y = target_for(kind, X.sum(axis=1))
    model = ensemble(family, kind).fit(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply_async(model.fit, (X, y)).get(timeout=60)
    assert_array_equal(scores(in_child, X), scores(model, X))
