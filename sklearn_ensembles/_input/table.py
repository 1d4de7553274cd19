"""X as numbers only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._core.binning.columns import Columns
from .._utils.types import Array, Ints

# Free choice among more levels than this fits noise, so they get target statistics instead.
MAX_NATIVE_LEVELS = 16


@dataclass(frozen=True)
class Table:
    """A dense or CSC matrix, or None, and vectors that replace or follow its columns.

    A category column holds codes: 1 and up for its levels, 0 for missing and unknown values.
    """

    n_rows: int
    n_columns: int
    matrix: Any
    vectors: dict[int, Array]
    category_columns: frozenset[int] = frozenset()
    time_columns: frozenset[int] = frozenset()

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.matrix)

    def view(self) -> Columns:
        matrix = self.matrix
        if self.is_sparse and not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return Columns(self.n_rows, self.n_columns, matrix, self.vectors)

    def column(self, j: int) -> Array:
        if j in self.vectors:
            return self.vectors[j]
        return self.matrix[:, [j]].toarray().ravel() if self.is_sparse else self.matrix[:, j]

    def count_nonzero(self) -> Ints:
        """Per column."""
        counts = np.zeros(self.n_columns, np.intp)
        if self.matrix is not None:
            counts[: self.matrix.shape[1]] = np.ravel((self.matrix != 0).sum(axis=0))
        counts[list(self.vectors)] = list(map(np.count_nonzero, self.vectors.values()))
        return counts

    def take(self, rows: Ints) -> Self:
        matrix = None if self.matrix is None else self.matrix[rows]
        vectors = {j: vector[rows] for j, vector in self.vectors.items()}
        return replace(self, n_rows=len(rows), matrix=matrix, vectors=vectors)

    def followed_by(self, vectors: Sequence[Array]) -> Self:
        added = dict(enumerate(vectors, self.n_columns))
        return replace(self, n_columns=self.n_columns + len(added), vectors=self.vectors | added)
