import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.ensemble
from member_stubs import LastRowSeen, Recorder, RecordingRegressor, blobs, line, numbered
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GroupKFold,
    KFold,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

from sklearn_ensembles import StackingClassifier, StackingRegressor

CLASSIFIERS = [("linear", LogisticRegression()), ("dropped", "drop"), ("svm", SVC())]
REGRESSORS = [("line", Ridge()), ("knn", KNeighborsRegressor())]


@pytest.mark.parametrize("labels", [("a", "b"), ("a", "b", "c")])
@pytest.mark.parametrize(
    "options",
    [{}, {"passthrough": True}, {"stack_method": "predict"}, {"stack_method": "decision_function"}],
    ids=str,
)
def test_the_classifier_agrees_with_scikit_learn(labels, options):
    X, y = blobs(labels, spread=2)
    ours, theirs = (
        cls([*CLASSIFIERS], LogisticRegression(), cv=3, **options).fit(X, y)
        for cls in (StackingClassifier, sklearn.ensemble.StackingClassifier)
    )

    for method in ("transform", "predict_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_the_regressor_agrees_with_scikit_learn_and_passes_on_predict_params():
    X, y = line(noise=1)
    ours, theirs = (
        cls(REGRESSORS, BayesianRidge()).fit(X, y)
        for cls in (StackingRegressor, sklearn.ensemble.StackingRegressor)
    )

    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.predict(X, return_std=True), theirs.predict(X, return_std=True))


def test_the_default_final_estimator_keeps_a_well_calibrated_member_so():
    X, y = blobs((0, 1), n_rows=4000, spread=1.5)
    new_X, new_y = blobs((0, 1), n_rows=4000, spread=1.5, seed=1)
    stack = StackingClassifier([("bayes", GaussianNB())]).fit(X, y)
    own, stacked = (log_loss(new_y, m.predict_proba(new_X)) for m in (*stack.estimators_, stack))

    assert stacked == pytest.approx(own, rel=0.01)
    assert_allclose(
        stack.final_estimator_.predict_proba(stack.transform(X)), stack.predict_proba(X)
    )


