import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ensembles._core.binning.statistics import N_FOLDS, target_means


@pytest.mark.parametrize("counts", [np.not_equal, np.less])
def test_a_rows_statistic_comes_from_other_or_earlier_folds_only(counts, seeded):
    codes, fold = seeded.integers(0, 9, 200, np.int32), seeded.integers(0, N_FOLDS, 200, np.uint8)
    y, weight = seeded.normal(size=200), seeded.random(200)
    centred = y - np.average(y, weights=weight * (codes > 0))  # 0 is missing

    def mean_of(rows):
        return centred[rows] @ weight[rows] / (weight[rows].sum() + 3)

    lookup, by_row = target_means(codes, 10, y, weight, fold, counts is np.less, 3)

    assert_allclose(lookup, [mean_of(codes == code) for code in range(10)])
    assert_allclose(
        by_row, [mean_of((codes == codes[i]) & counts(fold, fold[i])) for i in range(200)]
    )


def test_identifiers_carry_no_trace_of_their_targets(rng):
    codes, fold = np.arange(99, dtype=np.int32), rng.integers(0, N_FOLDS, 99, np.uint8)
    assert not target_means(codes, 99, rng.normal(size=99), np.ones(99), fold, False, 3)[1].any()
