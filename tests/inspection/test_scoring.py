"""What the reports and displays score with by default."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import balanced_accuracy_score, brier_score_loss
from sums import MODELS, TARGETS, awkward_table, boosting, fitted

from sklearn_ensembles.inspection import ImportanceDisplay, StagedScoreDisplay
from sklearn_ensembles.inspection._scoring import named_scorer

X, QUANTITY = awkward_table(2)


def target_of(name):
    return TARGETS[MODELS[name][1]](QUANTITY)


def staged(model, X, y, ax=None):
    return StagedScoreDisplay.from_estimator(model, X, y, ax=ax or Figure().subplots())


def test_a_rare_class_that_is_never_predicted_still_shows_in_the_displays():
    y = np.where(np.quantile(QUANTITY, 0.87) < QUANTITY, "fraud", "ok")
    model = boosting("Classifier", n_estimators=3, learning_rate=0.05).fit(X, y)
    assert set(model.predict(X)) == {"ok"}
    curve = staged(model, X, y)
    expected = [brier_score_loss(y == "ok", p[:, 1]) for p in model.staged_predict_proba(X)]
    assert curve.line_.get_ydata() == pytest.approx(expected)
    assert curve.ax_.get_ylabel() == "Brier score (lower is better)"
    bars = ImportanceDisplay.from_estimator(model, X, y, random_state=0, ax=Figure().subplots())
    assert bars.importances.max() > 0
    assert bars.measure.startswith("Rise in Brier score")


@pytest.mark.parametrize("name", ["several labels", "forest of labels"])
def test_several_targets_get_their_mean_brier_score(name):
    model, y = fitted(name), target_of(name)
    found = model.predict_proba(X)
    by_target = zip(y.T, found if isinstance(found, list) else found.T, strict=True)
    expected = np.mean([brier_score_loss(*own) for own in by_target])
    assert staged(model, X, y).scores[-1] == pytest.approx(-expected)


def test_rows_may_have_weights_lack_a_class_and_bring_a_new_one(rng):
    model, y, weights = fitted("softmax"), target_of("softmax"), rng.random(len(X))
    y = np.where(y == "top", "zzz", y)
    scorer, _ = named_scorer(model, None)
    padded, labels = np.pad(model.predict_proba(X), [(0, 0), (0, 1)]), [*model.classes_, "zzz"]
    expected = brier_score_loss(y, padded, labels=labels, sample_weight=weights)
    assert scorer(model, X, y, sample_weight=weights) == pytest.approx(-expected)
    with pytest.raises(ValueError, match="none of the model's classes"):
        scorer(model, X, np.zeros(len(X)))


def test_without_probabilities_it_is_balanced_accuracy_and_shared_axes_name_both():
    model, y = fitted("hinge"), target_of("hinge")
    display = staged(model, X, y, ax=staged(fitted("logistic"), X, y).ax_)
    assert display.scores[-1] == pytest.approx(balanced_accuracy_score(y, model.predict(X)))
    assert display.ax_.get_ylabel() == "Brier score (lower is better)\nBalanced accuracy"


@pytest.mark.parametrize(("name", "label"), [("forest", "R²"), ("survival", "Score")])
def test_other_models_keep_their_own_score(name, label):
    display = staged(fitted(name), X, target_of(name))
    assert display.scores[-1] == pytest.approx(fitted(name).score(X, target_of(name)))
    assert display.ax_.get_ylabel() == label
