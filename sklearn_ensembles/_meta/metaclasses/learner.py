"""Finds the metaclasses and a blend's weight on validation rows, and then fits all members."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Array, Floats
from ..._data.held_out import Split
from ..._data.rows import take_rows
from ..._data.schema import Schema
from ..._members.fitter import Fitter, Output
from ..._members.fitting import Task, adopt
from ..._members.folds import choose_folds, tested_rows
from ..._members.libraries import is_frozen
from ..._members.member import Member
from ..._runtime.parameters import DICT, is_auto
from .grouping import Metaclasses, find_metaclasses, read_metaclasses, soft_confusion
from .hierarchy import Hierarchy, fit_share
from .roles import ROLES, Roles, in_role


@dataclass(frozen=True)
class MetaclassConfig:
    seed: int
    metaclasses: Any
    routing: str
    n_outputs_parameter: str | None
    output_maps: Any
    cv: Any
    has_own_router: bool
    named_specialists: list[str]

    def check_specialists(self, metaclasses: Metaclasses) -> None:
        known = [*metaclasses, *(self.metaclasses if DICT.accepts(self.metaclasses) else ())]
        if stray := [name for name in self.named_specialists if name not in known]:
            raise ValueError(
                f"specialists names {stray}, but the metaclasses are {list(metaclasses)}. Use "
                "their names."
            )


class MetaclassResult(NamedTuple):
    members: list[Member]  # the router, the specialists and the fallback
    metaclasses: Metaclasses
    share: float
    classes: Array
    schema: Schema | None


def train_metaclasses(
    config: MetaclassConfig, templates: dict[str, Task], fitter: Fitter, classes: Array
) -> MetaclassResult:
    roles = Roles(templates, fitter.data, classes, config.n_outputs_parameter)
    is_given, is_blend = isinstance(config.metaclasses, Mapping), config.routing == "blend"
    folds = choose_folds(config.cv, fitter.data, config.seed) if is_blend or not is_given else []
    metaclasses: Metaclasses = {}

    def mapped(member: Member) -> Member:
        return in_role(member, config.output_maps, metaclasses, classes)

    fallback = roles.fallback()
    out_of_fold = OutOfFoldRoles(fitter, folds, classes, fallback, mapped)
    if is_given:
        metaclasses = read_metaclasses(config.metaclasses, classes, ROLES)
    else:
        n_groups = None if is_auto(config.metaclasses) else config.metaclasses
        metaclasses = out_of_fold.metaclasses(n_groups)
    config.check_specialists(metaclasses)

    router, share = roles.router(metaclasses, config.has_own_router), 1.0
    specialists = roles.specialists(metaclasses)
    if is_blend:
        share = out_of_fold.share(Hierarchy.of(metaclasses, classes), router, specialists)
    members = list(map(mapped, fitter.fit([router, *specialists, fallback])))
    return MetaclassResult(members, metaclasses, share, classes, fitter.data.schema)


@dataclass(frozen=True)
class OutOfFoldRoles:
    fitter: Fitter
    folds: list[Split]
    classes: Array
    fallback: Task
    mapped: Callable[[Member], Member]  # applies a frozen member's output map

    def metaclasses(self, n_groups: int | None) -> dict[str, list[Any]]:
        """Cluster the classes by the fallback's confusion. None chooses the number of groups."""
        if n_groups and n_groups > len(self.classes):
            raise ValueError(
                f"metaclasses={n_groups}, but y has {len(self.classes)} classes. Ask for fewer."
            )
        confusion = soft_confusion(self._fallback_probabilities, *self._truth_and_weight())
        # Without validation rows nothing is known of the confusion, so the classes stay together.
        return find_metaclasses(confusion, self.classes, n_groups or (None if self.folds else 1))

    def share(self, hierarchy: Hierarchy, router: Task, specialists: list[Task]) -> float:
        """The weight of soft routing in a blend with the fallback."""
        if not self.folds:
            return 0.0
        flat, routed = (
            self._fallback_probabilities,
            self._out_of_fold(router, hierarchy.router_output),
        )
        outputs = [
            self._out_of_fold(task, partial(hierarchy.specialist_output, position))
            for position, task in enumerate(specialists)
        ]
        return fit_share(hierarchy.multiply(routed, outputs), flat, *self._truth_and_weight())

    @cached_property
    def _fallback_probabilities(self) -> Floats:
        if not self.folds:
            return np.empty((0, len(self.classes)))
        return self._out_of_fold(self.fallback, partial(Member.votes, classes=self.classes))

    def _out_of_fold(self, task: Task, output: Output) -> Floats:
        """The task's output on the rows that the folds test."""
        rows = tested_rows(self.folds)
        if is_frozen(task.estimator):
            member = self.mapped(adopt(task.name, task.estimator))
            return output(member, take_rows(self.fitter.data.X, rows))
        (own,) = self.fitter.out_of_fold([task], self.folds, output)
        return own.outputs[rows]

    def _truth_and_weight(self) -> tuple[Array, Floats]:
        data, rows = self.fitter.data, tested_rows(self.folds)
        weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]
        return data.encoded_y[rows], weight
