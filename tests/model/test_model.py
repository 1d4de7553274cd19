from dataclasses import replace

import numpy as np
import pytest
import reference
from numpy.testing import assert_array_equal
from reference import view
from scipy import sparse

from sklearn_ensembles._data.features import Feature, Features
from sklearn_ensembles._model.tree_sum import TreeSum, _checksum
from sklearn_ensembles._model.trees import Trees


def random_model(rng, most_splits, n_trees=12, width=1):
    """Over two columns of numbers and one of codes, which is also read through a lookup."""
    features = [
        Feature(0),
        Feature(1),
        Feature(2, True),
        Feature(2, False, rng.random(256).tobytes()),
    ]
    sizes = np.append(rng.integers(0, most_splits + 1, n_trees - 2), [0, most_splits])
    n_splits, n_leaves = sizes.sum(), sizes.sum() + n_trees
    feature = rng.integers(0, 4, n_splits, np.int32)
    trees = Trees(
        tree_start=np.cumsum([0, *sizes]),
        tree_output=rng.integers(0, 2, n_trees, np.int32),
        split_leaf=np.concatenate(
            [rng.integers(0, np.arange(n) + 1) for n in sizes], dtype=np.int32
        ),
        split_feature=feature,
        split_threshold=rng.choice([*rng.random(900).round(3), -np.inf, np.inf], n_splits),
        split_missing_left=rng.random(n_splits) < 0.5,
        split_gain=rng.random(n_splits),
        category_sets=rng.integers(0, 256, ((feature == 2).sum(), 32), np.uint8),
        leaf_value=rng.normal(size=(n_leaves, width)),
        leaf_weight=np.ones(n_leaves),
        leaf_rows=np.ones(n_leaves, np.int32),
        leaf_impurity=np.zeros(n_leaves),
    )
    return TreeSum(3, Features.of(features), trees, rng.normal(size=width + 1))


def random_rows(rng, n_rows):
    """Many lie exactly on a threshold."""
    numbers = rng.choice([*rng.random(40).round(3), np.nan, np.inf, -np.inf, 0], (n_rows, 2))
    return np.column_stack([numbers, rng.integers(0, 256, n_rows)])


def scores_of(model, X, n_threads=1):
    scores = model.baseline_scores(X.shape[0])
    model.add_scores(view(X), scores, n_threads)
    return scores


@pytest.mark.parametrize("most_splits", [0, 5, 255, 256])
def test_every_engine_gives_the_bits_of_the_reference(most_splits, variant, seeded):
    model = random_model(seeded, most_splits, width=seeded.integers(1, 4))
    X = random_rows(seeded, 1500)
    expected = reference.predict(model, X)
    for n_rows, n_threads in [(1, 1), (15, 1), (257, 1), (1500, 3)]:
        assert_array_equal(scores_of(model, X[:n_rows], n_threads), expected[:, :n_rows])
    assert_array_equal(scores_of(model, sparse.csc_array(X)), expected)


@pytest.mark.parametrize("width", [1, 2, 5])
def test_runs_of_trees_with_one_output_give_the_bits_of_the_reference(width, variant, rng):
    model, X = random_model(rng, 40, n_trees=40, width=width), random_rows(rng, 700)
    outputs = np.repeat(np.int32([0, 1, 0, 1]), [7, 17, 8, 8])
    model = replace(model, trees=replace(model.trees, tree_output=outputs))
    assert_array_equal(scores_of(model, X, 2), reference.predict(model, X))


@pytest.mark.parametrize("n_rows", [3, 127, 129, 1023, 5000])
def test_walks_that_are_seldom_undecided_give_the_bits_of_the_reference(n_rows, variant, rng):
    """Those go down several levels at a time."""
    model, X = random_model(rng, 600, n_trees=5, width=3), rng.random((n_rows, 3))
    trees = replace(model.trees, split_feature=model.trees.split_feature % 2)
    model, X[::50] = replace(model, trees=trees), random_rows(rng, len(X[::50]))
    assert_array_equal(scores_of(model, X), reference.predict(model, X))


