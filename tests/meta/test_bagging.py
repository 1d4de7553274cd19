import numpy as np
import pandas as pd
import pytest
from member_stubs import Recorder, RecordingClassifier, RecordingRegressor, blobs, line, numbered
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_ensembles import BaggingClassifier, BaggingRegressor, VotingClassifier

KINDS = (("line", LinearRegression()), ("tree", DecisionTreeRegressor(max_features=1)))


def test_the_default_member_learns():
    assert BaggingClassifier(random_state=0).fit(*blobs()).score(*blobs(seed=1)) > 0.95
    assert BaggingRegressor(random_state=0).fit(*line(300)).score(*line(seed=1)) > 0.7


def test_each_kind_is_bagged_with_its_own_samples_and_seeds():
    kinds = [("a", RecordingRegressor(random_state=0)), ("b", RecordingRegressor())]
    bag = BaggingRegressor(kinds, 2, random_state=0).fit(numbered(40), np.zeros(40))

    assert list(bag.named_estimators_) == ["a_0", "b_0", "a_1", "b_1"]
    assert len({member.random_state for member in bag.estimators_}) == 4
    assert len({tuple(rows) for rows in bag.estimators_samples_}) == 4
    for member, rows in zip(bag.estimators_, bag.estimators_samples_, strict=True):
        assert_array_equal(np.repeat(member.X_[:, 0], member.weight_.astype(int)), rows)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize("bootstrap_features", [False, True])
def test_members_can_be_rebuilt_from_their_rows_and_columns(form, bootstrap_features):
    X, y = line()
    options = {"max_features": 2, "bootstrap_features": bootstrap_features, "random_state": 0}
    bag = BaggingRegressor(KNeighborsRegressor(), 6, **options).fit(form(X), y)

    rebuilt = [
        KNeighborsRegressor().fit(X[rows][:, columns], y[rows]).predict(X[:, columns])
        for rows, columns in zip(bag.estimators_samples_, bag.estimators_features_, strict=True)
    ]
    assert_allclose(bag.predict(form(X)), np.mean(rebuilt, axis=0))


def test_a_search_as_member_never_validates_on_copies_of_its_training_rows():
    X, y = blobs((0, 1), n_rows=200, spread=1000)
    cv = KFold(2, shuffle=True, random_state=0)
    searches = [
        ("knn", GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=cv)),
        ("tree", GridSearchCV(DecisionTreeClassifier(), {"max_depth": [None]}, cv=cv)),
    ]
    bag = BaggingClassifier(searches, 2, max_samples=3.0, random_state=0).fit(X, y)

    assert max(search.best_score_ for search in bag.estimators_) < 0.65


def test_an_ensemble_with_a_member_that_takes_no_weights_can_be_bagged():
    vote = VotingClassifier([("knn", KNeighborsClassifier()), ("bayes", GaussianNB())])

    assert BaggingClassifier(vote, 2, random_state=0).fit(*blobs()).score(*blobs(seed=1)) == 1


def test_soft_and_hard_votes():
    X, y = blobs(spread=3)
    bag = BaggingClassifier([("bayes", GaussianNB()), ("svm", SVC())], 2, random_state=0).fit(X, y)
    hard = [np.eye(3)[member.predict(X)] for member in bag.estimators_]
    soft = [member.predict_proba(X) for member in bag.estimators_[::2]] + hard[1::2]

    assert_allclose(bag.predict_proba(X), np.mean(soft, axis=0))
    assert_allclose(np.exp(bag.predict_log_proba(X)), bag.predict_proba(X))
    assert_allclose(bag.set_params(voting="hard").fit(X, y).predict_proba(X), np.mean(hard, axis=0))
    assert not hasattr(bag, "decision_function")


@pytest.mark.parametrize("labels", [(0, 1), (0, 1, 2)])
def test_decision_function_is_the_members_mean(labels):
    X, y = blobs(labels)
    bag = BaggingClassifier(LogisticRegression(), 3, random_state=0).fit(X, y)
    margins = [member.decision_function(X) for member in bag.estimators_]

    assert_allclose(bag.decision_function(X), np.mean(margins, axis=0))


@pytest.mark.parametrize(("voting", "reduce"), [("mean", np.nanmean), ("median", np.nanmedian)])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_predictions_in_and_out_of_bag_equal_a_recount(voting, reduce, n_outputs):
    X, y = line(30)
    y = y if n_outputs == 1 else np.column_stack([y, y**2])
    bag = BaggingRegressor(KINDS, 8, voting=voting, oob_score=True, random_state=0).fit(X, y)
    outputs = np.array([member.predict(X) for member in bag.estimators_])
    assert_allclose(bag.predict(X), reduce(outputs, axis=0))

    for own, rows in zip(outputs, bag.estimators_samples_, strict=True):
        own[rows] = np.nan
    assert_allclose(bag.oob_prediction_, reduce(outputs, axis=0))
    assert bag.oob_score_ == pytest.approx(r2_score(y, bag.oob_prediction_))


