"""Members that learn something coarser than y: a group of classes, or one class or the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._input.targets import weights_of_classes
from .._utils.types import Array, Ints
from .data import TrainingData
from .fitting import Task
from .libraries import is_frozen, parameters_of
from .rows import take_rows
from .seeds import derive_seed, seeded_clone

NOT_ASKED = -1


@dataclass(frozen=True)
class Question:
    """`answer_of` has the right answer, 0, 1, ... or `NOT_ASKED`, for each class of the ensemble.

    Numbers are the one kind of label that every library takes.
    """

    answer_of: Ints

    @property
    def choices(self) -> Ints:
        return np.arange(self.answer_of.max() + 1)

    def put_to(self, template: Task, name: str, data: TrainingData) -> Task:
        """A task of this name, which learns the answers from the rows that have one."""
        answers = self.answer_of[data.targets]
        is_asked = answers != NOT_ASKED
        seed = None if template.seed is None else derive_seed(template.seed, name)
        rows = None if is_asked.all() else np.flatnonzero(is_asked)
        counted = answers[is_asked if data.weight is None else is_asked & (data.weight > 0)]
        if (counted == counted[:1]).all():
            # With nothing to tell apart, the member becomes a constant.
            answers = np.full(len(answers), counted.max(initial=0))
        return replace(template, name=name, seed=seed, rows=rows, answers=answers.clip(0))


def carry_class_weights(task: Task, labels: Array, codes: Ints) -> Task:
    """Turn any `class_weight` by label into one by answer: the mean weight of the answer's rows.

    `codes` has each row's position in `labels`.
    """
    if is_frozen(task.estimator) or task.answers is None:
        return task
    changes = {}
    for path, value in parameters_of(task.estimator).items():
        if path.split("__")[-1] == "class_weight" and isinstance(value, Mapping):
            weight = weights_of_classes(value, labels, np.bincount(codes))[codes]
            weight, answers = take_rows(weight, task.rows), take_rows(task.answers, task.rows)
            changes[path] = {
                answer: float(weight[answers == answer].mean())
                for answer in np.unique(answers).tolist()
            }
    return with_parameters(task, changes)


def with_parameters(task: Task, changes: Mapping[str, Any]) -> Task:
    """The task for a copy of its estimator, in which these parameters are set."""
    if not changes:
        return task
    return replace(task, estimator=seeded_clone(task.estimator, None).set_params(**changes))
