"""The features that stand for a category column with many levels."""

import numpy as np

from .._core.binning.statistics import N_FOLDS, target_means
from .._utils.types import Floats, Ints
from .dataset import Dataset

# Free choice among more levels than this fits noise, so they get target statistics instead.
MAX_NATIVE_LEVELS = 16
# With more classes or outputs, only the most frequent classes or the first outputs get one.
MAX_STATISTICS = 16
# A level's mean is drawn towards the overall one, as if by this many rows.
PRIOR_ROWS = 10.0


class CategoryStatistics:
    """Per column, the mean of each target and the number of rows, by level."""

    def __init__(self, data: Dataset, n_levels: dict[int, int]) -> None:
        self.columns = large_columns(n_levels)
        self._data = data
        if self.columns:
            self._targets = data.as_quantities(MAX_STATISTICS)[:MAX_STATISTICS]
            self._unit = np.arange(len(data)) if data.groups is None else data.groups
            self._counts = {j: self._count(j) for j in self.columns}

    def counts(self, column: int) -> tuple[Floats, Floats]:
        """By code and by row."""
        counts = self._counts[column]
        return known_only(counts, counts), counts[self._codes(column)]

    def draw_folds(self, key: int) -> Ints:
        """Groups stay whole, and rows in time order form consecutive blocks."""
        if self._data.is_in_time_order:
            return (np.arange(len(self._data)) * N_FOLDS // len(self._data)).astype(np.uint8)
        unit = np.unique_inverse(self._unit)[1] if self._data.groups is not None else self._unit
        return (np.random.default_rng(key).permutation(unit.max() + 1) % N_FOLDS).astype(np.uint8)[
            unit
        ]

    def means(self, column: int, weight: Floats | None, fold: Ints) -> list[tuple[Floats, Floats]]:
        """For each target: by code, and by row without the row's fold."""
        weight = np.ones(len(fold)) if weight is None else weight
        codes, n_codes = self._codes(column), self.columns[column] + 1
        options = fold, self._data.is_in_time_order, PRIOR_ROWS
        found = [target_means(codes, n_codes, y, weight, *options) for y in self._targets]
        return [(known_only(lookup, self._counts[column]), by_row) for lookup, by_row in found]

    def _codes(self, column: int) -> Ints:
        return self._data.table.vectors[column]

    def _count(self, column: int) -> Floats:
        return np.bincount(self._codes(column), minlength=self.columns[column] + 1).astype(float)


def large_columns(n_levels: dict[int, int]) -> dict[int, int]:
    """Those that get statistics, with their numbers of levels."""
    return {j: n for j, n in sorted(n_levels.items()) if n > MAX_NATIVE_LEVELS}


def known_only(lookup: Floats, counts: Floats) -> Floats:
    """Levels that only held-out rows have are unknown, and so count as missing."""
    return np.where(counts > 0, lookup, lookup[0])
