"""Other libraries' comparisons, as the float64 threshold t for which `x <= t` says the same."""

import numpy as np

from .._core.types import Floats

# LightGBM reads every number from -ZERO to ZERO as 0.
ZERO = float(np.float32(1e-35))
# Where the next float32 would lie, if the largest had one.
BEYOND_FLOAT32 = 2.0**128


def for_float32_at_most(thresholds: Floats) -> Floats:
    """For `float32(x) <= threshold`, as in scikit-learn's classic trees."""
    with np.errstate(over="ignore", under="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        above = np.nextafter(below, np.float32(np.inf))
        ends = np.array([below, above], np.float64).clip(-BEYOND_FLOAT32, BEYOND_FLOAT32)
        middle = ends.mean(axis=0)
        # The middle itself rounds to whichever neighbour is even.
        last = np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
    return np.where(below == np.inf, np.inf, last)


def for_float32_below(thresholds: Floats) -> Floats:
    """For `float32(x) < threshold`, as in XGBoost."""
    return for_float32_at_most(np.nextafter(thresholds.astype(np.float64), -np.inf))


def for_tiny_as_zero(thresholds: Floats) -> Floats:
    """For LightGBM, where all numbers that it reads as 0 go the same way."""
    outside = np.where(thresholds < 0, np.nextafter(-ZERO, -np.inf), ZERO)
    return np.where(abs(thresholds) <= ZERO, outside, thresholds)


def rounding_to(value: float) -> tuple[float, float]:
    """The lowest and highest float64 that are the same float32 as this number."""
    with np.errstate(over="ignore"):
        single = float(np.float32(value))
    minus_lowest, highest = for_float32_at_most(np.array([-single, single])).tolist()
    return -minus_lowest, highest
