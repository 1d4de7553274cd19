import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ensembles._importing.thresholds import (
    for_float32_at_most,
    for_float32_below,
    rounding_to,
)

LARGEST = float(np.finfo(np.float32).max)


def single(values):
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(np.float32).astype(np.float64)


@pytest.mark.parametrize(
    ("convert", "compare"), [(for_float32_at_most, np.less_equal), (for_float32_below, np.less)]
)
def test_a_threshold_is_the_last_double_that_goes_left(convert, compare, rng):
    drawn = rng.normal(size=2000) * 10.0 ** rng.integers(-46, 38, 2000)
    given = np.r_[drawn, single(drawn), 0.0, -0.0, 1, -1, 2**24, LARGEST, -LARGEST, 1e300, -1e300]
    found = convert(given)
    assert compare(single(found), given).all()
    assert not compare(single(np.nextafter(found, np.inf)), given).any()


def test_an_infinite_threshold_sends_infinity_as_the_comparison_does():
    assert for_float32_at_most(np.array([np.inf])) == np.inf
    assert single(for_float32_below(np.array([np.inf]))) == LARGEST


@pytest.mark.parametrize("value", [0.0, -999.0, 0.1, 1.0, LARGEST])
def test_a_range_holds_just_the_doubles_that_round_to_a_number(value):
    ends = np.array(rounding_to(value))
    assert_array_equal(single(ends), single([value, value]))
    assert (single(np.nextafter(ends, [-np.inf, np.inf])) != single(value)).all()
