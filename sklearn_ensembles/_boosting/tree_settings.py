"""The parameters that shape a boosted tree."""

from dataclasses import dataclass
from typing import Any, Self

from .._core.candidates import Candidates
from .._core.grower import Grower
from .._core.splitting import SplitFinder
from .._input.constraints import count_columns, count_rows, interaction_limits, monotonic_directions
from .._input.features import TrainingFeatures
from .._input.schema import Schema
from .._utils.types import Ints

DEFAULT_LEAVES = 31


@dataclass(frozen=True)
class TreeSettings:
    learning_rate: float
    max_leaf_nodes: int | None
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float | str
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    ccp_alpha: float
    l1: float
    l2: float
    n_columns: int
    n_sampled_columns: int
    directions: Ints  # per column
    interactions: tuple[list[list[int]], int]
    random_cuts: bool = False

    @classmethod
    def of(cls, estimator: Any, schema: Schema, n_classes: list[int] | None) -> Self:
        leaves = estimator.max_leaf_nodes
        if leaves == "auto":
            leaves = DEFAULT_LEAVES if estimator.max_depth is None else None
        return cls(
            learning_rate=float(estimator.learning_rate),
            max_leaf_nodes=leaves,
            max_depth=estimator.max_depth,
            min_samples_split=estimator.min_samples_split,
            min_samples_leaf=estimator.min_samples_leaf,
            min_weight_fraction_leaf=estimator.min_weight_fraction_leaf,
            min_impurity_decrease=estimator.min_impurity_decrease,
            ccp_alpha=estimator.ccp_alpha,
            l1=estimator.l1_regularization,
            l2=estimator.l2_regularization,
            n_columns=schema.n_columns,
            n_sampled_columns=count_columns(estimator.max_features, schema.n_columns),
            directions=monotonic_directions(estimator.monotonic_cst, schema, n_classes),
            interactions=interaction_limits(estimator.interaction_cst, schema),
        )

    def min_rows(self, n_rows: int) -> int:
        if isinstance(self.min_samples_leaf, str):
            return min(max(n_rows // 40, 1), 20)
        return count_rows(self.min_samples_leaf, n_rows)

    def most_leaves(self, n_rows: int) -> int:
        by_depth = 2 ** min(int(self.max_depth or 32), 32)
        return max(1, min(self.max_leaf_nodes or n_rows, by_depth, n_rows // self.min_rows(n_rows)))

    def make_grower(self, training: TrainingFeatures, n_threads: int) -> Grower:
        n_rows, column = training.matrix.n_rows, training.features.column
        finder = SplitFinder(
            training.matrix.bins,
            direction=self.directions[column],
            l1=self.l1,
            l2=self.l2,
            min_gain=self.min_impurity_decrease * n_rows,
            min_rows=self.min_rows(n_rows),
            min_hessian_share=self.min_weight_fraction_leaf,
            random_cuts=self.random_cuts,
            n_threads=n_threads,
        )
        return Grower(
            training.matrix,
            finder,
            Candidates(column, self.n_columns, self.n_sampled_columns, *self.interactions),
            max_leaves=self.most_leaves(n_rows),
            max_depth=min(self.max_depth or n_rows, n_rows),
            min_rows_to_split=count_rows(self.min_samples_split, n_rows),
            best_first=self.max_leaf_nodes is not None,
            n_threads=n_threads,
        )
