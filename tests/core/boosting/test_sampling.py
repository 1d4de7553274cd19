import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles._core.boosting.gradients import measure
from sklearn_ensembles._core.boosting.sampling import Sampler

N_ROWS = 20_000
ALL_ROWS = np.arange(N_ROWS, dtype=np.uint32)


@pytest.fixture
def pairs(rng):
    return np.column_stack([rng.standard_t(2, N_ROWS), rng.random(N_ROWS)])


def draw(pairs, seed, rows=ALL_ROWS, n_threads=1):
    scaled, sizes = pairs.copy(), measure(pairs, rows, 1)
    sampler = Sampler(len(rows) / 4, ALL_ROWS, n_threads)
    sample = sampler.draw(scaled, rows, sizes, seed, np.empty(0))
    return sample, scaled[sample]


@pytest.mark.parametrize("period", [2, 7, 4096])
def test_sums_over_a_sample_are_unbiased_whatever_the_order_of_the_rows(period, pairs, variant):
    in_bin = ALL_ROWS % period < period // 2
    samples = [draw(pairs, seed) for seed in range(200)]
    sums = np.array([scaled[in_bin[sample]].sum(axis=0) for sample, scaled in samples])

    assert (abs(sums.mean(axis=0) - pairs[in_bin].sum(axis=0)) < 4 * sums.std(axis=0) / 14).all()
    assert all(0.2 < len(sample) / N_ROWS < 0.26 for sample, _ in samples)
    assert_allclose(sums[:, 1], pairs[in_bin, 1].sum(), rtol=0.15)


def test_rows_with_large_gradients_are_always_drawn_and_not_scaled(pairs):
    largest = np.sort(abs(pairs[:, 0]).argsort()[-100:])
    sample, scaled = draw(pairs, 0)
    assert_array_equal(scaled[np.isin(sample, largest)], pairs[largest])


def test_the_sample_is_from_the_given_rows_and_the_same_on_any_threads(pairs, variant, rng):
    rows = ALL_ROWS[rng.random(N_ROWS) < 0.8]
    sample, scaled = draw(pairs, 3, rows)
    assert np.isin(sample, rows).all()
    assert (np.diff(sample.astype(int)) > 0).all()
    for found, expected in zip(draw(pairs, 3, rows, 3), (sample, scaled), strict=True):
        assert_array_equal(found, expected)