def test_a_search_can_be_bagged_on_several_outputs():
    X, y = line()
    bag = BaggingRegressor(GridSearchCV(LinearRegression(), {}, cv=2), 2)

    assert bag.fit(X, np.column_stack([y, -y])).predict(X).shape == (60, 2)


def test_rows_never_out_of_bag_are_nan_and_not_scored():
    X, y = line()
    bag = BaggingRegressor(LinearRegression(), 3, oob_score=True, random_state=0).fit(X, y + 100)
    always_in = set.intersection(*map(set, bag.estimators_samples_))

    assert set(np.flatnonzero(np.isnan(bag.oob_prediction_))) == always_in != set()
    assert bag.oob_score_ > 0.99


def test_the_curve_holds_the_scores_of_smaller_ensembles():
    bags = [BaggingRegressor(KINDS, n, oob_score=True, random_state=0) for n in (1, 2, 3)]
    scores = [bag.fit(*line()).oob_score_ for bag in bags]

    assert_allclose(bags[-1].oob_scores_, scores)


@pytest.mark.parametrize("bias", [0.5, 0.2])
def test_coin_flips_score_at_chance_under_balanced_sampling(bias):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 4)), random.random(600) < bias
    bag = BaggingClassifier(DecisionTreeClassifier(), 25, balanced=True, oob_score=True)
    says_true = bag.set_params(random_state=0).fit(X, y).oob_decision_function_[:, 1] > 0.5

    assert all(y[rows].mean() == 0.5 for rows in bag.estimators_samples_)
    assert says_true[y].mean() == pytest.approx(says_true[~y].mean(), abs=0.12)
    chance = bias * says_true.mean() + (1 - bias) * (1 - says_true.mean())
    assert bag.oob_score_ == pytest.approx(chance, abs=0.06)


def test_groups_keep_the_score_honest_for_repeated_rows():
    groups = np.arange(400) // 4
    X, y = (part[groups] for part in blobs((0, 1), n_rows=100, spread=1000))
    bag = BaggingClassifier(KNeighborsClassifier(1), oob_score=True, random_state=0)

    assert bag.fit(X, y).oob_score_ < 0.65
    assert bag.fit(X, y, groups=np.arange(400)).oob_score_ > 0.9
    assert bag.fit(X, y, groups=groups).oob_score_ < 0.65


def test_a_member_with_no_row_out_of_bag_is_not_asked():
    bag = BaggingClassifier(RecordingClassifier(), 20, oob_score=True, random_state=0)
    bag.fit(numbered(3), [0, 1, 0])

    assert any(len(set(rows)) == 3 for rows in bag.estimators_samples_)
    assert bag.oob_decision_function_.shape == (3, 2)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_greedy_weights_shun_a_useless_kind(voting):
    kinds = [("guess", DummyClassifier(strategy="uniform")), ("bayes", GaussianNB())]
    bag = BaggingClassifier(kinds, voting=voting, weights="greedy", random_state=0).fit(*blobs())

    assert bag.weights_.sum() == pytest.approx(1)
    assert bag.weights_[1::2].sum() > 0.95


def test_given_weights_are_per_kind_and_zero_costs_nothing():
    kinds = [(f"says{value}", RecordingRegressor(value)) for value in (0, 4, 100)]
    X, y = line()
    bag = BaggingRegressor(kinds, 2, weights=[3, 1, 0]).fit(X, y)
    Recorder.calls.clear()

    assert_allclose(bag.predict(X), 1)
    assert len(Recorder.calls) == 4


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_weights_are_relative_and_zero_leaves_a_row_out(factor):
    X, y = line()
    weight = np.arange(60) % 3.0
    wild_X, wild_y = np.where(weight[:, None] > 0, X, np.nan), np.where(weight > 0, y, 1e30)
    bag = BaggingRegressor(KINDS, 3, max_samples=0.8, oob_score=True, random_state=0)

    bag.fit(X[weight > 0], y[weight > 0], weight[weight > 0])
    expected, expected_score = bag.predict(X), bag.oob_score_
    assert_allclose(bag.fit(wild_X, wild_y, weight * factor).predict(X), expected)
    assert bag.oob_score_ == pytest.approx(expected_score)


def test_weights_act_once():
    bag = BaggingRegressor(RecordingRegressor(), 1, max_samples=4000, random_state=0)
    (member,) = bag.fit(numbered(2), [0, 0], [1, 3]).estimators_

    assert_allclose(member.weight_, [1000, 3000], rtol=0.1)


