import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from estimators import mixed_table, scores
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import tree as theirs

import sklearn_ensembles as ours
from sklearn_ensembles import DecisionTreeClassifier, DecisionTreeRegressor

# kind, criterion, classes per output (None for a regression target)
TASKS = [
    ("Classifier", "gini", [2]),
    ("Classifier", "gini", [4]),
    ("Classifier", "gini", [3, 2]),
    ("Classifier", "entropy", [2]),
    ("Classifier", "log_loss", [3, 4]),
    ("Regressor", "squared_error", [None]),
    ("Regressor", "squared_error", [None, None]),
    ("Regressor", "poisson", [None]),
    ("Regressor", "poisson", [None, None]),
    ("Regressor", "absolute_error", [None]),
    ("Regressor", "absolute_error", [None, None]),
]
every_task = pytest.mark.parametrize(("kind", "criterion", "outputs"), TASKS, ids=str)


def draw_problem(rng, outputs, n_rows=500, n_values=20):
    """Uneven weights make ties between different splits all but impossible."""
    X = rng.choice(rng.normal(size=n_values).astype(np.float32), (n_rows, 4)).astype(float)
    signals = [
        np.exp(X[:, k] * X[:, 2] / 2 + rng.normal(0, 0.5, n_rows)) for k in range(len(outputs))
    ]
    y = [
        s if n is None else pd.qcut(s, n, labels=False)
        for s, n in zip(signals, outputs, strict=True)
    ]
    weight = rng.uniform(0.5, 2, n_rows)
    return X, np.squeeze(np.column_stack(y)), weight / weight.mean()


def both_trees(kind, data, **settings):
    return [
        getattr(module, "DecisionTree" + kind)(random_state=0, **settings).fit(*data)
        for module in (ours, theirs)
    ]


@every_task
@pytest.mark.parametrize("n_values", [20, 3000])
def test_the_node_arrays_equal_scikit_learns(kind, criterion, outputs, n_values, rng):
    data = draw_problem(rng, outputs, n_values=n_values)
    our, their = both_trees(kind, data, criterion=criterion, max_depth=3, min_samples_leaf=30)
    for name in (
        "children_left",
        "children_right",
        "feature",
        "n_node_samples",
        "max_depth",
        "n_classes",
    ):
        assert_array_equal(getattr(our.tree_, name), getattr(their.tree_, name))
    for name in ("threshold", "impurity", "weighted_n_node_samples"):
        assert_allclose(getattr(our.tree_, name), getattr(their.tree_, name), atol=1e-7)
    nodes = our.tree_.feature < 0 if criterion == "absolute_error" else slice(None)
    assert_allclose(our.tree_.value[nodes], their.tree_.value[nodes])
    assert_allclose(our.feature_importances_, their.feature_importances_)
    assert_array_equal(our.apply(data[0]), their.apply(data[0]))
    assert_array_equal(our.decision_path(data[0]).toarray(), their.decision_path(data[0]).toarray())


@pytest.mark.parametrize("task", [TASKS[1], TASKS[5]], ids=str)
@pytest.mark.parametrize(
    "limit",
    [
        {"max_leaf_nodes": 9},
        {"min_samples_split": 0.15},
        {"min_samples_leaf": 0.04},
        {"min_weight_fraction_leaf": 0.05},
        {"min_impurity_decrease": 0.006},
        {"ccp_alpha": 0.006},
    ],
    ids=str,
)
def test_each_limit_means_what_it_does_in_scikit_learn(task, limit, rng):
    data = draw_problem(rng, task[2])
    our, their = both_trees(task[0], data, **limit)
    assert 3 < our.get_n_leaves() == their.get_n_leaves() < 100
    assert_allclose(scores(our, data[0]), scores(their, data[0]))


@pytest.mark.parametrize("task", [TASKS[0], TASKS[1], TASKS[5], TASKS[9]], ids=str)
def test_missing_values_are_placed_as_in_scikit_learn(task, rng):
    X, y, weight = draw_problem(rng, task[2])
    X[(rng.random(X.shape) < 0.3) & (y > np.median(y))[:, None] | (rng.random(X.shape) < 0.1)] = (
        np.nan
    )
    our, their = both_trees(
        task[0], (X, y, weight), criterion=task[1], max_depth=3, min_samples_leaf=20
    )
    assert_allclose(scores(our, X), scores(their, X))


def test_a_deep_tree_equals_scikit_learns_on_its_rows(rng):
    data = draw_problem(rng, [None], n_rows=6000, n_values=20_000)
    our, their = both_trees("Regressor", data, min_samples_leaf=3)
    assert_allclose(our.predict(data[0]), their.predict(data[0]))


def test_the_pruning_path_equals_scikit_learns_and_each_cost_prunes(rng):
    data = draw_problem(rng, [None])
    our, their = both_trees("Regressor", data, min_samples_leaf=15)
    path, expected = (tree.cost_complexity_pruning_path(*data) for tree in (our, their))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    assert_allclose(path.impurities, expected.impurities)
    sizes = [our.set_params(ccp_alpha=alpha).fit(*data).get_n_leaves() for alpha in path.ccp_alphas]
    assert max(np.diff(sizes)) < 0
    assert sizes[-1] == 1


