"""On any table and settings, a fit raises a clear error or gives a sound model.

Set PROPERTY_SEEDS to a range, such as 100:2000, to try more of them.
"""

import os
import pickle
import re
import traceback

import numpy as np
import pytest
import reference
from estimators import both_kinds, every_family, scores
from numpy.testing import assert_allclose, assert_array_equal
from random_problems import random_problem
from sklearn.base import clone, is_classifier
from sums import encoded

from sklearn_ensembles._core.vector import simd

SEEDS = range(*map(int, os.environ.get("PROPERTY_SEEDS", "0:12").split(":")))


@pytest.fixture(autouse=True)
def _restore_variant():
    yield
    simd.use_variant(simd.variants()[-1])


def is_clear(error, model):
    """Raised by us on purpose, and about an argument or a parameter."""
    origin = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = "sklearn_ensembles" in origin.filename and (
        origin.filename.endswith(".pyx") or origin.line.startswith("raise")
    )
    names = {"X", "y", "sample_weight", *model.get_params()}
    return is_ours and bool(names & set(re.findall(r"\w+", str(error))))


def fit(problem, variant, n_jobs):
    simd.use_variant(variant)
    model = clone(problem.model)
    model.set_params(**{"n_jobs": n_jobs} if "n_jobs" in model.get_params() else {})
    return model.fit(problem.X, problem.y, problem.weight)


def joined(outputs):
    return np.hstack(outputs) if isinstance(outputs, list) else outputs


def assert_engines_equal_the_reference(model, X):
    table = encoded(model, X)
    matrix = table.matrix.toarray() if table.is_sparse else table.matrix
    columns = [
        table.vectors[j] if j in table.vectors else matrix[:, j] for j in range(table.n_columns)
    ]
    expected = reference.predict(model._model.sum, np.column_stack(columns).astype(float))
    for variant in simd.variants():
        simd.use_variant(variant)
        for n_threads in (1, 3):
            assert_array_equal(model._model.sum.scores(table.view(), n_threads), expected)
    assert_array_equal(model._model.sum.scores(table.take(np.arange(5)).view(), 1), expected[:, :5])


def assert_sound(model, X):
    found = joined(scores(model, X))
    assert np.isfinite(found).all()
    assert np.isfinite(model.feature_importances_).all()
    assert all(not np.isnan(array).any() for array in vars(model._model.sum.trees).values())
    if is_classifier(model) and model.n_outputs_ == 1:
        assert_allclose(found.sum(axis=1), 1)
        assert_array_equal(model.predict(X), model.classes_[found.argmax(axis=1)])


def check(problem):
    """Whether the problem was fitted."""
    try:
        model = fit(problem, "portable", 1)
    except ValueError as error:
        if not is_clear(error, problem.model):
            raise
        return False
    if not hasattr(model, "predict_proba") and is_classifier(model):  # the hinge loss
        answer = lambda model: model.decision_function(problem.new_X)  # noqa: E731
    else:
        answer = lambda model: joined(scores(model, problem.new_X))  # noqa: E731
        assert_sound(model, problem.new_X)
    assert_engines_equal_the_reference(model, problem.new_X)
    twins = [fit(problem, variant, n) for n, variant in enumerate(simd.variants(), 2)]
    for twin in [*twins, pickle.loads(pickle.dumps(model))]:
        assert_array_equal(answer(twin), answer(model))
    for tree in np.ravel(getattr(model, "estimators_", []))[:1]:
        loaded = pickle.loads(pickle.dumps(tree))
        assert_array_equal(loaded.predict(problem.new_X), tree.predict(problem.new_X))
    return True


@every_family
@both_kinds
def test_a_fit_is_refused_clearly_or_equals_the_reference_on_every_variant(family, kind):
    n_fitted = 0
    for seed in SEEDS:
        problem = random_problem(
            np.random.default_rng([seed, *(family + kind).encode()]), family, kind
        )
        try:
            n_fitted += check(problem)
        except Exception as error:
            error.add_note(f"With seed {seed}: {problem.model!r}")
            raise
    assert n_fitted > len(SEEDS) / 3
