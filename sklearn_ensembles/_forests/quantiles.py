"""Quantile regression forests (Meinshausen, 2006).

A training row counts towards a new row's distribution by the share of each common leaf that it
makes up, averaged over the trees.
"""

import numpy as np
from scipy import sparse

from .._utils.types import Floats, Ints

# New rows are taken so many at a time that they meet about this many training rows in all.
NEIGHBOURS_PER_CHUNK = 4_000_000


def forest_quantiles(leaves: Ints, members: sparse.csr_array, y: Floats, levels: Floats) -> Floats:
    """With shape (n_rows, n_levels). Leaves are numbered through the forest, a column per tree.

    `members` has the weight of each training row in each leaf, with shape (n_leaves, len(y)).
    """
    order, n_leaves, sizes = np.argsort(y, kind="stable"), members.shape[0], np.diff(members.indptr)
    members = members[:, order]
    members.data /= np.repeat(members.sum(axis=1), sizes)

    neighbours = np.minimum(sizes[leaves].sum(axis=1), len(y)).cumsum()
    chunks = np.split(leaves, np.flatnonzero(np.diff(neighbours // NEIGHBOURS_PER_CHUNK)) + 1)
    ranks = [_ranks(_indicator(chunk, n_leaves) @ members, levels) for chunk in chunks]
    return y[order][np.vstack(ranks)]


def _indicator(leaves: Ints, n_leaves: int) -> sparse.csr_array:
    starts = np.arange(0, leaves.size + 1, leaves.shape[1])
    return sparse.csr_array((np.ones(leaves.size), leaves.ravel(), starts), (len(leaves), n_leaves))


def _ranks(weights: sparse.csr_array, levels: Floats) -> Ints:
    """For each row and level, the first column at which the row's weight reaches that share."""
    weights.sort_indices()
    cumulative = np.append(0, weights.data.cumsum())
    first, end = weights.indptr[:-1, None], weights.indptr[1:, None]
    # A hair less, so that a share which is met exactly does not depend on rounding.
    wanted = cumulative[first] + (levels - 1e-8) * (cumulative[end] - cumulative[first])
    return weights.indices[np.clip(cumulative.searchsorted(wanted) - 1, first, end - 1)]
