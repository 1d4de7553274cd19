import numpy as np
import pandas as pd
import pytest
from estimators import both_kinds, make, mixed_table, scores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3},
        {"max_depth": 5, "max_leaf_nodes": 6},
        {"max_depth": 4, "min_samples_split": 0.2},
        {"max_depth": 4, "min_impurity_decrease": 0.01},
        {"max_depth": 4, "ccp_alpha": 0.01},
        {"max_depth": 4, "min_weight_fraction_leaf": 0.1},
        {"max_depth": 3, "init": "zero", "learning_rate": 0.5},
    ],
    ids=str,
)
def test_squared_error_equals_scikit_learns_exact_trees(settings, coarse, rng):
    weight = rng.uniform(0.2, 2, 600)
    ours, theirs = (
        cls(n_estimators=10, min_samples_leaf=5, **settings).fit(*coarse, weight)
        for cls in (GradientBoostingRegressor, ensemble.GradientBoostingRegressor)
    )
    assert_allclose(ours.predict(coarse[0]), theirs.predict(coarse[0]), atol=1e-9)
    assert_allclose(ours.train_score_, theirs.train_score_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-7)


@pytest.mark.parametrize("loss", ["poisson", "gamma", 2, 3])
def test_second_order_steps_equal_scikit_learns_histogram_boosting(loss, coarse):
    X, y = coarse
    kind, y = (
        ("Regressor", np.exp(y / 2))
        if isinstance(loss, str)
        else ("Classifier", pd.qcut(y, loss, labels=False))
    )
    settings = {"max_leaf_nodes": 6, "min_samples_leaf": 10, "l2_regularization": 1.5}
    settings["loss"] = loss if kind == "Regressor" else "log_loss"
    ours = make("GradientBoosting", kind, n_estimators=5, **settings).fit(X, y)
    theirs = getattr(ensemble, "HistGradientBoosting" + kind)(max_iter=5, **settings).fit(X, y)
    assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-6)


@pytest.mark.parametrize("alpha", [0.1, 0.5, 0.9])
def test_quantile_predictions_cover_their_share(alpha, rng):
    X = rng.random((8000, 1))
    y = 5 * X[:, 0] + rng.normal(0, 0.2 + X[:, 0])
    model = GradientBoostingRegressor(loss="quantile", alpha=alpha, random_state=0)
    covered = y[4000:] < model.fit(X[:4000], y[:4000]).predict(X[4000:])
    for half in (X[4000:, 0] < 0.5, X[4000:, 0] >= 0.5):
        assert covered[half].mean() == pytest.approx(alpha, abs=0.04)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_outliers(loss, rng):
    X = rng.random((2000, 2))
    y = 3 * X[:, 0] + 1e4 * (rng.random(2000) < 0.03)
    model = GradientBoostingRegressor(loss=loss, cv=2, random_state=0)
    assert model.fit(X, y).score(X, 3 * X[:, 0]) > 0.98


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile", "poisson", "tweedie"])
def test_a_target_that_is_mostly_zero_is_learnt(loss, rng):
    X = rng.integers(0, 20, (2000, 2))
    y = 5.0 * (X[:, 0] == 19)
    model = GradientBoostingRegressor(loss=loss, cv=2, learning_rate=0.3, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    "loss", ["absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"]
)
@pytest.mark.parametrize("scale", [1e-9, 1e20])
def test_every_loss_scales_with_y(loss, scale, coarse):
    X, y = coarse[0], np.exp(coarse[1] / 2)
    model = GradientBoostingRegressor(loss=loss, n_estimators=15)
    assert_allclose(model.fit(X, y * scale).predict(X) / scale, model.fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("loss", "y"), [("poisson", [-1, 2]), ("tweedie", [0, 0]), ("gamma", [0, 2])]
)
def test_targets_outside_a_losses_range_are_refused(loss, y):
    with pytest.raises(ValueError, match=f"loss='{loss}' needs y to be"):
        GradientBoostingRegressor(loss=loss).fit([[0], [1]], y)


