"""One battery for every built-in loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn import metrics

from sklearn_ensembles._core.vector import simd
from sklearn_ensembles.losses._builtin import (
    Absolute,
    Exponential,
    Hinge,
    Huber,
    Logistic,
    Quantile,
    Softmax,
    Squared,
    Tweedie,
)
from sklearn_ensembles.losses._objective import Leaves, Rows

N = 700


def real(rng):
    return rng.normal(size=(1, N))


def counts(rng):
    return rng.poisson(2, (1, N)).astype(float)


def positive(rng):
    return rng.lognormal(size=(1, N))


def binary(rng):
    return (rng.random((1, N)) < 0.3).astype(float)


def one_hot(rng):
    return np.eye(4)[:, rng.integers(0, 4, N)].copy()


def deviance(power):
    return lambda y, raw: metrics.mean_tweedie_deviance(y[0], np.exp(raw[0]), power=power)


# objective, its kind of y, and its mean loss in plain words
SMOOTH = {
    "squared": (Squared(), real, lambda y, raw: np.mean((y - raw) ** 2)),
    "poisson": (Tweedie("poisson", 1), counts, deviance(1)),
    "gamma": (Tweedie("gamma", 2), positive, deviance(2)),
    "tweedie": (Tweedie("tweedie", 1.3), counts, deviance(1.3)),
    "logistic": (Logistic(), binary, lambda y, raw: np.mean(np.logaddexp(0, raw) - y * raw)),
    "exponential": (Exponential(), binary, lambda y, raw: np.mean(np.exp((1 - 2 * y) * raw))),
    "softmax": (Softmax(), one_hot, lambda y, raw: np.mean(logsumexp(raw, 0) - (y * raw).sum(0))),
}
KINKED = {
    "absolute": (Absolute(), real, lambda y, raw: np.mean(abs(y - raw))),
    "quantile": (Quantile(0.8), real, lambda y, raw: metrics.mean_pinball_loss(y, raw, alpha=0.8)),
    "hinge": (Hinge(), binary, lambda y, raw: metrics.hinge_loss(y[0], raw[0])),
}
ALL = SMOOTH | KINKED


def evaluate(objective, y, raw, weight=None, n_threads=1):
    losses, pairs = np.empty(y.shape[1]), np.empty((*y.shape, 2))
    objective.evaluate(Rows(y, raw, weight), losses, pairs, n_threads)
    return losses, pairs[..., 0], pairs[..., 1]


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("spread", [1, 30])
def test_the_loss_equals_its_definition(name, spread, variant, rng):
    objective, draw_y, mean_loss = ALL[name]
    y = draw_y(rng)
    raw = rng.normal(0, spread, y.shape)
    found = objective.curve_scale * evaluate(objective, y, raw)[0].mean()
    assert found == pytest.approx(mean_loss(y, raw), rel=1e-13)


@pytest.mark.parametrize("name", [*SMOOTH, "absolute", "quantile"])
def test_derivatives_equal_finite_differences(name, rng):
    objective, draw_y, _ = ALL[name]
    y = draw_y(rng)
    raw, nudge = rng.normal(size=y.shape), np.zeros_like(y)
    nudge[-1] = 1e-6
    above, below = evaluate(objective, y, raw + nudge), evaluate(objective, y, raw - nudge)
    _, gradient, hessian = evaluate(objective, y, raw)
    assert_allclose(gradient[-1], (above[0] - below[0]) / 2e-6, atol=1e-6)
    if name in SMOOTH:
        assert_allclose(hessian[-1], (above[1] - below[1])[-1] / 2e-6, atol=1e-6)


@pytest.mark.parametrize("name", ALL)
def test_variants_and_threads_give_the_same_bits_and_weights_multiply(name, variant, rng):
    objective, draw_y, _ = ALL[name]
    y = np.tile(draw_y(rng), 20)
    raw, weight = rng.normal(size=y.shape), rng.random(y.shape[1])
    weighted = evaluate(objective, y, raw, weight, n_threads=3)
    simd.use_variant("portable")
    for found, plain in zip(weighted, evaluate(objective, y, raw), strict=True):
        assert_array_equal(found, plain * weight)


@pytest.mark.parametrize("name", ALL)
def test_no_constant_beats_the_baseline(name, rng):
    objective, draw_y, _ = ALL[name]
    y, weight = draw_y(rng), rng.random(N)
    baseline = np.repeat(objective.baseline(y, weight)[:, None], N, axis=1)
    least = evaluate(objective, y, baseline, weight)[0].sum()
    for nudge in rng.normal(0, 0.01, (10, len(y), 1)):
        assert evaluate(objective, y, baseline + nudge, weight)[0].sum() >= least


@pytest.mark.parametrize("name", KINKED)
def test_no_step_beats_the_line_search(name, seeded):
    objective, draw_y, _ = KINKED[name]
    rows = Rows(draw_y(seeded), real(seeded), seeded.random(N))
    leaves = Leaves(np.arange(N) % 100, 100, output=0)

    def leaf_losses(steps):
        losses = evaluate(objective, rows.y, rows.raw + steps[leaves.of_row], rows.weight)[0]
        return np.bincount(leaves.of_row, losses)

    steps = objective.line_search(rows, leaves)
    for nudge in (-0.5, -1e-3, 1e-3, 0.5):
        assert np.all(leaf_losses(steps + nudge) >= leaf_losses(steps) - 1e-12)


def test_huber_turns_linear_at_a_quantile_of_the_errors(rng):
    y, raw = real(rng), real(rng)
    losses, gradient, _ = evaluate(Huber(0.9), y, raw)
    size = abs(y - raw)[0]
    delta = np.quantile(size, 0.9, method="averaged_inverted_cdf")
    assert_allclose(losses, np.where(size < delta, size**2 / 2, delta * (size - delta / 2)))
    assert_allclose(gradient, np.clip(raw - y, -delta, delta))
