import pickle
from functools import cache
from itertools import count

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import both_kinds, categories_of_every_kind, make, mixed_table, scores, target_for
from member_stubs import parametrize_with_distinct_checks
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neural_network import MLPRegressor
from watchers import Recorder

from sklearn_ensembles._meta.automatic import (
    estimators,
    folds,
    learner,
    network,
    portfolio,
    scaled_members,
    text,
    weights,
)
from sklearn_ensembles._runtime import progress
from sklearn_ensembles.export import to_onnx
from sklearn_ensembles.inspection import MemberReportDisplay, member_report


def auto(kind="Regressor", **parameters):
    return make("AutoEnsemble", kind, **{"n_jobs": 1} | parameters)


@cache
def fitted(kind):
    X, y = mixed_table(np.random.default_rng(0), 700)
    y = target_for(kind, y)
    return auto(kind).fit(X[:500], y[:500]), X, y


def line_of(model, name):
    board = model.leaderboard_
    return {title: column[board["member"] == name].item() for title, column in board.items()}


def error_over_boostings(X, y, n_train, **arguments):
    models = auto(), make("GradientBoosting", "Regressor")
    ours, boostings = (
        mean_squared_error(y[n_train:], fit.predict(X[n_train:]))
        for fit in (model.fit(X[:n_train], y[:n_train], **arguments) for model in models)
    )
    return ours / boostings, models[0]


@pytest.fixture
def few_members(monkeypatch):
    """For tests of what does not depend on the portfolio."""
    monkeypatch.setattr(portfolio, "NAMES", ("boosting", "linear"))


@pytest.fixture
def short_networks(monkeypatch):
    monkeypatch.setattr(network, "MOST_STEPS", 20)


@pytest.fixture
def quick_boosting(monkeypatch):
    """Few small trees, and no candidates to compare, where boosting's accuracy plays no part."""
    new_booster = portfolio.Portfolio._new_booster
    quick = {"learning_rate": 0.5, "splitter": "best", "max_leaf_nodes": 6, "max_features": 1.0}
    monkeypatch.setattr(
        portfolio.Portfolio, "_new_booster", lambda self, **own: new_booster(self, **quick | own)
    )


@pytest.fixture
def one_fold(monkeypatch):
    """As on a very large table. Unlike a `cv`, it keeps the default's handling of very few rows."""
    choose_folds = learner.choose_folds

    def first_only(*arguments):
        chosen = choose_folds(*arguments)
        return chosen._replace(splits=chosen.splits[:1])

    monkeypatch.setattr(learner, "choose_folds", first_only)