def test_without_sampling_weights_equal_repeated_rows():
    X, y = line(noise=2)
    weight = np.arange(60) % 4
    bag = BaggingRegressor(LinearRegression(), 2, bootstrap=False)
    repeated = bag.fit(X.repeat(weight, axis=0), y.repeat(weight)).predict(X)

    assert_allclose(bag.fit(X, y, weight).predict(X), repeated)


def test_a_warm_start_gives_the_model_of_one_fit():
    X, y = line()
    warm = BaggingRegressor(KINDS, 5, max_features=2, warm_start=True, random_state=0).fit(X, y)
    first = warm.estimators_[0]
    warm.set_params(n_estimators=10).fit(X, y)
    cold = BaggingRegressor(KINDS, 10, max_features=2, random_state=0).fit(X, y)

    assert warm.estimators_[0] is first
    assert_array_equal(warm.predict(X), cold.predict(X))
    assert_array_equal(warm.estimators_samples_, cold.estimators_samples_)


def test_a_warm_start_may_add_members_on_other_rows():
    X, y = blobs()
    bag = BaggingClassifier(GaussianNB(), 1, warm_start=True, random_state=0).fit(X, y)
    bag.set_params(n_estimators=2).fit(X[y > 0], y[y > 0])

    assert list(map(len, bag.estimators_samples_)) == [60, 40]
    assert_allclose(bag.predict_proba(X[y == 0])[:, 0], 0.5)


@pytest.mark.parametrize(
    ("changes", "shift", "message"),
    [
        ({"n_estimators": 1}, 0, "at least the 2"),
        ({"estimator": SVC()}, 0, "cannot change the base estimators"),
        ({"oob_score": True}, 0, "Set warm_start=False"),
        ({"n_estimators": 3}, 1, r"cannot add the labels \[3\]"),
    ],
)
def test_a_warm_start_refuses_what_it_cannot_continue(changes, shift, message):
    X, y = blobs()
    bag = BaggingClassifier(GaussianNB(), 2, warm_start=True).fit(X, y)

    with pytest.raises(ValueError, match=message):
        bag.set_params(**changes).fit(X, y + shift)
    assert bag.score(X, y) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"oob_score": True, "bootstrap": False}, "every member saw every row"),
        ({"weights": "greedy", "bootstrap": False}, "every member saw every row"),
        ({"max_features": 4}, "max_features=4 asks for 4 of 3"),
        ({"weights": [1, 2]}, "weights needs one number"),
        ({"voting": "soft"}, "'voting' parameter"),
    ],
)
def test_bad_parameters_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        BaggingRegressor(LinearRegression(), **options).fit(*line())


def test_columns_cannot_be_drawn_from_texts():
    with pytest.raises(ValueError, match="need a 2-D X"):
        BaggingRegressor(RecordingRegressor(), max_features=0.5).fit(["a", "b"], [0, 1])


def test_a_warm_start_that_learns_nothing_says_so():
    X, y = line()
    bag = BaggingRegressor(KINDS, 2, warm_start=True).fit(X, y)
    before = bag.predict(X)
    with pytest.warns(UserWarning, match="without increasing n_estimators") as caught:
        bag.fit(X, -y)

    assert caught[0].filename == __file__
    assert_array_equal(bag.predict(X), before)


def test_a_bag_stands_for_the_list_of_its_members():
    bag = BaggingRegressor(KINDS, 3)
    assert bag

    assert len(bag.fit(*line())) == 6
    assert bag[-1] is bag.estimators_[5]
    assert list(bag) == bag.estimators_


@pytest.mark.parametrize("form", [sparse.csc_array, sparse.csc_matrix, sparse.csr_array])
def test_a_sample_keeps_its_sparse_format(form):
    X, y = line()
    bag = BaggingRegressor(RecordingRegressor(), 1, max_features=2).fit(form(X), y)

    assert type(bag[0].X_) is form
    rows, columns = np.unique(bag.estimators_samples_[0]), bag.estimators_features_[0]
    assert_array_equal(bag[0].X_.toarray(), X[rows][:, columns])


def test_metadata_for_predict_passes_over_a_member_of_one_class():
    class Tempered(GaussianNB):
        def predict_proba(self, X, power=1):
            return super().predict_proba(X) ** power

    X, y = np.arange(8.0)[:, None], np.arange(8) // 7
    with config_context(enable_metadata_routing=True):
        member = Tempered().set_predict_proba_request(power=True)
        bag = BaggingClassifier(member, random_state=0).fit(X, y)
        found = bag.predict_proba(X, power=0)

    n_constant = sum(isinstance(member, DummyClassifier) for member in bag)
    assert 0 < n_constant < 10
    assert_allclose(found[:, 1], (10 - n_constant) / 20)
