"""Target encoding: the features that stand for a high-cardinality column, or a pair of them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import combinations, repeat
from typing import NamedTuple

import numpy as np

from .._core.binning.statistics import N_FOLDS, target_means
from .._core.types import Array, Floats, Ints
from .dataset import Dataset
from .encodings import Encoding
from .features import Feature, Features
from .held_out import RelatedRows
from .native_splits import level_bins, level_effects, training_bins
from .relations import sample_positions
from .schema import Pair, Schema, keys_of
from .table import MAX_NATIVE_LEVELS

# The most frequent classes get an encoded mean each. The others share a few: see `class_codes`.
MOST_INDICATED_CLASSES = 16
# The maximum number of encoded means per column. Further outputs get none.
MAX_STATISTICS = 32
# A category's mean is smoothed towards the overall mean, as if by this many rows.
PRIOR_ROWS = 10.0
# Training hides fewer ids than validation does, since the trees must learn known ones too.
MASKED_IDS = 0.6
MAX_PAIRED_COLUMNS = 8
# Bounds the size of the model: combinations over all pairs, times the features for each.
MOST_LOOKUP_ENTRIES = 1_000_000


class Encoded(NamedTuple):
    """One feature of a large column."""

    lookup: Floats  # by code
    in_training: Array
    is_categorical: bool = False


class Residuals(NamedTuple):
    """What is encoded where y alone would mislead, with shape (n_means, n_rows)."""

    values: Floats
    weights: Floats


class TargetEncoder:
    """Per column, the mean of each target and the number of rows, by level."""

    def __init__(self, data: Dataset, least_effect: float, residuals: Residuals | None) -> None:
        self.columns = large_columns(data.table_schema.n_levels)
        self._data, self._residuals = data, residuals
        if self.columns:
            self._n_codes = data.table_schema.n_codes
            self._native = native_columns(with_level_effects(data), least_effect)
            targets = encoded_targets(data) if residuals is None else residuals.values
            self._targets = targets[:MAX_STATISTICS]
            self._related = with_masked_ids(data.splitter.related)
            self._counts = {j: self._count(j) for j in self.columns}

    @property
    def n_means(self) -> int:
        """The number of target means, which are the first features of each column."""
        return len(self._targets)

    def encode(self, column: int, fold: Ints, seed: int) -> list[Encoded]:
        counts, codes = self._counts[column], self._codes(column)
        encoding = self._data.table_schema.encodings.get(column)
        if encoding and self._data.hides_ids and self._related.is_id_column(column):
            is_unknown = (np.arange(len(counts)) == encoding.unknown_code).astype(np.float64)
            return [Encoded(is_unknown, is_unknown[codes])]
        plain = plain_lookups(counts, self._related.is_id_column(column), encoding)
        bins = level_bins(counts) if column in self._native else []
        return [
            *self.means(column, self._data.weight, fold),
            *(Encoded(own, own[codes]) for own in plain),
            *(
                Encoded(own, training_bins(own, codes, column, self._related, seed), True)
                for own in bins
            ),
        ]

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

    def means(self, column: int, weight: Floats | None, fold: Ints) -> list[Encoded]:
        """The mean of each target by category. A training row's mean leaves out its own fold."""
        weights: Iterable[Floats] = repeat(np.ones(len(fold)) if weight is None else weight)
        weights = weights if self._residuals is None else self._residuals.weights
        codes, n_codes = self._codes(column), self._n_codes[column]
        options = fold, self._data.is_in_time_order, PRIOR_ROWS
        outputs = zip(self._targets, weights, strict=False)
        return [Encoded(*target_means(codes, n_codes, y, own, *options)) for y, own in outputs]

    def _codes(self, column: int) -> Ints:
        return self._data.table.vectors[column]

    def _count(self, column: int) -> Floats:
        return np.bincount(self._codes(column), minlength=self._n_codes[column]).astype(float)


def encoded_targets(data: Dataset) -> Floats:
    """What the means are taken of, with shape (n_means, n_rows)."""
    if data.n_classes is None:
        return data.filled_targets
    outputs = zip(data.filled_targets.astype(np.intp), data.n_classes, strict=True)
    return np.vstack([class_codes(np.bincount(y, minlength=n)).take(y, axis=1) for y, n in outputs])


