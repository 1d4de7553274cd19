"""Grows classic decision trees on rows that were binned once."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from .._core.binning.binned import BinnedMatrix
from .._core.deep.absolute import AbsoluteError
from .._core.deep.criteria import Criterion, Impurity, ManySums, SingleSum
from .._core.deep.grower import DeepGrower
from .._core.deep.searching import Searcher
from .._input.constraints import count_rows, most_leaves
from .._input.dataset import Dataset
from .._model.features import Features
from .._model.monotonic import make_monotonic
from .._model.pruning import prune_rules
from .._model.trees import Trees
from .._utils.memory import require_memory
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Leaves
from .leaves import describe_classes, describe_quantities
from .settings import Growth

IMPURITIES = {
    "gini": Impurity.GINI,
    "entropy": Impurity.ENTROPY,
    "log_loss": Impurity.ENTROPY,
    "squared_error": Impurity.SQUARED_ERROR,
    "poisson": Impurity.POISSON,
}


class BinnedFeatures(Protocol):
    @property
    def features(self) -> Features: ...

    @property
    def matrix(self) -> BinnedMatrix: ...


class Planter:
    """It grows one tree at a time. `poll` is called now and then, and may raise to stop it."""

    def __init__(
        self,
        growth: Growth,
        data: Dataset,
        training: BinnedFeatures,
        n_threads: int = 1,
        poll: Callable[[], None] = lambda: None,
        n_trees: int = 1,
    ) -> None:
        self._n_trees = n_trees  # that will be kept
        self.growth, self.data, self.training = growth, data, training
        self._directions = growth.directions[training.features.column]
        n_rows, min_rows = len(data), count_rows(growth.min_samples_leaf, len(data))
        y = summary = data.targets
        if data.n_classes is None:
            summary = y - np.median(y[0, :: 1 + n_rows // 1000])  # keeps the digits of large values
        else:
            y = y + np.cumsum([0, *data.n_classes[:-1]])[:, None]  # one numbering for all outputs
        searchers = [
            Searcher(
                training.matrix,
                self._criterion(y),
                direction=self._directions,
                n_random_cuts=growth.n_random_cuts,
                min_rows=min_rows,
                min_weight_share=growth.min_weight_fraction_leaf,
            )
            for _ in range(n_threads)
        ]
        self._grower = DeepGrower(
            training.matrix,
            y,
            summary[0],
            searchers,
            column=training.features.column,
            n_sampled=growth.n_sampled_columns,
            max_leaves=most_leaves(n_rows, min_rows, growth.max_depth, growth.max_leaf_nodes),
            max_depth=min(growth.max_depth or n_rows, n_rows),
            min_rows_to_split=count_rows(growth.min_samples_split, n_rows),
            min_gain_per_weight=growth.min_impurity_decrease,
            best_first=growth.max_leaf_nodes is not None,
            poll=poll,
        )

    def grow(self, weight: Floats, key: int) -> tuple[Trees, Ints]:
        """A tree on the rows of positive weight, and the leaf of each of those."""
        rules, threshold, gain, n_rows, leaf = self._grower.grow(weight, key)
        targets = self.data.targets
        if n_rows.sum() < len(weight):
            rows = np.flatnonzero(leaf >= 0)
            leaf, weight, targets = leaf[rows], weight[rows], targets.take(rows, axis=1)
        if self.growth.ccp_alpha:
            rules, (is_kept, new_leaf) = prune_rules(
                rules, gain, self.growth.ccp_alpha * weight.sum()
            )
            threshold, gain, leaf = threshold[is_kept], gain[is_kept], new_leaf[leaf]
            n_rows = np.bincount(leaf)

        self._require_memory(n_leaves=len(rules) + 1)
        leaves, criterion = Leaves(leaf, len(rules) + 1, 0), self.growth.criterion
        if self.data.n_classes is None:
            described = describe_quantities(leaves, targets, weight, criterion)
        else:
            described = describe_classes(leaves, targets, self.data.n_classes, weight, criterion)
        tree = Trees.of_rules(
            rules,
            threshold,
            self.training.features,
            n_splits=np.array([len(rules)]),
            tree_output=np.zeros(1),
            split_gain=gain,
            leaf_value=self._monotonic(rules, described.values),
            leaf_weight=described.weight,
            leaf_rows=n_rows,
            leaf_impurity=described.impurity,
        )
        return tree, leaf

    def _require_memory(self, n_leaves: int) -> None:
        """Joining the trees copies their leaves once, and describing one takes two more copies."""
        width = sum(self.data.n_classes or [len(self.data.targets)])
        require_memory(
            8 * (2 * self._n_trees + 2) * n_leaves * width,
            f"{self._n_trees:,} tree(s) of {n_leaves:,} leaves, each with {width:,} values,",
            "Raise min_samples_leaf. If y is a quantity, use a regressor.",
        )

    def _criterion(self, y: Floats) -> Criterion:
        name, n_classes = self.growth.criterion, self.data.n_classes
        n_bins = self.training.matrix.bins.n_bins.max()
        if name == "absolute_error":
            return AbsoluteError(y, n_bins)
        if name == "squared_error" and len(y) == 1:
            return SingleSum(1.0)
        if name == "gini" and n_classes == [2]:
            return SingleSum(2.0)
        return ManySums(IMPURITIES[name], y, sum(n_classes or [len(y)]), n_bins)

    def _monotonic(self, rules: Array, values: Floats) -> Floats:
        """The grower orders the means. This also covers medians, and rounding."""
        if not self._directions.any():
            return values
        last = make_monotonic(rules["leaf"], self._directions[rules["feature"]], values[:, -1])
        return np.column_stack([1 - last, last])[:, -values.shape[1] :]
