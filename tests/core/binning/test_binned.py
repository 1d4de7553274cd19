import pytest
from numpy.testing import assert_array_equal
from reference import bin_table, find_bins, random_table


@pytest.mark.parametrize("layout", ["dense", "sparse"])
@pytest.mark.parametrize("max_bins", [2, 255, 256, 2000])
def test_bins_equal_a_sorted_search(layout, max_bins, seeded):
    X, is_categorical = random_table(seeded, seeded.integers(1, 3000), 7, n_values=1500)
    matrix, thresholds = bin_table(X, is_categorical, layout, max_bins, n_threads=2)
    assert_array_equal(matrix.to_array(), find_bins(X, is_categorical, thresholds))
