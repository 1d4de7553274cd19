"""The parameters that shape a boosted tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.boosting.candidates import Candidates
from .._core.boosting.grower import Grower
from .._core.boosting.source import HistogramSource
from .._core.boosting.splitting import SplitFinder
from .._input.constraints import (
    count_columns,
    count_rows,
    interaction_limits,
    monotonic_directions,
    most_leaves,
)
from .._input.schema import Schema
from .._utils.types import Floats, Ints


@dataclass(frozen=True)
class TreeSettings:
    """`parameters` are the estimator's, with a value in place of every "auto"."""

    parameters: dict[str, Any]
    schema: Schema
    n_classes: list[int] | None

    def __post_init__(self) -> None:
        self.directions()  # so that bad constraints are named before any work
        interaction_limits(self["interaction_cst"], self.schema)

    def __getitem__(self, name: str) -> Any:
        return self.parameters[name]

    @property
    def penalties(self) -> tuple[float, float]:
        return self["l1_regularization"], self["l2_regularization"]

    def newton_steps(self, gradient: Floats, hessian: Floats, least_hessian: float) -> Floats:
        """From the sums over each leaf, under both penalties."""
        l1, l2 = self.penalties
        return (gradient.clip(-l1, l1) - gradient) / np.maximum(hessian + l2, least_hessian)

    def directions(self) -> Ints:
        """Per column, the pairs of categories included."""
        own = monotonic_directions(self["monotonic_cst"], self.schema, self.n_classes)
        return np.append(own, np.zeros(len(self.schema.pairs), own.dtype))

    def most_leaves(self, n_rows: int) -> int:
        min_rows = count_rows(self["min_samples_leaf"], n_rows)
        return most_leaves(n_rows, min_rows, self["max_depth"], self["max_leaf_nodes"])

    def make_grower(
        self, source: HistogramSource, column: Ints, n_rows: int, n_threads: int, ahead: int = 1
    ) -> Grower:
        """`column` is that of each feature. Best-first growth expands `ahead` nodes at once."""
        best_first = self["max_leaf_nodes"] is not None
        finder = SplitFinder(
            source.bins,
            direction=self.directions()[column],
            l1=self["l1_regularization"],
            l2=self["l2_regularization"],
            min_gain=self["min_impurity_decrease"] * n_rows,
            min_rows=count_rows(self["min_samples_leaf"], n_rows),
            min_hessian_share=self["min_weight_fraction_leaf"],
            random_cuts=self["splitter"] == "random",
            n_threads=n_threads,
        )
        width = self.schema.width
        groups, most_per_branch = interaction_limits(self["interaction_cst"], self.schema)
        return Grower(
            source,
            finder,
            Candidates(
                column, width, count_columns(self["max_features"], width), groups, most_per_branch
            ),
            max_leaves=self.most_leaves(n_rows),
            max_depth=min(self["max_depth"] or n_rows, n_rows),
            min_rows_to_split=count_rows(self["min_samples_split"], n_rows),
            best_first=best_first,
            batch_size=ahead if best_first else n_rows,
        )
