import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, StratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from watchers import Collector

from sklearn_ensembles import GradientBoostingSurvival


def cox(**parameters):
    return GradientBoostingSurvival(random_state=0, **parameters)


def patients(rng, n_rows=3000, step=1e-9, n_noise=1):
    """Smokers have three times the hazard, and those at odd clinics twice."""
    smokes, clinic = rng.random(n_rows) < 0.4, rng.integers(40, size=n_rows)
    X = pd.DataFrame({"smokes": smokes, "clinic": [f"c{i}" for i in clinic]})
    X[[f"noise {i}" for i in range(n_noise)]] = rng.normal(size=(n_rows, n_noise))
    hazard = 0.2 * 3.0**smokes * 2.0 ** (clinic % 2)
    until, lost = np.ceil(rng.exponential([1 / hazard, np.full(n_rows, 5)]) / step) * step
    return X, np.c_[until <= lost, np.minimum(until, lost)], hazard


@pytest.mark.parametrize("step", [1e-9, 0.5], ids=["exact times", "ties"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_risks_and_curves_are_those_of_the_process(step, is_sorted, rng):
    (X, y, _), (new, _, hazard) = patients(rng, 6000, step, 8), patients(rng, 2000, step, 8)
    order = y[:, 1].argsort() if is_sorted else np.arange(len(y))
    model = cox().fit(X.iloc[order], y[order])
    assert np.polyfit(np.log(hazard), model.predict(new), 1)[0] == pytest.approx(0.95, abs=0.1)
    times = np.array([4, 0, 0.5, 2])
    errors = model.predict_survival_function(new, times) - np.exp(-np.outer(hazard, times))
    assert abs(errors.mean(axis=0)).max() < 0.015
    assert abs(errors).mean() < 0.025


@pytest.mark.parametrize("stopped_by", ["X_val", "n_iter_no_change", "cv"])
def test_the_curves_of_a_small_table_are_not_too_low(stopped_by, rng):
    """A baseline hazard from the overfitted training scores would lower them by 0.04 or more."""

    def draw(n_rows):
        X = rng.normal(size=(n_rows, 10))
        hazard = 0.2 * np.exp(X[:, 0] + X[:, 1] / 2)
        until, lost = rng.exponential(1 / hazard), rng.exponential(10, n_rows)
        return X, np.c_[until <= lost, np.minimum(until, lost)], hazard

    settings = {"n_iter_no_change": {"n_iter_no_change": 10}, "cv": {"cv": TimeSeriesSplit(3)}}
    model, errors = cox(**settings.get(stopped_by, {})), []
    for _ in range(10):
        (X, y, _), (X_val, y_val, _), (new, _, hazard) = draw(400), draw(100), draw(2000)
        model.fit(X, y, **({"X_val": X_val, "y_val": y_val} if stopped_by == "X_val" else {}))
        errors.append(model.predict_survival_function(new, 5)[:, 0] - np.exp(-5 * hazard))
    assert abs(np.mean(errors)) < 0.03


def test_every_form_of_y_and_any_unit_of_time_give_one_model(rng):
    X, y, _ = patients(rng, 500)
    event, time = y[:, 0] == 1, y[:, 1]
    forms = [
        np.rec.fromarrays([event, time], names="died,days").view(np.ndarray),
        pd.DataFrame({"died": pd.array(event, "boolean"), "days": time}),
        pl.DataFrame({"died": event, "days": time}),
        list(zip(event.tolist(), time.tolist(), strict=True)),
        np.c_[event, 365 * time],
    ]
    expected = cox(n_estimators=5).fit(X, y)
    for form in forms:
        model = cox(n_estimators=5).fit(X, form)
        assert_array_equal(model.predict(X), expected.predict(X))
        assert model.score(X, form) == expected.score(X, y)


def test_a_weight_acts_as_copies_of_the_row_do_up_to_their_ties(rng):
    X, y, _ = patients(rng, 1000)
    X, counts = X[["smokes"]], rng.integers(4, size=1000) * (1 + (y[:, 1] < 1) * X["smokes"])
    copies, found = np.arange(1000).repeat(counts), []
    for rows in [(X, y, counts), (X.iloc[copies], y[copies])]:
        found.append(cox(n_estimators=50).fit(*rows).predict_survival_function(X, [1, 3]))
    assert_allclose(*found, atol=0.002)


def test_it_stops_on_given_rows_and_in_a_search_of_a_pipeline(rng):
    (X, y, _), (X_val, y_val, _) = patients(rng, 1000), patients(rng, 1000)
    model = cox().fit(X, y, X_val=X_val, y_val=y_val)
    assert model.n_estimators_ == model.validation_score_.argmin() + 1 < 100
    assert model.validation_score_[-1] < 0
    grid = {"gradientboostingsurvival__learning_rate": [0, 0.1]}
    pipeline = make_pipeline(FunctionTransformer(), cox(n_estimators=10))
    scores = GridSearchCV(pipeline, grid, cv=2).fit(X, y).cv_results_["mean_test_score"]
    assert scores[0] == 0.5 < 0.6 < scores[1]


def test_a_single_event_is_enough():
    X, y = np.arange(40)[:, None], np.c_[np.arange(40) == 3, np.arange(40)]
    curves = cox().fit(X, y).predict_survival_function(X, [2, 50])
    assert (curves[:, 0] == 1).all()
    assert curves[:, 1].mean() == pytest.approx(36 / 37, abs=0.03)


def test_only_a_finished_model_has_curves(rng):
    (X, y, _), collector = patients(rng, 300), Collector()
    model = cox(n_estimators=4).set_callbacks(collector).fit(X, y)
    for unfinished in (model.truncate(2), collector.models[1]):
        assert_array_equal(unfinished.predict(X), list(model.staged_predict(X))[1])
        with pytest.raises(ValueError, match="fit with n_estimators=2"):
            unfinished.predict_survival_function(X, 1)
    longer = cox(n_estimators=2, warm_start=True).fit(X[["smokes"]], y)
    longer.set_params(n_estimators=4).fit(X[["smokes"]], y)
    models = longer, cox(n_estimators=4).fit(X[["smokes"]], y)
    assert_allclose(*(one.predict_survival_function(X[["smokes"]], 1) for one in models))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[1, 3], [0, -2]], "negative time -2 in row 1"),
        ([[0, 3], [0, 2]], "no events|needs an event"),
        ([[3.5, 1], [2, 0]], "swapped"),
        (np.array([(3.5, True), (2, False)], "f8,?"), "swapped"),
        ([[1, 3], [2, 2]], "holds 2"),
        ([[1, 3], [0, np.nan]], "NaN or infinity in row 1"),
        ([["yes", 3], ["no", 2]], "numbers only"),
        ([3, 2], "two columns"),
        ([[1, 3, 0], [0, 2, 0]], "two columns"),
        ([[1, 3]], "inconsistent numbers"),
    ],
)
def test_a_bad_y_is_refused_by_fit_and_score(y, message):
    model = cox().fit([[0], [1]], [[1, 1], [0, 2]])
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match=message):
            method([[0], [1]], y)


@pytest.mark.parametrize("times", [[-1], [np.nan], [[1, 2]]])
def test_bad_times_are_refused(times):
    with pytest.raises(ValueError, match="times must be"):
        cox().fit([[0], [1]], [[1, 1], [0, 2]]).predict_survival_function([[0]], times)


def test_a_stratified_splitter_spreads_the_events(rng):
    X, y, _ = patients(rng, 300)
    models = (cox(cv=cv) for cv in (StratifiedKFold(3), list(StratifiedKFold(3).split(X, y[:, 0]))))
    assert_array_equal(*(model.fit(X, y).predict(X) for model in models))
