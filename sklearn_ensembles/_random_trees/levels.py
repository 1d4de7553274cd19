"""The features of random trees, and the guards that catch values too rare to be in a sample."""

from functools import cache

import numpy as np

from .._core.deep.random_grower import GUARD
from .._core.draws import uniform_draws
from .._core.types import Array, Bools, Ints, sum_by
from .._data.dataset import Dataset
from .._data.features import Feature, Features
from .._data.table import Table

# A feature has 256 bins: these, one for missing values, and one for categories seen at most once.
LEVEL_BINS = 254
NO_GUARDS = np.empty(0, GUARD)
NO_GUARD = 0.0, -1, False, False


def features_of(data: Dataset, with_rarity: bool) -> Features:
    """A categorical column is split by sets of categories, and `with_rarity` also by frequency.

    Rarity is minus the logarithm of a category's count, and an unknown category counts as seen
    once. So a long column of ids is constant in both features, and is never split.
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
    """Assign categories to bins in turn, the most common first. Few categories need no lookup."""
    if len(counts) <= LEVEL_BINS + 2:
        return b""
    rank = np.argsort(-counts[1:], kind="stable").argsort()
    bins = np.where(counts[1:] > 1, 1 + rank % LEVEL_BINS, LEVEL_BINS + 1)
    return np.append(0.0, bins).tobytes()


class Guards:
    """Extra splits for values too rare to be in a tree's sample, which no random split isolates.

    A guard catches the categories that are rarer than any in the sample. In a numeric column it
    catches what the sample lacks: missing values, one side of a 0/1 flag, or one end of an ordered
    categorical. With a sample of n rows, it catches at most one row in n, on average.
    """

    def __init__(self, features: Features, data: Dataset) -> None:
        self._features, self._table = features, data.table
        self._encodings, self._may_have_nan = data.table_schema.encodings, _may_have_nan(data.table)
        self._last_feature = np.bincount(features.column).cumsum() - 1  # a category's rarity
        self._columns = data.table.view()
        self._range = cache(lambda j: _range_of(self._values(j)))
        self._has_missing = cache(lambda j: np.isnan(self._values(j)).any())

    def draw(self, rows: Ints, columns: Ints, max_depth: int, seed: int) -> Array:
        """One for each depth. The columns take turns at random."""
        turns = columns[uniform_draws(seed, 0, len(columns)).argsort()[:max_depth]]
        return np.array([self._guard(column, rows) for column in turns.tolist()], GUARD)

    def _values(self, column: int) -> Array:
        """With one zero for all that a sparse column leaves out."""
        stored = self._columns.stored_values(column)
        return stored if len(stored) == self._table.n_rows else np.append(stored, 0)

    def _guard(self, column: int, rows: Ints) -> tuple[float, int, bool, bool]:
        feature, values = self._last_feature[column], self._table.cells(column, rows)
        if len(lookup := self._features.lookup(feature)):
            rarest = lookup[values].max()
            return (rarest, feature, False, False) if rarest < lookup.max() else NO_GUARD
        low, high = _range_of(values)
        has_nan = bool(self._may_have_nan[column] and np.isnan(values).any())
        is_ordered = column in self._encodings and self._encodings[column].is_ordered
        if is_ordered or (low == high and self._range(column) == (0, 1)):
            if high < self._range(column)[1]:
                return high, feature, False, has_nan
            if low > self._range(column)[0]:
                return np.nextafter(float(low), -np.inf), feature, True, not has_nan
        lacks_missing = self._may_have_nan[column] and not has_nan and self._has_missing(column)
        return (np.inf, feature, False, False) if lacks_missing else NO_GUARD


def _range_of(values: Array) -> tuple[float, float]:
    return np.fmin.reduce(values), np.fmax.reduce(values)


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
