"""The parts of compare.py on larger tables, sparse tables and threads."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from benchmarks.tables import numeric, tf_idf
from lightgbm import LGBMClassifier
from measuring import header, in_fresh_process, line, peak_megabytes, seconds
from sklearn import ensemble
from sklearn.model_selection import GridSearchCV

import sklearn_ensembles as ours


def boosting(n_estimators, **settings):
    return ours.GradientBoostingClassifier(n_estimators=n_estimators, max_leaf_nodes=63, **settings)


def fit_normal_table(n_rows, n_columns):
    """It is made without temporary arrays, which would hide the fit's own peak."""
    X = np.random.default_rng(0).standard_normal((n_rows, n_columns), dtype=np.float32)
    y, before = X[:, 0] > X[:, 1], peak_megabytes()
    return seconds(boosting(10).fit, X, y), peak_megabytes() - before


def growth():
    header("Ten rounds of boosting on", "Fit, s", "Peak memory added, MB")
    for shape in [(1_000_000, 28), (10_000_000, 28), (1_000_000, 280)]:
        fit, memory = in_fresh_process(fit_normal_table, *shape)
        line("{:,} x {}".format(*shape), fit, f"{memory:.0f}")


def fit_tf_idf(model):
    return seconds(model.fit, *tf_idf()), peak_megabytes()


def sparse():
    header("On 100,000 x 50,000 at 0.1% density", "Fit, s", "Peak memory of the process, MB")
    for name, model in {
        "Our boosting, 30 rounds": boosting(30),
        "LightGBM, 30 rounds": LGBMClassifier(n_estimators=30, num_leaves=63, verbose=-1),
        "Our random forest, 20 trees": ours.RandomForestClassifier(20, calibrate=False),
        "scikit-learn's, 20 trees": ensemble.RandomForestClassifier(20, n_jobs=-1),
    }.items():
        fit, memory = in_fresh_process(fit_tf_idf, model)
        line(name, fit, f"{memory:.0f}")


def serial_share():
    """If idle threads sleep, wall time is serial + parallel, and CPU time serial + 2 parallel."""
    X, y = numeric(1_000_000)
    start = time.process_time()
    wall = seconds(boosting(100, n_jobs=2).fit, X, y)
    return 2 * wall / (time.process_time() - start) - 1


def threads():
    header("Work", "One thread, s", "Two threads, s", "Ratio")
    for work, n_rows, model, repeats in [
        ("Boosting, 1,000,000 x 28", 1_000_000, boosting(100), 1),
        ("Random forest, 50,000 x 28", 50_000, ours.RandomForestClassifier(), 2),
        ("Boosting, 1,000 x 28", 1000, boosting(100), 9),
        ("Random forest, 100 x 28", 100, ours.RandomForestClassifier(), 9),
    ]:
        table = numeric(n_rows)
        one, two = (
            seconds(model.set_params(n_jobs=n).fit, *table, repeats=repeats) for n in (1, 2)
        )
        line(work, one, two, one / two)

    header("GridSearchCV(n_jobs=2) of 10 fits, with our n_jobs at", "Time, s")
    for n_jobs in (1, None):
        grid = {"learning_rate": [0.1, 0.2]}
        search = GridSearchCV(boosting(30, n_jobs=n_jobs), grid, n_jobs=2, refit=False)
        line(str(n_jobs), seconds(search.fit, *numeric(50_000), repeats=3))

    share = subprocess.check_output(
        [sys.executable, "-c", "import scaling; print(scaling.serial_share())"],
        cwd=Path(__file__).parent,
        env=os.environ | {"OMP_WAIT_POLICY": "passive"},
    )
    print(f"\nSerial share of the large boosting fit, waits included: {float(share):.1%}")
