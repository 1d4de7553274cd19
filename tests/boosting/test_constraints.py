import numpy as np
import pytest
from estimators import mixed_table

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor


def branches(model):
    """The set of columns on the way to each leaf."""
    trees, column = model._model.sum.trees, model._model.sum.features.column
    for tree in range(len(trees)):
        used = [frozenset()]
        for split in range(*trees.tree_start[tree : tree + 2]):
            used[trees.split_leaf[split]] |= {int(column[trees.split_feature[split]])}
            used.append(used[trees.split_leaf[split]])
        yield from used


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "squared_error", "l1_regularization": 1},
        {"loss": "squared_error", "ccp_alpha": 1e-4},
        {"loss": "quantile"},
        {"loss": "huber"},
        {"loss": "poisson"},
        {"loss": "log_loss", "min_weight_fraction_leaf": 0.01},
        {"loss": "hinge"},
    ],
    ids=str,
)
def test_monotonic_constraints_hold_at_the_users_positions(settings, rng):
    X, y = mixed_table(rng)
    X = X[["large", "small", "x", "gaps"]].assign(gaps=-X["gaps"])
    y = np.exp((y + 2 * np.sin(5 * X["x"]) + np.sin(5 * X["gaps"].fillna(0))) / 3)
    is_classifier = settings["loss"] in ("log_loss", "hinge")
    cls = GradientBoostingClassifier if is_classifier else GradientBoostingRegressor
    model = cls(n_estimators=30, min_samples_leaf=3, monotonic_cst=[0, 0, 1, -1], **settings)
    model.fit(X, y > y.median() if is_classifier else y)
    predict = model.decision_function if is_classifier else model.predict
    for column, direction in [("x", 1), ("gaps", -1)]:
        grid = X.iloc[np.tile(range(80), 25)].assign(**{column: np.linspace(-3, 3, 25).repeat(80)})
        curves = predict(grid).reshape(25, 80)
        assert (direction * np.diff(curves, axis=0)).min() >= 0
        assert np.ptp(curves, axis=0).mean() > 0.1


@pytest.mark.parametrize(
    ("constraint", "largest"),
    [
        ([["x", "large"], [3, 1]], [{0, 3}, {1, 3}, {2}]),
        ("no_interactions", [{0}, {1}, {2}, {3}]),
        ("pairwise", [{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}]),
    ],
)
def test_a_branch_stays_within_one_group_of_columns(constraint, largest, rng):
    model = GradientBoostingRegressor(n_estimators=60, interaction_cst=constraint)
    found = set(branches(model.fit(*mixed_table(rng))))
    assert all(any(branch <= group for group in largest) for branch in found)
    assert all(group in found for group in largest)


def test_min_samples_leaf_counts_rows_whatever_their_weights(rng):
    X, y, weight = rng.random((300, 2)), rng.random(300), np.append(1e6, np.ones(299))
    model = GradientBoostingRegressor(n_estimators=10, min_samples_leaf=7).fit(X, y, weight)
    assert min(np.unique(leaves, return_counts=True)[1].min() for leaves in model.apply(X).T) == 7


@pytest.mark.parametrize(
    ("limits", "n_leaves"),
    [
        ({}, 31),
        ({"max_depth": 6}, 64),
        ({"max_leaf_nodes": 200}, 200),
        ({"max_leaf_nodes": None}, 256),
    ],
)
def test_setting_one_limit_lifts_the_others_default(limits, n_leaves):
    X = np.arange(256.0)[:, None]
    model = GradientBoostingRegressor(n_estimators=1, min_samples_leaf=1, max_bins=256, **limits)
    assert len(np.unique(model.fit(X, X[:, 0]).apply(X))) == n_leaves


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": [1]}, "monotonic_cst has 1 entries, but X has 4"),
        ({"monotonic_cst": {"x": 2}}, "is 2 for column 'x'"),
        ({"monotonic_cst": {"large": 1}}, "column 'large', whose categories have no order"),
        ({"monotonic_cst": {"nope": 1}}, "monotonic_cst names column 'nope'"),
        ({"monotonic_cst": {"x": 1}}, "more than two classes"),
        ({"interaction_cst": [0, 1]}, "groups of columns"),
        ({"interaction_cst": [[0, 9]]}, "interaction_cst names column 9"),
        ({"categorical_features": [True]}, "one entry for each of the 4 columns"),
        ({"class_weight": {"0": 2}}, "Use the labels of y"),
        ({"class_weight": {0: -1}}, "class_weight must be finite and not negative"),
        ({"loss": "exponential"}, "for two classes"),
        ({"warm_start": True}, "integer n_estimators"),
    ],
)
def test_settings_that_do_not_suit_the_data_are_named(settings, message, rng):
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(**settings).fit(mixed_table(rng)[0], np.arange(600) % 3)


def test_a_node_held_at_its_bound_is_not_split_for_nothing(rng):
    X = rng.normal(size=(3000, 4))
    y = X[:, 0] + 2 * np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 0] + rng.normal(size=3000)
    model = GradientBoostingRegressor(
        n_estimators=10, max_depth=20, min_samples_leaf=5, monotonic_cst=[1, 0, 0, 0]
    )
    assert model.fit(X, y)._model.sum.trees.split_gain.min() > 1e-8
