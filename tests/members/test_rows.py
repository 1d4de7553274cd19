"""X reaches a member as the user gave it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from member_stubs import CLASSIFIERS, RecordingClassifier, blobs
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from sklearn_ensembles import BaggingClassifier, StackingClassifier
from sklearn_ensembles._data.rows import count_columns, take_columns, take_rows

every_classifier = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)
every_frame = pytest.mark.parametrize(
    "frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"]
)
Y = np.arange(12) % 2
FORMS = {
    "pandas": pd.DataFrame({"a": range(12), 3: list("xy") * 6}, index=range(50, 38, -1)),
    "polars": pl.DataFrame({"a": range(12), "b": list("xy") * 6}),
    "sparse": sparse.csr_array(np.eye(12)),
    "images": np.zeros((12, 3, 4, 4), np.float32),
    "texts": ["some words"] * 12,
    "series": pd.Series(["some words"] * 12, index=range(50, 38, -1)),
    "tokens": [[7] * (1 + row) for row in range(12)],
}


@every_classifier
@pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)
def test_x_keeps_its_form(make, X):
    ensemble = make([("recorder", RecordingClassifier())]).fit(X, Y)
    seen = ensemble.estimators_[0].X_

    assert type(seen) is type(X)
    assert getattr(seen, "shape", ())[1:] == getattr(X, "shape", ())[1:]
    assert getattr(seen, "dtype", None) == getattr(X, "dtype", None)
    assert ensemble.predict(take_rows(X, np.array([3, 3]))).shape == (2,)


@every_classifier
@every_frame
def test_a_pipeline_picks_columns_by_name(make, frame):
    X = frame({"noise": [None, 1.0, 2.0] * 10, "colour": ["red", "blue"] * 15})
    y = np.arange(30) % 2
    pick = make_column_transformer((OneHotEncoder(sparse_output=False), ["colour"]))
    ensemble = make([("pipeline", make_pipeline(pick, LogisticRegression()))]).fit(X, y)

    assert ensemble.feature_names_in_.tolist() == ["noise", "colour"]
    assert_array_equal(ensemble.predict(X), y)
    with pytest.raises(ValueError, match=r"same order.*\n- colour\n- noise"):
        ensemble.predict(X[["colour", "noise"]])
    with pytest.raises(ValueError, match=r"now missing:\n- noise"):
        ensemble.predict(X[["colour"]])


@every_classifier
def test_a_member_learns_from_a_list_of_texts(make):
    texts, y = ["good film", "bad film"] * 15, ["yes", "no"] * 15
    ensemble = make([("words", make_pipeline(CountVectorizer(), LogisticRegression()))])

    assert ensemble.fit(texts, y).predict(["so bad", "good"]).tolist() == ["no", "yes"]
    assert not hasattr(ensemble, "n_features_in_")


@pytest.mark.parametrize("make", [BaggingClassifier, StackingClassifier])
def test_a_precomputed_kernel_is_cut_on_both_axes(make):
    X, y = blobs(spread=2)
    on_kernel = make([("svm", SVC(kernel="precomputed"))], random_state=0).fit(X @ X.T, y)
    on_rows = make([("svm", SVC(kernel="linear"))], random_state=0).fit(X, y)

    assert_array_equal(on_kernel.predict(X[:20] @ X.T), on_rows.predict(X[:20]))


def test_rows_are_taken_by_position_not_by_index():
    rows = np.array([2, 0, 2])

    assert take_rows(FORMS["pandas"], rows)["a"].tolist() == [2, 0, 2]
    assert take_rows(pd.Series([5, 6, 7], index=[2, 1, 0]), rows).tolist() == [7, 5, 7]
    assert take_rows({"image": np.arange(3), "text": list("abc")}, rows)["text"] == list("cac")


@every_frame
def test_a_repeated_column_of_a_frame_gets_a_name_of_its_own(frame):
    taken = take_columns(frame({"a": [1], "b": [2], "c": [3]}), np.array([0, 2, 2]))

    assert list(taken.columns) == ["a", "c", "c#2"]
    assert taken.to_numpy().tolist() == [[1, 3, 3]]


def test_only_tables_have_columns():
    assert count_columns([[1, "a"], [2, "b"]]) == 2
    assert count_columns([["two", "words"], ["two", "more"]]) is None
    assert all(count_columns(FORMS[form]) is None for form in ("images", "texts", "tokens"))


@every_classifier
@pytest.mark.parametrize(
    ("X", "message"),
    [(None, "X must be"), ("text", "X must be"), ([], "0 sample"), (pl.LazyFrame(), "Collect it")],
)
def test_x_without_rows_is_refused(make, X, message):
    with pytest.raises(ValueError, match=message):
        make([("bayes", GaussianNB())]).fit(X, [])
