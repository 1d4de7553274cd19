"""Boosting's `cv` as splits of the rows that are in use."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from .._core.binning.statistics import N_FOLDS
from .._input.dataset import Dataset
from .._input.held_out import RelatedRows, Split, is_partition, read_splits
from .._members.rows import take_rows


def given_splits(cv: Any, data: Dataset) -> list[Split]:
    """With ascending rows. Listed positions count the rows of weight zero, which are gone."""
    if data.rows is None or (hasattr(cv, "split") and not isinstance(cv, PredefinedSplit)):
        position = np.arange(len(data))
        splits = read_splits(cv, take_rows(data.X, data.rows), data.y, data.groups)
    else:
        position = np.full(data.n_given, -1)
        position[data.rows] = np.arange(len(data))
        splits = read_splits(cv, data.X, position, None)
    splits = [Split(*(np.setdiff1d(position[rows], -1) for rows in split)) for split in splits]
    if not (usable := [split for split in splits if len(split.train) and len(split.test)]):
        raise ValueError("cv holds out no rows of positive weight, or trains on none.")
    return usable


def with_blocks_of(splits: list[Split], data: Dataset) -> Dataset:
    """The rows, marked so that target statistics keep apart what these splits keep apart."""
    if all(train[-1] < held_out[0] for train, held_out in splits):
        return replace(data, is_in_time_order=True)
    if data.groups is not None or len(splits) < 3 or not is_partition(splits, len(data)):
        return data
    blocks = np.empty(len(data), np.intp)
    for block, (_, held_out) in enumerate(splits):
        blocks[held_out] = block % N_FOLDS
    return replace(data, related=RelatedRows(blocks))
