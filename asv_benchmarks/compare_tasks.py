"""Prints the tables of doc/ranking.md and doc/survival.md: ours beside LightGBM's and XGBoost's.

    python asv_benchmarks/compare_tasks.py

Run it with nothing else busy. Only figures from one run can be compared.
"""

from functools import partial

import numpy as np
from lightgbm import LGBMRanker
from measuring import header, line, seconds
from xgboost import XGBRegressor

from sklearn_ensembles import GradientBoostingRanker, GradientBoostingSurvival
from sklearn_ensembles.losses._ranking import mean_ndcg
from sklearn_ensembles.losses._survival import concordance

N_ROWS, N_TEST_ROWS = 500_000, 100_000
TRAIN, TEST = slice(N_ROWS), slice(N_ROWS, None)
SETTINGS = {"n_estimators": 100, "learning_rate": 0.1}


def table(rng):
    """28 columns, and a signal in 12 of them."""
    X = rng.standard_normal((N_ROWS + N_TEST_ROWS, 28), np.float32)
    curves = X[:, 8] * X[:, 9] + np.maximum(X[:, 0], 0) * np.sin(2 * X[:, 10]) + abs(X[:, 11])
    return X, X[:, :8] @ np.linspace(1, 0.2, 8) + curves


def ranking(rng):
    X, signal = table(rng)
    header("Rows per query", "Library", "Fit, s", "Over ours", "NDCG at 10")
    for size in (20, 100, 10_000):
        queries = np.arange(len(X)) // size
        merit = signal + rng.logistic(size=len(X)) + rng.normal(size=len(X))[queries]
        y = np.digitize(merit, np.quantile(merit, [0.5, 0.8, 0.95, 0.99]))
        ours = GradientBoostingRanker(max_leaf_nodes=31, **SETTINGS), {"groups": queries[TRAIN]}
        peer = LGBMRanker(verbose=-1, **SETTINGS), {"group": np.bincount(queries[TRAIN])}
        default, times = (GradientBoostingRanker(random_state=0), ours[1]), []
        models = {"ours": ours, "LightGBM": peer, "ours, with default settings": default}
        for name, (model, options) in models.items():
            times.append(seconds(partial(model.fit, **options), X[TRAIN], y[TRAIN], repeats=2))
            ndcg = mean_ndcg(y[TEST] + 0.0, model.predict(X[TEST]), queries[TEST], None)
            line(f"{size:,}", name, times[-1], times[-1] / times[0], ndcg)


def survival(rng):
    X, signal = table(rng)
    until, censored_at = rng.exponential(np.exp(-signal / 2)), rng.exponential(2, len(X))
    event, time = until < censored_at, np.minimum(until, censored_at)
    ours = GradientBoostingSurvival(max_leaf_nodes=31, **SETTINGS), np.c_[event, time]
    shape = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    peer = XGBRegressor(objective="survival:cox", **shape, **SETTINGS), np.where(event, time, -time)
    header("Library", "Fit, s", "Over ours", "Concordance")
    times = []
    for name, (model, y) in {"ours": ours, "XGBoost": peer}.items():
        times.append(seconds(model.fit, X[TRAIN], y[TRAIN], repeats=2))
        score = concordance(event[TEST], time[TEST], model.predict(X[TEST]), None)
        line(name, times[-1], times[-1] / times[0], score)


if __name__ == "__main__":
    ranking(np.random.default_rng(0))
    survival(np.random.default_rng(0))
