"""An ensemble hands X on, so what its trees get right about a table, it gets right too."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from ensembles import each_family_once, ensemble, every_classifier
from estimators import make, mixed_table, scores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sums import awkward_table

BIGGEST = np.finfo(float).max


@every_classifier
def test_two_values_are_told_apart(family):
    for pair in [
        [20240103, 20240104],
        [0, 1e-8],
        [1, np.inf],
        [1, np.nextafter(1, 2)],
        [np.nextafter(BIGGEST, 0), BIGGEST],
        [1, np.nan],
        [np.inf, np.nan],
        np.array([1, 2], "M8[ns]"),
    ]:
        X, y = np.tile(pair, 30)[:, None], np.tile([0, 1], 30)
        assert_array_equal(ensemble(family, "Classifier").fit(X, y).predict(X), y, str(pair))


@every_classifier
def test_a_few_positives_far_out_are_found(family, rng):
    X, y = rng.normal(size=(50_000, 1)), np.arange(50_000) < 25
    X[y, 0] = rng.uniform(8, 9, 25)
    assert_array_equal(ensemble(family, "Classifier").fit(X, y).predict(X), y)


@each_family_once
def test_every_column_type_gives_equal_results_in_every_library(family, kind):
    X, y = awkward_table(0, 120)
    X, y = X.drop(columns=["item", "size"]), target_for(kind, y)
    model = ensemble(family, kind).fit(X, y)
    expected = scores(model, X)
    for table in (
        pl.from_pandas(X),
        pa.table(X),
        pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    ):
        assert_array_equal(scores(ensemble(family, kind).fit(table, y), X), expected)
        assert_array_equal(scores(model, table), expected)
    in_tokyo = X["when"].dt.tz_convert("Asia/Tokyo")
    assert_array_equal(scores(model, X.assign(when=in_tokyo)), expected)


@each_family_once
def test_categories_are_matched_by_value_and_unknown_ones_are_missing(family, kind, rng):
    X, y = mixed_table(rng, 200)
    X["number"] = pd.Categorical(np.digitize(y, [0, 1, 2]) * 7)
    model = ensemble(family, kind).fit(X, target_for(kind, y))
    changed = X.assign(
        small=pd.Categorical(X["small"], categories=list("zdcba")), number=X["number"].astype(float)
    )
    assert_array_equal(scores(model, changed), scores(model, X))
    assert_array_equal(*(scores(model, X.assign(small=v, large=v)) for v in ("new", None)))


@each_family_once
def test_any_column_name_is_accepted(family, kind, rng):
    X, y = mixed_table(rng, 100)
    y = target_for(kind, y)
    expected = scores(ensemble(family, kind).fit(X, y), X)
    for names in ([3, 1, 2, 0], ["a", 1, 2.5, "d"], [("a", i) for i in range(4)]):
        renamed = X.set_axis(names, axis=1)
        model = ensemble(family, kind).fit(renamed, y)
        assert_array_equal(scores(model, renamed), expected)
        with pytest.raises(ValueError, match="same order"):
            model.predict(renamed.iloc[:, ::-1])


@each_family_once
def test_bad_columns_are_named(family, kind, rng):
    X, y = mixed_table(rng, 200)
    y, model = target_for(kind, y), ensemble(family, kind)
    with pytest.raises(ValueError, match=r"'x'.*'\?'.*to_numeric"):
        model.fit(X.assign(x=X["x"].astype(str).mask(X.index % 40 < 2, "?")), y)
    with pytest.raises(TypeError, match=r"'x'.*argument must be .* string.* number"):
        model.fit(X.assign(x=[{}] * 200), y)
    with pytest.warns(UserWarning, match="Column 'note' is text"):
        model.fit(X.assign(note=[f"user-{i}" for i in range(200)]), y)
    model.fit(X, y)
    for changed, message in [
        (X.assign(x="high"), "'x' held numbers in fit"),
        (X.assign(small=1.0), "'small' held text in fit"),
        (X[["gaps", "small", "x", "large"]], "gaps"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(changed)


@each_family_once
def test_any_layout_gives_the_same_model_and_is_not_written_to(family, kind, rng, tmp_path):
    X = rng.integers(0, 9, (100, 3)) * (rng.random((100, 3)) < 0.6) * 1.0
    y = target_for(kind, X.sum(axis=1) + rng.random(100))
    y.flags.writeable = False
    np.save(tmp_path / "X.npy", X)
    model = ensemble(family, kind).fit(X, y)
    for layout in (
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        sparse.csr_matrix(X),
        sparse.coo_array(X),
    ):
        assert_allclose(scores(ensemble(family, kind).fit(layout, y), X), scores(model, X), 1e-9)
        assert_allclose(scores(model, layout), scores(model, X), 1e-9)


@each_family_once
def test_a_sparse_matrix_of_more_than_2_31_cells_is_never_made_dense(family, kind):
    y = np.arange(2100) % 2
    X = sparse.csr_array((y * 1.0, (np.arange(2100), np.full(2100, 2**20))))

    def last_column(X):
        assert sparse.issparse(X)
        return X[:, [-1]].toarray()

    tree = make("DecisionTree", "Regressor" if family == "ModelBoosting" else kind)
    model = ensemble(family, kind, make_pipeline(FunctionTransformer(last_column), tree))
    assert model.fit(X, y).score(X, y) > 0.99
