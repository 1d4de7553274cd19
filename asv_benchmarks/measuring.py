"""What the scripts share: clocks, fresh processes, the test loss and Markdown tables."""

import argparse
import math
import multiprocessing
import re
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from statistics import median

from sklearn.metrics import log_loss, root_mean_squared_error

OURS = "sklearn_ensembles"


def seconds(call, *arguments, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def steady_seconds(call, *arguments):
    """The best of three calls if the first is short, since warming up would distort it."""
    first = seconds(call, *arguments)
    return first if first > 0.5 else min(first, seconds(call, *arguments, repeats=2))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def in_fresh_process(function, *arguments):
    """A fork server starts small, so that the child does not inherit our own peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def loss(y, predicted):
    """The log loss of probabilities, or else the root mean squared error."""
    return log_loss(y, predicted) if predicted.ndim == 2 else root_mean_squared_error(y, predicted)


def three_decimals(numbers):
    return [f"{number:.3f}" for number in numbers]


@contextmanager
def markdown_table(*headers):
    """Gives a function that adds a row. The table is printed at the end, also after an error."""
    rows = []
    try:
        yield lambda *cells: rows.append(cells)
    finally:
        columns = [format_column(column) for column in zip(*rows, strict=True)]
        rules = ["---:" if is_numeric(column) else "---" for column in columns]
        lines = [" | ".join(cells) for cells in (headers, rules, *zip(*columns, strict=True))]
        print("", *(f"| {line} |" for line in lines), sep="\n", flush=True)


def format_column(cells):
    """All floats get the same decimals: three digits for the median, and two for the smallest."""
    sizes = [abs(cell) for cell in cells if isinstance(cell, float) and cell] or [1]
    typical, smallest = (math.floor(math.log10(size)) for size in (median(sizes), min(sizes)))
    decimals = max(2 - typical, 1 - smallest, 0)
    return [
        cell if isinstance(cell, str) else f"{cell:,.{decimals if isinstance(cell, float) else 0}f}"
        for cell in cells
    ]


def is_numeric(column):
    return all(re.fullmatch(r"[-\d.,%e± ]*", cell) for cell in column)


def parse_parts(description, parts, **integer_options):
    """The command line. Its `parts` are the functions that it names, or else all of them."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(by_name))
    for name, default in integer_options.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in by_name]:
        parser.error(f"There is no part {unknown[0]!r}. Choose from {', '.join(by_name)}.")
    options.parts = [by_name[name] for name in options.parts or by_name]
    return options
