"""What every ensemble of named members does alike."""

import pickle
import pickletools

import joblib
import numpy as np
import pytest
import sklearn
from member_stubs import (
    CLASSIFIERS,
    REGRESSORS,
    Broken,
    Recorder,
    RecordingClassifier,
    RecordingRegressor,
    blobs,
    line,
    numbered,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from sklearn_ensembles import (
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)

every_classifier = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)
every_regressor = pytest.mark.parametrize("make", REGRESSORS.values(), ids=REGRESSORS)
MEMBERS = (("bayes", GaussianNB()), ("tree", ExtraTreeClassifier(max_depth=2)))


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@every_classifier
def test_members_are_set_replaced_and_dropped_by_name(make):
    members = [("knn", KNeighborsClassifier()), ("a", GaussianNB()), ("b", GaussianNB())]
    ensemble = make(members).set_params(knn__n_neighbors=3, a="drop", b=LogisticRegression())
    fitted = clone(ensemble).fit(*blobs())

    assert fitted.get_params()["knn__n_neighbors"] == fitted.estimators_[0].n_neighbors == 3
    assert {type(m) for m in fitted.estimators_} == {KNeighborsClassifier, LogisticRegression}
    assert fitted.named_estimators_.a == "drop"
    assert isinstance(members[1][1], GaussianNB)
    assert not hasattr(members[0][1], "classes_")


@every_classifier
def test_a_search_tunes_a_members_parameter(make):
    ensemble = make([("tree", ExtraTreeClassifier())])
    search = GridSearchCV(ensemble, {"tree__min_samples_split": [1000, 2]}, cv=2).fit(*blobs())

    assert search.best_params_ == {"tree__min_samples_split": 2}


@every_classifier
@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "at least one member"),
        ([("a", "drop")], "at least one member"),
        ([GaussianNB()], r"list of \(name, estimator\) pairs"),
        ([("a", GaussianNB()), ("a", GaussianNB())], "named 'a'"),
        ([("a__b", GaussianNB())], "named 'a__b'"),
        ([("n_jobs", GaussianNB())], "named 'n_jobs'"),
        ([("a", GaussianNB)], "needs a classifier or 'drop' for 'a'"),
        ([("a", "dropp")], "needs a classifier or 'drop' for 'a'"),
    ],
)
def test_bad_members_are_refused(make, members, message):
    with pytest.raises(ValueError, match=message):
        make(members).fit(*blobs())


@every_regressor
def test_a_regressor_refuses_classifiers(make):
    with pytest.raises(ValueError, match="needs a regressor or 'drop' for 'bayes'"):
        make([("bayes", GaussianNB())]).fit(*blobs())


@every_classifier
@pytest.mark.parametrize("method", ["fit", "predict_proba"])
def test_an_error_names_the_member_and_leaves_the_last_fit(make, method):
    X, y = blobs()
    ensemble = make(MEMBERS).fit(X, y)
    before = ensemble.predict_proba(X)

    with pytest.raises(ArithmeticError) as caught:
        ensemble.set_params(tree=Broken(method)).fit(X[:, :1], y + 1)

    assert str(caught.value) == f"Member 'tree_0' failed in {method}: no luck"
    assert_array_equal(ensemble.predict_proba(X), before)
    assert ensemble.classes_.tolist() == [0, 1, 2]


def test_a_member_that_predicts_nan_is_named():
    vote = VotingRegressor([("odd", RecordingRegressor(np.nan))]).fit(*line())

    with pytest.raises(ValueError, match="'odd' returned NaN"):
        vote.predict(line()[0])


@every_classifier
def test_a_frozen_member_survives_clone_and_fit(make):
    X, y = blobs()
    trained = RecordingClassifier().fit("its own rows", y)
    ensemble = clone(make([("old", FrozenEstimator(trained)), ("new", GaussianNB())]))

    assert ensemble.fit(X, y, np.arange(60.0) + 1).estimators_[0].estimator is trained
    assert trained.X_ == "its own rows"


@every_classifier
def test_a_frozen_member_must_be_trained(make):
    with pytest.raises(ValueError, match="'old' is not fitted"):
        make([("old", FrozenEstimator(GaussianNB()))]).fit(*blobs())


@every_classifier
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_the_backend_does_not_change_the_model(make, backend):
    X, y = blobs(spread=2)
    with joblib.parallel_config(backend):
        parallel = make(MEMBERS, n_jobs=2).fit(X, y).predict_proba(X)

    assert_array_equal(parallel, make(MEMBERS).fit(X, y).predict_proba(X))


def test_seeds_are_derived_per_member_and_a_given_one_is_kept():
    def seeds(first, random_state):
        nested = make_pipeline(StandardScaler(), RecordingRegressor())
        members = [("a", first), ("b", nested), ("c", RecordingRegressor(random_state=7))]
        vote = VotingRegressor(members, random_state=random_state).fit(*line()).named_estimators_
        return getattr(vote.a, "random_state", None), vote.b[-1].random_state, vote.c.random_state

    a, b, c = seeds(RecordingRegressor(), 0)

    assert len({a, b, c, None}) == 4
    assert seeds("drop", 0) == (None, b, 7)
    assert seeds("drop", 1)[1] != b
    assert seeds("drop", None) == (None, None, 7)


