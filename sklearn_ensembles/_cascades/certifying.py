"""The one split behind a guarantee: the rows that certify, and those that are left to learn from.

How many rows are held out depends on the labels and the groups alone, never on what a stage says.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from .._input.held_out import is_default
from .._members.data import TrainingData
from .._members.folds import Fold
from .._members.validation import choose_folds, counted_rows
from .._utils.parameters import is_integer
from .._utils.types import Ints

DEFAULT_SHARE = 0.25
# Up to this share, more rows than the fewest are held out, so that some mistakes are allowed.
AMPLE_SHARE = 0.75
# Of the class that is in shortest supply. Many estimators fail on fewer.
FEWEST_TO_LEARN_FROM = 10


class Demand(NamedTuple):
    """The held-out rows that a guarantee asks for."""

    needed: Ints  # of each class, or one number for all together
    margin: float  # how many times as many are welcome
    largest_share: float


class Offer(NamedTuple):
    """The held-out rows that `cv` allows: those of its folds, or if there are none, any."""

    folds: list[Fold]
    smallest_share: float = 0.0


def read_cv(cv: Any, data: TrainingData, key: int) -> Offer:
    """Unshuffled folds give only their size: the end of a sorted table is no sample of it."""
    if is_default(cv):
        return Offer([], DEFAULT_SHARE)
    if is_integer(cv):
        return Offer([], 1 / cv)
    if type(cv) in (KFold, StratifiedKFold) and not cv.shuffle:
        return Offer([], 1 / cv.n_splits)
    if not (folds := choose_folds(cv, data, key)):
        raise ValueError("cv holds out only rows of weight zero, which can certify nothing.")
    return Offer(folds)


def certifying_split(offer: Offer, demand: Demand, data: TrainingData, key: int) -> Fold:
    """The smallest split that meets the demand, or else the largest that is allowed."""
    per_class = np.ndim(demand.needed) > 0
    drawn = independent_rows(counted_rows(data), data, key, per_class)

    def count(rows: Ints) -> Ints:
        counts = np.bincount(data.targets[rows], minlength=np.size(demand.needed))
        return counts if per_class else counts.sum(keepdims=True)

    wanted, largest = _shares(demand, count(drawn))
    if offer.folds:
        splits = _joined_splits(offer.folds, largest * len(counted_rows(data)))
    else:
        splits = _drawn_splits(data, key, per_class, max(wanted, offer.smallest_share), largest)

    split = Fold(np.arange(len(data)), drawn[:0])
    for train, test in splits:
        test = drawn[np.isin(drawn, test)]
        if data.related is not None:  # a given cv may have parted them
            train = train[~np.isin(data.related[train], data.related[test])]
        if len(np.unique(data.targets[train])) < 2:
            break
        split = Fold(train, test)
        is_ample = not offer.folds or len(test) >= wanted * len(drawn)
        if is_ample and (count(test) >= demand.needed).all():
            break
    return split


def independent_rows(rows: Ints, data: TrainingData, key: int, per_class: bool) -> Ints:
    """In random order. Related rows may be alike, so each group gives one, or one per class.

    It is drawn from the whole group, so that a large group is no more likely to be among `rows`.
    """
    drawn = np.random.default_rng(key).permutation(counted_rows(data))
    if data.related is not None:
        units = np.unique_inverse(data.related[drawn]).inverse_indices
        if per_class:
            units = units * (int(data.targets.max()) + 1) + data.targets[drawn]
        drawn = drawn[np.sort(np.unique(units, return_index=True)[1])]
    return drawn[np.isin(drawn, rows)]


def _shares(demand: Demand, available: Ints) -> tuple[float, float]:
    """Of the rows: how many are worth holding out, and how many may be."""
    available = available.clip(1)
    shares = demand.needed / available
    spare = 1 - FEWEST_TO_LEARN_FROM / available[shares.argmax()]
    largest = float(np.clip(spare, DEFAULT_SHARE, demand.largest_share))
    least = float(shares.max())
    return min(max(least, min(demand.margin * least, AMPLE_SHARE)), largest), largest


def _drawn_splits(
    data: TrainingData, key: int, per_class: bool, first: float, largest: float
) -> Iterator[Fold]:
    """Related rows stay together, so a class may get less than its share, and need a larger one."""
    rows, splitter = counted_rows(data), data.splitter
    splitter = replace(splitter, related=splitter.related.with_new_ids(1))
    if not per_class:  # a stratified sample would omit the rarest classes, and their errors
        splitter = replace(splitter, classes=None)
    for share in [*np.arange(first, largest, 0.01).tolist(), largest]:
        for train, test in splitter.hold_out(share, 1, key):
            yield Fold(rows[train], rows[test])


def _joined_splits(folds: list[Fold], most_rows: float) -> Iterator[Fold]:
    """The last split, the last two, and so on: all their test rows, and the training rows of each.

    So whatever the splitter keeps apart stays apart, and the past still comes before the future.
    """
    train, test = folds[-1]
    yield Fold(train, test)
    for fold in reversed(folds[:-1]):
        train, test = np.intersect1d(train, fold.train), np.union1d(test, fold.test)
        if len(test) > most_rows:
            return
        yield Fold(train, test)
