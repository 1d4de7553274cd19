"""Target encoding from sums by category and fold.

As in a local fit, a training row gets its category's mean over the other folds, so that no tree
sees the row's own target.
"""

from functools import cache

import numpy as np

from .._boosting.auto import count_by_kind
from .._core.binning.statistics import N_FOLDS, target_means
from .._core.draws import derive_seed
from .._core.types import Floats, Ints
from .._data.dataset import Dataset
from .._data.encodings import Encoding
from .._data.features import Features
from .._data.native_splits import STRONG_EFFECT, level_bins, training_bins
from .._data.target_encoding import (
    MAX_STATISTICS,
    PRIOR_ROWS,
    Encoded,
    class_codes,
    encode_columns,
    native_columns,
    plain_lookups,
    with_masked_ids,
)
from ._dataset import DistributedDataset, weighted_means, weights_of
from ._reading import DistributedSignature
from ._sums import grid_step, on_grid, weights_on_grid
from ._workers import Chunk

# A column and a feature of it, whose training values are by cell (see `_cells`).
ByCell = tuple[int, Encoded]


def derive_features(
    data: DistributedDataset, like: DistributedSignature, seed: int
) -> tuple[Features, list[ByCell]]:
    n_codes = like.schema.n_codes
    sums = cache(lambda: CategorySums(data, bool(like.classes_by_output), seed))

    def encode(j: int) -> list[Encoded]:
        by_cell = data.add_exact(sums().by_cell, j, n_codes[j])
        is_id, is_native = next(iter(data.collect(_column_role, j).values()))
        return _describe(by_cell, like.schema.encodings[j], is_id, is_native)

    return encode_columns(like.schema, encode)


def derived_values(chunk: Chunk, by_cell: list[ByCell], seed: int) -> list[Floats]:
    fold, related = _folds(chunk, seed), with_masked_ids(chunk.rows.related)
    codes, row_seed = chunk.rows.table.vectors, derive_seed(seed, 2)
    return [
        training_bins(own.lookup, codes[j], j, related, row_seed, chunk.first_row)
        if own.is_categorical
        else own.in_training[_cells(chunk, j, fold)]
        for j, own in by_cell
    ]


class CategorySums:
    """Sums targets by category and fold, rounded to a common grid so that they add exactly."""

    def __init__(self, data: DistributedDataset, has_classes: bool, seed: int) -> None:
        self._n_rows, self._seed, self._class_codes = data.n_rows, seed, None
        if has_classes:
            self._class_codes = class_codes(data.add_exact(count_kinds))
        self._means = weighted_means(data, self._targets)[:, None]
        spreads = weighted_means(data, self._distances)
        self._steps = [grid_step(spread * data.n_rows) for spread in spreads]

    def by_cell(self, chunk: Chunk, column: int, n_codes: int) -> Floats:
        """The rows, the weight and each weighted, centred target, with a row for each."""
        cells, weight = _cells(chunk, column, _folds(chunk, self._seed)), weights_of(chunk.rows)
        targets = map(on_grid, (self._targets(chunk.rows) - self._means) * weight, self._steps)
        amounts = [None, weights_on_grid(weight, self._n_rows), *targets]
        return np.array([np.bincount(cells, amount, n_codes * N_FOLDS) for amount in amounts])

    def _targets(self, data: Dataset) -> Floats:
        if self._class_codes is None:
            return data.targets[:MAX_STATISTICS]
        return self._class_codes.take(data.encoded_y, axis=1)

    def _distances(self, data: Dataset) -> Floats:
        return abs(self._targets(data) - self._means)


def _describe(sums: Floats, encoding: Encoding, is_id: bool, is_native: bool) -> list[Encoded]:
    """Each feature of one column, by code and by cell. A cell passes for one heavy row."""
    n_rows, weight, *targets = sums
    counts = n_rows.reshape(-1, N_FOLDS).sum(axis=1)
    code, fold = np.divmod(np.arange(len(weight), dtype=np.int32), N_FOLDS)
    options = weight, fold.astype(np.uint8), False, PRIOR_ROWS
    means = (total / np.where(weight > 0, weight, 1) for total in targets)
    bins = level_bins(counts) if is_native else []
    return [
        *(Encoded(*target_means(code, len(counts), mean, *options)) for mean in means),
        *(Encoded(lookup, lookup[code]) for lookup in plain_lookups(counts, is_id, encoding)),
        *(Encoded(lookup, np.empty(0), True) for lookup in bins),  # workers bin their own rows
    ]


def _column_role(chunk: Chunk, column: int) -> tuple[bool, bool]:
    """Whether a column is an identifier, and whether it gets native splits. All chunks agree."""
    data = chunk.rows
    return data.related.is_id_column(column), column in native_columns(data, STRONG_EFFECT)


def _folds(chunk: Chunk, seed: int) -> Ints:
    draws = with_masked_ids(chunk.rows.related).draws(seed, chunk.first_row, len(chunk.rows))
    return (draws * N_FOLDS).astype(np.intp)


def _cells(chunk: Chunk, column: int, fold: Ints) -> Ints:
    """A cell holds the rows of one category in one fold."""
    return chunk.rows.table.vectors[column].astype(np.intp) * N_FOLDS + fold


def count_kinds(chunk: Chunk) -> Ints:
    return count_by_kind(chunk.rows)
