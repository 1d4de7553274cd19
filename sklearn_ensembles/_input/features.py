"""Derives the features of a training set from its columns, and bins them."""

from queue import SimpleQueue

import numpy as np

from .._core.binning.binned import BinnedMatrix, DenseMatrix, SparseMatrix
from .._core.binning.columns import Columns
from .._core.binning.thresholds import choose_cuts
from .._model.features import Feature, Features
from .._model.model import Model
from .._utils.threads import map_on_threads
from .._utils.types import Array, Floats
from .categories import CategoryStatistics
from .dataset import Dataset
from .layout import Layout, bins_if_rare, category_cuts
from .table import Table

MIN_ROWS_TO_SORT_ON_THREADS = 10_000


class TrainingFeatures:
    """`features` tells a model how to read new rows; `matrix` holds the training rows, binned.

    `table` is the training table, followed by the values of the features that have a lookup.
    """

    def __init__(
        self,
        data: Dataset,
        n_levels: dict[int, int],
        max_bins: int,
        key: int,
        n_threads: int,
        coarsen_rare: bool = False,
    ) -> None:
        self._n_threads = n_threads
        self.statistics = CategoryStatistics(data, n_levels)
        self.mean_features: dict[int, range] = {}  # per column with statistics
        features, derived = self._derive(data, n_levels, key)
        self.features = Features.of(features)
        self.table = data.table.followed_by(derived)
        self._layout = Layout(self.features, data.table.n_columns)

        self.cuts = self._choose_cuts(n_levels, max_bins, coarsen_rare)
        self._bins = self._layout.bins(self.cuts)
        self.matrix = self._bin(self.table)

    def bin_new_rows(self, table: Table) -> BinnedMatrix:
        return self._bin(self._layout.of_new_rows(table))

    def as_trained(self, model: Model) -> Model:
        """The model for `table`."""
        return self._layout.as_trained(model)

    def _choose_cuts(
        self, n_levels: dict[int, int], max_bins: int, coarsen_rare: bool
    ) -> list[Floats]:
        view, n_rows, features = self.table.view(), self.table.n_rows, self.features
        is_large = n_rows >= MIN_ROWS_TO_SORT_ON_THREADS and not self.table.is_sparse
        n_threads = min(self._n_threads, len(features)) if is_large else 1
        # Allocated here, because malloc would keep what a short-lived thread frees.
        scratch = SimpleQueue[tuple[Floats, Array]]()
        for _ in range(n_threads):
            scratch.put((np.empty(n_rows), np.empty(n_rows + 1, np.int32)))

        def cuts(feature: int) -> Floats:
            if features.is_categorical[feature]:
                return category_cuts(n_levels[features.column[feature]])
            buffer, counts = scratch.get()
            try:
                values = _sorted_values(view, self._layout.source[feature], buffer, counts)
                most_bins = max_bins
                if coarsen_rare:
                    most_bins = bins_if_rare(_count_not_zero(values), n_rows, max_bins)
                return choose_cuts(values, n_rows - len(values), most_bins, counts)
            finally:
                scratch.put((buffer, counts))

        return map_on_threads(cuts, range(len(features)), n_threads)

    def _bin(self, table: Table) -> BinnedMatrix:
        if table.is_sparse:
            return SparseMatrix(self._bins, table.view())
        return DenseMatrix(self._bins, table.view(), self._n_threads)

    def _derive(
        self, data: Dataset, n_levels: dict[int, int], key: int
    ) -> tuple[list[Feature], list[Array]]:
        """All features in the order of their columns, and the values of those with a lookup."""
        statistics = self.statistics
        fold = statistics.draw_folds(key) if statistics.columns else np.empty(0)
        features: list[Feature] = []
        derived = []
        for j in range(data.table.n_columns):
            if j not in statistics.columns:
                features.append(Feature(j, j in n_levels))
                continue
            means = statistics.means(j, data.weight, fold)
            self.mean_features[j] = range(len(features), len(features) + len(means))
            for lookup, values in [*means, statistics.counts(j)]:
                features.append(Feature(j, lookup=lookup.tobytes()))
                derived.append(values)
        return features, derived


def _sorted_values(view: Columns, column: int, buffer: Floats, spare: Array) -> Floats:
    values = view.stored_values(column, buffer)
    if view.fits_single(column):  # which sorts twice as fast
        narrow = spare[: len(values)].view(np.float32)
        narrow[:] = values
        narrow.sort()
        values[:] = narrow
    else:
        values.sort()
    return values


def _count_not_zero(ascending: Floats) -> int:
    return len(ascending) - int(ascending.searchsorted(0, "right") - ascending.searchsorted(0))
