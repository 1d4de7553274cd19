"""Finds rows with nearly the same text, such as retweets, which must stay in the same fold."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._core.types import Ints
from ..._data.dataset import Dataset
from ..._data.relations import MOST_GROUP_FRACTION

# A shorter text, such as a job title, will recur in new rows. Six words make 11 terms.
FEWEST_TERMS = 11
LEAST_COSINE = 0.6
N_PASSES = 8


def with_near_duplicates(data: Dataset, words: list[Any]) -> Dataset:
    """Add near-duplicate texts to the related rows. `words` has each column's TF-IDF matrix."""
    if data.groups is not None or not words:
        return data
    pairs = np.hstack([_similar_pairs(matrix) for matrix in words])
    group = _components(pairs, len(data))
    # A large set of similar texts comes from a template, and is not treated as duplicates.
    is_small = np.bincount(group)[group] <= max(MOST_GROUP_FRACTION * len(data), 2)
    if not (pairs := pairs[:, is_small[pairs[0]]]).size:
        return data
    related = data.splitter.related
    if related.groups is not None:
        _, first, copy_of = np.unique(related.groups, return_index=True, return_inverse=True)
        pairs = np.hstack([pairs, [np.arange(len(data)), first[copy_of]]])
    groups = _components(pairs, len(data)).astype(np.uint64) + np.uint64(1)
    return replace(data, related=replace(related, groups=groups))


def _similar_pairs(matrix: Any) -> Ints:
    """With shape (2, n_pairs). By MinHash, sorting brings similar rows side by side."""
    rows = np.flatnonzero(np.diff(matrix.indptr) >= FEWEST_TERMS)
    matrix, rng, pairs = matrix[rows], np.random.default_rng(0), [np.empty((2, 0), np.intp)]
    for _ in range(N_PASSES if len(rows) > 1 else 0):
        ranks = rng.random((2, matrix.shape[1]))
        keys = np.array(
            [np.minimum.reduceat(own[matrix.indices], matrix.indptr[:-1]) for own in ranks]
        )
        order = np.lexsort(keys)
        neighbours = np.array([order[:-1], order[1:]])
        first, second = neighbours[:, np.diff(keys[-1, order]) == 0]
        is_similar = np.ravel(matrix[first].multiply(matrix[second]).sum(axis=1)) >= LEAST_COSINE
        pairs.append(rows[np.array([first, second])[:, is_similar]])
    return np.hstack(pairs)


def _components(pairs: Ints, n_rows: int) -> Ints:
    graph = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(n_rows, n_rows))
    return connected_components(graph, directed=False)[1]
