"""Combines the predictions of the router, the specialists and the fallback."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..._core.types import Array, Bools, Floats, Ints
from ..._data.rows import count_rows, take_rows
from ..._members.label_mapping import LEFT_OUT, LabelMapping
from ..._members.member import Member
from ..._runtime.parallel import map_members
from .grouping import Metaclasses

# The weights of soft routing that a blend tries.
SHARES = np.arange(21) / 20


class Routes(NamedTuple):
    probabilities: Floats
    metaclass: Ints
    fell_back: Bools


@dataclass(frozen=True)
class Hierarchy:
    """The metaclasses, and how the members' outputs combine into class probabilities.

    The router predicts the index of a metaclass. A specialist predicts the index of a class within
    its metaclass, or the next index to reject the row. The fallback predicts labels.
    """

    classes: Array
    groups: list[Ints]  # each metaclass, as positions in `classes`

    @classmethod
    def of(cls, metaclasses: Metaclasses, classes: Array) -> Self:
        code_of = {label: code for code, label in enumerate(classes.tolist())}
        return cls(classes, [np.array([code_of[c] for c in own]) for own in metaclasses.values()])

    def router_mapping(self) -> LabelMapping:
        new_label = np.empty(len(self.classes), np.intp)
        for position, group in enumerate(self.groups):
            new_label[group] = position
        return LabelMapping(new_label)

    def specialist_mapping(self, position: int, may_reject: bool = True) -> LabelMapping:
        group = self.groups[position]
        new_label = np.full(len(self.classes), len(group) if may_reject else LEFT_OUT)
        new_label[group] = np.arange(len(group))
        return LabelMapping(new_label)

    def router_output(self, member: Member, X: Any) -> Floats:
        return member.votes(X, np.arange(len(self.groups)))

    def specialist_output(self, position: int, member: Member, X: Any) -> Floats:
        """With a last column for rejection, even if the member never rejects a row."""
        return member.votes(X, np.arange(len(self.groups[position]) + 1))

    def route_hard(self, members: Sequence[Member], X: Any) -> Routes:
        """Each specialist, and the fallback, predicts only the rows that are sent to it."""
        router, *specialists, fallback = members
        metaclass = self.router_output(router, X).argmax(axis=1)
        probabilities = np.zeros((count_rows(X), len(self.classes)))
        fell_back = np.ones(len(probabilities), bool)
        for position, (group, specialist) in enumerate(zip(self.groups, specialists, strict=True)):
            rows = np.flatnonzero(metaclass == position)
            output = self.specialist_output(position, specialist, take_rows(X, rows))
            is_mine = output.argmax(axis=1) < len(group)
            own, rows = output[is_mine, :-1], rows[is_mine]
            probabilities[np.ix_(rows, group)] = own / own.sum(axis=1, keepdims=True)
            fell_back[rows] = False
        rejected = np.flatnonzero(fell_back)
        probabilities[rejected] = fallback.votes(take_rows(X, rejected), self.classes)
        return Routes(probabilities, metaclass, fell_back)

    def route_soft(
        self, members: Sequence[Member], X: Any, share: float, n_jobs: int | None
    ) -> Routes:
        """Soft routing with the weight `share`. The fallback distributes all other probability."""
        router, *specialists, fallback = members
        routed, flat = self.router_output(router, X), fallback.votes(X, self.classes)
        outputs = map_members(
            lambda position: self.specialist_output(position, specialists[position], X),
            range(len(specialists)),
            n_jobs,
        )
        claimed = share * self.multiply(routed, list(outputs))
        probabilities = with_fallback(claimed, flat)
        top = np.arange(len(flat)), probabilities.argmax(axis=1)
        return Routes(probabilities, routed.argmax(axis=1), claimed[top] < probabilities[top] / 2)

    def multiply(self, routed: Floats, outputs: Sequence[Floats]) -> Floats:
        """The probability that a class's metaclass is chosen, and its specialist names it."""
        claimed = np.empty((len(routed), len(self.classes)))
        for position, (group, output) in enumerate(zip(self.groups, outputs, strict=True)):
            claimed[:, group] = routed[:, [position]] * output[:, :-1]
        return claimed


def with_fallback(claimed: Floats, flat: Floats) -> Floats:
    """Let the fallback distribute the probability that the specialists have not claimed."""
    return claimed + (1 - claimed.sum(axis=1, keepdims=True)).clip(0) * flat


def fit_share(claimed: Floats, flat: Floats, truth: Ints, weight: Floats) -> float:
    """The weight of lowest log loss, among those at least as accurate as the fallback alone."""
    losses, accuracies = np.empty((2, len(SHARES)))
    for position, share in enumerate(SHARES):
        blend = with_fallback(share * claimed, flat)
        of_truth = blend[np.arange(len(truth)), truth].clip(np.finfo(float).eps)
        losses[position] = -np.log(of_truth) @ weight
        accuracies[position] = (blend.argmax(axis=1) == truth) @ weight
    return float(SHARES[np.where(accuracies >= accuracies[0], losses, np.inf).argmin()])
