"""The export of scikit-learn's calibration and thresholds."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession, SessionOptions
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sums import (
    MODELS,
    ONE_SPLIT,
    TARGETS,
    WRAPPERS,
    awkward_table,
    boosting,
    fitted,
    new_rows,
    shallow,
)

import sklearn_ensembles as se
from sklearn_ensembles.export import onnx_inputs, to_onnx

X, QUANTITY = awkward_table(0)
BINARY, CLASSES = np.where(QUANTITY > 4, "fraud", "ok"), TARGETS["classes"](QUANTITY)


def assert_same(model, tables=None):
    exported, options = to_onnx(model), SessionOptions()
    onnx.checker.check_model(exported, full_check=True)
    options.intra_op_num_threads = 1
    session = InferenceSession(exported.SerializeToString(), options)
    name = "probabilities" if hasattr(model, "predict_proba") else "scores"
    respond = model.decision_function if name == "scores" else model.predict_proba
    for rows in tables or (X, new_rows()):
        label, scores = session.run(["label", name], onnx_inputs(session, rows))
        assert_allclose(scores, respond(rows), rtol=0, atol=1e-10, strict=True)
        assert label.tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize(
    ("name", "method"),
    [
        # Each method on margins and on probabilities, of two classes and of more.
        ("logistic", "temperature"),
        ("exponential", "sigmoid"),
        ("hinge", "sigmoid"),
        ("adaboost", "isotonic"),
        ("softmax", "isotonic"),
        ("hinge of classes", "temperature"),
        ("adaboost of classes", "sigmoid"),
        *(("forest with ties", method) for method in ("sigmoid", "isotonic", "temperature")),
        ("calibrated forest", "sigmoid"),
        ("hard bagging", "temperature"),
        ("one leaf", "isotonic"),
    ],
)
def test_a_frozen_classifier_is_calibrated_on_its_margins_or_else_its_probabilities(name, method):
    rows, quantity = awkward_table(2)
    model = CalibratedClassifierCV(FrozenEstimator(fitted(name)), method=method, cv=2)
    assert_same(model.fit(rows, TARGETS[MODELS[name][1]](quantity)), [rows, new_rows()])


@pytest.mark.parametrize(
    ("method", "y", "ensemble"),
    [("temperature", BINARY, True), ("isotonic", CLASSES, True), ("sigmoid", BINARY, False)],
)
def test_folds_are_averaged_under_the_users_labels(method, y, ensemble):
    model = CalibratedClassifierCV(boosting("Classifier"), method=method, cv=2, ensemble=ensemble)
    assert_same(model.fit(X, y))


@pytest.mark.parametrize("y", [BINARY, CLASSES])
def test_a_fold_may_lack_a_class(y):
    first, second = np.split(np.arange(len(X)), 2)
    model = CalibratedClassifierCV(shallow("Classifier"), cv=[(first, second), (second, first)])
    assert_same(model.fit(X, ["lone"] * 5 + [*y[5:]]))


def test_a_row_that_every_class_rules_out_gets_even_probabilities():
    rows, y = np.repeat([0.0, 1, 2, 3], 3)[:, None], [0, 0, 0, 1, 1, 1, 2, 2, 2, 0, 1, 2]
    tree = FrozenEstimator(se.DecisionTreeClassifier().fit(rows, y))
    model = CalibratedClassifierCV(tree, method="isotonic", cv=2).fit(rows[:9], y[:9])
    for calibrator in model.calibrated_classifiers_[0].calibrators:
        calibrator.fit([0.5, 1], [0, 1])
    assert_array_equal(model.predict_proba(rows[-1:]), 1 / 3)
    assert_same(model, [rows])


@pytest.mark.parametrize(
    ("label", "method"),
    [("fraud", "auto"), ("ok", "predict_proba"), ("fraud", "decision_function")],
)
def test_a_tuned_threshold_is_for_the_label_of_its_scorer(label, method):
    scorer, inner = make_scorer(f1_score, pos_label=label), boosting("Classifier", random_state=0)
    model = TunedThresholdClassifierCV(
        inner, scoring=scorer, response_method=method, thresholds=8, cv=0.5, random_state=0
    )
    assert (model.fit(X, BINARY).predict(X) != model.estimator_.predict(X)).any()
    before = vars(model).copy()
    assert_same(model)
    assert vars(model) == before


@pytest.mark.parametrize(
    ("name", "threshold", "label"),
    [
        ("logistic", "auto", False),
        ("hinge", "auto", None),
        ("hinge", "auto", False),
        ("hinge", 0.25, True),
        ("adaboost", 0.25, True),
        ("forest with ties", "auto", None),
        ("forest with ties", 0.25, True),
    ],
)
def test_a_fixed_threshold_takes_a_fitted_classifier_as_it_is(name, threshold, label):
    assert_same(FixedThresholdClassifier(fitted(name), threshold=threshold, pos_label=label))


def test_rows_on_an_isotonic_step_that_equals_the_threshold_are_flagged():
    inner = FrozenEstimator(boosting("Classifier", max_leaf_nodes=3).fit(X, BINARY))
    calibrated = CalibratedClassifierCV(inner, method="isotonic", cv=2).fit(X, BINARY)
    for step in np.unique(calibrated.predict_proba(X)[:, 1]):
        assert_same(FixedThresholdClassifier(calibrated, threshold=step), [X])


def test_wrappers_and_searches_may_hold_one_another():
    calibrated = CalibratedClassifierCV(boosting("Classifier"), cv=2)
    tuned = TunedThresholdClassifierCV(
        calibrated, thresholds=4, cv=0.5, refit=False, random_state=0
    )
    assert_same(make_pipeline("passthrough", tuned).fit(X, BINARY))
    fixed = FixedThresholdClassifier(boosting("Classifier"), threshold=0.9)
    search = GridSearchCV(CalibratedClassifierCV(fixed, cv=2), {}, cv=ONE_SPLIT)
    assert_same(search.fit(X, BINARY))
    again = CalibratedClassifierCV(FrozenEstimator(tuned), method="temperature", cv=2)
    assert_same(again.fit(X, BINARY))


def test_trees_that_several_folds_share_are_written_once():
    model = CalibratedClassifierCV(FrozenEstimator(fitted("logistic")), ensemble=True, cv=3)
    nodes = to_onnx(model.fit(X, TARGETS["binary"](QUANTITY))).graph.node
    assert [node.op_type for node in nodes].count("TreeEnsemble") == 1
    assert_same(model)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_needs_fitted_trees_that_read_the_table_itself(wrapper):
    with pytest.raises(NotFittedError):
        to_onnx(wrapper(boosting("Classifier")))
    for inner, reason in [
        (GaussianNB(), "GaussianNB. It is not a sum of trees"),
        (make_pipeline(StandardScaler(), shallow("Classifier")), "'standardscaler' transforms X"),
    ]:
        model = wrapper(FrozenEstimator(inner.fit(QUANTITY[:, None], BINARY)))
        with pytest.raises(ValueError, match=reason):
            to_onnx(model.fit(QUANTITY[:, None], BINARY))


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("softmax", {}, "needs two classes"),
        ("forest", {}, "classifier of one target"),
        ("hinge", {"response_method": "predict_proba"}, "has no predict_proba"),
        ("logistic", {"pos_label": "fraud"}, "not a valid label"),
    ],
)
def test_a_threshold_that_could_not_predict_is_refused(name, options, reason):
    with pytest.raises(ValueError, match=reason):
        to_onnx(FixedThresholdClassifier(fitted(name), **options))
