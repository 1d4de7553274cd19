import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import bin_table, random_table

from sklearn_ensembles._core.gradients import Gradients
from sklearn_ensembles._core.histogram import HistogramBuilder


def random_gradients(rng, n_rows):
    pairs = np.column_stack([rng.normal(size=n_rows), rng.random(n_rows)])
    return pairs, Gradients(pairs.copy(), np.arange(n_rows, dtype=np.uint32), 2)


def some_rows(rng, n_rows):
    return np.flatnonzero(rng.random(n_rows) < rng.uniform(0.1, 1)).astype(np.uint32)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_histograms_equal_bincount_on_any_number_of_threads(layout, seeded):
    n_rows, n_columns = [(20_000, 5), (300, 130), (9000, 50)][seeded.integers(3)]
    X, is_categorical = random_table(seeded, n_rows, n_columns, n_values=600)
    matrix, _ = bin_table(X, is_categorical, layout, max_bins=seeded.choice([255, 600]))
    pairs, gradients = random_gradients(seeded, n_rows)
    rows = some_rows(seeded, n_rows)

    histogram = HistogramBuilder(matrix, 1).histogram(gradients, rows)

    by_feature = list(zip(matrix.to_array()[rows].T, matrix.bins.n_bins, strict=True))
    for found, values in zip(gradients.decode(histogram), [*pairs[rows].T, None], strict=True):
        expected = np.concatenate([np.bincount(bins, values, size) for bins, size in by_feature])
        assert_allclose(found, expected, rtol=1e-7, atol=1e-8)
    for n_threads in (2, 3):
        assert_array_equal(
            HistogramBuilder(matrix, n_threads).histogram(gradients, rows), histogram
        )


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_subtraction_equals_recomputation_exactly(layout, seeded):
    matrix, _ = bin_table(*random_table(seeded, 500, 6), layout)
    builder, gradients = HistogramBuilder(matrix, 2), random_gradients(seeded, 500)[1]
    everything, child = np.arange(500, dtype=np.uint32), some_rows(seeded, 499)

    parent = builder.histogram(gradients, everything)
    builder.histogram(gradients, child, parent)

    assert_array_equal(parent, builder.histogram(gradients, np.setdiff1d(everything, child)))


def test_gradients_that_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="no longer finite"):
        Gradients(np.array([[1.0, 1.0], [np.nan, 1.0]]), np.arange(2, dtype=np.uint32), 1)