@parametrize_with_distinct_checks(
    [auto("Classifier"), auto("Regressor")],
    expected_failures=lambda _: {
        f"check_sample_weight_equivalence_on_{layout}_data": "Rows are held out."
        for layout in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(
    estimator, check, short_networks, monkeypatch, quick_boosting, one_fold
):
    monkeypatch.setattr(portfolio, "NAMES", ("boosting", "linear", "network"))  # for speed
    check(estimator)


@both_kinds
def test_every_parameter_is_checked_and_documented(kind):
    for name in auto(kind).get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter of AutoEnsemble{kind} must be"):
            auto(kind).set_params(**{name: -7.5}).fit([[0], [1]], [0, 1])
        assert f" {name} : " in auto(kind).__doc__


@both_kinds
def test_it_predicts_the_weighted_mean_of_the_members_that_have_a_weight(kind):
    model, X, _ = fitted(kind)
    board = model.leaderboard_
    assert board["member"].tolist() == [*portfolio.NAMES, "ensemble"]
    is_kept = board["weight"][:-1] > 0
    assert 1 < is_kept.sum() < len(is_kept)
    assert list(model.named_estimators_) == board["member"][:-1][is_kept].tolist()
    each = [scores(member, X) for member in model.estimators_]
    assert_allclose(np.tensordot(model.weights_, each, 1), scores(model, X), atol=1e-12)
    assert b"sklearn." not in pickle.dumps(model).replace(b"sklearn_ensembles", b"")


@both_kinds
def test_the_first_member_is_default_boosting(kind, monkeypatch):
    monkeypatch.setattr(portfolio, "NAMES", ("boosting",))
    _, X, y = fitted(kind)
    X, y = X[:200], y[:200]
    ours, boosting = (make(name, kind).fit(X, y) for name in ("AutoEnsemble", "GradientBoosting"))
    assert_allclose(scores(ours, X), scores(boosting, X), atol=1e-12)
    claimed = line_of(ours, "boosting")["out_of_fold_loss"]
    assert claimed == pytest.approx(boosting.validation_score_[-1], rel=1e-3)


@both_kinds
def test_one_seed_gives_one_model_on_any_number_of_threads(
    kind, rng, quick_boosting, short_networks
):
    X, y = mixed_table(rng, 450)
    model, again = (auto(kind, cv=3, n_jobs=n).fit(X, target_for(kind, y)) for n in (1, 2))
    assert model.leaderboard_["member"].tolist() == [*portfolio.NAMES, "ensemble"]
    assert_array_equal(scores(again, X), scores(model, X))
    assert_array_equal(*(one.leaderboard_["out_of_fold_loss"] for one in (again, model)))


def test_it_finds_a_ratio_that_trees_can_only_approach(rng):
    X = rng.lognormal(size=(1600, 6))
    ratio, model = error_over_boostings(X, (X[:, 0] > 1.5 * X[:, 1]) + 0.1 * np.log(X[:, 2]), 800)
    assert ratio < 0.5
    assert sum(line_of(model, name)["weight"] for name in portfolio.NAMES if "comb" in name) > 0.7


def test_on_few_rows_of_a_linear_law_it_is_far_better_than_boosting(rng):
    X = rng.normal(size=(1100, 8))
    ratio, _ = error_over_boostings(X, X.sum(axis=1) + rng.normal(0, 0.3, len(X)), 100)
    assert ratio < 0.2


@pytest.mark.parametrize(("n_rows", "n_columns"), [(40, 5), (100, 200), (450, 30)])
def test_the_weights_do_not_overfit_noise(n_rows, n_columns, rng):
    X, y = rng.normal(size=(n_rows + 2000, n_columns)), rng.normal(size=n_rows + 2000)
    assert error_over_boostings(X, y, n_rows)[0] < 1.05


@pytest.mark.parametrize("is_told", [False, True])
def test_copied_rows_do_not_favour_the_members_that_memorise(is_told, rng):
    X = rng.normal(size=(2150, 4))
    y = X[:, 0] + rng.normal(size=len(X))
    rows = np.r_[rng.permutation(np.arange(150).repeat(3)), 150 : len(X)]
    X = X[rows] + is_told * rng.normal(0, 0.01, (len(rows), 4))  # then only groups tell
    ratio, model = error_over_boostings(X, y[rows], 450, groups=rows[:450] if is_told else None)
    assert ratio < 1.02
    assert line_of(model, "extra_trees")["out_of_fold_loss"] > 0.7


def test_after_a_time_series_split_the_members_learn_from_the_latest_rows(
    rng, short_networks, quick_boosting
):
    X = rng.uniform(size=(400, 2))
    X[320:, 0] += 1  # no split trains on these
    model = auto(cv=TimeSeriesSplit(4)).fit(X, X @ [10, 5] + rng.normal(0, 0.1, 400))
    assert all(len(member.models) == 1 for member in model._model.members)
    assert model.predict([[1.8, 0.5]]) == pytest.approx(20.5, abs=1)


@pytest.mark.parametrize(("span", "parts"), [("10D", 1), ("40D", 2), ("900D", 4)])
def test_parts_of_dates_count_once_they_repeat(span, parts, rng, few_members, quick_boosting):
    when = pd.Timestamp("2021-03-01") + pd.Timedelta(span) * pd.Series(rng.random(600))
    model = auto().fit(when.to_frame("when"), 1.0 * (when.dt.hour >= 18))
    assert len(model._model.features.date_parts) == parts
    later = pd.DataFrame({"when": pd.to_datetime(["2030-05-01 09:00", "2030-05-01 21:00", None])})
    assert model.predict(later)[:2] == pytest.approx([0, 1], abs=0.1)


def test_weekdays_are_learnt_for_the_future(few_members, quick_boosting):
    X = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=330)})
    y = 1.0 * (X["day"].dt.day_of_week >= 5)
    assert_allclose(auto().fit(X[:300], y[:300]).predict(X[300:]), y[300:], atol=0.1)


