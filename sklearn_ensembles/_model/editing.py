"""Changes to a grown tree: minimal cost-complexity pruning, and monotonic leaf values."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from .._core.types import Array, Bools, Floats, Ints


class Pruning(NamedTuple):
    is_kept: Bools  # per split
    new_leaf: Ints  # per old leaf: the leaf of the pruned tree that holds its rows


def prune(split_leaf: Ints, gain: Floats, cost_per_leaf: float) -> Pruning:
    """Keep the subtrees whose splits gain more, together, than their extra leaves cost."""
    leaves, gains = split_leaf.tolist(), gain.tolist()
    cost_per_leaf *= 1 + 1e-9  # so that a cost from `pruning_path` prunes, despite rounding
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


def pruning_path(split_leaf: Ints, gain: Floats) -> tuple[Floats, Floats]:
    """The ascending costs per leaf at which subtrees are pruned, and the gain lost with each."""
    # Per leaf, a heap of the groups of splits below it that go together, the highest cost first.
    heaps: list[list[tuple[float, float, int]]] = [[] for _ in range(len(gain) + 1)]
    for k, leaf in reversed(list(enumerate(split_leaf.tolist()))):
        smaller, heap = sorted((heaps[leaf], heaps[k + 1]), key=len)
        for group in smaller:
            heapq.heappush(heap, group)
        total, n_splits = float(gain[k]), 1
        # Splits that would outlast this one cannot: they go when it goes.
        while heap and -heap[0][0] >= total / n_splits:
            _, more_gain, more_splits = heapq.heappop(heap)
            total, n_splits = total + more_gain, n_splits + more_splits
        heapq.heappush(heap, (-total / n_splits, total, n_splits))
        heaps[leaf], heaps[k + 1] = heap, []
    groups = np.array(sorted(heaps[0], reverse=True)).reshape(-1, 3)
    return -groups[:, 0], groups[:, 1]


def prune_rules(rules: Array, gain: Floats, cost_per_leaf: float) -> tuple[Array, Pruning]:
    """`prune` for a grower's rules, which come back renumbered."""
    pruning = prune(rules["leaf"], gain, cost_per_leaf)
    kept = rules[pruning.is_kept]
    kept["leaf"] = pruning.new_leaf[kept["leaf"]]
    return kept, pruning


def make_monotonic(split_leaf: Ints, direction: Ints, values: Floats) -> Floats:
    """Clip leaf values so that at each constrained split, one side lies wholly below the other.

    Values that are in order already stay as they are.
    """
    leaves = split_leaf.tolist()
    lowest, highest = values.tolist(), values.tolist()  # of all that a leaf goes on to grow into
    middle = [0.0] * len(leaves)
    for k in reversed(range(len(leaves))):
        left, right = leaves[k], k + 1
        below, above = (left, right) if direction[k] > 0 else (right, left)
        middle[k] = highest[below] / 2 + lowest[above] / 2
        lowest[left] = min(lowest[left], lowest[right])
        highest[left] = max(highest[left], highest[right])

    lower, upper = [-math.inf], [math.inf]
    for k, left in enumerate(leaves):
        lower.append(lower[left])
        upper.append(upper[left])
        if direction[k] != 0:
            below, above = (left, k + 1) if direction[k] > 0 else (k + 1, left)
            upper[below] = lower[above] = min(max(middle[k], lower[left]), upper[left])
    return np.clip(values, lower, upper)
