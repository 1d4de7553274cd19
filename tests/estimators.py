"""The estimators made of our trees, for tests that must hold for all of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

import sklearn_ensembles

FAMILIES = ["GradientBoosting", "DecisionTree", "RandomForest", "ExtraTrees", "AdaBoost"]


def make(family, kind, **parameters):
    """With default settings, but seeded."""
    return getattr(sklearn_ensembles, family + kind)(random_state=0, **parameters)


def quick(family, kind, **parameters):
    """With few trees."""
    model = make(family, kind)
    few = {"n_estimators": 10} if "n_estimators" in model.get_params() else {}
    return model.set_params(**few | parameters)


def scores(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def mixed_table(rng, n_rows=600):
    """Numbers with NaN, few and many categories, and a target that depends on them all."""
    small, large = rng.integers(0, 4, n_rows), rng.integers(0, 40, n_rows)
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "small": np.array(list("abcd"))[small],
            "gaps": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "large": [f"id{i}" for i in large],
        }
    )
    y = X["x"] + small % 2 + X["gaps"].fillna(2) + large % 3 + rng.normal(0, 0.3, n_rows)
    return X, y.to_numpy()


def target_for(kind, y):
    return y > np.median(y) if kind == "Classifier" else y


every_family = pytest.mark.parametrize("family", FAMILIES)
both_kinds = pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
