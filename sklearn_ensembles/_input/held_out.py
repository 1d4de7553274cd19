"""Chooses rows to hold out."""

import numpy as np

from .._utils.types import Ints


def hold_out(
    n_rows: int, classes: Ints | None, groups: Ints | None, fraction: float, n_splits: int, key: int
) -> list[tuple[Ints, Ints]]:
    """Up to `n_splits` pairs of ascending (training, held-out) rows; the latter do not overlap.

    Every class gives up its share of rows, but never all: a class of one row is always trained on.
    Groups stay whole, and count as rows of their rarest class.
    """
    if groups is not None:
        return _hold_out_groups(classes, groups, fraction, n_splits, key)
    order = np.random.default_rng(key).permutation(n_rows)
    if classes is None:
        classes = np.zeros(n_rows, np.intp)
    else:
        order = order[np.argsort(classes[order], kind="stable")]
    sorted_classes = classes[order]
    class_starts = np.flatnonzero(np.diff(sorted_classes, prepend=-1))

    splits = []
    for split in range(n_splits):
        # Evenly spaced picks along the shuffled classes, one place further on for each split.
        is_held = np.diff(np.ceil((np.arange(n_rows + 1) + split) * fraction - 1e-9)) > 0
        is_held[class_starts[np.logical_and.reduceat(is_held, class_starts)]] = False
        if is_held.any():
            splits.append((np.sort(order[~is_held]), np.sort(order[is_held])))
    return splits


def _hold_out_groups(
    classes: Ints | None, groups: Ints, fraction: float, n_splits: int, key: int
) -> list[tuple[Ints, Ints]]:
    distinct, group = np.unique(groups, return_inverse=True)
    rarest = None
    if classes is not None:
        rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
        rarest = np.zeros(len(distinct), np.intp)
        np.maximum.at(rarest, group, rarity[classes])
    return [
        (np.flatnonzero(np.isin(group, train)), np.flatnonzero(np.isin(group, held_out)))
        for train, held_out in hold_out(len(distinct), rarest, None, fraction, n_splits, key)
    ]


def nothing_to_hold_out(parameter: str) -> ValueError:
    return ValueError(
        f"{parameter} needs rows to hold out, but there are too few rows or groups to spare any. "
        "Leave it at its default."
    )
