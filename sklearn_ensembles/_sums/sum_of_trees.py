"""What an estimator computes: a sum of trees, and then a link."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from .._input.reading import RawTable, read_table
from .._input.schema import Schema
from .._input.table import Table
from .._model.features import Features
from .._model.trees import Trees
from .._utils.types import Array, Floats, Ints

# "shares" are probabilities but for calibration, "votes" are AdaBoost's, "custom" is user code.
Link = Literal[
    "identity", "log", "logit", "half_logit", "softmax", "margin", "shares", "votes", "custom"
]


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

    def read(self, X: RawTable) -> Table:
        if X.matrix is None:
            X = replace(X, columns=tuple(X.columns[j] for j in self.columns))
        elif not np.array_equal(self.columns, np.arange(X.n_columns)):
            X = replace(X, matrix=X.matrix[:, self.columns])
        own = replace(X, n_columns=len(self.columns), names=self.schema.names)
        return self.schema.encode(own, "a member")

    def with_trees(self, **arrays: Array) -> Self:
        return replace(self, trees=replace(self.trees, **arrays))


@dataclass(frozen=True)
class SumOfTrees:
    """The raw scores are (baseline + the leaves that a row reaches) / divisor."""

    name: str  # of the estimator's class
    n_columns: int
    column_names: list[Any] | None
    terms: list[Term]
    baseline: Floats
    link: Link
    classes: list[Array]  # per target; empty for a regressor
    divisor: float = 1.0
    decimals: int | None = None  # shares are rounded, so that a tie is one
    calibration: Floats | None = None  # of a forest's shares: e and w per target
    temperature: float = 1.0  # of votes
    vote_weights: Floats | None = None

    def read(self, X: Any) -> RawTable:
        """New rows, once their columns are known to be those of fit."""
        table = read_table(X)
        Schema(self.n_columns, self.column_names, {})._check_columns(table, self.name)
        return table
