"""Grows a forest's trees on a Dask cluster, in batches."""

import math
import threading
from collections.abc import Generator
from dataclasses import replace
from typing import Any

from .._input.features import TrainingFeatures
from .._utils.cluster import Shipment
from .planting import Grown, Planting

# More than one, so that a slow worker does not hold up the rest.
BATCHES_PER_THREAD = 4


class Plot:
    """A worker's copy of the planting. The first batch bins its rows for all the others."""

    def __init__(self, planting: Planting) -> None:
        self._planting, self._lock = planting, threading.Lock()
        self._training: TrainingFeatures | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Plot, (self._planting,)

    def grow(self, trees: range) -> tuple[list[Grown], bool]:
        """The trees, and whether all trees of the forest have the same features."""
        with self._lock:
            if self._training is None:
                self._training = self._planting.bin(n_threads=1)
        planter = self._planting.make_planter(self._training)
        grown = [self._planting.grow(planter, tree) for tree in trees]
        return grown, not self._training.mean_features


def grow_on_cluster(planting: Planting) -> Generator[Grown, None, None]:
    """The same trees in the same order as `Planting.on_threads`."""
    # The table holds all that trees read of the user's X.
    shipment = Shipment(Plot(replace(planting, data=replace(planting.data, X=None))))
    trees = planting.batch.trees
    size = math.ceil(len(trees) / (BATCHES_PER_THREAD * shipment.n_threads))
    batches = (trees[start : start + size] for start in range(0, len(trees), size))
    shared = None
    for grown, have_same_features in shipment.map(Plot.grow, batches):
        if have_same_features and shared is None:
            shared = grown[0].features  # one object, or the model would compare them all
        yield from (one if shared is None else one._replace(features=shared) for one in grown)
