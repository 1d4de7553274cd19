from itertools import product

import numpy as np
import pytest

from sklearn_ensembles._model.editing import prune


def test_the_pruned_tree_is_the_most_profitable_subtree(seeded):
    split_leaf, gain, cost = seeded.integers(0, np.arange(8) + 1), seeded.random(8), 0.5
    last_split_of_leaf, parents = {0: None}, []
    for k, leaf in enumerate(split_leaf):
        parents.append(last_split_of_leaf[leaf])
        last_split_of_leaf[leaf] = last_split_of_leaf[k + 1] = k
    subtrees = [
        np.array(kept)
        for kept in product([False, True], repeat=8)
        if all(parent is None or kept[parent] or not kept[k] for k, parent in enumerate(parents))
    ]

    is_kept, new_leaf = prune(split_leaf, gain, cost)

    assert (gain - cost) @ is_kept == pytest.approx(max((gain - cost) @ kept for kept in subtrees))
    assert set(new_leaf) == set(range(is_kept.sum() + 1))
    assert np.array_equal(new_leaf[split_leaf] != new_leaf[1:], is_kept)
