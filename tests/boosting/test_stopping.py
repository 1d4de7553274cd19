import numpy as np
import pytest
import sklearn
from estimators import both_kinds, make, mixed_table, scores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn_ensembles._runtime.stopping import EarlyStopping


@pytest.mark.parametrize(("tol", "last", "best"), [(0, 6, 4), (0.5, 4, 4)])
def test_patience_counts_from_the_last_drop_greater_than_tol(tol, last, best):
    stopping = EarlyStopping(patience=2, tol=tol)
    verdicts = [stopping.should_stop(loss) for loss in [9, 5, 4.9, 4.8, 6, 7][:last]]
    assert verdicts == [False] * (last - 1) + [True]
    assert stopping.best_round == best


def test_an_integer_means_that_many_rounds_on_all_rows(rng):
    model = GradientBoostingRegressor(n_estimators=70).fit(rng.random((300, 2)), rng.random(300))
    assert model.n_estimators_ == 70
    assert model._model.sum.trees.leaf_rows.sum() == 70 * 300
    assert not hasattr(model, "validation_score_")


@pytest.mark.parametrize("n_estimators", [300, "auto"])
def test_rounds_after_the_best_are_dropped(n_estimators, rng):
    (X, y), (X_val, y_val), weight = mixed_table(rng), mixed_table(rng), rng.random(600)
    settings = {"learning_rate": 0.4, "random_state": 0}
    full = GradientBoostingRegressor(n_estimators=60, **settings).fit(X, y)
    curve = [
        mean_squared_error(y_val, one, sample_weight=weight) for one in full.staged_predict(X_val)
    ]

    stopped = GradientBoostingRegressor(n_estimators=n_estimators, **settings)
    stopped.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weight)

    best = np.argmin(curve) + 1
    assert 1 < stopped.n_estimators_ == len(stopped.train_score_) == best < 50
    assert_allclose(stopped.validation_score_, curve[:best])
    assert_array_equal(stopped.predict(X_val), list(full.staged_predict(X_val))[best - 1])


def test_n_iter_no_change_holds_rows_out_and_keeps_a_lone_class(rng):
    X, y = rng.random((401, 2)), np.append(rng.integers(0, 2, 400), 2)
    model = GradientBoostingClassifier(
        n_estimators=500, n_iter_no_change=3, validation_fraction=0.25
    )
    model.fit(X, y)
    assert model.n_estimators_ < 20
    assert model._model.sum.trees.leaf_rows.sum() / (3 * model.n_estimators_) == 301


def test_auto_takes_few_rounds_for_noise_and_many_for_signal(rng):
    X = rng.random((1500, 3))
    model = GradientBoostingRegressor(cv=2, learning_rate=0.1, random_state=0)
    assert model.fit(X, rng.random(1500)).n_estimators_ < 10
    assert model.fit(X, np.sin(9 * X).prod(axis=1)).n_estimators_ > 100


def test_bad_validation_rows_are_named():
    X, y, model = np.eye(4), [0, 1, 0, 1], GradientBoostingClassifier()
    for extra, message in [
        ({"X_val": X}, "y_val is None"),
        ({"y_val": y}, "need X_val"),
        ({"X_val": X, "y_val": [0, 1, 2, 1]}, r"y_val has labels .* \[2\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, y, **extra)


@both_kinds
def test_five_and_five_rounds_equal_ten(kind, rng):
    X, y = mixed_table(rng)
    y, settings = target_for(kind, y), {"subsample": 0.7, "max_features": 2}
    warm = make("GradientBoosting", kind, n_estimators=5, warm_start=True, **settings).fit(X, y)
    warm.fit(X, y).set_params(n_estimators=10).fit(X, y)
    cold = make("GradientBoosting", kind, n_estimators=10, **settings).fit(X, y)
    assert_array_equal(scores(warm, X), scores(cold, X))
    assert_array_equal(warm.train_score_, cold.train_score_)
    assert_array_equal(warm.oob_improvement_, cold.oob_improvement_)


def test_a_warm_start_on_new_rows_keeps_the_earlier_rounds(rng):
    (X, y), (new_X, new_y) = mixed_table(rng), mixed_table(rng)
    model = GradientBoostingRegressor(n_estimators=5, warm_start=True).fit(X, y)
    before = model.predict(X)
    stages = list(model.set_params(n_estimators=30).fit(new_X, new_y).staged_predict(X))
    assert_array_equal(stages[4], before)
    assert mean_squared_error(y, stages[-1]) < mean_squared_error(y, before) / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [({"n_estimators": 2}, "at least the 5 rounds"), ({"loss": "huber"}, "cannot change the loss")],
)
def test_a_warm_start_that_cannot_continue_says_why(change, message, rng):
    X, y = mixed_table(rng)
    model = GradientBoostingRegressor(n_estimators=5, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, y)


def test_a_routed_pipeline_hands_on_validation_rows(rng):
    X = rng.normal(100, 10, (1000, 3))
    y = X[:, 0] + rng.normal(size=1000)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = StandardScaler(), GradientBoostingRegressor(random_state=0)
        pipeline = make_pipeline(*steps, transform_input=["X_val"])
        pipeline.fit(X[:600], y[:600], X_val=X[600:800], y_val=y[600:800])
    assert pipeline[-1].n_folds_ == 1
    assert pipeline.score(X[800:], y[800:]) > 0.9
