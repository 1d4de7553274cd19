"""What the leaves of a classic tree predict, and how impure they are."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from .._core.deep.tallies import class_weights
from .._utils.types import Floats
from ..losses._objective import Leaves
from ..losses._regression import quantiles


class Description(NamedTuple):
    values: Floats
    impurity: Floats  # the mean over the outputs
    weight: Floats


def describe_classes(
    leaves: Leaves, codes: Floats, n_classes: list[int], weight: Floats, criterion: str
) -> Description:
    """The share of each class, output after output."""
    shares = []
    for own_codes, n in zip(codes, n_classes, strict=True):
        totals = class_weights(leaves.of_row, own_codes, weight, leaves.n_leaves, n)
        leaf_weight = np.einsum("ij->i", totals)  # faster than sum over so short an axis
        shares.append(totals / leaf_weight[:, None])
    values = np.hstack(shares)
    terms = values * (1 - values) if criterion == "gini" else -xlogy(values, values) / np.log(2)
    return Description(values, np.einsum("ij->i", terms) / len(codes), leaf_weight)


def describe_quantities(
    leaves: Leaves, targets: Floats, weight: Floats, criterion: str
) -> Description:
    """The mean or median of each output."""
    leaf, leaf_weight = leaves.of_row, np.bincount(leaves.of_row, weight)
    values, impurity = np.empty((leaves.n_leaves, len(targets))), np.zeros(leaves.n_leaves)
    for output, y in enumerate(targets):
        if criterion == "absolute_error":
            centre = quantiles(y, weight, leaves, 0.5)
            errors = abs(y - centre[leaf])
        else:
            # From one of the leaf's own values, so that equal values give exactly that value.
            centre = np.empty(leaves.n_leaves)
            centre[leaf] = y
            centre += np.bincount(leaf, weight * (y - centre[leaf])) / leaf_weight
            if criterion == "poisson":  # very uneven weights can round a tiny mean down to zero
                centre = np.where(centre > 0, centre, np.bincount(leaf, weight * y) / leaf_weight)
            mean = centre[leaf]
            errors = xlogy(y, y) - xlogy(y, mean) if criterion == "poisson" else (y - mean) ** 2
        values[:, output] = centre
        impurity += np.bincount(leaf, weight * errors) / leaf_weight
    return Description(values, impurity / len(targets), leaf_weight)
