import inspect
import re
import sys

import numpy as np
import pandas as pd
import pytest
from estimators import mixed_table, quick, stores, target_for
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

from sklearn_ensembles import (
    AdaBoostRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from sklearn_ensembles.inspection import tree_table, tree_text


def follow_table(table, X, known):
    """Each row's leaf, from the table alone. `known` has the categories of fit, by column."""
    leaves = []
    for row in X.to_dict("records"):
        node = 0
        while (name := table["feature"][node]) is not None:
            cell, categories = row[name], table["categories"][node]
            if pd.isna(cell):
                side = table["missing"][node]
            elif categories is not None and cell not in known[name]:
                side = table["unknown"][node]
            elif categories is None:
                side = "left" if cell <= table["threshold"][node] else "right"
            else:
                side = "left" if cell in categories else "right"
            node = table[side][node]
        leaves.append(node)
    return np.array(leaves)


def follow_text(text, row, known):
    """The leaf's number, from the text alone, where exactly one of two rules must hold."""
    lines = text.splitlines()
    depths = [line.find("-- ") // 4 + 1 for line in lines]

    def holds(line, other_line):
        name, test = re.match(r".*?-- (\w+) (.*) \([\d,]+ rows?\)", line).groups()
        takes_missing = test.endswith("or missing") or test.startswith("is missing")
        if pd.isna(row[name]):
            return takes_missing
        if row[name] not in known.get(name, [row[name]]):
            claim = r"(or unknown|is not missing) \("
            return re.search(claim, line) or (takes_missing and not re.search(claim, other_line))
        if test.startswith("is "):
            return test in ("is not missing", "is known")
        return eval(f"cell {re.sub(' or (missing|unknown)$', '', test)}", {"cell": row[name]})

    node = 0
    while ": " not in lines[node]:
        right = depths.index(depths[node] + 1, node + 2)
        sides = (node + 1, right), (right, node + 1)
        (node,) = [own for own, other in sides if holds(lines[own], lines[other])]
    return node


def with_surprises(X):
    X = X.copy()
    for start, name in enumerate(X):
        X.loc[start::7, name] = None
    X.loc[::11, ["small", "large"]] = "new"
    return X


@pytest.mark.parametrize(
    ("family", "kind", "n_blank"),
    [
        ("GradientBoosting", "Classifier", 0),
        ("GradientBoosting", "Regressor", 60),
        ("DecisionTree", "Classifier", 60),
        ("RandomForest", "Regressor", 0),
        ("ExtraTrees", "Regressor", 60),
        ("AdaBoost", "Classifier", 0),
    ],
)
def test_the_table_and_the_text_lead_each_row_to_its_leaf(rng, family, kind, n_blank):
    X, y = mixed_table(rng, 300)
    X.loc[np.argsort(y)[:n_blank], ["small", "large"]] = None
    model = quick(family, kind).fit(X, target_for(kind, y))
    position = 0 if family == "DecisionTree" else 4
    tree = np.ravel(getattr(model, "estimators_", [model]))[position]
    known, new = {name: set(X[name]) for name in ("small", "large")}, with_surprises(X[:100])

    table = tree_table(model, position)
    assert_array_equal(follow_table(table, new, known), tree.apply(new))
    assert_array_equal(table["rows"], tree.tree_.n_node_samples)
    if family != "GradientBoosting":
        values = [table[name] for name in table if name.startswith("value")]
        assert_allclose(np.transpose(values), tree.tree_.value[:, 0])

    text = tree_text(model, position, max_depth=None, max_categories=None, digits=None)
    found = [follow_text(text, row, known) for row in new.to_dict("records")]
    assert_array_equal(found, tree.apply(new))


def test_boosted_trees_of_folds_and_pairs_add_up_to_the_prediction(rng):
    a, b = rng.integers(0, 18, (2, 1200))
    X = pd.DataFrame({"a": [f"a{i}" for i in a], "b": [f"b{i}" for i in b]})
    y = rng.normal(size=(18, 18))[a, b]
    model = GradientBoostingRegressor(category_pairs=True, cv=2, max_leaf_nodes=4, random_state=0)
    model.fit(X, y, monitor=lambda round, *_: round == 3)
    assert model.n_folds_ == 2
    tables = [tree_table(model, tree) for tree in range(model.estimators_.size)]
    assert "(a, b)" in tables[0]["feature"]
    assert re.search(r"\(a, b\) in \{\('a\d+', 'b\d+'\), ", tree_text(model))

    paired = X.assign(**{"(a, b)": list(zip(X["a"], X["b"], strict=True))})
    known = {name: set(paired[name]) for name in paired}
    total = sum(table["value"][follow_table(table, paired[:100], known)] for table in tables)
    assert_allclose(total + model.init_.predict(X[:1]), model.predict(X[:100]))


@pytest.mark.parametrize(("shared_trees", "first"), [(False, "cow"), (True, "ant")])
def test_each_boosted_tree_names_the_classes_that_it_scores(shared_trees, first):
    X, y = np.arange(90)[:, None], np.repeat(["ant", "bee", "cow"], 30)
    model = GradientBoostingClassifier(n_estimators=1, shared_trees=shared_trees).fit(X, y)
    moves = model.decision_function([[0], [45]])
    for tree in range(model.n_trees_per_iteration_):
        table, leaves = tree_table(model, tree), model.apply([[0], [45]])[:, 0, tree]
        for name in (name for name in table if name.startswith("value_")):
            column = model.classes_.tolist().index(name.removeprefix("value_"))
            moves[:, column] -= table[name][leaves]
    assert_allclose(moves, moves[0, 0], atol=1e-12)
    assert re.search(rf": [+-][\d.]+ for '{first}'", tree_text(model, -1))


def test_a_leaf_of_many_classes_names_those_that_it_moves_furthest():
    X, y = np.arange(600)[:, None], np.repeat(np.arange(20), 30)
    model = GradientBoostingClassifier(n_estimators=1, random_state=0).fit(X, y)
    table = pd.DataFrame(tree_table(model))
    moves = table.filter(like="value_").iloc[-1].abs().to_numpy()
    leaf = tree_text(model, max_depth=None, max_categories=2).splitlines()[-1]
    named = [int(label) for label in re.findall(r" for (\d+)", leaf)]
    assert sorted(moves[named]) == sorted(moves)[-2:]
    assert leaf.endswith(" and 18 more")
    whole = tree_text(model, max_depth=None, max_categories=None).splitlines()[-1]
    assert whole.count(" for ") == 20


def test_several_outputs_are_named():
    X = [[0], [1]]
    classifier = DecisionTreeClassifier().fit(X, [["a", "x"], ["b", "y"]])
    assert list(tree_table(classifier))[-4:] == ["value_0_a", "value_0_b", "value_1_x", "value_1_y"]
    assert tree_text(classifier).endswith(": 'b' 100%, 'y' 100%")
    assert tree_text(DecisionTreeRegressor().fit(X, [[1, 2], [3, 4]])).endswith("3 for 0, 4 for 1")


@pytest.mark.parametrize(
    ("cells", "rule"),
    [
        (pd.to_datetime(["2024-01-03", "2024-01-05"]), "<= 2024-01-04 or missing"),
        (pd.to_datetime(["1960-01-03", "1960-01-04"]), "<= 1960-01-03 12:00 or missing"),
        (np.array(["2500-01-01", "2500-01-03"], "M8[s]"), "<= 2500-01-02 or missing"),
        (np.array([7, 8], "M8[ns]"), "<= 1970-01-01 00:00:00.000000007 or missing"),
        (
            pd.date_range("2024-01-03", periods=2, tz="Asia/Tokyo"),
            "<= 2024-01-03 03:00 UTC or missing",
        ),
        (pd.to_timedelta(["1h", "2h"]), "<= 1:30:00 or missing"),
        (pd.to_timedelta(["-2h", "-1h"]), "<= -1:30:00 or missing"),
        (pd.to_datetime(["2024-01-03", None]), "is not missing"),
        ([20240103, 20240104], "<= 20240103.5 or missing"),
        ([0, 1e-8], "<= 5e-09 or missing"),
        ([1, np.nan], "is not missing"),
        (["tea", None], "is not missing"),
        (pd.Categorical([10, 20]), "in {10} or missing"),
    ],
)
def test_rules_are_in_the_columns_own_terms(cells, rule):
    X = pd.DataFrame({"$c": cells}).iloc[[0, 0, 1]]
    text = tree_text(DecisionTreeRegressor().fit(X, [1, 1, 2]))
    assert f"-- $c {rule} (2 rows): 1" in text
    assert ("$c is missing (1 row): 2" in text) == (rule == "is not missing")


def test_time_thresholds_in_the_table_divide_the_rows_as_the_tree_does(rng):
    X = pd.DataFrame({"when": rng.integers(0, 10**15, 200).astype("M8[ns]")})
    X["wait"] = rng.integers(-50, 50, 200).astype("m8[ms]")
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=200))
    assert_array_equal(follow_table(tree_table(model), X, {}), model.apply(X))


