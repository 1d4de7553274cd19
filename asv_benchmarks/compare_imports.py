"""Prints the table of doc/benchmarks.md on imported models' speed beside their own libraries'.

    python asv_benchmarks/compare_imports.py [rows to predict]

Run it with nothing else busy. Only figures from one run can be compared.
"""

import sys
from functools import partial

import xgboost
from benchmarks.tables import mixed, numeric
from lightgbm import LGBMClassifier
from measuring import markdown_table, seconds
from sklearn import ensemble

from sklearn_ensembles import import_model
from sklearn_ensembles.inspection import shap_values


def lightgbm_shap(model, X):
    return model.predict(X, pred_contrib=True)


def xgboost_shap(model, X):
    data = xgboost.DMatrix(X, enable_categorical=True)
    return model.get_booster().predict(data, pred_contribs=True)


LIGHTGBM = partial(LGBMClassifier, verbose=-1)
XGBOOST = partial(xgboost.XGBClassifier, enable_categorical=True)
# Each has its library's defaults, which give 100 trees. scikit-learn has no SHAP values.
CASES = {
    "LightGBM": (LIGHTGBM, numeric, lightgbm_shap),
    "LightGBM, categories": (LIGHTGBM, mixed, lightgbm_shap),
    "XGBoost": (XGBOOST, numeric, xgboost_shap),
    "XGBoost, categories": (XGBOOST, mixed, xgboost_shap),
    "scikit-learn boosting": (ensemble.HistGradientBoostingClassifier, numeric, None),
    "scikit-learn forest": (partial(ensemble.RandomForestClassifier, n_jobs=-1), numeric, None),
}


def milliseconds(call, X, repeats):
    return 1000 * seconds(call, X, repeats=repeats)


def measure(make, table, their_shap, n_rows):
    X, y = table(n_rows + n_rows // 2)
    theirs, X = make().fit(X[n_rows:], y[n_rows:]), X[:n_rows]
    ours = import_model(theirs)
    cells = [seconds(import_model, theirs)]
    cells += [milliseconds(model.predict_proba, X, 3) for model in (theirs, ours)]
    cells += [1000 * milliseconds(model.predict_proba, X[:1], 50) for model in (theirs, ours)]
    explainers = [partial(their_shap, theirs), partial(shap_values, ours)] if their_shap else []
    cells += [milliseconds(call, X[: n_rows // 100], 3) for call in explainers] or ["", ""]
    difference = abs(ours.predict_proba(X) - theirs.predict_proba(X)).max()
    return [*cells, f"{difference:.0e}" if difference else "0"]


def main(n_rows=100_000):
    tasks = f"Predict {n_rows:,} rows, ms", "One row, µs", f"SHAP of {n_rows // 100:,} rows, ms"
    times = [f"{task}: {whose}" for task in tasks for whose in ("original", "imported")]
    headers = "Model", "Import, s", *times, "Largest difference in probability"
    with markdown_table(*headers) as add_row:
        for name, case in CASES.items():
            add_row(name, *measure(*case, n_rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
