"""Splits the rows into a training set and the validation set that certifies a guarantee.

The size of the validation set depends on the labels and groups only, never on the predictions.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from ..._core.types import Ints
from ..._data.dataset import Dataset
from ..._data.held_out import Split, is_default
from ..._members.folds import choose_folds
from ..._runtime.parameters import is_integer

DEFAULT_FRACTION = 0.25
# Up to this fraction, the validation set gets more rows than needed, to allow for some mistakes.
AMPLE_FRACTION = 0.75
# Training rows of the scarcest class. Many estimators fail on fewer.
FEWEST_TO_LEARN_FROM = 10


class RowsNeeded(NamedTuple):
    """The validation rows that a guarantee asks for."""

    needed: Ints  # of each class, or one number for all together
    margin: float  # the multiple of `needed` that is worth having
    largest_fraction: float


class AllowedSplits(NamedTuple):
    """The validation rows that `cv` allows: those of its folds, or any rows if it has none."""

    folds: list[Split]
    smallest_fraction: float = 0.0


def read_cv(cv: Any, data: Dataset, seed: int) -> AllowedSplits:
    """Unshuffled folds only set the size, since the end of a sorted table is no random sample."""
    if is_default(cv):
        return AllowedSplits([], DEFAULT_FRACTION)
    if is_integer(cv):
        return AllowedSplits([], 1 / cv)
    if type(cv) in (KFold, StratifiedKFold) and not cv.shuffle:
        return AllowedSplits([], 1 / cv.n_splits)
    if not (folds := choose_folds(cv, data, seed)):
        raise ValueError(
            "The validation sets of cv have only rows of weight zero, so no threshold can be "
            "certified. Change cv or sample_weight."
        )
    return AllowedSplits(folds)


def certifying_split(allowed: AllowedSplits, need: RowsNeeded, data: Dataset, seed: int) -> Split:
    """The smallest validation set that meets `need`, or else the largest that is allowed."""
    per_class = np.ndim(need.needed) > 0
    drawn = independent_rows(data.counted_rows, data, seed, per_class)

    def count(rows: Ints) -> Ints:
        counts = np.bincount(data.encoded_y[rows], minlength=np.size(need.needed))
        return counts if per_class else counts.sum(keepdims=True)

    wanted, largest = _fractions(need, count(drawn))
    if allowed.folds:
        splits = _joined_splits(allowed.folds, largest * len(data.counted_rows))
    else:
        splits = _drawn_splits(
            data, seed, per_class, max(wanted, allowed.smallest_fraction), largest
        )

    split, units = Split(np.arange(len(data)), drawn[:0]), _sampling_units(data)
    for train, test in splits:
        test = drawn[np.isin(drawn, test)]
        if units is not None:  # a given cv may have parted them
            train = train[~np.isin(units[train], units[test])]
        if len(np.unique(data.encoded_y[train])) < 2:
            break
        split = Split(train, test)
        is_ample = not allowed.folds or len(test) >= wanted * len(drawn)
        if is_ample and (count(test) >= need.needed).all():
            break
    return split


def independent_rows(rows: Ints, data: Dataset, seed: int, per_class: bool) -> Ints:
    """An independent sample of `rows`, in random order: one row per group, or group and class.

    The row is drawn from the whole group, so that a large group is no more likely to be included.
    """
    drawn = np.random.default_rng(seed).permutation(data.counted_rows)
    if (units := _sampling_units(data)) is not None:
        units = units[drawn]
        if per_class:
            units = units * (int(data.encoded_y.max()) + 1) + data.encoded_y[drawn]
        drawn = drawn[np.sort(np.unique(units, return_index=True)[1])]
    return drawn[np.isin(drawn, rows)]


def _fractions(need: RowsNeeded, available: Ints) -> tuple[float, float]:
    """The fraction of the rows that is worth using for validation, and the largest allowed."""
    available = available.clip(1)
    fractions = need.needed / available
    spare = 1 - FEWEST_TO_LEARN_FROM / available[fractions.argmax()]
    largest = float(np.clip(spare, DEFAULT_FRACTION, need.largest_fraction))
    least = float(fractions.max())
    return min(max(least, min(need.margin * least, AMPLE_FRACTION)), largest), largest


def _drawn_splits(
    data: Dataset, seed: int, per_class: bool, first: float, largest: float
) -> Iterator[Split]:
    """Related rows stay together, so a class may fall short, and need a larger fraction."""
    rows, splitter = data.counted_rows, data.splitter
    splitter = replace(splitter, related=splitter.related.with_new_ids(1))
    if not per_class:  # a stratified sample would omit the rarest classes, and their errors
        splitter = replace(splitter, classes=None)
    for fraction in [*np.arange(first, largest, 0.01).tolist(), largest]:
        for train, test in splitter.hold_out(fraction, 1, seed):
            yield Split(rows[train], rows[test])


def _joined_splits(folds: list[Split], most_rows: float) -> Iterator[Split]:
    """The last split, the last two, and so on: all their test rows, and the training rows of each.

    So whatever the splitter keeps apart stays apart, and the past still comes before the future.
    """
    train, test = folds[-1]
    yield Split(train, test)
    for fold in reversed(folds[:-1]):
        train, test = np.intersect1d(train, fold.train), np.union1d(test, fold.test)
        if len(test) > most_rows:
            return
        yield Split(train, test)


def _sampling_units(data: Dataset) -> Ints | None:
    """An id per row, equal for related rows. None if all rows are independent."""
    if (counted := data.splitter.related.sampling_units()) is None:
        return None
    units = np.full(len(data), -1)
    units[data.counted_rows] = counted
    return units
