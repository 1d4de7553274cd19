"""From the user's partitions to a `Dataset` each, with the checks of a local fit.

The schema is learnt from a summary of each partition: a few cells that stand for each column.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.boosting.gradients import MAX_ROWS
from .._core.types import Array, Floats
from .._data.cells import Levels, Numbers, RawColumn, Times, parse_dates
from .._data.dataset import Dataset, Reader, Signature, check_outputs
from .._data.encodings import as_levels, kind_of
from .._data.reading import RawTable
from .._data.schema import Schema
from .._data.targets import as_floats, find_classes, learn_classes, weights_of_classes
from ..losses._objective import Objective
from ._dataset import DistributedDataset, weight_range, weights_of
from ._workers import Chunk, Workers

TRAIN, VALIDATION = "train", "validation"
SUFFIX = {TRAIN: "", VALIDATION: "_val"}  # of the arguments of fit
SOME_NUMBER = Numbers(np.zeros(1))
NOTHING = Numbers(np.full(1, np.nan))


class DistributedSignature(NamedTuple):
    """What the client knows of X and y."""

    schema: Schema
    classes_by_output: list[Array]
    n_outputs: int


def read_partitions(
    reader: Reader, workers: Workers, name: str, like: Signature | None
) -> tuple[DistributedDataset, DistributedSignature]:
    """As `Reader.read`, but the weights stay as given. Partitions without a row are dropped."""
    X_name, y_name = f"X{SUFFIX[name]}", f"y{SUFFIX[name]}"
    data = DistributedDataset(workers, name).transform(_read, reader.multi_output, SUFFIX[name])
    if data.n_rows == 0:
        raise ValueError(f"{X_name} has no rows, or the weight of every row is zero.")
    if data.n_rows > MAX_ROWS:
        raise ValueError(f"{X_name} has {data.n_rows:,} rows; the limit is {MAX_ROWS:,}.")
    n_outputs, classes = max(data.collect(_count_outputs).values()), []
    if like is not None:
        check_outputs(n_outputs, like, y_name)
        classes = like.classes_by_output
    elif reader.has_classes:
        labels = np.concatenate(list(data.collect(_find_classes).values()))
        classes = [learn_classes(labels, "y", data.n_rows)]
    data = data.transform(_with_classes, classes, y_name)
    if reader.class_weight is not None:
        data = _with_class_weight(data, reader.class_weight, classes[0])
    if like is None or like.schema is None:
        schema = learn_schema(data, reader.categorical_features)
    elif name == TRAIN:
        with_levels = [j for j, encoding in like.schema.encodings.items() if encoding.levels]
        schema = like.schema.extended(_summary_table(data, with_levels)[0], reader.owner)
    else:
        schema = like.schema
    return data.transform(_with_schema, schema, reader.owner), DistributedSignature(
        schema, classes, n_outputs
    )


def check_targets(data: DistributedDataset, objective: Objective) -> None:
    """A loss is defined on a range of targets, so their extremes stand for all."""
    extremes = np.hstack(list(data.collect(_extreme_targets).values()))
    objective.check_targets(extremes, f"y{SUFFIX[data.name]}")


def _read(chunk: Chunk, multi_output: bool, suffix: str) -> Dataset | None:
    X, y, weight = chunk.rows
    if sparse.issparse(X):
        raise ValueError(f"X{suffix} has sparse chunks, which are not supported. Make them dense.")
    is_weightless = weight is not None and len(weight) == len(X) and not np.asarray(weight).any()
    if len(X) == len(y) and (len(X) == 0 or is_weightless):
        return None
    data = Dataset.read(
        X, y, weight, None, reads_cells=True, multi_output=multi_output, suffix=suffix
    )
    return replace(data, X=None).with_weight(data.weight)


def _count_outputs(chunk: Chunk) -> int:
    return chunk.rows.n_outputs


def _find_classes(chunk: Chunk) -> Array:
    return find_classes(chunk.rows.y, "y")


def _extreme_targets(chunk: Chunk) -> Floats:
    targets = chunk.rows.targets
    return np.column_stack([targets.min(axis=1), targets.max(axis=1)])


def _with_classes(chunk: Chunk, classes_by_output: list[Array], name: str) -> Dataset:
    if chunk.rows.n_outputs > 1 and np.isnan(as_floats(chunk.rows.y, name)).any():
        raise ValueError(
            f"Input {name} contains NaN, which a fit on a cluster cannot skip. Fit one model per "
            "output, on the rows where that output is not missing."
        )
    return chunk.rows.with_classes(classes_by_output, name)


def _with_schema(chunk: Chunk, schema: Schema, owner: str) -> Dataset:
    return chunk.rows.with_schema(schema, owner)


def _with_class_weight(
    data: DistributedDataset, class_weight: Any, classes: Array
) -> DistributedDataset:
    most, is_fixed = weight_range(data)[1], isinstance(class_weight, Mapping)
    totals = np.empty(0) if is_fixed else data.add_rows(_weights_by_class, most)
    factors = weights_of_classes(class_weight, classes, totals)
    if (data := data.transform(_weigh_classes, factors, most)).n_rows == 0:
        name = f"y{SUFFIX[data.name]}"
        raise ValueError(
            f"class_weight is zero for every row of {name}. Give a class a positive weight."
        )
    return data


def _weights_by_class(chunk: Chunk, most: float) -> Floats:
    is_of_class = chunk.rows.targets == np.arange(len(chunk.rows.classes))[:, None]
    return is_of_class * (weights_of(chunk.rows) / most)


def _weigh_classes(chunk: Chunk, factors: Floats, most: float) -> Dataset | None:
    weight = weights_of(chunk.rows) / most * factors[chunk.rows.encoded_y]
    return chunk.rows.with_weight(weight) if weight.any() else None


class Summary(NamedTuple):
    names: list[Any] | None
    columns: list[RawColumn]
    n_filled: list[int]  # the cells that are not missing, in each categorical column


def learn_schema(data: DistributedDataset, categorical_features: Any) -> Schema:
    table, n_filled = _summary_table(data, categorical_features)
    return Schema.learn(table, categorical_features, dict(enumerate(n_filled)))


def _summary_table(
    data: DistributedDataset, categorical_features: Any
) -> tuple[RawTable, list[int]]:
    """A table that stands for all partitions, and each categorical column's filled cells."""
    summaries = list(data.collect(_summarise, categorical_features).values())
    names, n_columns = summaries[0].names, len(summaries[0].columns)
    if any((summary.names, len(summary.columns)) != (names, n_columns) for summary in summaries):
        raise ValueError("The partitions of X differ in their columns. Select the same in each.")
    header = RawTable(0, n_columns, names)
    columns = tuple(
        _merge([summary.columns[j] for summary in summaries], header.label(j))
        for j in range(n_columns)
    )
    n_filled = np.sum([summary.n_filled for summary in summaries], axis=0).tolist()
    return RawTable(0, n_columns, names, columns=columns), n_filled


