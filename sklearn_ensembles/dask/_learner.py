"""Boosting's own loop and grower, with the rows on a cluster."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._boosting.auto import (
    Size,
    candidate_configs,
    single_model_config,
    stopping_rule,
    unvalidated_config,
)
from .._boosting.booster import BoostingResult, Total
from .._boosting.config import Draws, TreeBoostingConfig
from .._boosting.stopping import Stopping
from .._boosting.tree_booster import GrownTree, TreeBooster
from .._core.boosting.gradients import SUMS
from .._core.boosting.remote import RemoteSource
from .._core.draws import derive_seed
from .._core.types import Array, Floats, Ints
from .._data.binning import category_thresholds
from .._data.dataset import Dataset
from .._data.features import Layout
from .._data.held_out import nothing_to_hold_out
from .._data.target_encoding import large_columns
from .._model.model import Start
from .._model.tree_models import BoostedTrees
from .._runtime.parameters import is_auto
from ..losses._objective import Rows
from ._binning import choose_all_thresholds
from ._dataset import DistributedDataset, weighted_means, with_relative_weights
from ._held_out import hold_out_chunks, with_related_rows
from ._reading import TRAIN, VALIDATION, DistributedSignature
from ._shard import Shard, ShardConfig
from ._target_encoding import ByCell, count_kinds, derive_features, derived_values
from ._workers import Chunk, WorkerState

# With fewer rows, a single validation set is too small to choose the number of rounds.
MIN_ROWS_TO_FIND_ROUNDS = 60
# Nodes that are expanded per round trip. Some of them are never split, and that work is lost.
NODES_AHEAD = 16
# The limit on the histograms that one worker holds at once: its own and its children's.
MOST_BYTES_PER_TRIP = 2**28


def start_on_cluster(
    config: TreeBoostingConfig,
    data: DistributedDataset,
    validation: DistributedDataset | None,
    like: DistributedSignature,
    earlier: BoostedTrees | None,
) -> tuple[TreeBooster, Stopping | None]:
    """The booster and the stopping rule for `boost`. On Dask, the default fit has no folds."""
    classes, objective = next(iter(like.classes_by_output), None), config.objective
    config.check(like.schema, None if classes is None else [len(classes)])
    size = Size(data.n_rows, int(data.add_exact(count_kinds).max()))
    may_hold_out, is_stopped = validation is None, config.n_iter_no_change is not None
    is_automatic = is_auto(config.n_estimators) and may_hold_out and not is_stopped
    if is_automatic or (may_hold_out and is_stopped) or large_columns(like.schema.n_levels):
        data = with_related_rows(data)
    seed = derive_seed(config.seed, Draws.HELD_OUT)
    if is_automatic and size.n_rows >= MIN_ROWS_TO_FIND_ROUNDS:
        data, validation = hold_out_chunks(data, size.held_out_fraction, seed)
    elif may_hold_out and is_stopped:
        data, validation = hold_out_chunks(data, config.validation_fraction, seed)
        if validation is None:
            raise nothing_to_hold_out("n_iter_no_change")
    data = with_relative_weights(data)
    validation = validation and with_relative_weights(validation)
    means = weighted_means(data, Dataset.regression_targets)[:, None]

    if not is_automatic:
        config = single_model_config(config, size.n_rows, like)
    elif validation is None:
        config = unvalidated_config(config, size.n_rows, like)
    else:
        config = candidate_configs(config, size, like, objective.hessian_units(means, None))[0]
    if earlier is not None:
        start = earlier.start
    elif config.init is None:  # the best constant of each loss that is allowed here
        start = Start(None, objective.baseline(means, None))
    else:
        start = Start("zero", np.zeros(objective.link.count_scores(len(means))))
    rows = ClusterRows(config, data, like, start, validation is not None, earlier)
    booster = TreeBooster(config, rows, like, start, earlier)
    if is_automatic and validation is not None:
        return booster, stopping_rule(config, like, booster.criteria())
    return booster, None


def calibrated(result: BoostingResult, booster: TreeBooster) -> BoostingResult:
    """Calibrate the total of the predictions as a local fit does, from the workers' totals."""
    objective = result.config.objective
    if objective.calibrates_on != "training":
        return result
    assert isinstance(booster.rows, ClusterRows)
    targets, predicted = booster.rows.totals(len(result.history))[..., None]
    shift = objective.calibration(Rows(targets, objective.link.to_raw(predicted), None))
    return result.shifted(shift.round(9))  # the last bits depend on which worker has which rows


