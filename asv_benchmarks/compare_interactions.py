"""Prints the table of doc/benchmarks.md on the speed of SHAP interaction values beside XGBoost.

    python asv_benchmarks/compare_interactions.py

Each library explains its own model, of as many trees and leaves. Run it with nothing else busy.
Only figures from one run can be compared.
"""

from functools import partial

import joblib
import numpy as np
import xgboost
from benchmarks.tables import many_classes, numeric
from libraries import leafwise_xgboost
from measuring import OURS, markdown_table, seconds

import sklearn_ensembles as ours
from sklearn_ensembles.inspection import shap_interaction_values

# The table, the rounds, the leaves per tree and the rows to explain.
CASES = {
    "8 columns, 8 leaves": (partial(numeric, 20_000, 8), 100, 8, 2000),
    "28 columns, 31 leaves": (partial(numeric, 20_000), 100, 31, 200),
    "28 columns, 255 leaves": (partial(numeric, 20_000), 50, 255, 64),
    "200 columns, 31 leaves": (partial(numeric, 20_000, 200), 100, 31, 64),
    "20 columns, 31 leaves, 3 classes": (partial(many_classes, 20_000, 20, 3), 50, 31, 200),
}


def fit_both(X, y, n_rounds, n_leaves):
    model = ours.GradientBoostingClassifier(
        n_estimators=n_rounds, max_leaf_nodes=n_leaves, max_depth=None, random_state=0
    )
    theirs = xgboost.XGBClassifier(**leafwise_xgboost(n_rounds, n_leaves))
    return model.fit(X, y), theirs.fit(X, y).get_booster()


def measure(model, booster, rows, n_threads):
    booster.set_param({"nthread": n_threads})

    def theirs():
        return booster.predict(xgboost.DMatrix(rows), pred_interactions=True)

    own = partial(shap_interaction_values, model, rows, n_jobs=n_threads)
    return seconds(own, repeats=3), seconds(theirs)  # long enough to time once


def main():
    headers = "Model", "Threads", f"{OURS}, µs per row", "XGBoost, µs per row", "Speed-up"
    with markdown_table(*headers) as add_row:
        for name, (make_table, n_rounds, n_leaves, n_rows) in CASES.items():
            X, y = make_table()
            model, booster = fit_both(X, y, n_rounds, n_leaves)
            for n_threads in sorted({1, joblib.cpu_count()}):
                times = measure(model, booster, X[:n_rows], n_threads)
                own, theirs = 1e6 * np.array(times) / n_rows
                add_row(name, n_threads, own, theirs, theirs / own)


if __name__ == "__main__":
    main()