def test_a_rule_names_only_categories_that_reach_it_and_takes_the_shorter_list():
    X = np.repeat(list("abcdefghij"), 2)[:, None]
    model = DecisionTreeRegressor().fit(X, np.repeat([9, 9, 9, 1, 0, 0, 0, 0, 0, 0], 2))
    assert tree_text(model, max_categories=2).splitlines() == [
        "all (20 rows)",
        "|-- x0 not in {'a', 'b' and 1 more} or missing (14 rows)",
        "|   |-- x0 not in {'d'} or missing (12 rows): 0",
        "|   `-- x0 in {'d'} (2 rows): 1",
        "`-- x0 in {'a', 'b' and 1 more} (6 rows): 9",
    ]
    assert "['d', 'e', 'f' and 4 more]" in repr(tree_table(model))


def test_max_depth_cuts_both_views(coarse, frame):
    model = DecisionTreeRegressor().fit(*coarse)
    table = frame(tree_table(model, max_depth=2))
    assert list(table["depth"]) == [0, 1, 2, 2, 1, 2, 2]
    assert [line.endswith("...") for line in tree_text(model, max_depth=1).splitlines()] == [
        0,
        1,
        1,
    ]
    assert tree_text(model, max_depth=0, digits=2) == f"all (600 rows): {coarse[1].mean():.2g} ..."


