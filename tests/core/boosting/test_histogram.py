import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import bin_table, random_table

from sklearn_ensembles._core.boosting.gradients import SUMS, Gradients, measure
from sklearn_ensembles._core.boosting.histogram import HistogramBuilder
from sklearn_ensembles._core.rules import RULE

NO_RULES = np.empty(0, RULE)


def random_pairs(rng, n_rows):
    return np.column_stack([rng.normal(size=n_rows), rng.random(n_rows)])


def in_fixed_point(pairs, rows):
    return Gradients(pairs.copy(), rows, 2, measure(pairs, rows, 2))


def decode(sums, gradient_scale, hessian_scale, row_bits):
    """The gradients, hessians and row counts that an array of SUMS stands for."""
    hessian, n_rows = np.divmod(sums["hessian_and_rows"], 2**row_bits)
    return sums["gradient"] / gradient_scale, hessian / hessian_scale, n_rows


def started(matrix, gradients, n_threads):
    builder = HistogramBuilder(matrix, 2, n_threads)
    builder.start_tree(gradients)
    return builder


@pytest.mark.parametrize("layout", ["dense", "sparse"])
@pytest.mark.parametrize("consecutive", [True, False])
def test_histograms_equal_bincount_on_any_number_of_threads(layout, consecutive, seeded):
    n_rows, n_columns = [(20_000, 5), (300, 130), (9000, 50)][seeded.integers(3)]
    X, is_categorical = random_table(seeded, n_rows, n_columns, n_values=600)
    matrix, _ = bin_table(X, is_categorical, layout, max_bins=seeded.choice([255, 600]))
    pairs, rows = random_pairs(seeded, n_rows), np.arange(seeded.integers(9), n_rows, dtype="u4")
    if not consecutive:
        rows = rows[seeded.random(len(rows)) < seeded.uniform(0.1, 1)]
    gradients = in_fixed_point(pairs, rows)

    histogram = started(matrix, gradients, 1).histograms(NO_RULES, [0])[0]

    by_feature = list(zip(matrix.to_array()[rows].T, matrix.bins.n_bins, strict=True))
    decoded = decode(histogram, **gradients.units)
    for found, values in zip(decoded, [*pairs[rows].T, None], strict=True):
        expected = np.concatenate([np.bincount(bins, values, size) for bins, size in by_feature])
        assert_allclose(found, expected, rtol=1e-7, atol=1e-8)
    for n_threads in (2, 3):
        builder = started(matrix, gradients, n_threads)
        assert_array_equal(builder.histograms(NO_RULES, [0])[0], histogram)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_subtraction_equals_recomputation_exactly(layout, seeded):
    matrix, _ = bin_table(seeded.normal(size=(500, 6)), [False] * 6, layout)
    builder = started(
        matrix, in_fixed_point(random_pairs(seeded, 500), np.arange(500, dtype="u4")), 2
    )
    rule = np.zeros(1, RULE)
    rule["last_left_bin"] = seeded.integers(1, 250)

    (parent,) = builder.histograms(NO_RULES, [0])
    left, right = builder.histograms(rule, [0, 1])

    for field in SUMS.names:
        assert_array_equal(parent[field] - left[field], right[field])


def test_gradients_that_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="no longer finite"):
        in_fixed_point(np.array([[1.0, 1.0], [np.nan, 1.0]]), np.arange(2, dtype=np.uint32))
