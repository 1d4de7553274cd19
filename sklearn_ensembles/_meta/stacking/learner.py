"""Fits the members on folds, and the final estimator on what they predict out of fold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..._core.types import Floats
from ..._data.dataset import Dataset
from ..._data.held_out import Split
from ..._members.aggregation import covered_rows
from ..._members.fitter import Fitter
from ..._members.fitting import Task, adopt, fit_member
from ..._members.folds import make_folds
from ..._members.libraries import is_frozen, is_routing_enabled
from ..._members.member import Member
from .columns import MemberColumns, join_columns

FINAL = "final_estimator"
# Probabilities are clipped before the logit, since trees and nearest neighbours predict 0 and 1.
LEAST_PROBABILITY = 1e-3
# Near 0.5, log-odds times this have the slope of the probability, and so get the same L2 penalty.
SCALE = 0.25


@dataclass(frozen=True)
class StackingConfig:
    cv: Any
    passthrough: bool
    refit: bool
    methods: dict[str, str]  # by listed member
    prefix: str  # of the names of the members' columns
    has_labels: bool  # whether the stack is a classifier
    cross_fit: bool  # whether `fit_transform` needs an out-of-fold output for every row


class StackingResult(NamedTuple):
    members: list[Member]
    final: Member
    methods: dict[str, str]
    widths: dict[str, int]  # the columns of each listed member
    out_of_fold: Floats  # NaN in the rows that `cv` never validates on
    cross_fitted: Floats | None  # with `cross_fit`: the same, with those rows filled in
    data: Dataset


def train_stack(
    config: StackingConfig, tasks: list[Task], final: Task | None, fitter: Fitter
) -> StackingResult:
    """If a callback stops it, only the first few members take part."""
    data = fitter.data
    if config.passthrough and data.schema is None:
        raise ValueError("passthrough needs a 2-D array or a frame as X. Set it to False.")
    stacked = MemberColumns(config.methods, data.classes)
    folds = [] if is_prefit(config.cv) else make_folds(config.cv, data)
    members, outputs = _fit_members(config, tasks, folds, fitter, stacked)
    methods = dict(islice(config.methods.items(), len(outputs)))
    blocks = list(map(stacked.columns, methods, outputs))
    widths = {name: block.shape[1] for name, block in zip(methods, blocks, strict=True)}
    out_of_fold, cross_fitted = np.hstack(blocks), None
    if config.cross_fit:
        if folds:
            fitted = tasks[: len(outputs)]
            outputs = fitter.fill_untested_rows(outputs, fitted, folds, stacked.output)
        cross_fitted = np.hstack(list(map(stacked.columns, methods, outputs)))
    final_member = _fit_final(config, final, out_of_fold, widths, fitter)
    return StackingResult(members, final_member, methods, widths, out_of_fold, cross_fitted, data)


def default_final(has_labels: bool, passthrough: bool) -> Any:
    if has_labels:
        return LogisticRegression(max_iter=1000)
    return LinearRegression(positive=not passthrough)


def stacked_names(prefix: str, widths: Mapping[str, int]) -> list[str]:
    return [
        f"{prefix}_{name}{column if width > 1 else ''}"
        for name, width in widths.items()
        for column in range(width)
    ]


def is_prefit(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "prefit"


def _fit_members(
    config: StackingConfig,
    tasks: list[Task],
    folds: list[Split],
    fitter: Fitter,
    stacked: MemberColumns,
) -> tuple[list[Member], list[Floats]]:
    """The members to keep, and each listed member's output on rows that it has not seen."""
    if is_prefit(config.cv):
        members = [adopt(task.name, task.estimator) for task in tasks]
        return members, [stacked.output(member, fitter.data.X) for member in members]
    found = fitter.out_of_fold(
        tasks, folds, stacked.output, keep_members=not config.refit, may_stop=True
    )
    tasks, outputs = tasks[: len(found)], [own.outputs for own in found]
    if config.refit:
        members = fitter.fit_some(tasks, len(tasks), is_enough=lambda _: True)
        return members, outputs[: len(members)]
    members = []
    for task, own in zip(tasks, found, strict=True):
        members += [adopt(task.name, task.estimator)] if is_frozen(task.estimator) else own.members
    return members, outputs


def _fit_final(
    config: StackingConfig,
    final: Task | None,
    out_of_fold: Floats,
    widths: dict[str, int],
    fitter: Fitter,
) -> Member:
    """Fit the final estimator, or the default one, on the rows that have out-of-fold columns."""
    data, X = fitter.data, out_of_fold
    if config.passthrough and data.schema is not None:
        X = join_columns(
            X, data.X, stacked_names(config.prefix, widths) + data.schema.feature_names
        )

    # Nobody can set requests on the default, so it gets the weights without routing.
    is_routed = is_routing_enabled() and final is not None
    if final is None:
        by_column = np.repeat([config.methods[name] for name in widths], list(widths.values()))
        estimator = default_final(config.has_labels, config.passthrough)
        if config.has_labels:
            estimator = estimator if data.y.ndim == 1 else MultiOutputClassifier(estimator)
            probabilities = np.flatnonzero(by_column == "predict_proba").tolist()
            estimator = on_log_odds(estimator, probabilities, sparse.issparse(X))
        final = Task(FINAL, estimator, weight=_as_counts(data.weight))
    with fitter.progress.stage("Fitting the final estimator", "final estimator", 1) as stage:
        for task in stage.follow([replace(final, rows=covered_rows(out_of_fold))]):
            with config_context(enable_metadata_routing=is_routed):
                fitted = fit_member(task, X, data.y, data.classes)
            stage.end_step()
    return fitted


def on_log_odds(final: Any, columns: list[int], is_sparse: bool) -> Pipeline:
    """`final` behind a step that turns these columns into log-odds.

    It is put together from other libraries' public parts, so a saved stack needs none of ours.
    """
    limits = {"a_min": LEAST_PROBABILITY, "a_max": 1 - LEAST_PROBABILITY}
    steps = [FunctionTransformer(methodcaller("toarray"))] if is_sparse else []
    steps += [FunctionTransformer(np.clip, kw_args=limits), FunctionTransformer(logit)]
    log_odds = ColumnTransformer(
        [("members", make_pipeline(*steps), columns)],
        remainder="passthrough",
        transformer_weights={"members": SCALE},
    )
    return Pipeline([("log_odds", log_odds.set_output(transform="default")), ("linear", final)])


def _as_counts(weight: Floats | None) -> Floats | None:
    """Weights in units of the lightest row, or the L2 penalty would swamp weights that sum to 1.

    Counts of rows stay as they are. The unit is at least a tenth of the mean, so that the penalty
    still acts.
    """
    if weight is None:
        return None
    positive = weight[weight > 0]
    return weight / max(positive.min(), positive.mean() / 10)
