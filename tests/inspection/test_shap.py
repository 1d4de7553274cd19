import pickle
import signal
import sys
import time
from functools import partial
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from estimators import categories_of_every_kind, quick
from scipy import sparse
from scipy.special import logit
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sums import (
    MODELS,
    awkward_table,
    boosting,
    chain,
    encoded,
    fitted,
    new_rows,
    shallow,
    with_trees,
    with_vector_leaves,
)

import sklearn_ensembles as se
from sklearn_ensembles.inspection import _sum_explainer, shap_interaction_values, shap_values


@pytest.fixture(autouse=True)
def without_shap(request, monkeypatch):
    if "plots" not in request.node.name:
        monkeypatch.setitem(sys.modules, "shap", None)


def raw_prediction(model, X):
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    if not is_classifier(model):
        link = {"poisson": np.log, "log_loss": logit}.get(getattr(model, "loss", None), np.asarray)
        return link(model.predict(X))
    shares = model._scores(X).T if hasattr(model, "calibrate") else model.predict_proba(X)
    return shares[:, 1] if shares.shape[1] == 2 else shares


def worths_of_coalitions(model, table, player_of_column):
    """Each with shape (n_rows, n_outputs)."""
    trees, features = model.trees, model.features
    is_set = features.is_categorical[trees.split_feature]
    sets = np.unpackbits(trees.category_sets, axis=1, bitorder="little")

    def goes_right(split):
        feature = trees.split_feature[split]
        x = table.vectors[features.column[feature]]
        if is_set[split]:
            return sets[is_set[:split].sum(), x] == 1
        x = features.lookup(feature)[x] if len(features.lookup(feature)) else x
        is_above = x > trees.split_threshold[split]
        return np.where(np.isnan(x), not trees.split_missing_left[split], is_above)

    def worth(coalition):
        total = np.zeros((table.n_rows, len(model.baseline)))
        for tree, output in enumerate(trees.tree_output):
            leaves = slice(*trees.leaf_start[tree : tree + 2])
            value, weight = list(trees.leaf_value[leaves]), trees.leaf_weight[leaves].copy()
            for split in reversed(range(*trees.tree_start[tree : tree + 2])):
                left, right = trees.split_leaf[split], split - trees.tree_start[tree] + 1
                weight[left] += weight[right]
                is_known = (
                    player_of_column[features.column[trees.split_feature[split]]] in coalition
                )
                chance = sides[split] if is_known else weight[right] / weight[left]
                value[left] = (1 - chance) * value[left] + chance * value[right]
            total[:, output : output + trees.leaf_value.shape[1]] += value[0]
        return total

    sides = [1.0 * goes_right(split)[:, None] for split in range(len(is_set))]
    n = max(player_of_column) + 1
    return {frozenset(c): worth(c) for k in range(n + 1) for c in combinations(range(n), k)}


def brute_force(model, table, player_of_column):
    """From the definition, with shape (n_rows, n_players, n_outputs)."""
    worths, n = worths_of_coalitions(model, table, player_of_column), max(player_of_column) + 1
    by_player = [
        sum(
            (worths[c | {i}] - w) / (n * comb(n - 1, len(c)))
            for c, w in worths.items()
            if i not in c
        )
        for i in range(n)
    ]
    return np.stack(by_player, axis=1)


def brute_force_interactions(model, table, player_of_column):
    """From the definition, with shape (n_rows, n_players, n_players, n_outputs)."""
    worths, n = worths_of_coalitions(model, table, player_of_column), max(player_of_column) + 1
    cells = np.zeros((table.n_rows, n, n, len(model.baseline)))
    for i, j in combinations(range(n), 2):
        cells[:, i, j] = cells[:, j, i] = sum(
            (worths[c | {i, j}] - worths[c | {i}] - worths[c | {j}] + w)
            / (2 * (n - 1) * comb(n - 2, len(c)))
            for c, w in worths.items()
            if not c & {i, j}
        )
    cells[:, range(n), range(n)] = brute_force(model, table, player_of_column) - cells.sum(axis=2)
    return cells


both_functions = pytest.mark.parametrize("explain", [shap_values, shap_interaction_values])


