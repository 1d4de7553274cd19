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
HELD_OUT_FRACTION = 0.25
# Fewer rows than this say nothing, and leave folds too small for many members.
FEWEST_ROWS = 30
# This many held-out rows are enough to compare a few models.
PLENTY_OF_ROWS = 1_000


def make_folds(cv: Any, data: Dataset) -> list[Split]:
    """The default, or a number of folds, holds out every row once."""
    if not (is_default(cv) or is_integer(cv)):
        return read_splits(cv, data.X, data.y, data.groups)
    rows = np.arange(len(data))
    group = rows if data.groups is None else np.unique_inverse(data.groups)[1]
    if not group.any():
        unit = "sample" if data.groups is None else "value in groups"
        raise ValueError(f"cv cannot hold rows out with 1 {unit}. Pass at least two.")
    n_folds = DEFAULT_FOLDS if is_default(cv) else cv
    # Rows of weight zero, and those of a class that cannot be spared, join any fold.
    fold_of = rows % n_folds  # by group
    for fold, (_, test) in enumerate(data.splitter.folds(n_folds, seed=0)):
        fold_of[group[data.counted_rows[test]]] = fold
    if np.ptp(fold_of[group]) == 0:
        fold_of = rows % n_folds
    tests = (fold_of[group] == fold for fold in range(n_folds))
    return [Split(rows[~is_tested], rows[is_tested]) for is_tested in tests if is_tested.any()]


def is_plenty(held_out: Ints) -> bool:
    return len(held_out) >= PLENTY_OF_ROWS


def choose_folds(
    cv: Any, data: Dataset, seed: int, is_enough: Callable[[Ints], bool] = is_plenty
) -> list[Split]:
    """Folds that test no row of weight zero. "auto" takes one split if its test set is enough."""
    rows = data.counted_rows
    if not is_default(cv):
        folds = [Split(train, test[np.isin(test, rows)]) for train, test in make_folds(cv, data)]
        return [fold for fold in folds if len(fold.test)]
    for train, test in data.splitter.hold_out(HELD_OUT_FRACTION, 1, seed):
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


def tested_rows(folds: list[Split]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, np.intp), *(fold.test for fold in folds)]))


def split_seed(random_state: Any) -> int:
    """Without a `random_state` the same rows are held out each time, as by unshuffled folds."""
    return 0 if random_state is None else draw_seed(random_state)
