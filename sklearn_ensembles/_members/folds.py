"""The folds of an ensemble of members, which must also place the rows of weight zero."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.types import Ints
from .._data.dataset import Dataset
from .._data.held_out import Split, is_default, read_splits
from .._runtime.parameters import is_integer
from .fitting import draw_seed

DEFAULT_FOLDS = 5
VALIDATION_FRACTION = 0.25
# Fewer rows than this say nothing, and leave folds too small for many members.
FEWEST_ROWS = 30
# This many validation rows are enough to compare a few models.
PLENTY_OF_ROWS = 1_000


def make_folds(cv: Any, data: Dataset) -> list[Split]:
    """The splits of `cv`. By default, or for an integer, each row is tested exactly once."""
    if not (is_default(cv) or is_integer(cv)):
        return read_splits(cv, data.X, data.y, data.groups)
    rows = np.arange(len(data))
    group = rows if data.groups is None else np.unique_inverse(data.groups)[1]
    if not group.any():
        unit = "sample" if data.groups is None else "value in groups"
        raise ValueError(f"cv cannot split data with 1 {unit}. Pass at least two.")
    n_folds = DEFAULT_FOLDS if is_default(cv) else cv
    # Rows of weight zero, and those of a class that cannot be spared, join any fold.
    fold_of = rows % n_folds  # by group
    for fold, (_, test) in enumerate(data.splitter.folds(n_folds, seed=0)):
        fold_of[group[data.counted_rows[test]]] = fold
    if np.ptp(fold_of[group]) == 0:
        fold_of = rows % n_folds
    tests = (fold_of[group] == fold for fold in range(n_folds))
    return [Split(rows[~is_tested], rows[is_tested]) for is_tested in tests if is_tested.any()]


def is_plenty(test: Ints) -> bool:
    return len(test) >= PLENTY_OF_ROWS


def choose_folds(
    cv: Any, data: Dataset, seed: int, is_enough: Callable[[Ints], bool] = is_plenty
) -> list[Split]:
    """Folds that test no row of weight zero. "auto" takes one split if its test set is enough."""
    rows = data.counted_rows
    if not is_default(cv):
        folds = [Split(train, test[np.isin(test, rows)]) for train, test in make_folds(cv, data)]
        return [fold for fold in folds if len(fold.test)]
    for train, test in data.splitter.hold_out(VALIDATION_FRACTION, 1, seed):
        if is_enough(rows[test]):
            return [Split(rows[train], rows[test])]
    return folds_within(rows, data)


def folds_within(rows: Ints, data: Dataset) -> list[Split]:
    """The default folds of these rows alone, or none if they are too few."""
    rows = np.intersect1d(rows, data.counted_rows)
    if len(rows) < FEWEST_ROWS:
        return []
    splitter = data.splitter.take(data.counted_rows.searchsorted(rows))
    return [Split(rows[train], rows[test]) for train, test in splitter.folds(DEFAULT_FOLDS, seed=0)]


def folds_for_untested_rows(folds: list[Split], data: Dataset) -> list[Split]:
    """Further folds that test the rows which `folds` never test. Empty if there are no such rows.

    They are default folds within the training rows of the first split. So the start of a time
    series is predicted without the later rows, and a single split's test rows stay unseen.
    """
    untested = np.setdiff1d(np.arange(len(data)), tested_rows(folds))
    if len(untested) == 0:
        return []
    rows = np.union1d(folds[0].train, untested)
    if len(rows if data.groups is None else np.unique(data.groups[rows])) < 2:
        raise ValueError(
            "fit_transform needs an out-of-fold prediction for every row, but the rows that cv "
            "never validates on are a single row or group, which cannot be split. Use a cv "
            "whose first training set has at least two rows and groups."
        )
    further = [
        Split(rows[train], np.intersect1d(rows[test], untested))
        for train, test in make_folds(DEFAULT_FOLDS, data.take(rows))
    ]
    return [fold for fold in further if len(fold.test)]


def tested_rows(folds: list[Split]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, np.intp), *(fold.test for fold in folds)]))


def split_seed(random_state: Any) -> int:
    """Without a `random_state`, every fit has the same validation rows, as unshuffled folds do."""
    return 0 if random_state is None else draw_seed(random_state)
