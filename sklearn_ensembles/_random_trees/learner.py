"""Trains an isolation forest or an embedding."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._core.types import Floats
from .._data.constraints import resolve_columns
from .._data.dataset import Dataset, signature_of
from .._model.model import NewRows
from .._model.tree_sum import TreeSum
from .._model.trees import Trees
from .._runtime.parameters import check_growth, is_auto, is_integer
from .._runtime.progress import Progress
from ..losses._links import IsolationLink, Link
from .growing import IsolationTreeBuilder, RandomTreeBuilder, TreeLimits
from .model import Embedding, RandomTrees
from .sampling import Subsamples

AUTO_SAMPLE_SIZE = 256
# More trees make the ranking of outliers depend less on the seed. Trees are cheap to grow but slow
# to score, so a table gets as many as keep rows times trees within a budget.
FEWEST_AUTO_TREES, MOST_AUTO_TREES, AUTO_ROWS_TIMES_TREES = 100, 500, 50_000_000
# Enough for the quartiles that contamination="auto" needs, and quick to score.
MOST_ROWS_FOR_FENCE = 10_000
# Over 25% of outliers drag the first quartile down, and would all pass the fence. The median holds.
LOWEST_FENCE_OF_MEDIAN = 0.6


@dataclass(frozen=True)
class RandomTreesConfig:
    seed: int
    n_estimators: Any
    warm_start: bool
    n_jobs: int | None
    max_samples: Any = 1.0
    max_features: float = 1.0
    bootstrap: bool = False
    contamination: Any = "auto"


def train_embedding(
    config: RandomTreesConfig,
    limits: TreeLimits,
    data: Dataset,
    earlier: RandomTrees | None,
    progress: Progress,
) -> RandomTrees:
    builder = RandomTreeBuilder(limits, data, _plan_samples(config, data, earlier))
    return _grow(config, builder, partial(_add_trees, Embedding, data, earlier, builder), progress)


def train_isolation_forest(
    config: RandomTreesConfig, data: Dataset, earlier: RandomTrees | None, progress: Progress
) -> RandomTrees:
    samples = replace(_plan_samples(config, data, earlier), chances=data.weight)
    limits = TreeLimits(isolation_depth(samples.rows_per_tree))
    builder = IsolationTreeBuilder(limits, data, samples)

    def result_of(grown: list[Trees]) -> RandomTrees:
        forest = _add_trees(RandomTrees, data, earlier, builder, grown)
        return replace(forest, link=_choose_offset(config, forest, data))

    return _grow(config, builder, result_of, progress)


def isolation_depth(n_rows: int) -> int:
    """The depth of a balanced tree. Outliers are isolated sooner, so deeper splits add little."""
    return max(1, (n_rows - 1).bit_length())


def _plan_samples(
    config: RandomTreesConfig, data: Dataset, earlier: RandomTrees | None
) -> Subsamples:
    n_earlier, n_columns = 0 if earlier is None else earlier.n_stages, data.table.n_columns
    n_trees = _count_trees(config, len(data), n_earlier)
    check_growth(n_trees, n_earlier, "trees", stacklevel=6)
    if is_integer(config.max_features) and config.max_features > n_columns:
        raise ValueError(
            f"max_features={config.max_features}, but X has {n_columns} columns. Lower it."
        )
    return Subsamples(
        first_tree=n_earlier,
        end_tree=n_trees,
        seed=config.seed,
        n_rows=len(data),
        rows_per_tree=_sample_size(config.max_samples, len(data)),
        bootstrap=bool(config.bootstrap),
        chances=None,
        given_rows=data.rows,
        n_columns=n_columns,
        columns_per_tree=resolve_columns(config.max_features, n_columns),
    )


def _count_trees(config: RandomTreesConfig, n_rows: int, n_earlier: int) -> int:
    if not is_auto(config.n_estimators):
        return config.n_estimators
    if config.warm_start:  # code that goes on to raise n_estimators expects scikit-learn's number
        return max(FEWEST_AUTO_TREES, n_earlier)
    return min(max(AUTO_ROWS_TIMES_TREES // n_rows, FEWEST_AUTO_TREES), MOST_AUTO_TREES)


def _sample_size(max_samples: Any, n_rows: int) -> int:
    if is_auto(max_samples):
        return min(AUTO_SAMPLE_SIZE, n_rows)
    if not is_integer(max_samples):
        return max(1, int(max_samples * n_rows))
    if max_samples > n_rows:
        # The second half is scikit-learn's, which users' warning filters match.
        warnings.warn(
            f"max_samples={max_samples}, but there are only {n_rows} rows, so max_samples will be "
            "set to n_samples for estimation.",
            UserWarning,
            stacklevel=6,
        )
    return min(int(max_samples), n_rows)


def _grow(
    config: RandomTreesConfig,
    builder: RandomTreeBuilder,
    result_of: Callable[[list[Trees]], RandomTrees],
    progress: Progress,
) -> RandomTrees:
    trees, n_trees = builder.grow_all(config.n_jobs), len(builder.samples.trees)
    return result_of(progress.collect("Growing trees", "tree", trees, n_trees, result_of=result_of))


def _add_trees(
    kind: type[RandomTrees],
    data: Dataset,
    earlier: RandomTrees | None,
    builder: RandomTreeBuilder,
    grown: list[Trees],
) -> RandomTrees:
    """After a callback has stopped the fit, there are fewer trees than planned."""
    samples = replace(builder.samples, end_tree=builder.samples.first_tree + len(grown))
    parts = [(builder.features, Trees.join(grown))] if grown else []
    if earlier is None:
        trees = TreeSum.of(data.table.n_columns, parts)
        return kind(**signature_of(data), link=Link(), sum=trees, samples=[samples])
    if not grown:
        return earlier
    return replace(earlier, sum=earlier.sum.extended(parts), samples=[*earlier.samples, samples])


def _choose_offset(config: RandomTreesConfig, forest: RandomTrees, data: Dataset) -> IsolationLink:
    link, table = IsolationLink(), data.table
    if is_auto(config.contamination) and len(data) > MOST_ROWS_FOR_FENCE:
        rng = np.random.default_rng(config.seed)
        table = table.take(np.sort(rng.choice(len(data), MOST_ROWS_FOR_FENCE, replace=False)))
    lengths = forest.scores(NewRows(None, table.n_rows, table.view()), config.n_jobs)
    if not is_auto(config.contamination):
        return IsolationLink(float(np.quantile(link.to_prediction(lengths), config.contamination)))
    # A path that is no shorter than the average one, of length 1, is never an outlier's.
    fence = np.minimum(_lower_fence(lengths), 1)
    return IsolationLink(link.to_prediction(fence).item())


def _lower_fence(values: Floats) -> Floats:
    """Tukey's, as in a box plot. The MAD would fail on categories, where many rows tie."""
    # On a few rows, interpolation would pull the lower quartile towards an outlier.
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75], axis=1, method="nearest")
    return np.maximum(lower - 1.5 * (upper - lower), LOWEST_FENCE_OF_MEDIAN * median)
