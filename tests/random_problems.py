"""Random tables, targets, weights and settings, for properties that every fit must have."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from estimators import make
from scipy import sparse
from sklearn.base import is_classifier

DTYPES = [np.float64, np.float32, np.float16, np.int64, np.int8, np.uint16, np.bool_]
EXTREMES = [np.inf, -np.inf, np.finfo(float).max, -np.finfo(float).max, 5e-324, -0.0, 0.0, 1.0]
CHOICES = {
    "alpha": [0.01, 0.5, 0.99],
    "bootstrap": [False, True],
    "calibrate": [False],
    "category_pairs": [True],
    "ccp_alpha": [1e-3, 10.0],
    "class_weight": ["balanced"],
    "interaction_cst": ["pairwise", "no_interactions", [[0]]],
    "l1_regularization": [0.1, 1e9],
    "l2_regularization": [0.0, 1e9],
    "learning_rate": [1e-9, 1.0, 3.0],
    "max_bins": [2, 3, 255, 256, 257, 65_535],
    "max_depth": [1, 3, 10**10],
    "max_features": [1, 0.5, "sqrt", "log2", None],
    "max_leaf_nodes": [2, 7, 300, 10**10],
    "max_samples": [1, 0.3, 2.5],
    "min_impurity_decrease": [1e-3, 1e30],
    "min_samples_leaf": [1, 1, 5, 0.4, 10**10],
    "min_samples_split": [5, 1.0, 10**10],
    "min_weight_fraction_leaf": [0.1, 0.5],
    "n_iter_no_change": [1],
    "n_thresholds": [2, 1000],
    "oob_score": [True],
    "power": [1.0, 1.3, 2.0],
    "resample": [False, True],
    "shared_trees": [False, True],
    "splitter": ["random"],
    "store_targets": [True],
    "subsample": [0.01, 0.7],
    "validation_fraction": [0.01, 0.9],
}


class Problem(NamedTuple):
    model: Any
    X: Any
    y: Any
    weight: Any
    new_X: Any


def random_problem(rng, family, kind):
    n_rows, n_columns = pick(rng, [1, 2, 3, 17, 60, 257, 600, 3000]), pick(rng, [1, 2, 5, 9, 35])
    X, signal = random_table(rng, n_rows + 40, n_columns)
    model = make(family, kind)
    model.set_params(**random_settings(rng, model, n_columns))
    y = random_target(rng, model, signal[:n_rows])
    return Problem(model, X[:n_rows], y, random_weights(rng, n_rows), X[-300:])


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_column(rng, n_rows):
    column = pick(
        rng,
        [
            rng.normal(size=n_rows) * 10.0 ** pick(rng, [-300, 0, 0, 300]),
            rng.integers(0, pick(rng, [1, 2, 5, 300]), n_rows).astype(float),
            rng.standard_cauchy(n_rows) * (rng.random(n_rows) < 0.1),
            rng.choice(EXTREMES, n_rows),
        ],
    )
    return np.where(rng.random(n_rows) < pick(rng, [0, 0, 0, 0.2, 0.9, 1]), np.nan, column)


def random_table(rng, n_rows, n_columns):
    """X in some layout, and a number per row that follows from it."""
    X = np.column_stack([random_column(rng, n_rows) for _ in range(n_columns)])
    signal = np.tanh(np.nan_to_num(X[:, :3], nan=0.5)).sum(axis=1) + rng.normal(0, 0.3, n_rows)
    layout = pick(rng, ["C", "F", "strided", "sparse", "frame"])
    if layout == "frame":
        frame = pd.DataFrame(X).add_prefix("x")
        for name in rng.choice(frame.columns, 2):
            codes = (3 * signal + rng.integers(0, 9, n_rows)).astype(int) % pick(rng, [2, 16, 17])
            frame[name] = pd.Categorical.from_codes(codes - rng.integers(2), list(range(17)))
        return frame, signal
    if layout == "sparse":
        return sparse.csr_array(X), signal
    dtype = pick(rng, DTYPES)
    if np.dtype(dtype).kind != "f":
        X = np.nan_to_num(X).clip(0, 100)
    with np.errstate(over="ignore"):
        X = X.astype(dtype, order="F" if layout == "F" else "C")
    return (X.repeat(2, axis=1)[:, ::-2] if layout == "strided" else X), signal


def random_settings(rng, model, n_columns):
    names, share = model.get_params(), pick(rng, [0.05, 0.2, 0.4])
    choices = CHOICES | {"monotonic_cst": [rng.integers(-1, 2, n_columns)]}
    settings = {n: pick(rng, own) for n, own in choices.items() if rng.random() < share}
    for name in ("loss", "criterion"):
        if name in names:
            settings[name] = pick(
                rng, [own for own in model._constraints[name] if isinstance(own, str)]
            )
    settings["n_estimators"] = pick(rng, [1, 2, 6])
    if "cv" in names and rng.random() < 0.1:
        settings |= {"n_estimators": "auto", "learning_rate": 0.5, "cv": 2}
    return {name: value for name, value in settings.items() if name in names}


def random_target(rng, model, signal):
    if model.__sklearn_tags__().target_tags.multi_output and rng.random() < 0.2:
        signal = np.column_stack([signal, rng.normal(size=len(signal))])
    if is_classifier(model):
        shares = pick(rng, [[0.5], [0.5], [0.01], [0.3, 0.6], np.arange(1, 12) / 12])
        return np.digitize(signal, np.quantile(signal, shares))
    y = pick(rng, [signal, np.exp(signal), np.exp(9 * signal), (signal > 1) * 1.0, signal * 0 + 2])
    if getattr(model, "loss", getattr(model, "criterion", "")) in ("poisson", "gamma", "tweedie"):
        y = abs(y)
    return y * 10.0 ** pick(rng, [0, 0, 0, -100, 100])


def random_weights(rng, n_rows):
    uneven = 10.0 ** rng.uniform(-1, 1, n_rows)
    return pick(
        rng,
        [None, None, rng.integers(0, 3, n_rows), uneven, uneven**12, uneven**150, uneven * 1e-300],
    )
