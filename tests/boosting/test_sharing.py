import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

from sklearn_ensembles import GradientBoostingClassifier
from sklearn_ensembles.losses._builtin import Softmax


@pytest.fixture
def five_classes(rng):
    X = rng.normal(size=(600, 5))
    return X, (X + rng.normal(size=X.shape)).argmax(axis=1)


@pytest.mark.parametrize(
    ("n_classes", "settings", "n_trees"),
    [
        (2, {"shared_trees": True}, 1),
        (3, {}, 3),
        (3, {"shared_trees": True}, 2),
        (5, {}, 3),
        (5, {"shared_trees": False}, 5),
        (5, {"loss": "hinge"}, 5),
    ],
)
def test_trees_per_round(n_classes, settings, n_trees, five_classes):
    X, y = five_classes
    model = GradientBoostingClassifier(n_estimators=4, **settings).fit(X, y % n_classes)
    assert model.estimators_.shape == (4, n_trees)
    assert model.apply(X).shape == (600, 4, n_trees)


def test_each_tree_takes_a_newton_step_for_every_class(five_classes, rng):
    (X, y), weight = five_classes, rng.uniform(0.5, 2, 600)
    model = GradientBoostingClassifier(n_estimators=2, l2_regularization=3, random_state=0)
    model.fit(X, y, weight)

    weight, truth = weight[:, None] / weight.mean(), np.eye(5)[y]
    start = np.log((weight * truth).mean(axis=0))
    raw = np.tile(start, (600, 1))
    for tree in model.estimators_.ravel():
        p, same_leaf = softmax(raw, axis=1), tree.apply(X)[:, None] == tree.apply(X)
        steps = same_leaf @ (weight * (truth - p)) / (same_leaf @ (weight * p * (1 - p)) + 3)
        assert_allclose(tree.predict(X), steps, atol=1e-9)
        raw += 0.1 * steps
    assert_allclose(model.predict_proba(X), softmax(raw, axis=1))
    assert_allclose(
        model.train_score_[-1], log_loss(y, softmax(raw, 1), sample_weight=weight[:, 0])
    )


def test_fewer_shared_trees_beat_a_tree_per_class_on_digits():
    X, y = load_digits(return_X_y=True)
    losses = [
        log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2]))
        for choice in (True, False)
        for model in [
            GradientBoostingClassifier(n_estimators=40, shared_trees=choice, random_state=0)
        ]
    ]
    assert losses[0] < losses[1]


def test_threads_and_warm_start_give_the_same_bits(rng):
    X = rng.normal(size=(9000, 6))
    y, settings = X.argmax(axis=1), {"subsample": 0.7, "random_state": 0}
    whole = GradientBoostingClassifier(n_estimators=4, n_jobs=1, **settings).fit(X, y)
    model = GradientBoostingClassifier(n_estimators=2, n_jobs=3, warm_start=True, **settings)
    model.fit(X, y).set_params(n_estimators=4).fit(X, y)
    assert_array_equal(model.decision_function(X), whole.decision_function(X))


def test_warm_start_cannot_change_the_kind_of_tree(five_classes):
    model = GradientBoostingClassifier(n_estimators=2, warm_start=True).fit(*five_classes)
    with pytest.raises(ValueError, match="cannot change shared_trees"):
        model.set_params(n_estimators=4, shared_trees=False).fit(*five_classes)


def test_other_losses_are_refused(five_classes):
    with pytest.raises(ValueError, match="needs loss='log_loss'"):
        GradientBoostingClassifier(loss="hinge", shared_trees=True).fit(*five_classes)


def test_directions_are_unit_contrasts_that_favour_no_class():
    directions = np.array([Softmax().draw_direction(key, 7) for key in range(2000)])
    assert_allclose(directions.sum(axis=1), 0, atol=1e-12)
    assert_allclose(np.linalg.norm(directions, axis=1), 1)
    assert_allclose(directions.mean(axis=0), 0, atol=0.03)


def test_a_plain_fit_of_many_noisy_classes_is_less_overconfident_than_without_a_penalty(rng):
    X = rng.normal(size=(2000, 10))
    y = (X + rng.normal(size=X.shape)).argmax(axis=1)
    default, unchecked = (
        log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2]))
        for penalty in ("auto", 0)
        for model in [
            GradientBoostingClassifier(n_estimators=100, l2_regularization=penalty, random_state=0)
        ]
    )
    assert default < 0.9 * unchecked
