"""A new loss needs its own classes and a name, and nothing else."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles import GradientBoostingRegressor, ModelBoostingRegressor
from sklearn_ensembles.export import to_onnx
from sklearn_ensembles.inspection import shap_values
from sklearn_ensembles.losses._builtin import REGRESSION_LOSSES, Squared
from sklearn_ensembles.losses._links import Link
from sklearn_ensembles.losses._objective import Objective


class MeanLink(Link, saved_as="mean_of_a_normal"):
    def to_prediction(self, raw):
        return raw[:1]

    def count_scores(self, n_predictions):
        return 2


class Normal(Objective):
    """The raw scores are the mean and the logarithm of the spread."""

    link = MeanLink()

    def evaluate(self, rows, losses, gradient_pairs, n_threads):
        (mean, log_spread), precision = rows.raw, np.exp(-2 * rows.raw[1])
        squares = (rows.y[0] - mean) ** 2 * precision
        losses[:] = log_spread + squares / 2
        if gradient_pairs is not None:
            gradient_pairs[..., 0] = (mean - rows.y[0]) * precision, 1 - squares
            gradient_pairs[0, :, 1], gradient_pairs[1, :, 1] = precision, 2

    def baseline(self, y, weight):
        return np.array([y.mean(), np.log(y.std())])


class WithinGroups(Squared):
    """Only the differences within a group count."""

    side_columns = ("groups",)

    def evaluate(self, rows, losses, gradient_pairs, n_threads):
        groups, residuals = rows.side_columns["groups"], (rows.y - rows.raw)[0]
        means = np.bincount(groups, residuals) / np.bincount(groups).clip(1)
        super().evaluate(rows._replace(y=rows.y - means[groups]), losses, gradient_pairs, n_threads)


@pytest.fixture
def with_loss(monkeypatch):
    def make(estimator, objective, **parameters):
        monkeypatch.setitem(REGRESSION_LOSSES, "new", objective)
        monkeypatch.setitem(estimator._constraints, "loss", ["new"])
        return estimator(loss="new", random_state=0, **parameters)

    return make


@pytest.mark.parametrize("estimator", [GradientBoostingRegressor, ModelBoostingRegressor])
def test_a_loss_with_two_raw_scores(estimator, with_loss, rng):
    X = rng.integers(2, size=(4000, 2))
    y = 3.0 * X[:, 0] + rng.normal(size=4000) * np.exp(X[:, 1])
    model, corners = with_loss(estimator, Normal, learning_rate=0.3).fit(X, y), [[0, 0], [1, 1]]

    assert_allclose(model.predict(corners), [0, 3], atol=0.2)
    explanation = shap_values(model, corners)
    raw = explanation.base_values + explanation.values.sum(axis=1)
    assert_allclose(raw, [[0, 0], [3, 1]], atol=0.2)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="cannot take"):
        to_onnx(model)


def test_a_loss_that_reads_a_side_column(with_loss, rng):
    groups, x = rng.integers(40, size=2000), rng.integers(2, size=2000)
    X = np.column_stack([x, groups % 2])
    model = with_loss(GradientBoostingRegressor, WithinGroups)
    model.fit(X, x + 50.0 * (groups % 2), groups=groups)
    base, with_x, in_other_groups = model.predict([[0, 0], [1, 0], [0, 1]])
    assert (with_x - base, in_other_groups - base) == pytest.approx((1, 0), abs=0.1)
