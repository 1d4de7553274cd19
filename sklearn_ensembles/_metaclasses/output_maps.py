"""Says what the outputs of a model that was trained elsewhere stand for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._members.member import Member
from .._utils.parameters import COLLECTION
from .._utils.types import Array


def with_meanings(member: Member, output_map: Any, choices: list[Any], may_reject: bool) -> Member:
    """The member, answering with positions in `choices`, or with the next one for "not mine"."""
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


def with_labels(member: Member, output_map: Any, classes: Array) -> Member:
    """The member, answering with the labels in `classes`."""
    mapped = with_meanings(member, output_map, classes.tolist(), may_reject=False)
    return replace(mapped, labels=classes[mapped.classes])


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
        raise ValueError(f"{member.name!r} has no classes_. Give {where} as a list, by output.")
    outputs = member.classes.tolist()
    if output_map is None:
        return outputs
    if set(output_map) != set(outputs):
        raise ValueError(f"{where} needs the model's classes as keys: {outputs[:10]}.")
    return [output_map[output] for output in outputs]
