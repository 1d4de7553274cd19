"""The parts of compare.py on larger tables, sparse tables and threads, for doc/benchmarks.md."""

import time
from unittest.mock import patch

import numpy as np
from benchmarks.tables import numeric, tf_idf
from lightgbm import LGBMClassifier
from measuring import in_fresh_process, markdown_table, peak_megabytes, seconds
from sklearn import ensemble
from sklearn.model_selection import GridSearchCV

import sklearn_ensembles as ours
from sklearn_ensembles._core.threads import record_tasks
from sklearn_ensembles._runtime import environment, parallel


def boosting(n_estimators, **settings):
    return ours.GradientBoostingClassifier(n_estimators=n_estimators, max_leaf_nodes=63, **settings)


def fit_normal_table(n_rows, n_columns):
    """It is made without temporary arrays, which would hide the fit's own peak."""
    X = np.random.default_rng(0).standard_normal((n_rows, n_columns), dtype=np.float32)
    y, before = X[:, 0] > X[:, 1], peak_megabytes()
    return seconds(boosting(10).fit, X, y), peak_megabytes() - before


def growth():
    with markdown_table("Ten rounds of boosting on", "Fit, s", "Peak memory added, MiB") as add_row:
        for shape in [(1_000_000, 28), (10_000_000, 28), (1_000_000, 280)]:
            fit, memory = in_fresh_process(fit_normal_table, *shape)
            add_row("{:,} x {}".format(*shape), fit, memory)


def fit_tf_idf(model):
    return seconds(model.fit, *tf_idf()), peak_megabytes()


def sparse():
    headers = "On 100,000 x 50,000 at 0.1% density", "Fit, s", "Peak memory of the process, MiB"
    with markdown_table(*headers) as add_row:
        for name, model in {
            "Our boosting, 30 rounds": boosting(30),
            "LightGBM, 30 rounds": LGBMClassifier(n_estimators=30, num_leaves=63, verbose=-1),
            "Our random forest, 20 trees": ours.RandomForestClassifier(20, calibrate=False),
            "scikit-learn's forest, 20 trees": ensemble.RandomForestClassifier(20, n_jobs=-1),
        }.items():
            fit, memory = in_fresh_process(fit_tf_idf, model)
            add_row(name, fit, memory)


class TimedExecutor:
    """In place of Python's threads. It runs their tasks in turn, and notes what could overlap."""

    off_critical_path = 0.0

    def __init__(self, n_threads):
        pass

    def map(self, function, items):
        results, paths = [], [0.0]
        for item in items:
            start = time.perf_counter() - record_tasks(True)
            results.append(function(item))
            paths.append(time.perf_counter() - record_tasks(True) - start)
        TimedExecutor.off_critical_path += sum(paths) - max(paths)
        return results

    def shutdown(self, **options):
        pass


def work_over_critical_path(model, table):
    """With the tasks of 64 threads. It ignores the GIL, memory and the cost of starting tasks."""
    work = seconds(model.set_params(n_jobs=1).fit, *table)
    before = record_tasks(True) + TimedExecutor.off_critical_path
    with (
        patch.object(environment, "count_cores", lambda: 64),
        patch.object(parallel, "ThreadPoolExecutor", TimedExecutor),
    ):
        in_turn = seconds(model.set_params(n_jobs=64).fit, *table)
    return work / (in_turn - (record_tasks(False) + TimedExecutor.off_critical_path - before))


def threads():
    with markdown_table("Task", "One thread, s", "Two threads, s", "Speed-up") as add_row:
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
            add_row(work, one, two, one / two)

    with markdown_table("Our `n_jobs` inside `GridSearchCV(n_jobs=2)`", "10 fits, s") as add_row:
        for n_jobs in (1, None):
            grid = {"learning_rate": [0.1, 0.2]}
            search = GridSearchCV(boosting(30, n_jobs=n_jobs), grid, n_jobs=2, refit=False)
            add_row(f"`{n_jobs}`", seconds(search.fit, *numeric(50_000), repeats=3))

    default = ours.GradientBoostingClassifier(random_state=0)
    with markdown_table("Task", "Estimated limit of the speed-up") as add_row:
        for work, n_rows, model in [
            ("Boosting, 1,000,000 x 28", 1_000_000, boosting(100)),
            ("Default boosting, 20,000 x 28", 20_000, default),
        ]:
            add_row(work, f"{work_over_critical_path(model, numeric(n_rows)):.1f}")
