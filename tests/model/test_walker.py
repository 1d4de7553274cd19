import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ensembles import DecisionTreeRegressor


@pytest.mark.parametrize(
    "values",
    [
        1 + np.arange(600) * 2.0**-50,  # all one number in single precision
        1e300 * np.arange(-300, 300),  # beyond its range
        1e-300 * np.arange(-300, 300),  # below it
    ],
    ids=["close", "huge", "tiny"],
)
def test_values_that_single_precision_cannot_tell_apart_reach_their_own_leaves(
    values, variant, rng
):
    X, y = values[:, None], rng.permutation(600)
    assert_array_equal(DecisionTreeRegressor().fit(X, y).predict(X), y)
