"""X as numbers only, and hashes of its rows that are the same in every layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._core.binning.columns import Columns
from .._core.types import Array, Floats, Ints

CELLS_PER_BLOCK = 2**16
# A free choice among more categories than this fits noise, so they get a target encoding instead.
MAX_NATIVE_LEVELS = 16


@dataclass(frozen=True)
class Table:
    """A dense or CSC matrix, or None, and vectors that replace or follow its columns.

    A categorical column holds the codes of its `Encoding`.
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
        return self._view_of(matrix)

    def _view_of(self, matrix: Any) -> Columns:
        return Columns(self.n_rows, self.n_columns, matrix, self.vectors)

    def column(self, j: int) -> Array:
        if j in self.vectors:
            return self.vectors[j]
        return self.matrix[:, [j]].toarray().ravel() if self.is_sparse else self.matrix[:, j]

    def cells(self, j: int, rows: Ints) -> Array:
        """`column(j)[rows]` for ascending, distinct rows, without making a sparse column dense."""
        if j in self.vectors or not self.is_sparse:
            return self.column(j)[rows]
        stored = slice(*self.matrix.indptr[j : j + 2])
        place = rows.searchsorted(self.matrix.indices[stored]).clip(max=len(rows) - 1)
        is_hit = rows[place] == self.matrix.indices[stored]
        return np.bincount(place[is_hit], self.matrix.data[stored][is_hit], len(rows))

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


def mix(bits: Array) -> Array:
    """Scramble 64-bit integers. Zero stays zero, so absent sparse entries add nothing to a hash."""
    bits = (bits ^ (bits >> 32)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 29)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 32)


def uniform_by_hash(hashes: Array, seed: int) -> Floats:
    """A draw from [0, 1) for each hash. Equal hashes get equal draws."""
    return (mix(mix(hashes.astype(np.uint64)) + np.uint64(seed)) >> 11) * 2.0**-53


def hash_values(values: Array) -> Array:
    floats = np.add(values, 0.0, dtype=np.float64)  # without -0.0
    floats[np.isnan(floats)] = np.nan
    return mix(floats.view(np.uint64))


def hash_rows(table: Table) -> Array:
    factors = mix(np.arange(1, table.n_columns + 1, dtype=np.uint64)) | np.uint64(1)
    hashes = np.zeros(table.n_rows, np.uint64)
    for column, vector in table.vectors.items():
        hashes += hash_values(vector) * factors[column]
        factors[column] = 0
    if table.is_sparse:
        cells = sparse.csr_array(table.matrix, copy=True)
        cells.sum_duplicates()
        cells.data = hash_values(cells.data)
        hashes += cells @ factors[: cells.shape[1]]
    elif table.matrix is not None:
        width = table.matrix.shape[1]
        step = 1 + CELLS_PER_BLOCK // width
        for start in range(0, table.n_rows, step):
            rows = slice(start, start + step)
            hashes[rows] += hash_values(table.matrix[rows]) @ factors[:width]
    return hashes
