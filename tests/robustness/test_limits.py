"""Input past a limit is refused at once."""

from dataclasses import replace

import numpy as np
import pytest
from ensembles import OF_CLASSES, ensemble
from estimators import FAMILIES, every_family, make, quick
from scipy import sparse

from sklearn_ensembles._model.trees import MAX_SPLITS, Trees
from sklearn_ensembles._runtime import environment


@every_family
def test_too_many_rows_are_refused(family):
    X = np.broadcast_to(0.0, (2**29, 1))
    with pytest.raises(ValueError, match="536,870,912 rows; the limit is 536,870,911"):
        make(family, "Regressor").fit(X, X[:, 0])
    with pytest.raises(ValueError, match="the limit is 536,870,911"):
        quick(family, "Regressor").fit([[0], [1]], [0, 1]).predict(X)


@every_family
def test_too_many_columns_or_bins_are_refused(family):
    for X in (np.broadcast_to(0.0, (2, 2**26 + 1)), sparse.csr_array((2, 2**40))):
        with pytest.raises(ValueError, match="columns; the limit is 67,108,864"):
            make(family, "Regressor").fit(X, [0, 1])
    with pytest.raises(ValueError, match=r"max_bins.* from 2 to 65535"):
        make(family, "Regressor", max_bins=65_536).fit([[0], [1]], [0, 1])


def test_more_splits_than_32_bits_can_number_are_refused():
    tree = make("DecisionTree", "Regressor").fit([[0], [1]], [0, 1])._model.sum.trees
    huge = replace(tree, split_leaf=np.broadcast_to(np.int32(0), MAX_SPLITS))
    with pytest.raises(ValueError, match="2,147,483,648 splits in all; the limit is 2,147,483,647"):
        Trees.join([tree, huge])


@pytest.mark.parametrize("family", FAMILIES + OF_CLASSES)
@pytest.mark.parametrize(
    "y",
    [
        np.arange(9000) / 7,
        np.arange(9000) * 0.9 // 1,
        np.arange(3000).astype(str),
        np.arange(99_000),
    ],
    ids=["continuous", "mostly distinct", "ids", "many"],
)
def test_a_quantity_or_ids_given_as_classes_are_refused(family, y):
    model = (make if family in FAMILIES else ensemble)(family, "Classifier")
    with pytest.raises(ValueError, match="se a regressor"):
        model.fit(np.zeros((len(y), 1)), y)


@pytest.mark.parametrize(
    ("family", "n_bytes"),
    [
        ("DecisionTree", 1e6),
        ("RandomForest", 1e8),
        ("ExtraTrees", 1e8),
        ("GradientBoosting", 2e7),
        ("ModelBoosting", 1e6),
    ],
)
def test_classes_that_would_not_fit_in_memory_are_refused(family, n_bytes, rng, monkeypatch):
    """The memory is enough for one tree of a forest, or one fold of boosting, but not for all."""
    monkeypatch.setattr(environment, "total_memory", lambda: n_bytes)
    with pytest.raises(MemoryError, match=r"would take .* GB.*use a regressor"):
        make(family, "Classifier").fit(rng.random((2000, 2)), np.arange(2000) % 200)
