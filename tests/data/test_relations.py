"""Related rows are found, and independent ones are left alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_ensembles._data.held_out import RelatedRows, Splitter, sample_by_class
from sklearn_ensembles._data.relations import skim_table
from sklearn_ensembles._data.table import hash_rows


def table_of(X):
    return skim_table(X, X.shape[0], None)


def find(X, y):
    return RelatedRows.find(table_of(X), np.asarray(y, float), np.asarray(y).dtype.kind != "f")


def independent_tables(rng, n=2000):
    X, noise = rng.normal(size=(n, 5)), rng.normal(size=n)
    y, few, store = X[:, 0] + noise, rng.integers(3, size=(n, 4)), rng.integers(20, size=n)
    shop = rng.integers(50, size=n)
    yield X, y
    yield X[y.argsort()], np.sort(y)
    yield X[y.argsort()], np.sort(y) > 0
    yield X[X[:, 0].argsort()], y[X[:, 0].argsort()]
    yield few, few[:, 0] + noise > 1
    yield few, few.sum(axis=1) > 4
    yield X.round(1), y
    yield pd.DataFrame({"store": pd.Categorical(store), "x": X[:, 0]}), y + store % 3
    yield np.column_stack([X, np.arange(n) < 40]), y
    yield pd.DataFrame({"shop": pd.Categorical(shop), "x": X[:, 0]}), np.sin(shop) + noise / 9
    for x in (np.linspace(0, 6, n), np.sort(6 * rng.random(n))):
        yield np.column_stack([x, X[:, 1]]), np.sin(6 * x) + noise / 9
    yield np.column_stack([x, X]), np.sin(6 * x) + noise / 9
    grid = np.indices((40, 50)).reshape(2, -1).T
    yield grid, np.sin(grid / 5).sum(axis=1)


def test_independent_rows_go_singly_in_any_order(seeded):
    for number, (X, y) in enumerate(independent_tables(seeded)):
        assert find(X, y).blocks(seed=0) is None, number


@pytest.mark.parametrize("n_rows", [300, 100_000])
def test_scattered_duplicates_stay_together(n_rows, rng):
    original = rng.permutation(np.arange(n_rows) // 2)
    blocks = find(rng.normal(size=(n_rows, 4))[original], original % 2).blocks(seed=0)
    assert len(np.unique(blocks)) == np.unique([blocks, original], axis=1).shape[1] == n_rows // 2


def test_duplicates_of_one_rare_class_are_found(rng):
    rows = np.append(np.arange(5000), rng.integers(60, size=100))
    assert find(rng.normal(size=(5000, 4))[rows], rows < 60).relations.has_duplicates


def test_an_identifier_of_200_values_that_explains_a_third_of_the_variance_is_found(rng):
    for _ in range(10):
        person, x = rng.integers(200, size=2000), rng.normal(size=2000)
        y = rng.normal(size=200)[person] + 1.4 * x
        assert find(np.c_[x, person], y).relations.id_column == 1


@pytest.mark.parametrize("as_text", [True, False])
def test_an_identifier_is_found_and_some_of_its_values_count_as_new(as_text, rng):
    person = rng.integers(400, size=2400)
    X = pd.DataFrame({"x": rng.normal(size=2400), "id": person.astype(str if as_text else int)})
    related = find(X, rng.normal(size=400)[person] + 0.3 * rng.normal(size=2400))
    is_new = related.has_new_id(seed=1)
    assert related.relations.id_column == 1
    assert 0.4 < is_new.mean() < 0.6
    for train, test in Splitter(2400, None, related).hold_out(0.25, 4, seed=1):
        assert not np.isin(person[test[is_new[test]]], person[train]).any()


def test_a_series_is_held_out_in_runs(rng):
    X = rng.normal(size=(3000, 3)).cumsum(axis=0)
    for _, test in Splitter(3000, None, find(X, X[:, 0])).folds(5, seed=0):
        assert np.mean(np.diff(test) == 1) > 0.98


def test_each_class_of_a_file_that_is_sorted_by_class_is_spread_over_the_folds(rng):
    X, y = rng.normal(size=(4000, 3)).cumsum(axis=0), 1 * (np.arange(4000) < 200)
    for _, test in Splitter(4000, y, find(X, y)).hold_out(1 / 6, 6, seed=0):
        assert 0 < y[test].sum() < 200 / 3


def test_draws_do_not_depend_on_the_partitions(rng):
    X = rng.normal(size=(3000, 3)).cumsum(axis=0)
    related, rows = find(X, X[:, 0]), np.arange(1234, 3000)
    part = RelatedRows.of(related.relations, table_of(X[rows]), 1234)
    assert_array_equal(part.draws(7, 1234, len(rows)), related.draws(7, 0, 3000)[rows])


def test_a_row_has_one_hash_in_every_layout(rng):
    X = rng.integers(3, size=(50, 4)) * 1.0
    for other in (X.astype(np.float32), sparse.csr_array(X), pd.DataFrame(X), -(0 - X)):
        assert_array_equal(hash_rows(table_of(other)), hash_rows(table_of(X)))


def test_a_sample_keeps_rare_classes_whole_and_stands_for_all_rows():
    classes = np.repeat([0, 1, 2], [9000, 990, 10])
    rows, weight = sample_by_class(classes, 210, seed=0)
    assert np.bincount(classes[rows]).tolist() == [100, 100, 10]
    assert np.bincount(classes[rows], weight) == pytest.approx([9000, 990, 10])
