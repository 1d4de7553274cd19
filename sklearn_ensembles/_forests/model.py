"""A forest remembers how the rows of its trees were drawn, so that no sample is stored.

With the targets too it predicts quantiles (Meinshausen, 2006): a training row counts towards a new
row's distribution by the fraction of each common leaf that it makes up, averaged over the trees.
"""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._core.draws import derive_seed
from .._core.types import Floats, Ints
from .._data.dataset import Dataset
from .._members.sampling import RowSampler
from .._model.model import NewRows
from .._model.tree_models import AveragedTrees, threads_for
from .._runtime.records import Record

# New rows are taken so many at a time that they meet about this many training rows in all.
NEIGHBOURS_PER_CHUNK = 4_000_000


@dataclass(frozen=True)
class StoredTargets(Record, saved_as="stored_targets"):
    targets: Floats
    weight: Floats | None
    leaves: list[Ints]  # per tree: of the rows in its sample


@dataclass(frozen=True)
class TreeSamples(Record, saved_as="tree_samples"):
    """The trees of one call to fit, and how to draw their rows again."""

    first_tree: int
    end_tree: int
    seed: int
    sampler: RowSampler
    rows: Ints | None  # of the user's X, if some had weight zero
    fingerprint: int
    stored: StoredTargets | None = None

    @property
    def trees(self) -> range:
        return range(self.first_tree, self.end_tree)

    @property
    def leaves_rows_out(self) -> bool:
        sampler = self.sampler
        return sampler.replace or (sampler.size or sampler.n_rows) < sampler.n_rows

    def counts(self, tree: int) -> Ints:
        """How often each row is in the tree's sample."""
        if not self.leaves_rows_out:
            return np.ones(self.sampler.n_rows, np.intp)
        return self.sampler.draw(derive_seed(self.seed, 2 * tree) % 2**32)

    def weights(self, tree: int, given: Floats | None) -> Floats:
        """What the tree weighs each row by. A draw with replacement has used the given weights."""
        counts = self.counts(tree).astype(np.float64)
        return counts if given is None or self.sampler.replace else counts * given

    def out_of_bag(self, tree: int) -> Ints:
        return self.sampler.out_of_bag(self.counts(tree))

    def tree_seed(self, tree: int) -> int:
        return derive_seed(self.seed, 2 * tree + 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Forest(AveragedTrees, saved_as="forest"):
    samples: list[TreeSamples]

    def importances(self) -> Floats:
        return self.sum.importances(np.ones(self.n_stages))

    def samples_on(self, data: Dataset) -> list[TreeSamples]:
        """Nothing tells which of these rows a tree saw if it was grown on another table."""
        fingerprint = fingerprint_of(data)
        return [samples for samples in self.samples if samples.fingerprint == fingerprint]

    def quantiles(self, rows: NewRows, levels: Floats, n_jobs: int | None) -> list[Floats]:
        """Per output, with shape (n_rows, n_levels)."""
        stored = [samples.stored for samples in self.samples if samples.stored is not None]
        if len(stored) < len(self.samples):
            raise ValueError("predict_quantiles needs every tree fitted with store_targets=True.")
        leaves = self.sum.find_leaves(rows.columns, threads_for(rows, n_jobs))
        members = self.derived("members", lambda: self._leaf_members(stored))
        targets = np.hstack([own.targets for own in stored])
        return [forest_quantiles(leaves, members, y, levels) for y in targets]

    def _leaf_members(self, stored: list[StoredTargets]) -> sparse.csr_array:
        """Each training row's weight in each leaf. The rows of all fits follow each other."""
        leaf_start, blocks = self.sum.trees.leaf_start, []
        for samples, own in zip(self.samples, stored, strict=True):
            by_tree = []
            for tree, leaves in zip(samples.trees, own.leaves, strict=True):
                weight = samples.weights(tree, own.weight)
                rows = np.flatnonzero(weight)
                shape = (leaf_start[tree + 1] - leaf_start[tree], len(weight))
                by_tree.append(sparse.csr_array((weight[rows], (leaves, rows)), shape))
            blocks.append(sparse.vstack(by_tree))
        return sparse.csr_array(sparse.block_diag(blocks))


def fingerprint_of(data: Dataset) -> int:
    """Tells whether a warm start has the rows that earlier trees were drawn from."""
    first_column = data.table.view().stored_values(0)
    return zlib.crc32(first_column.data, zlib.crc32(data.targets.data))


def forest_quantiles(leaves: Ints, members: sparse.csr_array, y: Floats, levels: Floats) -> Floats:
    """With shape (n_rows, n_levels). Leaves are numbered through the forest, a column per tree.

    `members` has the weight of each training row in each leaf, with shape (n_leaves, len(y)).
    """
    order, n_leaves, sizes = np.argsort(y, kind="stable"), members.shape[0], np.diff(members.indptr)
    members = members[:, order]
    members.data /= np.repeat(members.sum(axis=1), sizes)

    neighbours = np.minimum(sizes[leaves].sum(axis=1), len(y)).cumsum()
    chunks = np.split(leaves, np.flatnonzero(np.diff(neighbours // NEIGHBOURS_PER_CHUNK)) + 1)
    ranks = [_ranks(_indicator(chunk, n_leaves) @ members, levels) for chunk in chunks]
    return y[order][np.vstack(ranks)]


def _indicator(leaves: Ints, n_leaves: int) -> sparse.csr_array:
    starts = np.arange(0, leaves.size + 1, leaves.shape[1])
    return sparse.csr_array((np.ones(leaves.size), leaves.ravel(), starts), (len(leaves), n_leaves))


def _ranks(weights: sparse.csr_array, levels: Floats) -> Ints:
    """For each row and level, the first column at which the row's weight reaches that share."""
    weights.sort_indices()
    cumulative = np.append(0, weights.data.cumsum())
    first, end = weights.indptr[:-1, None], weights.indptr[1:, None]
    # A hair less, so that a share which is met exactly does not depend on rounding.
    wanted = cumulative[first] + (levels - 1e-8) * (cumulative[end] - cumulative[first])
    return weights.indices[np.clip(cumulative.searchsorted(wanted) - 1, first, end - 1)]