@both_kinds
def test_awkward_cells_reach_no_member_raw(kind, rng, short_networks, quick_boosting):
    X, y, new = categories_of_every_kind(rng, n_stores=20)
    X = X[:450].assign(empty=np.nan, constant=1, huge=1e300 * rng.normal(size=450))
    X.loc[::50, "x"] = np.inf
    new = new.assign(empty=1.0, constant=2, huge=-np.inf)
    model = auto(kind, cv=2).fit(X, target_for(kind, 1e9 + y[:450]))
    assert np.isfinite(model.leaderboard_["out_of_fold_loss"]).all()
    assert_allclose(scores(model, new[:1]), scores(model, new)[:1], rtol=1e-12)
    assert np.isfinite(scores(model, new)).all()


def test_layouts_and_units_give_the_same_model(rng, few_members, quick_boosting):
    X = rng.normal(size=(120, 4)) * (rng.random((120, 4)) < 0.6)
    y = X[:, 0] + abs(X[:, 1]) + rng.normal(0, 0.2, 120)
    expected = auto().fit(X, y).predict(X)
    for same in (sparse.csr_array(X), pl.DataFrame(X), X.tolist(), 1e-200 * X):
        assert_allclose(auto().fit(same, y).predict(same), expected, atol=1e-4)
    assert_allclose(auto().fit(X, 1e12 + 1e6 * y).predict(X), 1e12 + 1e6 * expected, atol=100)


def test_weights_are_relative_and_rows_without_weight_shape_nothing(
    rng, short_networks, quick_boosting
):
    X, y = mixed_table(rng, 150)
    weight = rng.integers(0, 4, 150)
    expected = auto().fit(X[weight > 0], y[weight > 0], weight[weight > 0]).predict(X)
    found = auto().fit(X, np.where(weight, y, 1e6), 1024 * weight).predict(X)
    assert_array_equal(found, expected)


def test_every_member_heeds_the_weights(rng, monkeypatch, quick_boosting):
    monkeypatch.setattr(weights, "choose_weights", lambda own, *_: np.full(len(own), 1 / len(own)))
    X, y = rng.normal(size=(500, 2)), rng.random(500) < 0.5
    model = auto("Classifier", cv=2).fit(X, y, np.where(y, 9, 1))
    assert len(model.estimators_) == len(portfolio.NAMES)
    for member in model.estimators_:
        assert member.predict_proba(X + 0.3)[:, 1].mean() > 0.7


@pytest.mark.parametrize("n_rows", [2, 7, 29])
def test_a_handful_of_rows_gets_boosting_alone(n_rows, rng):
    model = auto("Classifier").fit(rng.normal(size=(n_rows, 2)), np.arange(n_rows) % 2)
    assert list(model.named_estimators_) == ["boosting"]


def test_a_class_of_one_row_keeps_its_column(rng, short_networks, quick_boosting):
    X = rng.normal(size=(90, 2))
    y = np.where(np.arange(90) == 7, "lone", np.where(X[:, 0] > 0, "up", "down")).astype(object)
    probabilities = auto("Classifier").fit(X, y).predict_proba(X)
    assert log_loss(y, probabilities) < 0.3


class Oracle(RegressorMixin, BaseEstimator):
    def __init__(self, offset=0.0):
        self.offset = offset

    def fit(self, X, y):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return np.sin(1e4 * X["secret"].to_numpy()) + self.offset


