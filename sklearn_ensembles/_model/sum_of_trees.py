"""A model's raw scores as one sum of trees, which SHAP values and ONNX need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core.types import Array, Floats, Ints, sum_by
from .._data.features import Features
from .._data.offset import Offset
from .._data.reading import RawTable
from .._data.schema import Schema
from .._data.table import Table
from .tree_sum import TreeSum
from .trees import Trees


class NotASumOfTrees(ValueError):
    """Its message is the reason, as a sentence."""


@dataclass(frozen=True)
class Term:
    """Trees that read X through one schema. Members that were fitted apart have one each."""

    schema: Schema
    features: Features
    trees: Trees
    columns: Ints  # the column of X behind each of the schema's; they may repeat
    outputs: Ints  # the output of the sum behind each of the trees'
    offset: Offset | None = None  # times `offset_factor`, it adds to each of those
    offset_factor: float = 1.0

    def read(self, X: RawTable) -> Table:
        if X.matrix is None:
            X = replace(X, columns=tuple(X.columns[j] for j in self.columns))
        elif not np.array_equal(self.columns, np.arange(X.n_columns)):
            X = replace(X, matrix=X.matrix[:, self.columns])
        own = replace(X, n_columns=len(self.columns), names=self.schema.names)
        return self.schema.encode(own, "a member")

    def with_trees(self, **arrays: Array) -> Self:
        return replace(self, trees=replace(self.trees, **arrays))

    def scaled(self, factor: float) -> Self:
        term = self.with_trees(leaf_value=self.trees.leaf_value * factor)
        return replace(term, offset_factor=self.offset_factor * factor)


@dataclass(frozen=True)
class SumOfTrees:
    """The raw scores are (baseline + offsets + the leaves that a row reaches) / divisor."""

    terms: list[Term]
    baseline: Floats
    divisor: float = 1.0

    @classmethod
    def of(
        cls, schema: Schema, trees: TreeSum, divisor: float = 1.0, offset: Offset | None = None
    ) -> Self:
        columns, outputs = np.arange(schema.n_columns), np.arange(len(trees.baseline))
        term = Term(schema, trees.features, trees.trees, columns, outputs, offset)
        return cls([term], trees.baseline, divisor)

    @classmethod
    def add(cls, parts: Sequence["SumOfTrees"], divisor: float = 1.0) -> Self:
        """Of parts that have no divisor."""
        terms = [term for part in parts for term in part.terms]
        return cls(terms, np.sum([part.baseline for part in parts], axis=0), divisor)

    def scaled(self, factor: float) -> "SumOfTrees":
        terms = [term.scaled(factor) for term in self.terms]
        return SumOfTrees(terms, self.baseline * factor, self.divisor)

    def without_divisor(self) -> "SumOfTrees":
        return replace(self.scaled(1 / self.divisor), divisor=1.0)

    def placed(self, columns: Ints | None, outputs: Ints, n_outputs: int) -> "SumOfTrees":
        """A member's sum, in the columns and outputs of its ensemble."""
        terms = [replace(term, outputs=outputs[term.outputs]) for term in self.terms]
        if columns is not None:
            terms = [replace(term, columns=columns[term.columns]) for term in terms]
        return SumOfTrees(terms, sum_by(outputs, self.baseline, n_outputs), self.divisor)

    def weighed_by_rows(self) -> "SumOfTrees":
        """In AdaBoost a leaf's weight is that of one round's hard rows, and not the data's."""
        terms = [t.with_trees(leaf_weight=t.trees.leaf_rows.astype(float)) for t in self.terms]
        return replace(self, terms=terms)