@every_classifier
def test_memory_refits_only_what_changed(make, tmp_path):
    X, y = blobs()

    def count_fits(members, X):
        Recorder.calls.clear()
        make(members, memory=str(tmp_path)).fit(X, y)
        return Recorder.calls.count("fit")

    first, second = ("first", RecordingClassifier(0)), ("second", RecordingClassifier(1))

    assert count_fits([first], X) == 3
    assert count_fits([first], X) == 0
    assert count_fits([second, first], X) == 3
    assert count_fits([first], X + 1) == 3


def test_a_search_over_the_final_estimator_refits_no_member(tmp_path):
    stack = StackingClassifier([("a", RecordingClassifier())], LogisticRegression(), cv=2)
    grid = {"final_estimator__max_iter": [100, 200, 300]}
    Recorder.calls.clear()
    GridSearchCV(stack.set_params(memory=str(tmp_path)), grid, cv=2, refit=False).fit(*blobs())

    assert Recorder.calls.count("fit") == 2 * 3


@every_classifier
def test_a_pickle_names_no_private_class(make):
    X, y = blobs()
    ensemble = make(MEMBERS).fit(X, y, np.arange(60.0), groups=np.arange(60) // 2)
    saved = pickle.dumps(ensemble, protocol=3)
    classes = {name for code, name, _ in pickletools.genops(saved) if code.name == "GLOBAL"}

    ours = [name.split()[1] for name in classes if name.startswith("sklearn_ensembles")]
    assert ours == [type(ensemble).__name__]
    assert_array_equal(pickle.loads(saved).predict_proba(X), ensemble.predict_proba(X))


@every_regressor
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e20, 0), (1, 1e9)])
def test_predictions_scale_and_shift_with_y(make, scale, shift):
    X, y = line(noise=2)
    ensemble = make([("line", LinearRegression()), ("knn", KNeighborsRegressor())])
    expected = ensemble.fit(X, y).predict(X)

    moved = ensemble.fit(X, y * scale + shift).predict(X)
    assert_allclose((moved - shift) / scale, expected, atol=1e-4)


@every_classifier
@pytest.mark.parametrize("bad", [-1.0, np.nan])
def test_bad_weights_are_refused(make, bad):
    with pytest.raises(ValueError, match="sample_weight must be finite and not negative"):
        make(MEMBERS).fit(*blobs(), np.r_[bad, np.ones(59)])


@pytest.mark.parametrize("make", [VotingRegressor, StackingRegressor])
def test_weights_reach_members_unchanged_through_pipelines_and_searches(make):
    weight = np.linspace(0, 50, 60)
    pipeline = make_pipeline(StandardScaler(), RecordingRegressor())
    search = GridSearchCV(pipeline, {}, cv=2)
    plain, piped, searched = (
        make([("a", RecordingRegressor()), ("b", pipeline), ("c", search)])
        .fit(*line(), weight)
        .estimators_
    )

    for member in (plain, piped[-1], searched.best_estimator_[-1]):
        assert_array_equal(member.weight_, weight)


def test_weights_are_never_dropped_silently():
    with pytest.raises(ValueError, match=r"'knn' .* does not take sample_weight"):
        VotingClassifier([("knn", KNeighborsClassifier())]).fit(*blobs(), np.arange(60))


@every_classifier
def test_groups_reach_a_member_that_splits_by_them(make):
    search = GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2))
    X, y = blobs()

    assert make([("search", search)]).fit(X, y, groups=np.arange(60) // 6).score(X, y) == 1


@every_regressor
def test_metadata_need_routing(make):
    with pytest.raises(ValueError, match=r"got \['extra'\].*enable_metadata_routing"):
        make([("a", RecordingRegressor())]).fit(*line(), extra=np.ones(60))


@every_regressor
def test_routed_metadata_follow_the_rows(make, routing):
    asks = RecordingRegressor().set_fit_request(extra="tags")
    ensemble = make([("asks", asks), ("other", RecordingRegressor())])
    ensemble.fit(numbered(30), np.zeros(30), tags=np.arange(30))

    assert_array_equal(ensemble.estimators_[0].extra_, ensemble.estimators_[0].X_[:, 0])
    assert ensemble.estimators_[1].extra_ is None


@pytest.mark.parametrize("make", [VotingRegressor, StackingRegressor])
def test_routed_weights_go_only_to_members_that_ask(make, routing):
    weight = np.arange(60.0)
    asks, declines = (RecordingRegressor().set_fit_request(sample_weight=v) for v in (True, False))
    members = [("asks", asks), ("declines", declines), ("knn", KNeighborsRegressor())]
    ensemble = make(members).fit(*line(), weight)

    assert_array_equal(ensemble.estimators_[0].weight_, weight)
    assert ensemble.estimators_[1].weight_ is None
    with pytest.raises(UnsetMetadataPassedError):
        make([("undecided", RecordingRegressor())]).fit(*line(), extra=weight)


def test_groups_arrive_inside_a_search_without_being_requested(routing):
    stack = StackingClassifier(list(MEMBERS), cv=GroupKFold(2))
    search = GridSearchCV(stack, {}, cv=GroupKFold(2), error_score="raise")

    assert search.fit(*blobs(), groups=np.arange(60) // 6).best_score_ == 1


def test_bagging_routes_metadata_to_predict_and_bags_pipelines(routing):
    X, y = line()
    shifting = RecordingRegressor().set_predict_request(shift=True)
    bag = BaggingRegressor(make_pipeline(StandardScaler(), shifting), 2).fit(X, y, np.arange(60))

    assert_allclose(bag.predict(X, shift=4), 4)
