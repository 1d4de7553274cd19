import numpy as np
import pytest
from estimators import both_kinds, make, mixed_table, scores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.metrics import average_precision_score, get_scorer, r2_score
from sklearn.pipeline import make_pipeline

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor


@pytest.fixture
def rare(rng):
    X = rng.normal(size=(3000, 4))
    return X, np.where(X[:, 0] + X[:, 1] + rng.logistic(size=3000) > 4, "fraud", "fine")


@pytest.mark.parametrize("scoring", ["roc_auc", "f1_macro", "neg_brier_score", None])
def test_the_curve_is_the_scorers_and_ends_at_its_best(scoring, rare):
    X, y = rare[0], rare[1] == "fraud"
    model = GradientBoostingClassifier(n_estimators=60, scoring=scoring, random_state=0)
    model.fit(X[:2000], y[:2000], X_val=X[2000:], y_val=y[2000:])
    scorer = get_scorer(scoring or "accuracy")
    by_round = [scorer(model.truncate(n + 1), X[2000:], y[2000:]) for n in range(len(model))]
    assert_allclose(model.validation_score_, by_round)
    assert by_round[-1] == max(by_round)


def test_the_scorer_gets_the_users_labels_and_weights(rare, rng):
    (X, y), weight = rare, rng.uniform(size=1000)

    def precision(model, X, y, sample_weight):
        risk = model.predict_proba(X)[:, list(model.classes_).index("fraud")]
        return average_precision_score(y == "fraud", risk, sample_weight=sample_weight)

    model = GradientBoostingClassifier(n_estimators=20, scoring=precision)
    model.fit(X[:2000], y[:2000], X_val=X[2000:], y_val=y[2000:], sample_weight_val=weight)
    expected = precision(model, X[2000:], y[2000:], weight)
    assert model.validation_score_[-1] == pytest.approx(expected)


def test_the_default_fit_chooses_its_settings_by_the_scorer(coarse):
    def chosen(sign):
        def scorer(model, X, y):
            return sign * r2_score(y, model.predict(X))

        model = GradientBoostingRegressor(scoring=scorer, random_state=0).fit(*coarse)
        best = max(model.candidates_, key=lambda candidate: candidate["held_out_score"])
        assert len(model.candidates_) > 1
        first_rate = {"learning_rate": best["learning_rate"]}  # `settings_` has the mean rate
        assert (model.settings_ | first_rate).items() < best.items()
        return model

    assert chosen(-1).n_estimators_ == 1
    assert chosen(1).score(*coarse) > 0.9


def test_a_score_that_stays_at_zero_at_first_does_not_end_the_fit(rare):
    X, y = rare[0], rare[1] == "fraud"
    assert GradientBoostingClassifier(scoring="f1", random_state=0).fit(X, y).predict(X).any()


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        ("auc", "scoring"),
        (lambda model, X, y: np.nan, "NaN for the validation rows"),
        (lambda model, X, y: model.predict(X[:5]).sum(), "the X that it receives, unchanged"),
    ],
)
def test_a_scorer_that_cannot_work_is_refused(scoring, message, coarse):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(scoring=scoring).fit(*coarse)


@both_kinds
@pytest.mark.parametrize(
    ("family", "n_estimators"),
    [("GradientBoosting", "auto"), ("GradientBoosting", 9), ("ModelBoosting", 9)],
)
def test_a_truncated_model_is_that_stage_and_leaves_the_whole_alone(
    family, n_estimators, kind, rng
):
    X, y = mixed_table(rng)
    model = make(family, kind, n_estimators=n_estimators).fit(X, target_for(kind, y))
    stages = list(getattr(model, "staged_predict_proba", model.staged_predict)(X))
    shorter = model.truncate(4)
    assert_allclose(scores(shorter, X), stages[3], rtol=1e-12)
    assert_allclose(scores(model, X), stages[-1], rtol=1e-12)
    assert_array_equal(shorter.train_score_, model.train_score_[:4])
    assert len(shorter.estimators_) == shorter.n_estimators_ == 4
    for bad in (0, len(stages) + 1, 2.5):
        with pytest.raises(ValueError, match="n_estimators must be"):
            model.truncate(bad)


def test_validation_rows_pass_through_a_pipeline_unasked(coarse):
    X, y = coarse
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(GradientBoostingRegressor(n_estimators=5))
        pipeline.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    error = np.mean((pipeline.predict(X[400:]) - y[400:]) ** 2)
    assert pipeline[-1].validation_score_[-1] == pytest.approx(error)


def test_class_weights_do_not_change_the_score(rare):
    X, y = rare[0], rare[1] == "fraud"
    model = GradientBoostingClassifier(
        n_estimators=20, scoring="average_precision", class_weight="balanced"
    ).fit(X[:2000], y[:2000], X_val=X[2000:], y_val=y[2000:])
    expected = average_precision_score(y[2000:], model.predict_proba(X[2000:])[:, 1])
    assert model.validation_score_[-1] == pytest.approx(expected)


def test_the_curve_of_scored_quantiles_holds_no_losses(rng):
    X = rng.normal(size=(600, 2))
    y = 1000 * (X[:, 0] + rng.normal(size=600))
    model = GradientBoostingRegressor(loss="quantile", alpha=[0.1, 0.9], scoring=None).fit(X, y)
    assert np.isnan(model.validation_score_[0])
    assert 0 < model.validation_score_[-1] <= np.nanmax(model.validation_score_) < 1


def test_the_scorer_gets_the_weights_unscaled(coarse):
    def total(model, X, y, sample_weight):
        return sample_weight.sum()

    X, y = coarse
    model = GradientBoostingRegressor(n_estimators=2, scoring=total)
    model.fit(X, y, X_val=X[:10], y_val=y[:10], sample_weight_val=np.full(10, 5.0))
    assert model.validation_score_[0] == 50


@pytest.mark.parametrize("name", ["average_precision", "roc_auc"])
def test_the_areas_are_scikit_learns_with_ties_and_weights(name, rare, rng):
    X, y, weight = rare[0], rare[1] == "fraud", rng.integers(4, size=1000)
    held_out = {"X_val": X[2000:], "y_val": y[2000:], "sample_weight_val": weight}
    curves = [
        GradientBoostingClassifier(n_estimators=20, scoring=scoring)
        .fit(X[:2000], y[:2000], **held_out)
        .validation_score_
        for scoring in (name, get_scorer(name))
    ]
    assert curves[0] == pytest.approx(curves[1], rel=1e-12)
