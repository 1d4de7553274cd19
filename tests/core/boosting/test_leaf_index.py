import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import bin_table, follow_rules, random_table

from sklearn_ensembles._core.boosting.leaf_index import LeafIndex
from sklearn_ensembles._core.boosting.partition import Partition
from sklearn_ensembles._core.rules import RULE


@pytest.mark.parametrize(
    ("layout", "max_bins", "n_rules"),
    [("dense", 255, n) for n in (0, 20, 255, 256)] + [("dense", 1000, 20), ("sparse", 1000, 20)],
)
def test_rows_end_in_the_leaves_that_the_rules_give(layout, max_bins, n_rules, variant, seeded):
    n_rows = seeded.choice([40, 70_001])
    X, is_categorical = random_table(seeded, n_rows, 6, n_values=seeded.choice([12, 600]))
    matrix, _ = bin_table(X, is_categorical, layout, max_bins=max_bins)
    rules = np.zeros(n_rules, RULE)
    rules["leaf"] = seeded.integers(0, np.arange(1, n_rules + 1))
    rules["feature"] = seeded.integers(0, 6, n_rules)
    last_bin = matrix.bins.n_bins[rules["feature"]] - 1
    rules["last_left_bin"] = np.minimum(seeded.integers(1, 2 + 1.2 * last_bin), last_bin)
    rules["missing_left"] = seeded.integers(0, 2, n_rules) * (rules["last_left_bin"] < last_bin)
    rules["right_categories"] = seeded.integers(0, 256, (n_rules, 32))
    takes_part = seeded.random(n_rows) < 0.7
    rows = np.flatnonzero(takes_part).astype(np.uint32)
    index = LeafIndex(Partition(matrix, n_rules + 1, seeded.integers(1, 4)))

    index.follow(rules)

    leaves = follow_rules(matrix.to_array(), is_categorical, rules)
    assert_array_equal(index.of_rows(rows), np.where(takes_part, leaves, -1))
    for width in (1, 3):
        values, scores = seeded.random((n_rules + 1, width)), np.ones((width, n_rows))
        index.add_leaf_values(values, scores)
        assert_array_equal(scores, 1 + values[leaves].T)
    totals = np.bincount(leaves, scores[0] * takes_part, n_rules + 1)
    assert_allclose(index.sum_by_leaf(scores[0], rows), totals)
