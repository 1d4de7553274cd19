import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from estimators import both_kinds, make, mixed_table, scores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
)

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn_ensembles._boosting import auto, search
from sklearn_ensembles._boosting.trial import Trial
from sklearn_ensembles.inspection import member_report


def rows_per_tree(model):
    return [tree.tree_.n_node_samples[0] for tree in model.estimators_[0]]


def without_rate(settings):
    """A model reports its mean rate, and a candidate its first."""
    return {name: value for name, value in settings.items() if name != "learning_rate"}.items()


def test_the_model_and_its_stages_are_the_mean_of_the_fold_models(coarse, monkeypatch):
    monkeypatch.setattr(Trial, "_can_refit", False)
    (X, y), splits = coarse, list(KFold(3).split(coarse[0]))
    settings = {"max_features": None, "splitter": "best", "max_leaf_nodes": 6}
    settings |= {"split_subsample": 1.0, "learning_rate": 0.05}
    model = GradientBoostingRegressor(cv=splits, **settings).fit(X, y)
    plain = GradientBoostingRegressor(n_estimators=model.n_estimators_, **model.settings_)
    stages = np.array(
        [list(plain.fit(X[train], y[train]).staged_predict(X)) for train, _ in splits]
    )

    assert model.n_folds_ == model.n_trees_per_iteration_ == 3
    assert_allclose(list(model.staged_predict(X)), stages.mean(axis=0))
    assert_allclose(model.predict(X), stages.mean(axis=0)[-1])
    errors = [(own[:, rows] - y[rows]) ** 2 for own, (_, rows) in zip(stages, splits, strict=True)]
    assert_allclose(model.validation_score_, np.hstack(errors).mean(axis=1))
    assert model.validation_score_.argmin() == model.n_estimators_ - 1


@pytest.mark.parametrize(("n_classes", "shared"), [(0, None), (2, False), (3, False), (4, True)])
def test_each_folds_leaves_are_newton_steps_on_all_rows(n_classes, shared, rng):
    X, weight = rng.normal(size=(400, 3)), rng.uniform(0.5, 1.5, 400)
    y, splits = X[:, 0] + rng.normal(size=400), list(KFold(2).split(X))
    settings = {"cv": splits, "learning_rate": 0.3, "l2_regularization": 2.0, "random_state": 0}
    if n_classes:
        y = y.argsort().argsort() * n_classes // 400
        model = GradientBoostingClassifier(shared_trees=shared, **settings)
        targets, stages = np.eye(n_classes)[y], model.staged_decision_function
    else:
        model = GradientBoostingRegressor(**settings)
        targets, stages = y[:, None], model.staged_predict
    leaves = model.fit(X, y, weight).apply(X).reshape(400, model.n_estimators_, 2, -1)

    expected = 0
    for fold, (train, _) in enumerate(splits):
        raw = np.tile(np.average(targets[train], 0, weight[train]), (400, 1))
        raw, by_round = np.log(raw) if n_classes else raw, []
        for trees in leaves[:, :, fold].transpose(1, 2, 0):
            for number, leaf in enumerate(trees):
                if shared or number == 0:
                    p = softmax(raw, axis=1) if n_classes else raw
                    gradient, hessian = p - targets, p * (1 - p) if n_classes else 1 + 0 * p
                for k in range(n_classes) if shared else [number]:
                    g, h = (np.bincount(leaf, weight * own[:, k]) for own in (gradient, hessian))
                    raw[:, k] -= 0.3 * (g / (h + 2 * weight.mean()))[leaf]
            by_round.append(raw.copy())
        expected += np.array(by_round) / 2
    found = np.reshape(list(stages(X)), (*expected.shape[:2], -1))
    if n_classes == 2:
        assert_allclose(found[..., 0], expected[..., 1] - expected[..., 0], atol=1e-9)
    elif n_classes:
        assert_allclose(softmax(found, axis=2), softmax(expected, axis=2), atol=1e-9)
    else:
        assert_allclose(found, expected, atol=1e-9)


def test_the_mean_of_the_folds_keeps_rounds_past_the_best_unless_it_is_constrained(rng):
    X, y = mixed_table(rng)
    free, constrained = (
        make("GradientBoosting", "Regressor", monotonic_cst=own).fit(X, y + rng.normal(size=600))
        for own in (None, {"x": 1})
    )
    n_best = free.validation_score_.argmin() + 1
    assert n_best + 10 < free.n_estimators_ <= round(1.3 * n_best)
    assert free.validation_score_[-1] == free.validation_score_.min()
    assert constrained.n_estimators_ == constrained.validation_score_.argmin() + 1


