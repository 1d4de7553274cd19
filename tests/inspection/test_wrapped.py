"""SHAP values beneath scikit-learn's calibration and thresholds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sums import TARGETS, WRAPPERS, awkward_table, boosting, fitted, new_rows

from sklearn_ensembles.inspection import shap_interaction_values, shap_values

X, QUANTITY = awkward_table(0)
BINARY, CLASSES = np.where(QUANTITY > 4, "fraud", "ok"), TARGETS["classes"](QUANTITY)


def test_a_threshold_and_a_single_calibration_leave_the_values_as_they_are():
    model, y = fitted("logistic"), TARGETS["binary"](QUANTITY)
    calibrated = CalibratedClassifierCV(FrozenEstimator(model), cv=2).fit(X, y)
    tuned = TunedThresholdClassifierCV(calibrated, cv="prefit", refit=False, thresholds=3).fit(X, y)
    expected = shap_values(model, X)
    assert expected.explains == "The raw prediction of GradientBoostingClassifier for class True"
    for wrapper, after in [
        (calibrated, "calibration"),
        (FixedThresholdClassifier(model, pos_label=False), "threshold"),
        (tuned, "calibration and the threshold"),
    ]:
        found = shap_values(wrapper, X)
        assert_array_equal(found.values, expected.values)
        assert found.explains == f"{expected.explains}, before the {after}"


@pytest.mark.parametrize(
    ("method", "y"), [("isotonic", BINARY), ("temperature", BINARY), ("temperature", CLASSES)]
)
def test_folds_add_up_to_their_mean_score_under_the_users_labels(method, y):
    model = CalibratedClassifierCV(boosting("Classifier"), method=method, cv=2).fit(X, y)
    found = shap_values(model, rows := new_rows())
    scores = [fold.estimator.decision_function(rows) for fold in model.calibrated_classifiers_]
    assert_allclose(found.base_values + found.values.sum(axis=1), np.mean(scores, 0), atol=1e-12)
    pairs = shap_interaction_values(model, rows)
    assert_allclose(pairs.values.sum(axis=2), found.values, atol=1e-12)
    assert "averaged over 2 folds" in found.explains
    if y is BINARY:
        assert "class 'ok'" in found.explains
    else:
        assert list(found.output_names) == ["low", "mid", "top"]


def test_each_fold_transforms_the_rows_itself(coarse):
    X, y = coarse[0], coarse[1] > 1
    pipeline = make_pipeline(StandardScaler(), boosting("Classifier"))
    model = CalibratedClassifierCV(pipeline, cv=2).fit(X, y)
    found = shap_values(model, X)
    scores = [fold.estimator.decision_function(X) for fold in model.calibrated_classifiers_]
    assert_allclose(found.base_values + found.values.sum(axis=1), np.mean(scores, 0), atol=1e-12)


def test_folds_that_cannot_be_averaged_are_refused():
    first, second = np.split(np.arange(len(X)), 2)
    halves = [(first, second), (second, first)]
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["half"]))
    model = CalibratedClassifierCV(make_pipeline(encoder, boosting("Classifier")), cv=halves)
    rows = X.assign(half=np.repeat(["a", "b"], len(first)))
    with pytest.raises(ValueError, match="different columns"):
        shap_values(model.fit(rows, BINARY), rows)
    model.set_params(estimator=boosting("Classifier")).fit(X, ["rare"] * 5 + [*CLASSES[5:]])
    with pytest.raises(ValueError, match="not seen every class"):
        shap_values(model, X)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_needs_a_fitted_sum_of_trees(wrapper):
    with pytest.raises(NotFittedError):
        shap_values(wrapper(boosting("Classifier")), X)
    rows = QUANTITY[:, None]
    with pytest.raises(ValueError, match="shap_interaction_values cannot take this GaussianNB"):
        shap_interaction_values(wrapper(GaussianNB()).fit(rows, BINARY), rows)
