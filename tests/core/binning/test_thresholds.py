import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ensembles._core.binning.thresholds import choose_thresholds


def thresholds_of(values, max_bins=255):
    return choose_thresholds(np.sort(np.asarray(values, float)), 0, max_bins).mean(axis=1)


def test_few_distinct_values_are_cut_at_their_midpoints(seeded):
    values = seeded.integers(-100, 100, 500).astype(float)
    distinct = np.unique(values)
    assert_array_equal(thresholds_of([*values, np.nan]), (distinct[:-1] + distinct[1:]) / 2)


@pytest.mark.parametrize("values", [[], [np.nan], [3.0, 3.0, np.nan], [-0.0, 0.0]])
def test_a_constant_feature_has_no_threshold(values):
    assert len(thresholds_of(values)) == 0


@pytest.mark.parametrize("max_bins", [2, 3, 16, 41, 255, 1000])
def test_thresholds_ascend_and_leave_no_bin_empty(max_bins, seeded):
    values = seeded.standard_cauchy(3000).round(seeded.integers(0, 4))
    values[: seeded.integers(2500)] = seeded.choice(values, 3)[0]
    thresholds = thresholds_of(values, max_bins)
    assert 0 < len(thresholds) < max_bins
    assert np.bincount(np.searchsorted(thresholds, values), minlength=len(thresholds) + 1).all()


def test_bins_of_a_smooth_feature_hold_about_equal_counts(rng):
    values = rng.normal(size=50_000)
    counts = np.bincount(np.searchsorted(thresholds_of(values), values))
    assert len(counts) > 245
    assert counts.max() < 1.15 * len(values) / 255


def test_a_frequent_value_has_its_own_bin_and_the_rest_share_the_others(rng):
    values = np.concatenate([rng.normal(size=5000), np.zeros(45_000)])
    counts = np.bincount(np.searchsorted(thresholds_of(values), values))
    assert np.sort(counts)[-1] == 45_000
    assert np.sort(counts)[-2] < 30


def test_a_small_cluster_between_two_large_ones_is_set_apart(rng):
    values = np.concatenate(
        [rng.random(30_000), 5 + rng.random(25), 10 + rng.random(20_000), [1e30]]
    )
    thresholds = thresholds_of(values)
    assert ((thresholds > 1) & (thresholds < 5)).any()
    assert ((thresholds > 6) & (thresholds < 10)).any()


def test_absent_zeros_count_like_stored_ones(seeded):
    stored = np.sort(np.append(seeded.normal(seeded.normal(0, 3), size=600), [0, np.nan]))
    n_absent = seeded.integers(1, 2000)
    expected = thresholds_of([*stored, *np.zeros(n_absent)])
    assert_array_equal(choose_thresholds(stored, n_absent, 255).mean(axis=1), expected)
