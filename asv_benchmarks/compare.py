"""Prints the tables of doc/benchmarks.md on speed, memory and accuracy beside other libraries.

    python asv_benchmarks/compare.py                  # all parts
    python asv_benchmarks/compare.py speed accuracy   # or any others that --help lists

A run that includes both speed and accuracy also draws doc/_static/speed_and_accuracy.svg.
Run it with nothing else busy. Only figures from one run can be compared.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.tables import many_classes, mixed, numeric
from chart import draw_chart
from libraries import with_defaults, with_equal_settings
from measuring import (
    OURS,
    in_fresh_process,
    loss,
    markdown_table,
    outputs,
    parse_parts,
    peak_megabytes,
    seconds,
    steady_seconds,
    three_decimals,
)
from public_data import real_tables
from scaling import growth, sparse, threads
from scipy.stats import gmean
from sklearn import ensemble
from sklearn.model_selection import train_test_split

import sklearn_ensembles as ours

CHART = Path(__file__).parents[1] / "doc/_static/speed_and_accuracy.svg"
TALL = "Boosting, 1,000,000 x 28"
N_PREDICTED = 100_000


def forests(X):
    return {
        OURS: ours.RandomForestClassifier(calibrate=False, random_state=0),
        "scikit-learn": ensemble.RandomForestClassifier(n_jobs=-1, random_state=0),
    }


def speed():
    """Returns each library's fit time and test loss on the tall table."""
    results = {}
    columns = "Fit, s", f"Predict {N_PREDICTED:,} rows, ms", "Predict one row, µs", "Log loss"
    with markdown_table("Task", "Library", *columns) as add_row:
        for task, make_table, n_rows, make_models in [
            (TALL, numeric, 1_000_000, with_equal_settings),
            ("Boosting, 250,000 x 20 with categories", mixed, 250_000, with_equal_settings),
            ("Boosting, 10,000 x 100, 10 classes", many_classes, 10_000, with_equal_settings),
            ("Random forest, 50,000 x 28", numeric, 50_000, forests),
        ]:
            X, X_test, y, y_test = train_test_split(
                *make_table(n_rows + N_PREDICTED), test_size=N_PREDICTED, random_state=0
            )
            for name, model in make_models(X).items():
                fit = seconds(model.fit, X, y)
                batch = steady_seconds(model.predict_proba, X_test)
                row = seconds(model.predict_proba, X_test[:1], repeats=30)
                test_loss = loss(y_test, model.predict_proba(X_test))
                add_row(task, name, fit, 1e3 * batch, 1e6 * row, f"{test_loss:.3f}")
                results.setdefault(task, {})[name] = fit, test_loss
    return results[TALL]


def added_megabytes(name):
    X = np.random.default_rng(0).standard_normal((1_000_000, 28), dtype=np.float32)
    y, model = X[:, 0] > X[:, 1], with_equal_settings(X, n_rounds=10)[name]
    before = peak_megabytes()
    model.fit(X, y.view(np.uint8))
    return peak_megabytes() - before


def memory():
    header = "Peak memory added by a fit on 1,000,000 x 28 float32, MiB"
    with markdown_table("Library", header) as add_row:
        for name in with_equal_settings(None):
            add_row(name, in_fresh_process(added_megabytes, name))


def measure_defaults(table):
    """For each model: the test loss, the seconds to fit, and the milliseconds to predict."""
    X, X_test, y, y_test = table.split()
    batch, results = X_test.sample(N_PREDICTED, replace=True, random_state=0), {}
    for name, model in with_defaults(X, table.has_classes).items():
        fit, predict = steady_seconds(model.fit, X, y), steady_seconds(outputs, model, batch)
        results[name] = loss(y_test, outputs(model, X_test)), fit, 1e3 * predict
    return pd.DataFrame(results, index=["loss", "fit", "predict"])


def describe(tables):
    columns = "Rows", "Columns", "Most categories in a column"
    with markdown_table("Table", "R package", "Target", "Task", *columns) as add_row:
        for table in tables:
            task = f"{table.y.nunique()} classes" if table.has_classes else "Regression"
            most = max(table.X.select_dtypes("category").nunique(), default="")
            add_row(table.name, table.package, f"`{table.y.name}`", task, *table.X.shape, most)


def accuracy():
    """Returns the number of tables, and each model's mean fit time and mean loss ratio."""
    tables = real_tables()
    describe(tables)
    results = pd.concat({table.name: measure_defaults(table) for table in tables})
    losses, fits, predictions = (results.xs(what, level=1) for what in ("loss", "fit", "predict"))
    losses = losses.div(losses["CatBoost"], axis=0)
    for title, figures, cells_of in [
        ("Test loss relative to CatBoost", losses.drop(columns="CatBoost"), three_decimals),
        ("Fit, s", fits, list),
        (f"Predict {N_PREDICTED:,} rows, ms", predictions, list),
    ]:
        with markdown_table(title, *figures) as add_row:
            for name, row in [*figures.iterrows(), ("Geometric mean", gmean(figures))]:
                add_row(name, *cells_of(row))
    return len(tables), {name: (gmean(fits[name]), gmean(losses[name])) for name in results}


if __name__ == "__main__":
    parts = parse_parts(__doc__, [speed, accuracy, memory, growth, sparse, threads]).parts
    results = {part: part() for part in parts}
    if speed in results and accuracy in results:
        draw_chart(CHART, *results[accuracy], results[speed])
