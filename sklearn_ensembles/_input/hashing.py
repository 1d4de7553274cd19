"""Hashes of values and of whole rows, which are the same in every layout of a table."""

import numpy as np
from scipy import sparse

from .._utils.types import Array, Floats
from .table import Table

CELLS_PER_BLOCK = 2**16


def mix(bits: Array) -> Array:
    """Scramble 64-bit integers. Zero stays zero, so absent sparse entries add nothing to a hash."""
    bits = (bits ^ (bits >> 32)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 29)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 32)


def uniform_by_hash(hashes: Array, key: int) -> Floats:
    """A draw from [0, 1) for each hash. Equal hashes get equal draws."""
    return (mix(mix(hashes.astype(np.uint64)) + np.uint64(key)) >> 11) * 2.0**-53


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
