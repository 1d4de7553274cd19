"""Prints the table of doc/benchmarks.md on our isolation forest's speed beside scikit-learn's.

    python asv_benchmarks/compare_outliers.py

Run it with nothing else busy. Only figures from one run can be compared.
"""

import joblib
import numpy as np
from benchmarks.tables import numeric
from measuring import OURS, markdown_table, seconds
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

import sklearn_ensembles as ours

SETTINGS = {"n_estimators": 100, "max_samples": 256, "n_jobs": -1, "random_state": 0}


def with_outliers(n_rows):
    """One row in a hundred is spread half as wide again as the others."""
    X, is_outlier = numeric(n_rows)[0], np.arange(n_rows) % 100 == 0
    X[is_outlier] *= 1.5
    return X, is_outlier


def measure(module, X, is_outlier, backend):
    forest = module.IsolationForest(**SETTINGS)
    with joblib.parallel_config(**backend):
        fit, score = (seconds(call, X, repeats=3) for call in (forest.fit, forest.score_samples))
        return fit, score, roc_auc_score(is_outlier, -forest.score_samples(X))


def main():
    X, is_outlier = with_outliers(1_000_000)
    # scikit-learn's n_jobs is for fit alone: it scores on threads only under such a backend.
    threads = {"backend": "threading", "n_jobs": -1}
    results = {
        OURS: measure(ours, X, is_outlier, {}),
        "scikit-learn": measure(ensemble, X, is_outlier, {}),
        "scikit-learn, scoring on threads": measure(ensemble, X, is_outlier, threads),
    }
    headers = "Library", "Fit, s", "Score, s", "Relative total time", "ROC AUC"
    with markdown_table(*headers) as add_row:
        for name, (fit, score, auc) in results.items():
            add_row(name, fit, score, (fit + score) / sum(results[OURS][:2]), f"{auc:.3f}")


if __name__ == "__main__":
    main()
