"""The features of large category columns, from sums by level and fold.

As in a local fit, a training row gets its level's mean over the other folds, so that no tree sees
the row's own target.
"""

import numpy as np

from .._core.binning.statistics import N_FOLDS, target_means
from .._input.categories import (
    MAX_STATISTICS,
    PRIOR_ROWS,
    known_only,
    large_columns,
    shows_counts,
    with_masked_ids,
)
from .._input.dataset import Dataset, indicated_classes
from .._input.schema import Schema
from .._model.features import Feature, Features
from .._utils.types import Floats, Ints
from ._crew import Piece
from ._spread import Spread
from ._sums import grid_step, on_grid, weights_on_grid
from ._weights import weighted_means, weights_of

# A column, and a feature's value for the training rows in each of its cells (see `_cells`).
ByCell = tuple[int, Floats]


def derive_features(
    data: Spread, schema: Schema, n_classes: int | None, key: int
) -> tuple[Features, list[ByCell]]:
    """All features in the order of their columns, and the values of those with a lookup."""
    n_levels = schema.n_levels
    large = large_columns(n_levels)
    sums = LevelSums(data, n_classes, key) if large else None
    features: list[Feature] = []
    by_cell: list[ByCell] = []
    for j in range(schema.n_columns):
        if sums is None or j not in large:
            features.append(Feature(j, j in n_levels))
            continue
        with_counts = all(data.collect(_shows_counts, j).values())
        for lookup, values in _describe(data.add_exact(sums.by_cell, j, large[j] + 1), with_counts):
            features.append(Feature(j, lookup=lookup.tobytes()))
            by_cell.append((j, values))
    return Features.of(features), by_cell


def derived_values(piece: Piece, by_cell: list[ByCell], key: int) -> list[Floats]:
    fold = _folds(piece, key)
    return [values[_cells(piece, column, fold)] for column, values in by_cell]


class LevelSums:
    """What the workers must agree on for their sums to be exact."""

    def __init__(self, data: Spread, n_classes: int | None, key: int) -> None:
        self._n_rows, self._key, self._classes = data.n_rows, key, None
        if n_classes is not None:
            self._classes = indicated_classes(data.add_exact(_count_classes), MAX_STATISTICS)
        self._means = weighted_means(data, self._targets)[:, None]
        spreads = weighted_means(data, self._distances)
        self._steps = [grid_step(spread * data.n_rows) for spread in spreads]

    def by_cell(self, piece: Piece, column: int, n_codes: int) -> Floats:
        """The rows, the weight and each weighted, centred target, with a row for each."""
        cells, weight = _cells(piece, column, _folds(piece, self._key)), weights_of(piece.rows)
        targets = map(on_grid, (self._targets(piece.rows) - self._means) * weight, self._steps)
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


def _shows_counts(piece: Piece, column: int) -> bool:
    return shows_counts(piece.rows.related, column)


def _folds(piece: Piece, key: int) -> Ints:
    draws = with_masked_ids(piece.rows.related).draws(key, piece.first_row, len(piece.rows))
    return (draws * N_FOLDS).astype(np.intp)


def _cells(piece: Piece, column: int, fold: Ints) -> Ints:
    """A cell holds the rows of one level in one fold."""
    return piece.rows.table.vectors[column].astype(np.intp) * N_FOLDS + fold


def _count_classes(piece: Piece) -> Ints:
    return np.bincount(piece.rows.classes, minlength=piece.rows.n_classes[0])
