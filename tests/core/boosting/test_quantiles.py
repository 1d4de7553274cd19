import numpy as np
from numpy.testing import assert_array_equal

from sklearn_ensembles._core.boosting.quantiles import leaf_quantiles


def test_the_interval_holds_exactly_the_minimisers_of_the_pinball_loss(seeded):
    values = seeded.integers(0, 15, 120).astype(float)
    weight, leaf = seeded.integers(1, 3, 120).astype(float), np.arange(120) % 9 - 1
    levels = seeded.choice([0.25, 0.5, 0.75], 8)

    lowest, highest = leaf_quantiles(values, weight, leaf, levels, 2)

    for i, level in enumerate(levels):
        candidates = values[leaf == i]
        errors = candidates - candidates[:, None]
        losses = np.maximum(level * errors, (level - 1) * errors) @ weight[leaf == i]
        best = candidates[losses == losses.min()]
        assert (lowest[i], highest[i]) == (best.min(), best.max())


def test_the_extreme_levels_leave_one_end_open():
    found = leaf_quantiles(np.arange(4.0), None, np.array([0, 0, 1, 1]), np.array([0.0, 1.0]), 1)
    assert_array_equal(found, [[-np.inf, 3], [0, np.inf]])