@pytest.mark.parametrize("name", MODELS)
def test_values_and_base_values_sum_to_the_raw_prediction(name):
    model, X = fitted(name), new_rows()
    found, raw = shap_values(model, X), raw_prediction(model, X)
    assert found.values.shape == (*X.shape, *raw.shape[1:])
    assert found.feature_names == list(X)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), raw, atol=1e-11)
    assert not found.values[:, -1].any()  # the column that was empty in fit

    pairs = shap_interaction_values(model, X)
    np.testing.assert_allclose(pairs.values.sum(axis=2), found.values, atol=1e-11, strict=True)
    np.testing.assert_array_equal(pairs.values, pairs.values.swapaxes(1, 2))
    np.testing.assert_array_equal(pairs.base_values, found.base_values)
    assert (pairs.feature_names, pairs.output_names) == (found.feature_names, found.output_names)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (se.DecisionTreeRegressor(max_leaf_nodes=60), None),
        (se.RandomForestClassifier(2, max_leaf_nodes=25), 3),
        (boosting("Regressor", n_estimators=3, min_samples_leaf=5, category_pairs=True), None),
        (boosting("Classifier", n_estimators=2, category_pairs=True), 3),
        (boosting("Classifier", n_estimators=2, category_pairs=True), 5),
    ],
)
def test_values_are_the_shapley_values_of_the_users_columns(model, n_classes, rng):
    X, y = awkward_table(0)
    X, rows = X.iloc[:, :5], new_rows().iloc[:70, :5]
    y = y if n_classes is None else np.digitize(y, [2, 3, 4, 5][: n_classes - 1])
    model.set_params(random_state=0).fit(X, y, sample_weight=rng.uniform(0.2, 3, len(y)))
    expected = brute_force(model._model.sum, encoded(model, rows), range(model._model.schema.width))
    if hasattr(model, "category_pairs"):
        assert model.category_pairs_ == [("shop", "item")]
        assert expected[:, 5].any()
        expected[:, 2:4] += expected[:, 5:] / 2
    else:
        expected /= len(model._model.sum.trees)
    found = shap_values(model, rows).values
    np.testing.assert_allclose(found, expected[:, :5].reshape(found.shape), atol=1e-12)

    n_players = model._model.schema.width
    cells = brute_force_interactions(model._model.sum, encoded(model, rows), range(n_players))
    shares = np.eye(5, n_players)
    shares[2:4, 5:] = 0.5
    expected = np.einsum("ai,bj,rijo->rabo", shares, shares, cells)
    if not hasattr(model, "category_pairs"):
        expected /= len(model._model.sum.trees)
    found = shap_interaction_values(model, rows).values
    assert abs(found[:, 0, 1:]).max() > 1e-3
    np.testing.assert_allclose(found, expected.reshape(found.shape), atol=1e-12)


def test_interactions_are_exact_on_long_paths_that_return_to_their_columns(rng):
    model, X = chain(30, 9), rng.uniform(5, 35, (20, 9))
    expected = brute_force_interactions(model._model.sum, encoded(model, pd.DataFrame(X)), range(9))
    found = shap_interaction_values(model, X).values
    np.testing.assert_allclose(found, expected[..., 0], atol=1e-12)


def test_stumps_an_offset_and_a_single_column_have_main_effects_only():
    X, y = awkward_table(0)
    stumps = boosting("Regressor", max_leaf_nodes=2, offset_column="label", category_pairs=False)
    for model, rows in ((stumps, X), (boosting("Regressor"), X[["shop"]])):
        expected = shap_values(model.fit(rows, y), rows).values[..., None] * np.eye(rows.shape[1])
        np.testing.assert_allclose(
            shap_interaction_values(model, rows).values, expected, atol=1e-12
        )


def test_the_set_up_is_kept_until_the_model_changes_and_is_never_saved(coarse, monkeypatch):
    X, y = coarse
    model = se.RandomForestRegressor(2, warm_start=True, random_state=0).fit(X, y)
    saved, first = pickle.dumps(model), shap_values(model, X)
    expected = first.values.copy(), first.base_values.copy()
    first.values[:] = first.base_values[:] = 0
    with monkeypatch.context() as patch:
        patch.delattr(_sum_explainer, "Explainer")
        again = shap_values(model, X)
    np.testing.assert_equal((again.values, again.base_values), expected)
    assert len(pickle.dumps(model)) == len(saved)

    found = shap_values(model.set_params(n_estimators=4).fit(X, y), X)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(X))


def test_vector_leaves_may_add_to_some_outputs_only():
    model = with_vector_leaves()
    found = shap_values(model, X := new_rows())
    np.testing.assert_allclose(
        found.base_values + found.values.sum(axis=1), model.decision_function(X), atol=1e-12
    )


def test_a_column_that_bagging_draws_twice_is_one_player():
    X, y = awkward_table(0)
    X = X.iloc[:, :5]
    model = se.BaggingRegressor(
        se.DecisionTreeRegressor(max_leaf_nodes=40, max_features=1), 1, bootstrap_features=True
    )
    model.set_params(random_state=0).fit(X, y)
    tree, columns = model.estimators_[0], model.estimators_features_[0]
    assert len(set(columns)) < 5
    table = encoded(tree, X.iloc[:, columns].set_axis(tree.feature_names_in_, axis=1))
    expected = brute_force(tree._model.sum, table, [*columns, 4])[..., 0]
    np.testing.assert_allclose(shap_values(model, X).values, expected, atol=1e-12)
    expected = brute_force_interactions(tree._model.sum, table, [*columns, 4])[..., 0]
    np.testing.assert_allclose(shap_interaction_values(model, X).values, expected, atol=1e-12)


