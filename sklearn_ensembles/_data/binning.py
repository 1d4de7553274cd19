"""Derives the features of a training set from its columns, and bins them."""

from queue import SimpleQueue

import numpy as np

from .._core.binning.binned import BinnedMatrix, DenseMatrix, SparseMatrix
from .._core.binning.columns import Columns
from .._core.binning.thresholds import choose_thresholds
from .._core.types import Array, Floats
from .._runtime.parallel import map_on_threads
from .dataset import Dataset
from .features import Features, Layout
from .native_splits import STRONG_EFFECT
from .table import Table
from .target_encoding import Residuals, TargetEncoder, encode_columns

MIN_ROWS_TO_SORT_ON_THREADS = 10_000


class BinnedData:
    """`features` tells a model how to read new rows; `matrix` holds the training rows, binned.

    `table` is the training table, followed by the values of the features that have a lookup.
    """

    def __init__(
        self,
        data: Dataset,
        max_bins: int,
        seed: int,
        n_threads: int,
        coarsen_rare: bool = False,
        least_effect: float = STRONG_EFFECT,
        residuals: Residuals | None = None,
    ) -> None:
        self._n_threads, schema = n_threads, data.table_schema
        self.encoder = encoder = TargetEncoder(data, least_effect, residuals)
        fold = encoder.draw_folds(seed) if encoder.columns else np.empty(0, np.uint8)
        self.features, encoded = encode_columns(schema, lambda j: encoder.encode(j, fold, seed))
        self.table = data.table.followed_by([own.in_training for _, own in encoded])
        self.layout = Layout(self.features, schema.width)
        self.thresholds = self._choose_thresholds(schema.n_codes, max_bins, coarsen_rare)
        self._bins = self.layout.bins(self.thresholds)
        self.matrix = self._bin(self.table)

    def bin_new_rows(self, table: Table) -> BinnedMatrix:
        return self._bin(self.layout.of_new_rows(table))

    def _choose_thresholds(
        self, n_codes: dict[int, int], max_bins: int, coarsen_rare: bool
    ) -> list[Floats]:
        view, n_rows, features = self.table.view(), self.table.n_rows, self.features
        is_large = n_rows >= MIN_ROWS_TO_SORT_ON_THREADS and not self.table.is_sparse
        n_threads = min(self._n_threads, len(features)) if is_large else 1
        # Allocated here, because malloc would keep what a short-lived thread frees.
        scratch = SimpleQueue[tuple[Floats, Array]]()
        for _ in range(n_threads):
            scratch.put((np.empty(n_rows), np.empty(n_rows + 1, np.int32)))

        def thresholds(feature: int) -> Floats:
            if features.is_categorical[feature]:
                return category_thresholds(features, feature, n_codes)
            buffer, counts = scratch.get()
            try:
                values = _sorted_values(view, self.layout.source[feature], buffer, counts)
                most_bins = max_bins
                if coarsen_rare:
                    most_bins = bins_if_rare(_count_not_zero(values), n_rows, max_bins)
                return choose_thresholds(values, n_rows - len(values), most_bins, counts)
            finally:
                scratch.put((buffer, counts))

        return list(map_on_threads(thresholds, range(len(features)), n_threads))

    def _bin(self, table: Table) -> BinnedMatrix:
        if table.is_sparse:
            return SparseMatrix(self._bins, table.view())
        return DenseMatrix(self._bins, table.view(), self._n_threads)


def category_thresholds(features: Features, feature: int, n_codes: dict[int, int]) -> Floats:
    """Placeholders for a categorical feature: the kernels read only how many there are."""
    last_bin = features.by_code(feature, n_codes[features.column[feature]]).max()
    return np.zeros((int(last_bin) - 1, 2))


def bins_if_rare(n_not_zero: int, n_rows: int, max_bins: int) -> int:
    """Fewer bins for a column that is nearly all zero, or word counts would swamp histograms."""
    return min(max(4, n_not_zero // 20), max_bins) if n_not_zero < n_rows // 100 else max_bins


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
