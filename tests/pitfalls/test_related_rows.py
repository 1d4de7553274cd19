"""Rows that are related, few or oddly laid out must not fool what is chosen on validation rows."""

import numpy as np
import pandas as pd
import pytest
from estimators import make, with_small_forests
from scipy.special import expit
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import sklearn_ensembles as se
from sklearn_ensembles._boosting.trial import Trial

pytestmark = pytest.mark.usefixtures("one_thread")

FAMILIES = ["GradientBoosting", "RandomForest", "ExtraTrees", "AdaBoost"]
every_family = pytest.mark.parametrize("family", FAMILIES)
MEMBERS = [("nearest", KNeighborsClassifier(1)), ("line", LogisticRegression())]


def events(rng, n_rows, intercept=0.0):
    X = rng.normal(size=(n_rows, 8))
    return X, 1 * (rng.random(n_rows) < expit(intercept + 1.2 * X[:, 0] + 0.8 * X[:, 1]))


def loss_of(model, X, y, X_new, y_new, **arguments):
    return log_loss(y_new, model.fit(X, y, **arguments).predict_proba(X_new))


def copied(rng, X, y, times):
    rows = rng.permutation(np.repeat(np.arange(len(y)), times))
    return X[rows], y[rows]


def visits(rng, n_people, first=0):
    """Eight scattered rows for each person, all with one label. x alone gives an AUC of 0.8."""
    person, trait = rng.permutation(np.repeat(np.arange(n_people), 8)), rng.normal(size=n_people)
    x = (trait + rng.normal(size=n_people))[person] + 0.3 * rng.normal(size=len(person))
    return pd.DataFrame({"id": [f"p{first + i}" for i in person], "x": x}), trait[person] > 0


def series(rng, n_rows):
    """Slow columns and slow noise, so that the row before gives the target away."""
    kernel = np.hanning(60) / np.linalg.norm(np.hanning(60))
    *columns, noise = (np.convolve(rng.normal(size=n_rows + 59), kernel, "valid") for _ in range(6))
    return np.column_stack(columns), columns[0] + noise


