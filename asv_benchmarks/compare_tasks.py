"""Prints the tables of doc/benchmarks.md on ranking beside LightGBM, and survival beside XGBoost.

    python asv_benchmarks/compare_tasks.py

Run it with nothing else busy. Only figures from one run can be compared.
"""

from functools import partial

import numpy as np
from libraries import leafwise_xgboost
from lightgbm import LGBMRanker
from measuring import OURS, markdown_table, seconds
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
    headers = "Rows per query", "Library", "Fit, s", "Relative time", "NDCG at 10"
    with markdown_table(*headers) as add_row:
        for size in (20, 100, 10_000):
            queries = np.arange(len(X)) // size
            merit = signal + rng.logistic(size=len(X)) + rng.normal(size=len(X))[queries]
            y = np.digitize(merit, np.quantile(merit, [0.5, 0.8, 0.95, 0.99]))
            ours = GradientBoostingRanker(max_leaf_nodes=31, **SETTINGS), {"groups": queries[TRAIN]}
            peer = LGBMRanker(verbose=-1, **SETTINGS), {"group": np.bincount(queries[TRAIN])}
            default, times = (GradientBoostingRanker(random_state=0), ours[1]), []
            models = {OURS: ours, "LightGBM": peer, f"{OURS}, default settings": default}
            for name, (model, options) in models.items():
                times.append(seconds(partial(model.fit, **options), X[TRAIN], y[TRAIN], repeats=2))
                ndcg = mean_ndcg(y[TEST] + 0.0, model.predict(X[TEST]), queries[TEST], None)
                add_row(size, name, times[-1], times[-1] / times[0], f"{ndcg:.3f}")


def survival(rng):
    X, signal = table(rng)
    until, censored_at = rng.exponential(np.exp(-signal / 2)), rng.exponential(2, len(X))
    event, time = until < censored_at, np.minimum(until, censored_at)
    ours = GradientBoostingSurvival(max_leaf_nodes=31, **SETTINGS), np.c_[event, time]
    cox = XGBRegressor(objective="survival:cox", **leafwise_xgboost(SETTINGS["n_estimators"], 31))
    peer = cox, np.where(event, time, -time)
    with markdown_table("Library", "Fit, s", "Relative time", "Concordance") as add_row:
        times = []
        for name, (model, y) in {OURS: ours, "XGBoost": peer}.items():
            times.append(seconds(model.fit, X[TRAIN], y[TRAIN], repeats=2))
            score = concordance(event[TEST], time[TEST], model.predict(X[TEST]), None)
            add_row(name, times[-1], times[-1] / times[0], f"{score:.3f}")


if __name__ == "__main__":
    ranking(np.random.default_rng(0))
    survival(np.random.default_rng(0))
