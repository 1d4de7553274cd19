"""The models made of our trees, which differ in how the trees add up."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from .._core.types import Array, Floats, Ints
from .._data.offset import Offset
from .._data.schema import Schema
from .._data.table import Table
from .._members.aggregation import Aggregator, MedianAggregator, Prediction, VoteCounter
from .._runtime.environment import count_threads
from .._runtime.records import all_below, require
from ..losses._links import FractionLink, Link
from .model import Init, Model, NewRows, Stages, Start
from .sum_of_trees import NotASumOfTrees, SumOfTrees
from .tree_sum import TreeSum
from .trees import CATEGORY_SET_BYTES, top_class

# Below this, even asking how many cores there are would show in the time.
MIN_ROWS_TO_PREDICT_ON_THREADS = 16
# Class fractions are rounded, so that a tie is one with and without calibration.
FRACTION_DECIMALS = 13
NO_SUM_OF_A_MEDIAN = (
    "It predicts a weighted median of its members, not a sum. GradientBoostingRegressor predicts a "
    "sum."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeModel(Model):
    schema: Schema
    sum: TreeSum

    def read(self, X: Any, owner: str) -> NewRows:
        return self._rows_of(X, self.schema.read(X, owner))

    def _rows_of(self, X: Any, table: Table) -> NewRows:
        return NewRows(X, table.n_rows, table.view())

    def with_schema(self, schema: Any) -> Self:
        if schema is self.schema:
            return self
        features = self.sum.features.recoded(self.schema, schema)
        return replace(self, schema=schema, sum=replace(self.sum, features=features))

    @property
    def n_stages(self) -> int:
        return len(self.sum.trees)

    def find_nodes(self, rows: NewRows, n_jobs: int | None) -> Ints:
        """The node that each row ends in, with shape (n_rows, n_trees)."""
        return self.sum.find_nodes(rows.columns, threads_for(rows, n_jobs))

    def importances(self) -> Floats:
        """Of each of the user's columns."""
        return self.schema.by_users_column(self.sum.importances())

    def check(self) -> None:
        require(isinstance(self.sum, TreeSum), "the trees are lost")
        is_sound = isinstance(self.schema, Schema) and self.schema.width == self.sum.n_columns
        require(is_sound, "the description of its columns is inconsistent")
        # Every code of a categorical column has a bit in the category sets or a value in a lookup.
        features, by_column = self.sum.features, self.schema.n_codes
        n_codes = np.zeros(self.schema.width, np.int64)
        n_codes[list(by_column)] = list(by_column.values())
        n_codes, n_values = n_codes[features.column], np.diff(features.lookup_start)
        is_set, n_bits = features.is_categorical, 8 * CATEGORY_SET_BYTES
        fits_a_set = (n_codes > 0) & (n_codes <= n_bits)
        require(
            np.where(is_set & (n_values == 0), fits_a_set, n_values == n_codes).all()
            and all_below(features.lookup_value[is_set.repeat(n_values)], n_bits),
            "a feature does not suit the levels of its column",
        )
        n_scores, by_output = len(self.sum.baseline), self.classes_by_output
        if not by_output:
            suits = n_scores == self.link.count_scores(self.n_outputs)
            require(suits, "the trees do not suit its targets")
            return
        require(all(np.ndim(classes) == 1 for classes in by_output), "its classes are lost")
        n_classes = sum(map(len, by_output))
        suits = n_scores == n_classes or 2 * n_scores == n_classes == 2 * self.n_outputs
        require(suits and len(by_output) == self.n_outputs, "the trees do not suit its classes")


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragedTrees(TreeModel, saved_as="averaged_trees"):
    """One tree, or the mean of several. Leaves hold predictions or class fractions."""

    def scores(self, rows: NewRows, n_jobs: int | None) -> Floats:
        return self.sum.scores(rows.columns, threads_for(rows, n_jobs)) / self.n_stages

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        sums = self.sum.baseline_scores(rows.n_rows)
        stages = self.sum.add_in_stages(rows.columns, sums, 1, threads_for(rows, n_jobs))
        return (partial(np.divide, sums, n_trees) for n_trees, _ in enumerate(stages, 1))

    def as_sum_of_trees(self) -> SumOfTrees:
        return SumOfTrees.of(self.schema, self.sum, divisor=self.n_stages)


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedTrees(TreeModel, saved_as="boosted_trees"):
    """Trees that add to a start. They are ordered by round, and each round has as many."""

    init: Init | Literal["zero"] | None
    shrinkage: Floats  # per round: what its leaf values were multiplied by
    offset: Offset | None = None

    @property
    def start(self) -> Start:
        return Start(self.init, self.sum.baseline)

    @property
    def n_stages(self) -> int:
        return len(self.shrinkage)

    @property
    def trees_per_round(self) -> int:
        return len(self.sum.trees) // self.n_stages

    def scores(self, rows: NewRows, n_jobs: int | None) -> Floats:
        raw = self.start.scores(rows, self.link, self.classes)
        self.sum.add_scores(rows.columns, raw, threads_for(rows, n_jobs))
        return raw

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        raw = self.start.scores(rows, self.link, self.classes)
        n_threads = threads_for(rows, n_jobs)
        for _ in self.sum.add_in_stages(rows.columns, raw, self.trees_per_round, n_threads):
            yield raw.copy

    def as_sum_of_trees(self) -> SumOfTrees:
        self.start.refuse_init()
        return SumOfTrees.of(self.schema, self.sum, offset=self.offset)

    def first_rounds(self, n_rounds: int) -> Self:
        trees = self.sum.trees.take(np.arange(n_rounds * self.trees_per_round), self.sum.features)
        return replace(
            self, sum=replace(self.sum, trees=trees), shrinkage=self.shrinkage[:n_rounds]
        )

    def stopped_at(self, n_rounds: Ints) -> Self:
        """`n_rounds` is given per raw score, whose later trees then add nothing."""
        trees = self.sum.trees
        is_late = np.arange(len(trees)) // self.trees_per_round >= n_rounds[trees.tree_output]
        return replace(self, sum=replace(self.sum, trees=trees.muted(is_late)))

    def shifted(self, shift: Floats) -> Self:
        """Spread `shift` over the trees, since the error that it corrects grew round by round."""
        trees = self.sum.trees
        scores = trees.tree_output[:, None] + np.arange(trees.leaf_value.shape[1])
        increments = (shift / np.bincount(scores.ravel()))[scores]
        total = self.sum.with_leaf_values(trees.leaf_value + increments[trees.leaf_tree])
        return replace(self, sum=total)

    def check(self) -> None:
        super().check()
        is_sound = self.offset is None or self.offset.column in range(self.schema.n_columns)
        require(is_sound, "its offset column does not exist")

    def _rows_of(self, X: Any, table: Table) -> NewRows:
        offset = None if self.offset is None else self.offset.read(table, self.schema)
        return NewRows(X, table.n_rows, table.view(), offset)

    def without_shrinkage(self) -> TreeSum:
        factors = np.repeat(self.shrinkage, self.trees_per_round)
        by_leaf = np.where(factors > 0, factors, 1)[self.sum.trees.leaf_tree, None]
        return self.sum.with_leaf_values(self.sum.trees.leaf_value / by_leaf)