@every_task
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_sparse_rows_give_the_tree_of_their_dense_copy(kind, criterion, outputs, splitter, rng):
    X, y, weight = draw_problem(rng, outputs)
    X[rng.random(X.shape) < [0.1, 0.5, 0.9, 0.98]] = 0
    X[rng.random(X.shape) < 0.01] = np.nan
    tree = getattr(ours, "DecisionTree" + kind)(
        criterion=criterion, splitter=splitter, random_state=0
    )
    dense = tree.set_params(min_samples_leaf=3).fit(X, y, weight).tree_
    found = tree.fit(sparse.csr_array(X), y, weight).tree_
    assert_array_equal(found.feature, dense.feature)
    assert_array_equal(found.threshold, dense.threshold)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_full_tree_reproduces_its_targets_even_where_no_split_gains(splitter, rng):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert_array_equal(
        DecisionTreeClassifier(splitter=splitter).fit(X, [0, 1, 1, 0]).predict(X), [0, 1, 1, 0]
    )
    X, y = mixed_table(rng)
    X = X.drop(columns="large")
    assert_array_equal(
        DecisionTreeRegressor(splitter=splitter, max_features=1).fit(X, y).predict(X), y
    )


def test_a_category_split_is_the_best_subset_and_is_shown_by_level(seeded):
    levels = list("abcdef")
    X, y = pd.DataFrame({"c": seeded.choice(levels, 200)}), seeded.normal(size=200)

    def error(subset):
        is_left = X["c"].isin(subset)
        return y[is_left].var() * is_left.sum() + y[~is_left].var() * (~is_left).sum()

    tree = DecisionTreeRegressor(max_depth=1).fit(X, y)
    least = min(error(subset) for size in (1, 2, 3) for subset in combinations(levels, size))
    assert error(tree.tree_.left_categories[0]) == pytest.approx(least)
    assert_array_equal(tree.apply(X) == 1, X["c"].isin(tree.tree_.left_categories[0]))


def test_categories_of_several_classes_are_grouped_by_class():
    X, y = np.tile(list("abcdefghi"), 20)[:, None], np.tile([0, 1, 2], 60)
    assert DecisionTreeClassifier(max_leaf_nodes=3).fit(X, y).score(X, y) == 1


def test_a_large_category_is_shown_by_level_too(rng):
    X, y = mixed_table(rng)
    tree = DecisionTreeRegressor(max_depth=1).fit(X[["large"]], y)
    assert_array_equal(
        tree.apply(X[["large"]]) == 1, X["large"].isin(tree.tree_.left_categories[0])
    )


def test_a_chain_of_splits_does_not_overflow_the_stack():
    X = np.arange(6000.0)[:, None]
    tree = DecisionTreeClassifier().fit(X, np.arange(6000) % 2)
    assert tree.get_depth() == 5999
    assert tree.score(X, np.arange(6000) % 2) == 1


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"criterion": "poisson"}, [-1, 2], "non-negative"),
        ({"monotonic_cst": [1]}, [[1, 2], [3, 4]], "multi-output"),
    ],
)
def test_settings_that_do_not_suit_y_are_named(settings, y, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(**settings).fit([[0], [1]], y)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_the_methods_of_the_node_arrays_are_scikit_learns(coarse, kind, n_outputs):
    X, y = coarse[0].astype(np.float32), np.column_stack([coarse[1], coarse[1] ** 2])[:, :n_outputs]
    y = np.squeeze(np.digitize(y, [0.5, 1.5]) if kind == "Classifier" else y)
    settings = {"min_samples_leaf": 60}
    frame = pd.DataFrame(X, columns=list("abcd"))
    nodes = getattr(ours, f"DecisionTree{kind}")(**settings).fit(frame, y).tree_
    expected = getattr(theirs, f"DecisionTree{kind}")(**settings).fit(X, y).tree_

    assert_array_equal(nodes.apply(X), expected.apply(X))
    assert_array_equal(pickle.loads(pickle.dumps(nodes)).apply(frame), expected.apply(X))
    assert_allclose(nodes.predict(X), expected.predict(X), strict=True)
    assert_array_equal(nodes.decision_path(X).toarray(), expected.decision_path(X).toarray())
    assert_array_equal(nodes.compute_node_depths(), expected.compute_node_depths())
    for normalize in (True, False):
        assert_allclose(
            nodes.compute_feature_importances(normalize),
            expected.compute_feature_importances(normalize),
        )


def test_a_poisson_leaf_with_a_positive_count_is_positive_however_light_that_row_is():
    tree = DecisionTreeRegressor(criterion="poisson").fit([[0], [0]], [0, 1], [1, 1e-20])
    assert tree.predict([[0]])[0] == pytest.approx(1e-20, abs=0)
    assert np.isfinite(tree.tree_.impurity).all()