def test_a_tree_without_splits():
    model = DecisionTreeClassifier().fit([[0], [0]], ["no", "yes"])
    assert tree_text(model) == "all (2 rows): 'no' 50%"
    assert tree_table(model)["left"].tolist() == [-1]


def test_a_tree_deeper_than_the_recursion_limit():
    depth = sys.getrecursionlimit() - len(inspect.stack(0)) + 100
    model = DecisionTreeClassifier().fit(np.arange(depth + 1)[:, None], np.arange(depth + 1) % 2)
    assert tree_table(model)["depth"].max() == model.get_depth() == depth
    assert tree_text(model, max_depth=None).count("\n") == 2 * depth


@pytest.mark.parametrize("view", [tree_table, tree_text])
def test_bad_arguments_are_refused(coarse, view):
    model = quick("RandomForest", "Regressor", n_estimators=2)
    with pytest.raises(NotFittedError):
        view(model)
    model.fit(*coarse)
    for arguments, message in [
        ({"tree": 2}, "from 0 to 1"),
        ({"max_depth": -1}, "max_depth must be"),
        ({"feature_names": ["a"]}, "list of 4 names"),
    ]:
        with pytest.raises(ValueError, match=message):
            view(model, **arguments)
    for other in (LinearRegression(), AdaBoostRegressor(LinearRegression(), n_estimators=1)):
        with pytest.raises(ValueError, match="pass the model inside it"):
            view(other.fit(*coarse))


def test_unknown_categories_show_where_they_part_from_missing_values():
    X = pd.DataFrame({"plan": ["a"] * 5 + ["b"] * 2 + [None] * 9})
    model = DecisionTreeRegressor().fit(X, [0] * 5 + [9] * 11)
    assert tree_text(model).splitlines()[1:] == [
        "|-- plan in {'a'} or unknown (5 rows): 0",
        "`-- plan in {'b'} or missing (11 rows): 9",
    ]
    table = tree_table(model)
    assert (table["unknown"][0], table["missing"][0]) == ("left", "right")
    assert (model.tree_.unknown_go_to_left[0], model.tree_.missing_go_to_left[0]) == (1, 0)
    assert model.predict(pd.DataFrame({"plan": ["new", None]})).tolist() == [0, 9]


def test_an_ordered_category_is_its_own_threshold():
    X = pd.DataFrame({"size": pd.Categorical(["S", "M", "L"], ["S", "M", "L"], ordered=True)})
    assert "size > 'M' (1 row): 5" in tree_text(DecisionTreeRegressor().fit(X, [0, 0, 5]))


def test_a_native_split_on_many_levels_lists_those_that_go_left(rng):
    X, y = stores(rng, 300, 15_000)
    model = DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, y)
    tree, passes = model.tree_, model.decision_path(X).toarray() == 1
    assert model._model.sum.features.is_categorical[model._model.sum.trees.split_feature].any()
    for node, levels in tree.left_categories.items():
        goes_left = passes[:, node] & X["store"].isin(levels)
        assert (passes[:, tree.children_left[node]] == goes_left).all()
