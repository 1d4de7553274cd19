"""The settings of gradient boosting. `auto` puts a value in place of each "auto"."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from .._core.boosting.candidates import Candidates
from .._core.boosting.grower import Grower
from .._core.boosting.sampling import Sampler
from .._core.boosting.source import HistogramSource
from .._core.boosting.splitting import SplitFinder
from .._core.types import Floats, Ints
from .._data.constraints import (
    interaction_limits,
    monotonic_directions,
    most_leaves,
    resolve_columns,
    resolve_rows,
)
from .._data.dataset import Dataset
from .._data.native_splits import STRONG_EFFECT
from .._data.offset import Offset
from .._data.schema import Schema
from .._runtime.parameters import is_auto
from ..losses._objective import Objective

# With fewer classes, a tree per class is as accurate as shared trees.
FEWEST_CLASSES_TO_SHARE = 4
HIGHEST_RISING_RATE = 0.35
# The sums of a smaller sample stray so far from those of all rows that they could overflow.
LEAST_SAMPLE_ROWS = 200
# Takes the validation set, and returns a function that scores its raw scores. Higher is better.
Scorer = Callable[[Dataset], Callable[[Floats], float]]


class Draws(IntEnum):
    """The independent streams of random numbers in a fit."""

    HELD_OUT = 0
    INIT = 1
    TARGET_ENCODING = 2
    ROUNDS = 3
    FOLDS = 4
    SPREAD = 5


@dataclass(frozen=True, kw_only=True)
class BoostingConfig:
    """The settings that apply to trees and to any other kind of member."""

    objective: Objective
    seed: int
    n_estimators: Any
    learning_rate: Any
    subsample: float
    init: Any
    validation_fraction: float
    n_iter_no_change: int | None
    tol: float
    n_threads: int = 1
    # Within the patience, the default fit's validation loss must fall by this fraction.
    least_progress: float = 5e-4
    scorer: Scorer | None = None  # to stop on, in place of the loss
    # A factor on each raw score's gradients and hessians, so that one penalty suits all.
    gradient_scale: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class MemberBoostingConfig(BoostingConfig):
    estimator: Any
    step: float | str


@dataclass(frozen=True, kw_only=True)
class TreeBoostingConfig(BoostingConfig):
    cv: Any
    max_features: Any
    splitter: str
    split_subsample: Any
    max_leaf_nodes: Any
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: Any
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    ccp_alpha: float
    l1_regularization: float
    l2_regularization: Any
    max_bins: int
    category_pairs: bool | str
    least_level_effect: float = STRONG_EFFECT  # for native splits on a large categorical column
    monotonic_cst: Any
    interaction_cst: Any
    shared_trees: bool | str = False
    shares_one_tree: bool = False  # per round, with a line search for each raw score
    offset: Offset | None = None
    # Each round adds this fraction of the first learning rate, up to HIGHEST_RISING_RATE.
    rate_rise: float = 0.0

    @property
    def has_pairs(self) -> bool:
        return bool(self.category_pairs) and self.interaction_cst is None

    def rate_of(self, round_number: int) -> float:
        rate = self.learning_rate
        return max(rate, min(rate * (1 + self.rate_rise * round_number), HIGHEST_RISING_RATE))

    def rates(self, n_rounds: int) -> Floats:
        return np.fromiter(map(self.rate_of, range(n_rounds)), float)

    def check(self, schema: Schema, n_classes: list[int] | None) -> None:
        """Raise for invalid constraints before any work is done."""
        self.directions(schema, n_classes)
        interaction_limits(self.interaction_cst, schema)

    def directions(self, schema: Schema, n_classes: list[int] | None) -> Ints:
        """The monotonic constraint of each column, and 0 for each pair of categorical columns."""
        own = monotonic_directions(self.monotonic_cst, schema, n_classes)
        return np.append(own, np.zeros(len(schema.pairs), own.dtype))

    def count_shared_trees(self, n_scores: int, is_constrained: bool) -> int:
        """The shared trees per round, or 0. They learn about as much as a tree per class."""
        if self.shares_one_tree:
            return int(n_scores > 1)
        power = None if is_constrained else self.objective.shared_trees_power
        is_wanted = self.shared_trees
        if is_auto(is_wanted):
            is_wanted = power is not None and n_scores >= FEWEST_CLASSES_TO_SHARE
        if not is_wanted or n_scores == 1:
            return 0
        if power is None:
            raise ValueError(
                "shared_trees=True needs loss='log_loss' and no monotonic_cst. Set "
                "shared_trees='auto'."
            )
        return math.ceil(n_scores**power - 1e-9)

    def newton_steps(self, gradient: Floats, hessian: Floats, least_hessian: float) -> Floats:
        """The leaf values for each leaf's sums, under the L1 and L2 penalties."""
        l1, l2 = self.l1_regularization, self.l2_regularization
        return (gradient.clip(-l1, l1) - gradient) / np.maximum(hessian + l2, least_hessian)

    def most_leaves(self, n_rows: int) -> int:
        min_rows = resolve_rows(self.min_samples_leaf, n_rows)
        return most_leaves(n_rows, min_rows, self.max_depth, self.max_leaf_nodes)

    def make_sampler(self, n_rows: int, row_numbers: Ints) -> Sampler | None:
        """The sampler of `split_subsample`, for the rows `row_numbers` out of `n_rows`."""
        if self.split_subsample == 1:
            return None
        n_wanted = max(self.split_subsample * self.subsample * n_rows, LEAST_SAMPLE_ROWS)
        return Sampler(n_wanted, row_numbers, self.n_threads)

    def make_grower(
        self,
        source: HistogramSource,
        schema: Schema,
        column: Ints,
        n_rows: int,
        nodes_ahead: int,
    ) -> Grower:
        """`column` maps features to columns. Best-first growth expands `nodes_ahead` at once."""
        finder = SplitFinder(
            source.bins,
            direction=self.directions(schema, None)[column],
            l1=self.l1_regularization,
            l2=self.l2_regularization,
            min_gain=self.min_impurity_decrease * n_rows,
            min_rows=resolve_rows(self.min_samples_leaf, n_rows),
            min_hessian_fraction=self.min_weight_fraction_leaf,
            random_thresholds=self.splitter == "random",
            n_threads=self.n_threads,
        )
        n_sampled = resolve_columns(self.max_features, schema.width)
        limits = interaction_limits(self.interaction_cst, schema)
        best_first = self.max_leaf_nodes is not None
        return Grower(
            source,
            finder,
            Candidates(column, schema.width, n_sampled, *limits),
            max_leaves=self.most_leaves(n_rows),
            max_depth=min(self.max_depth or n_rows, n_rows),
            min_rows_to_split=resolve_rows(self.min_samples_split, n_rows),
            best_first=best_first,
            batch_size=nodes_ahead if best_first else n_rows,
            tries_ties=True,
        )
