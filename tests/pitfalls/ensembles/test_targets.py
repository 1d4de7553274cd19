"""Labels and quantities, in the ensembles of any estimators."""

import numpy as np
import pytest
from ensembles import ensemble, every_classifier, every_ensemble, every_regressor
from estimators import mixed_table
from numpy.testing import assert_allclose, assert_array_equal

import sklearn_ensembles as se


@every_classifier
def test_labels_come_back_in_their_type(family):
    for labels in (["no", "yes"], [False, True], np.array([1, 2], np.uint8), [-1.0, 1.0]):
        X, y = np.tile([[0], [1]], (20, 1)), np.tile(labels, 20)
        assert_array_equal(ensemble(family, "Classifier").fit(X, y).predict(X), y, strict=True)


@every_classifier
def test_many_classes_of_few_rows_give_probabilities_whose_top_is_the_prediction(family, rng):
    X, y = rng.normal(size=(34, 2)), np.arange(34) // 3  # the last class has one row
    model = ensemble(family, "Classifier").fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.shape == (34, 12)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(X), probabilities.argmax(axis=1))


@every_ensemble
def test_twenty_separable_rows_are_learnt_with_default_settings(family, kind, rng):
    X, y = rng.normal(size=(20, 3)), np.arange(20) % 2
    X[:, 1] += 10 * y
    tree, cls = getattr(se, f"DecisionTree{kind}")(), getattr(se, family + kind)
    model = cls([("a", tree), ("b", tree)]) if family in ("Voting", "Stacking") else cls()
    if family == "Cascade":
        with pytest.warns(UserWarning, match="No row will leave"):
            model.set_params(random_state=0).fit(X, y)
    else:
        model.set_params(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95


@every_regressor
def test_predictions_scale_and_shift_with_y(family, rng):
    X, y = mixed_table(rng, 300)
    y = np.round(y * 1024) / 1024  # so that the shift itself loses nothing
    expected = ensemble(family, "Regressor").fit(X, y).predict(X)
    for scale, shift in [(1e-9, 0), (1e20, 0), (1, 1e9)]:
        found = ensemble(family, "Regressor").fit(X, y * scale + shift).predict(X)
        assert_allclose((found - shift) / scale, expected, atol=1e-4)


@every_regressor
def test_huge_targets_do_not_drown_the_rest(family, rng):
    X = np.column_stack([rng.random(2000), np.arange(2000) % 100 == 0])
    y, is_small = np.where(X[:, 1], 1e6, np.sin(6 * X[:, 0])), X[:, 1] == 0
    model = ensemble(family, "Regressor", **{"learning_rate": 1.0} if "Boost" in family else {})
    assert model.fit(X, y).score(X[is_small], y[is_small]) > 0.9
