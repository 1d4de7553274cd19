"""Models saved by each released format must open whole. Never rewrite those files; add new ones."""

import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import CLASSES, scores
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession, SessionOptions
from saved_records import assert_as_recorded, new_rows, observe, predict, training_arguments
from sklearn.base import clone, is_classifier, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_html_repr

from sklearn_ensembles._model.saving import FORMAT_VERSION
from sklearn_ensembles.export import onnx_inputs, to_onnx

FOLDER = Path(__file__).parent / "saved_models"
# Written by tools/save_models.py, in a folder per release.
RECORDS = {
    path.with_suffix(".pickle"): json.loads(path.read_text())
    for path in sorted(FOLDER.glob("format_*/*/*.json"))
}
OLDEST_OF_EACH_NAME = set({path.stem: path for path in reversed(RECORDS)}.values())

pytestmark = [
    # A few members are scikit-learn's, which warns when any other version of it has saved them.
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.usefixtures("one_thread"),
]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.pickle")), ids=lambda path: path.stem)
def test_a_saved_model_predicts_what_it_did(path):
    X = pd.read_csv(FOLDER / "rows.csv", parse_dates=["when"])
    expected = json.loads(path.with_name("predictions.json").read_text())[path.stem]
    model = pickle.loads(path.read_bytes())
    assert_allclose(scores(model, X), expected, rtol=1e-12)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.get_params().keys() == type(model)().get_params().keys()


def saved_models(condition=lambda record: True, paths=RECORDS):
    chosen = [
        pytest.param(path, record, id=f"{path.parent.name}-{path.stem}")
        for path, record in RECORDS.items()
        if path in paths and condition(record)
    ]
    return pytest.mark.parametrize(("path", "record"), chosen)


def load(path):
    return pickle.loads(path.read_bytes())


def without_cluster(model):
    return model.to_local() if hasattr(model, "to_local") else model


def assert_whole(model, path, record):
    assert_as_recorded(observe(model, path.parent, record["data"]), record["observed"])


def test_the_current_format_has_a_model_of_every_class():
    saved = {
        record["observed"]["class"]
        for path, record in RECORDS.items()
        if path.parents[1].name == f"format_{FORMAT_VERSION}" and record["is_fitted"]
    }
    assert set(CLASSES) <= saved


def test_every_model_of_a_release_has_its_record():
    assert set(FOLDER.glob("format_*/*/*.pickle")) == set(RECORDS)


@saved_models()
def test_a_saved_model_opens_whole(path, record):
    assert_whole(load(path), path, record)


@saved_models(paths=OLDEST_OF_EACH_NAME)
def test_a_saved_model_is_whole_when_saved_again(path, record):
    assert_whole(pickle.loads(pickle.dumps(load(path))), path, record)


@saved_models()
def test_a_saved_model_has_the_parameters_of_today_and_shows_them(path, record):
    model = load(path)
    assert model.get_params(deep=False).keys() == inspect.signature(type(model)).parameters.keys()
    # Not compared with the old text, which leaves out what was then the default.
    assert repr(model).startswith(record["observed"]["class"] + "(")
    assert repr(model) == repr(clone(model))
    assert record["observed"]["class"] in estimator_html_repr(model)


@saved_models(lambda record: not record["is_fitted"])
def test_a_model_saved_before_its_fit_is_still_unfitted(path, record):
    with pytest.raises(NotFittedError):
        load(path).predict(new_rows(path.parent, record["data"]))


@saved_models(paths=OLDEST_OF_EACH_NAME)
def test_a_saved_model_fits_again_like_its_clone(path, record):
    """Not like the old fit: what "auto" stands for may change."""
    model, X = without_cluster(load(path)), new_rows(path.parent, record["data"])
    if "warm_start" in model.get_params(deep=False):
        model.set_params(warm_start=False)
    arguments = training_arguments(path.parent, record["data"])
    expected = predict(clone(model).fit(**arguments), X)
    assert len(expected) == len(X)
    assert_array_equal(predict(model.fit(**arguments), X), expected, strict=True)


def stages(model, X):
    """An entry for each round or member, in their order."""
    for method in ("staged_decision_function", "staged_predict"):
        if hasattr(model, method):
            return [np.array(stage) for stage in getattr(model, method)(X)]
    columns = getattr(model, "estimators_features_", [slice(None)] * len(model.estimators_))
    return [
        (scores(member, X.iloc[:, own] if isinstance(X, pd.DataFrame) else X[:, own]), rows)
        for member, own, rows in zip(
            model.estimators_, columns, model.estimators_samples_, strict=True
        )
    ]


def can_go_on(record):
    """Averaged folds, imports and bagging with `oob_score` refuse a warm start, saved or not."""
    params, attributes = record["observed"]["params"], record["observed"]["attributes"]
    is_scored_bag = record["observed"]["class"].startswith("Bagging") and params["oob_score"]
    refuses = is_scored_bag or attributes.get("n_folds_", 1) > 1 or record.get("is_imported")
    return record["is_fitted"] and "warm_start" in params and not refuses


@saved_models(can_go_on)
def test_a_warm_start_adds_to_a_saved_model(path, record):
    model, X = without_cluster(load(path)), new_rows(path.parent, record["data"])
    before = stages(model, X)
    # Early stopping could drop the new rounds.
    go_on = {"n_iter_no_change": None} if "n_iter_no_change" in model.get_params(False) else {}
    model.set_params(warm_start=True, n_estimators=len(before) + 2, **go_on)
    after = stages(model.fit(**training_arguments(path.parent, record["data"])), X)
    assert len(after) == len(before) + 2
    np.testing.assert_equal(after[:-2], before)


@saved_models(lambda record: record["has_onnx"])
def test_a_saved_model_exports_what_it_predicted(path, record):
    model, options = load(path), SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(to_onnx(model).SerializeToString(), options)
    outputs = session.run(None, onnx_inputs(session, new_rows(path.parent, record["data"])))
    recorded = record["observed"]["outputs"]
    if is_outlier_detector(model):
        assert_allclose(outputs[1], recorded["decision_function"]["values"], 1e-10, 1e-12)
    if not is_classifier(model):
        assert_allclose(outputs[0], recorded["predict"]["values"], 1e-10, 1e-12)
        return
    assert outputs[0].tolist() == recorded["predict"]["values"]
    probabilities = recorded["predict_proba"]
    by_target = probabilities if isinstance(probabilities, list) else [probabilities]
    for found, expected in zip(outputs[1:], by_target, strict=True):
        assert_allclose(found, expected["values"], 1e-10, 1e-12)
