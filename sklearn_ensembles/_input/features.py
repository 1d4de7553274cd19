"""Derives the features of a training set from its columns, and bins them."""

from dataclasses import replace

import numpy as np

from .._core.binned import BinnedMatrix, Bins, DenseMatrix, SparseMatrix
from .._core.columns import Columns
from .._core.thresholds import choose_cuts
from .._model.features import Feature, Features
from .._model.model import Model
from .._utils.threads import map_on_threads
from .._utils.types import Array, Floats
from .dataset import Dataset
from .table import Table
from .target_statistics import N_FOLDS, target_means

# Free choice among more levels than this fits noise, so they get target statistics instead.
MAX_NATIVE_LEVELS = 16
# With more classes or outputs, only the most frequent classes or the first outputs get a statistic.
MAX_STATISTICS = 16
MIN_ROWS_TO_SORT_ON_THREADS = 10_000


class TrainingFeatures:
    """`features` tells a model how to read new rows; `matrix` holds the training rows, binned."""

    def __init__(
        self, data: Dataset, n_levels: dict[int, int], max_bins: int, key: int, n_threads: int
    ) -> None:
        self._n_threads = n_threads
        features, derived = _derive(data, n_levels, key)
        self.features = Features.of(features)
        self.table = data.table.followed_by(derived)
        self._source = self.features.column.copy()  # of each feature in that table
        self._derived = [i for i, feature in enumerate(features) if feature.lookup]
        self._source[self._derived] = data.table.n_columns + np.arange(len(derived))

        view = self.table.view()

        def cuts(feature: int) -> Floats:
            if features[feature].is_categorical:
                return np.zeros((n_levels[features[feature].column] - 1, 2))
            return _cuts(view, self._source[feature], max_bins)

        is_large = len(data) >= MIN_ROWS_TO_SORT_ON_THREADS and not data.table.is_sparse
        all_cuts = map_on_threads(cuts, range(len(features)), n_threads if is_large else 1)
        self.bins = Bins(self._source, self.features.is_categorical, all_cuts)
        self.matrix = self._bin(self.table)

    def bin_new_rows(self, table: Table) -> BinnedMatrix:
        features = self.features
        derived = [features.lookup(f)[table.vectors[features.column[f]]] for f in self._derived]
        return self._bin(table.followed_by(derived))

    def as_trained(self, model: Model) -> Model:
        """The model for `table`, where trees see the leak-free statistics if those are theirs."""
        source = dict(zip(self.features, self._source.tolist(), strict=True))
        features = [
            Feature(source[f], f.is_categorical) if f in source else f for f in model.features
        ]
        return replace(model, n_columns=self.table.n_columns, features=Features.of(features))

    def _bin(self, table: Table) -> BinnedMatrix:
        if table.is_sparse:
            return SparseMatrix(self.bins, table.view())
        return DenseMatrix(self.bins, table.view(), self._n_threads)


def _derive(data: Dataset, n_levels: dict[int, int], key: int) -> tuple[list[Feature], list[Array]]:
    """All features in the order of their columns, and the training values of those with lookups."""
    large = {j: n for j, n in n_levels.items() if n > MAX_NATIVE_LEVELS}
    features = [Feature(j, j in n_levels) for j in range(data.table.n_columns) if j not in large]
    derived: list[Array] = []
    if not large:
        return features, derived

    unit = np.arange(len(data)) if data.groups is None else np.unique_inverse(data.groups)[1]
    fold = np.random.default_rng(key).permutation(unit.max() + 1)[unit] % N_FOLDS
    targets = data.as_quantities(MAX_STATISTICS)[:MAX_STATISTICS]
    for j, n in sorted(large.items()):
        codes = data.table.vectors[j]
        counts = np.bincount(codes, minlength=n + 1).astype(np.float64)
        statistics = [target_means(codes, n + 1, target, data.weight, fold) for target in targets]
        for lookup, values in [*statistics, (counts, counts[codes])]:
            # Levels that only held-out rows have are unknown, and so count as missing.
            features.append(Feature(j, lookup=np.where(counts > 0, lookup, lookup[0]).tobytes()))
            derived.append(values)
    return sorted(features, key=lambda feature: feature.column), derived


def _cuts(view: Columns, column: int, max_bins: int) -> Floats:
    values = view.stored_values(column)
    values.sort()
    return choose_cuts(values, view.n_rows - len(values), max_bins)
