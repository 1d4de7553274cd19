"""The estimators made of our trees, for tests that must hold for all of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_outlier_detector

import sklearn_ensembles

CLASSES = [name for name in sklearn_ensembles.__all__ if name != "import_model"]
FAMILIES = ["GradientBoosting", "DecisionTree", "RandomForest", "ExtraTrees", "AdaBoost"]
WITHOUT_Y = ["IsolationForest", "RandomTreesEmbedding"]  # their kind is ""


def make(family, kind, **parameters):
    """With default settings, but seeded."""
    return getattr(sklearn_ensembles, family + kind)(random_state=0, **parameters)


def quick(family, kind, **parameters):
    """With few trees."""
    model = make(family, kind)
    few = {"n_estimators": 10} if "n_estimators" in model.get_params() else {}
    return model.set_params(**few | parameters)


def with_small_forests(family, kind, **parameters):
    """With default settings, except that a forest has 25 trees."""
    few = {"n_estimators": 25} if family in ("RandomForest", "ExtraTrees") else {}
    return make(family, kind, **few | parameters)


def scores(model, X):
    if isinstance(model, sklearn_ensembles.RandomTreesEmbedding):
        return model.apply(X)
    if is_outlier_detector(model):
        return model.score_samples(X)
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


def stores(rng, n_stores=60, n_rows=3000):
    """Each store has its own slope and the same mean, which target encoding cannot tell apart."""
    store, x = rng.integers(n_stores, size=n_rows), rng.normal(size=n_rows)
    y = rng.permutation(np.linspace(-2, 2, n_stores))[store] * x + rng.normal(0, 0.3, n_rows)
    return pd.DataFrame({"store": [f"s{i}" for i in store], "x": x}), y


def visits(rng, n_rows, effects, first_id=0):
    """A few rows for each customer, whose own effect is most of y."""
    customer = rng.integers(len(effects), size=n_rows)
    X = pd.DataFrame({"id": [f"c{first_id + i}" for i in customer], "x": rng.normal(size=n_rows)})
    return X, effects[customer] + rng.normal(0, 0.3, n_rows)


def assert_band_suits_known_and_new_ids(fit_band, rng):
    """`fit_band` gives the function that predicts the 5%, 50% and 95% quantiles."""
    effects = rng.normal(size=1000)
    predict = fit_band(*visits(rng, 8000, effects))
    widths = []
    for (X, y), error in [
        (visits(rng, 5000, effects), 0.025),
        (visits(rng, 5000, rng.normal(size=5000), first_id=1000), 0.04),  # few ids to learn from
    ]:
        found = predict(X)
        assert (y[:, None] <= found).mean(axis=0)[::2] == pytest.approx([0.05, 0.95], abs=error)
        widths.append(np.ptp(found, axis=1).mean())
    assert widths[0] < 0.6 * widths[1]


def categories_of_every_kind(rng, n_stores=40):
    """X and y to fit on, and new rows that have missing and unknown values in every column."""
    X, y = stores(rng, n_stores, 50 * n_stores)
    plan, size, day = rng.integers(4, size=(3, len(y)))
    X = X.assign(
        plan=np.array([None, "basic", "plus", "7"])[plan],
        size=pd.Categorical.from_codes(size - 1, ["S", "M", "L", "XL"], ordered=True),
        day=[f"2024-03-1{d}" for d in day],
    )
    new = X[:120].astype({"size": object})
    for i, column in enumerate(["store", "plan", "size"]):
        new.loc[i::7, column], new.loc[i::11, column] = "never seen", None
    new.loc[5::13, "size"] = "XL"
    return X, y + 0.5 * (plan == 0) + 0.2 * size + 0.2 * day, new


def target_for(kind, y):
    return y > np.median(y) if kind == "Classifier" else y


every_family = pytest.mark.parametrize("family", FAMILIES)
both_kinds = pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
