"""Draws the rows and columns of each member, and knows which rows a draw left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.types import Array, Bools, Floats, Ints
from .._data.held_out import RelatedRows
from .._data.targets import relative_weights
from .._runtime.parameters import is_integer
from .._runtime.records import Record

# Each row's least chance of being out of bag. Without it, the heavily weighted rows of a rare class
# would be in every sample, and never be scored.
LEAST_OUT_OF_BAG = 0.2
# A small sample takes its rows from this fraction of the blocks that were found, not from a few.
LEAST_BLOCK_FRACTION = 0.5


@dataclass(frozen=True)
class RowSampler(Record, saved_as="row_sampler"):
    """Make one with `of`. A model keeps it, and draws its samples again when they are needed.

    Rows of weight zero are neither drawn nor out of bag. With replacement, the weights set the
    chance of a draw, and the member must not get them too. Without replacement, draws are uniform,
    and the caller must pass the weights to the member.
    """

    n_rows: int
    size: int | None
    replace: bool
    # The rows of positive weight, or None for all. The arrays below are for those rows only.
    usable: Ints | None
    chances: Floats | None
    classes: Ints | None
    groups: Ints | None
    least_out_of_bag: float  # each row's least chance of being out of bag
    least_group_fraction: float

    @classmethod
    def of(
        cls,
        n_rows: int,
        max_samples: float | None = None,
        *,
        replace: bool = True,
        weight: Floats | None = None,
        balance: Ints | None = None,
        related: RelatedRows | None = None,
        seed: int = 0,
    ) -> Self:
        """`max_samples` is a count or a fraction of rows. `balance` holds each row's class.

        `related` is for the rows of positive weight, which are then drawn in blocks.
        """
        usable = None if weight is None or weight.all() else np.flatnonzero(weight)
        kept = slice(None) if usable is None else usable
        n_usable = n_rows if usable is None else len(usable)
        size = None
        if max_samples is not None:
            size = count_draws("max_samples", max_samples, n_usable, replace)
        chances = relative_weights(weight[kept]) if weight is not None and replace else None
        classes = None if balance is None else np.unique_inverse(balance[kept])[1]
        groups = None if related is None else related.blocks(seed)
        fraction = LEAST_BLOCK_FRACTION if related and related.relations else 0.0
        return cls(
            n_rows, size, replace, usable, chances, classes, groups, LEAST_OUT_OF_BAG, fraction
        )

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
        fraction = 1 if self.size is None else self.size / self._n_usable
        n_drawn = max(1, round(max(fraction, self.least_group_fraction) * n_groups))
        are_found = self.least_group_fraction > 0
        if are_found and fraction < 1 and not self.replace:  # enough rows, but some left out
            n_drawn = max(1, min(n_drawn + 1, n_groups - 1))
        counts = np.bincount(random.choice(n_groups, n_drawn, self.replace), minlength=n_groups)
        counts = counts[groups]
        if self.chances is None and self.classes is None and (fraction == 1 or not are_found):
            return counts
        # Weights, balance and a count belong to rows, so rows are drawn from the drawn groups.
        chances = counts * (1.0 if self.chances is None else self.chances)
        return self._draw_rows(random, chances, self.size)

    def _draw_rows(
        self, random: np.random.RandomState, chances: Floats | None, size: int | None
    ) -> Ints:
        rows = np.arange(self._n_usable) if chances is None else np.flatnonzero(chances)
        if self.classes is None:
            pools, per_pool = [rows], size or self._n_usable
            per_pool = per_pool if self.replace else min(per_pool, len(rows))
        else:
            classes = self.classes[rows]
            pools = [rows[classes == code] for code in np.unique(classes)]
            smallest = min(map(len, pools))
            per_pool = smallest if size is None else max(1, size // len(pools))
            per_pool = per_pool if self.replace else min(per_pool, smallest)
        drawn = []
        for pool in pools:
            p = None if chances is None else chances[pool] / chances[pool].sum()
            if self.replace and self.groups is None and (p is not None or len(pools) > 1):
                # A sample that is larger than the table is meant to leave fewer rows out.
                p = self._spare_heavy_rows(random, p, len(pool), min(per_pool, len(rows)))
            drawn.append(random.choice(pool, per_pool, self.replace, p))
        return np.bincount(np.concatenate(drawn), minlength=self._n_usable)

    def _spare_heavy_rows(
        self, random: np.random.RandomState, p: Floats | None, n_rows: int, n_draws: int
    ) -> Floats | None:
        """Chances that are zero for some of the heavy rows, and higher for the others to match."""
        chances = np.full(n_rows, 1 / n_rows) if p is None else p
        left_out = np.exp(-n_draws * chances)
        heavy = np.flatnonzero(left_out < self.least_out_of_bag)
        if len(heavy) == 0:
            return p
        kept = (1 - self.least_out_of_bag) / (1 - left_out[heavy])
        chances[heavy] *= (random.random_sample(len(heavy)) < kept) / kept
        return chances / chances.sum() if chances.any() else None


def draw_columns(n_columns: int, max_features: float, replace: bool, seed: int) -> Ints | None:
    """Ascending positions, or None for all of X."""
    size = count_draws("max_features", max_features, n_columns, replace)
    if size == n_columns and not replace:
        return None
    return np.sort(np.random.RandomState(seed).choice(n_columns, size, replace))


def count_draws(name: str, value: float, available: int, replace: bool) -> int:
    """An integer is a count, and a float a fraction of what is available."""
    size = int(value) if is_integer(value) else max(1, int(value * available))
    if size > available and not replace:
        raise ValueError(
            f"{name}={value} asks for {size} of {available} without replacement. Lower it, or "
            "draw with replacement."
        )
    return size