@dataclass(frozen=True, eq=False, kw_only=True)
class VotingTrees(TreeModel, saved_as="voting_trees"):
    """AdaBoost's: a weighted vote for each tree's top class, or else a weighted median."""

    weights: Floats

    def scores(self, rows: NewRows, n_jobs: int | None) -> Floats:
        if self.classes is None:
            return super().scores(rows, n_jobs)
        return self.derived("votes", self._votes).scores(rows.columns, threads_for(rows, n_jobs))

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        aggregator = adaboost_aggregator(rows.n_rows, self.classes)
        by_tree = self.sum.outputs_by_tree(rows.columns, threads_for(rows, n_jobs))
        for leaves, weight in zip(by_tree, self.weights, strict=True):
            aggregator.add(Prediction(leaf_predictions(leaves, self.classes), weight))
            yield partial(aggregated_scores, aggregator)

    def importances(self) -> Floats:
        return self.sum.importances(abs(self.weights))

    def as_sum_of_trees(self) -> SumOfTrees:
        if self.classes is None:
            raise NotASumOfTrees(NO_SUM_OF_A_MEDIAN)
        return SumOfTrees.of(self.schema, self._votes()).weighed_by_rows()

    def _votes(self) -> TreeSum:
        """Its leaves hold their tree's weight for their top class, so one pass sums the votes."""
        trees = self.sum.trees
        is_top = top_class(trees.leaf_value)[:, None] == np.arange(trees.leaf_value.shape[1])
        return self.sum.with_leaf_values(is_top * self.weights[trees.leaf_tree, None])


def mean_link(classes: Array | None) -> Link:
    """For the plain mean of classic trees."""
    return Link() if classes is None else FractionLink(FRACTION_DECIMALS)


def adaboost_aggregator(n_rows: int, classes: Array | None) -> Aggregator:
    return MedianAggregator((n_rows,)) if classes is None else VoteCounter(n_rows, len(classes))


def aggregated_scores(aggregator: Aggregator) -> Floats:
    return np.atleast_2d(aggregator.result().T)


def leaf_predictions(leaf_value: Floats, classes: Array | None) -> Array:
    """Of a tree with one output: numbers, or positions among the classes."""
    return leaf_value[:, 0] if classes is None else top_class(leaf_value)


def threads_for(rows: NewRows, n_jobs: int | None) -> int:
    return 1 if rows.n_rows < MIN_ROWS_TO_PREDICT_ON_THREADS else count_threads(n_jobs)
