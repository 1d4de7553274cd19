import numpy as np
import pytest
from cascade_stubs import Reader, Spy, row_set
from member_stubs import NeuralNetClassifier, blobs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_ensembles import OneVsRestCascadeClassifier as Chain
from sklearn_ensembles._meta.cascades.operating_points import OperatingPoint, set_stage_thresholds

LABELS = ["a", "b", "c", "d"]


def test_each_link_learns_its_class_against_the_later_ones():
    X, y = blobs(LABELS)
    chain = Chain(Spy(), order=["c", "a", "d", "b"]).fit(X, y)

    assert list(chain.named_estimators_) == ["c", "a", "d"]
    for link, remaining in zip(chain.estimators_, ["cadb", "adb", "db"], strict=True):
        rows = np.isin(y, list(remaining))
        assert_array_equal(link.X_, X[rows])
        assert_array_equal(link.y_, y[rows] == remaining[0])


def test_probabilities_follow_the_chain_rule_and_predict_is_their_top_class():
    X, y = blobs(n_rows=300, spread=3)
    chain = Chain(GaussianNB(), order=[1, 2, 0]).fit(X, y)
    first, second = (link.predict_proba(X)[:, 1] for link in chain.estimators_)
    expected = np.column_stack([(1 - first) * (1 - second), first, (1 - first) * second])
    decision = chain.decide(X)

    assert_allclose(chain.predict_proba(X), expected)
    assert_array_equal(decision.label, expected.argmax(axis=1))
    assert_allclose(decision.probability, expected.max(axis=1))
    assert_array_equal(decision.stage == 0, first > 0.5)


@pytest.mark.parametrize("thresholds", [[0.1, 0.5], {1: 0.1}])
def test_thresholds_decide_and_later_links_never_see_a_row_that_left(thresholds):
    X, y = blobs(n_rows=300, spread=3)
    chain = Chain(Spy(), order=[1, 2, 0], thresholds=thresholds).fit(X, y)
    predicted = chain.predict(X)
    first, second = (link.predict_proba(X)[:, 1] for link in chain.estimators_)

    assert_array_equal(predicted, np.select([first >= 0.1, second >= 0.5], [1, 2], 0))
    assert_array_equal(chain.estimators_[1].asked_[0], X[first < 0.1])
    assert_array_equal(chain.predict_proba(X).argmax(axis=1), predicted)
    assert_allclose(chain.predict_proba(X).sum(axis=1), 1)


def test_easy_classes_go_first_unless_a_dict_names_others():
    X, y = blobs(n_rows=150, spread=3)
    X[y == 1] += 100

    assert Chain(GaussianNB()).fit(X, y).order_[0] == 1
    assert Chain(GaussianNB(), thresholds={2: 0.3}).fit(X, y).order_.tolist() == [2, 1, 0]


def test_of_two_classes_the_rarer_gets_the_link():
    X, y = blobs(("fine", "fine", "fraud"))

    assert Chain(GaussianNB()).fit(X, y).order_.tolist() == ["fraud", "fine"]


@pytest.mark.parametrize("cv", ["auto", 3])
def test_target_recalls_are_met_on_fresh_rows_as_often_as_promised(cv):
    chain = Chain(GaussianNB(), order=[2, 0, 1], target_recall=0.85, confidence=0.98, cv=cv)
    X, y = blobs(n_rows=6000, spread=1.5, seed=100)
    recalls = []
    for seed in range(10):
        chain.fit(*blobs(n_rows=3000, spread=1.5, seed=seed))
        recalls.append(np.bincount(y, chain.predict(X) == y)[[2, 0]] / 2000)

    assert chain.guarantee_ == "exact"
    assert np.min(recalls) > 0.85
    assert np.mean(recalls) < 0.96


def test_a_target_recall_counts_the_rows_that_earlier_links_take():
    chain = Chain(GaussianNB(), order=[0, 1, 2], thresholds={0: 0.4}, target_recall={1: 0.7})
    X, y = blobs(n_rows=9000, spread=2, seed=1)
    predicted = chain.fit(*blobs(n_rows=9000, spread=2)).predict(X)

    assert (predicted[y == 1] == 0).mean() > 0.1
    assert 0.7 < recall_score(y, predicted, average=None)[1] < 0.77


def test_a_target_specificity_is_met_among_the_rows_that_reach_the_link():
    chain = Chain(GaussianNB(), order=[0, 1, 2], target_specificity=0.95)
    X, y = blobs(n_rows=9000, spread=2, seed=1)
    decision = chain.fit(*blobs(n_rows=9000, spread=2)).decide(X)

    for link in (0, 1):
        others = (decision.stage >= link) & (y != link)
        assert 0.95 < (decision.label[others] != link).mean() < 0.98


def test_a_recall_after_a_specificity_is_met_as_often_as_promised(rng):
    aims = [OperatingPoint("target_specificity", 0.95), OperatingPoint("target_recall", 0.9)]
    places, n_short = np.ones(61, int), 0
    for _ in range(1000):
        (first, second), faults = set_stage_thresholds(
            aims, rng.random((2, 61)), places, places > 0, 0.95
        )
        n_short += not faults and first * (1 - second) < 0.9

    assert n_short < 70  # 50, and three standard deviations


