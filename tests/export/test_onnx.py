import datetime as dt
import sys

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from estimators import categories_of_every_kind, quick
from onnx.reference import ReferenceEvaluator
from onnxruntime import InferenceSession, SessionOptions
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sums import (
    MODELS,
    LogCosh,
    awkward_table,
    boosting,
    chain,
    fitted,
    new_rows,
    shallow,
    with_vector_leaves,
)

import sklearn_ensembles as se
from sklearn_ensembles.export import _graph, _trees, onnx_inputs, to_onnx


def session_of(model):
    exported, options = to_onnx(model), SessionOptions()
    onnx.checker.check_model(exported, full_check=True)
    options.intra_op_num_threads = 1
    return InferenceSession(exported.SerializeToString(), options)


def assert_outputs(found, model, X):
    predicted, *scores = found
    if not is_classifier(model):
        np.testing.assert_allclose(predicted, model.predict(X), 1e-12, 1e-12, strict=True)
        return
    assert predicted.tolist() == model.predict(X).tolist()
    expected = (
        model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    )(X)
    for own, other in zip(
        scores, expected if isinstance(expected, list) else [expected], strict=True
    ):
        np.testing.assert_allclose(own, other, 1e-12, 1e-12, strict=True)


def assert_same(model, *tables):
    session = session_of(model)
    for X in tables:
        assert_outputs(session.run(None, onnx_inputs(session, X)), model, X)


@pytest.mark.parametrize("name", MODELS)
def test_the_runtime_predicts_what_the_model_does(name):
    assert_same(fitted(name), awkward_table(0)[0], new_rows())


def test_a_single_row_and_a_polars_frame_are_read_alike():
    X = new_rows()
    assert_same(
        fitted("boosting"), X[:1], pl.from_pandas(X.astype({"item": "int64", "size": float}))
    )


def test_vector_leaves_may_add_to_some_outputs_only():
    assert_same(with_vector_leaves(), new_rows())


@pytest.mark.parametrize("trees_at_a_time", [0, 4, 1000])
def test_shared_trees_are_written_once_however_they_are_grouped(trees_at_a_time, monkeypatch):
    model = fitted("shared trees")
    monkeypatch.setattr(_trees, "MOST_LOOKED_UP", trees_at_a_time * model.n_classes_)
    attributes = [attribute for node in to_onnx(model).graph.node for attribute in node.attribute]
    n_trees = [len(attribute.ints) for attribute in attributes if attribute.name == "tree_roots"]
    assert sum(n_trees) == model.estimators_.size
    assert max(n_trees) <= max(1, trees_at_a_time)
    assert_same(model, new_rows(), new_rows()[:1])


def test_a_table_of_leaves_serves_members_that_lack_a_class():
    X, y = awkward_table(0)
    labels = np.where(y == y.max(), -1, np.arange(len(y)) % 8)
    model = se.BaggingClassifier(shallow("Classifier"), 4, max_samples=0.5, random_state=0)
    model.fit(X, labels)
    assert any(len(member.classes_) < 9 for member in model.estimators_)
    assert "ReduceSum" in {node.op_type for node in to_onnx(model).graph.node}
    assert_same(model, new_rows())


@pytest.mark.parametrize("name", ["softmax", "shared trees"])
def test_the_reference_implementation_of_onnx_agrees(name):
    model, X = fitted(name), new_rows()[:20]
    exported = to_onnx(model)
    assert_outputs(ReferenceEvaluator(exported).run(None, onnx_inputs(exported, X)), model, X)


def test_rows_at_and_beside_each_threshold_go_the_same_way(rng):
    largest = np.finfo(float).max
    values = [-np.inf, -largest, 0, 5e-324, 1e-8, 1, 1 + 2**-52, 20240103, 20240104, largest]
    X = np.array([*values, np.inf, np.nan, *rng.normal(size=30)])[:, None]
    model = se.DecisionTreeRegressor().fit(X, rng.permutation(len(X)))
    at = model._model.sum.trees.split_threshold[:, None]
    assert len(at) == len(X) - 1
    with np.errstate(over="ignore"):
        assert_same(model, X, at, np.nextafter(at, np.inf), np.nextafter(at, -np.inf))