def test_the_candidate_of_least_held_out_loss_is_chosen(rng):
    X = rng.random((1500, 3))
    for y, splitter in [(np.floor(7 * X[:, 0]) % 2, "best"), (X.sum(axis=1) ** 2, "random")]:
        model = GradientBoostingRegressor(cv=2, random_state=0)
        model.fit(X, y + rng.normal(0, 0.1, 1500))
        best = min(model.candidates_, key=lambda candidate: candidate["held_out_loss"])
        assert without_rate(model.settings_) <= best.items()
        assert model.settings_["splitter"] == splitter


def test_the_rate_rises_in_a_long_fit_and_its_mean_is_reported(rng):
    X = rng.random((2000, 3))
    y = np.sin(9 * X[:, 0]) * X[:, 1] + X[:, 2]
    model = GradientBoostingRegressor(cv=2, random_state=0).fit(X, y)
    stages = np.array(list(model.staged_predict(X[:50])))
    last_trees = sum(tree.predict(X[:50]) for tree in model.estimators_[-1]) / model.n_folds_
    last_rate = np.median((stages[-1] - stages[-2]) / last_trees)

    first_rate = model.candidates_[0]["learning_rate"]
    assert last_rate > 2 * first_rate
    weights = member_report(model, X[:50], y[:50])["weight"]
    assert_allclose(weights[[0, -2]] * model.n_folds_, [first_rate, last_rate])
    assert model.settings_["learning_rate"] == pytest.approx((first_rate + last_rate) / 2, abs=2e-3)
    one = GradientBoostingRegressor(n_estimators=model.n_estimators_, **model.settings_)
    with_mean = one.fit(X, y).train_score_[-1]
    assert with_mean < one.set_params(learning_rate=first_rate).fit(X, y).train_score_[-1] / 2
    assert model.set_params(learning_rate=0.3).fit(X, y).settings_["learning_rate"] == 0.3


def test_candidates_are_compared_on_more_folds_while_a_wrong_choice_could_cost_much(
    monkeypatch, rng
):
    compared, run = [], search.Trial.run

    def noting(trial, splits, title, *others, **options):
        compared.extend([len(splits)] * title.startswith("Candidate 1"))
        run(trial, splits, title, *others, **options)

    monkeypatch.setattr(search.Trial, "run", noting)
    X = rng.random((1500, 3))
    steps = np.floor(7 * X[:, 0]) % 2 + rng.normal(0, 0.1, 1500)
    GradientBoostingRegressor(random_state=0).fit(X, steps)
    assert compared == [2]
    monkeypatch.setattr(search, "MOST_COST_OF_DOUBT", 0)
    compared.clear()
    model = GradientBoostingRegressor(random_state=0).fit(X, X[:, 0] + rng.normal(size=1500))
    assert compared == [2, 4, 6]
    best = min(candidate["held_out_loss"] for candidate in model.candidates_)
    assert len(model.candidates_) == 2
    assert best == pytest.approx(model.validation_score_[-1])


def test_what_the_user_sets_is_kept(coarse):
    given = {"learning_rate": 0.3, "min_samples_leaf": 9, "l2_regularization": 0}
    model = GradientBoostingRegressor(cv=2, max_depth=2, **given).fit(*coarse)
    assert len(model.candidates_) == 2
    assert all(given.items() <= candidate.items() for candidate in model.candidates_)
    assert {tree.get_depth() for tree in model.estimators_.ravel()} == {2}
    assert model.set_params(splitter="best", max_features=2).fit(*coarse).candidates_ == []


@pytest.mark.parametrize(
    ("settings", "has_validation"),
    [({"n_estimators": 5}, False), ({"n_iter_no_change": 3}, False), ({}, True)],
)
def test_setting_or_stopping_the_rounds_means_one_plain_model(settings, has_validation, coarse):
    extra = {"X_val": coarse[0][:9], "y_val": -coarse[1][:9]} if has_validation else {}
    model = GradientBoostingRegressor(**settings).fit(*coarse, **extra)
    assert model.n_folds_ == model.n_trees_per_iteration_ == 1
    assert not hasattr(model, "candidates_")


