"""Grows a forest's trees side by side, on one binned matrix."""

import threading
import zlib
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import joblib
import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._members.sampling import RowSampler
from .._model.arrays import narrowed
from .._model.features import Features
from .._model.trees import Trees
from .._trees.planter import Planter
from .._trees.settings import Growth
from .._utils.types import Floats, Ints
from .bag_features import BagFeatures

# Below this many rows over all trees, starting threads costs more than it saves.
MIN_ROWS_FOR_THREADS = 100_000


@dataclass(frozen=True)
class Batch:
    """The trees of one call to fit, and how to draw their rows again. It is plain data."""

    first_tree: int
    end_tree: int
    key: int
    sampling: dict[str, Any]  # the fields of a RowSampler
    rows: Ints | None  # of the user's X, if some had weight zero
    fingerprint: int

    @classmethod
    def of(
        cls, trees: range, key: int, data: Dataset, max_samples: float | None, bootstrap: bool
    ) -> Self:
        sampler = RowSampler.of(
            len(data), max_samples, replace=bootstrap, weight=data.weight, groups=data.groups
        )
        return cls(trees.start, trees.stop, key, vars(sampler), data.rows, fingerprint_of(data))

    @property
    def trees(self) -> range:
        return range(self.first_tree, self.end_tree)

    @property
    def sampler(self) -> RowSampler:
        return RowSampler(**self.sampling)

    @property
    def leaves_rows_out(self) -> bool:
        sampler = self.sampler
        return sampler.replace or (sampler.size or sampler.n_rows) < sampler.n_rows

    def counts(self, tree: int) -> Ints:
        """How often each row is in the tree's sample."""
        if not self.leaves_rows_out:
            return np.ones(self.sampler.n_rows, np.intp)
        return self.sampler.draw(derive_key(self.key, 2 * tree) % 2**32)

    def weights(self, tree: int, given: Floats | None) -> Floats:
        """What the tree weighs each row by. A draw with replacement has used the given weights."""
        counts = self.counts(tree).astype(np.float64)
        return counts if given is None or self.sampler.replace else counts * given

    def tree_key(self, tree: int) -> int:
        return derive_key(self.key, 2 * tree + 1)


def fingerprint_of(data: Dataset) -> int:
    """Tells whether a warm start has the rows that earlier trees were drawn from."""
    first_column = data.table.view().stored_values(0)
    return zlib.crc32(first_column.data, zlib.crc32(data.targets.data))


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
        return Planter(self.growth, self.data, features, poll=poll)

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
