import multiprocessing
import pickle
import pickletools
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import joblib
import numpy as np
import pytest
from estimators import both_kinds, every_family, mixed_table, quick, scores, target_for
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from sklearn_ensembles._core.vector import simd

pytestmark = every_family


def fit_and_score(family, kind, n_jobs):
    X, y = mixed_table(np.random.default_rng(0), 20_000)
    model = quick(family, kind)
    if family != "DecisionTree":
        model.set_params(n_estimators=4, n_jobs=n_jobs)
    return scores(model.fit(X, target_for(kind, y)), X)


@cache
def portable_scores(family, kind):
    simd.use_variant("portable")  # the `variant` fixture puts the fastest back
    return fit_and_score(family, kind, 1)


@pytest.mark.parametrize(("kind", "n_jobs"), [("Classifier", 2), ("Regressor", 3)])
def test_threads_and_kernel_variants_give_the_same_bits(family, kind, n_jobs, variant):
    on_threads = fit_and_score(family, kind, n_jobs)
    assert_array_equal(on_threads, portable_scores(family, kind))


def test_many_threads_can_predict_from_one_model(family, rng):
    X, y = mixed_table(rng, 5000)
    model = quick(family, "Regressor").fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.predict, [X] * 12))
    assert_array_equal(results, [model.predict(X)] * 12)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_forked_child_can_fit(family):
    expected = fit_and_score(family, "Regressor", 2)
    X, y = np.random.default_rng(0).random((2, 30_000, 1))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        model = quick(family, "Regressor", max_depth=6)
        fitted = pool.apply_async(model.fit, (X, y[:, 0])).get(timeout=60)
    assert_array_equal(fitted.predict(X), model.fit(X, y[:, 0]).predict(X))
    assert_array_equal(fit_and_score(family, "Regressor", 2), expected)


@both_kinds
def test_a_failed_fit_changes_nothing(family, kind, rng):
    X, y = mixed_table(rng)
    other_X, other_y = X[["x"]], np.arange(len(X)) % 3
    model = quick(family, kind, categorical_features=["small"])
    with pytest.raises(ValueError, match="categorical_features names column 'small'"):
        model.fit(other_X, other_y)
    with pytest.raises(NotFittedError):
        model.predict(other_X)

    before = pickle.dumps(model.fit(X, target_for(kind, y)))
    with pytest.raises(ValueError, match="categorical_features"):
        model.fit(other_X, other_y)
    assert pickle.dumps(model) == before


@both_kinds
def test_a_saved_model_names_no_private_class_and_predicts_the_same(family, kind, rng, tmp_path):
    X, y = mixed_table(rng)
    model = quick(family, kind).fit(X, target_for(kind, y))
    expected = scores(model, X)
    joblib.dump(model, tmp_path / "model")
    assert_array_equal(scores(joblib.load(tmp_path / "model", mmap_mode="r"), X), expected)
    assert_array_equal(scores(pickle.loads(pickle.dumps(model)), X), expected)
    texts = [str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(model))]
    assert not [text for text in texts if text.startswith("sklearn_ensembles._")]


def test_a_newer_format_is_refused_by_name(family):
    model = quick(family, "Regressor").fit(np.eye(3), [1, 2, 3])
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade"):
        model.__setstate__(model.__getstate__() | {"_format_version": 99})
