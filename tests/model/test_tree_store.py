import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ensembles._model.trees import Trees, TreeStore


def random_tree(rng, n_splits):
    n_leaves = n_splits + 1
    return Trees(
        tree_start=np.array([0, n_splits]),
        tree_output=np.zeros(1, np.int32),
        split_leaf=np.zeros(n_splits, np.int32),
        split_feature=rng.integers(0, 9, n_splits, np.int32),
        split_threshold=rng.random(n_splits),
        split_missing_left=rng.random(n_splits) < 0.5,
        split_gain=rng.random(n_splits),
        category_sets=rng.integers(0, 256, (n_splits // 4, 32), np.uint8),
        leaf_value=rng.random((n_leaves, 3)),
        leaf_weight=rng.random(n_leaves),
        leaf_rows=rng.integers(1, 9, n_leaves, np.int32),
        leaf_impurity=rng.random(n_leaves),
    )


@pytest.mark.parametrize("chosen", [[0, 1, 2, 3], [0, 1], [1, 2], [0, 2], [1, 0]], ids=str)
@pytest.mark.parametrize("sizes", [[20, 22, 19, 23], [0, 5, 90, 0], [3, 3, 3, 500]], ids=str)
def test_stored_trees_join_as_they_would_have(sizes, chosen, rng):
    trees, store = [random_tree(rng, n) for n in sizes], TreeStore(len(sizes))
    stored = [store.add(tree) for tree in trees]
    found, expected = (Trees.join([own[i] for i in chosen]) for own in (stored, trees))
    for name, array in vars(expected).items():
        assert_array_equal(getattr(found, name), array, strict=True)


def test_trees_of_like_size_are_joined_without_a_copy(rng):
    store = TreeStore(4)
    stored = [store.add(random_tree(rng, n)) for n in (20, 22, 19, 23)]
    joined = Trees.join(stored)
    assert np.shares_memory(joined.leaf_value, stored[-1].leaf_value)
    assert np.shares_memory(joined.split_threshold, stored[-1].split_threshold)


def test_room_is_not_reserved_for_endless_trees(rng):
    assert len(TreeStore(10**15).add(random_tree(rng, 20))) == 1
