"""The checked rows that an estimator learns from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._utils.types import Array, Floats, Ints
from .held_out import RelatedRows, Splitter
from .reading import RawTable
from .skimming import skim_table
from .table import Table
from .targets import read_groups, read_weights, read_y, relative_weights


@dataclass(frozen=True)
class Given:
    """X, y, the weights and the groups as read, before anything is learnt from them."""

    X: Any  # the user's own object, for foreign estimators
    n_given: int  # its rows
    rows: Ints | None  # those in use, if not all
    table: RawTable
    y: Array
    weight: Floats | None
    groups: Ints | None

    @classmethod
    def read(
        cls,
        X: Any,
        table: RawTable,
        y: Any,
        weight: Any,
        groups: Any,
        multi_output: bool,
        suffix: str,
    ) -> Self:
        y = read_y(y, table.n_rows, f"y{suffix}", multi_output)
        weight = read_weights(weight, table.n_rows, f"sample_weight{suffix}")
        groups = read_groups(groups, table.n_rows)
        return cls(X, table.n_rows, None, table, y, None, groups).weighted(weight)

    def weighted(self, weight: Floats | None) -> Self:
        """With these weights. Rows of weight zero go at once, so that they shape nothing."""
        if weight is None or weight.all():
            return replace(self, weight=weight)
        kept = np.flatnonzero(weight)
        return replace(
            self,
            rows=kept if self.rows is None else self.rows[kept],
            table=self.table.take(kept),
            y=self.y[kept],
            weight=weight[kept],
            groups=None if self.groups is None else self.groups[kept],
        )

    def encoded(self, table: Table, targets: Floats, n_classes: list[int] | None) -> "Dataset":
        weight = relative_weights(self.weight)
        return Dataset(
            self.X, self.n_given, self.rows, table, self.y, targets, n_classes, weight, self.groups
        )


@dataclass(frozen=True)
class Dataset:
    X: Any
    n_given: int
    rows: Ints | None
    table: Table
    y: Array  # as the user gave it
    targets: Floats  # (n_outputs, n_rows): quantities, or positions among the classes
    n_classes: list[int] | None  # per output
    weight: Floats | None  # positive with mean 1; None if all are equal
    groups: Ints | None
    related: RelatedRows | None = None  # see `with_related_rows`
    is_in_time_order: bool = False  # then a row's target statistics come from earlier rows only

    def __len__(self) -> int:
        return self.table.n_rows

    @property
    def classes(self) -> Ints | None:
        """Each row's class in the first output."""
        return None if self.n_classes is None else self.targets[0].astype(np.intp)

    def as_quantities(self, most_per_output: int | None = None) -> Floats:
        """The targets, with classes as 0 and 1: for the second of two, or else for each.

        Past `most_per_output` classes, the rarest are left out.
        """
        if self.n_classes is None or max(self.n_classes) <= 2:
            return self.targets
        indicators = []
        for codes, n_classes in zip(self.targets, self.n_classes, strict=True):
            counts = np.bincount(codes.astype(np.intp), minlength=n_classes)
            indicators.append(codes == indicated_classes(counts, most_per_output)[:, None])
        return np.concatenate(indicators, dtype=np.float64)

    def with_related_rows(self) -> Self:
        """Fits that hold nothing out never ask. Those that ask more than once keep the result."""
        return self if self.related is not None else replace(self, related=self.splitter.related)

    @property
    def splitter(self) -> Splitter:
        related = self.related
        if related is None and self.groups is not None:
            related = RelatedRows(self.groups)
        elif related is None:
            # The table is empty where the members read X themselves.
            table = (
                self.table if self.table.n_columns else skim_table(self.X, self.n_given, self.rows)
            )
            related = RelatedRows.find(table, self.targets[0], self.n_classes is not None)
        return Splitter(len(self), self.classes, related)

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            rows=rows if self.rows is None else self.rows[rows],
            table=self.table.take(rows),
            y=self.y[rows],
            targets=self.targets.take(rows, axis=1),
            weight=None if self.weight is None else relative_weights(self.weight[rows]),
            groups=None if self.groups is None else self.groups[rows],
            related=self.related and self.related.take(rows),
        )


def indicated_classes(counts: Ints, most: int | None) -> Ints:
    """The second of two classes, or else the `most` with the highest counts, in their order."""
    return np.sort(np.argsort(-counts, kind="stable")[:most]) if len(counts) > 2 else np.array([1])
