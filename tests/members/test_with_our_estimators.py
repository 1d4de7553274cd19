import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import sklearn_ensembles as ours
from sklearn_ensembles.inspection import member_report


def test_greedy_weights_do_not_collapse_to_one_tree():
    X, y = load_digits(return_X_y=True)
    bag = ours.BaggingClassifier(n_estimators=30, weights="greedy", random_state=0).fit(
        X[::2], y[::2]
    )
    assert np.count_nonzero(bag.weights_) > 10
    assert bag.score(X[1::2], y[1::2]) > 0.9


def test_a_class_weight_may_name_a_class_that_a_fold_lacks(rng):
    X, y = rng.normal(size=(60, 2)), np.append(-1, np.arange(59) % 2)
    stack = ours.StackingClassifier([("line", LogisticRegression(class_weight={-1: 3}))]).fit(X, y)
    assert stack.estimators_[0].class_weight == {-1: 3}
    assert stack.predict_proba(X).shape == (60, 3)


def test_weights_reach_a_member_through_a_wrapper(coarse, rng):
    (X, y), weight = coarse, rng.random(600)
    vote = ours.VotingRegressor([("wrapped", TransformedTargetRegressor(Ridge()))]).fit(
        X, y, weight
    )
    assert_allclose(vote.predict(X), Ridge().fit(X, y, weight).predict(X))


def test_routed_weights_reach_a_bagged_pipeline(coarse, rng):
    (X, y), weight = coarse, rng.random(600)
    with config_context(enable_metadata_routing=True):
        steps = (step.set_fit_request(sample_weight=True) for step in (StandardScaler(), Ridge()))
        pipeline = make_pipeline(*steps)
        bag = ours.BaggingRegressor(pipeline, 1, bootstrap=False).fit(X, y, sample_weight=weight)
        assert_allclose(bag.predict(X), pipeline.fit(X, y, sample_weight=weight).predict(X))


@pytest.mark.parametrize(
    "ensemble",
    [
        ours.RandomForestClassifier(3),
        ours.AdaBoostClassifier(n_estimators=3),
        ours.AdaBoostClassifier(XGBClassifier(n_estimators=1, max_depth=1), n_estimators=3),
    ],
    ids=["forest", "adaboost", "adaboost of xgboost"],
)
def test_the_report_scores_each_member(ensemble, coarse):
    X, y = coarse[0], np.where(coarse[1] > 1, "high", "low")
    report = member_report(ensemble.fit(X, y), X, y, "accuracy")
    assert len(report["score"]) == 4
    assert report["score"][0] > 0.65


@pytest.mark.parametrize("cls", [ours.GradientBoostingClassifier, ours.ModelBoostingClassifier])
def test_the_report_of_a_booster_has_its_score_after_each_round(cls, coarse):
    X, y = coarse[0], np.digitize(coarse[1], [0.5, 1.5])
    model = cls(n_estimators=4).fit(X, y)
    by_round = [-log_loss(y, p) for p in model.staged_predict_proba(X)]
    assert_allclose(
        member_report(model, X, y, "neg_log_loss")["score"][:-1], np.repeat(by_round, 3)
    )
    assert member_report(model, X, y, "accuracy")["score"][-2] == model.score(X, y)


@pytest.mark.parametrize("cls", [ours.AdaBoostRegressor, ours.GradientBoostingRegressor])
def test_a_booster_stands_for_the_list_of_its_rounds(cls, coarse):
    model = cls(n_estimators=3)
    assert model

    assert len(model.fit(*coarse)) == len(list(model)) == 3
    assert model[2] == model.estimators_[2]
