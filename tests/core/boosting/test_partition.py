import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import bin_table, follow_rules, random_table

from sklearn_ensembles._core.boosting.partition import Partition
from sklearn_ensembles._core.rules import RULE


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_rows_end_in_the_leaves_that_the_rules_give(layout, seeded):
    n_rows = seeded.choice([40, 70_000])
    X, is_categorical = random_table(seeded, n_rows, 6, n_values=seeded.choice([12, 600]))
    matrix, _ = bin_table(X, is_categorical, layout, max_bins=1000)
    rules = np.zeros(20, RULE)
    rules["leaf"] = seeded.integers(0, np.arange(1, 21))
    rules["feature"] = seeded.integers(0, 6, 20)
    rules["last_left_bin"] = seeded.integers(1, matrix.bins.n_bins[rules["feature"]])
    rules["missing_left"] = seeded.integers(0, 2, 20)
    rules["right_categories"] = seeded.integers(0, 256, (20, 32))
    takes_part = seeded.random(n_rows) < 0.7
    partition = Partition(matrix, 21, seeded.integers(1, 4))

    partition.follow(np.flatnonzero(takes_part).astype(np.uint32), rules)

    leaves = follow_rules(matrix.to_array(), is_categorical, rules)
    assert_array_equal(partition.label_rows(), np.where(takes_part, leaves, -1))
    values, scores = seeded.random((21, 3)), np.ones((3, n_rows))
    partition.add_leaf_values(values, scores)
    assert_array_equal(scores, 1 + takes_part * values[leaves].T)
    totals = np.bincount(leaves, scores[0] * takes_part, 21)
    assert_allclose(partition.sum_by_leaf(scores[0]), totals)
