"""The rows and columns of each tree. A small sample takes no time per row of the table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.draws import derive_seed, uniform_draws
from .._core.types import Floats, Ints
from .._runtime.records import Record

# The purposes for which a tree derives seeds from its own.
ROWS, MORE_ROWS, COLUMNS, GUARDS, SPLITS = range(5)


@dataclass(frozen=True)
class Subsamples(Record, saved_as="subsamples"):
    """The trees of one call to fit, and how to draw their rows and columns again."""

    first_tree: int
    end_tree: int
    seed: int
    n_rows: int
    rows_per_tree: int
    bootstrap: bool
    chances: Floats | None  # of the rows, in any unit
    given_rows: Ints | None  # of the user's X, if some had weight zero
    n_columns: int
    columns_per_tree: int

    @property
    def trees(self) -> range:
        return range(self.first_tree, self.end_tree)

    def seed_of(self, tree: int, purpose: int) -> int:
        return derive_seed(derive_seed(self.seed, tree), purpose)

    def rows(self, tree: int) -> tuple[Ints, Ints]:
        """The rows that were drawn, in ascending order, and how often each was drawn."""
        if self.bootstrap:
            return np.unique(self._draw(tree, self.rows_per_tree), return_counts=True)
        is_whole = self.rows_per_tree == self.n_rows
        rows = np.arange(self.n_rows) if is_whole else np.sort(self._draw_distinct(tree))
        return rows, np.ones(len(rows), np.intp)

    def columns(self, tree: int) -> Ints:
        if self.columns_per_tree == self.n_columns:
            return np.arange(self.n_columns)
        keys = uniform_draws(self.seed_of(tree, COLUMNS), 0, self.n_columns)
        return np.sort(keys.argsort()[: self.columns_per_tree])

    def _draw(self, tree: int, size: int) -> Ints:
        uniform = uniform_draws(self.seed_of(tree, ROWS), 0, size)
        if self.chances is None:
            return (uniform * self.n_rows).astype(np.intp)
        return self._cumulative[:-1].searchsorted(uniform * self._cumulative[-1], "right")

    def _draw_distinct(self, tree: int) -> Ints:
        """Sample without replacement by skipping repeats.

        If too many draws repeat, the remaining rows are chosen by exponential waiting times.
        """
        size = self.rows_per_tree
        distinct, first_draw = np.unique(self._draw(tree, 2 * size), return_index=True)
        if len(distinct) >= size:
            return distinct[first_draw.argsort()[:size]]
        waits = -np.log1p(-uniform_draws(self.seed_of(tree, MORE_ROWS), 0, self.n_rows))
        with np.errstate(over="ignore"):
            waits /= 1 if self.chances is None else self.chances
        waits[distinct] = -1
        return waits.argsort(kind="stable")[:size]

    @cached_property
    def _cumulative(self) -> Floats:
        assert self.chances is not None
        return self.chances.cumsum()