def test_many_rows_get_one_model(monkeypatch, coarse):
    monkeypatch.setattr(auto, "MOST_ROWS_FOR_ALL_FOLDS", 200)
    monkeypatch.setattr(auto, "LEAST_SAMPLED_ROWS", 200)
    monkeypatch.setattr(auto, "LEAST_SAMPLED_INFORMATIVE", 200)
    model = GradientBoostingRegressor().fit(*coarse)
    assert rows_per_tree(model) == [500]  # and not those of the sample that chose its settings
    best = min(model.candidates_, key=lambda candidate: candidate["held_out_loss"])
    assert len(model.candidates_) == 2
    assert without_rate(model.settings_) <= best.items()


@pytest.mark.parametrize("rare", [0.5, 0.01, 0.0005])
def test_no_rule_jumps_when_the_rows_grow_by_a_hundredth(rare):
    like = SimpleNamespace(classes_by_output=[], n_outputs=1)
    given = GradientBoostingRegressor()._config(like, None)

    def rules(n_rows):
        size = auto.Size(n_rows, int((1 - rare) * n_rows))
        *_, sharp, smooth = auto.candidate_configs(given, size, like, np.ones(1))
        leaves = sharp.max_leaf_nodes, smooth.max_leaf_nodes
        return size.n_folds, *leaves, 100 * size.held_out_fraction

    found = [rules(int(n_rows)) for n_rows in np.geomspace(10, 1e7, 1400)]
    assert np.abs(np.diff(found, axis=0)).max() <= 1
    assert (found[0][0], found[-1][0]) == (6, 1)


@both_kinds
def test_threads_do_not_change_the_default_fit(kind, rng):
    X, y = mixed_table(rng)
    one, three = (
        make("GradientBoosting", kind, n_jobs=n).fit(X, target_for(kind, y)) for n in (1, 3)
    )
    assert_array_equal(scores(one, X), scores(three, X))


@pytest.mark.parametrize("cv", ["auto", 4, GroupKFold(3)])
def test_groups_are_held_out_whole(cv, rng):
    customer = np.repeat(np.arange(150), 6)
    X = pd.DataFrame({"x": rng.random(150)[customer], "id": pd.Categorical(customer)})
    y = rng.normal(size=150)[customer]
    model = GradientBoostingRegressor(cv=cv, random_state=0).fit(X, y, groups=customer)
    assert model.validation_score_[-1] > 0.9 * y.var()
    each_alone = model.set_params(cv="auto").fit(X, y, groups=np.arange(len(y)))
    assert each_alone.validation_score_[-1] < 0.2 * y.var()


def test_groups_arrive_inside_a_search_and_a_group_splitter_needs_them(coarse):
    model = GradientBoostingRegressor(cv=GroupKFold(2), learning_rate=0.5)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"max_depth": [2]}, cv=2, error_score="raise")
        assert search.fit(*coarse, groups=np.arange(600) // 6).best_estimator_.n_folds_ == 2
    with pytest.raises(ValueError, match="groups"):
        model.fit(*coarse)


@pytest.mark.parametrize(
    "settings",
    [
        {"cv": TimeSeriesSplit(3)},
        {"cv": PredefinedSplit([0] * 99 + [-1] * 501)},
        {"init": LinearRegression()},
    ],
    ids=["time", "one split", "init"],
)
def test_splits_that_cannot_be_averaged_only_find_the_settings(settings, coarse):
    model = GradientBoostingRegressor(subsample=1.0, **settings).fit(*coarse)
    assert rows_per_tree(model) == [600]
    assert model.n_estimators_ > 20


def test_rows_in_time_order_get_statistics_from_their_past_only():
    day = np.arange(1200) // 30
    X, y = pd.DataFrame({"day": pd.Categorical(day)}), np.random.default_rng(0).normal(size=40)[day]
    model = GradientBoostingRegressor(n_estimators=30, random_state=0)
    assert model.fit(X, y, groups=np.arange(1200)).train_score_[-1] < 0.1 * y.var()
    assert model.set_params(cv=TimeSeriesSplit()).fit(X, y).train_score_[-1] == pytest.approx(
        y.var()
    )


def test_listed_splits_speak_of_the_users_rows_and_early_stopping_uses_the_last(coarse):
    splits = [(np.arange(100), np.arange(100, 200)), (np.arange(400), np.arange(400, 600))]
    model = GradientBoostingRegressor(cv=splits, n_iter_no_change=2)
    assert rows_per_tree(model.fit(*coarse, sample_weight=np.arange(600) >= 50)) == [350]


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([([0, 1], [1, 2])], "trains on"),
        ([([0], [900])], "positions of rows"),
        ([1, 2], "positions of rows"),
        (KFold, "'cv' parameter"),
        ([], "holds out no rows"),
    ],
)
def test_bad_splits_are_named(cv, message, coarse):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(cv=cv).fit(*coarse)


