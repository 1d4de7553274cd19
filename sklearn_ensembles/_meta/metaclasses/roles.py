"""The targets of the router, the specialists and the fallback, and frozen models' output maps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._core.types import Array
from ..._data.dataset import Dataset
from ..._members.fitting import Task
from ..._members.label_mapping import carry_class_weights, with_parameters
from ..._members.libraries import is_frozen
from ..._members.member import Member
from ..._runtime.parameters import COLLECTION
from .grouping import Metaclasses
from .hierarchy import Hierarchy

ROUTER, SPECIALISTS, FALLBACK = ROLES = ("router", "specialists", "fallback")


@dataclass(frozen=True)
class Roles:
    templates: dict[str, Task]  # by role, and by name for specialists that were given one by one
    data: Dataset
    classes: Array
    n_outputs_parameter: str | None

    def fallback(self) -> Task:
        return self._sized(self.templates[FALLBACK], len(self.classes))

    def router(self, metaclasses: Metaclasses, is_given: bool) -> Task:
        """The class weights of a router that the user gave name metaclasses, not labels."""
        mapping = Hierarchy.of(metaclasses, self.classes).router_mapping()
        task = mapping.task_for(self.templates[ROUTER], ROUTER, self.data)
        task, encoded_y = self._sized(task, len(mapping.choices)), self.data.encoded_y
        if not is_given:
            return carry_class_weights(task, self.classes, encoded_y)
        return carry_class_weights(task, np.array(list(metaclasses)), mapping.new_label[encoded_y])

    def specialists(self, metaclasses: Metaclasses) -> list[Task]:
        tasks, hierarchy = [], Hierarchy.of(metaclasses, self.classes)
        for position, name in enumerate(metaclasses):
            mapping = hierarchy.specialist_mapping(position)
            template = self.templates.get(name, self.templates[SPECIALISTS])
            task = replace(mapping.task_for(template, name, self.data), kind="specialist")
            task = self._sized(task, len(mapping.choices))
            tasks.append(carry_class_weights(task, self.classes, self.data.encoded_y))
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


def in_role(member: Member, output_maps: Any, metaclasses: Metaclasses, classes: Array) -> Member:
    """Map a frozen member's outputs to the targets of its role. Other members are unchanged."""
    if not is_frozen(member.estimator):
        return member
    output_map = (output_maps or {}).get(member.name)
    if member.name == FALLBACK:
        mapped = with_meanings(member, output_map, classes.tolist(), may_reject=False)
        return replace(mapped, labels=classes[mapped.classes])
    if member.name == ROUTER:
        return with_meanings(member, output_map, list(metaclasses), may_reject=False)
    member = replace(member, kind="specialist")
    return with_meanings(member, output_map, metaclasses[member.name], may_reject=True)


def with_meanings(member: Member, output_map: Any, choices: list[Any], may_reject: bool) -> Member:
    """The member, predicting indices into `choices`, or the next index to reject a row."""
    meanings = meanings_of(member, output_map)
    position_of = {choice: position for position, choice in enumerate(choices)}
    unknown = [meaning for meaning in meanings if meaning not in position_of]
    missing = [choice for choice in choices if choice not in meanings]
    if missing or (unknown and not may_reject):
        raise ValueError(
            f"The outputs of {member.name!r} stand for {meanings[:10]}, but must stand for "
            f"{choices[:10]}. Say what each one means in output_maps[{member.name!r}]."
        )
    return replace(member, labels=np.array([position_of.get(m, len(choices)) for m in meanings]))


def meanings_of(member: Member, output_map: Any) -> list[Any]:
    """One per column of the member's probabilities. Without a map, its classes are its meanings."""
    where = f"output_maps[{member.name!r}]"
    if COLLECTION.accepts(output_map):
        n_outputs = len(getattr(member.estimator, "classes_", output_map))
        if len(output_map) != n_outputs:
            raise ValueError(f"{where} needs {n_outputs} entries, one per output of the model.")
        return list(output_map)
    if not (output_map is None or isinstance(output_map, Mapping)):
        raise ValueError(f"{where} must be a list or a dict. Got {output_map!r}.")
    if not hasattr(member.estimator, "classes_"):
        raise ValueError(
            f"{member.name!r} has no classes_. Give {where} as a list with one entry per output."
        )
    outputs = member.classes.tolist()
    if output_map is None:
        return outputs
    if set(output_map) != set(outputs):
        raise ValueError(f"{where} needs the model's classes as keys: {outputs[:10]}.")
    return [output_map[output] for output in outputs]
