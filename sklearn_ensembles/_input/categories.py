"""The features that stand for a category column with many levels."""

import numpy as np

from .._core.binning.statistics import N_FOLDS, target_means
from .._utils.types import Floats, Ints
from .dataset import Dataset
from .held_out import RelatedRows
from .table import MAX_NATIVE_LEVELS

# With more classes or outputs, only the most frequent classes or the first outputs get one.
MAX_STATISTICS = 16
# A level's mean is drawn towards the overall one, as if by this many rows.
PRIOR_ROWS = 10.0
# Training hides fewer ids than validation does, since the trees must learn known ones too.
MASKED_IDS = 0.6


class CategoryStatistics:
    """Per column, the mean of each target and the number of rows, by level."""

    def __init__(self, data: Dataset, n_levels: dict[int, int]) -> None:
        self.columns = large_columns(n_levels)
        self._data = data
        if self.columns:
            self._targets = data.as_quantities(MAX_STATISTICS)[:MAX_STATISTICS]
            self._related = with_masked_ids(data.splitter.related)
            self._counts = {j: self._count(j) for j in self.columns}

    def counts(self, column: int) -> tuple[Floats, Floats]:
        """By code and by row."""
        counts = self._counts[column] * shows_counts(self._related, column)
        return known_only(counts, counts), counts[self._codes(column)]

    def draw_folds(self, key: int) -> Ints:
        """Related rows stay together, and rows in time order form consecutive blocks.

        A level that lies within one fold has no mean in training, just like one never seen.
        """
        if self._data.is_in_time_order:
            return (np.arange(len(self._data)) * N_FOLDS // len(self._data)).astype(np.uint8)
        block = self._related.blocks(key)
        n_blocks = len(self._data) if block is None else block.max() + 1
        fold = (np.random.default_rng(key).permutation(n_blocks) % N_FOLDS).astype(np.uint8)
        return fold if block is None else fold[block]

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


def with_masked_ids(related: RelatedRows) -> RelatedRows:
    """For the folds of target encoding, which hide the mean of each id that they treat as new."""
    fraction = related.relations.new_id_fraction if related.relations else 0.0
    return related.with_new_ids(MASKED_IDS * fraction)


def shows_counts(related: RelatedRows, column: int) -> bool:
    """Not for an identifier: new ids would all be taken for the few with the fewest rows."""
    return related.relations is None or related.relations.id_column != column


def large_columns(n_levels: dict[int, int]) -> dict[int, int]:
    """Those that get statistics, with their numbers of levels."""
    return {j: n for j, n in sorted(n_levels.items()) if n > MAX_NATIVE_LEVELS}


def known_only(lookup: Floats, counts: Floats) -> Floats:
    """Levels that only held-out rows have are unknown, and so count as missing."""
    return np.where(counts > 0, lookup, lookup[0])