def test_stages_and_leaves_add_up_to_the_scores(seeded):
    model, X = random_model(seeded, 20), random_rows(seeded, 50)
    scores = model.baseline_scores(50)
    assert len(list(model.add_in_stages(view(X), scores, 2, 1))) == 6
    assert_array_equal(scores, scores_of(model, X))

    scores = model.baseline_scores(50)
    for output, leaves in zip(
        model.trees.tree_output, model.find_leaves(view(X), 1).T, strict=True
    ):
        scores[output] += model.trees.leaf_value[leaves, 0]
    assert_array_equal(scores, scores_of(model, X))


def test_extending_a_model_adds_only_the_new_features(rng):
    first, second, X = random_model(rng, 9), random_model(rng, 9), random_rows(rng, 50)
    both = first.extended([(second.features, second.trees)])
    expected = scores_of(first, X)
    second.add_scores(view(X), expected, 1)
    assert len(both.features) == 5
    assert_array_equal(scores_of(both, X), expected)


def load(arrays):
    """With a checksum that fits, so that the other checks are tested."""
    whole = {name: array for name, array in arrays.items() if array is not None}
    return TreeSum.load({"n_columns": 3, "arrays": arrays, "checksum": _checksum(whole)})


def test_a_tree_50000_levels_deep_is_walked(rng):
    n = 50_000
    state = random_model(rng, 0, n_trees=2).save()["arrays"] | {
        "tree_start": np.array([0, n]),
        "tree_output": np.zeros(1, np.int32),
        "split_leaf": np.arange(n, dtype=np.int32),
        "split_feature": np.zeros(n, np.int32),
        "split_threshold": np.arange(n) + 0.5,
        "split_missing_left": np.ones(n, bool),
        "split_gain": np.ones(n),
        "leaf_value": np.arange(n + 1.0)[:, None],
        "leaf_weight": np.ones(n + 1),
        "leaf_rows": np.ones(n + 1, np.int32),
        "leaf_impurity": np.zeros(n + 1),
        "baseline": np.zeros(1),
    }
    X = np.array([[7.0, 0, 0], [n, 0, 0]])
    assert_array_equal(scores_of(load(state), X), [[7, n]])


@pytest.mark.parametrize("name", random_model(np.random.default_rng(0), 9).save()["arrays"])
def test_a_lost_truncated_or_retyped_array_is_refused(name, rng):
    state = random_model(rng, 9).save()["arrays"]
    for damaged in (None, state[name][:-1], state[name].astype(complex), state[name][None]):
        with pytest.raises(ValueError, match="damaged"):
            load(state | {name: damaged})


@pytest.mark.parametrize(
    "name", ["tree_start", "tree_output", "split_leaf", "split_feature", "column", "lookup_start"]
)
@pytest.mark.parametrize("value", [-1, 10_000])
def test_an_index_out_of_range_is_refused(name, value, rng):
    state = random_model(rng, 9).save()["arrays"]
    for position in range(len(state[name])):
        damaged = state[name].astype(np.int32)
        damaged[position] = value
        with pytest.raises(ValueError, match="damaged"):
            load(state | {name: damaged})


def test_scores_of_another_shape_are_refused(rng):
    with pytest.raises(ValueError, match=r"shape \(2, 5\), not \(1, 5\)"):
        random_model(rng, 9).add_scores(view(random_rows(rng, 5)), np.zeros((1, 5)), 1)


def test_many_rows_and_trees_give_what_they_give_a_few_at_a_time(rng):
    """The engine takes so many trees in several passes, between which it looks for Ctrl-C."""
    model, X = random_model(rng, 256, n_trees=150), random_rows(rng, 40_000)
    assert_array_equal(scores_of(model, X)[:, -50:], scores_of(model, X[-50:]))
    assert_array_equal(model.find_leaves(view(X), 1)[-50:], model.find_leaves(view(X[-50:]), 1))


@pytest.mark.parametrize("n_rows", [1, 100])
def test_new_leaf_values_of_another_shape_never_reach_an_engine(n_rows, rng):
    model = random_model(rng, 9)
    values = model.trees.leaf_value
    for other in (values[:-1], values[:, :0], np.tile(values, 3)):
        with pytest.raises(ValueError, match="damaged"):
            scores_of(model.with_leaf_values(other), random_rows(rng, n_rows))
