"""A forest remembers how the rows of its trees were drawn, so that no sample is stored."""

import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from .._core.draws import derive_seed
from .._core.types import Bools, Floats, Ints
from .._data.dataset import Dataset
from .._members.sampling import RowSampler
from .._model.model import NewRows
from .._model.tree_models import AveragedTrees, threads_for
from .._runtime.records import Record, require
from .quantiles import InBagRows, QuantileReader, QuantileRule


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
    quantile_rules: list[QuantileRule] | None = None  # per output, if out-of-bag rows chose them
    # If no rows are out of bag, quantiles come from this forest of bootstrap samples.
    bootstrapped: "Forest | None" = None
    id_column: int | None = None  # rows with an unknown id in it have rules of their own
    rules_for_new_ids: list[QuantileRule] | None = None

    @property
    def has_targets(self) -> bool:
        return all(samples.stored is not None for samples in self.samples)

    def with_schema(self, schema: Any) -> Self:
        bootstrapped = self.bootstrapped and self.bootstrapped.with_schema(schema)
        return replace(super().with_schema(schema), bootstrapped=bootstrapped)

    def importances(self) -> Floats:
        return self.sum.importances(np.ones(self.n_stages))

    def samples_on(self, data: Dataset) -> list[TreeSamples]:
        """The samples drawn from this table. Trees from another table have no out-of-bag rows."""
        fingerprint = fingerprint_of(data)
        return [samples for samples in self.samples if samples.fingerprint == fingerprint]

    def quantiles(self, rows: NewRows, levels: Floats, n_jobs: int | None) -> list[Floats]:
        """Per output, with shape (n_rows, n_levels)."""
        if self.bootstrapped is not None:
            return self.bootstrapped.quantiles(rows, levels, n_jobs)
        if not self.has_targets:
            raise ValueError(
                "predict_quantiles needs the training targets, which some or all trees did not "
                "store. Refit the whole forest with store_targets=True."
            )
        n_threads, means = threads_for(rows, n_jobs), self.scores(rows, n_jobs)
        leaves, is_new = self.sum.find_leaves(rows.columns, n_threads), self._has_new_id(rows)
        found = np.empty((*means.shape, len(levels)))
        for are_new in np.unique(is_new).tolist():
            own = is_new == are_new
            readers = self.derived(f"readers {are_new}", partial(self._readers, are_new))
            reached = np.ascontiguousarray(leaves[own])
            for output, reader in enumerate(readers):
                found[output, own] = reader.read(reached, means[output, own], levels, n_threads)
        return list(found)

    def stored_rows(self) -> tuple[InBagRows, Floats]:
        """The in-bag rows and their targets, concatenated over all calls to fit."""
        by_tree, targets, n_before = [], [], 0
        for samples in self.samples:
            stored = samples.stored
            assert stored is not None
            require(stored.targets.shape[1] == samples.sampler.n_rows, "stored targets are lost")
            for tree, leaves in zip(samples.trees, stored.leaves, strict=True):
                rows = np.flatnonzero(weight := samples.weights(tree, stored.weight))
                by_tree.append((n_before + rows, weight[rows], leaves))
            targets.append(stored.targets)
            n_before += samples.sampler.n_rows
        require(len(by_tree) == self.n_stages, "its stored leaves do not match its trees")
        return InBagRows.of(self.sum.trees, by_tree), np.hstack(targets)

    def _has_new_id(self, rows: NewRows) -> Bools:
        if self.id_column is None:
            return np.zeros(rows.n_rows, bool)
        unknown_code = self.schema.encodings[self.id_column].unknown_code
        return rows.columns.stored_values(self.id_column) == unknown_code

    def _readers(self, for_new_ids: bool) -> list[QuantileReader]:
        in_bag, targets = self.stored_rows()
        rules = self.rules_for_new_ids if for_new_ids else self.quantile_rules
        outputs = zip(targets, rules or [QuantileRule()] * len(targets), strict=True)
        return [QuantileReader(self.sum.trees, in_bag, *own) for own in outputs]


def fingerprint_of(data: Dataset) -> int:
    """Tells whether a warm start has the rows that earlier trees were drawn from."""
    first_column = data.table.view().stored_values(0)
    return zlib.crc32(first_column.data, zlib.crc32(data.targets.data))
