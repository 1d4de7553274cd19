"""The one place that chooses validation rows and folds: by default, or as `cv` says."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from .._core.draws import derive_seed, uniform_draws
from .._core.types import Array, Bools, Floats, Ints
from .._runtime.parameters import Allowed, integer
from .relations import Relations, find_relations, sample_positions
from .table import Table, hash_rows, hash_values, uniform_by_hash

CV: list[Allowed | str | None] = [
    "auto",
    None,
    integer(2),
    Allowed(
        "a splitter or a list of (train, test) rows",
        lambda cv: (
            not isinstance(cv, str | type) and (hasattr(cv, "split") or isinstance(cv, Iterable))
        ),
    ),
]
# Rows further apart than this count as independent, or no long series could certify anything.
MOST_ROWS_PER_DRAW = 32
GOLDEN_RATIO = (5**0.5 - 1) / 2


class Split(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True)
class RelatedRows:
    """What ties each row to others. Each array has a label per row, and is None if nothing does."""

    groups: Array | None = None  # the user's groups, or else duplicate rows
    ids: Array | None = None  # 0 where the row has none
    runs: Array | None = None
    relations: Relations | None = None  # None if they were given, not found

    @classmethod
    def find(cls, table: Table, y: Floats, has_classes: bool) -> Self:
        rows = sample_positions(table.n_rows)
        sample = table if len(rows) == table.n_rows else table.take(rows)
        return cls.of(find_relations(sample, y[rows], has_classes, table.n_rows), table)

    @classmethod
    def of(cls, relations: Relations, table: Table, first_row: int = 0) -> Self:
        """For consecutive rows of the table that the relations were found in."""
        groups = ids = runs = None
        position = np.arange(first_row, first_row + table.n_rows, dtype=np.uint64)
        if relations.has_duplicates:
            hashes = hash_rows(table)
            groups = np.where(np.isin(hashes, relations.common_hashes), position + 1, hashes)
        if relations.id_column is not None:
            hashes = hash_values(table.column(relations.id_column))
            ids = np.where(np.isin(hashes, relations.common_hashes), 0, hashes | np.uint64(1))
        if relations.run_length > 1:
            runs = position // np.uint64(relations.run_length)
        return cls(groups, ids, runs, relations)

    def take(self, rows: Ints) -> Self:
        labels = self.groups, self.ids, self.runs
        groups, ids, runs = (None if array is None else array[rows] for array in labels)
        return type(self)(groups, ids, runs, self.relations)

    def with_new_ids(self, fraction: float) -> Self:
        """A copy that treats this fraction of the ids as never seen."""
        if self.relations is None:
            return self
        return replace(self, relations=replace(self.relations, new_id_fraction=fraction))

    @property
    def id_column(self) -> int | None:
        return None if self.relations is None else self.relations.id_column

    def is_id_column(self, column: int) -> bool:
        return self.id_column == column

    def has_new_id(self, seed: int) -> Bools:
        """Per row: whether this seed treats its id as never seen. Without ids, a single False."""
        if self.ids is None or self.relations is None:
            return np.array(False)
        return (self.ids != 0) & (uniform_by_hash(self.ids, seed) < self.relations.new_id_fraction)

    def group_labels(self, seed: int) -> Array | None:
        """Labels that are equal for duplicate rows, and for the rows of a new id."""
        if self.ids is None:
            return self.groups
        is_new = self.has_new_id(seed)
        alone = np.arange(1, 1 + len(is_new), dtype=np.uint64)
        return np.where(is_new, self.ids, alone if self.groups is None else self.groups)

    def blocks(self, seed: int) -> Ints | None:
        """Numbers the sets of rows that must stay together, or is None if rows may go singly.

        A group that is scattered over several runs joins the run of its first row.
        """
        labels = self.group_labels(seed)
        if labels is None:
            return None if self.runs is None else np.unique_inverse(self.runs)[1]
        _, first_row, group = np.unique(labels, return_index=True, return_inverse=True)
        if self.relations is None:
            return group
        # By position, since hashes depend on the unit of X.
        anchor = first_row if self.runs is None else self.runs[first_row]
        return np.unique_inverse(anchor)[1][group]

    def sampling_units(self) -> Ints | None:
        """Numbers the sets of rows that count as one draw, or is None if each row does."""
        related = self.with_new_ids(1)
        if self.runs is not None and self.relations is not None:
            length = min(self.relations.run_length, MOST_ROWS_PER_DRAW)
            related = replace(related, runs=np.arange(len(self.runs)) // length)
        return related.blocks(seed=0)

    def draws(self, seed: int, first_row: int, n_rows: int) -> Floats:
        """For one partition of a table: a draw from [0, 1) per row, which related rows share.

        No partition knows where a group's first row is, so groups come before runs.
        """
        own_seed = derive_seed(seed, 1)
        if self.groups is not None:
            draws = uniform_by_hash(self.groups, own_seed)
        elif self.runs is not None:  # evenly spaced, as there may be few
            draws = (self.runs * GOLDEN_RATIO + uniform_draws(seed, 0, 1)) % 1
        else:
            draws = uniform_draws(seed, first_row, n_rows)
        if self.ids is None:
            return draws
        return np.where(self.has_new_id(seed), uniform_by_hash(self.ids, own_seed), draws)


@dataclass(frozen=True)
class Splitter:
    """Holds out rows of one table, so that related rows stay together and classes are spread."""

    n_rows: int
    classes: Ints | None
    related: RelatedRows

    def take(self, rows: Ints) -> Self:
        classes = None if self.classes is None else self.classes[rows]
        return type(self)(len(rows), classes, self.related.take(rows))

    def hold_out(self, fraction: float, n_splits: int, seed: int) -> list[Split]:
        blocks = self.related.blocks(seed)
        return hold_out(self.n_rows, self.classes, blocks, fraction, n_splits, seed)

    def folds(self, n_folds: int, seed: int) -> list[Split]:
        """For an integer `cv`: scikit-learn's unshuffled folds, unless those would mislead."""
        relations, classes = self.related.relations, self.classes
        sizes = [self.n_rows] if classes is None else np.unique_counts(classes).counts
        is_plain = self.related.blocks(seed) is None and not (relations and relations.is_ordered)
        if not is_plain or min(sizes) < n_folds:
            return self.hold_out(1 / n_folds, n_folds, seed)
        splitter = KFold(n_folds) if classes is None else StratifiedKFold(n_folds)
        return list(map(Split._make, splitter.split(np.arange(self.n_rows), classes)))