def secrets(rng):
    X = pd.DataFrame({"secret": rng.random(200), "word": rng.choice(["a", "b"], 200)})
    return X, np.sin(1e4 * X["secret"]) + rng.normal(0, 0.1, 200)


def test_the_users_members_get_x_as_given_and_compete(rng, few_members, quick_boosting):
    X, y = secrets(rng)
    model = auto(estimators=[("oracle", Oracle(5)), ("flat", DummyRegressor()), ("off", "drop")])
    search = GridSearchCV(model, {"oracle__offset": [5, 0]}, cv=2).fit(X, y)
    assert search.best_params_ == {"oracle__offset": 0}
    assert line_of(search.best_estimator_, "oracle")["weight"] > 0.9
    with pytest.raises(ValueError, match="has a member named 'linear'"):
        auto(estimators=[("linear", LinearRegression())]).fit(X, y)


def test_a_scorer_chooses_the_weights(rng, few_members):
    X, y = secrets(rng)
    members = [("exact", Oracle()), ("high", Oracle(3))]

    def hates_low_forecasts(model, X, y):
        return -mean_squared_error(y + 3, model.predict(X))

    model = auto(estimators=members, scoring=hates_low_forecasts).fit(X, y)
    assert line_of(model, "high")["weight"] > 0.9
    assert line_of(model, "high")["out_of_fold_score"] == pytest.approx(-0.01, abs=0.005)


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy", "neg_brier_score"])
def test_a_classifiers_scorer_sees_the_right_class(scoring, rng, few_members, quick_boosting):
    X = rng.normal(size=(200, 2))
    model = auto("Classifier", scoring=scoring, cv=3).fit(X, 1 * (X.sum(axis=1) > 0))
    least = -0.07 if "brier" in scoring else 0.9
    assert line_of(model, "ensemble")["out_of_fold_score"] > least


@pytest.fixture
def ticking(monkeypatch):
    """A clock that moves on by a second whenever it is read."""
    clock = count()
    for module in (estimators, folds, learner, progress, scaled_members, text, weights):
        monkeypatch.setattr(module, "monotonic", lambda: float(next(clock)))
    return clock


def test_any_time_limit_is_kept_and_gives_a_model_that_grows_with_it(ticking):
    _, X, y = fitted("Regressor")
    errors, sizes = [], []
    for limit in (1e-9, 60, 300, 1200, 2500):
        start = next(ticking)
        model = auto(time_limit=limit).fit(X[:500], y[:500])
        assert next(ticking) - start < limit + 30
        errors.append(mean_squared_error(y[500:], model.predict(X[500:])))
        sizes.append(len(model.leaderboard_["member"]) - 1)
    assert y.var() > errors[0] > 2 * max(errors[1:])
    assert max(errors[2:]) < errors[1]
    assert sizes[0] == 1 < sizes[-1] < len(portfolio.NAMES)


def test_a_member_that_would_overrun_is_never_given_all_rows(
    rng, ticking, few_members, quick_boosting
):
    seen = []

    class Slow(DummyRegressor):
        def fit(self, X, y):
            seen.append(len(y))
            for _ in range(len(y)):
                next(ticking)
            return super().fit(X, y)

    X = rng.normal(size=(1500, 1))
    model = auto(estimators=[("slow", Slow())], time_limit=5000).fit(X, X[:, 0] > 0)
    assert 0 < max(seen) < 500
    assert model.leaderboard_["member"].tolist() == ["boosting", "linear", "ensemble"]


def test_under_a_tight_limit_the_linear_model_still_counts(rng, ticking):
    X = rng.normal(size=(600, 10))
    model = auto(time_limit=300).fit(X[:300], X[:300].sum(axis=1))
    assert model.leaderboard_["member"].tolist() == ["boosting", "linear", "ensemble"]
    assert model.score(X[300:], X[300:].sum(axis=1)) > 0.95


