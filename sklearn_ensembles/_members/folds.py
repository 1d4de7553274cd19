"""Turns `cv` and `groups` into folds, and gets each member's outputs on rows it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._input.held_out import Split as Fold
from .._input.held_out import is_default, read_splits
from .._utils.parameters import is_integer
from .._utils.types import Array, Floats, Ints
from .data import TrainingData
from .fitter import Fitter
from .fitting import Task, fit_member
from .member import Member
from .rows import take_rows
from .tally import Ballot, combine
from .vote import Output

DEFAULT_FOLDS = 5


class OutOfFold(NamedTuple):
    """One member's outputs in the order of X, and its fold models if they were asked for.

    A row that is in no test set is NaN, and one that is in several has their mean.
    """

    outputs: Floats
    members: list[Member]


def make_folds(cv: Any, data: TrainingData) -> list[Fold]:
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
    for fold, (_, test) in enumerate(data.splitter.folds(n_folds, key=0)):
        fold_of[group[data.counted_rows[test]]] = fold
    if np.ptp(fold_of[group]) == 0:
        fold_of = rows % n_folds
    tests = (fold_of[group] == fold for fold in range(n_folds))
    return [Fold(rows[~is_tested], rows[is_tested]) for is_tested in tests if is_tested.any()]


def predict_out_of_fold(
    tasks: Sequence[Task],
    fitter: Fitter,
    folds: Sequence[Fold],
    output: Output,
    *,
    keep_members: bool = False,
    may_stop: bool = False,
) -> list[OutOfFold]:
    """Fit every task on every fold. `output(member, X)` is called on the held-out rows.

    A fold model is named after its task and fold, as in "knn_0", and its kind is the task's name.
    With `may_stop`, a callback can leave out the tasks after the one that is in hand.
    """
    work = (
        (replace(task.within(fold.train), name=f"{task.name}_{number}", kind=task.name), fold.test)
        for task in tasks
        for number, fold in enumerate(folds)
    )
    fit = partial(fit_member, memory=fitter.memory)
    results = fitter.progress.collect(
        "Cross-validating",
        "fold member",
        fitter.map(partial(_fit_and_test, fit, output, keep_members), work),
        len(tasks) * len(folds),
        is_enough=lambda n_done: may_stop and n_done % len(folds) == 0,
    )
    by_task = [results[start : start + len(folds)] for start in range(0, len(results), len(folds))]
    return [
        OutOfFold(
            combine((ballot for ballot, _ in own), len(fitter.data)),
            [member for _, member in own if member is not None],
        )
        for own in by_task
    ]


def _fit_and_test(
    fit: Callable[..., Member],
    output: Output,
    keep_member: bool,
    work: tuple[Task, Ints],
    X: Any,
    y: Array,
    classes: Array | None,
) -> tuple[Ballot, Member | None]:
    task, test = work
    member = fit(task, X, y, classes)
    return Ballot(output(member, take_rows(X, test)), rows=test), member if keep_member else None
