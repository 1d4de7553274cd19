"""Grows random trees side by side, on one table that is neither copied nor binned."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.deep.random_grower import RandomGrower
from .._core.types import Array, Floats, Ints
from .._data.constraints import most_leaves, resolve_rows
from .._data.dataset import Dataset
from .._data.features import Layout
from .._model.trees import Trees
from .._runtime.environment import count_threads
from .._runtime.parallel import map_on_threads
from .levels import NO_GUARDS, Guards, features_of
from .sampling import GUARDS, SPLITS, Subsamples

# A smaller tree spends most of its time in Python, where threads only wait for each other.
MIN_ROWS_FOR_THREADS = 2000


@dataclass(frozen=True)
class TreeLimits:
    max_depth: int | None
    max_leaf_nodes: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0


class RandomTreeBuilder:
    """Trees of the embedding, whose leaves hold the mean of a random target."""

    isolates = False

    def __init__(self, limits: TreeLimits, data: Dataset, samples: Subsamples) -> None:
        self.samples, self.features = samples, features_of(data, with_rarity=self.isolates)
        # The weights act once: in the draws if there are any, and else here.
        self._weight = data.weight if samples.chances is None else None
        n_rows, layout = samples.rows_per_tree, Layout(self.features, data.table.n_columns)
        min_rows = resolve_rows(limits.min_samples_leaf, n_rows)
        self._max_depth = min(limits.max_depth or n_rows, n_rows)
        self._make_grower = partial(
            RandomGrower,
            layout.of_new_rows(data.table).view(),
            layout.source,
            self.features.is_categorical,
            np.cumsum([0, *np.bincount(self.features.column)], dtype=np.int64),
            max_leaves=most_leaves(n_rows, min_rows, limits.max_depth, limits.max_leaf_nodes),
            max_depth=self._max_depth,
            min_rows=min_rows,
            min_rows_to_split=resolve_rows(limits.min_samples_split, n_rows),
            # Weights have mean 1, up to rounding.
            min_weight=limits.min_weight_fraction_leaf * n_rows * (1 - 1e-12),
            min_gain=limits.min_impurity_decrease * n_rows,
            best_first=limits.max_leaf_nodes is not None,
            isolates=self.isolates,
        )

    def grow_all(self, n_jobs: int | None) -> Generator[Trees, None, None]:
        """The trees in order, as they are done."""
        is_large = self.samples.rows_per_tree >= MIN_ROWS_FOR_THREADS
        n_threads = count_threads(n_jobs) if is_large else 1
        return map_on_threads(self.grow, self.samples.trees, n_threads)

    def grow(self, tree: int) -> Trees:
        (rows, counts), columns = self.samples.rows(tree), self.samples.columns(tree)
        rules, threshold, gain, leaves = self._make_grower().grow(
            rows,
            counts.astype(np.float64) if self._weight is None else self._weight[rows],
            columns,
            self._draw_guards(tree, rows, columns),
            self.samples.seed_of(tree, SPLITS),
        )
        values, impurity = self._describe(leaves)
        return Trees.of_rules(
            rules,
            threshold,
            self.features,
            n_splits=np.array([len(rules)]),
            tree_output=np.zeros(1),
            split_gain=gain * (not self.isolates),
            leaf_value=values[:, None],
            leaf_rows=leaves[1],
            leaf_weight=leaves[2],
            leaf_impurity=impurity,
        )

    def _draw_guards(self, tree: int, rows: Ints, columns: Ints) -> Array:
        return NO_GUARDS

    def _describe(self, leaves: Floats) -> tuple[Floats, Floats]:
        """The value and the impurity of each leaf."""
        *_, weight, sums, squares = leaves
        means = sums / weight
        return means, np.maximum(squares / weight - means**2, 0)


class IsolationTreeBuilder(RandomTreeBuilder):
    isolates = True

    def __init__(self, limits: TreeLimits, data: Dataset, samples: Subsamples) -> None:
        super().__init__(limits, data, samples)
        self._guards = Guards(self.features, data)
        self._path_lengths = mean_path_lengths(samples.rows_per_tree)

    def _draw_guards(self, tree: int, rows: Ints, columns: Ints) -> Array:
        return self._guards.draw(rows, columns, self._max_depth, self.samples.seed_of(tree, GUARDS))

    def _describe(self, leaves: Floats) -> tuple[Floats, Floats]:
        depth, _, n_draws, *_ = leaves
        lengths, expected = depth + self._path_lengths[n_draws.astype(int)], self._path_lengths[-1]
        return lengths / expected if expected else np.ones(1), np.zeros(len(depth))


def mean_path_lengths(most_rows: int) -> Floats:
    """How many more random splits it takes to isolate one of 0, 1, 2 ... rows, on average.

    It is c(n) of Liu, Ting and Zhou, "Isolation Forest" (2008).
    """
    n = np.arange(3.0, most_rows + 1)
    beyond_two = 2 * (np.log(n - 1) + np.euler_gamma - (n - 1) / n)
    return np.append([0.0, 0.0, 1.0], beyond_two)[: most_rows + 1]
