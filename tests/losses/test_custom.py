import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp, softmax
from sklearn.linear_model import PoissonRegressor

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn_ensembles.losses import Loss


class Squared(Loss):
    def loss(self, y, raw):
        return (raw - y) ** 2 / 2

    def gradient(self, y, raw):
        return raw - y


class SquaredWithHessian(Squared):
    def hessian(self, y, raw):
        return np.ones_like(raw)


class Poisson(Loss):
    max_step = 3.0

    def loss(self, y, raw):
        return np.exp(raw) - y * raw

    def gradient(self, y, raw):
        return np.exp(raw) - y

    def hessian(self, y, raw):
        return np.exp(raw)

    def inverse_link(self, raw):
        return np.exp(raw)

    def link(self, prediction):
        return np.log(prediction)


class LogLoss(Loss):
    def loss(self, y, raw):
        if raw.ndim == 1:
            return np.logaddexp(0, raw) - y * raw
        return logsumexp(raw, axis=1) - (y * raw).sum(axis=1)

    def gradient(self, y, raw):
        return (expit(raw) if raw.ndim == 1 else softmax(raw, axis=1)) - y


class LogLossWithHessian(LogLoss):
    def hessian(self, y, raw):
        probability = self.gradient(y, raw) + y
        return probability * (1 - probability)


@pytest.fixture
def X(rng):
    return rng.normal(size=(400, 3))


@pytest.mark.parametrize("loss", [Squared(), SquaredWithHessian()])
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize(
    "extra", [{}, {"l1_regularization": 2, "l2_regularization": 5, "subsample": 0.7}]
)
def test_a_custom_squared_loss_equals_the_built_in(loss, n_outputs, extra, X, rng):
    y, weight = 1000 + X[:, :n_outputs] ** 2 + rng.normal(size=(400, n_outputs)), rng.random(400)
    custom, built_in = (
        GradientBoostingRegressor(loss=one, n_estimators=8, random_state=0, **extra).fit(
            X, y, weight
        )
        for one in (loss, "squared_error")
    )
    assert_allclose(
        pickle.loads(pickle.dumps(custom)).predict(X), built_in.predict(X), atol=1e-6, rtol=0
    )


@pytest.mark.parametrize("init", [None, PoissonRegressor()])
def test_a_custom_link_serves_the_baseline_init_and_predictions(init, X, rng):
    y = rng.poisson(2000 * np.exp(X[:, 0] / 2))
    custom, built_in = (
        GradientBoostingRegressor(loss=loss, n_estimators=10, init=init).fit(X, y)
        for loss in (Poisson(), "poisson")
    )
    assert_allclose(custom.predict(X), built_in.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_custom_log_loss_equals_the_built_in(n_classes, X, rng):
    y = (X + rng.normal(size=X.shape))[:, :n_classes].argmax(axis=1)
    custom, built_in = (
        GradientBoostingClassifier(loss=loss, n_estimators=10).fit(X, y)
        for loss in (LogLossWithHessian(), "log_loss")
    )
    assert_allclose(custom.predict_proba(X), built_in.predict_proba(X), atol=1e-5)


def test_a_line_search_without_a_minimum_takes_the_largest_step(X):
    y = X[:, 0] > 0
    model = GradientBoostingClassifier(loss=LogLoss(), n_estimators=1, init="zero", max_bins=400)
    assert_allclose(model.fit(X, y).decision_function(X), np.where(y, 1, -1))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"gradient": lambda self, y, raw: raw[:5]}, r"Broken.gradient must return .* \(400,\)"),
        ({"loss": lambda self, y, raw: raw * np.nan}, "Broken.loss is not finite"),
        ({"loss": lambda self, y, raw: 1.0}, "Broken.loss must return"),
        ({"hessian": lambda self, y, raw: -np.ones_like(raw)}, "hessian of Broken is negative"),
        ({"gradient": lambda self, y, raw: raw * np.nan}, "finite"),
    ],
)
def test_a_faulty_loss_is_named(methods, message, X):
    loss = type("Broken", (Squared,), methods)()
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(loss=loss, n_estimators=2).fit(X, X[:, 0])


class Huber(Loss):
    def loss(self, y, raw):
        slope = self.gradient(y, raw)
        return slope * (raw - y - slope / 2)

    def gradient(self, y, raw):
        return np.clip(raw - y, -1, 1)

    def hessian(self, y, raw):
        return (abs(raw - y) < 1) * 1.0


def test_newton_steps_without_curvature_give_way_to_a_line_search(X):
    y = 10 * X[:, 0]
    assert GradientBoostingRegressor(loss=Huber(), n_estimators=60).fit(X, y).score(X, y) > 0.9


def test_a_warm_start_takes_the_link_of_the_new_instance(coarse):
    class Scaled(Loss):
        def __init__(self, factor):
            self.factor = factor

        def loss(self, y, raw):
            return (raw - y) ** 2 / 2

        def gradient(self, y, raw):
            return raw - y

        def inverse_link(self, raw):
            return self.factor * raw

    model = GradientBoostingRegressor(loss=Scaled(1), n_estimators=3, warm_start=True).fit(*coarse)
    before = model.predict(coarse[0])
    model.set_params(loss=Scaled(2), n_estimators=4).fit(*coarse)
    np.testing.assert_allclose(list(model.staged_predict(coarse[0]))[2], 2 * before)
