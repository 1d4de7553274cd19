"""The inputs of an exported model, and how a user's table becomes them."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self, get_args

import numpy as np
from scipy import sparse

from .._core.types import Array
from .._data.cells import Level, TimeKind, Times, parse_dates
from .._data.encodings import NUMBERS, Encoding, Kind
from .._data.offset import read_offset
from .._data.reading import read_table
from .._data.schema import Schema
from .._data.table import Table
from .._importing.schema import ImportedSchema, MaskedTable
from .._model.sum_of_trees import Term
from ._graph import Graph, Tensor

METADATA_KEY = "sklearn_ensembles.inputs"
# Levels have no spaces around them, so this is none of them.
UNKNOWN_TEXT = " "


@dataclass(frozen=True)
class Inputs:
    """One for each column, or one matrix for an array of plain numbers."""

    schema: Schema
    tensors: list[Tensor]
    is_matrix: bool
    offset_columns: list[int]

    @classmethod
    def declare(cls, graph: Graph, columns: Schema, terms: list[Term]) -> Self:
        schema = _joint_schema(graph, columns, terms)
        offsets = sorted({int(t.columns[t.offset.column]) for t in terms if t.offset})
        # Names that are only checked: they do not name the inputs.
        checked = replace(schema, names=schema.names or _integer_names(schema, terms))
        if schema.names is None and all(e.kind == "nothing" for e in schema.encodings.values()):
            self = cls(checked, [graph.claim("X")], is_matrix=True, offset_columns=offsets)
            graph.input(self.tensors[0], np.float64, schema.n_columns)
            return self
        names = schema.names or [f"x{j}" for j in range(schema.n_columns)]
        tensors = [graph.claim(str(name)) for name in names]
        self = cls(checked, tensors, is_matrix=False, offset_columns=offsets)
        for j, tensor in enumerate(self.tensors):
            encoding = schema.encodings.get(j, NUMBERS)
            dtype = object if encoding.is_categorical else np.float64
            graph.input(tensor, dtype, 2 if is_time(encoding) else 1)
        return self

    def numbers(self, graph: Graph, column: int) -> Tensor:
        """A column of plain numbers, with shape (n_rows, 1)."""
        return graph.columns(self.tensors[0], [column]) if self.is_matrix else self.tensors[column]

    def save(self) -> str:
        encodings = self.schema.encodings.items()
        return json.dumps(
            {
                "inputs": self.tensors,
                "is_matrix": self.is_matrix,
                "offset_columns": self.offset_columns,
                "n_columns": self.schema.n_columns,
                "names": self.schema.names,
                "encodings": [
                    {"column": j, "kind": e.kind, "levels": e.levels, "by_value": not e.is_literal}
                    for j, e in encodings
                ],
                "imported": _rules_of(self.schema),
            }
        )


def onnx_inputs(exported: Any, X: Any) -> dict[str, Array]:
    """The arrays to feed an exported model with, to predict the rows of X.

    It needs only the exported model, not the estimator, and checks X as ``predict`` does.

    Parameters
    ----------
    exported : onnxruntime.InferenceSession or onnx.ModelProto
        Made from the result of `to_onnx`.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        With the columns of fit. A sparse matrix is made dense.

    Returns
    -------
    dict of str to ndarray
        The second argument of ``InferenceSession.run``.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> from sklearn_ensembles.export import onnx_inputs, to_onnx
    >>> X = pd.DataFrame({"rooms": [2, 3], "city": ["Oslo", None]})
    >>> inputs = onnx_inputs(to_onnx(DecisionTreeRegressor().fit(X, [1, 2])), X)
    >>> {name: array.tolist() for name, array in inputs.items()}
    {'rooms': [[2.0], [3.0]], 'city': [['Oslo'], ['']]}
    """
    inputs, texts = _load(_metadata(exported))
    given = read_table(X)
    table = inputs.schema.encode(given, "the exported model")
    for column in inputs.offset_columns:
        read_offset(table, inputs.schema, column)
    matrix = _dense(table) if sparse.issparse(table.matrix) else table.matrix
    if inputs.is_matrix and matrix is not None:
        return {inputs.tensors[0]: np.ascontiguousarray(matrix, np.float64)}

    arrays = []
    for j in range(table.n_columns):
        vector = table.vectors[j] if j in table.vectors else matrix[:, j]
        if j in texts:
            arrays.append(texts[j][vector, None])
        elif not is_time(inputs.schema.encodings.get(j, NUMBERS)):
            arrays.append(vector.astype(np.float64)[:, None])
        elif isinstance(times := parse_dates(given.column(j)), Times):
            arrays.append(np.column_stack([times.seconds, times.fraction]))
        else:  # a column of missing cells only has no type
            arrays.append(np.full((table.n_rows, 2), np.nan))
    return dict(
        zip(inputs.tensors, [np.hstack(arrays)] if inputs.is_matrix else arrays, strict=True)
    )


def is_time(encoding: Encoding) -> bool:
    return encoding.kind in get_args(TimeKind)


def level_texts(levels: list[Level]) -> Array:
    """Categories enter the graph as text, which holds every kind of level exactly."""
    is_whole = [not isinstance(level, str) and level % 1 == 0 for level in levels]
    texts = [str(int(v) if whole else v) for v, whole in zip(levels, is_whole, strict=True)]
    return np.array(texts, object)


def _dense(table: Table) -> Array:
    if not (isinstance(table, MaskedTable) and table.absent_is_missing):
        return table.matrix.toarray()
    stored, dense = table.matrix.tocoo(copy=True), np.full(table.matrix.shape, np.nan)
    stored.sum_duplicates()
    dense[stored.row, stored.col] = stored.data
    return dense


def _rules_of(schema: Schema) -> list[Any] | None:
    """How an imported model's library reads a table. JSON has only text for keys."""
    if not isinstance(schema, ImportedSchema):
        return None
    return [schema.library, schema.code_columns, list(schema.missing_ranges.items())]


