"""The inputs of an exported model, and how a user's table becomes them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from scipy import sparse

from .._core.types import Array
from .._data.cells import Level, Levels, TimeKind, Times, parse_dates
from .._data.encodings import NUMBERS, Encoding, Kind, kind_of
from .._data.offset import read_offset
from .._data.reading import RawTable, read_table
from .._data.schema import Schema
from .._data.table import Table
from .._importing.schema import ImportedSchema, MaskedTable
from .._model.sum_of_trees import Term
from ._graph import Graph, Tensor

METADATA_KEY = "sklearn_ensembles.inputs"
# Categories are stripped of spaces, so this text matches none.
UNKNOWN_TEXT = " "


class MemberRules(NamedTuple):
    """Where an imported member reads a table in its own way, which shared inputs cannot follow."""

    absent_is_missing: bool = False
    code_columns: Sequence[int] = ()  # in which plain numbers are positions among the categories

    @classmethod
    def of(cls, terms: list[Term]) -> Self:
        absent_is_missing, columns = False, set[int]()
        for term in terms:
            if not isinstance(own := term.schema, ImportedSchema) or own.library == "scikit-learn":
                continue
            absent_is_missing |= own.library == "XGBoost"
            for j in own.encodings.keys() - own.code_columns:
                if (categories := own.encodings[j].levels) != list(range(len(categories))):
                    columns.add(int(term.columns[j]))
        return cls(absent_is_missing, sorted(columns))

    def check(self, X: RawTable) -> None:
        """Refuse a table on which the graph would not predict what the ensemble does."""
        if self.absent_is_missing and sparse.issparse(X.matrix):
            raise ValueError(
                "The exported ensemble cannot take a sparse matrix, because a member imported from "
                "XGBoost reads absent cells as missing values, not as zeros. Pass a dense array, "
                "with NaN for missing values."
            )
        for j in self.code_columns:
            column = X.column(j)
            has_category_dtype = isinstance(column, Levels) and column.is_declared
            if kind_of(column) == "numbers" and not has_category_dtype:
                raise ValueError(
                    f"Column {X.label(j)} holds plain numbers, which an imported member reads as "
                    "category codes, but the exported ensemble needs the categories themselves. "
                    "Pass a frame in which the column has the category dtype."
                )


@dataclass(frozen=True)
class Inputs:
    """One for each column, or one matrix for an array of plain numbers."""

    schema: Schema
    tensors: list[Tensor]
    is_matrix: bool
    offset_columns: list[int]
    member_rules: MemberRules

    @classmethod
    def declare(cls, graph: Graph, columns: Schema, terms: list[Term]) -> Self:
        schema = _joint_schema(graph, columns, terms)
        offsets = sorted({int(t.columns[t.offset.column]) for t in terms if t.offset})
        # A model that is imported as a whole has its library's rules in the schema.
        rules = MemberRules.of([] if isinstance(schema, ImportedSchema) else terms)
        # Names that are only checked: they do not name the inputs.
        checked = replace(schema, names=schema.names or _integer_names(schema, terms))
        if schema.names is None and all(e.kind == "nothing" for e in schema.encodings.values()):
            self = cls(
                checked,
                [graph.claim("X")],
                is_matrix=True,
                offset_columns=offsets,
                member_rules=rules,
            )
            graph.input(self.tensors[0], np.float64, schema.n_columns)
            return self
        names = schema.names or [f"x{j}" for j in range(schema.n_columns)]
        tensors = [graph.claim(str(name)) for name in names]
        self = cls(checked, tensors, is_matrix=False, offset_columns=offsets, member_rules=rules)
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
                "member_rules": self.member_rules,
            }
        )


def onnx_inputs(exported: Any, X: Any) -> dict[str, Array]:
    """Convert X to the input arrays of an exported ONNX model.

    It checks X as ``predict`` does, and needs only the exported model, not the estimator.

    Parameters
    ----------
    exported : onnxruntime.InferenceSession or onnx.ModelProto
        The result of `to_onnx`, or a session that was created from it.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to predict, with the same columns as in ``fit``. A sparse matrix is made dense.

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
    inputs.member_rules.check(given)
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
    """Categories enter the graph as text, which holds every kind of category exactly."""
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


@lru_cache(maxsize=8)  # a server calls this for every request
def _load(metadata: str) -> tuple[Inputs, dict[int, Array]]:
    """The inputs, and for each categorical column the text of each code."""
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
    offsets, members = saved.get("offset_columns", []), MemberRules(*saved.get("member_rules", ()))
    return Inputs(schema, saved["inputs"], saved["is_matrix"], offsets, members), texts


def _integer_names(schema: Schema, terms: list[Term]) -> list[int] | None:
    """Integer column names, which only the members keep. None unless all are known."""
    known = {
        int(j): name
        for term in terms
        for j, name in zip(term.columns, term.schema.names or [], strict=False)
        if type(name) is int
    }
    return [known[j] for j in sorted(known)] if len(known) == schema.n_columns else None


def _joint_schema(graph: Graph, columns: Schema, terms: list[Term]) -> Schema:
    """One schema for all members, with the unordered union of the categories that they saw."""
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
                "Give the column one type, and give all members the same categorical_features."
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
            "An imported member has categorical columns and also treats a number as missing. "
            "Export that member on its own."
        )
    return schema
