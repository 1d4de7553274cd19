"""Where the features lie in a table that is about to be binned."""

from dataclasses import replace

import numpy as np

from .._core.binning.binned import Bins
from .._model.features import Feature, Features
from .._model.model import Model
from .._utils.types import Floats
from .table import Table


class Layout:
    """The encoded columns come first, followed by the values of the features that have a lookup."""

    def __init__(self, features: Features, n_columns: int) -> None:
        self.features = features
        self._derived = np.flatnonzero(np.diff(features.lookup_start)).tolist()
        self.width = n_columns + len(self._derived)
        self.source = features.column.copy()  # of each feature
        self.source[self._derived] = np.arange(n_columns, self.width)

    def of_new_rows(self, table: Table) -> Table:
        features = self.features
        derived = [features.lookup(f)[table.vectors[features.column[f]]] for f in self._derived]
        return table.followed_by(derived)

    def as_trained(self, model: Model) -> Model:
        """The model for such a table: trees see the leak-free statistics if those are theirs."""
        source = dict(zip(self.features, self.source.tolist(), strict=True))
        features = [
            Feature(source[f], f.is_categorical) if f in source else f for f in model.features
        ]
        return replace(model, n_columns=self.width, features=Features.of(features))

    def bins(self, cuts: list[Floats]) -> Bins:
        return Bins(self.source, self.features.is_categorical, cuts)


def category_cuts(n_levels: int) -> Floats:
    """Only their number matters."""
    return np.zeros((n_levels - 1, 2))


def bins_if_rare(n_not_zero: int, n_rows: int, max_bins: int) -> int:
    """Fewer for a column that is nearly all zero, or a vocabulary would swamp the histograms."""
    return min(max(4, n_not_zero // 20), max_bins) if n_not_zero < n_rows // 100 else max_bins
