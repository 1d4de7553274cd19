"""Tries the roles on held-out rows, to find the metaclasses and the share of a blend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._members.fitter import Fitter
from .._members.fitting import Task, adopt
from .._members.folds import Fold, predict_out_of_fold
from .._members.libraries import is_frozen
from .._members.member import Member
from .._members.rows import take_rows
from .._members.validation import tested_rows
from .._members.vote import Output
from .._utils.types import Array, Floats
from .grouping import find_metaclasses, soft_confusion
from .hierarchy import Hierarchy, fit_share


@dataclass(frozen=True)
class Rehearsal:
    fitter: Fitter
    folds: list[Fold]
    classes: Array
    fallback: Task
    mapped: Callable[[Member], Member]  # makes a trained member answer as one of ours would

    def metaclasses(self, n_groups: int | None) -> dict[str, list[Any]]:
        """The classes that the catch-all confuses, in this many groups or in as many as suit."""
        if n_groups and n_groups > len(self.classes):
            raise ValueError(
                f"metaclasses={n_groups}, but y has {len(self.classes)} classes. Ask for fewer."
            )
        confusion = soft_confusion(self._flat, *self._truth_and_weight())
        # With no rows held out nothing is known of the confusion, so the classes stay together.
        return find_metaclasses(confusion, self.classes, n_groups or (None if self.folds else 1))

    def share(self, hierarchy: Hierarchy, router: Task, specialists: list[Task]) -> float:
        """Of the hierarchy against the catch-all."""
        if not self.folds:
            return 0.0
        flat, routed = self._flat, self._held_out(router, hierarchy.router_output)
        outputs = [
            self._held_out(task, partial(hierarchy.specialist_output, position))
            for position, task in enumerate(specialists)
        ]
        return fit_share(hierarchy.multiply(routed, outputs), flat, *self._truth_and_weight())

    @cached_property
    def _flat(self) -> Floats:
        """The catch-all's probabilities."""
        if not self.folds:
            return np.empty((0, len(self.classes)))
        return self._held_out(self.fallback, partial(Member.votes, classes=self.classes))

    def _held_out(self, task: Task, output: Output) -> Floats:
        """The task's output on the rows that the folds test."""
        rows = tested_rows(self.folds)
        if is_frozen(task.estimator):
            member = self.mapped(adopt(task.name, task.estimator))
            return output(member, take_rows(self.fitter.data.X, rows))
        (own,) = predict_out_of_fold([task], self.fitter, self.folds, output)
        return own.outputs[rows]

    def _truth_and_weight(self) -> tuple[Array, Floats]:
        data, rows = self.fitter.data, tested_rows(self.folds)
        return data.targets[rows], np.ones(len(rows)) if data.weight is None else data.weight[rows]
