"""Draws the rows and columns of each member, and knows which rows a draw left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._input.targets import relative_weights
from .._utils.parameters import is_integer
from .._utils.types import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class RowSampler:
    """Make one with `of`. `vars(sampler)` is plain data, from which it can be made again.

    Rows of weight zero are neither drawn nor out of bag. With replacement, weights set the
    chance of a draw and have then acted. Without, draws are even, and the caller must hand the
    weights to the member.
    """

    n_rows: int
    size: int | None
    replace: bool
    # The rows of positive weight, or None for all. The arrays below are for those rows only.
    usable: Ints | None
    chances: Floats | None
    classes: Ints | None
    groups: Ints | None

    @classmethod
    def of(
        cls,
        n_rows: int,
        max_samples: float | None = None,
        *,
        replace: bool = True,
        weight: Floats | None = None,
        balance: Ints | None = None,
        groups: Array | None = None,
    ) -> Self:
        """`max_samples` is a count or a share of rows. `balance` holds each row's class."""
        usable = None if weight is None or weight.all() else np.flatnonzero(weight)
        kept = slice(None) if usable is None else usable
        n_usable = n_rows if usable is None else len(usable)
        size = None
        if max_samples is not None:
            size = count_draws("max_samples", max_samples, n_usable, replace)
        chances = relative_weights(weight[kept]) if weight is not None and replace else None
        classes, groups = (
            None if values is None else np.unique(values[kept], return_inverse=True)[1]
            for values in (balance, groups)
        )
        return cls(n_rows, size, replace, usable, chances, classes, groups)

    def draw(self, seed: int) -> Ints:
        """How often each row is in the sample."""
        # Unlike a Generator's, this stream is the same in every release of NumPy.
        random = np.random.RandomState(seed)
        if self.groups is None:
            counts = self._draw_rows(random, self.chances, self.size)
        else:
            counts = self._draw_groups(random, self.groups)
        return self._for_all_rows(counts)

    def out_of_bag(self, counts: Ints) -> Ints:
        """The rows that a member fitted on `counts` has not seen, nor any of their group."""
        is_seen: Bools = (counts if self.usable is None else counts[self.usable]) > 0
        if self.groups is not None:
            is_seen = np.bincount(self.groups, is_seen)[self.groups] > 0
        return np.flatnonzero(self._for_all_rows(~is_seen))

    @property
    def _n_usable(self) -> int:
        return self.n_rows if self.usable is None else len(self.usable)

    def _for_all_rows(self, values: Array) -> Array:
        if self.usable is None:
            return values
        spread = np.zeros(self.n_rows, values.dtype)
        spread[self.usable] = values
        return spread

    def _draw_groups(self, random: np.random.RandomState, groups: Ints) -> Ints:
        n_groups = int(groups.max()) + 1
        share = 1 if self.size is None else self.size / self._n_usable
        drawn = random.choice(n_groups, max(1, round(share * n_groups)), self.replace)
        counts = np.bincount(drawn, minlength=n_groups)[groups]
        if self.chances is None and self.classes is None:
            return counts
        # Weights and balance belong to rows, so rows are drawn from the drawn groups.
        chances = counts * (1.0 if self.chances is None else self.chances)
        return self._draw_rows(random, chances, self.size)

    def _draw_rows(
        self, random: np.random.RandomState, chances: Floats | None, size: int | None
    ) -> Ints:
        rows = np.arange(self._n_usable) if chances is None else np.flatnonzero(chances)
        if self.classes is None:
            pools, per_pool = [rows], size or self._n_usable
        else:
            classes = self.classes[rows]
            pools = [rows[classes == code] for code in np.unique(classes)]
            smallest = min(map(len, pools))
            per_pool = smallest if size is None else max(1, size // len(pools))
            per_pool = per_pool if self.replace else min(per_pool, smallest)
        drawn = []
        for pool in pools:
            p = None if chances is None else chances[pool] / chances[pool].sum()
            drawn.append(random.choice(pool, per_pool, self.replace, p))
        return np.bincount(np.concatenate(drawn), minlength=self._n_usable)


def draw_columns(n_columns: int, max_features: float, replace: bool, seed: int) -> Ints | None:
    """Ascending positions, or None for all of X."""
    size = count_draws("max_features", max_features, n_columns, replace)
    if size == n_columns and not replace:
        return None
    return np.sort(np.random.RandomState(seed).choice(n_columns, size, replace))


def count_draws(name: str, value: float, available: int, replace: bool) -> int:
    """An integer is a count, and a float a share of what is available."""
    size = int(value) if is_integer(value) else max(1, int(value * available))
    if size > available and not replace:
        raise ValueError(
            f"{name}={value} asks for {size} of {available} without replacement. Lower it, or "
            "draw with replacement."
        )
    return size
