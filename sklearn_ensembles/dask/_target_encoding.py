"""Target encoding from sums by level and fold.

As in a local fit, a training row gets its level's mean over the other folds, so that no tree sees
the row's own target.
"""

from functools import cache

import numpy as np

from .._boosting.auto import count_by_kind
from .._core.binning.statistics import N_FOLDS, target_means
from .._core.types import Floats, Ints
from .._data.dataset import Dataset, indicated_classes
from .._data.features import Features
from .._data.target_encoding import (
    MAX_STATISTICS,
    PRIOR_ROWS,
    encode_columns,
    known_only,
    large_columns,
    shows_counts,
    with_masked_ids,
)
from ._dataset import DistributedDataset, weighted_means, weights_of
from ._reading import DistributedSignature
from ._sums import grid_step, on_grid, weights_on_grid
from ._workers import Chunk

# A column, and a feature's value for the training rows in each of its cells (see `_cells`).
ByCell = tuple[int, Floats]


def derive_features(
    data: DistributedDataset, like: DistributedSignature, seed: int
) -> tuple[Features, list[ByCell]]:
    large = large_columns(like.schema.n_levels)
    sums = cache(lambda: LevelSums(data, bool(like.classes_by_output), seed))

    def encode(j: int) -> list[tuple[Floats, Floats]]:
        with_counts = all(data.collect(_shows_counts, j).values())
        return _describe(data.add_exact(sums().by_cell, j, large[j] + 1), with_counts)

    return encode_columns(like.schema, encode)


def derived_values(chunk: Chunk, by_cell: list[ByCell], seed: int) -> list[Floats]:
    fold = _folds(chunk, seed)
    return [values[_cells(chunk, column, fold)] for column, values in by_cell]


class LevelSums:
    """What the workers must agree on for their sums to be exact."""

    def __init__(self, data: DistributedDataset, has_classes: bool, seed: int) -> None:
        self._n_rows, self._key, self._classes = data.n_rows, seed, None
        if has_classes:
            self._classes = indicated_classes(data.add_exact(count_kinds), MAX_STATISTICS)
        self._means = weighted_means(data, self._targets)[:, None]
        spreads = weighted_means(data, self._distances)
        self._steps = [grid_step(spread * data.n_rows) for spread in spreads]

    def by_cell(self, chunk: Chunk, column: int, n_codes: int) -> Floats:
        """The rows, the weight and each weighted, centred target, with a row for each."""
        cells, weight = _cells(chunk, column, _folds(chunk, self._key)), weights_of(chunk.rows)
        targets = map(on_grid, (self._targets(chunk.rows) - self._means) * weight, self._steps)
        amounts = [None, weights_on_grid(weight, self._n_rows), *targets]
        return np.array([np.bincount(cells, amount, n_codes * N_FOLDS) for amount in amounts])

    def _targets(self, data: Dataset) -> Floats:
        if self._classes is None:
            return data.targets[:MAX_STATISTICS]
        return (data.targets == self._classes[:, None]).astype(np.float64)

    def _distances(self, data: Dataset) -> Floats:
        return abs(self._targets(data) - self._means)


def _describe(sums: Floats, with_counts: bool) -> list[tuple[Floats, Floats]]:
    """Each feature of one column, by code and by cell. A cell passes for one heavy row."""
    n_rows, weight, *targets = sums
    counts = n_rows.reshape(-1, N_FOLDS).sum(axis=1)
    code, fold = np.divmod(np.arange(len(weight), dtype=np.int32), N_FOLDS)
    options = weight, fold.astype(np.uint8), False, PRIOR_ROWS
    found = [
        target_means(code, len(counts), total / np.where(weight > 0, weight, 1), *options)
        for total in targets
    ]
    found.append((counts * with_counts, counts[code] * with_counts))
    return [(known_only(lookup, counts), by_cell) for lookup, by_cell in found]


def _shows_counts(chunk: Chunk, column: int) -> bool:
    return shows_counts(chunk.rows.related, column)


def _folds(chunk: Chunk, seed: int) -> Ints:
    draws = with_masked_ids(chunk.rows.related).draws(seed, chunk.first_row, len(chunk.rows))
    return (draws * N_FOLDS).astype(np.intp)


def _cells(chunk: Chunk, column: int, fold: Ints) -> Ints:
    """A cell holds the rows of one level in one fold."""
    return chunk.rows.table.vectors[column].astype(np.intp) * N_FOLDS + fold


def count_kinds(chunk: Chunk) -> Ints:
    return count_by_kind(chunk.rows)
