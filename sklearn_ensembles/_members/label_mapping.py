"""Members that learn something coarser than y: a group of classes, or one class or the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.types import Array, Ints
from .._data.dataset import Dataset
from .._data.rows import take_rows
from .._data.targets import weights_of_classes
from .fitting import Task, member_seed, seeded_clone
from .libraries import is_frozen, parameters_named

LEFT_OUT = -1


@dataclass(frozen=True)
class LabelMapping:
    """`new_label` has the member's target (0, 1, ... or `LEFT_OUT`) for each ensemble class.

    Integers are the only labels that every library takes.
    """

    new_label: Ints

    @property
    def choices(self) -> Ints:
        return np.arange(self.new_label.max() + 1)

    def task_for(self, template: Task, name: str, data: Dataset) -> Task:
        """A task of this name that learns the new labels, from the rows that have one."""
        mapped_y = self.new_label[data.encoded_y]
        is_used = mapped_y != LEFT_OUT
        seed = None if template.seed is None else member_seed(template.seed, name)
        rows = None if is_used.all() else np.flatnonzero(is_used)
        counted = mapped_y[is_used if data.weight is None else is_used & (data.weight > 0)]
        if (counted == counted[:1]).all():
            # With nothing to tell apart, the member becomes a constant.
            mapped_y = np.full(len(mapped_y), counted.max(initial=0))
        return replace(template, name=name, seed=seed, rows=rows, mapped_y=mapped_y.clip(0))


def carry_class_weights(task: Task, labels: Array, codes: Ints) -> Task:
    """Translate any `class_weight` dict: a new label gets the mean weight of its rows.

    `codes` has each row's position in `labels`.
    """
    if is_frozen(task.estimator) or task.mapped_y is None:
        return task
    changes = {}
    for path, value in parameters_named(task.estimator, "class_weight").items():
        if isinstance(value, Mapping):
            weight = weights_of_classes(value, labels, np.bincount(codes) * 1.0)[codes]
            weight, mapped_y = take_rows(weight, task.rows), take_rows(task.mapped_y, task.rows)
            changes[path] = {
                label: float(weight[mapped_y == label].mean())
                for label in np.unique(mapped_y).tolist()
            }
    return with_parameters(task, changes)


def with_parameters(task: Task, changes: Mapping[str, Any]) -> Task:
    """The task for a copy of its estimator, in which these parameters are set."""
    if not changes:
        return task
    return replace(task, estimator=seeded_clone(task.estimator, None).set_params(**changes))