@pytest.mark.parametrize(
    "start", [pd.Timestamp("2024-05-01", tz="Asia/Tokyo"), pd.Timedelta(days=3)]
)
def test_times_are_told_apart_to_the_nanosecond(start, rng):
    X = pd.DataFrame({"t": start + pd.to_timedelta(np.arange(41), "ns")})
    model = se.DecisionTreeRegressor().fit(X[::2], rng.permutation(21))
    assert len(set(model.predict(X))) == 21
    assert_same(model, X, pd.DataFrame({"t": [None, None]}))


def test_dates_beyond_the_range_of_nanoseconds_are_kept():
    X = pl.DataFrame({"day": [dt.date(1, 1, 1), dt.date(1500, 1, 1), dt.date(9999, 12, 31), None]})
    assert_same(se.DecisionTreeRegressor().fit(X, [0, 1, 2, 3]), X)


def test_an_array_of_numbers_is_one_input(coarse):
    X, y = coarse
    model = se.BaggingRegressor(n_estimators=3, max_features=2, random_state=0).fit(X, y)
    assert [(i.name, i.shape) for i in session_of(model).get_inputs()] == [("X", ["rows", 4])]
    assert_same(model, X, X.astype(np.int8), sparse.csr_array(X), pd.DataFrame(X), X.tolist())


def test_an_array_may_have_category_columns(coarse):
    X, y = coarse
    model = boosting("Regressor", categorical_features=[0, 2]).fit(X % [7, 20, 20, 20], y)
    assert_same(model, X, sparse.csr_array(X), X.astype(int))


def test_a_column_that_no_member_drew_may_hold_anything():
    X = np.array([[1.0, "a"], [2.0, "b"]] * 5, object)
    for seed in range(4):
        model = se.BaggingRegressor(n_estimators=1, max_features=1, random_state=seed)
        assert_same(model.fit(X, np.arange(10) % 2), X)


def test_inputs_can_be_made_without_this_package():
    X = pd.DataFrame(
        {
            "label": [True, False, True, False],
            "zip": pd.Categorical([7.0, 7.0, 8.5, np.nan]),
            "": pd.to_datetime(["2020-01-01"] * 3 + ["2021-01-01"]),
        }
    )
    model = se.ExtraTreesClassifier(9, bootstrap=False, random_state=0).fit(X, [3, 1, 4, 5])
    inputs = {
        "label_": [[1.0], [0.0], [1.0], [0.0]],
        "zip": [["7"], ["7"], ["8.5"], [""]],
        "_": [[1577836800.0, 0.0]] * 3 + [[1609459200.0, 0.0]],
    }
    assert_outputs(session_of(model).run(["label", "probabilities"], inputs), model, X)
    inputs["zip"][3], unknown = ["never seen"], X.assign(zip=[7, 7, 8.5, 99])
    assert_outputs(session_of(model).run(["label", "probabilities"], inputs), model, unknown)


@pytest.mark.parametrize(
    "labels",
    [[True, False], np.array([7, 200], np.uint8), [1.0, 3.0], np.array([4, 5], object), ["é", "b"]],
)
def test_labels_keep_their_type(labels):
    session = session_of(se.DecisionTreeClassifier().fit([[0], [1]], labels))
    found = session.run(["label"], {"X": [[0.0], [1.0]]})[0].tolist()
    assert repr(found) == repr(np.asarray(labels).tolist())


def test_a_search_over_a_pipeline_that_transforms_nothing_is_unwrapped():
    X, y = awkward_table(0)
    pipeline = make_pipeline("passthrough", se.DecisionTreeRegressor())
    assert_same(
        GridSearchCV(pipeline, {"decisiontreeregressor__max_depth": [1, 3]}, cv=2).fit(X, y), X
    )


