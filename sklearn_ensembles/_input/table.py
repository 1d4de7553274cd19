"""X as numbers only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from scipy import sparse

from .._core.binning.columns import Columns
from .._utils.types import Array, Ints


@dataclass(frozen=True)
class Table:
    """A dense or CSC matrix, or None, and vectors that replace or follow its columns.

    A category column holds codes: 1 and up for its levels, 0 for missing and unknown values.
    """

    n_rows: int
    n_columns: int
    matrix: Any
    vectors: dict[int, Array]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.matrix)

    def view(self) -> Columns:
        matrix = self.matrix
        if self.is_sparse and not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return Columns(self.n_rows, self.n_columns, matrix, self.vectors)

    def take(self, rows: Ints) -> Self:
        matrix = None if self.matrix is None else self.matrix[rows]
        vectors = {j: vector[rows] for j, vector in self.vectors.items()}
        return replace(self, n_rows=len(rows), matrix=matrix, vectors=vectors)

    def followed_by(self, vectors: Sequence[Array]) -> Self:
        added = dict(enumerate(vectors, self.n_columns))
        return replace(self, n_columns=self.n_columns + len(added), vectors=self.vectors | added)