def test_pairs_of_categories_are_kept_only_where_the_target_needs_them(rng):
    a, b = rng.integers(0, 20, (2, 5000))
    X = pd.DataFrame({"x": rng.random(5000), "a": pd.Categorical(a), "b": [f"b{i}" for i in b]})
    model = GradientBoostingClassifier(cv=3, learning_rate=0.2, random_state=0)
    assert model.fit(X, a + b + rng.normal(0, 5, 5000) > 19).category_pairs_ == []

    y = rng.integers(0, 2, (20, 20))[a, b]
    model = pickle.loads(pickle.dumps(model.fit(X[:4000], y[:4000])))
    assert model.category_pairs_ == [("a", "b")]
    assert model.score(X[4000:], y[4000:]) > 0.99
    assert_allclose(model.feature_importances_, [0, 0.5, 0.5], atol=0.02)
    left = model.estimators_[0, 0].tree_.left_categories[0]
    assert {y[(X["a"] == i) & (X["b"] == j)][0] for i, j in left} == {0}
    assert model.set_params(interaction_cst="no_interactions").fit(X, y).category_pairs_ == []


def test_a_plain_model_takes_pairs_on_request_through_stopping_and_warm_starts(rng):
    X = pd.DataFrame(rng.integers(0, 20, (5000, 2))).astype("category")
    y = rng.normal(size=(20, 20))[X[0], X[1]]
    model = GradientBoostingRegressor(n_estimators=10, category_pairs=True, warm_start=True)
    for n_estimators in (10, 40):
        model.set_params(n_estimators=n_estimators).fit(
            X[:4000], y[:4000], X_val=X[4000:], y_val=y[4000:]
        )
    assert model.validation_score_[-1] == pytest.approx(
        np.mean((model.predict(X[4000:]) - y[4000:]) ** 2)
    )
    assert model.score(X[4000:], y[4000:]) > 0.8


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_the_default_penalty_scales_with_y(loss, coarse):
    X, y = coarse[0], np.exp(coarse[1] / 2)
    model = GradientBoostingRegressor(loss=loss, cv=2, learning_rate=0.3, random_state=0)
    assert_allclose(model.fit(X, y * 1e-9).predict(X) * 1e9, model.fit(X, y).predict(X))


def test_folds_side_by_side_do_not_share_hubers_delta(coarse):
    one, three = (
        GradientBoostingRegressor(loss="huber", learning_rate=0.3, random_state=0, n_jobs=n)
        for n in (1, 3)
    )
    assert_array_equal(one.fit(*coarse).predict(coarse[0]), three.fit(*coarse).predict(coarse[0]))


@pytest.mark.parametrize("settings", [{}, {"n_iter_no_change": 3, "validation_fraction": 0.5}])
def test_a_single_positive_count_is_never_held_out(settings, seeded):
    y = seeded.permutation(np.arange(60) == 0)
    model = GradientBoostingRegressor(loss="poisson", learning_rate=0.5, random_state=0, **settings)
    assert model.fit(np.zeros((60, 1)), y).predict([[0]])[0] == pytest.approx(1 / 40, abs=0.015)


def test_a_fold_that_lacks_a_class_is_not_averaged_in(rng):
    X, y = rng.normal(size=(200, 2)), np.append(np.full(20, 2), np.arange(180) % 2)
    X[:20] += 10
    model = GradientBoostingClassifier(cv=GroupKFold(5)).fit(X, y, groups=np.arange(200) // 20)
    assert model.n_folds_ == 4
    assert (model.predict(X[:20]) == 2).all()


@pytest.mark.parametrize("settings", [{"cv": 5}, {"n_iter_no_change": 3}])
def test_asking_to_hold_out_the_only_group_is_refused(settings, coarse):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} needs rows to hold out"):
        GradientBoostingRegressor(**settings).fit(*coarse, groups=np.zeros(600))