@pytest.mark.parametrize("model", [boosting("Classifier"), se.AdaBoostClassifier(max_depth=2)])
def test_the_base_value_is_the_mean_over_the_training_rows(model, coarse):
    X, y = coarse
    model.set_params(random_state=0).fit(X, y > 1)
    assert shap_values(model, X[:1]).base_values == pytest.approx(model.decision_function(X).mean())


@both_functions
def test_threads_blocks_and_layout_do_not_change_a_bit(coarse, explain, monkeypatch):
    X, y = coarse
    model = se.RandomForestRegressor(5, random_state=0).fit(X, y)
    expected = explain(model, X, n_jobs=1).values
    monkeypatch.setattr(_sum_explainer, "CELLS_PER_CHUNK", 150 * X.shape[1] ** 2)
    for rows in (X, np.asfortranarray(X), sparse.csr_array(X), X[:1], X[:67]):
        found = explain(model, rows, n_jobs=3).values
        np.testing.assert_array_equal(found, expected[: len(found)])


@pytest.mark.parametrize(("depth", "n_columns"), [(50_000, 3), (300, 300)])
def test_very_deep_trees_are_explained_accurately(depth, n_columns, rng):
    model = chain(depth, n_columns)
    X = rng.uniform(0.5, 1.2, (5, n_columns)) * depth
    found = shap_values(model, X)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(X))
    pairs = shap_interaction_values(model, X).values
    np.testing.assert_allclose(pairs.sum(axis=2), found.values, atol=1e-9)


def test_a_path_too_long_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"50,000 splits deep.*5,000 columns"):
        shap_values(chain(50_000, 5000), np.zeros((1, 5000)))


def test_leaves_without_weight_give_finite_values(coarse):
    X, y = coarse
    model = se.DecisionTreeRegressor(max_depth=4).fit(X, y)
    trees = model._model.sum.trees
    weight = trees.leaf_weight * (np.arange(len(trees.leaf_weight)) < 3)
    with_trees(model, leaf_weight=weight)
    found = shap_values(model, X)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(X))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@both_functions
def test_a_long_run_can_be_interrupted(explain):
    model, X = chain(20_000, 20), np.zeros((100_000, 20))  # about a minute of work
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            explain(model, X, n_jobs=1)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - start < 3


def test_a_search_over_a_pipeline_is_explained_by_the_columns_that_its_trees_see():
    X, y = awkward_table(0)
    encoder = make_column_transformer((OneHotEncoder(), ["label"]), (StandardScaler(), ["size"]))
    pipeline = make_pipeline(encoder, "passthrough", se.DecisionTreeRegressor())
    search = GridSearchCV(pipeline, {"decisiontreeregressor__max_depth": [1, 3]}, cv=2).fit(X, y)
    found = shap_values(FrozenEstimator(search), X)
    assert found.feature_names == list(search.best_estimator_[0].get_feature_names_out())
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), search.predict(X))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (se.AdaBoostRegressor(n_estimators=2), "AdaBoostRegressor. It predicts a weighted median"),
        (boosting("Regressor", init=Ridge()), "init=Ridge"),
        (se.BaggingRegressor(n_estimators=2, voting="median"), "median"),
        (se.BaggingRegressor(Ridge(), 2), "Member 'Ridge_0' is a Ridge"),
        (se.BaggingRegressor(boosting("Regressor", loss="poisson"), 1), "log link"),
        (se.BaggingRegressor(make_pipeline(StandardScaler(), boosting("Regressor")), 1), "step"),
        (se.BaggingClassifier(se.RandomForestClassifier(2), 1), "calibrate=True"),
        (
            se.AdaBoostClassifier(se.ExtraTreesClassifier(2, calibrate=False), n_estimators=2),
            "one vote",
        ),
        (GridSearchCV(boosting("Regressor"), {}, cv=2, refit=False), "refit=True"),
        (Ridge(), "Ridge. It is not a sum of trees"),
    ],
)
def test_what_is_no_sum_of_trees_is_refused_by_name(model, reason, coarse):
    X, y = coarse[0][:60], coarse[1][:60] > 1
    with pytest.raises(ValueError, match=f"^shap_values cannot take this .*{reason}"):
        shap_values(model.fit(X, y), X)


