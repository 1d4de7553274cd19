"""Restores monotonic constraints after a tree's leaves were given new values."""

import math

import numpy as np

from .._utils.types import Floats, Ints


def make_monotonic(split_leaf: Ints, direction: Ints, values: Floats) -> Floats:
    """Clip leaf values so that at each constrained split, one side lies wholly below the other.

    Values that are in order already stay as they are.
    """
    leaves = split_leaf.tolist()
    lowest, highest = values.tolist(), values.tolist()  # of all that a leaf goes on to grow into
    middle = [0.0] * len(leaves)
    for k in reversed(range(len(leaves))):
        left, right = leaves[k], k + 1
        below, above = (left, right) if direction[k] > 0 else (right, left)
        middle[k] = highest[below] / 2 + lowest[above] / 2
        lowest[left] = min(lowest[left], lowest[right])
        highest[left] = max(highest[left], highest[right])

    lower, upper = [-math.inf], [math.inf]
    for k, left in enumerate(leaves):
        lower.append(lower[left])
        upper.append(upper[left])
        if direction[k] != 0:
            below, above = (left, k + 1) if direction[k] > 0 else (k + 1, left)
            upper[below] = lower[above] = min(max(middle[k], lower[left]), upper[left])
    return np.clip(values, lower, upper)
