"""The learners of gradient boosting."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from .._core.types import Floats
from .._data.dataset import Dataset
from .._data.target_encoding import with_level_effects, with_pairs
from .._members.aggregation import Prediction, combine
from .._model.member_models import BoostedMembers
from .._model.tree_models import BoostedTrees
from .._runtime.environment import require_memory
from .._runtime.parameters import is_auto
from ..losses._objective import Rows
from .auto import default_splits, single_model_config, unvalidated_config
from .booster import BoostingResult, Watcher, boost
from .config import MemberBoostingConfig, TreeBoostingConfig
from .folds import Folds, choose_folds, hold_out, read_cv
from .member_booster import MemberBooster
from .quantiles import train_quantiles, with_numeric_ids_as_new
from .scores import predicted_rows
from .search import choose_settings, compare_candidates
from .tree_booster import TreeBooster
from .trial import Trial

# The baseline hazard is cross-validated up to this many rows. With more, training scores lower
# the survival curves by about a point or less, which is not worth the time of the folds.
MOST_ROWS_TO_CROSS_VALIDATE_LINK = 20_000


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
    if validation is None and (is_auto(config.n_estimators) or config.n_iter_no_change):
        data = with_numeric_ids_as_new(data, config.objective.quantile_levels)
    data, splits = read_cv(config.cv, data, config.seed)
    if is_auto(config.n_estimators) and validation is None and config.n_iter_no_change is None:
        data = data.with_related_rows()
        folds = choose_folds(config.cv, data, splits, config.objective.link, config.seed)
        return _train_by_search(config, data, folds, watcher)

    config = single_model_config(config, len(data), data)
    if earlier is None and config.has_pairs:
        data = with_pairs(data)
        if validation is not None:
            table = data.table_schema.with_pair_columns(validation.table)
            validation = replace(validation, table=table)
    train = data
    if validation is None and config.n_iter_no_change is not None:
        train, validation = hold_out(config, data, splits)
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
        train, validation = hold_out(config, data, None)
    booster = MemberBooster(config, train, validation, earlier)
    return _finished(boost(booster, watcher), data, validation)


def cross_validate(
    given: TreeBoostingConfig, data: Dataset, folds: Folds, watcher: Watcher
) -> tuple[BoostingResult, Floats | None]:
    """The default fit under squared error or log loss, and its out-of-fold raw scores.

    If a callback stops the fit, this returns the best model so far, and the scores may cover only
    the first folds.
    """
    if not (splits := folds.splits):
        return _train_by_search(given, data, folds, watcher), None
    require_score_memory(data, n_models=len(splits))
    data = with_level_effects(data)
    best, candidates = compare_candidates(given, data, splits, watcher)
    compared, trial = copy(best.trial), best.on_all_rows(data, len(splits), watcher)
    result = trial.finish(splits, folds.are_averaged, watcher)
    if watcher.progress.is_stopped:
        # The other folds start from nothing, so they may not have caught up.
        if compared.history and compared.first_fold_loss < trial.first_fold_loss:
            trial = compared
        result = trial.average(trial.history)
    tests = [split.test for split in splits[: len(trial.folds)]]
    by_fold = np.split(trial.held_out().raw.T, np.cumsum(list(map(len, tests)))[:-1])
    found = (Prediction(raw, rows=test) for raw, test in zip(by_fold, tests, strict=True))
    return replace(result, candidates=candidates), combine(found, len(data)).T


def require_score_memory(data: Dataset, n_models: int) -> None:
    """Each model keeps a target, a score, a gradient and a hessian per row and class."""
    if data.classes is not None and (n_classes := max(len(data.classes), data.n_outputs)) > 2:
        require_memory(
            8 * 4 * n_models * len(data) * n_classes,
            f"Boosting {n_classes:,} classes on {len(data):,} rows",
            "If y is a regression target, use a regressor.",
        )


def _finished(result: BoostingResult, data: Dataset, validation: Dataset | None) -> BoostingResult:
    """Calibrate an early-stopped model. A fixed number of rounds gives the textbook model."""
    if validation is None:
        return _with_fitted_link(result, partial(predicted_rows, result, data))
    return _calibrated(result, data, partial(predicted_rows, result, validation))


def _train_by_search(
    given: TreeBoostingConfig, data: Dataset, folds: Folds, watcher: Watcher
) -> BoostingResult:
    """Compare a few settings on the first folds, then boost the best on all folds."""
    data, objective, splits = with_level_effects(data), given.objective, folds.splits
    if not splits:
        config = unvalidated_config(given, len(data), data)
        return _calibrated(boost(TreeBooster.local(config, data, None), watcher), data, None)
    are_folds = folds.are_averaged and not hasattr(given.init, "fit")
    require_score_memory(data, n_models=len(splits))
    if objective.quantile_levels is not None and data.n_outputs == 1 and given.init is None:
        return train_quantiles(given, objective.quantile_levels, data, splits, are_folds, watcher)
    trial, candidates = choose_settings(given, data, splits, watcher)
    result = replace(trial.finish(splits, are_folds, watcher), candidates=candidates)
    if objective.fits_link and are_folds and len(trial.held_out_rows()) == len(data):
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
    return _with_fitted_link(result, partial(_rows_for_link, result, data))


def _rows_for_link(result: BoostingResult, data: Dataset) -> Rows:
    """All rows, with out-of-fold scores from models that have the result's settings and rounds.

    Training scores are overfitted, which lowers the survival curves of a small table by up to ten
    points. A validation set alone has too few events for a baseline hazard.
    """
    config, n_rounds = result.config, result.model.n_stages
    assert isinstance(config, TreeBoostingConfig)
    is_warm_start = len(result.history) < n_rounds  # folds could not repeat the earlier rounds
    if is_warm_start or len(data) > MOST_ROWS_TO_CROSS_VALIDATE_LINK:
        return predicted_rows(result, data)
    data = data.with_related_rows()
    if not (splits := default_splits(data, config.seed)):
        return predicted_rows(result, data)
    # `data` has the model's pair columns already.
    trial = Trial(replace(config, category_pairs=False), data, len(splits))
    trial.run_rounds(splits, n_rounds)
    return trial.held_out()


def _with_fitted_link(result: BoostingResult, rows: Callable[[], Rows]) -> BoostingResult:
    if not (objective := result.config.objective).fits_link:
        return result
    return replace(result, model=replace(result.model, link=objective.fitted_link(rows())))
