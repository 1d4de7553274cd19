"""The checked rows that a tree estimator learns from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._utils.types import Array, Floats, Ints
from .reading import RawTable, read_table, take_rows
from .table import Table
from .targets import read_weights, read_y, relative_weights


@dataclass(frozen=True)
class Given:
    """X, y and the weights as read, before anything is learnt from them."""

    X: Any  # the user's own object, for foreign estimators
    rows: Ints | None  # of that object, if not all
    table: RawTable
    y: Array
    weight: Floats | None

    @classmethod
    def read(cls, X: Any, y: Any, weight: Any, *, multi_output: bool, suffix: str = "") -> Self:
        table = read_table(X)
        y = read_y(y, table.n_rows, f"y{suffix}", multi_output)
        weight = read_weights(weight, table.n_rows, f"sample_weight{suffix}")
        return cls(X, None, table, y, None).weighted(weight)

    def weighted(self, weight: Floats | None) -> Self:
        """With these weights. Rows of weight zero go at once, so that they shape nothing."""
        if weight is None or weight.all():
            return replace(self, weight=weight)
        kept = np.flatnonzero(weight)
        rows = kept if self.rows is None else self.rows[kept]
        table = self.table.take(kept)
        return replace(self, rows=rows, table=table, y=self.y[kept], weight=weight[kept])

    def encoded(self, table: Table, targets: Floats, classes: Ints | None = None) -> "Dataset":
        weight = relative_weights(self.weight)
        return Dataset(self.X, self.rows, table, self.y, targets, classes, weight)


@dataclass(frozen=True)
class Dataset:
    X: Any
    rows: Ints | None
    table: Table
    y: Array  # as the user gave it
    targets: Floats  # (n_outputs, n_rows): the numbers, or indicators of the classes
    classes: Ints | None  # each row's class
    weight: Floats | None  # positive with mean 1; None if all are equal

    def __len__(self) -> int:
        return self.table.n_rows

    def users_X(self) -> Any:
        return self.X if self.rows is None else take_rows(self.X, self.rows)

    def take(self, rows: Ints) -> "Dataset":
        return Dataset(
            self.X,
            rows if self.rows is None else self.rows[rows],
            self.table.take(rows),
            self.y[rows],
            self.targets.take(rows, axis=1),
            None if self.classes is None else self.classes[rows],
            None if self.weight is None else relative_weights(self.weight[rows]),
        )
