import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._core.deep.criteria import Impurity, ManySums, SingleSum
from sklearn_ensembles._core.deep.grower import DeepGrower
from sklearn_ensembles._core.deep.searching import Searcher
from sklearn_ensembles._core.deep.tallies import means_and_variances
from sklearn_ensembles._core.vector import simd


def grow(matrix, y, weight, n_classes=None, min_rows=1, max_depth=1000, n_threads=1):
    """What the grower returns. It grows a first tree, after which it knows of missing values."""
    n_features, n_bins = matrix.bins.n_features, matrix.bins.n_bins.max()
    searchers = [
        Searcher(
            matrix,
            ManySums(Impurity.GINI, y[None], n_classes, n_bins) if n_classes else SingleSum(1.0),
            direction=np.zeros(n_features),
            n_random_thresholds=0,
            min_rows=min_rows,
            min_weight_fraction=0.0,
        )
        for _ in range(n_threads)
    ]
    grower = DeepGrower(
        matrix,
        y[None],
        y,
        searchers,
        column=np.arange(n_features),
        always_tried=[],
        n_sampled=n_features,
        max_leaves=len(y),
        max_depth=max_depth,
        min_rows_to_split=2,
        min_gain_per_weight=0,
        best_first=False,
        poll=lambda: None,
    )
    first, second = grower.grow(weight, 0), grower.grow(weight, 0)
    assert_same_tree(first, second)
    return second


def assert_same_tree(found, expected):
    for name in ("leaf", "feature", "missing_left"):
        assert_array_equal(found[0][name], expected[0][name])
    for own, other in zip(found[1:], expected[1:], strict=True):
        assert_array_equal(own, other)


@pytest.mark.parametrize("min_rows", [1, 3])
@pytest.mark.parametrize(
    ("n_rows", "n_values"),
    [(7, 12), (17, 40), (32, 12), (33, 12), (41, 4000), (600, 12), (1300, 60)],
)
def test_a_stump_is_the_best_split_of_the_reference(n_rows, n_values, min_rows, variant, seeded):
    X, _ = reference.random_table(seeded, n_rows, 11, n_values)
    is_categorical = np.zeros(11, bool)
    matrix, thresholds = reference.bin_table(X, is_categorical)
    y, weight = seeded.normal(size=n_rows), seeded.uniform(0.5, 2, n_rows)
    rules, _, gains, _, leaves = grow(matrix, y, weight, min_rows=min_rows, max_depth=1)

    bins = reference.find_bins(X, is_categorical, thresholds)
    pairs = np.column_stack([weight * y, weight])
    gain, left = reference.best_split(bins, is_categorical, pairs, min_rows, 0, 0)
    assert gains == pytest.approx([gain])
    assert_array_equal(leaves == leaves[0], left == left[0])
    assert_array_equal(leaves, reference.follow_rules(bins, is_categorical, rules))


def test_rows_are_sorted_whatever_their_number(variant, rng):
    """Only the feature's own order parts the two targets with one cut."""
    for n_rows in [*range(3, 140), 255, 256, 257, 520, 1000, 1025, 1544, 2047, 2048]:
        X = rng.permuted(np.tile(np.arange(5000.0), (9, 1)), axis=1).T
        matrix, _ = reference.bin_table(X, np.zeros(9, bool), max_bins=5000)
        column, weight = X[:, n_rows % 9], 1.0 * (np.arange(5000) < n_rows)
        y = 1.0 * (column > rng.choice(np.sort(column[:n_rows])[:-1]))
        leaves = grow(matrix, y, weight, max_depth=1)[-1][:n_rows]
        assert_array_equal(leaves == leaves[0], y[:n_rows] == y[0])


@pytest.mark.parametrize("n_classes", [None, 3, 70])
@pytest.mark.parametrize("n_values", [6, 300, 20_000])
@pytest.mark.parametrize("min_rows", [1, 4])
def test_lanes_give_the_bits_of_one_feature_at_a_time(n_classes, n_values, min_rows, variant, rng):
    X, is_categorical = reference.random_table(rng, 4000, 17, n_values)
    y = np.nan_to_num(X[:, 0] - X[:, 3]) / n_values + rng.normal(0, 0.1, 4000)
    y = np.floor(y * 20) % n_classes if n_classes else y
    weight = rng.poisson(1, 4000) * rng.choice([1e-9, 0.3, 1], 4000)
    dense, sparse = (
        reference.bin_table(X, is_categorical, layout, max_bins=4096)[0]
        for layout in ("dense", "sparse")
    )
    found = grow(dense, y, weight, n_classes, min_rows)
    assert_same_tree(found, grow(dense, y, weight, n_classes, min_rows, n_threads=3))
    simd.use_variant("portable")
    assert_same_tree(found, grow(sparse, y, weight, n_classes, min_rows))


def test_the_last_of_the_most_bins_is_not_taken_for_missing(variant, rng):
    X = np.append(np.arange(65_535.0), np.nan)[:, None].repeat(2, axis=1)
    matrix, _ = reference.bin_table(X, np.zeros(2, bool), max_bins=65_535)
    y, weight = rng.normal(size=len(X)), 1.0 * (np.arange(len(X)) >= len(X) - 20)
    assert grow(matrix, y, weight)[3].tolist() == [1] * 20


def test_means_and_variances_are_those_of_each_leaf(rng):
    leaf, y, weight = np.arange(90) % 7, rng.normal(1e6, 1, 90), rng.uniform(0.5, 2, 90)
    total = np.bincount(leaf, weight)
    means, variances = means_and_variances(leaf, y, weight, total)
    assert_allclose(means, np.bincount(leaf, weight * y) / total, rtol=1e-14)
    assert_allclose(variances, np.bincount(leaf, weight * (y - means[leaf]) ** 2) / total)
