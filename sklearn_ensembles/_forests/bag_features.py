"""Gives each tree target statistics from its own sample.

Statistics from all rows would leak into the out-of-bag predictions, even with each row's own fold
left out: a tree learns a level's total from the rows it sees, and so what that fold must hold.
"""

import numpy as np

from .._core.binning.binned import Bins
from .._core.binning.overlay import Overlay, bins_of
from .._input.features import TrainingFeatures
from .._model.features import Features
from .._utils.types import Floats

# A statistic is stored as its rank on a grid, so that a lookup table per tree stays small.
N_RANKS = 255
GRID_ROWS = 2048


class BagFeatures:
    """Stands in for the training features, for one thread."""

    def __init__(self, training: TrainingFeatures) -> None:
        self._training, self.features = training, training.features
        own = [feature for features in training.mean_features.values() for feature in features]
        rank_cuts = np.arange(1.0, N_RANKS)[:, None] + [0, 1]
        cuts = list(training.cuts)
        for feature in own:
            cuts[feature] = rank_cuts
        bins = Bins(self.features.column, self.features.is_categorical, cuts)
        self.matrix = Overlay(training.matrix, bins, own)

    def learn_from(self, weight: Floats, key: int) -> None:
        statistics = self._training.statistics
        fold, in_bag = statistics.draw_folds(key), np.flatnonzero(weight)
        grid_rows = in_bag[:: 1 + len(in_bag) // GRID_ROWS]
        places = np.arange(1, N_RANKS) * len(grid_rows) // N_RANKS
        features = list(self._training.features)
        for column, own in self._training.mean_features.items():
            for f, (lookup, by_row) in zip(
                own, statistics.means(column, weight, fold), strict=True
            ):
                grid = _just_above(np.sort(by_row[grid_rows])[places])
                self.matrix.own_bins(f)[:] = bins_of(grid, by_row)
                ranks = bins_of(grid, lookup).astype(np.float64)
                features[f] = features[f]._replace(lookup=ranks.tobytes())
        self.features = Features.of(features)


def _just_above(grid: Floats) -> Floats:
    """So that means which are equal but for rounding get the same rank."""
    return grid + 1e-9 * (grid[-1] - grid[0])
