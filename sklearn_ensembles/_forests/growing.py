"""Grows a forest's trees side by side on one binned matrix: on threads, or on a Dask cluster."""

import math
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._core.binning.binned import Bins
from .._core.binning.overlay import Overlay, bins_of
from .._core.types import Floats, Ints
from .._data.binning import BinnedData
from .._data.dataset import Dataset
from .._data.features import Features
from .._model.trees import Trees, TreeStore
from .._runtime.environment import count_threads
from .._runtime.parallel import Broadcast, map_on_threads, should_use_cluster
from .._runtime.records import narrowed
from .._trees.builder import TreeBuilder, TreeConfig
from .model import TreeSamples

# Below this many rows over all trees, starting threads costs more than it saves.
MIN_ROWS_FOR_THREADS = 100_000
# More than one, so that a slow worker does not hold up the rest.
BATCHES_PER_THREAD = 4
# A target encoding is stored as its rank on a grid, so that a lookup table per tree stays small.
N_RANKS = 255
GRID_ROWS = 2048


class ForestTree(NamedTuple):
    features: Features
    tree: Trees
    leaves: Ints | None  # of the rows in its sample, if they were asked for


@dataclass(frozen=True)
class ForestGrower:
    """All that the trees of one fit are grown from. It can be sent to another process."""

    config: TreeConfig
    samples: TreeSamples
    data: Dataset
    balances_samples: bool
    keeps_leaves: bool

    def grow_all(self, n_jobs: int | None) -> Generator[ForestTree, None, None]:
        """The trees in order, as they are done."""
        if should_use_cluster(n_jobs):
            return self._stored(self._on_cluster())
        n_threads = count_threads(n_jobs)
        return self._stored(self._on_threads(self.bin(n_threads), n_threads))

    def bin(self, n_threads: int) -> BinnedData:
        return BinnedData(self.data, self.config.max_bins, self.samples.seed, n_threads)

    def make_builder(
        self, binned: BinnedData, poll: Callable[[], None] = lambda: None
    ) -> TreeBuilder:
        """For one thread."""
        own = SampleEncoding(binned) if binned.encoder.columns else binned
        return TreeBuilder(self.config, self.data, own, poll=poll, n_trees=len(self.samples.trees))

    def grow(self, builder: TreeBuilder, tree: int) -> ForestTree:
        weight, seed = self.samples.weights(tree, self.data.weight), self.samples.tree_seed(tree)
        if self.balances_samples:
            weight = _balanced(weight, self.data.targets)
        if isinstance(builder.binned, SampleEncoding):
            builder.binned.learn_from(weight, seed)
        grown, leaves = builder.grow(weight, seed)
        features = builder.binned.features
        return ForestTree(features, grown, narrowed(leaves) if self.keeps_leaves else None)

    def _stored(
        self, trees: Generator[ForestTree, None, None]
    ) -> Generator[ForestTree, None, None]:
        store = TreeStore(len(self.samples.trees))
        with closing(trees):
            yield from (one._replace(tree=store.add(one.tree)) for one in trees)

    def _on_threads(self, binned: BinnedData, n_threads: int) -> Generator[ForestTree, None, None]:
        of_thread, is_over = threading.local(), threading.Event()

        def stop_if_over() -> None:
            if is_over.is_set():
                raise InterruptedError

        def grow(tree: int) -> ForestTree:
            if not hasattr(of_thread, "builder"):
                of_thread.builder = self.make_builder(binned, stop_if_over)
            return self.grow(of_thread.builder, tree)

        if len(self.data) * len(self.samples.trees) < MIN_ROWS_FOR_THREADS:
            n_threads = 1
        try:
            yield from map_on_threads(grow, self.samples.trees, n_threads)
        finally:
            is_over.set()  # after a stop, an error or Ctrl-C, the threads give up their trees

    def _on_cluster(self) -> Generator[ForestTree, None, None]:
        # The table holds all that trees read of the user's X.
        broadcast = Broadcast(RemoteGrower(replace(self, data=replace(self.data, X=None))))
        trees = self.samples.trees
        size = math.ceil(len(trees) / (BATCHES_PER_THREAD * broadcast.n_threads))
        batches = (trees[start : start + size] for start in range(0, len(trees), size))
        shared = None
        for grown, have_same_features in broadcast.map(RemoteGrower.grow, batches):
            if have_same_features and shared is None:
                shared = grown[0].features  # one object, or the model would compare them all
            yield from (one if shared is None else one._replace(features=shared) for one in grown)


class RemoteGrower:
    """A worker's copy of the grower. The first batch bins its rows for all the others."""

    def __init__(self, grower: ForestGrower) -> None:
        self._grower, self._lock = grower, threading.Lock()
        self._binned: BinnedData | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteGrower, (self._grower,)

    def grow(self, trees: range) -> tuple[list[ForestTree], bool]:
        """The trees, and whether all trees of the forest have the same features."""
        with self._lock:
            if self._binned is None:
                self._binned = self._grower.bin(n_threads=1)
        builder = self._grower.make_builder(self._binned)
        grown = [self._grower.grow(builder, tree) for tree in trees]
        return grown, not self._binned.encoder.columns


class SampleEncoding:
    """Stands in for the binned data in one thread, with a target encoding from each tree's sample.

    An encoding from all rows would leak into the out-of-bag predictions, even with each row's own
    fold left out: a tree learns a category's total from the rows it sees, and can infer the rest.
    """

    def __init__(self, binned: BinnedData) -> None:
        self._binned, self.features = binned, binned.features
        self._means = {
            j: np.flatnonzero(self.features.column == j)[: binned.encoder.n_means].tolist()
            for j in binned.encoder.columns
        }
        own, thresholds = list(chain.from_iterable(self._means.values())), list(binned.thresholds)
        rank_thresholds = np.arange(1.0, N_RANKS)[:, None] + [0, 1]
        for feature in own:
            thresholds[feature] = rank_thresholds
        bins = Bins(self.features.column, self.features.is_categorical, thresholds)
        self.matrix = Overlay(binned.matrix, bins, own)

    def learn_from(self, weight: Floats, seed: int) -> None:
        encoder, features = self._binned.encoder, list(self._binned.features)
        fold, in_bag = encoder.draw_folds(seed), np.flatnonzero(weight)
        grid_rows = in_bag[:: 1 + len(in_bag) // GRID_ROWS]
        places = np.arange(1, N_RANKS) * len(grid_rows) // N_RANKS
        for column, own in self._means.items():
            means = encoder.means(column, weight, fold)
            for f, (lookup, by_row, _) in zip(own, means, strict=True):
                grid = _just_above(np.sort(by_row[grid_rows])[places])
                self.matrix.own_bins(f)[:] = bins_of(grid, by_row)
                ranks = bins_of(grid, lookup).astype(np.float64)
                features[f] = features[f]._replace(lookup=ranks.tobytes())
        self.features = Features.of(features)


def _just_above(grid: Floats) -> Floats:
    """So that means which are equal but for rounding get the same rank."""
    return grid + 1e-9 * (grid[-1] - grid[0])


def _balanced(weight: Floats, classes: Floats) -> Floats:
    factors = np.ones(len(weight))
    for codes in classes.astype(np.intp):
        totals = np.bincount(codes, weight)
        factors *= (totals.mean() / np.where(totals > 0, totals, np.inf))[codes]
    return weight * factors
