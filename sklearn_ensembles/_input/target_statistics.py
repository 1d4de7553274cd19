"""Describes each level of a category by the targets of its rows, without leaking them."""

import numpy as np

from .._utils.types import Floats, Ints

N_FOLDS = 10
# A level's mean is drawn towards the overall one, as if by this many rows.
PRIOR_ROWS = 10.0


def target_means(
    codes: Ints, n_codes: int, target: Floats, weight: Floats | None, fold: Ints
) -> tuple[Floats, Floats]:
    """Each code's mean target less the overall mean, and the same for each row without its fold.

    The first serves new rows. The second is what the trees learn from: it does not contain the
    row's own target, so it predicts training rows no better than new ones.
    """
    centred = target - np.average(target, weights=weight)
    cell = fold * n_codes + codes
    sums, weights = (
        np.bincount(cell, values, N_FOLDS * n_codes).reshape(N_FOLDS, n_codes)
        for values in (centred if weight is None else centred * weight, weight)
    )
    lookup = sums.sum(axis=0) / (weights.sum(axis=0) + PRIOR_ROWS)
    without_fold = _other_folds(sums) / (_other_folds(weights) + PRIOR_ROWS)
    return lookup, without_fold.ravel()[cell]


def _other_folds(totals: Floats) -> Floats:
    """Added up afresh, since subtracting a fold would leave a trace of it in the rounding."""
    others = np.zeros(totals.shape)
    others[1:] += np.cumsum(totals[:-1], axis=0)
    others[:-1] += np.cumsum(totals[:0:-1], axis=0)[::-1]
    return others
