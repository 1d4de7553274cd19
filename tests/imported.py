"""Tables for other libraries' models, and the comparison of such a model with its import."""

import pickle

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession, SessionOptions
from sklearn.base import is_classifier

from sklearn_ensembles.export import onnx_inputs, to_onnx
from sklearn_ensembles.inspection import shap_values, tree_table, tree_text

TINY = float(np.float32(1e-35))
LARGEST = float(np.finfo(np.float32).max)
SPECIAL = [0.0, -0.0, 1e-50, -1e-50, TINY, -TINY, 2e-35, -2e-35, -999.0, -999.00001, LARGEST]
NOT_FINITE = [np.nan, np.inf, -np.inf, 1e300, -1e300]


def numbers(n_rows=400, gaps=True):
    """Column 0 has NaN, 1 has zeros, and 2 has few values. All of that tells of y."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    X[:, 1] *= rng.random(n_rows) < 0.7
    X[:, 2] = rng.integers(-2, 3, n_rows)
    is_gap = rng.random(n_rows) < 0.2
    y = X.sum(axis=1) + 2 * (X[:, 1] == 0) - 2 * is_gap + rng.normal(0, 0.3, n_rows)
    X[is_gap, 0] = np.nan if gaps else 5
    return X, y


def targets(y, kind):
    ranks = y.argsort().argsort() / len(y)
    return {
        "real": y,
        "positive": np.exp(y / 3),
        "share": ranks,
        "two": (ranks > 0.6).astype(int),
        "three": np.digitize(ranks, [0.2, 0.5]),
        "words": np.array(["low", "mid", "high"])[np.digitize(ranks, [0.2, 0.5])],
        "outputs": np.column_stack([y, 10 - y**2]),
        "labels": np.column_stack([ranks > 0.6, ranks % 0.5 > 0.2]).astype(int),
    }[kind]


def shops(n_rows=600, cities=("Rome", " Oslo", "Lima", "Bonn", "Pisa", "Graz")):
    """Categories of text and of numbers, in no order and with NaN, between numeric columns."""
    rng = np.random.default_rng(1)
    city, store = rng.integers(-1, len(cities), n_rows), rng.integers(-1, 5, n_rows)
    X = pd.DataFrame(
        {
            "floor area": rng.normal(size=n_rows),
            "city": pd.Categorical.from_codes(city, cities),
            "age": rng.integers(0, 9, n_rows),
            "store": pd.Categorical.from_codes(store, [30, 1, -7, 2, 500]),
        }
    )
    return X, X["floor area"].to_numpy() + 2 * (city % 3) - 3 * (store % 2) + X[
        "age"
    ].to_numpy() / 4


def reordered(X, unseen=False):
    """With other codes. An unseen category takes the place of each column's first."""
    X = X.copy()
    for name in X.select_dtypes("category"):
        first, *others = X[name].cat.categories
        new = first + first if unseen else first
        column = X[name].cat.rename_categories({first: new})
        X[name] = column.cat.reorder_categories([*others[::-1][1:], new, others[-1]])
    return X


def with_cells(X, column, values, n_each=4):
    """Each value in a few rows, so that some of them reach the splits on it."""
    rows = X[np.arange(n_each * len(values)) % len(X)].astype(float)
    rows[:, column] = np.repeat(values, n_each)
    return rows


def hard_rows(ours, X, extra=NOT_FINITE):
    """At each threshold and next to it, in both precisions, and with zeros and the like."""
    total, parts = ours._model.sum, [X]
    column = total.features.column[total.trees.split_feature]
    for j in range(X.shape[1]):
        at = np.unique(total.trees.split_threshold[column == j])
        at = at[abs(at) < 1e30]
        single = at.astype(np.float32)
        near = [np.nextafter(v, v + step) for v in (at, single) for step in (-1e3, 0, 1e3)]
        parts.append(with_cells(X, j, np.concatenate([*near, SPECIAL, extra])))
    return np.vstack(parts)


def assert_same_leaves(ours, X, their_leaves):
    """The numbers differ, so each of their leaves must be just one of ours."""
    found = ours.apply(X)
    found, expected = found.reshape(len(found), -1), np.reshape(their_leaves, (len(found), -1))
    assert found.shape == expected.shape
    for own, other in zip(found.T, expected.T.astype(int), strict=True):
        assert len(set(zip(own, other, strict=True))) == len(set(own)) == len(set(other))


def outputs(model, X):
    has_probabilities = is_classifier(model) and hasattr(model, "predict_proba")
    found = model.predict_proba(X) if has_probabilities else model.predict(X)
    return np.hstack(found) if isinstance(found, list) else found


def assert_same_predictions(ours, theirs, X, tolerance=1e-12):
    assert_allclose(outputs(ours, X), outputs(theirs, X), rtol=tolerance, atol=tolerance)
    if is_classifier(theirs):
        assert_array_equal(ours.predict(X), theirs.predict(X))
    # A few rows take the other engine.
    assert_array_equal(outputs(ours, X[-3:]), outputs(ours, X)[-3:])


def exported_outputs(ours, X):
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(to_onnx(ours).SerializeToString(), options)
    found = session.run(None, onnx_inputs(session, X))
    return np.hstack(found[1:]) if hasattr(ours, "predict_proba") else found[0]


def assert_works_as_ours(ours, X):
    """Saving, ONNX, SHAP values and the tree views."""
    expected = outputs(ours, X)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(ours)), X), expected)
    assert_allclose(exported_outputs(ours, X), expected, rtol=1e-12, atol=1e-12)
    explained, raw = shap_values(ours, X), ours._scores(X).T
    total = (explained.base_values + explained.values.sum(axis=1)).reshape(len(raw), -1)
    assert_allclose(total, raw[:, -total.shape[1] :], atol=1e-9)
    assert len(tree_text(ours, max_depth=None).splitlines()) == len(tree_table(ours)["node"]) > 1
