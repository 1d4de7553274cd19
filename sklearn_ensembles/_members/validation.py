"""What `cv="auto"` does: one split if rows are many, folds if few, and none if very few."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._input.held_out import CV, is_default
from .._utils.types import Ints
from .data import TrainingData
from .folds import DEFAULT_FOLDS, Fold, make_folds
from .seeds import draw_seed

AUTO_CV = CV
HELD_OUT_SHARE = 0.25
# Fewer rows than this say nothing, and leave folds too small for many members.
FEWEST_ROWS = 30
# This many held-out rows are enough to compare a few models.
PLENTY_OF_ROWS = 1_000


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def split_key(random_state: Any) -> int:
    """Without a `random_state` the same rows are held out each time, as by unshuffled folds."""
    return 0 if random_state is None else draw_seed(random_state)


def counted_rows(data: TrainingData) -> Ints:
    """All but those of weight zero."""
    return data.counted_rows


def is_plenty(held_out: Ints) -> bool:
    return len(held_out) >= PLENTY_OF_ROWS


def choose_folds(
    cv: Any, data: TrainingData, key: int, is_enough: Callable[[Ints], bool] = is_plenty
) -> list[Fold]:
    """Folds that test no row of weight zero. "auto" takes one split if its test set is enough."""
    rows = counted_rows(data)
    if not is_default(cv):
        folds = [Fold(train, test[np.isin(test, rows)]) for train, test in make_folds(cv, data)]
        return [fold for fold in folds if len(fold.test)]
    for train, test in data.splitter.hold_out(HELD_OUT_SHARE, 1, key):
        if is_enough(rows[test]):
            return [Fold(rows[train], rows[test])]
    return folds_within(rows, data)


def folds_within(rows: Ints, data: TrainingData) -> list[Fold]:
    """The default folds of these rows alone, or none if they are too few."""
    rows = np.intersect1d(rows, counted_rows(data))
    if len(rows) < FEWEST_ROWS:
        return []
    splitter = data.splitter.take(data.counted_rows.searchsorted(rows))
    return [Fold(rows[train], rows[test]) for train, test in splitter.folds(DEFAULT_FOLDS, key=0)]


def tested_rows(folds: list[Fold]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, np.intp), *(fold.test for fold in folds)]))