def _summarise(chunk: Chunk, categorical_features: Any) -> Summary:
    table: RawTable = chunk.rows.table
    declared = Schema(table.n_columns, table.names, {}).declared_columns(categorical_features)
    summary = Summary(table.names, [], [])
    for j in range(table.n_columns):
        column = table.column(j) if table.matrix is None or j in declared else SOME_NUMBER
        summary.columns.append(_stand_in(column, j in declared))
        summary.n_filled.append(column.count_filled() if isinstance(column, Levels) else 0)
    return summary


def _stand_in(column: RawColumn, is_declared: bool) -> RawColumn:
    if column.is_empty():
        return NOTHING
    is_declared = is_declared or (isinstance(column, Levels) and column.is_declared)
    column = column if is_declared else parse_dates(column)
    if isinstance(column, Times):
        return column.take(np.array([np.nanargmin(column.seconds)]))
    if is_declared or (isinstance(column, Levels) and column.has_text()):
        return replace(as_levels(column), index=np.empty(0, np.intp))
    return SOME_NUMBER


def _merge(stand_ins: list[RawColumn], name: str) -> RawColumn:
    filled = [column for column in stand_ins if not column.is_empty()]
    levels = [column for column in filled if isinstance(column, Levels)]
    if levels and len(levels) == len(filled):
        distinct = list(dict.fromkeys(level for column in levels for level in column.levels))
        orders = {tuple(column.order) for column in levels}  # partitions may disagree
        order = orders.pop() if len(orders) == 1 else ()
        return Levels(np.arange(len(distinct)), distinct, any(c.is_declared for c in levels), order)
    kinds = sorted({"categories" if isinstance(c, Levels) else kind_of(c) for c in filled})
    if len(kinds) > 1:
        raise ValueError(
            f"Column {name} holds {kinds[0]} in some partitions and {kinds[1]} in others. Give it "
            "one type, for example with astype."
        )
    if times := [column for column in filled if isinstance(column, Times)]:
        return min(times, key=lambda column: column.seconds[0])
    return SOME_NUMBER if filled else NOTHING
