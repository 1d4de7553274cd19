"""Models that are sums of our trees, and a table with every kind of column."""

import copy
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import (
    FixedThresholdClassifier,
    ShuffleSplit,
    TunedThresholdClassifierCV,
)

import sklearn_ensembles as se
from sklearn_ensembles._data.reading import read_table
from sklearn_ensembles._model.tree_sum import _checksum
from sklearn_ensembles.losses import Loss

ONE_SPLIT = ShuffleSplit(1, test_size=0.5, random_state=0)
WRAPPERS = [
    partial(CalibratedClassifierCV, cv=2),
    partial(TunedThresholdClassifierCV, cv=ONE_SPLIT, thresholds=3),
    FixedThresholdClassifier,
]


class LogCosh(Loss):
    def loss(self, y, raw):
        return np.logaddexp(raw - y, y - raw)

    def gradient(self, y, raw):
        return np.tanh(raw - y)


@cache
def awkward_table(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    small, shop, item = (rng.integers(0, n, n_rows) for n in (5, 18, 19))
    days = rng.integers(0, 10**16, n_rows)
    X = pd.DataFrame(
        {
            "x": rng.choice([-np.inf, np.inf, np.nan, *rng.normal(size=20)], n_rows),
            "small": np.array(["a", "b", "ç", " d ", None])[small],
            "shop": [f"shop {i}" for i in shop],
            "item": pd.Categorical(item + 2**60),
            "label": rng.random(n_rows) < 0.5,
            "when": pd.Series(pd.to_datetime(days + 17 * 10**17, utc=True)).mask(days % 7 == 0),
            "size": pd.Categorical(rng.choice([1.0, 2.5, 4.0, np.nan], n_rows)),
            "empty": np.nan,
        }
    )
    y = np.tanh(X["x"].fillna(0.3)) + small % 2 + (shop % 2) * (item % 3) + X["label"]
    y += days / 1e16 + (X["size"] == 2.5) + rng.normal(0, 0.2, n_rows)
    return X, y.to_numpy()


def new_rows():
    """With categories that fit has not seen, and missing values where it had none."""
    X = awkward_table(1, 150)[0].copy()
    X.loc[::7, "small"], X.loc[::5, "shop"], X.loc[::11, "shop"] = "new", "new", None
    X["item"] = X["item"].cat.rename_categories({2**60: 5})
    X["empty"] = 3.0
    return X


TARGETS = {
    "quantity": lambda y: y,
    "count": lambda y: np.exp(y / 2).round(),
    "quantities": lambda y: np.column_stack([y, np.sin(y)]),
    "share": lambda y: y.argsort().argsort() / len(y),
    "event and time": lambda y: np.column_stack([y % 1 > 0.3, np.exp(-y)]),
    "indicators": lambda y: np.column_stack([y > 1, y > 2, y < 3, y % 1 > 0.5]),
    "binary": lambda y: y > np.median(y),
    "classes": lambda y: np.array(["low", "mid", "top"])[np.digitize(y, [2, 3])],
    "many classes": lambda y: y.argsort().argsort() * 7 // len(y),
    "rare class": lambda y: np.where(y == y.min(), -1, np.digitize(y, [2.5])),
    "one positive": lambda y: 1.0 * (y == y.max()),
    "labels": lambda y: np.column_stack([y > 2, np.digitize(y, [1, 3])]),
}


def boosting(kind, **parameters):
    return getattr(se, f"GradientBoosting{kind}")(**{"n_estimators": 6} | parameters)


def shallow(kind):
    return getattr(se, f"DecisionTree{kind}")(max_depth=3)


MODELS = {
    "tree": (se.DecisionTreeRegressor(), "quantities"),
    "tree of classes": (se.DecisionTreeClassifier(max_depth=5), "classes"),
    "one leaf": (se.DecisionTreeClassifier(min_samples_split=999), "classes"),
    "forest": (se.RandomForestRegressor(4), "quantity"),
    "calibrated forest": (se.RandomForestClassifier(6), "classes"),
    "forest with ties": (se.RandomForestClassifier(4, calibrate=False), "binary"),
    "forest of labels": (se.RandomForestClassifier(4, max_depth=4), "labels"),
    "extra trees": (se.ExtraTreesClassifier(4, min_samples_leaf=3), "binary"),
    "boosting": (boosting("Regressor", category_pairs=True), "quantity"),
    "boosting from zero": (boosting("Regressor", init="zero"), "quantities"),
    "folds": (boosting("Regressor", n_estimators="auto", learning_rate=0.7, cv=2), "quantity"),
    "poisson": (boosting("Regressor", loss="poisson"), "count"),
    "custom loss": (boosting("Regressor", loss=LogCosh()), "quantity"),
    "shares": (boosting("Regressor", loss="log_loss"), "share"),
    "offset": (boosting("Regressor", loss="poisson", offset_column="label"), "count"),
    "quantiles": (boosting("Regressor", loss="quantile", alpha=[0.6, 0.5, 0.55]), "quantity"),
    "default quantiles": (
        boosting("Regressor", loss="quantile", alpha=[0.1, 0.9], n_estimators="auto"),
        "quantity",
    ),
    "ranking": (boosting("Ranker", n_estimators="auto", learning_rate=0.7), "count"),
    "survival": (boosting("Survival", offset_column="label"), "event and time"),
    "several labels": (boosting("Classifier"), "indicators"),
    "logistic": (boosting("Classifier"), "binary"),
    "exponential": (boosting("Classifier", loss="exponential"), "binary"),
    "softmax": (boosting("Classifier", category_pairs=True), "classes"),
    "shared trees": (boosting("Classifier", category_pairs=True), "many classes"),
    "folds of shared trees": (
        boosting("Classifier", n_estimators="auto", learning_rate=0.7, category_pairs=True),
        "many classes",
    ),
    "hinge": (boosting("Classifier", loss="hinge"), "binary"),
    "hinge of classes": (boosting("Classifier", loss="hinge"), "classes"),
    "model boosting": (se.ModelBoostingClassifier(n_estimators=2), "classes"),
    "adaboost": (se.AdaBoostClassifier(n_estimators=6), "binary"),
    "adaboost of classes": (se.AdaBoostClassifier(n_estimators=6), "classes"),
    "adaboost of members": (
        se.AdaBoostClassifier(shallow("Classifier"), n_estimators=3),
        "classes",
    ),
    "bagging": (se.BaggingRegressor(n_estimators=3, bootstrap_features=True), "quantities"),
    "soft bagging": (se.BaggingClassifier(n_estimators=4, max_samples=0.3), "rare class"),
    "bagging of constants": (se.BaggingClassifier(n_estimators=6), "one positive"),
    "hard bagging": (se.BaggingClassifier(shallow("Classifier"), 4, voting="hard"), "classes"),
    "bagging with an offset": (
        se.BaggingRegressor(boosting("Regressor", offset_column="label"), 2),
        "quantity",
    ),
    "voting": (
        se.VotingRegressor(
            [("boosted", boosting("Regressor")), ("forest", se.ExtraTreesRegressor(2))],
            weights=[3, 1],
        ),
        "quantity",
    ),
}


@cache
def fitted(name):
    model, target = MODELS[name]
    X, y = awkward_table(0)
    queries = {"groups": np.arange(len(y)) // 10} if name == "ranking" else {}
    return model.set_params(random_state=0).fit(X, TARGETS[target](y), **queries)


def chain(depth, n_columns):
    """A tree whose split k sends values above k on to the next one, taking the columns in turn."""
    model = se.DecisionTreeRegressor().fit(np.eye(2, n_columns), [0, 1])
    state, steps = model.__getstate__(), np.arange(depth, dtype=np.int32)
    trees = state["model"]["sum"]
    trees["arrays"] |= {
        "tree_start": np.array([0, depth]),
        "split_leaf": steps,
        "split_feature": steps % n_columns,
        "split_threshold": 1.0 * steps,
        "split_missing_left": np.ones(depth, bool),
        "split_gain": np.ones(depth),
        "leaf_value": 2 + np.sin(np.arange(depth + 1))[:, None],
        "leaf_weight": np.ones(depth + 1),
        "leaf_rows": np.ones(depth + 1, np.int32),
        "leaf_impurity": np.zeros(depth + 1),
    }
    trees["checksum"] = _checksum(trees["arrays"])
    model.__setstate__(state)
    return model


def with_vector_leaves():
    """Boosting of three classes, in which each tree adds to two of them."""
    model = copy.copy(fitted("softmax"))
    trees = model._model.sum.trees
    values = np.hstack([trees.leaf_value[:, :1], trees.leaf_value[:, :1] ** 2])
    first_output = np.arange(len(trees), dtype=np.int32) % 2
    return with_trees(model, leaf_value=values, tree_output=first_output)


def with_trees(estimator, **arrays):
    total = estimator._model.sum
    total = replace(total, trees=replace(total.trees, **arrays))
    estimator._model = replace(estimator._model, sum=total)
    return estimator


def encoded(estimator, X):
    return estimator._model.schema.encode(read_table(X), "")
