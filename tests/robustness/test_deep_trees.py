"""A tree may be as deep as its rows allow: nothing recurses."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from estimators import make
from numpy.testing import assert_array_equal

from sklearn_ensembles._model.editing import pruning_path

DEPTH = 33_000  # too deep for a signed 16-bit number
STACK_BYTES = 2**20  # under 32 bytes per level, so that recursion in C would overflow it


def test_a_very_deep_tree_is_grown_used_saved_and_pruned_on_a_small_stack():
    before = threading.stack_size(STACK_BYTES)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(grow_use_save_and_prune).result()
    finally:
        threading.stack_size(before)


def grow_use_save_and_prune():
    X, y = np.arange(DEPTH + 1.0)[:, None], np.arange(DEPTH + 1) % 2
    # Any cost makes the fit prune, and this one is too small to remove a split.
    grown = make("DecisionTree", "Classifier", ccp_alpha=1e-12).fit(X, y)
    tree, rows = pickle.loads(pickle.dumps(grown)), np.linspace(0, DEPTH, 20, dtype=int)

    assert tree.get_depth() == tree.tree_.max_depth == DEPTH
    assert_array_equal(tree.predict(X[rows]), y[rows])
    assert tree.decision_path(X[rows]).sum(axis=1).max() == DEPTH + 1
    _, lost = pruning_path(tree._model.sum.trees.split_leaf, tree._model.sum.trees.split_gain)
    assert lost.sum() == pytest.approx(len(y) / 2)  # all the impurity of the root
