"""Chooses the rows for `train_on="unsettled"`, from the out-of-fold predictions of the stages."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._members.fitter import Fitter
from .._members.fitting import Task
from .._members.folds import DEFAULT_FOLDS, Fold, predict_out_of_fold
from .._members.member import Member
from .._members.validation import tested_rows
from .._utils.types import Array, Bools, Floats
from .certifying import independent_rows
from .risk import Evidence, RiskBound
from .thresholds import NEVER, is_sure

# Chosen thresholds may come out stricter than those that picked a later stage's rows, and send it
# rows unlike them. So it also learns from this share of the rows that were settled.
SETTLED_SHARE = 0.1


@dataclass(frozen=True)
class Rehearsal:
    """Fits fold models of the stages, and none of those that the cascade keeps."""

    fitter: Fitter
    folds: list[Fold]
    classes: Array

    def evidence(self, tasks: list[Task], bound: RiskBound, key: int) -> Evidence:
        """No model is fitted if the rows are too few to certify anything."""
        data = self.fitter.data
        rows = independent_rows(tested_rows(self.folds), data, key, bound.is_per_class)
        truth = data.targets[rows]
        outputs = self._probabilities(tasks) if bound.is_enough(truth) else []
        return Evidence.of(truth, [own[rows] for own in outputs])

    def on_unsettled(
        self, tasks: list[Task], thresholds: list[Any], always_kept: Bools | bool = False
    ) -> list[Task]:
        """Each later task, on the rows that the fold models of the earlier ones are unsure of."""
        data = self.fitter.data
        narrowed, is_left = tasks[:1], np.ones(len(data), bool)
        for task, threshold in zip(tasks[1:], thresholds, strict=False):
            if self.folds and threshold != NEVER:
                (earlier,) = self._probabilities(narrowed[-1:])
                is_unsure = is_left & ~is_sure(earlier, threshold, self.classes)
                judged = np.intersect1d(np.flatnonzero(is_unsure), tested_rows(self.folds))
                n_left = np.bincount(data.targets[judged], minlength=len(self.classes))
                is_left = np.where(n_left[data.targets] < DEFAULT_FOLDS, is_left, is_unsure)
            narrowed.append(task.within(np.flatnonzero(is_left | always_kept)))
        return narrowed

    def _probabilities(self, tasks: list[Task]) -> list[Floats]:
        output = partial(Member.votes, classes=self.classes)
        return [own.outputs for own in predict_out_of_fold(tasks, self.fitter, self.folds, output)]


def sample_of_all(n_rows: int, key: int) -> Bools:
    """Drawn apart from the held-out rows, which follow from the same key."""
    return np.random.default_rng([key, 1]).random(n_rows) < SETTLED_SHARE
