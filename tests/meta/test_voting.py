import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from member_stubs import Recorder, RecordingRegressor, blobs, line
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

from sklearn_ensembles import VotingClassifier, VotingRegressor

CLASSIFIERS = [
    ("linear", LogisticRegression()),
    ("dropped", "drop"),
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier(1)),
]
REGRESSORS = [("line", LinearRegression()), ("knn", KNeighborsRegressor(1))]


@pytest.mark.parametrize(
    ("name", "members", "options"),
    [
        ("VotingClassifier", CLASSIFIERS, {}),
        ("VotingClassifier", CLASSIFIERS, {"weights": [1, 9, 2, 3]}),
        ("VotingClassifier", CLASSIFIERS, {"weights": [1, 9, 2, 3], "voting": "soft"}),
        ("VotingRegressor", REGRESSORS, {"weights": [1, 2]}),
    ],
)
def test_agrees_with_scikit_learn(name, members, options):
    X, y = blobs(spread=3)
    ours = {"VotingClassifier": VotingClassifier, "VotingRegressor": VotingRegressor}[name]
    ours, theirs = (
        c(members, **options).fit(X, y) for c in (ours, getattr(sklearn.ensemble, name))
    )
    new = blobs(spread=3, seed=1)[0]

    assert_allclose(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.transform(new), theirs.transform(new))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_a_tie_goes_to_the_first_class_whatever_the_rounding():
    def says(label):
        return DummyClassifier(strategy="constant", constant=label).fit([[0]], [label])

    vote = VotingClassifier.from_fitted(list(map(says, "bbacd")), weights=[1, 2, 3, 2, 2])

    assert vote.predict([[0]]).tolist() == ["a"]


def test_a_hard_vote_has_no_probabilities_and_transforms_to_codes():
    X, y = blobs(("x", "y", "z"))
    vote = VotingClassifier([("svm", SVC())]).fit(X, y)

    assert not hasattr(vote, "predict_proba")
    assert_array_equal(vote.le_.inverse_transform(vote.transform(X)[:, 0]), y)
    with pytest.raises(ValueError, match="predict_proba, which member 'svm' lacks"):
        vote.set_params(voting="soft").fit(X, y)


def test_transform_gives_a_frame_or_a_block_per_member():
    X, y = blobs()
    vote = VotingClassifier(CLASSIFIERS, voting="soft").fit(X, y)
    frame = clone(vote).set_output(transform="pandas").fit_transform(X, y)

    assert frame.columns[4] == "votingclassifier_bayes1"
    assert vote.set_params(flatten_transform=False).transform(X).shape == (3, 60, 3)


def test_the_median_ignores_a_wild_member():
    members = [(f"says{value}", RecordingRegressor(value)) for value in (1, 2, 1000)]
    X, y = line()

    assert_allclose(VotingRegressor(members, voting="median").fit(X, y).predict(X), 2)


@pytest.mark.parametrize("voting", ["mean", "median"])
def test_greedy_weights_are_chosen_out_of_fold(voting):
    vote = VotingRegressor(REGRESSORS, voting=voting, weights="greedy").fit(*line())

    assert vote.weights_[0] > 0.9  # on the training rows, the nearest neighbour is perfect


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_greedy_weights_follow_groups(voting):
    groups = np.arange(240) % 60
    X, y = (part[groups] for part in blobs((0, 1), spread=2.5))
    members = [("knn", KNeighborsClassifier(1)), ("bayes", GaussianNB())]
    vote = VotingClassifier(members, voting=voting, weights="greedy")

    assert vote.fit(X, y, groups=np.arange(240)).weights_[0] == 1
    assert vote.fit(X, y).weights_[0] < 0.6
    assert vote.fit(X, y, groups=groups).weights_[0] < 0.6


def test_a_member_of_greedy_weight_zero_is_not_asked():
    X, y = line()
    members = [("line", LinearRegression()), ("wild", RecordingRegressor(1e6))]
    vote = VotingRegressor(members, weights="greedy").fit(X, y)
    Recorder.calls.clear()

    assert vote.score(X, y) > 0.99
    assert Recorder.calls == []


def test_from_fitted_unites_members_that_know_different_classes():
    X, y = blobs(("a", "b", "c"))
    first, second = (GaussianNB().fit(X[y != label], y[y != label]) for label in "ca")
    vote = VotingClassifier.from_fitted([first, second], voting="soft", weights=[3, 1])

    expected = np.zeros((60, 3))
    expected[:, :2] += 0.75 * first.predict_proba(X)
    expected[:, 1:] += 0.25 * second.predict_proba(X)
    assert vote.classes_.tolist() == ["a", "b", "c"]
    assert list(vote.named_estimators_) == ["gaussiannb_0", "gaussiannb_1"]
    assert_allclose(vote.predict_proba(X), expected)
    assert_allclose(clone(vote).fit(X, y).predict_proba(X), expected)


def test_from_fitted_takes_names_and_can_learn_weights_later():
    X, y = line()
    X = pd.DataFrame(X, columns=list("abc"))
    models = {"good": LinearRegression().fit(X, y), "bad": LinearRegression().fit(X, -y)}
    vote = VotingRegressor.from_fitted(models)

    assert vote.feature_names_in_.tolist() == list("abc")
    assert_allclose(vote.predict(X), 0, atol=1e-9)
    assert_array_equal(vote.set_params(weights="greedy").fit(X, y).weights_, [1, 0])


def test_from_fitted_refuses_what_it_cannot_combine():
    X, y = blobs()
    numbers, texts = GaussianNB().fit(X, y), GaussianNB().fit(X, y.astype(str))

    with pytest.raises(ValueError, match="mixes labels of types"):
        VotingClassifier.from_fitted([numbers, texts])
    with pytest.raises(ValueError, match="'gaussiannb_1' is not fitted"):
        VotingClassifier.from_fitted([numbers, GaussianNB()])
    with pytest.raises(ValueError, match="weights='greedy' needs data"):
        VotingClassifier.from_fitted([numbers], weights="greedy")
    with pytest.raises(ValueError, match="members must be a list or a dict"):
        VotingClassifier.from_fitted(numbers)


def test_a_member_that_is_replaced_after_the_fit_votes():
    X, y = blobs((0, 1))
    vote = VotingClassifier([("bayes", GaussianNB())]).fit(X, y)
    vote.estimators_[0] = GaussianNB().fit(X, 1 - np.asarray(y))
    assert vote.score(X, y) < 0.2
