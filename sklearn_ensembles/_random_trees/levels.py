"""The features of random trees, and the guards that catch values too rare to be in a sample."""

import numpy as np

from .._core.draws import uniform_draws
from .._core.types import Array, Bools, Floats, Ints, sum_by
from .._data.dataset import Dataset
from .._data.features import Feature, Features
from .._data.table import Table

# A feature has 256 bins: one for missing values, these, and one for levels seen once or never.
LEVEL_BINS = 254
NO_GUARDS = np.empty(0, np.int32), np.empty(0)


def features_of(data: Dataset, with_rarity: bool) -> Features:
    """A category column is split into sets of levels, and `with_rarity` also by how rare they are.

    Rarity is minus the logarithm of a level's count, and an unknown level counts as seen once. So
    a long column of ids is constant in both features, and is never split.
    """
    features, n_codes = [], data.table_schema.n_codes
    for j in range(data.table.n_columns):
        if j not in n_codes:
            features.append(Feature(j))
            continue
        codes = data.table.column(j)
        counts = np.bincount(codes, minlength=n_codes[j])
        features.append(Feature(j, True, _bins_of_many_levels(counts)))
        if with_rarity:
            totals = counts if data.weight is None else sum_by(codes, data.weight, n_codes[j])
            features.append(Feature(j, False, (-np.log(np.maximum(totals, 1.0))).tobytes()))
    return Features.of(features)


def _bins_of_many_levels(counts: Ints) -> bytes:
    """The levels are dealt to the bins, the most common first. Few levels need no lookup."""
    if len(counts) <= LEVEL_BINS + 2:
        return b""
    rank = np.argsort(-counts[1:], kind="stable").argsort()
    bins = np.where(counts[1:] > 1, 1 + rank % LEVEL_BINS, LEVEL_BINS + 1)
    return np.append(0.0, bins).tobytes()


class Guards:
    """A sample of a few hundred rows lacks the rarest values, so no random split parts them off.

    A guard does. It catches the levels that are rarer than any in the sample, or else missing
    numbers if the sample has none. With a sample of n, that is at most one row in n, on average.
    """

    def __init__(self, features: Features, table: Table) -> None:
        # By column: its feature, how rare each row's value is, and how rare any can be.
        self._rarity: dict[int, tuple[int, Array, float]] = {}
        may_have_nan = _may_have_nan(table)
        for feature in np.flatnonzero(~features.is_categorical).tolist():
            j, lookup = int(features.column[feature]), features.lookup(feature)
            if len(lookup):
                self._rarity[j] = feature, lookup[table.column(j)], lookup.max()
            elif may_have_nan[j] and (is_missing := np.isnan(table.column(j))).any():
                self._rarity[j] = feature, is_missing, True

    def draw(self, rows: Ints, columns: Ints, max_depth: int, seed: int) -> tuple[Ints, Floats]:
        """A feature or -1, and a threshold, for each depth. The columns take turns at random."""
        if not self._rarity:
            return NO_GUARDS
        turns = columns[uniform_draws(seed, 0, len(columns)).argsort()[:max_depth]]
        features, thresholds = np.full(len(turns), -1, np.int32), np.zeros(len(turns))
        for depth, column in enumerate(turns.tolist()):
            if column in self._rarity:
                feature, by_row, most = self._rarity[column]
                if (rarest := by_row[rows].max()) < most:
                    features[depth] = feature
                    thresholds[depth] = np.inf if by_row.dtype == bool else rarest
        return features, thresholds


def _may_have_nan(table: Table) -> Bools:
    """By column. One pass over a matrix is much faster than one for each of its columns."""
    found, matrix = np.zeros(table.n_columns, bool), table.matrix
    if table.is_sparse:
        entries = np.flatnonzero(np.isnan(matrix.data))
        found[matrix.indptr.searchsorted(entries, "right") - 1] = True
    elif matrix is not None and np.isnan(matrix.min()):
        found[:] = np.isnan(matrix.min(axis=0))
    found[list(table.vectors)] = True
    return found