def test_a_slow_scorer_does_not_overrun_the_limit(rng, ticking, few_members):
    def slow(model, X, y):
        for _ in range(100):
            next(ticking)
        return model.score(X, y)

    X, start = rng.normal(size=(100, 2)), next(ticking)
    auto(time_limit=3000, scoring=slow).fit(X, X[:, 0] + rng.normal(size=100))
    assert next(ticking) - start < 1.2 * 3000


def test_a_member_that_fails_on_a_sample_is_fitted_under_a_limit_too(
    rng, few_members, quick_boosting
):
    class Demanding(LinearRegression):
        def fit(self, X, y):
            assert len(y) > 50
            return super().fit(X, y)

    X = rng.normal(size=(100, 2))
    model = auto(estimators=[("own", Demanding())], time_limit=1e6, cv=3).fit(X, X[:, 0])
    assert "own" in model.leaderboard_["member"]


@pytest.mark.parametrize("scoring", ["neg_mean_squared_log_error", "neg_mean_poisson_deviance"])
def test_counts_are_never_predicted_negative(scoring, rng, few_members, quick_boosting):
    X = rng.normal(size=(200, 2))
    model = auto(scoring=scoring).fit(X, rng.poisson(np.exp(1.5 * X[:, 0])))
    assert np.isfinite(model.leaderboard_["out_of_fold_score"]).all()
    assert model.predict(3 * X).min() > 0


def test_a_scorer_that_does_not_suit_y_fails_before_any_member(rng, monkeypatch):
    monkeypatch.setattr(learner, "Portfolio", None)
    with pytest.raises(ValueError, match="multi_class"):
        auto("Classifier", scoring="roc_auc").fit(rng.normal(size=(60, 2)), np.arange(60) % 3)


def test_a_callback_stops_it_after_a_member(quick_boosting):
    _, X, y = fitted("Regressor")
    model = auto().set_callbacks(Recorder("member", 2)).fit(X, y)
    assert model.leaderboard_["member"].tolist() == ["boosting", "linear", "ensemble"]


def test_ctrl_c_inside_a_network_ends_the_fit(rng, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_backprop", interrupted)
    with pytest.raises(KeyboardInterrupt):
        auto().fit(rng.normal(size=(50, 2)), rng.normal(size=50))


@both_kinds
def test_the_report_has_a_line_for_every_member_that_was_tried(kind):
    model, X, y = fitted(kind)
    scoring = "accuracy" if kind == "Classifier" else None
    alone, scored = member_report(model), member_report(model, X[500:], y[500:], scoring)
    assert list(alone) == ["member", "weight", "out_of_fold_loss", "fit_time"]
    assert alone["fit_time"][-1] > alone["fit_time"][:-1].sum() > 0
    assert_array_equal(scored["out_of_fold_loss"], alone["out_of_fold_loss"])
    members = [*model.estimators_, model]
    assert_array_equal(np.isnan(scored["score"]), alone["weight"] == 0)
    expected = [member.score(X[500:], y[500:]) for member in members]
    assert_allclose(scored["score"][alone["weight"] > 0], expected)


def test_the_display_shows_losses_weights_and_times():
    model, X, y = fitted("Regressor")
    display = MemberReportDisplay.from_estimator(model)
    assert_array_equal(display.points_.get_xdata(), model.leaderboard_["out_of_fold_loss"][:-1])
    assert {"Weight", "Seconds"} <= {own.get_text() for own in display.ax_.texts}
    display = MemberReportDisplay.from_estimator(model, X, y)
    assert "Fold loss" in {own.get_text() for own in display.ax_.texts}


def test_what_needs_a_sum_of_trees_says_what_to_use():
    with pytest.raises(ValueError, match="Use gradient boosting for one sum of trees"):
        to_onnx(fitted("Regressor")[0])
    with pytest.raises(ValueError, match="Pass X and y"):
        member_report(make("RandomForest", "Regressor", n_estimators=2).fit([[0], [1]], [0, 1]))
