"""A column of X that is added to the raw scores, such as the logarithm of an exposure."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._core.types import Floats
from .._runtime.records import Record
from .dataset import Dataset
from .encodings import NUMBERS
from .schema import Schema
from .table import Table


@dataclass(frozen=True)
class Offset(Record, saved_as="offset"):
    column: int
    mean: float  # over the training rows, from which SHAP values measure it

    @classmethod
    def learn(cls, offset_column: Any, data: Dataset) -> Self:
        schema = data.table_schema
        column = schema.position(offset_column, "offset_column")
        if (kind := schema.encodings.get(column, NUMBERS).kind) not in ("numbers", "nothing"):
            raise ValueError(
                f"The offset column {schema.label(column)} must hold numbers, but is read as "
                f"{kind}. Convert it, and leave it out of categorical_features."
            )
        values = read_offset(data.table, schema, column)
        return cls(column, float(np.average(values, weights=data.weight)))

    def read(self, table: Table, schema: Schema) -> Floats:
        return read_offset(table, schema, self.column)

    def moved_aside(self, data: Dataset) -> Dataset:
        """With the offset as a side column, and zeros in its place so that no tree splits on it."""
        table, values = data.table, self.read(data.table, data.table_schema)
        table = replace(table, vectors=table.vectors | {self.column: np.zeros(len(data))})
        return with_offset(replace(data, table=table), values[None])


def read_offset(table: Table, schema: Schema, column: int) -> Floats:
    values = table.column(column).astype(np.float64)
    if not (is_finite := np.isfinite(values)).all():
        raise ValueError(
            f"The offset column {schema.label(column)} is missing or infinite in "
            f"{np.count_nonzero(~is_finite):,} of {len(values):,} rows. Drop those rows, or fill "
            "them in. If the offset is log(exposure), check for rows with zero exposure."
        )
    return values


def with_offset(data: Dataset, offset: Floats) -> Dataset:
    """`offset` has one row for all raw scores, or one for each."""
    return replace(data, side_columns={**data.side_columns, "offset": offset.T})


def offset_of(data: Dataset) -> Floats | None:
    offset = data.side_columns.get("offset")
    return None if offset is None else offset.T
