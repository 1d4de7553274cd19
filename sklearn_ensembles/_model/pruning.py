"""Minimal cost-complexity pruning of one tree, given as its list of splits."""

from typing import NamedTuple

import numpy as np

from .._utils.types import Bools, Floats, Ints


class Pruning(NamedTuple):
    is_kept: Bools  # per split
    new_leaf: Ints  # per old leaf: the leaf of the pruned tree that holds its rows


def prune(split_leaf: Ints, gain: Floats, cost_per_leaf: float) -> Pruning:
    """Keep the subtrees whose splits gain more, together, than their extra leaves cost."""
    leaves, gains = split_leaf.tolist(), gain.tolist()
    profit = [0.0] * (len(leaves) + 1)  # of the best subtree that a leaf goes on to grow
    is_kept = [False] * len(leaves)
    for k in reversed(range(len(leaves))):
        total = gains[k] - cost_per_leaf + profit[leaves[k]] + profit[k + 1]
        is_kept[k], profit[leaves[k]] = total > 0, max(total, 0.0)

    new_leaf, is_cut_off, n_kept = [0], [False], 0
    for k, leaf in enumerate(leaves):
        is_kept[k] = is_kept[k] and not is_cut_off[leaf]
        n_kept += is_kept[k]
        is_cut_off[leaf] = not is_kept[k]
        is_cut_off.append(not is_kept[k])
        new_leaf.append(n_kept if is_kept[k] else new_leaf[leaf])
    return Pruning(np.array(is_kept, bool), np.array(new_leaf))
