"""Reads the metaclasses that a user gives, or finds them in the confusion of the classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import linalg

from ..._core.types import Array, Floats, Ints
from ..._runtime.parameters import COLLECTION

Metaclasses = dict[str, list[Any]]
# Each class is tied to itself by this fraction of the mean confusion. A class that is hardly ever
# confused then stays alone, and does not join a group by chance.
SELF_AFFINITY = 0.05


def check_metaclasses(given: Mapping[Any, Any], reserved: tuple[str, ...]) -> None:
    seen: set[Any] = set()
    for name, labels in given.items():
        if not isinstance(name, str) or name in reserved:
            raise ValueError(
                f"metaclasses has the name {name!r}. A name must be a string, and not one of "
                f"{list(reserved)}."
            )
        if not COLLECTION.accepts(labels) or len(labels) == 0:
            raise ValueError(f"metaclasses needs a list of labels for {name!r}. Got {labels!r}.")
        for label in labels:
            if label in seen:
                raise ValueError(f"metaclasses has {label!r} twice. Put it in one metaclass.")
            seen.add(label)


def read_metaclasses(
    given: Mapping[str, Any], classes: Array, reserved: tuple[str, ...]
) -> Metaclasses:
    """With each metaclass's labels sorted. A class that is left out is a metaclass of its own."""
    labels = classes.tolist()
    named = {label for own in given.values() for label in own}
    lone = [label for label in labels if label not in named]
    # Extra labels are fine if no class is left out: a fold of the data may lack a class.
    if lone and (unknown := list(named - set(labels))):
        raise ValueError(
            f"metaclasses names {unknown[:5]}, but the classes are {labels[:10]}. Use the labels "
            "of y."
        )
    if taken := [label for label in lone if str(label) in given]:
        raise ValueError(
            f"metaclasses leaves out {taken[0]!r} and uses its name for another metaclass. Add "
            "that class to a metaclass, or rename the metaclass."
        )
    if taken := [label for label in lone if label in reserved]:
        raise ValueError(
            f"metaclasses leaves out {taken[0]!r}, which is also the name of a role and so cannot "
            "name a metaclass. Put that class in a metaclass with another name."
        )
    found = {name: [label for label in labels if label in set(own)] for name, own in given.items()}
    return {name: own for name, own in found.items() if own} | {str(c): [c] for c in lone}


def soft_confusion(probabilities: Floats, truth: Ints, weight: Floats) -> Floats:
    """The mean probabilities of each class's rows. Unlike counts, they show near misses too."""
    sums = np.zeros((probabilities.shape[1],) * 2)
    np.add.at(sums, truth, probabilities * weight[:, None])
    return sums / sums.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)


def find_metaclasses(confusion: Floats, classes: Array, n_groups: int | None) -> Metaclasses:
    """Spectral clustering. Without `n_groups`, the number with the highest modularity is taken."""
    affinity = confusion + confusion.T
    np.fill_diagonal(affinity, 0)
    affinity /= affinity.max() or 1  # or the scales of a vanishing confusion would overflow
    np.fill_diagonal(affinity, SELF_AFFINITY * affinity.sum() / len(classes) or 1)
    scale = affinity.sum(axis=1) ** -0.5
    vectors = linalg.eigh(affinity * np.outer(scale, scale))[1][:, ::-1]

    most = min(len(classes) - 1, round(2 * len(classes) ** 0.5))
    sizes = [n_groups] if n_groups else range(2, max(most, 2) + 1)
    candidates = [_cluster(vectors[:, :size]) for size in sizes]
    group_of = max(candidates, key=lambda candidate: _modularity(affinity, candidate))
    return {
        f"group_{number}": classes[group_of == group].tolist()
        for number, group in enumerate(dict.fromkeys(group_of.tolist()))
    }


def _cluster(points: Floats) -> Ints:
    """By pivoted QR (Damle, Minden and Ying, 2019), which needs no seed and no restarts."""
    n_groups = points.shape[1]
    pivots = linalg.qr(points.T, mode="r", pivoting=True)[1][:n_groups]
    rotation = linalg.polar(points[pivots].T)[0]
    group_of = np.abs(points @ rotation).argmax(axis=1)
    group_of[pivots] = np.arange(n_groups)  # so that no group is empty
    return group_of


def _modularity(affinity: Floats, group_of: Ints) -> float:
    """The fraction of the affinity that lies inside groups, less what chance would put there."""
    fractions = affinity / affinity.sum()
    by_chance = np.outer(fractions.sum(axis=1), fractions.sum(axis=0))
    return (fractions - by_chance)[group_of[:, None] == group_of].sum()