@pytest.mark.parametrize(("loss", "n_classes"), [("exponential", 2), ("hinge", 2), ("hinge", 3)])
def test_the_other_class_losses_learn_a_curved_border(loss, n_classes, rng):
    X = rng.normal(size=(3000, 2))
    y = pd.qcut(np.hypot(*X.T), n_classes, labels=False)
    model = GradientBoostingClassifier(loss=loss, max_depth=2, n_estimators=800).fit(
        X[:2000], y[:2000]
    )
    assert model.score(X[2000:], y[2000:]) > 0.94
    assert hasattr(model, "predict_proba") == (loss != "hinge")


def test_many_small_classes_without_a_penalty_take_bounded_steps(rng):
    X, y = rng.normal(size=(150, 4)), np.arange(150) % 50
    model = GradientBoostingClassifier(n_estimators=30, learning_rate=1, l2_regularization=0).fit(
        X, y
    )
    assert abs(np.diff(list(model.staged_decision_function(X)), axis=0)).max() <= 10 + 1e-9
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_several_outputs_equal_one_model_each(loss, coarse):
    X, Y = coarse[0], np.column_stack([coarse[1], 1e6 * coarse[0][:, 3]])
    model = GradientBoostingRegressor(loss=loss, n_estimators=10)
    separately = np.column_stack([model.fit(X, y).predict(X) for y in Y.T])
    assert_allclose(model.fit(X, Y).predict(X), separately)
    assert model.apply(X).shape == (600, 10, 2)


@both_kinds
def test_stages_equal_shorter_fits_and_give_the_loss_curve(kind, rng):
    X, y = mixed_table(rng)
    X, y = X.drop(columns="large"), y if kind == "Regressor" else pd.qcut(y, 3, labels=False)
    model = make("GradientBoosting", kind, n_estimators=6).fit(X, y)
    is_regressor = kind == "Regressor"
    stages = list(model.staged_predict(X) if is_regressor else model.staged_predict_proba(X))
    loss = metrics.mean_squared_error if is_regressor else metrics.log_loss
    assert_array_equal(
        stages[2], scores(make("GradientBoosting", kind, n_estimators=3).fit(X, y), X)
    )
    assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))
    assert_allclose(model.train_score_, [loss(y, stage) for stage in stages])


def test_subsampling_uses_that_share_of_rows_and_scores_the_others(coarse):
    model = GradientBoostingRegressor(n_estimators=60, subsample=0.5, random_state=0).fit(*coarse)
    trees = model._model.sum.trees
    assert trees.leaf_rows.sum() / 60 == pytest.approx(300, abs=6)
    assert model.oob_improvement_[:5].min() > 0
    assert model.oob_score_ == model.oob_scores_[-1]
    overall = metrics.mean_squared_error(coarse[1], model.predict(coarse[0]))
    n_used = trees.leaf_rows[trees.leaf_start[-2] :].sum()
    assert np.average(
        [model.train_score_[-1], model.oob_score_], weights=[n_used, 600 - n_used]
    ) == pytest.approx(overall)
    assert not hasattr(model.set_params(subsample=1.0).fit(*coarse), "oob_score_")


@pytest.mark.parametrize("class_weight", [{"rare": 7}, "balanced"])
def test_class_weights_multiply_the_sample_weights(class_weight, coarse):
    X, y = coarse[0], np.where(coarse[1] > np.quantile(coarse[1], 7 / 8), "rare", "usual")
    by_class = GradientBoostingClassifier(n_estimators=5, class_weight=class_weight).fit(X, y)
    by_row = GradientBoostingClassifier(n_estimators=5).fit(X, y, np.where(y == "rare", 7, 1))
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))