class Softplus(LogCosh):
    def inverse_link(self, raw):
        return np.logaddexp(0, raw)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (se.AdaBoostRegressor(n_estimators=2), "AdaBoostRegressor. It predicts a weighted median"),
        (boosting("Regressor", init=Ridge()), "init=Ridge"),
        (boosting("Regressor", loss=Softplus()), "inverse_link"),
        (make_pipeline(StandardScaler(), boosting("Regressor")), "Step 'standardscaler'"),
        (
            GridSearchCV(make_pipeline(StandardScaler(), boosting("Regressor")), {}, cv=2),
            "pipeline is its best_estimator_",
        ),
        (
            se.VotingRegressor(
                [
                    ("a", boosting("Regressor")),
                    ("b", boosting("Regressor", categorical_features=[1])),
                ]
            ),
            "column 1 as numbered categories and as numbers",
        ),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(model, reason, coarse):
    with pytest.raises(ValueError, match=f"^to_onnx cannot take this .*{reason}"):
        to_onnx(model.fit(*coarse))


@pytest.mark.parametrize("name", ["calibrated forest", "boosting", "shared trees", "bagging"])
def test_a_file_past_the_limit_is_refused_and_one_well_below_is_not(name, monkeypatch):
    size = to_onnx(fitted(name)).ByteSize()
    monkeypatch.setattr(_graph, "MOST_BYTES", 2 * size)
    assert to_onnx(fitted(name)).ByteSize() == size
    monkeypatch.setattr(_graph, "MOST_BYTES", size - 1)
    with pytest.raises(ValueError, match="2 GB"):
        to_onnx(fitted(name))


def test_the_deepest_tree_allowed_runs_and_a_deeper_one_is_refused():
    assert_same(chain(_trees.MOST_DEPTH, 1), np.arange(_trees.MOST_DEPTH + 2.0)[:, None])
    with pytest.raises(ValueError, match="1,001 splits deep"):
        to_onnx(chain(1001, 1))


def test_bad_arguments_are_refused():
    session, X = session_of(fitted("forest")), new_rows()
    with pytest.raises(NotFittedError):
        to_onnx(se.RandomForestRegressor())
    with pytest.raises(ValueError, match="result of to_onnx"):
        onnx_inputs(fitted("forest"), X)
    with pytest.raises(ValueError, match="same order"):
        onnx_inputs(session, X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="Column 'x' held numbers in fit"):
        onnx_inputs(session, X.assign(x="text"))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ModuleNotFoundError, match="'onnx' extra"):
        to_onnx(fitted("forest"))


def test_nested_category_splits_with_look_alike_leaves_stay_apart(rng):
    X = pd.DataFrame({name: pd.Categorical(rng.integers(0, 9, 150)) for name in "ab"})
    model = se.ExtraTreesClassifier(10, random_state=0).fit(X, (X["a"].astype(int) * 2) % 5)
    assert_same(model, X)


@pytest.mark.parametrize(("family", "n_stores"), [("GradientBoosting", 300), ("RandomForest", 40)])
def test_many_unknown_and_ordered_categories(family, n_stores, rng):
    X, y, new = categories_of_every_kind(rng, n_stores)
    model = quick(family, "Regressor", warm_start=True).fit(X, y)
    assert len(model._model.sum.features.large_native_columns)
    assert_same(model, new)
    assert_same(model.set_params(n_estimators=12).fit(new.assign(size="S"), y[: len(new)]), new)


def test_members_match_the_spellings_that_only_others_saw():
    X = pd.DataFrame({"c": ["8", "08"] + ["A", "B"] * 20})
    bagging = se.BaggingRegressor(se.DecisionTreeRegressor(), random_state=0)
    assert_same(bagging.fit(X, [10, -10] + [0, 1] * 20), X)


@pytest.mark.parametrize("names", [[0, 1, 2], [5, 3, 9]])
@pytest.mark.parametrize(
    "model", [shallow("Regressor"), se.VotingRegressor([("a", shallow("Regressor"))])]
)
def test_reordered_integer_names_are_refused_as_in_predict(model, names, rng):
    X = pd.DataFrame(rng.normal(size=(50, 3)), columns=names)
    assert_same(model.fit(X, X[names[0]]), X, X.to_numpy())
    with pytest.raises(ValueError, match="feature names should match"):
        onnx_inputs(to_onnx(model), X.iloc[:, ::-1])
