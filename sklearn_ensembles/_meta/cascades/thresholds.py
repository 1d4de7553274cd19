"""Reads the thresholds that a user gives to a cascade, and applies them."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from ..._core.types import Array, Bools, Floats, Ints
from ..._members.member import Member
from ..._runtime.parameters import COLLECTION, Allowed, is_auto, number

NEVER = float("inf")
PROBABILITY = Allowed(
    "a probability",
    lambda value: number("[0, 1]").accepts(value) or (isinstance(value, float) and value == NEVER),
)
BY_LABEL = Allowed(
    "a dict of label to probability",
    lambda value: isinstance(value, Mapping) and all(map(PROBABILITY.accepts, value.values())),
)


def per_stage(thresholds: Any, is_kept: Sequence[bool]) -> list[Any]:
    """One entry for each early stage that is not dropped, and one for the last if it has any."""
    n_early = sum(is_kept) - 1
    if not COLLECTION.accepts(thresholds):
        thresholds = [thresholds] * n_early
    elif len(thresholds) in (len(is_kept) - 1, len(is_kept)):
        has_last = len(thresholds) == len(is_kept) and is_kept[-1]
        thresholds = list(compress(thresholds, is_kept))[: n_early + has_last]
    else:
        raise ValueError(
            f"thresholds needs an entry for each of the {len(is_kept) - 1} listed early stages, "
            f"and may have one more for the last stage. Got {thresholds!r}."
        )
    is_chosen = all(map(is_auto, thresholds[:n_early]))
    for entry in thresholds[n_early if is_chosen else 0 :]:
        if not (PROBABILITY.accepts(entry) or BY_LABEL.accepts(entry)):
            raise ValueError(
                f"thresholds has the entry {entry!r}. Give a probability from 0 to 1, or a dict "
                "of label to probability. 'auto' must be given for all early stages together, "
                "and not for the last stage."
            )
    return [dict(entry) if isinstance(entry, Mapping) else entry for entry in thresholds]


def per_class(threshold: Any, classes: Array) -> Floats:
    """One stage's threshold for each class. A class that a dict does not name never leaves."""
    if not isinstance(threshold, Mapping):
        return np.full(len(classes), float(threshold))
    labels = classes.tolist()
    if unknown := [label for label in threshold if label not in labels]:
        raise ValueError(
            f"thresholds names {unknown[:5]}, but the classes are {labels[:10]}. Use the labels "
            "of y as keys."
        )
    return np.array([threshold.get(label, NEVER) for label in labels], np.float64)


class StageOutput(NamedTuple):
    """One stage's predictions for some rows."""

    probabilities: Floats
    codes: Ints  # the predicted classes

    @classmethod
    def of(cls, stage: Member, X: Any, classes: Array) -> Self:
        probabilities = stage.votes(X, classes)
        return cls(probabilities, stage.choices(X, classes, probabilities))

    @property
    def certainty(self) -> Floats:
        """The probability of each row's predicted class."""
        return self.probabilities[np.arange(len(self.codes)), self.codes]

    def reaches(self, threshold: Any, classes: Array) -> Bools:
        return self.certainty >= per_class(threshold, classes)[self.codes]
