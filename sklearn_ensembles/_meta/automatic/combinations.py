"""Sums, differences, products and ratios of columns, which trees can only approximate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._core.types import Floats, Ints
from ..._runtime.records import Record

OPERATIONS = (np.add, np.subtract, np.multiply, np.divide)
N_BINS = 16
MOST_SCORED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Combinations(Record, saved_as="combinations"):
    terms: Ints  # a row for each: the operation's position, and its two columns

    @classmethod
    def of_all_pairs(cls, columns: Ints) -> Self:
        first, second = columns[np.array(np.triu_indices(len(columns), 1))].repeat(4, axis=1)
        return cls(np.column_stack([np.arange(len(first)) % 4, first, second]))

    def best(self, scores: Floats, n: int) -> Self:
        return type(self)(self.terms[np.argsort(-scores, kind="stable")[:n]])

    def values(self, matrix: Any) -> Floats:
        """With shape (n_rows, n_combinations)."""
        used = np.unique(self.terms[:, 1:])
        column = dict(zip(used.tolist(), dense_columns(matrix, used).T.copy(), strict=True))
        with np.errstate(all="ignore"):
            values = np.array([OPERATIONS[op](column[a], column[b]) for op, a, b in self.terms])
        values[np.isinf(values)] = np.nan
        return values.T

    def transform(self, matrix: Any) -> Any:
        """The matrix, followed by the values."""
        if sparse.issparse(matrix):
            return sparse.hstack([matrix, sparse.csr_array(self.values(matrix))], format="csr")
        return np.hstack([matrix, self.values(matrix)])


def dense_columns(matrix: Any, columns: Ints) -> Floats:
    part = matrix[:, columns]
    return np.asarray(part.toarray() if sparse.issparse(part) else part, np.float64)


def residual_gains(values: Floats, gradient: Floats, hessian: Floats) -> Floats:
    """For each column of values, the gain of fitting one leaf value per quantile bin.

    The gradient and the hessian have shape (n_rows, n_scores).
    """
    scores = np.argsort(-hessian.sum(axis=0), kind="stable")[:MOST_SCORED_CLASSES]
    pairs = np.stack([gradient[:, scores], hessian[:, scores]], axis=1)
    edges = np.arange(1, N_BINS) * len(values) // N_BINS
    gains = []
    for column in values.T:
        order = column.argsort()
        ranked = column[order]
        # Equal values share a bin, or the order of their rows would pass for a gain.
        starts = np.union1d(0, ranked.searchsorted(ranked[edges]))
        sums = np.add.reduceat(pairs[order], starts)
        gains.append((sums[:, 0] ** 2 / (sums[:, 1] + 1)).sum())
    return np.array(gains)