def test_a_specificity_after_a_recall_is_met_as_often_as_promised(rng):
    aims = [OperatingPoint("target_recall", 0.9), OperatingPoint("target_specificity", 0.95)]
    places, n_short = np.repeat([0, 2], [29, 100]), 0
    for _ in range(1000):
        # The second link takes whatever the first misses of its class.
        scores = rng.random((2, 129)) + np.array([-1 * (places == 2), places == 0])
        (first, second), faults = set_stage_thresholds(aims, scores, places, places >= 0, 0.95)
        n_short += not faults and 100 * second / (100 + 29 * first) < 0.95

    assert n_short < 70  # 50, and three standard deviations


@pytest.mark.parametrize("cv", [None, RepeatedStratifiedKFold(n_repeats=2, random_state=0)])
def test_a_coarse_link_on_a_small_table_meets_its_recall_as_often_as_promised(cv):
    tree = DecisionTreeClassifier(max_depth=4, random_state=0)
    chain = Chain(tree, order=[1, 0], target_recall=0.8, confidence=0.9, cv=cv)
    X, y = blobs((0, 1), 4000, spread=2, seed=100)
    recalls = [
        chain.fit(*blobs((0, 1), 100, spread=2, seed=seed)).predict(X[y == 1]).mean()
        for seed in range(50)
    ]

    assert chain.guarantee_ == "exact"
    assert np.less(recalls, 0.8).sum() <= 9  # 5, and two standard deviations


@pytest.mark.parametrize("aim", [{"target_recall": {0: 0.95}}, {"target_specificity": {2: 0.95}}])
def test_a_rare_class_that_no_target_counts_does_not_cost_the_links_more_rows(aim):
    X, y = blobs((0, 1), 2000, spread=1)
    y[:20] = 2
    chain = Chain(Spy(), **aim).fit(X, y)

    assert (chain.guarantee_, len(chain.estimators_[0].X_)) == ("exact", 1500)


def test_a_specificity_is_that_of_a_random_row_of_a_random_group(rng):
    y = np.tile([0] * 9 + [1], 1000)
    groups = np.arange(len(y)) // 10
    groups[:5000], y[:5000] = np.arange(5000) + 10_000, 0
    X = rng.random((len(y), 1)) / 2 + (groups < 10_000)[:, None] / 2
    chain = Chain(Reader(), order=[1, 0], target_specificity=0.93).fit(X, y, groups=groups)
    chain.fit_thresholds(X, y, groups=groups)
    share_of_group = np.where(groups < 10_000, 0.1, 1)

    assert np.average(chain.predict(X)[y == 0] == 0, weights=share_of_group[y == 0]) > 0.93


@pytest.mark.parametrize(("cv", "n_rows"), [("auto", 600), ("auto", 120), (5, 600), (5, 120)])
def test_rows_that_certify_targets_train_no_link_and_do_not_choose_the_order(cv, n_rows):
    Spy.fits.clear()
    chain = Chain(Spy(), target_recall=0.8, cv=cv).fit(*blobs(n_rows=n_rows, spread=1))

    assert chain.guarantee_ == "exact"
    assert not row_set(np.vstack(Spy.fits)) & row_set(chain.estimators_[0].asked_[0])


@pytest.mark.parametrize(
    ("n_rows", "settings", "message"),
    [
        (6, {}, "takes 29 validation rows, and has 0"),
        (60, {}, "takes 29 validation rows, and has 10"),
        (600, {"thresholds": {0: 0.01}}, "earlier stages take"),
    ],
)
def test_a_target_that_cannot_be_certified_is_reported(n_rows, settings, message):
    chain = Chain(GaussianNB(), order=[0, 1, 2], target_recall={1: 0.9}, **settings)
    with pytest.warns(UserWarning, match=message):
        chain.fit(*blobs(n_rows=n_rows, spread=2))

    assert chain.guarantee_ is None


def test_thresholds_are_set_again_without_a_refit():
    chain = Chain(GaussianNB()).fit(*blobs((0, 1), spread=2))
    link, (X, y) = chain.estimators_[0], blobs((0, 1), 2000, spread=2, seed=1)
    chain.set_params(target_recall=0.95).fit_thresholds(X, y)

    assert 0.95 < recall_score(y, chain.predict(X), pos_label=chain.order_[0]) < 0.97
    assert (chain.estimators_[0], chain.guarantee_) == (link, "exact")


def test_class_weights_mean_the_users_labels():
    estimator = LogisticRegression(class_weight={1: 7})
    first, second = Chain(estimator, order=[0, 1, 2]).fit(*blobs()).estimators_

    assert (first.class_weight, second.class_weight) == ({0: 4, 1: 1}, {0: 1, 1: 7})
    assert estimator.class_weight == {1: 7}


@pytest.mark.parametrize("estimator", [NeuralNetClassifier(2), LinearSVC()])
def test_networks_and_models_without_probabilities_serve_as_links(estimator):
    X, y = blobs(LABELS[:3])

    assert Chain(estimator).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"order": [0, 1]}, "order must hold each of the labels"),
        ({"order": [0, 1, 1, 2]}, "order must hold each of the labels"),
        ({"thresholds": [0.5] * 3}, "one number for each of the 2 stages"),
        ({"target_recall": [0.5, 1]}, "'target_recall' parameter"),
        ({"order": [0, 1, 2], "target_recall": {2: 0.9}}, "last class, which has no stage"),
        ({"thresholds": 0.5, "target_recall": 0.9}, "both set the stage"),
        ({"estimator": LinearSVC(), "thresholds": 0.5}, "without predict_proba"),
        ({"estimator": FrozenEstimator(GaussianNB())}, "estimator is frozen"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        Chain(GaussianNB()).set_params(**parameters).fit(*blobs())
