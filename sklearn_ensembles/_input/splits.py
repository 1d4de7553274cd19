"""Turns the `cv` parameter into splits of the training rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from .._core.binning.statistics import N_FOLDS
from .._utils.parameters import Allowed
from .._utils.types import Ints
from .dataset import Dataset

Split = tuple[Ints, Ints]  # ascending training rows, and held-out rows

SPLITTER = Allowed(
    "a splitter or a list of (train, test) rows",
    lambda cv: (
        not isinstance(cv, str | type) and (hasattr(cv, "split") or isinstance(cv, Iterable))
    ),
)


def read_splits(cv: Any, data: Dataset) -> list[Split]:
    """From a splitter, or from pairs of positions in the user's X."""
    position = np.arange(len(data))
    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        groups = {} if data.groups is None else {"groups": data.groups}
        labels = data.y if data.classes is None else data.classes
        given = cv.split(position[:, None], labels, **groups)
    else:
        given = cv.split() if hasattr(cv, "split") else cv
        if data.rows is not None:  # the rows of weight zero are gone
            position = np.full(data.n_given, -1)
            position[data.rows] = np.arange(len(data))
    try:
        splits = [tuple(np.setdiff1d(position[rows], -1) for rows in split) for split in given]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must give pairs of positions of rows of X: {error}") from None
    usable = [(train, held_out) for train, held_out in splits if len(train) and len(held_out)]
    if not usable:
        raise ValueError("cv holds out no rows. If it is a generator, pass a list instead.")
    if any(np.isin(held_out, train).any() for train, held_out in usable):
        raise ValueError("cv tests on rows that it trains on. Keep the two sets of a split apart.")
    return usable


def is_partition(splits: list[Split], n_rows: int) -> bool:
    """Whether every row is held out exactly once."""
    times_held = np.bincount(np.concatenate([rows for _, rows in splits]), minlength=n_rows)
    return bool((times_held == 1).all())


def with_blocks_of(splits: list[Split], data: Dataset) -> Dataset:
    """The rows, marked so that target statistics keep apart what these splits keep apart."""
    if all(train[-1] < held_out[0] for train, held_out in splits):
        return replace(data, is_in_time_order=True)
    if data.groups is not None or len(splits) < 3 or not is_partition(splits, len(data)):
        return data
    blocks = np.empty(len(data), np.intp)
    for block, (_, held_out) in enumerate(splits):
        blocks[held_out] = block % N_FOLDS
    return replace(data, groups=blocks)