def class_codes(counts: Ints) -> Floats:
    """From the class counts, what each class adds to each mean: (n_means, n_classes).

    The rarer classes are numbered, and each binary digit of that number gets a mean.
    """
    classes = np.arange(len(counts))
    if len(counts) <= 2:
        return classes[None] + 0.0
    place = np.argsort(-counts, kind="stable").argsort()
    number = np.maximum(place + 1 - MOST_INDICATED_CLASSES, 0)
    digits = number >> np.arange(int(number.max()).bit_length())[:, None] & 1
    return np.vstack([classes == classes[number == 0, None], digits], dtype=np.float64)


def with_masked_ids(related: RelatedRows) -> RelatedRows:
    """For the folds of target encoding, which hide the mean of each id that they treat as new."""
    fraction = related.relations.new_id_fraction if related.relations else 0.0
    return related.with_new_ids(MASKED_IDS * fraction)


def large_columns(n_levels: dict[int, int]) -> dict[int, int]:
    """The columns that get a target encoding, with their numbers of categories."""
    return {j: n for j, n in sorted(n_levels.items()) if n > MAX_NATIVE_LEVELS}


def plain_lookups(counts: Floats, is_id: bool, encoding: Encoding | None) -> list[Floats]:
    """The features that do not depend on y: each level's count, and which warm start added it.

    Missing values get the highest count, away from unknown ones, which have 0. An identifier shows
    no counts: new ids would all be taken for the few with the fewest rows.
    """
    lookups = [np.append(counts.sum() if counts[0] else 0, counts[1:]) * (not is_id)]
    if encoding and encoding.added_from:  # whose residuals differ from others of the same mean
        lookups.append(np.searchsorted(encoding.added_from, range(len(counts)), "right") + 0.0)
    return lookups


def native_columns(data: Dataset, least_effect: float) -> set[int]:
    """The large columns that get native splits too."""
    return {j for j, effect in (data.level_effects or {}).items() if effect >= least_effect}


def with_level_effects(data: Dataset) -> Dataset:
    """Measure the effects once for the whole dataset, so that its folds need not."""
    if data.level_effects is not None or not large_columns(data.table_schema.n_levels):
        return data
    rows, related = sample_positions(len(data)), data.splitter.related
    sample = replace(data, related=related).take(rows)
    return replace(data, level_effects=level_effects_in(sample))


def level_effects_in(sample: Dataset) -> dict[int, float]:
    """Of the user's columns."""
    schema, table = sample.table_schema, sample.table
    columns = [j for j in large_columns(schema.n_levels) if j < schema.n_columns]
    has_mean_for_each = (
        max(sample.n_classes or [0]) <= MOST_INDICATED_CLASSES
        and len(encoded_targets(sample)) <= MAX_STATISTICS
    )
    options = sample.n_classes, sample.splitter.related, has_mean_for_each
    return level_effects(columns, table, sample.filled_targets, *options)


def encode_columns(
    schema: Schema, encode: Callable[[int], Iterable[Encoded]]
) -> tuple[Features, list[tuple[int, Encoded]]]:
    """All features in the order of their columns, and the encoded ones with their columns.

    `encode(column)` gives each feature of a large column.
    """
    n_levels, features, encoded = schema.n_levels, [], []
    large = large_columns(n_levels)
    for j in range(schema.width):
        if j not in large:
            features.append(Feature(j, j in n_levels))
            continue
        for own in encode(j):
            features.append(Feature(j, own.is_categorical, own.lookup.tobytes()))
            encoded.append((j, own))
    return Features.of(features), encoded


def with_pairs(data: Dataset) -> Dataset:
    """With a column for each pair of large categorical columns that says something new."""
    schema = data.table_schema
    n_levels = schema.n_levels
    large = sorted((n, j) for j, n in large_columns(n_levels).items())
    columns = sorted(j for _, j in large[:MAX_PAIRED_COLUMNS])
    pairs = [Pair(a, b, np.unique(keys_of(data.table, a, b))) for a, b in combinations(columns, 2)]
    pairs = [p for p in pairs if len(p.keys) > 1 + max(n_levels[p.first], n_levels[p.second])]
    pairs.sort(key=lambda pair: len(pair.keys))
    n_features = 1 + min(len(encoded_targets(data)), MAX_STATISTICS)
    entries = np.cumsum([len(pair.keys) * n_features for pair in pairs])
    schema = replace(schema, pairs=tuple(pairs[: entries.searchsorted(MOST_LOOKUP_ENTRIES)]))
    # Relations first, as a pair would pass for an identifier.
    data = data.with_related_rows()
    return replace(data, schema=schema, table=schema.with_pair_columns(data.table))
