import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import both_kinds, every_family, make, quick
from numpy.testing import assert_array_equal

pytestmark = every_family


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes"]),
        np.array(["no", "yes"], object),
        np.array([1, 2], object),
        np.array([False, True]),
        np.array([1, 2], np.uint8),
        np.array([-1.0, 1.0]),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
    ],
    ids=repr,
)
def test_labels_come_back_in_their_type(family, labels):
    X, y = np.tile([[0], [1]], (20, 1)), np.tile(labels, 20)
    assert_array_equal(quick(family, "Classifier").fit(X, y).predict(X), y, strict=True)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(["b", "a"] * 20, dtype="category"),
        pd.Series([True, False] * 20, dtype="boolean"),
        pd.Series([7, 3] * 20, dtype="Int64"),
        pl.Series(["b", "a"] * 20, dtype=pl.Categorical),
    ],
)
def test_labels_may_be_a_series(family, y):
    X = np.tile([[0], [1]], (20, 1))
    assert quick(family, "Classifier").fit(X, y).predict(X).tolist() == y.to_list()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", None, "a"], "missing labels"),
        (["a", "b", np.nan, "a"], "missing labels"),
        (pd.Series([1, 2, None, 1], dtype="Int64"), "missing labels"),
        (np.array(["a", 1, "a", 1], object), "mixes labels"),
        ([1, "a", 1, "a"], "mixes labels"),
        ([0.5, 1.5, 2.5, 3.1], "continuous"),
    ],
)
def test_bad_labels_are_named(family, y, message):
    with pytest.raises(ValueError, match=message):
        quick(family, "Classifier").fit(np.eye(4), y)


def test_a_quantity_given_as_classes_is_refused_at_once(family):
    with pytest.raises(ValueError, match="use a regressor"):
        make(family, "Classifier").fit(np.zeros((50_000, 1)), np.arange(50_000))


@pytest.mark.parametrize(
    "y", [[1, np.nan, 2], [1, None, 2], [1, np.inf, 2], list("abc"), [1, 2, 1e300]]
)
def test_bad_quantities_are_named(family, y):
    with pytest.raises(ValueError, match=r"\by (contains|must|has)"):
        quick(family, "Regressor").fit(np.eye(3), y)


def test_a_class_with_one_row_fits(family, rng):
    X, y = rng.normal(size=(200, 3)), np.append(rng.integers(0, 2, 199), 2)
    model = make(family, "Classifier").fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.shape == (200, 3)
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(X), probabilities.argmax(axis=1))


@both_kinds
def test_two_rows_fit(family, kind):
    assert make(family, kind).fit([[0], [1]], [0, 1]).predict([[0], [1]]).shape == (2,)


def test_many_classes_of_few_rows_give_finite_probabilities(family, rng):
    X, y = rng.normal(size=(90, 3)), np.arange(90) // 3
    steep = {"learning_rate": 3} if family == "AdaBoost" else {}
    probabilities = quick(family, "Classifier", **steep).fit(X, y).predict_proba(X)
    assert np.allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda cells: cells,
        lambda cells: pa.chunked_array([cells]),
        lambda cells: pa.table({"y": cells}),
        lambda cells: pd.Series(cells, dtype=pd.ArrowDtype(cells.type)),
    ],
)
@pytest.mark.filterwarnings("ignore:A column-vector")
def test_nulls_in_an_arrow_dictionary_are_missing_labels(family, wrap):
    y = wrap(pa.array(["fraud", "ok", None] * 20).dictionary_encode())
    with pytest.raises(ValueError, match="y contains NaN or missing labels"):
        quick(family, "Classifier").fit(np.arange(60)[:, None], y)


def test_nulls_in_an_arrow_dictionary_are_missing_groups(family):
    groups = pa.chunked_array([pa.array(["a", "b", None] * 20).dictionary_encode()])
    model = quick("RandomForest" if family == "DecisionTree" else family, "Regressor")
    with pytest.raises(ValueError, match="groups has missing values"):
        model.fit(np.arange(60)[:, None], np.arange(60), groups=groups)


@pytest.mark.parametrize("blank", ["", " "])
def test_empty_text_is_a_missing_label(family, blank):
    with pytest.raises(ValueError, match="y contains missing labels: empty text"):
        quick(family, "Classifier").fit(np.arange(60)[:, None], ["a", "b", blank] * 20)
