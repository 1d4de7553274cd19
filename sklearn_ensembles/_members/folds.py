"""Turns `cv` and `groups` into folds, and gets each member's outputs on rows it has not seen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from .._utils.parameters import Allowed, integer, is_integer
from .._utils.types import Array, Floats, Ints
from .data import TrainingData
from .fitter import Fitter
from .fitting import Task, fit_member
from .member import Member
from .rows import take_rows
from .tally import Ballot, combine
from .vote import Output

DEFAULT_FOLDS = 5
CV: list[Allowed | str | None] = [
    None,
    integer(2),
    Allowed(
        "a splitter or a list of (train, test) rows",
        lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)),
    ),
]


class Fold(NamedTuple):
    train: Ints
    test: Ints


class OutOfFold(NamedTuple):
    """One member's outputs in the order of X, and its fold models if they were asked for.

    A row that is in no test set is NaN, and one that is in several has their mean.
    """

    outputs: Floats
    members: list[Member]


def make_folds(cv: Any, data: TrainingData) -> list[Fold]:
    """None or a number gives unshuffled folds that spread the classes and keep groups whole."""
    if cv is None or is_integer(cv):
        splits = _splits_by_counted_rows(cv or DEFAULT_FOLDS, data)
    elif hasattr(cv, "split"):
        groups = {} if data.groups is None else {"groups": data.groups}
        splits = cv.split(data.X, data.y, **groups)
    else:
        splits = cv
    rows = np.arange(len(data))
    folds = [Fold(rows[train], rows[test]) for train, test in splits if len(test)]
    if not folds:
        raise ValueError("cv holds out no rows. If it is a generator, pass a list instead.")
    if any(np.isin(fold.test, fold.train).any() for fold in folds):
        raise ValueError("cv tests on rows that it trains on. Keep the two sets of a fold apart.")
    return folds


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


def _splits_by_counted_rows(n_folds: int, data: TrainingData) -> Iterable[tuple[Ints, Ints]]:
    """Rows of weight zero do not move the others. They join their group's fold, or any."""
    rows = np.arange(len(data))
    unit = rows if data.groups is None else np.unique_inverse(data.groups)[1]
    counted = rows if data.weight is None else np.flatnonzero(data.weight)
    if len(counted) == len(rows) or np.ptp(unit[counted]) == 0:
        return _default_splits(n_folds, data)
    groups = None if data.groups is None else data.groups[counted]
    splits = list(
        _default_splits(
            n_folds, TrainingData(counted, data.y[counted], data.classes, groups=groups)
        )
    )
    fold_of = rows % len(splits)  # by unit
    for fold, (_, test) in enumerate(splits):
        fold_of[unit[counted[test]]] = fold
    is_tested = fold_of[unit] == np.arange(len(splits))[:, None]
    return [(rows[~own], rows[own]) for own in is_tested]


def _default_splits(n_folds: int, data: TrainingData) -> Iterable[tuple[Ints, Ints]]:
    rows = np.arange(len(data))
    n_units = len(data) if data.groups is None else len(np.unique(data.groups))
    if n_units < 2:
        unit = "sample" if data.groups is None else "value in groups"
        raise ValueError(f"cv cannot hold rows out with 1 {unit}. Pass at least two.")
    n_folds = min(n_folds, n_units)
    codes = None if data.classes is None else data.targets
    can_stratify = codes is not None and np.unique_counts(codes).counts.min() >= n_folds
    if data.groups is not None:
        splitter = StratifiedGroupKFold if can_stratify else GroupKFold
        return splitter(n_folds).split(rows, codes, data.groups)
    if codes is None or can_stratify:
        return (StratifiedKFold if can_stratify else KFold)(n_folds).split(rows, codes)
    # Some class is too rare to be in every fold, so the rows are dealt out class by class.
    fold_of = np.argsort(np.argsort(codes, kind="stable")) % n_folds
    return [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]
