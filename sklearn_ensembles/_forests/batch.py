"""Remembers how the rows of a forest's trees were drawn, so that no sample is stored."""

import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._members.sampling import RowSampler
from .._utils.types import Floats, Ints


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
            len(data),
            max_samples,
            replace=bootstrap,
            weight=data.weight,
            related=data.related,
            key=key,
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