class ClusterRows:
    """The `TreeRows` of a cluster. It adds up what the workers' shards reply."""

    def __init__(
        self,
        config: TreeBoostingConfig,
        data: DistributedDataset,
        like: DistributedSignature,
        start: Start,
        has_validation: bool,
        earlier: BoostedTrees | None,
    ) -> None:
        self._workers, self.n_rows, self.has_validation = data.workers, data.n_rows, has_validation
        layout, thresholds = _lay_out(data, like, config)
        self._is_weighted = any(data.collect(_has_weights).values())
        self._is_sampled = config.split_subsample < 1
        shard = ShardConfig(
            config,
            start.baseline,
            None if earlier is None else replace(earlier.sum),  # without the engines it has made
            layout,
            thresholds,
            self.n_rows,
            2 * config.most_leaves(self.n_rows),
        )
        self._workers.gather(_open_shard, shard)
        self.features, self.bins = layout.features, layout.bins(thresholds)
        self._source = RemoteSource(
            self.bins, self._fetch, MOST_BYTES_PER_TRIP // self._workers.most_results_held
        )
        self._grower = replace(config, n_threads=1).make_grower(
            self._source, like.schema, self.features.column, self.n_rows, NODES_AHEAD
        )

    def draw_sample(self, fraction: float, seed: int) -> Total:
        total = self._add_and_measure(Shard.draw_sample, fraction, seed)
        if self._sizes[0, 2] == 0:
            raise ValueError(f"subsample={fraction} drew no rows in one round. Raise subsample.")
        return Total(*total)

    def evaluate(self) -> tuple[Total, Total, Total]:
        in_bag, out_of_bag, validation = map(Total._make, self._add_and_measure(Shard.evaluate))
        return in_bag, out_of_bag, validation

    def validate(self, by_output: bool) -> list[Total]:
        by_worker = self._workers.gather(_on_shard, Shard.validate, by_output)
        return list(map(Total._make, np.sum(by_worker, axis=0)))

    def totals(self, n_rounds: int) -> Floats:
        """The totals of the targets, and of the predictions after `n_rounds` new rounds."""
        return self._add(Shard.totals, n_rounds)

    def grow(self, output: int, seed: int) -> GrownTree:
        return self._grow(output, self._sizes[output], seed)

    def grow_along(self, direction: Floats, renew: bool, seed: int) -> GrownTree:
        return self._grow(0, self._add(Shard.project, direction, renew), seed)

    def sum_gradients(self, scale: float) -> Ints:
        return self._add_exact(Shard.sum_gradients, scale)

    def leaf_weights(self) -> Floats | None:
        return self._add_exact(Shard.leaf_weights) if self._is_weighted else None

    def add_tree(self, output: int, rules: Array, leaf_value: Floats) -> None:
        self._post(Shard.add_tree, output, rules, leaf_value)

    def _grow(self, output: int, sizes: Floats, seed: int) -> GrownTree:
        self._post(Shard.start_tree, output, seed, sizes)
        self._source.start_tree(sizes)
        tree = GrownTree(*self._grower.grow(seed))
        self._post(Shard.follow, tree.rules)
        if self._is_sampled:
            tree = GrownTree(*self._grower.refit(self._add_exact(Shard.sum_all_rows)))
        if tree.has_ties:
            tree = tree.pruned(0.0)
            self._post(Shard.follow, tree.rules)
        return tree

    def _fetch(self, rules: Array, parts: list[int]) -> Array:
        return self._add_exact(Shard.histograms, rules, parts).view(SUMS)

    def _post(self, method: Callable[..., None], *arguments: Any) -> None:
        self._workers.post(_on_shard, method, *arguments)

    def _add_exact(self, method: Callable[..., Any], *arguments: Any) -> Array:
        """Sum a method's results on the workers. They must add without rounding."""
        return self._workers.reduce(operator.add, _on_shard, method, *arguments)

    def _add(self, method: Callable[..., Any], *arguments: Any) -> Array:
        """Sum a few floats on the client, in the fixed order of the workers."""
        first, *others = self._workers.gather(_on_shard, method, *arguments)
        return sum(others, first)

    def _add_and_measure(self, method: Callable[..., Any], *arguments: Any) -> Floats:
        """For steps that change the gradients in bag. Their sizes come back in the same trip."""
        totals, sizes = zip(*self._workers.gather(_measure_after, method, *arguments), strict=True)
        self._sizes = np.sum(sizes, axis=0)
        return np.sum(totals, axis=0)


def _lay_out(
    data: DistributedDataset, like: DistributedSignature, config: TreeBoostingConfig
) -> tuple[Layout, list[Floats]]:
    """Derive the features, put the training tables in their layout, and choose their thresholds."""
    schema, seed = like.schema, derive_seed(config.seed, Draws.TARGET_ENCODING)
    features, by_cell = derive_features(data, like, seed)
    if by_cell:
        data = data.transform(_with_derived, by_cell, seed)
    layout, n_codes = Layout(features, schema.width), schema.n_codes
    numeric = layout.source[~features.is_categorical].tolist()
    thresholds = choose_all_thresholds(data, numeric, config.max_bins)
    return layout, [
        thresholds[j] if j in thresholds else category_thresholds(features, feature, n_codes)
        for feature, j in enumerate(layout.source)
    ]


def _with_derived(chunk: Chunk, by_cell: list[ByCell], seed: int) -> Dataset:
    table = chunk.rows.table.followed_by(derived_values(chunk, by_cell, seed))
    return replace(chunk.rows, table=table)


def _has_weights(chunk: Chunk) -> bool:
    return chunk.rows.weight is not None


def _open_shard(state: WorkerState, config: ShardConfig) -> None:
    state["shard"] = Shard(state[TRAIN], state.get(VALIDATION, []), config, state["n_threads"])


def _on_shard(state: WorkerState, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(state["shard"], *arguments)


def _measure_after(
    state: WorkerState, method: Callable[..., Any], *arguments: Any
) -> tuple[Any, Floats]:
    return method(state["shard"], *arguments), state["shard"].measure()
