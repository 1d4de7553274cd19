"""What the router, the specialists and the catch-all are each given to learn."""

from dataclasses import dataclass, replace

import numpy as np

from .._members.data import TrainingData
from .._members.fitting import Task
from .._members.libraries import is_frozen
from .._members.questions import carry_class_weights, with_parameters
from .._utils.types import Array
from .grouping import Metaclasses
from .hierarchy import Hierarchy

ROUTER, SPECIALISTS, FALLBACK = ROLES = ("router", "specialists", "fallback")


@dataclass(frozen=True)
class Roles:
    templates: dict[str, Task]  # by role, and by name for specialists that were given one by one
    data: TrainingData
    classes: Array
    n_outputs_parameter: str | None

    def fallback(self) -> Task:
        return self._sized(self.templates[FALLBACK], len(self.classes))

    def router(self, metaclasses: Metaclasses, is_given: bool) -> Task:
        """The class weights of a router that the user gave name metaclasses, not labels."""
        question = Hierarchy.of(metaclasses, self.classes).router_question()
        task = question.put_to(self.templates[ROUTER], ROUTER, self.data)
        task, targets = self._sized(task, len(question.choices)), self.data.targets
        if not is_given:
            return carry_class_weights(task, self.classes, targets)
        return carry_class_weights(task, np.array(list(metaclasses)), question.answer_of[targets])

    def specialists(self, metaclasses: Metaclasses) -> list[Task]:
        tasks, hierarchy = [], Hierarchy.of(metaclasses, self.classes)
        for position, name in enumerate(metaclasses):
            question = hierarchy.specialist_question(position)
            template = self.templates.get(name, self.templates[SPECIALISTS])
            task = replace(question.put_to(template, name, self.data), kind="specialist")
            task = self._sized(task, len(question.choices))
            tasks.append(carry_class_weights(task, self.classes, self.data.targets))
        return tasks

    def _sized(self, task: Task, n_outputs: int) -> Task:
        name = self.n_outputs_parameter
        if name is None or is_frozen(task.estimator):
            return task
        try:
            return with_parameters(task, {name: n_outputs})
        except ValueError as error:
            raise ValueError(
                f"n_outputs_parameter={name!r} cannot be set on {task.name!r}: {error}"
            ) from error
