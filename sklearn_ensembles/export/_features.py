"""The part of the graph between the inputs and the matrix that the trees split on."""

from itertools import groupby

import numpy as np

from .._core.types import Ints
from .._data.encodings import NUMBERS
from .._importing.schema import ImportedSchema
from .._model.sum_of_trees import Term
from ._graph import Graph, Tensor
from ._inputs import Inputs, is_time, level_texts

# Category codes are shifted by this, since runtimes treat a 0 in a set badly.
MISSING_MEMBER = 1


def feature_matrix(graph: Graph, inputs: Inputs, term: Term, used: Ints) -> tuple[Tensor, Ints]:
    """These features as doubles, and the position of each. They may repeat."""
    matrix, position = _as_given(graph, inputs, term, used)
    if isinstance(schema := term.schema, ImportedSchema) and schema.missing_ranges:
        low, high = schema.masked_ranges[term.features.column[used[position.argsort()]]].T
        bounds = graph.op("GreaterOrEqual", matrix, low), graph.op("LessOrEqual", matrix, high)
        matrix = graph.op("Where", graph.op("And", *bounds), np.nan, matrix)
    return matrix, position


def _as_given(graph: Graph, inputs: Inputs, term: Term, used: Ints) -> tuple[Tensor, Ints]:
    features, source = term.features, term.features.column
    order = np.argsort(source[used], kind="stable")
    used, position = used[order], order.argsort()
    if inputs.is_matrix:
        return graph.columns(inputs.tensors[0], term.columns[source[used]]), position

    reader, n_codes, blocks = _Reader(graph, inputs, term), term.schema.n_codes, []
    for column, of_column in groupby(used, lambda feature: int(source[feature])):
        if column not in n_codes:
            blocks += [reader.numbers(column) for _ in of_column]
            continue
        # One lookup serves all of a column's features: a forest has some for every tree.
        own = list(of_column)
        table = np.column_stack([features.by_code(feature, n_codes[column]) for feature in own])
        table[:, features.is_categorical[own]] += MISSING_MEMBER
        blocks.append(graph.op("Gather", table, reader.codes(column)))
    return graph.op("Concat", *blocks, axis=1), position


class _Reader:
    """Does in the graph what the term's schema does in Python."""

    def __init__(self, graph: Graph, inputs: Inputs, term: Term) -> None:
        self._graph, self._schema = graph, term.schema
        self._tensors = [inputs.tensors[j] for j in term.columns]
        self._all_encodings = [inputs.schema.encodings.get(j, NUMBERS) for j in term.columns]
        self._codes: dict[int, Tensor] = {}

    def numbers(self, column: int) -> Tensor:
        """With shape (n_rows, 1)."""
        graph, encoding = self._graph, self._schema.encodings.get(column, NUMBERS)
        if encoding.is_ordered:
            return graph.op("Gather", encoding.positions[:, None], self.codes(column))
        if not is_time(encoding):
            return self._tensors[column]
        seconds, fraction = (graph.columns(self._tensors[column], [part]) for part in range(2))
        return graph.op("Add", graph.op("Sub", seconds, float(encoding.origin)), fraction)

    def codes(self, column: int) -> Tensor:
        """With shape (n_rows,)."""
        if column not in self._codes:
            self._codes[column] = self._encode(column)
        return self._codes[column]

    def _encode(self, column: int) -> Tensor:
        graph, schema = self._graph, self._schema
        if column < schema.n_columns:
            given = graph.columns(self._tensors[column], 0)
            # All members' categories: this member may read another's "08" as its own "8".
            levels = self._all_encodings[column].levels
            keys = level_texts(["", *levels])
            codes = schema.encodings[column].codes_of([None, *levels]).astype(np.int64)
        else:
            first, second, keys = schema.pairs[column - schema.n_columns]
            high = graph.op("Mul", self.codes(first), np.array(2**32))
            given = graph.op("Add", high, self.codes(second))
            codes = np.arange(1, len(keys) + 1)
        return graph.ml_op(
            "LabelEncoder",
            given,
            keys_tensor=keys,
            values_tensor=codes,
            default_tensor=np.array([schema.unknown_code(column)]),
        )
