"""The learners of gradient boosting: which rows they hold out, and what they boost on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from .._core.binning.statistics import N_FOLDS
from .._core.draws import derive_seed
from .._data.dataset import Dataset
from .._data.held_out import (
    RelatedRows,
    Split,
    is_default,
    is_partition,
    nothing_to_hold_out,
    read_splits,
)
from .._data.rows import take_rows
from .._data.target_encoding import with_level_effects, with_pairs
from .._model.member_models import BoostedMembers
from .._model.tree_models import BoostedTrees
from .._runtime.environment import require_memory
from .._runtime.parameters import is_auto, is_integer
from ..losses._objective import Objective, Rows
from .auto import default_splits, plain_config, unvalidated_config
from .booster import BoostingResult, Watcher, boost
from .config import BoostingConfig, Draws, MemberBoostingConfig, TreeBoostingConfig
from .member_booster import MemberBooster
from .quantiles import train_quantiles
from .scores import predicted_rows
from .search import choose_settings
from .tree_booster import TreeBooster

# To find a split whose training rows lack no class.
MOST_TRIES = 3


def train_trees(
    config: TreeBoostingConfig,
    data: Dataset,
    validation: Dataset | None,
    earlier: BoostedTrees | None,
    watcher: Watcher,
) -> BoostingResult:
    config.check(data.table_schema, data.n_classes)
    if config.offset is not None:
        data = config.offset.moved_aside(data)
        validation = validation and config.offset.moved_aside(validation)
    data, splits = _read_cv(config, data)
    if is_auto(config.n_estimators) and validation is None and config.n_iter_no_change is None:
        return _train_by_search(config, data, splits, watcher)

    config = plain_config(config, len(data), data)
    if earlier is None and config.has_pairs:
        data = with_pairs(data)
        if validation is not None:
            table = data.table_schema.with_pair_columns(validation.table)
            validation = replace(validation, table=table)
    train = data
    if validation is None and config.n_iter_no_change is not None:
        train, validation = _hold_out(config, data, splits)
    booster, score = TreeBooster.local(config, train, validation, earlier), None
    if validation is not None and config.scorer is not None:
        score = partial(config.scorer(validation), booster.validation_raw)
    return _finished(boost(booster, watcher, score=score), data, validation)


def train_members(
    config: MemberBoostingConfig,
    data: Dataset,
    validation: Dataset | None,
    earlier: BoostedMembers | None,
    watcher: Watcher,
) -> BoostingResult:
    train = data
    if validation is None and config.n_iter_no_change is not None:
        train, validation = _hold_out(config, data, None)
    booster = MemberBooster(config, train, validation, earlier)
    return _finished(boost(booster, watcher), data, validation)


def require_score_memory(data: Dataset, n_models: int) -> None:
    """Each model keeps a target, a score, a gradient and a hessian per row and class."""
    if data.classes is not None and (n_classes := max(len(data.classes), data.n_outputs)) > 2:
        require_memory(
            8 * 4 * n_models * len(data) * n_classes,
            f"Boosting {n_classes:,} classes on {len(data):,} rows",
            "If y is a quantity, use a regressor.",
        )


def _finished(result: BoostingResult, data: Dataset, validation: Dataset | None) -> BoostingResult:
    """A fixed number of rounds gives the textbook model, which is not calibrated."""
    if validation is None:
        return _with_fitted_link(result, partial(predicted_rows, result, data))
    return _calibrated(result, data, partial(predicted_rows, result, validation))


def _train_by_search(
    given: TreeBoostingConfig, data: Dataset, splits: list[Split] | None, watcher: Watcher
) -> BoostingResult:
    """Compare a few settings on the first folds, boost the best on all, and average those."""
    data, objective = with_level_effects(data.with_related_rows()), given.objective
    splits = default_splits(data, given.seed) if splits is None else splits
    is_partitioned = is_default(given.cv) or is_integer(given.cv) or is_partition(splits, len(data))
    if not (splits := _learnable(splits, data, objective)):
        config = unvalidated_config(given, len(data), data)
        return _calibrated(boost(TreeBooster.local(config, data, None), watcher), data, None)
    splits = splits if is_partitioned else _representative(splits)
    are_folds = is_partitioned and not hasattr(given.init, "fit")
    require_score_memory(data, n_models=len(splits))
    if objective.quantile_levels is not None and data.n_outputs == 1 and given.init is None:
        return train_quantiles(given, objective.quantile_levels, data, splits, are_folds, watcher)
    trial, candidates = choose_settings(given, data, splits, watcher)
    result = replace(trial.finish(splits, are_folds, watcher), candidates=candidates)
    if objective.fits_link and are_folds and len(trial.held_out_rows()) == len(data):
        # Training scores are too sure of themselves, which lowers survival curves by some points.
        return _with_fitted_link(result, trial.held_out)
    return _calibrated(result, trial.data, trial.held_out)


def _calibrated(
    result: BoostingResult, data: Dataset, held_out: Callable[[], Rows] | None
) -> BoostingResult:
    objective = result.config.objective
    if objective.calibrates_on == "training":
        return result.shifted(objective.calibration(predicted_rows(result, data)))
    if objective.calibrates_on == "held_out" and held_out is not None:
        return result.shifted(objective.calibration(held_out()))
    return _with_fitted_link(result, partial(predicted_rows, result, data))


def _with_fitted_link(result: BoostingResult, rows: Callable[[], Rows]) -> BoostingResult:
    if not (objective := result.config.objective).fits_link:
        return result
    return replace(result, model=replace(result.model, link=objective.fitted_link(rows())))


def _read_cv(config: TreeBoostingConfig, data: Dataset) -> tuple[Dataset, list[Split] | None]:
    """The splits, unless `cv` is the default, and the rows as target encoding must see them."""
    if is_default(config.cv):
        return data, None
    if not is_integer(config.cv):
        splits = _given_splits(config.cv, data)
        return _with_blocks_of(splits, data), splits
    data = data.with_related_rows()
    if not (splits := data.splitter.folds(config.cv, derive_seed(config.seed, Draws.HELD_OUT))):
        raise nothing_to_hold_out("cv")
    return data, splits


def _hold_out(
    config: BoostingConfig, data: Dataset, splits: list[Split] | None
) -> tuple[Dataset, Dataset]:
    """The rows to train on, and those to stop early on: the last of the splits, if any."""
    if splits:
        train, test = (_learnable(splits, data, config.objective) or splits)[-1]
        return data.take(train), data.take(test)
    data, seed = data.with_related_rows(), derive_seed(config.seed, Draws.HELD_OUT)
    splits = data.splitter.hold_out(config.validation_fraction, MOST_TRIES, seed)
    if not (splits := _learnable(splits, data, config.objective)):
        raise nothing_to_hold_out("n_iter_no_change")
    return data.take(splits[0].train), data.take(splits[0].test)


def _learnable(splits: list[Split], data: Dataset, objective: Objective) -> list[Split]:
    """Those whose training rows have every class and output, and under a log link a positive one.

    A model of the others would start from a score near minus infinity, and never recover.
    """
    targets = data.regression_targets()
    if data.classes is not None and data.n_outputs == 1:
        is_needed = (np.vstack([targets, 1 - targets]) if len(targets) == 1 else targets) > 0
    else:
        is_needed = targets > 0 if objective.link.needs_positive else ~np.isnan(targets)
    occurs = is_needed.any(axis=1)
    return [split for split in splits if (is_needed[:, split.train].any(axis=1) == occurs).all()]


def _representative(splits: list[Split]) -> list[Split]:
    """Of a model on all rows. The early splits of a series in time would stop it far too soon."""
    most_rows = max(len(split.train) for split in splits)
    return [split for split in splits if len(split.train) >= 0.75 * most_rows]


def _given_splits(cv: Any, data: Dataset) -> list[Split]:
    """With ascending rows. Listed positions count the rows of weight zero, which are gone."""
    if data.rows is None or (hasattr(cv, "split") and not isinstance(cv, PredefinedSplit)):
        position, labels = np.arange(len(data)), data.side_columns.get("event", data.y)
        splits = read_splits(cv, take_rows(data.X, data.rows), labels, data.groups)
    else:
        position = np.full(data.n_given, -1)
        position[data.rows] = np.arange(len(data))
        splits = read_splits(cv, data.X, position, None)
    splits = [Split(*(np.setdiff1d(position[rows], -1) for rows in split)) for split in splits]
    if not (usable := [split for split in splits if len(split.train) and len(split.test)]):
        raise ValueError("cv holds out no rows of positive weight, or trains on none.")
    return usable


def _with_blocks_of(splits: list[Split], data: Dataset) -> Dataset:
    """The rows, marked so that target encoding keeps apart what these splits keep apart."""
    if all(train[-1] < held_out[0] for train, held_out in splits):
        return replace(data, is_in_time_order=True)
    if data.groups is not None or len(splits) < 3 or not is_partition(splits, len(data)):
        return data
    blocks = np.empty(len(data), np.intp)
    for block, (_, held_out) in enumerate(splits):
        blocks[held_out] = block % N_FOLDS
    return replace(data, related=RelatedRows(blocks))