@pytest.mark.parametrize("form", [sparse.csr_array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "config", [{"transform_output": "pandas"}, {"enable_metadata_routing": True}]
)
def test_the_default_final_estimator_takes_any_passthrough_and_weights(form, config):
    X, y = blobs(spread=2)
    weight = np.arange(60) % 4
    stack = StackingClassifier([("knn", FrozenEstimator(KNeighborsClassifier().fit(X, y)))])
    expected = stack.set_params(passthrough=True).fit(X, y, weight).predict_proba(X)

    stack.set_params(knn=FrozenEstimator(KNeighborsClassifier().fit(form(X), y)))
    with sklearn.config_context(**config):
        assert_allclose(stack.fit(form(X), y, weight).predict_proba(form(X)), expected, atol=1e-6)


def test_out_of_fold_predictions_are_in_the_order_of_the_input():
    X, y = line()
    cv = KFold(4, shuffle=True, random_state=0)
    stack = StackingRegressor(REGRESSORS, cv=cv).fit(X, y)

    assert_allclose(
        stack.oof_predictions_.T, [cross_val_predict(m, X, y, cv=cv) for _, m in REGRESSORS]
    )


def test_a_row_held_out_twice_gets_the_mean():
    X, y = line()
    splits = list(RepeatedKFold(n_splits=2, n_repeats=2, random_state=0).split(X))
    stack = StackingRegressor([("line", Ridge())], cv=splits).fit(X, y)
    repeats = [cross_val_predict(Ridge(), X, y, cv=cv) for cv in (splits[:2], splits[2:])]

    assert_allclose(stack.oof_predictions_[:, 0], np.mean(repeats, axis=0))


def test_a_time_series_split_never_looks_ahead():
    stack = StackingRegressor(
        [("last", LastRowSeen())], RecordingRegressor(), cv=TimeSeriesSplit(3)
    )
    stack.fit(numbered(20), np.arange(20))

    assert_array_equal(stack.oof_predictions_[:, 0], np.repeat([np.nan, 4, 9, 14], 5))
    assert_array_equal(stack.final_estimator_.y_, np.arange(5, 20))


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_no_member_is_tested_on_a_group_it_has_seen(cv):
    groups = np.arange(60) % 12
    stack = StackingRegressor([("knn", KNeighborsRegressor(1))], cv=cv)
    stack.fit(groups[:, None], groups, groups=groups)

    assert (stack.oof_predictions_[:, 0] != groups).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_fit_transform_is_out_of_fold_and_passes_x_through(form):
    X, y = line()
    stack = StackingRegressor([("knn", KNeighborsRegressor(1))], passthrough=True)
    found = stack.fit_transform(form(X), y)

    assert type(found) is type(stack.transform(form(X)))
    expected = np.column_stack([cross_val_predict(KNeighborsRegressor(1), X, y), X])
    assert_allclose(found.toarray() if sparse.issparse(found) else found, expected)


def test_fit_transform_leaves_the_same_stack_as_fit():
    X, y = line(noise=1)
    plain, transforming = (StackingRegressor(REGRESSORS, cv=TimeSeriesSplit(3)) for _ in range(2))
    found, known = transforming.fit_transform(X, y), plain.fit(X, y).oof_predictions_

    assert_array_equal(transforming.oof_predictions_, known)
    assert_array_equal(transforming.predict(X), plain.predict(X))
    assert_array_equal(found[15:], known[15:])
    assert not np.shares_memory(found, transforming.oof_predictions_)


def test_fit_transform_of_prefit_members_is_their_prediction():
    X, y = line()
    trained = Ridge().fit(*line(seed=1))
    stack = StackingRegressor([("old", trained)], cv="prefit")

    assert_allclose(stack.fit_transform(X, y)[:, 0], trained.predict(X))


def test_fold_models_can_stand_in_for_a_refit():
    X, y = line()
    trained = FrozenEstimator(Ridge().fit(X, y))
    members = [("line", Ridge(30)), ("counted", RecordingRegressor()), ("trained", trained)]
    Recorder.calls.clear()
    stack = StackingRegressor(members, cv=3, refit=False).fit(X, y)
    by_fold = [Ridge(30).fit(X[rows], y[rows]).predict(X) for rows, _ in KFold(3).split(X)]

    assert Recorder.calls.count("fit") == 3
    assert list(stack.named_estimators_)[2:] == [
        "line_2",
        *(f"counted_{k}" for k in range(3)),
        "trained",
    ]
    assert_allclose(
        stack.transform(X).T, [np.mean(by_fold, axis=0), np.zeros(60), trained.predict(X)]
    )


def test_fold_models_vote_on_labels_instead_of_averaging_them():
    X, y = blobs(spread=5)
    stack = StackingClassifier(
        [("knn", KNeighborsClassifier(1))], stack_method="predict", refit=False
    )

    assert set(stack.fit(X, y).transform(blobs(spread=5, seed=1)[0]).ravel()) == {0, 1, 2}


def test_a_class_missing_from_a_fold_keeps_the_margins_aligned():
    X, y = blobs(("a", "c", "d"))
    X[0], y[0] = (20, -20), "b"
    stack = StackingClassifier([("svm", SVC())]).fit(X, y)

    assert_array_equal(stack.classes_[stack.oof_predictions_.argmax(axis=1)][1:], y[1:])


def test_prefit_members_are_used_as_they_are():
    X, y = line()
    trained = LinearRegression().fit(X, -y)
    stack = StackingRegressor([("old", trained)], LinearRegression(), cv="prefit").fit(X, y)

    assert stack.estimators_ == [trained]
    assert_allclose(stack.final_estimator_.coef_, [-1])
    with pytest.raises(ValueError, match="'old' is not fitted"):
        stack.set_params(old=Ridge()).fit(X, y)


@pytest.mark.parametrize("library", [pd, pl])
def test_passthrough_keeps_a_frame_and_its_types(library):
    columns = {"size": np.arange(12), "colour": ["red", "blue"] * 6}
    X = pd.DataFrame(columns, index=range(12, 0, -1)) if library is pd else pl.DataFrame(columns)
    stack = StackingRegressor(
        [("a", RecordingRegressor(7))], RecordingRegressor(), passthrough=True
    )

    for frame in (stack.fit(X, np.arange(12)).final_estimator_.X_, stack.transform(X)):
        assert list(frame.columns) == ["stackingregressor_a", "size", "colour"]
        assert frame[["size", "colour"]].equals(X)
        assert (frame["stackingregressor_a"] == 7).all()


@pytest.mark.parametrize("form", [sparse.csc_array, sparse.coo_matrix, pd.DataFrame])
def test_passthrough_gives_the_model_of_an_array(form):
    X, y = line()
    stack = StackingRegressor([("knn", KNeighborsRegressor())], Ridge(tol=1e-10), passthrough=True)
    expected = stack.fit(X, y).predict(X)

    assert_allclose(stack.fit(form(X), y).predict(form(X)), expected, atol=1e-6)
    assert sparse.issparse(stack.transform(form(X))) == sparse.issparse(form(X))


def test_set_output_changes_transform_but_not_predict():
    X, y = blobs()
    X = pd.DataFrame(X, columns=["u", "v"], index=range(100, 160))
    stack = StackingClassifier([("bayes", GaussianNB())]).set_output(transform="pandas").fit(X, y)

    assert stack.transform(X).columns.tolist() == [f"stackingclassifier_bayes{k}" for k in range(3)]
    assert stack.transform(X).index.equals(X.index)
    assert_array_equal(stack.predict(X), y)
    with pytest.raises(ValueError, match="input_features is not equal"):
        stack.get_feature_names_out(["v", "u"])


def test_a_regressor_member_learns_the_positions_of_the_labels():
    X, y = blobs(("a", "b", "c"))
    stack = StackingClassifier([("line", LinearRegression())]).fit(X, y)

    assert_array_equal(stack.transform(X[:3]).round(), [[0], [1], [2]])
    assert_array_equal(stack.predict(X), y)


@pytest.mark.parametrize("final", [None, KNeighborsClassifier()])
def test_rows_may_have_several_labels(final):
    X, codes = blobs()
    y = np.column_stack([codes > 0, codes == 2]).astype(int)
    members = [("knn", KNeighborsClassifier()), ("svm", OneVsRestClassifier(SVC()))]
    stack = StackingClassifier(members, final).fit(X, y)

    assert stack.transform(X).shape == (60, 4)
    assert_array_equal(stack.classes_, [[0, 1], [0, 1]])
    assert_array_equal(stack.predict(X), y)
    assert_array_equal(stack.predict_proba(X).round(), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stack_method": "predict_proba"}, "predict_proba, which member 'svm' lacks"),
        ({"final_estimator": Ridge()}, "final_estimator must be a classifier"),
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": "loo"}, "'cv' parameter"),
        ({"cv": GroupKFold(2)}, "groups"),
    ],
)
def test_bad_parameters_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        StackingClassifier(CLASSIFIERS, **options).fit(*blobs())


def test_passthrough_needs_a_table():
    with pytest.raises(ValueError, match="passthrough needs a 2-D"):
        StackingRegressor([("a", RecordingRegressor())], passthrough=True).fit(["a", "b"], [0, 1])


def test_a_final_estimator_keeps_its_own_decision_threshold():
    X, y = blobs((0, 1), 200, spread=3)
    final = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    stack = StackingClassifier([("bayes", GaussianNB())], final).fit(X, y)
    probability = stack.predict_proba(X)[:, 1]

    assert ((probability > 0.1) & (probability < 0.5)).any()
    assert_array_equal(stack.predict(X), probability >= 0.1)