@both_kinds
def test_integer_weights_equal_repeated_rows_once_nothing_counts_rows(kind, coarse, rng):
    X, y, weight = coarse[0], target_for(kind, coarse[1]), rng.integers(0, 4, 600)
    model = make("GradientBoosting", kind, n_estimators=10, min_samples_leaf=1, l2_regularization=0)
    repeated = scores(model.fit(X.repeat(weight, axis=0), y.repeat(weight)), X)
    assert_allclose(scores(model.fit(X, y, weight), X), repeated, atol=1e-8)


@pytest.mark.parametrize("n_estimators", [50, "auto"])
def test_a_monitor_sees_every_round_and_can_end_the_fit(n_estimators, coarse):
    seen = []
    model = GradientBoostingRegressor(n_estimators=n_estimators)
    model.fit(*coarse, monitor=lambda i, _, info: seen.append(info["losses"].in_bag) or i == 3)
    assert model.n_estimators_ == 4
    assert_array_equal(seen, model.train_score_)


def test_a_monitors_info_holds_the_documented_losses(coarse):
    (X, y), seen = coarse, []
    model = GradientBoostingRegressor(n_estimators=3, subsample=0.5, random_state=0)
    model.fit(X, y, monitor=lambda *arguments: seen.append(arguments), X_val=X, y_val=y)
    number, estimator, info = seen[-1]
    assert (number, estimator, list(info)) == (2, model, ["losses"])
    assert info["losses"]._asdict() == {
        "in_bag": model.train_score_[-1],
        "out_of_bag": model.oob_scores_[-1],
        "out_of_bag_drop": model.oob_improvement_[-1],
        "validation": model.validation_score_[-1],
        "criteria": (model.validation_score_[-1],),
    }
    assert all(f"- ``{field}``" in model.fit.__doc__ for field in info["losses"]._fields)


def test_an_interrupted_fit_keeps_the_earlier_model(coarse):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = GradientBoostingRegressor(n_estimators=5).fit(*coarse)
    expected = model.predict(coarse[0])
    with pytest.raises(KeyboardInterrupt):
        model.fit(coarse[0][:, :2], coarse[1], monitor=interrupt)
    assert_array_equal(model.predict(coarse[0]), expected)


def test_verbose_shows_the_loss(coarse, capsys):
    model = GradientBoostingRegressor(n_estimators=3, verbose=1).fit(*coarse)
    assert f"training loss {model.train_score_[-1]:.5g}" in capsys.readouterr().err


@both_kinds
def test_a_pipeline_is_tuned_on_two_processes(kind, rng):
    X, y = mixed_table(rng)
    pipeline = make_pipeline(FunctionTransformer(), make("GradientBoosting", kind))
    grid = {f"gradientboosting{kind.lower()}__n_estimators": [1, 40]}
    search = GridSearchCV(pipeline, grid, n_jobs=2, cv=2).fit(X, target_for(kind, y))
    assert search.best_estimator_[-1].n_estimators_ == 40
    assert search.best_score_ > 0.8


def test_estimators_are_trees_whose_shrunken_sum_is_the_model(rng):
    X, y = mixed_table(rng)
    model = GradientBoostingClassifier(n_estimators=4, init="zero").fit(
        X, pd.qcut(y, 3, labels=False)
    )
    steps = np.array([[tree.predict(X) for tree in trees] for trees in model.estimators_])
    assert_allclose(0.1 * steps.sum(axis=0).T, model.decision_function(X))
    tree, nodes = model.estimators_[2, 1], model.apply(X)[:, 2, 1]
    assert_array_equal(tree.tree_.value[nodes, 0, 0], tree.predict(X))


@pytest.mark.parametrize("n_bits", [2, 3])
def test_a_balanced_interaction_is_learnt_although_no_first_split_gains(n_bits):
    X = np.tile(np.indices([2] * n_bits).reshape(n_bits, -1).T, (50, 1))
    y = X.sum(axis=1) % 2
    assert GradientBoostingClassifier(n_estimators=5, random_state=0).fit(X, y).score(X, y) == 1
