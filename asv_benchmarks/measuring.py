"""What the comparisons share: clocks, fresh processes and Markdown tables."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor


def seconds(call, *arguments, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_fresh_process(function, *arguments):
    """A fork server starts small, so that the child does not inherit our own peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def header(*names):
    print("\n|", " | ".join(names), "|\n" + "|---" * len(names) + "|")


def line(*cells):
    print(
        "|", " | ".join(f"{c:.4g}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )
