"""Grows a forest's trees side by side, on one binned matrix."""

import threading
import zlib
from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._members.sampling import RowSampler
from .._model.trees import Trees
from .._trees.planter import Planter
from .._trees.settings import Growth
from .._utils.types import Floats, Ints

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

    def tree_key(self, tree: int) -> int:
        return derive_key(self.key, 2 * tree + 1)


def fingerprint_of(data: Dataset) -> int:
    """Tells whether a warm start has the rows that earlier trees were drawn from."""
    first_column = data.table.view().stored_values(0)
    return zlib.crc32(first_column.data, zlib.crc32(data.targets.data))


def grow_trees(
    batch: Batch,
    growth: Growth,
    data: Dataset,
    training: TrainingFeatures,
    balance_samples: bool,
    n_threads: int,
    verbose: int,
) -> list[Trees]:
    of_thread, is_over = threading.local(), threading.Event()

    def stop_if_over() -> None:
        if is_over.is_set():
            raise InterruptedError

    def grow(tree: int) -> Trees:
        if not hasattr(of_thread, "planter"):
            of_thread.planter = Planter(growth, data, training, poll=stop_if_over)
        weight = batch.counts(tree).astype(np.float64)
        if data.weight is not None and not batch.sampler.replace:
            weight *= data.weight
        if balance_samples:
            weight = _balanced(weight, data.targets)
        return of_thread.planter.grow(weight, batch.tree_key(tree))[0]

    if len(data) * len(batch.trees) < MIN_ROWS_FOR_THREADS:
        n_threads = 1
    parallel = joblib.Parallel(n_threads, require="sharedmem", verbose=verbose)
    try:
        return parallel(map(joblib.delayed(grow), batch.trees))
    finally:
        is_over.set()  # after an error or Ctrl-C, the other threads give up their trees


def _balanced(weight: Floats, classes: Floats) -> Floats:
    factors = np.ones(len(weight))
    for codes in classes.astype(np.intp):
        totals = np.bincount(codes, weight)
        factors *= (totals.mean() / np.where(totals > 0, totals, np.inf))[codes]
    return weight * factors
