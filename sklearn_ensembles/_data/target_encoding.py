"""Target encoding: the features that stand for a category column with many levels, or a pair."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import combinations

import numpy as np

from .._core.binning.statistics import N_FOLDS, target_means
from .._core.types import Floats, Ints
from .dataset import Dataset
from .features import Feature, Features
from .held_out import RelatedRows
from .schema import Pair, Schema, keys_of
from .table import MAX_NATIVE_LEVELS

# With more classes or outputs, only the most frequent classes or the first outputs get one.
MAX_STATISTICS = 16
# A level's mean is drawn towards the overall one, as if by this many rows.
PRIOR_ROWS = 10.0
# Training hides fewer ids than validation does, since the trees must learn known ones too.
MASKED_IDS = 0.6
MAX_PAIRED_COLUMNS = 8
# Bounds the size of the model: combinations over all pairs, times statistics for each.
MOST_LOOKUP_ENTRIES = 1_000_000


class TargetEncoder:
    """Per column, the mean of each target and the number of rows, by level."""

    def __init__(self, data: Dataset) -> None:
        self.columns = large_columns(data.table_schema.n_levels)
        self._data = data
        if self.columns:
            self._targets = data.regression_targets(MAX_STATISTICS)[:MAX_STATISTICS]
            self._related = with_masked_ids(data.splitter.related)
            self._counts = {j: self._count(j) for j in self.columns}

    def counts(self, column: int) -> tuple[Floats, Floats]:
        """By code and by row."""
        counts = self._counts[column] * shows_counts(self._related, column)
        return known_only(counts, counts), counts[self._codes(column)]

    def draw_folds(self, seed: int) -> Ints:
        """Related rows stay together, and rows in time order form consecutive blocks.

        A level that lies within one fold has no mean in training, just like one never seen.
        """
        if self._data.is_in_time_order:
            return (np.arange(len(self._data)) * N_FOLDS // len(self._data)).astype(np.uint8)
        block = self._related.blocks(seed)
        n_blocks = len(self._data) if block is None else block.max() + 1
        fold = (np.random.default_rng(seed).permutation(n_blocks) % N_FOLDS).astype(np.uint8)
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


def encode_columns(
    schema: Schema, encode: Callable[[int], Iterable[tuple[Floats, Floats]]]
) -> tuple[Features, list[tuple[int, Floats]]]:
    """All features in the order of their columns, and the training values of the encoded ones.

    `encode(column)` gives each feature of a large column, by code and for the training rows.
    """
    n_levels, features, values = schema.n_levels, [], []
    large = large_columns(n_levels)
    for j in range(schema.width):
        if j not in large:
            features.append(Feature(j, j in n_levels))
            continue
        for lookup, in_training in encode(j):
            features.append(Feature(j, lookup=lookup.tobytes()))
            values.append((j, in_training))
    return Features.of(features), values


def with_pairs(data: Dataset) -> Dataset:
    """With a column for each pair of large category columns that says something new."""
    schema = data.table_schema
    n_levels = schema.n_levels
    large = sorted((n, j) for j, n in large_columns(n_levels).items())
    columns = sorted(j for _, j in large[:MAX_PAIRED_COLUMNS])
    pairs = [Pair(a, b, np.unique(keys_of(data.table, a, b))) for a, b in combinations(columns, 2)]
    pairs = [p for p in pairs if len(p.keys) > 1 + max(n_levels[p.first], n_levels[p.second])]
    pairs.sort(key=lambda pair: len(pair.keys))
    n_statistics = 1 + len(data.regression_targets(MAX_STATISTICS)[:MAX_STATISTICS])
    entries = np.cumsum([len(pair.keys) * n_statistics for pair in pairs])
    schema = replace(schema, pairs=tuple(pairs[: entries.searchsorted(MOST_LOOKUP_ENTRIES)]))
    # Relations first, as a pair would pass for an identifier.
    data = data.with_related_rows()
    return replace(data, schema=schema, table=schema.with_pair_columns(data.table))
