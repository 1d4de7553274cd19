import numpy as np
from numpy.testing import assert_allclose

from sklearn_ensembles._input.target_statistics import N_FOLDS, PRIOR_ROWS, target_means


def test_a_rows_statistic_comes_from_the_other_folds_only(seeded):
    codes, fold = seeded.integers(0, 9, 200), seeded.integers(0, N_FOLDS, 200)
    y, weight = seeded.normal(size=200), seeded.random(200)
    centred = y - np.average(y, weights=weight)

    def mean_of(rows):
        return centred[rows] @ weight[rows] / (weight[rows].sum() + PRIOR_ROWS)

    lookup, for_training = target_means(codes, 10, y, weight, fold)

    assert_allclose(lookup, [mean_of(codes == code) for code in range(10)])
    assert_allclose(
        for_training, [mean_of((codes == codes[i]) & (fold != fold[i])) for i in range(200)]
    )


def test_identifiers_carry_no_trace_of_their_targets(rng):
    _, for_training = target_means(
        np.arange(99), 99, rng.normal(size=99), None, np.arange(99) % N_FOLDS
    )
    assert not for_training.any()
