"""Prints the table of doc/benchmarks.md on threads while other processes keep the cores busy.

    python asv_benchmarks/busy.py

Run it with nothing else busy: it starts those processes itself.
"""

import subprocess
import sys
from contextlib import contextmanager
from statistics import median

from benchmarks.tables import numeric
from measuring import markdown_table, seconds

from sklearn_ensembles import GradientBoostingClassifier, RandomForestClassifier

WORK = [
    ("Boosting, 200,000 rows", 200_000, GradientBoostingClassifier(n_estimators=50)),
    ("Boosting, 20,000 rows", 20_000, GradientBoostingClassifier(n_estimators=200)),
    ("Default boosting, 2,000 rows", 2000, GradientBoostingClassifier(random_state=0)),
    ("Random forest, 20,000 rows", 20_000, RandomForestClassifier(40)),
]


@contextmanager
def busy_processes(n):
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(n)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def ratio(model, table):
    """In turns, since the scheduler's luck changes from one second to the next."""
    times = [
        [seconds(model.set_params(n_jobs=n_jobs).fit, *table) for n_jobs in (None, 1)]
        for _ in range(5)
    ]
    default, one = map(median, zip(*times, strict=True))
    return default / one


def main():
    headers = "Fit time relative to one thread", "Idle", "2 busy processes", "4 busy processes"
    with markdown_table(*headers) as add_row:
        for name, n_rows, model in WORK:
            table, ratios = numeric(n_rows), []
            for n_busy in (0, 2, 4):
                with busy_processes(n_busy):
                    ratios.append(f"{ratio(model, table):.2f}")
            add_row(name, *ratios)


if __name__ == "__main__":
    main()
