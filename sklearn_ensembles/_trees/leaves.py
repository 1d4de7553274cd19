"""What the leaves of a classic tree predict, and how impure they are."""

import numpy as np
from scipy.special import xlogy

from .._utils.types import Floats, Ints
from ..losses._objective import Leaves
from ..losses._regression import quantiles


def describe_classes(
    leaves: Leaves, codes: Floats, n_classes: list[int], weight: Floats, criterion: str
) -> tuple[Floats, Floats]:
    """The share of each class, output after output, and the mean impurity over the outputs."""
    shares = []
    for own_codes, n in zip(codes, n_classes, strict=True):
        cell: Ints = leaves.of_row * n + own_codes.astype(np.intp)
        totals = np.bincount(cell, weight, leaves.n_leaves * n).reshape(-1, n)
        shares.append(totals / np.bincount(leaves.of_row, weight)[:, None])
    values = np.hstack(shares)
    terms = values * (1 - values) if criterion == "gini" else -xlogy(values, values) / np.log(2)
    return values, np.einsum("ij->i", terms) / len(codes)


def describe_quantities(
    leaves: Leaves, targets: Floats, weight: Floats, criterion: str
) -> tuple[Floats, Floats]:
    """The mean or median of each output, and the mean impurity over the outputs."""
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
            mean = centre[leaf]
            errors = xlogy(y, y) - xlogy(y, mean) if criterion == "poisson" else (y - mean) ** 2
        values[:, output] = centre
        impurity += np.bincount(leaf, weight * errors) / leaf_weight
    return values, impurity / len(targets)
