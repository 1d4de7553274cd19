"""Chooses the folds and the validation set of gradient boosting."""

from dataclasses import replace
from typing import Any, NamedTuple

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
from .._runtime.parameters import is_integer
from ..losses._links import Link
from .auto import default_splits
from .config import BoostingConfig, Draws

# To find a split whose training rows lack no class.
MOST_TRIES = 3


class Folds(NamedTuple):
    splits: list[Split]
    # If false, as for a time series, the folds only choose the settings of a model on all rows.
    are_averaged: bool


def read_cv(cv: Any, data: Dataset, seed: int) -> tuple[Dataset, list[Split] | None]:
    """Returns the rows, marked for target encoding, and the splits (None for a default `cv`)."""
    if is_default(cv):
        return data, None
    if not is_integer(cv):
        splits = _given_splits(cv, data)
        return _with_blocks_of(splits, data), splits
    data = data.with_related_rows()
    if not (splits := data.splitter.folds(cv, derive_seed(seed, Draws.HELD_OUT))):
        raise nothing_to_hold_out("cv")
    return data, splits


def choose_folds(
    cv: Any, data: Dataset, splits: list[Split] | None, link: Link, seed: int
) -> Folds:
    """The folds of a default fit, from the result of `read_cv`. Empty if no rows can be spared."""
    splits = default_splits(data, seed) if splits is None else splits
    is_partitioned = is_default(cv) or is_integer(cv) or is_partition(splits, len(data))
    splits = _learnable(splits, data, link)
    return Folds(splits if is_partitioned else _representative(splits), is_partitioned)


def hold_out(
    config: BoostingConfig, data: Dataset, splits: list[Split] | None
) -> tuple[Dataset, Dataset]:
    """The training set and the validation set of early stopping: the last split, if any."""
    if splits:
        train, test = (_learnable(splits, data, config.objective.link) or splits)[-1]
        return data.take(train), data.take(test)
    data, seed = data.with_related_rows(), derive_seed(config.seed, Draws.HELD_OUT)
    splits = data.splitter.hold_out(config.validation_fraction, MOST_TRIES, seed)
    if not (splits := _learnable(splits, data, config.objective.link)):
        raise nothing_to_hold_out("n_iter_no_change")
    return data.take(splits[0].train), data.take(splits[0].test)


def _learnable(splits: list[Split], data: Dataset, link: Link) -> list[Split]:
    """The splits that train on every class and output, and under a log link on a positive target.

    A model of any other split would start from a score near minus infinity, and never recover.
    """
    targets = data.regression_targets()
    if data.classes is not None and data.n_outputs == 1:
        is_needed = (np.vstack([targets, 1 - targets]) if len(targets) == 1 else targets) > 0
    else:
        is_needed = targets > 0 if link.needs_positive else ~np.isnan(targets)
    occurs = is_needed.any(axis=1)
    return [split for split in splits if (is_needed[:, split.train].any(axis=1) == occurs).all()]


def _representative(splits: list[Split]) -> list[Split]:
    """The splits with the most training rows. Early splits of a time series stop far too soon."""
    most_rows = max((len(split.train) for split in splits), default=0)
    return [split for split in splits if len(split.train) >= 0.75 * most_rows]


def _given_splits(cv: Any, data: Dataset) -> list[Split]:
    """The user's splits, sorted. Listed positions count the rows of weight zero; ours do not."""
    if data.rows is None or (hasattr(cv, "split") and not isinstance(cv, PredefinedSplit)):
        position, labels = np.arange(len(data)), data.side_columns.get("event", data.y)
        splits = read_splits(cv, take_rows(data.X, data.rows), labels, data.groups)
    else:
        position = np.full(data.n_given, -1)
        position[data.rows] = np.arange(len(data))
        splits = read_splits(cv, data.X, position, None)
    splits = [Split(*(np.setdiff1d(position[rows], -1) for rows in split)) for split in splits]
    if not (usable := [split for split in splits if len(split.train) and len(split.test)]):
        raise ValueError(
            "No split of cv has rows of positive weight in both its training and its validation "
            "set. Check cv and sample_weight."
        )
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