def test_bad_arguments_are_refused():
    X = new_rows()
    with pytest.raises(NotFittedError):
        shap_values(se.RandomForestRegressor(), X)
    with pytest.raises(ValueError, match="same order"):
        shap_values(fitted("bagging"), X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="n_jobs"):
        shap_values(fitted("forest"), X, n_jobs=0)


def test_the_result_holds_the_cells_and_the_names_of_the_outputs(frame):
    X = frame({"n": [1, 2, 3], "word": ["a", None, "b"]})
    found = shap_values(se.DecisionTreeClassifier().fit(X, ["p", "q", "r"]), X)
    assert found.output_names == ["p", "q", "r"]
    assert found.display_data.tolist() == [[1, "a"], [2, "(missing)"], [3, "b"]]
    assert found.data.tolist() == [[1, 0], [2, 2], [3, 1]]


def test_ordered_text_and_dates_are_numbered_in_their_own_order():
    sizes = pd.Categorical(["L", "S", "M"], ["S", "M", "L"], ordered=True)
    X = pd.DataFrame({"size": sizes, "day": pd.to_datetime(["1970-01-02", None, "1970-01-01"])})
    found = shap_values(se.DecisionTreeRegressor().fit(X, [1, 2, 3]), X)
    np.testing.assert_array_equal(found.data, [[2, 86400], [0, np.nan], [1, 0]])
    assert found.display_data[0].tolist() == ["L", "1970-01-02T00:00:00"]


def test_categories_that_are_long_ids_stay_apart():
    X = pd.DataFrame({"card": pd.Categorical([2**60 + 1, 2**60])})
    found = shap_values(se.DecisionTreeRegressor().fit(X, [1, 2]), X)
    assert (found.data.tolist(), found.display_data[0, 0]) == ([[1], [0]], str(2**60 + 1))


@pytest.mark.parametrize(
    ("explain", "names"), [(shap_values, [0, 1, 2]), (shap_interaction_values, [5, 3, 9])]
)
@pytest.mark.parametrize(
    "model",
    [
        se.VotingRegressor([("a", shallow("Regressor")), ("b", boosting("Regressor"))]),
        se.BaggingRegressor(n_estimators=3, bootstrap_features=True, random_state=0),
    ],
)
def test_reordered_integer_names_are_refused_as_in_predict(model, names, explain, rng):
    X = pd.DataFrame(rng.normal(size=(50, 3)), columns=names)
    assert explain(model.fit(X, X[names[0]]), X).feature_names == list(map(str, names))
    for call in (model.predict, partial(explain, model)):
        with pytest.raises(ValueError, match="feature names should match"):
            call(X.iloc[:, ::-1])


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_the_result_goes_straight_into_the_plots_of_shap():
    import matplotlib

    matplotlib.use("agg")
    import matplotlib.pyplot as plt
    import shap

    X = new_rows()
    by_class = shap_values(fitted("softmax"), X)
    np.testing.assert_array_equal(by_class[:, :, "top"].values, by_class.values[..., 2])
    for found in (shap_values(fitted("logistic"), X), by_class[:, :, "top"]):
        for plot, part in [("beeswarm", found), ("bar", found), ("waterfall", found[1])]:
            getattr(shap.plots, plot)(part, show=False)
            labels = [text.get_text() for ax in plt.gcf().axes for text in ax.get_yticklabels()]
            plt.close("all")
            assert any("shop" in label for label in labels)
        assert any(X["shop"][1] in label for label in labels)
    shap.plots.scatter(found[:, "small"], show=False)
    labels = [text.get_text() for text in plt.gcf().axes[0].get_xticklabels()]
    plt.close("all")
    assert {"(missing)", "ç"} <= set(labels)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_violin_plots_and_cohorts_take_text_and_dates():
    import matplotlib.pyplot as plt
    import shap

    plt.switch_backend("agg")
    X = awkward_table(0)[0][["small", "shop", "when"]]
    model = boosting("Regressor").fit(X, 1.0 * X["small"].isin(["a", "b"]))
    found = shap_values(model, X)
    cohorts = found.cohorts(2)
    assert all(name.startswith("small") for name in cohorts.cohorts)
    for plot, part in [("violin", found), ("bar", cohorts.abs.mean(0))]:
        getattr(shap.plots, plot)(part, show=False)
        labels = {text.get_text() for text in plt.gcf().axes[0].get_yticklabels()}
        plt.close("all")
        assert labels == set(X)
    pairs = shap_interaction_values(model, X)
    np.testing.assert_array_equal(pairs[:5].values, pairs.values[:5])


@pytest.mark.parametrize("family", ["GradientBoosting", "RandomForest"])
def test_many_unknown_and_ordered_categories_add_up(family, rng):
    X, y, new = categories_of_every_kind(rng)
    model = quick(family, "Regressor").fit(X, y)
    found = shap_values(model, new)
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, model.predict(new))
