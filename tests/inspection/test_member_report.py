import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import quick
from member_stubs import CLASSIFIERS, REGRESSORS, RecordingRegressor, blobs, line
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from xgboost import XGBClassifier

from sklearn_ensembles import (
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn_ensembles.inspection import member_report

KINDS = [("bayes", GaussianNB()), ("knn", KNeighborsClassifier(1))]


def test_scores_and_disagreements_equal_a_recount():
    X, y = blobs(spread=2, seed=1)
    bag = BaggingClassifier(KINDS, 2, max_features=1, random_state=0).fit(*blobs(spread=2))
    report = member_report(bag, X, y, "accuracy")
    pairs = zip(bag.estimators_, bag.estimators_features_, strict=True)
    said = np.array([member.predict(X[:, columns]) for member, columns in pairs])

    assert report["member"].tolist() == ["bayes_0", "knn_0", "bayes_1", "knn_1", "ensemble"]
    assert report["kind"].tolist() == ["bayes", "knn", "bayes", "knn", "BaggingClassifier"]
    assert_allclose(report["weight"], [0.25] * 4 + [1])
    assert_allclose(report["score"], [*(said == y).mean(axis=1), bag.score(X, y)])
    assert_allclose(
        report["disagreement"][:-1], (said[:, None] != said).mean(axis=2).sum(axis=1) / 3
    )


def test_the_default_score_sees_a_rare_class_and_is_named(rng):
    y = rng.random(2000) < 0.03
    X = rng.normal(size=(2000, 1)) + y[:, None]
    members = [("bayes", GaussianNB()), ("guess", DummyClassifier())]
    vote = VotingClassifier(members, voting="soft").fit(X, y)
    accuracy, report = member_report(vote, X, y, "accuracy"), member_report(vote, X, y)

    assert accuracy["score"][0] <= accuracy["score"][1]
    assert report["score"][0] > report["score"][1]
    losses = [brier_score_loss(y, own.predict_proba(X)) for own in [*vote.estimators_, vote]]
    assert_allclose(-report["score"], losses)
    assert str(report).endswith("\nscore: neg_brier_score (higher is better)")
    assert accuracy.score_name == "accuracy"

    report = member_report(vote.set_params(voting="hard").fit(X, y), X, y, by="kind")
    assert (report.score_name, report["score"][1]) == ("balanced_accuracy", 0.5)


@pytest.mark.parametrize("family", ["RandomForest", "GradientBoosting"])
def test_a_multilabel_ensemble_gets_the_mean_brier_score_of_its_labels(family, coarse):
    X, y = coarse[0], coarse[1][:, None] > [0.5, 1.5]
    model = quick(family, "Classifier", n_estimators=2).fit(X, y)
    found, scores = model.predict_proba(X), member_report(model, X, y)["score"]

    by_label = zip(y.T, found if isinstance(found, list) else found.T, strict=True)
    assert -scores[-1] == pytest.approx(np.mean([brier_score_loss(*own) for own in by_label]))
    assert np.isfinite(scores).all()


def test_a_report_by_kind_sums_weights_and_averages_scores():
    X, y = blobs(spread=2)
    bag = BaggingClassifier(KINDS, 3, weights=[3, 1], random_state=0).fit(X, y)
    scores, report = member_report(bag, X, y)["score"], member_report(bag, X, y, by="kind")

    assert report["kind"].tolist() == ["bayes", "knn", "ensemble"]
    assert report["members"].tolist() == [3, 3, 6]
    assert_allclose(report["weight"], [0.75, 0.25, 1])
    assert_allclose(report["score"], [scores[:-1:2].mean(), scores[1::2].mean(), scores[-1]])


def test_numbers_disagree_by_their_root_mean_square_difference():
    members = [(f"says{value}", RecordingRegressor(value)) for value in (0, 1, 7)]
    report = member_report(VotingRegressor(members).fit(*line()), *line())

    assert_allclose(report["disagreement"], [5, np.sqrt(37 / 2), np.sqrt(85 / 2), np.nan])


@pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)
def test_a_member_on_encoded_labels_is_scored_on_the_users(make):
    X, y = blobs(("x", "y", "z"))
    ensemble = make([("xgboost", XGBClassifier(n_estimators=3, n_jobs=1))]).fit(X, y)

    accuracies = [member.score(X, np.arange(60) % 3) for member in ensemble.estimators_]
    assert_allclose(member_report(ensemble, X, y, "accuracy")["score"][:-1], accuracies)
    loss = log_loss(y, ensemble.estimators_[0].predict_proba(X))
    assert member_report(ensemble, X, y, "neg_log_loss")["score"][0] == pytest.approx(-loss, 1e-5)


@pytest.mark.parametrize("make", REGRESSORS.values(), ids=REGRESSORS)
def test_the_report_turns_into_a_frame(make):
    ensemble = make([("line", LinearRegression())]).fit(*line())
    report = member_report(ensemble, *line(seed=1))

    assert (
        pd.DataFrame(report).shape
        == pl.DataFrame(report).shape
        == (len(ensemble.estimators_) + 1, 5)
    )
    assert (report["score"] > 0.99).all()


def test_a_ranking_score_uses_a_members_margins():
    X, y = blobs(("no", "yes"), spread=3)
    stack = StackingClassifier([("svm", SVC()), ("line", LinearRegression())]).fit(X, y)
    report = member_report(stack, X, y, "roc_auc")

    assert report["score"][0] == roc_auc_score(y, stack.estimators_[0].decision_function(X))
    assert np.isnan([report["score"][1], *report["weight"]]).all()


def test_members_without_names_or_weights_are_numbered_and_even():
    report = member_report(RandomForestRegressor(2, random_state=0).fit(*line()), *line())

    assert report["member"].tolist() == ["0", "1", "ensemble"]
    assert_allclose(report["weight"], [0.5, 0.5, 1])


def test_bad_arguments_are_refused():
    X, y = blobs()
    vote = VotingClassifier(KINDS)

    with pytest.raises(NotFittedError):
        member_report(vote, X, y)
    with pytest.raises(ValueError, match="by must be"):
        member_report(vote.fit(X, y), X, y, by="class")
    with pytest.raises(ValueError, match="scoring must be one scorer"):
        member_report(vote, X, y, ["accuracy", "f1"])
    with pytest.raises(ValueError, match="must have members"):
        member_report(GaussianNB().fit(X, y), X, y)