def is_default(cv: Any) -> bool:
    return cv is None or (isinstance(cv, str) and cv == "auto")


def read_splits(cv: Any, X: Any, y: Array, groups: Array | None) -> list[Split]:
    """From a splitter, or from pairs of positions in X. They are used as they are."""
    if hasattr(cv, "split"):
        # Stratified splitters refuse numbers that are held as objects.
        labels = np.array(y.tolist()) if y.dtype == object else y
        cv = cv.split(X, labels, **({} if groups is None else {"groups": groups}))
    rows, pairs = np.arange(len(y)), list(cv)
    try:
        splits = [Split(rows[train], rows[test]) for train, test in pairs if len(test)]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give (train, test) pairs of positions of rows of X: {error}"
        ) from None
    if not splits:
        raise ValueError(
            "cv holds out no rows: it gave no split with a test set. If cv is a generator, it "
            "may be exhausted; pass a list instead."
        )
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError(
            "cv tests on rows that it trains on. The train and test sets of a split must not "
            "overlap."
        )
    return splits


def is_partition(splits: list[Split], n_rows: int) -> bool:
    """Whether every row is held out exactly once."""
    times_held = np.bincount(np.concatenate([rows for _, rows in splits]), minlength=n_rows)
    return bool((times_held == 1).all())


def hold_out(
    n_rows: int,
    classes: Ints | None,
    groups: Ints | None,
    fraction: float,
    n_splits: int,
    seed: int,
) -> list[Split]:
    """Up to `n_splits` splits of ascending rows, whose held-out rows do not overlap.

    Every class gives up `fraction` of its rows, but never all: a class of one row is trained on.
    Groups stay whole, and count as rows of their rarest class.
    """
    if groups is not None:
        return _hold_out_groups(classes, groups, fraction, n_splits, seed)
    order = np.random.default_rng(seed).permutation(n_rows)
    if classes is None:
        classes = np.zeros(n_rows, np.intp)
    else:
        order = order[np.argsort(classes[order], kind="stable")]
    sorted_classes = classes[order]
    class_starts = np.flatnonzero(np.diff(sorted_classes, prepend=-1))
    splits = []
    for split in range(n_splits):
        # Evenly spaced picks along the shuffled classes, one place further on for each split.
        is_held = np.diff(np.ceil((np.arange(n_rows + 1) + split) * fraction - 1e-9)) > 0
        is_held[class_starts[np.logical_and.reduceat(is_held, class_starts)]] = False
        if is_held.any():
            splits.append(Split(np.sort(order[~is_held]), np.sort(order[is_held])))
    return splits


def _hold_out_groups(
    classes: Ints | None, groups: Ints, fraction: float, n_splits: int, seed: int
) -> list[Split]:
    distinct, group = np.unique(groups, return_inverse=True)
    rarest = None
    if classes is not None:
        rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
        rarest = np.zeros(len(distinct), np.intp)
        np.maximum.at(rarest, group, rarity[classes])
    return [
        Split(np.flatnonzero(np.isin(group, train)), np.flatnonzero(np.isin(group, held_out)))
        for train, held_out in hold_out(len(distinct), rarest, None, fraction, n_splits, seed)
    ]


def sample_by_class(classes: Ints, most_rows: int, seed: int) -> tuple[Ints, Floats]:
    """Ascending rows in which rare classes are whole, and how many rows each stands for."""
    sizes = np.bincount(classes)
    ascending = np.sort(sizes)
    quotas = (most_rows - (ascending.cumsum() - ascending)) / np.arange(len(sizes), 0, -1)
    taken = np.minimum(sizes, max(1, int(quotas.max())))
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    place = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    rows = np.sort(order[place < np.repeat(taken, sizes)])
    return rows, sizes[classes[rows]] / taken[classes[rows]]


def nothing_to_hold_out(parameter: str) -> ValueError:
    return ValueError(
        f"{parameter} needs rows to hold out as a validation set, but there are too few rows or "
        f"groups. Leave {parameter} at its default, or fit on more data."
    )
