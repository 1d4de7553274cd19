import numpy as np
import pytest
import sklearn
from estimators import categories_of_every_kind
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_ensembles import RandomTreesEmbedding
from sklearn_ensembles.export import to_onnx
from sklearn_ensembles.inspection import shap_values


def embedding(n_estimators=10, **parameters):
    return RandomTreesEmbedding(n_estimators, random_state=0, **parameters)


def test_each_column_is_one_for_the_rows_in_the_leaf_that_names_it(rng):
    X, _, new = categories_of_every_kind(rng)
    model = embedding().fit(X)
    tree, node = np.array([name.split("_")[1:] for name in model.get_feature_names_out()], int).T
    expected = model.apply(new)[:, tree] == node
    assert_array_equal(expected.sum(axis=1), 10)
    assert_array_equal(model.transform(new).toarray(), expected)
    assert_array_equal(model.one_hot_encoder_.transform(model.apply(new)).toarray(), expected)
    paths, starts = model.decision_path(new)
    assert_array_equal(paths[:, starts[tree] + node].toarray(), expected)


def test_the_training_rows_reach_the_leaves_that_counted_them(rng):
    X = categories_of_every_kind(rng, n_stores=300)[0]
    X.loc[::9, "x"] = np.nan
    model = embedding(max_depth=9)
    counts = np.ravel(model.fit_transform(X).sum(axis=0))
    trees = [tree.tree_ for tree in model]
    assert_array_equal(counts, np.hstack([t.n_node_samples[t.children_left < 0] for t in trees]))
    assert counts.min() == 1


def test_thresholds_are_uniform_over_the_range_of_their_node(rng):
    X, shares = rng.lognormal(size=(200, 2)), []
    for tree in embedding(150, max_depth=3).fit(X):
        is_in = tree.decision_path(X).toarray().astype(bool)
        for node in np.flatnonzero(tree.tree_.children_left >= 0):
            values = X[is_in[:, node], tree.tree_.feature[node]]
            shares.append((tree.tree_.threshold[node] - values.min()) / np.ptp(values))
    assert stats.kstest(shares, "uniform").pvalue > 0.001


def test_the_columns_that_vary_have_equal_chances(rng):
    X = np.column_stack([np.ones((50, 3)), rng.random((50, 2)), rng.integers(0, 5, 50)])
    model = embedding(600, max_depth=1, categorical_features=[5]).fit(X)
    counts = np.bincount([tree.tree_.feature[0] for tree in model])
    assert not counts[:3].any()
    assert stats.chisquare(counts[3:]).pvalue > 0.001


def test_every_parting_of_the_levels_has_the_same_chance():
    X = [["a"], ["b"], ["c"], ["d"]]
    leaves = embedding(700, max_depth=1).fit(X).apply(X)
    _, counts = np.unique(leaves == leaves[0], axis=1, return_counts=True)
    assert len(counts) == 7
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(("known", "new"), [([1, 2], np.nan), (["a", "b"], "c")])
@pytest.mark.parametrize("heavier", [0, 1])
def test_what_fit_has_not_seen_goes_to_the_heavier_side(known, new, heavier):
    X = [[value] for value in known]
    model = embedding().fit(X, sample_weight=1 + (np.arange(2) == heavier))
    assert_array_equal(model.apply([[new]])[0], model.apply(X)[heavier])


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_depth": None, "min_samples_split": 0.2},
        {"max_depth": None, "max_leaf_nodes": 7},
        {"min_impurity_decrease": 1e-4},
        {"min_samples_leaf": 10},
        {"min_weight_fraction_leaf": 0.05},
    ],
    ids=str,
)
def test_limits_give_trees_of_scikit_learns_size(limits, rng):
    X = rng.normal(size=(200, 1))
    # scikit-learn draws one target for a forest, so a limit on the gain needs many forests.
    seeds = range(50 if "min_impurity_decrease" in limits else 12)
    theirs = [ensemble.RandomTreesEmbedding(8, random_state=seed, **limits) for seed in seeds]
    expected = np.mean([tree.get_n_leaves() for model in theirs for tree in model.fit(X)])
    n_leaves = embedding(400, **limits).fit_transform(X).shape[1] / 400
    assert n_leaves == pytest.approx(expected, 0.15)


def test_weights_equal_repeated_rows(rng):
    X, _, new = categories_of_every_kind(rng)
    weight = rng.integers(1, 4, len(X))
    model = embedding(max_depth=8, min_weight_fraction_leaf=0.01)
    expected = model.fit(X.loc[X.index.repeat(weight)]).apply(new)
    assert_array_equal(model.fit(X, sample_weight=weight).apply(new), expected)
    assert not np.array_equal(model.fit(X).apply(new), expected)


def test_the_impurity_is_that_of_a_uniform_target(rng):
    tree = embedding(1).fit(rng.random((20_000, 2)))[0].tree_
    assert_allclose([tree.value[0, 0, 0], tree.impurity[0]], [1 / 2, 1 / 12], rtol=0.02)


def test_the_output_has_the_type_that_was_asked_for(rng):
    X = rng.random((20, 2))
    assert isinstance(embedding().fit_transform(X), sparse.csr_matrix)
    with sklearn.config_context(sparse_interface="sparray"):
        assert isinstance(embedding().fit_transform(X), sparse.csr_array)
    model = embedding(sparse_output=False).set_output(transform="pandas")
    assert list(model.fit_transform(X)) == list(model.get_feature_names_out())


def test_input_features_are_checked():
    estimator_checks.check_transformer_get_feature_names_out_pandas("embedding", embedding())


def test_a_linear_model_follows_curves_on_it():
    X, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    pipeline = make_pipeline(embedding(30), LogisticRegression(solver="liblinear"))
    search = GridSearchCV(pipeline, {"randomtreesembedding__max_depth": [3, 5]}, cv=2)
    assert search.fit(X, y).best_score_ > 0.97


def test_shap_and_onnx_say_why_they_refuse_it():
    model = embedding().fit(np.eye(3))
    with pytest.raises(ValueError, match=r"shap_values cannot take .* predicts nothing"):
        shap_values(model, np.eye(3))
    with pytest.raises(ValueError, match=r"to_onnx cannot take .* predicts nothing"):
        to_onnx(model)