@pytest.mark.parametrize(
    "model",
    [
        *(make(family, "Classifier") for family in FAMILIES),
        se.VotingClassifier(MEMBERS, voting="soft", weights="greedy"),
        se.StackingClassifier(MEMBERS),
        se.BaggingClassifier(MEMBERS, weights="greedy", random_state=0),
        se.ModelBoostingClassifier(KNeighborsRegressor(), n_iter_no_change=3, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_copies_of_the_rows_give_about_the_same_model(model, rng):
    (X, y), new = events(rng, 600), events(rng, 4000)
    once = loss_of(clone(model), X, y, *new)
    for times in (2, 5):
        assert loss_of(clone(model), *copied(rng, X, y, times), *new) < 1.1 * once


def test_copies_do_not_hide_the_confusion_of_classes(rng):
    y = rng.integers(6, size=240)
    X = rng.normal(size=(240, 4)) + 10 * (y[:, None] % 3)
    model = se.MetaclassStackingClassifier(KNeighborsClassifier(1), random_state=0)
    found = model.fit(*copied(rng, X, y, 8)).metaclasses_.values()
    assert sorted(map(list, found)) == [[0, 3], [1, 4], [2, 5]]


def test_reported_scores_are_near_those_on_new_rows(rng):
    (X, y), (X_new, y_new) = copied(rng, *events(rng, 1000), 3), events(rng, 5000)
    boosting = make("GradientBoosting", "Classifier")
    loss = loss_of(boosting, X, y, X_new, y_new)
    assert boosting.validation_score_[-1] == pytest.approx(loss, rel=0.1)
    for model in (make("RandomForest", "Classifier"), se.BaggingClassifier(None, 30)):
        model.set_params(oob_score=True, random_state=0).fit(X, y)
        assert model.oob_score_ == pytest.approx(model.score(X_new, y_new), abs=0.05)


@every_family
def test_new_people_are_judged_by_the_other_columns_and_known_ones_by_their_id(family, rng):
    (X, y), (X_new, y_new) = visits(rng, 250), visits(rng, 500, first=1000)
    model = make(family, "Classifier").fit(X[:1700], y[:1700])
    probabilities = model.predict_proba(X_new)[:, 1]
    assert roc_auc_score(y_new, probabilities) > 0.72
    assert log_loss(y_new, probabilities) < 0.75
    assert model.score(X[1700:], y[1700:]) > 0.95


def test_neighbours_in_time_do_not_make_boosting_learn_the_noise(rng, monkeypatch):
    tables = [series(rng, 8000) for _ in range(3)]

    def errors(cv="auto", groups=None):
        """On the future, and as the fit reports it."""
        model, found = make("GradientBoosting", "Regressor", cv=cv), []
        for X, y in tables:
            residuals = model.fit(X[:3000], y[:3000], groups=groups).predict(X[3000:]) - y[3000:]
            found.append([np.mean(residuals**2), model.validation_score_[-1]])
        return np.mean(found, axis=0)

    by_default, reported = errors()
    assert by_default < 0.9 * errors(groups=np.arange(3000))[0]
    assert reported == pytest.approx(by_default, rel=0.3)
    monkeypatch.setattr(Trial, "_can_refit", False)  # which only the mean of folds gains from
    assert errors(TimeSeriesSplit(3))[0] < 1.1 * errors()[0]


@pytest.mark.parametrize("settings", [{"cv": TimeSeriesSplit(3)}, {"init": DummyRegressor()}])
def test_a_model_that_is_fitted_again_on_all_rows_keeps_the_held_out_loss(settings, coarse):
    model = make("GradientBoosting", "Regressor", **settings).fit(*coarse)
    assert model.validation_score_.shape == model.train_score_.shape
    assert 0.3**2 < model.validation_score_[-1] < 0.3


def test_a_splitter_gets_the_users_table(rng):
    class ByTown(KFold):
        def split(self, X, y=None, groups=None):
            yield np.flatnonzero(X["town"] != "Lund"), np.flatnonzero(X["town"] == "Lund")

    X = pd.DataFrame({"town": ["Bari", "Lund", "Metz"] * 40, "x": rng.normal(size=120)})
    model = make("GradientBoosting", "Regressor", cv=ByTown()).fit(X, 10.0 * (X["town"] == "Lund"))
    assert model.validation_score_[-1] == pytest.approx(100)


@pytest.mark.parametrize(
    "model",
    [
        make("GradientBoosting", "Classifier", learning_rate=0.7),
        se.VotingClassifier(MEMBERS, voting="soft", weights="greedy"),
        se.StackingClassifier(MEMBERS),
        se.MetaclassStackingClassifier(LogisticRegression(), random_state=0),
        se.CascadeClassifier(MEMBERS[::-1], max_risk=0.3, random_state=0),
        se.OneVsRestCascadeClassifier(LogisticRegression(), random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_none_and_auto_are_the_same_cv(model, rng):
    X = rng.normal(size=(400, 2))
    y = 2 * (X[:, 0] > 0) + (X[:, 1] > 0)
    none, auto = (clone(model).set_params(cv=cv).fit(X, y) for cv in (None, "auto"))
    assert np.array_equal(none.predict_proba(X), auto.predict_proba(X))


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
def test_rows_of_a_heavy_rare_class_are_out_of_bag_too(family, rng):
    (X, y), (X_new, y_new) = events(rng, 3000, -4.5), events(rng, 10_000, -4.5)
    forest = make(family, "Classifier", class_weight="balanced", oob_score=True).fit(X, y)
    assert np.isfinite(forest.oob_decision_function_).all()
    assert forest.predict_proba(X_new)[:, 1].mean() >= y_new.mean()
    assert forest.oob_score_ == pytest.approx(forest.score(X_new, y_new), abs=0.02)
    assert balanced_accuracy_score(y_new, forest.predict(X_new)) > 0.5


@pytest.mark.parametrize("family", ["RandomForest", "AdaBoost"])
def test_rows_in_a_repeating_order_do_not_upset_calibration(family, rng):
    y = np.tile([1, 0, 0, 0, 0], 19_000)
    X = rng.normal(size=(len(y), 3)) + 0.6 * y[:, None]
    model = make(family, "Classifier", n_estimators=20)
    assert loss_of(model, X[:85_000], y[:85_000], X[85_000:], y[85_000:]) < 0.48


@every_family
def test_a_sorted_table_gives_about_the_model_of_a_shuffled_one(family, rng):
    (X, y), new = events(rng, 1500), events(rng, 4000)
    model = make(family, "Classifier")
    shuffled = loss_of(model, X, y, *new)
    for rows in np.argsort([y, X[:, 0]], kind="stable"):
        assert loss_of(model, X[rows], y[rows], *new) < 1.03 * shuffled


@pytest.mark.parametrize(
    ("family", "n_rows"),
    [
        ("GradientBoosting", 10),
        ("GradientBoosting", 30),
        ("RandomForest", 10),
        ("ExtraTrees", 39),
        ("AdaBoost", 14),
        ("AdaBoost", 39),
    ],
)
def test_tiny_tables_give_probabilities_better_than_a_coin(family, n_rows, rng):
    def table(n):
        X = rng.normal(size=(n, 5))
        return X, rng.random(n) < expit(3 * X[:, 0])

    new, model = table(1000), with_small_forests(family, "Classifier")
    assert np.mean([loss_of(model, *table(n_rows), *new) for _ in range(30)]) < np.log(2)


def test_more_rows_do_not_give_a_worse_model(rng):
    X = rng.normal(size=(171_000, 2))
    mean = X[:, 0] * X[:, 1]
    y = mean + 2 * rng.normal(size=len(X))

    def error(n_rows):
        model = make("GradientBoosting", "Regressor").fit(X[:n_rows], y[:n_rows])
        return np.std(model.predict(X[-20_000:]) - mean[-20_000:])

    assert max(error(101_000), error(150_000)) < 1.2 * error(99_000)


def test_folds_of_a_file_that_is_sorted_by_store_know_every_store(rng):
    store, x = np.arange(3000) % 10, rng.normal(size=3000)
    X, y = np.column_stack([store, x]), (-1) ** store * x + 0.3 * rng.normal(size=3000)
    rows = store[:2000].argsort(kind="stable")
    model = make("GradientBoosting", "Regressor", cv=5).fit(X[rows], y[rows])
    assert np.mean((model.predict(X[2000:]) - y[2000:]) ** 2) < 0.15


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_sample_of_a_series_has_the_size_asked_for_and_leaves_rows_out(bootstrap, rng):
    X, y = series(rng, 400)
    forest = make("RandomForest", "Regressor", max_samples=380, bootstrap=bootstrap, oob_score=True)
    assert np.isfinite(forest.fit(X, y).oob_score_)
    assert {len(rows) for rows in forest.estimators_samples_} == {380}


@pytest.mark.filterwarnings("ignore:No row will leave")
def test_a_cascade_keeps_its_bound_on_a_file_that_is_sorted_by_person(rng):
    def people(n_people, n_rows):
        y = rng.integers(2, size=n_people)
        X = (rng.normal(size=(n_people, 3)) + 1.5 * y[:, None]).repeat(n_rows, axis=0)
        return X + 0.1 * rng.normal(size=X.shape), y.repeat(n_rows)

    stages = [("first", LogisticRegression()), ("last", LogisticRegression())]
    cascade, (X, y), risks = (
        se.CascadeClassifier(stages, risk="miss", max_risk=0.1),
        people(9000, 1),
        [],
    )
    for _ in range(30):
        decision = cascade.fit(*people(150, 20)).decide(X)
        is_missed = (decision.stage == 0) & (decision.label != y)
        risks.append(max(is_missed[y == 0].mean(), is_missed[y == 1].mean()))
    assert np.sum(np.array(risks) > 0.1) <= 2
    assert np.median(risks) > 0
