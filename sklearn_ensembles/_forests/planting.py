"""Grows a forest's trees side by side, on one binned matrix."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import numpy as np

from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._model.arrays import narrowed
from .._model.features import Features
from .._model.trees import Trees
from .._trees.planter import Planter
from .._trees.settings import Growth
from .._utils.types import Floats, Ints
from .bag_features import BagFeatures
from .batch import Batch

# Below this many rows over all trees, starting threads costs more than it saves.
MIN_ROWS_FOR_THREADS = 100_000


class Grown(NamedTuple):
    features: Features
    tree: Trees
    leaves: Ints | None  # of the rows in its sample, if they were asked for


@dataclass(frozen=True)
class Planting:
    """All that the trees of a batch are grown from. It can be sent to another process."""

    batch: Batch
    growth: Growth
    data: Dataset
    n_levels: dict[int, int]
    max_bins: int
    balances_samples: bool
    keeps_leaves: bool

    def bin(self, n_threads: int) -> TrainingFeatures:
        return TrainingFeatures(self.data, self.n_levels, self.max_bins, self.batch.key, n_threads)

    def make_planter(
        self, training: TrainingFeatures, poll: Callable[[], None] = lambda: None
    ) -> Planter:
        """For one thread."""
        features = BagFeatures(training) if training.mean_features else training
        return Planter(self.growth, self.data, features, poll=poll, n_trees=len(self.batch.trees))

    def on_threads(
        self, training: TrainingFeatures, n_threads: int
    ) -> Generator[Grown, None, None]:
        """The trees in order, as they are done."""
        of_thread, is_over = threading.local(), threading.Event()

        def stop_if_over() -> None:
            if is_over.is_set():
                raise InterruptedError

        def grow(tree: int) -> Grown:
            if not hasattr(of_thread, "planter"):
                of_thread.planter = self.make_planter(training, stop_if_over)
            return self.grow(of_thread.planter, tree)

        if len(self.data) * len(self.batch.trees) < MIN_ROWS_FOR_THREADS:
            n_threads = 1
        parallel = joblib.Parallel(
            n_threads, prefer="threads", require="sharedmem", return_as="generator"
        )
        try:
            yield from parallel(map(joblib.delayed(grow), self.batch.trees))
        finally:
            is_over.set()  # after a stop, an error or Ctrl-C, the threads give up their trees

    def grow(self, planter: Planter, tree: int) -> Grown:
        weight, key = self.batch.weights(tree, self.data.weight), self.batch.tree_key(tree)
        if self.balances_samples:
            weight = _balanced(weight, self.data.targets)
        if isinstance(planter.training, BagFeatures):
            planter.training.learn_from(weight, key)
        grown, leaves = planter.grow(weight, key)
        return Grown(
            planter.training.features, grown, narrowed(leaves) if self.keeps_leaves else None
        )


def _balanced(weight: Floats, classes: Floats) -> Floats:
    factors = np.ones(len(weight))
    for codes in classes.astype(np.intp):
        totals = np.bincount(codes, weight)
        factors *= (totals.mean() / np.where(totals > 0, totals, np.inf))[codes]
    return weight * factors