def _metadata(exported: Any) -> str:
    if hasattr(exported, "get_modelmeta"):
        entries = exported.get_modelmeta().custom_metadata_map
    else:
        entries = {entry.key: entry.value for entry in getattr(exported, "metadata_props", [])}
    if METADATA_KEY not in entries:
        raise ValueError(
            "onnx_inputs needs the result of to_onnx, or an InferenceSession made from it. This "
            f"{type(exported).__name__} is neither."
        )
    return entries[METADATA_KEY]


@lru_cache(maxsize=8)  # a server asks again for every request
def _load(metadata: str) -> tuple[Inputs, dict[int, Array]]:
    """Also each category column's text by code."""
    saved = json.loads(metadata)
    encodings = {
        e["column"]: Encoding(e["kind"], e["levels"], is_literal=not e.get("by_value"))
        for e in saved["encodings"]
    }
    texts = {
        j: level_texts(["", *encoding.levels, UNKNOWN_TEXT])
        for j, encoding in encodings.items()
        if encoding.is_categorical
    }
    schema = Schema(saved["n_columns"], saved["names"], encodings)
    if rules := saved.get("imported"):
        library, code_columns, ranges = rules
        schema = ImportedSchema(
            schema.n_columns, schema.names, encodings, (), library, code_columns, dict(ranges)
        )
    offsets = saved.get("offset_columns", [])
    return Inputs(schema, saved["inputs"], saved["is_matrix"], offsets), texts


def _integer_names(schema: Schema, terms: list[Term]) -> list[int] | None:
    """An ensemble leaves such names to its members. None unless they know them all."""
    known = {
        int(j): name
        for term in terms
        for j, name in zip(term.columns, term.schema.names or [], strict=False)
        if type(name) is int
    }
    return [known[j] for j in sorted(known)] if len(known) == schema.n_columns else None


def _joint_schema(graph: Graph, columns: Schema, terms: list[Term]) -> Schema:
    """Members that were fitted on different samples know different levels. None has an order."""
    names = columns.names
    if names is not None and not all(isinstance(name, str | int) for name in names):
        names = None  # JSON would not give them back
    is_positional = names == list(range(columns.n_columns))
    schema = Schema(columns.n_columns, None if is_positional else names, {})

    found: list[list[Encoding]] = [[] for _ in range(columns.n_columns)]
    for term in terms:
        for own, j in enumerate(term.columns):
            found[j].append(term.schema.encodings.get(own, NUMBERS))
    for j, encodings in enumerate(found):
        kinds = {encoding.kind for encoding in encodings} - {"nothing"}
        if "text and numbers" in kinds:
            kinds -= {"text"}
        if len(kinds) > 1:
            raise graph.refusal(
                f"Its members read column {schema.label(j)} as {' and as '.join(sorted(kinds))}. "
                "Give it one type, and the members the same categorical_features."
            )
        if kinds != {"numbers"}:
            levels = dict.fromkeys(level for encoding in encodings for level in encoding.levels)
            kind: Kind = kinds.pop() if kinds else "nothing"
            is_literal = all(encoding.is_literal for encoding in encodings)
            schema.encodings[j] = Encoding(kind, list(levels), is_literal=is_literal)
    if isinstance(columns, ImportedSchema):
        return replace(columns, names=schema.names, encodings=schema.encodings)
    members = [term.schema for term in terms if isinstance(term.schema, ImportedSchema)]
    if any(member.missing_ranges and member.encodings for member in members):
        raise graph.refusal(
            "An imported member has categories, and takes a number for a missing value. Export "
            "that member by itself."
        )
    return schema
