"""The sums and range counts that workers send, without a cluster."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._core.binning.thresholds import choose_thresholds
from sklearn_ensembles.dask import _binning, _sums


def summed_in_parts(values, cuts):
    n_rows = values.shape[1]
    found = [
        fragment
        for start, end in pairwise([0, *cuts, n_rows])
        for fragment in _sums.fragments(values[:, start:end], start, (0, n_rows))
    ]
    return _sums.add_fragments(found, n_rows)


def test_a_sum_in_parts_has_the_bits_of_numpys(seeded):
    values = seeded.normal(size=(2, seeded.integers(1, _sums.BUFFER_ROWS)))
    cuts = np.sort(seeded.integers(0, values.shape[1], 9))
    assert_array_equal(summed_in_parts(values, cuts), values.sum(axis=1))


def test_a_long_sum_does_not_depend_on_the_parts(rng):
    values = rng.normal(size=(3, 100_001))
    whole = summed_in_parts(values, [])
    assert_array_equal(summed_in_parts(values, [5, 5, 6, 40_000, 99_999]), whole)
    assert_allclose(whole, values.sum(axis=1), rtol=1e-12)


def test_values_on_a_grid_add_alike_in_any_order(rng):
    values = rng.standard_cauchy(10_000)
    rounded = _sums.on_grid(values, _sums.grid_step(abs(values).sum()))
    assert rounded.cumsum()[-1] == rng.permutation(rounded).sum()
    assert_allclose(rounded, values, atol=1e-10)


def thresholds_by_counts(values, n_parts=3, max_bins=255):
    parts = [np.sort(part[~np.isnan(part)]) for part in np.array_split(values, n_parts)]
    starts = np.array([-np.inf])
    while starts is not None:
        counts = _binning.merge([_binning.count_ranges(part, starts) for part in parts], starts)
        starts = _binning.finer_starts(counts, _binning.LEAST_RANGES)
    return _binning.thresholds_of(counts, len(values), max_bins, _binning.LEAST_RANGES)


LARGEST = np.finfo(float).max


@pytest.mark.parametrize(
    "values",
    [
        [20240103, 20240104],
        [1, np.nextafter(1, 2)],
        [-np.inf, -LARGEST, -5e-324, -0.0, 0.0, 5e-324, LARGEST, np.inf, np.nan],
        [np.nan, np.nan],
        [3, 3, 3],
        np.random.default_rng(0).standard_cauchy(4000).repeat(5),
        np.r_[np.random.default_rng(0).integers(0, 99, 500_000) * 2, 51],
    ],
    ids=["dates", "adjacent", "extremes", "missing", "constant", "thousands", "one rare value"],
)
def test_few_distinct_values_get_the_local_cuts(values):
    values = np.array(values, float)
    assert_array_equal(thresholds_by_counts(values), choose_thresholds(np.sort(values), 0, 255))


@pytest.mark.parametrize("shift", [0, 1e9])
def test_many_values_get_even_bins_however_they_are_spread(rng, shift):
    values = np.r_[shift + rng.normal(size=400_000), 10 ** rng.uniform(-200, 200, 5000)]
    cuts = thresholds_by_counts(values)
    assert_array_equal(thresholds_by_counts(rng.permutation(values), n_parts=7), cuts)
    assert len(cuts) > 240
    assert np.bincount(cuts[:, 0].searchsorted(values)).max() < 1.5 * len(values) / 255


def test_a_few_rows_that_lie_far_out_get_a_cut(rng):
    values = np.r_[rng.normal(size=1_000_000), rng.normal(50, 1, 25)]
    assert [values[:-25].max(), values[-25:].min()] in thresholds_by_counts(values).tolist()


def test_without_dask_the_import_names_the_extra():
    code = "import sys; sys.modules['distributed'] = None; import sklearn_ensembles.dask"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "'dask' extra" in failed.stderr
