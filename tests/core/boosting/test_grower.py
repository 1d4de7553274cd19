import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import bin_table, follow_rules, random_table

from sklearn_ensembles._core.boosting.candidates import Candidates
from sklearn_ensembles._core.boosting.gradients import Gradients, measure
from sklearn_ensembles._core.boosting.grower import Grower
from sklearn_ensembles._core.boosting.histogram import HistogramBuilder
from sklearn_ensembles._core.boosting.splitting import SplitFinder


def grow(matrix, pairs, *, seed=0, **settings):
    return start(matrix, pairs, **settings)[0].grow(seed)


def start(matrix, pairs, *, l1=0, l2=0, min_rows=1, n_sampled=None, n_threads=1, **limits):
    n = matrix.bins.n_features
    finder = SplitFinder(
        matrix.bins,
        direction=np.zeros(n),
        l1=l1,
        l2=l2,
        min_gain=0,
        min_rows=min_rows,
        min_hessian_fraction=0,
        random_thresholds=limits.pop("random_cuts", False),
        n_threads=n_threads,
    )
    limits = {"max_depth": 99, "min_rows_to_split": 2, "best_first": True} | limits
    candidates = Candidates(np.arange(n), n, n_sampled or n, [], n)
    limits.setdefault("batch_size", 1 if limits["best_first"] else 32)
    builder = HistogramBuilder(matrix, 2 * limits["max_leaves"], n_threads)
    rows = np.arange(len(pairs), dtype=np.uint32)
    builder.start_tree(Gradients(pairs.copy(), rows, 1, measure(pairs, rows, 1)))
    return Grower(builder, finder, candidates, **limits), builder.partition


def random_pairs(rng, n_rows):
    return np.column_stack([rng.normal(size=n_rows), rng.uniform(0.5, 1, n_rows)])


@pytest.mark.parametrize("best_first", [True, False])
def test_numeric_trees_equal_an_exhaustive_search(best_first, variant, seeded):
    X, is_categorical = random_table(seeded, 200, 5)
    is_categorical[:] = False
    matrix, _ = bin_table(X, is_categorical)
    pairs, bins = random_pairs(seeded, 200), matrix.to_array()
    settings = {
        "max_leaves": 7 if best_first else 8,
        "max_depth": 5 if best_first else 3,
        "min_rows": seeded.integers(1, 15),
        "l1": seeded.choice([0, 0.7]),
        "l2": seeded.choice([0, 2.0]),
    }

    rules, gains, steps, n_rows = grow(matrix, pairs, best_first=best_first, **settings)

    expected_steps, expected_gains = reference.grow(bins, is_categorical, pairs, **settings)
    leaves = follow_rules(bins, is_categorical, rules)
    assert_allclose(steps[leaves], expected_steps, atol=1e-10)
    assert_array_equal(n_rows, np.bincount(leaves))
    order = np.array if best_first else np.sort
    assert_allclose(order(gains), order(expected_gains))


def test_a_category_split_is_the_best_of_all_subsets(seeded):
    X = seeded.permutation(np.arange(700.0) % 7)[:, None]
    matrix, _ = bin_table(X, [True])
    pairs = np.column_stack([seeded.normal(size=700), np.ones(700)])

    rules, gains, _, _ = grow(matrix, pairs, max_leaves=2)

    gain, left = reference.best_split(matrix.to_array(), [True], pairs, 1, 0, 0)
    assert_allclose(gains, [gain])
    assert np.mean(follow_rules(matrix.to_array(), [True], rules) == left) in (0, 1)


@pytest.mark.parametrize("best_first", [True, False])
def test_threads_layout_and_histogram_memory_do_not_change_the_tree(best_first, seeded):
    X, is_categorical = random_table(seeded, 20_000, 9, n_values=200)
    pairs = random_pairs(seeded, len(X))
    settings = {"max_leaves": 128, "max_depth": 7, "best_first": best_first, "n_sampled": 4}
    dense, sparse = (bin_table(X, is_categorical, layout)[0] for layout in ("dense", "sparse"))
    rules, gains, steps, _ = grow(dense, pairs, **settings)

    for matrix, changes in [
        (dense, {"n_threads": 3}),
        (sparse, {"n_threads": 2}),
        (dense, {"batch_size": 5, "n_threads": 2}),
        (dense, {"histogram_bytes": 1}),
        (dense, {"histogram_bytes": 200_000}),
    ]:
        other = grow(matrix, pairs, **settings, **changes)
        assert_array_equal(other[0], rules)
        assert_array_equal(other[1], gains)
        assert_array_equal(other[2], steps)


def test_expanding_nodes_ahead_does_not_change_the_tree(seeded):
    X, is_categorical = random_table(seeded, 3000, 70, n_values=300)
    matrix, pairs = bin_table(X, is_categorical)[0], random_pairs(seeded, 3000)
    grower, partition = start(matrix, pairs, max_leaves=40, batch_size=16, n_threads=2)

    tree = grower.grow(0)

    for found, expected in zip(tree, grow(matrix, pairs, max_leaves=40), strict=True):
        assert_array_equal(found, expected)
    assert partition.n_leaves > 40


def test_sampled_columns_are_drawn_evenly(rng):
    matrix, _ = bin_table(rng.random((50, 4)), [False] * 4)
    pairs = random_pairs(rng, 50)
    roots = [grow(matrix, pairs, seed=key, max_leaves=2, n_sampled=1)[0] for key in range(400)]
    assert_allclose(np.bincount([rules["feature"][0] for rules in roots]), 100, atol=30)


def test_other_columns_are_tried_when_the_sampled_ones_give_no_split(rng):
    X = np.column_stack([np.zeros((50, 9)), rng.random(50)])
    matrix, _ = bin_table(X, [False] * 10)
    rules = grow(matrix, random_pairs(rng, 50), max_leaves=5, n_sampled=1)[0]
    assert_array_equal(rules["feature"], [9] * 4)


def test_equal_gradients_are_not_split(rng):
    matrix, _ = bin_table(rng.random((1000, 3)), [False] * 3)
    rules, _, steps, _ = grow(matrix, np.tile([0.3, 0.7], (1000, 1)), max_leaves=9)
    assert len(rules) == 0
    assert_allclose(steps, [-0.3 / 0.7])


def test_skipping_cuts_by_their_bound_loses_no_split(variant, seeded):
    X = seeded.normal(size=(1500, 4))
    matrix, pairs = bin_table(X, [False] * 4)[0], random_pairs(seeded, 1500)
    pairs[:, 0] += seeded.choice([0, 0.3, 3]) * np.sin(3 * X[:, 2]) + seeded.choice([0, 5])
    min_rows, l2 = seeded.choice([1, 200]), seeded.choice([0, 9.0])

    gains = grow(matrix, pairs, max_leaves=2, min_rows=min_rows, l2=l2)[1]

    best, left = reference.best_split(matrix.to_array(), [False] * 4, pairs, min_rows, 0, l2)
    assert_allclose(gains, [] if left is None else [best])
