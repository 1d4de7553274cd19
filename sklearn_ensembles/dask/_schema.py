"""Learns the schema from a digest of each partition: a few cells that stand for each column."""

from typing import Any, NamedTuple

import numpy as np

from .._input.cells import Levels, Numbers, RawColumn, Times
from .._input.encodings import as_levels, kind_of
from .._input.reading import RawTable
from .._input.schema import Schema
from ._crew import Piece
from ._spread import Spread

SOME_NUMBER = Numbers(np.zeros(1))
NOTHING = Numbers(np.full(1, np.nan))


class Digest(NamedTuple):
    names: list[Any] | None
    columns: list[RawColumn]
    n_filled: list[int]  # of the columns that have levels


def learn_schema(given: Spread, categorical_features: Any) -> Schema:
    digests = list(given.collect(_digest, categorical_features).values())
    names, n_columns = digests[0].names, len(digests[0].columns)
    if any((digest.names, len(digest.columns)) != (names, n_columns) for digest in digests):
        raise ValueError("The partitions of X differ in their columns. Select the same in each.")
    header = RawTable(0, n_columns, names)
    columns = tuple(
        _merge([digest.columns[j] for digest in digests], header.label(j)) for j in range(n_columns)
    )
    n_filled = np.sum([digest.n_filled for digest in digests], axis=0).tolist()
    table = RawTable(0, n_columns, names, columns=columns)
    return Schema.learn(table, categorical_features, dict(enumerate(n_filled)))


def _digest(piece: Piece, categorical_features: Any) -> Digest:
    table: RawTable = piece.rows.table
    declared = Schema(table.n_columns, table.names, {}).declared_columns(categorical_features)
    digest = Digest(table.names, [], [])
    for j in range(table.n_columns):
        column = table.column(j) if table.matrix is None or j in declared else SOME_NUMBER
        digest.columns.append(_stand_in(column, j in declared))
        digest.n_filled.append(column.count_filled() if isinstance(column, Levels) else 0)
    return digest


def _stand_in(column: RawColumn, is_declared: bool) -> RawColumn:
    if column.is_empty():
        return NOTHING
    if isinstance(column, Times):
        return column.take(np.array([np.nanargmin(column.seconds)]))
    if is_declared or (isinstance(column, Levels) and (column.is_declared or column.has_text())):
        column = as_levels(column)
        return Levels(np.empty(0, np.intp), column.levels, column.is_declared)
    return SOME_NUMBER


def _merge(stand_ins: list[RawColumn], name: str) -> RawColumn:
    filled = [column for column in stand_ins if not column.is_empty()]
    levels = [column for column in filled if isinstance(column, Levels)]
    if levels and len(levels) == len(filled):
        distinct = list(dict.fromkeys(level for column in levels for level in column.levels))
        return Levels(np.arange(len(distinct)), distinct, any(c.is_declared for c in levels))
    kinds = sorted({"categories" if isinstance(c, Levels) else kind_of(c) for c in filled})
    if len(kinds) > 1:
        raise ValueError(
            f"Column {name} holds {kinds[0]} in some partitions and {kinds[1]} in others. Give it "
            "one type, for example with astype."
        )
    if times := [column for column in filled if isinstance(column, Times)]:
        return min(times, key=lambda column: column.seconds[0])
    return SOME_NUMBER if filled else NOTHING
