"""Grows classic decision trees on rows that were binned once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import xlogy

from .._core.binning.binned import BinnedMatrix
from .._core.deep.absolute import AbsoluteError
from .._core.deep.criteria import Criterion, Impurity, ManySums, SingleSum
from .._core.deep.grower import DeepGrower
from .._core.deep.searching import Searcher
from .._core.deep.tallies import class_weights, means_and_variances
from .._core.draws import derive_seed
from .._core.types import Array, Floats, Ints, sum_by
from .._data.binning import BinnedData
from .._data.constraints import monotonic_directions, most_leaves, resolve_columns, resolve_rows
from .._data.dataset import Dataset, signature_of
from .._data.features import Features
from .._model.editing import make_monotonic, prune_rules
from .._model.tree_models import AveragedTrees, mean_link
from .._model.tree_sum import TreeSum
from .._model.trees import Trees
from .._runtime.environment import require_memory
from ..losses._builtin import quantiles
from ..losses._objective import Leaves

IMPURITIES = {
    "gini": Impurity.GINI,
    "entropy": Impurity.ENTROPY,
    "log_loss": Impurity.ENTROPY,
    "squared_error": Impurity.SQUARED_ERROR,
    "poisson": Impurity.POISSON,
}


@dataclass(frozen=True)
class TreeConfig:
    criterion: str
    max_bins: int
    max_features: Any = None
    n_thresholds: int = 0  # drawn at random per column; 0 to try all
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None

    def directions(self, data: Dataset) -> Ints:
        return monotonic_directions(self.monotonic_cst, data.table_schema, data.n_classes)

    def check(self, data: Dataset) -> None:
        """Before any work."""
        if self.directions(data).any() and data.n_outputs > 1:
            raise ValueError(
                "monotonic_cst is not supported for multi-output y. Remove it, or fit one model "
                "per output."
            )
        if self.criterion == "poisson" and (data.targets.min() < 0 or not data.targets.any()):
            raise ValueError(
                "criterion='poisson' needs y to be non-negative and not all zero. Choose another "
                "criterion."
            )


def train_tree(config: TreeConfig, data: Dataset, seed: int) -> AveragedTrees:
    config.check(data)
    binned = BinnedData(data, config.max_bins, seed, n_threads=1)
    weight = np.ones(len(data)) if data.weight is None else data.weight
    tree, _ = TreeBuilder(config, data, binned).grow(weight, derive_seed(seed, 0))
    trees = TreeSum.of(data.table.n_columns, [(binned.features, tree)])
    return AveragedTrees(**signature_of(data), link=mean_link(data.classes), sum=trees)


class BinnedFeatures(Protocol):
    @property
    def features(self) -> Features: ...

    @property
    def matrix(self) -> BinnedMatrix: ...


class TreeBuilder:
    """It grows one tree at a time. `poll` is called now and then, and may raise to stop it."""

    def __init__(
        self,
        config: TreeConfig,
        data: Dataset,
        binned: BinnedFeatures,
        n_threads: int = 1,
        poll: Callable[[], None] = lambda: None,
        n_trees: int = 1,
    ) -> None:
        self._n_trees = n_trees  # that will be kept
        self.config, self.data, self.binned = config, data, binned
        self._directions = config.directions(data)[binned.features.column]
        n_rows, min_rows = len(data), resolve_rows(config.min_samples_leaf, len(data))
        y = summary = data.targets
        if data.n_classes is None:
            summary = y - np.median(y[0, :: 1 + n_rows // 1000])  # keeps the digits of large values
        else:
            y = y + np.cumsum([0, *data.n_classes[:-1]])[:, None]  # one numbering for all outputs
        searchers = [
            Searcher(
                binned.matrix,
                self._criterion(y),
                direction=self._directions,
                n_random_thresholds=config.n_thresholds,
                min_rows=min_rows,
                min_weight_fraction=config.min_weight_fraction_leaf,
            )
            for _ in range(n_threads)
        ]
        self._grower = DeepGrower(
            binned.matrix,
            y,
            summary[0],
            searchers,
            column=binned.features.column,
            # Many categories take many splits, and other splits in between would scatter their
            # rows.
            always_tried=binned.features.large_native_columns,
            n_sampled=resolve_columns(config.max_features, data.table.n_columns),
            max_leaves=most_leaves(n_rows, min_rows, config.max_depth, config.max_leaf_nodes),
            max_depth=min(config.max_depth or n_rows, n_rows),
            min_rows_to_split=resolve_rows(config.min_samples_split, n_rows),
            min_gain_per_weight=config.min_impurity_decrease,
            best_first=config.max_leaf_nodes is not None,
            poll=poll,
        )

    def grow(self, weight: Floats, seed: int) -> tuple[Trees, Ints]:
        """A tree on the rows of positive weight, and the leaf of each of those."""
        rules, threshold, gain, n_rows, leaf = self._grower.grow(weight, seed)
        targets = self.data.targets
        if n_rows.sum() < len(weight):
            rows = np.flatnonzero(leaf >= 0)
            leaf, weight, targets = leaf[rows], weight[rows], targets.take(rows, axis=1)
        if self.config.ccp_alpha:
            rules, (is_kept, new_leaf) = prune_rules(
                rules, gain, self.config.ccp_alpha * weight.sum()
            )
            threshold, gain, leaf = threshold[is_kept], gain[is_kept], new_leaf[leaf]
            n_rows = np.bincount(leaf)

        self._require_memory(n_leaves=len(rules) + 1)
        leaves, criterion = Leaves(leaf, len(rules) + 1, 0), self.config.criterion
        if self.data.n_classes is None:
            statistics = regression_statistics(leaves, targets, weight, criterion)
        else:
            statistics = class_statistics(leaves, targets, self.data.n_classes, weight, criterion)
        tree = Trees.of_rules(
            rules,
            threshold,
            self.binned.features,
            n_splits=np.array([len(rules)]),
            tree_output=np.zeros(1),
            split_gain=gain,
            leaf_value=self._monotonic(rules, statistics.values),
            leaf_weight=statistics.weight,
            leaf_rows=n_rows,
            leaf_impurity=statistics.impurity,
        )
        return tree, leaf

    def _require_memory(self, n_leaves: int) -> None:
        """Joining the trees copies their leaves once, and describing one takes two more copies."""
        width = sum(self.data.n_classes or [len(self.data.targets)])
        require_memory(
            8 * (2 * self._n_trees + 2) * n_leaves * width,
            f"{self._n_trees:,} tree(s) of {n_leaves:,} leaves, each with {width:,} values,",
            "Raise min_samples_leaf. If y is a regression target, use a regressor.",
        )

    def _criterion(self, y: Floats) -> Criterion:
        name, n_classes = self.config.criterion, self.data.n_classes
        n_bins = self.binned.matrix.bins.n_bins.max()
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


class LeafStatistics(NamedTuple):
    values: Floats
    impurity: Floats  # the mean over the outputs
    weight: Floats


def class_statistics(
    leaves: Leaves, codes: Floats, n_classes: list[int], weight: Floats, criterion: str
) -> LeafStatistics:
    """The fraction of each class, output after output."""
    fractions = []
    for own_codes, n in zip(codes, n_classes, strict=True):
        totals = class_weights(leaves.of_row, own_codes, weight, leaves.n_leaves, n)
        leaf_weight = np.einsum("ij->i", totals)  # faster than sum over so short an axis
        fractions.append(totals / leaf_weight[:, None])
    values = np.hstack(fractions)
    terms = values * (1 - values) if criterion == "gini" else -xlogy(values, values) / np.log(2)
    return LeafStatistics(values, np.einsum("ij->i", terms) / len(codes), leaf_weight)


def regression_statistics(
    leaves: Leaves, targets: Floats, weight: Floats, criterion: str
) -> LeafStatistics:
    """The mean or median of each output."""
    leaf, leaf_weight = leaves.of_row, sum_by(leaves.of_row, weight)
    values, impurity = np.empty((leaves.n_leaves, len(targets))), np.zeros(leaves.n_leaves)
    error: Array
    for output, y in enumerate(targets):
        if criterion == "absolute_error":
            centre = quantiles(y, weight, leaves, 0.5)
            error = np.bincount(leaf, weight * abs(y - centre[leaf])) / leaf_weight
        else:
            centre, error = means_and_variances(leaf, y, weight, leaf_weight)
        if criterion == "poisson":  # very uneven weights can round a tiny mean down to zero
            centre = np.where(centre > 0, centre, np.bincount(leaf, weight * y) / leaf_weight)
            error = np.bincount(leaf, weight * (xlogy(y, y) - xlogy(y, centre[leaf]))) / leaf_weight
        values[:, output] = centre
        impurity += error
    return LeafStatistics(values, impurity / len(targets), leaf_weight)
